"""Facts about a graph's construction that later operations depend on. Derived and unpickled graphs inherit them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, Self, TypeAlias

from fiedler.graph.csr import CSR
from fiedler.graph.nodes import Nodes
from fiedler.runtime.arrays import Array
from fiedler.runtime.notes import Note

Construction: TypeAlias = Literal["projection", "neighbors"]
"""A way of building a graph that creates communities even from random data."""


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionSource:
    """The bipartite graph that a graph was projected from, for a null model to rewire."""

    csr: CSR
    side_positions: Array
    """The positions in ``csr`` of the side that was kept."""
    ids: Nodes
    """The ids of that side."""
    max_degree: int | None


@dataclass(frozen=True, eq=False, repr=False)
class NeighborSource:
    """The feature rows that a nearest-neighbor graph was built from, for a null model to imitate."""

    rows: Any
    """A dense or sparse matrix with a row for each of ``ids``, not normalized to unit length."""
    ids: Nodes
    k: int
    metric: Literal["euclidean", "cosine"]


@dataclass(frozen=True)
class GraphState:
    """The typed counterpart of a graph's notes. The notes are for people, and code reads these fields."""

    has_merged_edges: bool = False
    """Whether repeated rows or opposite arcs were merged, so that the edges are not the input rows."""
    is_detached: bool = False
    """Whether the graph has only its nodes, because its edges were never in memory."""
    constructions: tuple[Construction, ...] = ()
    """The constructions that the graph went through, in order."""
    projection_source: ProjectionSource | None = None
    """The input of the last projection, or None if there was none or it is not available."""
    neighbor_source: NeighborSource | None = None
    """The input of the nearest-neighbor search, or None if there was none or it is not available."""

    def with_construction(self, construction: Construction) -> Self:
        """Return the state with ``construction`` appended."""
        return replace(self, constructions=(*self.constructions, construction))

    def with_merges(self, new_notes: Iterable[Note]) -> Self:
        """Return the state with `has_merged_edges` set if ``new_notes`` has a ``repeats`` or ``folded`` note."""
        if any(note.kind in ("repeats", "folded") for note in new_notes):
            return replace(self, has_merged_edges=True)
        return self


DEFAULT_STATE = GraphState()


def combine_states(states: list[GraphState]) -> GraphState:
    """Return the state of a union of graphs: the flags of ``states`` ORed, and their constructions concatenated.

    ``projection_source`` and ``neighbor_source`` are None.
    """
    return GraphState(
        has_merged_edges=any(state.has_merged_edges for state in states),
        is_detached=any(state.is_detached for state in states),
        constructions=tuple(chain.from_iterable(state.constructions for state in states)),
    )
