from functools import reduce

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from fiedler_plugins.generators import Kronecker
from tests.support import get_graph_signature, make_random_graph

SYMMETRIC_INITIATOR = [[0.9, 0.6], [0.6, 0.2]]
ASYMMETRIC_INITIATOR = [[0.9, 0.3, 0.0], [0.7, 0.5, 0.1], [0.2, 1.0, 0.4]]


def generate_graph(initiator, power, **params):
    return fd.generate("kronecker", initiator=initiator, power=power, **({"seed": 0} | params))


def compute_kronecker_power(initiator, power):
    return reduce(np.kron, [np.array(initiator)] * power)


def assert_frequencies(graphs, expected):
    frequencies = np.mean([graph.adjacency.toarray() for graph in graphs], axis=0)
    standard_errors = np.sqrt(expected * (1 - expected) / len(graphs))
    count_slack = np.where(expected > 0, 2 / len(graphs), 0)
    assert (np.abs(frequencies - expected) <= 4.5 * standard_errors + count_slack).all()


@pytest.mark.parametrize(
    ("initiator", "power", "directed"),
    [(SYMMETRIC_INITIATOR, 2, True), (SYMMETRIC_INITIATOR, 3, False), (ASYMMETRIC_INITIATOR, 2, None)],
)
@pytest.mark.parametrize("self_loops", [False, True])
def test_kronecker_exact_pair_frequencies_match_probabilities(initiator, power, directed, self_loops):
    expected = compute_kronecker_power(initiator, power)
    if not self_loops:
        np.fill_diagonal(expected, 0)
    assert_frequencies(
        [generate_graph(initiator, power, directed=directed, self_loops=self_loops, seed=seed) for seed in range(1500)],
        expected,
    )


def test_kronecker_expected_edges_match_closed_form():
    assert Kronecker(
        initiator=SYMMETRIC_INITIATOR, power=2, directed=True, self_loops=True
    ).expected_edges == pytest.approx(5.29)
    assert Kronecker(initiator=SYMMETRIC_INITIATOR, power=2).expected_edges == pytest.approx(2.04)


@pytest.mark.parametrize(
    ("initiator", "power"),
    [([[0.99, 0.8], [0.7, 0.3]], 11), (ASYMMETRIC_INITIATOR, 7), (np.full((6, 6), 0.5) + np.eye(6, k=1) / 2, 4)],
)
def test_kronecker_edge_counts_match_probabilities_across_tiles(initiator, power):
    probabilities = compute_kronecker_power(initiator, power).ravel()
    adjacency = generate_graph(initiator, power, self_loops=True).adjacency.toarray().ravel()
    bins = np.digitize(probabilities, [1e-300, 0.001, 0.01, 0.05, 0.15, 0.25, 0.4])
    expected = np.bincount(bins, probabilities)
    counts = np.bincount(bins, adjacency)
    assert (np.abs(counts - expected) <= 4 * np.sqrt(expected)).all()


@pytest.mark.parametrize("sampling", ["exact", "ball_dropping"])
@pytest.mark.parametrize(
    ("initiator", "power"), [([[1, 1, 0], [1, 1, 1], [0, 1, 1]], 5), ([[1, 1], [0, 1]], 9), ([[0, 0], [0, 0]], 3)]
)
def test_kronecker_binary_initiator_gives_deterministic_power(initiator, power, sampling):
    graph = generate_graph(initiator, power, self_loops=True, sampling=sampling)
    assert np.array_equal(graph.adjacency.toarray(), compute_kronecker_power(initiator, power))


def test_kronecker_ball_dropping_is_proportional_to_probability():
    graphs = [
        generate_graph(ASYMMETRIC_INITIATOR, 2, sampling="ball_dropping", edges=1, self_loops=True, seed=seed)
        for seed in range(3000)
    ]
    assert_frequencies(
        graphs,
        compute_kronecker_power(ASYMMETRIC_INITIATOR, 2) / compute_kronecker_power(ASYMMETRIC_INITIATOR, 2).sum(),
    )


@pytest.mark.parametrize("directed", [False, True])
def test_kronecker_ball_dropping_gives_requested_edge_count(directed):
    assert (
        generate_graph(SYMMETRIC_INITIATOR, 14, sampling="ball_dropping", edges=300_000, directed=directed).n_edges
        == 300_000
    )
    assert generate_graph(SYMMETRIC_INITIATOR, 2, sampling="ball_dropping", edges=6, directed=directed).n_edges == 6


def test_kronecker_rejects_more_edges_than_pairs():
    with pytest.raises(fd.ParameterError, match="from 0 to 6"):
        generate_graph(SYMMETRIC_INITIATOR, 2, sampling="ball_dropping", edges=7)


def test_kronecker_ball_dropping_fails_if_remaining_pairs_are_too_unlikely():
    with pytest.raises(fd.LimitError, match="too unlikely"):
        generate_graph([[1, 1e-6], [1e-6, 1]], 3, sampling="ball_dropping", edges=28)


def test_kronecker_is_directed_only_for_asymmetric_initiator():
    assert generate_graph(SYMMETRIC_INITIATOR, 3).directed is False
    assert generate_graph(ASYMMETRIC_INITIATOR, 2).directed is True


@pytest.mark.parametrize(
    ("initiator", "params", "message"),
    [
        ([[0.5, 0.5]], {}, "square"),
        ([[1.5, 0], [0, 1]], {}, "from 0 to 1"),
        (ASYMMETRIC_INITIATOR, {"directed": False}, "symmetric"),
        (SYMMETRIC_INITIATOR, {"edges": 3}, "ball_dropping"),
    ],
)
def test_kronecker_rejects_invalid_parameters(initiator, params, message):
    with pytest.raises(fd.ParameterError, match=message):
        generate_graph(initiator, 2, **params)


def test_kronecker_product_matches_networkx_tensor_product():
    path = nx.path_graph("abc")
    cycle = nx.cycle_graph(4)
    assert get_graph_signature(fd.kronecker_product(path, cycle)) == get_graph_signature(
        fd.as_graph(nx.tensor_product(path, cycle))
    )


def test_kronecker_product_multiplies_weights():
    left = make_random_graph(0, 4, 6, weighted=True, loops=True)
    right = make_random_graph(1, 3, 4, directed=True, weighted=True)
    expected = np.kron(left.adjacency.toarray(), right.adjacency.toarray())
    assert np.allclose(fd.kronecker_product(left, right).adjacency.toarray(), expected)
