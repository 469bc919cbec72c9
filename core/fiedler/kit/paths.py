"""Unweighted shortest paths, and flows along them. Importing this imports numba."""

from fiedler.measures.betweenness.flows import FlowRouter, build_indexed_arcs, compute_unweighted_edge_betweenness
from fiedler.measures.betweenness.kernels import (
    UNVISITED_DISTANCE,
    Arcs,
    PathSearchState,
    count_paths,
    create_path_search_state,
    run_breadth_first_search,
)

__all__ = [
    "UNVISITED_DISTANCE",
    "Arcs",
    "FlowRouter",
    "PathSearchState",
    "build_indexed_arcs",
    "compute_unweighted_edge_betweenness",
    "count_paths",
    "create_path_search_state",
    "run_breadth_first_search",
]
