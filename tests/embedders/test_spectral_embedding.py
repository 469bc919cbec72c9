import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import make_edgeless_graph, make_planted_partition


def test_spectral_matches_known_coordinates_of_three_cliques():
    points = [(0, -0.344), *[(-0.099, -0.453)] * 2, (-0.144, -0.312), (-0.298, 0.172), *[(-0.343, 0.312)] * 2]
    points = np.array([*points, (-0.199, 0.281), (0.298, 0.172), *[(0.442, 0.140)] * 2, (0.343, 0.032)])
    embedding = fd.embed(fd.sample("three_cliques"), dim=2, laplacian="unnormalized")
    assert embedding.provenance.algorithm == "spectral"
    assert np.allclose(embedding.vectors @ embedding.vectors.T, points @ points.T, atol=0.002)


def test_spectral_maps_small_components_to_origin():
    graph, _ = make_planted_partition(4, 150)
    union = nx.disjoint_union_all([graph.to("networkx"), *[nx.complete_graph(4)] * 5])
    vectors = fd.embed(union, dim=3).vectors
    exact = fd.spectrum(graph, 4, laplacian="regularized").vectors[:, 1:]
    assert not vectors[600:].any()
    assert np.allclose(np.linalg.svd(vectors[:600].T @ exact)[1], 1, atol=1e-4)


@pytest.mark.parametrize(
    ("graph", "n_nodes"), [(make_edgeless_graph(0), 0), (make_edgeless_graph(2), 2), ([(0, 1)], 2)]
)
def test_spectral_pads_small_graph_to_dim(graph, n_nodes):
    assert fd.embed(graph, dim=5).vectors.shape == (n_nodes, 5)


def permute_nodes(graph, seed):
    """Return ``graph`` with other ids, in another order."""
    edges = graph.edges().renumbered(np.random.default_rng(seed).permutation(graph.n_nodes))
    return fd.Graph.from_edges(*edges, nodes=range(graph.n_nodes))


POOLED_GRAPHS = {
    "karate": fd.sample("karate"),
    "cliques": fd.sample("three_cliques"),
    "cycle": nx.cycle_graph(20),
    "star": nx.star_graph(30),
    "grid": nx.grid_2d_graph(5, 5),
    "petersen": nx.petersen_graph(),
    "tree": nx.balanced_tree(3, 3),
    "equal components": nx.disjoint_union_all([nx.path_graph(6), nx.cycle_graph(6), nx.star_graph(5)]),
    "iterative solver": make_planted_partition(4, 500)[0],
}


@pytest.mark.parametrize("name", POOLED_GRAPHS)
@pytest.mark.parametrize("laplacian", ["regularized", "normalized", "unnormalized"])
def test_pooled_does_not_depend_on_node_order(name, laplacian):
    graph = fd.as_graph(POOLED_GRAPHS[name])
    expected = fd.embed(graph, dim=8, laplacian=laplacian)
    for seed in range(3):
        embedding = fd.embed(permute_nodes(graph, seed), dim=8, laplacian=laplacian)
        for reduction in ("mean", "max"):
            assert embedding.pooled(reduction) == pytest.approx(expected.pooled(reduction), abs=1e-7)


def test_pooled_defaults_to_mean_of_vectors():
    embedding = fd.embed(fd.sample("karate"), dim=8)
    assert embedding.pooled() == pytest.approx(embedding.vectors.mean(axis=0), abs=1e-12)


def test_pooled_rejects_random_axes():
    with pytest.raises(fd.UnsupportedError, match="node2vec depend on the order"):
        fd.embed(fd.sample("karate"), "node2vec", dim=4).pooled()
