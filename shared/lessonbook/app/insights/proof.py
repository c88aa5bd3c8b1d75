"""Whether lessons work: repeated mistakes, who follows what, and lessons in need of care.

An admin is told of all users, and anyone else of their own replies. Other people's private lessons are only counted.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise

from lessonbook.app.checks.violations import habits_of
from lessonbook.app.conflicts.settling import BookState, book_state
from lessonbook.app.context import Context, Transaction
from lessonbook.app.insights.summary import month_summary
from lessonbook.app.lessons.browse import LessonView, lesson_views
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.scoring.following import FollowRate, clear_leader, follow_rate
from lessonbook.store.lessons import get_lessons
from lessonbook.store.proof import Neglect, check_counts, corrections_since, neglected_lessons, repeats_since

PROOF_WEEKS = 12
PROOF_ROWS = 10
UNUSED_AFTER_DAYS = 14
_SECONDS_PER_WEEK = 7 * SECONDS_PER_DAY


@dataclass(frozen=True)
class Week:
    at: float  # when it began
    new: int  # corrections that became a lesson
    missed: int
    ignored: int


@dataclass(frozen=True)
class Repeated:
    lesson: Lesson
    missed: int
    ignored: int


@dataclass(frozen=True)
class Repeats:
    weeks: list[Week]
    lessons: list[Repeated]  # the most repeated
    unlisted: int  # repeats of lessons that are private or out of use, or for which there was no row


@dataclass(frozen=True)
class Followed:
    lesson: Lesson | None  # None stands for all private lessons of other people
    rates: dict[str, FollowRate]  # by model
    stressed_for: list[str]


@dataclass(frozen=True)
class Following:
    models: dict[str, FollowRate]
    leader: str | None
    lessons: list[Followed]  # the most broken first
    more: int  # lessons for which there was no row
    overruled: int
    unsure: int


@dataclass(frozen=True)
class Neglected:
    lessons: list[LessonView]
    total: int
    private: int


@dataclass(frozen=True)
class Proof:
    repeats: Repeats
    following: Following
    neglected: dict[Neglect, Neglected]
    book: BookState  # without its pairs
    check: str  # the valve
    summary: str


def _repeats(tx: Transaction, actor: Actor, since: float) -> Repeats:
    rows = repeats_since(tx.connection, actor, since)
    starts = [since + number * _SECONDS_PER_WEEK for number in range(PROOF_WEEKS)]
    new = [earlier - later for earlier, later in pairwise([*corrections_since(tx.connection, actor, starts), 0])]
    weekly = Counter((min(int((row.at - since) // _SECONDS_PER_WEEK), PROOF_WEEKS - 1), row.cause) for row in rows)
    weeks = [Week(at, new[week], weekly[week, "missed"], weekly[week, "ignored"]) for week, at in enumerate(starts)]
    causes = Counter((row.lesson_id, row.cause) for row in rows)
    most = dict(Counter(sorted(row.lesson_id for row in rows if row.shown)).most_common(PROOF_ROWS))
    lessons = get_lessons(tx.connection, list(most))
    listed = [Repeated(lessons[name], causes[name, "missed"], causes[name, "ignored"]) for name in most]
    return Repeats(weeks, listed, len(rows) - sum(most.values()))


def _following(tx: Transaction, actor: Actor, since: float) -> Following:
    rows = check_counts(tx.connection, actor, since)
    by_model: dict[str, list[tuple[int, int]]] = defaultdict(list)
    by_lesson: dict[str | None, dict[str, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    broken = Counter[str]()
    for row in sorted((row for row in rows if row.followed or row.broken), key=lambda row: (row.model, row.lesson_id)):
        by_model[row.model].append((row.followed, row.broken))
        if row.shown or (row.active and actor.is_admin):
            by_lesson[row.lesson_id if row.shown else None][row.model].append((row.followed, row.broken))
        if row.shown:
            broken[row.lesson_id] += row.broken

    def rates(counts: dict[str, list[tuple[int, int]]]) -> dict[str, FollowRate]:
        return {model: follow_rate(*map(sum, zip(*pairs, strict=True))) for model, pairs in counts.items()}

    ids, models = [name for name, _ in broken.most_common(2 * PROOF_ROWS)], rates(by_model)
    lessons, habits = get_lessons(tx.connection, ids), {model: habits_of(tx, model, ids) for model in models}
    listed = [
        Followed(lessons[name], rates(by_lesson[name]), [model for model in habits if name in habits[model]])
        for name in ids
    ]
    listed += [Followed(None, rates(by_lesson[None]), [])] if None in by_lesson else []
    overruled, unsure = sum(row.overruled for row in rows), sum(row.unsure for row in rows)
    return Following(models, clear_leader(models), listed, len(broken) - len(ids), overruled, unsure)


def _neglected(tx: Transaction, actor: Actor) -> dict[Neglect, Neglected]:
    unused_since = tx.now - UNUSED_AFTER_DAYS * SECONDS_PER_DAY
    found = neglected_lessons(tx.connection, actor, tx.now, unused_since, PROOF_ROWS)
    return {
        why: Neglected(lesson_views(tx, actor, lessons) if lessons else [], total, private)
        for why, (lessons, total, private) in found.items()
    }


def read_proof(context: Context, actor: Actor) -> Proof:
    with context.snapshot() as tx:
        since = tx.now - PROOF_WEEKS * _SECONDS_PER_WEEK
        neglected, book = _neglected(tx, actor), replace(book_state(tx, actor), pairs=[])
        figures = _repeats(tx, actor, since), _following(tx, actor, since), neglected, book
        return Proof(*figures, tx.settings.check, month_summary(tx, actor))
