import pytest

from lessonbook import InvalidInputError, Settings
from lessonbook.records.limits import MAX_CUE_CHARS
from lessonbook.records.privacy import redact

SECRET = "q7Zr2mXv9Lk4Tn8Bw3Yc"


@pytest.mark.parametrize(
    "text",
    [
        f"use sk-proj-{SECRET} here",
        f"GITHUB=ghp_{SECRET}",
        f"Authorization: Bearer {SECRET}",
        f"postgresql://app:{SECRET}@db/prod",
        f'{{"api_key": "{SECRET}"}}',
        f"DB_PASSWORD={SECRET}",
        f"my password is {SECRET}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
        f"the key {SECRET}{SECRET}",
    ],
)
def test_credentials_are_removed_unless_switched_off(text):
    assert SECRET not in redact(text, Settings()) and "[redacted]" in redact(text, Settings())
    assert redact(text, Settings(redact_credentials=False)) == text


@pytest.mark.parametrize(
    "text",
    [
        "How do I reset my password for the billing portal?",
        "The token limit is too low, and the bearer of bad news is me",
        "See https://example.org:8080/docs and mail ann@example.org",
        "Explain AbstractSingletonProxyFactoryBeanDefinition",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text, Settings()) == text


def test_addresses_and_an_admins_patterns_can_be_covered():
    settings = Settings(redact_emails=True, redact_patterns="CASE-\\d+\n\n")
    assert redact("Mail ann@example.org about CASE-12", settings) == "Mail [redacted] about [redacted]"
    with pytest.raises(InvalidInputError, match="not a regular expression"):
        redact("text", Settings(redact_patterns="("))


def test_a_key_at_the_cut_of_a_long_prompt_leaves_no_piece():
    for padding in range(MAX_CUE_CHARS // 2 - 30, MAX_CUE_CHARS // 2):
        kept = redact(f"{'.' * padding} sk-{SECRET} {'word ' * 500}", Settings())
        assert SECRET[:3] not in kept and len(kept) <= MAX_CUE_CHARS
