"""Greedy agglomeration by modularity (Clauset, Newman and Moore), through igraph and networkx."""

from typing import Any

import numpy as np

import fiedler as fd
from fiedler_plugins.detector_parameters import CutCount
from fiedler_plugins.igraph_weights import normalize_weights


class FastGreedy(fd.Detector):
    """Repeatedly merge the two communities that raise modularity most; a classic baseline, weaker than leiden.

    The result is the level of highest modularity. On igraph, each merge is a level of its hierarchy. A directed graph
    is taken as A + A^T.

    >>> partition = fd.detect(fd.sample("karate"), "fast_greedy")
    >>> partition.n_communities, round(partition.modularity, 3)
    (3, 0.381)

    Clauset, Newman and Moore (2004), Finding community structure in very large networks.
    """

    name = "fast_greedy"
    optimises = "modularity"
    uses_direction = False

    k: CutCount = None


def run_igraph(graph: Any, params: FastGreedy, context: fd.Context) -> fd.Detected:
    """Return the merges of igraph's dendrogram."""
    import igraph

    if not graph.ecount():
        return fd.Detected(merges=[], k=params.k)
    weights, _ = normalize_weights(graph)
    merges, _ = igraph.GraphBase.community_fastgreedy(graph, weights)
    return fd.Detected(merges=merges, k=params.k)


def run_networkx(graph: Any, params: FastGreedy, context: fd.Context) -> Any:
    """Return networkx's communities, as sets of nodes."""
    import networkx as nx

    if not graph.number_of_edges():
        return np.arange(len(graph))
    return nx.community.greedy_modularity_communities(graph, weight="weight", backend="networkx")


def _decline_k(params: FastGreedy) -> str | None:
    """Return why networkx is not used with ``k``: it would merge separate components to reach that count."""
    return None if params.k is None else "k needs the hierarchy, which only igraph returns"


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(FastGreedy, run_igraph, backend="igraph", supports=["weighted"]),
        fd.Implementation(FastGreedy, run_networkx, backend="networkx", supports=["weighted"], declines=_decline_k),
    ]
