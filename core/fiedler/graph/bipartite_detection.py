"""Detection of bipartite graphs, from a declared attribute or by two-coloring."""

import numpy as np

from fiedler.graph.bipartite import find_declared_sides
from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError

_MIN_INDEPENDENT_CYCLES = 12
"""This many independent cycles all have even length by chance in about one of 4,000 graphs."""


def two_sides(graph: Graph, *, fewest_cycles: int = _MIN_INDEPENDENT_CYCLES) -> Array | None:
    """Return the mask of the nodes on the second side, or None if ``graph`` is not bipartite.

    Declared sides take precedence. Otherwise ``graph`` must have no odd cycle and at least ``fewest_cycles``
    independent cycles, as purchases read as a plain edge list do. The second side is then the smaller one in each
    connected component.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.kit.graphs.two_sides(fd.as_graph([(left, right) for left in "abcdef" for right in "wxyz"])).astype(int)
    array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1])
    """
    from fiedler.graph.kernels import assign_two_coloring

    declared_sides = find_declared_sides(graph.csr, graph.node_data)
    if declared_sides is not None:
        return declared_sides
    undirected = graph.undirected()
    colors = np.zeros(graph.n_nodes, np.int8)
    if not assign_two_coloring(undirected.csr, colors, np.empty(graph.n_nodes, np.uint32)):
        return None
    color_sums = np.bincount(undirected.components, colors)
    is_second: Array = (colors < 0) != (color_sums < 0)[undirected.components]
    cycle_count = undirected.n_edges - undirected.n_nodes + len(color_sums)
    return is_second if cycle_count >= fewest_cycles else None


def required_sides(graph: Graph) -> Array:
    """Return the mask of `two_sides` without a minimum number of cycles, or raise if ``graph`` is not bipartite."""
    is_second = two_sides(graph, fewest_cycles=0)
    if is_second is None:
        raise UnsupportedError(
            "barber needs a bipartite graph, and this has a loop or a cycle of odd length; if one id can stand "
            "for a node of either kind, read it with bipartite=True (--bipartite)"
        )
    return is_second
