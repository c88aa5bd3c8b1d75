"""Tries a model on a task's built-in cases, before anything relies on it for that task."""

from dataclasses import dataclass
from typing import Protocol

from lessonbook.records.models import AptitudeResult, AskModel


class AptitudeCase(Protocol):
    """One question whose right answers can be told from wrong ones without a model. It holds nobody's data."""

    @property
    def name(self) -> str: ...

    def fault(self, ask: AskModel) -> str | None:
        """Ask at most once. Returns a sentence on what the model got wrong, or None if it did well."""


@dataclass(frozen=True)
class AptitudeTest:
    """`version` goes up when the task's prompt, cases or checks change, since earlier results then say little."""

    task: str
    version: int
    cases: tuple[AptitudeCase, ...]
    pass_mark: int  # how many cases a model must get right
    vital: int = 0  # how many of the first cases allow no fault


def run_aptitude_test(test: AptitudeTest, ask: AskModel) -> AptitudeResult:
    """Stops once the outcome is sure, so the result's `total` counts the cases tried. Errors of `ask` pass on."""
    right = 0
    faults: list[str] = []
    for number, trial in enumerate(test.cases):
        if right >= test.pass_mark or len(test.cases) - len(faults) < test.pass_mark:
            break
        if fault := trial.fault(ask):
            faults.append(fault)
            if number < test.vital:
                break
        else:
            right += 1
    return AptitudeResult(right >= test.pass_mark, right, right + len(faults), tuple(faults))
