"""Infomap, label propagation, ego-splitting and clique percolation, against their definitions and other libraries."""

import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy

import fiedler as fd
from tests.support import (
    enumerate_partitions,
    has_same_communities,
    make_planted_partition,
    make_random_graph,
    to_dense_adjacency,
)

SIGNED_ARCS = [(0, 1, -1), (1, 2, 2), (2, 0, 3), (1, 3, 1), (3, 2, 1), (3, 3, 1), (3, 4, 1)]


@pytest.mark.parametrize("method", ["infomap", "label_propagation", "louvain"])
def test_detect_recovers_planted_groups(method):
    graph, planted_labels = make_planted_partition(6, 80, internal_degree=20, noise_degree=1)
    assert fd.compare(fd.detect(graph, method), planted_labels).ari > 0.98


@pytest.mark.parametrize("method", ["infomap", "label_propagation", "ego_splitting"])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_detect_uses_weights_at_any_scale(method, scale):
    edges = [(u, v, scale * (50 if u // 4 == v // 4 else 1)) for u, v in nx.complete_graph(8).edges]
    assert has_same_communities(fd.detect(edges, method).communities, [{0, 1, 2, 3}, {4, 5, 6, 7}])


def test_clique_percolation_ignores_weights_direction_and_loops():
    result = fd.detect(fd.as_graph(SIGNED_ARCS, directed=True), "clique_percolation")
    assert result.communities == [{0, 1, 2, 3}]
    assert result.to_dict()[4] == []


def test_clique_percolation_limit_error_suggests_ego_splitting():
    with pytest.raises(fd.LimitError, match="ego_splitting"):
        fd.detect(fd.as_graph(SIGNED_ARCS, directed=True), "clique_percolation", max_cliques=1)


def test_ego_splitting_creates_one_persona_per_ego_component():
    graph = nx.compose(make_random_graph(0, 300, 2500).to("networkx"), nx.star_graph(250))
    expected = sum(max(nx.number_connected_components(graph.subgraph(graph[node])), 1) for node in graph)
    assert fd.detect(graph, "ego_splitting").details["personas"] == expected


def test_ego_splitting_finds_overlapping_cliques():
    cells = np.arange(49).reshape(7, 7)
    groups = [set(line.tolist()) for line in (*cells, *cells.T)]
    rook_graph = nx.compose_all([nx.complete_graph(group) for group in groups])
    assert has_same_communities(fd.detect(rook_graph, "ego_splitting").communities, groups)


def compute_map_equation(graph, labels):
    """Return the codelength from its definition, with the walk's stationary distribution solved exactly."""
    matrix = to_dense_adjacency(graph)
    if graph.directed:
        out_strengths = matrix.sum(1)
        transitions = matrix / np.where(out_strengths > 0, out_strengths, 1)[:, None]
        matrix = np.linalg.solve(np.eye(len(matrix)) - 0.85 * transitions.T, out_strengths)[:, None] * transitions
    flow = matrix / matrix.sum()
    n_modules = max(labels) + 1
    indicators = np.eye(n_modules)[labels]
    module_flow = indicators.T @ flow @ indicators * (1 - np.eye(n_modules))
    codebooks = [module_flow.sum(0)]
    for indicator, exit_flow in zip(indicators.T, module_flow.sum(1), strict=True):
        codebooks.append(np.append(flow.sum(0) * indicator, exit_flow))
    return sum(codebook.sum() * entropy(codebook, base=2) for codebook in codebooks if codebook.any())


@pytest.mark.parametrize(("backend", "directed"), [("native", False), ("native", True), ("igraph", False)])
@pytest.mark.parametrize("seed", range(4))
def test_infomap_reaches_brute_force_optimum(backend, directed, seed):
    graph = make_random_graph(seed, 7, 11, directed=directed, weighted=True, loops=True)
    result = fd.detect(graph, "infomap", backend=backend, trials=10)
    assert result.details["codelength"] == pytest.approx(compute_map_equation(graph, result.labels))
    assert result.details["codelength"] == pytest.approx(
        min(compute_map_equation(graph, labels) for labels in enumerate_partitions(7))
    )


@pytest.mark.parametrize("graph", [nx.grid_2d_graph(30, 30), nx.powerlaw_cluster_graph(1000, 3, 0.5, seed=0)])
def test_infomap_codelength_is_close_to_igraph(graph):
    native_bits, igraph_bits = (
        fd.detect(graph, "infomap", backend=name).details["codelength"] for name in ("native", "igraph")
    )
    assert native_bits < igraph_bits * 1.005


def test_infomap_rejects_directed_graph_on_igraph():
    with pytest.raises(fd.UnsupportedError, match="can't use direction"):
        fd.detect(make_random_graph(0, directed=True), "infomap", backend="igraph")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_label_propagation_ends_with_dominant_labels(weighted, seed):
    graph = make_random_graph(seed, 300, 450, weighted=weighted, loops=True)
    labels = fd.detect(graph, "label_propagation", seed=seed).labels
    label_weights = to_dense_adjacency(graph) @ np.eye(labels.max() + 1)[labels]
    assert label_weights[np.arange(300), labels] == pytest.approx(label_weights.max(axis=1))
    assert 10 < labels.max() < 200


@pytest.mark.parametrize("backend", ["native", "networkx"])
@pytest.mark.parametrize("k", [2, 3, 4, 5, 30])
def test_clique_percolation_matches_networkx(backend, k):
    graph = nx.compose(nx.powerlaw_cluster_graph(200, 5, 0.6, seed=k), nx.windmill_graph(10, 4))
    result = fd.detect(graph, "clique_percolation", k=k, backend=backend)
    assert has_same_communities(result.communities, nx.community.k_clique_communities(graph, k))


def test_clique_percolation_handles_complete_graph():
    assert fd.detect(nx.complete_graph(400), "clique_percolation", k=5).communities == [set(range(400))]


def test_clique_percolation_matches_networkx_on_dense_graph():
    dense_graph = nx.gnp_random_graph(40, 0.6, seed=0)
    expected = list(nx.community.k_clique_communities(dense_graph, 7))
    assert len(expected) > 1
    assert has_same_communities(fd.detect(dense_graph, "clique_percolation", k=7).communities, expected)


def test_clique_percolation_stops_at_max_cliques():
    with pytest.raises(fd.LimitError, match="over 1,000 cliques"):  # There are 3^30 maximal cliques.
        fd.detect(nx.complete_multipartite_graph(*[3] * 30), "clique_percolation", max_cliques=1000)
