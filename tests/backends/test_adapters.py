import igraph
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import fiedler as fd
from fiedler.backends.igraph_edges import read_igraph_edges
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    get_graph_signature,
    make_random_graph,
    to_edge_dict,
)

GRAPH_OPTIONS = [
    {"directed": directed, "weighted": weighted, "loops": True}
    for directed in (False, True)
    for weighted in (False, True)
]


@pytest.mark.parametrize("backend", ["networkx", "igraph", "scipy"])
@pytest.mark.parametrize("graph_options", GRAPH_OPTIONS)
def test_backend_round_trip_preserves_graph(backend, graph_options):
    graph = make_random_graph(1, 30, 40, **graph_options)
    assert get_graph_signature(fd.as_graph(graph.to(backend))) == get_graph_signature(graph)


@pytest.mark.parametrize("backend", ["networkx", "igraph"])
def test_backend_round_trip_preserves_ids_order_and_attributes(backend):
    ids = [("t", 1), "z", 5, "alone"]
    graph = fd.Graph.from_edges(["z", 5], [5, ("t", 1)], nodes=ids, node_data={"age": [1, None, 3, 4]})
    restored = fd.as_graph(graph.to(backend))
    assert (restored.nodes, restored.node_data["age"].tolist()) == (ids, [1, None, 3, 4])


def test_detect_returns_networkx_ids_in_node_order():
    partition = fd.detect(nx.Graph([(2, 0), (2, 1), ((5, 5), "b")]))
    assert partition.nodes == [2, 0, 1, (5, 5), "b"]
    assert partition.communities == [{0, 1, 2}, {(5, 5), "b"}]


@pytest.mark.parametrize(
    "make_graph",
    [
        nx.Graph,
        nx.MultiGraph,
        igraph.Graph,
        lambda edges: nx.to_numpy_array(nx.Graph(edges), range(6)),
        lambda edges: fd.as_graph(edges).adjacency,
    ],
)
def test_modularity_counts_self_loop_twice_for_every_adapter(make_graph):
    assert fd.modularity(make_graph([*BRIDGED_TRIANGLE_EDGES, (0, 0)]), TRIANGLE_COMMUNITIES) == pytest.approx(47 / 128)


@pytest.mark.parametrize("directed", [False, True])
def test_as_graph_sums_parallel_edges_as_source_library_does(directed):
    edges = [(0, 1), (1, 0), (0, 1), (1, 2), (2, 2), (2, 2)]
    multigraph = (nx.MultiDiGraph if directed else nx.MultiGraph)(edges)
    expected = nx.to_numpy_array(multigraph)
    assert np.array_equal(fd.as_graph(multigraph).adjacency.toarray(), expected)
    assert np.array_equal(fd.as_graph(igraph.Graph(edges, directed=directed)).adjacency.toarray(), expected)


def make_graph_with_two_weights():
    return nx.Graph([(0, 1, {"Weight": 2, "amount": 7}), (1, 2, {"amount": 9})])


def test_as_graph_infers_weight_attribute():
    graph = make_graph_with_two_weights()
    assert sorted(to_edge_dict(fd.as_graph(graph)).values()) == [1, 2]
    assert fd.as_graph(graph).notes == ("1 edge without a weight given weight 1",)


def test_as_graph_applies_weight_argument():
    graph = make_graph_with_two_weights()
    assert sorted(to_edge_dict(fd.as_graph(graph, weight="amount")).values()) == [7, 9]
    assert not fd.as_graph(graph, weight=None).weighted


def test_detect_rejects_unknown_weight():
    graph = make_graph_with_two_weights()
    for source in (graph, igraph.Graph.from_networkx(graph), fd.as_graph(graph)):
        with pytest.raises(fd.InputError, match="unknown weight 'amont'"):
            fd.detect(source, weight="amont")


def test_as_graph_accepts_networkx_view():
    view = nx.path_graph(10).subgraph([7, 3, 4, 8])
    assert set(to_edge_dict(fd.as_graph(view))) == {frozenset({3, 4}), frozenset({7, 8})}


@pytest.mark.parametrize("source", [nx.Graph(), igraph.Graph(), np.zeros((0, 0))], ids=["networkx", "igraph", "numpy"])
def test_as_graph_accepts_empty_graph(source):
    assert fd.as_graph(source).n_nodes == 0


def test_from_igraph_keeps_nodes_with_repeated_names_distinct():
    graph = fd.as_graph(igraph.Graph([(0, 1), (1, 2)], vertex_attrs={"name": ["a", "b", "a"]}))
    assert (graph.nodes, graph.node_data["name"].tolist()) == ([0, 1, 2], ["a", "b", "a"])


def test_from_matrix_sums_duplicates_and_drops_stored_zeros():
    data = np.array([100, 0, 100, 200, 0], np.uint8)
    indices = [1, 2, 1, 0, 0]
    indptr = [0, 3, 4, 5]
    matrix = sparse.csr_array((data, np.array(indices, np.int64), np.array(indptr, np.int64)), shape=(3, 3))
    graph = fd.as_graph(matrix)
    assert get_graph_signature(graph) == ({0, 1, 2}, False, {frozenset({0, 1}): 200})
    assert matrix.indices.tolist() == indices


def test_from_matrix_is_directed_unless_symmetric_up_to_rounding():
    assert fd.as_graph(np.array([[0, 1], [2, 0]])).directed
    assert not fd.as_graph(np.array([[0, 0.1 + 0.2], [0.3, 0]])).directed


@pytest.mark.parametrize(
    ("obj", "message"), [(np.zeros((5, 2)), "from_edges"), (42, "can't make a graph of int"), ({1: [2]}, "dict")]
)
def test_detect_rejects_non_graph_input(obj, message):
    with pytest.raises(fd.InputError, match=message):
        fd.detect(obj)


@pytest.mark.parametrize("graph_class", [nx.Graph, nx.DiGraph])
def test_to_networkx_matches_graph_built_edge_by_edge(graph_class):
    expected = graph_class([("b", "a", {"weight": 2.0}), ("a", "c", {"weight": 3.0}), ("c", "c", {"weight": 1.0})])
    converted = fd.as_graph(expected).to("networkx")
    for graph in (expected, converted):
        graph.edges["a", "c"]["seen"] = True
        graph.remove_edge("b", "a")
    assert converted.adj == expected.adj
    assert getattr(converted, "pred", None) == getattr(expected, "pred", None)


@pytest.mark.parametrize("version", [igraph.__igraph_version__, "2.0.0"])
@pytest.mark.parametrize("directed", [False, True])
def test_read_igraph_edges_matches_edge_list_for_any_version(monkeypatch, version, directed):
    source = igraph.Graph(300, np.random.default_rng(0).integers(300, size=(900, 2)).tolist(), directed)
    source.delete_edges(range(0, 900, 3))
    source.add_edges([(7, 7), (299, 0)])
    expected_edges = source.get_edgelist()
    monkeypatch.setattr(igraph, "__igraph_version__", version)
    if version.startswith("1."):
        monkeypatch.setattr(igraph.Graph, "get_edgelist", None)
    sources, targets, _ = read_igraph_edges(source)
    del source
    assert list(zip(sources, targets, strict=True)) == expected_edges


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        pytest.param([1, 2, 0], [2.0, 3.0, 7.0], id="canonical"),
        pytest.param([2, 1, 0], [2.0, 3.0, 7.0], id="unsorted"),
        pytest.param([1, 1, 0], [2.0, 3.0, 7.0], id="repeated"),
        pytest.param([1, 2, 0], [2.0, 0.0, 7.0], id="zero"),
    ],
)
def test_from_matrix_copies_and_validates_csr_arrays(columns, values):
    matrix = sparse.csr_array((values, columns, [0, 2, 3, 3]), shape=(3, 3))
    dense = matrix.toarray()
    matrix.has_canonical_format = True
    graph = fd.as_graph(matrix)
    matrix.data[:] = 9
    matrix.indices[:] = 0
    assert graph.n_edges == np.count_nonzero(dense)
    assert graph.csr.indices.tolist() == np.nonzero(dense)[1].tolist()
    assert graph.adjacency.toarray().tolist() == dense.tolist()
