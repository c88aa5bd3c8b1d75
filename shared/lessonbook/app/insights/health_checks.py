"""The one set of checks behind the page's Health section and `lessonbook doctor`."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from lessonbook.app.injection.whole_book import MAX_BOOK_LESSONS
from lessonbook.app.insights.observing import SHORTFALL_DAYS
from lessonbook.app.jobs.model_calls import (
    BULK_SHARE_OF_CALLS,
    CAPTURE_SHARE_OF_CALLS,
    CHECKED_SHARES_OF_CALLS,
    USER_SHARE_OF_CALLS,
)
from lessonbook.matching.room import BOOK_SHARE, REPLY_SHARE
from lessonbook.records.content_policy import refuses_data_images, refuses_eval, refuses_inline
from lessonbook.records.health import HealthFinding, HostSetup
from lessonbook.records.text import counted
from lessonbook.settings import SETTING_RANGES
from lessonbook.version import __version__

_SET_NUM_CTX = "Set its num_ctx to {:,} or more in Admin Panel > Settings > Models, under Advanced Params"
_FEWER_LESSONS = "Pause lessons that are no longer needed, or keep them to a folder or a group."
HealthReport = Mapping[str, Any]

FUNCTIONS_DISABLED = HealthFinding(
    "functions",
    "problem",
    "Functions are switched off on this Open WebUI, so no part of Lessonbook runs.",
    "Remove ENABLE_FUNCTIONS=false and ENABLE_PLUGINS=false from its environment, and restart it.",
)
_LITTLE_DISK_BYTES = 100_000_000
_LOST_WITHOUT = {"filter": "no chat gets lessons", "action": "no reply has our buttons"}
_SHORTFALL_WORDS = {
    "store": "went without lessons because the store failed",
    "time": "went without lessons because time_budget_ms ran out",
    "error": "went without lessons because of another error",
    "embedder": "matched on words only because the embedder failed or time ran short",
}
# What holds once that share of the day's calls, or of one user's, is spent.
_CALL_SHORTAGES = (
    (1, "no model is asked any more"),
    (CAPTURE_SHARE_OF_CALLS, "no correction is noticed and no reply is checked"),
    (CHECKED_SHARES_OF_CALLS[1], "no reply is checked"),
    (CHECKED_SHARES_OF_CALLS[0], "fewer replies are checked"),
    (BULK_SHARE_OF_CALLS, "imports, replays and past chats wait"),
)


def _window_to_set(tokens: float) -> int:
    return int(2 ** math.ceil(math.log2(tokens / (1 - REPLY_SHARE))))


def _larger_window_fix(window: Mapping[str, Any], tokens: float) -> str:
    if window["assumed"] and window["overflow"] == "unknown":
        return "Its window is not published. If it is large, choose Always for “Reading long requests” under Models."
    if window["overflow"] == "trims":
        return f"{_SET_NUM_CTX.format(_window_to_set(tokens))}."
    return f"Use a model whose window has {_window_to_set(tokens):,} tokens or more. {_FEWER_LESSONS}"


def _book_fixes(note: Mapping[str, Any], max_chars: int) -> Iterator[str]:
    book, window = note["book"], note["window"]
    if book["lessons"] >= MAX_BOOK_LESSONS or book["chars"] > SETTING_RANGES["max_chars"][1]:
        yield _FEWER_LESSONS
        return
    if book["chars"] > max_chars:
        yield f"Raise the Filter's max_chars to {math.ceil(book['chars'] / 1000) * 1000}."
    needed = book["tokens"] / BOOK_SHARE + (0 if window["overflow"] == "unknown" else note["fixed_tokens"])
    # With as much to spare for the chat's first message as `Room.is_nearly_empty` allows.
    if needed > window["tokens"] * (1 - 2 * REPLY_SHARE):
        yield _larger_window_fix(window, needed)


def window_findings(notes: Mapping[str, Mapping[str, Any]], max_chars: int) -> Iterator[HealthFinding]:
    """`notes` are those of `window_notes`. A book that today's limits would hold is not mentioned."""
    for model, note in sorted(notes.items()):
        window, fixed, book = note["window"], note["fixed_tokens"], note["book"]
        if window["overflow"] == "trims" and not window["assumed"] and fixed > window["tokens"] / 2:
            detail = (
                f"{model} reads {window['tokens']:,} tokens, and its tools and system prompt take up to {fixed:,}. "
                "It sees little or nothing of a chat's earlier turns, so its lessons are repeated."
            )
            fix = f"{_SET_NUM_CTX.format(_window_to_set(2 * fixed))}, or turn off its Builtin Tools there."
            yield HealthFinding("context window", "warning", detail, fix)
        if book and (fix := " ".join(_book_fixes(note, max_chars))):
            size = f"{book['lessons']:,}{' or more' if book['lessons'] >= MAX_BOOK_LESSONS else ''}"
            detail = (
                f"A book of {size} lessons does not fit {model}. A chat begins with about {book['given']:,} of them, "
                "and each later turn adds the best of the rest."
            )
            yield HealthFinding("whole book", "warning", detail, fix)


def _time_span(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= size:
            return counted(round(seconds / size), unit)
    return "less than a minute"


def _time_since(report: HealthReport, at: float) -> str:
    return _time_span(report["at"] - at)


def _writing_findings(report: HealthReport) -> Iterator[HealthFinding]:
    if problem := report["write_problem"]:
        yield HealthFinding(
            "writing", "problem", problem, "Give this user write access, or end whatever holds the lock."
        )
    else:
        yield HealthFinding("writing", "ok", "The write lock is free.")
    if (free := report["free_bytes"]) is not None and free < _LITTLE_DISK_BYTES:
        yield HealthFinding("disk", "warning", f"Only {free / 1e6:.0f} MB are free.", "Make room, or move the store.")


def _version_findings(report: HealthReport) -> Iterator[HealthFinding]:
    versions = report["versions"]
    if others := [f"{name} is {version}" for name, version in versions.items() if version != __version__]:
        fix = "Upgrade whichever is older: the package, or the functions with lessonbook install."
        yield HealthFinding("versions", "warning", f"This is Lessonbook {__version__}, but {', '.join(others)}.", fix)
    elif versions:
        yield HealthFinding("versions", "ok", f"{__version__}: {', '.join(sorted(versions))}.")


def _embedder_finding(embedder: Mapping[str, Any] | None) -> HealthFinding:
    if embedder is None:
        fix = "Set an embedding model in Admin Panel > Settings > Documents."
        return HealthFinding("embedder", "warning", "The host has no embedder, so lessons match on words only.", fix)
    if not embedder["problem"]:
        return HealthFinding("embedder", "ok", embedder["name"])
    fix = "Check the embedding model, its address and its key in Admin Panel > Settings > Documents."
    if embedder["late"]:
        fix = "Raise the Filter's time_budget_ms, or choose a faster model in Admin Panel > Settings > Documents."
    return HealthFinding("embedder", "warning", f"Lessons match on words only. {embedder['problem']}", fix)


def _chat_findings(report: HealthReport) -> Iterator[HealthFinding]:
    error = report["last_error"]
    ongoing = error and not error.get("over")
    if week := report["chats_this_week"]:
        today = report["chats_today"]
        lines = [
            f"{counted(week[reason], 'chat')} {words} ({today.get(reason, 0):,} today)."
            for reason, words in _SHORTFALL_WORDS.items()
            if reason in week
        ]
        if "time" in week:
            lines.append("If bursts of chats are the cause, raise the Filter's time_budget_ms or add workers.")
        detail = "\n".join([f"In the last {SHORTFALL_DAYS} days:", *lines])
        yield (
            HealthFinding("chats", "warning", detail, "See the last error.")
            if ongoing
            else HealthFinding("chats", "ok", detail)
        )
    elif report["filter_has_run"]:
        yield HealthFinding("chats", "ok", f"None went without lessons in the last {SHORTFALL_DAYS} days.")
    if error:
        detail = f"{_time_since(report, error['at']).capitalize()} ago: {error['cause']}"
        if ongoing:
            yield HealthFinding("last error", "warning", detail, "See Open WebUI's log.")
        else:
            yield HealthFinding("last error", "ok", f"{detail}\nA chat has gone well since.")


def _model_findings(report: HealthReport) -> Iterator[HealthFinding]:
    retry = report["next_retry_at"]
    next_try = f"\nThe next retry is in {_time_span(retry - report['at'])}." if retry else ""
    retry_fix = 'Once the cause is mended, press "Retry now" under Health on the Lessons page.'
    waiting, given_up = report["expansions_waiting"], report["expansions_given_up"]
    backlog = f"Lessons without examples: {waiting:,} waiting" + (f", {given_up:,} given up." if given_up else ".")
    if problem := report["expansion_problem"]:
        fix = f"{retry_fix} The expansion_model valve can name another model."
        yield HealthFinding("expansion", "warning", f"{backlog} {problem}{next_try}", fix)
    else:
        yield HealthFinding("expansion", "ok", backlog if waiting or given_up else "No lesson waits for its examples.")
    for state in report["task_models"]:
        if state["failing"] and state["model"] != report["expansions_wait_for"]:
            wait, since = state["retry_at"] - report["at"], _time_since(report, state["failed_at"])
            now = f"is paused for {_time_span(wait)}" if wait > 0 else f"failed when last asked, {since} ago"
            yield HealthFinding("task model", "warning", f"{state['model']} {now}: {state['error']}", retry_fix)
    if problem := report["test_problem"]:
        yield HealthFinding("aptitude test", "warning", f"A model's test has no result yet. {problem}", retry_fix)


def _call_findings(report: HealthReport) -> Iterator[HealthFinding]:
    if not (limit := report["daily_model_calls"]):
        return
    shares = {
        "For everyone": report["calls_today"] / limit,
        "For at least one user": report["most_calls_of_a_user"] / limit / USER_SHARE_OF_CALLS,
    }
    lines: dict[str, str] = {}
    for whom, spent in shares.items():
        if shortage := next((words for share, words in _CALL_SHORTAGES if spent >= share), None):
            lines.setdefault(shortage, f"{whom}, {shortage}.")
    detail = " ".join([f"{report['calls_today']:,} of {limit:,} today.", *lines.values()])
    if max(shares.values()) >= CHECKED_SHARES_OF_CALLS[0]:
        fix = "Raise the Filter's daily_model_calls, or wait for midnight UTC."
        yield HealthFinding("model calls", "warning", detail, fix)
    else:
        yield HealthFinding("model calls", "ok", detail)


def book_findings(report: HealthReport) -> Iterator[HealthFinding]:
    """What any store can tell, with or without a host."""
    checks = _writing_findings, _chat_findings, _model_findings, _call_findings, _version_findings
    for check in checks:
        yield from check(report)
    yield from window_findings(report["windows"], report["max_chars"])


def host_findings(report: HealthReport) -> Iterator[HealthFinding]:
    """For the report of a host's health route."""
    store = report["store"]
    where = f"{'SQLite' if store['kind'] == 'sqlite' else 'PostgreSQL'} at {store['location']}"
    if report["replicated"] and store["kind"] == "sqlite":
        detail = f"The host looks replicated, but its store is {where}. Replicas may each have lessons of their own."
        fix = "Run lessonbook move postgresql://..., and set LESSONBOOK_DATABASE_URL on every replica."
        yield HealthFinding("host's store", "problem", detail, fix)
    else:
        yield HealthFinding("host's store", "ok", where)
    if report["disputed"]:
        detail = (
            "This store has been used by a copy of this Open WebUI, or the host's database was put back to an earlier "
            "state. So what deleted chats and users left here is not erased."
        )
        yield HealthFinding(
            "copied host", "warning", detail, "Give a copy its own store. Erasing resumes a week later."
        )
    if not report["filter_on"]:
        detail = "The Filter is turned off or not installed, so no chat gets lessons."
        yield HealthFinding(
            "filter", "problem", detail, "Turn it on in Admin Panel > Functions, or run lessonbook install."
        )
    elif not report["filter_has_run"]:
        yield HealthFinding("filter", "warning", "The Filter has not run yet.", "Turn it on for your models, and chat.")
    yield _embedder_finding(report["embedder"])
    yield from book_findings(report)


def setup_findings(setup: HostSetup) -> Iterator[HealthFinding]:
    if not setup.functions_enabled:
        yield FUNCTIONS_DISABLED
    for kind in setup.on_no_model:
        detail = f"The {kind.title()} is neither global nor added to a model, so {_LOST_WITHOUT[kind]}."
        fix = "Turn on Global in its menu in Admin Panel > Functions, or add it to your models."
        yield HealthFinding(kind, "problem", detail, fix)
    policy = setup.content_security_policy
    rules = (
        (refuses_eval(policy), "the book button and answering again", "'unsafe-eval' in script-src"),
        (refuses_data_images(policy), "the buttons' icons", "data: in img-src"),
        (refuses_inline(policy, "script"), "the Lessons page", "'unsafe-inline', with no hash or nonce, in script-src"),
        (refuses_inline(policy, "style"), "the page's styles", "'unsafe-inline', with no hash or nonce, in style-src"),
    )
    for refused, what, source in rules:
        if refused:
            fix = f"Allow {source}. The policy comes from CONTENT_SECURITY_POLICY, or from a proxy."
            yield HealthFinding(
                "security policy", "warning", f"The host's content security policy disables {what}.", fix
            )
    if setup.embedding_engine and setup.embedding_batch_size == 1:
        detail = (
            f"The {setup.embedding_engine} embedder gets one request per text, which is slow and meets rate limits."
        )
        fix = "Raise Embedding Batch Size in Admin Panel > Settings > Documents, for example to 32."
        yield HealthFinding("embedder batches", "warning", detail, fix)
