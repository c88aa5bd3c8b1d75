"""The block of text that a model is given."""

from collections.abc import Sequence

from lessonbook.records.lessons import Lesson


def lesson_entry(lesson: Lesson) -> str:
    """The author's words, unchanged, after the `when` that lets the model judge whether they apply."""
    return f"- For {lesson.when}: {lesson.text}" if lesson.when and not lesson.always else f"- {lesson.text}"


def render_block(lessons: Sequence[Lesson], warnings: Sequence[str], past_errors: Sequence[str] = ()) -> str:
    """Blank when there is nothing to say."""
    lines = []
    if lessons:
        conflict = " If two conflict, the later one wins." if len(lessons) > 1 else ""
        # Small models follow "facts and rules" more often than "corrections", and more often with the `when` first.
        lines.append("Facts and rules that hold here, even where the usual answer differs:")
        lines += map(lesson_entry, sorted(lessons, key=lambda lesson: lesson.taught_at))
        lines.append(f"Answer the request below. Use those that apply to it, and ignore the rest.{conflict}")
    if warnings:
        lines.append(f"KNOWN ISSUES: {'; '.join(warnings)}")
    lines += (f"Past error on a similar task: {error}" for error in past_errors)
    if not lines:
        return ""
    body = "\n".join(lines)
    # A lesson may hold our closing tag. It stays whole, and the tag changes instead.
    tag, folded, number = "lessons", body.casefold(), 1
    while f"</{tag}" in folded:
        number += 1
        tag = f"notes-{number}"
    return f"<{tag}>\n{body}\n</{tag}>"
