"""A team's Open WebUI as a source: the lessons that one of its users receives, kept in step like a file's."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

from lessonbook.app.context import Context, Transaction
from lessonbook.app.sources.import_report import ImportReport
from lessonbook.app.sources.import_rows import ImportChoices
from lessonbook.app.sources.importing import ImportOptions, import_entries
from lessonbook.formats.rows import FileEntry, stable_id
from lessonbook.host_session import HostError, HostSession
from lessonbook.records.actors import OWNER
from lessonbook.records.text import counted
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.sources import sources_seen_by

RECEIVED_ROUTE = "/lessonbook/api/received"
_TEAM_SECONDS = 20
_TAKEN_FIELDS = ("text", "always", "until", "zone", "examples", "near_misses")


@dataclass(frozen=True)
class FollowedTeam:
    url: str
    token_checksum: str  # so that no other account's or server's token is ever sent there unasked
    owner: str | None
    project: str | None
    at: float  # of the latest import
    has_source: bool  # once that is gone, its import has been undone


@dataclass(frozen=True)
class TeamLessons:
    url: str
    token: str
    entries: list[FileEntry]
    left_out: int


def token_checksum(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()[:16]


def _received_on(host: HostSession) -> Any:
    try:
        return host.get(RECEIVED_ROUTE)
    except HostError:  # A worker that has just started mounts the route when it first lists the models.
        host.get("/api/models")
        return host.get(RECEIVED_ROUTE)


def fetch_team_lessons(url: str, token: str) -> TeamLessons:
    with HostSession(url, token, _TEAM_SECONDS) as host:
        answer = _received_on(host)
    try:
        rows = [
            {**{name: one[name] for name in _TAKEN_FIELDS}, "applies_when": one["when"]} for one in answer["lessons"]
        ]
        entries = [(f"lesson {number}", "lessons", row) for number, row in enumerate(rows, 1)]
        return TeamLessons(host.url, token, entries, int(answer["left_out"]))
    except (LookupError, TypeError, ValueError):
        raise HostError(f"{host.url} did not answer with a list of lessons. Is Lessonbook 2 installed there?") from None


def import_team(context: Context, team: TeamLessons, options: ImportOptions) -> ImportReport:
    if team.left_out:
        options.notes.warn(f"Left out: {counted(team.left_out, 'lesson')} for certain chat folders or models.")
    name = team.url.partition("://")[2].replace("/", " ")
    report = import_entries(context, team.entries, name, OWNER, replace(options, path=team.url))
    if not options.dry_run:
        with context.writing() as tx:
            has_source = any(one.place == stable_id(team.url) for one in sources_seen_by(tx.connection, OWNER))
            scope = options.choices.owner, options.choices.project
            followed = FollowedTeam(team.url, token_checksum(team.token), *scope, tx.now, has_source)
            teams = read_meta(tx.connection, "teams", {})
            write_meta(tx.connection, "teams", teams | {stable_id(team.url, *scope): vars(followed)})
    return report


def team_source_ids(tx: Transaction) -> set[str]:
    places = {stable_id(fields["url"]) for fields in read_meta(tx.connection, "teams", {}).values()}
    return {source.id for source in sources_seen_by(tx.connection, OWNER) if source.place in places}


def followed_teams(context: Context, user: str) -> list[FollowedTeam]:
    """Those whose lessons this user gets."""
    with context.reading() as tx:
        teams = [FollowedTeam(**fields) for fields in read_meta(tx.connection, "teams", {}).values()]
        places = {one.place for one in sources_seen_by(tx.connection, OWNER)} if teams else set()
    return [one for one in teams if one.owner in (None, user) and (stable_id(one.url) in places or not one.has_source)]


def refresh_team(context: Context, team: FollowedTeam, token: str) -> None:
    options = ImportOptions(team.owner is None, choices=ImportChoices(owner=team.owner, project=team.project))
    import_team(context, fetch_team_lessons(team.url, token), options)
