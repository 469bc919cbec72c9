"""Leiden and Louvain, against brute force and the best known modularities."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fiedler as fd
from tests.strategies import draw_graph
from tests.support import (
    DIRECTED_CYCLE_EDGES,
    compute_dense_modularity,
    enumerate_partitions,
    make_planted_partition,
    make_random_graph,
    read_real_graph,
)

TIED_GAIN_EDGES = [(0, 3), (0, 4), (1, 3), (1, 4), (1, 6), (2, 6), (3, 4), (3, 5), (3, 6), (4, 5)]
parametrize_backends = pytest.mark.parametrize("backend", ["native", "igraph"])


@parametrize_backends
@pytest.mark.parametrize("directed", [False, True])
def test_leiden_usually_reaches_brute_force_optimum(backend, directed):
    partitions = enumerate_partitions(6)
    gaps = []
    for seed in range(40):
        graph = make_random_graph(seed, 6, 9, directed=directed, weighted=seed % 2 == 0, loops=True)
        optimum = max(compute_dense_modularity(graph, labels, 1.2) for labels in partitions)
        gaps.append(
            optimum - compute_dense_modularity(graph, fd.detect(graph, backend=backend, resolution=1.2).labels, 1.2)
        )
    assert np.mean(np.array(gaps) < 1e-9) >= 0.85
    assert max(gaps) < 0.1


@parametrize_backends
def test_leiden_terminates_with_tied_gains(backend):
    assert max(fd.detect(TIED_GAIN_EDGES, backend=backend, seed=seed).modularity for seed in range(5)) == pytest.approx(
        31 / 200
    )


@settings(max_examples=1000)
@given(draw_graph(max_node_count=9), st.integers(0, 2000))
def test_leiden_is_no_worse_than_one_community(graph, seed):
    assert fd.detect(graph, seed=seed).modularity >= -1e-12


@parametrize_backends
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(300, 500), (6000, 14_000)])
def test_leiden_returns_connected_communities(backend, n_nodes, n_edges):
    for seed in range(3):
        graph = make_random_graph(seed, n_nodes, n_edges, weighted=seed == 1, directed=seed == 2)
        nx_graph = graph.undirected().to("networkx")
        assert all(nx.is_connected(nx_graph.subgraph(group)) for group in fd.detect(graph, backend=backend).communities)


@parametrize_backends
def test_leiden_uses_direction(backend):
    assert fd.detect(fd.as_graph(DIRECTED_CYCLE_EDGES, directed=True), backend=backend).modularity == pytest.approx(
        2 / 9
    )


@parametrize_backends
def test_leiden_resolution_spans_components_to_singletons(backend):
    counts = [
        fd.detect(fd.sample("karate"), backend=backend, resolution=resolution).n_communities
        for resolution in (0, 1, 200)
    ]
    assert counts == [1, 4, 34]


def test_leiden_reaches_planted_modularity():
    graph, planted_labels = make_planted_partition(20, 500)
    assert fd.detect(graph).modularity >= fd.modularity(graph, planted_labels) - 1e-9


def test_leiden_reaches_known_modularity_on_router_graph():
    assert fd.detect(read_real_graph("tech-RL-caida.edges.gz")).modularity >= 0.865


def compute_cpm_quality(graph, labels, resolution):
    is_same_community = np.equal.outer(labels, labels) & ~np.eye(len(labels), dtype=bool)
    return ((graph.adjacency.toarray() - resolution) * is_same_community).sum()


@parametrize_backends
@pytest.mark.parametrize("directed", [False, True])
def test_leiden_cpm_usually_reaches_brute_force_optimum(backend, directed):
    partitions = enumerate_partitions(6)
    optimum_count = 0
    for seed in range(30):
        graph = make_random_graph(seed, 6, 10, directed=directed, weighted=True, loops=True)
        partition = fd.detect(graph, backend=backend, objective="cpm", resolution=0.9)
        optimum = max(compute_cpm_quality(graph, labels, 0.9) for labels in partitions)
        if compute_cpm_quality(graph, partition.labels, 0.9) >= optimum - 1e-9:
            optimum_count += 1
    assert optimum_count >= 24


@parametrize_backends
@pytest.mark.parametrize("scale", [1, 1e-20])
def test_leiden_cpm_resolves_small_cliques(backend, scale):
    ring = [(u, v, scale) for u, v in nx.ring_of_cliques(40, 4).edges]
    assert fd.detect(ring, backend=backend).n_communities < 40
    assert fd.detect(ring, backend=backend, objective="cpm", resolution=0.3 * scale).n_communities == 40


@parametrize_backends
def test_leiden_keeps_optimal_initial_partition(backend):
    ring = nx.cycle_graph([f"n{i}" for i in range(16)])
    for shift in range(4):
        initial = {f"n{i}": (i + shift) % 16 // 4 for i in reversed(range(16))}
        assert fd.compare(fd.detect(ring, initial=initial, backend=backend), initial).ari == 1


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_detect_hierarchy_refines_result(method):
    partition = fd.detect(make_random_graph(0, 3000, 9000), method)
    levels = partition.hierarchy
    assert len(levels) > 2
    assert levels[0].communities == partition.communities
    for coarse, fine in pairwise(levels):
        assert len(set(zip(coarse.labels, fine.labels, strict=True))) == fine.n_communities > coarse.n_communities
    assert levels.modularities == pytest.approx([level.modularity for level in levels])


def test_louvain_on_networkx_terminates_with_tied_gains():
    graphs = [TIED_GAIN_EDGES] * 100 + [make_random_graph(seed, 7, 11, directed=seed % 2) for seed in range(1000)]
    assert all(
        fd.detect(graph, "louvain", backend="networkx", seed=seed).modularity > -1e-9
        for seed, graph in enumerate(graphs)
    )


def test_leiden_best_effort_reaches_karate_optimum():
    assert fd.detect(fd.sample("karate"), effort="best").modularity == pytest.approx(0.419790, abs=5e-7)


@pytest.fixture(scope="module")
def best_effort_partition():
    return fd.Registry(fd.Config(threads=1)).detect(make_random_graph(0, 150, 400), effort="best")


def test_leiden_best_effort_is_independent_of_thread_count(best_effort_partition):
    partition = fd.Registry(fd.Config(threads=2)).detect(make_random_graph(0, 150, 400), effort="best")
    assert partition.to_dict() == best_effort_partition.to_dict()


def test_leiden_best_effort_is_no_worse_than_many_normal_runs(best_effort_partition):
    graph = make_random_graph(0, 150, 400)
    assert best_effort_partition.modularity >= max(fd.detect(graph, seed=seed).modularity for seed in range(50))


@pytest.mark.parametrize(
    ("name", "modularity"),
    [
        ("dolphins.gml", 0.528519),
        ("football.gml", 0.604570),
        ("polbooks.gml", 0.527237),
        ("lesmis.gml", 0.560008),
        ("jazz.net", 0.445144),
    ],
)
def test_leiden_best_effort_matches_best_known_modularity(name, modularity):
    assert fd.detect(read_real_graph(name, weight=None), effort="best").modularity == pytest.approx(
        modularity, abs=5e-7
    )


@pytest.mark.parametrize("run_budget", [0, 1, 3, 9])
def test_leiden_best_effort_stays_within_work_budget(run_budget, monkeypatch):
    graph = fd.sample("karate")
    reports = []
    monkeypatch.setattr("fiedler_plugins.modularity.leiden.memetic._WORK_BUDGET", (run_budget + 0.5) * (34 + 2 * 78))
    with fd.control(progress=reports.append):
        assert fd.detect(graph, effort="best").modularity > 0.41
    run_count = max((report.done for report in reports if report.task == "breeding partitions"), default=0)
    assert run_budget - 1 <= run_count <= run_budget


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("objective", ["modularity", "cpm"])
def test_leiden_leaves_no_improving_merge(directed, objective):
    graphs = [fd.as_graph(nx.barabasi_albert_graph(30, 2, seed=seed), directed=directed) for seed in range(60)]
    for graph in [*graphs, make_random_graph(0, 3000, 5000, directed=directed, weighted=True)]:
        partition = fd.detect(graph, objective=objective, resolution=0.1 if objective == "cpm" else 1)
        indicators = np.eye(partition.n_communities)[partition.labels]
        block_weights = indicators.T @ (graph.adjacency @ indicators)
        null_weights = np.outer(block_weights.sum(1), block_weights.sum(0)) / block_weights.sum()
        gains = block_weights - (
            0.1 * np.outer(partition.sizes, partition.sizes) if objective == "cpm" else null_weights
        )
        assert np.triu(gains + gains.T, 1).max() < 1e-9
