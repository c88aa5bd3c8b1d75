"""The settings that decide what is injected and what is learned."""

from dataclasses import dataclass

from lessonbook.errors import InvalidInputError

SETTING_RANGES: dict[str, tuple[float, float]] = {
    "top_k": (0, 20),
    "min_relevance": (0, 1),
    "min_confidence": (0, 1),
    "pause_certainty": (0.5, 1),
    "max_chars": (0, 50_000),
    "known_issue_threshold": (1, 100),
    "half_life_days": (1, 3650),
    "holdout": (0, 0.5),
    "keep_unrated_days": (1, 3650),
}


@dataclass(frozen=True)
class Settings:
    """The Filter's valves of the same names. The Filter writes them to the store, where the others read them."""

    top_k: int = 3
    min_relevance: float = 0.5
    min_confidence: float = 0.0
    pause_certainty: float = 0.95
    max_chars: int = 6_000
    known_issue_threshold: int = 3
    half_life_days: float = 90.0
    holdout: float = 0.0
    keep_unrated_days: int = 30
    redact_credentials: bool = True
    redact_emails: bool = False
    redact_patterns: str = ""
    expansion: bool = True
    expansion_model: str = ""

    def __post_init__(self) -> None:
        for name, (low, high) in SETTING_RANGES.items():
            value = getattr(self, name)
            whole = isinstance(getattr(Settings, name), int)
            if (
                isinstance(value, bool)
                or not isinstance(value, int if whole else int | float)
                or not low <= value <= high
            ):
                kind = "a whole number" if whole else "a number"
                raise InvalidInputError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}.")
