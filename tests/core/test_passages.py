import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.matching.passages import (
    MAX_EMBEDDED_CHARS,
    MAX_EXAMINED_CHARS,
    MAX_PASSAGE_CHARS,
    MAX_PASSAGES,
    MAX_SHORT_PROMPT_PASSAGES,
    choose_passages,
    message_passages,
)
from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.terms import text_terms
from lessonbook.matching.views import subject_turn

FILLER = [f"The river rose slowly past marker {number} during the night." for number in range(20_000)]


def chosen(prompt, attachments=(), known=""):
    passages = choose_passages(message_passages(prompt, attachments), lambda _: text_terms(known))
    return [passage.text for passage in passages]


@pytest.mark.parametrize("prompt", ["Draft an invoice for the florist", "Hello, draft the terms and conditions", "CI?"])
def test_a_short_prompt_is_one_passage(prompt):
    assert chosen(prompt) == [prompt]


def test_a_short_list_is_only_a_few_passages():
    assert len(chosen("eggs, flour, sugar, butter, milk, yeast, salt, raisins")) == MAX_SHORT_PROMPT_PASSAGES


@pytest.mark.parametrize("between", [", ", "; ", "\n- ", "\n"])
def test_each_topic_of_a_list_is_a_passage(between):
    topics = ["the parts order", "my hotel claim", "the final invoice"]
    assert set(topics) <= set(chosen(between.join(["Close my job", *topics])))


def test_a_sentence_that_a_mail_program_wrapped_stays_whole():
    lines = ["We bought the blue armchair at your shop in the spring and would", "like to send it back."]
    assert " ".join(lines) in chosen("Reply to this:\n\n> " + "\n> ".join(lines))


def test_beyond_the_bound_the_request_questions_and_words_of_lessons_are_kept():
    question, known = "Is it too late to send it back?", "Our invoice is overdue."
    mail = " ".join([*FILLER[:50], question, *FILLER[50:100], known, *FILLER[100:150]])
    assert {"Draft a reply:", question, known} <= set(chosen(f"Draft a reply:\n{mail}", known="invoice"))


def test_a_question_deep_in_a_huge_text_is_examined():
    question = "Is it too late to send it back?"
    passages = message_passages(" ".join([*FILLER[:7_777], question, *FILLER[7_777:]]))
    assert question in [passage.text for passage in passages]
    assert sum(len(passage.text) for passage in passages) <= MAX_EXAMINED_CHARS


def test_a_huge_file_leaves_room_for_a_small_one():
    assert "The invoice is overdue." in chosen("Sum up", [" ".join(FILLER), "The invoice is overdue."], "invoice")


PIECES = st.lists(st.sampled_from(["\n", ". ", ", ", "?", "。", "> ", "- ", "\0", "x" * 400]) | st.text(), max_size=60)


@settings(max_examples=60, deadline=None)
@given(PIECES.map("".join), st.lists(PIECES.map("".join), max_size=3))
def test_any_message_stays_within_the_bounds(prompt, attachments):
    texts = chosen(prompt, attachments)
    assert len(texts) <= MAX_PASSAGES and sum(map(len, texts)) <= MAX_EMBEDDED_CHARS
    assert all(0 < len(text) <= MAX_PASSAGE_CHARS for text in texts)


@pytest.mark.parametrize("text", ["", "hi", "Thanks a lot!", "Good morning, how are you?", "danke", "谢谢", "👍"])
def test_a_greeting_or_thanks_is_small_talk(text):
    assert is_small_talk(text) and chosen(text) == []


@pytest.mark.parametrize("text", ["hi, I need an invoice", "thanks, do it again", "Hi, and the CI?", "shorter"])
def test_a_greeting_with_a_request_is_not_small_talk(text):
    assert not is_small_talk(text)


@pytest.mark.parametrize(
    ("prompt", "subject"),
    [
        ("shorter", "Draft an invoice"),
        ("and for March?", "Draft an invoice"),
        ("same for Acme Corp", "Draft an invoice"),
        ("thanks", None),
        ("Now give me a pancake recipe", None),
    ],
)
def test_a_prompt_without_a_subject_takes_the_latest_turn_that_has_one(prompt, subject):
    assert subject_turn(prompt, ["Plan a picnic", "Draft an invoice", "thanks", "more formal"]) == subject
