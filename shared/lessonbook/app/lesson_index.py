"""The in-memory index of active lessons: keeps up with the store, and ranks lessons for a prompt."""

import threading
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from lessonbook.app.embedding import (
    embed_lessons,
    embed_users_cues,
    forget_other_lengths,
    prompt_vectors,
    read_calibration_vectors,
)
from lessonbook.app.guests import GuestProfiles
from lessonbook.matching.domains import Affinities
from lessonbook.matching.exact import prompt_fingerprint
from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.passages import passages_of, texts_to_embed
from lessonbook.matching.profiles import lesson_profiles
from lessonbook.matching.ranking import Query, rank_profiles
from lessonbook.matching.scoring import Calibration, embedded_prompt
from lessonbook.matching.terms import Floats
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Lesson, Match
from lessonbook.records.models import Embedder
from lessonbook.store.cues import own_cues
from lessonbook.store.database import Connection, Store
from lessonbook.store.lessons import (
    active_lesson_ids,
    changes_since,
    get_lessons,
    index_position,
    latest_change,
)
from lessonbook.store.vectors import get_vectors

# With more, so many rows outlive young garbage collections that a load sets off a full one, which stalls the host.
LOAD_BATCH_LESSONS = 25
# A chat needs the same lessons on every turn, so this many of those last read stay in memory.
MAX_REMEMBERED_LESSONS = 1_000


class RankedLessons(NamedTuple):
    matches: list[Match]
    affinities: Affinities  # What the embedder made of the prompt also tells its domain.


class LessonIndex:
    """Safe to share between threads. With `only_for`, it holds just what that actor receives.

    A program has no background, so it passes `embed_now`. That lends its embedder to a guest's cues before a ranking.
    """

    def __init__(
        self,
        store: Store,
        *,
        only_for: Actor | None = None,
        embed_now: Callable[[Callable[[Embedder], None]], object] | None = None,
    ) -> None:
        self._store = store
        self._only_for = only_for
        self._embed_now = embed_now
        self._index = ProfileIndex()
        self._position = 0  # the last change that the index has
        self._epoch: str | None = None  # of that change
        self.misfits = False  # the last prompt's vectors had another length than the lessons'
        self._remembered: dict[str, Lesson] = {}
        self._lock = threading.Lock()  # guards the index, and is never held over a query or an embedder's call
        self._guests = GuestProfiles(store, self._index, self._lock)
        self._loading = threading.Lock()  # held by whichever thread is catching up

    @property
    def _embedder_name(self) -> str | None:
        return self._index.embedder_name

    @property
    def lacks_vectors(self) -> bool:
        lacking = self.misfits or bool(self._index.unembedded or self._guests.unembedded)
        return self._embedder_name is not None and lacking

    def make_vectors(self, embedder: Embedder) -> None:
        """Store those that the index is known to lack, the latest first. The next `refresh` takes them in."""
        if self.misfits:
            forget_other_lengths(self._store, embedder)
            embed_lessons(self._store, embedder)
            return
        with self._lock:
            lesson_ids, by_guest = list(reversed(self._index.unembedded)), self._guests.unembedded_by_user()
        embed_lessons(self._store, embedder, lesson_ids)
        for user, ids in by_guest.items():
            embed_users_cues(self._store, embedder, user, ids)

    def refresh(self, embedder_name: str | None) -> None:
        """Catch up with the store. Threads that come during a load wait for it."""
        with self._store.read() as connection:
            epoch, latest = index_position(connection)
        if (epoch, latest, embedder_name) != (self._epoch, self._position, self._embedder_name):
            with self._loading:
                self._catch_up(embedder_name)

    def _catch_up(self, embedder_name: str | None) -> None:
        with self._store.read() as connection:
            epoch, latest = index_position(connection)
        with self._lock:
            if latest < self._position or epoch != self._epoch:  # The store was restored, or its vectors dropped.
                self._index, self._position, self._remembered = ProfileIndex(embedder_name), 0, {}
                self._guests = GuestProfiles(self._store, self._index, self._lock)
                self._epoch, self.misfits = epoch, False
            if embedder_name != self._embedder_name:
                self._index.calibrate(embedder_name, None)
                self._position = 0
        if self._only_for and not self._position:
            with self._store.read() as connection:
                ids = active_lesson_ids(connection, self._only_for)
            for batch in in_batches(list({*ids, *self._index.lessons}), LOAD_BATCH_LESSONS):
                self._load(batch)
            self._position = latest
        while self._position < latest:
            with self._store.read() as connection:
                changes = changes_since(connection, self._position, LOAD_BATCH_LESSONS)
            self._load([lesson_id for _, lesson_id in changes])
            self._position = changes[-1][0] if changes else latest

    def _load(self, ids: Sequence[str]) -> None:
        name = self._embedder_name
        with self._store.read() as connection:
            lessons, cues = get_lessons(connection, ids), own_cues(connection, ids)
            stored = {} if name is None else get_vectors(connection, name, ids, chain(*cues.values()))
            everyday = None
            if name is not None and stored and not self._index.calibration:
                everyday = read_calibration_vectors(connection, name)
        if everyday is not None:
            calibration = Calibration(everyday)
            with self._lock:
                self._index.calibrate(name, calibration)
        for lesson_id in ids:
            lesson, profiles = lessons.get(lesson_id), None
            if lesson and (lesson.status != "active" or (self._only_for and not self._only_for.receives(lesson))):
                lesson = None
            shared = self._guests.as_shared(lesson, cues.get(lesson_id, ()), stored) if lesson else None
            if lesson and not self._guests.is_loaded_as(lesson_id, shared):  # Most changes are a guest's thumb.
                held = self._index.lessons.get(lesson_id, ())  # Only the thread that loads changes this.
                profiles = lesson_profiles(lesson, cues.get(lesson_id, ()), stored, self._index.calibration, held)
            with self._lock:
                if lesson is None:
                    self._index.remove(lesson_id)
                elif profiles is not None:
                    self._index.put(lesson, profiles)
                self._guests.note_change(lesson_id, shared)
                self._remembered.pop(lesson_id, None)

    def lessons(self, connection: Connection, ids: Sequence[str]) -> dict[str, Lesson]:
        """As the store has them now. Memory serves only while the index has the store's latest change."""
        latest = latest_change(connection)
        with self._lock:
            current, remembered, changes = latest == self._position, self._remembered, self._index.changes
            found = {name: remembered[name] for name in ids if name in remembered} if current else {}
        if read := get_lessons(connection, [name for name in ids if name not in found]):
            with self._lock:
                if current and self._index.changes == changes:
                    remembered.update(read)
                    for name in list(remembered)[:-MAX_REMEMBERED_LESSONS]:
                        del remembered[name]
        return found | read

    @property
    def depends_on_place(self) -> bool:
        """Whether a user's groups or a chat's folder make a difference to what it gets."""
        return self._index.has_places

    def linked_to(self, lesson_id: str) -> Sequence[Lesson]:
        with self._lock:
            return self._index.linked.get(lesson_id, ())

    def always(self, actor: Actor) -> list[str]:
        """The ids of the `always` lessons that this actor receives."""
        audiences = actor.audiences
        with self._lock:
            return [
                lesson_id
                for lesson_id, (author, audience) in self._index.always.items()
                if audience in audiences or author == actor.person
            ]

    def has_lessons_for(self, actor: Actor) -> bool:
        with self._lock:
            return bool(len(self._index.visible(actor)))

    def _load_guest(self, user: str) -> None:
        self._guests.follow(user, None)
        if self._embed_now and self._guests.unembedded:
            name = self._embedder_name
            self._embed_now(self.make_vectors)
            self.refresh(name)
            self._guests.follow(user, None)

    def uses_vectors(self, actor: Actor) -> bool:
        """False if embedding this actor's prompt would change nothing."""
        with self._lock:
            columns = self._index.columns
            return bool((columns["embedded"] & ~columns["always"])[self._index.visible(actor)].any())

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
        """The lessons that this actor receives, best first. `vectors` are those of `texts_to_embed`."""
        if actor.person:
            self._load_guest(actor.person)
        passages = passages_of(prompt, attachments, earlier)
        fingerprints = [prompt_fingerprint(turn) for turn in (prompt, *earlier)]
        with self._lock:
            slots, calibration = self._index.visible(actor), self._index.calibration
            if not len(slots) or limit <= 0:
                return RankedLessons([], {})
            embedded, affinities = None, dict[str, float]()
            if vectors is not None and calibration:
                self.misfits = vectors.shape[1] != calibration.width
                embedded = None if self.misfits else embedded_prompt(vectors, calibration)
            if embedded and calibration and (asked := [at for at, one in enumerate(passages) if one.states_task]):
                affinities |= calibration.domains.affinities(embedded.vectors[asked])
            query = Query(passages, embedded, fingerprints)
            return RankedLessons(rank_profiles(self._index, slots, query, limit, floor), affinities)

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
