"""Lessons as Markdown that can serve as an AGENTS.md, and that file read back word for word."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import regex

from lessonbook.formats.rows import FileEntry, export_ref
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import counted

MARKDOWN_MARK = "<!-- Exported by Lessonbook."
_ALWAYS_TITLE = "In every chat"
_WHEN_TITLE = "When: "
_OWN_TITLE = regex.compile(rf"Lessons|(?=.)(?P<always>{_ALWAYS_TITLE})?(?:\. )?(?:{_WHEN_TITLE}(?P<when>.*))?")


def markdown_lines(lessons: Sequence[Lesson]) -> Iterator[str]:
    """The head, and then one piece for each lesson. A limit that a reader could not observe leaves its lesson out."""
    unlimited = [lesson for lesson in lessons if not (lesson.models or lesson.project or lesson.until is not None)]
    limited = counted(len(lessons) - len(unlimited), "lesson")
    yield (
        f"# Lessons\n\n{MARKDOWN_MARK} Left out: examples, owners, ratings, lessons that are not in use, and {limited}"
        " limited to a date, a folder or some models. -->\n"
    )
    yield from _bullets(unlimited, lambda lesson: f" <!-- {export_ref(lesson)} -->")


def project_markdown(lessons: Sequence[Lesson], project: str) -> str:
    """For git. It has no ids and is sorted, so every store that has these lessons writes the same file."""
    ordered = sorted(lessons, key=lambda lesson: (lesson.printed_when, lesson.text))
    return "".join([f"# Lessons\n\n{MARKDOWN_MARK} Project: {project} -->\n", *_bullets(ordered, lambda lesson: "")])


def project_in(data: bytes) -> str | None:
    """That of a file which `project_markdown` wrote."""
    found = regex.search(rf"(?m)^{regex.escape(MARKDOWN_MARK)} Project: (.+) -->", data.decode(errors="replace"))
    return found[1] if found else None


def _bullets(lessons: Sequence[Lesson], ending: Callable[[Lesson], str]) -> Iterator[str]:
    sections: dict[str, list[Lesson]] = defaultdict(list, {"": [], _ALWAYS_TITLE: []})
    for lesson in lessons:
        when = " ".join(lesson.printed_when.split())
        titles = [_ALWAYS_TITLE * lesson.always, when and _WHEN_TITLE + when]
        sections[". ".join(filter(None, titles))].append(lesson)
    for title, listed in sections.items():
        for number, lesson in enumerate(listed):
            head = "" if number else f"\n## {title}\n\n" if title else "\n"
            yield head + "- " + regex.sub(r"\r\n?|\n", "\n  ", lesson.text) + f"{ending(lesson)}\n"


def exported_entries(text: str) -> tuple[list[FileEntry], str]:
    """The bullets under our own headings, and what else has been typed into the file, with each line in its place."""
    entries: list[FileEntry] = []
    title, line, rest = "", 1, []
    for found in regex.finditer(r"(?m)^(?:#+ (.*)|- (.*(?:\n+  .*)*)|```(?s:.*?)\n```.*|.*)\n?", text):
        title = title if found[1] is None else found[1].strip()
        ours = _OWN_TITLE.fullmatch(title)
        if ours and found[2] is not None:
            words, ref = (*regex.split(r" ?<!-- ([^\s<>]+\.\w+) -->\s*$", found[2]), "")[:2]
            # The `when` of an `always` lesson may not have been printed.
            when = {} if ref and ours["always"] and not ours["when"] else {"applies_when": ours["when"] or ""}
            lesson = {"text": words.replace("\n  ", "\n"), "always": bool(ours["always"]), "ref": ref, **when}
            entries.append(
                (f"line {line}", "lessons", {**lesson, "stated": ("text", "always", "when")[: 2 + len(when)]})
            )
        is_read = found[0].startswith(MARKDOWN_MARK) or (ours and found[2] is not None)
        rest.append("\n" * found[0].count("\n") if is_read else found[0])
        line += found[0].count("\n")
    return entries, "".join(rest)
