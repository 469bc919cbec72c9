"""Fit a small world to a graph's degrees, clustering and mean path length.

The degrees and the clustering have closed forms, which give a candidate for each kind of shortcut. The path length has
none, so it is measured on samples. If the candidate misses it, p is chosen to minimise the sum of the relative errors
in clustering and in path length.
"""

import math
from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler_plugins.generators.small_world import SmallWorld, run_native

# A candidate is accepted if its path length is within this fraction. With k = 2, samples of one model differ far more.
_PATH_TOLERANCE = 0.15
_PATH_TOLERANCE_WITHOUT_TRIANGLES = 1.0
# A relative error in a clustering near zero would outweigh any path length.
_MIN_CLUSTERING_SCALE = 0.1
_GRID_SIZE = 7
_GRID_REFINEMENTS = 3
_SAMPLED_SOURCES = 64


class _Statistics(NamedTuple):
    mean_degree: float
    degree_variance: float
    clustering: float


def fit_small_world(graph: fd.Graph, context: fd.Context) -> SmallWorld:
    """Return the model that best matches the degrees, clustering and mean path length of ``graph``, as undirected.

    A graph without edges gives k = 0 and p = 0.
    """
    graph = graph.undirected()
    if not graph.n_edges:
        return SmallWorld(n=graph.n_nodes, k=0, p=0)
    degrees = graph.strengths[0]
    observed = _Statistics(float(degrees.mean()), float(degrees.var()), fd.clustering(graph).mean)
    rewired = _fit_rewired_ring(graph, observed)
    max_ring_degree = int(degrees.min()) // 2 * 2
    candidates = [rewired]
    for k in range(max_ring_degree, max(max_ring_degree - 8, 0), -2):
        candidates += _fit_extended_ring(graph, observed, k)
    best = min(candidates, key=lambda model: _measure_local_error(model, observed))
    if not best.k:
        return best

    path_length = _measure_path_length(graph, context)
    tolerance = _PATH_TOLERANCE if best.k >= 4 else _PATH_TOLERANCE_WITHOUT_TRIANGLES
    if _measure_path_error(best, path_length, context) <= tolerance:
        return best
    # Rewiring a ring of degree 2 leaves nearly a tree, whose paths are long at any p. Added shortcuts shorten them.
    extended = _fit_extended_ring(graph, observed, int(observed.mean_degree) // 2 * 2)
    return _minimize_joint_error([best, *extended, rewired], observed.clustering, path_length, context)


def _fit_extended_ring(graph: fd.Graph, observed: _Statistics, k: int) -> list[SmallWorld]:
    """Return a list of the Newman-Watts model of ring degree ``k`` that has ``observed.mean_degree``.

    The list is empty unless that mean is above ``k`` and at most ``2 * k``.
    """
    if not k < observed.mean_degree <= 2 * k:
        return []
    return [SmallWorld(n=graph.n_nodes, k=k, p=observed.mean_degree / k - 1, shortcuts="add")]


def _fit_rewired_ring(graph: fd.Graph, observed: _Statistics) -> SmallWorld:
    """Return the Watts-Strogatz model with k from the mean degree of ``graph``, and p from ``observed``.

    p comes from the clustering, which is about the ring's times (1 - p)^3, or from the degree variance if k < 4. It is
    0 if the ring's clustering is no higher than a random graph's.
    """
    n = graph.n_nodes
    k = min(2 * max(round(graph.n_edges / n), 1), (n - 1) // 2 * 2)
    if k < 4:  # A ring of degree 2 has no triangles, but rewiring gives its degrees a variance of p (2 - p).
        return SmallWorld(n=n, k=k, p=1 - math.sqrt(max(1 - observed.degree_variance, 0)))
    ring_clustering = _compute_ring_clustering(k)
    random_clustering = k / (n - 1)
    if ring_clustering <= random_clustering:
        return SmallWorld(n=n, k=k, p=0)
    triangle_fraction = (observed.clustering - random_clustering) / (ring_clustering - random_clustering)
    return SmallWorld(n=n, k=k, p=1 - min(max(triangle_fraction, 0), 1) ** (1 / 3))


def _compute_ring_clustering(k: int) -> float:
    """Return the clustering coefficient of a ring lattice of degree ``k``."""
    return 3 * max(k - 2, 0) / (4 * max(k - 1, 1))


def _predict_statistics(model: SmallWorld) -> _Statistics:
    """Return closed-form approximations of the mean degree, degree variance and clustering of ``model``."""
    k = model.k
    p = model.p
    if model.shortcuts == "add":
        mean_degree = k * (1 + p)
        triangle_fraction = k * (k - 1) / (mean_degree * (mean_degree - 1))
    else:
        mean_degree = k
        triangle_fraction = (1 - p) ** 3
    random_clustering = mean_degree / max(model.n - 1, 1)
    clustering = triangle_fraction * _compute_ring_clustering(k) + (1 - triangle_fraction) * random_clustering
    return _Statistics(mean_degree, k * p * (2 - p) / 2, clustering)


def _measure_local_error(model: SmallWorld, observed: _Statistics) -> float:
    """Return the sum of the absolute errors between the predicted statistics of ``model`` and ``observed``.

    The errors in mean degree and degree variance are divided by ``observed.mean_degree``.
    """
    predicted = _predict_statistics(model)
    mean_error = abs(predicted.mean_degree - observed.mean_degree)
    variance_error = abs(predicted.degree_variance - observed.degree_variance)
    return (mean_error + variance_error) / observed.mean_degree + abs(predicted.clustering - observed.clustering)


def _measure_path_length(graph: fd.Graph, context: fd.Context) -> float:
    """Estimate the mean shortest-path length of ``graph`` from 64 sampled source nodes."""
    return fd.path_lengths(graph, samples=_SAMPLED_SOURCES, seed=context.seed).mean


def _measure_path_error(model: SmallWorld, path_length: float, context: fd.Context) -> float:
    """Return the relative error in the mean path length of one sample of ``model``."""
    return abs(_measure_path_length(run_native(model, context), context) / path_length - 1)


def _minimize_joint_error(
    candidates: list[SmallWorld], clustering: float, path_length: float, context: fd.Context
) -> SmallWorld:
    """Return the model with the lowest sum of relative errors from ``clustering`` and ``path_length``.

    It compares ``candidates`` and copies of the last candidate, a Watts-Strogatz model, on successively finer geometric
    grids of p.
    """
    errors: dict[tuple[str, int, float], float] = {}

    def get_error(model: SmallWorld) -> float:
        """Return the clustering error plus the path length error of ``model``. A cache miss samples a graph."""
        key = model.shortcuts, model.k, model.p
        if key not in errors:
            clustering_error = abs(_predict_statistics(model).clustering - clustering)
            path_error = _measure_path_error(model, path_length, context)
            errors[key] = clustering_error / max(clustering, _MIN_CLUSTERING_SCALE) + path_error
        return errors[key]

    ring = candidates[-1]
    min_p = 2 / (ring.n * ring.k)  # One shortcut.
    max_p = 1.0
    models = list(candidates)
    for _ in range(_GRID_REFINEMENTS):
        grid = [ring.model_copy(update={"p": p}) for p in np.geomspace(min_p, max_p, _GRID_SIZE).tolist()]
        best_index = int(np.argmin(list(map(get_error, grid))))
        min_p = grid[max(best_index - 1, 0)].p
        max_p = grid[min(best_index + 1, _GRID_SIZE - 1)].p
        models += grid
    return min(models, key=get_error)
