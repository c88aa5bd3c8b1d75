"""Brings the lessons of a team's Open WebUI up to date as a session starts, without holding the session up."""

import time
from concurrent.futures import Future, wait
from contextlib import closing
from threading import Thread

from lessonbook.app.context import Context, open_context
from lessonbook.app.sources.teams import FollowedTeam, followed_teams, refresh_team, token_checksum
from lessonbook.claude_code.request import TOKEN_VARIABLE, HookRequest
from lessonbook.errors import describe_error
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.scope import date_of

# A slower refresh goes on in the background, and its lessons come with later prompts.
REFRESH_WAIT_SECONDS = 2
_STALE_DAYS = 7


def _start_refresh(request: HookRequest, team: FollowedTeam) -> Future[None]:
    outcome = Future[None]()

    def refresh() -> None:
        try:
            context = open_context(request.store)
            with closing(context.store):
                refresh_team(context, team, request.token)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=refresh, daemon=True).start()  # A hook that does its own work must be able to end.
    return outcome


def refresh_teams(context: Context, request: HookRequest) -> str:
    """Returns what the user should know of those that stay as they were."""
    teams, checksum = followed_teams(context, request.user), token_checksum(request.token)
    started = {team: _start_refresh(request, team) for team in teams if team.token_checksum == checksum}
    wait(started.values(), REFRESH_WAIT_SECONDS)
    lines = []
    for team in teams:
        outcome, as_of = started.get(team), f"Lessonbook has the lessons of {team.url} as of {date_of(team.at)}."
        if outcome and outcome.done() and (error := outcome.exception()):
            lines.append(f"{as_of} {describe_error(error)}")
        elif outcome and not outcome.done():
            lines.append(f"{as_of} The server has not answered yet.")
        elif not outcome and (request.token or time.time() - team.at > _STALE_DAYS * SECONDS_PER_DAY):
            lines.append(f"{as_of} To follow them, set {TOKEN_VARIABLE} and run: lessonbook import --url {team.url}")
    return "\n".join(lines)
