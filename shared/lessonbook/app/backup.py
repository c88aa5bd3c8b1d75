"""Copying a whole store. Each call returns the number of rows by table."""


def back_up(context: Context, path: Path) -> dict[str, int]:
    return write_backup(context.store, path)


def move_store(context: Context, target: str) -> tuple[str, dict[str, int]]:
    """Also returns the target's location, without its password."""
    with closing(Store(target)) as copy:
        return copy.location, copy_store(context.store, copy)


def is_missing_file(target: str) -> bool:
    """Whether a store's path or URL names a SQLite file that does not exist."""
    url = parse_target(target)
    return url.drivername == "sqlite" and not Path(str(url.database)).exists()
