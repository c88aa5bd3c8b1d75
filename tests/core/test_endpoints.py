"""OpenAIChat. What it shares with OpenAIEmbedder, such as the waits between tries, is in test_embedders.py."""

import threading

import pytest

from lessonbook import InvalidInputError, ModelError, OpenAIChat, OpenAIEmbedder
from tests.support.provider import Answer, Provider

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def provider():
    with Provider() as started:
        yield started


def test_a_busy_endpoint_is_asked_again(provider):
    provider.script(Answer("Slow down", status=429), "Hi")
    assert OpenAIChat("alpha", base_url=provider.url)(HELLO) == "Hi"
    assert [call.body for call in provider.calls] == [{"model": "alpha", "messages": HELLO}] * 2


@pytest.mark.parametrize(("status", "retries"), [(401, 2), (429, 0)])
def test_a_refusal_has_its_status_and_not_the_key(provider, status, retries):
    provider.script(Answer("No to made-up", status=status))
    with pytest.raises(ModelError, match=rf"alpha answered {status}.*No to \[key\]") as refused:
        OpenAIChat("alpha", base_url=provider.url, api_key="made-up", retries=retries)(HELLO)
    assert (refused.value.status, len(provider.calls)) == (status, 1)


def test_a_model_that_takes_too_long_is_given_up(provider):
    provider.script(Answer(hold=(hold := threading.Event())))
    with pytest.raises(ModelError, match=r"within 0\.1 s"):
        OpenAIChat("alpha", base_url=provider.url, timeout=0.1)(HELLO)
    hold.set()


@pytest.mark.parametrize(
    ("content", "text"), [(None, ""), ([{"type": "thinking"}, {"type": "text", "text": "Hi"}], "Hi")]
)
def test_the_answer_is_text_whatever_its_shape(provider, content, text):
    provider.script(Answer(content))
    assert OpenAIChat("alpha", base_url=provider.url)(HELLO) == text


@pytest.mark.parametrize("kind", [OpenAIChat, OpenAIEmbedder])
@pytest.mark.parametrize(
    "bad", [{"model": " "}, {"base_url": "v1"}, {"api_key": 7}, {"timeout": 0}, {"timeout": "soon"}, {"retries": -1}]
)
def test_a_bad_argument_is_named(kind, bad, provider):
    with pytest.raises(InvalidInputError, match=next(iter(bad))):
        kind(**{"model": "alpha", "base_url": provider.url, **bad})
