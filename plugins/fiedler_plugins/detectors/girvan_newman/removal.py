"""Edge removal with an exact incremental update of edge betweenness.

A shortest path through u -> v starts at a node that is nearer to u than to v, and ends at one that is nearer from v
than from u. Removing the edge affects no other pair. So it is enough to subtract the flow between those two sets on the
old graph and add it on the new one, searching from whichever set is smaller. A removed edge has betweenness -inf.
"""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array, paths
from fiedler_plugins.detectors.girvan_newman import kernels
from fiedler_plugins.detectors.girvan_newman.ties import TIE_TOLERANCE, compute_tie_priorities


class EdgeRemover:
    """The remaining edges of a graph without self-loops, with their betweenness."""

    def __init__(self, graph: fd.Graph) -> None:
        self.may_have_split = True
        """Whether the last removal may have changed the connected components."""
        self._n_nodes = graph.n_nodes
        self._edges = graph.edges()
        self._betweenness = paths.compute_unweighted_edge_betweenness(graph)
        self._out_arcs = paths.build_indexed_arcs(graph.n_nodes, self._edges, directed=graph.directed)
        self._in_arcs = self._out_arcs
        if graph.directed:
            self._in_arcs = paths.build_indexed_arcs(graph.n_nodes, self._edges.swap_endpoints(), directed=True)
        self._weights = kit.graphs.make_read_only(self._edges.weights_or_ones())
        self._priorities = compute_tie_priorities(graph)
        self._router = paths.FlowRouter(self._out_arcs, graph.n_edges)
        self._searches = (
            paths.create_path_search_state(self._out_arcs),
            paths.create_path_search_state(self._out_arcs),
        )
        self._source_buffer, self._target_buffer = np.empty((2, graph.n_nodes + 1), np.uint32)

    def remove_top_edge(self) -> tuple[int, int]:
        """Remove the edge of highest betweenness per weight, update the betweenness, and return its endpoints."""
        edge = kernels.find_top_edge(self._betweenness, self._weights, self._priorities, TIE_TOLERANCE)
        tail = self._edges.sources.item(edge)
        head = self._edges.targets.item(edge)
        n_sources, work = kernels.list_closer_nodes(self._in_arcs, tail, head, *self._searches, self._source_buffer)
        n_targets, _ = kernels.list_closer_nodes(self._out_arcs, head, tail, *self._searches, self._target_buffer)
        arcs = self._out_arcs
        sources = self._source_buffer[:n_sources]
        targets = self._target_buffer[:n_targets]
        if n_sources > n_targets:
            arcs = self._in_arcs
            sources, targets = targets, sources

        old_arcs = arcs._replace(stops=arcs.stops.copy())
        kernels.remove_arc(self._out_arcs, tail, edge)
        kernels.remove_arc(self._in_arcs, head, edge)
        demand = np.zeros(self._n_nodes)
        demand[targets] = 1
        self._betweenness += self._router.compute_flows([(old_arcs, -demand), (arcs, demand)], sources, work)
        self._betweenness[edge] = -np.inf
        is_directed = self._out_arcs is not self._in_arcs
        self.may_have_split = is_directed or not kernels.has_path(self._out_arcs, tail, head, self._searches[0])
        return tail, head

    def compute_components(self) -> Array:
        """Return the weakly connected component of each node."""
        remaining_edges = self._edges.where(np.isfinite(self._betweenness))
        return kit.graphs.connected_pieces(fd.Graph.from_blocks(self._n_nodes, [remaining_edges]).csr, undirected=True)


def remove_edges(graph: fd.Graph, k: int | None) -> tuple[Array, list[tuple[int, int]]]:
    """Remove edges by highest betweenness per weight, until there are ``k`` components (if given) or no edges.

    Return each node's component label, and the removed edges' endpoints in order of removal. ``graph`` is not modified,
    and must have no self-loops.
    """
    remover = EdgeRemover(graph)
    removed_edges: list[tuple[int, int]] = []
    with kit.threads.progress("removing edges", None if k else graph.n_edges) as advance:
        for _ in range(graph.n_edges):
            if k and remover.may_have_split:
                n_components = remover.compute_components().max() + 1
                if n_components >= k:
                    break
            removed_edges.append(remover.remove_top_edge())
            advance(1)
    return remover.compute_components(), removed_edges
