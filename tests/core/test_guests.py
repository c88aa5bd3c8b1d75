"""Users' cues on shared lessons are loaded for each user apart, and must match as if all were loaded at once."""

import random
from dataclasses import replace
from itertools import chain

import pytest
from sqlalchemy import event, select

from lessonbook import Lessonbook
from lessonbook.app import embedding, guests
from lessonbook.app.context import Context
from lessonbook.app.describing import handed_out
from lessonbook.app.embedding import embed_lessons, read_calibration_vectors
from lessonbook.app.lesson_index import LessonIndex
from lessonbook.matching.index import ProfileIndex
from lessonbook.matching.profiles import lesson_profiles
from lessonbook.matching.scoring import Calibration
from lessonbook.records.actors import OWNER, Audience, User
from lessonbook.records.lessons import EVERYONE, PRIVATE, Lesson
from lessonbook.records.limits import MAX_CUES, SECONDS_PER_DAY
from lessonbook.store import cues as cue_queries
from lessonbook.store import lessons as lesson_queries
from lessonbook.store.cues import add_cue, drop_cues, get_cues
from lessonbook.store.database import Store
from lessonbook.store.erasing import purge_lessons, purge_user_rows
from lessonbook.store.lessons import begin_epoch, find_lessons, get_lesson, mark_changed, save_lesson
from lessonbook.store.tables import CUES, VECTORS
from lessonbook.store.vectors import get_vectors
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


def loaded_whole(store, name, calibration):
    """An index in which every lesson was given all its cues at once."""
    index, profiles = LessonIndex(store), ProfileIndex(name)
    with store.read() as connection:
        lessons = find_lessons(connection, ["active"])
        ids = [lesson.id for lesson in lessons]
        cues = get_cues(connection, ids)
        stored = get_vectors(connection, name, ids, chain(*cues.values()))
    profiles.calibrate(name, calibration)
    for lesson in lessons:
        profiles.put(lesson, lesson_profiles(lesson, cues.get(lesson.id, ()), stored, calibration))
    index._index = profiles
    return index


def test_two_workers_match_as_with_all_cues_loaded_whatever_happens_to_the_store(store, monkeypatch):
    monkeypatch.setattr(guests, "MAX_ASKED_LESSONS", 1)
    rng, embedders = random.Random(1), [TermEmbedder(), TermEmbedder("other")]
    texts = ["Invoices for Acme are in EUR.", "Invoices for Globex are in USD.", "Slides have one chart."]
    prompts = [QUOTE, FRAUD, "Make an invoice for Acme", "bill Globex", "Slides on the roof"]
    actors = [User("ann"), User("bob", ("sales",)), BOB, CY, Audience("bob"), OWNER]
    workers, embedder, compared = [LessonIndex(store), LessonIndex(store)], embedders[0], 0
    calibrations = {}
    for one in embedders:
        embedding.calibrate_embedder(store, one, one.name)
        with store.read() as connection:
            calibrations[one] = Calibration(read_calibration_vectors(connection, one.name))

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
        index, whole = rng.choice(workers), loaded_whole(store, embedder.name, calibrations[embedder])
        index.refresh(embedder.name)
        for actor, prompt in zip(rng.sample(actors, 3), rng.sample(prompts, 3), strict=True):
            expected = ranking(whole, prompt, actor)
            matches = index.embed_and_rank(embedder, prompt, actor).matches
            assert {one.lesson_id: (one.relevance, one.vetoed, one.displaced) for one in matches} == expected
            compared += len(expected)
    assert compared > 200


@pytest.mark.parametrize("rater", ["user3", "ann"])
def test_a_thumb_makes_one_profile_for_its_rater_and_none_for_others(memory, monkeypatch, rater):
    index, embedder = popular(memory)
    for user in ("user0", rater):
        found(index, User(user), QUOTE, embedder)
    write(memory, add_cue, INVOICES.id, rater, "widen", QUOTE)
    embed_lessons(memory, embedder, [INVOICES.id])
    made = record_calls(monkeypatch, ProfileIndex, "put_profile")
    rows = record_calls(monkeypatch, cue_queries, "_cue_from_row")

    assert (found(index, User("user0"), QUOTE, embedder), len(made), len(rows)) == ([], 0, 2)
    assert (found(index, User(rater), QUOTE, embedder), len(made)) == ([INVOICES.id], 1)
    rows.clear()
    assert (found(index, User(rater), QUOTE, embedder), len(made), rows) == ([INVOICES.id], 1, [])


def test_a_thumb_on_a_private_lesson_makes_one_profile_and_keeps_the_others(memory, monkeypatch):
    lesson, index, embedder = replace(INVOICES, audience=PRIVATE), LessonIndex(memory), TermEmbedder()
    write(memory, save_lesson, lesson)
    for number in range(MAX_CUES):
        write(memory, add_cue, lesson.id, "ann", "widen", f"Invoice for order {number}")
    embed_lessons(memory, embedder)
    assert found(index, User("ann"), QUOTE, embedder) == []
    made = record_calls(monkeypatch, ProfileIndex, "put_profile")

    write(memory, add_cue, lesson.id, "ann", "widen", QUOTE)
    assert (found(index, User("ann"), QUOTE, embedder), len(made), index.lacks_vectors) == ([lesson.id], 1, True)
    write(memory, mark_changed, [lesson.id])
    assert (found(index, User("ann"), QUOTE, embedder), len(made), index.lacks_vectors) == ([lesson.id], 1, True)
    index.make_vectors(embedder)
    assert (found(index, User("ann"), QUOTE, embedder), len(made), index.lacks_vectors) == ([lesson.id], 2, False)
    assert len(index._index.visible(User("ann"))) == MAX_CUES + 1  # The oldest cue has made room.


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


def test_a_new_embedder_stores_a_popular_lessons_cues_edit_in_steps(memory, monkeypatch):
    popular(memory)
    monkeypatch.setattr(embedding, "EMBED_BATCH_CUES", 25)
    written, embedder = [], TermEmbedder("other")
    embedding.calibrate_embedder(memory, embedder, "other")

    @event.listens_for(memory._engine, "before_cursor_execute")
    def count(_connection, _cursor, statement, *_):
        if statement == "COMMIT":
            written.append("|")
        elif statement.startswith(f"INSERT INTO {VECTORS.name}"):
            written.append("v")

    embed_lessons(memory, embedder, [INVOICES.id])
    assert [len(part) for part in "".join(written).split("|")] == [1, 25, 25, 10, 0]


def test_a_guests_stale_vector_is_made_anew_and_the_index_knows_without_their_return(memory):
    index, embedder = popular(memory)
    with memory.write() as connection:
        connection.execute(VECTORS.update().where(VECTORS.c.part.in_(select(CUES.c.id))), {"digest": "old"})
        mark_changed(connection, [INVOICES.id])
    found(index, User("user0"), QUOTE, embedder)
    assert index.lacks_vectors

    index.make_vectors(embedder)
    index.refresh(embedder.name)
    assert (sorted(embedder.calls[-1]), index.lacks_vectors) == (["Invoice for order 0", "Invoice for order 1"], False)
    found(index, User("user0"), QUOTE, embedder)
    assert not index.lacks_vectors


def test_a_program_matches_a_guests_new_cue_by_meaning_at_once_and_reads_no_other_lesson(tmp_path, monkeypatch):
    with Lessonbook(tmp_path / "a.db", embedder=TermEmbedder()) as book:
        lesson = book.add_lesson("Amounts are in EUR.")
        book.add_lesson("Slides have one chart.")
        assert book.inject_for("bill", user="bob").lessons == ()
        write(book._session.context.store, add_cue, lesson.id, "bob", "widen", "invoice")
        rows = record_calls(monkeypatch, lesson_queries, "lesson_from_row")

        assert [one.id for one in book.inject_for("bill", user="bob").lessons] == [lesson.id]
        assert {row.id for (row,) in rows} == {lesson.id}
        assert book.inject_for("bill", user="cy").lessons == ()


def test_an_erased_users_profiles_leave_memory_and_an_absent_ones_come_back(memory, clock):
    index, embedder = popular(memory, raters=0)
    for user in (BOB, CY):
        for text in ("Count the sheep", "Water the fern", QUOTE):
            write(memory, add_cue, INVOICES.id, user.id, "widen", text)
        assert found(index, user, QUOTE, embedder) == [INVOICES.id]
    write(memory, purge_user_rows, "bob")
    clock.advance(SECONDS_PER_DAY + 1)

    for _ in range(3):
        found(index, User("dee"), QUOTE, embedder)

    assert sorted(key[1] for key in index._index.words.keys if key and len(key) == 3) == ["cy"]
    assert found(index, CY, QUOTE, embedder) == [INVOICES.id]
