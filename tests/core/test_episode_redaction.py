"""Credentials stay out of stored episodes."""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessonbook import DeterministicRun, Lessonbook, LimitError, Settings
from lessonbook.app.context import Context
from lessonbook.app.sources.exporting import export_data
from lessonbook.app.sources.importing import import_data
from lessonbook.records import episodes
from lessonbook.records.actors import OWNER
from lessonbook.records.privacy import JsonRedactor
from lessonbook.store.database import Store

KEY = "sk-proj-q7Zr2mXv9Lk4Tn8Bw3Yc"
GONE = "[redacted]"
LEAKY = {
    "task": f"Deploy with {KEY}",
    "outcome": "fail",
    "steps": [{"headers": {"Authorization": "opensesame"}}, f"export KEY={KEY}"],
    "notes": "DB_PASSWORD=opensesame failed",
    "tags": [KEY, KEY + "x", "ops"],
}


def redacted(value, **settings):
    return JsonRedactor(Settings(**settings), 30).value(value)


def test_every_part_of_an_episode_is_redacted_before_it_is_stored_or_embedded(target):
    seen = []

    class Watching:
        name = "watching"

        def embed(self, texts):
            seen.extend(texts)
            return [[len(text), 1.0] for text in texts]

    with Lessonbook(target, embedder=Watching()) as book:
        episode = book.remember(**LEAKY)
        assert book.recent() == [episode]
    assert episode.task == f"Deploy with {GONE}" and episode.task in seen and KEY not in str(seen)
    assert (episode.notes, episode.tags) == (f"DB_PASSWORD={GONE} failed", (GONE, "ops"))
    assert episode.steps == ({"headers": {"Authorization": GONE}}, f"export KEY={GONE}")


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        ({"password": "open sesame", "user": "ada"}, {"password": GONE, "user": "ada"}),
        ({"clientSecret": 1234, "X-Api-Key": "a"}, {"clientSecret": GONE, "X-Api-Key": GONE}),
        ({"credentials": {"ids": ["a", None], "ok": True}}, {"credentials": {"ids": [GONE, None], "ok": True}}),
        ({"name": "Cookie", "value": "a=b"}, {"name": "Cookie", "value": GONE}),
        (["mysql", "--password", "sesame", "shop"], ["mysql", "--password", GONE, "shop"]),
        ([["Authorization", "sesame"]], [["Authorization", GONE]]),
        ({KEY: 1, KEY + "x": 2}, {GONE: 1, f"{GONE} 2": 2}),
        ('{"token": 7, "pwd": "a\\"b", "n": 1}', json.dumps({"token": GONE, "pwd": GONE, "n": 1})),
        (f'{{"a": "{KEY}", "a": 1}}', f'{{"a": "{GONE}", "a": 1}}'),
        ('sent {"api_key": "sesame"} twice', f'sent {{"api_key": "{GONE}"}} twice'),
        ("word " * 20_000 + KEY + " word" * 20_000, "word " * 20_000 + GONE + " word" * 20_000),
    ],
    ids=range(11),
)
def test_a_secret_is_told_by_its_shape_or_its_name_and_the_json_keeps_its_shape(step, kept):
    assert redacted(step) == kept == redacted(kept)
    assert redacted(step, redact_credentials=False) == step


def test_what_is_no_secret_stays_as_it_was_and_a_manifest_still_repeats_its_run():
    run = DeterministicRun(7, freeze_time=1_800_000_000)
    steps = [
        run.manifest(),
        {"max_tokens": 100, "token": None, "password": "", "commit": "8caa4c8e" * 5, "fields": ["password", "email"]},
        ' {"a":1,  "b":"é"}\n',
        "[" * 5_000 + "]" * 5_000,
    ]
    with Lessonbook(":memory:") as book:
        stored = book.remember("Sample", "success", steps).steps
    assert list(stored) == steps and DeterministicRun.from_manifest(stored[0]).manifest() == run.manifest()


def shape_of(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return None if items is None else (type(value), [shape_of(item) for item in items])


WORDS = st.sampled_from(["password", "--token", "name", "value", KEY, KEY + "x", GONE, f"{GONE} 2", "pwd=a", ""])


@given(st.recursive(WORDS | st.integers() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)))
def test_no_entry_of_any_json_is_lost_and_no_key_survives(value):
    assert shape_of(redacted(value)) == shape_of(value) and KEY not in json.dumps(redacted(value))


def test_the_settings_of_prompts_apply():
    settings = Settings(redact_credentials=False, redact_emails=True, redact_patterns=r"CASE-\d+")
    with Lessonbook(":memory:", settings=settings) as book:
        episode = book.remember(f"Close CASE-12 with {KEY}", "fail", [{"to": "ann@example.org", "password": "a"}])
    assert (episode.task, episode.steps) == (f"Close {GONE} with {KEY}", ({"to": GONE, "password": "a"},))


def test_an_episode_that_cannot_be_redacted_in_time_is_refused(monkeypatch):
    monkeypatch.setattr(episodes, "_EPISODE_REDACTION_SECONDS", 0.05)
    with Lessonbook(":memory:", settings=Settings(redact_patterns="(a|aa)+$")) as book:
        with pytest.raises(LimitError, match="redact_patterns"):
            book.remember("Deploy", "fail", ["a" * 200 + "!"])
        assert book.recent() == []


def test_the_write_lock_is_free_while_an_episode_is_redacted(tmp_path, monkeypatch):
    path, plain, looks = tmp_path / "lessons.db", JsonRedactor.text, []

    def watched(redactor, text):
        with closing(sqlite3.connect(path, timeout=0)) as other:
            looks.append(other.execute("BEGIN IMMEDIATE"))
        return plain(redactor, text)

    with Lessonbook(path) as book:
        monkeypatch.setattr(JsonRedactor, "text", watched)
        book.remember(**LEAKY)
    assert looks


def copied(source, target):
    with closing(Store(source)) as old, closing(Store(target)) as new:
        data = "".join(export_data(Context(old), OWNER, "jsonl")).encode()
        import_data(Context(new), data, "export.jsonl", OWNER)
    with Lessonbook(target) as book:
        return book.recent()


def test_an_imported_episode_is_redacted_and_a_redacted_one_is_imported_as_it_is(tmp_path):
    with Lessonbook(tmp_path / "a.db", settings=Settings(redact_credentials=False)) as book:
        book.remember(**LEAKY)
        book.remember("pwd=a " * 666, "fail", notes="pwd=a " * 3_333, tags=["pwd=a " * 16])  # These grow too long.
    once = copied(tmp_path / "a.db", tmp_path / "b.db")
    assert len(once) == 2 and not any(secret in repr(once) for secret in (KEY, "opensesame", "pwd=a"))
    assert copied(tmp_path / "b.db", tmp_path / "c.db") == once
