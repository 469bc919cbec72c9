"""The description length with weights as covariates, against sequential prediction, quadrature and enumeration."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

import fiedler as fd
from fiedler_plugins.block_model.description_length import weight_encodings
from fiedler_plugins.block_model.description_length.weight_kernels import (
    GEOMETRIC,
    NORMAL,
    WeightPrior,
    compute_pair_length,
)
from fiedler_plugins.block_model.description_length.weight_models import PRIOR_STRENGTHS
from tests.support import TRIANGLE_COMMUNITIES, make_bridged_triangles
from tests.weighted_blocks import draw_noise_graph, draw_planted_graph, replace_weights

NO_CACHE = np.zeros(0)


def compute_normal_length(values, strength):
    """Return minus the log density of ``values`` under the normal prior, which is a multivariate Student's t."""
    shape = np.eye(len(values)) + 1 / strength
    return -stats.multivariate_t(np.zeros(len(values)), shape, df=strength).logpdf(values)


def compute_geometric_length(values, strength, mean):
    """Return minus the log probability of the integers ``values``, predicting one Bernoulli trial at a time."""
    successes = strength
    failures = strength * mean
    length = 0.0
    for value in values:
        for _ in range(int(value)):
            length -= math.log(failures / (successes + failures))
            failures += 1
        length -= math.log(successes / (successes + failures))
        successes += 1
    return length


def group_by_block_pair(graph, labels, values, structure):
    """Return the ``values`` of the edges of ``graph`` in each set that shares a distribution."""
    groups = {}
    for source, target, value in zip(*graph.edges()[:2], values, strict=True):
        pair = (labels[source], labels[target])
        if structure == "assortative" and pair[0] != pair[1]:
            pair = "between"
        elif not graph.directed:
            pair = frozenset(pair)
        groups.setdefault(pair, []).append(value)
    return groups.values()


def draw_graph_with_loops(directed):
    endpoints = np.random.default_rng(0).integers(18, size=(2, 90))
    return fd.Graph.from_edges(*endpoints, nodes=range(20), directed=directed)


def compute_weight_length(graph, labels, weight_model, **params):
    """Return the description length of ``graph``, less that of its unweighted edges given that they are distinct."""
    pair_count = graph.n_nodes**2 if graph.directed else math.comb(graph.n_nodes + 1, 2)
    log_probability_distinct = math.log(math.perm(pair_count, graph.n_edges)) - graph.n_edges * math.log(pair_count)
    length = fd.score(graph, labels, "description_length", weight_model=weight_model, **params)
    return length - fd.score(graph.unweighted(), labels, "description_length", **params) - log_probability_distinct


@pytest.mark.parametrize("structure", ["general", "assortative"])
@pytest.mark.parametrize("directed", [False, True])
def test_description_length_geometric_matches_sequential_prediction(directed, structure):
    graph = draw_graph_with_loops(directed)
    labels = np.arange(20) % 3
    weights = np.random.default_rng(0).geometric(1 / (1.5 + 9 * labels[graph.edges().sources]))
    groups = group_by_block_pair(graph, labels, weights - 1, structure)
    lengths = [
        sum(compute_geometric_length(group, strength, weights.mean() - 1) for group in groups)
        for strength in PRIOR_STRENGTHS
    ]
    expected = min(lengths) + math.log(len(PRIOR_STRENGTHS)) + math.log(len(weights)) / 2
    actual = compute_weight_length(replace_weights(graph, weights), labels, "geometric", structure=structure)
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("structure", ["general", "assortative"])
@pytest.mark.parametrize("directed", [False, True])
def test_description_length_lognormal_matches_multivariate_t(directed, structure):
    graph = draw_graph_with_loops(directed)
    labels = np.arange(20) % 3
    logarithms = np.random.default_rng(0).normal(2 * labels[graph.edges().sources])
    groups = group_by_block_pair(graph, labels, stats.zscore(logarithms), structure)
    lengths = [sum(compute_normal_length(group, strength) for group in groups) for strength in PRIOR_STRENGTHS]
    precision_length = len(logarithms) * math.log(logarithms.std() / 1e-12)
    expected = min(lengths) + precision_length + math.log(len(PRIOR_STRENGTHS)) + math.log(len(logarithms))
    actual = compute_weight_length(replace_weights(graph, np.exp(logarithms)), labels, "lognormal", structure=structure)
    assert actual == pytest.approx(expected, abs=1e-6)


def test_compute_pair_length_geometric_has_no_cancellation_for_huge_weights():
    prior = WeightPrior(GEOMETRIC, 1.0, 1e15, NO_CACHE)
    expected = -stats.lomax(1, scale=1e15).logpdf(3e15)  # The continuous limit of the predictive distribution.
    assert compute_pair_length(prior, 1, 3e15, 0.0) == pytest.approx(expected, abs=1e-6)


def test_compute_pair_length_of_integer_intervals_satisfies_kraft_inequality():
    prior = WeightPrior(NORMAL, 16.0, 0.0, NO_CACHE)
    width = 0.5
    total_probability = 0.0
    for midpoints in product(width * np.arange(-16, 17), repeat=2):
        second_moment = np.square(midpoints).sum() + 2 * width**2 / 12
        total_probability += width**2 * math.exp(-compute_pair_length(prior, 2, sum(midpoints), second_moment))
    assert 0.97 < total_probability <= 1


def test_encode_normal_scores_has_moments_of_truncated_normal():
    histogram = weight_encodings.build_weight_histogram(np.repeat([1.0, 2.0, 7.0], [20, 50, 30]))
    bounds = stats.norm.ppf([0, 0.2, 0.7, 1])
    means, variances = stats.truncnorm.stats(bounds[:-1], bounds[1:])
    expected = np.column_stack([means, variances + means**2])
    assert weight_encodings.encode_normal_scores(histogram)[0].moments == pytest.approx(expected)


@pytest.mark.parametrize(
    ("distribution", "weight_model", "entropy"),
    [("ratings", "auto", math.log(5)), ("signs", "normal", stats.entropy([0.2, 0.8]))],
)
def test_description_length_of_discrete_noise_is_near_entropy(distribution, weight_model, entropy):
    graph = draw_noise_graph(distribution, node_count=2000)
    length = compute_weight_length(graph, np.zeros(2000, int), weight_model)
    assert length / graph.n_edges == pytest.approx(entropy, abs=0.015)


@pytest.mark.parametrize(
    ("weight_model", "distribution"),
    [("geometric", stats.geom(0.01)), ("normal", stats.norm(1000, 50)), ("lognormal", stats.lognorm(1, scale=500))],
)
def test_description_length_of_integers_is_near_log_likelihood_in_every_model(weight_model, distribution):
    graph = fd.generate("erdos_renyi", n=1000, m=5000, seed=0)
    weights = distribution.rvs(5000, random_state=0).round()
    expected = -np.log(distribution.cdf(weights + 0.5) - distribution.cdf(weights - 0.5)).sum()
    length = compute_weight_length(replace_weights(graph, weights), np.zeros(1000, int), weight_model)
    assert length == pytest.approx(expected, abs=15)


@pytest.mark.parametrize("distribution", ["ratings", "geometric"])
def test_description_length_auto_is_minimum_over_weight_models(distribution):
    graph, groups = draw_planted_graph(distribution)
    lengths = [
        fd.score(graph, groups, "description_length", weight_model=weight_model)
        for weight_model in ("count", "geometric", "lognormal", "normal")
    ]
    assert fd.score(graph, groups, "description_length") == min(lengths)


@pytest.mark.parametrize("scale", [1e-200, 0.1, 1e200])
@pytest.mark.parametrize("distribution", ["ratings", "lognormal", "normal", "cauchy"])
def test_description_length_does_not_depend_on_unit(distribution, scale):
    graph, groups = draw_planted_graph(distribution)
    scaled_graph = replace_weights(graph, scale * graph.edges().weights)
    expected = fd.score(graph, groups, "description_length")
    assert fd.score(scaled_graph, groups, "description_length") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("weight_model", "weight", "message"),
    [
        ("count", -2, "-2 is negative"),
        ("geometric", -2, "-2 is negative"),
        ("lognormal", -0.5, r"-0\.5 is negative"),
        ("geometric", 0.5, r"0\.5 is not one"),
        ("geometric", 1e20, r"1e\+20 is not one"),
    ],
)
def test_description_length_rejects_weight_outside_support(weight_model, weight, message):
    with pytest.raises(fd.UnsupportedError, match=f'weight_model="{weight_model}".*{message}'):
        fd.score(make_bridged_triangles(weight), TRIANGLE_COMMUNITIES, "description_length", weight_model=weight_model)
