"""What the host has saved of our three functions: whether they are on, and their valves."""

from contextlib import suppress
from copy import deepcopy
from typing import Any, Literal

from lessonbook.openwebui.functions.link import NoEngineError, any_engine, in_host, saved_function
from lessonbook.openwebui.functions.valves import FilterValves
from lessonbook.records.health import FunctionKind
from lessonbook.records.language import catalogue
from lessonbook.records.lessons import SharingMode

_FILES: dict[Literal["filter", "action", "event"], str] = {
    "filter": "filter_lessons.py",
    "action": "action_feedback.py",
    "event": "event_sync.py",
}
BUTTON_NAMES = {"up": "Good reply: reinforce its lessons", "down": "Bad reply: teach a lesson", "lessons": "Lessons"}


async def translate_buttons() -> None:
    """The host takes their names from the Action's record, which a pasted file cannot fill. An admin's own stay."""
    if (action := await saved_function("action")) is None:
        return
    from open_webui.models.functions import Functions

    saved = action.meta.get("i18n") or {}
    names = deepcopy(saved)
    for button, name in BUTTON_NAMES.items():
        for language, words in catalogue()[name].items():
            names.setdefault(language, {}).setdefault(f"actions.{button}.name", words)
    if names != saved:
        await Functions.update_function_metadata_by_id(action.id, {"i18n": names})


async def wake_engine(app: Any, request: Any = None, user: str = "") -> None:
    """Have the engine that is saved now run its waiting jobs, loading it first if need be."""
    if in_host() and app is not None:
        with suppress(NoEngineError):
            (await any_engine(app)).wake(app, request, user)


async def _active_function(kind: FunctionKind) -> Any:
    function = await saved_function(kind)
    return function if function and function.is_active else None


async def _saved_valves(function: Any) -> dict[str, Any]:
    from open_webui.models.functions import Functions

    return await Functions.get_function_valves_by_id(function.id) or {}


async def sharing_valve() -> SharingMode | None:
    """None while the Action is off. Its buttons, cards, page and jobs are then off too."""
    if (function := await _active_function("action")) is None:
        return None
    sharing: SharingMode = (await _saved_valves(function)).get("sharing", "review")
    return sharing


async def filter_valves() -> FilterValves | None:
    """None while the Filter is off."""
    function = await _active_function("filter")
    return FilterValves(**await _saved_valves(function)) if function else None


async def model_has_filter(app: Any, model_id: str) -> bool:
    if (function := await _active_function("filter")) is None:
        return not in_host()
    listed = ((app.state.MODELS.get(model_id, {}).get("info") or {}).get("meta") or {}).get("filterIds") or ()
    return bool(function.is_global or function.id in listed)


async def saved_versions() -> dict[str, str]:
    """Of the functions that are on, by the name of their file."""
    found = {name: await saved_function(kind) for kind, name in _FILES.items()}
    return {name: str(function.version) for name, function in found.items() if function and function.is_active}


async def functions_on_no_model(app: Any) -> tuple[FunctionKind, ...]:
    kinds: tuple[FunctionKind, ...] = ("filter", "action")
    local = {kind: one.id for kind in kinds if (one := await _active_function(kind)) and not one.is_global}
    if not local:
        return ()
    from open_webui.models.models import Models

    metas = [model.meta.model_dump() for model in await Models.get_all_models() if model.is_active]
    # Only the listed ones have the admin's defaults for all models, and a new worker has listed none.
    metas += [(model.get("info") or {}).get("meta") or {} for _, model in app.state.MODELS.items()]
    return tuple(kind for kind in local if not any(local[kind] in (meta.get(f"{kind}Ids") or ()) for meta in metas))


async def filter_user_valves(user_id: str) -> dict[str, Any]:
    """What a user has set in our Filter. That holds while the Filter is off too."""
    if (function := await saved_function("filter")) is None:
        return {}
    from open_webui.models.functions import Functions

    return await Functions.get_user_valves_by_id_and_user_id(function.id, user_id) or {}


async def turn_lessons_on(user_id: str) -> None:
    if function := await _active_function("filter"):
        from open_webui.models.functions import Functions

        valves = {**await filter_user_valves(user_id), "enabled": True}
        await Functions.update_user_valves_by_id_and_user_id(function.id, user_id, valves)
