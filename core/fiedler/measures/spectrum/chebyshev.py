"""Smallest eigenpairs by Chebyshev-filtered block iteration (Zhou and Saad), for a well-conditioned operator.

Each iteration applies a polynomial filter to a dense block of vectors, and then a Rayleigh-Ritz projection makes the
block orthonormal. Nearly all the work is sparse products. A block finds repeated eigenvalues, which a single Lanczos
run misses.
"""

from collections.abc import Iterator
from math import acosh

import numpy as np

from fiedler.measures.spectrum.operator import (
    Operator,
    combine_columns,
    compute_inner_products,
    compute_whitening_matrix,
)
from fiedler.runtime.arrays import Array

_MAX_FILTER_DEGREE = 60
# The filter amplifies the low end of the spectrum by machine epsilon to these powers.
_FIRST_GAIN_EXPONENT = -0.4
_LATER_GAIN_EXPONENT = -0.6
# The argument of acosh is kept above 1, so that the filter degree is finite.
_MIN_SCALED_DISTANCE = 1.0001
# The residual is divided by this factor times the range of the Ritz values, clipped to [_MIN_ERROR_DIVISOR, 1].
_RITZ_RANGE_FACTOR = 10
_MIN_ERROR_DIVISOR = 0.03


def iterate_chebyshev(
    operator: Operator, block: Array, k: int, bounds: tuple[float, float], rng: "np.random.Generator"
) -> Iterator[tuple[Array, Array, float]]:
    """Yield the Ritz values and vectors of each iteration, with the largest scaled residual among the first ``k``.

    ``block`` has the initial vectors. ``bounds`` must enclose the entire spectrum of ``operator``.
    """
    lower_bound, upper_bound = bounds
    epsilon = float(np.finfo(block.dtype).eps)
    cutoff = (lower_bound + upper_bound) / 2
    gain = epsilon**_FIRST_GAIN_EXPONENT
    while True:
        block = _apply_filter(operator, block, lower_bound, cutoff, upper_bound, gain)
        values, block, residual_norms = _run_rayleigh_ritz(operator, block, epsilon, rng)
        max_residual = float(residual_norms[:k].max())
        # Clustered eigenvalues, as on a long path, need a smaller residual to be resolved.
        error_divisor = min(max(_RITZ_RANGE_FACTOR * (values[-1] - values[0]), _MIN_ERROR_DIVISOR), 1)
        yield values, block, max_residual / error_divisor
        # If equal eigenvalues fill the block, the cutoff must still lie above them.
        cutoff = max(values[-1], values[k - 1] + max_residual)
        upper_bound = max(upper_bound, cutoff + (cutoff - lower_bound) / 100)
        lower_bound = values[0] - residual_norms[0]
        gain = epsilon**_LATER_GAIN_EXPONENT


def _apply_filter(
    operator: Operator, block: Array, lower_bound: float, cutoff: float, upper_bound: float, gain: float
) -> Array:
    """Return ``p(operator) @ block`` for a Chebyshev polynomial ``p`` with ``|p| <= 1`` on ``[cutoff, upper_bound]``.

    Its degree makes ``|p(lower_bound)|`` about ``gain``, but is at most ``_MAX_FILTER_DEGREE``.
    """
    center = (upper_bound + cutoff) / 2
    radius = (upper_bound - cutoff) / 2
    scaled_distance = max((center - lower_bound) / radius, _MIN_SCALED_DISTANCE)
    degree = min(int(acosh(gain) / acosh(scaled_distance)), _MAX_FILTER_DEGREE)
    previous = block.copy()
    current = np.empty_like(block)
    operator.multiply_add(previous, current, scale=1 / radius, shift=center, out_scale=0)
    for _ in range(degree - 1):
        operator.multiply_add(current, previous, scale=2 / radius, shift=center, out_scale=-1)
        previous, current = current, previous
    return current


def _run_rayleigh_ritz(
    operator: Operator, block: Array, epsilon: float, rng: "np.random.Generator"
) -> tuple[Array, Array, Array]:
    """Return the Ritz values, Ritz vectors and residual norms of ``operator`` in the span of ``block``.

    Columns that are linearly dependent at the machine precision ``epsilon`` are replaced by random ones from ``rng``.
    """
    whitening = compute_whitening_matrix(compute_inner_products(block, block), 10 * epsilon)
    while whitening.shape[1] < block.shape[1]:  # Replace linearly dependent columns with random ones.
        random_columns = rng.random((len(block), block.shape[1] - whitening.shape[1]), dtype=block.dtype) - 0.5
        block = np.hstack([combine_columns(block, whitening), random_columns])
        whitening = compute_whitening_matrix(compute_inner_products(block, block), 10 * epsilon)
    block = combine_columns(block, whitening)
    product = operator @ block
    whitening = compute_whitening_matrix(
        compute_inner_products(block, block), 0
    )  # A second pass removes the rounding error.
    values, rotation = np.linalg.eigh(whitening.T @ compute_inner_products(block, product) @ whitening)
    coefficients = whitening @ rotation
    block = combine_columns(block, coefficients)
    residuals = combine_columns(product, coefficients)
    del product
    residuals -= block * values.astype(block.dtype)
    return values, block, np.sqrt(np.einsum("ij,ij->j", residuals, residuals))
