"""Keeps credentials, and whatever else an admin names, out of what we store and what we send to task models."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import regex

from lessonbook.errors import InvalidInputError, ModelError
from lessonbook.records.limits import MAX_CUE_CHARS
from lessonbook.records.models import ModelRequest
from lessonbook.records.text import clipped
from lessonbook.settings import Settings

REDACTED = "[redacted]"
TRIGGER_DROPPED = (
    "Its prompt was not kept, because redacting it took too long, so the lesson may match less well."
    " An admin should check redact_patterns."
)

_SECRET_NAME = r"(?:pass(?:word|wd|wort|phrase)|pwd|secret|token|(?:api|access|private|secret|account)[ _-]?key|密码)"
# `\K` keeps what stands before it, so that "password: ..." still says what the prompt was about.
_CREDENTIALS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)",
    r"(?:\b|(?<=\\[nt]))(?:[spr]k|gh[pousr]|github_pat|glpat|hf|xox[a-z]|xapp|npm|pypi|gsk|whsec)[-_][\w-]{16,}",
    r"\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(?i)\b(?:bearer|authorization\W{1,4}basic) +\K(?=\S*[\d=]|\S{20})[\w.~+/=-]{8,}",
    r"://[^\s:/@]*:\K[^\s/]+(?=@)",
    rf"""(?i){_SECRET_NAME}["']? ?[:=：] ?(?:"\K[^"\n]+(?=")|'\K[^'\n]+(?=')|\K[^\s&]+)""",
    rf"(?i){_SECRET_NAME} (?:is |ist )?\K(?=\S*[\d_@#$%])\S{{6,}}",
    r"(?i)\bmy pass(?:word|phrase) is \K\S+",
    r"(?<![\w+])(?=[A-Za-z+]*\d)(?=[\da-z+]*[A-Z])(?=[\dA-Z+]*[a-z])[A-Za-z\d+]{32,}",
)
# A command's argument, unless it is a variable, the next option, or a sentence's next word: "--token is required".
_SECRET_ARGUMENT = (
    r"""(?:"\K(?!\$)[^"\n]+(?=")|'\K[^'\n]+(?=')"""
    r"""|\K(?![-$<>]|(?:is|was|must|and|or|to|flag|option|argument)\s)[^\s"'`;&|]+)"""
)
_SAME_COMMAND = r"(?= )(?:\\\n|[^\n|;&]){0,500}?(?<=\s)"
# A short option such as -p holds a password only for some programs.
_CREDENTIALS_IN_COMMANDS = (
    rf"(?i)(?<!\S)--?(?!no-)[\w-]{{0,40}}(?:{_SECRET_NAME}|storepass|keypass) +{_SECRET_ARGUMENT}",
    rf"(?:_KEY|_KEY_BASE|_PASS|_PW|_PAT|_AUTH|_CREDENTIALS?)={_SECRET_ARGUMENT}",
    rf"\b(?:mysql|mariadb)[\w-]*{_SAME_COMMAND}-p{_SECRET_ARGUMENT}",
    rf"\b(?:sshpass|login|mongo\w*){_SAME_COMMAND}-p *{_SECRET_ARGUMENT}",
    rf"\b(?:redis-cli{_SAME_COMMAND}-a|sqlcmd{_SAME_COMMAND}-P|curl{_SAME_COMMAND}(?:-b|--cookie)) +{_SECRET_ARGUMENT}",
    rf"""\bcurl{_SAME_COMMAND}(?:-[a-zA-Z]*?[uU]|--user) *["']?[^\s:"']*:{_SECRET_ARGUMENT}""",
    rf"(?:-pass(?:in|out)? pass:|\b(?:aws_secret_access_key|_authToken) +){_SECRET_ARGUMENT}",
    rf"""\becho (?:-n )?{_SECRET_ARGUMENT}(?=["']? *\|[^\n|;&]{{0,200}}(?:--password-stdin|--with-token|sudo -S))""",
    r"""(?i)(?:(?<=["'])|-H )(?:(?:proxy-)?authorization|cookie|x-[\w-]{0,40}(?:key|auth))["']?: *["']?"""
    r"""(?:(?:bearer|basic|token) +)?+\K(?!\$)[^"'\n]+""",
    r"(?i)[?&](?:key|sig|(?:x-amz-)?signature)=\K[\w%+/=.~-]+",
    r"(?:https?://\K[\w-]{20,}|://[\w.-]+:(?!\d+/)\K[\w+/=]+)(?=@)",
)
_SECRET_HEADER = r"(?:authorization|cookie|x-api-key)"
# In JSON, the name that stands before a value: a key, or in a list a command's option or a header.
_SECRET_KEY = regex.compile(rf"(?i)(?:{_SECRET_NAME}|{_SECRET_HEADER}|passwords|secrets|credentials?|api.?keys)$")
_SECRET_ITEM = regex.compile(rf"(?i)--?[\w-]{{0,40}}{_SECRET_NAME}|(?:proxy-|set-)?{_SECRET_HEADER}")
_JSON_STRING = regex.compile(r'''"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"''')
# A variable, a placeholder, or code that looks a secret up.
_STANDS_FOR_SECRET = regex.compile(r"""[`'"]*(?:[<{%…[]|\$[{(]|\$[A-Za-z_]+(?!\w)|[A-Za-z_.]+[(\[]['"])""")
_EMAIL_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_QUOTABLE_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)


def own_patterns(lines: str) -> list[str]:
    """An admin's regular expressions, one per line."""
    patterns = [line.strip() for line in lines.splitlines() if line.strip()]
    for pattern in patterns:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise InvalidInputError(f"redact_patterns: {pattern!r} is not a regular expression: {error}.") from None
    return patterns


def _patterns_in_force(settings: Settings) -> list[str]:
    return [
        *(_CREDENTIALS + _CREDENTIALS_IN_COMMANDS if settings.redact_credentials else ()),
        *([_EMAIL_ADDRESS] if settings.redact_emails else ()),
        *own_patterns(settings.redact_patterns),
    ]


def _without_secrets(text: str, settings: Settings, again: bool = False) -> str:
    """Raises TimeoutError. With `again`, what follows an earlier redaction stays, such as a closing quote."""

    def mask(secret: regex.Match[str]) -> str:
        return secret[0] if again and secret[0].startswith(REDACTED) else REDACTED

    for pattern in _patterns_in_force(settings):
        text = regex.sub(pattern, mask, text, timeout=0.5)
    return text


def redact(text: str, settings: Settings) -> str:
    """What we may store of a prompt or an error: its two ends, without secrets. Blank if that takes too long.

    An admin's pattern can be slow, so never call this under the write lock.
    """
    # Cut roughly first to bound the work, and finely last, so that no secret is cut in two and missed.
    try:
        return clipped(_without_secrets(clipped(text, 20 * MAX_CUE_CHARS), settings))
    except TimeoutError:
        return ""  # Unchecked text is not stored.


def redacted_question(question: ModelRequest, settings: Settings) -> ModelRequest:
    """What a model may be sent in the background.

    Tasks quote people's words as JSON strings, whose escapes would hide a secret. So each is first read as typed.
    """

    def redacted_string(quoted: regex.Match[str]) -> str:
        kept = _without_secrets(typed := json.loads(quoted[0]), settings)
        return quoted[0] if kept == typed else json.dumps(kept, ensure_ascii=False)

    try:
        prompt = _JSON_STRING.sub(redacted_string, question.prompt)
        return replace(question, prompt=_without_secrets(prompt, settings, again=True))
    except TimeoutError:
        raise ModelError("Redacting the request took too long. An admin should check redact_patterns.", 413) from None


@cache
def _credential_patterns() -> list[regex.Pattern[str]]:
    return [regex.compile(pattern) for pattern in _CREDENTIALS + _CREDENTIALS_IN_COMMANDS]


def credentials_in(texts: Iterable[str]) -> set[str]:
    """What looks like a key or a password. A variable or a placeholder stands for one, and is none itself."""
    text = "\n".join(texts)
    found = (match[0] for pattern in _credential_patterns() for match in pattern.finditer(text))
    return {secret for secret in found if not _STANDS_FOR_SECRET.match(secret)}


class JsonRedactor:
    """Redacts JSON values whole, and keeps their lists and objects. Raises TimeoutError once `seconds` have passed.

    An admin's pattern can be slow, so never use this under the write lock.
    """

    def __init__(self, settings: Settings, seconds: float) -> None:
        self._patterns = [regex.compile(pattern) for pattern in _patterns_in_force(settings)]
        self._reads_names = settings.redact_credentials
        self._deadline = time.monotonic() + seconds
        self._seen: dict[str, str] = {}  # Steps repeat their keys and many of their values.

    def text(self, text: str) -> str:
        if (kept := self._seen.get(text)) is None:
            kept = text
            for pattern in self._patterns:
                if (left := self._deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                kept = pattern.sub(REDACTED, kept, timeout=left)
            self._seen[text] = kept
        return kept

    def value(self, value: Any, secret: bool = False) -> Any:
        """`secret`: the name that it stands under says that it is one."""
        if isinstance(value, dict):
            return self._object(value, secret)
        if isinstance(value, list | tuple):
            named = [self._reads_names and isinstance(one, str) and _SECRET_ITEM.fullmatch(one) for one in value]
            return [self.value(one, secret or bool(name)) for one, name in zip(value, [False, *named], strict=False)]
        if secret and value not in (None, "") and not isinstance(value, bool):
            return REDACTED
        return self._string(value) if isinstance(value, str) else value

    def _is_secret_key(self, key: object) -> bool:
        return self._reads_names and isinstance(key, str) and bool(_SECRET_KEY.search(key[-40:]))

    def _object(self, fields: dict[str, Any], secret: bool) -> dict[str, Any]:
        # Headers and environment variables are often listed as {"name": ..., "value": ...}.
        holds_secret = self._is_secret_key(fields.get("name")) or self._is_secret_key(fields.get("key"))
        kept: dict[str, Any] = {}
        for number, (key, value) in enumerate(fields.items(), 1):
            name = self.text(key)
            while name != key and (name in kept or name in fields):  # Two redacted keys must not become one.
                name = f"{name} {number}"
            kept[name] = self.value(value, secret or self._is_secret_key(key) or (holds_secret and key == "value"))
        return kept

    def _string(self, text: str) -> str:
        """A tool call's arguments are often JSON inside a string, and must still parse afterwards."""
        if not text.lstrip().startswith(("{", "[")):
            return self.text(text)
        try:
            inner = json.loads(text, object_pairs_hook=_object_without_repeats)
            kept = self.value(inner)
            return text if kept == inner else json.dumps(kept)
        except (ValueError, RecursionError):
            return self.text(text)


def redact_call(call: str, settings: Settings) -> str:
    """As `redact`, for a tool's command or arguments. Those in JSON are redacted by their names too, and stay JSON."""
    try:
        return clipped(JsonRedactor(settings, 2).value(clipped(call, 20 * MAX_CUE_CHARS)))
    except TimeoutError:
        return ""


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The first value of a repeated key would go unread."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("A key is repeated.")
    return fields


def without_quotations(text: str, source: str) -> str:
    """`text` without any three words in a row that stand in `source`. A provider's error may repeat our request."""

    def triples(words: list[str]) -> list[tuple[str, ...]]:
        return list(zip(words, words[1:], words[2:], strict=False))

    quotable, words = set(triples(_QUOTABLE_WORD.findall(source))), list(_QUOTABLE_WORD.finditer(text))
    for at, triple in enumerate(triples([word[0] for word in words])):
        if triple in quotable:
            start, end = words[at].start(), words[at + 2].end()
            text = text[:start] + "\0" * (end - start) + text[end:]
    return regex.sub("\0+", "…", text)
