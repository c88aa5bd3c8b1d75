import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.matching.passages import (
    MAX_EMBEDDED_PASSAGES,
    MAX_EXAMINED_CHARS,
    MAX_PASSAGE_CHARS,
    message_passages,
    texts_to_embed,
)
from lessonbook.matching.small_talk import is_small_talk, subject_turn

FILLER = [f"The river rose slowly past marker {number} during the night." for number in range(20_000)]


@pytest.mark.parametrize("prompt", ["Draft an invoice for the florist", "Hello, draft the terms and conditions", "CI?"])
def test_a_short_prompt_is_one_passage(prompt):
    assert texts_to_embed(prompt) == [prompt]


def test_a_sentence_that_a_mail_program_wrapped_stays_whole():
    lines = ["We bought the blue armchair at your shop in the spring and would", "like to send it back."]
    assert " ".join(lines) in texts_to_embed("Reply to this:\n\n> " + "\n> ".join([*FILLER[:3], *lines]))


def test_of_a_long_mail_the_request_and_the_questions_are_embedded():
    question = "Is it too late to send it back?"
    mail = " ".join([*FILLER[:50], question, *FILLER[50:150]])
    assert {"Draft a reply:", question} <= set(texts_to_embed(f"Draft a reply:\n{mail}"))


def test_a_huge_file_leaves_room_for_a_small_one():
    passages = message_passages("Sum up", [" ".join(FILLER), "The invoice is overdue."])
    assert "The invoice is overdue." in [passage.text for passage in passages]
    assert sum(len(passage.text) for passage in passages) <= MAX_EXAMINED_CHARS


PIECES = st.lists(st.sampled_from(["\n", ". ", ", ", "?", "。", "> ", "- ", "\0", "x" * 400]) | st.text(), max_size=60)


@settings(max_examples=60, deadline=None)
@given(PIECES.map("".join), st.lists(PIECES.map("".join), max_size=3))
def test_any_message_stays_within_the_bounds(prompt, attachments):
    texts = texts_to_embed(prompt, attachments)
    assert len(texts) <= MAX_EMBEDDED_PASSAGES
    assert all(0 < len(text) <= MAX_PASSAGE_CHARS for text in texts)


@pytest.mark.parametrize("text", ["", "hi", "Thanks a lot!", "Good morning, how are you?", "danke", "谢谢", "👍"])
def test_a_greeting_or_thanks_is_small_talk(text):
    assert is_small_talk(text) and texts_to_embed(text) == []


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
