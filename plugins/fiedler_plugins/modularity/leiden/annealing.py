"""The longer search for faint communities: anneal the resolution, then repeat V-cycles while they gain.

Where most of a node's edges leave its community, the community emerges only after many passes of local moving. An
ordinary cycle aggregates before then, so its groups mix communities, and later cycles correct few of them. Annealing
runs local moving to convergence at a raised resolution, which keeps groups small until they are pure, and then lowers
the resolution in steps, so that the best-supported merges come first.

Every decision depends only on gains and labels, which are the same on any thread count.
"""

import numpy as np

from fiedler.kit import Array
from fiedler.kit.communities import CycleResult, Level, Mover, compute_quality, cycle, run_cycle

# The multiples of the resolution at which nodes move, and then those at which their groups move.
# The last step to 1 is a full cycle, which moves nodes too.
_NODE_RESOLUTION_FACTORS = (8, 4, 2)
_GROUP_RESOLUTION_FACTORS = (2.8, 2, 1.7, 1.4, 1.2, 1.1)
_MAX_PASSES = 30
# Local moving stops after a pass that gains at most this fraction of the first pass's gain.
_MIN_RELATIVE_PASS_GAIN = 0.005
_MAX_CYCLES = 8
# Iteration stops after a cycle that gains at most this fraction of the first cycle's gain.
_MIN_RELATIVE_CYCLE_GAIN = 0.003


def improve_faint_communities(level: Level, first_result: CycleResult, rng: "np.random.Generator") -> CycleResult:
    """Return the result of repeating cycles, while they gain, from the better of ``first_result`` and an annealed run.

    ``first_result`` is a cycle from singletons on ``level``. Its ``community`` may be modified in place.
    """
    annealed_result = run_cycle(level, _anneal_resolution(level, rng), rng)
    result = max(annealed_result, first_result, key=lambda candidate: compute_quality(level, candidate.community))
    min_gain = _MIN_RELATIVE_CYCLE_GAIN * first_result.total_gain
    for _ in range(_MAX_CYCLES):
        if result.total_gain <= min_gain:
            break
        result = run_cycle(level, result.community, rng)
    return result


def _anneal_resolution(level: Level, rng: "np.random.Generator") -> Array:
    """Return community labels from moving nodes, and then their connected groups, at decreasing resolutions."""
    level = level.add_jitter(rng)
    groups = np.arange(level.n_nodes, dtype=np.uint32)
    for factor in _NODE_RESOLUTION_FACTORS:
        mover = Mover(level.scale_resolution(factor), groups, rng)
        first_pass_gain = mover.run_passes()
        mover.run_passes(_MAX_PASSES, _MIN_RELATIVE_PASS_GAIN * first_pass_gain)
        mover.renumber_communities()

    groups = level.split_disconnected(groups)
    coarse_level = level.coarsen(groups, int(groups.max()) + 1)
    community = np.arange(coarse_level.n_nodes, dtype=np.uint32)
    for group_factor in _GROUP_RESOLUTION_FACTORS:
        community, _ = cycle(coarse_level.scale_resolution(group_factor), community, rng)
    return community.take(groups)
