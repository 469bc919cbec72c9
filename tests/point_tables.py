"""Tables of numbers with and without clusters, for the significance test of a nearest-neighbour graph."""

import numpy as np
from scipy.spatial.distance import pdist

import fiedler as fd


def draw_correlated_columns(rng, shape):
    """Return correlated Gaussian columns with unit variance."""
    rows = rng.standard_normal(shape) @ rng.standard_normal((shape[1], shape[1]))
    return rows / rows.std(axis=0)


def draw_clusters(rng, shape, separation=6):
    """Return unit Gaussian clusters whose two nearest centres are ``separation`` apart."""
    centers = rng.standard_normal((rng.choice([2, 3, 5]), shape[1]))
    centers *= separation / pdist(centers).min()
    labels = rng.integers(len(centers), size=shape[0])
    return centers[labels] + rng.standard_normal(shape)


NOISE_TABLES = {
    "uniform": lambda rng, shape: rng.random(shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
    "correlated": draw_correlated_columns,
    "correlated and skewed": lambda rng, shape: np.exp(draw_correlated_columns(rng, shape)),
    "sums of uniform columns": lambda rng, shape: rng.random(shape) @ rng.standard_normal((shape[1], shape[1])),
    "counts": lambda rng, shape: rng.poisson(rng.uniform(1, 10, shape[1]), shape),
    "ratings from 1 to 5": lambda rng, shape: rng.integers(1, 6, shape),
}
CLUSTERED_TABLES = {
    "clusters": draw_clusters,
    "clusters of integers": lambda rng, shape: np.round(2 * draw_clusters(rng, shape)),
}


def measure_significant_fraction(draw_table, seeds, row_counts=(200, 400, 800)):
    """Return the fraction of the tables, one for each seed, whose neighbour graph is significant."""
    outcomes = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        shape = (rng.choice(row_counts), rng.choice([2, 3, 5, 10]))
        graph = fd.knn_graph(draw_table(rng, shape))
        outcomes.append(fd.significance(graph, runs=19, seed=seed).significant)
    return float(np.mean(outcomes))
