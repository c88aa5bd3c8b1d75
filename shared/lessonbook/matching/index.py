"""The profiles of many lessons in arrays, and their comparison with a prompt. Not thread-safe."""

from collections.abc import Container, Mapping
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

# A lesson's id, and the source of one of its own profiles or else a guest and the id of their cue.
ProfileKey = tuple[str, int] | tuple[str, str, str]
_SLOT_COLUMNS = {
    "lesson": np.int64,  # the hash of its id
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
    def __init__(self, embedder_name: str | None = None) -> None:
        self.words: WordIndex[ProfileKey] = WordIndex()
        self.exact = ExactIndex()
        self.wordings: dict[int, Wordings] = {}  # by slot
        self.subjects: dict[int, Subject] = {}  # by slot
        self.changes = 0  # While it stays the same, so does what `visible` returns.
        self.lessons: dict[str, tuple[int, ...]] = {}  # the sources of each one's profiles, without those of guests
        self.columns: dict[str, NDArray[Any]] = {name: np.zeros(0, kind) for name, kind in _SLOT_COLUMNS.items()}
        self.size = 0  # of each column
        self.vectors = VectorTable(np.zeros(0, np.float32), 0)
        self.embedder_name = embedder_name
        self.calibration: Calibration | None = None
        self.calibrations = 0  # how often the vectors were begun anew
        self.unembedded: dict[str, None] = {}  # lessons, in the order in which they were put
        self.always: dict[str, tuple[str, str]] = {}  # author and audience, by lesson
        self.has_places = False  # whether it has ever held a lesson for a group or a folder
        self.linked: dict[str, tuple[Lesson, ...]] = {}  # by their `older_id`
        self._older: dict[str, str] = {}  # by lesson
        self._codes = {NOBODY: 0}  # Numbers for users and audiences. 0 is no one, and marks a free slot.

    def calibrate(self, embedder_name: str | None, calibration: Calibration | None) -> None:
        """Start on another embedder's vectors. The words stay."""
        self.embedder_name, self.calibration = embedder_name, calibration
        self.calibrations += 1
        self.columns["embedded"][:] = False
        self.vectors = VectorTable(calibration.centre if calibration else np.zeros(0, np.float32), self.size)

    def _code(self, name: str) -> int:
        return self._codes.setdefault(name, len(self._codes))

    def _grow(self) -> None:
        more = self.size // 4 + 64
        self.columns = {name: np.pad(column, (0, more)) for name, column in self.columns.items()}
        self.vectors.grow(more)
        self.size += more

    def remove_profile(self, key: ProfileKey) -> None:
        if (slot := self.words.remove(key)) is not None:
            self.changes += 1
            self.exact.remove(slot)
            self.wordings.pop(slot, None)
            self.subjects.pop(slot, None)
            self.vectors.clear(slot)
            for column in self.columns.values():
                column[slot] = 0

    def put_profile(self, key: ProfileKey, lesson: Lesson, profile: Profile) -> bool:
        """Returns whether it has a vector."""
        self.remove_profile(key)
        self.changes += 1
        slot = self.words.add(key, profile.terms)
        if slot >= self.size:
            self._grow()
        self.columns["lesson"][slot] = hash(lesson.id)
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
        if not self.calibration or profile.vector is None or len(profile.vector) != self.calibration.width:
            return False
        self.vectors.put(slot, profile.vector)
        self.columns["embedded"][slot] = True
        chance, blur = self.calibration.measure(profile.vector[None])
        self.columns["chance"][slot], self.columns["blur"][slot] = chance[0], blur[0]
        return True

    def remove(self, lesson_id: str, but: Container[int] = ()) -> None:
        """The profiles of its guests stay, since they may be thousands."""
        self.changes += 1
        for source in self.lessons.pop(lesson_id, ()):
            if source not in but:
                self.remove_profile((lesson_id, source))
        self.unembedded.pop(lesson_id, None)
        self.always.pop(lesson_id, None)
        if older := self._older.pop(lesson_id, None):
            self.linked[older] = tuple(one for one in self.linked[older] if one.id != lesson_id)

    def put(self, lesson: Lesson, profiles: Mapping[int, Profile | None]) -> None:
        """`profiles` are as `lesson_profiles` gives them: None for one that stays as it is."""
        self.remove(lesson.id, but=profiles)
        self.lessons[lesson.id] = tuple(profiles)
        self.has_places |= lesson.audience.startswith("group:") or bool(lesson.project)
        if lesson.older_id:
            self._older[lesson.id] = lesson.older_id
            self.linked[lesson.older_id] = (*self.linked.get(lesson.older_id, ()), lesson)
        if lesson.always:
            self.always[lesson.id] = lesson.user or NOBODY, lesson.audience
        for source, profile in profiles.items():
            if profile is not None:
                self.put_profile((lesson.id, source), lesson, profile)
            if not self.columns["embedded"][self.words.slot_of((lesson.id, source))]:
                self.unembedded[lesson.id] = None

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
