"""The steps of the search, each from one fit to the next: split blocks, move nodes or groups, and merge blocks."""

from collections.abc import Iterator

import numpy as np

from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.kernels import SECOND_SET_COUNT
from fiedler_plugins.block_model.description_length.supernodes import aggregate_supernodes
from fiedler_plugins.block_model.detector.model import BlockModel, Fit
from fiedler_plugins.block_model.detector.moves import BlockMover

# The number of merges in one step is the larger of these fractions: of the merges that gain, and of all blocks.
_GAINING_MERGE_FRACTION = 0.25
_MIN_MERGE_FRACTION = 0.15
# With more blocks, merges rarely interfere with each other, so twice as many are made, with half the sweeps.
_MAX_BLOCKS_FOR_SLOW_MERGING = 1000
_SWEEPS_AFTER_MERGING = 2
_GROUP_MOVE_SWEEPS = 3
# With smaller blocks, moving nodes gains less than the next merges do.
_MIN_MEAN_BLOCK_SIZE = 3
# The temperature reaches zero after 1 / this of the sweeps.
_COOLING_RATE = 1.4


def fit_singletons(model: BlockModel) -> Fit:
    """Return the fit with one block per node."""
    return model.evaluate_partition(np.arange(len(model.nodes.totals), dtype=np.uint32), blocks=model.nodes)


def fit_trivial_partition(model: BlockModel) -> Fit:
    """Return the fit with one block, or one block for each set of a bipartite graph."""
    node_sets = model.nodes.totals[:, SECOND_SET_COUNT]
    return model.evaluate_partition((node_sets != node_sets[0]).astype(np.uint32))


def count_node_sets(model: BlockModel) -> int:
    """Return 2 for a bipartite graph, and otherwise 1."""
    return 1 + int(np.ptp(model.nodes.totals[:, SECOND_SET_COUNT]))


def _intersect_partitions(labels: Array, groups: Array) -> tuple[Array, Array]:
    """Return each node's cell in the intersection of ``labels`` and ``groups``, and each cell's label."""
    n_groups = int(groups.max()) + 1
    keys, cells = np.unique(labels.astype(np.int64) * n_groups + groups, return_inverse=True)
    return cells.astype(np.uint32), keys // n_groups


def split_blocks(model: BlockModel, fit: Fit, groups: Array) -> Fit:
    """Return a new fit in which each block of ``fit`` is split by ``groups``, which has one label per node."""
    labels, old_blocks = _intersect_partitions(fit.labels, groups)
    return model.evaluate_partition(labels, fit.remap_upper_labels(old_blocks))


def move_nodes(model: BlockModel, fit: Fit, n_sweeps: int, temperature: float = 0) -> Fit:
    """Return ``fit`` after ``n_sweeps`` of single-node moves. ``temperature`` falls to zero before the last sweeps."""
    mover = BlockMover(model, model.nodes, fit.labels, fit)
    for sweep_index in range(n_sweeps):
        mover.run_greedy_sweep(temperature * max(1 - _COOLING_RATE * sweep_index / n_sweeps, 0))
    return model.evaluate_partition(mover.labels, fit.upper_labels)


def move_groups(model: BlockModel, fit: Fit, groups: Array) -> Fit:
    """Return a new fit after greedy moves of node sets: each is the part of a block of ``fit`` in one of ``groups``.

    ``groups`` has one label per node. Single-node moves cannot take a clique out of its block.
    """
    supernode_of_node, labels = _intersect_partitions(fit.labels, groups)
    supernodes = aggregate_supernodes(model.nodes, supernode_of_node)
    mover = BlockMover(model, supernodes, labels, fit)
    for _ in range(_GROUP_MOVE_SWEEPS):
        mover.run_greedy_sweep()
    return model.evaluate_partition(
        mover.labels[supernode_of_node], fit.upper_labels, aggregate_supernodes(supernodes, mover.labels)
    )


def iterate_merges(model: BlockModel, fit: Fit, min_blocks: int) -> Iterator[Fit]:
    """Yield fits with ever fewer blocks, down to ``min_blocks``, by agglomerative merging."""
    while fit.n_blocks > min_blocks:
        mover = BlockMover(model, fit.blocks, np.arange(fit.n_blocks), fit)
        net_costs = mover.compute_merge_costs() - model.estimate_removal_savings(fit)
        speedup = 2 if fit.n_blocks > _MAX_BLOCKS_FOR_SLOW_MERGING else 1
        target_count = speedup * max(
            (net_costs < 0).sum() * _GAINING_MERGE_FRACTION, fit.n_blocks * _MIN_MERGE_FRACTION, 1
        )
        merge_count = min(int(target_count), fit.n_blocks - min_blocks)
        mover.merge_blocks(net_costs.argsort(kind="stable")[: 2 * merge_count], merge_count)
        surviving_blocks, new_blocks = np.unique(mover.labels, return_inverse=True)
        if len(surviving_blocks) == fit.n_blocks:  # The random partners may all have been in the other bipartite set.
            continue
        labels = new_blocks.astype(np.uint32)[fit.labels]
        fit = model.evaluate_partition(
            labels, fit.remap_upper_labels(surviving_blocks), aggregate_supernodes(fit.blocks, new_blocks)
        )
        if fit.n_blocks * _MIN_MEAN_BLOCK_SIZE < len(fit.labels):
            fit = move_nodes(model, fit, _SWEEPS_AFTER_MERGING // speedup)
        yield fit
