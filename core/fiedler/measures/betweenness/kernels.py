"""Brandes's algorithm for edge betweenness, with distances in hops.

A breadth-first search from each source lists the arcs of the shortest-path DAG in order of distance. A forward pass
over that list counts the shortest paths, and a backward pass accumulates the dependencies. The graph is an `Arcs`, and
the scratch arrays are a `PathSearchState`, which the caller resets after each source.
"""

from typing import NamedTuple

import numpy as np
from numba import uint32

from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit

UNVISITED_DISTANCE = 2**32 - 1
"""The distance of a node that the search has not reached: the largest uint32."""


class Arcs(NamedTuple):
    """Adjacency lists that support removal.

    Node ``u`` has the entries ``starts[u]:stops[u]``. An entry's target is in ``heads``, and its edge index in
    ``edges``.
    """

    starts: Array
    stops: Array
    heads: Array
    edges: Array


class PathSearchState(NamedTuple):
    """Scratch arrays for one search at a time.

    Between searches, each distance is `UNVISITED_DISTANCE` and each path count is 0.
    """

    distance: Array
    path_counts: Array
    """The number of shortest paths from the source to each node."""
    flow_per_path: Array
    """The flow that one shortest path carries into each node, for that node and the nodes beyond it."""
    queue: Array
    arc_entry: Array
    """For each arc of the shortest-path DAG, its entry in `Arcs`."""
    arc_tail: Array
    """For each arc of the shortest-path DAG, its source node."""


def create_path_search_state(arcs: Arcs) -> PathSearchState:
    """Allocate the scratch arrays for searches over ``arcs``."""
    n_nodes = len(arcs.starts)
    n_arcs = len(arcs.heads)
    # The lists have a spare slot, because the search writes each item before it decides whether to keep it.
    return PathSearchState(
        distance=np.full(n_nodes, UNVISITED_DISTANCE, np.uint32),
        path_counts=np.zeros(n_nodes),
        flow_per_path=np.zeros(n_nodes),
        queue=np.empty(n_nodes + 1, np.uint32),
        arc_entry=np.empty(n_arcs + 1, np.uint32),
        arc_tail=np.empty(n_arcs + 1, np.uint32),
    )


@jit
def run_breadth_first_search(arcs: Arcs, source: int, search: PathSearchState) -> tuple[int, int]:
    """Run a breadth-first search from ``source``, and return the counts of visited nodes and of shortest-path arcs.

    The distances go in ``search.distance``, the nodes in ``search.queue``, and the arcs in ``search.arc_entry`` and
    ``search.arc_tail``. Both lists are in order of distance.
    """
    distance = search.distance
    queue = search.queue
    distance[source] = 0
    queue[0] = source
    queue_head = 0
    n_visited = 1
    n_arcs = 0
    while queue_head < n_visited:
        node = queue[uint32(queue_head)]
        queue_head += 1
        next_distance = uint32(distance[node] + 1)
        for entry in range(arcs.starts[node], arcs.stops[node]):
            neighbor = arcs.heads[entry]
            old_distance = distance[neighbor]
            distance[neighbor] = min(old_distance, next_distance)
            # Branch-free appends: each item is written, and the length grows only if the item belongs in the list.
            queue[uint32(n_visited)] = neighbor
            n_visited += old_distance == UNVISITED_DISTANCE
            search.arc_entry[uint32(n_arcs)] = entry
            search.arc_tail[uint32(n_arcs)] = node
            n_arcs += old_distance >= next_distance
    return n_visited, n_arcs


@jit
def count_paths(arcs: Arcs, source: int, search: PathSearchState) -> tuple[int, int]:
    """Store the number of shortest paths from ``source`` to each node in ``search.path_counts``.

    Return ``(n_visited, n_arcs)`` from `run_breadth_first_search`, which fills the distances and lists of ``search``.
    """
    n_visited, n_arcs = run_breadth_first_search(arcs, source, search)
    search.path_counts[source] = 1.0
    for arc in range(n_arcs):
        search.path_counts[arcs.heads[search.arc_entry[arc]]] += search.path_counts[search.arc_tail[arc]]
    return n_visited, n_arcs


@jit(borrows=True)
def add_flows(arcs: Arcs, sources: Array, demand: Array, search: PathSearchState, flows: Array) -> None:
    """Add to ``flows`` the load on each edge when each of ``sources`` sends ``demand[t]`` to each node ``t``.

    A demand is split equally among the shortest paths.
    """
    path_counts = search.path_counts
    flow_per_path = search.flow_per_path
    for source in sources:
        n_visited, n_arcs = count_paths(arcs, source, search)
        for node in search.queue[:n_visited]:
            flow_per_path[node] = demand[node] / path_counts[node]
        for step in range(n_arcs):
            arc = uint32(n_arcs - 1 - step)
            entry = search.arc_entry[arc]
            tail = search.arc_tail[arc]
            head_flow = flow_per_path[arcs.heads[entry]]
            flows[arcs.edges[entry]] += path_counts[tail] * head_flow
            flow_per_path[tail] += head_flow
        for node in search.queue[:n_visited]:
            search.distance[node] = UNVISITED_DISTANCE
            path_counts[node] = 0.0
