"""Private words stay with the person whose they are. Each test marks them with the word zebrafinch."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from lessonbook import Lessonbook, Settings
from lessonbook.app.host_state import publish_settings
from lessonbook.app.lessons.curate import delete_lesson
from lessonbook.app.retention.erase import erase_user
from lessonbook.app.sharing.review import decline_proposal
from lessonbook.records.actors import OWNER
from lessonbook.store.tables import VECTORS
from lessonbook.store.vectors import CALIBRATION_ID
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR, EXAMPLES, ScriptedModels, expansion, run_jobs
from tests.support.provider import hashed_words

SECRET = "Make an invoice for zebrafinch"


class Words:
    name = "words"

    def embed(self, texts):
        return [hashed_words(self.name, text, 32) for text in texts]


class Chat(list):
    """A program's model, which keeps what it was sent."""

    def __call__(self, messages):
        self.append(messages[0]["content"])
        return expansion()


def test_a_scripts_model_gets_only_the_lessons_that_the_script_hands_it(office):
    office.through("form").correct(office.through("form").ask(SECRET), "Sign as zebrafinch.")
    office.teach("Bob signs as zebrafinch.", by=BOB)
    with Lessonbook(office.target, chat=(chat := Chat())) as script:
        for user in (None, ANN.id, BOB.id):
            assert script.add_lesson(EUR, ASK, user=user).examples == EXAMPLES
    assert len(chat) == 3 and "zebrafinch" not in str(chat) and office.book.stats()["expansions_waiting"] == 2


def test_a_script_that_edits_a_users_lesson_does_not_send_its_model_the_chat_prompt(office):
    office.through("form").correct(office.through("form").ask(SECRET), EUR)
    with Lessonbook(office.target, chat=(chat := Chat())) as script:
        script.edit_lesson(script.lessons()[0], text=CHF)
    assert CHF in chat[0] and "zebrafinch" not in chat[0]


@pytest.mark.parametrize("set_by", ["the script", "the admin"])
def test_a_script_asks_no_model_while_expansion_is_off(office, set_by):
    if set_by == "the admin":
        publish_settings(office.context, Settings(expansion=False))
    settings = Settings(expansion=False) if set_by == "the script" else Settings(top_k=5)
    with Lessonbook(office.target, chat=(chat := Chat()), settings=settings) as script:
        assert (script.add_lesson(EUR, ASK).examples, chat) == ((), [])


@pytest.mark.parametrize("settings", [Settings(top_k=1), Settings(1), replace(Settings(max_chars=900), top_k=1)])
def test_a_scripts_settings_override_only_the_fields_that_it_gave(office, settings):
    publish_settings(office.context, Settings(redact_patterns="zebra\\w+", top_k=5))
    with Lessonbook(office.target, settings=settings) as script:
        for text in (EUR, "Invoices need a number."):
            script.add_lesson(text, SECRET)
        assert len(script.inject_for(ASK).lessons) == 1
    assert "zebrafinch" not in office.everything()


def test_a_given_setting_overrides_even_when_it_is_the_default(office):
    publish_settings(office.context, Settings(redact_emails=True))
    with Lessonbook(office.target, settings=Settings(redact_emails=False)) as script:
        assert script.add_lesson(EUR, "Bill ann@example.com").triggers == ("Bill ann@example.com",)


@pytest.mark.parametrize("interface", ["page", "library", "mcp", "form"])
@pytest.mark.parametrize("proposed_first", [False, True])
def test_what_a_model_wrote_from_a_private_prompt_is_not_proposed(office, interface, proposed_first):
    lesson, sharer = office.teach(trigger=SECRET), office.through(interface)
    if proposed_first:
        sharer.share(lesson)
    models = ScriptedModels(
        lambda asked: expansion("billing zebrafinch" if "zebrafinch" in asked.prompt else "billing")
    )
    run_jobs(replace(office.context, settings=Settings(expansion_model="alpha")), models)
    assert office.now(lesson).when == "billing zebrafinch"
    office.edit(lesson, models=["alpha"]) if proposed_first else sharer.share(lesson)
    assert "zebrafinch" not in str(office.queue()) + office.export(ADMIN)
    office.approve(*office.queue())
    assert "zebrafinch" not in office.export(BOB) + office.book.inject_for(EUR, "alpha", user=BOB.id).text


def test_a_when_that_the_author_typed_is_proposed(office):
    assert office.propose(office.teach(when="billing")).when == "billing"


@pytest.mark.parametrize("verdict", [None, "did_not_apply"])
def test_a_scripts_prompts_and_errors_are_in_nobody_elses_export_or_page(office, verdict):
    book = office.book
    lesson = book.add_lesson(EUR, ASK)
    book.report_outcome(book.inject_for(ASK), not verdict, verdicts=verdict and {lesson.id: verdict}, prompt=SECRET)
    fixed = book.resolve(book.log_error("alpha", "billing", "No VAT id for zebrafinch"), lesson="Ask for the VAT id.")
    assert office.export(OWNER).count("zebrafinch") >= 3
    for reader in (BOB, ADMIN):
        assert ASK in office.export(reader)
        seen = office.export(reader) + office.export(reader, "csv") + str(office.view(fixed, reader))
        assert "zebrafinch" not in seen + str(book.search("VAT", user=reader.id))


def test_a_search_that_names_no_user_holds_no_users_prompts(office):
    office.shared(trigger=SECRET)
    assert [(lesson.text, lesson.triggers) for lesson in office.book.search(EUR)] == [(EUR, ())]


def test_a_channel_is_not_warned_of_an_error_that_only_a_script_may_see(office):
    for _ in range(3):
        office.book.log_error("alpha", "general", "zebrafinch broke")
    assert office.book.inject_for("Why is the sky blue?", "alpha").known_issues
    assert office.through("form").ask("Why is the sky blue?", chat_id="channel:news").untouched


@pytest.mark.parametrize("ending", ["withdrawn", "approved", "declined", "lesson deleted", "made private"])
def test_no_vector_of_a_proposal_outlives_its_author(either_office, ending):
    office = either_office
    with Lessonbook(office.target, embedder=Words()) as script:
        lesson = script.add_lesson("Sign as zebrafinch.", user=ANN.id)
        proposal = script.propose_lesson(lesson, user=ANN.id)
    assert office.everything().count(proposal.id) > 4
    {
        "withdrawn": lambda: delete_lesson(office.context, ANN, proposal.id),
        "approved": lambda: office.approve(proposal),
        "declined": lambda: decline_proposal(office.context, ADMIN, proposal.id),
        "lesson deleted": lambda: delete_lesson(office.context, ANN, lesson.id),
        "made private": lambda: office.propose(lesson, "private"),
    }[ending]()
    erase_user(office.context, ANN.id)
    with office.context.reading() as tx:
        embedded = set(tx.connection.scalars(select(VECTORS.c.lesson_id)))
    assert embedded == {CALIBRATION_ID, *([lesson.id] if ending == "approved" else [])}
