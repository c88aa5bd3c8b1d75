"""Open WebUI's feedback export as replies, ratings and drafts."""

from collections.abc import Iterator
from typing import Any

from lessonbook.formats.rows import FileEntry, FileRow, stable_id
from lessonbook.matching.domains import domain_of
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.ratings import REASONS
from lessonbook.records.text import clipped
from lessonbook.scoring.known_issues import ISSUE_WORDING

# By these its CSV export is known.
FEEDBACK_COLUMNS = frozenset(("id", "user_id", "model_id", "rating"))


def _text_at(value: Any, *path: str) -> str:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return str(value) if isinstance(value, str | int | float) else ""


def rating_entries(place: str, reply: FileRow, up: bool, reason: str = "", feedback_id: str = "") -> list[FileEntry]:
    """What the store would hold had it seen this reply being rated."""
    reason = "" if up or not reason else reason if reason in REASONS else "other"
    rating = {"reply_id": reply["id"], "up": up, "reason": reason, "feedback_id": feedback_id, "counted": True}
    entries = [(place, "replies", reply), (place, "ratings", {**reply, **rating})]
    if up or reason in ISSUE_WORDING:
        sign = {"id": f"rating:{reply['id']}", "turn": 1, "kind": reason, "reach": "reporters"}
        entries.append((place, "signs", {**reply, **sign}))
    return entries


def feedback_entries(place: str, item: FileRow) -> Iterator[FileEntry]:
    thumb, model = _text_at(item, "data", "rating").removesuffix(".0"), _text_at(item, "data", "model_id")
    reply_id = _text_at(item, "meta", "message_id") or _text_at(item, "id")
    if thumb not in ("1", "-1") or not model or not reply_id:
        yield place, "unusable", {}
        return
    messages, turns, step = ("snapshot", "chat", "chat", "history", "messages"), [], reply_id
    for _ in range(7):
        step = _text_at(item, *messages, step, "parentId")
        if _text_at(item, *messages, step, "role") == "user":
            turns.append(_text_at(item, *messages, step, "content"))
    prompt, *earlier = turns or [""]
    who = {"user_id": item.get("user_id"), "chat_id": _text_at(item, "meta", "chat_id")}
    domain = domain_of(prompt, earlier[::-1])
    reply = {**who, "id": reply_id, "model": model, "domain": domain, "at": item.get("created_at")}
    yield from rating_entries(place, reply, thumb == "1", _text_at(item, "data", "reason"), _text_at(item, "id"))
    if thumb == "-1" and (comment := clipped(_text_at(item, "data", "comment"), MAX_LESSON_CHARS)):
        name, note = stable_id(who["user_id"], reply_id), "From a thumbs-down comment in Open WebUI."
        yield place, "lessons", {**who, "id": name, "text": comment, "status": "draft", "note": note}
        cue = {"id": name, "lesson_id": name, "kind": "trigger", "text": clipped(prompt, 20_000), "reply_id": reply_id}
        yield place, "cues", {**who, **cue}


def feedback_in_row(place: str, row: dict[str, str]) -> Iterator[FileEntry]:
    """The CSV export has neither the reply's id nor its prompt."""
    seconds = row.get("created_at", "")
    item = {**row, "data": row, "meta": row, "created_at": float(seconds) if seconds.isdecimal() else None}
    return feedback_entries(place, item)
