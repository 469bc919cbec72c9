"""Clique percolation, natively and through networkx."""

from typing import Any

import numpy as np
from pydantic import Field

import fiedler as fd


class CliquePercolation(fd.Detector):
    """Overlapping communities: the unions of k-cliques that share k - 1 nodes. For sparse graphs.

    A node in no such clique is in no community. Weights and direction are ignored.

    >>> fd.detect([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (2, 4)], "clique_percolation").communities
    [{0, 1, 2}, {2, 3, 4}]

    Palla, Derenyi, Farkas and Vicsek (2005), Uncovering the overlapping community structure of complex networks in
    nature and society.
    """

    name = "clique_percolation"
    uses_weights = False
    uses_direction = False

    k: int = Field(default=3, ge=2, description="The size of the cliques.")
    max_cliques: int = Field(default=1_000_000, ge=1, description="Reject a graph with more cliques to compare.")

    def validate_clique_count(self, n_cliques: int) -> None:
        if n_cliques > self.max_cliques:
            raise fd.LimitError(
                f"clique_percolation would have to compare over {self.max_cliques:,} cliques; "
                "use ego_splitting, or raise k or max_cliques"
            )


def run_native(graph: fd.Graph, params: CliquePercolation, context: fd.Context) -> fd.Detected:
    """Return the overlapping communities. Raise `LimitError` if there are more than ``params.max_cliques`` cliques."""
    from fiedler_plugins.detectors.clique_percolation.cliques import (
        find_percolation_communities,
        iterate_clique_batches,
    )

    batches = [np.zeros(0, np.int32)]
    n_cliques = 0
    for batch in iterate_clique_batches(graph, params.k):
        n_cliques += int(np.count_nonzero(batch < 0))
        params.validate_clique_count(n_cliques)
        batches.append(batch)
    return fd.Detected(groups=find_percolation_communities(np.concatenate(batches), graph.n_nodes, params.k))


def run_networkx(graph: Any, params: CliquePercolation, context: fd.Context) -> fd.Detected:
    """Return the overlapping communities. Raise `LimitError` if there are more than ``params.max_cliques`` cliques.

    networkx only lists the cliques, since its percolation compares every pair that shares a node.
    """
    import networkx as nx

    from fiedler_plugins.detectors.clique_percolation.cliques import find_percolation_communities

    flat_cliques: list[int] = []
    n_cliques = 0
    for clique in nx.find_cliques(graph):
        context.checkpoint()
        if len(clique) >= params.k:
            n_cliques += 1
            params.validate_clique_count(n_cliques)
            flat_cliques += [*clique, -1]
    return fd.Detected(groups=find_percolation_communities(np.array(flat_cliques, np.int32), len(graph), params.k))


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(CliquePercolation, run_native),
        fd.Implementation(CliquePercolation, run_networkx, backend="networkx"),
    ]
