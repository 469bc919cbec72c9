"""Kernels that build a ring lattice and apply shortcuts to it."""

from typing import NamedTuple

from numba import int64

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_below

# Bounds the time between two checks for cancellation.
_MAX_WORK_PER_CALL = 1 << 24


class RingLattice(NamedTuple):
    targets: Array
    """``targets[u, j]`` is the target of node ``u``'s j-th edge, or ``u`` itself for an unused slot."""
    degrees: Array
    adjacency_bits: Array
    """One bit per node pair for a dense graph. Otherwise it is empty, and the rows of ``targets`` are searched."""


@jit(borrows=True)
def fill_ring_targets(targets: Array, half_degree: int, start: int, stop: int) -> None:
    """Connect each of the nodes ``start:stop`` to its ``half_degree`` successors, and mark its other slots unused."""
    n_nodes = len(targets)
    for node in range(start, stop):
        for slot in range(targets.shape[1]):
            target = node + slot + 1 if slot < half_degree else node
            targets[node, slot] = target - n_nodes if target >= n_nodes else target


@jit
def _get_pair_index(ring: RingLattice, u: int, v: int) -> int:
    """Return the index of the unordered pair (``u``, ``v``) among the bits of ``ring.adjacency_bits``."""
    return min(u, v) * len(ring.targets) + max(u, v)


@jit
def _toggle_adjacency_bit(ring: RingLattice, u: int, v: int) -> None:
    """Flip the bit of the pair (``u``, ``v``), if ``ring`` has a bitset."""
    if len(ring.adjacency_bits):
        pair_index = _get_pair_index(ring, u, v)
        ring.adjacency_bits[pair_index >> 3] ^= 1 << (pair_index & 7)


@jit(borrows=True)
def set_adjacency_bits(ring: RingLattice, half_degree: int) -> None:
    """Set the bit of each lattice edge, if ``ring`` has a bitset."""
    if not len(ring.adjacency_bits):
        return
    for node in range(len(ring.targets)):
        for slot in range(half_degree):
            _toggle_adjacency_bit(ring, node, int64(ring.targets[node, slot]))


@jit
def _has_edge(ring: RingLattice, u: int, v: int) -> bool:
    if len(ring.adjacency_bits):
        pair_index = _get_pair_index(ring, u, v)
        return bool(ring.adjacency_bits[pair_index >> 3] >> (pair_index & 7) & 1)
    is_adjacent = False
    for slot in range(ring.targets.shape[1]):
        is_adjacent |= (ring.targets[u, slot] == v) | (ring.targets[v, slot] == u)
    return is_adjacent


@jit(borrows=True)
def apply_shortcuts(
    ring: RingLattice, slot_offset: int, edges: Array, proposed_targets: Array, rng_state: Array, index: int
) -> int:
    """Apply the shortcuts ``edges[index:]`` to ``ring`` for a bounded amount of work, and return the next index.

    Edge ``j * n + u`` is node ``u``'s j-th. Its entry of ``proposed_targets`` is redrawn if it would be a self-loop or
    a duplicate, and it is skipped if ``u`` is adjacent to every other node. If ``slot_offset`` is 0, the edge is
    rewired. Otherwise it is kept, and the shortcut is stored in slot ``j + slot_offset``.
    """
    n_nodes = len(ring.targets)
    work = 0
    while index < len(edges) and work < _MAX_WORK_PER_CALL:
        slot, node = divmod(edges[index], n_nodes)
        target = int64(proposed_targets[index])
        index += 1
        if ring.degrees[node] >= n_nodes - 1:
            continue
        work += ring.targets.shape[1]
        while target == node or _has_edge(ring, node, target):
            target = random_below(rng_state, n_nodes)
            work += 1
        if slot_offset:
            ring.degrees[node] += 1
        else:
            ring.degrees[ring.targets[node, slot]] -= 1
            _toggle_adjacency_bit(ring, node, int64(ring.targets[node, slot]))
        ring.targets[node, slot + slot_offset] = target
        ring.degrees[target] += 1
        _toggle_adjacency_bit(ring, node, target)
    return index
