"""Kernels for one edge removal: select the edge, and find the node pairs whose shortest paths it can affect.

Each `PathSearchState` has all distances `UNVISITED_DISTANCE` between calls.
"""

from fiedler.kit import Array, jit
from fiedler.kit.paths import UNVISITED_DISTANCE, Arcs, PathSearchState, run_breadth_first_search


@jit(borrows=True)
def find_top_edge(betweenness: Array, weights: Array, priorities: Array, tolerance: float) -> int:
    """Return the edge of highest betweenness per weight; within ``tolerance``, the first of highest priority."""
    max_score = 0.0
    for edge in range(len(betweenness)):
        max_score = max(max_score, betweenness[edge] / weights[edge])
    best_edge = 0
    max_priority = -1.0
    for edge in range(len(betweenness)):
        if betweenness[edge] >= max_score * (1 - tolerance) * weights[edge] and priorities[edge] > max_priority:
            best_edge = edge
            max_priority = priorities[edge]
    return best_edge


@jit(borrows=True)
def list_closer_nodes(
    arcs: Arcs, near_node: int, far_node: int, near_search: PathSearchState, far_search: PathSearchState, output: Array
) -> tuple[int, int]:
    """Write to ``output`` the nodes that ``near_node`` reaches in fewer hops than ``far_node`` does.

    Return their count, and the number of nodes and arcs that the search from ``near_node`` visited.
    """
    near_count, _ = run_breadth_first_search(arcs, near_node, near_search)
    far_count, _ = run_breadth_first_search(arcs, far_node, far_search)
    closer_count = 0
    work = 0
    for node in near_search.queue[:near_count]:
        # Branch-free: the node is always appended, and counted only if it is closer.
        output[closer_count] = node
        closer_count += near_search.distance[node] < far_search.distance[node]
        work += 1 + arcs.stops[node] - arcs.starts[node]
        near_search.distance[node] = UNVISITED_DISTANCE
    for node in far_search.queue[:far_count]:
        far_search.distance[node] = UNVISITED_DISTANCE
    return closer_count, work


@jit(borrows=True)
def remove_arc(arcs: Arcs, tail: int, edge: int) -> None:
    """Remove ``edge`` from the row of ``tail`` in ``arcs``, by swapping it to the end and decrementing ``arcs.stops``.

    An earlier copy of ``arcs.stops`` still includes the arc.
    """
    last = arcs.stops[tail] - 1
    for entry in range(arcs.starts[tail], last):
        if arcs.edges[entry] == edge:
            arcs.heads[entry], arcs.heads[last] = arcs.heads[last], arcs.heads[entry]
            arcs.edges[entry], arcs.edges[last] = arcs.edges[last], arcs.edges[entry]
    arcs.stops[tail] = last


@jit(borrows=True)
def has_path(arcs: Arcs, source: int, target: int, search: PathSearchState) -> bool:
    """Return whether ``target`` is reachable from ``source``."""
    reached_count, _ = run_breadth_first_search(arcs, source, search)
    is_reached = search.distance[target] != UNVISITED_DISTANCE
    for node in search.queue[:reached_count]:
        search.distance[node] = UNVISITED_DISTANCE
    return bool(is_reached)
