"""The result type for per-node scores."""

from typing import Any

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.graph.result import Result
from fiedler.graph.validation import validate_node_array
from fiedler.runtime.arrays import Array, find_top_indices, make_read_only
from fiedler.runtime.errors import format_count, format_items
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.validation import validate_integer


class NodeScores(Result):
    """A number for each node, as returned by `fiedler.centrality`.

    Attributes
    ----------
    values : array
        ``values[i]`` is the score of ``nodes[i]``.
    name : str
        The name of the measure, which is also the column name in `to_frame` and in files.

    Examples
    --------
    >>> import fiedler as fd
    >>> scores = fd.centrality([("a", "b"), ("b", "c")], "degree")
    >>> scores.top(1), scores.to_dict()
    (['b'], {'a': 1.0, 'b': 2.0, 'c': 1.0})
    """

    def __init__(self, graph: Graph, values: Array, name: str, *, provenance: Provenance | None = None) -> None:
        super().__init__(graph, None, provenance)
        self.values = make_read_only(validate_node_array(graph.n_nodes, np.asarray(values), "the values"))
        self.name = name

    def top(self, n: int = 10) -> list[Any]:
        """Return the ids of the ``n`` nodes with the highest values, highest first. Ties keep the node order."""
        return self.nodes[find_top_indices(self.values.astype(float, copy=False), validate_integer("n", n, 0))]

    def to_dict(self) -> dict[Any, float]:
        """Return a dict from each node id to its value."""
        return dict(zip(self.nodes, self.values.tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        value_column = "value" if self.name == "node" else self.name
        return {"node": self.nodes.array, value_column: self.values}

    def __repr__(self) -> str:
        return self._format_repr(f"{format_count(len(self.nodes), 'node')}, led by {format_items(self.top(3))}")
