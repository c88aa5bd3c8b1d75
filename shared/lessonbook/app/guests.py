"""A guest is a user who has cues on a shared lesson, other than its author's triggers.

A lesson may have thousands of guests, so each one's profiles are made, and kept up to date, at their own prompts.
"""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice, takewhile
from typing import NamedTuple

from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.profiles import ProfileMaker, first_triggers
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Cue, Lesson
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.records.models import OWN_PART, StoredVectors
from lessonbook.store.cues import get_cues, lessons_cued_by
from lessonbook.store.database import Store
from lessonbook.store.lessons import get_lessons
from lessonbook.store.vectors import get_vectors

GUEST_BATCH_CUES = 25
# Of more changed lessons than this, it is quicker to ask first on which ones the guest has cues.
MAX_ASKED_LESSONS = 100
# An erased user never comes back to have their profiles dropped. So each prompt drops a few of someone long absent.
GUEST_STAY_SECONDS = SECONDS_PER_DAY
MAX_DROPPED_PROFILES = 2

_VectorsByPart = Mapping[tuple[str, str], StoredVectors]


class SharedLesson(NamedTuple):
    """Hashes of what a shared lesson's profiles are made from."""

    author: str | None
    words: int  # the lesson and its own vectors: all that a guest's profile takes from it
    own_cues: int


class _LessonChange(NamedTuple):
    number: int
    lesson: SharedLesson | None  # None if it is no longer shared and active


class _HeldCue(NamedTuple):
    source: int  # the hash of the lesson's words, the cue, and whether it is the first trigger
    embedded: bool


@dataclass
class _Guest:
    user: str
    at: float = 0.0  # of their latest prompt
    seen: int = 0  # the number of the last change that their profiles have
    held: dict[str, dict[str, _HeldCue]] = field(default_factory=dict)  # by lesson and cue
    turn: threading.Lock = field(default_factory=threading.Lock)  # guards `seen` and `held`


def _words_hash(lesson: Lesson, stored: _VectorsByPart, calibrations: int) -> int:
    return hash((lesson, stored.get((lesson.id, OWN_PART)), calibrations))


class GuestProfiles:
    """Keeps the guests' profiles in `index`. `lock` is the one that guards the index, and it guards this too."""

    def __init__(self, store: Store, index: ProfileIndex, lock: threading.Lock) -> None:
        self._store, self._index, self._lock = store, index, lock
        self._changes: dict[str, _LessonChange] = {}  # the latest of each shared lesson, in their order
        self._latest = 0
        self._guests: OrderedDict[str, _Guest] = OrderedDict()  # the longest absent first
        self.unembedded: dict[str, set[str]] = {}  # by lesson, the guests found to lack a vector since its last change

    def as_shared(self, lesson: Lesson, cues: Sequence[Cue], stored: _VectorsByPart) -> SharedLesson | None:
        """None for a private lesson."""
        if not lesson.shared:
            return None
        own = frozenset((cue, stored.get((lesson.id, cue.id))) for cue in cues)
        return SharedLesson(lesson.user, _words_hash(lesson, stored, self._index.calibrations), hash(own))

    def is_loaded_as(self, lesson_id: str, shared: SharedLesson | None) -> bool:
        return shared is not None and lesson_id in self._changes and self._changes[lesson_id].lesson == shared

    def note_change(self, lesson_id: str, shared: SharedLesson | None) -> None:
        """Under the lock, whenever the index has read a lesson anew: any guest's cues may have changed with it."""
        if self._changes.pop(lesson_id, None) or shared:
            self._latest += 1
            self._index.changes += 1
            self._changes[lesson_id] = _LessonChange(self._latest, shared)
            self.unembedded.pop(lesson_id, None)

    def unembedded_by_user(self) -> dict[str, list[str]]:
        """Under the lock."""
        found: dict[str, list[str]] = {}
        for lesson_id, users in self.unembedded.items():
            for user in users:
                found.setdefault(user, []).append(lesson_id)
        return found

    def follow(self, user: str, patience: float | None) -> None:
        """Bring one user's profiles up to date. After `patience` seconds, the rest are made at the next call."""
        if not self._latest:
            return
        now, deadline = self._store.now(), time.monotonic() + (math.inf if patience is None else patience)
        with self._lock:
            guest = self._guests.setdefault(user, _Guest(user))
            self._guests.move_to_end(user)
            guest.at = now
            self._drop_absent(now)
        if guest.turn.acquire(timeout=-1 if patience is None else patience):
            try:
                self._catch_up(guest, deadline)
            finally:
                guest.turn.release()

    def _drop_absent(self, now: float) -> None:
        guest = next(iter(self._guests.values()))
        if now - guest.at > GUEST_STAY_SECONDS and guest.turn.acquire(blocking=False):
            keys = ((lesson_id, cue_id) for lesson_id, cues in guest.held.items() for cue_id in cues)
            for key in list(islice(keys, MAX_DROPPED_PROFILES)):
                self._drop(guest, *key)
            guest.seen = 0
            if not guest.held:
                del self._guests[guest.user]
            guest.turn.release()

    def _drop(self, guest: _Guest, lesson_id: str, cue_id: str) -> None:
        self._index.remove_profile((lesson_id, guest.user, cue_id))
        del guest.held[lesson_id][cue_id]
        if not guest.held[lesson_id]:
            del guest.held[lesson_id]

    def _catch_up(self, guest: _Guest, deadline: float) -> None:
        with self._lock:
            latest = self._latest
            changed = dict(takewhile(lambda item: item[1].number > guest.seen, reversed(self._changes.items())))
        shared = {name: change.lesson for name, change in changed.items() if change.lesson}
        cues = self._read_cues(guest.user, shared) if shared else {}
        for lesson_id in changed.keys() & (guest.held.keys() | cues.keys()):
            wanted = cues.get(lesson_id, {}).items()
            sources = {cue.id: hash((shared[lesson_id].words, cue, first)) for cue, first in wanted}
            for cue_id, held in list(guest.held.get(lesson_id, {}).items()):
                if held.source != sources.get(cue_id):
                    with self._lock:
                        self._drop(guest, lesson_id, cue_id)
        # The new ones come first, so that the embedder's absence cannot keep them waiting behind the others.
        new = [cue for cue in chain(*cues.values()) if cue.id not in guest.held.get(cue.lesson_id, ())]
        held_cues = (cue for cue in chain(*cues.values()) if cue.id in guest.held.get(cue.lesson_id, ()))
        bare = [
            cue for cue in held_cues if self._index.embedder_name and not guest.held[cue.lesson_id][cue.id].embedded
        ]
        for number, batch in enumerate(in_batches(new + bare, GUEST_BATCH_CUES)):
            if number and time.monotonic() > deadline:
                return
            self._load(guest, {cue: cues[cue.lesson_id][cue] for cue in batch}, latest)
        guest.seen = latest

    def _read_cues(self, user: str, lessons: Mapping[str, SharedLesson]) -> dict[str, dict[Cue, bool]]:
        """By lesson, each with whether it is the user's first trigger."""
        with self._store.read() as connection:
            ids = lessons.keys() & lessons_cued_by(connection, user) if len(lessons) > MAX_ASKED_LESSONS else lessons
            stored = get_cues(connection, list(ids), [user])
        found = {}
        for name, cues in stored.items():
            first, is_author = first_triggers(cues).get(user), lessons[name].author == user
            found[name] = {cue: cue.id == first for cue in cues if not (is_author and cue.kind == "trigger")}
        return found

    def _load(self, guest: _Guest, cues: Mapping[Cue, bool], latest: int) -> None:
        index, ids = self._index, list({cue.lesson_id for cue in cues})
        with self._lock:
            name, calibration, calibrations = index.embedder_name, index.calibration, index.calibrations
        with self._store.read() as connection:
            lessons = get_lessons(connection, ids)
            stored = {} if name is None else get_vectors(connection, name, ids, cues)
        maker = cache(lambda lesson_id: ProfileMaker(lessons[lesson_id], stored, calibration))
        for cue, first in cues.items():
            lesson, embedded = lessons.get(cue.lesson_id), False
            if lesson is None or lesson.status != "active":
                continue
            if cue.id not in guest.held.get(lesson.id, ()) or (lesson.id, cue.id) in stored:
                profile = maker(lesson.id).of_cue(cue, first)
                with self._lock:
                    embedded = index.put_profile((lesson.id, guest.user, cue.id), lesson, profile)
                source = hash((_words_hash(lesson, stored, calibrations), cue, first))
                guest.held.setdefault(lesson.id, {})[cue.id] = _HeldCue(source, embedded)
            with self._lock:  # A later change may have brought the vector, and no other would then clear the note.
                if name is not None and not embedded and self._changes[lesson.id].number <= latest:
                    self.unembedded.setdefault(lesson.id, set()).add(guest.user)
