"""The memories that assistants export: Open WebUI's, Claude's and mem0's. Each becomes a private lesson."""

from collections.abc import Iterator
from typing import Any

import regex

from lessonbook.formats.markdown import markdown_entries
from lessonbook.formats.rows import FileEntry, FileRow


def _memory_entry(place: str, text: object, holder: FileRow, **more: Any) -> FileEntry:
    return place, "lessons", {"text": text, "audience": "private", "memory_of": holder.get("user_id"), **more}


def _claude_entries(place: str, summary: object, project: str | None = None) -> Iterator[FileEntry]:
    """Claude keeps one text, with titles in bold."""
    for _, _, piece in markdown_entries(regex.sub(r"(?m)^\*\*(.+)\*\*$", r"# \1", str(summary or ""))):
        yield _memory_entry(place, piece.pop("text"), {}, **piece, project=project)


def memory_entries(place: str, value: FileRow) -> list[FileEntry] | None:
    """None if the object is not an assistant's."""
    if isinstance(listed := value.get("results", value.get("memories")), list):
        memories = (one if isinstance(one, dict) else {"memory": one} for one in listed)
        return [
            _memory_entry(place, one.get("memory") or one.get("content") or one.get("text"), one) for one in memories
        ]
    if {"conversations_memory", "project_memories"} & value.keys():
        projects = value.get("project_memories")
        named = projects.items() if isinstance(projects, dict) else ()
        summaries = [(None, value.get("conversations_memory")), *named]
        return [entry for project, summary in summaries for entry in _claude_entries(place, summary, project)]
    if "memory" in value or ("content" in value and {"user_id", "created_at"} & value.keys()):
        return [_memory_entry(place, value.get("memory", value.get("content")), value)]
    return None
