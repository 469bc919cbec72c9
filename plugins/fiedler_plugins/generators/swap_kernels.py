"""Degree-preserving double-edge swaps: (a, b) and (c, d) become (a, d) and (c, b).

An `EdgeSet` holds the endpoint arrays and a hash set of the node pairs. A swap is applied only if both new pairs are
absent from the set and are not self-loops, so the graph stays simple.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fiedler.kit import Array, jit
from fiedler.kit.kernels import mix_bits, random_below, random_bits

_EMPTY_SLOT = -1
_NO_EDGE_CLASSES = np.zeros(0, np.int32)


class EdgeSet(NamedTuple):
    """An edge list with a hash set of its node pairs."""

    sources: Array
    targets: Array
    slots: Array
    """The pair keys, in a hash table with linear probing. Its length is a power of two."""
    directed: bool
    edge_classes: Array
    """Each edge's class, which is odd if its source must remain a source. Empty if all edges have one class."""
    slot_edges: Array
    """The index of the edge in each slot. Empty if ``edge_classes`` is empty."""


def create_edge_set(
    sources: Array, targets: Array, *, directed: bool, edge_classes: Array = _NO_EDGE_CLASSES
) -> EdgeSet:
    """Return an `EdgeSet` with copies of the endpoints and an empty hash table, which `insert_edges` fills."""
    slots = np.full(4 << (2 * len(sources) // 3).bit_length(), _EMPTY_SLOT)
    slot_edges = np.empty(len(slots) if len(edge_classes) else 0, np.int32)
    return EdgeSet(sources.astype(np.int32), targets.astype(np.int32), slots, directed, edge_classes, slot_edges)


@jit
def _encode_pair(edge_set: EdgeSet, source: int, target: int) -> int:
    """Return the 64-bit key of a node pair. An undirected pair has its smaller node in the high bits."""
    first_node = source if edge_set.directed else min(source, target)
    key: int = int64(first_node) << 32 | int64(source + target - first_node)
    return key


@jit
def _hash_key(slots: Array, key: int) -> int:
    """Return the first slot in the probe sequence of ``key``."""
    slot: int = int64(mix_bits(uint64(key)) & uint64(len(slots) - 1))
    return slot


@jit
def _find_slot(slots: Array, key: int) -> int:
    """Return the slot that contains ``key``, or else the empty slot where it would be inserted."""
    slot = _hash_key(slots, key)
    while slots[uint64(slot)] != key and slots[uint64(slot)] != _EMPTY_SLOT:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@jit
def can_insert_edge(edge_set: EdgeSet, source: int, target: int) -> bool:
    """Return whether the pair is neither a self-loop nor already in ``edge_set``."""
    slots = edge_set.slots
    return bool(source != target and slots[_find_slot(slots, _encode_pair(edge_set, source, target))] == _EMPTY_SLOT)


@jit
def insert_edge(edge_set: EdgeSet, edge: int, source: int, target: int) -> None:
    """Set the endpoints of ``edge`` and insert the pair into the hash table."""
    key = _encode_pair(edge_set, source, target)
    slot = _find_slot(edge_set.slots, key)
    edge_set.sources[edge] = source
    edge_set.targets[edge] = target
    edge_set.slots[slot] = key
    if len(edge_set.edge_classes):
        edge_set.slot_edges[slot] = edge


@jit
def remove_edge(edge_set: EdgeSet, edge: int) -> None:
    """Remove the pair of ``edge`` from the hash table by backward-shift deletion."""
    slots = edge_set.slots
    mask = len(slots) - 1
    vacant_slot = _find_slot(slots, _encode_pair(edge_set, edge_set.sources[edge], edge_set.targets[edge]))
    slot = (vacant_slot + 1) & mask
    while slots[slot] != _EMPTY_SLOT:
        probe_distance = (slot - _hash_key(slots, slots[slot])) & mask
        if probe_distance >= (slot - vacant_slot) & mask:
            if len(edge_set.edge_classes):
                edge_set.slot_edges[vacant_slot] = edge_set.slot_edges[slot]
            slots[vacant_slot] = slots[slot]
            vacant_slot = slot
        slot = (slot + 1) & mask
    slots[vacant_slot] = _EMPTY_SLOT


@jit(borrows=True)
def insert_edges(edge_set: EdgeSet, start: int, stop: int) -> None:
    """Insert the pairs of the edges ``start:stop`` into the hash table."""
    for edge in range(start, stop):
        insert_edge(edge_set, edge, edge_set.sources[edge], edge_set.targets[edge])


@jit
def _reverse_triangle(edge_set: EdgeSet, indptr: Array, edge_ab: int, edge_bc: int) -> None:
    """Reverse the cycle a -> b -> c -> a through ``edge_ab`` and ``edge_bc``, if it exists with no reciprocal edge.

    The edges out of c are ``indptr[c]:indptr[c + 1]``. Without this move, swaps cannot reach every directed graph.
    """
    a = edge_set.sources[edge_ab]
    b = edge_set.targets[edge_ab]
    c = edge_set.targets[edge_bc]
    if not (can_insert_edge(edge_set, b, a) and can_insert_edge(edge_set, c, b)):
        return
    if not can_insert_edge(edge_set, a, c):
        return
    for edge_ca in range(indptr[c], indptr[c + 1]):
        if edge_set.targets[edge_ca] == a:
            for edge, source, target in ((edge_ab, a, c), (edge_bc, b, a), (int64(edge_ca), c, b)):
                remove_edge(edge_set, edge)
                insert_edge(edge_set, edge, source, target)


@jit
def _swap_four_cycle(edge_set: EdgeSet, edge_ab: int, edge_cd: int, a: int, b: int, c: int, d: int) -> None:
    """Exchange (a, b) and (c, d) with the existing edges (a, d) and (c, b), if those two have the same class.

    Without this move, no edge could move in a weighted complete graph.
    """
    slot_ad = _find_slot(edge_set.slots, _encode_pair(edge_set, a, d))
    slot_cb = _find_slot(edge_set.slots, _encode_pair(edge_set, c, b))
    if a == c or b == d:
        return
    if edge_set.slots[slot_ad] == _EMPTY_SLOT or edge_set.slots[slot_cb] == _EMPTY_SLOT:
        return
    edge_ad = edge_set.slot_edges[slot_ad]
    edge_cb = edge_set.slot_edges[slot_cb]
    edge_class = edge_set.edge_classes[edge_ad]
    if edge_class != edge_set.edge_classes[edge_cb]:
        return
    is_a_source = edge_set.sources[edge_ad] == a
    is_oriented = edge_class % 2 != 0
    if is_oriented and is_a_source != (edge_set.sources[edge_cb] == c):
        return
    insert_edge(edge_set, edge_ab, a, d)
    insert_edge(edge_set, edge_cd, c, b)
    if is_a_source:
        insert_edge(edge_set, edge_ad, a, b)
        insert_edge(edge_set, edge_cb, c, d)
    else:
        insert_edge(edge_set, edge_ad, b, a)
        insert_edge(edge_set, edge_cb, d, c)


@jit(borrows=True)
def attempt_swaps(
    edge_set: EdgeSet, indptr: Array, attempt_count: int, rng_state: Array, span: tuple[int, int], is_oriented: bool
) -> None:
    """Attempt ``attempt_count`` swaps in ``edge_set`` between random edges in the index range ``span``.

    If ``is_oriented``, sources remain sources. A rejected swap counts as a step, which makes the stationary
    distribution uniform over the simple graphs. Two consecutive directed edges try `_reverse_triangle` instead, and
    with edge classes a rejected swap tries `_swap_four_cycle`. Directed edges keep their sources, so those of node
    ``u`` stay at ``indptr[u]:indptr[u + 1]``.
    """
    start, stop = span
    for _ in range(attempt_count):
        edge_ab = start + random_below(rng_state, stop - start)
        edge_cd = start + random_below(rng_state, stop - start)
        a = edge_set.sources[edge_ab]
        b = edge_set.targets[edge_ab]
        c = edge_set.sources[edge_cd]
        d = edge_set.targets[edge_cd]
        if not is_oriented and random_bits(rng_state) & uint64(1):
            c, d = d, c
        if edge_set.directed and b == c:
            _reverse_triangle(edge_set, indptr, edge_ab, edge_cd)
            continue
        if edge_ab != edge_cd and can_insert_edge(edge_set, a, d) and can_insert_edge(edge_set, c, b):
            remove_edge(edge_set, edge_ab)
            remove_edge(edge_set, edge_cd)
            insert_edge(edge_set, edge_ab, a, d)
            insert_edge(edge_set, edge_cd, c, b)
        elif len(edge_set.edge_classes):
            _swap_four_cycle(edge_set, edge_ab, edge_cd, a, b, c, d)
