"""Chooses the model that does our background tasks, and asks it by way of Open WebUI."""

import json
from contextlib import suppress
from typing import Any

from lessonbook.errors import ModelError, describe_error
from lessonbook.openwebui.host import base_model_of, host_settings, usable_models
from lessonbook.records.models import ModelRequest
from lessonbook.records.text import clipped
from lessonbook.tasks.replaying import REPLAY_TASK

_MAX_PROVIDER_ERROR_CHARS = 300
_NAME_A_MODEL = "An admin can name one in the Filter's expansion_model valve, or set a task model in Open WebUI."
# Parameters that were set for chats or titles, and that would cut our answer short or change its form.
_ANSWER_SHAPING_PARAMS = {"stop", "max_tokens", "max_completion_tokens", "num_predict", "response_format", "format"}


def _task_request(app: Any, borrowed: Any) -> Any:
    """A request of our own, with only the credentials of a borrowed one.

    The host merges a request's chat metadata into every call made with it, and writes its access bypass there.
    """
    from fastapi import Request

    headers = borrowed.scope["headers"] if borrowed is not None else []
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers, "app": app}
    request = Request(scope)
    request.state.token = getattr(borrowed.state, "token", None) if borrowed is not None else None
    return request


async def _task_user(user_id: str) -> Any:
    """The host calls a model in someone's name. Work that has no living owner is done in the first admin's."""
    from open_webui.models.users import Users

    user = (await Users.get_user_by_id(user_id) if user_id else None) or await Users.get_super_admin_user()
    if user is None:
        raise ModelError("Open WebUI has no admin in whose name a model could be asked. Create an admin account.")
    return user


async def _listed_models(request: Any, user: Any, wanted: str) -> dict[str, Any]:
    """The host's models by id. A worker has none until it is asked for them, and may not know a new one yet."""
    from open_webui.utils.models import get_all_models

    if not request.app.state.MODELS or (wanted and wanted not in request.app.state.MODELS):
        await get_all_models(request, user=user)
    return dict(request.app.state.MODELS.items())


def _unfit_reason(model: dict[str, Any] | None, usable: dict[str, str]) -> str:
    """Why a model must not get our tasks unless an admin names it. Blank if it may."""
    if model is None:
        return "is not one of this server's models"
    if model.get("pipe") or model.get("pipeline"):
        return "is a Pipe, which may act on what it is sent"
    if model.get("owned_by") == "arena":
        return "is an arena of several models"
    if ((model.get("info") or {}).get("meta") or {}).get("hidden"):
        return "is hidden"
    if model.get("preset") and not model.get("connection_type"):
        return "has lost its base model"
    return "" if model["id"] in usable else "is not available to this user"


async def untestable_reason(app: Any, request: Any, user_id: str, model: str) -> str:
    """Why a model that people chat with is not sent a test unasked. Blank if it may be: being hidden is no reason."""
    listed = (await _listed_models(_task_request(app, request), await _task_user(user_id), model)).get(model)
    reason = _unfit_reason(listed and {**listed, "info": None}, {model: model})
    return reason and f"It was not tested, because it {reason}."


async def may_chat_with(app: Any, request: Any, user_id: str, model: str) -> bool:
    user = await _task_user(user_id)
    return (
        user.id == user_id
        and user.role != "pending"
        and model in await usable_models(_task_request(app, request), user_id)
    )


def _own_default_models(user: Any) -> list[str]:
    chosen = (getattr(user.settings, "ui", None) or {}).get("models")
    return [name for name in chosen if isinstance(name, str)] if isinstance(chosen, list) else []


async def choose_task_model(app: Any, request: Any, user_id: str, chat_model: str, chosen_model: str) -> str:
    """`chosen_model`, or else the task model that goes with `chat_model`, which is blank for work outside a chat.

    Raises ModelError when there is none. `request` may be None, and `user_id` blank or a deleted user's.
    """
    from open_webui.utils.task import get_task_model_id

    request, user = _task_request(app, request), await _task_user(user_id)
    models = await _listed_models(request, user, chosen_model)
    if chosen_model:
        if chosen_model not in models:
            raise ModelError(
                f"The expansion_model valve names {chosen_model}, which Open WebUI does not list. "
                "An admin can correct the valve, or check that model's connection."
            )
        return chosen_model
    names = {
        "task.model.default": "TASK_MODEL",
        "task.model.external": "TASK_MODEL_EXTERNAL",
        "ui.default_models": "DEFAULT_MODELS",
    }
    local, external, host_defaults = await host_settings(app, names)
    configured = [str(name) for name in (local, external) if name in models]
    usable = await usable_models(request, user.id)
    if chat_model:
        picked = str(get_task_model_id(chat_model, local, external, models))
        if picked in configured or not (reason := _unfit_reason(models.get(picked), usable)):
            return picked
        if local in configured:
            return str(local)
        # No stand-in: the prompt was typed to that model, and another may be another provider's.
        raise ModelError(f"No model can do background tasks for this chat: {chat_model} {reason}. {_NAME_A_MODEL}")
    if configured:
        return configured[0]
    own_defaults = _own_default_models(user) if user.id == user_id else []
    for name in (*own_defaults, *map(str.strip, str(host_defaults or "").split(",")), *usable):
        if not _unfit_reason(models.get(name), usable):
            return name
    raise ModelError(
        f"No model can do background tasks: this user has none but Pipes, arenas and hidden ones. {_NAME_A_MODEL}"
    )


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


async def _with_task_params(
    app: Any, form: dict[str, Any], models: dict[str, Any], inherited: dict[str, Any]
) -> dict[str, Any]:
    """Adds the admin's task parameters, on top of `inherited`. Open WebUI has them from 0.11.1."""
    from open_webui.routers import tasks

    apply_params = getattr(tasks, "apply_task_model_params", None)
    if apply_params is None:
        return form
    [task_params] = await host_settings(app, {"task.model.params": "TASK_MODEL_PARAMS"})
    return dict(apply_params(form, models, form["model"], _without_shaping(inherited | _set_params(task_params))))


async def _task_form(app: Any, models: dict[str, Any], model: str, question: ModelRequest) -> dict[str, Any]:
    saved, inherited = await _saved_params(model), {}
    # A call cannot take back a workspace model's parameters, so one that has harmful ones is passed over for its base.
    as_in_chat = question.task == REPLAY_TASK
    if not as_in_chat and saved != _without_shaping(saved) and (base := base_model_of(app, model)) in models:
        model, inherited, saved = base, saved, await _saved_params(base)
    form: dict[str, Any] = {
        "model": model,
        "messages": [{"role": "user", "content": question.prompt}],
        "stream": False,
        "metadata": {"task": f"lessonbook_{question.task}"},
    }
    if as_in_chat:
        return form
    if models[model].get("owned_by") == "ollama":
        form["options"] = {"num_predict": question.max_tokens}
    else:
        form["max_tokens"] = question.max_tokens
    if "stop" in saved or "stop" in saved.get("custom_params", ()):
        form["stop"] = None  # Only here, since some back ends refuse a null.
    if question.schema is None:
        return form
    # For Ollama the host turns this into `format`.
    described = {"name": question.task, "strict": True, "schema": question.schema}
    form["response_format"] = {"type": "json_schema", "json_schema": described}
    return await _with_task_params(app, form, models, inherited)


def _provider_error_text(content: object) -> str:
    """The sentence in an error, which providers nest in several ways."""
    if isinstance(content, list) and content:
        return _provider_error_text(content[0])
    if isinstance(content, dict):
        inner = next((content[key] for key in ("error", "message", "detail") if content.get(key)), None)
        return json.dumps(content, default=str) if inner is None else _provider_error_text(inner)
    return str(content or "")


def _provider_refusal(model: str, content: object, status: int | None) -> ModelError:
    text = " ".join(clipped(_provider_error_text(content), _MAX_PROVIDER_ERROR_CHARS).split()) or "no reason given"
    return ModelError(f"{model} answered with an error{f' (status {status})' if status else ''}: {text}", status)


async def _completion_text(model: str, response: Any) -> str:
    if hasattr(response, "body_iterator"):
        with suppress(AttributeError):
            await response.body_iterator.aclose()
        raise ModelError(f"{model} streamed its answer, although it was asked not to. {_NAME_A_MODEL}")
    if hasattr(response, "body"):
        content = bytes(response.body).decode(errors="replace")
        with suppress(ValueError):
            content = json.loads(content)
        raise _provider_refusal(model, content, response.status_code)
    try:
        answer = response["choices"][0]["message"].get("content") or ""
    except (AttributeError, LookupError, TypeError):
        raise _provider_refusal(model, response, None) from None
    if isinstance(answer, list):  # Some reasoning models answer in parts, of which only the texts are the answer.
        return "".join(str(part.get("text") or "") for part in answer if isinstance(part, dict))
    return str(answer)


async def ask_task_model(app: Any, request: Any, user_id: str, model: str, question: ModelRequest) -> str:
    """Make one call to `model`, and return its answer or raise ModelError. The caller bounds the wait.

    A question without a schema is sent without the admin's task parameters too, since either may be what a back end
    refused. `request` may be None; only connections that use the user's session need it.
    """
    from fastapi import HTTPException
    from open_webui.utils.chat import generate_chat_completion

    request, user = _task_request(app, request), await _task_user(user_id)
    models = await _listed_models(request, user, model)
    if model not in models:
        raise ModelError(f"Open WebUI does not list {model}. An admin can check that model's connection.")
    form = await _task_form(app, models, model, question)
    try:
        # An admin chose the task model, and the user need not have access to it. A replay is asked as a chat is.
        task = question.task != REPLAY_TASK
        response = await generate_chat_completion(request, form, user, bypass_filter=task, bypass_system_prompt=task)
    except HTTPException as error:
        raise _provider_refusal(model, error.detail, error.status_code) from error
    except Exception as error:
        raise ModelError(f"{model} could not be asked: {describe_error(error)}") from error
    return await _completion_text(model, response)
