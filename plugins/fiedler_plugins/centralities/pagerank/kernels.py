"""Kernels for the PageRank linear system.

``flow_factors`` is the damping divided by each node's out-strength, and a node's outflow is its rank times that: what
it sends along one unit of edge weight.
"""

import numpy as np
from numba import uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import weight_at


@jit
def propagate_in_topological_order(out_csr: CSR, flow_factors: Array, in_degrees: Array, ranks: Array) -> int:
    """Complete ``ranks`` in place for each node that is not reachable from a cycle, and return the count of those.

    ``ranks`` starts as the teleport distribution; other nodes receive only the inflow from the completed ones.
    ``in_degrees`` is decremented in place, as in Kahn's algorithm.
    """
    queue = np.empty(len(ranks), np.uint32)
    queue_length = 0
    for source in range(len(ranks)):
        queue[queue_length] = source
        queue_length += in_degrees[source] == 0  # Branch-free.
    queue_head = 0
    while queue_head < queue_length:
        node = queue[queue_head]
        queue_head += 1
        outflow = ranks[node] * flow_factors[node]
        for entry in range(out_csr.indptr[node], out_csr.indptr[node + 1]):
            target = out_csr.indices[entry]
            ranks[target] += weight_at(out_csr, entry) * outflow
            in_degrees[target] -= 1
            if in_degrees[target] == 0:
                queue[queue_length] = target
                queue_length += 1
    return queue_head


@jit(borrows=True)
def sweep_gauss_seidel(
    in_csr: CSR,
    flow_factors: Array,
    teleport: Array,
    outflows: Array,
    out: Array,
    start: int,
    stop: int,
    is_ascending: bool,
) -> None:
    """Write the teleport probability plus the inflow of each of the nodes ``start:stop`` to ``out``.

    ``outflows`` is updated after each node. An empty ``teleport`` represents zeros.
    """
    for step in range(stop - start):
        node = uint64(start + step if is_ascending else stop - 1 - step)
        rank = teleport[node] if len(teleport) else 0.0
        for entry in range(in_csr.indptr[node], in_csr.indptr[node + uint64(1)]):
            rank += weight_at(in_csr, entry) * outflows[in_csr.indices[entry]]
        out[node] = rank
        outflows[node] = rank * flow_factors[node]


@jit(borrows=True, fastmath=True)
def multiply_system_matrix(
    csr: CSR, diagonal: Array, damping: float, vector: Array, out: Array, start: int, stop: int
) -> None:
    """Write the rows ``start:stop`` of ``(diag(diagonal) - damping * A) @ vector`` to ``out``."""
    for node in range(uint64(start), uint64(stop)):
        inflow = 0.0
        for entry in range(csr.indptr[node], csr.indptr[node + uint64(1)]):
            inflow += weight_at(csr, entry) * vector[csr.indices[entry]]
        out[node] = diagonal[node] * vector[node] - damping * inflow
