"""Asks a model to do a background task, by way of Open WebUI."""

import asyncio
import json
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from copy import deepcopy
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeVar

from lessonbook.errors import CutOffError, ModelError, describe_error
from lessonbook.matching.tokens import text_tokens
from lessonbook.openwebui.host.calls import base_model_of
from lessonbook.openwebui.host.model_choice import NAME_A_MODEL, listed_models, task_request, task_user
from lessonbook.openwebui.host.ollama_queue import between_chats, ollama_model_of, with_chat_options
from lessonbook.openwebui.host.versions import host_settings
from lessonbook.openwebui.host.windows import Windows
from lessonbook.records.models import ModelRequest
from lessonbook.records.text import clipped
from lessonbook.tasks.answers import REASONING_BLOCK
from lessonbook.tasks.replaying import REPLAY_TASK

_MODEL_ANSWER_SECONDS = 240
_MAX_PROVIDER_ERROR_CHARS = 300
# No task needs a longer answer than this.
_RAMBLING_CHARS = 4_000
_LEAST_ANSWER_TOKENS = 200
_WINDOW_WAIT_SECONDS = 10
# Parameters that were set for chats or titles, and that would cut our answer short or change its form.
_ANSWER_SHAPING_PARAMS = {"stop", "max_tokens", "max_completion_tokens", "num_predict", "response_format", "format"}

_InTime = TypeVar("_InTime")


def _without_shaping(params: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in params.items() if key not in _ANSWER_SHAPING_PARAMS}
    if isinstance(kept.get("custom_params"), dict):
        kept["custom_params"] = _without_shaping(kept["custom_params"])
    return kept


def _set_params(params: object) -> dict[str, Any]:
    items = params.items() if isinstance(params, dict) else ()
    return {key: value for key, value in items if value not in (None, "")}


async def _saved_params(model: str) -> dict[str, Any]:
    """What was set in the model's editor. The host adds these to every call to that model."""
    from open_webui.models.models import Models

    saved = await Models.get_model_by_id(model)
    return _set_params(saved.params.model_dump()) if saved else {}


def _merged_params(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, also among the custom parameters."""
    custom = {key: value for layer in layers for key, value in _set_params(layer.get("custom_params")).items()}
    return deepcopy({key: value for layer in layers for key, value in layer.items()} | {"custom_params": custom})


def _in_providers_form(model: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    from open_webui.utils.middleware import apply_params_to_form_data

    return dict(apply_params_to_form_data({"params": params}, model))


async def _room_for_answer(app: Any, model: dict[str, Any], form: dict[str, Any], prompt: str) -> int:
    """In tokens. Beyond its window, Ollama would silently drop the start of the prompt, which says what to do."""
    windows = Windows()
    window = await windows.of(app, form, model, _WINDOW_WAIT_SECONDS)
    if window.assumed:
        with suppress(Exception):  # If Ollama is down, the call itself says so.
            await answer_in_time(windows.after_reply(app, model))
        window = await windows.of(app, form, model, _WINDOW_WAIT_SECONDS)
    if (room := window.tokens - text_tokens(prompt)) < _LEAST_ANSWER_TOKENS:
        too_long = f"The task does not fit {model['id']}'s window of {window.tokens:,} tokens."
        raise ModelError(f"{too_long} An admin can raise its num_ctx.", 413)
    return room


async def _task_form(app: Any, models: dict[str, Any], model: str, question: ModelRequest) -> dict[str, Any]:
    saved, inherited = await _saved_params(model), {}
    # A call cannot take back a workspace model's parameters, so one that has harmful ones is passed over for its base.
    as_in_chat = question.task == REPLAY_TASK
    if not as_in_chat and saved != _without_shaping(saved) and (base := base_model_of(app, model)) in models:
        model, inherited, saved = base, saved, await _saved_params(base)
    names = {"models.default_params": "DEFAULT_MODEL_PARAMS", "task.model.params": "TASK_MODEL_PARAMS"}
    defaults, for_tasks = map(_set_params, await host_settings(app, names))
    params = _merged_params(defaults, saved, inherited, for_tasks if question.schema else {})
    form = _in_providers_form(models[model], params if as_in_chat else _without_shaping(params))
    form |= {
        "model": model,
        "messages": [{"role": "user", "content": question.prompt}],
        "stream": False,
        "metadata": {"task": f"lessonbook_{question.task}"},
    }
    if on_ollama := ollama_model_of(app, models[model]):
        form["options"] = with_chat_options(app, on_ollama, form.get("options") or {})
    if as_in_chat:
        return form
    if on_ollama:
        room = await _room_for_answer(app, models[model], form, question.prompt)
        form["options"]["num_predict"] = min(question.max_tokens or room, room)
        # Thinking would hold Ollama for minutes. What an admin has set for tasks stands.
        form["options"]["think"] = for_tasks.get("think", False)
    elif question.max_tokens:
        form["max_tokens"] = question.max_tokens
    if "stop" in saved or "stop" in saved.get("custom_params", ()):
        form["stop"] = None  # Only here, since some back ends refuse a null.
    if question.schema:  # For Ollama the host turns this into `format`.
        described = {"name": question.task, "strict": True, "schema": question.schema}
        form["response_format"] = {"type": "json_schema", "json_schema": described}
    return form


def _provider_error_text(content: object) -> str:
    """The sentence in an error, which providers nest in several ways."""
    if isinstance(content, list) and content:
        return _provider_error_text(content[0])
    if isinstance(content, dict):
        inner = next((content[key] for key in ("error", "message", "detail") if content.get(key)), None)
        return json.dumps(content, default=str) if inner is None else _provider_error_text(inner)
    return str(content or "")


def _retry_after(headers: Mapping[str, str] | None) -> float:
    """In seconds. The header holds either those or a date."""
    values = {name.lower(): value for name, value in (headers or {}).items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(values["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(values["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(values["retry-after"]).timestamp() - time.time())
    return 0


def _provider_refusal(
    model: str, content: object, status: int | None, headers: Mapping[str, str] | None = None
) -> ModelError:
    text = " ".join(clipped(_provider_error_text(content), _MAX_PROVIDER_ERROR_CHARS).split()) or "no reason given"
    message = f"{model} answered with an error{f' (status {status})' if status else ''}: {text}"
    return ModelError(message, status, _retry_after(headers))


async def _completion(request: Any, user: Any, form: dict[str, Any], as_in_chat: bool) -> tuple[str, bool]:
    """The answer, and whether it ended at a limit."""
    from fastapi import HTTPException
    from open_webui.constants import ERROR_MESSAGES
    from open_webui.utils.chat import generate_chat_completion

    model, task = form["model"], not as_in_chat
    try:
        # An admin chose the task model, and the user need not have access to it. A replay is asked as a chat is.
        response = await generate_chat_completion(request, form, user, bypass_filter=task, bypass_system_prompt=task)
    except HTTPException as error:
        # The host's own words for a failed connection. Its status is 500, or 200 if the answer had begun.
        unreached = error.detail == ERROR_MESSAGES.SERVER_CONNECTION_ERROR or str(error.detail).startswith("Ollama: ")
        if unreached and error.status_code in (200, 500):
            raise ModelError(f"The connection to {model} failed.", 502) from error
        raise _provider_refusal(model, error.detail, error.status_code, error.headers) from error
    except Exception as error:
        raise ModelError(f"{model} could not be asked: {describe_error(error)}") from error
    if hasattr(response, "body_iterator"):
        with suppress(AttributeError):
            await response.body_iterator.aclose()
        raise ModelError(f"{model} streamed its answer, although it was asked not to. {NAME_A_MODEL}")
    if hasattr(response, "body"):
        content = bytes(response.body).decode(errors="replace")
        with suppress(ValueError):
            content = json.loads(content)
        raise _provider_refusal(model, content, response.status_code, response.headers)
    try:
        choice = response["choices"][0]
        answer = choice["message"].get("content") or ""
    except (AttributeError, LookupError, TypeError):
        raise _provider_refusal(model, response, None) from None
    if isinstance(answer, list):  # Some reasoning models answer in parts, of which only the texts are the answer.
        answer = "".join(str(part.get("text") or "") for part in answer if isinstance(part, dict))
    return str(answer), choice.get("finish_reason") == "length"


def _is_cut_off(answer: str, at_limit: bool) -> bool:
    """Some connections report no limit, and just answer nothing. A model that rambles up to it has had its say."""
    return not answer or (at_limit and len(REASONING_BLOCK.sub("", answer)) < _RAMBLING_CHARS)


async def answer_in_time(call: Awaitable[_InTime]) -> _InTime:
    try:
        # Not `wait_for`, whose inner task would hide from the Ollama queue what the call is waiting for.
        async with asyncio.timeout(_MODEL_ANSWER_SECONDS):
            return await call
    except TimeoutError:
        raise ModelError(f"The model did not answer within {_MODEL_ANSWER_SECONDS} s.") from None


async def _through_pipelines(request: Any, user: Any, models: dict[str, Any], form: dict[str, Any]) -> Any:
    """The messages as the admin's Pipelines filters leave them. These redact, meter and limit the host's own tasks."""
    from fastapi import HTTPException
    from open_webui.routers.pipelines import process_pipeline_inlet_filter

    try:
        return (await process_pipeline_inlet_filter(request, form, user, models))["messages"]
    except HTTPException as error:
        raise _provider_refusal("A Pipelines filter", error.detail, error.status_code) from error


async def _answer(request: Any, user: Any, models: dict[str, Any], model: str, question: ModelRequest) -> str:
    form, as_in_chat = await _task_form(request.app, models, model, question), question.task == REPLAY_TASK
    form["messages"] = await answer_in_time(_through_pipelines(request, user, models, {**form, "model": model}))
    answer, at_limit = await answer_in_time(_completion(request, user, form, as_in_chat))
    if not as_in_chat and _is_cut_off(answer, at_limit):
        raise CutOffError(f"{model} was cut off before it had answered. It may spend all its tokens on thinking.")
    return answer


async def _read_chat_again(app: Any, user_id: str, form: dict[str, Any]) -> None:
    with suppress(ModelError):
        await answer_in_time(_completion(task_request(app, None), await task_user(user_id), form, as_in_chat=True))


async def ask_task_model(app: Any, request: Any, user_id: str, model: str, question: ModelRequest) -> str:
    """Return `model`'s answer, or raise ModelError. On Ollama this waits for as long as people chat.

    A question without a schema is sent without the admin's task parameters too, since either may be what a back end
    refused. `request` may be None; only connections that use the user's session need it.
    """
    request, user = task_request(app, request), await task_user(user_id)
    models = await answer_in_time(listed_models(request, user, model))
    if model not in models:
        raise ModelError(f"Open WebUI does not list {model}. An admin can check that model's connection.")
    call = partial(_answer, request, user, models, model, question)
    if on_ollama := ollama_model_of(app, models[model]):
        return await between_chats(app, on_ollama, call, partial(_read_chat_again, app))
    return await call()
