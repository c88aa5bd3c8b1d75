"""The translations of what people read in a chat."""

import ast
import re
from contextvars import copy_context
from pathlib import Path

import pytest

import lessonbook
from lessonbook.app.sharing.notices import _ADMIN_NOTICES, _AUTHOR_NOTICES
from lessonbook.openwebui.dialogs.form import _SCOPE_LABELS, _VERDICT_LABELS
from lessonbook.records.language import catalogue, say, speak
from lessonbook.records.ratings import REASONS

SOURCE = [ast.parse(path.read_text("utf-8")) for path in Path(lessonbook.__file__).parent.rglob("*.py")]
NODES = [node for tree in SOURCE for node in ast.walk(tree)]


def texts_in(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def test_the_catalogue_has_what_is_said_and_nothing_else():
    calls = (node for node in NODES if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "say")
    said = texts_in(node for call in calls for node in ast.walk(call.args[0]))
    tables = (_ADMIN_NOTICES, _AUTHOR_NOTICES, _SCOPE_LABELS, _VERDICT_LABELS, REASONS)

    assert said.union(*(table.values() for table in tables)) - catalogue().keys() == set()
    assert catalogue().keys() - texts_in(NODES) == set()


def test_each_entry_has_every_language_and_names_no_other_facts():
    for english, translations in catalogue().items():
        assert list(translations) == ["de", "es", "fr", "ru", "zh", "ja"]
        facts = set(re.findall(r"{.*?}", english))
        for words in translations.values():
            assert facts - {"{weekday}", "{kind}"} <= set(re.findall(r"{.*?}", words)) <= facts, words


@pytest.mark.parametrize(
    ("language", "count", "line"),
    [("de", 2, "Verwendete Lektionen: 2"), ("fi", 2, "Using 2 lessons"), ("", 1, "Using 1 lesson")],
)
def test_a_language_that_the_catalogue_lacks_gets_english(language, count, line):
    context = copy_context()
    context.run(speak, language)

    assert context.run(say, "Using {count} lesson(s)", count=count) == line


def test_a_persons_words_are_never_read_as_a_template():
    assert say("You wrote {lesson}", lesson="{count} box(s) {0}") == "You wrote {count} box(s) {0}"
