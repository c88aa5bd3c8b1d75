"""The in-memory index of active lessons: keeps up with the store, and ranks lessons for a prompt."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from lessonbook.app.embedding import read_everyday_vectors
from lessonbook.errors import EmbedderError
from lessonbook.matching.exact import prompt_fingerprint
from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.passages import choose_passages, message_passages
from lessonbook.matching.profiles import lesson_profiles
from lessonbook.matching.ranking import Query, rank_profiles
from lessonbook.matching.scoring import Calibration, embedded_prompt
from lessonbook.matching.terms import Terms
from lessonbook.matching.vectors import embed_texts
from lessonbook.records.actors import Actor
from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import Match
from lessonbook.records.models import Embedder
from lessonbook.store.cues import get_cues
from lessonbook.store.database import Store
from lessonbook.store.lessons import active_lesson_ids, changes_since, get_lessons, latest_change
from lessonbook.store.vectors import get_vectors

# With more, so many rows outlive young garbage collections that a load sets off a full one, which stalls the host.
LOAD_BATCH_LESSONS = 25
MAX_INLINE_CHANGES = 32
# A background load pauses this often, in seconds, so that an event loop never waits long for the interpreter.
LOAD_SLICE_SECONDS = 0.002


class LessonIndex:
    """Safe to share between threads. With `only_for`, it holds just what that actor receives."""

    def __init__(self, store: Store, *, only_for: Actor | None = None) -> None:
        self._store = store
        self._only_for = only_for
        self._index = ProfileIndex()
        self._embedder_name: str | None = None
        self._position = 0  # the last change that the index has
        self._lock = threading.Lock()  # guards the index, and is never held over a query or an embedder's call
        self._loading = threading.Lock()  # held by whichever thread is catching up
        self._failure: Exception | None = None  # of a background load, for the next refresh to raise

    @property
    def lacks_vectors(self) -> bool:
        return self._embedder_name is not None and bool(self._index.unembedded)

    def refresh(self, embedder_name: str | None, *, wait: float | None = None) -> bool:
        """Catch up with the store. False if that goes on in the background after `wait` seconds."""
        deadline = time.monotonic() + (wait or 0)
        if failure := self._failure:
            self._failure = None
            raise failure
        with self._store.read() as connection:
            latest = latest_change(connection)
        if (latest, embedder_name) == (self._position, self._embedder_name):
            return True
        if not self._loading.acquire(timeout=-1 if wait is None else max(wait, 0)):
            return False
        small = embedder_name == self._embedder_name and 0 <= latest - self._position <= MAX_INLINE_CHANGES
        if wait is None or small:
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

    def _load_behind(self, embedder_name: str | None) -> None:
        try:
            self._catch_up(embedder_name, polite=True)
        except Exception as error:
            self._failure = error
        finally:
            self._loading.release()

    def _catch_up(self, embedder_name: str | None, polite: bool) -> None:
        with self._store.read() as connection:
            latest = latest_change(connection)
        with self._lock:
            if latest < self._position:  # The store was restored from a backup.
                self._index, self._position = ProfileIndex(), 0
            if embedder_name != self._embedder_name:
                self._index.calibrate(None)
                self._position, self._embedder_name = 0, embedder_name
        if self._only_for and not self._position:
            with self._store.read() as connection:
                ids = active_lesson_ids(connection, self._only_for)
            for batch in in_batches(list({*ids, *self._index.slots}), LOAD_BATCH_LESSONS):
                self._load(batch, polite)
            self._position = latest
        while self._position < latest:
            with self._store.read() as connection:
                changes = changes_since(connection, self._position, LOAD_BATCH_LESSONS)
            self._load([lesson_id for _, lesson_id in changes], polite)
            self._position = changes[-1][0] if changes else latest

    def _load(self, ids: Sequence[str], polite: bool) -> None:
        name = self._embedder_name
        with self._store.read() as connection:
            lessons, cues = get_lessons(connection, ids), get_cues(connection, ids)
            stored = {} if name is None else get_vectors(connection, name, ids)
            everyday = None
            if name is not None and stored and not self._index.calibration:
                everyday = read_everyday_vectors(connection, name)
        if everyday is not None:
            calibration = Calibration(everyday)
            with self._lock:
                self._index.calibrate(calibration)
        rested = time.monotonic()
        for lesson_id in ids:
            lesson = lessons.get(lesson_id)
            if lesson and lesson.status == "active" and (not self._only_for or self._only_for.receives(lesson)):
                profiles = lesson_profiles(lesson, cues.get(lesson_id, ()), stored, self._index.calibration)
                with self._lock:
                    self._index.put(lesson, profiles)
            else:
                with self._lock:
                    self._index.remove(lesson_id)
            if polite and time.monotonic() - rested > LOAD_SLICE_SECONDS:
                time.sleep(LOAD_SLICE_SECONDS / 10)
                rested = time.monotonic()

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
    ) -> list[Match]:
        """The lessons that this actor receives, best first: all of them, given a large `limit` and no `floor`.

        `attachments` holds the text of attached files. `earlier` holds earlier turns that are to be matched as well,
        because their lessons are not in the chat already. A mere greeting gets only lessons that have it as an example
        or trigger.
        """
        with self._lock:
            index, changes, slots = self._index, self._index.changes, self._index.visible(actor)
            worth_embedding = index.columns["embedded"].take(slots)
            if floor > 0 and index.always:
                worth_embedding &= ~index.columns["always"].take(slots)
            calibration = index.calibration if embedder and embedder.name == self._embedder_name else None
        if not len(slots) or limit <= 0:
            return []

        def peak_weights(terms: set[int]) -> Terms:
            with self._lock:
                return index.peak_weights(index.visible(actor), terms)

        passages, fingerprints = message_passages(prompt, attachments), [prompt_fingerprint(prompt)]
        for turn in earlier:
            passages += [passage._replace(carried=True) for passage in message_passages(turn)]
            fingerprints.append(prompt_fingerprint(turn))
        passages = choose_passages(passages, peak_weights)
        embedded = None
        if embedder and calibration and passages and worth_embedding.any():
            with suppress(EmbedderError):
                vectors = embed_texts(embedder, [passage.text for passage in passages])
                embedded = embedded_prompt(vectors, calibration) if vectors.shape[1] == calibration.width else None
        with self._lock:  # The index may have changed while the embedder worked.
            if self._index is not index or index.changes != changes:
                slots = self._index.visible(actor)
            query = Query(passages, embedded if self._index.calibration is calibration else None, fingerprints)
            return rank_profiles(self._index, slots, query, limit, floor)
