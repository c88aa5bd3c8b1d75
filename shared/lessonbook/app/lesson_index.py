"""The in-memory index of active lessons: keeps up with the store, and ranks lessons for a prompt."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from lessonbook.app.embedding import read_everyday_vectors
from lessonbook.errors import EmbedderError
from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.profiles import lesson_profiles
from lessonbook.matching.ranking import rank_profiles
from lessonbook.matching.scoring import Calibration
from lessonbook.matching.vectors import embed_texts
from lessonbook.matching.views import prompt_views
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
                profiles = lesson_profiles(lesson, cues.get(lesson_id, ()), stored)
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

    def rank(
        self,
        prompt: str,
        actor: Actor,
        *,
        previous: Sequence[str] = (),
        embedder: Embedder | None = None,
        limit: int = 20,
        floor: float = 0.0,
    ) -> list[Match]:
        """The lessons that this actor receives, best first. `previous` holds their earlier turns, oldest first."""
        with self._lock:
            slots = self._index.visible(actor)
            worth_embedding = self._index.columns["embedded"][slots]
            if floor > 0:
                worth_embedding &= ~self._index.columns["always"][slots]
            calibration = self._index.calibration if embedder and embedder.name == self._embedder_name else None
        views = prompt_views(prompt, previous) if len(slots) and limit > 0 else []
        if not views:
            return []
        queries = None
        if embedder and calibration and worth_embedding.any():
            with suppress(EmbedderError):
                queries = embed_texts(embedder, [view.text for view in views])
        with self._lock:  # The index may have changed while the embedder worked.
            index = self._index
            if index.calibration is not calibration or (queries is not None and len(queries.T) != len(index.vectors.T)):
                queries = None
            return rank_profiles(index, index.visible(actor), views, queries, limit, floor)
