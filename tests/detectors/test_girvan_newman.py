"""Girvan-Newman on each backend, against published results."""

import networkx as nx
import pytest

import fiedler as fd
from tests.support import TRIANGLE_COMMUNITIES, make_random_graph, read_real_graph

DISJOINT_TRIANGLES = [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)]
parametrize_backends = pytest.mark.parametrize("backend", ["native", "igraph", "networkx"])


def run_girvan_newman(graph, **params):
    return fd.detect(graph, "girvan_newman", **params)


@parametrize_backends
def test_girvan_newman_matches_karate_levels(backend):
    partition = run_girvan_newman(fd.sample("karate"), backend=backend)
    assert partition.n_communities == 5
    assert partition.hierarchy.modularities[:6] == pytest.approx([0, 0.3600, 0.3488, 0.3632, 0.4013, 0.3925], abs=5e-5)
    assert fd.modularity(nx.karate_club_graph(), partition) == pytest.approx(0.3850, abs=5e-5)


@parametrize_backends
def test_girvan_newman_matches_weighted_karate(backend):
    partition = run_girvan_newman(nx.karate_club_graph(), backend=backend)
    assert (partition.n_communities, partition.modularity) == (7, pytest.approx(0.413579, abs=5e-7))


@parametrize_backends
def test_girvan_newman_cuts_light_edges(backend):
    ring = [(node, (node + 1) % 6, weight) for node, weight in enumerate([10, 10, 1, 10, 10, 1])]
    partition = run_girvan_newman(ring, backend=backend)
    assert (partition.communities, partition.modularity) == (TRIANGLE_COMMUNITIES, pytest.approx(19 / 42))


@parametrize_backends
def test_girvan_newman_hierarchy_starts_at_components(backend):
    first_level = run_girvan_newman(DISJOINT_TRIANGLES, backend=backend).hierarchy[0]
    assert first_level.communities == TRIANGLE_COMMUNITIES
    assert first_level.modularity == pytest.approx(1 / 2)


@parametrize_backends
def test_girvan_newman_rejects_k_below_component_count(backend):
    with pytest.raises(fd.ParameterError, match="largest_component"):
        run_girvan_newman(DISJOINT_TRIANGLES, backend=backend, k=1)


@parametrize_backends
def test_girvan_newman_stops_at_k(backend):
    karate = fd.sample("karate")
    assert (
        run_girvan_newman(karate, backend=backend, k=3).communities
        == run_girvan_newman(karate).hierarchy.cut(3).communities
    )


@parametrize_backends
def test_girvan_newman_rejects_k_above_node_count(backend):
    with pytest.raises(fd.ParameterError, match="at most the number of nodes"):
        run_girvan_newman(fd.sample("karate"), backend=backend, k=35)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_girvan_newman_matches_igraph_recomputation(seed, directed):
    graph = make_random_graph(seed, 40, 90, directed=directed, weighted=True, loops=True)
    native_levels, igraph_levels = (
        run_girvan_newman(graph, backend=backend).hierarchy for backend in ("native", "igraph")
    )
    assert [level.communities for level in native_levels] == [level.communities for level in igraph_levels]


def test_girvan_newman_rejects_large_graph():
    with pytest.raises(fd.LimitError, match=r"use leiden, or raise max_edges"):
        run_girvan_newman(make_random_graph(0, 10_000, 30_000))


@pytest.mark.parametrize(
    ("name", "modularity", "n_communities"),
    [
        ("dolphins.gml", 0.519382, 5),
        ("football.gml", 0.599629, 10),
        ("polbooks.gml", 0.516801, 5),
        ("lesmis.gml", 0.538068, 11),
        ("jazz.net", 0.405099, 39),
    ],
)
def test_girvan_newman_matches_published_modularity(name, modularity, n_communities):
    partition = run_girvan_newman(read_real_graph(name, weight=None))
    assert (partition.modularity, partition.n_communities) == (pytest.approx(modularity, abs=5e-7), n_communities)
