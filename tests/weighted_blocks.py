"""Random graphs whose weights are noise, or depend on planted groups, for the tests and benchmarks of weight models."""

import numpy as np

import fiedler as fd

# Each takes a generator and an edge count.
NOISE_SAMPLERS = {
    "ratings": lambda rng, size: rng.integers(1, 6, size),
    "mostly ones": lambda rng, size: rng.choice([1, 50], size, p=[0.95, 0.05]),
    "zipf": lambda rng, size: rng.zipf(1.7, size),
    "uniform": lambda rng, size: rng.random(size),
    "lognormal": lambda rng, size: rng.lognormal(0, 3, size),
    "pareto": lambda rng, size: 1 + rng.pareto(0.8, size),
    "point mass": lambda rng, size: np.where(rng.random(size) < 0.8, 0.5, rng.random(size)),
    "signs": lambda rng, size: rng.choice([-1, 1], size, p=[0.2, 0.8]),
    "normal": lambda rng, size: rng.normal(size=size),
    "laplace": lambda rng, size: rng.laplace(size=size),
    "cauchy": lambda rng, size: rng.standard_cauchy(size),
}
# Each takes a generator, and an array that is 1 for an edge inside a group and 0 for an edge between groups.
PLANTED_SAMPLERS = {
    "ratings": lambda rng, inside: 1 + rng.binomial(4, 0.3 + 0.4 * inside),
    "geometric": lambda rng, inside: rng.geometric(1 / (2 + 10 * inside)),
    "lognormal": lambda rng, inside: rng.lognormal(1.5 * inside, 1),
    "lighter inside": lambda rng, inside: rng.lognormal(-1.5 * inside, 1),
    "normal": lambda rng, inside: rng.normal(1.5 * inside, 1),
    "variance": lambda rng, inside: rng.normal(0, 1 + 4 * inside),
    "signs": lambda rng, inside: np.where(rng.random(len(inside)) < 0.1 + 0.8 * inside, 1, -1),
    "cauchy": lambda rng, inside: 4 * inside + rng.standard_cauchy(len(inside)),
}


def replace_weights(graph, weights):
    """Return ``graph``, on the nodes ``0..n-1``, with ``weights`` in the order of ``graph.edges()``."""
    sources, targets, _ = graph.edges()
    return fd.Graph.from_edges(sources, targets, weights, nodes=range(graph.n_nodes), directed=graph.directed)


def draw_noise_graph(distribution, node_count=120, degree=12, seed=0, directed=False):
    """Return an Erdos-Renyi graph with independent weights from ``NOISE_SAMPLERS[distribution]``."""
    graph = fd.generate("erdos_renyi", n=node_count, m=node_count * degree // 2, directed=directed, seed=seed)
    return replace_weights(graph, NOISE_SAMPLERS[distribution](np.random.default_rng(seed), graph.n_edges))


def draw_planted_graph(distribution, node_count=200, degree=30, group_count=2, seed=0, directed=False):
    """Return an Erdos-Renyi graph whose groups show only in the weights, and each node's group."""
    graph = fd.generate("erdos_renyi", n=node_count, m=node_count * degree // 2, directed=directed, seed=seed)
    groups = np.arange(node_count) % group_count
    sources, targets, _ = graph.edges()
    inside = (groups[sources] == groups[targets]).astype(float)
    return replace_weights(graph, PLANTED_SAMPLERS[distribution](np.random.default_rng(seed), inside)), groups
