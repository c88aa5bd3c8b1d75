"""What the functions observe about their own work, and what the checks make of it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

# Why a chat went without lessons: the store was away, time_budget_ms ran out, or something else failed.
# With "embedder" it was matched on words alone.
Shortfall = Literal["store", "time", "error", "embedder"]
FunctionKind = Literal["filter", "action"]


@dataclass(frozen=True)
class LastError:
    at: float
    file: str
    cause: str


@dataclass
class Observations:
    """What one worker has seen since it last told the store."""

    versions: dict[str, str] = field(default_factory=dict)
    error: LastError | None = None
    good_chat_at: float = 0.0  # when the latest chat began that met no error
    shortfalls: Counter[tuple[int, Shortfall]] = field(default_factory=Counter)  # chats, by their day

    def add_earlier(self, earlier: "Observations") -> None:
        self.versions = earlier.versions | self.versions
        self.error = self.error or earlier.error
        self.good_chat_at = max(self.good_chat_at, earlier.good_chat_at)
        self.shortfalls += earlier.shortfalls


@dataclass(frozen=True)
class HostSetup:
    """The settings of an Open WebUI that can get in our way."""

    functions_enabled: bool = True
    content_security_policy: str = ""
    embedding_engine: str = ""  # blank for the built-in one
    embedding_batch_size: int | None = None
    on_no_model: tuple[FunctionKind, ...] = ()  # ours that are on, but neither global nor added to a model


@dataclass(frozen=True)
class HealthFinding:
    check: str
    state: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""
