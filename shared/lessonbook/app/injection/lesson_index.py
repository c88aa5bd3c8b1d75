"""The in-memory index of active lessons: keeps up with the store, and ranks lessons for a prompt."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from lessonbook.app.injection.embedding import embed_lessons, forget_if_changed, prompt_vectors, read_calibration
from lessonbook.matching.domains import Affinities
from lessonbook.matching.index import Profile, ProfileIndex, profile_of
from lessonbook.matching.passages import message_passages, texts_to_embed
from lessonbook.matching.ranking import Query, rank_lessons
from lessonbook.matching.terms import Floats, Rows, text_terms
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import NOBODY, Lesson, Match
from lessonbook.records.models import Embedder
from lessonbook.store.cues import general_cues, get_cues, lessons_cued_by
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import changes_since, get_lessons, index_position, latest_change
from lessonbook.store.pairs import PairFinding, pairs_of
from lessonbook.store.vectors import get_vectors

LOAD_BATCH_LESSONS = 100
_MAX_USERS_NOTED = 10_000


class RankedLessons(NamedTuple):
    matches: list[Match]
    affinities: Affinities  # What the embedder made of the prompt also tells its domain.


class LessonIndex:
    """Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._busy = threading.RLock()  # held by whichever thread is loading or ranking
        self._lock = threading.Lock()  # held to change what follows, or to read it without `_busy`; never over a query
        self._start_afresh(None, None)

    def _start_afresh(self, epoch: str | None, embedder_name: str | None) -> None:
        self._epoch, self._embedder_name = epoch, embedder_name
        self._position = 0  # the last change that the index has
        self._index = ProfileIndex()
        self._always: dict[str, Lesson] = {}
        self._linked: dict[str, tuple[Lesson, ...]] = {}  # by their `older_id`
        self._pairs: dict[str, dict[str, PairFinding]] = {}
        self._shared: set[str] = set()
        self._unembedded: dict[str, set[str]] = {}  # by lesson, in the order of loading: whose cues to look at
        self._users_loaded: set[str] = set()  # whose cues on shared lessons are all in the index
        self._has_other_width = False  # the last prompt's vectors had another length than the lessons'
        self.has_group_lessons = False

    def refresh(self, embedder_name: str | None) -> None:
        """Catch up with the store. Threads that come during a load wait for it."""
        if self._position_in_store() == (self._epoch, self._position) and embedder_name == self._embedder_name:
            return
        with self._busy:
            epoch, latest = self._position_in_store()
            # The store may have been restored, or its vectors dropped.
            if (epoch, embedder_name) != (self._epoch, self._embedder_name) or latest < self._position:
                with self._lock:
                    self._start_afresh(epoch, embedder_name)
            while self._position < latest:
                with self._store.read() as connection:
                    changes = changes_since(connection, self._position, LOAD_BATCH_LESSONS)
                self._load([lesson_id for _, lesson_id in changes])
                self._position = changes[-1][0] if changes else latest

    def _position_in_store(self) -> tuple[str | None, int]:
        with self._store.read() as connection:
            return index_position(connection)

    def _load(self, ids: Sequence[str]) -> None:
        name, calibration = self._embedder_name, self._index.calibration
        with self._store.read() as connection:
            lessons, cues = get_lessons(connection, ids), general_cues(connection, ids)
            pairs = pairs_of(connection, ids)
            stored = {} if name is None else get_vectors(connection, name, ids, chain(*cues.values()))
            if name is not None and stored and calibration is None:
                calibration = read_calibration(connection, name)
        active = (lessons[one] for one in ids if one in lessons and lessons[one].status == "active")
        profiles = [profile_of(lesson, cues.get(lesson.id, ()), stored, calibration) for lesson in active]
        with self._lock:
            if calibration and self._index.calibration is None:
                self._index.calibrate(calibration)
            for lesson_id in ids:
                self._remove(lesson_id)
                self._pairs.pop(lesson_id, None)
            self._pairs |= pairs
            for profile in profiles:
                self._add(profile)

    def _remove(self, lesson_id: str) -> None:
        if lesson := self._index.lesson(lesson_id):
            self._index.remove(lesson_id)
            self._always.pop(lesson_id, None)
            self._unembedded.pop(lesson_id, None)
            self._shared.discard(lesson_id)
            if older := lesson.older_id:
                self._linked[older] = tuple(one for one in self._linked[older] if one.id != lesson_id)

    def _add(self, profile: Profile) -> None:
        lesson = profile.lesson
        self._index.add(profile)
        self.has_group_lessons |= lesson.audience.startswith("group:")
        if lesson.always:
            self._always[lesson.id] = lesson
        if profile.lacks_vectors:
            self._unembedded[lesson.id] = {NOBODY, lesson.user or NOBODY}
        if lesson.shared:
            self._shared.add(lesson.id)
            self._users_loaded.clear()
        if older := lesson.older_id:
            self._linked[older] = (*self._linked.get(older, ()), lesson)

    def load_user_examples(self, actor: Actor) -> None:
        """Their own cues on shared lessons. One lesson may have those of thousands, so each waits for its user."""
        with self._busy:
            user, name = actor.person, self._embedder_name
            if not user or not self._shared or user in self._users_loaded:
                return
            index = self._index
            with self._store.read() as connection:
                cued = lessons_cued_by(connection, user) & self._shared
            for ids in in_batches(
                [one for one in sorted(cued) if not index.has_profile(one, user)], LOAD_BATCH_LESSONS
            ):
                with self._store.read() as connection:
                    cues = get_cues(connection, ids, [user, NOBODY])
                    stored = {} if name is None else get_vectors(connection, name, ids, chain(*cues.values()))
                with self._lock:
                    for lesson in filter(None, map(index.lesson, cues)):
                        index.add(profile := profile_of(lesson, cues[lesson.id], stored, index.calibration), user)
                        if profile.lacks_vectors:
                            self._unembedded.setdefault(lesson.id, {NOBODY}).add(user)
            if len(self._users_loaded) >= _MAX_USERS_NOTED:
                self._users_loaded.clear()
            self._users_loaded.add(user)

    @property
    def lacks_vectors(self) -> bool:
        return self._embedder_name is not None and (self._has_other_width or bool(self._unembedded))

    def make_vectors(self, embedder: Embedder) -> None:
        """Store those that the index is known to lack, the latest first. The next `refresh` takes them in."""
        if self._has_other_width:
            forget_if_changed(self._store, embedder)
            embed_lessons(self._store, embedder)
            return
        with self._lock:
            lesson_ids, users = list(reversed(self._unembedded)), set(chain(*self._unembedded.values()))
        embed_lessons(self._store, embedder, lesson_ids, users)

    def lessons(self, connection: Connection, ids: Sequence[str]) -> dict[str, Lesson]:
        """As the store has them now. Memory serves only while the index has the store's latest change."""
        latest = latest_change(connection)
        with self._lock:
            held = filter(None, map(self._index.lesson, ids)) if latest == self._position else ()
            found = {lesson.id: lesson for lesson in held}
        return found | get_lessons(connection, [name for name in ids if name not in found])

    def _paired(self, lesson_id: str, finding: PairFinding) -> list[Lesson]:
        others = (name for name, found in self._pairs.get(lesson_id, {}).items() if found == finding)
        return list(filter(None, map(self._index.lesson, others)))

    def linked_to(self, lesson_id: str) -> Sequence[Lesson]:
        """The lessons without which that one goes nowhere: those linked to it, and those found to win over it."""
        with self._lock:
            linked, rivals = self._linked.get(lesson_id, ()), self._paired(lesson_id, "contradicts")
            if not (rivals and (lesson := self._index.lesson(lesson_id))):
                return linked
            winners = [one for one in rivals if one.standing > lesson.standing and lesson.replaces != one.id]
            return [*linked, *(replace(one, older_id=lesson_id, relation="conflict") for one in winners)]

    def same_as(self, lesson_id: str) -> list[str]:
        with self._lock:
            return [one.id for one in self._paired(lesson_id, "same")]

    def always(self, actor: Actor) -> list[str]:
        """The ids of the `always` lessons that this actor receives."""
        with self._lock:
            return [lesson.id for lesson in self._always.values() if actor.receives(lesson)]

    def has_lessons_for(self, actor: Actor) -> bool:
        with self._lock:
            return len(self._index.rows_for(actor)) > 0

    def uses_vectors(self, actor: Actor) -> bool:
        """False if embedding this actor's prompt would change nothing."""
        with self._lock:
            columns = self._index.columns
            return bool((columns["embedded"] & ~columns["always"])[self._index.rows_for(actor)].any())

    def rank(
        self,
        prompt: str,
        actor: Actor,
        *,
        attachments: Sequence[str] = (),
        earlier: Sequence[str] = (),
        vectors: Floats | None = None,
        limit: int = 20,
        floor: float = 0.0,
    ) -> RankedLessons:
        """The lessons that this actor receives, best first: all of them, given a large `limit` and no `floor`.

        `attachments` holds the text of attached files. `earlier` holds earlier turns that are to be matched as well,
        because their lessons are not in the chat already. `vectors` are those of `texts_to_embed`, or None for words
        alone. A mere greeting gets only the lessons that have it as an example or trigger.
        """
        with self._busy:
            self.load_user_examples(actor)
            query = Query([prompt, *earlier], message_passages(prompt, attachments, earlier), [], None, None)
            ranked = self._rank_rows(rows := self._index.rows_for(actor), query, vectors, limit, floor)
            if not (restated := self._restatements(ranked.matches)):
                return ranked
            # Many wordings of one rule make its words seem common, and would hide other lessons that have them.
            rest = self._rank_rows(np.setdiff1d(rows, self._index.rows_of(restated)), query, vectors, limit, floor)
            matches = [*rest.matches, *(one for one in ranked.matches if one.lesson_id in restated)]
            return ranked._replace(matches=sorted(matches, key=lambda match: -match.relevance))

    def _restatements(self, matches: Sequence[Match]) -> set[str]:
        """Of lessons that match better than they do."""
        first, restated = set[str](), set[str]()
        for name in (match.lesson_id for match in matches if match.lesson_id in self._pairs):
            first |= {name} - restated
            restated |= {*self.same_as(name)} - first
        return restated

    def neighbours(
        self, text: str, vectors: Floats | None, author: str | None, limit: int, floor: float = 0.0
    ) -> list[Lesson]:
        """Nearest first, among all shared lessons and that user's. With None, among everyone's private lessons."""
        with self._busy:
            query = Query([text], message_passages(text, (), ()), [], None, None)
            matches, _ = self._rank_rows(self._index.rows_to_compare(author), query, vectors, limit, floor)
            return list(filter(None, (self._index.lesson(match.lesson_id) for match in matches)))

    def _rank_rows(self, rows: Rows, query: Query, vectors: Floats | None, limit: int, floor: float) -> RankedLessons:
        if not len(rows) or limit <= 0:
            return RankedLessons([], {})
        passages, calibration = query.passages, self._index.calibration
        query = query._replace(terms=[text_terms(one.text) for one in passages])
        affinities: Affinities = {}
        if vectors is not None and calibration:
            self._has_other_width = vectors.shape[1] != calibration.width
            if not self._has_other_width:
                query = query._replace(vectors=calibration.centred(vectors), unreadable=calibration.unreadable(vectors))
                asked = [at for at, one in enumerate(passages) if one.is_request and not one.is_earlier]
                affinities = calibration.domains.affinities(vectors[asked]) if asked else {}
        return RankedLessons(rank_lessons(self._index, rows, query, limit, floor), affinities)

    def embed_and_rank(
        self,
        embedder: Embedder | None,
        prompt: str,
        actor: Actor,
        *,
        attachments: Sequence[str] = (),
        earlier: Sequence[str] = (),
        limit: int = 20,
        floor: float = 0.0,
    ) -> RankedLessons:
        """As `rank`, for a caller that can wait for the embedder."""
        texts = texts_to_embed(prompt, attachments, earlier) if embedder and self.uses_vectors(actor) else []
        vectors = prompt_vectors(embedder, texts)
        return self.rank(
            prompt, actor, attachments=attachments, earlier=earlier, vectors=vectors, limit=limit, floor=floor
        )
