"""Checks a store and an Open WebUI, and says what to fix. It changes neither.

The checks are those of the page's Health section. Here are only the ones that must be made from outside.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import requests

from lessonbook.app.context import Context, open_context
from lessonbook.app.insights.health_checks import book_findings, setup_findings
from lessonbook.app.insights.health_report import store_report
from lessonbook.app.insights.trust import count_records
from lessonbook.cli.installer import FUNCTION_FILES, HostReport, inspect_host
from lessonbook.errors import LessonbookError, StoreTooNewError
from lessonbook.records.actors import OWNER
from lessonbook.records.health import HealthFinding

_RESTORE = "Restore a backup: lessonbook --db BACKUP move NEW_PATH."


def check_store(target: str) -> list[HealthFinding]:
    findings: list[HealthFinding] = []
    try:
        context = open_context(target, create=False)
        with closing(context.store):
            findings += _opened_store_findings(context)
    except LessonbookError as error:
        fix = "Check --db or LESSONBOOK_DATABASE_URL, and that the database is running."
        if "no store" in str(error):
            fix = "To check an Open WebUI, add --url. To check another store, give --db or LESSONBOOK_DATABASE_URL."
        elif isinstance(error, StoreTooNewError):
            fix = "Upgrade the lessonbook package."
        elif "malformed" in str(error) or "not a database" in str(error):
            fix = f"Check --db. If this is the store, it is damaged. {_RESTORE}"
        findings.append(HealthFinding("store", "problem", str(error), fix))
    return findings


def _opened_store_findings(context: Context) -> Iterator[HealthFinding]:
    store = context.store
    if damage := store.damage():
        yield HealthFinding("store", "problem", f"{store.location} is damaged: {damage}", _RESTORE)
        return
    counts = count_records(context, OWNER)
    yield HealthFinding(
        "store", "ok", f"{store.location}: lessons {counts['lessons']:,}, ratings {counts['ratings']:,}."
    )
    if counts["proposed"]:
        detail = f"Lessons that wait for review: {counts['proposed']:,}."
        yield HealthFinding("review", "warning", detail, "See lessonbook lessons list --status proposed.")
    yield from book_findings(store_report(context, OWNER))


def check_host(url: str, token: str, own_store: str | None = None) -> list[HealthFinding]:
    try:
        host = inspect_host(url, token)
    except LessonbookError as error:
        return [HealthFinding("host", "problem", str(error), "Check --url and OPENWEBUI_TOKEN.")]
    findings = [HealthFinding("host", "ok", f"{host.url} is Open WebUI {host.version}."), *setup_findings(host.setup)]
    if not host.setup.functions_enabled:  # It then lists none, whether or not they are installed.
        return findings
    for key, function in zip(FUNCTION_FILES, host.functions, strict=True):
        if function.problem:
            optional = key == "lessonbook_sync"
            detail = function.problem + (" The host's own thumbs and deletions need it." if optional else "")
            fix = f"Run lessonbook install --url {host.url}."
            findings.append(HealthFinding(function.id, "warning" if optional else "problem", detail, fix))
        else:
            scope = "all models" if function.is_global else ", ".join(function.models)
            findings.append(HealthFinding(function.id, "ok", f"Version {function.version}, on for {scope}."))
    if any(function.active for function in host.functions):
        reported = health_findings(_fetch_health(host, token), own_store)
        lessons_filter, action, _ = host.functions
        told_above = {"filter": bool(lessons_filter.problem), "page": not action.active}
        findings += [finding for finding in reported if finding not in findings and not told_above.get(finding.check)]
    return findings


def _fetch_health(host: HostReport, token: str) -> Any:
    """The page's own account, or None if the host does not serve it."""

    def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token.strip()}"
        return request

    try:
        return requests.get(f"{host.url}/lessonbook/api/health", auth=sign, timeout=30, allow_redirects=False).json()
    except requests.RequestException:
        return None


def health_findings(health: Any, own_store: str | None = None) -> Iterator[HealthFinding]:
    """`own_store` is the one that the command was given."""
    if not isinstance(health, dict) or not isinstance(store := health.get("store"), dict):
        cause = health.get("detail") if isinstance(health, dict) else None
        if str(cause).startswith("The store "):
            yield HealthFinding(
                "host's store", "problem", str(cause), "Check that Open WebUI can reach and write to it."
            )
        elif cause:
            yield HealthFinding("page", "problem", f"The Lessons page fails: {cause}", "See Open WebUI's log.")
        else:
            fix = "Send one chat message, which starts the functions, and run this again."
            yield HealthFinding("page", "warning", "The Lessons page does not answer yet.", fix)
        return
    # The host has made its own checks, so its report may be of another version than ours.
    yield from (
        HealthFinding(one["check"], one["state"], one["detail"], one["fix"]) for one in health.get("findings", ())
    )
    # Only the kinds are compared, since a container knows the same store by another path or host name.
    if own_store and own_store.startswith("postgres") != (store.get("kind") == "postgresql"):
        fix = "Give both the same LESSONBOOK_DATABASE_URL, and restart Open WebUI."
        yield HealthFinding("same store", "warning", "This command and the host use different stores.", fix)
