"""Triangle counting on the degree-ordered orientation of a graph.

Each edge is directed toward its endpoint of higher degree, with ties broken by node index, so a hub has few out-edges
and each triangle is found once. The out-neighbors of node ``u`` are ``heads[starts[u]:stops[u]]``, where ``starts`` is
the graph's ``indptr``. The ``marks`` array is all zeros between nodes.
"""

from numba import uint32

from fiedler.graph.csr import CSR
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit


@jit(borrows=True)
def orient_edges(graph: CSR, degrees: Array, heads: Array, stops: Array, start: int, stop: int) -> None:
    """Write the out-neighbors of each node ``u`` in ``start:stop`` to ``heads[graph.indptr[u]:stops[u]]``."""
    for node in range(start, stop):
        next_slot = graph.indptr[node]
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            neighbor = graph.indices[entry]
            # Branch-free append, which compares (degree, index) lexicographically.
            heads[next_slot] = neighbor
            is_out_neighbor = 2 * degrees[neighbor] + (neighbor > node) > 2 * degrees[node]
            next_slot = uint32(next_slot + is_out_neighbor)
        stops[node] = next_slot


@jit(borrows=True)
def count_triangles(
    starts: Array, stops: Array, heads: Array, marks: Array, triangles: Array, start: int, stop: int
) -> None:
    """Add to ``triangles``, at all three corners, each triangle whose lowest-ranked node is in ``start:stop``.

    Bit 0 of ``marks[v]`` is set if ``v`` is an out-neighbor of the current node. The higher bits count the current
    node's triangles in which ``v`` ranks highest.
    """
    for node in range(start, stop):
        for entry in range(starts[node], stops[node]):
            marks[heads[entry]] = 1
        node_count = 0
        for entry in range(starts[node], stops[node]):
            middle = heads[entry]
            middle_count = 0
            for middle_entry in range(starts[middle], stops[middle]):
                mark = marks[heads[middle_entry]]
                marks[heads[middle_entry]] = mark + 2 * (mark & 1)
                middle_count += mark & 1
            triangles[middle] += middle_count
            node_count += middle_count
        triangles[node] += node_count
        for entry in range(starts[node], stops[node]):
            triangles[heads[entry]] += marks[heads[entry]] >> 1
            marks[heads[entry]] = 0
