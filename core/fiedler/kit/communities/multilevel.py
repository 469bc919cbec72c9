"""The multilevel search of Leiden and Louvain, as a V-cycle.

Coarsening repeats local moving, refinement and aggregation until no nodes merge. Uncoarsening projects the partition
back through the stack of levels, with local moving on each. ``groupings[i]`` maps the nodes of level ``i`` to those of
level ``i + 1``.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fiedler.kit import Array
from fiedler.kit.communities.distributed import DistributedLevel
from fiedler.kit.communities.distributed_mover import DistributedMover
from fiedler.kit.communities.levels import Level
from fiedler.kit.communities.mover import Mover
from fiedler.kit.communities.node_weights import LayeredNodeWeights
from fiedler.runtime.threads import parallel_take

# A level's size is its node count plus its CSR entry count. Local moving runs to convergence on a small level.
MAX_SMALL_LEVEL_SIZE = 20_000
_MIN_SIZE_TO_SKIP_REFINEMENT = 1 << 19
# A larger intermediate level is not held in memory for uncoarsening.
_MAX_RETAINED_LEVEL_SIZE = 30_000_000
_MAX_PASSES = 4
_MAX_PASSES_BASE_LEVEL = 8
# Local moving stops after a pass that gains at most this fraction of the gain so far.
_MIN_RELATIVE_GAIN_UNCOARSENING = 0.001
_MIN_RELATIVE_GAIN_COARSE_LEVEL = 0.004
_MIN_RELATIVE_GAIN_BASE_LEVEL = 0.3
# A single layer is often too sparse to show a community, so groups form more slowly in a multilayer graph.
_MIN_RELATIVE_GAIN_LAYERED_BASE_LEVEL = 0.05


class CycleResult(NamedTuple):
    """The output of one V-cycle. The gains are in units of edge weight."""

    community: Array
    groupings: list[Array]
    coarsening_gain: float
    uncoarsening_gain: float
    """What local moving gained on the way back to the input graph, by correcting the groups that coarsening formed."""

    @property
    def total_gain(self) -> float:
        return self.coarsening_gain + self.uncoarsening_gain


def cycle(
    level: Level,
    community: Array,
    rng: "np.random.Generator",
    *,
    refine: bool = True,
    initial_resolution_factor: float = 1,
) -> tuple[Array, list[Array]]:
    """Call `run_cycle` with these arguments, and return only the communities and the grouping of each level."""
    result = run_cycle(level, community, rng, refine=refine, initial_resolution_factor=initial_resolution_factor)
    return result.community, result.groupings


def run_cycle(
    level: Level,
    community: Array,
    rng: "np.random.Generator",
    *,
    refine: bool = True,
    initial_resolution_factor: float = 1,
) -> CycleResult:
    """Run one V-cycle from ``community``, and return the communities, the grouping of each level and the gains.

    ``community`` has a label for each node of ``level``, and may be modified in place.

    Coarsening is one Leiden iteration, and the moves during uncoarsening gain as much as a second iteration. Without
    ``refine`` it is a Louvain iteration, and uncoarsening moves only the nodes of the input graph.

    The first moves use ``initial_resolution_factor`` times the resolution, which keeps hubs from merging before their
    groups have formed. On a large graph, the resulting small groups serve as the refined communities.
    """
    level = level.add_jitter(rng)
    finer_levels: list[Level | None] = []
    groupings: list[Array] = []
    coarsest_moved_depth = 0
    total_gain = 0.0
    worker_gain = 0.0
    uncoarsening_gain = 0.0
    base_size = level.size
    resolution_factor = initial_resolution_factor
    while True:
        remaining_cycle = partial(run_cycle, refine=refine, initial_resolution_factor=resolution_factor)
        worker_result = level.try_on_worker(remaining_cycle, community, rng)
        if worker_result:
            community = worker_result.community
            worker_gain = worker_result.coarsening_gain
            uncoarsening_gain = worker_result.uncoarsening_gain
            coarsest_moved_depth = len(groupings)
            break
        mover = _create_mover(level.scale_resolution(resolution_factor), community, rng)
        gain = _run_coarsening_moves(mover, level, total_gain * level.size / max(base_size, 1))
        total_gain += gain
        n_communities = mover.renumber_communities()
        if gain:
            coarsest_moved_depth = len(groupings)
        was_resolution_raised = resolution_factor > 1
        resolution_factor = 1
        if n_communities == level.n_nodes:
            if was_resolution_raised:
                continue
            break

        grouping = community
        n_groups = n_communities
        is_fine_enough = was_resolution_raised and level.size >= _MIN_SIZE_TO_SKIP_REFINEMENT
        if refine and not is_fine_enough:
            grouping, n_groups = mover.refine(level, community, n_communities)
        if n_groups == level.n_nodes:
            grouping = community
            n_groups = n_communities
        is_retained = refine and level.size < _MAX_RETAINED_LEVEL_SIZE
        finer_levels.append(level if not finer_levels or is_retained else None)
        groupings.append(grouping)
        coarse_community = np.empty(n_groups, np.uint32)
        coarse_community[grouping] = community
        del mover
        level = level.coarsen(grouping, n_groups)
        community = coarse_community

    for grouping in reversed(groupings):
        community = parallel_take(community, grouping)
        finer_level = finer_levels.pop()
        if finer_level is None:
            continue
        is_small = finer_level.size <= MAX_SMALL_LEVEL_SIZE
        if is_small and len(finer_levels) >= coarsest_moved_depth:
            continue  # A small level had converged, and nothing has moved on a coarser one.
        mover = _create_mover(finer_level, community, rng)
        if is_small:
            uncoarsening_gain += mover.run_passes(math.inf)
        else:
            min_gain = _MIN_RELATIVE_GAIN_UNCOARSENING * total_gain * finer_level.size / base_size
            uncoarsening_gain += mover.run_passes(_MAX_PASSES, min_gain)
        mover.renumber_communities()
    return CycleResult(community, groupings, total_gain + worker_gain, uncoarsening_gain)


def _create_mover(level: Level, community: Array, rng: "np.random.Generator") -> Mover:
    if isinstance(level, DistributedLevel):
        return DistributedMover(level, community, rng)
    return Mover(level, community, rng)


def _run_coarsening_moves(mover: Mover, level: Level, reference_gain: float) -> float:
    """Run local moving with ``mover``, and return the gain. Only a small ``level`` is run to convergence.

    ``reference_gain`` is what the finer levels gained for as much work as one pass over ``level`` takes, and scales the
    stopping threshold. If it is 0, the threshold is a fraction of the gain so far on ``level``.
    """
    if level.size <= MAX_SMALL_LEVEL_SIZE:
        return mover.run_passes(math.inf)
    if reference_gain:
        return mover.run_passes(_MAX_PASSES, _MIN_RELATIVE_GAIN_COARSE_LEVEL * reference_gain)
    is_layered = isinstance(level.node_weights, LayeredNodeWeights)
    min_relative_gain = _MIN_RELATIVE_GAIN_LAYERED_BASE_LEVEL if is_layered else _MIN_RELATIVE_GAIN_BASE_LEVEL
    total_gain = 0.0
    for _ in range(_MAX_PASSES_BASE_LEVEL):
        gain = mover.run_passes()
        total_gain += gain
        if gain <= min_relative_gain * total_gain:
            break
    return total_gain


def merge_connected_communities(level: Level, community: Array, rng: "np.random.Generator") -> Array:
    """Return labels from splitting ``community`` into connected components, then merging those while a merge gains."""
    worker_result = level.try_on_worker(merge_connected_communities, community, rng)
    if worker_result is not None:
        return np.asarray(worker_result)
    components = level.split_disconnected(community)
    labels = components
    while len(components):
        level = level.coarsen(components, int(components.max()) + 1)
        coarse_community = np.arange(level.n_nodes, dtype=np.uint32)
        worker_result = level.try_on_worker(merge_connected_communities, coarse_community, rng)
        if worker_result is not None:
            return parallel_take(worker_result, labels)
        if not _create_mover(level, coarse_community, rng).run_passes():
            break
        components = level.split_disconnected(coarse_community)
        labels = parallel_take(components, labels)
    return labels
