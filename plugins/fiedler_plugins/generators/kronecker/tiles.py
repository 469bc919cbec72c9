"""Split a Kronecker power into tiles by its top levels, and build the sampling tables for the remaining levels."""

import math
from functools import reduce

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.edge_sampling.blocks import compute_block_size
from fiedler_plugins.generators.kronecker import Kronecker, kernels

# Small enough that the tables of all stages stay in the L1 cache.
_MAX_CELLS_PER_STAGE = 1024
# The kernel draws a cell with 16 bits.
_MAX_NONZERO_CELLS = (1 << 16) - 1
_MAX_TILES = 1 << 18
_MIN_EDGES_PER_TILE = 64


class Tiles:
    """Disjoint square submatrices of the power, so that blocks of tiles are independent and never share an edge."""

    def __init__(self, params: Kronecker, n_edges: float) -> None:
        """Choose the tiles and their blocks for a graph of about ``n_edges`` edges.

        Raise `LimitError` if the initiator has over 65,535 nonzero entries.
        """
        initiator = np.array(params.initiator)
        initiator_size = len(initiator)
        if np.count_nonzero(initiator) > _MAX_NONZERO_CELLS:
            raise fd.LimitError(f"the initiator has over {_MAX_NONZERO_CELLS:,} nonzero entries; use a smaller one")
        max_tile_count = min(max(n_edges / _MIN_EDGES_PER_TILE, 1), _MAX_TILES)
        top_levels = min(int(math.log(max_tile_count, initiator_size**2)), params.power - 1)
        tile_levels = params.power - top_levels
        self.pair_filter = kernels.PairFilter(params.is_directed, params.self_loops)
        self.tables = _build_stage_tables(initiator, tile_levels)

        top_matrix = compute_kronecker_power(initiator, top_levels)
        rows, columns = np.nonzero(top_matrix if params.is_directed else np.triu(top_matrix))
        tile_width = initiator_size**tile_levels
        self.first_rows: Array = rows * tile_width
        self.first_columns: Array = columns * tile_width
        self.probabilities: Array = top_matrix[rows, columns]
        """The factor that the top levels contribute to each pair of a tile."""
        self.expected_edges: Array = self.probabilities * initiator.sum() ** tile_levels
        """The sum of the probabilities of each tile's pairs."""
        cumulative_edges = kit.graphs.compute_offsets(self.expected_edges, np.float64)
        edges_per_block = cumulative_edges[-1] * compute_block_size(n_edges) / max(n_edges, 1)
        self.blocks = [slice(*span) for span in kit.threads.balanced_spans(cumulative_edges, edges_per_block)]

    def select(self, indices: slice | Array) -> tuple[Array, Array, Array]:
        """Return the first rows, first columns and probabilities of the tiles at ``indices``."""
        return self.first_rows[indices], self.first_columns[indices], self.probabilities[indices]

    def drop_balls(self, block: slice, ball_counts: Array, oversampling: float, rng_state: Array) -> Array:
        """Draw ``ball_counts[t]`` pairs from each tile ``t`` of ``block``, and return the accepted ones.

        The result has two rows, the sources and the targets. ``oversampling`` is as for `kernels.drop_balls`.
        """
        pairs = np.empty((2, ball_counts.sum() + 1), np.uint32)
        pair_count = kernels.drop_balls(
            self.tables, self.select(block), ball_counts, self.pair_filter, oversampling, rng_state, pairs
        )
        return pairs[:, :pair_count]


def compute_kronecker_power(initiator: Array, power: int) -> Array:
    """Return the Kronecker product of ``power`` copies of ``initiator``."""
    return reduce(np.kron, [initiator] * power, np.ones((1, 1)))


def _build_stage_tables(initiator: Array, level_count: int) -> kernels.StageTables:
    """Group the lowest ``level_count`` levels into stages, and return the alias table of each."""
    initiator_size = len(initiator)
    levels_per_stage = max(int(math.log(_MAX_CELLS_PER_STAGE + 0.5, initiator_size**2)), 1)
    spans = kit.threads.spans(level_count, levels_per_stage)
    shape = (len(spans), initiator_size ** (2 * min(levels_per_stage, level_count)))
    tables = kernels.StageTables(
        cell_counts=np.zeros(len(spans), np.int64),
        row_offsets=np.zeros(shape, np.uint32),
        column_offsets=np.zeros(shape, np.uint32),
        probabilities=np.zeros(shape),
        alias_thresholds=np.zeros(shape),
        aliases=np.zeros(shape, np.uint32),
    )
    for stage, (start, stop) in enumerate(spans):
        matrix = compute_kronecker_power(initiator, stop - start)
        cell_count = np.count_nonzero(matrix)
        order = np.argsort(-matrix.ravel(), kind="stable")[:cell_count]
        rows, columns = np.divmod(order, len(matrix))
        cell_width = initiator_size ** (level_count - stop)
        probabilities = matrix.ravel()[order]
        tables.cell_counts[stage] = cell_count
        tables.row_offsets[stage, :cell_count] = rows * cell_width
        tables.column_offsets[stage, :cell_count] = columns * cell_width
        tables.probabilities[stage, :cell_count] = probabilities
        weights = probabilities / (probabilities.sum() or 1) * cell_count
        kernels.fill_alias_table(weights, tables.alias_thresholds[stage], tables.aliases[stage])
    return tables
