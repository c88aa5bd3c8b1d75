"""Checks a store and an Open WebUI, and says what to fix. It changes neither."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal

import requests

from lessonbook.app.context import Context, open_context
from lessonbook.app.health import check_write_lock, read_health
from lessonbook.app.insights import count_records
from lessonbook.cli.installer import FUNCTION_FILES, HostReport, inspect_host
from lessonbook.cli.output import local_time
from lessonbook.errors import LessonbookError, StoreTooNewError
from lessonbook.records.actors import OWNER
from lessonbook.version import __version__

_LITTLE_DISK_BYTES = 100_000_000
_RESTORE = "Restore a backup: lessonbook --db BACKUP move NEW_PATH."


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


def check_store(target: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        context = open_context(target, create=False)
        with closing(context.store):
            findings += _store_findings(context)
    except LessonbookError as error:
        fix = "Check --db or LESSONBOOK_DATABASE_URL, and that the database is running."
        if isinstance(error, StoreTooNewError):
            fix = "Upgrade the lessonbook package."
        elif "malformed" in str(error) or "not a database" in str(error):
            fix = f"Check --db. If this is the store, it is damaged. {_RESTORE}"
        findings.append(Finding("store", "problem", str(error), fix))
    return findings


def _store_findings(context: Context) -> Iterator[Finding]:
    store = context.store
    if damage := store.damage():
        yield Finding("store", "problem", f"{store.location} is damaged: {damage}", _RESTORE)
        return
    counts, health = count_records(context, OWNER), read_health(context, OWNER)
    yield Finding("store", "ok", f"{store.location}: lessons {counts['lessons']:,}, ratings {counts['ratings']:,}.")
    if store.path and not (os.access(store.path, os.W_OK) and os.access(store.path.parent, os.W_OK)):
        yield Finding("writing", "problem", "The file or its directory is read-only.", "Give this user write access.")
    else:
        check_write_lock(context)
        yield Finding("writing", "ok", "The write lock is free.")
    if store.path and (free := shutil.disk_usage(store.path).free) < _LITTLE_DISK_BYTES:
        yield Finding("disk", "warning", f"Only {free / 1e6:.0f} MB are free.", "Make room, or move the store.")
    if counts["proposed"]:
        detail = f"Lessons that wait for review: {counts['proposed']:,}."
        yield Finding("review", "warning", detail, "See lessonbook lessons list --status proposed.")
    if old := {name: version for name, version in health.versions.items() if version != __version__}:
        listed = ", ".join(f"{name} {version}" for name, version in old.items())
        fix = "Upgrade whichever is older: the package, or the functions with lessonbook install."
        yield Finding("versions", "warning", f"This package is {__version__}; the store was used by {listed}.", fix)
    yield from _reported_problems(vars(health))


def _reported_problems(notes: dict[str, Any]) -> Iterator[Finding]:
    """What the functions wrote down about expansions, the embedder and their last error."""
    if failure := notes.get("expansion_problem"):
        fix = "See Health on the Lessons page, or name another model in the expansion_model valve."
        yield Finding("expansion", "warning", f"Some lessons have no examples yet. {failure}", fix)
    embedder, error = notes.get("embedder"), notes.get("last_error")
    if isinstance(embedder, dict) and embedder.get("problem"):
        fix = "Lessons match on words meanwhile. Check Admin Panel > Settings > Documents."
        yield Finding("embedder", "warning", str(embedder["problem"]), fix)
    if isinstance(error, dict):
        when = f" at {local_time(error['at'])}" if isinstance(error.get("at"), int | float) else ""
        detail = f"In {error.get('file', 'a function')}{when}: {error.get('cause')}"
        yield Finding("last error", "warning", detail, "If it is recent, see Open WebUI's log.")


def check_host(url: str, token: str, own_store: str | None = None) -> list[Finding]:
    try:
        host = inspect_host(url, token)
    except LessonbookError as error:
        return [Finding("host", "problem", str(error), "Check --url and OPENWEBUI_TOKEN.")]
    findings = [Finding("host", "ok", f"{host.url} is Open WebUI {host.version}.")]
    for key, function in zip(FUNCTION_FILES, host.functions, strict=True):
        if function.problem:
            optional = key == "lessonbook_sync"
            detail = function.problem + (" The host's own thumbs and deletions need it." if optional else "")
            fix = f"Run lessonbook install --url {host.url}."
            findings.append(Finding(function.id, "warning" if optional else "problem", detail, fix))
        else:
            scope = "all models" if function.is_global else ", ".join(function.models)
            findings.append(Finding(function.id, "ok", f"Version {function.version}, on for {scope}."))
    if any(function.active for function in host.functions):
        findings += health_findings(_fetch_health(host, token), own_store)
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


def health_findings(health: Any, own_store: str | None = None) -> Iterator[Finding]:
    """`own_store` is the one that the command was given."""
    if not isinstance(health, dict) or not isinstance(store := health.get("store"), dict):
        cause = health.get("detail") if isinstance(health, dict) else None
        if str(cause).startswith("The store "):
            yield Finding("host's store", "problem", str(cause), "Check that Open WebUI can reach and write to it.")
        elif cause:
            yield Finding("page", "problem", f"The Lessons page fails: {cause}", "See Open WebUI's log.")
        else:
            fix = "Send one chat message, which starts the functions, and run this again."
            yield Finding("page", "warning", "The Lessons page does not answer yet.", fix)
        return
    where = f"{store.get('kind')} at {store.get('location')}"
    if health.get("replicated") and str(store.get("kind")).lower() == "sqlite":
        detail = f"The host looks replicated, but its store is {where}. Replicas may each have lessons of their own."
        fix = "Run lessonbook move postgresql://..., and set LESSONBOOK_DATABASE_URL on every replica."
        yield Finding("host's store", "problem", detail, fix)
    else:
        yield Finding("host's store", "ok", f"{where}; expansions waiting: {health.get('expansions_waiting', 0)}.")
    # Only the kinds are compared, since a container knows the same store by another path or host name.
    if own_store and own_store.startswith("postgres") != (store.get("kind") == "postgresql"):
        fix = "Give both the same LESSONBOOK_DATABASE_URL, and restart Open WebUI."
        yield Finding("same store", "warning", "This command and the host use different stores.", fix)
    if not health.get("embedder"):
        fix = "Set an embedding model in Admin Panel > Settings > Documents."
        yield Finding("embedder", "warning", "The host has no embedder, so lessons match on words only.", fix)
    yield from _reported_problems(health)
