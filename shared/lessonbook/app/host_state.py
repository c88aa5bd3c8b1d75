"""What the functions write to the store about the host, for each other, the command and the page."""

from lessonbook.app.context import Context
from lessonbook.records.lessons import SharingPolicy
from lessonbook.settings import Settings
from lessonbook.store.meta import read_meta, read_policy, write_policy, write_settings


def publish_settings(context: Context, settings: Settings) -> None:
    with context.writing(durable=False) as tx:
        write_settings(tx.connection, settings)


def publish_policy(context: Context, policy: SharingPolicy) -> None:
    """So that the command and scripts follow the `sharing` valve too, and know which groups exist."""
    with context.reading() as tx:
        if read_policy(tx.connection) == policy:
            return
    with context.writing() as tx:
        write_policy(tx.connection, policy)


def is_hosted(context: Context) -> bool:
    """Whether an Open WebUI has used the store, and so does its background work."""
    with context.reading() as tx:
        return any(read_meta(tx.connection, key) is not None for key in ("settings", "sharing"))
