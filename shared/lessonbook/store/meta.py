"""Small named JSON values: the format, the settings, and what the functions report about their health."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, bindparam, select

from lessonbook.records.lessons import SharingPolicy
from lessonbook.settings import SETTING_NAMES, Settings
from lessonbook.store.tables import META

_META_VALUE = select(META.c.value).where(META.c.key == bindparam("name"))


def read_meta(connection: Connection, key: str, default: Any = None) -> Any:
    value = connection.scalar(_META_VALUE, {"name": key})
    return default if value is None else json.loads(value)


def write_meta(connection: Connection, key: str, value: object) -> None:
    connection.execute(META.delete().where(META.c.key == key))
    connection.execute(META.insert(), {"key": key, "value": json.dumps(value)})


def read_settings(connection: Connection, overrides: Mapping[str, Any] | None = None) -> Settings:
    """What the Filter last wrote, or the defaults. A later version's extra settings are passed over."""
    stored = read_meta(connection, "settings", {}) | dict(overrides or {})
    return Settings(**{name: stored.get(name, getattr(Settings, name)) for name in SETTING_NAMES})


def write_settings(connection: Connection, settings: Settings) -> None:
    write_meta(connection, "settings", asdict(settings))


def read_policy(connection: Connection) -> SharingPolicy:
    """What the Action last wrote, or the defaults."""
    stored = read_meta(connection, "sharing")
    return (
        SharingPolicy(stored["mode"], tuple(stored["groups"]) if stored["groups"] is not None else None)
        if stored
        else SharingPolicy()
    )


def write_policy(connection: Connection, policy: SharingPolicy) -> None:
    write_meta(connection, "sharing", asdict(policy))
