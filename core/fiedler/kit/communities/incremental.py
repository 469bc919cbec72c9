"""Incremental update of a partition after the graph has changed, for any objective.

A move is applied only if its gain exceeds the node's move penalty; a group's penalty is the sum over its members. The
penalty is the lowest that keeps the number of moves proportional to the change. The search runs on a reduced graph, in
which the nodes of a community that need not move are contracted into one fixed node.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fiedler.contract.records import Labels
from fiedler.graph.components import connected_pieces
from fiedler.graph.kernels import add_strengths
from fiedler.kit import Array
from fiedler.kit.communities.levels import Level, aggregate, compute_quality, renumber_labels
from fiedler.kit.communities.multilevel import cycle
from fiedler.runtime.arrays import make_read_only
from fiedler.runtime.seeds import block_rng
from fiedler.runtime.threads import parallel_take

# On average, all nodes of a community are searched once each time that this fraction of its weight changes.
_FULL_SEARCH_CHANGE_FRACTION = 0.03
# Move penalties, as fractions of the mean node strength, or of twice the node's strength if that is less.
_MIN_PENALTY_FACTOR = 0.006
_MAX_PENALTY_FACTOR = 0.1
# Between searches the penalty grows by this power of the excess of moves, within these limits.
_PENALTY_GROWTH_EXPONENT = 0.7
_MIN_PENALTY_GROWTH = 1.5
_MAX_PENALTY_GROWTH = 4
# The fraction of nodes that may make low-gain moves, divided by the fraction of the weight that changed.
_MOVES_PER_CHANGE = 0.7
# With a smaller budget of moved nodes, only the maximum penalty is tried.
_MIN_MOVE_BUDGET = 5
# Low-gain moves that together gain this fraction of the total weight are applied, whatever their number.
_MIN_GAIN_TO_EXCEED_BUDGET = 0.004


class Reviser(NamedTuple):
    """The functions of one objective that an incremental update needs."""

    search: Callable[[Level, Array, "np.random.Generator"], Array]
    """Improves a partition of a level, subject to the level's ``move_penalty``."""
    score: Callable[[Level, Array], float]
    """The objective, up to a constant, with each edge counted at both endpoints."""
    gain_per_weight: float = 1
    """The approximate gain when one unit of edge weight becomes internal to a community."""
    reads_fixed_rows: bool = False
    """Whether ``search`` needs the edges of the nodes that cannot move."""

    def update_partition(self, level: Level, initial: Array, changed: Labels, seed: int) -> Array:
        """Return new community labels for ``level``, searched from the labels ``initial``, which are not modified.

        ``changed.nodes`` are the nodes whose edges have changed since ``initial`` was computed, and ``changed.values``
        the changed fraction of each one's strength. The search moves those nodes and the members of randomly selected
        changed communities.
        """
        community = initial.astype(np.uint32)
        strengths = _compute_strengths(level)
        sizes = np.bincount(initial)
        n_communities = len(sizes)
        is_non_singleton = parallel_take(sizes > 1, initial)
        total_strength = strengths.sum() or 1
        mean_strength = total_strength / max(len(initial), 1)
        move_penalty = self.gain_per_weight * np.minimum(2 * strengths, mean_strength) * is_non_singleton
        level = level._replace(move_penalty=move_penalty)

        # The random stream depends on the change, so that small changes add up to a full search with no stored state.
        rng = block_rng(seed, int(changed.nodes.sum()), len(level.graph.indices))
        changed_weight = np.bincount(
            initial[changed.nodes], np.minimum(changed.values, 1) * strengths[changed.nodes], n_communities
        )
        thresholds = _FULL_SEARCH_CHANGE_FRACTION * rng.random(n_communities) * np.bincount(initial, strengths)
        is_movable = parallel_take(changed_weight > thresholds, initial)
        is_movable[changed.nodes] = True
        movable_nodes = np.flatnonzero(is_movable).astype(np.uint32)

        groups = community.copy()
        groups[movable_nodes] = n_communities + np.arange(len(movable_nodes))
        n_groups = renumber_labels(groups, n_communities + len(movable_nodes))
        reduced_level = self._reduce_level(level, groups, n_groups, movable_nodes)
        reduced_initial = np.empty(reduced_level.n_nodes, np.uint32)
        reduced_initial[groups] = community

        move_budget = _MOVES_PER_CHANGE * len(initial) * changed_weight.sum() / total_strength
        node_counts = np.bincount(groups, is_non_singleton)
        candidates = self._search_with_rising_penalty(move_budget, reduced_level, reduced_initial, node_counts, rng)
        community = parallel_take(candidates[-1], groups)
        if len(candidates) > 1:
            low_penalty_community = parallel_take(candidates[0], groups)
            extra_gain = self.score(level, low_penalty_community) - self.score(level, community)
            if extra_gain > _MIN_GAIN_TO_EXCEED_BUDGET * self.gain_per_weight * total_strength:
                community = low_penalty_community
        return self._repair_disconnected(level, community, movable_nodes, rng)

    def _search_with_rising_penalty(
        self, move_budget: float, level: Level, initial: Array, node_counts: Array, rng: "np.random.Generator"
    ) -> list[Array]:
        """Search from ``initial`` with increasing move penalties, and return the partition of each search, in order.

        Stop once at most ``move_budget`` nodes move or the penalty is maximal. Node ``u`` of ``level`` counts as
        ``node_counts[u]`` nodes. A budget below ``_MIN_MOVE_BUDGET`` gets only the maximal penalty.
        """
        factor = _MIN_PENALTY_FACTOR if move_budget >= _MIN_MOVE_BUDGET else _MAX_PENALTY_FACTOR
        candidates = []
        while True:
            community = self.search(level._replace(move_penalty=factor * level.move_penalty), initial.copy(), rng)
            candidates.append(community)
            if factor == _MAX_PENALTY_FACTOR:
                return candidates
            excess_ratio = _count_moved_nodes(initial, community, node_counts) / move_budget
            if excess_ratio <= 1:
                return candidates
            growth = min(max(excess_ratio**_PENALTY_GROWTH_EXPONENT, _MIN_PENALTY_GROWTH), _MAX_PENALTY_GROWTH)
            factor = min(factor * growth, _MAX_PENALTY_FACTOR)

    def _reduce_level(self, level: Level, groups: Array, n_groups: int, movable_nodes: Array) -> Level:
        """Aggregate ``groups``, with an infinite move penalty for all but the groups of ``movable_nodes``."""
        reduced_level = aggregate(level, groups, n_groups, None if self.reads_fixed_rows else movable_nodes)
        move_penalty = np.full(n_groups, np.inf)
        move_penalty[groups[movable_nodes]] = reduced_level.move_penalty[groups[movable_nodes]]
        return reduced_level._replace(move_penalty=move_penalty)

    def _repair_disconnected(
        self, level: Level, community: Array, movable_nodes: Array, rng: "np.random.Generator"
    ) -> Array:
        """Return labels in which each disconnected community that contains one of ``movable_nodes`` is split.

        Each component except the largest may then join another community, and the ``level.move_penalty`` of its nodes
        is set to 0 in place. If nothing is split, return ``community`` itself.
        """
        components = connected_pieces(level.get_positive_edges(), community, undirected=True).view(np.uint32)
        sizes = np.bincount(components)
        component_community = np.empty(len(sizes), np.uint32)
        component_community[components] = community
        size_order = sizes.argsort(kind="stable")
        largest_component = np.arange(int(component_community.max(initial=0)) + 1, dtype=np.uint32)
        largest_component[component_community[size_order]] = size_order  # The last write wins.
        is_detached = largest_component[component_community] != np.arange(len(sizes))
        if is_detached.any():
            is_detached[is_detached] = np.isin(component_community[is_detached], community[movable_nodes])
        if not is_detached.any():
            return community
        component_group = np.where(
            is_detached, np.arange(len(sizes), dtype=np.uint32), largest_component[component_community]
        )
        groups = parallel_take(component_group, components)
        detached_nodes = np.flatnonzero(parallel_take(is_detached, components)).astype(np.uint32)
        level.move_penalty[detached_nodes] = 0
        reduced_level = self._reduce_level(level, groups, renumber_labels(groups, len(sizes)), detached_nodes)
        merged_labels = self.search(reduced_level, np.arange(reduced_level.n_nodes, dtype=np.uint32), rng)
        return parallel_take(
            connected_pieces(reduced_level.get_positive_edges(), merged_labels).view(np.uint32), groups
        )


def _count_moved_nodes(old_labels: Array, new_labels: Array, node_counts: Array) -> float:
    """Return the sum of ``node_counts`` over the nodes that changed community from ``old_labels`` to ``new_labels``.

    An old and a new community count as the same if each is the other's largest overlap, whatever their labels.
    """
    pairs, pair_indices = np.unique(old_labels.astype(np.int64) << 32 | new_labels, return_inverse=True)
    overlaps = np.bincount(pair_indices, node_counts)
    is_matched = np.ones(len(pairs), bool)
    for labels in (pairs >> 32, pairs & 0xFFFFFFFF):
        max_overlaps = np.zeros(labels.max() + 1)
        np.maximum.at(max_overlaps, labels, overlaps)
        is_matched &= overlaps == max_overlaps[labels]
    return float(overlaps[~is_matched].sum())


def _compute_strengths(level: Level) -> Array:
    """Return the sum of the absolute edge weights at each node."""
    csr = level.graph
    if not len(csr.weights):
        return csr.lengths().astype(np.float64)
    if level.is_signed:
        csr = csr._replace(weights=make_read_only(np.abs(csr.weights)))
    strengths = np.zeros(level.n_nodes)
    add_strengths(csr, strengths, strengths[:0])
    return strengths


LEIDEN_REVISER = Reviser(lambda level, community, rng: cycle(level, community, rng)[0], compute_quality)
"""The `Reviser` for modularity and the Potts model."""
