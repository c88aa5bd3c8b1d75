"""The block of text that a model is given."""

from collections.abc import Sequence

from lessonbook.records import Lesson


def lesson_entry(lesson: Lesson) -> str:
    """The author's words, unchanged, with the `when` that lets the model judge whether they apply."""
    return f"- {lesson.text} (when: {lesson.when})" if lesson.when and not lesson.always else f"- {lesson.text}"


def render_block(lessons: Sequence[Lesson], warnings: Sequence[str], past_errors: Sequence[str] = ()) -> str:
    """Blank when there is nothing to say."""
    lines = []
    if lessons:
        conflict = " If two conflict, the later one wins." if len(lessons) > 1 else ""
        lines.append(f"Follow these earlier corrections where they apply.{conflict}")
        lines += map(lesson_entry, sorted(lessons, key=lambda lesson: lesson.taught_at))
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
