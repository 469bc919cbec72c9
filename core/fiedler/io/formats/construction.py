"""A comment that says that a file's graph is a projection or a nearest-neighbour graph.

Such a graph has communities by construction, so `fiedler.significance` must not compare it with its own rewirings.
"""

import re
from typing import cast

from fiedler.graph.graph import Graph, record_construction
from fiedler.graph.state import Construction
from fiedler.runtime.notes import Note

_NOTES = {
    "projection": Note("the file says that this is a projection of a bipartite graph", "projection"),
    "neighbors": Note("the file says that this is a nearest-neighbour graph", "neighbors"),
}
_COMMENT = re.compile(rb"fiedler construction: (projection|neighbors)")
_SEARCHED_BYTES = 1024


def format_construction(graph: Graph, template: str = "{}") -> list[str]:
    """Return a list of one line, ``template`` filled with the last construction of ``graph``, or an empty list.

    A construction is a projection or a nearest-neighbor search, as recorded in ``graph.state``.
    """
    return [template.format(f"fiedler construction: {kind}") for kind in graph.state.constructions[-1:]]


def describe_construction(graph: Graph) -> dict[str, str]:
    """Return ``{"comment": line}`` for the line that `format_construction` gives for ``graph``, or an empty dict."""
    comments = format_construction(graph)
    return {"comment": comments[0]} if comments else {}


def note_construction(graph: Graph, data: bytes) -> Graph:
    """Return ``graph`` with the construction that a comment near the start of ``data`` names, in its state and notes.

    Without such a comment, return ``graph`` unchanged.
    """
    match = _COMMENT.search(data, 0, _SEARCHED_BYTES)
    if match is None:
        return graph
    construction = cast(Construction, match[1].decode())
    return record_construction(graph, construction).with_notes([_NOTES[construction]])
