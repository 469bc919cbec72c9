"""The dependency accumulation of Brandes's algorithm."""

from numba import uint32

from fiedler.kit import Array, jit
from fiedler.kit.paths import UNVISITED_DISTANCE, Arcs, PathSearchState, count_paths


@jit(borrows=True)
def add_dependencies(arcs: Arcs, sources: Array, search: PathSearchState, scores: Array) -> None:
    """Add the dependency of each of ``sources`` on every node to ``scores``, and leave ``search`` reset.

    The edges of the shortest-path DAG are visited in reverse order of discovery. The accumulated value of a node is
    its dependency divided by its path count: delta / sigma in Brandes's notation.
    """
    path_counts = search.path_counts
    dependency_per_path = search.flow_per_path
    for source in sources:
        visited_count, dag_edge_count = count_paths(arcs, source, search)
        for step in range(dag_edge_count):
            dag_edge = uint32(dag_edge_count - 1 - step)
            head = arcs.heads[search.arc_entry[dag_edge]]
            dependency_per_path[search.arc_tail[dag_edge]] += dependency_per_path[head] + 1 / path_counts[head]
        dependency_per_path[source] = 0.0
        for node in search.queue[:visited_count]:
            scores[node] += path_counts[node] * dependency_per_path[node]
            search.distance[node] = UNVISITED_DISTANCE
            path_counts[node] = 0.0
            dependency_per_path[node] = 0.0
