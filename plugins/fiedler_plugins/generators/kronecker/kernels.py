"""Kernels that sample node pairs from a Kronecker power.

A pair is chosen by descending through the levels of the power, several levels per stage, with an alias table for each
stage. Pairs above ``HEAVY_PROBABILITY`` are enumerated instead, and get one Bernoulli trial each.
"""

import math
from typing import NamedTuple

from numba import int64, uint32, uint64

from fiedler.kit import Array, jit
from fiedler.kit.kernels import random_bits, random_uniform

# A pair with a higher probability is "heavy". The other pairs are sampled by ball dropping.
HEAVY_PROBABILITY = 0.25
# Slightly lower, so that rounding in an upper bound never prunes a heavy pair.
PRUNING_THRESHOLD = HEAVY_PROBABILITY * 0.999


class StageTables(NamedTuple):
    """The nonzero cells of a small Kronecker power in decreasing order of probability, with one row per stage."""

    cell_counts: Array
    """The number of entries in use in each row."""
    row_offsets: Array
    column_offsets: Array
    probabilities: Array
    alias_thresholds: Array
    """With ``aliases``, the tables of Walker's alias method."""
    aliases: Array


class PairFilter(NamedTuple):
    """The options that determine which node pairs may be edges."""

    directed: bool
    self_loops: bool


@jit(borrows=True)
def fill_alias_table(weights: Array, thresholds: Array, aliases: Array) -> None:
    """Fill ``thresholds`` and ``aliases`` with Walker's alias table for ``weights``, which are overwritten.

    ``weights`` must be in decreasing order, with mean 1.
    """
    for cell in range(len(weights)):
        thresholds[cell] = 1.0
        aliases[cell] = cell
    large = 0
    small = len(weights) - 1
    while large < small:
        if weights[large] < 1:
            underfull = large
            large += 1
        else:
            underfull = small
            small -= 1
        thresholds[underfull] = weights[underfull]
        aliases[underfull] = large
        weights[large] -= 1 - weights[underfull]


@jit
def _is_allowed(pair_filter: PairFilter, row: int, column: int) -> bool:
    """Return whether ``pair_filter`` allows the pair. An undirected pair also requires ``row <= column``."""
    return (pair_filter.self_loops | (row != column)) & (pair_filter.directed | (row <= column))


@jit
def _sample_pair(
    tables: StageTables, row: int, column: int, probability: float, rng_state: Array
) -> tuple[int, int, float]:
    """Draw a pair of one tile in proportion to its probability, and return its row, column and probability.

    The tile starts at (``row``, ``column``), and ``probability`` is the factor that all its pairs share.
    """
    for stage in range(len(tables.cell_counts)):
        # The high 16 bits are a uniform cell, and the low 48 bits a uniform fraction.
        draw = (random_bits(rng_state) >> uint64(16)) * uint64(tables.cell_counts[stage])
        cell = uint32(draw >> uint64(48))
        is_accepted = int64(draw & uint64(2**48 - 1)) * 2.0**-48 < tables.alias_thresholds[stage, cell]
        alias = tables.aliases[stage, cell]
        cell = cell if is_accepted else alias
        row += tables.row_offsets[stage, cell]
        column += tables.column_offsets[stage, cell]
        probability *= tables.probabilities[stage, cell]
    return row, column, probability


@jit(borrows=True)
def drop_balls(
    tables: StageTables,
    tiles: tuple[Array, Array, Array],
    ball_counts: Array,
    pair_filter: PairFilter,
    oversampling: float,
    rng_state: Array,
    out: Array,
) -> int:
    """Draw ``ball_counts[t]`` pairs from each tile ``t``, write the accepted ones to ``out`` and return their number.

    ``tiles`` is the result of `Tiles.select`, and ``out`` has two rows. Pairs may repeat, and must pass
    ``pair_filter``. If ``oversampling`` is nonzero, heavy pairs are rejected. The others arrive at ``oversampling``
    times their probability p, and are thinned to the rate -log(1 - p). A Poisson variable with that rate is positive
    with probability exactly p.
    """
    tile_rows, tile_columns, tile_probabilities = tiles
    pair_count = 0
    for tile in range(len(ball_counts)):
        for _ in range(ball_counts[tile]):
            row, column, probability = _sample_pair(
                tables, tile_rows[tile], tile_columns[tile], tile_probabilities[tile], rng_state
            )
            is_accepted = _is_allowed(pair_filter, row, column)
            if oversampling:
                # -log(1 - p) / p lies between 1 and 1 + p, so most draws need no logarithm.
                draw = random_uniform(rng_state) * oversampling
                is_accepted &= (probability <= HEAVY_PROBABILITY) & (draw < 1 + probability)
                if is_accepted & (draw >= 1):
                    is_accepted = draw * probability < -math.log1p(-probability)
            out[0, pair_count] = row
            out[1, pair_count] = column
            pair_count += is_accepted  # Branch-free: a rejected pair is overwritten.
    return pair_count


@jit(borrows=True)
def sample_heavy_pairs(
    tables: StageTables,
    tile: tuple[int, int, float],
    max_suffix_products: Array,
    path: Array,
    pair_filter: PairFilter,
    rng_state: Array,
    out: Array,
    pair_count: int,
) -> int:
    """Run a Bernoulli trial for each heavy pair of ``tile``, by a depth-first search with pruning.

    ``max_suffix_products[s]`` is the largest factor that the stages after ``s`` can contribute, and ``path`` is
    scratch space. Return ``pair_count`` plus the number of successes. Only those that fit are written to ``out``.
    """
    depth = 0
    path[0] = 0
    while depth >= 0:
        row, column, probability = tile
        is_exhausted = path[depth] >= tables.cell_counts[depth]
        if not is_exhausted:
            for stage in range(depth + 1):
                row += tables.row_offsets[stage, path[stage]]
                column += tables.column_offsets[stage, path[stage]]
                probability *= tables.probabilities[stage, path[stage]]
        if is_exhausted or probability * max_suffix_products[depth] < PRUNING_THRESHOLD:
            depth -= 1
        elif depth + 1 < len(path):
            depth += 1
            path[depth] = -1
        else:
            is_candidate = probability > HEAVY_PROBABILITY and _is_allowed(pair_filter, row, column)
            if is_candidate and random_uniform(rng_state) < probability:
                if pair_count < out.shape[1]:
                    out[0, pair_count] = row
                    out[1, pair_count] = column
                pair_count += 1
        path[max(depth, 0)] += 1
    return pair_count
