"""k-means: several k-means++ restarts on a sample, then Lloyd's algorithm on all points from the best restart.

It works in fixed row blocks, because the result of scikit-learn's k-means depends on the thread count.
"""

from typing import Any

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.spectral.detector.kmeans_kernels import assign_points

_RESTART_COUNT = 4
_MAX_ITERATIONS = 30
_MIN_SAMPLE_SIZE = 1000
_SAMPLE_SIZE_PER_CLUSTER = 60
# The iteration has converged once at most this fraction of the points changes cluster.
_MAX_CHANGED_FRACTION = 0.002


def run_kmeans(points: Array, k: int, rng: "np.random.Generator") -> Array:
    """Return labels for exactly ``k`` non-empty clusters of ``points``."""
    sample_size = max(_MIN_SAMPLE_SIZE, _SAMPLE_SIZE_PER_CLUSTER * k)
    sample = points if len(points) <= sample_size else points[rng.choice(len(points), sample_size, replace=False)]
    restarts = (_run_lloyd(sample, _choose_initial_centres(sample, k, rng)) for _ in range(_RESTART_COUNT))
    _, centres, labels = max(restarts, key=lambda restart: restart[0])
    if sample is not points:
        _, centres, labels = _run_lloyd(points, centres)
    for empty_cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        distances = ((points - centres[labels]) ** 2).sum(axis=1)
        distances[np.bincount(labels, minlength=k)[labels] < 2] = -1
        labels[distances.argmax()] = empty_cluster
    return labels


def _choose_initial_centres(points: Array, k: int, rng: "np.random.Generator") -> Array:
    """Return ``k`` rows of ``points``, chosen by greedy k-means++.

    Each step draws a few candidates by squared distance, and takes the one that minimises the sum of those distances.
    """
    squared_norms = np.einsum("ij,ij->i", points, points)
    uniform_draws = rng.random((k, 2 + int(np.log(k))))
    distances = np.full(len(points), 4 * squared_norms.max() + 1e-30, points.dtype)  # An upper bound.
    centre_indices = []
    for draws in uniform_draws:
        cumulative_distances = distances.cumsum(dtype=np.float64)
        candidates = np.minimum(cumulative_distances.searchsorted(draws * cumulative_distances[-1]), len(points) - 1)
        candidate_distances = (-2 * points[candidates]) @ points.T
        candidate_distances += squared_norms
        candidate_distances += squared_norms[candidates, None]
        np.clip(candidate_distances, 0, distances, out=candidate_distances)
        best_index = candidate_distances.sum(axis=1).argmin()
        centre_indices.append(candidates[best_index])
        distances = candidate_distances[best_index]
    return points[centre_indices]


def _run_lloyd(points: Array, centres: Array) -> tuple[float, Array, Array]:
    """Update ``centres`` in place, and return the total score, the centres and the labels.

    A point's score is its inner product with its centre less half the centre's squared norm, so higher is nearer.
    """
    labels = np.full(len(points), -1, np.int64)
    blocks = kit.linalg.split_row_blocks(points)

    def assign_block(rows: slice) -> tuple[int, float, Array, Array]:
        """Label the points in ``rows``, and return their changed count, score, coordinate sums and cluster sizes."""
        sums = np.zeros(centres.shape)
        counts = np.zeros(len(centres))
        products = points[rows] @ centres.T
        changed_count, score = assign_points(points[rows], products, half_squared_norms, labels[rows], sums, counts)
        return changed_count, score, sums, counts

    for _ in range(_MAX_ITERATIONS):
        half_squared_norms = np.einsum("ij,ij->i", centres, centres) / 2
        totals: list[Any] = [sum(values) for values in zip(*kit.parallel_map(assign_block, blocks), strict=True)]
        changed_count, score, sums, counts = totals
        np.divide(sums, counts[:, None], out=centres, where=counts[:, None] > 0, casting="unsafe")
        if changed_count <= _MAX_CHANGED_FRACTION * len(points):
            break
    return score, centres, labels
