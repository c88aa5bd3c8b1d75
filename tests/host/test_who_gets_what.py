"""Whom a lesson, a rating and a known issue reach on the real host."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lessonbook.settings import Settings
from tests.support.host import EVERYONE
from tests.support.host_facts import (
    LESSON,
    QUESTION,
    REWORDED,
    rated_models,
    ratings_of,
    shared_lesson,
    teach,
    texts_of,
    votes_on,
)

HOUSE_RULE = "Invoices carry the house footer."


def test_a_private_lesson_never_reaches_someone_chatting_at_the_same_time(host, user, provider):
    teach(user)
    other = host.add_user()

    def chat(person):
        return [person.ask(f"{REWORDED} {person.id}") for _ in range(4)]

    with ThreadPoolExecutor(2) as pool:
        own, others = pool.map(chat, [user, other])

    assert [LESSON in call.text for call in provider.calls_of("chat", user.id)] == [True] * 4
    assert [LESSON in call.text for call in provider.calls_of("chat", other.id)] == [False] * 4
    assert [reply.statuses for reply in own + others] == [["Using 1 lesson"]] * 4 + [[]] * 4
    assert LESSON not in json.dumps([other.events, user.get(f"/api/v1/chats/{own[0].chat_id}")])


def test_rating_with_someone_elses_message_id_credits_and_shows_nothing(host, user):
    teach(user)
    theirs, other = user.ask(REWORDED), host.add_user()
    borrowed = replace(other.ask("hi"), id=theirs.id)

    presses = [other.press("up", borrowed), other.press("down", borrowed)]

    assert "no record of this reply" in presses[0].toasts[0]
    assert len(presses[1].dialogs) == 1
    assert LESSON not in repr(presses)
    assert votes_on(user) == []
    assert rated_models(other) == []


@pytest.mark.parametrize("answer", [False, None, "", {"error": "Client session disconnected."}, {"action": "decline"}])
def test_a_dialog_without_an_answer_keeps_the_thumb(user, answer):
    reply = user.ask(QUESTION)

    press = user.press("down", reply, lambda dialog: answer)

    assert "no new lesson" in press.toasts[0]
    assert ratings_of(user) == {reply.id: False}
    assert texts_of(user) == []


def test_a_channel_gets_shared_lessons_only(host, user, provider):
    teach(user)
    grants = [*EVERYONE, {**EVERYONE[0], "permission": "write"}]
    channel = host.admin.post("/api/v1/channels/create", {"name": "billing", "access_grants": grants})
    provider.reset()

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        user.post(f"/api/v1/channels/{channel['id']}/messages/post", {"content": f"<@M:alpha|alpha> {QUESTION}"})
        [call] = provider.wait_for("chat", QUESTION)

    assert HOUSE_RULE in call.text
    assert LESSON not in call.text


def test_a_chat_that_others_may_continue_gets_shared_lessons_only(host, user, provider):
    host.require(0, 12)
    guest = host.add_user()
    teach(user)
    teach(guest, "Invoices are in GBP.")
    reply = user.ask("hi")
    user.post(f"/api/v1/chats/{reply.chat_id}/share", {"share_mode": "continue"})
    grant = {"principal_type": "user", "principal_id": guest.id, "permission": "read"}
    user.post(f"/api/v1/chats/shared/{reply.chat_id}/access/update", {"access_grants": [grant]})

    with shared_lesson(host, HOUSE_RULE, QUESTION):
        for person in (user, guest):
            reply = person.ask(QUESTION, after=reply)
            assert HOUSE_RULE in provider.last.text
            assert LESSON not in provider.last.text
            assert "GBP" not in provider.last.text


def test_a_model_marked_down_for_one_reason_is_warned_in_that_users_prompts(host, user, provider):
    host.require(0, 12)
    model = host.add_model("wordy", base="beta")
    for _ in range(Settings.known_issue_threshold):
        reply = user.ask(QUESTION, model)
        assert "KNOWN ISSUES" not in provider.last.text
        user.teach(reply, "", reason="too_verbose")

    assert user.ask(QUESTION, model).statuses == ["Using 1 known issue"]
    assert "KNOWN ISSUES" in provider.last.prompt
    user.ask(QUESTION, "alpha")
    assert provider.last.prompt == QUESTION
    host.add_user().ask(QUESTION, model)
    assert provider.last.prompt == QUESTION
