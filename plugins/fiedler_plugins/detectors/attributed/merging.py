"""Greedy merging of communities, on small matrices with a row and a column for each community.

A modularity matrix holds the excess similarity of each two communities over what their sizes predict. Its trace is the
modularity, and a merge adds twice the entry of the merged pair to it. A grouping is a float32 indicator matrix, with a
row for each community and a column for each group of merged communities.
"""

from collections.abc import Callable

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed.source_tests import MIN_Z_SCORE

# A modularity below this is rounding error, or the result of sampling noise in a partition without structure.
_MIN_MODULARITY = 1e-9


def compute_edge_modularity_matrix(edge_counts: Array) -> Array:
    """Return the modularity matrix of ``edge_counts``, the symmetric matrix of the weight between communities."""
    fractions = edge_counts / edge_counts.sum()
    volumes = fractions.sum(axis=1)
    matrix: Array = fractions - np.outer(volumes, volumes)
    return matrix


def compute_feature_modularity_matrix(memberships: Array, points: Array) -> Array:
    """Return the modularity matrix of the graph whose weights are the inner products of the centred ``points``."""
    sums = kit.linalg.compute_inner_products(memberships, points) / len(points)
    matrix: Array = sums @ sums.T
    return matrix


def merge_communities(
    weighted_matrices: list[tuple[Array, float]],
    k: int | None = None,
    find_excluded_pairs: Callable[[Array], Array] | None = None,
) -> Array:
    """Return the grouping from repeating the merge that most raises a weighted geometric mean of modularities.

    ``weighted_matrices`` has each modularity matrix with its weight. Merging stops at ``k`` groups, or if that is None,
    once no merge raises the mean. ``find_excluded_pairs(grouping)`` is a mask of the groups that may not be merged.
    """
    matrices = np.array([matrix for matrix, _ in weighted_matrices])
    exponents = np.array([weight for _, weight in weighted_matrices])
    grouping = np.eye(matrices.shape[1], dtype=np.float32)
    while grouping.shape[1] > (k or 1):
        kit.threads.checkpoint()
        modularities = np.maximum(matrices.trace(axis1=1, axis2=2), _MIN_MODULARITY)
        ratios = np.maximum(1 + 2 * matrices / modularities[:, None, None], 0)
        factors = (ratios ** exponents[:, None, None]).prod(axis=0)
        if find_excluded_pairs is not None:
            factors[find_excluded_pairs(grouping)] = 0
        np.fill_diagonal(factors, -1)
        first, second = divmod(int(factors.argmax()), len(factors))
        if k is None and factors[first, second] <= 1:
            break
        matrices = _merge_columns(matrices, first, second)
        matrices = _merge_columns(matrices.swapaxes(1, 2), first, second)
        grouping = _merge_columns(grouping, first, second)
    return grouping


def _merge_columns(array: Array, first: int, second: int) -> Array:
    """Add column ``second`` of ``array`` to column ``first`` in place, and return a copy without ``second``."""
    array[..., first] += array[..., second]
    return np.delete(array, second, axis=-1)


def find_inconclusive_pairs(edge_counts: Array, grouping: Array) -> Array:
    """Return a mask of the pairs of groups whose gain in modularity from merging may be sampling noise.

    Their weight is not significantly above the configuration model's, and is likelier under the density between groups
    than under the density inside them.
    """
    counts = grouping.T @ edge_counts @ grouping
    volumes = counts.sum(axis=1)
    expected_counts = np.outer(volumes, volumes) / counts.sum()
    is_insignificant = counts < expected_counts + MIN_Z_SCORE * np.sqrt(expected_counts)
    internal_density = (counts.trace() + 1) / (expected_counts.trace() + 1)
    external_density = (counts.sum() - counts.trace() + 1) / (counts.sum() - expected_counts.trace() + 1)
    log_likelihood_ratios = counts * np.log(internal_density / external_density)
    log_likelihood_ratios -= expected_counts * (internal_density - external_density)
    is_inconclusive: Array = is_insignificant & (log_likelihood_ratios < 0)
    return is_inconclusive


def find_separated_pairs(edge_counts: Array, grouping: Array) -> Array:
    """Return a mask of the pairs of groups that are linked significantly less densely than the average pair."""
    counts = grouping.T @ edge_counts @ grouping
    expected_counts = _compute_expected_counts(counts)
    is_separated: Array = counts < expected_counts - MIN_Z_SCORE * np.sqrt(expected_counts)
    return is_separated


def _compute_expected_counts(edge_counts: Array) -> Array:
    """Return the off-diagonal weight of ``edge_counts``, redistributed in proportion to the products of the volumes."""
    volumes = edge_counts.sum(axis=1)
    products = np.outer(volumes, volumes)
    np.fill_diagonal(products, 0)
    between_weight = max(edge_counts.sum() - edge_counts.trace(), 0)
    expected_counts: Array = products * between_weight / (products.sum() or 1)
    return expected_counts


def is_grouping_supported(grouping: Array, edge_counts: Array) -> bool:
    """Return whether the edges between communities fall inside the groups significantly more often than by chance."""
    is_merged = np.triu(grouping @ grouping.T > 0, 1)
    expected_count = _compute_expected_counts(edge_counts)[is_merged].sum()
    excess_count = edge_counts[is_merged].sum() - expected_count
    return bool(excess_count > MIN_Z_SCORE * np.sqrt(expected_count))
