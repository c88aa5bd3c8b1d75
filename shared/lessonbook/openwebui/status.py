"""The status line over a reply. It holds counts only, because it travels with a shared chat."""

from collections import Counter

from lessonbook.app.turn import ChatInjection
from lessonbook.records.text import counted


def status_line(chosen: ChatInjection) -> str:
    """One phrase on what the model can read. Blank if this turn has nothing to do with lessons."""
    reply, issues = chosen.reply, len(chosen.injection.known_issues)
    given = Counter(one.placement for one in reply.given if not one.withheld)
    used = given["match"] and given["match"] + given["earlier"]
    if reply.left_out:
        return f"Using {used} of {counted(used + len(reply.left_out), 'lesson')}"
    if used or issues:
        counts = ((used, "lesson"), (issues, "known issue"))
        return f"Using {' and '.join(counted(number, noun) for number, noun in counts if number)}"
    if chosen.new_book:
        return f"Reading {counted(given.total(), 'lesson')}"
    return f"Keeping {counted(given['earlier'], 'earlier lesson')}" if given["earlier"] else ""
