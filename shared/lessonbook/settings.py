"""The settings that decide what is injected and what is learned."""

from dataclasses import InitVar, dataclass, field
from dataclasses import fields as dataclass_fields
from itertools import takewhile
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from lessonbook.errors import InvalidInputError

SETTING_RANGES: dict[str, tuple[float, float]] = {
    "top_k": (0, 20),
    "min_relevance": (0, 1),
    "min_confidence": (0, 1),
    "pause_certainty": (0.5, 1),
    "max_chars": (0, 150_000),
    "known_issue_threshold": (1, 100),
    "half_life_days": (1, 3650),
    "holdout": (0, 0.5),
    "keep_unrated_days": (1, 3650),
    "daily_model_calls": (0, 1_000_000),
}


@dataclass(frozen=True, eq=False, repr=False)
class Settings:
    """The Filter's valves of the same names. The Filter writes them to the store, where the others read them.

    A book takes only the fields that were given here, and the store's value for the rest. So two are equal only if
    they give the same fields.
    """

    # The names of the given fields. As an InitVar it passes through `dataclasses.replace`, and is no field itself.
    _given: InitVar[frozenset[str]] = field(default=frozenset(), kw_only=True)
    top_k: int = 8
    min_relevance: float = 0.5
    min_confidence: float = 0.0
    pause_certainty: float = 0.95
    max_chars: int = 36_000
    known_issue_threshold: int = 3
    half_life_days: float = 90.0
    holdout: float = 0.0
    keep_unrated_days: int = 30
    redact_credentials: bool = True
    redact_emails: bool = False
    redact_patterns: str = ""
    expansion: bool = True
    expansion_model: str = ""
    daily_model_calls: int = 2_000
    whole_book: Literal["auto", "on", "off"] = "auto"
    capture: Literal["auto", "on", "off"] = "auto"
    check: Literal["auto", "on", "off"] = "auto"
    task_providers: Literal["own", "local", "any"] = "own"

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        # `replace` passes its caller's changes, and then copies the rest in their order here, so `_given` first.
        stated = takewhile(lambda name: name != "_given", named)
        given = frozenset([*SETTING_NAMES[: len(positional)], *stated, *named.get("_given", ())])
        settings = super().__new__(cls)
        object.__setattr__(settings, "_given", given)
        return settings

    def __post_init__(self, _given: frozenset[str]) -> None:
        for name in ("whole_book", "capture", "check"):
            if getattr(self, name) not in ("auto", "on", "off"):
                raise InvalidInputError(f"{name} must be auto, on or off, not {getattr(self, name)!r}.")
        if self.task_providers not in ("own", "local", "any"):
            raise InvalidInputError(f"task_providers must be own, local or any, not {self.task_providers!r}.")
        for name, (low, high) in SETTING_RANGES.items():
            try:
                _NUMBER_CHECKS[name].validate_python(value := getattr(self, name))
            except ValidationError:
                kind = "a whole number" if isinstance(getattr(Settings, name), int) else "a number"
                raise InvalidInputError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r}.") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and given_settings(self) == given_settings(other)

    def __hash__(self) -> int:
        return hash(frozenset(given_settings(self).items()))

    def __repr__(self) -> str:
        given = given_settings(self)
        return f"Settings({', '.join(f'{name}={given[name]!r}' for name in SETTING_NAMES if name in given)})"


SETTING_NAMES = tuple(each.name for each in dataclass_fields(Settings))
_NUMBER_CHECKS: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(Annotated[type(getattr(Settings, name)), Field(strict=True, ge=low, le=high)])
    for name, (low, high) in SETTING_RANGES.items()
}


def given_settings(settings: Settings) -> dict[str, Any]:
    """The fields that the caller stated, whether or not they are the defaults."""
    return {name: getattr(settings, name) for name in vars(settings)["_given"]}
