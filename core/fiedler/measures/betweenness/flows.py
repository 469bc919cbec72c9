"""Edge betweenness: the number of shortest paths through each edge, by Brandes's algorithm.

The sources are split into blocks that run in parallel. The blocks depend only on the input and their flows are summed
in order, so the result does not depend on the thread count.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.csr_assembly import assemble_csr_with_edge_indices
from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.progress import progress
from fiedler.runtime.threads import PerThread, parallel_imap, spans

if TYPE_CHECKING:
    from fiedler.measures.betweenness.kernels import Arcs

# Work is the number of arcs visited, summed over the sources.
_MIN_PARALLEL_WORK = 1 << 17
_MIN_WORK_PER_TASK = _MIN_PARALLEL_WORK // 2
_MAX_WORK_PER_TASK = 1 << 25
_TARGET_TASK_COUNT = 8


def build_indexed_arcs(n_nodes: int, edges: Edges, *, directed: bool) -> "Arcs":
    """Build adjacency lists in which each entry has its index in ``edges``, which must be distinct."""
    from fiedler.measures.betweenness.kernels import Arcs

    csr, edge_indices = assemble_csr_with_edge_indices(n_nodes, edges, directed=directed)
    return Arcs(csr.indptr[:-1].copy(), csr.indptr[1:].copy(), csr.indices.copy(), edge_indices.astype(np.uint32))


class FlowRouter:
    """A parallel solver for flows along shortest paths, which reuses each thread's scratch arrays between calls."""

    def __init__(self, arcs: "Arcs", n_edges: int) -> None:
        from fiedler.measures.betweenness.kernels import create_path_search_state

        self._n_edges = n_edges
        self._thread_search = PerThread(lambda: create_path_search_state(arcs))

    def compute_flows(
        self,
        jobs: Sequence[tuple["Arcs", Array]],
        sources: Array,
        arcs_per_search: int,
        advance: Callable[[float], None] | None = None,
    ) -> Array:
        """Return the flow from ``sources`` on each edge, summed over the ``(arcs, demand)`` pairs in ``jobs``.

        Each source sends ``demand[t]`` to each reachable node ``t``, split equally among the shortest paths.
        ``arcs_per_search`` estimates the cost of one search. ``advance`` is called with counts of finished sources.
        """
        from fiedler.measures.betweenness.kernels import add_flows

        def compute_block_flows(block: tuple[int, int]) -> Array:
            start, stop = block
            flows = np.zeros(self._n_edges)
            for arcs, demand in jobs:
                add_flows(arcs, sources[start:stop], demand, self._thread_search(), flows)
            if advance:
                advance(stop - start)
            return flows

        total_work = len(sources) * (arcs_per_search + 1)
        if total_work < _MIN_PARALLEL_WORK:
            return compute_block_flows((0, len(sources)))
        work_per_task = min(max(total_work // _TARGET_TASK_COUNT, _MIN_WORK_PER_TASK), _MAX_WORK_PER_TASK)
        sources_per_task = -(-len(sources) * work_per_task // total_work)  # Ceiling division.
        total_flows = np.zeros(self._n_edges)
        for flows in parallel_imap(compute_block_flows, spans(len(sources), sources_per_task)):
            total_flows += flows
        return total_flows


def compute_unweighted_edge_betweenness(graph: Graph) -> Array:
    """Return the unnormalized betweenness of each of ``graph.edges()``, ignoring weights.

    Raise `UnsupportedError` if a count of shortest paths overflows a float.
    """
    arcs = build_indexed_arcs(graph.n_nodes, graph.edges(), directed=graph.directed)
    demand = np.full(graph.n_nodes, 1.0 if graph.directed else 0.5)  # An undirected pair is counted from both nodes.
    max_component_size = int(np.bincount(graph.components, graph.csr.lengths() + 1).max(initial=0))  # Nodes plus arcs.
    with progress("edge betweenness", graph.n_nodes) as advance:
        sources = np.arange(graph.n_nodes, dtype=np.uint32)
        flows = FlowRouter(arcs, graph.n_edges).compute_flows([(arcs, demand)], sources, max_component_size, advance)
    if not np.isfinite(flows).all():
        raise UnsupportedError("some pair of nodes has more shortest paths than a float can count (over 1e308)")
    return flows


def compute_edge_betweenness(graph: Graph) -> Array:
    """Return the unweighted betweenness of each of ``graph.edges()``, divided by its weight (Newman 2004).

    Raise an error if ``graph`` has negative weights.
    """
    graph.require_unsigned("edge betweenness")
    return compute_unweighted_edge_betweenness(graph) / graph.edges().weights_or_ones()
