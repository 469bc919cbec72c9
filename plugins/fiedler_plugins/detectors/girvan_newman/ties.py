"""Tie-breaking among the edges of highest score, so that rounding errors do not decide which is removed."""

import numpy as np

import fiedler as fd
from fiedler.kit import Array

TIE_TOLERANCE = 1e-9
"""Scores within this fraction of the maximum are tied."""


def compute_tie_priorities(graph: fd.Graph) -> Array:
    """Return each edge's weight divided by the sum of its two endpoints' mean edge weights.

    Among tied edges, the first one of highest priority is removed.
    """
    edges = graph.edges()
    mean_weights = np.add(*graph.strengths) / np.maximum(np.add(*graph.unweighted().strengths), 1)
    return edges.weights_or_ones() / (mean_weights[edges.sources] + mean_weights[edges.targets])
