"""Leiden with constraints on the number of communities and on their sizes."""

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import (
    compute_dense_modularity,
    enumerate_partitions,
    has_same_communities,
    make_planted_partition,
    make_random_graph,
    read_real_graph,
)


def meets_bounds(graph, groups, n_communities=None, min_size=None, max_size=None):
    """Return whether ``groups`` are connected and within the bounds, with each undersized component as one group."""
    nx_graph = graph.undirected().to("networkx")
    min_size = min_size or 1
    max_size = max_size or graph.n_nodes
    small_components = [component for component in nx.connected_components(nx_graph) if len(component) < min_size]
    if n_communities and len(groups) != n_communities:
        return False
    if not all(component in groups for component in small_components):
        return False
    if not all(group in small_components or min_size <= len(group) <= max_size for group in groups):
        return False
    return all(nx.is_connected(nx_graph.subgraph(group)) for group in groups)


def draw_bounds(rng, n_nodes):
    min_size = int(rng.integers(1, max(n_nodes // 3, 2) + 1))
    bounds = {"n_communities": int(rng.integers(1, n_nodes // 2 + 1)), "min_size": min_size}
    bounds["max_size"] = min_size + int(rng.integers(n_nodes // 2))
    return {name: value for name, value in bounds.items() if rng.random() < 0.65}


def list_connected_partitions(nx_graph):
    """Return every partition of ``nx_graph`` whose groups are all connected."""
    partitions = [
        [frozenset(np.flatnonzero(np.array(labels) == label).tolist()) for label in set(labels)]
        for labels in enumerate_partitions(len(nx_graph))
    ]
    distinct_groups = {group for groups in partitions for group in groups}
    connected_groups = {group for group in distinct_groups if nx.is_connected(nx_graph.subgraph(group))}
    return [groups for groups in partitions if connected_groups.issuperset(groups)]


@pytest.mark.parametrize("seed", range(40))
def test_leiden_meets_bounds_exactly_when_feasible(seed):
    rng = np.random.default_rng(seed)
    graph = make_random_graph(seed, 7, 6 + seed % 6, directed=seed % 3 == 0, weighted=seed % 2, loops=seed % 5 == 0)
    nx_graph = graph.undirected().to("networkx")
    partitions = list_connected_partitions(nx_graph)
    component_sizes = sorted(map(len, nx.connected_components(nx_graph)))
    for _ in range(6):
        bounds = draw_bounds(rng, 7)
        k = bounds.get("n_communities")
        min_size = bounds.get("min_size", 1)
        max_size = bounds.get("max_size", 7)
        exempt_sizes = [size for size in component_sizes if size < min_size]
        is_feasible = any(
            sorted(len(group) for group in groups if not min_size <= len(group) <= max_size) == exempt_sizes
            for groups in partitions
            if k is None or len(groups) == k
        )
        if is_feasible:
            assert meets_bounds(graph, fd.detect(graph, **bounds).communities, **bounds), bounds
        else:
            with pytest.raises(fd.ParameterError):
                fd.detect(graph, **bounds)


@pytest.mark.parametrize("seed", range(12))
def test_leiden_meets_bounds_on_larger_graphs(seed):
    graph = make_random_graph(seed, 300, 1200, directed=seed % 2, weighted=seed % 3, loops=True).largest_component()
    objective = {"objective": "cpm", "resolution": 0.2} if seed % 4 == 0 else {}
    k = 2 + 3 * seed
    for bounds in ({"n_communities": k}, {"min_size": 5 + seed, "max_size": 15 + 2 * seed}, {"max_size": 1 + seed}):
        assert meets_bounds(graph, fd.detect(graph, **bounds, **objective).communities, **bounds)
    bounds = {"n_communities": k, "min_size": graph.n_nodes // k - 1, "max_size": graph.n_nodes // k + 2}
    assert meets_bounds(graph, fd.detect(graph, **bounds, **objective).communities, **bounds)


@pytest.mark.parametrize(
    "graph", [nx.path_graph(120), nx.cycle_graph(120), nx.grid_2d_graph(10, 12), nx.complete_graph(40)]
)
@pytest.mark.parametrize("is_count_fixed", [False, True])
def test_leiden_finds_equal_sizes(graph, is_count_fixed):
    bounds = {"min_size": 10, "max_size": 10} | ({"n_communities": len(graph) // 10} if is_count_fixed else {})
    assert meets_bounds(fd.as_graph(graph), fd.detect(graph, **bounds).communities, **bounds)


@pytest.mark.parametrize("bounds", [{"n_communities": 30}, {"max_size": 5}, {"min_size": 4, "max_size": 9}])
def test_leiden_with_bounds_resolves_small_cliques(bounds):
    ring = nx.ring_of_cliques(30, 5)
    assert fd.detect(ring).n_communities < 30
    assert has_same_communities(
        fd.detect(ring, **bounds).communities, [set(range(start, start + 5)) for start in range(0, 150, 5)]
    )


@pytest.mark.parametrize("bounds", [{"n_communities": 3}, {"min_size": 60}])
def test_leiden_with_bounds_merges_planted_communities(bounds):
    graph, planted_labels = make_planted_partition(9, 30, internal_degree=14, noise_degree=1)
    partition = fd.detect(graph, **bounds)
    assert meets_bounds(graph, partition.communities, **bounds)
    assert len(set(zip(planted_labels.tolist(), partition.labels.tolist(), strict=True))) == 9


@pytest.mark.parametrize("seed", range(6))
def test_leiden_with_two_communities_matches_brute_force(seed):
    graph = make_random_graph(seed, 8, 14, weighted=True).largest_component()
    n_nodes = graph.n_nodes
    bisections = [np.array([bits >> node & 1 for node in range(n_nodes)]) for bits in range(1, 2 ** (n_nodes - 1))]
    connected_bisections = [
        labels for labels in bisections if meets_bounds(graph, fd.Partition(graph, labels).communities)
    ]
    optimum = max(compute_dense_modularity(graph, labels) for labels in connected_bisections)
    assert fd.detect(graph, n_communities=2).modularity == pytest.approx(optimum, abs=0.01)


@pytest.mark.parametrize(
    "name", ["karate.gml", "dolphins.gml", "football.gml", "polbooks.gml", "power.gml", "jazz.net"]
)
def test_leiden_with_k_communities_is_no_worse_than_spectral(name):
    graph = read_real_graph(name).largest_component()
    for k in (2, 3, 5, 12):
        assert fd.detect(graph, n_communities=k).modularity >= fd.detect(graph, "spectral", k=k).modularity - 1e-9


def test_leiden_keeps_and_counts_small_components():
    graph = nx.disjoint_union_all([nx.ring_of_cliques(4, 4), nx.path_graph(5), nx.empty_graph(2)])
    partition = fd.detect(graph, min_size=6)
    assert partition.sizes.tolist() == [8, 8, 5, 1, 1]
    assert partition.details == {"small_components": 3}


def test_leiden_meets_max_size_with_any_thread_count():
    graph = make_planted_partition(40, 500, internal_degree=12, noise_degree=3)[0]
    serial, parallel = (fd.Registry(fd.Config(threads=n_threads)).detect(graph, max_size=100) for n_threads in (1, 3))
    assert serial.sizes.max() <= 100
    assert np.array_equal(serial.labels, parallel.labels)


@pytest.mark.parametrize(
    ("graph", "bounds", "reason"),
    [
        (nx.path_graph(9), {"min_size": 5, "max_size": 4}, "min_size=5 is above max_size=4"),
        (nx.path_graph(9), {"min_size": 4, "max_size": 4}, "component of 9 nodes can't be divided"),
        (nx.path_graph(9), {"n_communities": 2, "max_size": 4}, "needs 3 communities"),
        (nx.path_graph(9), {"n_communities": 3, "min_size": 4}, "at most 2 communities"),
        (nx.path_graph(9), {"n_communities": 10}, "has 9 nodes"),
        (nx.empty_graph(3), {"n_communities": 2}, "has 3 connected components"),
        (nx.star_graph(11), {"min_size": 2, "max_size": 6}, "11 neighbours of degree 1"),
        (nx.star_graph(11), {"min_size": 2, "n_communities": 2}, "found no way"),
    ],
)
def test_leiden_rejects_infeasible_bounds(graph, bounds, reason):
    with pytest.raises(fd.ParameterError, match=reason):
        fd.detect(graph, **bounds)


def test_leiden_meets_bounds_with_initial_or_best_effort():
    karate = fd.sample("karate")
    for params in ({"initial": "club"}, {"effort": "best"}):
        assert meets_bounds(karate, fd.detect(karate, min_size=4, max_size=9, **params).communities, None, 4, 9)


def test_leiden_rejects_bounds_on_igraph():
    with pytest.raises(fd.UnsupportedError, match="max_size=3 is native only"):
        fd.detect(fd.sample("karate"), max_size=3, backend="igraph")


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_detect_per_component_uses_separate_null_models(method):
    graph = nx.disjoint_union(nx.barbell_graph(3, 0), nx.complete_graph(30))
    assert fd.detect(graph, method).sizes.tolist() == [30, 6]
    assert fd.detect(graph, method, per_component=True).sizes.tolist() == [30, 3, 3]
