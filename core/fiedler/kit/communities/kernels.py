"""Kernels for the refinement and aggregation phases of Leiden, and the sparse accumulator that all phases share.

A `Tally` sums one node's edge weights by group. Its ``weight_to`` is all zeros between nodes, so whoever reads a tally
also clears it.
"""

import math
from typing import Any, NamedTuple

from numba import int64, uint32, uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities.node_weight_kernels import add_node_weights, compute_gain
from fiedler.kit.communities.node_weights import AnyNodeWeights, GroupWeights
from fiedler.runtime.jit.simd import prefetch

# Work is counted in CSR entries.
_MAX_WORK_PER_CALL = 1 << 22
_WORK_PER_NODE = 4
# Arrays up to these lengths are assumed to be in the CPU cache, and are not prefetched.
_MAX_CACHED_ENTRIES = 1 << 18
MAX_CACHED_NODES = 1 << 18
# How many nodes ahead each array is prefetched.
_INDPTR_PREFETCH_DISTANCE = 8
_ROW_PREFETCH_DISTANCE = 4
_LABEL_PREFETCH_DISTANCE = 2
_INDICES_PER_CACHE_LINE = 16
_WEIGHTS_PER_CACHE_LINE = 8


class Bounds(NamedTuple):
    """Limits on a community's size, in nodes of the input graph, and whether the number of communities is fixed."""

    min_size: int
    max_size: int
    is_count_fixed: bool


class Tally(NamedTuple):
    """A sparse accumulator: one node's weight to each group, and the list of groups whose weight is nonzero."""

    weight_to: Array
    touched: Array


class Grouping(NamedTuple):
    """Nodes sorted by group: group ``g`` is ``members[offsets[g]:offsets[g + 1]]``.

    ``cumulative_work`` is the prefix sum of the groups' CSR row lengths.
    """

    labels: Array
    members: Array
    offsets: Array
    cumulative_work: Array


class Refinement(NamedTuple):
    """The refined communities, indexed by slot in `Grouping.members`, and each labelled with its first node's slot.

    A range check on a slot therefore tests membership of a community, and threads that refine different communities
    write to distant memory.
    """

    slot_of_node: Array
    label_of_slot: Array
    has_grown: Array
    group_weights: GroupWeights


@jit
def get_edge_weight(graph: CSR, entry: int) -> Any:
    """Return the weight of the CSR entry at index ``entry``, or the integer 1 if ``graph`` stores no weights."""
    return graph.weights[entry] if len(graph.weights) else 1


@jit
def add_to_tally(tally: Tally, n_touched: int, group: int, weight: float) -> int:
    """Add ``weight`` to the tally of ``group``, and return the new number of touched groups."""
    previous_weight: float = tally.weight_to[group]
    # Branch-free: the group is always appended, and counted only if it is new.
    tally.touched[uint32(n_touched)] = group
    tally.weight_to[group] = previous_weight + weight
    return n_touched + (previous_weight == 0)


@jit
def prefetch_next_nodes(graph: CSR, nodes: Array, index: int, labels: Array) -> None:
    """Prefetch the CSR rows of the nodes that follow ``nodes[index]``, and then their neighbours' ``labels``."""
    if index + _INDPTR_PREFETCH_DISTANCE < len(nodes) and len(graph.indices) > _MAX_CACHED_ENTRIES:
        prefetch(graph.indptr, nodes[uint64(index + _INDPTR_PREFETCH_DISTANCE)])
        row_start = graph.indptr[nodes[uint64(index + _ROW_PREFETCH_DISTANCE)]]
        for cache_line in range(2):
            prefetch(graph.indices, row_start + _INDICES_PER_CACHE_LINE * cache_line)
            prefetch(graph.weights, row_start + _WEIGHTS_PER_CACHE_LINE * cache_line)
        if len(labels) > MAX_CACHED_NODES:
            node = nodes[uint64(index + _LABEL_PREFETCH_DISTANCE)]
            for entry in range(graph.indptr[node], graph.indptr[node + 1]):
                prefetch(labels, graph.indices[entry])


@jit
def find_best_group(
    tally: Tally,
    n_touched: int,
    node_weights: AnyNodeWeights,
    node: int,
    group_weights: GroupWeights,
    current_group: int,
    best_gain: float,
) -> tuple[int, float, float]:
    """Return ``(best_group, best_gain, second_gain)`` for ``node``, and clear ``tally``.

    The candidates are those of the first ``n_touched`` groups in ``tally`` whose weight is positive. The argument
    ``best_gain`` is the gain of ``current_group``, which is returned unless a candidate exceeds it. ``second_gain`` is
    at least 0.
    """
    best_group = current_group
    second_gain = 0.0
    for index in range(n_touched):
        group = tally.touched[index]
        weight = tally.weight_to[group]
        gain = compute_gain(node_weights, node, group_weights, group, weight, best_gain) if weight > 0 else -math.inf
        tally.weight_to[group] = 0
        best_group = group if gain > best_gain else best_group
        second_gain = max(second_gain, min(gain, best_gain))
        best_gain = max(gain, best_gain)
    return best_group, best_gain, second_gain


@jit
def get_node_size(node_sizes: Array, node: int) -> int:
    """Return how many input nodes ``node`` represents, or 1 if ``node_sizes`` is empty."""
    return int(node_sizes[node]) if len(node_sizes) else 1


@jit(borrows=True)
def accumulate_group_weights(
    node_weights: AnyNodeWeights, node_sizes: Array, labels: Array, group_weights: GroupWeights, group_sizes: Array
) -> None:
    """Add each node's weights and size to those of its group in ``labels``."""
    for node in range(len(labels)):
        add_node_weights(node_weights, node, group_weights, labels[node], 1.0)
        group_sizes[labels[node]] += get_node_size(node_sizes, node)


@jit(borrows=True)
def count_members(graph: CSR, labels: Array, nodes: Array, sizes: Array, work: Array) -> None:
    """For each of ``nodes``, add 1 to its group's ``sizes``, and its row length plus a constant to its ``work``."""
    for node in nodes:
        sizes[labels[node]] += 1
        work[labels[node]] += _WORK_PER_NODE + graph.indptr[node + 1] - graph.indptr[node]


@jit(borrows=True)
def scatter_members(labels: Array, nodes: Array, next_slot: Array, members: Array) -> None:
    """Write each of ``nodes`` to ``members`` at its group's ``next_slot`` and increment that, as in a counting sort."""
    for node in nodes:
        members[next_slot[labels[node]]] = node
        next_slot[labels[node]] += 1


@jit(borrows=True)
def mark_used_labels(labels: Array, is_used: Array) -> None:
    """Set ``is_used`` for each of ``labels``. Threads may share ``is_used``."""
    for label in labels:
        if not is_used[label]:  # Most are set already, and a read invalidates no other core's cache line.
            is_used[label] = True


@jit(borrows=True)
def invert_members(members: Array, slot_of_node: Array, start: int, stop: int) -> None:
    """Fill ``slot_of_node`` for the nodes ``members[start:stop]``."""
    for slot in range(start, stop):
        slot_of_node[members[slot]] = slot


@jit(borrows=True)
def initialize_refinement(
    node_weights: AnyNodeWeights, members: Array, refinement: Refinement, start: int, stop: int
) -> None:
    """Make each of ``members[start:stop]`` a singleton refined community."""
    for slot in range(start, stop):
        refinement.label_of_slot[slot] = slot
        add_node_weights(node_weights, members[slot], refinement.group_weights, slot, 1.0)


@jit(borrows=True)
def refine_slots(
    graph: CSR,
    node_weights: AnyNodeWeights,
    communities: Grouping,
    refinement: Refinement,
    tally: Tally,
    slot: int,
    stop: int,
) -> int:
    """Merge each singleton into the best adjacent refined community within its community, which stays connected.

    Process ``communities.members[slot:stop]`` for a bounded amount of work, and return the slot to resume from.
    """
    work = 0
    while slot < stop and work < _MAX_WORK_PER_CALL:
        node = communities.members[uint32(slot)]
        node_slot = uint32(slot)
        prefetch_next_nodes(graph, communities.members, slot, refinement.slot_of_node)
        slot += 1
        if refinement.has_grown[node_slot]:
            continue
        community_start = communities.offsets[communities.labels[node]]
        community_size = uint32(communities.offsets[communities.labels[node] + 1] - community_start)
        work += 1 + int64(graph.indptr[node + 1] - graph.indptr[node])
        n_touched = 0
        # Self-loops and edges that leave the community are tallied here. A nonzero weight keeps it out of `touched`.
        tally.weight_to[node_slot] = 1
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            neighbor_slot = refinement.slot_of_node[graph.indices[entry]]
            # Branch-free: replace the slot of a neighbour outside the community with `node_slot`.
            is_outside = uint32(neighbor_slot - community_start) >= community_size
            neighbor_slot ^= (neighbor_slot ^ node_slot) & uint32(-is_outside)
            neighbor_label = refinement.label_of_slot[neighbor_slot]
            n_touched = add_to_tally(tally, n_touched, neighbor_label, get_edge_weight(graph, entry))
        tally.weight_to[node_slot] = 0
        target, _, _ = find_best_group(tally, n_touched, node_weights, node, refinement.group_weights, node_slot, 0.0)
        if target != node_slot:
            add_node_weights(node_weights, node, refinement.group_weights, target, 1.0)
            refinement.label_of_slot[node_slot] = target
            refinement.has_grown[target] = True
    return slot


@jit(borrows=True)
def aggregate_rows(graph: CSR, grouping: Grouping, start: int, stop: int, output: CSR, weight_to: Array) -> int:
    """Write the summed rows of the groups ``start:stop`` to ``output``, and return the number of entries written.

    Self-loops are omitted. ``output.indptr`` receives row lengths, not offsets. ``weight_to`` is a scratch array with
    an element for each group, all zeros before and after the call.
    """
    labels, members, offsets, _ = grouping
    entry_count = 0
    for group in range(start, stop):
        tally = Tally(weight_to, output.indices[entry_count:])
        n_touched = 0
        weight_to[group] = 1  # A nonzero weight keeps the group itself out of `touched`.
        for slot in range(offsets[group], offsets[group + 1]):
            prefetch_next_nodes(graph, members, int64(slot), labels)
            node = members[slot]
            for entry in range(graph.indptr[node], graph.indptr[node + 1]):
                n_touched = add_to_tally(tally, n_touched, labels[graph.indices[entry]], get_edge_weight(graph, entry))
        weight_to[group] = 0
        for entry in range(entry_count, entry_count + n_touched):
            output.weights[uint64(entry)] = weight_to[output.indices[uint64(entry)]]
            weight_to[output.indices[uint64(entry)]] = 0
        output.indptr[group] = n_touched
        entry_count += n_touched
    return entry_count
