"""The models that Open WebUI has for our background tasks, and where each of them runs."""

from typing import Any
from urllib.parse import urlsplit

from lessonbook.errors import ModelError
from lessonbook.openwebui.host.calls import listed_model, usable_models
from lessonbook.openwebui.host.versions import host_settings
from lessonbook.records.jobs import LOCAL_PROVIDER

NAME_A_MODEL = "An admin can name one in the Filter's expansion_model valve, or set a task model in Open WebUI."


def task_request(app: Any, borrowed: Any) -> Any:
    """A request of our own, with only the credentials of a borrowed one.

    The host merges a request's chat metadata into every call made with it, and writes its access bypass there.
    """
    from fastapi import Request

    headers = borrowed.scope["headers"] if borrowed is not None else []
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": headers, "app": app}
    request = Request(scope)
    request.state.token = getattr(borrowed.state, "token", None) if borrowed is not None else None
    return request


async def task_user(user_id: str) -> Any:
    """The host calls a model in someone's name. Work that has no living owner is done in the first admin's."""
    from open_webui.models.users import Users

    user = (await Users.get_user_by_id(user_id) if user_id else None) or await Users.get_super_admin_user()
    if user is None:
        raise ModelError("Open WebUI has no admin in whose name a model could be asked. Create an admin account.")
    return user


async def listed_models(request: Any, user: Any, wanted: str) -> dict[str, Any]:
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
    listed = (await listed_models(task_request(app, request), await task_user(user_id), model)).get(model)
    reason = _unfit_reason(listed and {**listed, "info": None}, {model: model})
    return reason and f"It was not tested, because it {reason}."


async def may_chat_with(app: Any, request: Any, user_id: str, model: str) -> bool:
    user = await task_user(user_id)
    return (
        user.id == user_id
        and user.role != "pending"
        and model in await usable_models(task_request(app, request), user_id)
    )


def _own_default_models(user: Any) -> list[str]:
    chosen = (getattr(user.settings, "ui", None) or {}).get("models")
    return [name for name in chosen if isinstance(name, str)] if isinstance(chosen, list) else []


async def task_model_candidates(app: Any, request: Any, user_id: str, chat_model: str, named_model: str) -> list[str]:
    """`named_model`, and then those that go with `chat_model`, which is blank for work outside a chat.

    Raises ModelError when there is none. `request` may be None, and `user_id` blank or a deleted user's.
    """
    from open_webui.utils.task import get_task_model_id

    request, user = task_request(app, request), await task_user(user_id)
    models = await listed_models(request, user, named_model)
    if named_model and named_model not in models:
        raise ModelError(
            f"The expansion_model valve names {named_model}, which Open WebUI does not list. "
            "An admin can correct the valve, or check that model's connection."
        )
    names = {
        "task.model.default": "TASK_MODEL",
        "task.model.external": "TASK_MODEL_EXTERNAL",
        "ui.default_models": "DEFAULT_MODELS",
    }
    local, external, host_defaults = await host_settings(app, names)
    configured = [str(name) for name in (named_model, local, external) if name in models]
    usable = await usable_models(request, user.id)
    if chat_model:
        wanted = [named_model, get_task_model_id(chat_model, local, external, models), local, chat_model]
        lack = f" for this chat: {chat_model} {_unfit_reason(models.get(chat_model), usable)}"
    else:
        own_defaults = _own_default_models(user) if user.id == user_id else []
        wanted = [*configured, *own_defaults, *map(str.strip, str(host_defaults or "").split(",")), *usable]
        lack = ": this user has none but Pipes, arenas and hidden ones"
    if fit := [name for name in wanted if name in configured or not _unfit_reason(models.get(name), usable)]:
        return list(dict.fromkeys(fit))
    raise ModelError(f"No model can do background tasks{lack}. {NAME_A_MODEL}")


def _provider_of(model: dict[str, Any], openai_urls: list[str], ollama_urls: list[str]) -> str:
    """Connections to the same server are one provider, and so are the models of one Pipe."""
    if model.get("pipe"):
        return f"the Pipe {model['id'].partition('.')[0]}"
    if model.get("owned_by") == "ollama" and model["id"].endswith("cloud"):
        return "Ollama's cloud"
    if model.get("connection_type") == "local":
        return LOCAL_PROVIDER
    on_ollama = (model.get("ollama") or {}).get("urls")
    urls, numbers = (ollama_urls, on_ollama) if on_ollama else (openai_urls, [model.get("urlIdx")])
    servers = (urlsplit(url).netloc.rpartition("@")[2] for number, url in enumerate(urls) if number in numbers)
    return ", ".join(servers) or model["id"]


async def model_providers(app: Any, request: Any, user_id: str) -> dict[str, str]:
    """By the model's id. An arena has none, and nor has a Pipelines filter."""
    models = await listed_models(task_request(app, request), await task_user(user_id), "")
    names = {"openai.api_base_urls": "OPENAI_API_BASE_URLS", "ollama.base_urls": "OLLAMA_BASE_URLS"}
    openai_urls, ollama_urls = await host_settings(app, names)
    return {
        name: _provider_of(listed_model(app, model), openai_urls or [], ollama_urls or [])
        for name, model in models.items()
        if model.get("owned_by") != "arena" and (model.get("pipeline") or {}).get("type") != "filter"
    }
