"""What differs between the versions of Open WebUI that we run on."""

from importlib import import_module
from operator import attrgetter
from typing import Any, Literal

import regex

from lessonbook.openwebui.functions.link import in_host

HostFeature = Literal["shared replies", "cards", "request hook", "form", "nested groups", "chat lock"]
# An older host never answers an event that it does not know, so these cannot be found by trying.
_FIRST_VERSIONS: dict[HostFeature, tuple[int, ...]] = {
    "shared replies": (0, 11),  # Other people may answer in someone's chat.
    "cards": (0, 11, 1),
    "request hook": (0, 11, 2),  # A Filter sees each request with its tools and retrieved documents.
    "form": (0, 12),
    "nested groups": (0, 12),
    "chat lock": (0, 12),  # Saving a status line cannot overwrite the reply.
}


def host_version() -> tuple[int, ...]:
    """Outside a host nothing is taken for granted, as on the oldest."""
    if not in_host():
        return ()
    from open_webui.env import VERSION

    return tuple(int(number) for number in regex.findall(r"\d+", VERSION)[:3])


def host_has(feature: HostFeature) -> bool:
    return host_version() >= _FIRST_VERSIONS[feature]


def newer_host_function(module: str, name: str) -> Any:
    """None on a host that does not have it yet."""
    try:
        return attrgetter(name)(import_module(f"open_webui.{module}"))
    except AttributeError:
        return None


async def host_settings(app: Any, names: dict[str, str]) -> list[Any]:
    """Settings by their key, or by their attribute on a host that keeps them on the app."""
    config = getattr(app.state, "config", None)
    if config is not None or not in_host():
        return [getattr(config, attribute, None) for attribute in names.values()]
    from open_webui.models.config import Config

    values = await Config.get_many(*names)
    return [values.get(key) for key in names]
