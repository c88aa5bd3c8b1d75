"""The `lessonbook` command."""

import io
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated

import typer

from lessonbook.app.insights.trust import count_records, model_trust
from lessonbook.app.retention.erase import erase_user, records_of_user
from lessonbook.claude_code.request import AGENT_USER
from lessonbook.cli import (
    agent_commands,
    episode_commands,
    file_commands,
    host_commands,
    import_commands,
    lesson_commands,
    replay_command,
)
from lessonbook.cli.options import AsJson, EmbedderName, command_group, open_store, project_option
from lessonbook.cli.output import print_json, print_line, print_table, warn
from lessonbook.errors import LessonbookError, NotFoundError
from lessonbook.records.actors import OWNER
from lessonbook.version import __version__

app = command_group("Correct a chat model once, and later prompts on that subject carry the lesson.")


def _print_version(asked: bool) -> None:
    if asked:
        print_line(f"lessonbook {__version__}")
        raise typer.Exit


@app.callback(no_args_is_help=True)
def before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def trust(
    command: typer.Context,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    domain: Annotated[str | None, typer.Option(help="Only this kind of task, such as code.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show how often each model is rated up, by kind of task."""
    with open_store(command) as context:
        table = model_trust(context, model, domain)
    if as_json:
        print_json(table)
        return
    rows = (
        (row.model, row.domain or "(all)", f"{row.estimate:.2f}", f"{row.low:.2f} to {row.high:.2f}", row.count)
        for row in table
    )
    print_table(("Model", "Domain", "Trust", "95% interval", "Ratings"), rows, "No ratings yet.")
    if any(row.one_sided for row in table):
        print_line(
            "These ratings are one-sided: nearly all are the same thumb, so they do not say how good a model is."
        )


@app.command()
def stats(command: typer.Context, as_json: AsJson = False) -> None:
    """Count what the store holds."""
    with open_store(command) as context:
        counts = count_records(context, OWNER)
    if as_json:
        print_json(counts)
    else:
        print_table(("What", "Count"), ((name.replace("_", " "), f"{count:,}") for name, count in counts.items()))


@app.command("erase-user")
def erase(
    command: typer.Context,
    user: Annotated[str, typer.Argument(metavar="ID", help="The user's id.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove all that is a user's, for good. Their approved shared lessons stay, without an author."""
    with open_store(command) as context:
        rows = records_of_user(context, user)
        if not any(rows.values()):
            raise NotFoundError(f"The store holds nothing of {user}. Give an id, not a name or an e-mail address.")
        if not yes:
            held = ", ".join(f"{name} {rows[name]:,}" for name in ("lessons", "ratings", "episodes"))
            typer.confirm(f"Remove all that is {user}'s ({held}), for good?", abort=True, err=True)
        erase_user(context, user)
    if as_json:
        print_json({"erased": user})
    else:
        print_line(f"Erased {user}.")


@app.command()
def mcp(
    command: typer.Context,
    user: Annotated[str, typer.Option(metavar="NAME", help="The user that the server acts as.")] = AGENT_USER,
    project: Annotated[str | None, project_option("The project that the server acts in.")] = None,
    allow_unconfirmed: Annotated[
        bool, typer.Option("--allow-unconfirmed", help="Use the rules that the model writes without asking you.")
    ] = False,
    embedder: EmbedderName = None,
) -> None:
    """Serve the store to an MCP client over standard input and output."""
    # Releases of the SDK before 2.0 lack the second.
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        raise LessonbookError("The MCP server needs the mcp package: install Lessonbook with its [mcp] extra.")
    from lessonbook.mcp.server import mcp_server

    with open_store(command, create=True, embedder=embedder) as context:
        mcp_server(context, user, project, allow_unconfirmed).run("stdio")


app.add_typer(lesson_commands.app, name="lessons")
app.add_typer(episode_commands.app, name="episodes", no_args_is_help=True)
app.command("import")(import_commands.import_file)
app.command("undo-import")(import_commands.undo_latest_import)
app.command("export")(file_commands.export_file)
app.command()(replay_command.replay)
app.command()(file_commands.backup)
app.command()(file_commands.move)
app.command("install")(host_commands.install_functions)
app.command()(host_commands.doctor)
app.command()(agent_commands.init)
app.command()(agent_commands.hook)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0, with 1 after an error, or with 2 if the command line itself is wrong."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every lesson.
    try:
        app(arguments, prog_name="lessonbook")
    except LessonbookError as error:
        warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        warn(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
