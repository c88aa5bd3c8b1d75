"""Slow work that waits for a language model, and what is known of the models that do it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from lessonbook.records.models import AptitudeResult, ModelRequest

# "capture" and "checking" follow a reply at once, and are never stored. "noticing" reads past chats.
JobKind = Literal[
    "expansion", "translation", "comparison", "aptitude", "noticing", "capture", "checking", "replay", "judging"
]
# One gets a replay's answers, and the other its verdicts.
REPLAY_JOBS: tuple[JobKind, ...] = ("replay", "judging")
# All local connections count as one provider: the organisation itself.
LOCAL_PROVIDER = "local"
# An admin's word on a model's aptitude. With "auto" the test decides.
Overrule = Literal["auto", "on", "off"]
# A model that is needed is tried again sooner than this, so an older failure is that of one no longer in use.
_STALE_FAILURE_SECONDS = 3_600


@dataclass(frozen=True)
class JobQueue:
    """Jobs that go to the same model in the same person's name, and so can run or must wait together."""

    kind: JobKind
    owner: str  # in whose name the model is asked, and whose share of the day's calls is spent
    # The model of the chat that led to the job, from which the host picks its task model. A test or a replay goes to
    # this very model.
    chat_model: str = ""
    urgent: bool = False  # a person is waiting, as they are not for an import or a script
    private: bool = True  # the model is sent something that only the owner may read


@dataclass(frozen=True)
class Job:
    """There is one job for each kind and `subject`. Its `payload` holds ids, and never anyone's words."""

    queue: JobQueue
    subject: str
    payload: Mapping[str, str]
    attempts: int = 0
    lease: str = ""


@dataclass(frozen=True)
class TaskModel:
    """How a model has been answering. After a failure it is paused until `retry_at`."""

    model: str
    failures: int = 0  # in a row
    error: str = ""  # the provider's own words
    failed_at: float = 0.0
    retry_at: float = 0.0

    def is_failing(self, now: float) -> bool:
        """Its last call failed, and it has not answered a chat since."""
        return bool(self.error) and now - self.failed_at < _STALE_FAILURE_SECONDS


@dataclass(frozen=True)
class RequestForm:
    """What is left out of our requests to one model, because it did not answer them otherwise."""

    no_schema: bool = False  # nor the admin's task parameters
    no_limit: bool = False

    def applied_to(self, question: ModelRequest) -> ModelRequest:
        schema, limit = None if self.no_schema else question.schema, 0 if self.no_limit else question.max_tokens
        return replace(question, schema=schema, max_tokens=limit)


@dataclass(frozen=True)
class Aptitude:
    """Whether a model can be relied on for a task. `result` is None until it has taken today's version of the test."""

    model: str
    task: str
    result: AptitudeResult | None = None
    version: int = 0
    tested_at: float = 0.0
    overrule: Overrule = "auto"

    @property
    def decided(self) -> bool:
        return self.overrule != "auto" or self.result is not None

    @property
    def apt(self) -> bool:
        """Untested counts as failed."""
        return self.overrule == "on" or (self.overrule == "auto" and self.result is not None and self.result.passed)
