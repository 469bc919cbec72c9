"""Clustering coefficients."""

import math
from typing import Any

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.clustering.triangles import triangles_at
from fiedler.runtime.arrays import Array
from fiedler.runtime.tabular import Tabular


class Clustering(Tabular):
    """Each node's clustering coefficient, as returned by `clustering`. It ignores weights, direction and self-loops.

    Attributes
    ----------
    values : array
        C_i = 2 e_i / (k_i (k_i - 1)), where e_i counts the edges among the neighbors of node i; 0 if k_i < 2.
    triangles : array
        The number of triangles at each node. Both arrays are in the order of ``nodes``.
    mean : float
        The mean of ``values``.
    transitivity : float
        The fraction of the paths of length 2 whose endpoints are adjacent.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.clustering([(1, 2), (2, 3), (1, 3), (3, 4)]).transitivity
    0.6
    """

    def __init__(self, graph: Graph) -> None:
        simple = graph.simple()
        degrees = simple.csr.lengths().astype(np.float64)
        wedge_counts = degrees * (degrees - 1) / 2
        self.nodes = graph.nodes
        self.triangles = triangles_at(simple)
        self.values: Array = self.triangles / np.maximum(wedge_counts, 1)
        self.mean = float(self.values.mean()) if graph.n_nodes else math.nan
        self.transitivity = float(self.triangles.sum() / max(wedge_counts.sum(), 1))

    def to_dict(self) -> dict[Any, float]:
        """Return a dict from each node id to its clustering coefficient."""
        return dict(zip(self.nodes, self.values.tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        return {"node": self.nodes.array, "clustering": self.values, "triangles": self.triangles}

    def __repr__(self) -> str:
        return f"<Clustering: mean {self.mean:.4f}, transitivity {self.transitivity:.4f}>"
