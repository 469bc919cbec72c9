"""Hypothesis strategies."""

from hypothesis import strategies as st

import fiedler as fd


@st.composite
def draw_graph(draw, max_node_count=12):
    """Draw a graph with at least one edge. It may be directed or weighted, and have loops and isolated nodes."""
    node_count = draw(st.integers(1, max_node_count))
    nodes = st.integers(0, node_count - 1)
    edges = draw(st.lists(st.tuples(nodes, nodes, st.floats(0.5, 5)), min_size=1, max_size=4 * node_count))
    sources, targets, weights = zip(*edges, strict=True)
    is_weighted = draw(st.booleans())
    is_directed = draw(st.booleans())
    return fd.Graph.from_edges(
        sources, targets, weights if is_weighted else None, nodes=range(node_count), directed=is_directed
    )
