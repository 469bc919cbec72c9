"""Encode edge weights as covariates, so that discrete and continuous models have comparable description lengths.

A weight stands for an interval: one step of the grid on which all weights lie, such as the integers, or else a fixed
relative precision. Every model then gives a probability to the same data, and no length depends on the unit.

The normal family is applied to a transform of the weight, which maps its interval to another. By Jensen's inequality,
minus the log probability of that interval is at most the mean of minus the log density under any distribution on it,
less that distribution's entropy. This bound is the length used. It is a valid code, it depends only on the first two
moments, and tied weights cannot make it diverge.

All arrays have one element per distinct weight.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.weight_kernels import GEOMETRIC, NORMAL

# The precision of weights that are on no grid: 12 digits, which is well above the rounding error of a sum.
_RELATIVE_PRECISION = 1e-12
# With more steps up to the largest weight, rounding errors could exceed the tolerance.
_MAX_GRID_STEPS = 1e6
_GRID_TOLERANCE_STEPS = 1e-3
# Above this, every float is an integer.
_MAX_EXACT_INTEGER = 2**53
# Quartiles: the fewest bins that show differences in both mean and variance.
_COARSE_BIN_COUNT = 4
_LOG_2_PI = math.log(2 * math.pi)


class WeightHistogram(NamedTuple):
    """The distinct weights in ascending order, their edge counts, and their intervals' widths relative to them."""

    values: Array
    counts: Array
    relative_widths: Array

    @property
    def edge_count(self) -> int:
        return int(self.counts.sum())

    @property
    def log_widths(self) -> Array:
        """The widths of the intervals on a logarithmic scale."""
        widths: Array = 2 * np.arctanh(self.relative_widths / 2)
        return widths


class WeightEncoding(NamedTuple):
    """The weights as covariates of the model ``name``, with a row of two ``moments`` for each distinct weight.

    ``family`` and ``mean`` are those of the `WeightPrior`. ``constant_length`` is the part of the description length
    that does not depend on the partition. It includes ln(edge count) / 2 for each parameter estimated from the weights.
    """

    name: str
    family: int
    mean: float
    moments: Array
    constant_length: float
    is_rank_transformed: bool = False


def are_integers(values: Array) -> bool:
    """Return whether all ``values`` are integers, and small enough that a float distinguishes their neighbours."""
    return bool(((values % 1 == 0) & (np.abs(values) <= _MAX_EXACT_INTEGER)).all())


def build_weight_histogram(weights: Array) -> WeightHistogram:
    """Return the histogram of the nonempty ``weights``. Values that differ by rounding error count as the lowest."""
    values, counts = np.unique(weights, return_counts=True)
    with np.errstate(over="ignore"):
        is_distinct = np.diff(values) > _RELATIVE_PRECISION * np.abs(values[1:])
    starts = np.flatnonzero(np.append(True, is_distinct))
    values = values[starts]
    magnitudes = np.abs(values)
    relative_widths = np.maximum(_find_grid_step(magnitudes) / magnitudes, _RELATIVE_PRECISION)
    return WeightHistogram(values, np.add.reduceat(counts, starts), np.minimum(relative_widths, 1))


def _find_grid_step(magnitudes: Array) -> float:
    """Return a step of which all ``magnitudes`` are multiples, or 0 if there is none.

    It is their greatest common divisor if they are integers, and otherwise only their smallest difference is tried.
    """
    if are_integers(magnitudes):
        return float(np.gcd.reduce(magnitudes.astype(np.int64)))
    sorted_magnitudes = np.sort(magnitudes)
    gaps = np.diff(sorted_magnitudes, prepend=0)
    step = float(gaps[gaps > _RELATIVE_PRECISION * sorted_magnitudes].min())
    if step < sorted_magnitudes[-1] / _MAX_GRID_STEPS:
        return 0.0
    multiples = magnitudes / step
    is_on_grid = np.abs(multiples - np.maximum(multiples.round(), 1)).max() < _GRID_TOLERANCE_STEPS
    return step if is_on_grid else 0.0


def encode_geometric(histogram: WeightHistogram) -> WeightEncoding:
    """Return the encoding of positive integer weights as 1 plus a geometric variable."""
    excesses = histogram.values - 1
    mean = float(np.average(excesses, weights=histogram.counts))
    moments = np.column_stack([excesses, np.zeros(len(excesses))])
    return WeightEncoding("geometric", GEOMETRIC, mean, moments, math.log(histogram.edge_count) / 2)


def encode_normal(histogram: WeightHistogram) -> WeightEncoding:
    """Return the encoding of the weights as normal variables."""
    magnitudes = np.abs(histogram.values)
    scale = magnitudes.max()  # Prevents overflow in the squares.
    log_of_widths = np.log(histogram.relative_widths) + np.log(magnitudes) - math.log(scale)
    return _encode_intervals("normal", histogram, histogram.values / scale, log_of_widths)


def encode_lognormal(histogram: WeightHistogram) -> WeightEncoding:
    """Return the encoding of the logarithms of positive weights as normal variables."""
    midpoints = np.log(histogram.values) + np.log1p(-(histogram.relative_widths**2) / 4) / 2
    return _encode_intervals("lognormal", histogram, midpoints, np.log(histogram.log_widths))


def _encode_intervals(name: str, histogram: WeightHistogram, midpoints: Array, entropies: Array) -> WeightEncoding:
    """Return the encoding of uniform intervals, standardized. ``entropies`` are the logarithms of their widths."""
    counts = histogram.counts
    deviations = midpoints - np.average(midpoints, weights=counts)
    squared_deviations = deviations**2 + np.exp(2 * entropies) / 12
    variance = float(np.average(squared_deviations, weights=counts))
    moments = np.column_stack([deviations / math.sqrt(variance), squared_deviations / variance])
    jacobian_length = float((counts * (math.log(variance) / 2 - entropies)).sum())
    return WeightEncoding(name, NORMAL, 0.0, moments, jacobian_length + math.log(histogram.edge_count))


def encode_normal_scores(histogram: WeightHistogram) -> list[WeightEncoding]:
    """Return a fine and a coarse encoding of the weights' ranks as normal variables, which is a Gaussian copula.

    The weights are binned by quantile, and each bin is mapped to the same quantiles of the standard normal. Independent
    weights of any one distribution then fit the model, so neither heavy tails nor ties are mistaken for blocks. The
    fine bins follow the Rice rule. The coarse bins are unions of them, and limit the influence of outliers further.
    """
    edge_count = histogram.edge_count
    is_start = _mark_bin_starts(histogram.counts, math.ceil(2 * edge_count ** (1 / 3)))
    is_start[1:] |= np.diff(np.sign(histogram.values)) != 0
    fine_starts = np.flatnonzero(is_start)
    coarse_starts = fine_starts[_mark_bin_starts(np.add.reduceat(histogram.counts, fine_starts), _COARSE_BIN_COUNT)]
    # A copula's density is relative to the standard normal's, whose entropy is therefore subtracted.
    constant_length = _compute_histogram_length(histogram, fine_starts) - edge_count * (_LOG_2_PI + 1) / 2
    encodings = []
    for starts in (fine_starts, coarse_starts):
        bin_moments = _compute_truncated_moments(np.add.reduceat(histogram.counts, starts))
        moments = bin_moments.repeat(np.diff(starts, append=len(histogram.values)), axis=0)
        encodings.append(WeightEncoding("normal", NORMAL, 0.0, moments, constant_length, is_rank_transformed=True))
    return encodings


def _mark_bin_starts(counts: Array, bin_count: int) -> Array:
    """Return a mask of the first element of each of about ``bin_count`` runs of ``counts`` with about equal sums.

    A count that fills a bin has a bin of its own.
    """
    bin_capacity = counts.sum() / bin_count
    quantile_indices = (counts.cumsum() - counts) // bin_capacity
    is_start: Array = (np.diff(quantile_indices, prepend=-1) > 0) | (counts >= bin_capacity)
    return is_start


def _compute_truncated_moments(bin_counts: Array) -> Array:
    """Return a row with both moments of the standard normal, truncated to the quantiles of each of ``bin_counts``."""
    probabilities = bin_counts / bin_counts.sum()
    bounds = ndtri(probabilities.cumsum()[:-1])  # The two infinite bounds contribute 0.
    densities = np.exp(-(bounds**2 + _LOG_2_PI) / 2)
    first_moments = -np.diff(densities, prepend=0, append=0) / probabilities
    second_moments = 1 - np.diff(bounds * densities, prepend=0, append=0) / probabilities
    return np.column_stack([first_moments, second_moments])


def _compute_histogram_length(histogram: WeightHistogram, starts: Array) -> float:
    """Return the length of the weights if they are log-uniform in bins of one sign, which start at ``starts``."""
    edge_count = histogram.edge_count
    bin_counts = np.add.reduceat(histogram.counts, starts)
    log_widths = histogram.log_widths
    log_magnitudes = np.log(np.abs(histogram.values))
    ends = np.append(starts[1:], len(histogram.values)) - 1
    bin_widths = np.abs(log_magnitudes[ends] - log_magnitudes[starts]) + (log_widths[starts] + log_widths[ends]) / 2
    bin_length = (bin_counts * np.log(edge_count / bin_counts)).sum()
    position_length = (bin_counts * np.log(bin_widths)).sum() - (histogram.counts * np.log(log_widths)).sum()
    parameter_length = len(starts) * math.log(edge_count)  # Each bin has two bounds.
    # The bounds of a bin with one value must be stated to the full precision.
    parameter_length += np.maximum(-np.log(log_widths[starts[starts == ends]]), 0).sum()
    return float(bin_length + position_length + parameter_length)
