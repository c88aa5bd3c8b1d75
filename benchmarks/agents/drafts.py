"""Which prompts and sequences of calls make the hooks show a draft. Tune on the even lines alone."""

from typing import NamedTuple

from benchmarks.agents.hooks import call_event, our_hooks, prompt_event
from benchmarks.agents.world import call_text, suite_lines


class Case(NamedTuple):
    kind: str
    line: int  # in its file, from 1
    wanted: bool
    events: list[dict]
    summary: str


def draft_cases() -> list[Case]:
    prompts = [
        Case("Prompts", line, row["lasting"], [prompt_event(row["prompt"])], row["prompt"])
        for line, row in enumerate(suite_lines("prompts"), 1)
    ]
    sequences = [
        Case("Calls", line, row["mended"], [*map(call_event, row["calls"])], " -> ".join(map(call_text, row["calls"])))
        for line, row in enumerate(suite_lines("sequences"), 1)
    ]
    return prompts + sequences


def drafts_shown(cases: list[Case]) -> list[str]:
    """Blank where there was none. Each case has a session and a project of its own, so that none affects another."""
    with our_hooks() as hooks:
        return [
            "".join(hooks.send(f"cases/{number}", str(number), event).for_user for event in case.events)
            for number, case in enumerate(cases)
        ]


def print_drafts(misses: bool) -> None:
    cases = draft_cases()
    results = list(zip(cases, drafts_shown(cases), strict=True))
    print("\n| Drafts | Lines | Drafted, of those that should be | Drafted, of those that should not |")
    print("|---|---|---|---|")
    for kind in ("Prompts", "Calls"):
        for remainder, name in enumerate(("even (tuned on)", "odd (held out)")):
            half = [(case, draft) for case, draft in results if case.kind == kind and case.line % 2 == remainder]
            hits, false = ([bool(draft) for case, draft in half if case.wanted == wanted] for wanted in (True, False))
            print(f"| {kind} | {name} | {sum(hits)}/{len(hits)} | {sum(false)}/{len(false)} |", flush=True)
    for case, draft in results if misses else ():
        if case.line % 2 == 0 and bool(draft) != case.wanted:
            print(f"{case.kind}, line {case.line}, {'false draft' if draft else 'missed'}: {case.summary!r}")
