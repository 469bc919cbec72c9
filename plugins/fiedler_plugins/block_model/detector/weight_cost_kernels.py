"""The change in the weights' description length when a supernode moves, and the update of the blocks' moments.

The moments mirror the edge counts: a row for each slot of the block matrix, for each block's internal edges, and for
each column of a tally. Each kernel takes None for a model without covariates, and numba then compiles it to nothing.
"""

from typing import NamedTuple

from numba import int64

from fiedler.kit import Array, jit
from fiedler.kit.communities import Tally
from fiedler_plugins.block_model.description_length.kernels import (
    FIRST_MOMENT,
    INTERNAL_EDGE_COUNT,
    SECOND_MOMENT,
    Supernodes,
)
from fiedler_plugins.block_model.description_length.weight_kernels import WeightPrior, compute_pair_length
from fiedler_plugins.block_model.detector.cost_kernels import (
    ASSORTATIVE,
    BlockState,
    CostModel,
    count_block_edges,
    decode_column,
    encode_column,
)
from fiedler_plugins.block_model.detector.count_kernels import COUNT, find_slot

# The column after the two moments caches their `compute_pair_length`.
LENGTH = 2


class WeightState(NamedTuple):
    """The moments of the moving supernodes and of the blocks, and one thread's scratch space.

    ``slots`` and ``internal`` have a `LENGTH` column. ``external`` has the moments of all edges between blocks.
    ``tally`` has the moments of the moving supernode's row summed by block, and is all zeros between moves.
    """

    prior: WeightPrior
    supernode_entries: Array
    supernode_internal: Array
    slots: Array
    internal: Array
    external: Array
    tally: Array


@jit
def _add_to_pair(prior: WeightPrior, pair: Array, new_count: int, first_change: float, second_change: float) -> None:
    """Add the changes to the moments in the row ``pair``, which now has ``new_count`` edges, and update its length."""
    pair[FIRST_MOMENT] += first_change
    pair[SECOND_MOMENT] += second_change
    pair[LENGTH] = compute_pair_length(prior, new_count, pair[FIRST_MOMENT], pair[SECOND_MOMENT])


@jit(borrows=True)
def fill_weight_state(
    weights: WeightState, blocks: Supernodes, entry_moments: Array, state: BlockState, degrees_only: bool
) -> None:
    """Copy ``entry_moments`` of ``blocks`` to ``weights.slots``, unless ``degrees_only``, and cache all lengths."""
    csr = blocks.csr
    for block in range(len(blocks.totals)):
        _add_to_pair(weights.prior, weights.internal[block], blocks.totals[block, INTERNAL_EDGE_COUNT], 0.0, 0.0)
        for entry in range(csr.indptr[block], csr.indptr[block + 1]):
            if csr.indices[entry] >= blocks.n_degree_classes and not degrees_only:
                pair = weights.slots[find_slot(state.matrix, block, csr.indices[entry])]
                moments = entry_moments[entry]
                count = int64(csr.weights[entry])
                _add_to_pair(weights.prior, pair, count, moments[FIRST_MOMENT], moments[SECOND_MOMENT])


@jit
def accumulate_moments(weights: WeightState | None, supernodes: Supernodes, state: BlockState, supernode: int) -> None:
    """Add the moments in the row of ``supernode`` to ``weights.tally``, by the column of each neighbour's block."""
    if weights is None:
        return
    csr = supernodes.csr
    for entry in range(csr.indptr[supernode], csr.indptr[supernode + 1]):
        column = state.block_columns[csr.indices[entry]]
        weights.tally[column, FIRST_MOMENT] += weights.supernode_entries[entry, FIRST_MOMENT]
        weights.tally[column, SECOND_MOMENT] += weights.supernode_entries[entry, SECOND_MOMENT]


@jit
def clear_moments(weights: WeightState | None, tally: Tally, n_touched: int) -> None:
    """Reset ``weights.tally`` to zero in the ``n_touched`` columns of ``tally``."""
    if weights is None:
        return
    for column in tally.touched[:n_touched]:
        weights.tally[column, FIRST_MOMENT] = 0
        weights.tally[column, SECOND_MOMENT] = 0


@jit
def _sum_block_moment(weights: WeightState, supernodes: Supernodes, block: int, moment: int) -> float:
    """Return the sum of ``moment`` over the edges to and from ``block`` in ``weights.tally``."""
    total = 0.0
    for direction in range(1 + supernodes.directed):
        total += weights.tally[encode_column(supernodes, block, direction), moment]
    return total


@jit
def compute_weight_cost(
    weights: WeightState | None,
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    tally: Tally,
    n_touched: int,
    supernode: int,
    target: int,
) -> float:
    """Return the weights' part of the cost of inserting ``supernode`` into ``target``, as `compute_insertion_cost`."""
    if weights is None:
        return 0.0
    prior = weights.prior
    source = int64(state.labels[supernode])
    sign = -1 if target == source else 1
    target_count = count_block_edges(supernodes, tally, target)
    target_first = _sum_block_moment(weights, supernodes, target, FIRST_MOMENT)
    target_second = _sum_block_moment(weights, supernodes, target, SECOND_MOMENT)
    block_moments = weights.internal[target]
    node_moments = weights.supernode_internal[supernode]
    added_count = supernodes.totals[supernode, INTERNAL_EDGE_COUNT] + target_count
    internal_length = compute_pair_length(
        prior,
        state.totals[target, INTERNAL_EDGE_COUNT] + sign * added_count,
        block_moments[FIRST_MOMENT] + sign * (node_moments[FIRST_MOMENT] + target_first),
        block_moments[SECOND_MOMENT] + sign * (node_moments[SECOND_MOMENT] + target_second),
    )
    cost: float = sign * (internal_length - block_moments[LENGTH])

    if model.variant == ASSORTATIVE:
        external_count = model.n_edges - state.internal_edge_count[0] + count_block_edges(supernodes, tally, source)
        external_first = weights.external[FIRST_MOMENT] + _sum_block_moment(weights, supernodes, source, FIRST_MOMENT)
        external_second = weights.external[SECOND_MOMENT] + _sum_block_moment(
            weights, supernodes, source, SECOND_MOMENT
        )
        return cost + compute_pair_length(
            prior, external_count - target_count, external_first - target_first, external_second - target_second
        )

    for column in tally.touched[:n_touched]:
        block, reverse_direction = decode_column(supernodes, column)
        if block < 0 or block == target:
            continue
        slot = find_slot(state.matrix, target, column)
        count = int64(state.matrix.slots[slot, COUNT])
        first_moment = weights.slots[slot, FIRST_MOMENT]
        second_moment = weights.slots[slot, SECOND_MOMENT]
        length = weights.slots[slot, LENGTH]
        if block == source:  # This pair loses the supernode's edges to the target.
            target_column = encode_column(supernodes, target, reverse_direction)
            count -= tally.weight_to[target_column]
            first_moment -= weights.tally[target_column, FIRST_MOMENT]
            second_moment -= weights.tally[target_column, SECOND_MOMENT]
            length = compute_pair_length(prior, count, first_moment, second_moment)
        count += sign * tally.weight_to[column]
        first_moment += sign * weights.tally[column, FIRST_MOMENT]
        second_moment += sign * weights.tally[column, SECOND_MOMENT]
        cost += sign * (compute_pair_length(prior, count, first_moment, second_moment) - length)
    return cost


@jit
def update_block_moments(
    weights: WeightState | None,
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    tally: Tally,
    n_touched: int,
    supernode: int,
    block: int,
    sign: int,
) -> None:
    """Add ``supernode`` to the moments of ``block`` (``sign`` 1) or subtract it (-1), after ``state`` is updated."""
    if weights is None:
        return
    block_first = sign * _sum_block_moment(weights, supernodes, block, FIRST_MOMENT)
    block_second = sign * _sum_block_moment(weights, supernodes, block, SECOND_MOMENT)
    _add_to_pair(
        weights.prior,
        weights.internal[block],
        state.totals[block, INTERNAL_EDGE_COUNT],
        block_first + sign * weights.supernode_internal[supernode, FIRST_MOMENT],
        block_second + sign * weights.supernode_internal[supernode, SECOND_MOMENT],
    )
    weights.external[FIRST_MOMENT] -= block_first
    weights.external[SECOND_MOMENT] -= block_second
    if model.variant == ASSORTATIVE:
        return
    for column in tally.touched[:n_touched]:
        neighbor_block, reverse_direction = decode_column(supernodes, column)
        if neighbor_block < 0 or neighbor_block == block:
            continue
        slot = find_slot(state.matrix, block, column)
        count = int64(state.matrix.slots[slot, COUNT])
        first_change = sign * weights.tally[column, FIRST_MOMENT]
        second_change = sign * weights.tally[column, SECOND_MOMENT]
        _add_to_pair(weights.prior, weights.slots[slot], count, first_change, second_change)
        reverse_slot = find_slot(state.matrix, neighbor_block, encode_column(supernodes, block, reverse_direction))
        for field in (FIRST_MOMENT, SECOND_MOMENT, LENGTH):
            weights.slots[reverse_slot, field] = weights.slots[slot, field]
