"""Degree assortativity, algebraic connectivity and edge expansion."""

import math
from typing import NamedTuple

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.spectrum.eigenpairs import smallest_eigenpairs

# The exact edge expansion enumerates 2^(n - 1) cuts.
_MAX_NODES_FOR_EXACT_EXPANSION = 16
# A correlation with a smaller denominator is undefined: the degrees are constant up to rounding error.
_MIN_CORRELATION_DENOMINATOR = 1e-9
_EIGENSOLVER_TOLERANCE = 1e-4


class Connectivity(NamedTuple):
    """The Laplacian's second smallest eigenvalue, lambda_2, and bounds on the edge expansion."""

    algebraic_connectivity: float
    expansion_lower: float
    expansion_upper: float


def compute_assortativity(graph: Graph) -> float:
    """Return Pearson's correlation of the source's out-degree and the target's in-degree, over the non-loop edges.

    Weights are ignored. The result is NaN if there are no such edges, or if either degree is constant over them.
    """
    unweighted = graph.unweighted().without_loops()
    out_degrees, in_degrees = unweighted.strengths
    if not unweighted.n_edges:
        return math.nan
    out_deviations = out_degrees - out_degrees @ out_degrees / out_degrees.sum()
    in_deviations = in_degrees - in_degrees @ in_degrees / in_degrees.sum()
    denominator = math.sqrt((out_degrees @ out_deviations**2) * (in_degrees @ in_deviations**2))
    if denominator > _MIN_CORRELATION_DENOMINATOR:
        return float(out_deviations @ (unweighted.adjacency @ in_deviations) / denominator)
    return math.nan


def compute_connectivity(graph: Graph) -> Connectivity:
    """Return the algebraic connectivity lambda_2 and bounds on the edge expansion of a connected undirected ``graph``.

    The edge expansion is the minimum of cut(S) / min(|S|, |V| - |S|). It is exact up to
    ``_MAX_NODES_FOR_EXACT_EXPANSION`` nodes. Otherwise it lies between lambda_2 / 2 and the best sweep cut of the
    Fiedler vector. All three values are 0 for fewer than two nodes.
    """
    n_nodes = graph.n_nodes
    if n_nodes < 2:
        return Connectivity(0.0, 0.0, 0.0)
    rng = np.random.default_rng(0)
    values, vectors = smallest_eigenpairs(graph, 2, "unnormalized", rng, tolerance=_EIGENSOLVER_TOLERANCE)
    lambda_2 = float(values[1])
    edges = graph.edges()
    sources, targets, _ = edges
    weights = edges.weights_or_ones()
    if n_nodes <= _MAX_NODES_FOR_EXACT_EXPANSION:
        subset_masks = np.arange(1, 2 ** (n_nodes - 1))
        in_subset = (subset_masks[:, None] >> np.arange(n_nodes)) & 1
        sizes = in_subset.sum(axis=1)
        cut_weights = (in_subset[:, sources] != in_subset[:, targets]) @ weights
        expansion = float((cut_weights / np.minimum(sizes, n_nodes - sizes)).min())
        return Connectivity(lambda_2, expansion, expansion)
    ranks = vectors[:, 1].argsort().argsort()
    lower_ranks = np.minimum(ranks[sources], ranks[targets])
    upper_ranks = np.maximum(ranks[sources], ranks[targets])
    cut_changes = np.bincount(lower_ranks, weights, n_nodes) - np.bincount(upper_ranks, weights, n_nodes)
    cut_weights = cut_changes.cumsum()[:-1]
    sizes = np.arange(1, n_nodes)
    return Connectivity(lambda_2, lambda_2 / 2, float((cut_weights / np.minimum(sizes, n_nodes - sizes)).min()))
