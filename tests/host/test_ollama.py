"""What a model on a real Ollama reads. Ollama renders each prompt, and the replies are scripted."""

from itertools import pairwise

import pytest

from lessonbook import Lessonbook
from scripts.ollama_server import NOT_FOUND, SMALLEST_MODEL, Ollama, fetch_model, find_ollama
from tests.support.host_facts import lessons_of
from tests.support.ollama import OllamaProxy, connected
from tests.support.ollama_chat import CHATS, TEN_TURNS, hold_chats

pytestmark = pytest.mark.skipif(find_ollama() is None, reason=NOT_FOUND)


@pytest.fixture(scope="module")
def chats(running_host, tmp_path_factory):
    with Ollama(tmp_path_factory.mktemp("ollama")) as ollama, OllamaProxy(ollama.url) as proxy:
        model = ollama.create("smol", fetch_model(SMALLEST_MODEL), context_length=32_768)
        with connected(running_host, proxy.url):
            user = running_host.add_user()
            try:
                return hold_chats(user, proxy, model)
            finally:
                user.disconnect()
                with Lessonbook(running_host.store_target) as book:  # Their jobs would wait for a model that is gone.
                    for lesson in lessons_of(user):
                        book.delete_lesson(lesson.id)


def turns_where(chats, is_wrong):
    return [
        f"{name}, turn {number}: read {len(turn.read)}, lacked {len(turn.needed - turn.read)}, said {turn.status!r}"
        for name, turns in chats.items()
        for number, turn in enumerate(turns, 1)
        if is_wrong(turn)
    ]


@pytest.mark.parametrize("name", CHATS)
def test_the_model_reads_its_lessons_on_every_turn(chats, name):
    assert turns_where({name: chats[name]}, lambda turn: not turn.is_served) == []


def test_the_status_line_counts_no_lesson_that_the_model_did_not_read(chats):
    assert turns_where(chats, lambda turn: turn.counts_too_many) == []


def test_the_status_line_counts_the_lessons_that_the_turn_needed_and_read(chats):
    assert turns_where(chats, lambda turn: turn.counts_too_few) == []


@pytest.mark.parametrize("name", ["16,384, tools on", "16,384, tools off"])
def test_in_a_large_window_each_prompt_begins_with_the_one_before(chats, name):
    assert [later.rendered.startswith(earlier.rendered) for earlier, later in pairwise(chats[name])] == [True] * 9


def test_these_chats_overflow_the_default_window(chats):
    """Otherwise the tests above would show nothing."""
    for name in ("Both at their defaults", "4,096, tools off"):
        assert TEN_TURNS[0][0] not in chats[name][-1].rendered
    assert [turn.message_fits for turn in chats["Defaults, long messages"]] == [False, True, False]
