"""The lessons that a correction may contradict."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.app.context import Transaction
from lessonbook.matching.index import ProfileIndex, profile_of
from lessonbook.matching.passages import Passage
from lessonbook.matching.ranking import Query, rank_lessons, relevance_of
from lessonbook.matching.selection import Reader
from lessonbook.matching.terms import text_terms
from lessonbook.matching.typed_words import subject_words
from lessonbook.records.actors import Actor
from lessonbook.records.lessons import Lesson
from lessonbook.records.offers import Exchange
from lessonbook.records.scope import has_expired, holds_in
from lessonbook.store.lesson_list import lessons_with_most_words
from lessonbook.store.lessons import get_lessons, lessons_linked_to
from lessonbook.store.replies import get_reply
from lessonbook.tasks.noticing import MAX_COMPARED_LESSONS

_SEARCHED_WORDS = 12
_WORD_START_CHARS = 5
_RANKED_NEIGHBOURS = 100


def _had_by(tx: Transaction, actor: Actor, reply_ids: Sequence[str]) -> list[Lesson]:
    replies = filter(None, (get_reply(tx.connection, name, actor.account) for name in reply_ids if name))
    given = [one for reply in replies for one in reply.given if not one.withheld and one.placement != "book"]
    rows = get_lessons(tx.connection, [one.lesson_id for one in given])
    best = sorted(given, key=lambda one: -one.relevance)
    return sorted((rows[one.lesson_id] for one in best if one.lesson_id in rows), key=lambda lesson: lesson.always)


def _nearest(tx: Transaction, actor: Actor, exchange: Exchange) -> list[Lesson]:
    """By words, so that no transaction waits for an embedder. The reply counts too: it may repeat the old lesson."""
    text = "\n".join([exchange.message, exchange.request, exchange.reply[:500]])
    words = list(dict.fromkeys(word[:_WORD_START_CHARS] for word in subject_words(text)))[:_SEARCHED_WORDS]
    lessons, index = lessons_with_most_words(tx.connection, actor, words, _RANKED_NEIGHBOURS), ProfileIndex()
    for lesson in lessons:
        index.add(profile_of(replace(lesson, near_misses=()), (), {}, None))
    query = Query([text], [Passage(text, is_request=True, is_earlier=False)], [text_terms(text)], None, None)
    by_id, ranked = (
        {lesson.id: lesson for lesson in lessons},
        rank_lessons(index, index.rows_for(actor), query, len(lessons), 0),
    )
    return [by_id[one.lesson_id] for one in ranked if one.relevance > relevance_of(0) or by_id[one.lesson_id].always]


def lessons_to_compare(
    tx: Transaction, actor: Actor, exchange: Exchange, reply_ids: Sequence[str], project: str | None, own_id: str = ""
) -> list[Lesson]:
    """Those that the replies had, and the nearest others, as far as they hold for this actor in this project."""
    had, reader = (
        _had_by(tx, actor, reply_ids),
        Reader(
            actor,
            (),
            (),
            tx.settings,
            now=tx.now,
            projects=[project or ""],
            linked_to=lambda name: [
                one for one in lessons_linked_to(tx.connection, name) if one.status == "active" and one.id != own_id
            ],
        ),
    )
    found: dict[str, Lesson] = {}
    half = MAX_COMPARED_LESSONS // 2
    for lesson in (*had[:half], *_nearest(tx, actor, exchange)[:half], *had[half:]):
        holds = lesson.status == "active" and not has_expired(lesson, tx.now) and holds_in(lesson, reader.projects)
        if holds and actor.receives(lesson) and lesson.id != own_id and not reader.is_replaced(lesson):
            found[lesson.id] = lesson
    return list(found.values())[:MAX_COMPARED_LESSONS]
