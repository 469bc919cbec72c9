"""Core numbers, by removing all nodes of degree k for k = 0, 1, 2 and so on, in time linear in the edges."""

import numpy as np

import fiedler as fd
from fiedler.kit import Array


class Core(fd.Centrality):
    """The largest k for which a node is in a subgraph where every degree is k or more.

    Weights are ignored. A self-loop counts twice, and a directed graph's degree is in plus out.

    >>> int(fd.centrality(fd.sample("karate"), "core").values.max())
    4

    Batagelj and Zaversnik (2003), An O(m) algorithm for cores decomposition of networks.
    """

    name = "core"
    uses_weights = False


def run_native(graph: fd.Graph, params: Core, context: fd.Context) -> Array:
    """Return each node's core number. In a directed graph, the degree is the in-degree plus the out-degree."""
    from fiedler_plugins.centralities.core.kernels import peel_cores

    out_degrees, in_degrees = graph.strengths
    degrees = (out_degrees + in_degrees if graph.directed else out_degrees).astype(np.uint32)
    remaining_nodes = np.arange(graph.n_nodes, dtype=np.uint32)
    queue = np.empty(graph.n_nodes + 1, np.uint32)
    in_csr = graph.reversed().csr
    k = 0
    while len(remaining_nodes):
        context.checkpoint()
        remaining_count, k = peel_cores(graph.csr, in_csr, graph.directed, degrees, remaining_nodes, queue, k)
        remaining_nodes = remaining_nodes[:remaining_count]
    return degrees.astype(np.int64)


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [fd.Implementation(Core, run_native, supports=["directed"])]
