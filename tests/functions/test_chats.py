"""Whole chats through the generated Filter: a block stays where it was sent, for as long as its reader may get it."""

from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pytest

from lessonbook import Lessonbook
from lessonbook.app.context import open_context
from lessonbook.errors import InvalidInputError
from lessonbook.settings import Settings
from tests.production.support import settle
from tests.support.functions import Conversation, form, status, toasts, whole
from tests.support.interfaces import ScriptedModels, run_jobs

EUR, CHF, RETURNS = "Invoices are in EUR.", "Invoices are in CHF.", "Goods can be sent back for 45 days."
INVOICE = "Draft an invoice for the florist"
FOLLOW_UPS = ["The work was a new logo", "Include twelve hours at 80 per hour"]
MAIL = (
    "Draft a reply:\n\n"
    + "Thank you for the quick delivery in spring, when the weather was so poor. " * 10
    + "Is it too late to send it back? "
    + "My neighbour has admired the colour more than once since then. " * 10
)


@pytest.fixture
def lesson(book):
    return book.add_lesson(EUR, "Make an invoice", user="ann")


@pytest.mark.parametrize("kind", ["saved", "temporary", "api"])
def test_a_lesson_lasts_for_the_chat_on_any_worker_and_each_request_begins_with_the_one_before(
    book, lesson, new_worker, kind
):
    book.add_lesson(RETURNS, "Can a customer send the goods back?", user="ann")
    chat = Conversation(new_worker(), kind)
    for text in [INVOICE, *FOLLOW_UPS, "How do I bake bread?", "Can they send the goods back?", "One more invoice"]:
        assert whole(chat.say(text)).count(EUR) == 1
        chat.worker = new_worker()
    assert chat.is_one_growing_request()
    assert ["<lessons>" in sent.text for sent in chat.sent] == [True, False, False, False, True, False]


def test_a_rating_and_a_late_expansion_change_nothing_that_was_sent(book, lesson, worker):
    chat = Conversation(worker)
    worker.click("up", chat.say(INVOICE))
    book.edit_lesson(lesson, when="billing a customer")
    chat.say(FOLLOW_UPS[0])
    assert chat.is_one_growing_request() and "billing a customer" not in whole(chat.sent[-1])


def test_a_branch_has_the_blocks_of_its_own_turns(book, lesson, worker):
    book.add_lesson(RETURNS, "Can a customer send the goods back?", user="ann")
    chat = Conversation(worker)
    chat.say(INVOICE)
    first = chat.say("Can they send the goods back?")
    assert chat.say("Can they send the goods back?", at=1).body == first.body
    edited = chat.say("How do I bake bread?", at=1)
    assert EUR in whole(edited) and RETURNS not in whole(edited) + whole(chat.say("And rolls?"))


def test_a_guided_regeneration_leaves_the_block_on_the_question(lesson, worker):
    chat = Conversation(worker)
    first = chat.say(INVOICE)
    history = [*first.original["messages"], {"role": "assistant", "content": "A reply."}]
    again = worker.ask("More Concise", history=history, chat_id=chat.id, user_message={"content": INVOICE})
    assert (again.body["messages"][0], again.text) == (first.body["messages"][0], "More Concise")


@pytest.mark.parametrize(
    ("between", "repeated"), [(["Thanks"] * 3, False), (["Thanks"] * 6, True), (["z " * 9_000], True)]
)
def test_a_lesson_that_matches_again_is_repeated_only_far_below_its_block(lesson, worker, between, repeated):
    chat = Conversation(worker)
    for text in [INVOICE, *between, "Now an invoice for the baker"]:
        last = chat.say(text)
    assert (EUR in last.text, "Using 1 lesson" in status(last)) == (repeated, True) and chat.is_one_growing_request()


@pytest.mark.parametrize("change", ["paused", "deleted", "muted", "other model", "opened to others", "another user"])
def test_what_the_reader_may_no_longer_get_is_taken_out(book, worker, change):
    lesson = book.add_lesson(EUR, "Make an invoice", user=None if change == "muted" else "ann", models=["alpha"])
    chat, options = Conversation(worker), {}
    first = chat.say(INVOICE)
    if change in ("paused", "deleted"):
        (book.pause_lesson if change == "paused" else book.delete_lesson)(lesson)
    elif change == "muted":
        book.report_outcome(first.id, False, verdicts={lesson.id: "wrong"})
    elif change == "opened to others":

        async def place_of_chat(*_, **__):
            return worker.module.Place(common_groups=())

        worker.module.place_of_chat = place_of_chat
    else:
        options = {"model": "beta"} if change == "other model" else {"user": "bob"}
    assert EUR in first.text and chat.say(FOLLOW_UPS[0], **options).untouched


def test_a_corrected_lesson_leaves_its_old_turn_and_comes_on_the_next(book, lesson, worker):
    chat = Conversation(worker)
    chat.say(INVOICE)
    book.edit_lesson(lesson, text=CHF)
    sent = chat.say(FOLLOW_UPS[0])
    assert CHF in sent.text and EUR not in whole(sent)


def test_a_models_warning_stays_in_the_chat_but_does_not_pass_to_another_model(book, worker):
    for _ in range(3):
        book.log_error("alpha", "general", KeyError("x"))
    chat = Conversation(worker)
    assert [whole(chat.say(text)).count("KeyError") for text in ("Why is the sky blue?", "And the sea?")] == [1, 1]
    assert chat.say("And grass?", model="beta").untouched


def test_lessons_outlast_the_turns_that_the_host_drops_from_a_long_chat(lesson, worker):
    chat = Conversation(worker)
    chat.say(INVOICE)
    chat.say(FOLLOW_UPS[0])
    kept = [{"role": "system", "content": "A summary."}, {"role": "user", "content": FOLLOW_UPS[0]}]
    assert EUR in chat.say(FOLLOW_UPS[1], history=[*kept, {"role": "assistant", "content": "A reply."}]).text


@pytest.mark.parametrize("kind", ["saved", "api"])
def test_a_chat_that_began_elsewhere_gets_the_lessons_of_its_earlier_turns(lesson, worker, kind):
    history = [{"role": "user", "content": INVOICE}, {"role": "assistant", "content": "A reply."}]
    assert EUR in Conversation(worker, kind).say(FOLLOW_UPS[0], history=history).text


@pytest.mark.parametrize("kind", ["saved", "temporary"])
def test_a_lesson_just_taught_is_in_answer_again_and_in_the_rest_of_that_chat_only(worker, kind):
    worker.set_valves(time_budget_ms=30_000, top_k=0)
    chat = Conversation(worker, kind)
    worker.click("down", chat.say("How long is the queue?"), form(lesson="No, it's 30 minutes."))
    assert "30 minutes" in chat.say("And on Sundays?").text
    assert "30 minutes" in chat.say("How long is the queue?", at=0).text
    assert Conversation(worker, kind).say("How do I bake bread?").untouched


def test_a_lesson_taught_on_a_reply_stays_when_the_message_before_it_is_edited(worker):
    worker.set_valves(time_budget_ms=30_000, top_k=0)
    chat = Conversation(worker)
    worker.click("down", chat.say("How long is the queue?"), form(lesson="No, it's 30 minutes."))
    assert "30 minutes" in chat.say("How long do people wait?", at=0).text


def test_a_bare_thumb_counts_for_this_turns_subject_and_a_verdict_for_any_lesson(book, lesson, worker):
    chat = Conversation(worker)
    chat.say(INVOICE)
    worker.click("up", chat.say("Make it shorter"))
    changed = chat.say("How do I bake bread?")
    assert "for the model" in toasts(worker.click("up", changed))[0] and book.lessons()[0].ups == 1
    assert status(changed) == "Keeping 1 earlier lesson"
    worker.click("down", changed, form(**{f"verdict_{lesson.id}": "wrong"}))
    assert book.lessons()[0].status == "paused"


@pytest.mark.parametrize("attached", [False, True])
def test_a_question_in_the_middle_of_a_mail_or_a_file_gets_its_lesson(book, worker, attached):
    book.add_lesson(
        RETURNS, "Can a customer send the goods back?", user="ann", examples=["Is it too late to return it?"]
    )
    chat = Conversation(worker)
    sent = chat.say("Draft a reply", files=[{"type": "text", "content": MAIL}]) if attached else chat.say(MAIL)
    assert RETURNS in sent.text


def test_five_rules_taught_on_one_prompt_all_arrive_and_a_limit_that_drops_one_says_so(worker):
    rules = [
        f"Release notes {rule}." for rule in ("are dated", "name the team", "link tickets", "are short", "use lists")
    ]
    for rule in rules:
        worker.teach("Write the release notes", rule)
    sent = worker.ask("Write the release notes")
    assert all(rule in sent.text for rule in rules) and status(sent) == "Using 5 lessons"
    for limit in ({"top_k": 4}, {"max_chars": 110}):
        worker.set_valves(time_budget_ms=30_000, **limit)
        sent = worker.ask("Write the release notes")
        assert 0 < (given := sum(rule in sent.text for rule in rules)) < 5
        assert status(sent) == f"Using {given} of 5 lessons"


def test_nothing_of_a_chats_words_is_stored_with_its_blocks(lesson, worker, stored_bytes):
    chat = Conversation(worker, "temporary")
    chat.say(f"{INVOICE} zebrafinch")
    assert EUR in whole(chat.say("It is for zebrafinch")) and b"zebrafinch" not in stored_bytes()


class TestTheWholeBook:
    OTHERS = ("Refunds over 50 need approval.", "Slides have one chart each.")

    @pytest.fixture(autouse=True)
    def lessons(self, book, lesson, worker):
        worker.set_valves(time_budget_ms=30_000, whole_book="on")
        return [book.add_lesson(text, when=f"topic {number}") for number, text in enumerate(self.OTHERS)]

    def test_comes_once_after_the_greeting_with_the_matches_nearest_the_question(self, worker):
        chat = Conversation(worker)
        assert chat.say("hi").untouched
        first = chat.say(INVOICE)
        assert all(
            first.text.index(f"For topic {number}: {text}") < first.text.index(EUR)
            for number, text in enumerate(self.OTHERS)
        )
        assert status(first) == "Using 1 lesson"
        assert chat.say("How do I bake bread?").text == "How do I bake bread?"
        later = chat.say("Make slides with a chart")
        assert [text in later.text for text in (*self.OTHERS, EUR)] == [
            False,
            True,
            False,
        ] and chat.is_one_growing_request()

    def test_holds_only_what_this_reader_may_get(self, book, worker, lessons):
        book.add_lesson("Bob signs as zebrafinch.", user="bob")
        book.add_lesson("Beta answers in verse.", models=["beta"])
        book.pause_lesson(lessons[1])
        text = worker.ask("A pancake recipe, please").text
        assert [one in text for one in (EUR, *self.OTHERS, "zebrafinch", "verse")] == [True, True, False, False, False]
        assert EUR not in worker.ask("A pancake recipe, please", chat_id="channel:news").text

    def test_is_withheld_from_a_chat_in_the_holdout_but_for_the_users_own(self, worker):
        worker.set_valves(time_budget_ms=30_000, whole_book="on", holdout=0.5)
        texts = [worker.ask("A pancake recipe, please", chat_id=f"chat-{number}").text for number in range(12)]
        assert {tuple(one in text for one in (EUR, *self.OTHERS)) for text in texts} == {
            (True,) * 3,
            (True, False, False),
        }

    def test_is_cut_at_max_chars_with_the_most_relevant_kept(self, worker):
        worker.set_valves(time_budget_ms=30_000, whole_book="on", max_chars=50, min_relevance=1)
        sent = worker.ask("Who gives approval for refunds?")
        assert [one in sent.text for one in (*self.OTHERS, EUR)] == [True, False, False]
        assert status(sent) == "Reading 1 lesson"

    def test_is_not_credited_by_a_bare_thumb(self, book, worker):
        worker.click("up", worker.ask(INVOICE))
        assert [(one.ups, one.uses) for one in book.lessons()] == [(1, 1), (0, 0), (0, 0)]

    @pytest.mark.parametrize(
        ("passes", "kind", "given"), [(True, "saved", True), (True, "api", False), (False, "saved", False)]
    )
    def test_goes_by_default_to_a_model_that_passed_its_test_and_not_to_api_clients(
        self, path, worker, passes, kind, given
    ):
        worker.set_valves(time_budget_ms=30_000)
        assert self.OTHERS[0] not in worker.ask(INVOICE).text
        settle(worker)
        models, context = ScriptedModels(), open_context(path)
        if not passes:
            models.aptitude = lambda question: "Ask Ottilie. Fair winds!"
        with closing(context.store):
            run_jobs(replace(context, settings=Settings(expansion=False)), models)
        assert {call.model for call in models.asked} == {"alpha"}
        assert (self.OTHERS[0] in Conversation(worker, kind).say(INVOICE).text) == given
        assert self.OTHERS[0] not in worker.ask(INVOICE, model="beta").text


def test_two_turns_that_read_alike_keep_their_lessons_when_the_client_drops_an_earlier_one(book, lesson, worker):
    book.add_lesson(RETURNS, "Can a customer send the goods back?", user="ann")
    chat, pictures = Conversation(worker), [{"type": "file", "content_type": "image/png"}] * 10
    chat.say("hello")
    for text in ("Could you make an invoice?", "Can a customer send the goods back?"):
        chat.say("see attached", files=[*pictures, {"type": "text", "content": text}])
    sent = chat.say("How do I bake bread?", history=chat.sent[-1].original["messages"][2:])
    assert whole(sent).count(EUR) == whole(sent).count(RETURNS) == 1


class TestInjectInto:
    @staticmethod
    def say(book, history, text, **options):
        return book.inject_into([*history, {"role": "user", "content": text}], "alpha", user="ann", **options)

    @pytest.mark.parametrize("keeps_our_messages", [False, True])
    def test_keeps_each_block_on_its_turn_in_any_process(self, path, lesson, keeps_our_messages):
        history, requests = [{"role": "system", "content": "Be kind."}], []
        for text in [INVOICE, *FOLLOW_UPS]:
            with Lessonbook(path) as book:
                injection = self.say(book, history, text)
            requests.append(injection.messages)
            said = injection.messages if keeps_our_messages else [*history, {"role": "user", "content": text}]
            history = [*said, {"role": "assistant", "content": "A reply."}]
            assert str(injection.messages).count(EUR) == 1 and [one.text for one in injection.lessons] == [EUR]
        assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(requests))

    def test_leaves_the_callers_messages_alone_and_can_be_reported_on(self, book, lesson):
        messages = [{"role": "user", "content": [{"type": "text", "text": INVOICE}]}]
        injection = book.inject_into(messages, "alpha", user="ann")
        book.report_outcome(injection, True)
        assert EUR in str(injection.messages) and EUR not in str(messages) and book.lessons()[0].ups == 1

    def test_keeps_a_users_own_text_that_has_our_tags(self, book):
        text = "<lessons>\n1. Fractions\n</lessons>\n\nTurn this XML into a table"
        assert self.say(book, [], text).messages == [{"role": "user", "content": text}]

    def test_holds_out_a_chat_whole_or_not_at_all(self, path):
        with Lessonbook(path, settings=Settings(holdout=0.5)) as book:
            book.add_lesson(EUR, "Make an invoice")
            chats = []
            for number in range(12):
                injections = [self.say(book, [], f"{INVOICE} {number}")]
                for text in FOLLOW_UPS:
                    injections.append(self.say(book, injections[-1].messages, text))
                chats.append({EUR in str(injection.messages) for injection in injections})
        assert set(map(frozenset, chats)) == {frozenset([True]), frozenset([False])}

    def test_gives_the_whole_book_on_request(self, book, lesson):
        assert [EUR in self.say(book, [], "A pancake recipe", whole_book=whole).text for whole in (False, True)] == [
            False,
            True,
        ]

    @pytest.mark.parametrize(
        ("messages", "cause"), [("hi", "must be a list"), (["hi"], "must be a mapping"), ([], '"user"')]
    )
    def test_names_what_is_wrong_with_the_messages(self, book, messages, cause):
        with pytest.raises(InvalidInputError, match=cause):
            book.inject_into(messages)
