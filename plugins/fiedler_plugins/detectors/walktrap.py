"""Walktrap, through igraph."""

from typing import Any

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler_plugins.detector_parameters import CutCount
from fiedler_plugins.igraph_weights import normalize_weights

_BYTES_PER_PROBABILITY = 8


class Walktrap(fd.Detector):
    """Merge the groups whose short random walks have similar distributions; for up to about 30,000 nodes.

    Each merge is a level of the result's hierarchy, and the result is the level of highest modularity. A directed graph
    is taken as A + A^T, and the walks ignore loops.

    >>> fd.detect(fd.sample("three_cliques"), "walktrap").n_communities
    3

    Pons and Latapy (2005), Computing communities in large networks using random walks.
    """

    name = "walktrap"
    optimises = "modularity"
    uses_direction = False

    steps: int = Field(default=4, ge=1, le=100, description="The length of the random walks.")
    k: CutCount = None


def run_igraph(graph: Any, params: Walktrap, context: fd.Context) -> fd.Detected:
    """Remove the self-loops of ``graph`` in place, and return the merges of igraph's dendrogram."""
    import igraph

    graph.simplify(multiple=False)
    if not graph.ecount():
        return fd.Detected(merges=[], k=params.k)
    required_bytes = _BYTES_PER_PROBABILITY * _estimate_probability_count(graph, params.steps)
    kit.require_memory(required_bytes, f"walktrap on {graph.vcount():,} nodes", "use infomap, or lower steps")
    weights, _ = normalize_weights(graph)
    merges, _ = igraph.GraphBase.community_walktrap(graph, weights, params.steps)
    return fd.Detected(merges=merges, k=params.k)


def _estimate_probability_count(graph: Any, steps: int) -> float:
    """Return the approximate number of node pairs within ``steps`` hops, for each of which a probability is stored."""
    degrees = np.array(graph.degree(), float)
    branching_factor = max(degrees @ (degrees - 1) / degrees.sum(), 1)
    component_sizes = np.array(graph.connected_components().sizes(), float)
    log_reachable_count = np.log(degrees.mean()) + (steps - 1) * np.log(branching_factor)
    return float(component_sizes @ np.exp(np.minimum(np.log(component_sizes), log_reachable_count)))


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(Walktrap, run_igraph, backend="igraph", supports=["weighted"])]
