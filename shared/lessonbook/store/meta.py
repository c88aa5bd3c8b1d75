"""Small named JSON values: the format, the settings, and what the functions report about their health."""

import json
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Connection, bindparam, select

from lessonbook.settings import Settings
from lessonbook.store.schema import META

_META_VALUE = select(META.c.value).where(META.c.key == bindparam("name"))


def read_meta(connection: Connection, key: str, default: Any = None) -> Any:
    value = connection.scalar(_META_VALUE, {"name": key})
    return default if value is None else json.loads(value)


def write_meta(connection: Connection, key: str, value: object) -> None:
    connection.execute(META.delete().where(META.c.key == key))
    connection.execute(META.insert(), {"key": key, "value": json.dumps(value)})


def read_settings(connection: Connection) -> Settings:
    """What the Filter last wrote, or the defaults. A later version's extra settings are passed over."""
    stored = read_meta(connection, "settings", {})
    return Settings(**{field.name: stored[field.name] for field in fields(Settings) if field.name in stored})


def write_settings(connection: Connection, settings: Settings) -> None:
    write_meta(connection, "settings", asdict(settings))
