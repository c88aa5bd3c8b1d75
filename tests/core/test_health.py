"""The checks that the page and `doctor` share, on both databases."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from lessonbook.app.insights.health_checks import book_findings, setup_findings
from lessonbook.app.insights.health_report import store_report
from lessonbook.app.insights.observing import publish_observations
from lessonbook.app.jobs.model_calls import day_of
from lessonbook.records.actors import OWNER
from lessonbook.records.health import HostSetup, LastError, Observations
from lessonbook.records.jobs import Job, JobQueue, TaskModel
from lessonbook.settings import Settings
from lessonbook.store.jobs import add_jobs, postpone_job, take_job
from lessonbook.store.task_models import count_model_calls, save_task_model


def checks(context):
    return {one.check: one for one in book_findings(store_report(context, OWNER))}


def add_job(context, subject, kind="expansion", error="", retry_in=None):
    with context.writing() as tx:
        add_jobs(tx.connection, tx.now, [Job(JobQueue(kind, "ann"), subject, {})])
        if error:
            job = take_job(tx.connection, tx.now, 60, kind, subject)
            postpone_job(tx.connection, tx.now, job, retry_in and tx.now + retry_in, error)


def test_given_up_lessons_their_latest_error_and_the_next_retry_are_named(context, clock):
    add_job(context, "a", error="Zebra.")
    clock.advance(hours=1)
    add_job(context, "b", error="Aardvark.", retry_in=3_600)
    clock.now += 1
    add_job(context, "c", "replay", error="Nothing to do with examples.")
    clock.now += 599
    assert checks(context)["expansion"].detail == (
        "Lessons without examples: 1 waiting, 1 given up. Aardvark.\nThe next retry is in 50 minutes."
    )


def test_the_model_that_failed_last_is_blamed_and_an_old_failure_is_not(context, clock):
    add_job(context, "a")
    with context.writing() as tx:
        for model, ago in (("alpha", 60), ("beta", 1)):
            save_task_model(tx.connection, TaskModel(model, 1, f"{model} says no", tx.now - ago, tx.now + 120))
    found = checks(context)
    assert "beta says no" in found["expansion"].detail
    assert found["task model"].detail == "alpha is paused for 2 minutes: alpha says no"
    clock.advance(minutes=9)
    assert checks(context)["task model"].detail == "alpha failed when last asked, 10 minutes ago: alpha says no"
    clock.advance(hours=2)
    assert {one.state for one in checks(context).values()} == {"ok"}


def test_no_other_model_is_blamed_for_examples_once_the_valve_names_one(context):
    add_job(context, "a")
    with context.writing() as tx:
        save_task_model(tx.connection, TaskModel("retired", 1, "It is gone.", tx.now, tx.now + 120))
    for named, state in (("retired", "warning"), ("successor", "ok")):
        assert checks(replace(context, settings=Settings(expansion_model=named)))["expansion"].state == state


@pytest.mark.parametrize(
    ("spent", "state", "said"),
    [
        ({"ann": 400, "bob": 400}, "ok", ""),
        ({"ann": 500, "bob": 500}, "ok", " For everyone, imports, replays and past chats wait."),
        ({"ann": 750}, "warning", " For at least one user, fewer replies are checked."),
        ({"ann": 800, "bob": 800}, "warning", " For everyone, no reply is checked."),
        ({"ann": 900, "bob": 900}, "warning", " For everyone, no correction is noticed and no reply is checked."),
        ({"ann": 1_000, "bob": 1_000}, "warning", " For everyone, no model is asked any more."),
    ],
)
def test_health_says_what_has_stopped_as_the_days_calls_run_out(context, spent, state, said):
    with context.writing() as tx:
        for user, calls in spent.items():
            count_model_calls(tx.connection, day_of(tx.now), user, calls)
    found = checks(context)["model calls"]
    assert (found.state, found.detail) == (state, f"{sum(spent.values()):,} of 2,000 today.{said}")


def test_counts_of_parallel_workers_add_up_and_leave_after_a_week(context, clock):
    def report(_):
        publish_observations(context, Observations(shortfalls=Counter({(day_of(clock.now), "store"): 2})))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(report, range(20)))
    clock.advance(hours=6 * 24)
    report(0)
    assert "42 chats went without lessons because the store failed (2 today)." in checks(context)["chats"].detail
    clock.advance(hours=24)
    assert store_report(context, OWNER)["chats_this_week"] == {"store": 2}


@pytest.mark.parametrize(("reason", "advised"), [("time", True), ("store", False)])
def test_chats_that_ran_out_of_time_come_with_what_to_do(context, clock, reason, advised):
    publish_observations(context, Observations(shortfalls=Counter({(day_of(clock.now), reason): 2})))
    assert ("raise the Filter's time_budget_ms or add workers" in checks(context)["chats"].detail) == advised


def test_an_error_that_waited_for_the_store_does_not_replace_a_later_one(context, clock):
    for ago, cause in ((1, "Later."), (60, "Earlier.")):
        publish_observations(context, Observations(error=LastError(clock.now - ago, "filter_lessons.py", cause)))
    assert store_report(context, OWNER)["last_error"]["cause"] == "Later."


OPEN = "default-src 'self' data: 'unsafe-inline' 'unsafe-eval'"


@pytest.mark.parametrize(
    ("policy", "disabled"),
    [
        ("", []),
        ("frame-ancestors 'none';", []),
        (OPEN, []),
        ("DEFAULT-SRC 'SELF'", ["book button", "icons", "Lessons page", "styles"]),
        (f"{OPEN}; script-src 'self' 'unsafe-inline'; script-src 'unsafe-eval'", ["book button"]),
        (f"{OPEN}; script-src 'unsafe-inline' 'unsafe-eval' 'sha256-abc='", ["Lessons page"]),
        (f"{OPEN}; style-src-elem 'self'", ["styles"]),
        (f"{OPEN}, img-src *", ["icons"]),
    ],
)
def test_what_a_security_policy_disables_is_named(policy, disabled):
    found = setup_findings(HostSetup(content_security_policy=policy))
    assert all(what in one.detail for what, one in zip(disabled, found, strict=True))


@pytest.mark.parametrize(("engine", "size", "warned"), [("openai", 1, True), ("ollama", 32, False), ("", 1, False)])
def test_a_batch_size_of_1_matters_only_for_a_remote_embedder(engine, size, warned):
    assert bool(list(setup_findings(HostSetup(embedding_engine=engine, embedding_batch_size=size)))) == warned
