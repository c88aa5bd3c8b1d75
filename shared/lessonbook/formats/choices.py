"""What a person may say about how a file is to be read, and what they are told of how it was."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from lessonbook.records.checks import Flag, NameOrBlank

Layout = Literal["", "lines", "paragraphs", "markdown"]
# What a column can feed. A `detail` joins the lesson's text under the column's heading; "none" is not used.
ColumnUse = Literal[
    "text",
    "detail",
    "when",
    "trigger",
    "triggers",
    "examples",
    "near_misses",
    "always",
    "models",
    "user",
    "audience",
    "group",
    "status",
    "until",
    "project",
    "ref",
    "none",
]


class ReadingChoices(BaseModel):
    """Whatever is blank is told from the file."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    encoding: NameOrBlank = ""
    layout: Layout = ""
    columns: Annotated[dict[NameOrBlank, ColumnUse], Field(max_length=200)] = {}  # by heading, or number from 1
    headless: Flag = False  # a table's first row is a lesson


@dataclass
class FileNotes:
    """Filled in as the file is read, so that a refused file can be read another way too."""

    encoding: str = ""
    layout: Layout = ""  # blank for a table or JSON
    columns: list[tuple[str, ColumnUse]] = field(default_factory=list)  # of the first table
    bad_row: bool = False  # the refusal is about one lesson
    may_follow: str = ""  # the refusal asks whether the file is a new version of this source
    warnings: list[str] = field(default_factory=list)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings and len(self.warnings) < 20:
            self.warnings.append(warning)
