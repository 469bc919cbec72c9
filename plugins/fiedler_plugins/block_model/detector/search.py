"""The search for the minimum description length: agglomerative merging, then split-merge cycles.

It starts from fine modularity communities, merges blocks from many to few, then bisects all blocks and merges again. A
nested model applies the same search to the block graph of each level.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fiedler.kit import Array
from fiedler.kit.communities import Level, cycle
from fiedler_plugins.block_model.description_length.kernels import NODE_COUNT
from fiedler_plugins.block_model.description_length.supernodes import convert_blocks_to_nodes
from fiedler_plugins.block_model.description_length.terms import count_total_edges
from fiedler_plugins.block_model.detector import steps
from fiedler_plugins.block_model.detector.bisection import (
    bisect_by_degree,
    bisect_by_weight_mean,
    bisect_by_weight_spread,
    bisect_randomly,
    bisect_spectrally,
)
from fiedler_plugins.block_model.detector.cost_kernels import ASSORTATIVE, UPPER_LEVEL
from fiedler_plugins.block_model.detector.model import BlockModel, Fit

# Modularity resolutions, per square root of the CSR entry count, that give more blocks than each model keeps.
_FLAT_RESOLUTION = 0.05
_NESTED_RESOLUTION = 0.1
_NESTED_RESOLUTION_GROWTH = 4
# If a nested model keeps at least this fraction of the initial blocks, there may be still smaller groups.
_MIN_RETAINED_BLOCK_FRACTION = 0.7
_GROUP_MOVE_LEVELS = 3
# A search that ends with fewer blocks may have missed every pattern that modularity cannot detect.
MIN_RELIABLE_BLOCKS = 4
_BISECTIONS_OF_FEW_BLOCKS = 3
# With fewer blocks a split-merge cycle is cheap, so one more is run.
_EXTRA_CYCLE_BLOCK_LIMIT = 24
# One cycle each for groups in the weights' means, in the edges, and in the weights' variances.
_MIN_CYCLES_WITH_COVARIATES = 3
# A block is degenerate if the mean block is more than this many times as large.
_DEGENERATE_SIZE_RATIO = 5
_POWER_ITERATIONS_FOR_WEAK_GROUPS = 100
_MAX_MERGE_STEPS_WITHOUT_GAIN = 2
# A cycle that gains more nats per edge does not count towards the limit.
_MAX_COUNTED_GAIN_PER_EDGE = 0.007


class Effort(NamedTuple):
    """The numbers of split-merge cycles on the first and the upper levels, and of passes over all nested levels.

    ``sweeps`` and ``temperature`` are those of the node moves after each bisection.
    """

    cycles: int
    upper_cycles: int = 0
    hierarchy_passes: int = 1
    sweeps: int = 4
    temperature: float = 0


def get_shortest(*fits: Fit) -> Fit:
    """Return the fit of minimum description length, and the first among ties."""
    return min(fits, key=lambda fit: round(fit.length, 6))


@dataclass
class BlockSearch:
    """One search for the fit of minimum description length under ``model``, with ``k`` blocks if ``k`` is given.

    The small communities of ``modularity_level`` are the initial blocks, and later move as groups. If it is None, the
    search starts from one block per node.
    """

    model: BlockModel
    effort: Effort
    modularity_level: Level | None = None
    k: int | None = None
    _groupings: list[Array] = field(default_factory=list)

    def fit_flat(self) -> Fit:
        """Return the best fit found without upper levels.

        With ``k``, a fit that has a very small block and is longer than the trivial partition is replaced by a balanced
        fit, if one is found.
        """
        trivial_fit = steps.fit_trivial_partition(self.model)
        if self.modularity_level is None:
            initial_fit = steps.fit_singletons(self.model)
        elif self.model.variant == ASSORTATIVE and not self.k:
            coarse_fit = self._split_by_modularity(trivial_fit, 0)
            initial_fit = get_shortest(coarse_fit, self._split_by_modularity(trivial_fit, _FLAT_RESOLUTION))
        else:
            initial_fit = self._split_by_modularity(trivial_fit, _FLAT_RESOLUTION)
        has_enough_blocks = initial_fit.n_blocks >= (self.k or 0)
        best_fit = self._merge_blocks(initial_fit if has_enough_blocks else steps.fit_singletons(self.model))

        is_count_reliable = MIN_RELIABLE_BLOCKS <= best_fit.n_blocks < initial_fit.n_blocks / 2
        may_be_coarse = self.modularity_level is not None and not is_count_reliable
        n_cycles = self.effort.cycles
        if n_cycles and best_fit.n_blocks < _EXTRA_CYCLE_BLOCK_LIMIT:
            n_cycles += 1
        elif not n_cycles and may_be_coarse:
            n_cycles = 1
        if self.model.prior is not None and best_fit.n_blocks < MIN_RELIABLE_BLOCKS:
            n_cycles = max(n_cycles, _MIN_CYCLES_WITH_COVARIATES)
        best_fit = self._run_split_merge_cycles(best_fit, n_cycles)
        if not self.k:
            return get_shortest(trivial_fit, best_fit)
        is_degenerate = _DEGENERATE_SIZE_RATIO * self.k * best_fit.blocks.totals[:, NODE_COUNT].min() < len(
            best_fit.labels
        )
        if is_degenerate and best_fit.length > trivial_fit.length:
            return self._find_balanced_fit(trivial_fit, self.k) or best_fit
        return best_fit

    def _find_balanced_fit(self, fit: Fit, k: int) -> Fit | None:
        """Return ``k`` blocks by recursive bisection of ``fit``, or None if that gives fewer.

        If k blocks do not shorten the description, the shortest fit has all but a few nodes in one block, which is
        uninformative. Most of the posterior is then near a balanced partition, if the graph has weak groups.
        """
        heuristics = [bisect_spectrally]
        if self.model.prior is not None:
            heuristics.append(bisect_by_weight_mean)
        for _ in range((k - 1).bit_length()):
            split_fits = []
            for bisect in heuristics:
                mask = bisect(self.model, fit, _POWER_ITERATIONS_FOR_WEAK_GROUPS)
                split_fits.append(steps.move_nodes(self.model, steps.split_blocks(self.model, fit, mask), n_sweeps=2))
            fit = get_shortest(*split_fits)
        return self._merge_blocks(fit) if fit.n_blocks >= k else None

    def refine_partition(self, labels: Array) -> Fit:
        """Return the best flat fit found from ``labels``, which a search under another weight model returned."""
        initial_fit = self.model.evaluate_partition(labels)
        moved_fit = steps.move_nodes(self.model, initial_fit, self.effort.sweeps)
        merged_fit = self._merge_blocks(moved_fit)
        min_cycles = _MIN_CYCLES_WITH_COVARIATES if merged_fit.n_blocks < _EXTRA_CYCLE_BLOCK_LIMIT else 1
        return self._run_split_merge_cycles(merged_fit, max(self.effort.cycles, min_cycles))

    def restart_from_communities(self, fit: Fit, level: Level) -> Fit:
        """Return the shorter of ``fit`` and the flat fit that is found from the modularity communities of ``level``."""
        community, _ = cycle(level, np.arange(level.n_nodes, dtype=np.uint32), self.model.rng)
        groups = np.where(level.graph.lengths() > 0, community + 1, 0)
        initial_fit = steps.split_blocks(self.model, steps.fit_trivial_partition(self.model), groups)
        if initial_fit.n_blocks < (self.k or 0):
            return fit
        return get_shortest(fit, self._merge_blocks(steps.move_nodes(self.model, initial_fit, self.effort.sweeps)))

    def fit_nested(self, flat_fit: Fit) -> Fit:
        """Return the best nested fit. The blocks of ``flat_fit`` may become its first level or its second."""
        best_fit = self.optimize_upper_levels(flat_fit)
        identity = np.arange(flat_fit.n_blocks, dtype=np.uint32)
        second_level_fit = best_fit._replace(upper_labels=(identity, *best_fit.upper_labels))
        resolution = _NESTED_RESOLUTION
        can_split = self.modularity_level is not None and not self.k
        while can_split and flat_fit.n_blocks > 1:
            initial_fit = self._split_by_modularity(second_level_fit, resolution)
            previous_fit = best_fit
            best_fit = get_shortest(best_fit, self.optimize_upper_levels(self._merge_blocks(initial_fit)))
            if best_fit is previous_fit or best_fit.n_blocks < _MIN_RETAINED_BLOCK_FRACTION * initial_fit.n_blocks:
                break
            resolution *= _NESTED_RESOLUTION_GROWTH
        if best_fit.upper_labels:
            n_cycles = max(self.effort.cycles // 3, 1)
            for _ in range(self.effort.hierarchy_passes):
                best_fit = self.optimize_upper_levels(self._run_split_merge_cycles(best_fit, n_cycles))
        return best_fit

    def _run_split_merge_cycles(self, best_fit: Fit, n_cycles: int) -> Fit:
        """Repeatedly bisect all blocks of ``best_fit`` and merge them again, and return the shortest fit found.

        Only a cycle that saves at most `_MAX_COUNTED_GAIN_PER_EDGE` nats per edge counts towards ``n_cycles``. Group
        moves and node moves follow, even if ``n_cycles`` is 0.
        """
        model = self.model
        n_sweeps = self.effort.sweeps
        temperature = self.effort.temperature
        heuristics: list[Callable[[BlockModel, Fit], Array]] = [bisect_spectrally, bisect_by_degree, bisect_randomly]
        if model.prior is not None:
            heuristics = [bisect_by_weight_mean, bisect_spectrally, bisect_by_weight_spread, *heuristics[1:]]
        cycle_count = 0
        while cycle_count < n_cycles:
            bisect = heuristics[cycle_count % len(heuristics)]
            split_fit = self._move_groups(best_fit) if cycle_count else best_fit
            is_repeated = best_fit.n_blocks < MIN_RELIABLE_BLOCKS and bisect is not bisect_by_degree
            for _ in range(_BISECTIONS_OF_FEW_BLOCKS if is_repeated else 1):
                split_fit = steps.split_blocks(model, split_fit, bisect(model, split_fit))
                split_fit = steps.move_nodes(model, split_fit, n_sweeps, temperature)
            previous_length = best_fit.length
            best_fit = get_shortest(best_fit, self._merge_blocks(split_fit))
            if previous_length - best_fit.length <= _MAX_COUNTED_GAIN_PER_EDGE * count_total_edges(best_fit.blocks):
                cycle_count += 1
        best_fit = self._move_groups(best_fit)
        return get_shortest(best_fit, steps.move_nodes(model, best_fit, n_sweeps + 2, temperature))

    def _split_by_modularity(self, fit: Fit, resolution: float) -> Fit:
        """Return ``fit`` with its blocks split by modularity communities, and then refined by node moves.

        ``resolution`` is multiplied by the square root of the CSR entry count, with a minimum result of 1. The split
        keeps a block's isolated nodes together. The finest groupings are stored for `_move_groups`.
        """
        level = self.modularity_level
        assert level is not None
        level = level.scale_resolution(max(resolution * len(level.graph.indices) ** 0.5, 1))
        community, groupings = cycle(level, np.arange(level.n_nodes, dtype=np.uint32), self.model.rng)
        self._groupings = list(accumulate(groupings[:_GROUP_MOVE_LEVELS], lambda finer, coarser: coarser[finer]))
        groups = np.where(level.graph.lengths() > 0, community + 1, 0)
        return steps.move_nodes(self.model, steps.split_blocks(self.model, fit, groups), n_sweeps=3)

    def _move_groups(self, fit: Fit) -> Fit:
        """Return ``fit`` after moves of the groups that `_split_by_modularity` stored, coarsest grouping first.

        The moves of a grouping are kept only if they shorten the description.
        """
        for groups in reversed(self._groupings):
            fit = get_shortest(fit, steps.move_groups(self.model, fit, groups))
        return fit

    def _merge_blocks(self, fit: Fit) -> Fit:
        """Return the shortest fit that agglomerative merging passes through, or the one with ``k`` blocks."""
        best_fit = fit
        steps_without_gain = 0
        for merged_fit in steps.iterate_merges(self.model, fit, self.k or steps.count_node_sets(self.model)):
            if self.k or merged_fit.length < best_fit.length:
                best_fit = merged_fit
                steps_without_gain = 0
            else:
                steps_without_gain += 1
                if steps_without_gain == _MAX_MERGE_STEPS_WITHOUT_GAIN:
                    break
        return best_fit

    def optimize_upper_levels(self, fit: Fit) -> Fit:
        """Return ``fit`` with the best hierarchy found above its blocks, starting from the levels that it has.

        A fit with fewer than `MIN_RELIABLE_BLOCKS` blocks is returned unchanged.
        """
        if fit.n_blocks < MIN_RELIABLE_BLOCKS:
            return fit
        if len(fit.upper_labels) > 1:  # The second level may have become nearly the same as the first.
            collapsed_labels = (fit.upper_labels[1][fit.upper_labels[0]], *fit.upper_labels[2:])
            fit = get_shortest(fit, self.model.evaluate_partition(fit.labels, collapsed_labels, fit.blocks))
        upper_model = BlockModel(convert_blocks_to_nodes(fit.blocks), UPPER_LEVEL, self.model.rng)
        n_cycles = self.effort.upper_cycles
        upper_search = BlockSearch(upper_model, self.effort._replace(cycles=n_cycles))
        if fit.upper_labels:
            upper_fit = upper_model.evaluate_partition(fit.upper_labels[0], fit.upper_labels[1:])
            upper_fit = upper_search._run_split_merge_cycles(upper_search._merge_blocks(upper_fit), n_cycles)
        else:
            upper_fit = upper_search.fit_flat()
        if upper_fit.n_blocks < fit.n_blocks:
            upper_fit = upper_search.optimize_upper_levels(upper_fit)
        upper_labels = (upper_fit.labels, *upper_fit.upper_labels)
        return get_shortest(fit, self.model.evaluate_partition(fit.labels, upper_labels, fit.blocks))
