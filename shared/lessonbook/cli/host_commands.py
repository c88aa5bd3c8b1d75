"""`lessonbook install` and `doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from lessonbook.cli.doctor import check_host, check_store
from lessonbook.cli.installer import install
from lessonbook.cli.options import DEFAULT_STORE, AsJson, chosen_store, host_token
from lessonbook.cli.output import print_json, print_line, print_table


def install_functions(
    url: Annotated[str, typer.Option(help="Open WebUI's address, such as http://localhost:8080.")],
    models: Annotated[list[str] | None, typer.Option("--model", help="Only for this model. Repeatable.")] = None,
    banner: Annotated[bool, typer.Option("--banner", help="Link to the Lessons page from every empty chat.")] = False,
    as_json: AsJson = False,
) -> None:
    """Install or update the functions on an Open WebUI. The token comes from OPENWEBUI_TOKEN or a prompt."""
    changes = install(url, host_token("an admin's"), models or (), banner=banner)
    if as_json:
        print_json({"changes": changes})
    else:
        print_line("\n".join(changes) or "Lessonbook is already installed and current.")
        if changes and not banner:
            print_line(
                "The Lessons page is at /lessonbook. Run this again with --banner to link to it from every empty chat."
            )


def doctor(
    command: typer.Context,
    url: Annotated[str | None, typer.Option(help="Check the Open WebUI at this address too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the store and an Open WebUI, and say what to fix. Exits with 1 if there is a problem."""
    # The host's store is usually on another machine.
    local = url is None or command.obj is not None or Path(DEFAULT_STORE).exists()
    findings = check_store(chosen_store(command)) if local else []
    if url is not None:
        findings += check_host(url, host_token("an admin's"), chosen_store(command) if local else None)
    findings = list(dict.fromkeys(findings))  # The store and the host may tell of the same trouble.
    healthy = all(finding.state != "problem" for finding in findings)
    if as_json:
        print_json({"healthy": healthy, "findings": findings})
    else:
        rows = ((one.check, one.state, one.detail + (f"\nFix: {one.fix}" if one.fix else "")) for one in findings)
        print_table(("Check", "State", "Detail"), rows)
    raise typer.Exit(0 if healthy else 1)
