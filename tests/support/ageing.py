"""Time passing for a store, whose expiry does not believe a leap of the clock at once."""

from lessonbook.app.retention.erase import expire_deleted, expire_unrated


def let_days_pass(context, clock, days):
    """Expiry runs a week before the end, and at the end."""
    for step in (days - 7, 7) if days > 7 else (days,):
        clock.advance(days=step)
        expire_unrated(context)
        expire_deleted(context)
