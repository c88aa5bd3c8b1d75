"""`lessonbook lessons`."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from lessonbook.cli.options import AsJson, command_group, open_book, open_store
from lessonbook.cli.output import print_json, print_table, say
from lessonbook.errors import InvalidInputError
from lessonbook.lessons.erasing import KEEP_DELETED_DAYS
from lessonbook.lessons.listing import described
from lessonbook.lessons.sharing import approve, decline
from lessonbook.records.actors import OWNER
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson
from lessonbook.store.lessons import count_lessons, find_lessons
from lessonbook.store.meta import read_settings
from lessonbook.store.schema import LESSONS

app = command_group("List, change, try and review lessons. Alone, it lists them.")

TABLE_ROWS = 200

LessonId = Annotated[str, typer.Argument(metavar="ID", help="The lesson's id, as `lessons list` shows it.")]
When = Annotated[str | None, typer.Option(help="A short phrase that says when the lesson applies.")]
Examples = Annotated[list[str] | None, typer.Option("--example", help="A prompt that it applies to. Repeatable.")]
NearMisses = Annotated[list[str] | None, typer.Option("--near-miss", help="One that it does not. Repeatable.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="Use it for this model only. Repeatable.")]


class Status(StrEnum):
    active = "active"
    paused = "paused"
    draft = "draft"
    proposed = "proposed"
    declined = "declined"
    deleted = "deleted"


def _worded(lesson: Lesson) -> str:
    when = "always" if lesson.always else lesson.when
    return lesson.text + (f"\n(when: {when})" if when else "")


def _print_lessons(lessons: Sequence[Lesson], as_json: bool, limit: int | None, empty: str) -> None:
    shown = lessons[-limit:] if limit else lessons if as_json else lessons[-TABLE_ROWS:]
    if as_json:
        print_json(shown)
        return
    rows = (
        (one.id, _worded(one), one.status, one.audience, one.user or "", f"{one.confidence:.2f}", one.uses)
        for one in shown
    )
    print_table(("Id", "Lesson", "Status", "Audience", "Owner", "Confidence", "Uses"), rows, empty)
    if len(shown) < len(lessons):
        say(f"These are the newest {len(shown):,} of {len(lessons):,}. Use --limit or --json for more.")


def _print_change(lesson: Lesson, as_json: bool, what: str) -> None:
    if as_json:
        print_json(lesson)
    else:
        say(f"{what} {lesson.id} ({lesson.audience if lesson.shared else f'private to {lesson.user}'}).")


@app.callback(invoke_without_command=True)
def bare(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_lessons(context, as_json=as_json)
    elif as_json:
        raise typer.BadParameter(f"put it after `{context.invoked_subcommand}`.", param_hint="--json")


@app.command("list")
def list_lessons(
    context: typer.Context,
    status: Annotated[Status | None, typer.Option(help="Only these. By default, all but the deleted.")] = None,
    user: Annotated[str | None, typer.Option(help="Only those that the user with this id wrote.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"The newest so many. A table shows {TABLE_ROWS}.")] = None,
    as_json: AsJson = False,
) -> None:
    """List lessons, oldest first. `--status proposed` is the review queue."""
    conditions = [LESSONS.c.status == status.value if status else LESSONS.c.status != "deleted"]
    with open_store(context) as store, store.snapshot() as connection:
        found = [lesson for lesson in find_lessons(connection, *conditions) if user in (None, lesson.user)]
        lessons = described(connection, read_settings(connection), store.now(), OWNER, found)
    hint = "No lessons match." if status or user else "No lessons yet. Add one with `lessonbook lessons add TEXT`."
    _print_lessons(lessons, as_json, limit, hint)


@app.command()
def add(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="What the model should do next time.")],
    trigger: Annotated[str | None, typer.Option(help="The prompt that went wrong.")] = None,
    when: When = None,
    examples: Examples = None,
    near_misses: NearMisses = None,
    models: Models = None,
    always: Annotated[bool, typer.Option("--always", help="Put it in every prompt.")] = False,
    user: Annotated[str | None, typer.Option(help="Keep it private to this user id (not an e-mail address).")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a lesson, shared with everyone unless --user is given."""
    with open_book(context, create=True) as book:
        lesson = book.add_lesson(
            text,
            trigger,
            user=user,
            when=when,
            examples=examples,
            near_misses=near_misses,
            always=always,
            models=models,
        )
    _print_change(lesson, as_json, "Saved")


@app.command()
def edit(
    context: typer.Context,
    lesson_id: LessonId,
    text: Annotated[str | None, typer.Option(help="The new wording.")] = None,
    when: When = None,
    examples: Examples = None,
    near_misses: NearMisses = None,
    models: Models = None,
    always: Annotated[bool | None, typer.Option("--always/--no-always", help="Put it in every prompt, or not.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change a lesson. A list replaces the old one, and "" empties it."""
    given: dict[str, Any] = {"text": text, "when": when, "always": always}
    given |= {"examples": examples or None, "near_misses": near_misses or None, "models": models or None}
    if not (changes := {name: value for name, value in given.items() if value is not None}):
        raise InvalidInputError("Say what to change: --text, --when, --example, --near-miss, --model or --always.")
    with open_book(context) as book:
        _print_change(book.edit_lesson(lesson_id, **changes), as_json, "Saved")


@app.command()
def pause(context: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Keep a lesson out of prompts until it is restored."""
    with open_book(context) as book:
        _print_change(book.pause_lesson(lesson_id), as_json, "Paused")


@app.command()
def delete(context: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Delete a lesson, or withdraw a proposal."""
    with open_book(context) as book:
        book.delete_lesson(lesson_id)
    if as_json:
        print_json({"deleted": lesson_id})
    else:
        say(f"Deleted {lesson_id}. A lesson, though not a proposal, can be restored for {KEEP_DELETED_DAYS} days.")


@app.command()
def restore(context: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Make a paused, deleted or draft lesson active."""
    with open_book(context) as book:
        _print_change(book.restore_lesson(lesson_id), as_json, "Restored")


@app.command("try")
def try_prompt(
    context: typer.Context,
    prompt: Annotated[str, typer.Argument(help="What a user might ask.")],
    model: Annotated[str | None, typer.Option(help="The model that would be asked.")] = None,
    user: Annotated[str | None, typer.Option(help="The id of who asks. Without it, only shared ones count.")] = None,
    previous: Annotated[list[str] | None, typer.Option(help="An earlier turn, oldest first. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a prompt would be given, and why the rest would not. Matches on words, and records nothing."""
    with open_book(context) as book:
        injection = book.inject_for(prompt, model, user=user, previous=previous, record=False)
    if as_json:
        print_json({name: value for name, value in vars(injection).items() if name != "id"})
        return
    say((injection.text or "Nothing would be added to this prompt.") + "\n")
    rows = (
        (one.lesson.id, "yes" if one.used else "no", f"{one.relevance:.2f}", one.lesson.text, one.why)
        for one in injection.candidates
    )
    print_table(("Id", "Used", "Relevance", "Lesson", "Why"), rows, "No lesson comes close.")
    if user is None and not injection.lessons:
        with open_store(context) as store, store.read() as connection:
            if count_lessons(connection, LESSONS.c.audience == "private", LESSONS.c.status == "active"):
                say("Private lessons were not tried. Give --user an id from the Owner column of `lessons list`.")


@app.command("approve")
def approve_lessons(
    context: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Proposals' ids.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole review queue.")] = False,
    as_json: AsJson = False,
) -> None:
    """Share lessons that wait for review."""
    if bool(ids) == everything:
        raise InvalidInputError("Give either ids or --all. `lessons list --status proposed` shows the queue.")
    approved = []
    with open_store(context) as store:
        with store.read() as connection:
            queue = [lesson.id for lesson in find_lessons(connection, LESSONS.c.status == "proposed")]
        # A long queue goes in small transactions, so that chats can write in between.
        for names in [ids] if ids else in_batches(queue, 100):
            with store.write() as connection:
                done = [approve(connection, store.now(), OWNER, name) for name in dict.fromkeys(names)]
                approved += described(connection, read_settings(connection), store.now(), OWNER, done)
    if as_json:
        print_json(approved)
    else:
        say(f"Approved {len(approved):,} lesson{'' if len(approved) == 1 else 's'}.")


@app.command("decline")
def decline_lesson(
    context: typer.Context,
    lesson_id: LessonId,
    reason: Annotated[str, typer.Option(help="What its author is told.")] = "",
    as_json: AsJson = False,
) -> None:
    """Refuse to share a lesson that waits for review."""
    with open_store(context) as store, store.write() as connection:
        declined = decline(connection, store.now(), OWNER, lesson_id, reason)
    _print_change(declined, as_json, "Declined")
