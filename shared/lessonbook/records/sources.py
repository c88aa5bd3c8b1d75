"""The files that lessons follow."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# The source of the lessons that were imported before sources were kept.
EARLIER_IMPORT = "earlier"
# In place of a piece's `state`.
UNTICKED = "unticked"
# Its lessons were not all shared; went to review; or were shared at once.
SourceReach = Literal["private", "reviewed", "published"]


class Piece(NamedTuple):
    """A row of a file, as it was last imported. It holds no words."""

    key: str  # its `piece_key`. Release 1.1.0 kept none.
    ids: list[str]  # of the lessons that it became
    state: str  # the `content_checksum` that such a lesson has while nobody has edited it
    joined: list[str]  # the keys of the rows that a person joined to it


@dataclass(frozen=True)
class Source:
    id: str
    user_id: str  # who first imported it
    name: str
    place: str = ""  # a checksum of its path, on the command line
    scope: str = ""  # a checksum of the project and owner named for its lessons; blank for release 1.1.0
    title: str = ""  # a checksum of the heading that all its lessons stand under
    reach: SourceReach = "private"
    audience: str = ""  # of all its lessons, if they are shared with the same
    at: float = 0.0
    undo_id: str = ""  # of its latest import
