"""Spectral clustering, against closed forms and planted partitions."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import fiedler as fd
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    CLIQUE_COMMUNITIES,
    DIRECTED_CYCLE_EDGES,
    TRIANGLE_COMMUNITIES,
    has_same_communities,
    load_citation_dataset,
    make_planted_partition,
    read_real_graph,
)

parametrize_laplacians = pytest.mark.parametrize("laplacian", ["regularized", "normalized", "unnormalized"])


def run_spectral(graph, **params):
    return fd.detect(graph, "spectral", **params)


@parametrize_laplacians
@pytest.mark.parametrize("choose_k", ["modularity", "eigengap", "silhouette"])
def test_spectral_finds_three_cliques_with_each_criterion(choose_k, laplacian):
    partition = run_spectral(fd.sample("three_cliques"), choose_k=choose_k, laplacian=laplacian)
    assert has_same_communities(partition.communities, CLIQUE_COMMUNITIES)
    assert max(partition.details["scores"], key=partition.details["scores"].get) == partition.details["k"] == 3


def test_spectral_reports_eigenvalues_and_scores():
    cliques = fd.sample("three_cliques")
    details = run_spectral(cliques, choose_k="eigengap", laplacian="unnormalized").details
    assert details["eigenvalues"][:4] == pytest.approx([0, 0.5505, 0.5505, 4], abs=1e-4)
    assert details["scores"][3] == pytest.approx(4 - 0.5505, abs=1e-4)
    assert run_spectral(cliques).details["scores"][3] == pytest.approx(11 / 21)


@parametrize_laplacians
def test_spectral_sign_assignment_matches_fiedler_vector(laplacian):
    karate = fd.sample("karate")
    signs = fd.fiedler_vector(karate, laplacian=laplacian) > 0
    assert adjusted_rand_score(run_spectral(karate, assign="sign", laplacian=laplacian).labels, signs) == 1
    assert adjusted_rand_score(signs, karate.node_data["club"]) > 0.75


@parametrize_laplacians
def test_spectral_puts_isolated_node_in_separate_group(laplacian):
    graph = fd.Graph.from_edges(*zip(*BRIDGED_TRIANGLE_EDGES, strict=True), nodes=range(7))
    assert run_spectral(graph, k=3, laplacian=laplacian).communities == [*TRIANGLE_COMMUNITIES, {6}]


def add_ten_triangles(graph):
    return nx.disjoint_union_all([graph.to("networkx"), *[nx.complete_graph(3)] * 10])


def test_spectral_merges_minor_components_for_fixed_k():
    graph, planted_labels = make_planted_partition(3, 200)
    partition = run_spectral(add_ten_triangles(graph), k=3)
    assert partition.n_communities == 3
    assert adjusted_rand_score(partition.labels[:600], planted_labels) == 1


def test_spectral_keeps_minor_components_separate_for_auto_k():
    graph, _ = make_planted_partition(3, 200)
    assert run_spectral(add_ten_triangles(graph)).n_communities == 13


@pytest.mark.parametrize(
    "graph", [nx.complete_graph(9), nx.star_graph(8), nx.empty_graph(9), nx.disjoint_union_all([nx.path_graph(3)] * 3)]
)
def test_spectral_returns_exactly_k_groups(graph):
    assert [run_spectral(graph, k=k).n_communities for k in range(1, 10)] == list(range(1, 10))


@parametrize_laplacians
def test_spectral_recovers_planted_groups_with_sparse_solver(laplacian):
    graph, planted_labels = make_planted_partition(5, 400, internal_degree=24)
    assert adjusted_rand_score(run_spectral(graph, k=5, laplacian=laplacian).labels, planted_labels) > 0.99


@pytest.mark.parametrize("k", [2, 3, 7, 13, 29, 50])
def test_spectral_auto_finds_planted_k(k):
    assert run_spectral(make_planted_partition(k, 100, internal_degree=16)[0]).n_communities == k


def test_spectral_records_symmetrization():
    assert "A + A^T" in run_spectral(fd.as_graph(DIRECTED_CYCLE_EDGES, directed=True), k=2).provenance.view


@pytest.mark.parametrize(
    ("params", "message"),
    [({"k": 7}, "at most the number of nodes"), ({"k": 0}, "k=0"), ({"k": 3, "assign": "sign"}, "splits in two")],
)
def test_spectral_rejects_invalid_k(params, message):
    with pytest.raises(fd.ParameterError, match=message):
        run_spectral(BRIDGED_TRIANGLE_EDGES, **params)


def test_spectral_divides_giant_component_of_cora():
    graph = load_citation_dataset("cora").graph
    partition = run_spectral(graph, k=7)
    assert partition.n_communities == 7
    assert np.bincount(partition.labels[graph.components == 0], minlength=7).min() > 50


def test_spectral_reaches_known_modularity_on_router_graph():
    assert run_spectral(read_real_graph("tech-RL-caida.edges.gz"), k=16).modularity >= 0.74


@pytest.mark.parametrize("k", [1, 2, 9])
def test_spectral_bethe_hessian_counts_negative_eigenvalues(k):
    graph = make_planted_partition(k, 900 // k, internal_degree=10)[0].largest_component()
    degrees = graph.strengths[0]
    radius = np.sqrt(degrees @ degrees / degrees.sum() - 1)
    negative_count = (
        np.linalg.eigvalsh(np.diag(radius**2 - 1 + degrees) - radius * graph.adjacency.toarray()) < 0
    ).sum()
    assert run_spectral(graph, choose_k="bethe_hessian").n_communities == negative_count == k
