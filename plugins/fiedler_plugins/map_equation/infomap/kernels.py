"""Local moving that lowers the two-level map equation.

Each module caches its flow, its cut and its term of the codelength, so a move is evaluated in constant time from the
node's flow to its current module and to the target.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint32

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities import (
    AnyNodeWeights,
    Rounds,
    Tally,
    add_to_tally,
    current_task,
    next_task,
    prefetch_next_nodes,
)
from fiedler_plugins.map_equation.codelength.kernels import Modules, compute_module_codelength, plogp

_MIN_GAIN_BITS = 1e-13
# A negligible nonzero weight, which keeps a module out of `Tally.touched`.
_UNLISTED_WEIGHT = 1e-300

PROPOSAL_DTYPE = np.dtype(
    [
        ("target", np.uint32),
        ("is_singleton", np.bool_),
        ("total_flow", np.float64),
        ("source_flow", np.float64),
        ("target_flow", np.float64),
    ],
    align=True,
)
"""The node's flow to all other nodes, to its module and to the target. The last label denotes a new module."""


class MoveState(NamedTuple):
    """Each node's module, and the modules' totals."""

    labels: Array
    modules: Modules
    exit_flow: Array
    """One float: the total flow between modules."""
    next_label: Array
    """One integer: the first label that no module has had."""
    parent_labels: Array
    """For each node, a group that it may not leave. Empty for no restriction."""
    is_active: Array
    move_penalty: Array


@jit
def _compute_bits_after_move(
    modules: Modules, module: int, node_flows: AnyNodeWeights, node: int, sign: float, cut_change: float
) -> float:
    """Return the codelength term of ``module`` after ``node`` joins it (``sign`` 1) or leaves it (``sign`` -1).

    ``cut_change`` is the resulting change in the module's cut. ``modules`` is not modified.
    """
    surplus = modules.net_outflow[module] + sign * node_flows.incoming[node] if len(node_flows.incoming) else 0.0
    return compute_module_codelength(
        modules.flow[module] + sign * node_flows.outgoing[node], modules.cut[module] + cut_change, surplus
    )


@jit
def _update_module(
    modules: Modules, module: int, node_flows: AnyNodeWeights, node: int, sign: int, cut_change: float, bits: float
) -> None:
    """Add ``node`` to the totals of ``module`` (``sign`` 1), or remove it (``sign`` -1).

    ``cut_change`` is added to the module's cut, and ``bits`` is its new codelength term.
    """
    modules.sizes[module] += sign
    modules.flow[module] += sign * node_flows.outgoing[node]
    modules.cut[module] += cut_change
    modules.codelength[module] = bits
    if len(node_flows.incoming):
        modules.net_outflow[module] += sign * node_flows.incoming[node]


@jit
def _propose_move(
    graph: CSR, node_flows: AnyNodeWeights, state: MoveState, tally: Tally, node: int, proposal: Any
) -> None:
    """Write the best move of ``node`` to ``proposal``. Its target is the current module if no move gains.

    If there is a move, set ``state.is_active`` for ``node`` and for its neighbours outside the target.
    """
    labels = state.labels
    modules = state.modules
    parent_labels = state.parent_labels
    source = labels[node]
    n_touched = 0
    total_flow = 0.0
    tally.weight_to[source] = _UNLISTED_WEIGHT
    for entry in range(graph.indptr[node], graph.indptr[node + 1]):
        neighbor = graph.indices[entry]
        total_flow += graph.weights[entry]
        if len(parent_labels) == 0 or parent_labels[neighbor] == parent_labels[node]:
            n_touched = add_to_tally(tally, n_touched, labels[neighbor], graph.weights[entry])
    source_flow = tally.weight_to[source]
    tally.weight_to[source] = 0
    proposal.target = source
    proposal.is_singleton = modules.sizes[source] == 1
    proposal.total_flow = total_flow
    proposal.source_flow = source_flow
    if not proposal.is_singleton and 2 * source_flow < total_flow:  # A new module is a candidate too.
        tally.touched[n_touched] = len(modules.sizes) - 1
        n_touched += 1
    if not n_touched:
        return

    source_bits = _compute_bits_after_move(modules, source, node_flows, node, -1.0, 2 * source_flow - total_flow)
    penalty = state.move_penalty[node] if len(state.move_penalty) else 0.0
    min_cost = modules.codelength[source] - source_bits - _MIN_GAIN_BITS
    min_cost += plogp(state.exit_flow[0]) - penalty
    for target in tally.touched[:n_touched]:
        target_flow = tally.weight_to[target]
        tally.weight_to[target] = 0
        target_bits = _compute_bits_after_move(modules, target, node_flows, node, 1.0, total_flow - 2 * target_flow)
        cost = target_bits - modules.codelength[target]
        cost += plogp(state.exit_flow[0] + source_flow - target_flow)
        if cost < min_cost:
            proposal.target = target
            proposal.target_flow = target_flow
            min_cost = cost
    if proposal.target != source:
        state.is_active[node] = True
        for neighbor in graph.indices[graph.indptr[node] : graph.indptr[node + 1]]:
            if labels[neighbor] != proposal.target and not state.is_active[neighbor]:
                state.is_active[neighbor] = True


@jit
def _commit_move(node_flows: AnyNodeWeights, state: MoveState, node: int, proposal: Any) -> float:
    """Apply ``proposal`` to ``state`` if it still lowers the codelength, and return the bits saved, or else 0.

    Its flows are stale if a neighbour has moved since, which leaves a small error in the cuts until they are next
    recomputed. The error is largest where the target has become empty or a singleton has been joined, so those moves
    are skipped. So is a move to a new module if no unused label remains.
    """
    modules = state.modules
    source = state.labels[node]
    is_new = proposal.target == len(modules.sizes) - 1
    target = uint32(state.next_label[0]) if is_new else proposal.target
    if target == len(modules.sizes) - 1 or (modules.sizes[target] == 0) != is_new:
        return 0.0
    if proposal.is_singleton and modules.sizes[source] > 1:
        return 0.0
    source_cut_change = 2 * proposal.source_flow - proposal.total_flow
    target_cut_change = proposal.total_flow - 2 * proposal.target_flow
    source_bits = _compute_bits_after_move(modules, source, node_flows, node, -1.0, source_cut_change)
    target_bits = _compute_bits_after_move(modules, target, node_flows, node, 1.0, target_cut_change)
    exit_flow = state.exit_flow[0] + proposal.source_flow - proposal.target_flow
    module_gain = modules.codelength[source] - source_bits + modules.codelength[target] - target_bits
    gain = module_gain + plogp(state.exit_flow[0]) - plogp(exit_flow)
    if gain <= 0:
        return 0.0
    _update_module(modules, source, node_flows, node, -1, source_cut_change, source_bits)
    _update_module(modules, target, node_flows, node, 1, target_cut_change, target_bits)
    state.labels[node] = target
    state.exit_flow[0] = exit_flow
    if is_new:
        state.next_label[0] += 1
    return float(gain)


@jit(borrows=True)
def move_nodes(
    graph: CSR, node_flows: AnyNodeWeights, state: MoveState, tally: Tally, rounds: Rounds, worker_state: Array
) -> None:
    """Move each node to its best module. This is the kernel of an `Objective`."""
    while next_task(rounds, worker_state):
        nodes, proposals, should_propose, should_commit = current_task(rounds, worker_state)
        for index in range(len(proposals)):
            if should_propose:
                prefetch_next_nodes(graph, nodes, index, state.labels)
                _propose_move(graph, node_flows, state, tally, nodes[index], proposals[index])
            if should_commit and proposals[index].target != state.labels[nodes[index]]:
                rounds.gain[0] += _commit_move(node_flows, state, nodes[index], proposals[index])
