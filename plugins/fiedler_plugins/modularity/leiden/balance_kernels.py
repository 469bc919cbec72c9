"""Kernels for transferring nodes from a community to an adjacent one, so that both stay connected.

``scratch`` has one element per node, and is all -1 between calls.
"""

import numpy as np

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import find_root, weight_at


@jit
def _get_neighbors(graph: CSR, node: int) -> Array:
    return graph.indices[graph.indptr[node] : graph.indptr[node + 1]]


@jit
def list_adjacent_communities(graph: CSR, community: Array, members: Array) -> Array:
    """Return the community at the far end of each edge that leaves ``members``, which form one community."""
    source = community[members[0]]
    return np.array(
        [
            community[neighbor]
            for node in members
            for neighbor in _get_neighbors(graph, node)
            if community[neighbor] != source
        ]
    )


@jit
def compute_weight_fractions(graph: CSR, community: Array, members: Array, target: int) -> Array:
    """Return the fraction of each member's edge weight that goes to the community ``target``."""
    fractions = np.zeros(len(members))
    for index, node in enumerate(members):
        strength = 0.0
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            strength += weight_at(graph, entry)
            is_in_target = community[graph.indices[entry]] == target
            fractions[index] += weight_at(graph, entry) * is_in_target  # Branch-free.
        fractions[index] /= strength
    return fractions


@jit
def search_breadth_first(graph: CSR, members: Array, n_seeds: int, scratch: Array) -> Array:
    """Return the nodes reachable from ``members[:n_seeds]`` within ``members``, in breadth-first order."""
    queue = members.copy()
    tail = n_seeds
    scratch[members[n_seeds:]] = 0  # Marks the unvisited members.
    for head in range(len(queue)):
        if head == tail:
            break
        for neighbor in _get_neighbors(graph, queue[head]):
            if scratch[neighbor] == 0:
                queue[tail] = neighbor
                scratch[neighbor] = -1
                tail += 1
    scratch[members] = -1
    return queue[:tail]


@jit
def find_largest_suffix_components(graph: CSR, order: Array, scratch: Array) -> tuple[Array, Array]:
    """Return two arrays indexed by ``cut``, which describe the largest connected component of ``order[cut:]``.

    The first holds its size, and the second the index in ``order`` of one of its nodes.
    """
    parent = np.arange(len(order))
    sizes = np.ones(len(order), np.int64)
    max_sizes = np.zeros(len(order) + 1, np.int64)
    representatives = np.zeros(len(order) + 1, np.int64)
    for cut in range(len(order) - 1, -1, -1):
        scratch[order[cut]] = cut
        for neighbor in _get_neighbors(graph, order[cut]):
            root = find_root(parent, scratch[neighbor]) if scratch[neighbor] >= 0 else cut
            if root != cut:
                parent[root] = cut
                sizes[cut] += sizes[root]
        max_sizes[cut] = max(sizes[cut], max_sizes[cut + 1])
        representatives[cut] = cut if sizes[cut] > max_sizes[cut + 1] else representatives[cut + 1]
    scratch[order] = -1
    return max_sizes[:-1], representatives[:-1]
