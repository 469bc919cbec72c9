"""Search for the k of highest score with few eigenvectors and few runs of k-means.

k grows geometrically until the score falls. The bracket around the best k is then narrowed, at the widest eigengap or
by bisection.
"""

from collections.abc import Callable

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.spectral.detector.coordinates import MODEL_SELECTION_TOLERANCE, Coordinates

_MIN_LARGE_GRAPH_NODES = 2000
# Each step is this fraction of the range covered so far.
_SMALL_GRAPH_GROWTH = 0.4
_LARGE_GRAPH_GROWTH = 1.2
_LARGE_GRAPH_MIN_STEP = 5
_MIN_DOMINANT_GAP_RATIO = 4
_MIN_GAP_COUNT = 3


def get_best_k(scores: dict[int, float]) -> int:
    """Return the k of highest score, and the smallest among those whose scores differ only by rounding."""
    return max(scores, key=lambda k: (round(scores[k], 9), -k))


def search_k(
    coordinates: Coordinates, min_k: int, max_k: int, compute_score: Callable[[int], float]
) -> dict[int, float]:
    """Return ``compute_score(k)`` for each k in ``min_k..max_k`` that the search for its maximum tries.

    If the major components have 2,000 nodes or more, it sets ``coordinates.tolerance`` to
    ``MODEL_SELECTION_TOLERANCE``, and stops early if the k of a dominant eigengap scores best.
    """
    scores: dict[int, float] = {}
    is_large = coordinates.major_node_count >= _MIN_LARGE_GRAPH_NODES
    if is_large:
        coordinates.tolerance = MODEL_SELECTION_TOLERANCE
    growth = _LARGE_GRAPH_GROWTH if is_large else _SMALL_GRAPH_GROWTH
    min_step = _LARGE_GRAPH_MIN_STEP if is_large else 1
    max_steps_past_best = 1 if is_large else 2

    with kit.threads.progress("trying values of k") as advance:

        def evaluate_k(k: int) -> None:
            """Store the score of ``k`` in ``scores``, unless ``k`` is out of range or already scored."""
            if min_k <= k <= max_k and k not in scores:
                scores[k] = compute_score(k)
                advance(1)

        k = min_k
        evaluate_k(k)
        while k < max_k and sum(tried_k > get_best_k(scores) for tried_k in scores) < max_steps_past_best:
            step = max(round(growth * (k - min_k + 1)), min_step)
            k = min(k + step, max_k)
            coordinates.solve_eigenpairs(k)
            gap_k = _find_dominant_gap(coordinates.get_eigenvalues(), min_k) if is_large else None
            if gap_k:
                for candidate_k in (gap_k - 1, gap_k, gap_k + 1):
                    evaluate_k(candidate_k)
                if get_best_k(scores) == gap_k:
                    return scores
            evaluate_k(k)
        while True:
            best_k = get_best_k(scores)
            lower_k = max((k for k in scores if k < best_k), default=best_k)
            upper_k = min((k for k in scores if k > best_k), default=best_k)
            if max(best_k - lower_k, upper_k - best_k) <= 1:
                return scores
            gaps = np.diff(coordinates.get_eigenvalues())[lower_k : upper_k - 1]
            widest_gap_k = lower_k + 1 + int(gaps.argmax())
            if widest_gap_k not in scores:
                evaluate_k(widest_gap_k)
            elif best_k - lower_k >= upper_k - best_k:
                evaluate_k((lower_k + best_k + 1) // 2)
            else:
                evaluate_k((best_k + upper_k) // 2)


def _find_dominant_gap(eigenvalues: Array, min_k: int) -> int | None:
    """Return the k above ``min_k`` whose eigengap is over 4 times that of every other such k, or None.

    The eigengap of k is ``eigenvalues[k] - eigenvalues[k - 1]``. With fewer than three such gaps, it is None.
    """
    gaps = np.diff(eigenvalues)[min_k:]
    if len(gaps) < _MIN_GAP_COUNT:
        return None
    second_widest, widest = np.argsort(gaps)[-2:]
    return min_k + 1 + int(widest) if gaps[widest] > _MIN_DOMINANT_GAP_RATIO * gaps[second_widest] else None
