"""Checking and replaying for a program, on its own models. They are neither tested nor capped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from lessonbook.app.checks.check import store_findings
from lessonbook.app.checks.replay import ReplayPlan, plan_replay
from lessonbook.app.context import Context
from lessonbook.app.session import Session, asking
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.checks import AnyText, Flag, Name, checks_arguments
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel, ChatFunction
from lessonbook.records.replays import Replay
from lessonbook.records.verdicts import Answered, Finding
from lessonbook.store.lessons import get_lessons
from lessonbook.store.replays import put_replays, update_trials
from lessonbook.store.replies import get_reply
from lessonbook.tasks.checking import MAX_CHECKED_LESSONS, check_lessons
from lessonbook.tasks.replaying import answer_trial, judge_trial


@checks_arguments
def check_own_reply(
    session: Session, id: Name, prompt: AnyText, reply: AnyText, *, given: object = None
) -> dict[str, Finding]:
    """`given` are the injection's lessons, if the caller has them. Findings are stored if the injection was."""
    context = session.context
    with context.reading() as tx:
        record = get_reply(tx.connection, id, None)
        had = [one.lesson_id for one in record.given if not one.withheld] if record else []
        lessons: Sequence[Lesson] = given if isinstance(given, tuple) else [*get_lessons(tx.connection, had).values()]
    if record is None and given is None:
        raise NotFoundError(f"No injection has the id {id!r}; unreported ones expire.")
    ask, findings = session.own_model(), dict[str, Finding]()
    for batch in in_batches(lessons, MAX_CHECKED_LESSONS):
        findings |= check_lessons(Answered(prompt, reply), batch, ask)
    if record and findings:
        with context.writing(durable=False) as tx:
            store_findings(tx, record, findings)
    return findings


def run_replays(
    context: Context, actor: Actor, plan: ReplayPlan, models: Mapping[str, AskModel], judge: AskModel
) -> Iterator[Replay]:
    """Each answer is stored as it comes, so that a run which is stopped or fails can be resumed."""
    for batch in in_batches(plan.replays):
        with context.writing(durable=False) as tx:
            put_replays(tx.connection, actor.account, batch)
    for replay in plan.replays:
        lesson, trials = plan.lessons[replay.lesson_id], list(replay.trials)
        for step, ask in ((answer_trial, models[replay.model]), (judge_trial, judge)):
            for number, trial in enumerate(trials):
                trials[number] = step(trial, lesson, ask)
                with context.writing(durable=False) as tx:
                    update_trials(tx.connection, actor.account, replace(replay, trials=tuple(trials)))
        yield replace(replay, trials=tuple(trials))


@checks_arguments
def replay_on(
    session: Session, actor: Actor, model: Name, lesson: Name | None, resume: Flag, *, chat: object
) -> list[Replay]:
    """The session's own model judges, if it has one, and otherwise `chat` judges itself."""
    if not callable(chat):
        raise InvalidInputError("chat must be a function from messages to the model's answer.")
    tried: ChatFunction = chat
    judge, name = (session.own_model(), "chat") if session.has_model else (asking(session.context, tried), model)
    plan = plan_replay(session.context, actor, [model], name, lesson, resume)
    done = [*plan.finished, *run_replays(session.context, actor, plan, {model: asking(session.context, tried)}, judge)]
    places = {name: place for place, name in enumerate(plan.lessons)}
    return sorted(done, key=lambda replay: places[replay.lesson_id])
