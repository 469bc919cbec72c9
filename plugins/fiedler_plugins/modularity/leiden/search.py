"""One complete run of Leiden: one or more V-cycles, then a final merge of connected communities.

If the first cycle shows faint communities, `annealing` continues the search.
"""

import numpy as np

import fiedler as fd
from fiedler.kit import Array
from fiedler.kit.communities import (
    MAX_SMALL_LEVEL_SIZE,
    LayeredNodeWeights,
    Level,
    cut_between_layers,
    cycle,
    merge_connected_communities,
    run_cycle,
)
from fiedler_plugins.modularity.leiden.annealing import improve_faint_communities
from fiedler_plugins.modularity.leiden.faintness import has_faint_communities

_INITIAL_RESOLUTION_FACTOR = 8
# Multilayer and signed graphs converge more slowly, so they get extra cycles within this budget of CSR entries.
_MAX_EXTRA_CYCLES = 2
_EXTRA_CYCLE_WORK_BUDGET = 1_500_000


def run_leiden(
    level: Level,
    initial: Array | None,
    rng: "np.random.Generator",
    layers: fd.Layering | None = None,
    *,
    may_anneal: bool = False,
) -> tuple[Array, list[Array]]:
    """Return the labels of connected communities of which no two gain by merging, and the grouping of each level.

    The search starts from ``initial``, which is not modified, or from singletons if it is None. ``layers`` is passed to
    `cut_between_layers`. ``may_anneal`` allows the longer search for faint communities, which needs an in-memory
    ``level`` without negative weights or size bounds.
    """
    community = np.arange(level.n_nodes, dtype=np.uint32) if initial is None else initial.astype(np.uint32)
    is_small = level.size <= MAX_SMALL_LEVEL_SIZE
    resolution_factor = _INITIAL_RESOLUTION_FACTOR if initial is None and not is_small else 1
    result = run_cycle(level, community, rng, initial_resolution_factor=resolution_factor)
    if may_anneal and has_faint_communities(level, result):
        result = improve_faint_communities(level, result, rng)
    elif is_small:
        result = run_cycle(level, result.community, rng)
    community = result.community
    groupings = result.groupings
    if isinstance(level.node_weights, LayeredNodeWeights) or level.is_signed:
        for _ in range(min(_MAX_EXTRA_CYCLES, _EXTRA_CYCLE_WORK_BUDGET // max(level.size, 1))):
            community, groupings = cycle(level, community, rng)
    community, groupings = cut_between_layers(level, layers, (community, groupings), rng)
    return merge_connected_communities(level, community, rng), groupings
