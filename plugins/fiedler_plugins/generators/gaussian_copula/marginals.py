"""The unimodal distribution that is nearest to a column's values.

A density has one mode if the gaps between consecutive quantiles first shrink and then grow. So the gaps of the sample
are fitted by two isotonic regressions that meet at the mode, which is Grenander's estimator. Its quantiles span the
same range as the sample, and only a valley between two groups is filled in.
"""

from typing import NamedTuple

import numpy as np

from fiedler.kit import Array

_MAX_QUANTILES = 1000
_MODE_CANDIDATES = 17
# A column that is not on a lattice is taken as categories if it has at most this many values, and each recurs.
_MAX_CATEGORIES = 30
# A lattice with more points than this for each distinct value is only the rounding of a continuous column.
_MAX_LATTICE_POINTS_PER_VALUE = 100


class FittedColumn(NamedTuple):
    quantiles: Array
    """At evenly spaced probabilities from 0 to 1."""
    is_discrete: bool


def fit_unimodal_quantiles(column: Array) -> FittedColumn:
    """Return up to 1,000 quantiles of the unimodal fit to ``column``, and whether the column is discrete.

    If values repeat and lie on an evenly spaced lattice, the fit is rounded to that lattice. Otherwise a categorical
    column, with few distinct values, keeps its empirical quantiles and is not made unimodal. Both cases are discrete.
    """
    values = np.sort(column)
    distinct_values, starts, counts = np.unique(values, return_index=True, return_counts=True)
    knots = np.linspace(0, len(values) - 1, min(len(values), _MAX_QUANTILES)).round().astype(np.int64)
    step = _find_lattice_step(distinct_values) if len(distinct_values) < len(values) else None
    if step is None:
        is_categorical = len(distinct_values) <= min(_MAX_CATEGORIES, len(values) // 2)
        if is_categorical:
            return FittedColumn(values[knots], is_discrete=True)
        return FittedColumn(_fit_unimodal(values[knots]), is_discrete=False)

    # The copies of each value are spread evenly over its cell of the lattice, and the fit is rounded back.
    rank_in_cell = np.arange(len(values)) - np.repeat(starts, counts)
    offsets = (rank_in_cell + 0.5) / np.repeat(counts, counts) - 0.5
    cells = (values - values[0]) / step + offsets
    return FittedColumn(values[0] + step * _fit_unimodal(cells[knots]).round(), is_discrete=True)


def _find_lattice_step(distinct_values: Array) -> float | None:
    """Return the smallest gap in the sorted ``distinct_values`` if all gaps are multiples of it, and otherwise None.

    It is also None for fewer than two values, or for more than 100 lattice points per value.
    """
    if len(distinct_values) < 2:
        return None
    step = float(np.diff(distinct_values).min())
    positions = (distinct_values - distinct_values[0]) / step
    is_coarse = positions[-1] <= _MAX_LATTICE_POINTS_PER_VALUE * len(distinct_values)
    return step if is_coarse and np.allclose(positions, positions.round(), rtol=0, atol=1e-3) else None


def _fit_unimodal(quantiles: Array) -> Array:
    """Return the unimodal quantiles that are nearest to ``quantiles``, over evenly spaced candidates for the mode."""
    from scipy.optimize import isotonic_regression

    gaps = np.diff(quantiles)
    if len(gaps) < 2:
        return quantiles
    fits = []
    for mode in np.unique(np.linspace(0, len(gaps), _MODE_CANDIDATES).round().astype(np.int64)):
        decreasing_gaps = isotonic_regression(gaps[:mode], increasing=False).x if mode else gaps[:0]
        increasing_gaps = isotonic_regression(gaps[mode:]).x if mode < len(gaps) else gaps[:0]
        fits.append(np.cumsum(np.concatenate([quantiles[:1], decreasing_gaps, increasing_gaps])))
    return min(fits, key=lambda fit: np.abs(fit - quantiles).sum())
