"""Heuristics that bisect every block at once. Each returns a flag for each node."""

import numpy as np
from scipy.sparse import csr_array

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.description_length.kernels import FIRST_MOMENT, IN_DEGREE, OUT_DEGREE
from fiedler_plugins.block_model.description_length.supernodes import build_column_map
from fiedler_plugins.block_model.detector.model import BlockModel, Fit

_POWER_ITERATIONS = 12
# Residuals are clipped at this many standard deviations, since the eigenvector would otherwise localize on an outlier.
_MAX_RESIDUAL = 3
# Keeps the residuals of a block pair with equal weights at 0.
_MIN_VARIANCE = 1e-12


def bisect_spectrally(model: BlockModel, fit: Fit, n_iterations: int = _POWER_ITERATIONS) -> Array:
    """Return a node mask that bisects each block of ``fit`` by the strongest structure that the blocks do not explain.

    The structure may be assortative or disassortative. The mask is the sign of a random vector, centred in each block,
    after ``n_iterations`` of the power method, each a walk of two steps.
    """
    return _bisect_by_power_method(model, fit, model.nodes.csr.weights.astype(float), n_iterations)


def bisect_by_weight_mean(model: BlockModel, fit: Fit, n_iterations: int = _POWER_ITERATIONS) -> Array:
    """Return a node mask that bisects each block of ``fit`` by the strongest pattern in the weights' residuals."""
    assert model.nodes.moments is not None
    residuals = _standardize_by_pair(model.nodes.moments.entries[:, FIRST_MOMENT], _index_block_pairs(model, fit))
    return _bisect_by_power_method(model, fit, residuals, n_iterations)


def bisect_by_weight_spread(model: BlockModel, fit: Fit) -> Array:
    """Return a mask as `bisect_by_weight_mean` does, but from the absolute residuals, which show the variances."""
    assert model.nodes.moments is not None
    pair_indices = _index_block_pairs(model, fit)
    residuals = _standardize_by_pair(model.nodes.moments.entries[:, FIRST_MOMENT], pair_indices)
    return _bisect_by_power_method(model, fit, _standardize_by_pair(np.abs(residuals), pair_indices), _POWER_ITERATIONS)


def _index_block_pairs(model: BlockModel, fit: Fit) -> Array:
    """Return an index for each CSR entry of the nodes, which is shared by entries with the same blocks in ``fit``."""
    csr = model.nodes.csr
    columns = build_column_map(model.nodes, fit.labels)
    column_count = int(columns.max()) + 1
    keys: Array = fit.labels.astype(np.int64).repeat(csr.lengths()) * column_count + columns[csr.indices]
    if fit.n_blocks * column_count <= len(keys):
        return keys
    return np.unique(keys, return_inverse=True)[1]


def _standardize_by_pair(values: Array, pair_indices: Array) -> Array:
    """Return the clipped z-score of each of ``values`` among those with the same element of ``pair_indices``."""
    counts = np.maximum(np.bincount(pair_indices), 1)
    deviations = values - (np.bincount(pair_indices, values) / counts)[pair_indices]
    scales = np.sqrt(np.bincount(pair_indices, deviations**2) / counts + _MIN_VARIANCE)
    residuals: Array = np.clip(deviations / scales[pair_indices], -_MAX_RESIDUAL, _MAX_RESIDUAL)
    return residuals


def _bisect_by_power_method(model: BlockModel, fit: Fit, entry_values: Array, n_iterations: int) -> Array:
    """Return the mask of `bisect_spectrally` for the matrix that has ``entry_values`` at the nodes' CSR entries."""
    (indptr, indices, _), totals, n_classes, directed, _ = model.nodes
    degrees = totals[:, OUT_DEGREE] + totals[:, IN_DEGREE]
    # Regularized by the mean degree, since a few leaves would otherwise outweigh any pattern.
    row_scales = 1 / (degrees + degrees.mean() + 1e-9)
    column_scales = np.append(np.zeros(n_classes), row_scales.repeat(1 + directed))
    shape = (len(degrees), len(column_scales))
    adjacency = csr_array((entry_values, indices.view(np.int32), indptr.view(np.int32)), shape)
    transpose = adjacency.T
    labels = fit.labels.astype(np.intp)
    vector = model.rng.normal(size=len(degrees))
    volume_fractions = degrees / np.maximum(np.bincount(labels, degrees), 1)[labels]
    for _ in range(n_iterations):
        kit.threads.checkpoint()
        vector -= np.bincount(labels, volume_fractions * vector)[labels]
        vector /= np.sqrt(np.bincount(labels, volume_fractions * vector**2) + 1e-300)[labels]
        vector = adjacency @ (column_scales * (transpose @ vector)) * row_scales
    return vector > np.bincount(labels, volume_fractions * vector)[labels]


def bisect_by_degree(model: BlockModel, fit: Fit) -> Array:
    """Return a mask of the nodes above their block's mean degree in ``fit``, which separates core from periphery."""
    degrees = model.nodes.totals[:, OUT_DEGREE] + model.nodes.totals[:, IN_DEGREE]
    return degrees > (np.bincount(fit.labels, degrees) / np.bincount(fit.labels))[fit.labels]


def bisect_randomly(model: BlockModel, fit: Fit) -> Array:
    """Return a random 0 or 1 for each node of ``fit``, drawn from ``model.rng``."""
    return model.rng.integers(2, size=len(fit.labels))
