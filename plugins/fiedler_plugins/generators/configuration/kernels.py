"""Realise a degree sequence by the Havel-Hakimi algorithm, or by the Kleitman-Wang algorithm if it is directed.

Nodes are indexed by increasing out-degree. A max-heap holds the keys ``residual in-degree << 32 | node``, so ties are
broken by out-degree, as the directed algorithm requires.
"""

from fiedler.kit import Array, jit

_NODE_MASK = 0xFFFFFFFF
# Bounds the time between two checks for cancellation.
_EDGES_PER_CALL = 1 << 20


@jit
def _pop_max(heap: Array, new_size: int) -> int:
    """Remove and return the largest key of ``heap``, which has ``new_size`` keys afterwards."""
    max_key: int = heap[0]
    last_key = heap[new_size]
    index = 0
    while 2 * index + 1 < new_size:
        left = 2 * index + 1
        right = left + 1
        child = right if right < new_size and heap[right] > heap[left] else left
        if heap[child] <= last_key:
            break
        heap[index] = heap[child]
        index = child
    heap[index] = last_key
    return max_key


@jit
def _push_key(heap: Array, index: int, key: int) -> None:
    """Insert ``key`` at ``index``, the end of ``heap``, and sift it up."""
    while index and heap[(index - 1) // 2] < key:
        parent = (index - 1) // 2
        heap[index] = heap[parent]
        index = parent
    heap[index] = key


@jit(borrows=True)
def connect_nodes(
    out_degrees: Array,
    in_degrees: Array,
    directed: bool,
    heap: Array,
    popped_nodes: Array,
    endpoints: Array,
    cursor: Array,
) -> bool:
    """Connect each node to those of largest residual in-degree. Return False if no simple graph has these degrees.

    One call writes up to about ``_EDGES_PER_CALL`` edges to the columns of ``endpoints``, so True does not mean that
    all nodes are done: ``cursor`` stores the next node, the edge count and the size of ``heap`` between calls.
    ``out_degrees`` and ``in_degrees`` are decremented in place, and are the same array if not ``directed``.
    ``popped_nodes`` is scratch space.
    """
    progress = cursor[0]
    node = progress["node"]
    n_edges = progress["n_edges"]
    heap_size = progress["heap_size"]
    while node < len(out_degrees) and n_edges < progress["n_edges"] + _EDGES_PER_CALL:
        popped_count = 0
        while out_degrees[node]:
            if not heap_size or heap[0] >> 32 == 0:
                return False
            heap_size -= 1
            target = _pop_max(heap, heap_size) & _NODE_MASK
            if target != node and in_degrees[target]:
                endpoints[0, n_edges] = node
                endpoints[1, n_edges] = target
                n_edges += 1
                out_degrees[node] -= 1
                in_degrees[target] -= 1
            if directed or target > node:  # In an undirected graph, earlier nodes have no residual degree.
                popped_nodes[popped_count] = target
                popped_count += 1
        for target in popped_nodes[:popped_count]:
            _push_key(heap, heap_size, in_degrees[target] << 32 | target)
            heap_size += 1
        node += 1
    progress["node"] = node
    progress["n_edges"] = n_edges
    progress["heap_size"] = heap_size
    return True
