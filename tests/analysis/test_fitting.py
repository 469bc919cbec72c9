"""Fitting random graph models, and comparing the fitted models."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from fiedler_plugins.generators.kronecker.moments import compute_expected_counts
from fiedler_plugins.generators.kronecker.tiles import compute_kronecker_power
from tests.support import make_edgeless_graph, make_plugin, read_real_graph


def shuffle_nodes(graph):
    """Return ``graph`` with its node ids randomly permuted."""
    permutation = np.random.default_rng(0).permutation(graph.n_nodes)
    sources, targets, _ = graph.edges()
    return fd.Graph.from_edges(
        permutation[sources], permutation[targets], nodes=range(graph.n_nodes), directed=graph.directed
    )


def fit_to_sample(model, fit_options=None, **params):
    """Generate a graph from ``model`` with ``params``, shuffle its nodes, and fit ``model`` to it."""
    graph = shuffle_nodes(fd.generate(model, seed=1, **params))
    return fd.fit(graph, model, **(fit_options or {}))


def test_fit_erdos_renyi_recovers_p():
    assert fit_to_sample("erdos_renyi", n=2000, p=0.01, directed=True).p == pytest.approx(0.01, rel=0.02)


@pytest.mark.parametrize("k", [2, 10])
def test_fit_small_world_recovers_k_and_p(k):
    fitted = fit_to_sample("small_world", n=5000, k=k, p=0.2)
    assert fitted.k == k
    assert fitted.p == pytest.approx(0.2, abs=0.02)


def test_fit_block_model_recovers_sizes_and_probabilities():
    probabilities = [[0.1, 0.005], [0.005, 0.2]]
    fitted = fit_to_sample("block_model", sizes=[300, 200], probabilities=probabilities)
    assert fitted.sizes == (300, 200)
    assert np.allclose(fitted.probabilities, probabilities, rtol=0.15)


@pytest.mark.parametrize("initiator", [[[0.9, 0.6], [0.6, 0.2]], [[0.8, 0.6], [0.5, 0.3]]])
def test_fit_kronecker_recovers_planted_initiator(initiator):
    fitted = fit_to_sample("kronecker", initiator=initiator, power=14)
    assert fitted.power == 14
    assert np.abs(np.array(fitted.initiator) - initiator).max() < 0.05


def test_fit_kronecker_of_size_three_recovers_row_sums_better_than_entries():
    initiator = np.array([[0.95, 0.6, 0.3], [0.6, 0.4, 0.2], [0.3, 0.2, 0.15]])
    fitted = fit_to_sample("kronecker", {"size": 3}, initiator=initiator, power=8)
    error = np.array(fitted.initiator) - initiator
    assert np.abs(error.sum(axis=1)).max() < 0.03
    assert np.abs(error).max() < 0.1


def test_fit_kronecker_approaches_log_likelihood_of_planted_permutation():
    initiator = np.array([[0.9, 0.5], [0.5, 0.3]])
    graph = fd.generate("kronecker", initiator=initiator, power=10, seed=0)
    probabilities = compute_kronecker_power(initiator, 10)
    pair_likelihoods = np.where(graph.adjacency.toarray(), probabilities, 1 - probabilities)
    expected = np.triu(np.log(pair_likelihoods), 1).sum()
    assert fd.fit(shuffle_nodes(graph), "kronecker").log_likelihood == pytest.approx(expected, rel=0.03)


def test_kronecker_moments_match_explicit_product():
    initiator = np.array([[0.9, 0.5, 0.2], [0.5, 0.4, 0.3], [0.2, 0.3, 0.7]])
    off_diagonal = 1 - np.eye(9)
    probabilities = compute_kronecker_power(initiator, 2) * off_diagonal
    two_stars = np.einsum("ab,ac,bc->", probabilities, probabilities, off_diagonal)
    three_stars = np.einsum("ab,ac,ad,bc,bd,cd->", *[probabilities] * 3, *[off_diagonal] * 3)
    triangles = np.trace(probabilities @ probabilities @ probabilities)
    assert compute_expected_counts(initiator, 2) == pytest.approx(
        [probabilities.sum(), two_stars, three_stars, triangles]
    )


def test_fit_kronecker_matches_snap_on_autonomous_systems():
    fitted = fd.fit(read_real_graph("as20000102.txt"), "kronecker")
    assert np.abs(np.array(fitted.initiator) - [[0.971, 0.584], [0.584, 0.061]]).max() < 0.04


@pytest.mark.parametrize("model", ["erdos_renyi", "small_world", "block_model", "configuration", "kronecker"])
@pytest.mark.parametrize(
    "graph",
    [
        make_edgeless_graph(0),
        make_edgeless_graph(3),
        fd.as_graph([(0, 1)]),
        fd.as_graph([(0, 1, -2), (1, 1, 1)], directed=True),
    ],
)
def test_fit_returns_usable_model_for_degenerate_graph(model, graph):
    assert fd.generate(fd.fit(graph, model)).n_nodes >= graph.n_nodes


def test_fit_rejects_model_without_fit_function():
    with pytest.raises(fd.UnsupportedError, match="these can: block_model"):
        fd.fit([(0, 1)], "lfr")


def test_fit_suggests_misspelled_option():
    with pytest.raises(fd.ParameterError, match="did you mean 'size'"):
        fd.fit([(0, 1)], "kronecker", sise=3)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("erdos_renyi", {"p": 0.008}),
        ("small_world", {"k": 8, "p": 0.1}),
    ],
)
def test_compare_models_selects_generating_model(model, params):
    assert fd.compare_models(fd.generate(model, n=1000, seed=0, **params), samples=3).best == model


def test_compare_models_reports_misses_when_no_model_fits():
    comparison = fd.compare_models(fd.sample("les_miserables"), ["erdos_renyi", "configuration"])
    assert (comparison.best, list(comparison.models)) == (None, ["configuration", "erdos_renyi"])
    assert {"the degrees", "clustering (too low)"} <= set(comparison.models["erdos_renyi"].misses)
    assert comparison.real["clustering"] == pytest.approx(0.573137, abs=1e-6)
    assert comparison.models["configuration"].mean["degree_distance"] == 0
    assert "none of the models fits" in repr(comparison)
    assert comparison.to_frame()["model"].to_list() == ["real", "configuration", "erdos_renyi"]


def test_compare_models_includes_plugin_models_and_isolates_failures():
    class Karate(fd.Generator):
        name = "karate"

    class Broken(fd.Generator):
        name = "broken"

    registry = fd.Registry()
    working = fd.Implementation(Karate, lambda *_: fd.sample("karate"), fit=lambda graph, context: Karate())
    broken = fd.Implementation(Broken, print, fit=lambda graph, context: 1 / 0)
    registry.register(make_plugin(generators=[working, broken]))
    comparison = fd.compare_models(fd.sample("karate"), registry=registry, samples=2)
    assert (comparison.best, len(comparison.models)) == ("karate", 7)
    assert "ZeroDivisionError" in comparison.models["broken"].verdict


@pytest.mark.parametrize("make_executor", [ThreadPoolExecutor, lambda n: ProcessPoolExecutor(n, get_context("spawn"))])
def test_compare_models_is_independent_of_executor(make_executor):
    graph = fd.sample("karate")
    models = ["erdos_renyi", "small_world"]
    with make_executor(2) as executor:
        comparison = fd.compare_models(graph, models, executor=executor)
    assert comparison.to_dict() == fd.compare_models(graph, models).to_dict()


def test_fit_small_world_matches_path_length_of_clustered_graph():
    graph = fd.as_graph(nx.powerlaw_cluster_graph(400, 2, 1.0, seed=0))  # More clustered than any ring of degree 4.
    sample = fd.generate(fd.fit(graph, "small_world"), seed=0)
    assert fd.path_lengths(sample).mean < 2 * nx.average_shortest_path_length(graph.to("networkx"))


def test_fit_small_world_matches_path_length_of_netscience():
    model = fd.fit(read_real_graph("netscience.gml").largest_component(), "small_world")
    assert fd.path_lengths(fd.generate(model, seed=0)).mean == pytest.approx(6.04, rel=0.15)
