"""Random lives of lessons: whatever the order of steps, no words are lost, and none reach others unapproved."""

from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from lessonbook import InvalidInputError, NotAllowedError, NotFoundError
from lessonbook.app.context import open_context
from lessonbook.app.injection.lookup import inject_for
from lessonbook.app.lessons.browse import open_lesson
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson, pause_lesson, restore_lesson, undo_deletion
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.ratings.rate import report_outcome
from lessonbook.app.session import Session
from lessonbook.app.sharing.review import approve_proposals, decline_proposal, share_lesson
from lessonbook.app.sources.exporting import export_data
from lessonbook.records.actors import User
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import text_key
from lessonbook.records.wording import EDITABLE_FIELDS, lesson_fields
from lessonbook.settings import Settings
from lessonbook.store.lessons import find_lessons
from tests.support.interfaces import ADMIN, ANN, BOB, ScriptedModels, expansion, run_jobs

READER = User("reader", ("sales",))
AUTHORS = st.sampled_from([ANN, ANN, BOB])
ANYONE = st.sampled_from([ANN, ANN, ADMIN, ADMIN, BOB])
PICK = st.integers(0, 50)
# Few, so that the same words meet often, also in another spelling.
TEXTS = st.sampled_from([f"Invoice rule {word}" for word in ("one.", "ONE", "two.", "three.", "four.")])
REFUSALS = (InvalidInputError, NotAllowedError, NotFoundError)


def words_of(lesson):
    return {lesson.text, lesson.when, *lesson.examples, *lesson.near_misses} - {""}


class LessonLives(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.context = replace(open_context(":memory:", clock=count(1.7e9).__next__), attended=True)
        self.session, self.numbers = Session(self.context), count()
        self.typed = set()  # (the lesson's author, words that somebody saved)
        self.approved = set()  # (lesson id, words that an admin read or wrote)
        self.forms, self.checked_state = [], None

    def teardown(self):
        self.session.close()

    def rows(self, *statuses):
        with self.context.reading() as tx:
            return find_lessons(tx.connection, statuses or None)

    def pick(self, number, *statuses):
        rows = self.rows(*statuses)
        return rows[number % len(rows)] if rows else Lesson("missing", "")

    def fresh(self, kind):
        return f"{kind} {next(self.numbers)}"

    @initialize()
    def begin_with_a_shared_lesson(self):
        self.teach(ANN, "Invoice rule one.", True)
        self.share(ANN, 0, "everyone")
        self.approve(0)

    @rule(by=AUTHORS, text=TEXTS, detailed=st.booleans())
    def teach(self, by, text, detailed):
        details = {"when": self.fresh("when"), "examples": [self.fresh("example")]} if detailed else {}
        add_lesson(self.context, by, lesson_fields(text=text, **details), "page", f"Invoice PRIVATE-{by.id}")
        self.typed |= {(by.id, words) for words in (text_key(text), *details.get("examples", ()))}
        self.typed |= {(by.id, details["when"])} if detailed else set()

    @rule(by=ANYONE, number=PICK)
    def open_a_form(self, by, number):
        with suppress(NotFoundError):
            view = open_lesson(self.context, by, self.pick(number).id)[0]
            self.forms.append((by, view.lesson, {name: getattr(view.editable, name) for name in EDITABLE_FIELDS}))

    @rule(by=ANYONE, number=PICK, text=st.none() | TEXTS)
    def edit(self, by, number, text):
        self.open_a_form(by, number)
        self.save_a_form(-1, text)

    @rule(number=PICK, text=st.none() | TEXTS)
    def save_a_form(self, number, text):
        if self.forms:
            by, lesson, seen = self.forms.pop(number % len(self.forms))
            change = {"text": text} if text else {"when": self.fresh("when")}
            before = self.rows()
            with suppress(*REFUSALS):
                saved = edit_lesson(self.context, by, lesson.id, lesson_fields(**seen | change), lesson_fields(**seen))
                if text != seen["text"]:
                    self.typed.add((lesson.user, text_key(text) if text else change["when"]))
                if by.admin and not saved.is_proposal:
                    self.approved.add((saved.id, text or change["when"]))
            paused = {one.id for one in before if one.status == "paused"}
            assert paused == {one.id for one in self.rows("paused")}, "An edit ended a pause."

    @rule(by=ANYONE, number=PICK, audience=st.sampled_from(["everyone", "everyone", "group:sales", "private"]))
    def share(self, by, number, audience):
        with suppress(*REFUSALS):
            share_lesson(self.context, by, self.pick(number).id, audience)

    @rule(number=PICK)
    def approve(self, number):
        proposal = self.pick(number, "proposed")
        with suppress(*REFUSALS):
            [lesson] = approve_proposals(self.context, ADMIN, [proposal.id], proposal.updated_at)
            self.approved |= {(lesson.id, words) for words in words_of(proposal)}

    @rule(number=PICK)
    def decline(self, number):
        with suppress(*REFUSALS):
            decline_proposal(self.context, ADMIN, self.pick(number, "proposed").id)

    @rule(by=ANYONE, number=PICK, step=st.sampled_from([pause_lesson, delete_lesson, restore_lesson, undo_deletion]))
    def change_status(self, by, number, step):
        with suppress(*REFUSALS):
            step(self.context, by, self.pick(number).id)

    @rule(by=AUTHORS, number=PICK)
    def call_wrong(self, by, number):
        injection = inject_for(self.session, by, self.pick(number, "active").text, "alpha")
        report_outcome(self.context, by, injection.id, False, verdicts={one.id: "wrong" for one in injection.lessons})

    @rule()
    def let_the_model_write(self):
        def answer(question):
            leak = "PRIVATE " * ("PRIVATE" in question.prompt)
            return expansion(
                self.fresh(f"{leak}billing"), [f"{leak}{text}" for text in ("Bill ACME", "Charge rent", "Send quotes")]
            )

        def expanding():
            return {lesson.id: words_of(lesson) for lesson in self.rows() if lesson.shared and not lesson.is_proposal}

        before = expanding()
        run_jobs(replace(self.context, settings=Settings(expansion_model="alpha")), ScriptedModels(answer))
        # An admin's own edit or restore has examples written for words that the admin has seen.
        self.approved |= {(name, words) for name, now in expanding().items() for words in now - before[name]}

    @invariant()
    def the_rules_hold(self):
        """Many steps are refused or change nothing, and need no second look."""
        with self.context.reading() as tx:
            state = tx.connection.exec_driver_sql("SELECT total_changes()").scalar(), len(self.typed)
        if state != self.checked_state:
            self.no_words_are_lost()
            self.others_get_only_approved_words()
            self.private_prompts_stay_private()
            self.nothing_is_there_twice()
        self.checked_state = state

    def no_words_are_lost(self):
        kept = set()
        for lesson in self.rows():
            view, history = open_lesson(self.context, User(lesson.user), lesson.id)
            texts = [view.lesson.text, *(entry.text for entry in history)]
            details = [words for entry in history for listed in entry.details.values() for words in listed]
            kept |= {(lesson.user, words) for words in (*map(text_key, texts), *details, *words_of(lesson))}
        assert self.typed <= kept

    def others_get_only_approved_words(self):
        settings = Settings(top_k=20, min_relevance=0)
        injection = inject_for(Session(replace(self.context, settings=settings)), READER, "Invoice rule", record=False)
        assert {(one.id, words) for one in injection.lessons for words in words_of(one)} <= self.approved
        assert len(injection.lessons) == len({text_key(one.text) for one in self.rows("active") if one.shared})

    def private_prompts_stay_private(self):
        assert "PRIVATE" not in "".join(
            line for by in (READER, ADMIN) for line in export_data(self.context, by, "jsonl")
        )

    def nothing_is_there_twice(self):
        live = [(one.user, one.audience, text_key(one.text)) for one in self.rows("active", "paused") if one.shared]
        waiting = [one.source_id for one in self.rows("proposed", "declined")]
        assert (len(live), len(waiting)) == (len(set(live)), len(set(waiting)))


LessonLives.TestCase.settings = settings(
    max_examples=30, stateful_step_count=25, deadline=None, suppress_health_check=list(HealthCheck)
)
test_no_words_are_lost_and_none_reach_others_unapproved = LessonLives.TestCase
pytestmark = pytest.mark.timeout(900)  # It takes minutes on a busy machine.
