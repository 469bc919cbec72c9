"""The centralities that call igraph or networkx."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from scipy.sparse.csgraph import shortest_path

import fiedler as fd
from tests.strategies import draw_graph
from tests.support import make_random_graph

parametrize_backends = pytest.mark.parametrize("backend", ["igraph", "networkx"])


def compute_centrality(graph, name, backend):
    graph = fd.as_graph(graph)
    values = fd.centrality(graph, name, backend=backend).to_dict()
    return [values[node] for node in graph.nodes]


@parametrize_backends
@settings(max_examples=40, derandomize=True, deadline=None)
@given(draw_graph())
def test_closeness_matches_definition(backend, graph):
    distances = shortest_path(graph.adjacency.toarray(), unweighted=True)
    is_reaching = np.isfinite(distances) & (distances > 0)
    totals = np.where(is_reaching, distances, 0).sum(axis=0)
    expected = is_reaching.sum(axis=0) ** 2 / np.maximum(totals * (graph.n_nodes - 1), 1)
    assert compute_centrality(graph, "closeness", backend) == pytest.approx(expected)


@parametrize_backends
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_eigenvector_matches_dense_eigenvector(backend, directed, weighted):
    graph = make_random_graph(0, 15, 25, directed=directed, weighted=weighted, loops=True)
    matrix = graph.adjacency.toarray()
    matrix = matrix + (matrix.T if directed else np.diag(matrix.diagonal()))
    expected = np.abs(np.linalg.eigh(matrix)[1][:, -1])
    assert compute_centrality(graph, "eigenvector", backend) == pytest.approx(expected / expected.max(), abs=1e-8)


@parametrize_backends
def test_eigenvector_shares_leading_eigenvalue_among_tied_components(backend):
    # The triangle and the star both have the eigenvalue 2, and the single edge has 1.
    graph = nx.disjoint_union_all([nx.complete_graph(3), nx.star_graph(4), nx.path_graph(2), nx.empty_graph(1)])
    expected = np.array([1, 1, 1, 1.5, 0.75, 0.75, 0.75, 0.75, 0, 0, 0]) / 1.5
    assert compute_centrality(graph, "eigenvector", backend) == pytest.approx(expected, abs=1e-8)


def test_eigenvector_on_networkx_reports_nonconvergence():
    with pytest.raises(fd.UnsupportedError, match='backend="igraph"'):
        fd.centrality([(0, 1, 1.0), (2, 3, 1.0001)], "eigenvector", backend="networkx")


def test_eigenvector_on_igraph_accepts_vanishing_values_far_from_hub():
    values = compute_centrality(nx.lollipop_graph(30, 30), "eigenvector", "igraph")
    assert (values[29], values[-1]) == pytest.approx((1, 0))
