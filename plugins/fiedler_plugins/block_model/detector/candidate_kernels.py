"""The candidate blocks whose cost a supernode evaluates in each mode of a sweep.

The candidate list has no duplicates, and its first element is the supernode's current block.
"""

from typing import NamedTuple

from numba import int64

from fiedler.kit import Array, jit
from fiedler.kit.communities import Tally
from fiedler.kit.kernels import random_below
from fiedler_plugins.block_model.description_length.kernels import Supernodes
from fiedler_plugins.block_model.detector.cost_kernels import (
    ASSORTATIVE,
    BlockState,
    CostModel,
    count_block_edges,
    decode_column,
)

IMPROVE = 0
"""Move to the best of a few likely blocks."""
FIND_PARTNERS = 1
"""Record the best of a few likely blocks, without moving."""
MERGE = 2
"""Move to the recorded partner."""
SAMPLE_ADJACENT = 3
"""Sample among the adjacent blocks. The set is the same from each of its blocks, as Gibbs sampling requires."""
SAMPLE_RANGE = 4
"""Sample among a range of block labels, which is likewise the same from each of its blocks."""


class SweepPlan(NamedTuple):
    """The settings and outputs of one sweep. ``is_active``, ``partners`` and ``merge_costs`` are by supernode."""

    mode: int
    n_trials: int
    temperature: float
    max_cost: float
    salt: int
    is_active: Array
    partners: Array
    merge_costs: Array
    remaining_merges: Array
    """One integer: the number of merges still to make."""


class Scratch(NamedTuple):
    """One thread's scratch space."""

    tally: Tally
    candidates: Array
    rng_state: Array


@jit
def _draw_neighbor(supernodes: Supernodes, supernode: int, rng_state: Array) -> int:
    """Draw two entries from the row of ``supernode``, and return the neighbour in the one of higher edge count.

    The second entry is used if the first is a degree class. Return a negative value if the row is empty or the selected
    entry is a degree class.
    """
    csr = supernodes.csr
    row_start = int64(csr.indptr[supernode])
    row_length = int64(csr.indptr[supernode + 1] - csr.indptr[supernode])
    if not row_length:
        return -1
    first_entry = row_start + random_below(rng_state, row_length)
    second_entry = row_start + random_below(rng_state, row_length)
    prefers_second = (
        csr.weights[second_entry] > csr.weights[first_entry] or csr.indices[first_entry] < supernodes.n_degree_classes
    )
    return decode_column(supernodes, csr.indices[second_entry if prefers_second else first_entry])[0]


@jit
def _append_unique(candidates: Array, count: int, block: int) -> int:
    """Append ``block`` to ``candidates[:count]`` unless it is present, and return the new count."""
    # Branch-free: the block is always written, and counted only if it is new.
    candidates[count] = block
    is_new = True
    for index in range(count):
        is_new &= candidates[index] != block
    return count + is_new


@jit
def list_candidates(
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    plan: SweepPlan,
    scratch: Scratch,
    n_touched: int,
    supernode: int,
) -> int:
    """Write the candidate blocks of ``supernode`` for ``plan.mode`` to ``scratch.candidates``, and return their count.

    ``scratch.candidates[0]`` must be its current block, which is included in the count. ``scratch.tally`` must hold its
    row summed by block, in ``n_touched`` columns.
    """
    tally, candidates, rng_state = scratch
    count = 1
    source = candidates[0]
    n_blocks = len(state.costs)
    if plan.mode == MERGE:
        return _append_unique(candidates, count, state.labels[plan.partners[supernode]])
    if plan.mode == SAMPLE_RANGE or n_blocks <= plan.n_trials:
        range_start = (source + plan.salt) % n_blocks // plan.n_trials * plan.n_trials
        for shifted_block in range(range_start, min(range_start + plan.n_trials, n_blocks)):
            candidates[count] = (shifted_block - plan.salt) % n_blocks
            count += candidates[count] != source  # Branch-free.
        return count

    heaviest_block = source
    max_edge_count = 0
    for column in tally.touched[:n_touched]:
        block, reverse_direction = decode_column(supernodes, column)
        if block < 0 or block == source:
            continue
        # A block that has a column for each direction is counted at the first.
        if reverse_direction == supernodes.directed or not tally.weight_to[column - 1]:
            edge_count = count_block_edges(supernodes, tally, block)
            if edge_count > max_edge_count:
                heaviest_block = block
                max_edge_count = edge_count
            if plan.mode == SAMPLE_ADJACENT:
                candidates[count] = block
                count += 1
    if plan.mode == SAMPLE_ADJACENT:
        return count if count_block_edges(supernodes, tally, source) else 1
    count = _append_unique(candidates, count, heaviest_block)
    for trial in range(plan.n_trials):  # A supernode resembles its neighbours, or the supernodes that share them.
        similar_node = _draw_neighbor(supernodes, supernode, rng_state)
        takes_second_hop = trial % 3 != 0 and model.variant != ASSORTATIVE
        if similar_node >= 0 and takes_second_hop:
            similar_node = _draw_neighbor(supernodes, similar_node, rng_state)
        candidate = state.labels[similar_node] if similar_node >= 0 else random_below(rng_state, n_blocks)
        count = _append_unique(candidates, count, candidate)
    if plan.mode == FIND_PARTNERS:  # Its component may have no other block in the same bipartite set.
        count = _append_unique(candidates, count, random_below(rng_state, n_blocks))
    return count
