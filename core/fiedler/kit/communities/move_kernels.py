"""Local moving of single nodes, for modularity and the constant Potts model.

A node proposes its best community against a frozen `MoveState`. The commit recomputes the null-model term with the
current community weights, and applies the move only if it still gains.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, uint32, uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities.kernels import (
    MAX_CACHED_NODES,
    Bounds,
    Tally,
    add_to_tally,
    find_best_group,
    get_edge_weight,
    get_node_size,
    prefetch_next_nodes,
)
from fiedler.kit.communities.node_weight_kernels import (
    add_node_weights,
    compute_expected_self_weight,
    compute_expected_weight,
    prefetch_weights,
)
from fiedler.kit.communities.node_weights import AnyNodeWeights, GroupWeights
from fiedler.kit.communities.round_kernels import Rounds, current_task, next_task
from fiedler.runtime.jit.simd import prefetch

# The target of a node that gains most as a singleton.
_NEW_COMMUNITY = 2**32 - 1
# A move must gain this fraction of the weights involved, so that rounding errors cannot make a node oscillate.
_MIN_RELATIVE_GAIN = 1e-11
_COMMIT_PREFETCH_DISTANCE = 8

PROPOSAL_DTYPE = np.dtype([("target", np.uint32), ("is_singleton", np.bool_), ("weight_gain", np.float64)], align=True)
"""``weight_gain`` is the increase in the node's weight inside its community, minus its move penalty."""


class MoveState(NamedTuple):
    """Each node's community, each community's weights and size, and the constraints copied from the `Level`.

    ``gain_margin`` is the advantage of each node's community at its last visit, minus an upper bound on what its
    neighbours' moves have cost since. A node is active again only when that is negative, so each move causes few
    revisits. ``next_label`` holds the first label that no community has had.
    """

    community: Array
    community_weights: GroupWeights
    community_sizes: Array
    gain_margin: Array
    next_label: Array
    move_penalty: Array
    node_sizes: Array
    bounds: Bounds


@jit
def _prefetch_for_proposal(graph: CSR, state: MoveState, tally: Tally, node: int) -> None:
    for entry in range(graph.indptr[node], graph.indptr[node + 1]):
        neighbor_community = state.community[graph.indices[entry]]
        prefetch(tally.weight_to, neighbor_community)
        prefetch_weights(state.community_weights, neighbor_community)


@jit
def _prefetch_for_commit(node_weights: AnyNodeWeights, state: MoveState, node: int, target: int) -> None:
    source = state.community[node]
    if source != target:
        prefetch_weights(node_weights, node)
        for community in (source, target):
            prefetch_weights(state.community_weights, community)
            prefetch(state.community_sizes, community)


@jit
def _is_move_allowed(state: MoveState, node: int, target_size: int) -> bool:
    """Return whether ``state.bounds`` let ``node`` leave its community and join one of ``target_size`` (0 if new).

    An existing target may be smaller than ``min_size``.
    """
    min_size, max_size, is_count_fixed = state.bounds
    node_size = state.node_sizes[node]
    remaining_size = state.community_sizes[state.community[node]] - node_size
    may_empty_source = remaining_size == 0 and not is_count_fixed
    may_leave = remaining_size >= min_size or may_empty_source
    may_create_target = node_size >= min_size and not is_count_fixed
    may_join = target_size > 0 or may_create_target
    fits_target = target_size + node_size <= max_size
    return bool(may_leave and fits_target and may_join)


@jit
def _filter_allowed_targets(state: MoveState, tally: Tally, n_touched: int, node: int) -> int:
    """Remove from ``tally`` the communities that ``node`` may not join, and return how many remain."""
    n_allowed = 0
    for community in tally.touched[:n_touched]:
        if _is_move_allowed(state, node, state.community_sizes[community]):
            tally.touched[n_allowed] = community
            n_allowed += 1
        else:
            tally.weight_to[community] = 0
    return n_allowed


@jit
def _propose_move(
    graph: CSR, node_weights: AnyNodeWeights, state: MoveState, tally: Tally, node: int, proposal: Any
) -> None:
    """Write the best move of ``node`` to ``proposal``, and set ``state.gain_margin[node]``.

    The target is the current community if no move gains, and ``_NEW_COMMUNITY`` if a new singleton is best.
    """
    source = state.community[node]
    n_touched = 0
    for entry in range(graph.indptr[node], graph.indptr[node + 1]):
        neighbor = graph.indices[entry]
        if neighbor != node:
            n_touched = add_to_tally(tally, n_touched, state.community[neighbor], get_edge_weight(graph, entry))
    source_weight = float64(tally.weight_to[source])
    expected_weight = compute_expected_weight(node_weights, node, state.community_weights, source)
    tally.weight_to[source] = 0  # The current community is not a candidate.
    penalty = state.move_penalty[node] if len(state.move_penalty) else 0.0
    source_weight += _MIN_RELATIVE_GAIN * (abs(source_weight) + abs(expected_weight)) + penalty
    may_become_singleton = True
    if len(state.node_sizes):
        n_touched = _filter_allowed_targets(state, tally, n_touched, node)
        may_become_singleton = _is_move_allowed(state, node, 0)
    stay_gain = source_weight - expected_weight + compute_expected_self_weight(node_weights, node)
    target, gain, second_gain = find_best_group(
        tally, n_touched, node_weights, node, state.community_weights, source, stay_gain
    )
    state.gain_margin[node] = max(gain - second_gain, 0.0)
    proposal.is_singleton = state.community_sizes[source] == get_node_size(state.node_sizes, node)
    if gain < 0 and may_become_singleton:
        proposal.target = _NEW_COMMUNITY
        proposal.weight_gain = -source_weight
    else:
        proposal.target = target
        target_weight = gain + compute_expected_weight(node_weights, node, state.community_weights, target)
        proposal.weight_gain = target_weight - source_weight


@jit
def _commit_move(node_weights: AnyNodeWeights, state: MoveState, node: int, proposal: Any) -> float:
    """Apply ``proposal`` to ``state`` if it still gains and the bounds allow it, and return the gain, or else 0.

    ``proposal.weight_gain`` is stale if a neighbour has moved since. The error is largest where the target has become
    empty or a singleton has been joined, so those moves are rejected too. A rejection marks ``node`` as active through
    ``state.gain_margin``, unless the target was a new community.
    """
    source = state.community[node]
    target = proposal.target
    node_size = get_node_size(state.node_sizes, node)
    is_new = target == _NEW_COMMUNITY
    if is_new:
        target = uint32(min(state.next_label[0], len(state.community_sizes) - 1))
    gain = proposal.weight_gain - compute_expected_weight(node_weights, node, state.community_weights, target)
    source_expected = compute_expected_weight(node_weights, node, state.community_weights, source)
    gain += source_expected - compute_expected_self_weight(node_weights, node)
    is_target_stale = (state.community_sizes[target] == 0) != is_new
    is_source_stale = proposal.is_singleton and state.community_sizes[source] > node_size
    is_rejected = gain <= 0 or is_target_stale or is_source_stale
    if not is_rejected and len(state.node_sizes):
        is_rejected = not _is_move_allowed(state, node, state.community_sizes[target])
    if is_rejected:
        state.gain_margin[node] = 0 if is_new else -1
        return 0.0
    add_node_weights(node_weights, node, state.community_weights, source, -1.0)
    add_node_weights(node_weights, node, state.community_weights, target, 1.0)
    state.community_sizes[source] -= node_size
    state.community_sizes[target] += node_size
    state.community[node] = target
    if is_new:
        state.next_label[0] += 1
    return float(gain)


@jit
def _reduce_neighbor_margins(graph: CSR, state: MoveState, node: int, source: int) -> None:
    """Subtract from each neighbour's ``gain_margin`` the most that the move of ``node`` from ``source`` costs it."""
    for entry in range(graph.indptr[node], graph.indptr[node + 1]):
        neighbor_community = state.community[graph.indices[entry]]
        # Branch-free: the factor is 2 in the source community, 0 in the target, and 1 elsewhere.
        factor = (neighbor_community != state.community[node]) + (neighbor_community == source)
        weight = get_edge_weight(graph, entry)
        # The second term applies to a negative weight.
        state.gain_margin[graph.indices[entry]] -= max(factor * weight, (factor - 2) * weight)


@jit(borrows=True)
def move_nodes(
    graph: CSR,
    node_weights: AnyNodeWeights,
    state: MoveState,
    tally: Tally,
    update_margins: bool,
    rounds: Rounds,
    worker_state: Array,
) -> None:
    """Run the propose and commit tasks that this thread claims from ``rounds``. This is the kernel of an `Objective`.

    A commit updates ``state`` in place and adds to ``rounds.gain``. With ``update_margins``, it also reduces the
    ``gain_margin`` of the moved node's neighbours.
    """
    while next_task(rounds, worker_state):
        nodes, proposals, should_propose, should_commit = current_task(rounds, worker_state)
        for index in range(len(proposals)):
            node = nodes[index]
            proposal = proposals[index]
            if should_propose:
                prefetch_next_nodes(graph, nodes, index, state.community)
                if len(state.community) > MAX_CACHED_NODES and index + 1 < len(nodes):
                    _prefetch_for_proposal(graph, state, tally, nodes[uint64(index + 1)])
                _propose_move(graph, node_weights, state, tally, node, proposal)
            elif index + _COMMIT_PREFETCH_DISTANCE < len(proposals):
                prefetch_index = uint64(index + _COMMIT_PREFETCH_DISTANCE)
                _prefetch_for_commit(node_weights, state, nodes[prefetch_index], proposals[prefetch_index].target)
            source = state.community[node]
            if should_commit and proposal.target != source:
                gain = _commit_move(node_weights, state, node, proposal)
                rounds.gain[0] += gain
                if update_margins and gain:
                    _reduce_neighbor_margins(graph, state, node, source)
