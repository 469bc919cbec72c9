"""Second-order random walks by rejection sampling, which needs no alias table per edge."""

from numba import int64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import find_entry, random_below, random_uniform, weight_at

_NO_NODE = -1
_MAX_REJECTIONS = 24


@jit(borrows=True)
def accumulate_row_weights(csr: CSR, cumulative_weights: Array) -> None:
    """Write the cumulative sum of the weights within each row of ``csr`` to ``cumulative_weights``."""
    for node in range(len(csr.indptr) - 1):
        total = 0.0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            total += csr.weights[entry]
            cumulative_weights[entry] = total


@jit
def _sample_neighbor(csr: CSR, cumulative_weights: Array, node: int, rng_state: Array) -> int:
    """Draw a neighbour of ``node`` in proportion to edge weight, or uniformly if ``cumulative_weights`` is empty."""
    low = int64(csr.indptr[node])
    high = int64(csr.indptr[node + 1]) - 1
    if len(cumulative_weights):
        threshold = random_uniform(rng_state) * cumulative_weights[high]
        while low < high:
            middle = (low + high) >> 1
            if cumulative_weights[middle] > threshold:
                high = middle
            else:
                low = middle + 1
    else:
        low += random_below(rng_state, high - low + 1)
    neighbor: int = int64(csr.indices[low])
    return neighbor


@jit
def _compute_bias(csr: CSR, previous: int, candidate: int, p: float, q: float) -> float:
    """Return 1 / ``p`` if ``candidate`` is ``previous``, 1 if ``previous`` has an edge to it, and else 1 / ``q``."""
    if candidate == previous:
        return 1 / p
    if q == 1 or find_entry(csr, previous, candidate) >= 0:
        return 1.0
    return 1 / q


@jit
def _sample_biased_step(
    csr: CSR, cumulative_weights: Array, previous: int, node: int, p: float, q: float, rng_state: Array
) -> int:
    """Draw a neighbour of ``node`` in proportion to edge weight times search bias."""
    for _ in range(_MAX_REJECTIONS):
        candidate = _sample_neighbor(csr, cumulative_weights, node, rng_state)
        if random_uniform(rng_state) * max(1 / p, 1.0, 1 / q) < _compute_bias(csr, previous, candidate, p, q):
            return candidate
    # An extreme p or q rejects nearly all candidates, so use weighted reservoir sampling over all neighbours.
    total_weight = 0.0
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        neighbor = int64(csr.indices[entry])
        weight = weight_at(csr, entry) * _compute_bias(csr, previous, neighbor, p, q)
        total_weight += weight
        if random_uniform(rng_state) * total_weight < weight:
            candidate = neighbor
    return candidate


@jit(borrows=True)
def fill_walks(
    csr: CSR, cumulative_weights: Array, start_nodes: Array, p: float, q: float, rng_state: Array, walks: Array
) -> None:
    """Fill one row of ``walks`` from each of ``start_nodes``, with -1 after a node without outgoing edges."""
    for row in range(len(start_nodes)):
        previous = _NO_NODE
        node = int64(start_nodes[row])
        for step in range(walks.shape[1]):
            walks[row, step] = node
            if node == _NO_NODE or csr.indptr[node] == csr.indptr[node + 1]:
                next_node = _NO_NODE
            elif previous == _NO_NODE:
                next_node = _sample_neighbor(csr, cumulative_weights, node, rng_state)
            else:
                next_node = _sample_biased_step(csr, cumulative_weights, previous, node, p, q, rng_state)
            previous = node
            node = next_node
