"""Lessons as Markdown that can serve as an AGENTS.md, and that file read back word for word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import regex

from lessonbook.formats.rows import FileEntry
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import counted

MARKDOWN_MARK = "<!-- Exported by Lessonbook."
_ALWAYS_TITLE = "In every chat"
_WHEN_TITLE = "When: "


def markdown_lines(lessons: Sequence[Lesson]) -> Iterator[str]:
    """The head, and then one piece for each lesson. A limit that a reader could not observe leaves its lesson out."""
    unlimited = [lesson for lesson in lessons if not (lesson.models or lesson.project or lesson.until is not None)]
    limited = counted(len(lessons) - len(unlimited), "lesson")
    yield (
        f"# Lessons\n\n{MARKDOWN_MARK} Left out: examples, owners, ratings, lessons that are not in use, and {limited}"
        " limited to a date, a folder or some models. -->\n"
    )
    sections: dict[str, list[str]] = defaultdict(list, {"": [], _ALWAYS_TITLE: []})
    for lesson in unlimited:
        when = " ".join(lesson.when.split())
        sections[_ALWAYS_TITLE if lesson.always else when and _WHEN_TITLE + when].append(lesson.text)
    for title, texts in sections.items():
        for number, text in enumerate(texts):
            head = "" if number else f"\n## {title}\n\n" if title else "\n"
            yield head + "- " + regex.sub(r"\r\n?|\n", "\n  ", text) + "\n"


def exported_entries(text: str) -> tuple[list[FileEntry], str]:
    """The bullets under our own headings, and what else has been typed into the file, with each line in its place."""
    entries: list[FileEntry] = []
    title, line, rest = "", 1, []
    for found in regex.finditer(r"(?m)^(?:#+ (.*)|- (.*(?:\n+  .*)*)|```(?s:.*?)\n```.*|.*)\n?", text):
        title = title if found[1] is None else found[1].strip()
        ours = found[2] is not None and (title in ("Lessons", _ALWAYS_TITLE) or title.startswith(_WHEN_TITLE))
        if ours:
            when = title.removeprefix(_WHEN_TITLE) if title.startswith(_WHEN_TITLE) else ""
            lesson = {"text": found[2].replace("\n  ", "\n"), "applies_when": when, "always": title == _ALWAYS_TITLE}
            entries.append((f"line {line}", "lessons", lesson))
        rest.append("\n" * found[0].count("\n") if ours else found[0])
        line += found[0].count("\n")
    return entries, "".join(rest)
