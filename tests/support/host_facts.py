"""What the functions on a real host have stored, and the lesson that most host tests teach."""

from contextlib import contextmanager

from sqlalchemy import select

from lessonbook.store.tables import LESSONS, RATINGS, REPLIES, VOTES

QUESTION = "Make an invoice for the Berlin customer"
LESSON = "Our invoices are in EUR, not USD."
REWORDED = "Please draft an invoice for our client in Hamburg"
UNRELATED = "Give me a recipe for pancakes"


def teach(user, lesson=LESSON, question=QUESTION, **fields):
    """Ask in a new chat and correct the reply. Returns the toast."""
    toast = user.teach(user.ask(question), lesson, **fields).toasts[0]
    assert toast.startswith("Lesson saved"), toast
    return toast


def lessons_of(user):
    query = select(LESSONS).where(LESSONS.c.user_id == user.id, LESSONS.c.status != "deleted")
    return user.host.rows(query.order_by(LESSONS.c.created_at))


def texts_of(user):
    return [lesson.text for lesson in lessons_of(user)]


def ratings_of(user):
    """{reply id: whether it was rated up}"""
    return dict(user.host.rows(select(RATINGS.c.reply_id, RATINGS.c.up).where(RATINGS.c.user_id == user.id)))


def rated_models(user):
    query = select(REPLIES.c.model).where(REPLIES.c.user_id == user.id, REPLIES.c.rated)
    return [model for (model,) in user.host.rows(query)]


def votes_on(user):
    """(lesson text, up) for each rating that counts for one of this user's lessons, whoever gave it."""
    query = select(LESSONS.c.text, VOTES.c.up).join(VOTES, VOTES.c.lesson_id == LESSONS.c.id)
    return [tuple(row) for row in user.host.rows(query.where(LESSONS.c.user_id == user.id))]


def is_stored(host, text):
    """Whether these words are anywhere in the store's files."""
    files = list(host.data_dir.glob("lessonbook.db*"))
    assert files
    return any(text.encode() in path.read_bytes() for path in files)


@contextmanager
def shared_lesson(host, text, trigger):
    """A lesson for everyone, for the length of a `with` block."""
    from lessonbook import Lessonbook

    with Lessonbook(host.store_target) as book:
        lesson = book.add_lesson(text, trigger=trigger)
        try:
            yield lesson
        finally:
            book.delete_lesson(lesson.id)
