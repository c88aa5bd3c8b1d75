"""Settings know which fields were given, since a book takes the others from its store."""

import pickle
from dataclasses import asdict, replace

import pytest

from lessonbook import Lessonbook, Settings
from lessonbook.store.meta import write_settings


def test_settings_are_equal_only_if_they_give_the_same_fields():
    assert Settings() != Settings(top_k=8)
    assert len({Settings(8), Settings(top_k=8), replace(Settings(), top_k=8), replace(Settings(top_k=8))}) == 1
    assert repr(replace(Settings(holdout=0.1), top_k=8)) == "Settings(top_k=8, holdout=0.1)"


def test_settings_can_be_pickled_and_made_from_their_fields():
    settings = Settings(top_k=8, redact_emails=True)
    assert pickle.loads(pickle.dumps(settings)) == settings
    assert asdict(Settings(**asdict(settings))) == asdict(settings)


@pytest.mark.parametrize(
    ("settings", "given"), [(Settings(), 1), (replace(Settings(), holdout=0.0), 1), (replace(Settings(), top_k=8), 2)]
)
def test_a_field_that_is_replaced_with_its_default_overrides_the_stores(target, store, settings, given):
    with store.write() as connection:
        write_settings(connection, Settings(top_k=1))
    with Lessonbook(target, settings=settings) as book:
        for text in ("Invoices are in EUR.", "Invoices need a number."):
            book.add_lesson(text, "Make an invoice")
        assert len(book.inject_for("Make an invoice").lessons) == given
