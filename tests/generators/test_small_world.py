import networkx as nx
import numpy as np
import pytest

import fiedler as fd

over_backends = pytest.mark.parametrize("backend", ["native", "networkx"])


def generate_graph(**params):
    return fd.generate("small_world", **({"seed": 0} | params))


def get_shortcut_mask(graph, k):
    sources, targets, _ = graph.edges()
    return np.minimum(targets - sources, graph.n_nodes - (targets - sources)) > k // 2


@over_backends
def test_small_world_rewires_fraction_p_of_targets(backend):
    graph = generate_graph(n=2000, k=10, p=0.1, backend=backend)
    assert graph.n_edges == 10_000
    assert not graph.loops.any()
    assert get_shortcut_mask(graph, 10).mean() == pytest.approx(0.1, abs=0.012)
    assert graph.strengths[0].min() >= 5


@over_backends
def test_small_world_add_keeps_ring_edges(backend):
    is_shortcut = get_shortcut_mask(generate_graph(n=2000, k=10, p=0.1, shortcuts="add", backend=backend), 10)
    assert (~is_shortcut).sum() == 10_000
    assert is_shortcut.sum() == pytest.approx(1000, abs=120)


@over_backends
@pytest.mark.parametrize("shortcuts", ["rewire", "add"])
def test_small_world_complete_ring_stays_complete(backend, shortcuts):
    assert generate_graph(n=9, k=8, p=0.5, backend=backend, shortcuts=shortcuts).n_edges == 36


@pytest.mark.parametrize(("n", "k"), [(400, 398), (400, 12), (400, 14), (5, 0), (0, 0)])
def test_small_world_full_rewiring_keeps_edge_count(n, k):
    assert generate_graph(n=n, k=k, p=1).n_edges == n * k // 2


def compute_pair_frequencies(backend):
    graphs = [generate_graph(n=7, k=4, p=0.5, backend=backend, seed=seed) for seed in range(1000)]
    return np.mean([graph.adjacency.toarray() for graph in graphs], axis=0)


def test_small_world_pair_frequencies_match_networkx():
    assert np.abs(compute_pair_frequencies("native") - compute_pair_frequencies("networkx")).max() < 0.08


@pytest.mark.parametrize("p", [0, 0.01, 0.1, 0.5])
def test_small_world_clustering_matches_theory(p):
    clustering = nx.average_clustering(generate_graph(n=3000, k=10, p=p).to("networkx"))
    assert clustering == pytest.approx(3 * 8 / (4 * 9) * (1 - p) ** 3, abs=0.015)


def test_small_world_shortcuts_reduce_path_length():
    lattice_length = generate_graph(n=1000, k=10, p=0).to("igraph").average_path_length()
    rewired_length = generate_graph(n=1000, k=10, p=0.01).to("igraph").average_path_length()
    assert rewired_length < lattice_length / 4


@pytest.mark.parametrize("k", [3, 10, 12])
def test_small_world_rejects_odd_or_too_large_k(k):
    with pytest.raises(fd.ParameterError, match="even number from 0 to 8"):
        generate_graph(n=10, k=k, p=0.1)
