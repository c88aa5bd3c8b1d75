"""The in-memory index of active lessons: keeps up with the store, and ranks lessons for a prompt."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from lessonbook.app.embedding import embed_lessons, embed_users_cues, forget_other_lengths, read_calibration_vectors
from lessonbook.app.guests import GuestProfiles
from lessonbook.errors import EmbedderError
from lessonbook.matching.domains import Affinities
from lessonbook.matching.exact import prompt_fingerprint
from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.passages import choose_passages, message_passages
from lessonbook.matching.profiles import lesson_profiles
from lessonbook.matching.ranking import Query, rank_profiles
from lessonbook.matching.scoring import Calibration, embedded_prompt
from lessonbook.matching.terms import Terms
from lessonbook.matching.vectors import embed_texts, has_zero_row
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
    lesson_ids_by_urgency,
)
from lessonbook.store.vectors import get_vectors

# With more, so many rows outlive young garbage collections that a load sets off a full one, which stalls the host.
LOAD_BATCH_LESSONS = 25
MAX_INLINE_CHANGES = 32
# So many of a waiting reader's lessons are loaded out of turn.
MAX_LOADED_AHEAD = 200
# A background load pauses this often, in seconds, so that an event loop never waits long for the interpreter.
LOAD_SLICE_SECONDS = 0.002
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
        self._waiting: deque[Actor] = deque(maxlen=256)  # whose chats have come during a long load
        self._lock = threading.Lock()  # guards the index, and is never held over a query or an embedder's call
        self._guests = GuestProfiles(store, self._index, self._lock)
        self._loading = threading.Lock()  # held by whichever thread is catching up
        self._failure: Exception | None = None  # of a background load, for the next refresh to raise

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

    def refresh(self, embedder_name: str | None, *, wait: float | None = None, first_for: Actor | None = None) -> bool:
        """Catch up with the store. False if that goes on in the background after `wait` seconds.

        A long load then turns to the lessons that `first_for` receives.
        """
        deadline = time.monotonic() + (wait or 0)
        if failure := self._failure:
            self._failure = None
            raise failure
        with self._store.read() as connection:
            epoch, latest = index_position(connection)
        if (epoch, latest, embedder_name) == (self._epoch, self._position, self._embedder_name):
            return True
        if first_for and not self._is_nearly_at(epoch, latest, embedder_name):
            self._waiting.append(first_for)
        if not self._loading.acquire(timeout=-1 if wait is None else max(wait, 0)):
            return False
        if wait is None or self._is_nearly_at(epoch, latest, embedder_name):
            try:
                self._catch_up(embedder_name, polite=False)
            finally:
                self._loading.release()
            return True
        loader = threading.Thread(target=self._load_behind, args=[embedder_name], name="lessonbook-load", daemon=True)
        try:
            loader.start()
        except RuntimeError:
            self._loading.release()
            raise
        loader.join(max(deadline - time.monotonic(), 0))
        return not loader.is_alive() and self._failure is None

    def _is_nearly_at(self, epoch: str | None, latest: int, embedder_name: str | None) -> bool:
        same = (epoch, embedder_name) == (self._epoch, self._embedder_name)
        return same and 0 <= latest - self._position <= MAX_INLINE_CHANGES

    def _load_behind(self, embedder_name: str | None) -> None:
        try:
            self._catch_up(embedder_name, polite=True)
        except Exception as error:
            self._failure = error
        finally:
            self._loading.release()

    def _catch_up(self, embedder_name: str | None, polite: bool) -> None:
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
                self._load(batch, polite)
            self._position = latest
        ahead: set[str] = set()
        while self._position < latest:
            self._load_for_waiting(ahead, polite)
            with self._store.read() as connection:
                changes = changes_since(connection, self._position, LOAD_BATCH_LESSONS)
            self._load([lesson_id for _, lesson_id in changes], polite)
            self._position = changes[-1][0] if changes else latest

    def _load_for_waiting(self, ahead: set[str], polite: bool) -> None:
        """A batch for each in turn, so that one large book holds up nobody. `ahead` has those that were loaded so."""
        queues: deque[Iterator[Sequence[str]]] = deque()
        while self._waiting or queues:
            if self._waiting:
                with self._store.read() as connection:
                    ids = lesson_ids_by_urgency(connection, self._waiting.popleft(), MAX_LOADED_AHEAD)
                queues.appendleft(iter(in_batches(ids, LOAD_BATCH_LESSONS)))
            if batch := next(queues[0], None):
                self._load([name for name in batch if name not in ahead], polite)
                ahead.update(batch)
                queues.rotate(-1)
            else:
                queues.popleft()

    def _load(self, ids: Sequence[str], polite: bool) -> None:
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
        rested = time.monotonic()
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
            if polite and time.monotonic() - rested > LOAD_SLICE_SECONDS:
                time.sleep(LOAD_SLICE_SECONDS / 10)
                rested = time.monotonic()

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

    def _load_guest(self, user: str, patience: float | None) -> None:
        self._guests.follow(user, patience)
        if self._embed_now and self._guests.unembedded:
            name = self._embedder_name
            self._embed_now(self.make_vectors)
            self.refresh(name)
            self._guests.follow(user, patience)

    def rank(
        self,
        prompt: str,
        actor: Actor,
        *,
        attachments: Sequence[str] = (),
        earlier: Sequence[str] = (),
        embedder: Embedder | None = None,
        limit: int = 20,
        floor: float = 0.0,
        patience: float | None = None,
    ) -> RankedLessons:
        """The lessons that this actor receives, best first: all of them, given a large `limit` and no `floor`.

        `attachments` holds the text of attached files. `earlier` holds earlier turns that are to be matched as well,
        because their lessons are not in the chat already. A mere greeting gets only lessons that have it as an example
        or trigger. Those of the actor's cues that take over `patience` seconds to load are left for their next prompt.
        """
        if actor.person:
            self._load_guest(actor.person, patience)
        with self._lock:
            index, changes, slots = self._index, self._index.changes, self._index.visible(actor)
            worth_embedding = index.columns["embedded"].take(slots)
            if floor > 0 and index.always:
                worth_embedding &= ~index.columns["always"].take(slots)
            calibration = index.calibration if embedder and embedder.name == self._embedder_name else None
        if not len(slots) or limit <= 0:
            return RankedLessons([], {})

        def peak_weights(terms: set[int]) -> Terms:
            with self._lock:
                return index.peak_weights(index.visible(actor), terms)

        passages, fingerprints = message_passages(prompt, attachments), [prompt_fingerprint(prompt)]
        for turn in earlier:
            passages += [passage._replace(carried=True) for passage in message_passages(turn)]
            fingerprints.append(prompt_fingerprint(turn))
        passages = choose_passages(passages, peak_weights)
        embedded, affinities = None, dict[str, float]()
        if embedder and calibration and passages and worth_embedding.any():
            with suppress(EmbedderError):
                vectors = embed_texts(embedder, [passage.text for passage in passages])
                self.misfits = vectors.shape[1] != calibration.width
                if vectors.shape[1] == calibration.width and not has_zero_row(vectors):
                    embedded = embedded_prompt(vectors, calibration)
        if embedded and calibration and (asked := [at for at, one in enumerate(passages) if one.states_task]):
            affinities |= calibration.domains.affinities(embedded.vectors[asked])
        with self._lock:  # The index may have changed while the embedder worked.
            if self._index is not index or index.changes != changes:
                slots = self._index.visible(actor)
            query = Query(passages, embedded if self._index.calibration is calibration else None, fingerprints)
            return RankedLessons(rank_profiles(self._index, slots, query, limit, floor), affinities)
