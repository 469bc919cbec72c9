"""Kernels for k-core decomposition by peeling. A degree is never decremented below the current ``k``."""

from numba import uint32

from fiedler.kit import CSR, Array, jit

# Bounds the time between two checks for cancellation.
_NODE_VISITS_PER_CALL = 1 << 22


@jit
def _decrement_neighbors(csr: CSR, node: int, k: int, degrees: Array, queue: Array, queue_length: int) -> int:
    """Decrement ``degrees`` for each neighbour of ``node`` that is above ``k``, and return the new ``queue_length``.

    A neighbour whose degree falls to ``k`` is appended to ``queue``. ``csr`` is not modified.
    """
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        neighbor = csr.indices[entry]
        degree = degrees[neighbor]
        # Branch-free: the neighbour is always written, and the length grows only if it belongs in the queue.
        degrees[neighbor] = degree - (degree > k)
        queue[uint32(queue_length)] = neighbor
        queue_length += degree == k + 1
    return queue_length


@jit(borrows=True)
def peel_cores(
    out_csr: CSR, in_csr: CSR, directed: bool, degrees: Array, remaining_nodes: Array, queue: Array, k: int
) -> tuple[int, int]:
    """Remove the nodes of degree ``k``, then ``k + 1`` and so on, for a bounded amount of work.

    ``degrees`` is decremented in place, and ends as the core number of each removed node. ``remaining_nodes`` includes
    every node not yet removed, and is compacted in place. Return its new length and the next ``k``. ``queue`` is
    scratch space. A node is scanned once for each k up to its core number, which is at most its degree, so the total
    work is linear in the edges.
    """
    remaining_count = len(remaining_nodes)
    visit_count = 0
    while remaining_count and visit_count < _NODE_VISITS_PER_CALL:
        queue_length = 0
        retained_count = 0
        for node in remaining_nodes[:remaining_count]:  # Branch-free, as above.
            queue[uint32(queue_length)] = node
            remaining_nodes[uint32(retained_count)] = node
            queue_length += degrees[node] == k
            retained_count += degrees[node] > k
        queue_head = 0
        while queue_head < queue_length:
            node = queue[uint32(queue_head)]
            queue_length = _decrement_neighbors(out_csr, node, k, degrees, queue, queue_length)
            if directed:
                queue_length = _decrement_neighbors(in_csr, node, k, degrees, queue, queue_length)
            queue_head += 1
        visit_count += remaining_count
        remaining_count = retained_count
        k += 1
    return remaining_count, k
