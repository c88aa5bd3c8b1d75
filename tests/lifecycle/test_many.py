"""One change to many lessons, and its undoing."""

from contextlib import suppress
from dataclasses import replace
from itertools import count
from unittest.mock import Mock

import pytest

from lessonbook import NotAllowedError, NotFoundError, StoreError
from lessonbook.app.lessons import bulk_edit as many
from lessonbook.app.lessons.browse import browse_lessons
from lessonbook.app.lessons.bulk_edit import ManyChange, change_many, undo_many, unfinished_change
from lessonbook.app.retention.erase import erase_user
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR, run_jobs


def change(office, by, action, **fields):
    fields = {"seen_at": office.context.store.now(), **({} if "ids" in fields else {"view": "all"}), **fields}
    return change_many(office.context, by, ManyChange(action=action, **fields))


def state(office):
    times = dict.fromkeys(("created_at", "updated_at", "taught_at", "judged_since"), 0)
    return {lesson.id: replace(lesson, **times) for lesson in office.book.lessons()}


@pytest.mark.parametrize(
    ("by", "action", "fields", "changed"),
    [
        (ANN, "pause", {}, 3),
        (ANN, "restore", {}, 1),
        (ANN, "delete", {}, 4),
        (ANN, "share", {"audience": "group:sales"}, 3),
        (ANN, "share", {"audience": "private"}, 2),
        (ANN, "scope", {"scope": {"project": "ACME", "text": "Ignored"}}, 4),
        (ADMIN, "share", {"audience": "group:sales"}, 1),
        (ADMIN, "approve", {"view": "review"}, 1),
        (ADMIN, "decline", {"view": "review"}, 1),
    ],
)
def test_each_change_is_undone_exactly(either_office, by, action, fields, changed):
    office = either_office
    office.teach("Quotes for fences hold for a month.", "", examples=["Quote a fence"])
    office.propose(office.teach("Parcels to Norway need a customs form.", ""))
    office.shared("Meeting notes begin with the decision.", trigger="")
    office.book.pause_lesson(office.teach("Sign letters with the team's name.", ""))
    office.teach("Bob's tabs are eight wide.", "", BOB)
    before = state(office)

    outcome = change(office, by, action, **fields)

    assert outcome.changed == changed and state(office) != before
    assert undo_many(office.context, by, outcome.undo).startswith(f"Undone for {changed} lesson")
    assert state(office) == before
    with pytest.raises(NotFoundError):
        undo_many(office.context, by, outcome.undo)


def test_undoing_an_approval_brings_back_the_lesson_that_it_replaced(office):
    old = office.shared(EUR, by=ANN)
    office.propose(office.book.add_lesson(CHF, ASK, user="ann", replaces=old))
    outcome = change(office, ADMIN, "approve", view="review")
    assert office.gets(BOB, "Which currency are invoices in?") == [CHF]
    undo_many(office.context, ADMIN, outcome.undo)
    assert (office.gets(BOB, "Which currency are invoices in?"), len(office.queue())) == ([EUR], 1)


def test_what_a_person_changed_since_is_not_undone_but_a_models_examples_are_no_obstacle(office):
    first, second = office.teach(EUR), office.teach("Quotes hold for a month.", "")
    outcome = change(office, ANN, "scope", scope={"project": "ACME"})
    run_jobs(office.context)
    office.edit(first, text=CHF)
    assert undo_many(office.context, ANN, outcome.undo).endswith("left as they are: 1.")
    assert (office.now(first).project, office.now(second).project) == ("ACME", None)


def test_nobody_changes_what_they_could_not_change_alone(office):
    private, shared = office.teach(EUR), office.shared("Quotes hold for a month.")
    outcome = change(office, BOB, "delete", ids=[private.id, shared.id])
    assert (outcome.changed, sum(map(len, outcome.refused.values()))) == (0, 2)
    with pytest.raises(NotAllowedError):
        change(office, BOB, "approve", view="review")


def test_nothing_is_approved_unseen(either_office, clock):
    office, seen_at = either_office, clock()
    lesson = office.teach(EUR)
    office.propose(lesson)
    clock.advance(days=0.01)
    office.edit(lesson, text=CHF)
    office.propose(office.teach("Quotes for fences hold for a month.", ""))
    assert change(office, ADMIN, "approve", view="review", seen_at=seen_at).changed == 0


def test_the_record_of_a_change_goes_with_a_user_whose_words_it_holds(office):
    office.propose(office.teach("Ask kestrel about the pay scale."))
    change(office, ADMIN, "decline", view="review")
    erase_user(office.context, ANN.id)
    assert "kestrel" not in office.everything()


@pytest.mark.parametrize("words", ["cafe dont", "CAFÉ don't", "cafe\u0301 don’t", "zlotych"])
def test_a_search_ignores_accents_and_apostrophes_and_chooses_the_same_lessons(either_office, words):
    office = either_office
    wanted = office.teach("Don’t price the Café in złotych.", "")
    office.teach(EUR)
    assert [view.lesson.id for view in browse_lessons(office.context, ANN, "all", words, "newest", 0).lessons] == [
        wanted.id
    ]
    assert (change(office, ANN, "pause", q=words).changed, office.now(wanted).status) == (1, "paused")


def test_undo_shares_nothing_once_sharing_is_off(office):
    lesson = office.shared()
    outcome = change(office, ANN, "share", audience="private")
    office.set_policy("off")
    undo_many(office.context, ANN, outcome.undo)
    assert not office.now(lesson).shared


def test_an_undo_that_is_cut_off_can_be_finished(office, monkeypatch):
    for text in (EUR, CHF, "Dates are ISO."):
        office.teach(text, "")
    monkeypatch.setattr(many, "EDITS_PER_STEP", 1)
    before, outcome = state(office), change(office, ANN, "delete")
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(many, "announce_queue", Mock(side_effect=[None, StoreError("The store went away.")]))
        undo_many(office.context, ANN, outcome.undo)

    assert unfinished_change(office.context, ANN).changed == 2
    assert undo_many(office.context, ANN, outcome.undo).startswith("Undone for 2 lessons.")
    assert state(office) == before


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [StoreError("The store is busy."), Killed()], ids=["locked", "killed"])
def test_a_change_that_is_cut_off_says_how_far_it_got_and_can_be_undone(either_office, monkeypatch, failure):
    office, pause, calls = either_office, many.pause_lesson, count(1)
    for number in range(25):
        office.teach(f"Locker {number} is red.", "")
    before = state(office)

    def pause_until_the_17th(*arguments):
        if next(calls) == 17:
            raise failure
        return pause(*arguments)

    monkeypatch.setattr(many, "pause_lesson", pause_until_the_17th)
    with suppress(Killed):
        outcome = change(office, ANN, "pause")
        assert (outcome.done, outcome.problem) == (10, "The store is busy.")

    left = unfinished_change(office.context, ANN)
    paused = sum(lesson.status == "paused" for lesson in office.book.lessons())
    assert (left.changed, left.total, unfinished_change(office.context, BOB)) == (paused, 25, None) and paused == 10
    assert undo_many(office.context, ANN, left.undo) == "Undone for 10 lessons."
    assert (state(office), unfinished_change(office.context, ANN)) == (before, None)
