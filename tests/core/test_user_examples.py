"""A user's cues on a shared lesson hold for that user alone, and are loaded at that user's own prompts."""

import random
from dataclasses import replace
from itertools import chain

import pytest
from sqlalchemy import select

from lessonbook import Lessonbook
from lessonbook.app.context import Context
from lessonbook.app.injection.embedding import embed_lessons
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.lessons.describing import handed_out
from lessonbook.records.actors import OWNER, Audience, User
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.store import cues as cue_queries
from lessonbook.store import lessons as lesson_queries
from lessonbook.store.cues import add_cue, drop_cues
from lessonbook.store.database import Store
from lessonbook.store.erasing import purge_lessons, purge_user_rows
from lessonbook.store.lessons import begin_epoch, get_lesson, mark_changed, save_lesson
from lessonbook.store.tables import CUES, VECTORS
from tests.core.test_matching import TermEmbedder

INVOICES = Lesson("invoices", "Invoices are in EUR.", "ann", EVERYONE, examples=("Make an invoice",))
QUOTE, FRAUD = "Draw up a quotation for the roof", "Spot invoice fraud"
BOB, CY = User("bob"), User("cy")


@pytest.fixture
def memory(clock):
    store = Store(":memory:", clock=clock)
    yield store
    store.close()


def record_calls(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def write(store, query, *arguments):
    with store.write() as connection:
        return query(connection, *arguments)


def popular(store, raters=30):
    """A shared lesson that each rater has rated up twice, and an index that has loaded it."""
    with store.write() as connection:
        save_lesson(connection, INVOICES)
        for number in range(2 * raters):
            add_cue(connection, INVOICES.id, f"user{number // 2}", "widen", f"Invoice for order {number}")
    embed_lessons(store, embedder := TermEmbedder())
    (index := LessonIndex(store)).refresh(embedder.name)
    return index, embedder


def found(index, actor, prompt, embedder=None, **options):
    index.refresh(embedder and embedder.name)
    matches = index.embed_and_rank(embedder, prompt, actor, floor=0.5, **options).matches
    return [match.lesson_id for match in matches if not match.vetoed]


def test_two_workers_match_as_a_fresh_one_whatever_happens_to_the_store(store):
    rng, embedders = random.Random(1), [TermEmbedder(), TermEmbedder("other")]
    texts = ["Invoices for Acme are in EUR.", "Invoices for Globex are in USD.", "Slides have one chart."]
    prompts = [QUOTE, FRAUD, "Make an invoice for Acme", "bill Globex", "Slides on the roof"]
    actors = [User("ann"), User("bob", ("sales",)), BOB, CY, Audience("bob"), OWNER]
    workers, embedder, compared = [LessonIndex(store), LessonIndex(store)], embedders[0], 0

    def ranking(index, prompt, actor):
        matches = index.embed_and_rank(embedder, prompt, actor).matches
        return {one.lesson_id: (pytest.approx(one.relevance, abs=1e-4), one.vetoed, one.displaced) for one in matches}

    for _ in range(120):
        name, user, draw = rng.choice("ab"), rng.choice(["ann", "bob", "bob", "cy", ""]), rng.random()
        with store.write() as connection:
            lesson = get_lesson(connection, name)
            if lesson is None or draw < 0.2:
                audience = rng.choice([EVERYONE, EVERYONE, "group:sales", PRIVATE])
                status = rng.choice(["active"] * 5 + ["paused"])
                words = rng.choice([(lesson or INVOICES).text, rng.choice(texts)])
                save_lesson(connection, replace(INVOICES, id=name, text=words, audience=audience, status=status))
            elif draw < 0.8:
                add_cue(connection, name, user, rng.choice(["trigger", "widen", "narrow"]), rng.choice(prompts))
            elif draw < 0.88:
                drop_cues(connection, (CUES.c.text == rng.choice(prompts)) & (CUES.c.user_id == user))
            elif draw < 0.92:
                purge_user_rows(connection, "bob")
            elif draw < 0.94:
                purge_lessons(connection, [name])
            elif draw < 0.96:
                begin_epoch(connection)
            else:
                embedder = embedders[embedder is embedders[0]]
        if rng.random() < 0.6:
            embed_lessons(store, embedder, ["a", "b"])
        index, whole = rng.choice(workers), LessonIndex(store)
        whole.refresh(embedder.name)
        index.refresh(embedder.name)
        for actor, prompt in zip(rng.sample(actors, 3), rng.sample(prompts, 3), strict=True):
            expected = ranking(whole, prompt, actor)
            matches = index.embed_and_rank(embedder, prompt, actor).matches
            assert {one.lesson_id: (one.relevance, one.vetoed, one.displaced) for one in matches} == expected
            compared += len(expected)
    assert compared > 200


def test_a_thumb_makes_other_users_chats_read_only_their_own_cues(memory, monkeypatch):
    index, embedder = popular(memory)
    write(memory, add_cue, INVOICES.id, "user3", "widen", QUOTE)
    embed_lessons(memory, embedder, [INVOICES.id])
    rows = record_calls(monkeypatch, cue_queries, "_cue_from_row")

    assert [found(index, User("user0"), QUOTE, embedder) for _ in range(2)] == [[], []]
    assert [row.user_id for (row,) in rows] == ["user0"] * 2
    assert found(index, User("user3"), QUOTE, embedder) == [INVOICES.id]


def test_an_erased_users_prompts_leave_memory_at_once(memory):
    index, embedder = popular(memory, raters=0)
    write(memory, add_cue, INVOICES.id, "bob", "widen", QUOTE)
    assert found(index, BOB, QUOTE, embedder) == [INVOICES.id]

    write(memory, purge_user_rows, "bob")
    index.refresh(embedder.name)

    assert [profile.further_prompts for profile in index._index.profiles.values()] == [()]


def test_a_first_prompt_and_a_description_read_only_that_users_cues(store, monkeypatch):
    _, embedder = popular(store)
    for user in ("user1", "user2"):
        write(store, add_cue, INVOICES.id, user, "trigger", f"{QUOTE} of {user}")
    rows = record_calls(monkeypatch, cue_queries, "_cue_from_row")

    assert found(LessonIndex(store), User("user1"), QUOTE, embedder) == [INVOICES.id]
    with Context(store).reading() as tx:
        assert handed_out(tx, User("user1"), INVOICES).triggers == (f"{QUOTE} of user1",)

    assert [row.user_id for (row,) in rows] == ["user1"] * 4


def test_embedding_after_a_thumb_reads_only_the_new_cue(store, monkeypatch):
    _, embedder = popular(store)
    write(store, add_cue, INVOICES.id, "bob", "widen", QUOTE)
    rows = record_calls(monkeypatch, cue_queries, "_cue_from_row")

    assert embed_lessons(store, embedder, [INVOICES.id]) == 1
    assert (embedder.calls[-1], {row.text for (row,) in rows}) == ([QUOTE], {QUOTE})


def test_a_users_stale_vector_is_made_anew_and_the_index_knows_without_their_return(memory):
    index, embedder = popular(memory)
    with memory.write() as connection:
        connection.execute(VECTORS.update().where(VECTORS.c.part.in_(select(CUES.c.id))), {"digest": "old"})
        mark_changed(connection, [INVOICES.id])
    found(index, User("user0"), QUOTE, embedder)
    assert index.lacks_vectors

    embedder.calls.clear()
    index.make_vectors(embedder)
    index.refresh(embedder.name)
    assert "Invoice for order 1" in chain(*embedder.calls) and not index.lacks_vectors
    found(index, User("user0"), QUOTE, embedder)
    assert not index.lacks_vectors


def test_a_program_matches_a_users_new_cue_by_meaning_at_once_and_reads_no_other_lesson(tmp_path, monkeypatch):
    with Lessonbook(tmp_path / "a.db", embedder=TermEmbedder()) as book:
        lesson = book.add_lesson("Amounts are in EUR.")
        book.add_lesson("Slides have one chart.")
        assert book.inject_for("bill", user="bob").lessons == ()
        write(book._session.context.store, add_cue, lesson.id, "bob", "widen", "invoice")
        rows = record_calls(monkeypatch, lesson_queries, "lesson_from_row")

        assert [one.id for one in book.inject_for("bill", user="bob").lessons] == [lesson.id]
        assert {row.id for (row,) in rows} == {lesson.id}
        assert book.inject_for("bill", user="cy").lessons == ()
