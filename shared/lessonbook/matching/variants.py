"""Tells whether a tool call that worked is a mended form of one that failed, and words the rule that follows."""

import json
from difflib import SequenceMatcher

import regex

from lessonbook.matching.past_errors import gist_of
from lessonbook.matching.vocabulary import word_set
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.text import clipped

# The share of characters that two commands have in common. "npm test" and "make test" reach it.
_ALIKE_COMMANDS = 0.55
_LONGEST_CALL = 300
_QUOTED_ERROR_CHARS = 140

# Another call could not have prevented these: the fault was passing, or lay in the code.
_NO_FAULT_OF_THE_CALL = regex.compile(
    r"(?i:timed? ?out|rate.?limit|temporar|try again|too many requests|service unavailable|bad gateway|connection reset"
    r"|\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b)|AssertionError|(?m:^\W*FAIL(?:ED)?\b)"
)
_UNKNOWN_SUBCOMMAND = regex.compile(
    r"(?i)(?:unknown|no such|missing|invalid|not an?) (?:\w+ )?(?:(?:sub)?command|script|choice)|no rule"
)
_WANTS_ARGUMENTS = regex.compile(r"(?i)usage|required|missing|specif")
_LOOKING_AROUND = word_set(
    "ls cat head tail less which type whereis command find grep rg echo pwd cd test stat file wc tree"
)
_CHANGES_THINGS = regex.compile(
    r"(?:^|\s)(?:install|add|sync|up|start|migrate|mv|cp|rm|ln|mkdir|touch|chmod|patch|sed -i\S*)(?:\s|$)"
    r"|\s>>? ?(?!/dev/null|&|>)"
)
_ASKS_ABOUT_ITSELF = regex.compile(r"\s(?:--help|-h|--version|--dry-run)(?:\s|$)|\bmake -n\b")
# After these, the exit code no longer says whether the command worked.
_HIDES_FAILURE = regex.compile(r"\|\s*(?:head|tail|grep|tee|cat)\b|\|\||;\s*(?:true|echo)\b")
_INLINE_CODE = regex.compile(r"""\b(?:python[\d.]*|node|ruby|perl|bash|sh) -[ce] (["'].*)""")
_PREAMBLE = regex.compile(r"^(?:cd \S+ *(?:&&|;) *|\w+=\S* +|sudo )+")


def may_change_things(command: str) -> bool:
    """What works after such a command, such as an installation, may work because of it."""
    return bool(_CHANGES_THINGS.search(command))


def _flags(words: list[str]) -> set[str]:
    return {word for word in words if word.startswith("-")}


def _mends_command(error: ErrorRecord, command: str) -> bool:
    failed, worked = (_PREAMBLE.sub("", one).split() or [""] for one in (error.call, command))
    if _ASKS_ABOUT_ITSELF.search(command) or _HIDES_FAILURE.search(command):
        return False
    if _INLINE_CODE.findall(error.call) not in ([], _INLINE_CODE.findall(command)):
        return False  # Other code is another task.
    if worked[0] in _LOOKING_AROUND or failed[0] in _LOOKING_AROUND:
        only_flags = set(worked) - _flags(worked) == set(failed) - _flags(failed)
        return (
            only_flags and _flags(worked) != _flags(failed) and bool(regex.search(r"(?i)option|usage", error.message))
        )
    if worked[0] == failed[0] and len(worked) > 1 < len(failed) and worked[1] != failed[1]:
        other_subject = not _flags([worked[1], failed[1]]) and failed[1] not in worked
        if other_subject and not _UNKNOWN_SUBCOMMAND.search(error.message):
            return False  # "git pull" does not mend "git push".
    if command.startswith(f"{error.call} ") and not _flags(worked[len(failed) :]):
        return bool(_WANTS_ARGUMENTS.search(error.message))  # Otherwise it only does a part of the work.
    inside = all(word in worked for word in failed)
    shared = set(worked) & set(failed) or len(failed) == 1
    return inside or (
        bool(shared) and SequenceMatcher(None, " ".join(failed), " ".join(worked)).ratio() >= _ALIKE_COMMANDS
    )


def _changed_arguments(call: str, other: str) -> str:
    """Those of `call` that `other` does not have so."""
    try:
        arguments, others = json.loads(call), json.loads(other)
        changed = {name: value for name, value in arguments.items() if others.get(name) != value}
    except (ValueError, AttributeError):  # Redaction has broken the JSON.
        return ""
    return json.dumps(changed, ensure_ascii=False) if changed else ""


def rule_from_variant(error: ErrorRecord, call: str, is_command: bool) -> str:
    """Blank unless `call` seems to mend the error's. It is a shell's command, or else arguments in JSON."""
    too_long = max(len(call), len(error.call)) > _LONGEST_CALL or "\n" in call + error.call
    if too_long or call == error.call or _NO_FAULT_OF_THE_CALL.search(error.message):
        return ""
    reason = " ".join(clipped(gist_of(error.message, 1), _QUOTED_ERROR_CHARS).split())
    if is_command:
        return f"Run `{call}`, not `{error.call}`, which fails with: {reason}" if _mends_command(error, call) else ""
    added, dropped = _changed_arguments(call, error.call), _changed_arguments(error.call, call)
    if added and dropped:
        if SequenceMatcher(None, added, dropped).ratio() < _ALIKE_COMMANDS:
            return ""  # It asks for something else.
        return f"Call {error.domain} with `{added}`, not `{dropped}`, which fails with: {reason}"
    if added or dropped:
        return f"Call {error.domain} {'with' if added else 'without'} `{added or dropped}`, or it fails with: {reason}"
    return ""
