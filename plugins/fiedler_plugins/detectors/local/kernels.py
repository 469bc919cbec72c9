"""Greedy expansion of a community from one seed, until conductance reaches a local minimum.

Each node that is touched gets a record, found through an open-addressing hash table. The candidates on the boundary are
in a max-heap, by the fraction of their weight that goes to members. No scratch array is as long as the graph.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.kernels import weight_at

TABLE_FULL = -1
# Values of a record's `heap_index` for a node that is not in the heap.
_OUTSIDE = -1
_MEMBER = -2
_VISITED = -3
# Initially, an edge to a neighbour of the seed counts as this fraction of an edge to a member.
_SEED_NEIGHBOR_WEIGHT = 0.5
# Neighbours of the seed with a higher degree give no such initial priority.
_MAX_SEED_NEIGHBOR_DEGREE = 1000
# The expansion stops once conductance is this multiple of its minimum.
_MAX_CONDUCTANCE_RATIO = 1.25
# It also stops after this many additions without a new minimum: a constant, plus a fraction of the best size.
_LOOKAHEAD_NODES = 4
_LOOKAHEAD_FRACTION = 0.4
_PRUNING_PASSES = 3
_MIN_RELATIVE_VOLUME = 1e-9
_FIBONACCI_HASH_MULTIPLIER = 0x9E3779B97F4A7C15

RECORD_DTYPE = np.dtype(
    [("node", np.int64), ("slot", np.int32), ("heap_index", np.int32), ("member_weight", "f8"), ("priority", "f8")],
    align=True,
)
"""``member_weight`` is the node's edge weight to the members, and ``priority`` is its key in the heap."""


class WeightedGraph(NamedTuple):
    """A symmetric graph, with each node's strength and their sum."""

    csr: CSR
    strengths: Array
    total_volume: float


class ExpansionState(NamedTuple):
    """One thread's scratch space. ``slots`` holds record indices plus 1, or 0 if empty; ``heap`` holds record indices.

    ``members`` holds record indices during the expansion, and nodes at the end.
    """

    slots: Array
    records: Array
    heap: Array
    members: Array
    counters: Array


@jit
def _find_slot(state: ExpansionState, node: int) -> int:
    """Return the slot of ``node`` by linear probing, or an empty slot if it has no record."""
    mask = uint64(len(state.slots) - 1)
    slot = (uint64(node) * uint64(_FIBONACCI_HASH_MULTIPLIER) >> uint64(32)) & mask
    while state.slots[slot] and state.records[uint64(state.slots[slot] - 1)]["node"] != node:
        slot = (slot + uint64(1)) & mask
    return int(slot)


@jit
def _get_or_create_record(state: ExpansionState, node: int) -> int:
    """Return the index of the record of ``node``, which is created if it does not exist."""
    slot = _find_slot(state, node)
    counters = state.counters[0]
    if not state.slots[slot]:
        record = state.records[counters["record_count"]]
        record["node"] = node
        record["slot"] = slot
        record["heap_index"] = _OUTSIDE
        record["member_weight"] = 0.0
        record["priority"] = 0.0
        counters["record_count"] += 1
        state.slots[slot] = counters["record_count"]
    return int(state.slots[slot] - 1)


@jit
def _sift_up(state: ExpansionState, record_index: int, heap_index: int) -> None:
    """Insert ``record_index`` at ``heap_index`` and restore the max-heap order on ``priority``."""
    while heap_index:
        parent_index = (heap_index - 1) // 2
        if not state.records[state.heap[parent_index]]["priority"] < state.records[record_index]["priority"]:
            break
        state.heap[heap_index] = state.heap[parent_index]
        state.records[state.heap[heap_index]]["heap_index"] = heap_index
        heap_index = parent_index
    state.heap[heap_index] = record_index
    state.records[record_index]["heap_index"] = heap_index


@jit
def _pop_candidate(state: ExpansionState) -> int:
    """Remove the candidate of highest priority from the heap, and return its record index."""
    counters = state.counters[0]
    best_index = state.heap[0]
    heap_index = 0
    counters["heap_size"] -= 1
    while 2 * heap_index + 1 < counters["heap_size"]:
        child = 2 * heap_index + 1
        # Branch-free: take the right child if its priority is higher.
        child += state.records[state.heap[child + 1]]["priority"] > state.records[state.heap[child]]["priority"]
        state.heap[heap_index] = state.heap[child]
        state.records[state.heap[heap_index]]["heap_index"] = heap_index
        heap_index = child
    _sift_up(state, state.heap[counters["heap_size"]], heap_index)
    return int(best_index)


@jit
def _has_capacity(graph: WeightedGraph, state: ExpansionState, node: int) -> bool:
    """Return whether a new record for each neighbour of ``node`` would fit."""
    return bool(
        state.counters[0]["record_count"] + graph.csr.indptr[node + 1] - graph.csr.indptr[node] < len(state.records)
    )


@jit
def _add_member(graph: WeightedGraph, state: ExpansionState, record_index: int) -> float:
    """Make the node of ``record_index`` a member, and return the weight of its self-loop.

    Its neighbours' ``member_weight`` increases, and those that are not members enter the heap or gain priority.
    ``state.members`` is not updated.
    """
    csr = graph.csr
    node = state.records[record_index]["node"]
    loop_weight = 0.0
    state.records[record_index]["heap_index"] = _MEMBER
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        neighbor = int64(csr.indices[entry])
        weight = weight_at(csr, entry)
        neighbor_index = _get_or_create_record(state, neighbor)
        record = state.records[neighbor_index]
        record["member_weight"] += weight
        if neighbor_index == record_index:
            loop_weight += weight
        if record["heap_index"] == _OUTSIDE:
            record["heap_index"] = state.counters[0]["heap_size"]
            state.counters[0]["heap_size"] += 1
        if record["heap_index"] >= 0:
            record["priority"] += weight / graph.strengths[neighbor]
            _sift_up(state, neighbor_index, int64(record["heap_index"]))
    return loop_weight


@jit
def _initialize_priorities(graph: WeightedGraph, state: ExpansionState, seed: int) -> bool:
    """Increase the priority of the nodes adjacent to the neighbours of ``seed``. Return whether the records fit.

    Neighbours with a degree above `_MAX_SEED_NEIGHBOR_DEGREE` are skipped. The seed's neighbourhood locates the
    community better than the seed alone does.
    """
    csr = graph.csr
    seed_degree = csr.indptr[seed + 1] - csr.indptr[seed]
    for seed_entry in range(csr.indptr[seed], csr.indptr[seed + 1]):
        node = int64(csr.indices[seed_entry])
        if csr.indptr[node + 1] - csr.indptr[node] <= _MAX_SEED_NEIGHBOR_DEGREE:
            if not _has_capacity(graph, state, node):
                return False
            relative_weight = weight_at(csr, seed_entry) * seed_degree / graph.strengths[seed]
            factor = _SEED_NEIGHBOR_WEIGHT * min(relative_weight, 1.0)
            for entry in range(csr.indptr[node], csr.indptr[node + 1]):
                neighbor = int64(csr.indices[entry])
                record = state.records[_get_or_create_record(state, neighbor)]
                record["priority"] += factor * weight_at(csr, entry) / graph.strengths[neighbor]
    return _has_capacity(graph, state, seed)


@jit
def _compute_conductance(graph: WeightedGraph, internal_weight: float, volume: float) -> float:
    """Return the cut weight, ``volume - internal_weight``, divided by the smaller of ``volume`` and its complement.

    ``internal_weight`` counts each edge at both endpoints. Return 1 if the divisor is negligible relative to
    ``volume``.
    """
    smaller_volume = min(volume, graph.total_volume - volume)
    return (volume - internal_weight) / smaller_volume if smaller_volume > _MIN_RELATIVE_VOLUME * volume else 1.0


@jit
def _remove_member(graph: WeightedGraph, state: ExpansionState, record_index: int) -> float:
    """Mark the node of ``record_index`` as a non-member, and decrease its neighbours' ``member_weight``.

    Return the decrease in internal weight, with each edge counted at both endpoints. ``state.members`` is not updated.
    """
    csr = graph.csr
    node = state.records[record_index]["node"]
    removed_weight = 2 * state.records[record_index]["member_weight"]
    state.records[record_index]["heap_index"] = _OUTSIDE
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        state.records[_get_or_create_record(state, int64(csr.indices[entry]))]["member_weight"] -= weight_at(csr, entry)
    return float(removed_weight)


@jit
def _prune_members(
    graph: WeightedGraph, state: ExpansionState, size: int, internal_weight: float, volume: float
) -> None:
    """Mark as a non-member each of ``state.members[1:size]`` whose removal lowers the conductance, in three passes.

    The seed, at index 0, is kept. ``internal_weight`` and ``volume`` are those of the community before pruning.
    """
    for _ in range(_PRUNING_PASSES):
        for record_index in state.members[1:size]:
            record = state.records[record_index]
            strength = graph.strengths[record["node"]]
            conductance = _compute_conductance(graph, internal_weight - 2 * record["member_weight"], volume - strength)
            if record["heap_index"] == _MEMBER and conductance < _compute_conductance(graph, internal_weight, volume):
                internal_weight -= _remove_member(graph, state, record_index)
                volume -= strength


@jit
def _collect_connected_members(graph: WeightedGraph, state: ExpansionState, seed: int) -> int:
    """Write the member nodes that are still connected to ``seed`` to ``state.members``, and return their count."""
    csr = graph.csr
    size = 1
    head = 0
    state.members[0] = seed
    state.records[_get_or_create_record(state, seed)]["heap_index"] = _VISITED
    while head < size:
        node = state.members[head]
        head += 1
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            record = state.records[_get_or_create_record(state, int64(csr.indices[entry]))]
            if record["heap_index"] == _MEMBER:
                state.members[size] = record["node"]
                record["heap_index"] = _VISITED
                size += 1
    return size


@jit(borrows=True)
def expand_seed(graph: WeightedGraph, seed: int, max_size: int, state: ExpansionState) -> int:
    """Reset ``state``, write the community of ``seed`` to ``state.members``, and return its size, at most ``max_size``.

    Return `TABLE_FULL` if ``state`` has too few records; the caller must then retry with a larger one.
    """
    counters = state.counters[0]
    for record_index in range(counters["record_count"]):
        state.slots[state.records[record_index]["slot"]] = 0
    counters["record_count"] = 0
    counters["heap_size"] = 0
    record_index = _get_or_create_record(state, seed)
    if not _initialize_priorities(graph, state, seed):
        return TABLE_FULL
    size = 0
    internal_weight = 0.0
    volume = 0.0
    best_size = 0
    min_conductance = np.inf
    while size < min(max_size, best_size + _LOOKAHEAD_NODES + _LOOKAHEAD_FRACTION * best_size):
        node = state.records[record_index]["node"]
        if not _has_capacity(graph, state, node):
            return TABLE_FULL
        internal_weight += 2 * state.records[record_index]["member_weight"]
        internal_weight += 2 * _add_member(graph, state, record_index)
        state.members[size] = record_index
        size += 1
        volume += graph.strengths[node]
        conductance = _compute_conductance(graph, internal_weight, volume)
        if conductance < min_conductance or size == 2:
            best_size = size
            min_conductance = conductance
        is_past_minimum = conductance > _MAX_CONDUCTANCE_RATIO * min_conductance and best_size > 2
        if not counters["heap_size"] or is_past_minimum:
            break
        record_index = _pop_candidate(state)
    for record_index in state.members[best_size:size]:
        internal_weight -= _remove_member(graph, state, record_index)
        volume -= graph.strengths[state.records[record_index]["node"]]
    _prune_members(graph, state, best_size, internal_weight, volume)
    return _collect_connected_members(graph, state, seed)
