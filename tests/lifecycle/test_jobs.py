"""The runner of jobs, on both databases: order, pauses, the daily cap and aptitude."""

import json
import re
from collections import Counter

import pytest

from lessonbook import InvalidInputError, Lessonbook, NotAllowedError, Settings
from lessonbook.app.conflicts import queueing
from lessonbook.app.host_state import publish_settings
from lessonbook.app.injection.whole_book import request_chat_model_test
from lessonbook.app.insights.health_checks import book_findings
from lessonbook.app.insights.health_report import read_health, store_report
from lessonbook.app.jobs import runner as jobs
from lessonbook.app.jobs.apt_model import AptModel, apt_model
from lessonbook.app.jobs.aptitude import overrule_aptitude, repeat_aptitude_test
from lessonbook.app.jobs.model_calls import ask_model, note_model_answered, retry_now, share_to_check
from lessonbook.app.lessons.comments import teach_comment
from lessonbook.app.lessons.languages import known_languages, note_language
from lessonbook.app.sources.distil import rules_in_prose
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import CutOffError, ModelError
from lessonbook.records.jobs import JobQueue
from lessonbook.records.models import ModelRequest
from lessonbook.records.ratings import Conversation
from lessonbook.store.jobs import get_job, next_job_due
from lessonbook.tasks.reading import READING_TASK
from tests.support.aptitude import apt_answer
from tests.support.host import wait_until
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR, EXAMPLES, ScriptedModels, expansion, run_jobs


@pytest.fixture
def office(either_office, monkeypatch):
    """Calls are counted here, so lessons are not compared as well. That is in test_conflicts.py."""
    monkeypatch.setattr(queueing, "renew_jobs", lambda connection, now, jobs: None)
    return either_office


def failing(status, text="Rate limit reached for this key", retry_after=0):
    def answer(question):
        raise ModelError(text, status, retry_after)

    return answer


def import_lessons(office, count, by=ANN):
    lines = "\n".join(f"Imported rule {number} of {by.id}." for number in range(count))
    import_data(office.context, lines.encode(), "rules.txt", by)


def health(office):
    return read_health(office.context, ADMIN)


def findings(office):
    return {one.check: one.detail for one in book_findings(store_report(office.context, ADMIN))}


def forms(models):
    """Whether each request had its schema, and its limit."""
    return [(bool(call.question.schema), bool(call.question.max_tokens)) for call in models.asked]


@pytest.fixture
def trusted(office):
    """So that the calls which a test counts are all for lessons."""
    overrule_aptitude(office.context, ADMIN, "default", "expansion", "on")


def test_a_person_who_is_waiting_goes_before_an_imports_backlog(office, clock, trusted):
    office.teach(by=BOB)
    clock.advance(1)
    import_lessons(office, 5)

    def answer(question):
        if len(models.prompts) == 3:
            office.teach(CHF)
        return expansion()

    run_jobs(office.context, models := ScriptedModels(answer))
    assert [number for number, prompt in enumerate(models.prompts) if "Imported" not in prompt] == [0, 3]
    assert len(models.prompts) == 7 and health(office).expansions_waiting == 0


def test_two_imports_take_turns(office, trusted):
    import_lessons(office, 3, ANN)
    import_lessons(office, 3, BOB)
    run_jobs(office.context, models := ScriptedModels())
    assert [{call.owner for call in models.asked[at : at + 2]} for at in (0, 2, 4)] == [{"ann", "bob"}] * 3


@pytest.mark.parametrize("tested", [True, False])
def test_a_failing_model_is_paused_as_a_whole_for_ever_longer_and_resumes_when_it_answers(office, clock, tested):
    if tested:
        overrule_aptitude(office.context, ADMIN, "default", "expansion", "on")
    import_lessons(office, 40)
    models, waits = ScriptedModels(failing(429)), []
    models.aptitude = models.answer
    for _ in range(8):
        waits.append(run_jobs(office.context, models).wake_at - clock())
        run_jobs(office.context, models)
        clock.advance(waits[-1])
    assert waits == [15, 30, 60, 120, 240, 480, 600, 600] and len(models.asked) == 8
    assert "Rate limit reached for this key" in health(office).expansion_problem and health(office).calls_today == 0
    run_jobs(office.context)
    assert (
        health(office).expansions_waiting,
        health(office).expansions_given_up,
        health(office).expansion_problem,
    ) == (0, 0, "")


@pytest.mark.parametrize("sign", ["a chat is answered", "an admin retries", "a person teaches"])
def test_a_pause_ends_early_on_a_sign_that_the_model_may_answer(office, clock, trusted, sign):
    import_lessons(office, 3)
    run_jobs(office.context, ScriptedModels(failing(503)))
    clock.advance(1)
    assert run_jobs(office.context).wake_at and health(office).expansions_waiting == 3
    {
        "a chat is answered": lambda: note_model_answered(office.context, "default"),
        "an admin retries": lambda: retry_now(office.context, ADMIN),
        "a person teaches": office.teach,
    }[sign]()
    run_jobs(office.context)
    assert health(office).expansions_waiting == 0


def test_one_models_pause_holds_up_no_other_model(office):
    for model, text in (("down", EUR), ("up", CHF)):
        teach_comment(office.context, ANN, Conversation(model, "chat", model, ASK), text)
    models = ScriptedModels()
    ask = models.ask
    models.ask = lambda owner, model, question: (
        failing(503)(question) if model == "down" else ask(owner, model, question)
    )
    run_jobs(office.context, models)
    assert {lesson.text: bool(lesson.examples) for lesson in office.book.lessons()} == {EUR: False, CHF: True}


@pytest.mark.parametrize("status", [400, 503])
def test_a_lesson_that_the_provider_always_refuses_holds_up_no_other(office, clock, trusted, status):
    import_lessons(office, 3)
    models = ScriptedModels(lambda asked: failing(status)(asked) if "rule 1 " in asked.prompt else expansion())
    for _ in range(4):
        run_jobs(office.context, models)
        clock.advance(hours=1)
    assert [bool(lesson.examples) for lesson in office.book.lessons()] == [True, False, True]


def test_answers_of_no_use_do_no_harm_and_are_given_up_until_an_admin_retries(office, clock, trusted):
    lesson, models = office.teach(), ScriptedModels(lambda _: "I cannot help with that.")
    for _ in range(5):
        run_jobs(office.context, models)
        clock.advance(hours=2)
    assert len(models.prompts) == 3 and office.gets(ANN) == [EUR]
    assert (health(office).expansions_given_up, health(office).expansion_problem) == (
        1,
        "The model's answer was not usable.",
    )
    retry_now(office.context, ADMIN)
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES


def test_the_daily_cap_holds_and_no_user_or_backlog_takes_it_all(office, clock, trusted):
    publish_settings(office.context, Settings(daily_model_calls=20))
    models = ScriptedModels()

    def calls_after(work):
        work()
        run_jobs(office.context, models)
        return Counter(call.owner for call in models.asked)

    def teach_many(by):
        return lambda: [office.teach(f"Rule {number}.", by=by) for number in range(12)]

    assert calls_after(lambda: import_lessons(office, 30)) == {"ann": 5}
    assert "daily_model_calls" in health(office).expansion_problem
    assert calls_after(lambda: import_lessons(office, 30, BOB)) == {"ann": 5, "bob": 5}
    assert calls_after(teach_many(ANN)) == {"ann": 10, "bob": 5}
    assert calls_after(teach_many(ADMIN)) == {"ann": 10, "bob": 5, "root": 5}
    wake_at = run_jobs(office.context, models).wake_at
    assert wake_at % 86_400 == 0 and health(office).calls_today == 20
    clock.advance(wake_at - clock())
    assert 20 < calls_after(list).total() <= 40


def test_imports_leave_the_calls_that_noticing_and_checking_need(office, trusted):
    publish_settings(office.context, Settings(daily_model_calls=40, capture="on", check="on"))
    for importer in (ANN, BOB):
        import_lessons(office, 17, importer)
    run_jobs(office.context, models := ScriptedModels())
    spent = Counter(call.owner for call in models.asked)
    for user in ("ann", "cat"):
        assert all(apt_model(office.context, models, JobQueue(kind, user)).ask for kind in ("capture", "checking"))
        assert share_to_check(40, spent, user) == 1
    with pytest.raises(InvalidInputError, match="today's model calls"):
        rules_in_prose(office.context, models, ANN, "We are warm. So give the fix first.", "")
    assert findings(office)["model calls"] == "20 of 40 today. For everyone, imports, replays and past chats wait."


def test_a_cap_of_nothing_makes_no_call(office):
    publish_settings(office.context, Settings(daily_model_calls=0))
    office.teach()
    run_jobs(office.context, models := ScriptedModels())
    assert models.asked == []


@pytest.mark.parametrize(
    ("refused", "tries", "form"),
    [(["schema"], 2, (False, True)), (["max_tokens"], 3, (True, False)), (["schema", "max_tokens"], 4, (False, False))],
)
def test_what_a_back_end_refuses_is_left_out_for_a_day(office, clock, trusted, refused, tries, form):
    def answer(question):
        return failing(400)(question) if any(getattr(question, part) for part in refused) else expansion()

    import_lessons(office, 3)
    run_jobs(office.context, models := ScriptedModels(answer))
    assert forms(models)[tries - 1 :] == [form] * 3
    assert (health(office).expansions_waiting, health(office).calls_today) == (0, 3)
    clock.advance(hours=25)
    office.teach()
    run_jobs(office.context, models := ScriptedModels())
    assert forms(models) == [(True, True)]


@pytest.mark.parametrize(("status", "drops"), [(500, 1), (502, 1), (502, 3)])
def test_a_dropped_connection_costs_no_later_request_its_schema(office, clock, trusted, status, drops):
    import_lessons(office, 2)
    models = ScriptedModels(lambda asked: failing(status)(asked) if len(models.asked) <= drops else expansion())
    if wake_at := run_jobs(office.context, models).wake_at:
        clock.advance(wake_at - clock())
        run_jobs(office.context, models)
    assert (bool(wake_at), forms(models)) == (drops > 1, [(True, True)] * (drops + 2))


def cut_off(question):
    raise CutOffError("It was cut off.")


def test_a_model_that_thinks_past_our_limit_passes_its_test_without_one(office):
    lesson, models = office.teach(), ScriptedModels()
    models.aptitude = lambda asked: cut_off(asked) if asked.max_tokens else apt_answer(asked.prompt)
    run_jobs(office.context, models)
    assert office.now(lesson).examples == EXAMPLES
    assert forms(models)[0] == (True, True) and set(forms(models)[1:]) == {(True, False)}


def test_a_test_that_is_always_cut_off_has_no_result_and_is_put_off_until_the_model_answers(office, clock):
    lesson, models, waits = office.teach(), ScriptedModels(), []
    models.aptitude = cut_off
    for _ in range(4):
        waits.append(run_jobs(office.context, models).wake_at - clock())
        clock.advance(waits[-1])
    [(state, [aptitude, *_])] = health(office).task_models
    assert (waits, len(models.asked), state.error, aptitude.result) == ([60, 3_600, 86_400, 86_400], 8, "", None)
    assert "It was cut off." in findings(office)["aptitude test"]
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES and "aptitude test" not in findings(office)


def test_no_message_waits_for_a_test_that_was_put_off(office):
    models, queue = ScriptedModels(), JobQueue("capture", "ann")
    models.aptitude = cut_off
    assert apt_model(office.context, models, queue).being_tested
    run_jobs(office.context, models)
    assert apt_model(office.context, models, queue) == AptModel()


@pytest.mark.parametrize("status", [400, 413, 422, 429, None])
def test_the_failure_of_an_oversized_request_reaches_its_caller_at_once_and_pauses_no_model(office, status):
    models, queue = ScriptedModels(failing(status)), JobQueue("noticing", "ann")
    question = ModelRequest("noticing", "A long log. " * 8_000, 3_000)
    with pytest.raises(ModelError) as refused:
        ask_model(office.context, models, queue, "alpha", question)
    assert (refused.value.status, len(models.asked), health(office).next_retry_at) == (status, 1, None)


def test_a_long_aptitude_test_is_asked_again_without_a_limit_that_the_model_refuses(office):
    def ask(question):
        if question.max_tokens:
            raise ModelError("Unsupported parameter: max_tokens", 400)
        return "Read."

    question = ModelRequest("window", "A long log. " * 8_000, 3_000)
    assert ask_model(office.context, ScriptedModels(ask), JobQueue("aptitude", "ann"), "alpha", question) == "Read."


def test_a_providers_retry_after_outlasts_teaching_and_answered_chats(office, clock, trusted):
    import_lessons(office, 1)
    models = ScriptedModels(failing(429, retry_after=60))
    assert run_jobs(office.context, models).wake_at == clock() + 60
    clock.advance(59)
    office.teach()
    note_model_answered(office.context, "default")
    run_jobs(office.context, models)
    assert len(models.asked) == 1
    clock.advance(1)
    run_jobs(office.context)
    assert health(office).expansions_waiting == 0


def test_the_providers_error_is_kept_for_the_admin_without_the_lesson_that_it_quotes(office, trusted):
    office.teach("Always sign letters as zebrafinch of Accounts.")
    error = "Flagged input: 'Always sign letters as zebrafinch of Accounts.' with api_key=sk-abcdefghijklmnop1234"
    run_jobs(office.context, ScriptedModels(failing(403, error)))
    assert health(office).expansion_problem == "default is paused: Flagged input: '….' with api_key=[redacted]"


def test_a_model_is_tested_once_before_it_sees_a_lesson(office):
    import_lessons(office, 2)
    run_jobs(office.context, models := ScriptedModels())
    office.teach()
    run_jobs(office.context, models)
    testing = [call.testing for call in models.asked]
    assert testing == [True] * (len(testing) - 3) + [False] * 3 and testing[0]
    [(_, [aptitude, *_])] = health(office).task_models
    assert aptitude.apt and aptitude.result.passed


@pytest.mark.parametrize("remedy", ["overrule", "retest"])
def test_a_model_that_fails_its_test_gets_no_lesson_until_an_admin_acts(office, clock, remedy):
    lesson, models = office.teach(), ScriptedModels()
    models.aptitude = lambda question: "Sure! Happy to help."
    run_jobs(office.context, models)
    calls = len(models.asked)
    clock.advance(days=2)
    assert run_jobs(office.context, models).wake_at is None and (len(models.asked), models.prompts) == (calls, [])
    assert "failed the aptitude test" in health(office).expansion_problem
    if remedy == "overrule":
        overrule_aptitude(office.context, ADMIN, "default", "expansion", "on")
    else:
        repeat_aptitude_test(office.context, ADMIN, "default", "expansion")
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES


def test_an_admin_can_forbid_a_model_and_a_user_has_no_say(office):
    overrule_aptitude(office.context, ADMIN, "default", "expansion", "off")
    with pytest.raises(NotAllowedError):
        overrule_aptitude(office.context, ANN, "default", "expansion", "on")
    office.teach()
    run_jobs(office.context, models := ScriptedModels())
    assert models.asked == []


def test_jobs_for_which_there_is_no_model_say_why_and_wait(office, clock):
    lesson, models = office.teach(), ScriptedModels()
    models.candidates = lambda *_: failing(None, "Only Pipes are left.")(None)
    clock.advance(run_jobs(office.context, models).wake_at - clock())
    assert health(office).expansion_problem == "Only Pipes are left."
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES


def test_a_job_whose_worker_died_is_taken_over_when_its_lease_ends(office, clock, trusted):
    def dies(question):
        raise SystemExit

    lesson = office.teach()
    with pytest.raises(SystemExit):
        run_jobs(office.context, ScriptedModels(dies))
    wake_at = run_jobs(office.context).wake_at
    assert (office.now(lesson).examples, wake_at - clock()) == ((), 90)
    clock.advance(90)
    run_jobs(office.context)
    assert office.now(lesson).examples == EXAMPLES


def test_a_job_that_takes_long_stays_with_its_living_worker(office, clock, trusted, monkeypatch):
    def lease_ends():
        with office.context.reading() as tx:
            return next_job_due(tx.connection, tx.now)

    def slow(question):
        clock.advance(minutes=10)
        wait_until(lease_ends, "the lease to be renewed", timeout=10)
        run_jobs(office.context, other_worker)
        return expansion()

    monkeypatch.setattr(jobs, "LEASE_RENEWAL_SECONDS", 0.02)
    lesson, other_worker = office.teach(), ScriptedModels()
    run_jobs(office.context, ScriptedModels(slow))
    assert (office.now(lesson).examples, other_worker.asked) == (EXAMPLES, [])


def test_an_answer_about_words_that_changed_meanwhile_is_thrown_away(office, trusted):
    lesson = office.teach()

    def answer(question):
        return (
            expansion("billing in francs") if CHF in question.prompt else office.edit(lesson, text=CHF) and expansion()
        )

    run_jobs(office.context, ScriptedModels(answer))
    assert office.now(lesson).when == "billing in francs"


def test_a_trigger_goes_only_to_the_model_that_it_was_typed_to(office):
    taught = teach_comment(office.context, ANN, Conversation("reply", "chat", "local", "Bill zebrafinch"), EUR)
    office.edit(taught.lesson, text=CHF)
    office.teach("Invoices need a number.", "Bill zebrafinch")
    run_jobs(office.context, models := ScriptedModels())
    sent = {call.model: "zebrafinch" in call.question.prompt for call in models.asked if not call.testing}
    assert sent == {"local": True, "default": False}


def test_a_job_holds_ids_and_no_words(office):
    lesson = office.teach()
    with office.context.reading() as tx:
        job = get_job(tx.connection, "expansion", lesson.id)
    assert (job.queue, job.payload) == (JobQueue("expansion", "ann", "", urgent=True), {"lesson": lesson.id})


def test_a_script_whose_model_failed_says_so_and_makes_up_for_it_once_it_answers(office, clock, caplog):
    def chat(messages):
        if down:
            raise ConnectionError("no route to the model")
        return expansion()

    with Lessonbook(office.target, chat=chat, clock=clock) as script:
        down = True
        assert script.add_lesson(EUR, ASK).examples == () and "no route to the model" in caplog.text
        down = False
        script.add_lesson(CHF)
        assert [lesson.examples for lesson in script.lessons()] == [EXAMPLES] * 2


GERMAN = ["Schreib eine Rechnung für den Blumenladen", "Stell dem Kunden die Reparatur in Rechnung"]


def test_a_new_interface_language_adds_examples_to_shared_lessons_and_is_asked_for_from_then_on(office, trusted):
    shared = office.book.add_lesson(EUR, when="billing", examples=["Bill ACME"])
    office.teach("Sign as zebrafinch.", examples=["Write a letter"])
    assert [note_language(office.context, f"user {at}", code) for at, code in enumerate(["en", "de", "de", "<x>"])] == [
        False,
        True,
        False,
        False,
    ]
    assert office.gets(BOB, GERMAN[0]) == []
    run_jobs(office.context, models := ScriptedModels(lambda _: json.dumps({"examples": GERMAN})))
    assert len(models.prompts) == 1 and office.gets(BOB, "Bitte eine Rechnung für den Bäcker") == [EUR]
    assert (office.now(shared).when, office.now(shared).examples) == ("billing", ("Bill ACME", *GERMAN))
    assert office.edit(shared, ADMIN, text=CHF).examples == ("Bill ACME",)
    run_jobs(office.context, models := ScriptedModels())
    assert re.search(r"\bde\b", models.prompts[0])


def test_one_user_brings_in_one_real_language_and_holds_its_place_only_until_others_outnumber_them(office):
    assert not any(note_language(office.context, "mallory", code) for code in ("qq", "xyz", "zz"))
    assert [note_language(office.context, "mallory", code) for code in ("fi", "hu", "tr")] == [True, False, False]
    for number, code in enumerate(["de", "fr", "es", "ja"] * 2):
        note_language(office.context, f"user {number}", code)
    with office.context.reading() as tx:
        assert sorted(known_languages(tx)) == ["de", "es", "fr", "ja"]


def test_a_chat_model_that_may_act_on_what_it_is_sent_is_tested_only_when_an_admin_asks(office):
    models = ScriptedModels()
    models.reason_not_to_test = lambda owner, model: "It is a Pipe."
    request_chat_model_test(office.context, "agent", READING_TASK, ANN.id)
    run_jobs(office.context, models)
    assert models.asked == [] and health(office).task_models[0][1][1].result.faults == ("It is a Pipe.",)
    repeat_aptitude_test(office.context, ADMIN, "agent", "reading")
    run_jobs(office.context, models)
    assert health(office).task_models[0][1][1].apt
