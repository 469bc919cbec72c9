"""Moves of supernodes between blocks: to improve a partition, to merge blocks, or to sample from the posterior.

A commit evaluates the proposed move again on the current state, so the totals and cached costs stay exact. Only a merge
empties a block, and no block mixes the two sets of a bipartite graph.
"""

import math
from typing import Any

import numpy as np
from numba import int64, uint64

from fiedler.kit import Array, jit
from fiedler.kit.communities import Rounds, Tally, current_task, next_task
from fiedler.kit.kernels import mix_bits, random_uniform
from fiedler_plugins.block_model.description_length.kernels import (
    INTERNAL_EDGE_COUNT,
    NODE_COUNT,
    SECOND_SET_COUNT,
    Supernodes,
    accumulate_supernode_row,
)
from fiedler_plugins.block_model.detector.candidate_kernels import (
    FIND_PARTNERS,
    IMPROVE,
    MERGE,
    Scratch,
    SweepPlan,
    list_candidates,
)
from fiedler_plugins.block_model.detector.cost_kernels import (
    ASSORTATIVE,
    BlockState,
    CostModel,
    LookupTables,
    compute_insertion_cost,
    count_block_edges,
    decode_column,
    encode_column,
)
from fiedler_plugins.block_model.detector.count_kernels import add_count
from fiedler_plugins.block_model.detector.weight_cost_kernels import (
    WeightState,
    accumulate_moments,
    clear_moments,
    compute_weight_cost,
    update_block_moments,
)

# A supernode stays active while another block is within this many nats of its current one.
_MAX_ACTIVE_COST = 3.0
# Added to a uniform draw, so that its logarithm is finite.
_MIN_UNIFORM = 1e-300

PROPOSAL_DTYPE = np.dtype([("target", np.uint32), ("max_cost", np.float64)], align=True)
"""The move is committed if it still adds less than ``max_cost`` to the description length."""


@jit
def _has_capacity(supernodes: Supernodes, state: BlockState, tally: Tally, n_touched: int, target: int) -> bool:
    """Return whether the hash tables of ``target`` and of the blocks in ``tally`` have enough free slots for a move.

    ``tally`` holds the moving supernode's row summed by block, in ``n_touched`` columns.
    """
    has_capacity = state.matrix.free_slots[target] > n_touched + 2
    for column in tally.touched[:n_touched]:
        block = decode_column(supernodes, column)[0]
        has_capacity &= block < 0 or state.matrix.free_slots[block] > 2
    return bool(has_capacity)


@jit
def _update_block(
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    tally: Tally,
    n_touched: int,
    supernode: int,
    block: int,
    sign: int,
) -> None:
    """Add ``supernode`` to the counts and totals of ``block`` in ``state`` (``sign`` 1), or subtract it (-1).

    ``tally`` holds its row summed by block, in ``n_touched`` columns. ``state.labels``, ``state.costs`` and
    ``state.block_columns`` are not updated.
    """
    for column in tally.touched[:n_touched]:
        neighbor_block, reverse_direction = decode_column(supernodes, column)
        is_stored = neighbor_block < 0 or model.variant != ASSORTATIVE
        if neighbor_block != block and is_stored:
            add_count(state.matrix, block, column, sign * tally.weight_to[column])
            if neighbor_block >= 0:
                reverse_column = encode_column(supernodes, block, reverse_direction)
                add_count(state.matrix, neighbor_block, reverse_column, sign * tally.weight_to[column])
    for field in range(supernodes.totals.shape[1]):
        state.totals[block, field] += sign * supernodes.totals[supernode, field]
    state.totals[block, INTERNAL_EDGE_COUNT] += sign * count_block_edges(supernodes, tally, block)
    state.internal_edge_count[0] += sign * count_block_edges(supernodes, tally, block)


@jit
def _activate_neighbors(supernodes: Supernodes, is_active: Array, supernode: int) -> None:
    """Set ``is_active`` to True for each neighbour of ``supernode``."""
    csr = supernodes.csr
    for column in csr.indices[csr.indptr[supernode] : csr.indptr[supernode + 1]]:
        neighbor = decode_column(supernodes, column)[0]
        if neighbor >= 0 and not is_active[neighbor]:
            is_active[neighbor] = True


@jit
def _may_leave_block(supernodes: Supernodes, state: BlockState, plan: SweepPlan, supernode: int, source: int) -> bool:
    """Return whether ``supernode`` may leave the block ``source``.

    In the modes `FIND_PARTNERS` and `MERGE` it must be the whole block, and `MERGE` also needs a nonzero
    ``plan.remaining_merges``. In other modes the block must keep its minimum size.
    """
    remaining_size = state.totals[source, NODE_COUNT] - supernodes.totals[supernode, NODE_COUNT]
    if plan.mode == MERGE:
        return bool(remaining_size == 0 and plan.remaining_merges[0] != 0)
    if plan.mode == FIND_PARTNERS:
        return bool(remaining_size == 0)
    return bool(remaining_size >= state.min_sizes[source])


@jit
def _visit_supernode(
    tables: LookupTables,
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    weights: WeightState | None,
    plan: SweepPlan,
    scratch: Scratch,
    supernode: int,
    proposal: Any,
    is_commit: bool,
) -> float:
    """Propose a move of ``supernode``, or commit it if ``is_commit``. Return the nats saved, or 0 without a move.

    Proposing writes ``proposal``, whose target is the current block if there is no move. It also records the partner
    and merge cost in ``plan`` (`FIND_PARTNERS`), or activates supernodes (`IMPROVE`). Committing evaluates the move
    again; if it costs less than ``proposal.max_cost`` and the hash tables have capacity, it updates ``state`` and
    decrements ``plan.remaining_merges``.
    """
    tally, candidates, rng_state = scratch
    source = int64(state.labels[supernode])
    candidates[0] = source
    if not _may_leave_block(supernodes, state, plan, supernode, source):
        proposal.target = source
        return 0.0
    n_touched = accumulate_supernode_row(supernodes, state.block_columns, supernode, tally, 0)
    accumulate_moments(weights, supernodes, state, supernode)
    if is_commit:
        candidates[1] = proposal.target
        n_candidates = 2
    else:
        rng_state[0] = mix_bits(uint64(plan.salt + supernode))
        n_candidates = list_candidates(model, supernodes, state, plan, scratch, n_touched, supernode)
    if n_candidates == 1:  # There is nothing to compare the current block with.
        n_candidates = 0

    source_cost = 0.0
    source_block_cost = 0.0
    source_noise = 0.0
    target = source
    target_cost = math.inf
    target_block_cost = 0.0
    target_noise = 0.0
    for block in candidates[:n_candidates]:
        is_same_set = (state.totals[block, SECOND_SET_COUNT] > 0) == (
            supernodes.totals[supernode, SECOND_SET_COUNT] > 0
        )
        if state.totals[block, NODE_COUNT] and is_same_set:
            cost, block_cost = compute_insertion_cost(
                tables, model, supernodes, state, tally, n_touched, supernode, block
            )
            cost += compute_weight_cost(weights, model, supernodes, state, tally, n_touched, supernode, block)
            noise = 0.0
            if plan.temperature and not is_commit:
                # With Gumbel noise, the minimum cost is a draw from the Boltzmann distribution.
                noise = plan.temperature * math.log(-math.log(_MIN_UNIFORM + random_uniform(rng_state)))
            if block == source:
                source_cost = cost
                source_block_cost = block_cost
                source_noise = noise
            elif cost + noise < target_cost + target_noise:
                target = block
                target_cost = cost
                target_block_cost = block_cost
                target_noise = noise

    move_cost = target_cost - source_cost
    gain = 0.0
    if not is_commit:
        proposal.max_cost = plan.max_cost + source_noise - target_noise
        proposal.target = target if move_cost < proposal.max_cost else source
        if plan.mode == FIND_PARTNERS:
            plan.partners[supernode] = target
            plan.merge_costs[supernode] = move_cost
            proposal.target = source
        elif plan.mode == IMPROVE and move_cost < _MAX_ACTIVE_COST:
            plan.is_active[supernode] = True
            if proposal.target != source:
                _activate_neighbors(supernodes, plan.is_active, supernode)
    elif move_cost < proposal.max_cost and _has_capacity(supernodes, state, tally, n_touched, target):
        for block, sign in ((source, -1), (target, 1)):
            _update_block(model, supernodes, state, tally, n_touched, supernode, block, sign)
            update_block_moments(weights, model, supernodes, state, tally, n_touched, supernode, block, sign)
        state.labels[supernode] = target
        state.costs[source] = source_block_cost
        state.costs[target] = target_block_cost
        for direction in range(1 + supernodes.directed):
            state.block_columns[encode_column(supernodes, supernode, direction)] = encode_column(
                supernodes, target, direction
            )
        plan.remaining_merges[0] -= 1
        gain = -move_cost
    clear_moments(weights, tally, n_touched)
    for column in tally.touched[:n_touched]:
        tally.weight_to[column] = 0
    return gain


@jit(borrows=True)
def move_supernodes(
    tables: LookupTables,
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    weights: WeightState | None,
    plan: SweepPlan,
    scratch: Scratch,
    rounds: Rounds,
    worker_state: Array,
) -> None:
    """Propose and commit moves for this worker's tasks in ``rounds``, as the kernel of an `Objective`.

    ``plan`` selects the mode and receives its outputs. A commit updates ``state`` and ``weights``, and adds the nats
    saved to ``rounds.gain``. ``weights`` is None unless the weights are covariates.
    """
    while next_task(rounds, worker_state):
        nodes, proposals, should_propose, should_commit = current_task(rounds, worker_state)
        # Phase 0 proposes, and phase 1 commits.
        start_phase = 0 if should_propose else 1
        stop_phase = 2 if should_commit else 1
        for index in range(len(proposals)):
            for phase in range(start_phase, stop_phase):
                is_commit = phase > 0
                if not is_commit or proposals[index].target != state.labels[nodes[index]]:
                    gain = _visit_supernode(
                        tables,
                        model,
                        supernodes,
                        state,
                        weights,
                        plan,
                        scratch,
                        int64(nodes[index]),
                        proposals[index],
                        is_commit,
                    )
                    if is_commit:
                        rounds.gain[0] += gain
