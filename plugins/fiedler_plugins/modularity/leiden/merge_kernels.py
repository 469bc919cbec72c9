"""Forced merges, which may lower the objective: each joins a node of a level to the neighbour that loses least."""

import math
from typing import NamedTuple

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities import (
    AnyNodeWeights,
    GroupWeights,
    Tally,
    add_node_weights,
    add_to_tally,
    compute_expected_weight,
    get_edge_weight,
)

# The overflow reported for a node that has no partner.
_NO_PARTNER = 1 << 62


class MergeState(NamedTuple):
    """Each node's group, and each group's weights and size. A group is labelled with the node that it began as."""

    group: Array
    group_weights: GroupWeights
    group_sizes: Array
    max_size: int
    component: Array
    remaining_merges: Array
    """How many more merges each connected component allows."""


@jit
def _find_best_partner(
    graph: CSR, node_weights: AnyNodeWeights, state: MergeState, tally: Tally, node: int
) -> tuple[int, float, int]:
    """Return the best adjacent group for ``node`` to merge into, the gain, and the overflow.

    The overflow is the merged size in excess of ``state.max_size``. The least overflow is best, and then the highest
    gain. Return ``(node, -inf, _NO_PARTNER)`` if ``node`` has no neighbour or its component allows no more merges.
    """
    n_touched = 0
    if state.remaining_merges[state.component[node]] > 0:
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            n_touched = add_to_tally(tally, n_touched, state.group[graph.indices[entry]], get_edge_weight(graph, entry))
    best_group = int(node)
    best_gain = -math.inf
    min_overflow = _NO_PARTNER
    for group in tally.touched[:n_touched]:
        gain = tally.weight_to[group] - compute_expected_weight(node_weights, node, state.group_weights, group)
        overflow = max(state.group_sizes[group] + state.group_sizes[node] - state.max_size, 0)
        tally.weight_to[group] = 0
        wins_tie = overflow == min_overflow and gain > best_gain
        if overflow < min_overflow or wins_tie:
            best_group = int(group)
            best_gain = gain
            min_overflow = overflow
    return best_group, best_gain, min_overflow


@jit(borrows=True)
def score_merges(
    graph: CSR, node_weights: AnyNodeWeights, state: MergeState, tally: Tally, gains: Array, overflows: Array
) -> None:
    """Fill ``gains`` and ``overflows`` for the best merge of each node."""
    for node in range(len(gains)):
        _, gain, overflow = _find_best_partner(graph, node_weights, state, tally, node)
        gains[node] = gain
        overflows[node] = overflow


@jit(borrows=True)
def merge_in_order(
    graph: CSR, node_weights: AnyNodeWeights, state: MergeState, tally: Tally, order: Array, is_joined: Array
) -> None:
    """Merge each node in ``order`` into its best partner, if any. Update ``state``, and set ``is_joined[partner]``.

    A node with ``is_joined`` set is deferred to the next level, where its edges are summed with those of its group.
    """
    for node in order:
        if not is_joined[node]:
            partner, _, overflow = _find_best_partner(graph, node_weights, state, tally, node)
            if overflow != _NO_PARTNER:
                add_node_weights(node_weights, node, state.group_weights, partner, 1.0)
                state.group_sizes[partner] += state.group_sizes[node]
                state.group[node] = partner
                is_joined[partner] = True
                state.remaining_merges[state.component[node]] -= 1
