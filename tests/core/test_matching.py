import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from lessonbook import Lessonbook
from lessonbook.app.injection.embedding import embed_lessons
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.errors import EmbedderError
from lessonbook.matching.passages import MAX_EMBEDDED_PASSAGES, MAX_PASSAGE_CHARS
from lessonbook.matching.terms import text_terms
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import EVERYONE, Lesson
from lessonbook.store.cues import add_cue, drop_cues
from lessonbook.store.database import Store
from lessonbook.store.lessons import save_lesson
from lessonbook.store.tables import CHANGES, CUES, LESSONS, VECTORS
from lessonbook.store.vectors import CALIBRATION_ID

ANN, BOB = User("ann"), User("bob")
INVOICES = Lesson("invoices", "Invoices are in EUR.", "ann")
REWORDING = "Please prepare an invoice for ACME for 3 days of consulting"


class TermEmbedder:
    """Sums a random vector per term, and knows that a bill is an invoice."""

    def __init__(self, name="terms", width=128):
        self.name, self.width, self.calls = name, width, []

    def embed(self, texts):
        self.calls.append(texts)
        terms = [text_terms(text.replace("bill", "invoice")) or {zlib.crc32(text.encode()): 1} for text in texts]
        return [sum(w * np.random.default_rng(t).normal(size=self.width) for t, w in row.items()) for row in terms]


@pytest.fixture
def memory():
    store = Store(":memory:")
    yield store
    store.close()


def put(store, lesson=INVOICES, trigger="Make an invoice"):
    with store.write() as connection:
        save_lesson(connection, lesson)
        add_cue(connection, lesson.id, lesson.user or "", "trigger", trigger)


def cue(store, user, kind, text):
    with store.write() as connection:
        add_cue(connection, INVOICES.id, user, kind, text)


def found(matcher, prompt, viewer=ANN, embedder=None, **message):
    matcher.refresh(embedder and embedder.name)
    matches = matcher.embed_and_rank(embedder, prompt, viewer, floor=0.5, **message).matches
    return [match.lesson_id for match in matches if not match.vetoed and not match.displaced]


@pytest.mark.parametrize(
    ("text", "trigger", "prompt"),
    [
        (INVOICES.text, "Make an invoice", REWORDING),
        (INVOICES.text, "", REWORDING),
        (
            "For date extraction, demand ISO-8601 and verify against source",
            "extraction: hallucinated dates",
            "extract dates from contract",
        ),
        ("发票日期用ISO格式", "", "提取发票日期"),
        ("Даты в счетах пиши в формате ISO", "", "Извлеки дату из счёта"),
        ("Les r\u00e9sum\u00e9s font une page", "", "Fais un re\u0301sume\u0301 de ce rapport"),
        (INVOICES.text, "Make an invoice", "The river rose slowly. " * 50_000 + "\nNow make the invoice."),
    ],
    ids=range(7),
)
def test_a_single_lesson_is_found_by_a_rewording_on_words_alone(memory, text, trigger, prompt):
    put(memory, replace(INVOICES, text=text), trigger)
    assert found(LessonIndex(memory), prompt) == ["invoices"]


@pytest.mark.parametrize(
    ("turns", "applies"),
    [
        (["shorter"], True),
        (["shorter", "thanks", "thanks, now in German"], True),
        (["and for March?"], True),
        (["make it more formal"], True),
        (["thanks"], False),
        (["hi, how are you?"], False),
        (["pancake recipe"], False),
        (["Now give me a pancake recipe"], False),
        (["And what is the capital of Peru?"], False),
        (["How do I bake bread?", "shorter"], False),
    ],
)
def test_for_a_single_prompt_a_lesson_follows_its_subject_and_stops_at_a_change(turns, applies):
    with Lessonbook(":memory:") as book:
        book.add_lesson(INVOICES.text, "Make an invoice")
        assert bool(book.inject_for(turns[-1], previous=[REWORDING, *turns[:-1]]).lessons) == applies


def test_a_document_pasted_into_the_trigger_is_not_the_subject(memory):
    document = "The supplier shall deliver the turbines to the harbour. Penalties accrue weekly after Easter. " * 2
    put(memory, replace(INVOICES, text="Flag liability caps."), f"Review this agreement for risks:\n{document}")
    assert found(LessonIndex(memory), "What are the risks in our lease agreement?") == ["invoices"]
    assert found(LessonIndex(memory), f"Translate into Dutch:\n{document}") == []


def test_a_lesson_reaches_only_its_audience(store):
    for name, audience in (("own", "private"), ("team", "group:sales"), ("all", EVERYONE)):
        put(store, replace(INVOICES, id=name, audience=audience, always=True))
    sights = [(ANN, "own team all"), (User("bob", ["sales"]), "team all"), (BOB, "all"), (OWNER, "all")]
    for viewer, names in sights:
        matcher = LessonIndex(store)
        assert set(found(matcher, REWORDING, viewer)) == set(matcher.always(viewer)) == set(names.split())


@pytest.mark.parametrize("embedder", [None, TermEmbedder()])
def test_cues_widen_and_narrow_a_lesson_for_their_user_alone_until_dropped(memory, embedder):
    put(memory, replace(INVOICES, audience=EVERYONE))
    matcher, quote, fraud = LessonIndex(memory), "Draw up a quotation for the roof", "Spot EUR invoice fraud"

    def reach(viewer):
        if embedder:
            embed_lessons(memory, embedder)
        return [bool(found(matcher, prompt, viewer, embedder)) for prompt in (quote, fraud, REWORDING)]

    assert reach(BOB) == [False, True, True]
    before = matcher.embed_and_rank(embedder, REWORDING, ANN).matches
    cue(memory, "bob", "widen", quote)
    cue(memory, "bob", "narrow", fraud)
    assert (reach(BOB), reach(ANN)) == ([True, False, True], [False, True, True])
    assert matcher.embed_and_rank(embedder, REWORDING, ANN).matches[0].relevance == pytest.approx(before[0].relevance)
    with memory.write() as connection:
        dropped = {cue.id for cue in drop_cues(connection, CUES.c.user_id == "bob")}
        assert dropped.isdisjoint(connection.scalars(select(VECTORS.c.part)))
    assert reach(BOB) == [False, True, True]


def test_the_index_follows_edits_pauses_and_a_restored_backup(store):
    matcher = LessonIndex(store)
    put(store, trigger="")
    assert found(matcher, REWORDING) == ["invoices"]
    put(store, replace(INVOICES, text="Slides have one chart."), "")
    assert (found(matcher, REWORDING), found(matcher, "Make slides")) == ([], ["invoices"])
    put(store, replace(INVOICES, status="paused"), "")
    assert found(matcher, REWORDING) == []
    put(store)
    assert found(matcher, REWORDING) == ["invoices"]
    with store.write() as connection:
        connection.execute(CHANGES.delete())
        connection.execute(LESSONS.delete())
    assert found(matcher, REWORDING) == []


def test_matching_carries_on_while_a_new_embedders_vectors_are_made(store):
    put(store)
    matcher, old, new = LessonIndex(store), TermEmbedder(), TermEmbedder("other", 96)
    assert (embed_lessons(store, old), embed_lessons(store, old)) == (1, 0)
    assert found(matcher, "bill ACME", embedder=old) == ["invoices"] and not matcher.lacks_vectors
    assert found(matcher, REWORDING, embedder=new) == ["invoices"] and matcher.lacks_vectors
    assert found(matcher, "bill ACME", embedder=new) == []
    embed_lessons(store, new)
    for embedder in (new, old):
        assert found(matcher, "bill ACME", embedder=embedder) == ["invoices"] and not matcher.lacks_vectors


@pytest.mark.parametrize("answer", [lambda _: 1 / 0, lambda _: None, lambda _: [[np.nan] * 128], lambda _: [[1, 2]]])
def test_words_take_over_from_a_broken_embedder(memory, answer):
    put(memory)
    embedder = TermEmbedder()
    embed_lessons(memory, embedder)
    embedder.embed = answer
    assert found(LessonIndex(memory), REWORDING, embedder=embedder) == ["invoices"]
    cue(memory, "ann", "widen", "a quotation")
    with pytest.raises(EmbedderError, match="terms"):
        embed_lessons(memory, embedder)


def test_words_decide_in_a_language_that_the_embedder_sees_as_all_alike(memory):
    class EnglishOnly(TermEmbedder):
        def embed(self, texts):
            return super().embed([text if text.isascii() else "unknown" for text in texts])

    put(memory, replace(INVOICES, text="Счета выставляем в евро"), "Выставь счёт")
    matcher, embedder = LessonIndex(memory), EnglishOnly()
    embed_lessons(memory, embedder)
    assert found(matcher, "Подготовь счёт для клиента", embedder=embedder) == ["invoices"]
    assert found(matcher, "Расскажи про пингвинов", embedder=embedder) == []


def test_the_embedder_is_called_once_with_little_text_and_only_when_it_can_matter(memory):
    put(memory)
    put(memory, Lesson("tone", "Be brief.", audience=EVERYONE, always=True), "")
    matcher, embedder = LessonIndex(memory), TermEmbedder()
    embed_lessons(memory, embedder)
    embedder.calls.clear()
    found(matcher, REWORDING, BOB, embedder)
    found(matcher, "thanks!", ANN, embedder)
    assert embedder.calls == []
    found(matcher, "".join(f"A long story, part {number}. " for number in range(40_000)), ANN, embedder)
    [texts] = embedder.calls
    assert len(texts) <= MAX_EMBEDDED_PASSAGES and max(map(len, texts)) <= MAX_PASSAGE_CHARS


def test_no_vector_is_written_for_text_that_changed_meanwhile(memory):
    class Interrupted(TermEmbedder):
        def embed(self, texts):
            if INVOICES.text in texts:
                put(memory, replace(INVOICES, text="Slides have one chart."), "")
            return super().embed(texts)

    put(memory, trigger="")
    assert embed_lessons(memory, Interrupted()) == 0
    with memory.read() as connection:
        assert connection.scalars(select(VECTORS.c.lesson_id)).all() == [CALIBRATION_ID]


def crowd(store, count=80):
    """More lessons than a shortlist holds."""
    for number in range(count):
        examples = (f"Tune organ pipe {number}", f"Polish bell {number}")
        put(store, Lesson(f"other{number}", f"Follow leaflet {number}.", "ann", examples=examples), "")


EITHER_WAY = pytest.mark.parametrize("embedder", [None, TermEmbedder(), TermEmbedder("odd", 95)])


def embedded(store, embedder):
    if embedder:
        embed_lessons(store, embedder)
    return LessonIndex(store)


@EITHER_WAY
def test_the_middle_of_a_pasted_or_attached_mail_is_matched(memory, embedder):
    put(memory)
    filler = [f"The river rose slowly past marker {number} during the night." for number in range(60)]
    mail = " ".join([*filler[:30], "Please make the invoice in EUR.", *filler[30:]])
    matcher = embedded(memory, embedder)
    assert found(matcher, f"Draft a reply:\n{mail}", embedder=embedder) == ["invoices"]
    for prompt in ("Draft a reply", "hi", ""):
        assert found(matcher, prompt, embedder=embedder, attachments=[mail]) == ["invoices"]
    assert found(matcher, "Draft a reply", embedder=embedder, attachments=[" ".join(filler)]) == []


@EITHER_WAY
@pytest.mark.parametrize("prompt", ["hi", "what is it?", "👍", "Ninahitaji ankara", "これは？", "Long story. " * 40])
def test_a_prompt_saved_as_an_example_gets_its_lesson_even_before_it_is_embedded(memory, embedder, prompt):
    put(memory)
    matcher = embedded(memory, embedder)
    assert found(matcher, prompt, embedder=embedder) == []
    put(memory, replace(INVOICES, examples=("Bill the client", prompt.strip())))
    assert found(matcher, prompt, embedder=embedder) == ["invoices"]
    embedded(memory, embedder)
    assert found(matcher, f" {prompt.upper()}", embedder=embedder) == ["invoices"]
    put(memory)
    assert found(matcher, prompt, embedder=embedder) == []


def test_a_long_trigger_gets_its_lesson_word_for_word_and_for_its_user_alone():
    prompt = "Review this agreement for risks:\n" + "The supplier shall deliver the turbines. " * 100
    with Lessonbook(":memory:") as book:
        lesson = book.add_lesson("Use British spelling.", prompt, user="ann")
        assert book.inject_for(prompt, user="ann").candidates[0].relevance > 0.95
        assert [given.id for given in book.inject_for(prompt, user="ann").lessons] == [lesson.id]
        assert book.inject_for(prompt, user="bob").lessons == ()


def test_did_not_apply_outweighs_an_example_only_on_that_very_prompt(memory):
    put(memory, replace(INVOICES, examples=("Spot invoice fraud", "Spot the fraud in an invoice")))
    cue(memory, "ann", "narrow", "Spot invoice fraud")
    assert found(LessonIndex(memory), "Spot invoice fraud") == []
    assert found(LessonIndex(memory), "Spot the fraud in an invoice") == ["invoices"]


@EITHER_WAY
def test_a_rewording_of_one_example_among_many_is_found_in_a_large_book(memory, embedder):
    crowd(memory)
    examples = (*(f"Make invoice {name} for a client" for name in "bcdefghjk"), "Chase the overdue retainer")
    put(memory, replace(INVOICES, examples=examples))
    assert found(embedded(memory, embedder), "our retainer is overdue", embedder=embedder) == ["invoices"]


@EITHER_WAY
def test_every_lesson_can_be_put_in_order(memory, embedder):
    crowd(memory)
    put(memory)
    for number in range(5):
        cue(memory, "ann", "widen", f"Invoice {number}")
    matcher = embedded(memory, embedder)
    matcher.refresh(embedder and embedder.name)
    matches = matcher.embed_and_rank(embedder, REWORDING, ANN, limit=10_000).matches
    assert len({match.lesson_id for match in matches}) == len(matches) == 81 and matches[0].lesson_id == "invoices"
    assert matches == sorted(matches, key=lambda match: -match.relevance)
    assert matcher.embed_and_rank(embedder, REWORDING, ANN, limit=2).matches == matches[:2]


@pytest.mark.parametrize("taught_on_its_name", [True, False])
@pytest.mark.parametrize(
    ("first", "second", "typed"),
    [
        ("UL-520", "UL-525", "ul525"),
        ("invoice2024", "invoice2025", "invoice2025"),
        ("Northwind Traders", "Northwick Traders", "northwick"),
        ("Room 12", "Room 14", "room 14"),
    ],
)
def test_of_two_like_lessons_only_the_one_that_the_prompt_names_is_given(first, second, typed, taught_on_its_name):
    with Lessonbook(":memory:") as book:
        lessons = [
            book.add_lesson(
                f"The door gasket for {name} is ordered in packs of {count}.",
                f"Order a door gasket for {name}" if taught_on_its_name else "Order a door gasket",
            ).id
            for name, count in ((second, 4), (first, 6))
        ]

        def given(prompt):
            return [lesson.id for lesson in book.inject_for(prompt).lessons]

        assert given(f"order the door gasket for {typed}") == lessons[:1]
        assert set(given("order the door gasket")) == set(given(f"door gasket for {first} and {typed}")) == set(lessons)


@pytest.mark.parametrize(
    "texts",
    [
        ("Invoices are in EUR.", "Invoices are in CHF."),
        ("Invoices for Acme need an order number.", "Invoices need a Stripe link."),
        ("Invoices for Acme are due in 30 days.", "Invoices are due in 30 days."),
    ],
)
def test_a_name_in_the_prompt_does_not_displace_a_rule_that_is_not_about_another_name(memory, texts):
    for text in texts:
        put(memory, Lesson(text, text, "ann"))
    assert set(found(LessonIndex(memory), "Make an invoice for Acme in EUR")) == set(texts)


def test_a_greeting_with_a_question_gets_the_lesson_taught_on_that_question():
    with Lessonbook(":memory:", embedder=TermEmbedder()) as book:
        lesson = book.add_lesson("Say that you are the Acme assistant.", "Who are you?")
        assert [given.id for given in book.inject_for("Hi, who are you?").lessons] == [lesson.id]
        assert book.inject_for("Hi, how are you?").lessons == ()


@EITHER_WAY
def test_other_peoples_private_lessons_change_no_relevance(memory, embedder):
    put(memory)
    before = embedded(memory, embedder)
    before.refresh(embedder and embedder.name)
    for number in range(40):
        put(memory, Lesson(str(number), f"Invoices for ACME have {number} pages.", "bob"))
    after = embedded(memory, embedder)
    after.refresh(embedder and embedder.name)
    [alone], [beside] = (index.embed_and_rank(embedder, REWORDING, ANN).matches for index in (before, after))
    assert beside.relevance == pytest.approx(alone.relevance)


def test_vectors_of_another_length_fall_back_to_words_and_are_rebuilt(memory):
    put(memory)
    matcher, wider = embedded(memory, TermEmbedder()), TermEmbedder(width=200)
    assert found(matcher, REWORDING, embedder=wider) == ["invoices"] and matcher.lacks_vectors
    matcher.make_vectors(wider)
    assert found(matcher, "bill ACME", embedder=wider) == ["invoices"] and not matcher.lacks_vectors


def test_threads_that_come_during_a_load_wait_for_it_and_get_every_lesson(memory):
    crowd(memory, 250)
    matcher = LessonIndex(memory)

    def count(_):
        matcher.refresh(None)
        return len(matcher.rank(REWORDING, ANN, limit=1_000).matches)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(count, range(8))) == {250}


def test_among_weak_matches_an_expanded_lesson_is_not_put_below_unrelated_terse_ones(memory):
    crowd(memory)
    examples = ("Chase the overdue retainer", "Charge the florist for March", "Total the consulting hours")
    put(memory, replace(INVOICES, examples=examples, near_misses=("Is a retainer a dental brace or a servant?",)))
    matcher, embedder = embedded(memory, TermEmbedder(width=1024)), TermEmbedder(width=1024)
    matcher.refresh(embedder.name)
    best = matcher.embed_and_rank(embedder, "Explain retainer to my niece at the zoo", ANN, limit=100).matches[0]
    assert best.lesson_id == "invoices" and best.relevance < 0.5


@pytest.mark.parametrize("embedder", [None, TermEmbedder()], ids=["words", "vectors"])
def test_did_not_apply_on_another_code_keeps_a_lesson_for_its_own_code(memory, embedder):
    put(memory, replace(INVOICES, text="Fault E71 on the winch means that the brake has failed."), "The brake failed")
    cue(memory, "ann", "narrow", "winch fault E17 what now")
    if embedder:
        embed_lessons(memory, embedder)
    index = LessonIndex(memory)
    assert not found(index, "winch fault E17 what now please", embedder=embedder)
    assert found(index, "winch fault E71 what now", embedder=embedder)
