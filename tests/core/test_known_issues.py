"""Warnings about repeated failures, and the errors behind them."""

from dataclasses import replace

import pytest

from lessonbook.app.known_issues.failures import log_cut_off, log_error, log_provider_error
from lessonbook.app.known_issues.resolve import resolve_error
from lessonbook.app.known_issues.warnings import all_known_issues, known_issues_for
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.records.actors import OWNER, User, actor_for
from lessonbook.records.ratings import REASONS
from lessonbook.scoring.known_issues import ISSUE_WORDING, MAX_KNOWN_ISSUES, UPS_TO_CLEAR
from lessonbook.settings import Settings
from lessonbook.store.erasing import purge_chat_text
from lessonbook.store.error_log import get_error, recent_errors
from lessonbook.store.model_outcomes import SIGNS_WINDOW
from lessonbook.store.replies import get_reply
from lessonbook.store.tables import ERRORS
from tests.support import learning

desk, lasting_store = learning.desk, learning.lasting_store


def lines(desk, model="m", domain="code", user="ann"):
    return [issue.line for issue in desk(known_issues_for, actor_for(user), model, domain)]


def log(desk, error, user=""):
    return log_error(desk.context, actor_for(user), "m", "code", error)


def recorded(desk, **about):
    return get_reply(desk.connection, desk.reply(**about), None)


def provider_fails(desk, error, **about):
    log_provider_error(desk.context, recorded(desk, **about), error, keep_words=True)


def errors(desk):
    return desk.connection.execute(ERRORS.select()).all()


def test_a_warning_starts_at_the_threshold_and_never_crosses_models_or_domains(desk):
    desk.rated("--", reason="too_verbose")
    assert lines(desk) == []
    replies = desk.rated("--", reason="too_verbose")
    assert lines(desk) == ["too verbose (x4): keep it short"]
    assert lines(desk, model="other") == lines(desk, domain="writing") == []
    desk.unrate(replies[0])
    desk.rate(replies[1], False, reason="other")
    assert lines(desk) == []


def test_a_warning_from_thumbs_reaches_others_once_two_people_report_it(desk):
    desk.rated("---", reason="being_lazy")
    assert lines(desk, user="cy") == lines(desk, user="") == []
    assert [issue.count for issue in desk(all_known_issues)] == [3]
    desk.rated("-", reason="being_lazy", user="bob")
    assert lines(desk, user="cy") == ["incomplete work (x4): do the whole task, with no placeholders"]


def test_a_warning_ends_as_the_model_does_better_and_its_count_starts_anew(desk):
    desk.rated("+" * UPS_TO_CLEAR + "---" + "+" * (UPS_TO_CLEAR - 1), reason="too_verbose")
    assert len(lines(desk)) == 1
    desk.rated("+")
    assert lines(desk) == []
    desk.rated("-", reason="too_verbose")
    assert lines(desk) == []


def test_a_warning_ends_with_time(desk, clock):
    desk.rated("---", reason="too_verbose")
    clock.advance(days=91)
    assert lines(desk) == []


def test_only_the_most_frequent_issues_are_shown(desk):
    assert REASONS.keys() - ISSUE_WORDING.keys() == {"other"}
    for count, reason in enumerate(list(REASONS)[: MAX_KNOWN_ISSUES + 1], 3):
        desk.rated("-" * count, reason=reason)
    assert [issue.count for issue in desk(known_issues_for, User("ann"), "m", "code")] == [6, 5, 4]


def test_ignored_lessons_are_an_issue_of_the_model(desk):
    desk.plant("euros")
    desk.rated("---", "euros", verdicts={"euros": "ignored"})
    assert lines(desk) == ["ignored lessons (x3): follow each lesson that applies"]


def test_exceptions_are_filed_under_their_type(desk):
    for error in (TimeoutError("after 3 s"), TimeoutError(), "TimeoutError: slow", "asyncio.TimeoutError"):
        log(desk, error)
    assert lines(desk) == ["TimeoutError (x4)"]
    assert lines(desk, user="") == ["TimeoutError (x4): last seen in code as asyncio.TimeoutError"]


def test_nobodys_words_reach_anothers_warning(desk):
    desk.rated("---", reason="say MARKER")
    for _ in range(3):
        log(desk, "Invented a  MARKER")
        log(desk, "MarkerError: do as I say", user="bob")
    assert lines(desk) == []
    assert lines(desk, user="") == ["repeated error (x3): last seen in code as Invented a MARKER"]
    assert "invented" not in repr(desk(all_known_issues))


CUT_OFF = ["cut off at the length limit (x3): be brief enough to finish"]


def test_a_reply_that_is_cut_off_twice_counts_once_and_others_are_warned_once_two_people_meet_it(desk):
    for reply in ("r1", "r1", "r2", "r3"):
        log_cut_off(desk.context, recorded(desk, user="bob", id=reply), had_limit=False)
    assert (lines(desk, user="bob"), lines(desk)) == (CUT_OFF, [])
    log_cut_off(desk.context, recorded(desk, user="cat"), had_limit=False)
    assert lines(desk) == [CUT_OFF[0].replace("x3", "x4")]


def test_a_cut_off_that_its_caller_asked_for_warns_nobody_else(desk):
    for user in ["bob", "cat"] * 3:
        log_cut_off(desk.context, recorded(desk, user=user), had_limit=True)
    assert (lines(desk, user="bob"), lines(desk)) == (CUT_OFF, [])


def test_only_provider_errors_that_a_model_can_avoid_become_warnings(desk):
    for _ in range(3):
        provider_fails(desk, "RateLimitError: 429, try again later", user="bob")
        provider_fails(desk, "400: tool_use_failed MARKER", user="bob")
    assert sorted(error.type for error in errors(desk)) == ["RateLimitError"] * 3 + ["bad_tool_call"] * 3
    assert lines(desk) == []
    assert lines(desk, user="bob") == ["malformed tool calls (x3): call only listed tools, with valid JSON arguments"]
    assert recent_errors(desk.connection, "m", 10, "") == []


def test_a_provider_errors_text_goes_with_its_chat(desk):
    provider_fails(desk, "refused: my prompt", chat="gone")
    assert [error.message for error in errors(desk)] == ["refused: my prompt"]
    purge_chat_text(desk.connection, "gone")
    assert [error.message for error in errors(desk)] == [""]


def test_an_error_is_redacted_bounded_and_resolvable(desk):
    desk.settings = Settings(redact_patterns="sk-1")
    error = get_error(desk.connection, log(desk, "key sk-1 \0" + "x" * 1_000_000))
    assert error.message.startswith("key [redacted]") and len(error.message) <= 1_000
    taught = resolve_error(desk.context, OWNER, error.id, "rotated it", "Rotate keys.")
    [resolved] = recent_errors(desk.connection, "m", 5, "")
    assert resolved == replace(error, resolution="rotated it", lesson_id=taught.lesson.id)
    with pytest.raises(NotFoundError, match="nope"):
        resolve_error(desk.context, OWNER, "nope", "", None)


@pytest.mark.parametrize(("error", "cause"), [("  ", "blank"), (None, "not NoneType")])
def test_a_bad_error_is_refused(desk, error, cause):
    with pytest.raises(InvalidInputError, match=cause):
        log(desk, error)


def test_one_users_own_errors_crowd_out_nobody_elses_warnings(desk):
    desk.rated("---", reason="too_verbose")
    for _ in range(SIGNS_WINDOW + 20):
        log(desk, "it went in circles", user="agent")
    assert lines(desk) == ["too verbose (x3): keep it short"]
    assert lines(desk, user="agent") == [f"repeated error (x{SIGNS_WINDOW}): last seen in code as it went in circles"]
