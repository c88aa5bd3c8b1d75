"""Keeps a tool's result small enough for a model to read, and hands out what was cut on request."""

import json
import threading
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.records.lessons import new_id

Result = dict[str, Any]

# Of the indented JSON that the SDK sends as a result's text.
MAX_RESULT_CHARS = 24_000
KEPT_CUT_RESULTS = 5
# Rather than cut a field to less than this, we leave out the last records. No id or name is longer.
_LEAST_FIELD_CHARS = 500


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, indent=2))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def largest_fitting(numbers: range, result_for: Callable[[int], Result]) -> int:
    """The last of `numbers` whose result is within the cap, or else the first. Results must grow with the numbers."""
    too_large = bisect_left(numbers, True, key=lambda number: _size(result_for(number)) > MAX_RESULT_CHARS)
    return numbers[max(too_large - 1, 0)]


class _Cutter:
    """Shortens each field of a result to about `room` characters. Text stays text, and a list stays a list."""

    def __init__(self, room: int, sizes: dict[int, int]) -> None:
        self._room, self._sizes = room, sizes
        self.parts: list[str] = []

    def _start_of_list(self, items: list[Any] | tuple[Any, ...]) -> list[Any] | None:
        """None if all of it fits. The entry that does not fit is given as the start of its text."""
        left = self._room
        for number, item in enumerate(items):
            if id(item) not in self._sizes:  # The search for a fit comes by many times, and a step may be large.
                self._sizes[id(item)] = _size([[[[item]]]]) - _size([[[[]]]])  # Indented as deep as it will be.
            if self._sizes[id(item)] > left:
                return [*items[:number], _as_text(item)[:left] + "…"]
            left -= self._sizes[id(item)]
        return None

    def record(self, fields: Result, path: str = "", weight: int = 1) -> Result:
        """A text may take `weight` times the room."""
        kept = dict(fields)
        for name, value in fields.items():
            if isinstance(value, dict):
                kept[name] = self.record(value, f"{path}{name}.")
            elif isinstance(value, list) and not path:
                kept[name] = [self.record(one, f"{name}.{number}.") for number, one in enumerate(value)]
            elif isinstance(value, str) and len(value) > self._room * weight:
                kept[name] = value[: self._room * weight] + "…"
                self.parts.append(path + name)
            elif isinstance(value, list | tuple) and (start := self._start_of_list(value)):
                kept[name] = start
                self.parts.append(path + name)
        return kept


def _shortened(result: Result, result_id: str) -> Result:
    """A list at the top of a result holds records. A text beside it sums them all up, and so gets more room."""
    lists = {name: value for name, value in result.items() if isinstance(value, list)}
    most, sizes = max([1, *map(len, lists.values())]), dict[int, int]()

    def cut_to(count: int, room: int) -> Result:
        cutter = _Cutter(room, sizes)
        kept = cutter.record(result | {name: records[:count] for name, records in lists.items()}, weight=count)
        left_out = [f"{name}.{number}" for name, records in lists.items() for number in range(count, len(records))]
        note = "This result was too large. For a part in full, call read_more with this result_id and the part's name."
        return {**kept, "cut": {"note": note, "result_id": result_id, "shortened": cutter.parts, "left_out": left_out}}

    count = largest_fitting(range(1, most + 1), lambda count: cut_to(count, _LEAST_FIELD_CHARS))
    return cut_to(count, largest_fitting(range(_LEAST_FIELD_CHARS, MAX_RESULT_CHARS), lambda room: cut_to(count, room)))


class CutResults:
    """The latest results that were too large, whole. Safe to share between threads."""

    def __init__(self) -> None:
        self._whole: dict[str, Result] = {}
        self._lock = threading.Lock()

    def capped(self, result: Result) -> Result:
        if _size(result) <= MAX_RESULT_CHARS:
            return result
        with self._lock:
            self._whole[result_id := new_id()] = result
            self._whole = dict(list(self._whole.items())[-KEPT_CUT_RESULTS:])
        return _shortened(result, result_id)

    def clear(self) -> None:
        with self._lock:
            self._whole = {}

    def read(self, result_id: str, part: str, offset: int) -> Result:
        value: Any = self._whole.get(result_id)
        if value is None:
            raise NotFoundError(f"The result {result_id!r:.60} is no longer kept. Repeat the call that gave it.")
        try:
            for name in part.split("."):
                value = value[int(name)] if isinstance(value, list | tuple) else value[name]
        except (LookupError, TypeError, ValueError):
            raise NotFoundError(f"That result has no part {part!r:.60}. Its `cut` names the parts.") from None
        text = _as_text(value)
        if not 0 <= offset <= len(text):
            raise InvalidInputError(f"offset must be from 0 to {len(text):,}, not {offset:,}.")

        def piece(length: int) -> Result:
            end = offset + length
            return {"text": text[offset:end], "total": len(text), "next_offset": end if end < len(text) else None}

        return piece(largest_fitting(range(MAX_RESULT_CHARS), piece))
