"""PageRank and personalised PageRank: the parameter model and the teleport distribution of the linear system."""

from typing import ClassVar

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler.kit import Array


class PageRank(fd.Centrality):
    """The stationary distribution of a random walk with teleportation. The values sum to 1.

    The walk follows edges in proportion to their weight. Otherwise, and at a dangling node, it teleports to a random
    node; or with ``around=`` to one of those ids, which ranks the nodes by their proximity to them. ``around=`` may
    also give each of its nodes a weight. The L1 error of the values is at most 1e-6.

    >>> fd.centrality(fd.sample("karate"), "pagerank").top(2)
    [33, 0]

    Brin and Page (1998), The anatomy of a large-scale hypertextual web search engine.
    """

    name = "pagerank"
    inputs: ClassVar = {"around": "nodes"}

    damping: float = Field(default=0.85, ge=0, le=0.9999, description="The probability that a step follows an edge.")


def run_native(graph: fd.Graph, params: PageRank, context: fd.Context) -> Array:
    """Return each node's PageRank, with teleportation to the weighted ``around`` nodes if given, or else to all."""
    from fiedler_plugins.centralities.pagerank.solvers import solve_pagerank

    if "around" in context.data:
        seed_nodes = context.data["around"]
        teleport_weights = np.zeros(graph.n_nodes)
        teleport_weights[seed_nodes.nodes] = seed_nodes.values / seed_nodes.values.max()
    else:
        teleport_weights = np.ones(graph.n_nodes)
    with context.progress("pagerank"):
        if not graph.n_nodes:
            return teleport_weights
        return solve_pagerank(graph.rescaled(), teleport_weights / teleport_weights.sum(), params.damping)


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [fd.Implementation(PageRank, run_native, supports=["weighted", "directed"])]
