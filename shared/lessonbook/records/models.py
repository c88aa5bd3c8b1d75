"""The seams through which embedders and language models come in."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


class Embedder(Protocol):
    """Turns texts into vectors. Vectors are stored under `name`, so it must change when the model does."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: list[str], /) -> Any:
        """One row of numbers per text. It may be an `async def`."""


# Takes OpenAI-style messages and returns the model's answer. It may be async.
ChatFunction = Callable[[list[dict[str, str]]], str | Awaitable[str]]


@dataclass(frozen=True)
class ModelRequest:
    """One question to a task model."""

    task: str
    prompt: str
    max_tokens: int  # 0 leaves the limit to the model
    schema: dict[str, Any] | None = None  # the JSON schema of the answer, for back ends that take one


# Returns the model's answer, or raises ModelError.
AskModel = Callable[[ModelRequest], str]


@dataclass(frozen=True)
class AptitudeResult:
    """How a model did on a task's built-in cases. `faults` has a sentence for each case that it got wrong."""

    passed: bool
    right: int
    total: int
    faults: tuple[str, ...] = ()


OWN_PART = ""


class StoredVectors(NamedTuple):
    digest: str  # of the texts from which they were made
    data: bytes
