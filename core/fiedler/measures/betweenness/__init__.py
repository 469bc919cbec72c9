"""The result type for per-edge scores."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_count
from fiedler.runtime.tabular import Tabular


class EdgeScores(Tabular, Mapping[tuple[Any, Any], float]):
    """A mapping from ``(source, target)`` ids to a score. An undirected edge can be looked up in either order.

    Attributes
    ----------
    scores : array
        The scores, in the order of `Graph.edges`.
    name : str
        The name of the measure, which is also the column name in `to_frame` and in files.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.edge_betweenness([("a", "b"), ("b", "c")])["c", "b"]
    2.0
    """

    def __init__(self, graph: Graph, name: str, scores: Array) -> None:
        self.name = name
        self.scores = scores
        self._directed = graph.directed
        self._sources, self._targets = (graph.nodes.array[endpoints] for endpoints in graph.edges()[:2])

    def to_dict(self) -> dict[tuple[Any, Any], float]:
        """Return a dict from each edge's ``(source, target)`` ids to its score."""
        return dict(zip(self, self.scores.tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        return {"source": self._sources, "target": self._targets, self.name: self.scores}

    @cached_property
    def _scores_by_edge(self) -> dict[tuple[Any, Any], float]:
        return self.to_dict()

    def __getitem__(self, edge: tuple[Any, Any]) -> float:
        is_reversible = not self._directed and isinstance(edge, tuple)
        if is_reversible and edge[::-1] in self._scores_by_edge:
            return self._scores_by_edge[edge[::-1]]
        return self._scores_by_edge[edge]

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return zip(self._sources.tolist(), self._targets.tolist(), strict=True)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<EdgeScores: {self.name} of {format_count(len(self), 'edge')}>"
