"""Leiden with constraints on the number of communities and on their sizes.

The maximum size holds from the first move. The other bounds cannot, since every node starts as a singleton. Once
communities have formed, the cheapest merges make them feasible, and the search continues with feasible moves only.
"""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import (
    LEIDEN_REVISER,
    MAX_SMALL_LEVEL_SIZE,
    Bounds,
    Level,
    aggregate,
    compute_quality,
    create_thread_tallies,
    cycle,
    renumber_labels,
)
from fiedler_plugins.modularity.leiden import merge_kernels
from fiedler_plugins.modularity.leiden.balancing import SizeBalancer
from fiedler_plugins.modularity.leiden.feasibility import validate_bounds
from fiedler_plugins.modularity.leiden.search import run_leiden

_MAX_RESOLUTION_INCREASES = 4
_RESOLUTION_GROWTH_EXPONENT = 1.5
_MAX_CONSTRAINED_CYCLES = 3
# On a large graph, the cycles stop after one that gains less than this fraction of the quality.
_MIN_RELATIVE_GAIN = 0.005


class ConstrainedSearch:
    """A search for ``k`` connected communities of ``min_size`` to ``max_size`` nodes. None means no constraint."""

    def __init__(
        self, level: Level, k: int | None, min_size: int | None, max_size: int | None, context: fd.Context
    ) -> None:
        """Prepare the search, or raise `ParameterError` if `validate_bounds` proves the constraints infeasible."""
        bounds = Bounds(min_size or 1, max_size or kit.graphs.MAX_INDEX, is_count_fixed=k is not None)
        self._k = k
        self._rng = context.rng
        self._seed = context.seed
        self._level = level._replace(node_sizes=np.ones(level.n_nodes, np.int32), bounds=bounds)
        self._capped_level = self._level._replace(bounds=Bounds(1, bounds.max_size, is_count_fixed=False))
        self._positive_level = self._level._replace(graph=level.get_positive_edges(), is_signed=False)
        self._component = kit.graphs.connected_pieces(self._positive_level.graph, undirected=True)
        component_sizes = np.bincount(self._component)
        self._limits = validate_bounds(
            self._positive_level.graph, component_sizes, k, bounds, is_signed=level.is_signed
        )
        self.small_component_count = int((component_sizes < bounds.min_size).sum())

    def find_partition(self, initial: Array | None) -> Array:
        """Return the best feasible partition found from ``initial``, or from singletons if it is None.

        Raise `ParameterError` if none is found.
        """
        if initial is not None:
            initial = self._dissolve_oversized(initial)
        community = run_leiden(self._capped_level, initial, self._rng)[0]
        if self._level.bounds == self._capped_level.bounds or not len(community):
            return community
        starting_partitions = [self._find_enough_communities(community)]
        if self._level.size <= MAX_SMALL_LEVEL_SIZE:  # A small graph can afford a second attempt, by merges alone.
            starting_partitions.append(np.arange(len(community), dtype=np.uint32))
        repaired_partitions = map(self._repair_partition, starting_partitions)
        candidates = [self._improve_partition(labels) for labels in repaired_partitions if labels is not None]
        if not candidates:
            raise self._create_failure_error()
        return max(candidates, key=lambda candidate: candidate[0])[1]

    def update_partition(self, initial: Array, changed: fd.Labels) -> Array:
        """Return a feasible update of ``initial`` around the ``changed`` nodes, or raise `ParameterError`."""
        community = LEIDEN_REVISER.update_partition(
            self._capped_level, self._dissolve_oversized(initial), changed, self._seed
        )
        repaired_community = self._repair_partition(community)
        if repaired_community is None:
            raise self._create_failure_error()
        return repaired_community

    def _improve_partition(self, community: Array) -> tuple[float, Array]:
        """Run constrained cycles from the feasible ``community``, and return the best quality and partition."""
        quality = compute_quality(self._level, community)
        for _ in range(_MAX_CONSTRAINED_CYCLES):
            candidate = self._repair_partition(cycle(self._level, community.copy(), self._rng)[0])
            if candidate is None:
                continue
            gain = compute_quality(self._level, candidate) - quality
            if gain > 0:
                community = candidate
                quality += gain
            if self._level.size > MAX_SMALL_LEVEL_SIZE and gain < _MIN_RELATIVE_GAIN * abs(quality):
                break
        return quality, community

    def _dissolve_oversized(self, labels: Array) -> Array:
        """Return ``labels`` with each community above the maximum size split into singletons."""
        is_oversized = np.bincount(labels)[labels] > self._level.bounds.max_size
        labels = np.where(is_oversized, len(labels) + np.arange(len(labels)), labels).astype(np.uint32)
        renumber_labels(labels, 2 * len(labels))
        return labels

    def _find_enough_communities(self, community: Array) -> Array:
        """Return ``community`` with undersized communities merged, or a finer partition if that has under ``k``.

        Leiden is rerun at up to four increasing resolutions, and the partition with the most communities is kept. If it
        still has under ``k`` and the minimum size is 1, return singletons.
        """
        k = self._k or 0
        finest = self._merge_communities(community, None)
        resolution_factor = 1.0
        for attempt in range(_MAX_RESOLUTION_INCREASES):
            n_communities = int(finest.max()) + 1
            if n_communities >= k:
                break
            resolution_factor *= max(2**2**attempt, (k / n_communities) ** _RESOLUTION_GROWTH_EXPONENT)
            candidate = run_leiden(self._capped_level.scale_resolution(resolution_factor), None, self._rng)[0]
            finest = max(finest, self._merge_communities(candidate, None), key=np.max)
        if self._level.bounds.min_size == 1 and finest.max() + 1 < k:
            return np.arange(len(finest), dtype=np.uint32)
        return finest

    def _repair_partition(self, community: Array) -> Array | None:
        """Return labels that meet the size and count constraints, derived from ``community``, or None on failure.

        Communities are split into connected components, and then alternately merged and rebalanced.
        """
        level = self._positive_level
        community = kit.graphs.connected_pieces(level.graph, community, undirected=True).view(np.uint32)
        while len(community):
            community = self._merge_communities(community, self._k)
            sizes = np.bincount(community)
            is_count_met = not self._k or len(sizes) == self._k
            if is_count_met and sizes.max() <= level.bounds.max_size:
                break
            if not SizeBalancer(level, community, self._component, self._limits, self._rng).balance_sizes(self._k):
                return None
        return community

    def _merge_communities(self, community: Array, k: int | None) -> Array:
        """Return labels after merging undersized communities, and then the cheapest pairs until at most ``k`` remain.

        If ``k`` is None, only undersized communities merge. Only adjacent communities merge, and the result may exceed
        the maximum size.
        """
        level = self._positive_level
        component = self._component
        labels = None
        groups = community
        while True:
            n_groups = int(groups.max()) + 1
            level = aggregate(level, groups, n_groups)
            group_component = np.empty(n_groups, np.int32)
            group_component[groups] = component
            component = group_component
            labels = groups if labels is None else groups.take(labels)
            is_undersized = (level.node_sizes < level.bounds.min_size) & (level.graph.lengths() > 0)
            has_undersized = is_undersized.any()
            if not has_undersized and n_groups <= (k or n_groups):
                return labels

            remaining_merges = np.bincount(component) - (1 if has_undersized else self._limits.min_counts)
            groups = np.arange(n_groups, dtype=np.uint32)
            weights, sizes = level.compute_group_totals(groups, n_groups)
            state = merge_kernels.MergeState(groups, weights, sizes, level.bounds.max_size, component, remaining_merges)
            tally = create_thread_tallies(level.graph, n_groups)()
            gains = np.empty(n_groups)
            overflows = np.empty(n_groups, np.int64)
            merge_kernels.score_merges(level.graph, level.node_weights, state, tally, gains, overflows)
            order = np.lexsort((-gains, overflows)).astype(np.uint32)
            order = order[is_undersized[order]] if has_undersized else order[: (n_groups - (k or 0) + 1) // 2]
            merge_kernels.merge_in_order(level.graph, level.node_weights, state, tally, order, np.zeros(n_groups, bool))
            renumber_labels(groups, n_groups)

    def _create_failure_error(self) -> fd.ParameterError:
        min_size, max_size, _ = self._level.bounds
        sizes = f"{min_size:,} or more" if max_size == kit.graphs.MAX_INDEX else f"{min_size:,} to {max_size:,}"
        count = f"{self._k:,} " if self._k else ""
        return fd.ParameterError(
            f"leiden: found no way to divide this graph into {count}connected communities of {sizes} nodes. The usual "
            "cause is a node with many small branches, which must all be in its community; widen the bounds"
        )
