"""The profiles of many lessons in arrays, and their comparison with a prompt. Not thread-safe."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lessonbook.matching.exact import ExactIndex
from lessonbook.matching.profiles import Profile
from lessonbook.matching.rivals import Subject
from lessonbook.matching.scoring import Calibration, word_scale
from lessonbook.matching.terms import Terms, WordIndex
from lessonbook.matching.vector_table import Slots, VectorTable
from lessonbook.matching.wordings import Wordings
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import NOBODY, PRIVATE, Lesson

_SLOT_COLUMNS = {
    "author": np.int32,
    "audience": np.int32,
    "user": np.int32,
    "always": np.bool_,
    "narrows": np.bool_,
    "embedded": np.bool_,
    "lean": np.float32,
    "word_scale": np.float32,
    "chance": np.float32,
    "blur": np.float32,
}


class ProfileIndex:
    def __init__(self) -> None:
        self.words: WordIndex[tuple[str, int]] = WordIndex()
        self.exact = ExactIndex()
        self.wordings: dict[int, Wordings] = {}  # by slot
        self.subjects: dict[int, Subject] = {}  # by slot
        self.changes = 0  # While it stays the same, so does what `visible` returns.
        self.slots: dict[str, tuple[int, ...]] = {}  # by lesson
        self.columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _SLOT_COLUMNS.items()}
        self.size = 0  # of each column
        self.vectors = VectorTable(np.zeros(0, np.float32), 0)
        self.calibration: Calibration | None = None
        self.unembedded: set[str] = set()
        self.always: dict[str, tuple[str, str]] = {}  # author and audience, by lesson
        self._codes = {NOBODY: 0}  # Numbers for users and audiences. 0 is no one, and marks a free slot.

    def calibrate(self, calibration: Calibration | None) -> None:
        """Start on another embedder's vectors. The words stay."""
        self.calibration = calibration
        self.columns["embedded"][:] = False
        self.vectors = VectorTable(calibration.centre if calibration else np.zeros(0, np.float32), self.size)

    def _code(self, name: str) -> int:
        return self._codes.setdefault(name, len(self._codes))

    def _grow(self) -> None:
        more = self.size // 4 + 64
        self.columns = {name: np.pad(column, (0, more)) for name, column in self.columns.items()}
        self.vectors.grow(more)
        self.size += more

    def remove(self, lesson_id: str) -> None:
        self.changes += 1
        for number, slot in enumerate(self.slots.pop(lesson_id, ())):
            self.words.remove((lesson_id, number))
            self.exact.remove(slot)
            self.wordings.pop(slot, None)
            self.subjects.pop(slot, None)
            self.vectors.clear(slot)
            for column in self.columns.values():
                column[slot] = 0
        self.unembedded.discard(lesson_id)
        self.always.pop(lesson_id, None)

    def put(self, lesson: Lesson, profiles: Sequence[Profile]) -> None:
        self.remove(lesson.id)
        slots = tuple(self.words.add((lesson.id, number), profile.terms) for number, profile in enumerate(profiles))
        while len(self.words.keys) > self.size:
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
            self.exact.add(slot, profile.fingerprints)
            if profile.wordings:
                self.wordings[slot] = profile.wordings
            if profile.subject:
                self.subjects[slot] = profile.subject
            if self.calibration and profile.vector is not None and len(profile.vector) == self.calibration.width:
                self.vectors.put(slot, profile.vector)
                self.columns["embedded"][slot] = True
                chance, blur = self.calibration.measure(profile.vector[None])
                self.columns["chance"][slot], self.columns["blur"][slot] = chance[0], blur[0]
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

    def peak_weights(self, slots: Slots, terms: set[int]) -> Terms:
        """The most that each term weighs in a profile at one of these slots."""
        among = np.zeros(self.size, np.bool_)
        among[slots] = True
        return self.words.peak_weights(terms, among)

    def lesson_at(self, slot: int) -> str:
        key = self.words.keys[slot]
        return key[0] if key else ""
