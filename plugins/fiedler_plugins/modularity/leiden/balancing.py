"""Randomized local search for size bounds that merges cannot meet: nodes are transferred between adjacent communities.

A community's violation is the distance of its size from the bounds. A transfer may leave the total violation unchanged,
so an excess takes a random walk until it reaches spare capacity. Once the search stalls, a transfer that increases the
violation is occasionally accepted. Every community stays connected.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler.kit.communities import Level
from fiedler_plugins.modularity.leiden import balance_kernels as kernels
from fiedler_plugins.modularity.leiden.feasibility import CountLimits

# The search fails after this many steps without progress, or this many CSR entries read in those steps.
_MAX_STALLED_STEPS = 3000
_MAX_STALLED_WORK = 30_000_000
# After this many steps without progress, a transfer may increase the violation.
_MAX_GREEDY_STEPS = 30
# Divided by the increase in the violation.
_UPHILL_PROBABILITY = 0.1
_SPLIT_PROBABILITY = 0.5
_PREFER_SLACK_PROBABILITY = 0.7
_MIN_PRIORITY_NOISE = 0.5


class SizeBalancer:
    """Brings the connected communities in ``community`` within the size bounds of ``level``, in place."""

    def __init__(
        self, level: Level, community: Array, component: Array, limits: CountLimits, rng: "np.random.Generator"
    ) -> None:
        self._graph = level.graph
        self._bounds = level.bounds
        self._community = community
        self._component = component
        self._limits = limits
        self._rng = rng
        self._members = kit.graphs.members_of(community)
        self._sizes = np.bincount(community, minlength=level.n_nodes + 1)
        self._scratch = np.full(level.n_nodes, -1)
        self._row_lengths = level.graph.lengths()
        self._counts_by_component = np.bincount(component[[members[0] for members in self._members]])
        self._stalled_steps = 0
        self._stalled_work = 0

    def balance_sizes(self, k: int | None) -> bool:
        """Transfer nodes between communities in place, and return whether the size bounds were met.

        On success there are at least ``k`` communities, and more only if some component was below its minimum count.
        None means any count. It returns False, without undoing its transfers, after too many steps without progress.
        """
        pending = np.flatnonzero(self._sizes > self._bounds.max_size).tolist()
        net_gain = 0
        while pending or len(self._members) < (k or 0):
            kit.threads.checkpoint()
            if self._stalled_steps > _MAX_STALLED_STEPS or self._stalled_work > _MAX_STALLED_WORK:
                return False
            if pending:
                label = pending.pop(self._rng.integers(len(pending)))
                if not self._compute_violation(self._sizes[label]):
                    continue
            else:
                label = int(self._rng.choice(self._community))
            self._stalled_steps += 1
            source, target = self._choose_transfer(label, k)
            previous_count = len(self._members)
            if self._sizes[source] > 1:
                net_gain += self._transfer_nodes(source, target, k is not None)
            if net_gain > 0 or len(self._members) > previous_count:
                self._stalled_steps = 0
                self._stalled_work = 0
                net_gain = 0
            for label in (source, target):
                if self._sizes[label] and self._compute_violation(self._sizes[label]):
                    pending.append(label)
        return True

    def _compute_violation(self, sizes: Array) -> Array:
        """Return the distance of each of ``sizes`` from the size bounds, which is 0 within them."""
        violation: Array = np.maximum(np.maximum(self._bounds.min_size - sizes, sizes - self._bounds.max_size), 0)
        return violation

    def _choose_transfer(self, label: int, k: int | None) -> tuple[int, int]:
        """Return a source and a target community, of which one is ``label``.

        The target is a new label if the component has too few communities, or if ``label`` meets the bounds or has no
        adjacent community. It is also new at random if ``label`` is oversized and ``k`` and the count limits allow one.
        Otherwise the other community is a random adjacent one, which is the source if ``label`` is undersized.
        """
        members = self._members[label]
        size = self._sizes[label]
        min_size, max_size, _ = self._bounds
        new_label = len(self._members)
        component = self._component[members[0]]
        community_count = self._counts_by_component[component]
        needs_split = community_count < self._limits.min_counts[component] or not self._compute_violation(size)
        allows_new = community_count < self._limits.max_counts[component] and new_label < (k or np.inf)
        may_split = size > max_size and allows_new
        splits_at_random = may_split and self._rng.random() < _SPLIT_PROBABILITY
        if needs_split or splits_at_random:
            return label, new_label
        candidates = kernels.list_adjacent_communities(self._graph, self._community, members)
        if not len(candidates):
            return label, new_label
        is_undersized = size < min_size
        slack = self._sizes[candidates] - min_size if is_undersized else max_size - self._sizes[candidates]
        if (slack > 0).any() and self._rng.random() < _PREFER_SLACK_PROBABILITY:
            candidates = candidates[slack > 0]
        partner = int(self._rng.choice(candidates))
        return (partner, label) if is_undersized else (label, partner)

    def _transfer_nodes(self, source: int, target: int, is_count_fixed: bool) -> int:
        """Move the nodes of ``source`` nearest to ``target``, and any that this disconnects, to ``target``.

        The number moved minimises the total violation, and ``target`` may be a new label. Return the decrease in the
        violation. A transfer that increases it is skipped, returning 0, unless the search has stalled: it is then
        accepted at random, or for a new ``target`` if `_needs_more_communities` holds with ``is_count_fixed``.
        """
        members = self._members[source]
        is_new = target == len(self._members)
        self._stalled_work += int(self._row_lengths[members].sum())
        order = self._order_by_distance(members, target, is_new)
        remaining_sizes, representatives = kernels.find_largest_suffix_components(self._graph, order, self._scratch)
        total_size = len(members) + self._sizes[target]
        target_violations = np.where(
            remaining_sizes < total_size, self._compute_violation(total_size - remaining_sizes), 0
        )
        violations = self._compute_violation(remaining_sizes) + target_violations
        best_cuts = np.flatnonzero(violations[1:] == violations[1:].min()) + 1
        gain = violations[0] - violations[best_cuts[0]]
        is_stalled = self._stalled_steps > _MAX_GREEDY_STEPS
        accepts_uphill = is_stalled and self._rng.random() < _UPHILL_PROBABILITY / max(-gain, 1)
        if is_new:
            accepts_uphill = is_stalled and self._needs_more_communities(members[0], is_count_fixed)
        if gain < 0 and not accepts_uphill:
            return 0

        cut = best_cuts[0] if gain or is_new else self._rng.choice(best_cuts)
        order[[cut, representatives[cut]]] = order[[representatives[cut], cut]]
        self._members[source] = kernels.search_breadth_first(self._graph, order[cut:], 1, self._scratch)
        self._community[members] = target
        self._community[self._members[source]] = source
        if is_new:
            self._members.append(members[:0])
            self._counts_by_component[self._component[members[0]]] += 1
        self._members[target] = np.append(self._members[target], members[self._community[members] == target])
        self._sizes[source] = remaining_sizes[cut]
        self._sizes[target] = total_size - remaining_sizes[cut]
        return int(gain)

    def _order_by_distance(self, members: Array, target: int, is_new: bool) -> Array:
        """Return ``members`` in breadth-first order from those adjacent to ``target``, or from a random one if new."""
        priorities = kernels.compute_weight_fractions(self._graph, self._community, members, target)
        if is_new:
            priorities[self._rng.integers(len(members))] = 1
        noise = self._rng.uniform(_MIN_PRIORITY_NOISE, 1, len(members))
        order = members[np.argsort(-priorities * noise, kind="stable")]
        return kernels.search_breadth_first(self._graph, order, int(np.count_nonzero(priorities)), self._scratch)

    def _needs_more_communities(self, node: int, is_count_fixed: bool) -> bool:
        """Return whether the component of ``node`` has fewer communities than its minimum count.

        If ``is_count_fixed``, compare with its maximum count instead.
        """
        component = self._component[node]
        required_counts = self._limits.max_counts if is_count_fixed else self._limits.min_counts
        return bool(self._counts_by_component[component] < required_counts[component])
