"""How each function reaches the engine, which the Action carries, without reading the Action's source."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Literal

from lessonbook.version import __version__

# An admin who pastes a file chooses its id, so ours are known by the title in their first lines.
FUNCTION_TITLES = {"filter": "Lessonbook Filter", "action": "Lessonbook Feedback", "event": "Lessonbook Sync"}
# Outside a host, the latest Action that this process has loaded for our store stands under this name in `sys.modules`.
LOADED_ACTION = f"lessonbook_action_{hash((os.getenv('LESSONBOOK_DATABASE_URL'), os.getenv('DATA_DIR')))}"
# A worker notices within this time that the Action was saved through another worker.
_LOOK_SECONDS = 1
_LOAD_AGAIN_SECONDS = 60
_PASTE = "In Admin Panel > Functions, paste {} of the same release, or run lessonbook install."


class NoEngineError(Exception):
    """The Action is missing, or is of another version. The message tells an admin what to do."""


def in_host() -> bool:
    """Whether we run inside Open WebUI. Importing it to find out would boot it."""
    return sys.modules.get("open_webui.env") is not None


async def saved_function(kind: Literal["filter", "action", "event"]) -> SimpleNamespace | None:
    """The host's record of our function, on or off, with its `version` and without its source."""
    if not in_host():
        return None
    from open_webui.internal.db import get_async_db_context
    from open_webui.models.functions import Function

    columns = Function.id, Function.meta, Function.is_active, Function.is_global, Function.updated_at
    async with get_async_db_context() as session:
        rows = await session.execute(Function.__table__.select().with_only_columns(*columns).filter_by(type=kind))
    ours = [
        SimpleNamespace(**row, version=manifest.get("version"))
        for row in rows.mappings()
        if (manifest := (row["meta"] or {}).get("manifest") or {}).get("title") == FUNCTION_TITLES[kind]
    ]
    return max(ours, key=lambda one: (one.is_active, one.updated_at), default=None)


async def _load_saved_action(app: Any, link: SimpleNamespace) -> None:
    from open_webui.utils.plugin import get_function_module_from_cache

    link.saved = saved = await saved_function("action")
    if saved and saved.updated_at != link.loaded_as_of and time.monotonic() > link.load_again_at:
        try:
            await get_function_module_from_cache(SimpleNamespace(app=app), saved.id)
        except Exception:  # The host logs why. Each try holds up its event loop.
            link.load_again_at = time.monotonic() + _LOAD_AGAIN_SECONDS
        else:  # The host's dates are in whole seconds, so a second save could still get the same date.
            link.loaded_as_of = saved.updated_at if time.time() - saved.updated_at > 2 else None
    link.looked_at = time.monotonic()


async def _saved_action(app: Any) -> Any:
    """On or off, since turning it off only takes away its buttons. An engine that it replaces is retired."""
    if not hasattr(app.state, "lessonbook_link"):  # Shared by the three functions, and by their later versions.
        state = {"saved": None, "looked_at": 0.0, "loaded_as_of": None, "load_again_at": 0.0, "engine": None}
        app.state.lessonbook_link = SimpleNamespace(lock=asyncio.Lock(), **state)
    link = app.state.lessonbook_link

    def loaded() -> Any:
        return link.saved and app.state.FUNCTIONS.get(link.saved.id)

    def is_stale() -> bool:
        return bool(time.monotonic() - link.looked_at > _LOOK_SECONDS)

    def is_usable() -> bool:
        return bool(loaded() and link.saved.version == __version__)

    # While one chat looks, the others go on with the engine that they have.
    if not is_usable() or (is_stale() and not link.lock.locked()):
        async with link.lock:
            if not is_usable():
                await _load_saved_action(app, link)
            elif is_stale():
                with suppress(Exception):  # The host's database is busy, and the engine that we have will do.
                    await _load_saved_action(app, link)
    if (engine := getattr(loaded(), "engine", None)) is not link.engine:
        for one in filter(None, (link.engine, engine)):
            one.set_retired(one is not engine)
        link.engine = engine
    return loaded()


async def any_engine(app: Any) -> Any:
    """Of whatever version. Raises NoEngineError."""
    action = await _saved_action(app) if in_host() else sys.modules.get(LOADED_ACTION)
    if not action:
        raise NoEngineError(f"The Action is missing, or does not load. {_PASTE.format('action_feedback.py')}")
    if not hasattr(action, "engine"):
        raise NoEngineError(f"The Action is older than {__version__}. {_PASTE.format('action_feedback.py')}")
    return action.engine


async def our_engine(app: Any, file_name: str) -> Any:
    """Raises NoEngineError unless it is of the same version as this file."""
    engine = await any_engine(app)
    if engine.version != __version__:
        versions = f"The Action is version {engine.version}, and {file_name} is {__version__}."
        raise NoEngineError(f"{versions} {_PASTE.format(f'action_feedback.py and {file_name}')}")
    return engine
