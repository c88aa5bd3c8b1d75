"""What release 1.0.0 did not record as codes, worked out from what it did. For its stores and its exports alike."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from lessonbook.records.lessons import Reason

_FORMAT_1_REASONS: dict[tuple[str, str], Reason] = {
    ("paused", "Paused by its author."): "paused_by_author",
    ("paused", "Paused by an admin."): "paused_by_admin",
    ("paused", "Its author marked it as wrong."): "marked_wrong",
    ("paused", "Replies with it were rated clearly worse than replies without it."): "rated_down",
    ("draft", "This comment does not say what to do next time. Edit it to make it a lesson."): "no_instruction",
    ("deleted", "Deleted by its author."): "deleted_by_author",
    ("deleted", "Its comment changed."): "comment_changed",
}
_FORMAT_1_OTHER_REASONS: dict[str, Reason] = {
    "paused": "paused_elsewhere",
    "draft": "imported_draft",
    "deleted": "deleted_by_admin",
    "declined": "declined",
}


def format_1_codes(row: Mapping[str, Any], history: Sequence[tuple[str, str]], has_trigger: bool) -> dict[str, Any]:
    """The fields that a lesson's row gained in format 2. `history` holds its events with their texts, oldest first.

    Where it is unclear who wrote a `when` that may come from a private prompt, it is taken for a model's.
    """
    status, events = row["status"], [event for event, _ in history]
    reason = _FORMAT_1_REASONS.get((status, row["note"]), _FORMAT_1_OTHER_REASONS.get(status, ""))
    was_paused = reason == "deleted_by_admin" and events[-2:-1] == ["paused"]
    written = []
    if "examples written" in events:
        since = history[len(events) - 1 - events[::-1].index("examples written") :]
        # An edit that left the text alone changed one of the other fields, and we cannot tell which.
        if not any(event == "edited" and text == earlier for (_, earlier), (event, text) in pairwise(since)):
            written = [name for name in ("examples", "near_misses") if row[name]]
        if row["applies_when"] and (written or (has_trigger and row["audience"] == "private")):
            written.insert(0, "when")
    return {
        "reason": reason,
        "earlier_reason": "paused_elsewhere" if was_paused else "",
        "origin": "import" if events[:1] == ["imported"] else "",
        "model_written": written,
    }
