"""Fills a store in bulk with many users, their lessons and their ratings."""

import random

from lessonbook.records.batches import in_batches
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.ratings import Given
from lessonbook.store.lessons import lesson_to_row, mark_changed
from lessonbook.store.recounting import recount_everyone
from lessonbook.store.replies import given_as_json
from lessonbook.store.tables import CUES, HISTORY, LESSONS, RATINGS, REPLIES, SIGNS, USES

MODELS = ("alpha", "beta", "gamma")
DOMAINS = ("general", "code", "writing", "math")
SHARED = 20
# Shared lessons that came with so large a share of all rated replies.
POPULAR = {"shared 0": 0.2, "shared 1": 0.02}
_DAYS = 29


def subject(lesson_id):
    """Four made-up words that only this lesson is about."""
    draw = random.Random(lesson_id)
    return " ".join("".join(draw.choices("bdfgklmnprstaeiou", k=7)) for _ in range(4))


def _lesson(name, user, at):
    times = dict.fromkeys(("created_at", "updated_at", "taught_at", "judged_since"), at)
    audience = PRIVATE if user else EVERYONE
    return Lesson(name, f"Mind the {subject(name)}.", user, audience, examples=(subject(name),), origin="form", **times)


def fill_crowd(store, users, lessons_each=20, ratings_each=50):
    """`user 3` has the lessons `user 3 0`, `user 3 1` and so on. A thumbs-up on a shared one left its prompt."""
    draw, start = random.Random(1), store.now() - _DAYS * 86_400
    names = [f"user {number}" for number in range(users)]
    lessons = [_lesson(f"shared {number}", None, start) for number in range(SHARED)]
    lessons += [_lesson(f"{user} {number}", user, start) for user in names for number in range(lessons_each)]
    rows = {table: [] for table in (REPLIES, RATINGS, SIGNS, CUES)}
    uses = dict.fromkeys((lesson.id for lesson in lessons), 0)
    for user in names:
        for number in range(ratings_each):
            shared = [name for name, share in POPULAR.items() if draw.random() < share]
            ids, up = [f"{user} {draw.randrange(lessons_each)}", *shared], draw.random() < 0.75
            reply, at = f"{user} reply {number}", start + draw.random() * _DAYS * 86_400
            whose = {"user_id": user, "chat_id": reply, "at": at}
            place = {"model": draw.choice(MODELS), "domain": draw.choice(DOMAINS)}
            given = given_as_json(tuple(Given(name, 0.8, "words") for name in ids))
            rows[REPLIES].append({**whose, **place, "id": reply, "given": given, "rated": True})
            blank = {"reason": "", "verdicts": {}, "feedback_id": "", "arm": "", "muted": []}
            rows[RATINGS].append({**whose, **blank, "reply_id": reply, "up": up, "counted": True})
            sign = {"id": f"rating:{reply}", "user_id": user, "at": at, "turn": 1, "kind": "", "reach": "reporters"}
            rows[SIGNS] += [{**sign, **place}] * up
            for name in ids:
                uses[name] += 1
            for name in shared * up:
                cue = {"id": f"{reply} {name}", "lesson_id": name, "user_id": user, "kind": "widen", "position": number}
                words = f"{subject(name)} {subject(reply)}"
                rows[CUES].append({**cue, "text": words, "chat_id": reply, "reply_id": reply})
    rows[LESSONS] = [lesson_to_row(lesson) for lesson in lessons]
    rows[USES] = [{"lesson_id": name, "uses": count} for name, count in uses.items() if count]
    first = {"position": 0, "at": start, "event": "taught"}
    rows[HISTORY] = [{**first, "lesson_id": one.id, "text": one.text, "private_to": one.user or ""} for one in lessons]
    with store.write() as connection:
        for table, listed in rows.items():
            for batch in in_batches(listed, 5_000):
                connection.execute(table.insert(), batch)
        mark_changed(connection, list(uses))
        connection.exec_driver_sql("ANALYZE" if not store.sqlite else "SELECT 1")
        recount_everyone(connection)
