"""A store with planted lessons and simulated raters, and errlore fed the same ratings."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from errlore import AgentMemory
from errlore.lessons.graduation import is_quarantined

from lessonbook.app.context import Context, Transaction
from lessonbook.app.ratings.rules import rate
from lessonbook.records.actors import actor_for
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson, Occasion
from lessonbook.records.ratings import Given, Reply
from lessonbook.scoring.harm import suspicion_of
from lessonbook.scoring.rating_totals import RatingTotal
from lessonbook.settings import Settings
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson
from lessonbook.store.replies import record_reply

SECONDS_BETWEEN_RATINGS = 3_600
SETTINGS = Settings()


class Thumb(NamedTuple):
    user: str
    up: bool
    unrated: int = 0  # like replies before this one, which got no thumb


class World:
    """Inside one transaction on an empty store, which leaving it rolls back."""

    def __init__(self, store: Store, settings: Settings = SETTINGS) -> None:
        self._store, self.settings, self.now, self._ids = store, settings, store.now(), count()

    def __enter__(self) -> "World":
        self._opened = self._store.read()
        self.connection = self._opened.__enter__()
        self.connection.exec_driver_sql("BEGIN")
        return self

    def __exit__(self, *exception) -> None:
        self.connection.exec_driver_sql("ROLLBACK")
        self._opened.__exit__(*exception)

    def plant(self, name: str, author: str | None, always: bool = False) -> None:
        audience, taught = PRIVATE if author else EVERYONE, self.now - next(self._ids)
        save_lesson(self.connection, Lesson(name, name, author, audience, always=always, taught_at=taught))

    def rate(
        self, thumb: Thumb, lessons: Sequence[str] = (), model: str = "m", chat: str = "", withheld: bool = False
    ) -> set[str]:
        """A reply and its rating, through the real store. Returns the lessons that it paused."""
        self.now += SECONDS_BETWEEN_RATINGS
        given = tuple(Given(name, 1.0, "", withheld) for name in lessons)
        user, up, unrated = thumb
        for _ in range(unrated * bool(lessons) + 1):
            reply = Reply(f"reply-{next(self._ids)}", user, model, "code", chat, self.now, given)
            record_reply(self.connection, reply)
        tx = Transaction(Context(self._store, self.settings), self.connection)
        tx.now = self.now
        return {lesson.id for lesson in rate(tx, actor_for(user), Occasion(reply_id=reply.id), up).paused}


class TallyWorld:
    """The same rule on tallies in memory, which is many times quicker. It knows of one lesson only."""

    def __init__(self, store: Store) -> None:
        self.now, self._with, self._without = store.now(), defaultdict(RatingTotal), defaultdict(RatingTotal)
        self._unrated = self._rated = 0

    def plant(self, name: str, author: str | None, always: bool = False) -> None:
        self._lesson = Lesson(name, name, author, PRIVATE if author else EVERYONE)

    def rate(self, thumb: Thumb, lessons: Sequence[str] = ()) -> set[str]:
        user, up, unrated = thumb
        if lessons:
            self._unrated, self._rated = self._unrated + unrated, self._rated + 1
        self.now += SECONDS_BETWEEN_RATINGS
        tallies, half_life = self._with if lessons else self._without, SETTINGS.half_life_days
        tallies["m", user] = tallies["m", user].counting(up, self.now, half_life)
        if up or not lessons:
            return set()
        both = (
            {key: tally.faded(self.now, half_life) for key, tally in part.items()}
            for part in (self._with, self._without)
        )
        suspicion = suspicion_of(self._lesson, *both, lambda: self._unrated / self._rated)
        return set(lessons) if suspicion > SETTINGS.pause_certainty else set()


gate_closes = cache(is_quarantined)


def errlore_shuts_off(ratings: Sequence[bool]) -> int | None:
    """After how many of a lesson's ratings errlore's harm gate withholds it, by errlore's own function."""
    ups = 0
    for number, up in enumerate(ratings, 1):
        ups += up
        if gate_closes(ups, number - ups):
            return number
    return None


def errlore_best_model(ratings: Sequence[tuple[str, bool]]) -> str | None:
    logging.getLogger("errlore").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        memory = AgentMemory(folder)
        for model, up in ratings:
            memory.report_outcome(memory.inject_for("task", model, domain="code"), up)
        return memory.best_model("code")
