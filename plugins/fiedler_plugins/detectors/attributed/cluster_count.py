"""Choose the number of k-means clusters, for features that are used without the edges.

The silhouette favours two clusters if one direction dominates the variance, or if a few points are outliers. So there
are two candidates: the k of highest silhouette, and the k of highest silhouette times the probability that two points
are in different clusters. The BIC of a spherical Gaussian mixture decides between them. All this uses one sample.
"""

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed.clustering import cluster_points, compute_inertia
from fiedler_plugins.spectral.detector.model_selection import get_best_k

_SAMPLE_SIZE = 2000
# The search ends after this many values of k in a row that score below the best.
_MAX_STEPS_PAST_BEST = 7
# Each value of k exceeds the previous one by this fraction, or by 1.
_K_GROWTH = 0.2
_MIN_INERTIA = 1e-12


def choose_cluster_count(points: Array, max_k: int, rng: "np.random.Generator") -> int:
    """Return the number of clusters in ``points``, from 2 to ``max_k``, or 1 if there are too few distinct points."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    sample = points[rng.permutation(len(points))[:_SAMPLE_SIZE]]
    max_k = min(max_k, len(np.unique(sample, axis=0)), len(sample) - 1)
    if max_k < 2:
        return 1
    distances = pairwise_distances(sample)
    silhouettes: dict[int, float] = {}
    weighted_silhouettes: dict[int, float] = {}
    criteria: dict[int, float] = {}

    def evaluate_k(k: int) -> None:
        """Store the three scores of ``k`` clusters, unless ``k`` is out of range or already scored."""
        kit.threads.checkpoint()
        if not 2 <= k <= max_k or k in silhouettes:
            return
        labels = cluster_points(sample, k, rng)
        fractions = np.bincount(labels) / len(labels)
        silhouettes[k] = float(silhouette_score(distances, labels, metric="precomputed"))
        weighted_silhouettes[k] = silhouettes[k] * float(1 - fractions @ fractions)
        criteria[k] = _compute_bic(sample, labels)

    k = 2
    evaluate_k(k)
    while k < max_k and sum(tried > get_best_k(weighted_silhouettes) for tried in silhouettes) < _MAX_STEPS_PAST_BEST:
        k = min(k + max(1, int(_K_GROWTH * k)), max_k)
        evaluate_k(k)
    for scores in (silhouettes, weighted_silhouettes):
        best_k = get_best_k(scores)
        radius = int(_K_GROWTH * best_k)
        for k in range(best_k - radius, best_k + radius + 1):
            evaluate_k(k)
    return min(get_best_k(silhouettes), get_best_k(weighted_silhouettes), key=criteria.__getitem__)


def _compute_bic(points: Array, labels: Array) -> float:
    """Return the BIC, up to a constant, of ``points`` and ``labels`` under spherical Gaussians. Lower is better."""
    sizes = np.bincount(labels)
    point_term = points.size * np.log(max(compute_inertia(points, labels), _MIN_INERTIA))
    label_term = -2 * sizes @ np.log(sizes)
    parameter_count = len(sizes) * (points.shape[1] + 1)
    return float(point_term + label_term + parameter_count * np.log(len(points)))
