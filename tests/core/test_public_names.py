"""What is public has to keep working, so a change to it must be deliberate, and documented."""

import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import lessonbook

MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
NAMES = """
AsyncLessonbook OpenAIChat
Candidate DeterministicRun Draft Embedder EmbedderError Episode Injection InvalidInputError KnownIssue Lesson Lessonbook
LessonbookError Lift LimitError LocalEmbedder ModelError NotAllowedError NotFoundError OpenAIEmbedder Replay Settings
StoreError StoreTooNewError Trial Trust __version__ seed_everything
"""
SIGNATURES = """
DeterministicRun(seed=None, freeze_time=None)
  from_manifest(manifest)
  manifest()
Lessonbook(store='lessons.db', *, embedder=None, clock=None, chat=None, settings=None, max_episodes=None, create=True)
  close()
  add_lesson(text, trigger=None, *, user=None, when=None, examples=None, near_misses=None, always=False, models=None,
    until=None, project=None, replaces=None, allow_credential=False)
  add_lessons(lessons, *, user=None, allow_credential=False)
  learn_from(messages, *, user=None)
  edit_lesson(lesson, *, allow_credential=False, **changes)
  pause_lesson(lesson)
  restore_lesson(lesson)
  delete_lesson(lesson, *, user=None)
  propose_lesson(lesson, *, user)
  lessons()
  search(query, limit=5, *, user=None, previous=None)
  inject_for(prompt, model=None, *, user=None, domain=None, previous=None, top_k=None, record=True, project=None,
    tools=None)
  inject_into(messages, model=None, *, user=None, project=None, whole_book=False, tools=None, context_window=None)
  report_outcome(injection, success, *, reason=None, verdicts=None, prompt=None, user=None)
  check_reply(injection, prompt, reply)
  replay(chat, model, *, lesson=None, user=None, resume=False)
  log_error(model, domain, error, *, user=None, project=None, call=None)
  fixes_for(error, *, user=None)
  resolve(error, resolution='', lesson=None, *, user=None)
  known_issues()
  trust(model=None, domain=None)
  best_model(domain=None, *, among=None)
  lift()
  remember(task, outcome, steps=None, notes=None, tags=None, *, user=None)
  recall(query, limit=5, *, user=None, outcome=None, min_score=0.3)
  tried_before(task, limit=3, *, user=None)
  recent(limit=10, *, user=None, outcome=None)
  forget(episode, *, user=None)
  stats(*, user=None)
LocalEmbedder(model='sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2', *, prefix='')
  embed(texts, /)
OpenAIChat(model, *, base_url=None, api_key=None, timeout=600.0, retries=2)
OpenAIEmbedder(model, *, base_url=None, api_key=None, timeout=30.0, retries=2, batch_size=64)
  embed(texts, /)
seed_everything(seed)
"""
# A record may gain fields, but not lose these.
FIELDS = {
    "Candidate": "lesson relevance used withheld why",
    "Draft": "text trigger always until project replaces",
    "Episode": "id task outcome steps notes tags user created_at score",
    "Injection": "id text lessons known_issues candidates model domain",
    "KnownIssue": "model domain kind count advice",
    "Lesson": "id text user shared status when examples near_misses triggers always models confidence uses ups downs",
    "Lift": "effect low high given withheld summary",
    "Replay": "lesson_id model trials judge result",
    "Trial": "kind prompt answer right",
    "Settings": "top_k min_relevance min_confidence pause_certainty max_chars half_life_days holdout",
    "Trust": "model domain estimate low high count",
}


def bare_signature(function):
    listed = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in listed if each.name != "self"])


def public_calls():
    for name in lessonbook.__all__:
        value = getattr(lessonbook, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        # test_async_book.py holds AsyncLessonbook's calls to Lessonbook's.
        if callable(value) and not is_error and name not in (*FIELDS, "Embedder", "AsyncLessonbook"):
            yield name, bare_signature(value)
            for method in vars(value):
                if not method.startswith("_"):
                    yield f"  {method}", bare_signature(getattr(value, method))


def test_the_public_names_are_these():
    exported = {name for name in dir(lessonbook) if getattr(lessonbook, name)}
    assert set(lessonbook.__all__) == exported == set(NAMES.split())
    assert not hasattr(lessonbook, "Session")


def test_the_public_signatures_are_these():
    pinned = re.sub(r"\n {4}", " ", SIGNATURES).strip().splitlines()
    assert [f"{name}{signature}" for name, signature in public_calls()] == pinned


@pytest.mark.parametrize("name", FIELDS)
def test_a_record_is_frozen_and_keeps_its_fields(name):
    record = getattr(lessonbook, name)
    assert record.__dataclass_params__.frozen
    assert set(FIELDS[name].split()) <= {field.name for field in dataclasses.fields(record)} | set(vars(record))


def test_every_public_error_is_one_of_ours():
    errors = [getattr(lessonbook, name) for name in lessonbook.__all__ if name.endswith("Error")]
    assert all(issubclass(error, lessonbook.LessonbookError) for error in errors)


@pytest.mark.parametrize(
    ("error", "base"),
    [
        (lessonbook.InvalidInputError, ValueError),
        (lessonbook.LimitError, lessonbook.InvalidInputError),
        (lessonbook.NotFoundError, LookupError),
        (lessonbook.StoreTooNewError, lessonbook.StoreError),
    ],
)
def test_an_error_is_caught_as_the_manual_says(error, base):
    assert issubclass(error, base)


def test_the_manual_has_every_public_name_and_every_call_with_its_arguments():
    assert [name for name in lessonbook.__all__ if not re.search(f"`{name}[`(]", MANUAL)] == []
    calls = [f"`{name.strip()}({', '.join(signature.parameters)})`" for name, signature in public_calls()]
    assert [call for call in calls if call not in MANUAL] == []
