"""ln q(m, n), where q counts the partitions of the integer m into at most n parts: a block's degree histograms."""

import numpy as np
from scipy.special import gammaln, spence

from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.kernels import add_part_size

_MIN_APPROXIMATED_SUM = 10_000
_FIXED_POINT_ITERATIONS = 50


def compute_log_partition_counts(sums: Array, max_parts: Array) -> Array:
    """Return the log of the number of integer partitions of each of ``sums`` into at most ``max_parts`` parts.

    It is exact for sums under 10,000, and within about 0.01 for larger ones.
    """
    max_parts = np.minimum(max_parts, sums)
    log_counts = np.zeros(len(sums))
    exact_indices = np.flatnonzero((sums < _MIN_APPROXIMATED_SUM) & (sums > 0))
    partition_counts = np.zeros(sums[exact_indices].max(initial=0) + 1)
    partition_counts[0] = 1
    max_part_size = 0
    for index in exact_indices[max_parts[exact_indices].argsort()].tolist():
        for part_size in range(max_part_size + 1, max_parts[index] + 1):
            add_part_size(partition_counts, part_size)
        max_part_size = max_parts[index]
        log_counts[index] = np.log(partition_counts[sums[index]])
    is_large = sums >= _MIN_APPROXIMATED_SUM
    if is_large.any():
        log_counts[is_large] = _approximate_log_counts(sums[is_large], max_parts[is_large])
    return log_counts


def _approximate_log_counts(m: Array, n: Array) -> Array:
    """Return Szekeres's approximation of ln q(m, n), or for n < m^(1/4) the count that assumes distinct parts."""
    constant, slope = compute_szekeres_coefficients(n / np.sqrt(m))
    distinct_parts_estimate = gammaln(m) - gammaln(n) - gammaln(m - n + 1) - gammaln(n + 1)
    log_counts: Array = np.where(n < m**0.25, distinct_parts_estimate, constant + slope * np.sqrt(m) - np.log(m))
    return log_counts


def compute_szekeres_coefficients(ratio: Array) -> tuple[Array, Array]:
    """Return ``a`` and ``b`` in ln q(m, n) = a + b sqrt(m) - ln m, for n = ``ratio`` sqrt(m).

    Szekeres (1953), Some asymptotic formulae in the theory of partitions (II).
    """
    root = np.minimum(ratio**2, 1.28 * ratio)
    for _ in range(_FIXED_POINT_ITERATIONS):
        root = ratio * np.sqrt(spence(np.exp(-root)))
    one_minus_exp = -np.expm1(-root)
    constant = np.log(root / (2**1.5 * np.pi * ratio)) - np.log(one_minus_exp - ratio**2 / 2 * np.exp(-root)) / 2
    return constant, 2 * root / ratio - ratio * np.log(one_minus_exp)


def build_log_partition_table(size: int) -> Array:
    """Return the ``size`` x ``size`` table with the exact ln q(m, n) at ``[n, m]``."""
    partition_counts = np.zeros((size, size))
    partition_counts[0, 0] = 1
    for part_size in range(1, size):
        partition_counts[part_size] = partition_counts[part_size - 1]
        add_part_size(partition_counts[part_size], part_size)
    return np.log(np.maximum(partition_counts, 1))
