"""Girvan-Newman, natively and through igraph and networkx."""

from typing import Any

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler_plugins.detectors.girvan_newman.ties import TIE_TOLERANCE, compute_tie_priorities
from fiedler_plugins.igraph_weights import normalize_weights


class GirvanNewman(fd.Detector):
    """Repeatedly remove the edge of highest betweenness; exact, and for small graphs.

    Each split is a level of the result's hierarchy, the first level being the graph's components. The result is the
    level of highest modularity. Betweenness is counted in hops, and divided by the edge's weight. Ties go to the edge
    that is heaviest relative to its endpoints, and then by node order, so reordering the nodes can change the result.

    >>> partition = fd.detect(fd.sample("karate"), "girvan_newman")
    >>> partition.n_communities, round(partition.hierarchy.cut(2).modularity, 2)
    (5, 0.36)

    Girvan and Newman (2002), Community structure in social and biological networks; Newman (2004), Analysis of
    weighted networks.
    """

    name = "girvan_newman"
    optimises = "modularity"

    k: int | None = Field(default=None, ge=1, description="Stop at this many communities.")
    max_edges: int = Field(default=20_000, ge=0, description="Reject larger graphs: time grows as edges^2 x nodes.")

    def validate_graph_size(self, n_nodes: int, n_edges: int) -> None:
        if n_edges > self.max_edges:
            raise fd.LimitError(
                f"girvan_newman would take very long on {n_edges:,} edges; use leiden, "
                f"or raise max_edges (--max-edges) from {self.max_edges:,}"
            )
        if self.k is not None and self.k > n_nodes:
            raise fd.ParameterError(f"k={self.k} should be at most the number of nodes, {n_nodes:,}")


def run_native(graph: fd.Graph, params: GirvanNewman, context: fd.Context) -> fd.Detected:
    """Return the final components, and the removed edges in reverse order as the merges of the hierarchy.

    Raise if ``graph`` has more than ``params.max_edges`` edges or fewer than ``params.k`` nodes.
    """
    from fiedler_plugins.detectors.girvan_newman.removal import remove_edges

    params.validate_graph_size(graph.n_nodes, graph.n_edges)
    labels, removed_edges = remove_edges(graph.without_loops().rescaled(), params.k)
    return fd.Detected(labels, merges=removed_edges[::-1], k=params.k)


def run_igraph(graph: Any, params: GirvanNewman, context: fd.Context) -> fd.Detected:
    """Validate the size of ``graph``, remove its self-loops in place, and return the merges of igraph's dendrogram."""
    import igraph

    params.validate_graph_size(graph.vcount(), graph.ecount())
    graph.simplify(multiple=False)
    weights, _ = normalize_weights(graph)
    merges, _ = igraph.GraphBase.community_edge_betweenness(graph, graph.is_directed(), weights)
    return fd.Detected(merges=merges, k=params.k)


def run_networkx(graph: Any, params: GirvanNewman, context: fd.Context) -> fd.Detected:
    """Remove edges from ``graph`` in place, and return its components, with the edges in reverse order as merges.

    It stops at ``params.k`` components or when no edge remains. Only networkx's betweenness is used, since its
    Girvan-Newman ignores weights and omits the first level.
    """
    import networkx as nx

    params.validate_graph_size(len(graph), graph.number_of_edges())
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    native_graph = fd.as_graph(graph).rescaled()
    edges = map(tuple, np.column_stack(native_graph.edges()[:2]).tolist())
    priority = dict(zip(edges, compute_tie_priorities(native_graph), strict=True))
    removed_edges = []
    scores = {}
    affected_nodes = set(graph)
    with context.progress("removing edges", graph.number_of_edges()) as advance:
        while graph.number_of_edges() and nx.number_connected_components(graph) < (params.k or np.inf):
            subgraph = nx.Graph(graph.edges(affected_nodes))
            betweenness = nx.edge_betweenness_centrality(subgraph, normalized=False, backend="networkx")
            for (source, target), path_count in betweenness.items():
                scores[min(source, target), max(source, target)] = path_count / graph[source][target].get("weight", 1)
            max_score = max(scores.values())
            tied_edges = (edge for edge, score in scores.items() if score >= max_score * (1 - TIE_TOLERANCE))
            best_edge = min(tied_edges, key=lambda edge: (-priority[edge], edge))
            removed_edges.append(best_edge)
            affected_nodes = nx.node_connected_component(graph, best_edge[0])
            graph.remove_edge(*best_edge)
            del scores[best_edge]
            advance(1)
    return fd.Detected(list(nx.connected_components(graph)), merges=removed_edges[::-1], k=params.k)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(GirvanNewman, run_native, supports=["weighted", "directed"]),
        fd.Implementation(GirvanNewman, run_igraph, backend="igraph", supports=["weighted", "directed"]),
        fd.Implementation(GirvanNewman, run_networkx, backend="networkx", supports=["weighted"]),
    ]
