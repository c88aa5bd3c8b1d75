"""The Filter's valves. The host shows no bounds, so each description gives its range."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from lessonbook.records.privacy import own_patterns
from lessonbook.settings import SETTING_NAMES, SETTING_RANGES, Settings


def _setting_valve(name: str, description: str) -> Any:
    default = getattr(Settings, name)
    if name not in SETTING_RANGES:
        return Field(default, description=description)
    low, high = SETTING_RANGES[name]
    return Field(default, ge=low, le=high, description=f"{description} Range: {low} to {high}.")


class FilterValves(BaseModel):
    top_k: int = _setting_valve("top_k", "The most matching lessons on one turn, besides those that always apply.")
    whole_book: Literal["auto", "on", "off"] = _setting_valve(
        "whole_book",
        "Give a model all of a user's lessons once in each chat, with the matches pointed out. **auto**: only models "
        "that pass a short test, and not API clients. **off**: only the lessons that match.",
    )
    capture: Literal["auto", "on", "off"] = _setting_valve(
        "capture",
        "Have the task model read each follow-up message, and offer a correction in it as a lesson. This costs up to "
        "one call per turn. **auto**: only a model that passes a short test. **off**: no calls and no offers.",
    )
    check: Literal["auto", "on", "off"] = _setting_valve(
        "check",
        "Have the task model check each reply against its lessons, and offer to answer again if it breaks one. This "
        "costs up to one call per reply. **auto**: only a model that passes a short test. **off**: no calls.",
    )
    min_relevance: float = _setting_valve(
        "min_relevance", "How well a lesson must fit the prompt. Lower finds more, with more false matches."
    )
    min_confidence: float = _setting_valve("min_confidence", "Leave out lessons whose confidence is below this.")
    pause_certainty: float = _setting_valve(
        "pause_certainty", "Pause a lesson when ratings make it this certain that it does harm; 1 never pauses."
    )
    max_chars: int = _setting_valve(
        "max_chars",
        "The most characters of lessons added on one turn, if the model's context window has room. "
        "The default holds about 300 short lessons. None is cut short.",
    )
    known_issue_threshold: int = _setting_valve(
        "known_issue_threshold", "Warn a model once it has failed this many times in the same way."
    )
    half_life_days: float = _setting_valve("half_life_days", "After this many days a rating counts half.")
    holdout: float = _setting_valve(
        "holdout", "The share of chats in which shared lessons are withheld, to measure whether they help."
    )
    time_budget_ms: int = Field(
        default=1500,
        ge=10,
        le=30_000,
        description="After this long a chat goes ahead without lessons. Range: 10 to 30000.",
    )
    priority: int = Field(default=0, description="The order among filters: lower runs first. Range: any whole number.")
    expansion: bool = _setting_valve(
        "expansion", "Have a model write examples for each lesson, and compare it with the others."
    )
    expansion_model: str = _setting_valve(
        "expansion_model", "The id of the model for all background tasks. Blank: the task model."
    )
    task_providers: Literal["own", "local", "any"] = _setting_valve(
        "task_providers",
        "Who may get a user's chats and private lessons for background tasks. **own**: only a provider that this user "
        "already chats with. **local**: only local connections. **any**: the task model, wherever it is.",
    )
    daily_model_calls: int = _setting_valve(
        "daily_model_calls", "The most background calls to models in a day (UTC). One user gets at most half of them."
    )
    keep_unrated_days: int = _setting_valve(
        "keep_unrated_days", "How many days to remember which lessons an unrated reply was given."
    )
    redact_credentials: bool = _setting_valve(
        "redact_credentials", "Keep keys, tokens and passwords out of background calls, and of what is stored."
    )
    redact_emails: bool = _setting_valve("redact_emails", "Keep e-mail addresses out of them too.")
    redact_patterns: str = _setting_valve("redact_patterns", "More to keep out: regular expressions, one per line.")

    @field_validator("redact_patterns")
    @classmethod
    def _patterns_compile(cls, lines: str) -> str:
        own_patterns(lines)
        return lines

    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in SETTING_NAMES})
