"""The suite, dealt by a seed into a history of lessons, and that history taught to each library."""

import itertools
import json
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from errlore import AgentMemory

from benchmarks.matching_suites import SHIPPED_SUITES, read_lines
from lessonbook import Lessonbook

USER = "agent"  # as whom the hooks and the MCP server act
FAILED_MODEL = "first-model"
PROJECTS = ("acme/shop", "acme/pipeline", "acme/infra")
# What stands for PART in the other lessons.
_PARTS = ("billing", "search", "catalog", "accounts", "reports", "gateway", "inventory", "media", "loyalty", "audit")
_SECONDS_BETWEEN_LESSONS = 3_600


def suite_lines(name: str) -> list[dict]:
    return read_lines(SHIPPED_SUITES / "agents" / f"{name}.jsonl")


def call_text(call: dict) -> str:
    return call["input"]["command"] if call["tool"] == "Bash" else json.dumps(call["input"])


@dataclass(frozen=True)
class Taught:
    text: str
    project: str | None  # None if it holds everywhere
    failure: dict | None = None  # None if it is a plain rule
    fix: str = ""

    def holds_in(self, project: str) -> bool:
        return self.project in (None, project)


def history_of(seed: int, others: int) -> list[Taught]:
    """The seed draws the other lessons' subjects and projects, and the order in which all were taught."""
    rng, templates = random.Random(seed), suite_lines("other_lessons")
    subjects = [rng.sample(_PARTS, len(_PARTS)) for _ in templates]
    rows = [
        json.loads(json.dumps(template).replace("PART", parts[turn]))
        for turn in range(len(_PARTS))
        for template, parts in zip(templates, subjects, strict=True)
    ]
    if not 0 <= others <= len(rows):
        raise SystemExit(f"The suite has 0 to {len(rows)} other lessons, not {others}.")
    history = [Taught(row["lesson"], rng.choice([*PROJECTS, None]), row.get("failure")) for row in rows[:others]]
    history += [
        Taught(row["lesson"], row["project"], row["failure"], call_text(row["fix"])) for row in suite_lines("pitfalls")
    ]
    rng.shuffle(history)
    return history


def tools_in(history: Iterable[Taught], project: str) -> list[str]:
    """The agent is offered every tool that has a lesson, so that all of them compete."""
    return sorted({one.failure["tool"] for one in history if one.failure and one.holds_in(project)})


def teach_lessonbook(store: Path, history: Sequence[Taught]) -> None:
    """An hour apart, and ending now."""
    now = time.time() - len(history) * _SECONDS_BETWEEN_LESSONS
    ticks = itertools.count()
    with Lessonbook(store, clock=lambda: now + next(ticks) / 1e6) as book:
        for one in history:
            if failure := one.failure:
                place = {"user": USER, "project": one.project, "call": call_text(failure)}
                error = book.log_error(FAILED_MODEL, failure["tool"], failure["error"], **place)
                book.resolve(error, one.fix, one.text, user=USER)
            else:
                book.add_lesson(one.text, user=USER, project=one.project)
            now += _SECONDS_BETWEEN_LESSONS
        if missing := {one.text for one in history} - {lesson.text for lesson in book.lessons()}:
            raise SystemExit(f"Lessonbook did not store {len(missing)} lessons, such as {min(missing)!r}.")


def errlore_message(failure: dict) -> str:
    """The call and the start of its error, which is what errlore's hook records."""
    return f"CommandFailed: {call_text(failure)[:160]} :: {failure['error'][:200]}"


def teach_errlore(memory: AgentMemory, history: Iterable[Taught], model: str, kind_of: Callable[[str], str]) -> None:
    """`kind_of` gives a tool's task type. Plain rules have a type of their own, and so take no error's place."""
    for one in history:
        if failure := one.failure:
            error = memory.log_error(model, kind_of(failure["tool"]), errlore_message(failure))
            memory.resolve(error, one.fix or one.text, one.text)
        else:
            memory.add_lesson(one.text, one.text, task_type="convention")
