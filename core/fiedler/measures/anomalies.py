"""Anomaly scores: the graph Laplacian applied to a node signal."""

from functools import cached_property
from typing import Any

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.graph.result import Result
from fiedler.graph.validation import validate_node_array
from fiedler.runtime.arrays import Array, find_top_indices
from fiedler.runtime.errors import format_count, format_items


class Anomalies(Result):
    """The amount by which each node's value exceeds its neighbors' values, as returned by `anomalies`.

    The table and the dict are sorted by descending score.

    Attributes
    ----------
    scores : array
        (Lf)_i, the sum over neighbors j of w_ij (f_i - f_j), in the order of ``nodes``.
    signal : array
        The values f, in the same order.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.anomalies([("a", "b"), ("b", "c")], {"a": 1, "b": 5, "c": 2}).to_dict()
    {'b': 7.0, 'c': -3.0, 'a': -4.0}
    """

    def __init__(self, graph: Graph, signal: Array) -> None:
        from fiedler.graph.kernels import apply_laplacian_by_differences

        super().__init__(graph, None, None)
        graph.require_unsigned("the Laplacian")
        self.signal = signal
        self.scores = np.zeros(graph.n_nodes)
        values = validate_node_array(graph.n_nodes, np.array(signal, np.float64), "the signal")
        apply_laplacian_by_differences(graph.csr, graph.directed, values, self.scores)

    @cached_property
    def _descending_order(self) -> Array:
        return np.argsort(-self.scores, kind="stable")

    def top(self, count: int = 10) -> list[Any]:
        """Return the ids of the ``count`` nodes with the highest scores."""
        return self.nodes[find_top_indices(self.scores, count)]

    def to_dict(self) -> dict[Any, float]:
        return dict(zip(self.nodes[self._descending_order], self.scores[self._descending_order].tolist(), strict=True))

    def node_attributes(self) -> dict[str, Array]:
        return {"score": self.scores}

    def columns(self) -> dict[str, Array]:
        table = {"node": self.nodes.array, "score": self.scores, "signal": self.signal}
        return {name: column[self._descending_order] for name, column in table.items()}

    def __repr__(self) -> str:
        return self._format_repr(f"{format_count(len(self.nodes), 'node')}, led by {format_items(self.top(3))}")
