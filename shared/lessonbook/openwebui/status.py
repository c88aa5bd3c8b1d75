"""The status line over a reply. It holds counts only, because it travels with a shared chat."""

from lessonbook.app.chat import ChatInjection
from lessonbook.records.text import counted


def status_line(chosen: ChatInjection) -> str:
    """Blank if this turn has nothing to do with lessons."""
    injection = chosen.injection
    used = sum(candidate.used for candidate in injection.candidates)
    earlier = sum(given.placement == "earlier" for given in chosen.reply.given)
    counts = [
        counted(number, noun)
        for number, noun in ((used, "lesson"), (len(injection.known_issues), "known issue"))
        if number
    ]
    sentences = [f"Using {' and '.join(counts)}"] if counts else []
    if earlier:
        sentences.append(f"Keeping {counted(earlier, 'lesson')} from earlier in this chat")
    if chosen.new_book:
        cut = "" if chosen.book_is_whole else ", as many as fit"
        sentences.append(
            f"Given {counted(len(chosen.new_book), 'other lesson' if used or earlier else 'lesson')} to read{cut}"
        )
    if any(candidate.crowded_out for candidate in injection.candidates):
        sentences.append("More lessons matched than the limits allow")
    return ". ".join(sentences)
