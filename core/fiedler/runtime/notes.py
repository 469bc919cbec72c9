"""Notes on what reading or deriving a graph changed. Code tests a note's ``kind``, and never parses its text."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from fiedler.runtime.errors import format_count

NoteKind: TypeAlias = Literal[
    "repeats",  # repeated edges that were merged
    "folded",  # opposite arcs that were merged into one edge
    "zero_weight",  # edges that were removed because their weight is zero
    "dropped",  # other nodes or edges that were removed
    "added",  # nodes that were added
    "unread",  # attributes or columns that were not read
    "unused",  # columns that were read, but are neither an endpoint nor the weight
    "skipped",  # lines that hold no data
    "unexplained",  # lines that were skipped without evidence that they hold no data
    "typing",  # cells that made a column text, or were read as missing
    "floats",  # ids that were printed as floats
    "neighbors",  # the graph links nearest neighbours
    "projection",  # the graph is a projection of a bipartite graph
    "detached",  # its edges are not in memory
    "remark",  # anything else about how the input was read
]


@dataclass(frozen=True)
class Note:
    """A message for the user, with the ``kind`` of change that it reports and the ``count`` of affected items."""

    sentence: str
    kind: NoteKind = "remark"
    count: int = 1
    examples: str = ""
    """The ids, names or cells that the note refers to. Shareable reports omit them."""

    def __str__(self) -> str:
        return f"{self.sentence}: {self.examples}" if self.examples else self.sentence


def make_count_notes(
    kind: NoteKind, count: int, noun: str, predicate: str, plural: str | None = None, *, examples: str = ""
) -> list[Note]:
    """Return a list of one note, such as ``3 edges of weight zero left out``, or no note if ``count`` is zero."""
    if not count:
        return []
    return [Note(f"{format_count(int(count), noun, plural)} {predicate}", kind, int(count), examples)]
