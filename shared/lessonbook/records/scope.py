"""How long and where a lesson holds, and what its words suggest about that."""

import calendar
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import regex
from dateutil.parser import parse as parse_date
from pydantic import BeforeValidator, Field, PlainValidator

from lessonbook.records.checks import NameOrBlank, checked
from lessonbook.records.lessons import EVERYONE, Lesson

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY = "|".join(_WEEKDAYS)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_NUMBER = r"\d{1,2}(?:st|nd|rd|th)?"
_END_IN_WORDS = regex.compile(
    rf"(?i)\b(?:until|till) (?:(?P<tomorrow>tomorrow)|(?:next|this|this coming) (?P<weekday>{_WEEKDAY})"
    rf"|the end of this (?P<period>week|month|year)|(?:(?:{_WEEKDAY}),? )?(?:the )?(?P<date>\d{{4}}-\d\d-\d\d"
    rf"|(?:{_DAY_NUMBER} (?:of )?{_MONTH}|{_MONTH} {_DAY_NUMBER})(?:,? \d{{4}})?))\b"
)
# With these, a date is one that comes round again, or the lesson is about something else that lasts until then.
_NO_END_WORDS = regex.compile(
    r"(?i)\b(?:every|each|always|annual(?:ly)?|yearly|valid|expires?|after(?:wards)?|then|from)\b"
)
_RELATIVE_TIME = regex.compile(
    rf"(?i)\b(?:tomorrow|yesterday|tonight|(?:next|this|last) (?:week|month|year|{_WEEKDAY})|übermorgen|demain|domani"
    r"|amanhã|завтра|nächste[nrs]? \w+|prochaine?|próxim[oa]|prossim[oa])\b|明天|下周|明日|来週"
)
_EVERY_CHAT_WORDS = regex.compile(
    r"(?i)\b(?:whatever i (?:ask|say|write)|no matter what i|in (?:every|all(?: my| our)?) (?:chat|conversation)s?"
    r"|(?:all(?: of)? your (?:answers|replies|responses)|every (?:answer|reply|response))"
    r"(?! (?:to|about|on|for|that)\b))\b"
)
_THIS_PROJECT_WORDS = regex.compile(r"(?i)\b(?:in|for) this (?:folder|project|client|customer)\b")


def _zone_named(zone: str) -> tzinfo:
    try:
        return ZoneInfo(zone) if zone else UTC
    except (LookupError, ValueError, OSError):
        return UTC


def end_of_day(day: date, zone: str = "") -> float:
    return datetime.combine(day, datetime.max.time(), _zone_named(zone)).replace(microsecond=0).timestamp()


def date_of(seconds: float, zone: str = "") -> date:
    return datetime.fromtimestamp(seconds, _zone_named(zone)).date()


def last_moment(until: float | date | None, zone: str) -> float | None:
    return end_of_day(until, zone) if isinstance(until, date) else until


def last_day(until: float | None, zone: str) -> str | None:
    """As in 2027-03-31."""
    return None if until is None else date_of(until, zone).isoformat()


def day_in_words(day: date) -> str:
    return f"{_WEEKDAYS[day.weekday()]} {day.isoformat()}"


def _typed_date(text: str) -> date:
    """Spreadsheets save dates in the local way. One that reads in two ways, or lacks a part, is refused."""
    year_first, dotted = bool(regex.match(r"\d{4}", text)), bool(regex.match(r"\d+\.", text))
    readings = ((dotted and not year_first, datetime(2000, 1, 1)), (not year_first, datetime(2004, 3, 3)))
    try:
        days = {parse_date(text, default=default, dayfirst=first, ignoretz=True).date() for first, default in readings}
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1:
        cause = "can be read in more than one way" if days else "is not a date"
        raise ValueError(f"{text!r:.60} {cause}; write it as in 2027-03-31")
    return days.pop()


def _checked_end(until: object) -> float | date | None:
    if isinstance(until, str):
        until = _typed_date(until.strip()[:100]) if until.strip() else None
    if isinstance(until, datetime):
        until = until.timestamp()
    seconds: float | None = checked(_EndSeconds, end_of_day(until) if isinstance(until, date) else until, "until")
    return until if isinstance(until, date) else seconds


_EndSeconds = Annotated[float, Field(strict=True, ge=0, le=1e11)] | None
# Seconds since 1970, or the last day on which a lesson holds. When that day ends depends on the lesson's zone.
Until = Annotated[float | date | None, PlainValidator(_checked_end)]
Project = Annotated[NameOrBlank | None, BeforeValidator(lambda name: None if str(name).strip() == "" else name)]


def has_expired(lesson: Lesson, now: float) -> bool:
    return lesson.until is not None and now > lesson.until


def same_project(one: str | None, other: str | None) -> bool:
    return (one or "").casefold() == (other or "").casefold()


def project_is_among(project: str | None, projects: Sequence[str]) -> bool:
    """What has no project holds in all."""
    return not project or any(same_project(project, name) for name in projects)


def holds_in(lesson: Lesson, projects: Sequence[str]) -> bool:
    return project_is_among(lesson.project, projects)


def covers(newer: Lesson, older: Lesson) -> bool:
    """Whether the newer lesson holds for everyone, everywhere and for as long as the older one does."""
    readers = newer.audience in (EVERYONE, older.audience) if older.shared else newer.user == older.user
    return (
        readers
        and (newer.until is None or (older.until is not None and newer.until >= older.until))
        and (not newer.project or same_project(newer.project, older.project))
        and (not newer.models or (bool(older.models) and set(older.models) <= set(newer.models)))
    )


def dates_note(lesson: Lesson) -> str:
    """For the model, which cannot know what "next Friday" meant."""
    times = {
        "written on": lesson.taught_at if _RELATIVE_TIME.search(lesson.text) else None,
        "holds until": lesson.until,
    }
    notes = [f"{name} {day_in_words(date_of(at, lesson.zone))}" for name, at in times.items() if at is not None]
    return f" ({'; '.join(notes)})" if notes else ""


def _end_named_in(text: str, today: date) -> date | None:
    found = _END_IN_WORDS.search(text)
    if found is None or _NO_END_WORDS.search(text):
        return None
    if found["tomorrow"]:
        return today + timedelta(1)
    if found["weekday"]:
        ahead = (_WEEKDAYS.index(found["weekday"].capitalize()) - today.weekday()) % 7
        # "Next Friday" may be the coming one or the one after. A lesson that ends too early does more harm.
        in_this_week = today.weekday() + ahead < 7
        return today + timedelta(ahead + 7 * ("next" in found[0].lower() and in_this_week))
    if period := (found["period"] or "").lower():
        month_end = today.replace(day=calendar.monthrange(today.year, today.month)[1])
        return {"week": today + timedelta(6 - today.weekday()), "month": month_end}.get(
            period, date(today.year, 12, 31)
        )
    try:
        days = [parse_date(found["date"], default=datetime(year, 1, 1)).date() for year in (today.year, today.year + 1)]
    except ValueError:
        return None
    return next((day for day in days if day >= today), None)


def scope_in_words(text: str, now: float, zone: str, project: str | None) -> dict[str, Any]:
    """The fields that plain English wording asks for, if it is written `now` in that zone and project."""
    end = _end_named_in(text, date_of(now, zone))
    scope = {
        "always": bool(_EVERY_CHAT_WORDS.search(text)),
        "until": end and end_of_day(end, zone),
        "project": _THIS_PROJECT_WORDS.search(text) and project,
    }
    return {name: value for name, value in scope.items() if value}
