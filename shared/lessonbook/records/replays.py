"""A lesson tried on a model: its examples without it and with it, and its near misses with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TrialKind = Literal["without", "with", "near"]
ReplayResult = Literal["knows", "follows", "ignores", "misapplies", "unsure"]

REPLAY_RESULT_NAMES: dict[ReplayResult, str] = {
    "knows": "knows it already",
    "follows": "follows it",
    "ignores": "ignores it",
    "misapplies": "misapplies it",
    "unsure": "unsure",
}


@dataclass(frozen=True)
class Trial:
    """One prompt of a replay. A `right` answer follows the lesson or, for a near miss, leaves it out."""

    kind: TrialKind
    prompt: str
    answer: str | None = None  # None until the model has been asked
    right: bool | None = None  # None until it has been judged, or if the judge could not tell
    judged: bool = False


def result_of(trials: Sequence[Trial]) -> ReplayResult:
    """The worst that was seen."""
    without, given, near = ([one.right for one in trials if one.kind == kind] for kind in ("without", "with", "near"))
    if False in given:
        return "ignores"
    if False in near:
        return "misapplies"
    if True not in given:
        return "unsure"
    return "knows" if all(without) else "follows"


@dataclass(frozen=True)
class Replay:
    """How one model did on one lesson."""

    lesson_id: str
    model: str
    trials: tuple[Trial, ...]
    judge: str = ""  # the model that marks the answers; blank if there is none
    at: float = 0.0
    checksum: int = 0  # of the lesson as it was given

    @property
    def result(self) -> ReplayResult | None:
        """None until every answer has been judged."""
        return result_of(self.trials) if all(trial.judged for trial in self.trials) else None

    @property
    def has_answers(self) -> bool:
        return any(trial.answer is not None for trial in self.trials)

    @property
    def calls_left(self) -> int:
        return sum((trial.answer is None) + bool(self.judge and not trial.judged) for trial in self.trials)
