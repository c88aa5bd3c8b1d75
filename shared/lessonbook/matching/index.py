"""The profiles of many lessons in arrays, and their comparison with a prompt. Not thread-safe."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.profiles import Profile
from lessonbook.matching.scoring import Calibration, word_scale
from lessonbook.matching.terms import Floats, WordIndex
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, PRIVATE, Lesson

Slots = NDArray[np.intp]
_SLOT_COLUMNS = {
    "author": np.int32,
    "audience": np.int32,
    "user": np.int32,
    "always": np.bool_,
    "narrows": np.bool_,
    "embedded": np.bool_,
    "lean": np.bool_,
    "word_scale": np.float32,
    "chance": np.float32,
    "blur": np.float32,
}


class ProfileIndex:
    def __init__(self) -> None:
        self.words: WordIndex[tuple[str, int]] = WordIndex()
        self.slots: dict[str, tuple[int, ...]] = {}  # by lesson
        self.columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _SLOT_COLUMNS.items()}
        self.vectors: Floats = np.zeros((0, 0), np.float32)
        self.calibration: Calibration | None = None
        self.unembedded: set[str] = set()
        self.always: dict[str, tuple[str, str]] = {}  # author and audience, by lesson
        self._codes = {NOBODY: 0}  # Numbers for users and audiences. 0 is no one, and marks a free slot.

    def calibrate(self, calibration: Calibration | None) -> None:
        """Start on another embedder's vectors. The words stay."""
        self.calibration = calibration
        self.columns["embedded"][:] = False
        self.vectors = np.zeros((len(self.vectors), calibration.width if calibration else 0), np.float32)

    def _code(self, name: str) -> int:
        return self._codes.setdefault(name, len(self._codes))

    def _grow(self) -> None:
        more = len(self.vectors) // 4 + 64
        self.columns = {name: np.pad(column, (0, more)) for name, column in self.columns.items()}
        self.vectors = np.pad(self.vectors, ((0, more), (0, 0)))

    def remove(self, lesson_id: str) -> None:
        for number, slot in enumerate(self.slots.pop(lesson_id, ())):
            self.words.remove((lesson_id, number))
            self.vectors[slot] = 0
            for column in self.columns.values():
                column[slot] = 0
        self.unembedded.discard(lesson_id)
        self.always.pop(lesson_id, None)

    def put(self, lesson: Lesson, profiles: Sequence[Profile]) -> None:
        self.remove(lesson.id)
        slots = tuple(self.words.add((lesson.id, number), profile.terms) for number, profile in enumerate(profiles))
        while len(self.words.keys) > len(self.vectors):
            self._grow()
        self.slots[lesson.id] = slots
        if lesson.always:
            self.always[lesson.id] = lesson.user or NOBODY, lesson.audience
        for slot, profile in zip(slots, profiles, strict=True):
            self.columns["author"][slot] = self._code(lesson.user or NOBODY)
            self.columns["audience"][slot] = 0 if lesson.audience == PRIVATE else self._code(lesson.audience)
            self.columns["user"][slot] = self._code(profile.user)
            self.columns["always"][slot] = lesson.always
            self.columns["narrows"][slot] = profile.narrows
            self.columns["lean"][slot] = profile.lean
            self.columns["word_scale"][slot] = word_scale(profile.terms)
            if self.calibration and profile.vector is not None and len(profile.vector) == self.calibration.width:
                self.vectors[slot] = profile.vector
                self.columns["embedded"][slot] = True
                self.columns["chance"][slot], self.columns["blur"][slot] = self.calibration.measure(profile.vector)
            else:
                self.unembedded.add(lesson.id)

    def visible(self, actor: Actor) -> Slots:
        """The slots of the lessons that this actor receives, without other people's cues."""
        user = self._codes.get(actor.person or NOBODY) or -1
        received = self.columns["author"] == user
        for audience in actor.audiences:
            if audience in self._codes:
                received |= self.columns["audience"] == self._codes[audience]
        return np.flatnonzero(received & ((self.columns["user"] == 0) | (self.columns["user"] == user)))

    def cosines(self, slots: Slots, queries: Floats) -> Floats:
        """One row per query, one column per slot."""
        used = self.vectors[: len(self.words.keys)]
        if len(slots) * 4 < len(used):
            return queries @ used[slots].T
        # Block by block, so that further queries find the vectors in the processor's cache.
        blocks = [[used[at : at + 256] @ query for query in queries] for at in range(0, len(used), 256)]
        return np.concatenate(blocks, axis=1)[:, slots]

    def lesson_at(self, slot: int) -> str:
        key = self.words.keys[slot]
        return key[0] if key else ""
