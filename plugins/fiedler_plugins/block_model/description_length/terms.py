"""The terms of the description length of a microcanonical stochastic block model, in nats (Peixoto 2017)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.integer_partitions import compute_log_partition_counts
from fiedler_plugins.block_model.description_length.kernels import (
    IN_DEGREE,
    INTERNAL_EDGE_COUNT,
    NODE_COUNT,
    OUT_DEGREE,
    Supernodes,
)


def compute_description_length(nodes: Supernodes, levels: Sequence[Supernodes], *, assortative: bool = False) -> float:
    """Return the description length of the graph ``nodes`` in nats, or 0 if it has no nodes.

    ``levels`` has the blocks of ``nodes``, followed by any upper levels of a nested model. If ``assortative``, the
    planted partition model is used, and only ``levels[0]`` counts.
    """
    if not len(nodes.totals):
        return 0.0
    length = compute_block_length(levels[0], assortative=assortative) - _compute_multiplicity_term(nodes)
    if nodes.n_degree_classes:
        length -= _sum_degree_log_factorials(nodes)
    if not assortative:
        length += compute_hierarchy_length(levels)
    return length


def compute_block_length(
    blocks: Supernodes,
    *,
    assortative: bool,
    compute_log_counts: Callable[[Array, Array], Array] = compute_log_partition_counts,
) -> float:
    """Return the description length of the partition, degrees and edges, given the edge counts between ``blocks``.

    Terms that do not depend on the partition are omitted. If ``assortative``, the length of the edge counts is
    included. ``compute_log_counts`` computes ln q(m, n), the logarithm of the number of restricted integer partitions.
    """
    sizes = blocks.totals[:, NODE_COUNT]
    out_degrees = blocks.totals[:, OUT_DEGREE]
    in_degrees = blocks.totals[:, IN_DEGREE]
    length = _compute_partition_length(sizes)
    if blocks.n_degree_classes:
        histogram_length = compute_log_counts(np.append(out_degrees, in_degrees), np.append(sizes, sizes)).sum()
        length += _sum_degree_log_factorials(blocks) + histogram_length
        direction_count = 2 if blocks.directed else 1
        class_sizes = blocks.csr.weights[blocks.csr.indices < blocks.n_degree_classes]
        length += direction_count * _sum_log_factorials(sizes) - _sum_log_factorials(class_sizes)
    else:
        length += ((out_degrees + in_degrees) * np.log(sizes)).sum()
    if not assortative:
        return float(length + _compute_multiplicity_term(blocks))
    block_count = len(sizes)
    edge_count = count_total_edges(blocks)
    internal_count = int(blocks.totals[:, INTERNAL_EDGE_COUNT].sum())
    external_count = edge_count - internal_count
    length += (
        _compute_self_loop_term(blocks)
        + compute_log_multiset_count(block_count, internal_count)
        - math.lgamma(external_count + 1)
    )
    if block_count > 1:
        external_pair_count = count_pairs_with_loops(block_count, blocks.directed) - block_count
        length += external_count * math.log(external_pair_count) + math.log(edge_count + 1)
    return float(length)


def compute_hierarchy_length(levels: Sequence[Supernodes]) -> float:
    """Return the length of the edge counts between the blocks of ``levels[0]``.

    Each level's counts are encoded given the next level, and those of the last level given a single block.
    """
    top_level = levels[-1]
    length = float(
        compute_log_multiset_count(
            count_pairs_with_loops(len(top_level.totals), top_level.directed), count_total_edges(top_level)
        )
    )
    for blocks in levels[1:]:
        sizes = blocks.totals[:, NODE_COUNT]
        csr = blocks.csr
        pair_counts = sizes[kit.graphs.compute_entry_rows(csr)] * sizes[csr.indices >> blocks.directed]
        length += _compute_partition_length(sizes) + compute_log_multiset_count(pair_counts, csr.weights).sum() / 2
        length += compute_log_multiset_count(
            count_pairs_with_loops(sizes, blocks.directed), blocks.totals[:, INTERNAL_EDGE_COUNT]
        ).sum()
    return length


def count_total_edges(supernodes: Supernodes) -> int:
    """Return the number of edges of the underlying graph."""
    degree_sum = int(supernodes.totals[:, OUT_DEGREE].sum())
    return degree_sum if supernodes.directed else degree_sum // 2


def count_pairs_with_loops(node_count: Any, directed: int) -> Any:
    """Return the number of pairs among ``node_count`` nodes, self-pairs included. They are ordered if ``directed``."""
    return node_count * node_count if directed else node_count * (node_count + 1) // 2


def compute_log_multiset_count(category_count: Any, size: Any) -> Any:
    """Return the logarithm of the number of multisets of ``size`` elements from ``category_count`` categories."""
    return gammaln(category_count + size) - gammaln(size + 1) - gammaln(category_count)


def _sum_log_factorials(counts: Array) -> float:
    return float(gammaln(counts[counts > 1] + 1.0).sum())


def _compute_partition_length(sizes: Array) -> float:
    """Return the length of the number of blocks, their ``sizes`` and the node labels."""
    node_count = int(sizes.sum())
    sizes_length = math.log(node_count) + compute_log_multiset_count(len(sizes), node_count - len(sizes))
    return float(sizes_length + gammaln(node_count + 1) - _sum_log_factorials(sizes))


def _compute_self_loop_term(supernodes: Supernodes) -> float:
    """Return minus the logarithm of the number of orderings and orientations of the internal edges."""
    internal_counts = supernodes.totals[:, INTERNAL_EDGE_COUNT]
    term = -_sum_log_factorials(internal_counts)
    if not supernodes.directed:
        term -= math.log(2) * float(internal_counts.sum())
    return term


def _compute_multiplicity_term(supernodes: Supernodes) -> float:
    """Return the self-loop term minus the sum of ln(multiplicity!) over node pairs. Each pair is in two rows."""
    multiplicities = supernodes.csr.weights[supernodes.csr.indices >= supernodes.n_degree_classes]
    return _compute_self_loop_term(supernodes) - _sum_log_factorials(multiplicities) / 2


def _sum_degree_log_factorials(supernodes: Supernodes) -> float:
    """Return the sum of ln(out-degree!) + ln(in-degree!) over ``supernodes``."""
    return _sum_log_factorials(supernodes.totals[:, OUT_DEGREE]) + _sum_log_factorials(supernodes.totals[:, IN_DEGREE])
