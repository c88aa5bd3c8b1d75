"""`lessonbook episodes`."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from lessonbook.app.agents.episodes import forget_episode, recall, recent_episodes, remember
from lessonbook.app.session import Session
from lessonbook.cli.options import AsJson, EmbedderName, command_group, open_store
from lessonbook.cli.output import local_time, print_json, print_line, print_table
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import OWNER, named_actor
from lessonbook.records.checks import checked
from lessonbook.records.episodes import Episode, Outcome

app = command_group("Record what was tried and how it went, and find it again.")

Limit = Annotated[int, typer.Option(min=1, max=1_000_000, help="At most so many.")]
ReadingUser = Annotated[str | None, typer.Option(help="Include this user's episodes beside the shared ones.")]
OnlyOutcome = Annotated[str | None, typer.Option(help="Only success, fail or partial.")]


def _print_episodes(episodes: Sequence[Episode], as_json: bool, empty: str) -> None:
    if as_json:
        print_json(episodes)
        return
    scored = any(one.score is not None for one in episodes)
    rows = (
        (one.id, local_time(one.created_at), one.outcome, one.task, one.notes, ", ".join(one.tags))
        + ((f"{one.score:.2f}",) if scored else ())
        for one in episodes
    )
    print_table(("Id", "When", "Outcome", "Task", "Notes", "Tags") + (("Score",) if scored else ()), rows, empty)


def _only(outcome: str | None) -> Outcome | None:
    return checked(Outcome, outcome, "outcome") if outcome else None


def _json_steps(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"--steps-json is not valid JSON ({error}).") from None


@app.command("remember")
def remember_command(
    command: typer.Context,
    task: Annotated[str, typer.Argument(help="What was attempted.")],
    outcome: Annotated[str, typer.Option(help="success, fail or partial.")],
    steps: Annotated[list[str] | None, typer.Option("--step", help="One step, as text. Repeatable.")] = None,
    steps_json: Annotated[str | None, typer.Option(help="All the steps, as a JSON list.")] = None,
    notes: Annotated[str | None, typer.Option(help="What to know next time.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="A tag. Repeatable.")] = None,
    user: Annotated[str | None, typer.Option(help="Keep it private to this user.")] = None,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Record an attempt. Credentials in it are redacted."""
    if steps and steps_json is not None:
        raise InvalidInputError("Give either --step or --steps-json.")
    taken, result = steps or () if steps_json is None else _json_steps(steps_json), checked(Outcome, outcome, "outcome")
    with open_store(command, create=True, embedder=embedder) as context:
        episode = remember(
            context, Session(context).episodes, named_actor(user), task, result, taken, notes or "", tuple(tags or ())
        )
    if as_json:
        print_json(episode)
    else:
        print_line(f"Remembered {episode.id}.")


@app.command("recall")
def recall_command(
    command: typer.Context,
    query: Annotated[str, typer.Argument(help="The task at hand.")],
    limit: Limit = 5,
    outcome: OnlyOutcome = None,
    user: ReadingUser = None,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Find related episodes, best first."""
    with open_store(command, embedder=embedder) as context:
        found = recall(context, Session(context).episodes, named_actor(user), query, limit, _only(outcome))
    _print_episodes(found, as_json, "No episode is related.")


@app.command()
def recent(
    command: typer.Context,
    limit: Limit = 10,
    outcome: OnlyOutcome = None,
    user: ReadingUser = None,
    as_json: AsJson = False,
) -> None:
    """List episodes, newest first."""
    with open_store(command) as context:
        found = recent_episodes(context, named_actor(user), limit, _only(outcome))
    _print_episodes(found, as_json, "No episodes.")


@app.command()
def forget(
    command: typer.Context,
    episode_id: Annotated[str, typer.Argument(metavar="ID", help="The episode's id.")],
    as_json: AsJson = False,
) -> None:
    """Remove an episode for good."""
    with open_store(command) as context:
        forget_episode(context, OWNER, episode_id)
    if as_json:
        print_json({"forgotten": episode_id})
    else:
        print_line(f"Forgot {episode_id}.")
