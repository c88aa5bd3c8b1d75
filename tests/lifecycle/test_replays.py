"""Replays in the host's jobs, and for a program."""

from dataclasses import replace

import pytest

from lessonbook import InvalidInputError, ModelError, NotFoundError, Settings
from lessonbook.app.checks.replay import list_replays, plan_replay
from lessonbook.app.checks.replay_runs import choose_judge, replay_progress, start_replay, stop_replay
from lessonbook.app.jobs.apt_model import apt_model
from lessonbook.app.jobs.model_calls import calls_left
from lessonbook.app.jobs.runner import JobRunner
from lessonbook.app.lessons.curate import mute_lesson
from lessonbook.app.retention.erase import erase_chats, erase_user
from lessonbook.errors import ConflictError
from lessonbook.records.jobs import JobQueue
from tests.support.checking import judged_by_words
from tests.support.interfaces import ADMIN, ANN, BOB, ScriptedModels, run_jobs

RULE, ASK, NEAR = "Returns are accepted for 30 days.", "How long do we accept returns?", "How long is a probation?"
MODELS = {
    "knows": lambda prompt: "30 days" if ASK in prompt else "6 months",
    "follows": lambda prompt: "6 months" if NEAR in prompt else "30 days" if RULE in prompt else "14 days",
    "ignores": lambda prompt: "14 days",
    "misapplies": lambda prompt: "30 days" if RULE in prompt else "14 days",
}


def answer(model, prompt):
    return judged_by_words(prompt) if prompt.startswith("### Task") else MODELS[model](prompt)


def chat_with(model):
    return lambda messages: answer(model, messages[-1]["content"])


@pytest.fixture
def models():
    scripted = ScriptedModels(lambda question: answer(scripted.asked[-1].model, question.prompt))
    return scripted


def teach(office, text=RULE, by=ANN):
    return office.teach(text, "", by, examples=[ASK], near_misses=[NEAR])


def start(office, names, user=ANN, judge="judge"):
    plan = plan_replay(office.context, user, names, judge, None, resume=True)
    start_replay(office.context, user, plan, plan.calls)
    return plan


def results(office, user=ANN):
    return {one.model: one.result for _, replays in list_replays(office.context, user) for one in replays}


def test_models_are_compared_in_the_stated_number_of_calls(either_office, models):
    teach(either_office)
    plan = start(either_office, list(MODELS))
    assert replay_progress(either_office.context, ANN).total == 4

    run_jobs(either_office.context, models)

    assert results(either_office) == {name: name for name in MODELS}
    assert len(models.prompts) == plan.calls == 24
    assert (replay_progress(either_office.context, ANN).total, results(either_office, BOB)) == (0, {})
    assert either_office.book.lessons()[0].uses == 0


def test_earlier_answers_stand_until_asking_again_has_ended(either_office, models, clock):
    office = either_office
    teach(office)
    start(office, ["follows", "ignores"])
    run_jobs(office.context, models)
    models.answer = lambda question: answer("misapplies", question.prompt)

    for _ in range(2):
        clock.advance(minutes=1)
        plan = plan_replay(office.context, ANN, ["follows", "ignores"], "judge", None, resume=False)
        start_replay(office.context, ANN, plan, plan.calls)
        JobRunner(office.context, models).run_next()
        stop_replay(office.context, ANN)
        assert results(office) == {"follows": "follows", "ignores": "ignores"}

    start(office, ["follows", "ignores"])
    run_jobs(office.context, models)
    assert results(office) == {"follows": "misapplies", "ignores": "misapplies"}


def test_a_stopped_run_resumes_without_asking_again(office, models):
    teach(office)
    start(office, ["follows", "ignores"])
    with pytest.raises(ConflictError):
        start(office, ["knows"])
    runner = JobRunner(office.context, models)
    while not models.prompts:
        runner.run_next()
    stop_replay(office.context, ANN)
    run_jobs(office.context, models)
    assert len(models.prompts) == 3

    assert start(office, ["follows", "ignores"]).calls == 9
    run_jobs(office.context, models)
    assert (results(office), len(models.prompts)) == ({"follows": "follows", "ignores": "ignores"}, 12)


def test_no_more_calls_are_made_than_were_agreed(office):
    teach(office)
    with pytest.raises(InvalidInputError, match="would now take 6 calls"):
        start_replay(office.context, ANN, plan_replay(office.context, ANN, ["knows"], "judge", None, True), 5)


def test_people_replay_only_what_reaches_them(office):
    private = teach(office)
    office.book.add_lesson("Invoices are in EUR.", examples=["Make an invoice"])
    office.book.add_lesson("Be brief.")

    for user in (BOB, ADMIN):
        plan = plan_replay(office.context, user, ["knows"], "judge", None, True)
        assert ([one.text for one in plan.lessons.values()], plan.without_examples) == (["Invoices are in EUR."], 1)
        with pytest.raises(NotFoundError):
            plan_replay(office.context, user, ["knows"], "judge", private.id, True)


def test_nobody_elses_prompt_is_sent(office):
    office.context = replace(office.context, settings=Settings(expansion=False))
    office.shared(RULE, trigger="Tell Mrs Zanzibar about returns")

    assert "Zanzibar" in str(plan_replay(office.context, ANN, ["knows"], "judge", None, True).replays)
    for user in (BOB, ADMIN):
        assert "Zanzibar" not in str(plan_replay(office.context, user, ["knows"], "judge", None, True))


def test_a_model_that_the_user_has_lost_is_not_asked(office, models):
    teach(office)
    start(office, ["forbidden"])
    run_jobs(office.context, models)
    assert (models.prompts, replay_progress(office.context, ANN).total) == ([], 0)


def test_with_no_fit_judge_the_answers_can_still_be_read(office, models):
    teach(office)
    models.aptitude = lambda question: "No idea."
    assert choose_judge(office.context, models, ANN, ["follows"]) == ("follows", True)
    start(office, ["follows"], judge="follows")
    run_jobs(office.context, models)

    [(_, [replay])] = list_replays(office.context, ANN)
    assert (replay.result, [trial.answer for trial in replay.trials]) == (None, ["14 days", "30 days", "6 months"])
    assert choose_judge(office.context, models, ANN, ["follows"]) == ("", False)


def test_results_go_with_new_words_and_with_their_user(either_office, models):
    office = either_office
    lesson = teach(office)
    start(office, ["follows"])
    run_jobs(office.context, models)
    office.edit(lesson, text="Returns are accepted for 45 days.")
    assert results(office) == {}
    erase_user(office.context, ANN.id)
    assert "6 months" not in office.everything()


@pytest.mark.parametrize("model", MODELS)
def test_a_program_replays_on_its_own_model(office, model):
    lesson = teach(office)
    assert office.book.replay(chat_with(model), model) == []
    [replay] = office.book.replay(chat_with(model), model, user="ann")
    assert (replay.lesson_id, replay.result) == (lesson.id, model)


def test_a_program_resumes_after_its_model_failed(office):
    asked = []

    def flaky(messages):
        asked.append(messages)
        if len(asked) == 3:
            raise TimeoutError("no answer")
        return chat_with("follows")(messages)

    lesson = teach(office)
    with pytest.raises(ModelError, match="no answer"):
        office.book.replay(flaky, "follows", lesson=lesson)
    [replay] = office.book.replay(flaky, "follows", lesson=lesson, resume=True)
    assert (replay.result, len(asked)) == ("follows", 7)


def test_a_prompt_that_always_times_out_is_given_up_and_costs_the_others_nothing(either_office, models, clock):
    def hanging(question):
        if NEAR in question.prompt:
            raise ModelError("No answer in 240 s.")
        return "30 days"

    teach(either_office)
    models.answer = hanging
    start(either_office, ["knows"])
    for _ in range(8):
        run_jobs(either_office.context, models)
        clock.advance(days=0.1)
    assert (len(models.prompts), replay_progress(either_office.context, ANN).total) == (2 + 3, 0)


def test_a_refused_replay_pauses_no_model_and_replays_leave_calls_for_noticing(office, models):
    def refusing(question):
        raise ModelError("The content filter refused it.", 400)

    teach(office)
    models.answer = refusing
    start(office, ["knows"])
    run_jobs(office.context, models)
    context, noticing = replace(office.context, settings=Settings(capture="on")), JobQueue("capture", "bob", "knows")
    assert len(models.prompts) == 1 and apt_model(context, models, noticing).ask
    assert calls_left(100, {"bob": 25}, JobQueue("replay", "bob")) == 0 < calls_left(100, {"bob": 25}, noticing)


def test_a_replay_goes_with_the_chat_that_it_quotes_even_while_it_runs(office):
    form = office.through("form")
    form.correct(form.ask("Tell Mrs Zanzibar about returns", chat_id="chat"), RULE)

    def erasing(messages):
        erase_chats(office.context, ["chat"])
        return "30 days"

    assert len(office.book.replay(erasing, "alpha", user="ann")) == 1
    assert "Zanzibar" not in office.everything()


def test_the_book_is_replayed_without_what_is_muted_or_for_other_models(office):
    limited = office.book.add_lesson(RULE, examples=[ASK], models=["knows"])
    mute_lesson(office.context, ANN, office.book.add_lesson("Be brief.", examples=["Hello"]).id)

    def planned(lesson_id):
        plan = plan_replay(office.context, ANN, ["knows", "ignores"], "judge", lesson_id, True)
        return [(one.lesson_id, one.model) for one in plan.replays]

    assert (planned(None), len(planned(limited.id))) == ([(limited.id, "knows")], 2)
