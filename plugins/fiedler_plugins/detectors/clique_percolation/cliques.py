"""The two phases of clique percolation: list the cliques, then find the components of their overlap graph.

Cliques are passed as one flat array of nodes, with -1 after each clique.
"""

from collections.abc import Iterator

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.clique_percolation.clique_kernels import Cursor, SearchStack, list_cliques
from fiedler_plugins.detectors.clique_percolation.percolation_kernels import CliqueIndex, label_cliques

_BATCH_LENGTH = 1 << 16


def iterate_clique_batches(graph: fd.Graph, k: int) -> Iterator[Array]:
    """Yield flat arrays of cliques, each followed by -1, that together contain every ``k``-clique of ``graph``.

    Each clique has at least ``k`` nodes, and need not be maximal. An array may be empty.
    """
    degrees = graph.csr.lengths()
    sources, targets, _ = graph.without_loops().edges()
    is_ascending = degrees[sources] <= degrees[targets]
    arcs = kit.Edges(np.where(is_ascending, sources, targets), np.where(is_ascending, targets, sources))
    oriented_graph = fd.Graph.from_blocks(graph.n_nodes, [arcs], directed=True).csr
    max_clique_size = int(np.diff(oriented_graph.indptr).max(initial=0)) + 1
    adjacency, states = np.empty((2, max_clique_size, max_clique_size), np.uint8)
    stack = SearchStack(np.zeros(graph.n_nodes, np.uint32), adjacency, states, np.empty(max_clique_size, np.int64))
    cursor = Cursor(node=0, depth=-1, is_new_depth=True)
    output = np.empty(max_clique_size + _BATCH_LENGTH, np.int32)
    while cursor.node < graph.n_nodes:
        kit.threads.checkpoint()
        cursor, length = list_cliques(oriented_graph, k, cursor, stack, output)
        yield output[:length].copy()


def find_percolation_communities(flat_cliques: Array, n_nodes: int, k: int) -> list[Array]:
    """Return the nodes of each set of cliques that is connected by overlaps of at least ``k - 1`` nodes.

    ``flat_cliques`` has -1 after each clique. A node is repeated in a community once for each of its cliques there.
    """
    sizes = np.diff(np.flatnonzero(flat_cliques < 0), prepend=-1) - 1
    members = flat_cliques[flat_cliques >= 0].astype(np.int64)
    clique_of_member = np.repeat(np.arange(len(sizes)), sizes)
    clique_counts = np.bincount(members, minlength=n_nodes)
    members = members[np.argsort(clique_of_member * len(members) + clique_counts[members], kind="stable")]
    node_offsets = kit.graphs.compute_offsets(clique_counts)
    node_cliques = clique_of_member[members.argsort()]
    index = CliqueIndex(
        kit.graphs.compute_offsets(sizes), members, node_offsets[:-1], node_offsets[1:].copy(), node_cliques
    )
    labels = np.full(len(sizes), -1)
    queue = np.empty_like(sizes)
    last_clique = np.full(n_nodes, -1)
    cursor = kit.threads.make_cursor("head", "tail", "first_unlabelled")
    while cursor["head"] < len(sizes):
        kit.threads.checkpoint()
        label_cliques(index, k - 1, labels, queue, last_clique, cursor)
    community_of_clique = np.unique(labels, return_inverse=True)[1]
    return [members[group] for group in kit.graphs.members_of(community_of_clique[clique_of_member])]
