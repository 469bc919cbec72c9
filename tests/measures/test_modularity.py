import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

import fiedler as fd
from tests.strategies import draw_graph
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    DIRECTED_CYCLE_EDGES,
    TRIANGLE_COMMUNITIES,
    make_bridged_triangles,
    make_edgeless_graph,
)


@given(draw_graph(max_node_count=20))
def test_modularity_matches_networkx(graph):
    groups = [set(range(start, graph.n_nodes, 3)) for start in range(min(3, graph.n_nodes))]
    expected = nx.community.modularity(graph.to("networkx"), groups, resolution=0.7)
    assert fd.modularity(graph, groups, 0.7) == pytest.approx(expected)


def test_modularity_depends_on_edge_direction():
    graph = fd.as_graph(DIRECTED_CYCLE_EDGES, directed=True)
    assert fd.modularity(graph, TRIANGLE_COMMUNITIES) == pytest.approx(2 / 9)
    assert fd.modularity(graph.undirected(), TRIANGLE_COMMUNITIES) == pytest.approx(1 / 6)


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e12, 1e308, np.uint8(200)])
def test_modularity_is_invariant_to_weight_scale(scale):
    assert fd.modularity(make_bridged_triangles(scale=scale), TRIANGLE_COMMUNITIES) == pytest.approx(5 / 14)


def test_modularity_accepts_every_community_format():
    forms = [
        TRIANGLE_COMMUNITIES,
        iter(TRIANGLE_COMMUNITIES),
        dict(enumerate("aaabbb")),
        np.array([7, 7, 7, -1, -1, -1]),
        fd.detect(BRIDGED_TRIANGLE_EDGES),
    ]
    assert [fd.modularity(BRIDGED_TRIANGLE_EDGES, form) for form in forms] == pytest.approx([5 / 14] * 5)


def test_modularity_matches_partition_by_node_id():
    shuffled = fd.Graph.from_edges(*zip(*BRIDGED_TRIANGLE_EDGES, strict=True), nodes=[3, 0, 4, 1, 5, 2])
    assert fd.modularity(shuffled, fd.detect(BRIDGED_TRIANGLE_EDGES)) == pytest.approx(5 / 14)


@pytest.mark.parametrize(
    ("communities", "message"),
    [
        ([{0, 1, 2}, {3, 4}], "lacks 1 node: 5"),
        ([{0, 1, 2, 3}, {3, 4, 5}], "more than once: 3"),
        ([*TRIANGLE_COMMUNITIES, {9}], "9"),
        ([0, 1], "2 rows"),
    ],
)
def test_modularity_rejects_communities_that_do_not_partition_the_nodes(communities, message):
    with pytest.raises(fd.InputError, match=message):
        fd.modularity(BRIDGED_TRIANGLE_EDGES, communities)


def test_modularity_rejects_label_array_if_node_order_is_implicit():
    with pytest.raises(fd.InputError, match="keyed by node id"):
        fd.modularity([("b", "a"), ("a", "c")], [0, 0, 1])


def test_modularity_is_nan_without_edges():
    assert math.isnan(fd.modularity(make_edgeless_graph(3), [0, 1, 2]))


def test_modularity_subtracts_negative_edges():
    assert fd.modularity(make_bridged_triangles(-2), TRIANGLE_COMMUNITIES) == pytest.approx(1 / 2)
