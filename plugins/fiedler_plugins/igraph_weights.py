"""Edge weight normalization for igraph's detectors."""

from typing import Any

import numpy as np


def normalize_weights(graph: Any) -> tuple[list[float] | None, float]:
    """Return the edge weights of the igraph ``graph`` divided by their mean, and that mean.

    Return ``(None, 1.0)`` if it is unweighted or has no edges. igraph fails at extreme scales.
    """
    if not graph.is_weighted() or not graph.ecount():
        return None, 1.0
    weights = np.array(graph.es["weight"])
    scale = float(weights.max() * (weights / weights.max()).mean())
    return (weights / scale).tolist(), scale
