"""Multilevel community detection: local moving, refinement and aggregation of the levels of a graph.

`sweep` runs local moving on all threads for any `Objective`. Importing this imports numba.
"""

from fiedler.kit.communities.distributed import distributed_level
from fiedler.kit.communities.incremental import LEIDEN_REVISER, Reviser
from fiedler.kit.communities.kernels import Bounds, Tally, add_to_tally, get_edge_weight, prefetch_next_nodes
from fiedler.kit.communities.levels import Level, aggregate, compute_quality, create_thread_tallies, renumber_labels
from fiedler.kit.communities.mover import Mover
from fiedler.kit.communities.multilevel import (
    MAX_SMALL_LEVEL_SIZE,
    CycleResult,
    cycle,
    merge_connected_communities,
    run_cycle,
)
from fiedler.kit.communities.node_weight_kernels import add_node_weights, compute_expected_weight
from fiedler.kit.communities.node_weights import AnyNodeWeights, GroupWeights, LayeredNodeWeights, NodeWeights
from fiedler.kit.communities.objectives import build_base_level
from fiedler.kit.communities.recombination import agreement, cut_between_layers, regrouped
from fiedler.kit.communities.round_kernels import Rounds, current_task, next_task
from fiedler.kit.communities.rounds import Objective, draw_visit_order, sweep, sweep_active_nodes

__all__ = [
    "LEIDEN_REVISER",
    "MAX_SMALL_LEVEL_SIZE",
    "AnyNodeWeights",
    "Bounds",
    "CycleResult",
    "GroupWeights",
    "LayeredNodeWeights",
    "Level",
    "Mover",
    "NodeWeights",
    "Objective",
    "Reviser",
    "Rounds",
    "Tally",
    "add_node_weights",
    "add_to_tally",
    "aggregate",
    "agreement",
    "build_base_level",
    "compute_expected_weight",
    "compute_quality",
    "create_thread_tallies",
    "current_task",
    "cut_between_layers",
    "cycle",
    "distributed_level",
    "draw_visit_order",
    "get_edge_weight",
    "merge_connected_communities",
    "next_task",
    "prefetch_next_nodes",
    "regrouped",
    "renumber_labels",
    "run_cycle",
    "sweep",
    "sweep_active_nodes",
]
