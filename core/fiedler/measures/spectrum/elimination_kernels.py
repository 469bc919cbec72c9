"""Approximate Gaussian elimination on a Laplacian (Kyng and Sachdeva).

Eliminating a node exactly joins all its neighbors in a clique. Here a random tree replaces the clique, with the
same weights in expectation, so the factor stays about as sparse as the graph. The uneliminated edges are linked lists
in `EdgeLists`, and the result is a `CholeskyFactor`. Nodes are numbered in elimination order.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from fiedler.graph.csr import CSR
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit
from fiedler.runtime.jit.simd import add_scaled_vector, load_vector, scale_vector, store_vector
from fiedler.runtime.random_kernels import random_uniform

END_OF_LIST = -1
# The kernel returns after adding about this many entries to the factor, so that the caller can cancel.
_MAX_ENTRIES_PER_CALL = 1 << 20
# Weights stay positive, because a total weight of zero marks a neighbor that has not been listed.
_MIN_EDGE_WEIGHT = 1e-300


class EdgeLists(NamedTuple):
    """The uneliminated edges. Each occupies a slot in the linked list of its endpoint that is eliminated first."""

    first_slot: Array
    next_slot: Array
    target: Array
    weight: Array
    max_multiplicity: int
    """The number of independently sampled parallel copies of an edge. More make a more accurate and larger factor."""


class CholeskyFactor(NamedTuple):
    """An LDL^T factorization in CSR form.

    When node ``u`` was eliminated, it had the weighted degree ``pivot[u]``, of which the ``fractions`` in its row went
    to the later ``neighbors`` in its row.
    """

    indptr: Array
    neighbors: Array
    fractions: Array
    pivot: Array


@jit
def _insert_edge(edges: EdgeLists, slot: int, source: int, target: int, weight: float) -> None:
    """Store an edge in ``slot``, at the front of the list of its lower endpoint."""
    lower_endpoint = min(source, target)
    edges.next_slot[slot] = edges.first_slot[lower_endpoint]
    edges.first_slot[lower_endpoint] = slot
    edges.target[slot] = max(source, target)
    edges.weight[slot] = weight


@jit(borrows=True)
def insert_edges(edges: EdgeLists, sources: Array, targets: Array) -> None:
    """Link the edges from ``sources`` to ``targets``, whose weights are already in ``edges.weight``."""
    for slot in range(len(sources)):
        _insert_edge(edges, slot, sources[slot], targets[slot], edges.weight[slot])


@jit
def _sort_by_weight(neighbors: Array, weights: Array) -> None:
    """Sort ``neighbors`` by ascending ``weights[neighbor]``. Shell sort suits the short lists that most nodes have."""
    gap = len(neighbors)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for index in range(gap, len(neighbors)):
            while index >= gap and weights[neighbors[index - gap]] > weights[neighbors[index]]:
                neighbors[index - gap], neighbors[index] = neighbors[index], neighbors[index - gap]
                index -= gap


@jit(borrows=True)
def eliminate_nodes(
    edges: EdgeLists,
    factor: CholeskyFactor,
    node: int,
    neighbor_weights: Array,
    multiplicities: Array,
    cumulative_weights: Array,
    rng_state: Array,
) -> int:
    """Eliminate nodes from index ``node`` on, updating ``edges`` and ``factor``, and return the node to resume from.

    It stops after about ``_MAX_ENTRIES_PER_CALL`` entries, or when ``factor`` is nearly full. ``cumulative_weights``,
    ``neighbor_weights`` and ``multiplicities`` are scratch arrays, and the last two are all zeros between nodes.
    """
    n_nodes = len(factor.pivot)
    max_offset = min(factor.indptr[node] + _MAX_ENTRIES_PER_CALL, len(factor.fractions) - n_nodes)
    while node < n_nodes and factor.indptr[node] < max_offset:
        # Merge the parallel edges of the node.
        start = factor.indptr[node]
        stop = start
        slot = edges.first_slot[node]
        while slot != END_OF_LIST:
            neighbor = edges.target[slot]
            factor.neighbors[stop] = neighbor
            stop += neighbor_weights[neighbor] == 0  # Branch-free append.
            neighbor_weights[neighbor] += edges.weight[slot]
            multiplicities[neighbor] += 1
            slot = edges.next_slot[slot]
        neighbors = factor.neighbors[start:stop]
        _sort_by_weight(neighbors, neighbor_weights)
        degree = 0.0
        for index in range(len(neighbors)):
            degree += neighbor_weights[neighbors[index]]
            cumulative_weights[index] = degree

        # Link each neighbor to heavier ones, sampled in proportion to weight. The new edges reuse the old slots.
        slot = edges.first_slot[node]
        for index in range(len(neighbors)):
            neighbor = neighbors[index]
            fraction = neighbor_weights[neighbor] / degree
            remaining_weight = degree - cumulative_weights[index]
            n_samples = min(multiplicities[neighbor], edges.max_multiplicity)
            factor.fractions[start + index] = fraction
            neighbor_weights[neighbor] = 0.0
            multiplicities[neighbor] = 0
            if index + 1 == len(neighbors):
                break
            for _ in range(n_samples):
                threshold = cumulative_weights[index] + random_uniform(rng_state) * remaining_weight
                offset = np.searchsorted(cumulative_weights[index + 1 : len(neighbors) - 1], threshold, side="right")
                weight = max(fraction * remaining_weight / n_samples, _MIN_EDGE_WEIGHT)
                next_slot = edges.next_slot[slot]
                _insert_edge(edges, slot, neighbor, neighbors[index + 1 + offset], weight)
                slot = next_slot
        factor.pivot[node] = degree
        factor.indptr[node + 1] = stop
        node += 1
    return node


@jit(borrows=True)
def solve_in_place(factor: CholeskyFactor, block: Array, column: int) -> None:
    """Solve with ``factor`` by forward and back substitution, overwriting the right-hand sides in ``block``.

    One call solves the columns of one SIMD vector, starting at ``column``. A node with a zero pivot, such as the last,
    gets the value 0.
    """
    for node in range(len(block)):
        values = load_vector(block, node, column)
        for entry in range(factor.indptr[node], factor.indptr[node + 1]):
            neighbor = factor.neighbors[uint64(entry)]
            store_vector(
                block,
                neighbor,
                column,
                add_scaled_vector(load_vector(block, neighbor, column), factor.fractions[entry], values),
            )
    for node in range(len(block) - 1, -1, -1):
        inverse_pivot = 1 / factor.pivot[node] if factor.pivot[node] else 0.0
        values = scale_vector(inverse_pivot, load_vector(block, node, column))
        for entry in range(factor.indptr[node], factor.indptr[node + 1]):
            values = add_scaled_vector(
                values, factor.fractions[entry], load_vector(block, factor.neighbors[uint64(entry)], column)
            )
        store_vector(block, node, column, values)


@jit(borrows=True)
def list_tree_nodes(graph: CSR, degrees: Array, order: Array) -> int:
    """Write the nodes outside the 2-core to ``order``, leaves first, and return their count. Decrement ``degrees``.

    Eliminating a leaf adds no edges, so elimination in this order is exact.
    """
    n_listed = 0
    for node in range(len(degrees)):
        order[n_listed] = node
        n_listed += degrees[node] <= 1  # Branch-free append.
    queue_head = 0
    while queue_head < n_listed:
        leaf = order[queue_head]
        for neighbor in graph.indices[graph.indptr[leaf] : graph.indptr[leaf + 1]]:
            degrees[neighbor] -= 1
            order[n_listed] = neighbor
            n_listed += degrees[neighbor] == 1  # Branch-free append.
        queue_head += 1
    return n_listed
