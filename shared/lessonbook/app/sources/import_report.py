"""What an import did, or would do."""

from dataclasses import dataclass
from typing import Any, Literal

from lessonbook.records.lessons import Lesson
from lessonbook.records.text import counted

# A lesson is "kept" as it is, although its file has changed or dropped it.
RowOutcome = Literal["new", "known", "filled", "left_out", "changed", "removed", "kept"]
_SHOWN_FIELDS = ("text", "when", "user", "audience", "status", "always", "models", "until", "project", "zone")


@dataclass(frozen=True)
class ImportedRow:
    """One of a file's lessons, as it is stored."""

    number: int  # among them, from 1
    place: str
    outcome: RowOutcome
    text: str
    when: str = ""
    why: str = ""  # it was left out
    user: str | None = None
    audience: str = ""
    status: str = ""
    always: bool = False
    models: tuple[str, ...] = ()
    until: float | None = None
    project: str | None = None
    zone: str = ""
    was: str = ""  # its words before the change
    was_when: str = ""  # if that changes
    joined: tuple[int, ...] = ()  # the numbers of the rows that were joined to it

    @property
    def needs_a_look(self) -> bool:
        return bool(self.why) or self.outcome in ("changed", "removed", "kept")


def imported_row(number: int, place: str, outcome: RowOutcome, lesson: Lesson, **more: Any) -> ImportedRow:
    return ImportedRow(number, place, outcome, **{name: getattr(lesson, name) for name in _SHOWN_FIELDS}, **more)


@dataclass(frozen=True)
class ImportReport:
    added: dict[str, int]  # new rows, by table
    shared: int  # new lessons that reach others at once
    waiting: int  # new lessons in the review queue
    drafts: int
    known: int  # lessons that were there already
    left_out: int  # records that are unusable, not wanted, or that only an admin may import
    dry_run: bool
    remark: str = ""
    rows: tuple[ImportedRow, ...] = ()
    filled: int = 0  # known lessons whose blank fields were filled in
    fillable: int = 0  # and those whose could be
    model_calls: int = 0  # that follow in the background, to write examples
    undo: str = ""  # the id by which it can be undone
    source: str = ""  # the id of the source of which the file is a new version
    source_name: str = ""
    changed: int = 0
    removed: int = 0
    kept: int = 0  # as they are, although the file has changed or dropped them
    comparing: str = ""  # what becomes of comparing its lessons with the others

    @property
    def summary(self) -> str:
        nouns = ("lesson", "rating", "error", "episode")
        news = [counted(self.added[f"{name}s"], name) for name in nouns if f"{name}s" in self.added]
        more = self.added or self.filled
        nothing = "no new lessons" if self.changed or self.removed else "nothing new"
        what = ", ".join(news) or ("no new lessons, only more about known ones" if more else nothing)
        details = {
            "shared": self.shared,
            "waiting for review": self.waiting,
            "in draft": self.drafts,
            "changed": self.changed,
            "removed": self.removed,
            "kept unlike the file": self.kept,
            "already there": self.known,
            "filled in": self.filled,
            "left out": self.left_out,
        }
        notes = [f"{count:,} {label}" for label, count in details.items() if count] + [self.remark]
        return "; ".join(filter(None, [f"{'Would import' if self.dry_run else 'Imported'} {what}", *notes])) + "."
