"""Structural features for nodes that have no features. They are comparable between graphs."""

import numpy as np

import fiedler as fd
from fiedler.kit import Array

_DEGREE_BIN_COUNT = 16
STRUCTURAL_FEATURE_COUNT = _DEGREE_BIN_COUNT + 3


def compute_structural_features(graph: fd.Graph) -> Array:
    """Return a matrix with one row per node of ``graph`` and ``STRUCTURAL_FEATURE_COUNT`` columns.

    The columns are log2(1 + degree) in 16 overlapping bins; that logarithm divided by 4; the node's mean edge weight
    relative to the graph's, mapped to -1..1; and (out-degree - in-degree) / degree.
    """
    out_degrees, in_degrees = graph.unweighted().strengths
    degrees = out_degrees + in_degrees if graph.directed else out_degrees
    log_degrees = np.log2(1 + degrees)
    bin_positions = np.minimum(log_degrees, _DEGREE_BIN_COUNT - 1)
    bin_weights = np.maximum(1 - np.abs(bin_positions[:, None] - np.arange(_DEGREE_BIN_COUNT)), 0)
    relative_weights = np.zeros(graph.n_nodes)
    if graph.weighted:
        strengths = np.add(*graph.rescaled().strengths)
        edge_counts = out_degrees + in_degrees
        ratios = strengths / np.maximum(edge_counts, 1) / (strengths.sum() / edge_counts.sum())
        relative_weights = np.where(edge_counts > 0, (ratios - 1) / (ratios + 1), 0)
    net_directions = (out_degrees - in_degrees) / np.maximum(degrees, 1)
    return np.column_stack([bin_weights, log_degrees / 4, relative_weights, net_directions])
