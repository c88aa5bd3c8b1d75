"""Which Open WebUI this is, among those that may share a store."""

import hashlib


async def host_identity() -> str:
    """The same on all replicas, and different for another host. A copy differs only if its database has another URL."""
    from open_webui.env import DATABASE_URL
    from open_webui.models.users import Users

    first, place = await Users.get_first_user(), str(DATABASE_URL).rpartition("@")[2].partition("?")[0]
    return hashlib.sha256(f"{first and first.id} {place}".encode()).hexdigest()[:16]


async def swap_visit_number(number: int) -> int:
    """Keep this number in the host's own database, unless a higher one is there. Returns the one that was."""
    from open_webui.internal.db import get_async_db_context

    async with get_async_db_context() as session:
        run = (await session.connection()).exec_driver_sql
        await run("CREATE TABLE IF NOT EXISTS lessonbook_visits (number BIGINT NOT NULL)")
        before = (await run("SELECT max(number) FROM lessonbook_visits")).scalar()
        await run(f"INSERT INTO lessonbook_visits (number) VALUES ({number:d})")
        await run(f"DELETE FROM lessonbook_visits WHERE number < {number:d}")
        await session.commit()
    return int(before or 0)
