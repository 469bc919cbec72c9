import numpy as np
import pytest

import fiedler as fd


def test_barabasi_albert_has_theoretical_degree_distribution():
    n_nodes = 200_000
    graph = fd.generate("barabasi_albert", n=n_nodes, m=3, seed=0)
    k = np.arange(3, 12)
    frequencies = np.bincount(graph.strengths[0].astype(int))[k] / n_nodes
    assert graph.n_edges == 3 * (n_nodes - 3)
    assert frequencies == pytest.approx(24 / (k * (k + 1) * (k + 2)), rel=0.05)


def compute_pair_frequencies(backend):
    graphs = [fd.generate("barabasi_albert", n=7, m=2, backend=backend, seed=seed) for seed in range(800)]
    return np.mean([graph.adjacency.toarray() for graph in graphs], axis=0)


def test_barabasi_albert_pair_frequencies_match_networkx():
    assert np.abs(compute_pair_frequencies("native") - compute_pair_frequencies("networkx")).max() < 0.09
