"""Reads a data directory of errlore. Any field of its files may be absent."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

import regex

from lessonbook.errors import InvalidInputError, LimitError
from lessonbook.formats.host_feedback import rating_entries
from lessonbook.formats.reading import decoded_file, json_values
from lessonbook.formats.rows import FileEntry, FileRow, errors_at, stable_id
from lessonbook.matching.domains import GENERAL_DOMAIN
from lessonbook.records.checks import checked
from lessonbook.records.limits import MAX_CUES
from lessonbook.records.text import text_key
from lessonbook.records.wording import LessonText
from lessonbook.scoring.beta import beta_masses

ERRLORE_FILES = ("lessons.jsonl", "errors.jsonl", "trust.json")
MAX_OUTCOMES = 1_000_000
_FRESH_PRIOR = 3.5
# errlore puts the error's type before its words, and its thumbs-down button adds a label of its own.
_LABELS = regex.compile(r"^(?:\w+(?:Error|Exception):\s*)?(?:bad_response:\s*)?")


def _objects(files: dict[str, bytes], name: str) -> list[tuple[str, FileRow]]:
    """With their places. Of several records with one id, the last holds."""
    found = {}
    with errors_at(name):
        for place, value in json_values(decoded_file(files.get(name, b""))[0]):
            if not isinstance(value, dict):
                raise InvalidInputError(f"{place}: Expected an object, not {value!r:.60}.")
            found[_words(value, "id") or place] = f"{name}: {place}", value
    return list(found.values())


def _words(record: FileRow, name: str) -> str:
    return str(record.get(name) or "").strip()


def _part(record: Any, *path: str) -> FileRow:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def _amount(record: FileRow, name: str, default: float = 0) -> float:
    value = default if record.get(name) is None else record[name]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e11:
        raise InvalidInputError(f"{name} must be a number, 0 or more, not {value!r:.60}.")
    return float(value)


def _seconds(record: FileRow, name: str, default: float) -> float:
    if not isinstance(value := record.get(name) or default, str):
        return _amount({name: value}, name)
    try:
        moment = datetime.fromisoformat(value.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{name} must be a time such as 2030-01-31T12:00:00, not {value!r:.60}.") from None


def _domain(name: str) -> str:
    return GENERAL_DOMAIN if name in ("", "chat") else name


def _check_outcomes(total: float) -> None:
    if total > MAX_OUTCOMES:
        raise LimitError(f"The limit is {MAX_OUTCOMES:,} outcomes.")


def _outcomes(place: str, trust: FileRow, now: float) -> dict[bool, list[FileRow]]:
    """errlore keeps only totals, so each success and failure that they add up to becomes a rated reply."""
    history = trust.get("bias_history")
    events = [event for event in (history if isinstance(history, list) else []) if isinstance(event, dict)]
    latest = {(_words(event, "model"), _words(event, "domain")): event for event in events}
    outcomes: dict[bool, list[FileRow]] = {True: [], False: []}
    for model in _part(trust, "priors"):
        for domain in _part(trust, "priors", model):
            prior = _part(trust, "priors", model, domain)
            good, bad = (max(_amount(prior, name) - _FRESH_PRIOR, 0) for name in ("alpha", "beta_param"))
            total = round(_amount(_part(trust, "task_counts", model), domain, good + bad)) if good + bad else 0
            _check_outcomes(total + len(outcomes[True]) + len(outcomes[False]))
            ups = round(total * good / (good + bad)) if total else 0
            at = _seconds(latest.get((model, domain), {}), "timestamp", now)
            reply = {"place": place, "model": model, "domain": _domain(domain), "at": at}
            for up, times in ((True, ups), (False, total - ups)):
                outcomes[up] += [{**reply, "id": stable_id(model, domain, up, n), "had": {}} for n in range(times)]
    return outcomes


def _error_entries(place: str, error: FileRow, lesson_id: str | None, now: float) -> Iterator[FileEntry]:
    kind, message = _words(error, "error_type"), _words(error, "message").removeprefix("bad_response:").strip()
    kind = "" if kind == "UnclassifiedError" else kind
    row = {
        "id": stable_id("errlore", _words(error, "id") or error),
        "model": _words(error, "model"),
        "domain": _domain(_words(error, "task_type")),
        "at": _seconds(error, "timestamp", now),
    }
    details = {"type": kind, "message": message, "resolution": _words(error, "resolution"), "lesson_id": lesson_id}
    yield place, "errors", {**row, **details, "source": "library"}
    # Only the name of an error's type may be shown to everyone. Anything else is someone's words.
    named = bool(regex.fullmatch(r"[A-Za-z]\w{0,59}", kind, regex.ASCII))
    if sign := kind if named else " ".join(message.casefold().split())[:120]:
        reach = "reporters" if named else "own"
        yield place, "signs", {**row, "id": f"error:{row['id']}", "turn": 1, "kind": sign, "reach": reach}


def _is_quarantined(old: FileRow) -> bool:
    """errlore stores no such flag. It withholds a lesson once it is 95% sure that over 5% of its uses fail."""
    masses = beta_masses(2 + _amount(old, "failure_count"), 38 + _amount(old, "success_count"))
    return bool(masses[len(masses) // 20 :].sum() > 0.95)


def _merged_lessons(files: dict[str, bytes], now: float) -> tuple[dict[str, FileRow], dict[str, str]]:
    """Lessons by our id, one for each wording; and the lesson that each error led to."""
    lessons: dict[str, FileRow] = {}
    lesson_of_error = {}
    for place, old in _objects(files, "lessons.jsonl"):
        if not _words(old, "solution"):
            lessons[place] = {"place": place}
            continue
        with errors_at(place):
            text = checked(LessonText, _words(old, "solution"), "The solution")
            name, created = stable_id("errlore", text_key(text)), _seconds(old, "created_at", now)
            # Its outcomes have no times of their own, so all of them count.
            times = {"created_at": created, "taught_at": created, "judged_since": 1.0}
            lesson = lessons.setdefault(name, {"place": place, "id": name, "text": text, "triggers": [], **times})
            lesson["updated_at"] = _seconds(old, "updated_at", created)
            pattern = _words(old, "pattern").removeprefix(f"{_words(old, 'error_type')}:").strip()
            lesson["triggers"] = [*lesson["triggers"], _LABELS.sub("", pattern)][-MAX_CUES:]
            for field in ("applied_count", "success_count", "failure_count"):
                lesson[field] = lesson.get(field, 0) + math.floor(_amount(old, field))
                _check_outcomes(lesson[field])
            if _is_quarantined(old):
                lesson |= {"status": "paused", "reason": "paused_elsewhere", "note": "errlore had quarantined it."}
            lesson_of_error[_words(old, "source_error_id")] = name
    lesson_of_error.pop("", None)
    return lessons, lesson_of_error


def errlore_entries(files: dict[str, bytes], now: float) -> Iterator[FileEntry]:
    """`files` holds the contents of those ERRLORE_FILES that exist."""
    lessons, lesson_of_error = _merged_lessons(files, now)
    models = {}
    for place, error in _objects(files, "errors.jsonl"):
        lesson_id = lesson_of_error.get(_words(error, "id"))
        models[lesson_id] = _words(error, "model")
        with errors_at(place):
            yield from _error_entries(place, error, lesson_id, now)
    place, trust = next(iter(_objects(files, "trust.json")), ("trust.json", {}))
    with errors_at(place):
        outcomes = _outcomes(place, trust, now)
    by_model: dict[tuple[bool, str | None], list[FileRow]] = defaultdict(list)
    for up, replies in outcomes.items():
        for reply in replies:
            by_model[up, reply["model"]].append(reply)
    turns = count()
    for name, lesson in lessons.items():
        yield lesson["place"], "lessons" if "text" in lesson else "unusable", lesson
        if uses := max(lesson.get("applied_count", 0), lesson.get("success_count", 0) + lesson.get("failure_count", 0)):
            yield lesson["place"], "uses", {"lesson_id": name, "uses": uses}
        for up, times in ((True, lesson.get("success_count", 0)), (False, lesson.get("failure_count", 0))):
            # Which replies had the lesson is not on record. Those of the model that it came from are likeliest.
            likely = by_model[up, models.get(name)]
            replies = likely if len(likely) >= times else outcomes[up]
            for _ in range(min(times, len(replies))):
                _check_outcomes((turn := next(turns)) / 5)
                replies[turn % len(replies)]["had"][name] = [name, 1.0, "imported", False, False]
    for up, replies in outcomes.items():
        for reply in replies:
            yield from rating_entries(reply["place"], {**reply, "given": json.dumps([*reply["had"].values()])}, up)
