"""Graph construction, and the graphs that are derived from its CSR."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.sparse import csgraph

import fiedler as fd
from tests.strategies import draw_graph
from tests.support import get_graph_signature, make_bridged_triangles, to_edge_dict


@pytest.mark.parametrize(
    ("node_count", "edge_count"), [(5, 40), (300, 30_000), (300, 300_000), (65_536, 30_000), (70_000, 400_000)]
)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_from_edges_and_reversed_match_scipy(node_count, edge_count, directed, weighted):
    rng = np.random.default_rng(node_count)
    sources, targets = (rng.random((2, edge_count)) ** 3 * node_count).astype(int)
    last_node = node_count - 1
    sources[:2] = (last_node, 0)
    targets[:2] = last_node
    weights = rng.uniform(1, 2, edge_count)
    graph = fd.Graph.from_edges(
        sources, targets, weights if weighted else None, nodes=range(node_count), directed=directed
    )
    expected = sparse.coo_array((weights, (sources, targets)), shape=(node_count, node_count)).tocsr()
    if not directed:
        expected = (expected + expected.T - sparse.diags_array(expected.diagonal())).tocsr()
    expected.sort_indices()
    assert np.array_equal(graph.adjacency.indptr, expected.indptr)
    assert np.array_equal(graph.adjacency.indices, expected.indices)
    assert np.allclose(graph.adjacency.data, expected.data if weighted else 1, rtol=1e-12, atol=0)

    transpose = graph.reversed().adjacency
    expected_transpose = graph.adjacency.T.tocsr()
    for array_name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(transpose, array_name), getattr(expected_transpose, array_name))


def test_from_edges_weight_sum_is_independent_of_row_order():
    rng = np.random.default_rng(0)
    weights = rng.lognormal(sigma=5, size=500)
    sums = {fd.Graph.from_edges([0] * 500, [1] * 500, rng.permutation(weights)).adjacency[0, 1] for _ in range(20)}
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(weights.sum(), rel=1e-14)


def test_as_graph_sums_weighted_repeats_with_note():
    graph = fd.as_graph([("a", "b", 2), ("b", "a", 3), ("a", "b", 4)])
    assert to_edge_dict(graph) == {frozenset("ab"): 9}
    assert "2 repeated edges added up" in repr(graph)


def test_as_graph_merges_unweighted_repeats_unless_counted():
    rows = [(1, 2), (2, 1), (1, 2), (2, 3)]
    assert not fd.as_graph(rows).weighted
    assert to_edge_dict(fd.as_graph(rows, repeats="count")) == {frozenset({1, 2}): 3, frozenset({2, 3}): 1}


def test_as_graph_stores_mirrored_edge_once():
    graph = fd.as_graph([(1, 2, 5), (2, 1, 5), (2, 3, 1), (3, 2, 1), (3, 3, 4)])
    assert sorted(to_edge_dict(graph).values()) == [1, 4, 5]


def test_as_graph_does_not_treat_equal_totals_as_mirrored():
    assert list(to_edge_dict(fd.as_graph([(1, 2, 2), (2, 1, 3), (1, 2, 1)])).values()) == [6]


def test_as_graph_drops_zero_weight_edges_but_keeps_nodes():
    graph = fd.as_graph([(1, 2, 0), (3, 4, 2), (4, 3, -2), (4, 5, 1)])
    assert (list(graph.nodes), graph.n_edges) == ([1, 2, 3, 4, 5], 1)


@pytest.mark.parametrize("weight", [float("nan"), float("inf"), "heavy", None, 1j])
def test_from_edges_names_edge_of_non_finite_weight(weight):
    with pytest.raises(fd.InputError, match="edge 2 - 3"):
        fd.Graph.from_edges([1, 2], [2, 3], [1, weight])


def test_as_graph_rejects_overflowing_weight_sum():
    with pytest.raises(fd.InputError, match="edge 1 - 2"):
        fd.as_graph([(1, 2, 1e308), (1, 2, 1e308)])


@pytest.mark.parametrize(
    "ids",
    [
        [2**70, 2**70 + 1, 5],
        [2**63 - 1, -(2**63), 0],
        ["007", "7", 7],
        [(0, 1), (1, 0), "x"],
        [1.5, "a", frozenset({1})],
    ],
)
def test_from_edges_preserves_id_values_and_types(ids):
    graph = fd.Graph.from_edges(ids[:2], ids[1:])
    assert {(node, type(node)) for node in graph.nodes} == {(node, type(node)) for node in ids}
    assert set(to_edge_dict(graph)) == {frozenset(ids[:2]), frozenset(ids[1:])}


def test_from_edges_sorts_nodes_unless_given():
    assert fd.Graph.from_edges([30, 10], [10, 2]).nodes == [2, 10, 30]
    assert fd.Graph.from_edges([30], [10], nodes=[30, 99, 10]).nodes == [30, 99, 10]


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (([1, 2], [2]), {}, "equally long"),
        (([1], [None]), {}, "missing"),
        (([1.0], [float("nan")]), {}, "missing"),
        (([1], [2]), {"nodes": [1]}, "not in the graph: 2"),
        (([1], [2]), {"nodes": [1, 2, 1]}, "more than once"),
        (([[1]], [2]), {}, "hashable"),
        (([1], [2], [3]), {"repeats": "count"}, "weight=None"),
    ],
)
def test_from_edges_rejects_invalid_columns(arguments, keywords, message):
    with pytest.raises(fd.InputError, match=message):
        fd.Graph.from_edges(*arguments, **keywords)


def test_from_edges_copies_its_inputs():
    sources = np.array([0, 1])
    weights = np.array([1.0, 2.0])
    graph = fd.Graph.from_edges(sources, [1, 2], weights)
    sources[0] = 2
    weights[0] = 9
    assert to_edge_dict(graph) == {frozenset({0, 1}): 1, frozenset({1, 2}): 2}


def test_graph_is_immutable():
    graph = fd.Graph.from_edges([0, 1], [1, 2], np.array([1.0, 2.0]))
    with pytest.raises(AttributeError):
        graph.directed = True
    with pytest.raises(ValueError, match="read-only"):
        graph.adjacency.data[0] = 5


def test_undirected_sums_opposite_weights():
    assert list(to_edge_dict(fd.as_graph([(0, 1, 2), (1, 0, 2)], directed=True).undirected()).values()) == [4]


def test_undirected_keeps_graph_unweighted():
    assert not fd.as_graph([(0, 1), (1, 0)], directed=True).undirected().weighted


@pytest.fixture(scope="module")
def signed_graph():
    return fd.as_graph([("a", "b", 2), ("b", "c", -1), ("c", "c", 3), ("x", "y", 1)])


def test_positive_drops_negative_edges(signed_graph):
    assert set(to_edge_dict(signed_graph.positive()).values()) == {1, 2, 3}


def test_without_loops_drops_loops(signed_graph):
    assert set(to_edge_dict(signed_graph.without_loops()).values()) == {-1, 1, 2}


def test_unweighted_gives_unit_weights(signed_graph):
    assert set(to_edge_dict(signed_graph.unweighted()).values()) == {1}


def test_largest_component_selects_its_nodes(signed_graph):
    assert signed_graph.largest_component().nodes == ["a", "b", "c"]


def test_subgraph_keeps_induced_edges(signed_graph):
    assert to_edge_dict(signed_graph.subgraph(["c", "b"])) == {frozenset("bc"): -1, frozenset("c"): 3}


def test_subgraph_rejects_unknown_id(signed_graph):
    with pytest.raises(fd.InputError, match="'z'"):
        signed_graph.subgraph(["z"])


@given(draw_graph(max_node_count=200))
def test_components_match_scipy(graph):
    count, labels = csgraph.connected_components(graph.to("scipy"), connection="weak")
    assert len(set(zip(labels, graph.components, strict=True))) == count == graph.components.max() + 1


def test_subgraph_keeps_node_attributes():
    karate = fd.sample("karate")
    assert karate.subgraph([33, 0]).node_data["club"].tolist() == ["Mr. Hi", "Officer"]


def test_graph_survives_pickling():
    copy = pickle.loads(pickle.dumps(make_bridged_triangles(3)))
    assert get_graph_signature(copy) == get_graph_signature(make_bridged_triangles(3))
    assert fd.modularity(copy, [0, 0, 0, 1, 1, 1]) == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("name", "node_count", "edge_count"), [("karate", 34, 78), ("les_miserables", 77, 254), ("three_cliques", 12, 21)]
)
def test_sample_has_expected_size(name, node_count, edge_count):
    graph = fd.sample(name)
    assert (graph.n_nodes, graph.n_edges, graph.weighted) == (node_count, edge_count, False)


def test_sample_suggests_close_name():
    with pytest.raises(fd.InputError, match="did you mean 'karate'"):
        fd.sample("karat")


def test_rescaled_keeps_edge_whose_weight_would_underflow():
    weights = fd.as_graph([(0, 1, 1e300), (1, 2, 1e-300), (2, 3, -1e-300)]).rescaled().edges().weights
    assert np.sign(weights).tolist() == [1, 1, -1]
    assert weights.max() <= 1


@pytest.mark.parametrize(("node_count", "arc_count"), [(1, 1), (12, 60), (3000, 200_000)])
@pytest.mark.parametrize("weighted", [False, True])
def test_symmetrized_adds_transpose_and_counts_loop_once(node_count, arc_count, weighted):
    rng = np.random.default_rng(0)
    weights = rng.choice([-1.0, 1, 2], arc_count) if weighted else None
    graph = fd.Graph.from_edges(
        *rng.integers(node_count, size=(2, arc_count)), weights, nodes=range(node_count), directed=True
    )
    arcs = graph.adjacency.toarray()
    expected = arcs + arcs.T - np.diag(arcs.diagonal())
    assert np.array_equal(graph.symmetrized().adjacency.toarray(), expected)
    assert np.array_equal(graph.undirected().adjacency.toarray(), expected if weighted else expected > 0)
    assert graph.undirected().n_edges == np.count_nonzero(np.triu(expected))
