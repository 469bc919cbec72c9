"""Reduce a feature matrix, dense or sparse, to a few dense principal components.

Constant columns are dropped, and columns in different units are brought to one scale. A non-negative matrix that is
mostly zero, such as word counts, is weighted as in TF-IDF. The edges play no part, so that `source_tests` can test the
components against them. The components are centred, uncorrelated and in order of decreasing variance.
"""

from typing import Any

import numpy as np
from scipy import sparse

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.closed_form import project_onto_subspace

_MAX_COMPONENT_COUNT = 50
# A small graph gets fewer components, since their covariance is estimated from its nodes.
_MIN_NODES_PER_COMPONENT = 8
_MIN_COMPONENT_COUNT = 2
# Columns whose scales are all within this factor are taken to share a unit, and keep their relative scales.
_MAX_SCALE_RATIO = 4
# A column or a matrix is sparse if a lower fraction of its entries is nonzero.
_MAX_SPARSE_DENSITY = 0.5
# Above this fraction of nonzero entries, dense matrix products are faster.
_MAX_DENSITY_FOR_SPARSE_PRODUCTS = 0.2
# A sparse matrix with fewer columns is more likely to be an encoded table than counts.
_MIN_VOCABULARY_SIZE = 100
# A component with a lower fraction of the largest variance is rounding error.
_RANK_TOLERANCE = 1e-9
# Three float64 copies of the features exist at a time.
_BYTES_PER_ENTRY = 24
# The widest sparse matrix that `project_onto_subspace` converts to a dense one.
_MAX_DENSIFIED_WIDTH = 512


def compute_components(features: Any, rng: "np.random.Generator") -> Array:
    """Return the leading principal components of the scaled ``features`` as float32 columns, of total variance 1.

    There are no columns if all rows of ``features`` are equal.
    """
    node_count, feature_count = features.shape
    entry_count = features.size + node_count * min(feature_count, _MAX_DENSIFIED_WIDTH)
    kit.require_memory(_BYTES_PER_ENTRY * entry_count, f"reducing {feature_count:,} features", "pass fewer features")
    scaled = scale_features(features)
    if not scaled.shape[1]:
        return np.zeros((node_count, 0), np.float32)

    if sparse.issparse(scaled) and scaled.nnz > _MAX_DENSITY_FOR_SPARSE_PRODUCTS * np.prod(scaled.shape):
        scaled = scaled.toarray()
    max_count = int(np.clip(node_count // _MIN_NODES_PER_COMPONENT, _MIN_COMPONENT_COUNT, _MAX_COMPONENT_COUNT))
    no_edges = fd.Graph.from_blocks(node_count, [])
    identity = kit.linalg.Operator(no_edges.csr, np.zeros(0), np.ones(node_count))
    _, projected = project_onto_subspace(identity, scaled, 1.0, max_count, rng)
    projected -= projected.mean(axis=0)
    variances, directions = np.linalg.eigh(kit.linalg.compute_inner_products(projected, projected) / node_count)
    variances = variances[::-1]
    directions = directions[:, ::-1]
    count = min(max_count, int((variances > _RANK_TOLERANCE * variances[0]).sum()))
    coefficients = directions[:, :count] / np.sqrt(variances[:count].sum())
    return kit.linalg.combine_columns(projected, coefficients).astype(np.float32)


def whiten_components(components: Array) -> Array:
    """Return ``components`` with each column scaled to a variance of 1."""
    whitened: Array = components / components.std(axis=0, dtype=np.float64).astype(np.float32)
    return whitened


def scale_features(features: Any) -> Any:
    """Return the non-constant columns of ``features`` on a common scale, as a new float64 matrix.

    It is a ``csr_array`` if most entries are zero, and otherwise a centred dense array, whatever the input's format.
    """
    node_count = features.shape[0]
    minima = _to_dense(features.min(axis=0)).ravel()
    maxima = _to_dense(features.max(axis=0)).ravel()
    columns = np.flatnonzero(minima < maxima)
    if not len(columns):
        return np.zeros((node_count, 0))
    minima = minima[columns].astype(np.float64)
    maxima = maxima[columns].astype(np.float64)
    magnitudes = np.maximum(maxima, -minima)
    matrix = _divide_columns(features[:, columns], magnitudes)  # In [-1, 1], so that no square overflows.

    nonzero_counts = (matrix != 0).sum(axis=0)
    is_sparse_column = nonzero_counts < _MAX_SPARSE_DENSITY * node_count
    is_sparse_matrix = nonzero_counts.mean() < _MAX_SPARSE_DENSITY * node_count
    is_wide = len(columns) >= _MIN_VOCABULARY_SIZE
    has_counts = is_sparse_matrix and is_wide and minima.min() >= 0
    scales = maxima / magnitudes - minima / magnitudes
    if has_counts:  # The range of a count depends on its one largest value.
        scales = np.where(is_sparse_column, matrix.sum(axis=0) / nonzero_counts, scales)
    relative_magnitudes = magnitudes / magnitudes.max()
    original_scales = scales * relative_magnitudes
    if original_scales.max() <= _MAX_SCALE_RATIO * original_scales.min():
        scales = original_scales.max() / relative_magnitudes
    matrix = _divide_columns(matrix, scales)

    if has_counts:
        return _apply_tf_idf(sparse.csr_array(matrix), nonzero_counts)
    if is_sparse_matrix:
        return sparse.csr_array(matrix)
    matrix = _to_dense(matrix)
    return matrix - matrix.mean(axis=0)


def _apply_tf_idf(counts: Any, nonzero_counts: Array) -> Any:
    """Return ``counts`` with each column weighted by its inverse document frequency, and rows of unit length."""
    inverse_frequencies = 1 + np.log(counts.shape[0] / nonzero_counts)
    weighted = counts @ sparse.diags_array(inverse_frequencies)
    norms = np.sqrt(weighted.power(2).sum(axis=1))
    norms[norms == 0] = 1
    return sparse.diags_array(1 / norms) @ weighted


def _divide_columns(matrix: Any, divisors: Array) -> Any:
    """Return a new dense or CSR matrix, in which each column of ``matrix`` is divided by its entry of ``divisors``."""
    if not sparse.issparse(matrix):
        return matrix / divisors
    values = matrix.data / divisors[matrix.indices]
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape, copy=True)


def _to_dense(matrix: Any) -> Array:
    dense: Array = matrix.toarray() if sparse.issparse(matrix) else matrix
    return dense
