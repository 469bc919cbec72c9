import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import DIRECTED_CYCLE_EDGES, make_bridged_triangles, make_random_graph, to_dense_adjacency

KINDS = ["unnormalized", "normalized", "regularized"]


def build_dense_laplacian(graph, kind):
    matrix = to_dense_adjacency(graph)
    degrees = matrix.sum(1)
    if kind == "unnormalized":
        return np.diag(degrees) - matrix
    node_weights = degrees + degrees.mean() if kind == "regularized" else degrees
    scale = np.where(node_weights > 0, node_weights, 1) ** -0.5
    return scale[:, None] * (np.diag(node_weights) - matrix) * scale


@pytest.mark.parametrize("kind", KINDS)
def test_laplacian_matches_dense_formula(kind):
    graph = make_random_graph(0, 30, 35, weighted=True, loops=True)
    matrix = fd.laplacian(graph, kind)
    assert np.allclose(matrix.toarray(), build_dense_laplacian(graph, kind))
    assert matrix.indices.tolist() == matrix.toarray().nonzero()[1].tolist()


def test_laplacian_symmetrizes_directed_graph():
    graph = fd.as_graph([*DIRECTED_CYCLE_EDGES, (1, 0)], directed=True)
    summed = to_dense_adjacency(graph) + to_dense_adjacency(graph).T
    assert np.allclose(fd.laplacian(graph).toarray(), np.diag(summed.sum(1)) - summed)


def test_spectrum_of_three_cliques_matches_known_values():
    values = fd.spectrum(fd.sample("three_cliques")).values
    assert values == pytest.approx([0, 0.5505, 0.5505, *[4] * 6, 5.4495, 5.4495, 6], abs=1e-4)


GRAPH_FACTORIES = {
    "cube": lambda: nx.hypercube_graph(9),
    "star": lambda: nx.star_graph(600),
    "path": lambda: nx.path_graph(700),
    "tree": lambda: nx.balanced_tree(2, 8),
    "complete": lambda: nx.complete_graph(300),
    "bipartite": lambda: nx.complete_bipartite_graph(200, 150),
    "caves": lambda: nx.connected_caveman_graph(30, 15),
    "paths": lambda: nx.disjoint_union_all([nx.path_graph(n) for n in (300, 300, 40, 2, 1)]),
    "weighted": lambda: make_random_graph(3, 600, 3000, weighted=True, loops=True),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", GRAPH_FACTORIES)
def test_spectrum_matches_dense_solver_with_repeated_eigenvalues(name, kind):
    graph = fd.as_graph(GRAPH_FACTORIES[name]())
    values, vectors = fd.spectrum(graph, 11, laplacian=kind)
    matrix = build_dense_laplacian(graph, kind)
    assert values == pytest.approx(np.linalg.eigvalsh(matrix)[:11], abs=1e-9)
    assert np.allclose(matrix @ vectors, vectors * values, atol=1e-5)
    assert np.allclose(vectors.T @ vectors, np.eye(11), atol=1e-8)


def test_spectrum_finds_repeated_eigenvalues_of_hypercube():
    assert fd.spectrum(nx.hypercube_graph(6), 7).values == pytest.approx([0, *[2] * 6])


def test_spectrum_has_one_zero_for_each_component():
    assert fd.spectrum(nx.disjoint_union_all([nx.path_graph(2000)] * 5), 5).values.tolist() == [0] * 5


def test_spectrum_of_long_path_matches_closed_form():
    n = 50_000
    values = fd.spectrum(fd.Graph.from_edges(np.arange(n - 1), np.arange(1, n)), 3).values
    assert values == pytest.approx(4 * np.sin(np.pi * np.arange(3) / (2 * n)) ** 2, rel=1e-6, abs=0)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_fiedler_vector_changes_sign_at_bridge(scale):
    assert np.sign(fd.fiedler_vector(make_bridged_triangles(scale=scale))).tolist() == [1, 1, 1, -1, -1, -1]


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_spectrum_scales_with_edge_weights(scale):
    assert fd.spectrum(make_bridged_triangles(scale=scale), 2).values[1] / scale == pytest.approx((5 - 17**0.5) / 2)


def test_fiedler_vector_rejects_disconnected_graph():
    with pytest.raises(fd.UnsupportedError, match="largest_component"):
        fd.fiedler_vector([(0, 1), (2, 3)])


def test_spectrum_rejects_k_above_node_count():
    with pytest.raises(fd.ParameterError, match="from 1 to the number of nodes, 6"):
        fd.spectrum(make_bridged_triangles(), 7)


def test_spectrum_suggests_closest_laplacian_name():
    with pytest.raises(fd.ParameterError, match="did you mean 'normalized'"):
        fd.spectrum(make_bridged_triangles(), 2, laplacian="normalised")


@pytest.mark.parametrize("size", [20, 200])
@pytest.mark.parametrize("laplacian", ["unnormalized", "normalized"])
def test_fiedler_vector_finds_cut_with_weight_near_machine_epsilon(size, laplacian):
    matrix = np.kron(np.eye(2), 1 - np.eye(size))
    matrix[0, -1] = matrix[-1, 0] = 1e-15
    expected = np.repeat([1, -1], size) / np.sqrt(2 * size)
    assert fd.fiedler_vector(matrix, laplacian=laplacian) == pytest.approx(expected)
