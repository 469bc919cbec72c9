"""The description length of the weights between one pair of blocks, from their count and their moments.

Each pair has its own distribution, whose parameters are integrated out under a conjugate prior (Peixoto 2018). The
prior is centred on the distribution of all weights, and counts as ``strength`` observations.
"""

import math
from typing import NamedTuple

from numba import int64, uint64

from fiedler.kit import Array, jit
from fiedler_plugins.block_model.description_length.kernels import FIRST_MOMENT, SECOND_MOMENT, Moments, Supernodes

# The families of distributions.
NORMAL = 0
GEOMETRIC = 1
# From this argument, Stirling's series for ln Gamma with two correction terms has an error under 1e-9.
_MIN_STIRLING_ARGUMENT = 16.0
_LOG_PI = math.log(math.pi)


class WeightPrior(NamedTuple):
    """The conjugate prior of each block pair's distribution.

    For the ``family`` `NORMAL` it is normal-inverse-chi-squared, with mean 0, variance 1, and ``strength`` observations
    of each. For `GEOMETRIC` it is Beta(``strength``, ``strength * mean``). ``count_terms[n]`` caches the terms that
    depend only on a pair's edge count ``n``, and may have any length.
    """

    family: int
    strength: float
    mean: float
    count_terms: Array


@jit
def _compute_log_gamma_ratio(start: float, increment: float) -> float:
    """Return ln Gamma(``start`` + ``increment``) - ln Gamma(``start``), without cancellation for a large ``start``."""
    stop = start + increment
    if start < _MIN_STIRLING_ARGUMENT:
        return math.lgamma(stop) - math.lgamma(start)
    start_inverse = 1 / start
    stop_inverse = 1 / stop
    correction = (stop_inverse - start_inverse) / 12 - (stop_inverse**3 - start_inverse**3) / 360
    return (start - 0.5) * math.log1p(increment * start_inverse) + increment * (math.log(stop) - 1) + correction


@jit
def _compute_count_term(prior: WeightPrior, count: int) -> float:
    """Return the terms of `compute_pair_length` that depend only on ``count``."""
    strength = prior.strength
    if prior.family == GEOMETRIC:
        return -_compute_log_gamma_ratio(strength, float(count)) - _compute_log_gamma_ratio(
            strength * prior.mean, strength
        )
    normalizer = (math.log1p(count / strength) - strength * math.log(strength) + count * _LOG_PI) / 2
    return normalizer - _compute_log_gamma_ratio(strength / 2, count / 2)


@jit(borrows=True)
def fill_count_terms(prior: WeightPrior) -> None:
    """Fill the cache ``prior.count_terms``."""
    for count in range(len(prior.count_terms)):
        prior.count_terms[count] = _compute_count_term(prior, count)


@jit
def compute_pair_length(prior: WeightPrior, count: int, first_moment: float, second_moment: float) -> float:
    """Return minus the log marginal likelihood of ``count`` values, given their sum and their sum of squares."""
    if count == 0:
        return 0.0
    if count < len(prior.count_terms):
        count_term = float(prior.count_terms[uint64(count)])
    else:
        count_term = _compute_count_term(prior, count)
    posterior_count = prior.strength + count
    if prior.family == GEOMETRIC:
        posterior_sum = prior.strength * prior.mean + max(first_moment, 0.0)
        return count_term + _compute_log_gamma_ratio(posterior_sum, posterior_count)
    squared_deviation = prior.strength + second_moment - first_moment * first_moment / posterior_count
    return count_term + posterior_count / 2 * math.log(squared_deviation)


@jit(borrows=True)
def sum_pair_lengths(prior: WeightPrior, counts: Array, moments: Array) -> float:
    """Return the sum of `compute_pair_length` over ``counts`` and the corresponding rows of ``moments``."""
    length = 0.0
    for index in range(len(counts)):
        count = int64(counts[index])
        length += compute_pair_length(prior, count, moments[index, FIRST_MOMENT], moments[index, SECOND_MOMENT])
    return length


@jit(borrows=True)
def aggregate_moments(
    supernodes: Supernodes,
    moments: Moments,
    column_map: Array,
    members: Array,
    member_offsets: Array,
    entry_of_column: Array,
    blocks: Supernodes,
    block_moments: Moments,
    start: int,
    stop: int,
) -> None:
    """Add the ``moments`` of ``supernodes`` to ``block_moments``, for the rows ``start:stop`` of ``blocks``.

    The other arguments are those of `aggregate_blocks`, which must have filled those rows. ``entry_of_column`` is
    scratch space, with an element for each column of ``blocks``.
    """
    csr = supernodes.csr
    for block in range(start, stop):
        for block_entry in range(blocks.csr.indptr[block], blocks.csr.indptr[block + 1]):
            entry_of_column[blocks.csr.indices[block_entry]] = block_entry
        for supernode in members[member_offsets[block] : member_offsets[block + 1]]:
            for moment in (FIRST_MOMENT, SECOND_MOMENT):
                block_moments.internal[block, moment] += moments.internal[supernode, moment]
            for entry in range(csr.indptr[supernode], csr.indptr[supernode + 1]):
                column = column_map[csr.indices[entry]]
                if (column - supernodes.n_degree_classes) >> supernodes.directed == block:
                    for moment in (FIRST_MOMENT, SECOND_MOMENT):  # An internal edge is in two rows.
                        block_moments.internal[block, moment] += moments.entries[entry, moment] / 2
                else:
                    for moment in (FIRST_MOMENT, SECOND_MOMENT):
                        block_moments.entries[entry_of_column[column], moment] += moments.entries[entry, moment]
