"""Fit and sample a Gaussian copula."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fiedler import kit
from fiedler.kit import Array

# Enough rows to measure a correlation to about 0.01.
_CALIBRATION_ROWS = 10_000


class Marginals(NamedTuple):
    quantiles: Sequence[Array]
    discrete: Collection[int]


def draw_rows(row_count: int, loadings: Array, marginals: Marginals, rng: "np.random.Generator") -> Array:
    """Return ``row_count`` samples of the Gaussian copula with the quantile functions ``marginals``.

    ``loadings`` has one row of factor weights per output column, which is normalised to unit length. A continuous
    column interpolates between its quantiles, and a discrete one takes only their values.
    """
    from scipy.special import ndtr

    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    unit_loadings = loadings / np.where(lengths > 0, lengths, 1)
    rows: Array = ndtr(unit_loadings @ rng.standard_normal((loadings.shape[1], row_count)))
    for index, quantiles in enumerate(marginals.quantiles):
        if index in marginals.discrete:
            rows[index] = quantiles[np.minimum(rows[index] * len(quantiles), len(quantiles) - 1).astype(np.int64)]
        else:
            rows[index] = np.interp(rows[index], np.linspace(0, 1, len(quantiles)), quantiles)
    return rows.T


def fit_loadings(rows: Array, marginals: Marginals) -> Array:
    """Return the loadings under which `draw_rows` gives the correlations of the normal scores of ``rows``.

    It uses at most 10,000 evenly spaced rows. If ``marginals`` has discrete columns, the correlations are corrected for
    attenuation by ties, unless there are more columns than rows.
    """
    rows = rows[:: len(rows) // _CALIBRATION_ROWS + 1]
    scores = compute_normal_scores(rows)
    if not marginals.discrete or rows.shape[1] > len(rows):
        return np.asarray(np.linalg.qr(scores, mode="r")).T
    # Ties weaken a correlation by about the product of each column's correlation with its own latent value.
    independent = np.eye(rows.shape[1])
    latent_values = kit.block_rng(0).standard_normal((rows.shape[1], _CALIBRATION_ROWS)).T
    drawn_scores = compute_normal_scores(draw_rows(_CALIBRATION_ROWS, independent, marginals, kit.block_rng(0)))
    attenuations = (drawn_scores * latent_values).sum(axis=0) / np.linalg.norm(latent_values, axis=0)
    attenuations = np.where(attenuations > 0, attenuations, 1)
    correlations = np.clip(scores.T @ scores / np.outer(attenuations, attenuations), -1, 1)
    np.fill_diagonal(correlations, 1)
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    loadings: Array = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    return loadings


def compute_normal_scores(rows: Array) -> Array:
    """Return each value's normal quantile by its rank, with each column centred and scaled to length 1."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    scores = ndtri((rankdata(rows, axis=0) - 0.5) / len(rows))
    scores -= scores.mean(axis=0)
    lengths = np.linalg.norm(scores, axis=0)
    unit_scores: Array = scores / np.where(lengths > 0, lengths, 1)
    return unit_scores
