"""`lessonbook replay`."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from lessonbook.app.checks.replay import ReplayPlan, plan_replay
from lessonbook.app.checks.verify import run_replays
from lessonbook.app.session import asking
from lessonbook.cli.options import AsJson, open_store
from lessonbook.cli.output import print_json, print_line, print_table, warn
from lessonbook.endpoints import OpenAIChat
from lessonbook.errors import ModelError
from lessonbook.records.actors import named_actor
from lessonbook.records.checks import Name, checked
from lessonbook.records.lessons import Lesson
from lessonbook.records.replays import REPLAY_RESULT_NAMES, Replay
from lessonbook.records.text import counted

_TRIAL_NAMES = {"without": "Without the lesson", "with": "With the lesson", "near": "Near miss, with the lesson"}
_MARKS = {True: "right", False: "wrong", None: "unsure"}
_RESUME_HINT = "What was answered is kept: run it again with --resume."


def _state_cost(plan: ReplayPlan, models: Sequence[str], judge: str) -> None:
    lessons = counted(len({replay.lesson_id for replay in plan.replays}), "lesson")
    warn(f"This takes {counted(plan.calls, 'model call')}: {lessons} on {', '.join(models)}, judged by {judge}.")
    if plan.without_examples:
        warn(f"Left out, for want of an example or a trigger: {counted(plan.without_examples, 'lesson')}.")


def _print_answers(lesson: Lesson, replay: Replay) -> None:
    print_line(f"{lesson.text}\n{replay.model}: {REPLAY_RESULT_NAMES[replay.result or 'unsure']}")
    for trial in replay.trials:
        answer = (trial.answer or "").replace("\n", "\n    ")
        print_line(f"  {_TRIAL_NAMES[trial.kind]} ({_MARKS[trial.right]}): {trial.prompt}\n    {answer}")
    print_line("")


def _print_results(lessons: Mapping[str, Lesson], models: Sequence[str], replays: Sequence[Replay]) -> None:
    results = {(one.lesson_id, one.model): REPLAY_RESULT_NAMES[one.result or "unsure"] for one in replays}
    rows = ((one.id, one.text, *(results.get((one.id, model), "") for model in models)) for one in lessons.values())
    print_table(
        ("Id", "Lesson", *models),
        rows,
        "There is no lesson to replay. For private ones, give --user the Owner of `lessons list`.",
    )
    for model in models if lessons else ():
        counts = Counter(results.get((name, model)) for name in lessons)
        print_line(
            f"{model}: " + ", ".join(f"{name} {counts[name]}" for name in REPLAY_RESULT_NAMES.values() if counts[name])
        )


def replay(
    command: typer.Context,
    model: Annotated[list[str], typer.Option(help="A model to try. Repeat it to compare models.")],
    url: Annotated[
        str,
        typer.Option(help="An OpenAI-compatible endpoint, like http://localhost:11434/v1. Key: LESSONBOOK_CHAT_KEY."),
    ],
    judge: Annotated[str | None, typer.Option(help="The model that marks the answers. By default the first.")] = None,
    lesson: Annotated[str | None, typer.Option(metavar="ID", help="Only this lesson.")] = None,
    user: Annotated[str | None, typer.Option(help="The lessons of this user id. Without it, the shared ones.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Keep earlier answers, and ask only for the rest.")] = False,
    answers: Annotated[bool, typer.Option("--answers", help="Print the answers too.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put each lesson's examples to a model, without the lesson and with it, and say how it does."""
    models = list(dict.fromkeys(checked(Name, name, "--model") for name in model))
    judge, actor = checked(Name, judge or models[0], "--judge"), named_actor(user)
    at_openai = url.strip().startswith("https://api.openai.com/")
    key = os.getenv("LESSONBOOK_CHAT_KEY") or (os.getenv("OPENAI_API_KEY") if at_openai else None)
    chats = {name: OpenAIChat(name, base_url=url, api_key=key) for name in (*models, judge)}
    with open_store(command) as context:
        asks = {name: asking(context, chat) for name, chat in chats.items()}
        plan = plan_replay(context, actor, models, judge, lesson, resume)
        _state_cost(plan, models, judge)
        if plan.calls and not yes:
            typer.confirm("Start?", abort=True, err=True)
        done = list(plan.finished)
        try:
            for number, finished in enumerate(run_replays(context, actor, plan, asks, asks[judge]), 1):
                done.append(finished)
                warn(f"{number} of {len(plan.replays)} done")
        except ModelError as error:
            raise ModelError(f"{error} {_RESUME_HINT}") from None
        except KeyboardInterrupt:
            warn(f"Stopped. {_RESUME_HINT}")
            raise typer.Exit(130) from None
    if as_json:
        print_json([{**asdict(one), "lesson": plan.lessons[one.lesson_id].text, "result": one.result} for one in done])
        return
    for one in done if answers else ():
        _print_answers(plan.lessons[one.lesson_id], one)
    _print_results(plan.lessons, models, done)
