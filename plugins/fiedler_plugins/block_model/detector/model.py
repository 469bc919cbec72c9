"""A stochastic block model of a set of nodes, and a partition evaluated under it.

A fit holds the block graph of each level, so its description length is computed without reading the nodes again.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.integer_partitions import (
    build_log_partition_table,
    compute_szekeres_coefficients,
)
from fiedler_plugins.block_model.description_length.kernels import INTERNAL_EDGE_COUNT, NODE_COUNT, Supernodes
from fiedler_plugins.block_model.description_length.supernodes import aggregate_supernodes, convert_blocks_to_nodes
from fiedler_plugins.block_model.description_length.terms import (
    compute_block_length,
    compute_hierarchy_length,
    compute_log_multiset_count,
    count_pairs_with_loops,
    count_total_edges,
)
from fiedler_plugins.block_model.description_length.weight_kernels import WeightPrior
from fiedler_plugins.block_model.description_length.weight_models import compute_weight_length
from fiedler_plugins.block_model.detector.cost_kernels import (
    ASSORTATIVE,
    MIN_LOG_RATIO,
    STEPS_PER_LOG_UNIT,
    UPPER_LEVEL,
    CostModel,
    LookupTables,
    fill_log_partitions,
)

# With more blocks on the second level, moves on the first are evaluated as in a flat model.
_MAX_EDGE_COST_BLOCKS = 1024
_LOG_RATIO_RANGE = 12
_FACTORIAL_TABLE_SIZE = 1 << 17
_PARTITION_TABLE_SIZE = 512


@cache
def get_lookup_tables() -> LookupTables:
    """Return the `LookupTables`, which are computed on the first call and cached."""
    ratios = np.exp(MIN_LOG_RATIO + np.arange(_LOG_RATIO_RANGE * STEPS_PER_LOG_UNIT) / STEPS_PER_LOG_UNIT)
    log_factorials = gammaln(np.arange(1.0, _FACTORIAL_TABLE_SIZE))
    return LookupTables(
        log_factorials,
        build_log_partition_table(_PARTITION_TABLE_SIZE),
        np.column_stack(compute_szekeres_coefficients(ratios)),
    )


def _approximate_log_partitions(totals: Array, n_parts: Array) -> Array:
    """Return ln q(``totals``, ``n_parts``) from the lookup tables, where q counts restricted integer partitions."""
    log_counts = np.empty(len(totals))
    fill_log_partitions(get_lookup_tables(), totals, n_parts, log_counts)
    return log_counts


def build_levels(blocks: Supernodes, upper_labels: Sequence[Array]) -> tuple[list[Supernodes], list[Array]]:
    """Return the block graphs from ``blocks`` upwards, and the labels that group each into the next.

    Each array in ``upper_labels`` groups the blocks of the level below. Empty groups are dropped, as are levels that
    consist of singletons or of one group.
    """
    levels = [blocks]
    compact_labels = []
    used_groups = np.arange(len(levels[0].totals))
    for groups in upper_labels:
        used_groups, parents = np.unique(groups[used_groups], return_inverse=True)
        if len(used_groups) == len(parents):
            used_groups = used_groups[parents]
        elif len(used_groups) > 1:
            compact_labels.append(parents.astype(np.uint32))
            levels.append(aggregate_supernodes(convert_blocks_to_nodes(levels[-1]), compact_labels[-1]))
    return levels, compact_labels


class Fit(NamedTuple):
    """A partition with its description length, up to a constant.

    ``levels[0]`` holds its blocks. In a nested model, ``upper_labels[i]`` groups ``levels[i]`` into ``levels[i + 1]``.
    """

    length: float
    labels: Array
    levels: tuple[Supernodes, ...]
    upper_labels: tuple[Array, ...]

    @property
    def blocks(self) -> Supernodes:
        return self.levels[0]

    @property
    def n_blocks(self) -> int:
        return len(self.blocks.totals)

    def remap_upper_labels(self, old_blocks: Array) -> tuple[Array, ...]:
        """Return ``upper_labels`` for new blocks, where new block ``i`` inherits the parent of ``old_blocks[i]``."""
        if not self.upper_labels:
            return ()
        return (self.upper_labels[0][old_blocks], *self.upper_labels[1:])


class BlockModel(NamedTuple):
    """The nodes to partition, and the ``variant`` of the model: `GENERAL`, `ASSORTATIVE` or `UPPER_LEVEL`.

    ``prior`` is that of the weights if they are covariates, in which case the nodes have moments.
    """

    nodes: Supernodes
    variant: int
    rng: "np.random.Generator"
    prior: WeightPrior | None = None

    def evaluate_partition(
        self, labels: Array, upper_labels: Sequence[Array] = (), blocks: Supernodes | None = None
    ) -> Fit:
        """Return the fit of ``labels``, which are consecutive from 0. ``blocks`` is their block graph, if known.

        ``upper_labels`` is as in `build_levels`.
        """
        if blocks is None:
            blocks = aggregate_supernodes(self.nodes, labels)
        levels, compact_labels = build_levels(blocks, upper_labels)
        if self.variant == UPPER_LEVEL:
            length = compute_hierarchy_length([self.nodes, *levels])
        else:
            is_assortative = self.variant == ASSORTATIVE
            length = compute_block_length(
                levels[0], assortative=is_assortative, compute_log_counts=_approximate_log_partitions
            )
            if not is_assortative:
                length += compute_hierarchy_length(levels)
            if self.prior is not None:
                length += compute_weight_length(levels[0], self.prior, assortative=is_assortative)
        return Fit(length, labels, tuple(levels), tuple(compact_labels))

    def build_cost_model(self, fit: Fit) -> CostModel:
        """Return the `CostModel` for moves from ``fit``, with the marginal cost of an edge on its upper levels.

        Those costs are omitted if ``fit`` has no upper levels, or over `_MAX_EDGE_COST_BLOCKS` blocks on the second
        level.
        """
        edge_costs = np.zeros((1, 1))
        parents = np.zeros(0, np.uint32)
        if fit.upper_labels and len(fit.levels[1].totals) <= _MAX_EDGE_COST_BLOCKS:
            parents = np.zeros(len(fit.levels[-1].totals), np.uint32)
            for level, level_labels in zip(fit.levels[:0:-1], fit.upper_labels[::-1], strict=True):
                csr = level.csr
                sizes = level.totals[:, NODE_COUNT]
                pair_counts = np.outer(sizes, sizes)
                np.fill_diagonal(pair_counts, count_pairs_with_loops(sizes, level.directed))
                is_outgoing = csr.indices & level.directed == 0
                sources = kit.graphs.compute_entry_rows(csr)
                edge_counts = np.diag(level.totals[:, INTERNAL_EDGE_COUNT])
                edge_counts[sources[is_outgoing], csr.indices[is_outgoing] >> level.directed] = csr.weights[is_outgoing]
                edge_costs = edge_costs[np.ix_(parents, parents)] + np.log(
                    (pair_counts + edge_counts) / (edge_counts + 1)
                )
                parents = level_labels
        return CostModel(self.variant, count_total_edges(fit.blocks), parents, edge_costs)

    def estimate_removal_savings(self, fit: Fit) -> Array:
        """Return the estimated nats saved by removing each block of ``fit``, in the terms that its merge cost omits.

        ``fit`` must have at least two blocks.
        """
        k = fit.n_blocks
        edge_count = count_total_edges(fit.blocks)
        directed = fit.blocks.directed
        savings: Array = np.full(k, math.log((len(fit.labels) - k + 1) / (k - 1)))
        if self.variant == ASSORTATIVE:
            internal_count = int(fit.blocks.totals[:, INTERNAL_EDGE_COUNT].sum())
            external_savings = (edge_count - internal_count) * math.log(k / max(k - 2, 1))
            return savings + math.log1p(internal_count / (k - 1)) + external_savings
        if not fit.upper_labels:
            old_length = compute_log_multiset_count(count_pairs_with_loops(k, directed), edge_count)
            return savings + float(
                old_length - compute_log_multiset_count(count_pairs_with_loops(k - 1, directed), edge_count)
            )
        csr = fit.levels[1].csr
        sizes = fit.levels[1].totals[:, NODE_COUNT]
        internal_counts = fit.levels[1].totals[:, INTERNAL_EDGE_COUNT]
        reduced_sizes = np.maximum(sizes - 1, 1)
        sources = kit.graphs.compute_entry_rows(csr)
        target_sizes = sizes[csr.indices >> directed]
        old_entry_lengths = compute_log_multiset_count(sizes[sources] * target_sizes, csr.weights)
        entry_savings = old_entry_lengths - compute_log_multiset_count(
            reduced_sizes[sources] * target_sizes, csr.weights
        )
        old_internal_lengths = compute_log_multiset_count(count_pairs_with_loops(sizes, directed), internal_counts)
        internal_savings = old_internal_lengths - compute_log_multiset_count(
            count_pairs_with_loops(reduced_sizes, directed), internal_counts
        )
        parent_savings: Array = np.bincount(sources, entry_savings, len(sizes)) + internal_savings + np.log(k / sizes)
        return savings + parent_savings.take(fit.upper_labels[0])
