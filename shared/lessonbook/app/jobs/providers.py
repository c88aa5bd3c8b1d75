"""Which provider may be sent whose words, and so which model does a task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from lessonbook.app.context import Context
from lessonbook.errors import ModelError
from lessonbook.records.actors import Actor
from lessonbook.records.health import HealthFinding
from lessonbook.records.jobs import LOCAL_PROVIDER, REPLAY_JOBS, JobKind, JobQueue
from lessonbook.records.models import ModelRequest
from lessonbook.settings import Settings
from lessonbook.store.replies import models_chatted_with

# These start by themselves. A user asks for all others on the page.
_UNASKED_JOBS: tuple[JobKind, ...] = ("expansion", "comparison", "capture", "checking")


class TaskModels(Protocol):
    """The host's models. Each call blocks, and may raise ModelError."""

    def candidates(self, queue: JobQueue, named_model: str) -> list[str]:
        """The models that could do this queue's jobs, best first. `named_model` is the admin's, or blank."""

    def providers(self, owner: str) -> Mapping[str, str]:
        """Where each model runs: LOCAL_PROVIDER, or a name for people."""

    def has_opted_out(self, user: str) -> bool:
        """Of having a model read their chats and lessons unasked."""

    def groups_of(self, user: str) -> tuple[str, ...]: ...

    def reason_not_to_test(self, owner: str, model: str) -> str:
        """Why a chat model must not be sent a test that no admin asked for. Blank if it may."""

    def may_use(self, owner: str, model: str) -> bool:
        """Whether that user may chat with the model."""

    def ask(self, owner: str, model: str, question: ModelRequest) -> str: ...


@dataclass(frozen=True)
class _Routing:
    settings: Settings
    providers: Mapping[str, str]
    chatted_with: tuple[str, ...]  # the models of the chats of whoever's words are sent

    def allows(self, queue: JobQueue, model: str) -> bool:
        provider, valve, replaying = self.providers.get(model), self.settings.task_providers, queue.kind in REPLAY_JOBS
        # A test holds nobody's words, and a replay of shared lessons goes to the models that its user has picked.
        if valve == "any" or queue.kind == "aptitude" or (replaying and not queue.private):
            return True
        of_chat = None if replaying else self.providers.get(queue.chat_model)
        # The host does not list the models of a server that is down, so an unlisted model may be a local one.
        from_local_chat = bool(queue.chat_model) and not replaying and of_chat in (LOCAL_PROVIDER, None)
        if valve == "local" or (queue.private and from_local_chat):
            return provider == LOCAL_PROVIDER
        if model == self.settings.expansion_model.strip() and (provider == LOCAL_PROVIDER or not queue.private):
            return True
        in_use = {of_chat, *map(self.providers.get, self.chatted_with)} - {None}
        return provider in in_use or (not any(self.chatted_with) and len(set(self.providers.values())) == 1)

    def choose(self, models: TaskModels, queue: JobQueue) -> str:
        for model in models.candidates(queue, self.settings.expansion_model.strip()):
            if self.allows(queue, model):
                return model
        if self.settings.task_providers == "local":
            raise ModelError("task_providers is local, but no local model is set. Name one in expansion_model.")
        raise ModelError("No task model is at a provider that the author's chats use, so this waits for such a chat.")


def _routing(context: Context, models: TaskModels, queue: JobQueue) -> _Routing:
    providers = models.providers(queue.owner)
    with context.reading() as tx:
        chatted_with = models_chatted_with(tx.connection, queue.owner if queue.private else None)
        return _Routing(tx.settings, providers, tuple(chatted_with))


def choose_task_model(context: Context, models: TaskModels, queue: JobQueue) -> str:
    """The best that may be sent this queue's words. Raises ModelError if there is none."""
    return _routing(context, models, queue).choose(models, queue)


def is_opted_out(models: TaskModels, queue: JobQueue) -> bool:
    return queue.private and queue.kind in _UNASKED_JOBS and models.has_opted_out(queue.owner)


def may_be_sent(context: Context, models: TaskModels, queue: JobQueue, model: str) -> bool:
    return not is_opted_out(models, queue) and _routing(context, models, queue).allows(queue, model)


def _route_lines(context: Context, models: TaskModels, admin: str) -> Iterator[tuple[str, bool]]:
    """Each with whether the model that the admin named is passed over."""
    shared = JobQueue("expansion", admin, private=False)
    everyones = _routing(context, models, shared)
    providers, named = everyones.providers, everyones.settings.expansion_model.strip()

    def line(work: str, routing: _Routing, queue: JobQueue) -> tuple[str, bool]:
        try:
            model = routing.choose(models, queue)
        except ModelError as error:
            return f"{work}: no model. {error}", False
        shown = "the chat's own model" if model == queue.chat_model else model
        return f"{work}: {shown} ({providers.get(model, 'not listed')}).", named not in ("", model)

    # For each provider, a chat model that is not the task model, if it has one.
    task_models = models.candidates(shared, named)[:1]
    examples = {providers[model]: model for model in sorted(providers, key=lambda model: model not in task_models)}
    for provider, chat_model in sorted(examples.items()):
        chats = "Local chats" if provider == LOCAL_PROVIDER else f"Chats with {provider}"
        routing = _Routing(everyones.settings, providers, ())
        yield line(f"{chats} (noticing, checking, private lessons)", routing, JobQueue("capture", admin, chat_model))
    yield line("Shared lessons (examples, comparing)", everyones, shared)


def routes_finding(context: Context, models: TaskModels, admin: Actor) -> HealthFinding:
    """For Health: which connection gets which task, for a user who chats with just one provider."""
    lines = dict(_route_lines(context, models, admin.account))
    fix = "The expansion_model is passed over where its provider is not the user's. task_providers can allow it."
    return HealthFinding("background calls", "ok", "\n".join(lines), fix * any(lines.values()))
