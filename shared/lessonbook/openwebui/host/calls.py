"""Everything that we ask of Open WebUI itself. Each call has a plain answer for when there is no host."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonbook.matching.passages import MAX_ATTACHMENTS
from lessonbook.openwebui.functions.link import in_host
from lessonbook.openwebui.host.functions import functions_on_no_model
from lessonbook.openwebui.host.versions import host_has, host_settings, newer_host_function
from lessonbook.records.actors import User
from lessonbook.records.health import HostSetup

Emitter = Callable[[dict[str, Any]], Awaitable[Any]]


@dataclass(frozen=True)
class ChatTab:
    """Where a user can be told and asked. `request` is theirs, or None."""

    app: Any
    request: Any
    user_id: str
    chat_id: str
    emit: Emitter | None
    call: Emitter | None


def host_app() -> Any:
    return getattr(sys.modules.get("open_webui.main"), "app", None)


def store_target() -> str:
    if target := os.environ.get("LESSONBOOK_DATABASE_URL", "").strip():
        return target
    directory = os.environ.get("DATA_DIR", "data")
    if in_host():
        from open_webui.env import DATA_DIR

        directory = DATA_DIR
    return str(Path(directory, "lessonbook.db").absolute())


async def host_groups(user_id: str) -> dict[str, str]:
    """The names of a user's groups, by id, with every group that one of them is a subgroup of."""
    if not in_host() or not user_id:
        return {}
    from open_webui.models.groups import Groups

    nesting = {"include_inherited": True} if host_has("nested groups") else {}
    return {group.id: group.name for group in await Groups.get_groups_by_member_id(user_id, **nesting)}


def is_temporary_chat(chat_id: str) -> bool:
    return not chat_id or chat_id.startswith(("temporary:", "local:"))


async def host_rows(query: Any) -> list[Any]:
    """Raises if the host's database fails. The host's own look-ups would answer "there is none" then."""
    from open_webui.internal.db import get_async_db_context

    async with get_async_db_context() as session:
        return list(await session.execute(query))


async def attached_texts(files: object, user_id: str) -> list[str]:
    """The text of the first attached documents. A temporary chat sends it along, and a saved one only the file's id."""
    texts = []
    items = [item for item in files if isinstance(item, dict)] if isinstance(files, list) else []
    documents = [item for item in items if not str(item.get("content_type")).startswith("image/")]
    for item in documents[:MAX_ATTACHMENTS]:
        file = item.get("file")
        data = file.get("data") if isinstance(file, dict) else None
        text = item.get("content") or (data.get("content") if isinstance(data, dict) else None)
        if not text and item.get("type") == "file" and isinstance(item.get("id"), str) and in_host():
            from open_webui.models.files import Files

            stored = await Files.get_file_by_id(item["id"])
            text = (stored.data or {}).get("content") if stored and stored.user_id == user_id else None
        if text and isinstance(text, str):
            texts.append(text)
    return texts


async def embedding_setup(app: Any) -> tuple[str, str | None, str | None] | None:
    """The embedder's name and its prefixes for queries and for content, or None if the host has none."""
    if getattr(getattr(app, "state", None), "EMBEDDING_FUNCTION", None) is None:
        return None
    names = {"rag.embedding_engine": "RAG_EMBEDDING_ENGINE", "rag.embedding_model": "RAG_EMBEDDING_MODEL"}
    engine, model = await host_settings(app, names)
    query = content = None
    if in_host():
        from open_webui.config import RAG_EMBEDDING_CONTENT_PREFIX, RAG_EMBEDDING_QUERY_PREFIX

        query, content = RAG_EMBEDDING_QUERY_PREFIX, RAG_EMBEDDING_CONTENT_PREFIX
    return ":".join(str(part) for part in (engine, model or "host", query, content) if part), query, content


async def compacts_tool_loops(app: Any) -> bool:
    names = {"chat.context_compaction.enable": "ENABLE_CONTEXT_COMPACTION"}
    return in_host() and bool((await host_settings(app, names))[0])


def host_security_policy() -> str:
    """The host sends it with every answer, in place of the page's own."""
    return os.environ.get("CONTENT_SECURITY_POLICY", "")


async def host_setup(app: Any) -> HostSetup:
    names = {"rag.embedding_engine": "RAG_EMBEDDING_ENGINE", "rag.embedding_batch_size": "RAG_EMBEDDING_BATCH_SIZE"}
    engine, batch_size = await host_settings(app, names)
    return HostSetup(True, host_security_policy(), engine or "", batch_size, await functions_on_no_model(app))


async def usable_models(request: Any, user_id: str) -> dict[str, str]:
    """The names of the models that this user may chat with, by id."""
    if not in_host():
        return {}
    from open_webui.models.users import Users
    from open_webui.utils.models import get_all_models, get_filtered_models

    user = await Users.get_user_by_id(user_id)
    if not request.app.state.MODELS:
        await get_all_models(request, user=user)
    models = await get_filtered_models([model for _, model in request.app.state.MODELS.items()], user)
    return {model["id"]: model.get("name") or model["id"] for model in models if not model.get("arena")}


async def host_feedback(feedback_id: str) -> dict[str, Any] | None:
    """One of the host's own ratings as it stands now, with `user_id`, `data` and `meta`."""
    if not in_host():
        return None
    from open_webui.models.feedbacks import Feedbacks

    found = await Feedbacks.get_feedback_by_id(feedback_id)
    return {"user_id": found.user_id, "data": found.data or {}, "meta": found.meta or {}} if found else None


async def reply_emitter(user_id: str, chat_id: str, reply_id: str) -> Emitter | None:
    from open_webui.socket.main import get_event_emitter

    emitter: Emitter | None = await get_event_emitter({"user_id": user_id, "chat_id": chat_id, "message_id": reply_id})
    return emitter


async def _reply_caller(user_id: str, chat_id: str, reply_id: str) -> Emitter | None:
    """Asks in a tab that has the chat open. None if there is none, or the host cannot tell."""
    from open_webui.socket import main as sockets

    find_tab = newer_host_function("socket.main", "get_user_chat_session_id")
    if not (session_id := find_tab and await asyncio.to_thread(find_tab, user_id, chat_id)):
        return None
    place = {"user_id": user_id, "chat_id": chat_id, "message_id": reply_id, "session_id": session_id}
    caller: Emitter | None = await sockets.get_event_call(place)
    return caller


async def tab_of_reply(app: Any, user_id: str, chat_id: str, reply_id: str) -> ChatTab:
    """Outside any request of the user's."""
    place = user_id, chat_id, reply_id
    return ChatTab(app, None, user_id, chat_id, await reply_emitter(*place), await _reply_caller(*place))


async def may_regenerate(app: Any, user: User) -> bool:
    if user.admin or not in_host():
        return True
    from open_webui.utils.access_control import get_permissions

    [defaults] = await host_settings(app, {"user.permissions": "USER_PERMISSIONS"})
    return bool((await get_permissions(user.id, defaults)).get("chat", {}).get("regenerate_response", True))


async def signed_in_user(request: Any) -> Any:
    """Whom the request's token, API key or cookie stands for, in any role. Raises the host's HTTPException."""
    from fastapi import BackgroundTasks, Response
    from fastapi.security import HTTPBearer
    from open_webui.utils.auth import get_current_user

    return await get_current_user(request, Response(), BackgroundTasks(), await HTTPBearer(auto_error=False)(request))


async def all_host_groups() -> dict[str, str]:
    """The names of all groups, by id."""
    from open_webui.models.groups import Groups

    return {group.id: group.name for group in await Groups.get_all_groups()}


async def host_user_names(user_ids: list[str]) -> dict[str, str]:
    from open_webui.models.users import Users

    return {user.id: user.name for user in await Users.get_users_by_user_ids(user_ids)}


def base_model_of(app: Any, model_id: str) -> str:
    model = app.state.MODELS.get(model_id, {}) if in_host() else {}
    return str((model.get("info") or {}).get("base_model_id") or "")


def model_name_of(app: Any, model_id: str) -> str:
    return str(app.state.MODELS.get(model_id, {}).get("name") or model_id)


def looks_replicated() -> bool:
    """Whether the host is set up as several replicas need it: with Redis or PostgreSQL."""
    from open_webui.env import DATABASE_URL, REDIS_URL, WEBSOCKET_MANAGER

    return bool(REDIS_URL) or WEBSOCKET_MANAGER == "redis" or str(DATABASE_URL).startswith("postgres")


def listed_model(app: Any, model: dict[str, Any]) -> dict[str, Any]:
    """The back end's own model: for a workspace model, the one that it wraps. Ollama's may be named without a tag."""
    base = (model.get("info") or {}).get("base_model_id")
    listed = app.state.MODELS if base and in_host() else {}
    return dict(listed.get(base) or listed.get(f"{base}:latest") or model)


async def _as_admin(app: Any) -> tuple[Any, Any]:
    """A request and a user for the host's routes."""
    from fastapi import Request
    from open_webui.models.users import Users

    scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "headers": [], "app": app}
    return Request(scope), await Users.get_super_admin_user()


async def ollama_details(app: Any, model_id: str) -> dict[str, Any]:
    """Ollama's /api/show. Empty if it does not answer, which the chat will report for itself."""
    from open_webui.routers.ollama import ModelNameForm, show_model_info

    with suppress(Exception):
        request, admin = await _as_admin(app)
        return dict(await show_model_info(request, ModelNameForm(model=model_id), user=admin))
    return {}


async def ollama_loaded_models(app: Any) -> list[dict[str, Any]]:
    """Ollama's /api/ps."""
    from open_webui.routers.ollama import get_ollama_loaded_models

    request, admin = await _as_admin(app)
    return list((await get_ollama_loaded_models(request, user=admin))["models"])
