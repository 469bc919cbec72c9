"""Block model inference with weights as covariates, against noise, planted groups and recomputed lengths."""

import numpy as np
import pytest

import fiedler as fd
from fiedler.kit.communities import rounds
from fiedler_plugins.block_model.description_length.weight_models import WeightModelCandidates
from fiedler_plugins.block_model.detector.cost_kernels import ASSORTATIVE, GENERAL
from fiedler_plugins.block_model.detector.model import BlockModel
from fiedler_plugins.block_model.detector.moves import BlockMover
from tests.weighted_blocks import (
    NOISE_SAMPLERS,
    PLANTED_SAMPLERS,
    draw_noise_graph,
    draw_planted_graph,
    replace_weights,
)

OPTIONS = [
    {"structure": "assortative"},
    {"nested": True},
    {"degree_correction": False},
    {"k": 3},
]


def infer_blocks(graph, **params):
    return fd.detect(graph, "block_model", **params)


def draw_poisson_multigraph():
    """Return a graph with Poisson edge counts, whose means have two groups and uneven node propensities."""
    rng = np.random.default_rng(0)
    sources, targets = np.triu_indices(100, 1)
    propensities = rng.lognormal(0, 0.7, 100)
    counts = rng.poisson(propensities[sources] * propensities[targets] * np.where(sources % 2 == targets % 2, 1, 0.2))
    return fd.Graph.from_edges(sources, targets, counts)


@pytest.mark.parametrize(("node_count", "degree"), [(30, 29), (150, 12)])
@pytest.mark.parametrize("distribution", NOISE_SAMPLERS)
def test_block_model_finds_one_block_in_weighted_noise(distribution, node_count, degree):
    assert infer_blocks(draw_noise_graph(distribution, node_count, degree)).n_communities == 1


@pytest.mark.parametrize("params", [{"structure": "assortative"}, {"nested": True}])
def test_block_model_finds_one_block_in_ratings_with_other_options(params):
    assert infer_blocks(draw_noise_graph("ratings", directed=True), **params).n_communities == 1


@pytest.mark.parametrize(
    ("distribution", "directed"), [(name, False) for name in PLANTED_SAMPLERS] + [("lognormal", True), ("signs", True)]
)
def test_block_model_recovers_groups_that_show_only_in_weights(distribution, directed):
    graph, groups = draw_planted_graph(distribution, degree=40, group_count=3, directed=directed)
    partition = infer_blocks(graph)
    assert partition.n_communities == 3
    assert fd.compare(partition, groups).ami > 0.95


def test_block_model_recovers_many_small_weight_groups():
    graph, groups = draw_planted_graph("geometric", node_count=300, degree=100, group_count=8)
    assert fd.compare(infer_blocks(graph), groups).ami > 0.95


def test_block_model_does_not_select_count_for_overdispersed_complete_graph():
    graph, _ = draw_planted_graph("geometric", node_count=100, degree=99, group_count=4, seed=1)
    assert infer_blocks(graph).details["weight_model"] == "geometric"


@pytest.mark.parametrize("distribution", ["ratings", "pareto"])
def test_block_model_recovers_groups_in_edges_despite_noisy_weights(distribution):
    graph = fd.generate("block_model", sizes=[40] * 8, p_in=0.3, p_out=0.01, seed=0)
    weights = NOISE_SAMPLERS[distribution](np.random.default_rng(0), graph.n_edges)
    assert fd.compare(infer_blocks(replace_weights(graph, weights)), graph.node_data["community"]).ami > 0.97


@pytest.mark.parametrize("params", OPTIONS)
def test_block_model_recovers_weight_groups_with_other_options(params):
    graph, groups = draw_planted_graph("lognormal", group_count=3)
    assert fd.compare(infer_blocks(graph, **params), groups).ami > 0.95


@pytest.mark.parametrize("params", [{}, {"weight_model": "normal"}, {"weight_model": "lognormal"}, *OPTIONS])
def test_block_model_weighted_length_matches_score(params):
    graph, _ = draw_planted_graph("geometric", group_count=3)
    partition = infer_blocks(graph, **params)
    assert partition.details["description_length"] == pytest.approx(fd.score(graph, partition), abs=1e-6)


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ("geometric", {"weight_model": "geometric"}),
        ("lognormal", {"weight_model": "lognormal"}),
        ("normal", {"weight_model": "normal", "rank_transformed": False}),
        ("cauchy", {"weight_model": "normal", "rank_transformed": True}),
    ],
)
def test_block_model_details_name_generating_weight_model(distribution, expected):
    details = infer_blocks(draw_planted_graph(distribution)[0]).details
    assert {name: details[name] for name in expected} == expected


def test_block_model_best_effort_recovers_weight_groups():
    graph, groups = draw_planted_graph("normal", node_count=24, degree=23)
    assert fd.compare(infer_blocks(graph, effort="best"), groups).ami == pytest.approx(1)


def test_block_model_selects_count_for_poisson_multigraph():
    graph = draw_poisson_multigraph()
    partition = infer_blocks(graph)
    assert partition.details == infer_blocks(graph, weight_model="count").details
    assert fd.compare(partition, np.arange(100) % 2).ami > 0.9


@pytest.mark.parametrize(("distribution", "scale"), [("lognormal", 1e-200), ("lognormal", 3.7), ("cauchy", 1e200)])
def test_block_model_does_not_depend_on_unit(distribution, scale):
    graph, _ = draw_planted_graph(distribution, degree=16)
    scaled_graph = replace_weights(graph, scale * graph.edges().weights)
    assert infer_blocks(scaled_graph).to_dict() == infer_blocks(graph).to_dict()


@pytest.mark.parametrize("weight", [1, 7, 0.1, -2])
def test_block_model_treats_constant_weights_as_unweighted(weight):
    graph = fd.generate("block_model", sizes=[40] * 3, p_in=0.25, p_out=0.04, seed=0)
    weighted_graph = replace_weights(graph, np.full(graph.n_edges, weight))
    assert infer_blocks(weighted_graph).to_dict() == infer_blocks(graph).to_dict()


def test_block_model_recovers_weight_groups_in_each_bipartite_set():
    users, items = np.indices((60, 40)).reshape(2, -1)
    ratings = 1 + np.random.default_rng(0).binomial(4, np.where(users % 2 == items % 2, 0.7, 0.3))
    groups = np.arange(100) % 2 + 2 * (np.arange(100) >= 60)
    assert fd.compare(infer_blocks(fd.Graph.from_edges(users, 60 + items, ratings)), groups).ami == pytest.approx(1)


def test_block_model_probabilities_from_weights_are_calibrated():
    graph, groups = draw_planted_graph("normal", node_count=300, degree=8)
    probabilities = infer_blocks(graph, k=2, probabilities=True).probabilities
    match_fraction = (probabilities.argmax(axis=1) == groups).mean()
    accuracy = max(match_fraction, 1 - match_fraction)
    assert 0.8 < accuracy < 0.99
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_block_model_with_covariates_is_independent_of_thread_count(monkeypatch):
    monkeypatch.setattr(rounds, "_MIN_PARALLEL_WORK", 4000)
    monkeypatch.setattr(rounds, "_MIN_BLOCK_WORK", 64)
    graph, _ = draw_planted_graph("lognormal", degree=20, group_count=3)
    expected = fd.Registry(fd.Config(threads=1)).detect(graph, "block_model")
    partition = fd.Registry(fd.Config(threads=3)).detect(graph, "block_model")
    assert partition.to_frame().equals(expected.to_frame())
    assert partition.details == expected.details


@pytest.mark.parametrize(("node_count", "block_count"), [(60, 5), (3000, 700)], ids=["dense rows", "hashed rows"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("variant", [GENERAL, ASSORTATIVE])
@pytest.mark.parametrize("weight_model", ["geometric", "lognormal"])
def test_run_greedy_sweep_returns_decrease_in_weighted_length(weight_model, variant, directed, node_count, block_count):
    rng = np.random.default_rng(0)
    endpoints = rng.integers(node_count - 2, size=(2, 4 * node_count))
    weights = rng.geometric(0.2, 4 * node_count)
    graph = fd.Graph.from_edges(*endpoints, weights, nodes=range(node_count), directed=directed)
    candidates = WeightModelCandidates(graph, weight_model, is_degree_corrected=True)
    covariate_model = candidates.build_covariate_model(candidates.encodings[0])
    model = BlockModel(covariate_model.nodes, variant, rng, covariate_model.prior)
    initial_fit = model.evaluate_partition(np.arange(node_count, dtype=np.uint32) % block_count)
    mover = BlockMover(model, model.nodes, initial_fit.labels, initial_fit)
    gain = mover.run_greedy_sweep(temperature=1) + mover.run_greedy_sweep() + mover.run_greedy_sweep()
    assert gain > 10
    assert initial_fit.length - model.evaluate_partition(mover.labels).length == pytest.approx(gain, abs=1e-5)
