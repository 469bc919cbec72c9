"""The base class of algorithm results."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import Recipe
from fiedler.runtime.arrays import Array
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.tabular import Tabular


class Result(Tabular):
    """A result on the nodes of `graph`, with the algorithm's `details` and the `provenance` of the run."""

    def __init__(self, graph: Graph, details: Mapping[str, Any] | None, provenance: Provenance | None) -> None:
        self.graph = graph
        self.details = dict(details or {})
        self.provenance = provenance

    @property
    def nodes(self) -> Nodes:
        """The graph's ids, in the order of every array by node."""
        return self.graph.nodes

    @property
    def notes(self) -> tuple[str, ...]:
        """Messages on what was merged or dropped in this result's graph, or in reading the result from a file."""
        return self.graph.notes

    def get_recipe(self) -> Recipe:
        """Return the read options and derivations of the graph: as the run recorded them, or else the graph's own."""
        return self.graph.origin.recipe if self.provenance is None else Recipe.from_provenance(self.provenance)

    @abstractmethod
    def to_dict(self) -> dict[Any, Any]:
        """Return the result as a plain dictionary."""

    def node_attributes(self) -> dict[str, Array]:
        """Return the result as columns with a value for each node, to be written as node attributes."""
        return {name: column for name, column in self.columns().items() if name != "node"}

    def _format_repr(self, summary: str) -> str:
        """Return the repr: the class name, ``summary``, and the algorithm and backend if there is a provenance.

        The notes are included if there is no provenance or the graph has no edges, as for a loaded result.
        """
        origin = f", by {self.provenance.algorithm} on {self.provenance.backend}" if self.provenance else ""
        is_loaded = not self.provenance or not len(self.graph.csr.indices)
        notes = "".join(f"; {note}" for note in self.notes) if is_loaded else ""
        return f"<{type(self).__name__}: {summary}{origin}{notes}>"
