"""The front door as a whole: bad input to every call, a closed book, users kept apart, and threads."""

import inspect
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from lessonbook import Draft, InvalidInputError, Lessonbook, LessonbookError, NotAllowedError, NotFoundError, StoreError

CALLS = [name for name in vars(Lessonbook) if not name.startswith("_") and name != "close"]
NAN = float("nan")
NEVER_RIGHT = [NAN, b"bytes", object(), -1, [None], {"a": 1}, np.zeros(2)]
FLAGS = {"allow_credential", "always", "record", "success", "whole_book", "resume"}
# Prompts are clipped and cleaned, not refused.
ANY_TEXT = {"query", "prompt", "previous", "trigger", "error", "reply", "call"}


@pytest.fixture
def book(tmp_path, clock):
    with Lessonbook(tmp_path / "book.db", clock=clock, chat=lambda messages: "") as opened:
        yield opened


@pytest.fixture
def required(book):
    """For each call, good values for the arguments that it needs."""
    lesson = book.add_lesson("Invoices are in EUR.", user="ada")
    good = {
        "text": "Dates are ISO.",
        "lesson": lesson.id,
        "lessons": ["Times are UTC."],
        "user": "ada",
        "query": "invoice",
        "prompt": "invoice",
        "messages": [{"role": "user", "content": "invoice"}],
        "injection": book.inject_for("invoices", "alpha", user="ada").id,
        "reply": "In EUR.",
        "chat": lambda messages: "",
        "success": False,
        "model": "alpha",
        "domain": "code",
        "error": book.log_error("alpha", "code", "It broke."),
        "task": "Deploy",
        "outcome": "fail",
        "episode": book.remember("Deploy", "fail").id,
    }
    return lambda call: {name: good[name] for name, p in parameters(call).items() if p.default is p.empty}


def parameters(call):
    listed = inspect.signature(getattr(Lessonbook, call)).parameters
    return {name: parameter for name, parameter in listed.items() if name not in ("self", "changes")}


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def wrong_values(call, name, parameter):
    values = [value for value in NEVER_RIGHT if not (name == "steps" and isinstance(value, list))]
    values += [0, 1, "false"] if name in FLAGS else [True, False]
    if parameter.default is not None:
        values.append(None)
    if name not in ANY_TEXT and call != "tried_before":
        values += ["a\0b", "\ud800", "x" * 30_000]
    if name in ("user", "model", "domain", "outcome"):
        values += ["", " "]
    return values


@pytest.mark.parametrize("call", [call for call in CALLS if parameters(call)])
def test_a_wrong_value_in_any_argument_raises_our_error_and_stores_nothing(book, required, call, tmp_path):
    before = contents(tmp_path / "book.db")
    for name, parameter in parameters(call).items():
        for value in wrong_values(call, name, parameter):
            with pytest.raises(InvalidInputError):
                getattr(book, call)(**{**required(call), name: value})
                pytest.fail(f"{call} took {name}={value!r:.40}")
    assert contents(tmp_path / "book.db") == before
    getattr(book, call)(**required(call))


@pytest.mark.parametrize("field", ["text", "when", "examples", "near_misses", "always", "models", "audience"])
def test_a_wrong_edit_changes_nothing(book, field):
    lesson = book.add_lesson("Invoices are in EUR.")
    for value in (*NEVER_RIGHT, None):
        with pytest.raises(InvalidInputError):
            book.edit_lesson(lesson, **{field: value})
    assert book.lessons() == [lesson]


def test_every_call_on_a_closed_book_says_so(book, required):
    book.close()
    book.close()
    for call in CALLS:
        with pytest.raises(StoreError, match="closed"):
            getattr(book, call)(**required(call))


def test_every_unknown_id_is_named(book, required):
    asked = [(call, name) for call in CALLS for name in required(call) if name in ("lesson", "injection", "episode")]
    for call, name in [*asked, ("resolve", "error")]:
        with pytest.raises(NotFoundError, match="no-such-id"):
            getattr(book, call)(**{**required(call), name: "no-such-id"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"store": None}, "path"),
        ({"store": "a\0b"}, "NUL"),
        ({"embedder": "minilm"}, "embedder needs"),
        ({"embedder": SimpleNamespace(name=" ", embed=len)}, "name is blank"),
        ({"clock": 5}, "clock"),
        ({"clock": lambda: NAN}, "clock"),
        ({"chat": "gpt-x"}, "chat"),
        ({"settings": {"top_k": 1}}, "Settings"),
        ({"max_episodes": 0}, "max_episodes"),
        ({"max_episodes": True}, "max_episodes"),
        ({"create": "no"}, "create"),
        ({"create": False}, "no store"),
    ],
)
def test_a_book_with_a_bad_option_creates_no_file(tmp_path, options, cause):
    with pytest.raises(LessonbookError, match=cause):
        Lessonbook(**{"store": tmp_path / "new.db", **options})
    assert list(tmp_path.iterdir()) == []


def test_a_report_that_makes_no_sense_is_refused_and_a_sound_one_acts(book):
    lesson, other = book.add_lesson("Invoices are in EUR."), book.add_lesson("Parcels go by rail.")
    injection = book.inject_for("invoices", user="ada")
    for arguments, cause in [
        ({"success": False, "verdicts": {lesson.id: "bad"}}, "verdict must be one of"),
        ({"success": False, "verdicts": {other.id: "wrong"}}, other.id),
        ({"success": False, "reason": "rude"}, "too_verbose"),
        ({"success": True, "reason": "too_verbose"}, "success"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            book.report_outcome(injection, **arguments)
    with pytest.raises(NotFoundError):
        book.report_outcome(book.inject_for("invoices", record=False), True)
    assert book.stats()["ratings"] == 0
    book.report_outcome(injection, np.False_, verdicts={lesson.id: "wrong"})
    assert book.inject_for("invoices", user="ada").text == ""
    assert "EUR" in book.inject_for("invoices", user="bob").text


def test_a_lesson_can_be_edited_paused_deleted_and_restored(book):
    lesson = book.edit_lesson(book.add_lesson("Invoices are in USD."), text="Invoices are in EUR.")
    for remove in (book.pause_lesson, book.delete_lesson):
        remove(lesson)
        assert book.search("invoices") == []
        book.restore_lesson(lesson.id)
        assert [found.text for found in book.search("invoices")] == ["Invoices are in EUR."]


@pytest.mark.parametrize("user", [None, "bob", "*", "everyone", "private", "admin", "ADA", "%"])
def test_nothing_private_reaches_another_user(book, user):
    shared = book.add_lesson("Invoices are in EUR.", "Make an invoice")
    private = book.add_lesson("Heron invoices are net 60.", "Invoice heron", user="ada", always=True)
    book.propose_lesson(private, user="ada")
    book.report_outcome(book.inject_for("heron invoice", "alpha", user="ada"), True, prompt="heron invoice")
    for _ in range(4):
        book.resolve(book.log_error("alpha", "general", "HeronError: heron invoice", user="ada"), "heron")
    book.remember("Invoice heron", "fail", user="ada")

    def seen_by(user):
        return [
            book.search("invoice", 50, user=user),
            book.inject_for("invoice", "alpha", user=user, domain="general"),
            book.recall("invoice", user=user, min_score=0),
            book.tried_before("invoice", user=user),
            book.recent(user=user),
        ]

    assert all("heron" in repr(result).lower() for result in seen_by("ada"))
    assert "heron" not in repr([seen_by(user), book.add_lesson(shared.text, user=user)]).lower()


def test_a_user_cannot_change_what_is_not_theirs(book):
    private, shared = book.add_lesson("Net 60.", user="ada"), book.add_lesson("Invoices are in EUR.")
    for change in (book.delete_lesson, book.propose_lesson):
        with pytest.raises(NotFoundError):
            change(private, user="bob")
        with pytest.raises(NotAllowedError):
            change(shared, user="bob")
    assert book.stats(user="bob")["lessons"] == 1
    assert len(book.lessons()) == 2


def test_an_embedder_that_fails_on_a_prompt_is_left_alone_for_a_while(clock, caplog):
    calls = []

    def embed(texts):
        calls.append(texts)
        if "invoices" in texts:
            raise TimeoutError
        return [[len(text), 1, text.count("e")] for text in texts]

    with Lessonbook(":memory:", embedder=SimpleNamespace(name="flaky", embed=embed), clock=clock) as book:
        book.add_lesson("Invoices are in EUR.")
        calls.clear()
        assert all("EUR" in book.inject_for("invoices").text for _ in range(3))
        assert calls.count(["invoices"]) == len(caplog.records) == 1
        clock.advance(minutes=1)
        book.inject_for("invoices")
        assert calls.count(["invoices"]) == 2


def exercise_from_threads(book):
    def work(user):
        for number in range(5):
            lesson = book.add_lesson(f"Invoices of {user} use form {number}.", user=user)
            assert lesson.id in {found.id for found in book.search("invoices", 50, user=user)}
            injection = book.inject_for("invoices", "alpha", user=user)
            assert {given.user for given in injection.lessons} == {user}
            book.report_outcome(injection, True, user=user)
            book.remember("Send invoices", "success", user=user)
            assert len(book.recall("invoices", user=user)) == number + 1

    with book, ThreadPoolExecutor(4) as pool:
        list(pool.map(work, ["ada", "bob", "cy", "di"]))
        counts = book.stats()
    return [counts[name] for name in ("lessons", "ratings", "episodes")]


def test_threads_share_a_book(target):
    assert exercise_from_threads(Lessonbook(target)) == [20] * 3


def test_threads_share_a_book_in_memory():
    assert exercise_from_threads(Lessonbook(":memory:")) == [20] * 3


def test_a_draft_is_added_as_it_is_and_other_arguments_override_it(book):
    older = book.add_lesson("Returns run for 14 days.", user="ann")
    draft = Draft("Returns run for 30 days.", "How long for returns?", project="shop", replaces=older.id, pasted=True)

    lesson = book.add_lesson(draft, user="ann", project="outlet")

    assert (lesson.triggers, lesson.project, lesson.replaces) == ((draft.trigger,), "outlet", older.id)


def test_many_lessons_are_added_all_or_none_and_never_twice(book):
    many = [
        "Use metric units.",
        Draft("Invoices are in EUR.", "Make an invoice"),
        {"text": "Be brief.", "always": True},
    ]
    for bad, cause in (
        ({"text": "x", "wen": "y"}, "Lesson 4: 'wen'"),
        (None, "Lesson 4"),
        ("key: sk-abcdefghij0123456789", "key"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            book.add_lessons([*many, bad], user="ann")
    assert book.lessons() == []

    added = book.add_lessons([*many, many[0]], user="ann")

    assert [one.id for one in book.add_lessons(many, user="ann")] == [one.id for one in book.lessons()]
    assert added[0] == added[3] and book.inject_for("Draft an invoice", user="bob").text == ""
    assert {one.text for one in book.inject_for("Draft an invoice", user="ann").lessons} == {many[1].text, "Be brief."}
    book.edit_lesson(added[0], text="Use imperial units.")
    assert book.add_lessons(many[:1], user="ann")[0].text == many[0]
