"""Finds a chat model's context window in the request's parameters and in what its back end publishes."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import regex

from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.calls import listed_model, ollama_details, ollama_loaded_models
from lessonbook.records.window import Window

# Where OpenAI-compatible back ends give the window in their list of models: OpenRouter and Together, vLLM, Groq,
# Mistral, Anthropic and LiteLLM, and llama.cpp under `meta`.
_WINDOW_FIELDS = (
    "context_length",
    "max_model_len",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "n_ctx",
)
_DETAILS_SECONDS = 600


def _token_count(value: object) -> int:
    """Zero for anything but a positive number."""
    with suppress(ValueError):
        return max(int(str(value)), 0)
    return 0


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _asked_window(body: dict[str, Any]) -> int:
    return _token_count(_mapping(body.get("options")).get("num_ctx") or body.get("num_ctx"))


def _listed_window(body: dict[str, Any], model: dict[str, Any]) -> Window:
    entry = _mapping(model.get("openai")) or model
    if entry.get("owned_by") == "library":  # Ollama as an OpenAI connection, where it ignores num_ctx.
        return Window(overflow="trims")
    fields, asked = _mapping(entry.get("meta")) | entry, _asked_window(body)
    tokens = min(filter(None, (_token_count(fields.get(name)) for name in _WINDOW_FIELDS)), default=0)
    # A gateway passes num_ctx on to Ollama. But a user's own default goes to every model, so it enlarges no window.
    if asked and (not tokens or asked < tokens):
        return Window(asked, "trims", assumed=False)
    if not tokens:
        return Window()
    # The limit on the reply counts toward what such a back end refuses.
    reply = _token_count(body.get("max_completion_tokens") or body.get("max_tokens"))
    return Window(tokens - reply if reply < tokens else tokens, "refuses", assumed=False)


async def _ollama_limits(app: Any, model: str) -> tuple[int, int]:
    """The most that the model was trained for, and the num_ctx of its Modelfile. Zero where Ollama does not say."""
    details = await ollama_details(app, model)
    facts = _mapping(details.get("model_info"))
    stated = regex.search(r"(?m)^num_ctx\s+(\d+)", str(details.get("parameters")))
    trained = facts.get(f"{facts.get('general.architecture')}.context_length")
    return _token_count(trained), int(stated[1]) if stated else 0


class Windows:
    """Remembers, for one worker, what Ollama has said of its models."""

    def __init__(self) -> None:
        self._limits: dict[str, tuple[float, asyncio.Task[tuple[int, int]]]] = {}  # with the time of asking
        self._defaults: dict[str, int] = {}  # the window of a request that asks for none
        self._at_default: set[str] = set()  # the models whose latest request asked for none

    async def of(self, app: Any, body: dict[str, Any], chat_model: dict[str, Any], seconds: float) -> Window:
        """Waits at most `seconds` for Ollama."""
        model = listed_model(app, chat_model)
        if model.get("owned_by") != "ollama":
            return _listed_window(body, model)
        name, asked = str(model.get("id")), _asked_window(body)
        # Each of several servers has a default of its own, and the host picks a server by lot.
        one_server = len(_mapping(model.get("ollama")).get("urls") or ()) == 1
        (self._at_default.add if one_server and not asked else self._at_default.discard)(name)
        trained, in_modelfile = await self._limits_of(app, name, seconds) if in_host() else (0, 0)
        stated = asked or in_modelfile or self._defaults.get(name, 0)
        tokens = stated or Window.tokens
        return Window(min(tokens, trained or tokens), "trims", assumed=not stated)

    async def _limits_of(self, app: Any, name: str, seconds: float) -> tuple[int, int]:
        now = time.monotonic()
        if name not in self._limits or now - self._limits[name][0] > _DETAILS_SECONDS:
            self._limits[name] = now, asyncio.create_task(_ollama_limits(app, name))
        asked_at, asking = self._limits[name]
        if not asking.done():
            await asyncio.wait([asking], timeout=max(asked_at + seconds - now, 0))
        return asking.result() if asking.done() else (0, 0)

    async def after_reply(self, app: Any, chat_model: dict[str, Any]) -> None:
        """Ollama's default depends on its machine. It shows only while a request without num_ctx has a model loaded."""
        if (name := str(listed_model(app, chat_model).get("id"))) in self._at_default:
            loaded = {one.get("model"): one.get("context_length") for one in await ollama_loaded_models(app)}
            if name in self._at_default and (tokens := _token_count(loaded.get(name))):
                self._defaults[name] = tokens
