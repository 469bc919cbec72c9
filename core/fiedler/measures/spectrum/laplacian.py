"""The three Laplacians, each of the form S (D + tau - A) S with S diagonal; and the random-walk matrix."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.spectrum.operator import Operator
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import ParameterError, format_unknown_name

LaplacianKind: TypeAlias = Literal["unnormalized", "normalized", "regularized"]


def compute_node_weights(graph: Graph, kind: LaplacianKind, tau: float | None = None) -> Array:
    """Return each node's normalization weight in the Laplacian ``kind``, or raise `ParameterError` if that is unknown.

    It is 1 for "unnormalized", the weighted degree for "normalized", and the weighted degree plus ``tau`` for
    "regularized". A weight that would be 0 is 1. If ``tau`` is None or 0, the mean degree is used.
    """
    if kind not in get_args(LaplacianKind):
        raise ParameterError(format_unknown_name("laplacian", kind, get_args(LaplacianKind)))
    degrees = graph.strengths[0]
    if kind == "unnormalized" or not degrees.any():
        return np.ones(graph.n_nodes)
    if kind == "regularized":
        return degrees + (tau or degrees.mean())
    return np.where(degrees > 0, degrees, 1.0)


def build_laplacian_operator(graph: Graph, kind: LaplacianKind, tau: float | None = None) -> Operator:
    """Build the Laplacian of an undirected ``graph``. A self-loop adds twice its weight to both D and A."""
    node_weights = compute_node_weights(graph, kind, tau)
    if kind == "unnormalized":
        values = np.full(len(graph.csr.indices), -1.0)
    else:
        scale = node_weights**-0.5
        values = np.repeat(-scale, graph.csr.lengths())
        values *= scale.take(graph.csr.indices)
    if graph.weighted:
        values *= graph.csr.weights
    degrees = node_weights if kind == "regularized" else graph.strengths[0]
    return Operator(graph.csr, values, (degrees - graph.loops) / node_weights)


def build_mean_operator(graph: Graph) -> Operator:
    """Build D^-1 A, which takes the weighted mean over each node's out-neighbors, or 0 if it has none.

    An undirected self-loop counts twice.
    """
    graph = graph.rescaled()
    degrees = graph.strengths[0]
    inverse_degrees = np.divide(1, degrees, out=np.zeros(len(degrees)), where=degrees > 0)
    values = np.repeat(inverse_degrees, graph.csr.lengths())
    if graph.weighted:
        values *= graph.csr.weights
    extra_loop_count = 0 if graph.directed else 1
    return Operator(graph.csr, values, graph.loops * inverse_degrees * extra_loop_count)
