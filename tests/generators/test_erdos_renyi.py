from collections import Counter
from math import comb

import numpy as np
import pytest
from scipy import optimize, stats

import fiedler as fd

over_backends = pytest.mark.parametrize("backend", ["native", "igraph", "networkx"])


def generate_graph(**params):
    return fd.generate("erdos_renyi", **({"seed": 0} | params))


@over_backends
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("density_option", [{"p": 0.3}, {"m": 3}])
def test_erdos_renyi_pair_frequencies_match_probability(backend, directed, density_option):
    sample_count = 600
    graphs = [
        generate_graph(n=5, directed=directed, backend=backend, seed=seed, **density_option)
        for seed in range(sample_count)
    ]
    counts = sum(graph.adjacency.toarray() for graph in graphs)
    pair_count = 20 if directed else 10
    p = density_option.get("p") or 3 / pair_count
    assert not counts.diagonal().any()
    assert np.abs(counts[~np.eye(5, dtype=bool)] / sample_count - p).max() < 4 * np.sqrt(p * (1 - p) / sample_count)


def test_erdos_renyi_with_m_is_uniform_over_graphs():
    counts = Counter(generate_graph(n=4, m=2, seed=seed).adjacency.toarray().tobytes() for seed in range(1500))
    assert len(counts) == comb(6, 2)
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_erdos_renyi_degrees_are_binomial_across_blocks():
    n = 100_000
    p = 1e-4
    degrees = generate_graph(n=n, p=p).strengths[0].astype(int)
    bin_edges = np.arange(2, 20)
    expected = np.diff([0, *stats.binom.cdf(bin_edges, n - 1, p), 1]) * n
    assert stats.chisquare(np.bincount(np.searchsorted(bin_edges, degrees)), expected).pvalue > 0.001


@pytest.mark.parametrize("mean_degree", [0.5, 1.5, 3])
def test_erdos_renyi_giant_component_matches_theory(mean_degree):
    giant_fraction = (generate_graph(n=100_000, p=mean_degree / 100_000).components == 0).mean()
    expected = 0
    if mean_degree > 1:
        expected = optimize.brentq(lambda fraction: 1 - np.exp(-mean_degree * fraction) - fraction, 0.01, 1)
    assert giant_fraction == pytest.approx(expected, abs=0.015)


@over_backends
@pytest.mark.parametrize(
    ("params", "n_edges"),
    [
        ({"n": 0, "p": 0.5}, 0),
        ({"n": 1, "p": 1}, 0),
        ({"n": 30, "p": 0}, 0),
        ({"n": 30, "m": 0}, 0),
        ({"n": 30, "p": 1 - 1e-15}, 435),
        ({"n": 30, "m": 434}, 434),
        ({"n": 30, "m": 870, "directed": True}, 870),
        ({"n": 100_000, "m": 1000}, 1000),
    ],
)
def test_erdos_renyi_edge_count_at_extreme_parameters(backend, params, n_edges):
    graph = generate_graph(backend=backend, **params)
    assert graph.nodes == range(params["n"])
    assert graph.n_edges == n_edges


def test_erdos_renyi_with_tiny_p_has_no_edges():
    assert generate_graph(n=1000, p=1e-300).n_edges == 0


@pytest.mark.parametrize("directed", [False, True])
def test_erdos_renyi_pair_indices_exceed_32_bits(directed):
    sources, targets, _ = generate_graph(n=3_000_000, m=400_000, directed=directed).edges()
    assert len(sources) == 400_000
    assert stats.kstest(np.r_[sources, targets] / 3_000_000, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"p": -0.1}, "at least 0 and at most 1"),
        ({"p": 1.1}, "at least 0 and at most 1"),
        ({"p": float("nan")}, "at least 0 and at most 1"),
        ({"m": 7}, "from 0 to 6"),
        ({}, "either p"),
        ({"p": 0.5, "m": 2}, "either p"),
    ],
)
def test_erdos_renyi_error_states_valid_range(params, message):
    with pytest.raises(fd.ParameterError, match=message):
        generate_graph(n=4, **params)
