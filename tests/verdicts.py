"""Random graphs with and without planted communities, for calibrating the significance test and model comparison."""

from functools import partial

import numpy as np
import polars as pl

import fiedler as fd

_NODE_COUNT = 200
_COMMUNITY_COUNT = 4
# The probability that a planted edge is redirected into its source's community.
_INTERNAL_EDGE_PROBABILITY = 0.8
# Uniform draws are raised to this power, so that low node indices get high degrees.
_DEGREE_SKEW_EXPONENT = 1.6
# Added to the product ids, to keep them disjoint from the customer ids.
_PRODUCT_ID_OFFSET = 1000


def _draw_skewed_nodes(rng, node_count, sample_count):
    return (node_count * rng.random(sample_count) ** _DEGREE_SKEW_EXPONENT).astype(int)


def _draw_endpoints(rng, is_planted, edge_count=900, source_count=_NODE_COUNT, target_count=_NODE_COUNT):
    """Draw sources and targets with skewed degrees. A node's community is its index modulo ``_COMMUNITY_COUNT``."""
    sources = _draw_skewed_nodes(rng, source_count, edge_count)
    targets = _draw_skewed_nodes(rng, target_count, edge_count)
    internal_targets = targets - targets % _COMMUNITY_COUNT + sources % _COMMUNITY_COUNT
    is_internal = rng.random(edge_count) < _INTERNAL_EDGE_PROBABILITY
    return sources, np.where(is_planted & is_internal, internal_targets, targets)


def _draw_simple_graph(rng, is_planted):
    return fd.Graph.from_edges(*_draw_endpoints(rng, is_planted)).simple()


def _draw_directed_graph(rng, is_planted, reciprocity=0.0):
    """Draw a directed graph in which each arc is also reversed with probability ``reciprocity``."""
    sources, targets = _draw_endpoints(rng, is_planted)
    is_reciprocated = rng.random(len(sources)) < reciprocity
    all_sources = [*sources, *targets[is_reciprocated]]
    all_targets = [*targets, *sources[is_reciprocated]]
    return fd.Graph.from_edges(all_sources, all_targets, directed=True).without_loops()


def draw_purchase_graph(rng, is_planted, declare_bipartite=True):
    """Draw a bipartite graph of customers and products."""
    customers, products = _draw_endpoints(rng, is_planted, edge_count=700, source_count=160, target_count=120)
    edge_table = pl.DataFrame({"source": customers, "target": products + _PRODUCT_ID_OFFSET})
    return fd.as_graph(edge_table, bipartite=declare_bipartite)


def _draw_weighted_graph(rng, is_planted, exponent, sigma=0.3, draw_graph=_draw_simple_graph):
    """Draw a graph whose weights are the product of the endpoints' strengths to the power ``exponent``.

    Each weight is multiplied by log-normal noise with parameter ``sigma``.
    """
    graph = draw_graph(rng, is_planted)
    sources, targets, _ = graph.edges()
    out_strengths, in_strengths = graph.strengths
    noise = rng.lognormal(0, sigma, graph.n_edges)
    weights = (out_strengths[sources] * in_strengths[targets]) ** exponent * noise
    return fd.Graph.from_edges(sources, targets, weights, directed=graph.directed)


def _draw_complete_graph(rng, is_planted, sigma):
    """Draw a complete graph with log-normal weights, like a similarity matrix."""
    sources, targets = np.triu_indices(40, 1)
    weights = rng.lognormal(0, sigma, len(sources))
    if is_planted:
        is_internal = sources % _COMMUNITY_COUNT == targets % _COMMUNITY_COUNT
        weights[is_internal] *= 1 + 4 * sigma
    return fd.Graph.from_edges(sources, targets, 0.6 * weights)


def _draw_symmetric_directed_graph(rng, is_planted):
    """Draw a weighted directed graph in which every arc has a reverse arc of equal weight."""
    graph = _draw_weighted_graph(rng, is_planted, exponent=0)
    return fd.as_graph(graph.to("scipy"), directed=True)


def _draw_projection(rng, is_planted):
    return draw_purchase_graph(rng, is_planted).project(0)


def _draw_unweighted_projection_component(rng, is_planted):
    return draw_purchase_graph(rng, is_planted).project(1).largest_component().unweighted()


# Each value is called with (rng, is_planted) and returns a graph.
GRAPH_SAMPLERS = {
    "plain": _draw_simple_graph,
    "arcs": _draw_directed_graph,
    "arcs, half two-way": partial(_draw_directed_graph, reciprocity=0.5),
    "arcs, all two-way": partial(_draw_directed_graph, reciprocity=1),
    "two-way weights": _draw_symmetric_directed_graph,
    "two sides": draw_purchase_graph,
    "two sides, undeclared": partial(draw_purchase_graph, declare_bipartite=False),
    "projection": _draw_projection,
    "part of a projection, unweighted": _draw_unweighted_projection_component,
    "weights falling with degree": partial(_draw_weighted_graph, exponent=-1),
    "weights rising with degree": partial(_draw_weighted_graph, exponent=1),
    "weights set by degree": partial(_draw_weighted_graph, exponent=-0.5, sigma=0),
    "weights rising exactly": partial(_draw_weighted_graph, exponent=1, sigma=0),
    "heavy-tailed weights": partial(_draw_weighted_graph, exponent=0, sigma=1.5),
    "complete, with weights": partial(_draw_complete_graph, sigma=0.7),
    "complete, with close weights": partial(_draw_complete_graph, sigma=0.2),
    "arcs' weights falling with degree": partial(_draw_weighted_graph, exponent=-1, draw_graph=_draw_directed_graph),
}


def measure_significance_rate(kind, is_planted, graph_count, method="leiden", **params):
    """Return the fraction of ``graph_count`` seeded graphs of ``kind`` whose detected partition is significant."""
    outcomes = []
    for seed in range(graph_count):
        graph = GRAPH_SAMPLERS[kind](np.random.default_rng(seed), is_planted)
        partition = fd.detect(graph, method, seed=seed, **params)
        outcomes.append(fd.significance(graph, partition, runs=19, seed=seed).significant)
    return float(np.mean(outcomes))


def _draw_symmetric_probabilities(rng, block_count):
    upper_triangle = np.triu(rng.choice([0.002, 0.01, 0.06], (block_count, block_count)))
    return (upper_triangle + np.triu(upper_triangle, 1).T).tolist()


# Each key is a generator's name, with an optional variant after a comma. Each value draws the generator's parameters.
MODEL_PARAMETER_SAMPLERS = {
    "erdos_renyi": lambda rng: {"n": 500, "p": rng.uniform(0.004, 0.03), "directed": rng.random() < 0.3},
    "small_world": lambda rng: {"n": 500, "k": 2 * rng.integers(2, 6), "p": rng.uniform(0.02, 0.5)},
    "small_world, added": lambda rng: MODEL_PARAMETER_SAMPLERS["small_world"](rng) | {"shortcuts": "add"},
    "block_model": lambda rng: {"sizes": [125] * 4, "p_in": rng.uniform(0.06, 0.15), "p_out": rng.uniform(0.002, 0.01)},
    "block_model, any": lambda rng: {"sizes": [150, 250, 200], "probabilities": _draw_symmetric_probabilities(rng, 3)},
    "block_model, degrees": lambda rng: (
        MODEL_PARAMETER_SAMPLERS["block_model"](rng) | {"degrees": 1 + rng.pareto(2.5, 500)}
    ),
    "configuration": lambda rng: {"degrees": 2 * np.minimum(1 + rng.pareto(2, 500), 20).astype(int)},
    "kronecker": lambda rng: {"initiator": [[0.95, 0.6], [0.6, rng.uniform(0.2, 0.4)]], "power": 9},
}


def measure_model_acceptance_rate(kind, graph_count):
    """Return the fraction of ``graph_count`` samples of the model ``kind`` for which ``compare_models`` accepts it."""
    model_name = kind.partition(",")[0]
    outcomes = []
    for seed in range(graph_count):
        params = MODEL_PARAMETER_SAMPLERS[kind](np.random.default_rng(seed))
        graph = fd.generate(model_name, seed=1000 + seed, **params)
        outcomes.append(fd.compare_models(graph, [model_name], seed=seed).best == model_name)
    return float(np.mean(outcomes))
