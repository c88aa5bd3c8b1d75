"""The index keeps the lessons that it last read, and must never hand out one that has changed."""

import pytest

from lessonbook import Lessonbook
from lessonbook.app.injection import lesson_index
from lessonbook.store.database import Store


@pytest.mark.parametrize("caught_up", [False, True])
def test_a_change_is_seen_whether_or_not_the_index_has_caught_up(tmp_path, caught_up):
    with Lessonbook(tmp_path / "a.db") as book:
        lesson, store = book.add_lesson("Invoices are in EUR."), Store(tmp_path / "a.db")
        index = lesson_index.LessonIndex(store)
        index.refresh(None)

        def read():
            with store.read() as connection:
                return index.lessons(connection, [lesson.id])[lesson.id]

        assert read() is read()
        for change, seen in (
            (lambda: book.edit_lesson(lesson, text="Invoices are in CHF."), ("Invoices are in CHF.", "active")),
            (lambda: book.pause_lesson(lesson), ("Invoices are in CHF.", "paused")),
        ):
            change()
            if caught_up:
                index.refresh(None)
            assert (read().text, read().status) == seen
        store.close()
