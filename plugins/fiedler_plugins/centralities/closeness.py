"""Closeness centrality, through igraph and networkx."""

from typing import Any

import numpy as np

import fiedler as fd
from fiedler.kit import Array


class Closeness(fd.Centrality):
    """The reciprocal of a node's mean distance from the nodes that reach it, times the fraction of nodes that do.

    Distances are counted in hops, so weights are ignored. They follow direction, towards the node. A node that nothing
    reaches has 0. The time grows as nodes times edges.

    >>> round(fd.centrality(fd.sample("karate"), "closeness").to_dict()[0], 3)
    0.569

    Wasserman and Faust (1994), Social network analysis: methods and applications.
    """

    name = "closeness"
    uses_weights = False


def run_igraph(graph: Any, params: Closeness, context: fd.Context) -> Array:
    """Return igraph's closeness, scaled by the fraction of the other nodes that reach each node."""
    n_nodes = graph.vcount()
    if n_nodes < 2:
        return np.zeros(n_nodes)
    if graph.is_directed():
        reaching_counts = np.array(graph.neighborhood_size(order=n_nodes, mode="in", mindist=1))
    else:
        components = np.array(graph.connected_components().membership)
        reaching_counts = np.bincount(components)[components] - 1
    reciprocal_distances = np.nan_to_num(graph.closeness(mode="in"))
    closeness: Array = reciprocal_distances * reaching_counts / (n_nodes - 1)
    return closeness


def run_networkx(graph: Any, params: Closeness, context: fd.Context) -> Any:
    """Return networkx's closeness, by node."""
    import networkx as nx

    return nx.closeness_centrality(graph, backend="networkx")


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [
        fd.Implementation(Closeness, run_igraph, backend="igraph", supports=["directed"]),
        fd.Implementation(Closeness, run_networkx, backend="networkx", supports=["directed"]),
    ]
