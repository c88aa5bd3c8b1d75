"""What an import did, or would do."""

from dataclasses import dataclass
from typing import Literal

from lessonbook.records.text import counted

RowOutcome = Literal["new", "known", "filled", "left_out"]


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
    conflict: str = ""  # the words of a lesson that it may contradict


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
    model_calls: int = 0  # that follow in the background
    undo: str = ""  # the id by which it can be undone

    @property
    def summary(self) -> str:
        nouns = ("lesson", "rating", "error", "episode")
        news = [counted(self.added[f"{name}s"], name) for name in nouns if f"{name}s" in self.added]
        more = self.added or self.filled
        what = ", ".join(news) or ("no new lessons, only more about known ones" if more else "nothing new")
        details = {
            "shared": self.shared,
            "waiting for review": self.waiting,
            "in draft": self.drafts,
            "already there": self.known,
            "filled in": self.filled,
            "left out": self.left_out,
        }
        notes = [f"{count:,} {label}" for label, count in details.items() if count] + [self.remark]
        return "; ".join(filter(None, [f"{'Would import' if self.dry_run else 'Imported'} {what}", *notes])) + "."
