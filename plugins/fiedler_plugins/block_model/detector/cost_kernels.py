"""The increase in description length when a supernode, removed from its block, is inserted into a block.

A supernode is a node or a group of nodes that moves as one. Its row has a column for each degree class, and one column
per other supernode and edge direction (0 for outgoing, 1 for incoming). ``supernodes.directed`` is the integer 0 or 1.
"""

import math
from typing import NamedTuple

from numba import int64, uint64

from fiedler.kit import Array, jit
from fiedler.kit.communities import Tally
from fiedler_plugins.block_model.description_length.kernels import (
    IN_DEGREE,
    INTERNAL_EDGE_COUNT,
    NODE_COUNT,
    OUT_DEGREE,
    Supernodes,
)
from fiedler_plugins.block_model.detector.count_kernels import COLUMN, COUNT, BlockMatrix, get_count

# The variants of the model. A level above the first of a nested model has an edge count for each pair of its nodes.
GENERAL = 0
ASSORTATIVE = 1
UPPER_LEVEL = 2
# `LookupTables.szekeres` has a row for each step of ln(n / sqrt(m)), from this minimum, at this many steps per unit.
MIN_LOG_RATIO = -8.0
STEPS_PER_LOG_UNIT = 256
_LOG_2 = math.log(2)
_HALF_LOG_2_PI = math.log(2 * math.pi) / 2


class LookupTables(NamedTuple):
    """Precomputed terms: ln(n!) at ``[n]``, the exact ln q(m, n) at ``[n, m]``, and Szekeres's coefficients.

    q(m, n) counts the partitions of the integer m into at most n parts. ``szekeres`` approximates it for large m.
    """

    log_factorials: Array
    log_partitions: Array
    szekeres: Array


class CostModel(NamedTuple):
    """The constants of a move's cost: the model's ``variant``, the graph's edge count, and the upper levels' costs.

    ``parents[block]`` is the block's group on the next level, and ``edge_costs[a, b]`` is the upper levels' cost of an
    edge between the groups ``a`` and ``b``. ``parents`` is empty if there are no such costs.
    """

    variant: int
    n_edges: int
    parents: Array
    edge_costs: Array


class BlockState(NamedTuple):
    """Each supernode's block, and each block's totals, cached cost and row of counts."""

    labels: Array
    block_columns: Array
    """Maps the column of a supernode to the column of its block."""
    totals: Array
    costs: Array
    matrix: BlockMatrix
    internal_edge_count: Array
    """One integer: the number of edges inside blocks."""
    min_sizes: Array
    """Only a merge takes a block below its minimum size."""


@jit
def _compute_log_factorial(tables: LookupTables, count: int) -> float:
    """Return ln(``count``!), from the table or by Stirling's series."""
    if count < len(tables.log_factorials):
        return float(tables.log_factorials[uint64(count)])
    return (count + 0.5) * math.log(count) - count + _HALF_LOG_2_PI + 1 / (12.0 * count)


@jit
def _compute_log_multisets(tables: LookupTables, n_types: int, count: int) -> float:
    """Return the logarithm of the number of multisets of ``count`` elements of ``n_types`` types."""
    if not count:
        return 0.0
    log_numerator = _compute_log_factorial(tables, n_types + count - 1)
    return log_numerator - _compute_log_factorial(tables, count) - _compute_log_factorial(tables, n_types - 1)


@jit
def _compute_log_partitions(tables: LookupTables, total: int, n_parts: int) -> float:
    """Return the logarithm of the number of partitions of the integer ``total`` into at most ``n_parts`` parts.

    It is exact for a small ``total``, and otherwise within a fifth of a nat, which is enough for a search.
    """
    n_parts = min(n_parts, total)
    if total < len(tables.log_partitions):
        return float(tables.log_partitions[uint64(n_parts), uint64(total)])
    log_total = math.log(total)
    table = tables.szekeres
    position = (math.log(n_parts) - log_total / 2 - MIN_LOG_RATIO) * STEPS_PER_LOG_UNIT
    position = min(max(position, 0.0), len(table) - 2.0)
    row = int64(position)
    sqrt_total = math.sqrt(total)
    lower = table[row, 0] + table[row, 1] * sqrt_total
    upper = table[row + 1, 0] + table[row + 1, 1] * sqrt_total
    return float(lower + (upper - lower) * (position - row) - log_total)


@jit(borrows=True)
def fill_log_partitions(tables: LookupTables, totals: Array, n_parts: Array, output: Array) -> None:
    """Write to ``output`` the approximate log count of partitions of each of ``totals`` into at most ``n_parts``."""
    for index in range(len(output)):
        output[index] = _compute_log_partitions(tables, totals[index], n_parts[index])


@jit
def _compute_block_cost(
    tables: LookupTables,
    variant: int,
    supernodes: Supernodes,
    size: int,
    out_degree: int,
    in_degree: int,
    internal_count: int,
) -> float:
    """Return the terms of the description length that depend only on one block's totals."""
    if variant == UPPER_LEVEL:
        pair_count = size * size if supernodes.directed else size * (size + 1) // 2
        return _compute_log_multisets(tables, pair_count, internal_count) - _compute_log_factorial(tables, size)
    cost = -_compute_log_factorial(tables, internal_count) - (0.0 if supernodes.directed else _LOG_2 * internal_count)
    if not supernodes.n_degree_classes:
        return cost + (out_degree + in_degree) * math.log(max(size, 1)) - _compute_log_factorial(tables, size)
    for direction in range(1 + supernodes.directed):
        degree = in_degree if direction else out_degree
        cost += _compute_log_factorial(tables, degree) + _compute_log_partitions(tables, degree, size)
    return cost + supernodes.directed * _compute_log_factorial(tables, size)


@jit(borrows=True)
def fill_block_costs(tables: LookupTables, variant: int, blocks: Supernodes, costs: Array) -> None:
    """Write to ``costs`` the description length terms that depend only on the totals of each of ``blocks``."""
    for block, totals in enumerate(blocks.totals):
        costs[block] = _compute_block_cost(
            tables,
            variant,
            blocks,
            totals[NODE_COUNT],
            totals[OUT_DEGREE],
            totals[IN_DEGREE],
            totals[INTERNAL_EDGE_COUNT],
        )


@jit
def encode_column(supernodes: Supernodes, block: int, direction: int) -> int:
    """Return the column for edges to ``block`` (``direction`` 0) or from it (``direction`` 1)."""
    column: int = uint64(supernodes.n_degree_classes + (int64(block) << supernodes.directed) + direction)
    return column


@jit
def decode_column(supernodes: Supernodes, column: int) -> tuple[int, int]:
    """Return ``(block, reverse_direction)`` for ``column``. ``block`` is negative for a degree class.

    ``reverse_direction`` is the direction of the same edges in the row of ``block``: 1 for a column of outgoing edges,
    and 0 for incoming or undirected ones.
    """
    offset = int64(column) - supernodes.n_degree_classes
    return offset >> supernodes.directed, ~offset & supernodes.directed


@jit
def count_block_edges(supernodes: Supernodes, tally: Tally, block: int) -> int:
    """Return the number of edges to and from ``block`` in ``tally``, which is one supernode's row summed by block."""
    count: int = int64(tally.weight_to[encode_column(supernodes, block, 0)])
    return count + (tally.weight_to[encode_column(supernodes, block, 1)] if supernodes.directed else 0)


@jit
def _get_contribution(supernodes: Supernodes, tally: Tally, source: int, target: int, column: int) -> int:
    """Return the part of the count at ``column`` of block ``target`` that is due to one supernode in block ``source``.

    ``tally`` is that supernode's row summed by block.
    """
    block, reverse_direction = decode_column(supernodes, column)
    if target == source:
        return int(tally.weight_to[column])
    return int(tally.weight_to[encode_column(supernodes, target, reverse_direction)]) if block == source else 0


@jit
def _get_size_after_removal(state: BlockState, source: int, removed_size: int, block: int) -> int:
    """Return the size of ``block`` once ``removed_size`` nodes have left the block ``source``."""
    return int(state.totals[block, NODE_COUNT] - removed_size * (block == source))  # Branch-free.


@jit
def compute_insertion_cost(
    tables: LookupTables,
    model: CostModel,
    supernodes: Supernodes,
    state: BlockState,
    tally: Tally,
    n_touched: int,
    supernode: int,
    target: int,
) -> tuple[float, float]:
    """Return the cost in nats of inserting ``supernode`` into block ``target``, and the new cached cost of ``target``.

    The first omits a term that is the same for every target. If ``target`` is the supernode's current block, the second
    is the cost of that block without the supernode. ``tally`` holds the supernode's row summed by block, in
    ``n_touched`` columns. No argument is modified.
    """
    source = int64(state.labels[supernode])
    node_totals = supernodes.totals[supernode]
    target_totals = state.totals[target]
    node_size = node_totals[NODE_COUNT]
    sign = -1 if target == source else 1
    target_edge_count = count_block_edges(supernodes, tally, target)
    new_block_cost = _compute_block_cost(
        tables,
        model.variant,
        supernodes,
        target_totals[NODE_COUNT] + sign * node_size,
        target_totals[OUT_DEGREE] + sign * node_totals[OUT_DEGREE],
        target_totals[IN_DEGREE] + sign * node_totals[IN_DEGREE],
        target_totals[INTERNAL_EDGE_COUNT] + sign * (node_totals[INTERNAL_EDGE_COUNT] + target_edge_count),
    )
    cost = sign * (new_block_cost - state.costs[target])
    old_size = _get_size_after_removal(state, source, node_size, target)
    new_size = old_size + node_size

    for column in tally.touched[:n_touched]:
        block = decode_column(supernodes, column)[0]
        is_stored = block < 0 or model.variant != ASSORTATIVE
        if block != target and is_stored:
            old_count = get_count(state.matrix, target, column) - _get_contribution(
                supernodes, tally, source, target, column
            )
            new_count = old_count + tally.weight_to[column]
            if model.variant == UPPER_LEVEL:
                pair_count = new_size * _get_size_after_removal(state, source, node_size, block)
                new_term = _compute_log_multisets(tables, pair_count, new_count)
                cost += new_term - _compute_log_multisets(tables, pair_count, old_count)
            else:
                cost += _compute_log_factorial(tables, old_count) - _compute_log_factorial(tables, new_count)

    if model.variant == UPPER_LEVEL:  # A larger block has more node pairs with every other block.
        for slot in state.matrix.slots[state.matrix.offsets[target] : state.matrix.offsets[target + 1]]:
            if slot[COUNT]:
                old_count = slot[COUNT] - _get_contribution(supernodes, tally, source, target, slot[COLUMN])
                block_size = _get_size_after_removal(
                    state, source, node_size, decode_column(supernodes, slot[COLUMN])[0]
                )
                new_term = _compute_log_multisets(tables, new_size * block_size, old_count)
                cost += new_term - _compute_log_multisets(tables, old_size * block_size, old_count)
    elif model.variant == ASSORTATIVE:
        n_blocks = len(state.costs)
        internal_count = state.internal_edge_count[0] - count_block_edges(supernodes, tally, source) + target_edge_count
        internal_term = _compute_log_multisets(tables, n_blocks, internal_count)
        cost += internal_term - _compute_log_factorial(tables, model.n_edges - internal_count)
        block_pair_count = n_blocks * (n_blocks - 1) // (2 - supernodes.directed)
        cost -= target_edge_count * math.log(max(block_pair_count, 1))

    if len(model.parents):
        parent = model.parents[target]
        cost += node_totals[INTERNAL_EDGE_COUNT] * model.edge_costs[parent, parent]
        for column in tally.touched[:n_touched]:
            block, reverse_direction = decode_column(supernodes, column)
            if block >= 0:
                neighbor_parent = model.parents[block]
                if reverse_direction:
                    edge_cost = model.edge_costs[parent, neighbor_parent]
                else:
                    edge_cost = model.edge_costs[neighbor_parent, parent]
                cost += tally.weight_to[column] * edge_cost
    return cost, new_block_cost
