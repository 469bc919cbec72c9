"""The detectors that call igraph or networkx."""

import igraph
import networkx as nx
import pytest

import fiedler as fd
from tests.support import compute_dense_modularity, has_same_communities, make_random_graph

METHODS = ["walktrap", "fast_greedy", "leading_eigenvector"]


@pytest.mark.parametrize("method", METHODS)
def test_detector_recovers_chain_of_cliques(method):
    graph = nx.disjoint_union_all([nx.complete_graph(6)] * 4)
    graph.add_edges_from([(5, 6), (11, 12), (17, 18)])
    assert has_same_communities(
        fd.detect(graph, method).communities, [range(start, start + 6) for start in range(0, 24, 6)]
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_detector_follows_weights_at_any_scale(method, scale):
    edges = [(u, v, scale * (20 if u % 2 == v % 2 else 1)) for u, v in nx.complete_graph(10).edges]
    assert has_same_communities(fd.detect(edges, method).communities, [range(0, 10, 2), range(1, 10, 2)])


@pytest.mark.parametrize("method", METHODS)
def test_detector_separates_components_and_isolated_nodes(method):
    graph = fd.Graph.from_edges([0, 1, 2, 3, 4, 5, 6], [1, 2, 0, 4, 5, 3, 6], [1.0] * 7, nodes=range(8))
    assert fd.detect(graph, method).communities == [{0, 1, 2}, {3, 4, 5}, {6}, {7}]


@pytest.mark.parametrize(
    ("method", "run_igraph"),
    [
        ("walktrap", lambda graph: graph.community_walktrap().as_clustering()),
        ("fast_greedy", lambda graph: graph.community_fastgreedy().as_clustering()),
        ("leading_eigenvector", lambda graph: graph.community_leading_eigenvector()),
    ],
)
def test_detector_matches_igraph_on_karate(method, run_igraph):
    graph = igraph.Graph.Famous("Zachary")
    assert has_same_communities(fd.detect(graph, method).communities, run_igraph(graph))


@pytest.mark.parametrize("method", ["walktrap", "fast_greedy"])
def test_detector_cuts_hierarchy_at_k(method):
    assert fd.detect(fd.sample("karate"), method, k=7).n_communities == 7


def test_leading_eigenvector_backends_agree_on_large_graph():
    graph = fd.generate("lfr", n=700, mu=0.2, seed=0)
    native, other = (fd.detect(graph, "leading_eigenvector", backend=backend) for backend in ("native", "igraph"))
    assert fd.compare(native, other).nmi > 0.98


def test_leading_eigenvector_does_not_divide_small_cliques():
    graph = nx.disjoint_union_all(nx.complete_graph(size) for size in [*range(2, 9)] * 10)
    assert has_same_communities(fd.detect(graph, "leading_eigenvector").communities, nx.connected_components(graph))


def test_leading_eigenvector_stops_at_max_communities():
    assert fd.detect(fd.sample("karate"), "leading_eigenvector", max_communities=2).n_communities == 2


@pytest.mark.parametrize("seed", range(5))
def test_fast_greedy_backends_agree_on_weighted_graph_with_loops(seed):
    graph = make_random_graph(seed, 30, 70, weighted=True, loops=True)
    partitions = [fd.detect(graph, "fast_greedy", backend=backend) for backend in ("igraph", "networkx")]
    first, second = (compute_dense_modularity(graph, partition.labels) for partition in partitions)
    assert first == pytest.approx(second)


def test_walktrap_rejects_graph_beyond_memory_limit():
    registry = fd.Registry(fd.Config(limits={"memory": "20MB"}))
    with pytest.raises(fd.LimitError, match="walktrap on 3,000 nodes"):
        registry.detect(fd.generate("lfr", n=3000, mu=0.3, seed=0), "walktrap")
