"""Starting, following and stopping a replay in the host."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lessonbook.app.checks.replay import ReplayPlan, is_private_replay, queue_replay
from lessonbook.app.context import Context, current_settings
from lessonbook.app.jobs.aptitude import aptitude_of
from lessonbook.app.jobs.progress import Progress, progress_of
from lessonbook.app.jobs.providers import TaskModels, choose_task_model, may_be_sent
from lessonbook.errors import ConflictError, InvalidInputError, ModelError
from lessonbook.records.actors import User
from lessonbook.records.jobs import REPLAY_JOBS, JobQueue
from lessonbook.records.replays import Replay
from lessonbook.store.jobs import cancel_jobs_of, waiting_jobs_of
from lessonbook.tasks.checking import CHECKING_TASK

MAX_REPLAYED_MODELS = 4
MAX_REPLAYED_LESSONS = 100  # in one run, which is stored in one transaction


def choose_judge(context: Context, host: TaskModels, actor: User, models: Sequence[str]) -> tuple[str, bool]:
    """One judge for all models, and whether it has yet to be tested: the task model, or else one of those replayed.

    The judge reads the user's prompts, so it is never a model that neither they nor an admin chose.

    Blank if all of them have failed the test of checking.
    """
    settings, candidates = current_settings(context), list(models)
    with suppress(ModelError):
        candidates.insert(0, choose_task_model(context, host, JobQueue("judging", actor.id, models[0])))
    with context.reading() as tx:
        known = [aptitude_of(tx, model, CHECKING_TASK) for model in candidates]
    apt = [one.model for one in known if one.apt or (settings.check == "on" and one.overrule == "auto")]
    untested = [one.model for one in known if not one.decided]
    return (apt[0], False) if apt else (untested[0], True) if untested else ("", False)


def within_own_providers(context: Context, host: TaskModels, actor: User, plan: ReplayPlan) -> ReplayPlan:
    """Without the replays that would send the user's private words to a provider that their chats do not use."""
    models = {model for replay in plan.replays for model in (replay.model, replay.judge) if model}
    barred = {model for model in models if not may_be_sent(context, host, JobQueue("replay", actor.id), model)}
    private = (one for one in plan.replays if is_private_replay(one, plan.lessons[one.lesson_id]))
    kept = {(one.lesson_id, one.model) for one in private if barred & {one.model, one.judge}}
    replays = [one for one in plan.replays if (one.lesson_id, one.model) not in kept]
    return replace(plan, replays=replays, kept_private=len({lesson_id for lesson_id, _ in kept}))


def first_run_of(plan: ReplayPlan) -> list[Replay]:
    lessons = set(list(dict.fromkeys(replay.lesson_id for replay in plan.replays))[:MAX_REPLAYED_LESSONS])
    return [replay for replay in plan.replays if replay.lesson_id in lessons]


def start_replay(context: Context, actor: User, plan: ReplayPlan, agreed_calls: int) -> None:
    replays = first_run_of(plan)
    if (calls := sum(replay.calls_left for replay in replays)) > agreed_calls:
        raise InvalidInputError(f"The lessons have changed, and this would now take {calls:,} calls. Start it anew.")
    with context.writing() as tx:
        if any(waiting_jobs_of(tx.connection, kind, actor.id) for kind in REPLAY_JOBS):
            raise ConflictError("A replay of yours is running. Stop it, or wait for it to end.")
        for kind in REPLAY_JOBS:
            cancel_jobs_of(tx.connection, kind, actor.id)
        for replay in replays:
            queue_replay(
                tx, actor.id, replay, str(len(replays)), is_private_replay(replay, plan.lessons[replay.lesson_id])
            )


def stop_replay(context: Context, actor: User) -> None:
    """What has been answered and judged stays, so that the run can be resumed."""
    with context.writing() as tx:
        for kind in REPLAY_JOBS:
            cancel_jobs_of(tx.connection, kind, actor.id)


def replay_progress(context: Context, actor: User) -> Progress:
    with context.reading() as tx:
        return progress_of(tx, actor.id, REPLAY_JOBS)
