"""`lessonbook lessons`."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from lessonbook.app.injection.lookup import inject_for
from lessonbook.app.insights.trust import count_records
from lessonbook.app.lessons.browse import list_lessons
from lessonbook.app.lessons.curate import delete_lesson, edit_lesson, pause_lesson, restore_lesson
from lessonbook.app.lessons.teach import add_lesson
from lessonbook.app.session import Session
from lessonbook.app.sharing.review import approve_proposals, approve_queue, decline_proposal
from lessonbook.cli.options import AsJson, EmbedderName, command_group, open_store, project_option
from lessonbook.cli.output import print_json, print_line, print_table, warn
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import OWNER, named_actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import KEEP_DELETED_DAYS
from lessonbook.records.scope import last_day, same_project
from lessonbook.records.wording import lesson_fields

app = command_group("List, change, try and review lessons. Alone, it lists them.")

TABLE_ROWS = 200

LessonId = Annotated[str, typer.Argument(metavar="ID", help="The lesson's id, as `lessons list` shows it.")]
When = Annotated[str | None, typer.Option(help="A short phrase that says when the lesson applies.")]
Examples = Annotated[list[str] | None, typer.Option("--example", help="A prompt that it applies to. Repeatable.")]
NearMisses = Annotated[list[str] | None, typer.Option("--near-miss", help="One that it does not. Repeatable.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="Use it for this model only. Repeatable.")]
LastDay = Annotated[str | None, typer.Option(metavar="DATE", help="Its last day, such as 2027-03-31.")]
OwnProject = Annotated[str | None, project_option("Give it only in this project.")]


AllowCredential = Annotated[
    bool, typer.Option("--allow-credential", help="Store it even if it holds a key or password.")
]


class Status(StrEnum):
    active = "active"
    paused = "paused"
    draft = "draft"
    proposed = "proposed"
    declined = "declined"
    deleted = "deleted"


def _bounds(lesson: Lesson) -> list[str]:
    end = [] if lesson.until is None else [f"until {last_day(lesson.until, lesson.zone)}"]
    return end + ([f"in {lesson.project}"] if lesson.project else [])


def _worded(lesson: Lesson) -> str:
    link = lesson.replaces and f"replaces {lesson.replaces}"
    when = "; ".join(filter(None, ["always" if lesson.always else lesson.when, *_bounds(lesson), link]))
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
        print_line(f"These are the newest {len(shown):,} of {len(lessons):,}. Use --limit or --json for more.")


def _print_change(lesson: Lesson, as_json: bool, what: str, remark: str = "") -> None:
    if as_json:
        print_json(lesson)
    else:
        readers = lesson.audience if lesson.shared else f"private to {lesson.user}"
        print_line(f"{what} {lesson.id} ({', '.join([readers, *_bounds(lesson)])}).")
        if remark or (what == "Saved" and lesson.status == "paused"):
            print_line(remark or "It stays paused until it is restored.")


@app.callback(invoke_without_command=True)
def bare(command: typer.Context, as_json: AsJson = False) -> None:
    if command.invoked_subcommand is None:
        list_command(command, as_json=as_json)
    elif as_json:
        raise typer.BadParameter(f"put it after `{command.invoked_subcommand}`.", param_hint="--json")


@app.command("list")
def list_command(
    command: typer.Context,
    status: Annotated[Status | None, typer.Option(help="Only these. By default, all but the deleted.")] = None,
    user: Annotated[str | None, typer.Option(help="Only those that the user with this id wrote.")] = None,
    project: Annotated[str | None, project_option('Only those of this project; "" gives the general ones.')] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"The newest so many. A table shows {TABLE_ROWS}.")] = None,
    as_json: AsJson = False,
) -> None:
    """List lessons, oldest first. `--status proposed` is the review queue."""
    with open_store(command) as context:
        lessons = list_lessons(context, OWNER, status.value if status else None, user)
    lessons = [lesson for lesson in lessons if project is None or same_project(lesson.project, project)]
    narrowed = status or user or project is not None
    hint = "No lessons match." if narrowed else "No lessons yet. Add one with `lessonbook lessons add TEXT`."
    _print_lessons(lessons, as_json, limit, hint)


@app.command()
def add(
    command: typer.Context,
    text: Annotated[str, typer.Argument(help="What the model should do next time.")],
    trigger: Annotated[str | None, typer.Option(help="The prompt that went wrong.")] = None,
    when: When = None,
    examples: Examples = None,
    near_misses: NearMisses = None,
    models: Models = None,
    always: Annotated[bool, typer.Option("--always", help="Put it in every prompt.")] = False,
    user: Annotated[str | None, typer.Option(help="Keep it private to this user id (not an e-mail address).")] = None,
    project: OwnProject = None,
    until: LastDay = None,
    allow_credential: AllowCredential = False,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Add a lesson, shared with everyone unless --user is given."""
    lists = {"examples": examples or (), "near_misses": near_misses or (), "models": models or ()}
    fields = lesson_fields(text=text, when=when or "", always=always, until=until, project=project, **lists)
    actor = named_actor(user)
    with open_store(command, create=True, embedder=embedder) as context:
        session = Session(replace(context, credential_confirmed=allow_credential))
        taught = add_lesson(session.context, actor, fields, "command", trigger or "")
        lesson = session.make_ready(actor, taught.lesson)
    _print_change(lesson, as_json, "Saved", taught.remark)


@app.command("edit")
def edit_command(
    command: typer.Context,
    lesson_id: LessonId,
    text: Annotated[str | None, typer.Option(help="The new wording.")] = None,
    when: When = None,
    examples: Examples = None,
    near_misses: NearMisses = None,
    models: Models = None,
    always: Annotated[bool | None, typer.Option("--always/--no-always", help="Put it in every prompt, or not.")] = None,
    project: OwnProject = None,
    until: LastDay = None,
    allow_credential: AllowCredential = False,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Change a lesson. A list replaces the old one, and "" empties a list, the project or the end date."""
    given: dict[str, Any] = {"text": text, "when": when, "always": always, "project": project, "until": until}
    given |= {"examples": examples or None, "near_misses": near_misses or None, "models": models or None}
    if not (changes := {name: value for name, value in given.items() if value is not None}):
        raise InvalidInputError(
            "Say what to change: --text, --when, --example, --near-miss, --model, --always, --project or --until."
        )
    with open_store(command, embedder=embedder) as context:
        session = Session(replace(context, credential_confirmed=allow_credential))
        edited = edit_lesson(session.context, OWNER, lesson_id, lesson_fields(**changes))
        _print_change(session.make_ready(OWNER, edited), as_json, "Saved")


@app.command()
def pause(command: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Keep a lesson out of prompts until it is restored."""
    with open_store(command) as context:
        _print_change(pause_lesson(context, OWNER, lesson_id), as_json, "Paused")


@app.command()
def delete(command: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Delete a lesson, or withdraw a proposal."""
    with open_store(command) as context:
        delete_lesson(context, OWNER, lesson_id)
    if as_json:
        print_json({"deleted": lesson_id})
    else:
        print_line(
            f"Deleted {lesson_id}. A lesson, though not a proposal, can be restored for {KEEP_DELETED_DAYS} days."
        )


@app.command()
def restore(command: typer.Context, lesson_id: LessonId, as_json: AsJson = False) -> None:
    """Make a paused, deleted or draft lesson active."""
    with open_store(command) as context:
        _print_change(restore_lesson(context, OWNER, lesson_id), as_json, "Restored")


@app.command("try")
def try_prompt(
    command: typer.Context,
    prompt: Annotated[str, typer.Argument(help="What a user might ask.")],
    model: Annotated[str | None, typer.Option(help="The model that would be asked.")] = None,
    user: Annotated[str | None, typer.Option(help="The id of who asks. Without it, only shared ones count.")] = None,
    previous: Annotated[list[str] | None, typer.Option(help="An earlier turn, oldest first. Repeatable.")] = None,
    project: Annotated[str | None, project_option("Ask in this project, and get its lessons too.")] = None,
    tools: Annotated[list[str] | None, typer.Option("--tool", help="A tool that is offered. Repeatable.")] = None,
    embedder: EmbedderName = None,
    as_json: AsJson = False,
) -> None:
    """Show what a prompt would be given, and why the rest would not. The prompt is not recorded."""
    with open_store(command, embedder=embedder) as context:
        injection = inject_for(
            Session(context),
            named_actor(user),
            prompt,
            model,
            None,
            tuple(previous or ()),
            record=False,
            project=project,
            tools=tuple(tools or ()),
        )
        counts = count_records(context, OWNER)
    if as_json:
        print_json({name: value for name, value in vars(injection).items() if name != "id"})
        return
    print_line((injection.text or "Nothing would be added to this prompt.") + "\n")
    rows = (
        (one.lesson.id, "yes" if one.used else "no", f"{one.relevance:.2f}", one.lesson.text, one.why)
        for one in injection.candidates
    )
    print_table(("Id", "Used", "Relevance", "Lesson", "Why"), rows, "No lesson comes close.")
    if user is None and not injection.lessons and counts["lessons"] > counts["shared"]:
        print_line("Private lessons were not tried. Give --user an id from the Owner column of `lessons list`.")


@app.command("approve")
def approve_lessons(
    command: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Proposals' ids.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole review queue.")] = False,
    as_json: AsJson = False,
) -> None:
    """Share lessons that wait for review."""
    if bool(ids) == everything:
        raise InvalidInputError("Give either ids or --all. `lessons list --status proposed` shows the queue.")
    with open_store(command) as context:
        approved, refused = (approve_proposals(context, OWNER, ids), {}) if ids else approve_queue(context, OWNER)
    if as_json:
        print_json(approved)
    else:
        print_line(f"Approved {len(approved):,} lesson{'' if len(approved) == 1 else 's'}.")
    for name, cause in refused.items():
        warn(f"Not approved: {name}. {cause}")
    raise typer.Exit(1 if refused else 0)


@app.command("decline")
def decline_lesson(
    command: typer.Context,
    lesson_id: LessonId,
    reason: Annotated[str, typer.Option(help="What its author is told.")] = "",
    as_json: AsJson = False,
) -> None:
    """Refuse to share a lesson that waits for review."""
    with open_store(command) as context:
        declined = decline_proposal(context, OWNER, lesson_id, reason)
    _print_change(declined, as_json, "Declined")
