import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fiedler as fd
from tests.support import make_edgeless_graph, make_random_graph

over_graph_types = pytest.mark.parametrize(("directed", "weighted"), list(itertools.product([False, True], repeat=2)))


def build_graph_pair(seed, n=60, m=130, **options):
    """Return a graph with self-loops, dangling and isolated nodes, its igraph copy, and the weight attribute."""
    graph = make_random_graph(seed, n, m, loops=True, **options)
    return graph, graph.to("igraph"), "weight" if graph.weighted else None


@over_graph_types
@pytest.mark.parametrize("damping", [0, 0.5, 0.85, 0.99])
def test_pagerank_matches_igraph(directed, weighted, damping):
    graph, igraph_graph, weights = build_graph_pair(1, directed=directed, weighted=weighted)
    ranks = fd.centrality(graph, "pagerank", damping=damping).values
    assert np.abs(ranks - igraph_graph.pagerank(damping=damping, weights=weights)).sum() < 1e-8


@over_graph_types
def test_pagerank_around_ids_matches_igraph(directed, weighted):
    graph, igraph_graph, weights = build_graph_pair(2, directed=directed, weighted=weighted)
    ranks = fd.centrality(graph, "pagerank", around=[3, 7]).values
    assert np.abs(ranks - igraph_graph.personalized_pagerank(reset_vertices=[3, 7], weights=weights)).sum() < 1e-8


@over_graph_types
def test_pagerank_around_weights_matches_igraph(directed, weighted):
    graph, igraph_graph, weights = build_graph_pair(2, directed=directed, weighted=weighted)
    reset_weights = np.bincount([3, 7, 7, 7], minlength=60)
    ranks = fd.centrality(graph, "pagerank", around={3: 1, 7: 3}).values
    assert (
        np.abs(ranks - igraph_graph.personalized_pagerank(reset=reset_weights.tolist(), weights=weights)).sum() < 1e-8
    )


@pytest.mark.parametrize("is_cycle", [False, True])
def test_pagerank_on_shuffled_path_is_geometric_series(is_cycle):
    order = np.random.default_rng(0).permutation(3000)
    endpoints = (order, np.roll(order, -1)) if is_cycle else (order[:-1], order[1:])
    ranks = fd.centrality(fd.Graph.from_edges(*endpoints, directed=True), around=int(order[0]), damping=0.99).values
    series = 0.99 ** np.arange(3000)
    assert np.abs(ranks[order] - series / series.sum()).sum() < 1e-8


@pytest.mark.parametrize("back_edge_count", [0, 1, 20])
def test_pagerank_on_nearly_acyclic_graph_matches_igraph(back_edge_count):
    rng = np.random.default_rng(0)
    sources = np.repeat(np.arange(1, 500), 3)
    endpoints = rng.permutation(500)[np.stack([sources, rng.integers(sources)])]
    endpoints = np.hstack([endpoints, endpoints[::-1, rng.integers(len(sources), size=back_edge_count)]])
    graph = fd.Graph.from_edges(*endpoints, rng.uniform(1, 5, endpoints.shape[1]), directed=True)
    assert np.abs(fd.centrality(graph).values - graph.to("igraph").pagerank(weights="weight")).sum() < 1e-8


def test_pagerank_on_large_graph_matches_igraph_for_any_thread_count():
    graph, igraph_graph, weights = build_graph_pair(3, 40_000, 300_000, directed=True, weighted=True)
    serial_ranks = fd.Registry(fd.Config(threads=1)).centrality(graph).values
    parallel_ranks = fd.Registry(fd.Config(threads=3)).centrality(graph).values
    assert np.array_equal(serial_ranks, parallel_ranks)
    assert np.abs(serial_ranks - igraph_graph.pagerank(weights=weights)).sum() < 1e-6


def test_pagerank_around_accepts_ids_or_weights(saved):
    graph = fd.as_graph([("a", "b"), ("b", "c"), ("c", "d")]).with_node_data({"flag": {"a": 1}})
    equivalent_inputs = ["a", ["a"], {"a"}, {"a": 2.5}, "flag", pd.Series({"a": 1, "b": 0}), saved("id,w\na,1\n")]
    equivalent_inputs += [pd.Series(["a"]), pd.DataFrame({"node": ["a"]}), pd.Series([True, False], ["a", "c"])]
    expected = nx.pagerank(graph.to("networkx"), personalization={"a": 1}, tol=1e-12, max_iter=1000)
    for around in equivalent_inputs:
        assert fd.centrality(graph, around=around).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("around", "message"),
    [
        ("zz", "not in the graph"),
        ([{0, 1}], "flat"),
        (pd.Series([33, 32]), "ids or weights"),
        ([0, 99], "99"),
        (99, "99"),
        ([], "not all zero"),
        ({0: -1, 1: 2}, "none negative"),
    ],
)
def test_pagerank_rejects_invalid_around(around, message):
    with pytest.raises(fd.InputError, match=message):
        fd.centrality(fd.sample("karate"), around=around)


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_pagerank_around_indicator_array_is_positional(dtype):
    graph = fd.sample("karate")
    indicator = (np.arange(34) == 33).astype(dtype)
    for around in (indicator, indicator.tolist(), pd.Series(indicator)):
        assert fd.centrality(graph, around=around).to_dict() == fd.centrality(graph, around=33).to_dict()


def test_pagerank_without_edges_is_uniform():
    assert fd.centrality(make_edgeless_graph(4)).values.tolist() == [0.25] * 4
