"""Weights without training: the first layer is a truncated SVD of the aggregated features, and later layers smooth.

Narrow features are decomposed exactly, and wide ones by randomised subspace iteration. The result does not depend on
the order of the nodes.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.network import NEIGHBOR_FRACTION

_MAX_FEATURES_FOR_EXACT_SVD = 512
_POWER_ITERATIONS = 8
# The smallest factor by which a direction is scaled down.
_MIN_GAIN = 0.3
# Features are sparse if a lower fraction of their entries is nonzero.
_MAX_SPARSE_DENSITY = 0.1
# Relative to the largest eigenvalue: below the first an eigenvalue is zero, and below the second two are equal.
_RANK_TOLERANCE = 1e-12
_TIE_TOLERANCE = 1e-9


def fit_layer_matrices(
    aggregation: kit.linalg.Operator,
    features: Any,
    dim: int,
    layer_count: int,
    rng: "np.random.Generator",
    *,
    use_both_signs: bool,
) -> list[Array]:
    """Return ``layer_count`` matrices: ``dim`` principal directions of the aggregated ``features``, then identities.

    Each layer's neighbour and self weights are fixed multiples of its matrix. If ``features`` are mostly zero, rare
    ones get higher weights. ``use_both_signs`` includes each direction with both signs, so that a ReLU loses no
    information.
    """
    n_nodes, feature_count = features.shape
    direction_count = -(-dim // 2) if use_both_signs else dim
    nonzero_counts = (features != 0).sum(axis=0)
    if nonzero_counts.mean() < _MAX_SPARSE_DENSITY * n_nodes:  # As in TF-IDF, rare features are more informative.
        feature_weights = ((nonzero_counts + 1.0) ** -0.25).astype(features.dtype)
        directions = _compute_principal_directions(aggregation, features * feature_weights, direction_count, rng)
        directions = feature_weights * directions
    else:
        directions = _compute_principal_directions(aggregation, features, direction_count, rng)
    if use_both_signs:
        directions = np.stack([directions, -directions], axis=1).reshape(-1, feature_count)[:dim]
    matrices = [directions] + [np.eye(dim)] * (layer_count - 1)
    return [matrix.astype(features.dtype) for matrix in matrices]


def _compute_principal_directions(
    aggregation: kit.linalg.Operator, features: Any, direction_count: int, rng: "np.random.Generator"
) -> Array:
    """Return the top ``direction_count`` right singular vectors of the aggregated ``features`` as rows.

    They are scaled so that projections have a mean squared norm of 1, and rows beyond the rank are zero. A direction in
    which the mean dominates the variance, as the first does for counts, is scaled down, since it would make all nodes
    similar.
    """
    n_nodes, feature_count = features.shape
    scale = float(abs(features).max()) if n_nodes else 0.0
    directions = np.zeros((direction_count, feature_count))
    if not scale:
        return directions
    basis, projected = project_onto_subspace(aggregation, features, scale, direction_count, rng)
    eigenvalues, eigenvectors = np.linalg.eigh(kit.linalg.compute_inner_products(projected, projected))
    eigenvalues = eigenvalues[::-1]
    eigenvectors = basis @ eigenvectors[:, ::-1]
    rank = min(direction_count, int((eigenvalues > _RANK_TOLERANCE * eigenvalues[0]).sum()))
    if rank:
        top_vectors = _canonicalize_eigenvectors(eigenvalues, eigenvectors, rank, rng)
        mean_fractions = n_nodes * (projected.mean(axis=0) @ (basis.T @ top_vectors)) ** 2 / eigenvalues[:rank]
        squared_gains = np.maximum(1 - mean_fractions, _MIN_GAIN**2)
        gains = np.sqrt(squared_gains * n_nodes / (squared_gains @ eigenvalues[:rank]))
        directions[:rank] = (top_vectors * gains).T / scale
    return directions


def project_onto_subspace(
    aggregation: kit.linalg.Operator, features: Any, scale: float, direction_count: int, rng: "np.random.Generator"
) -> tuple[Array, Array]:
    """Return an orthonormal basis that spans the top directions, and the aggregated ``features / scale`` in it.

    With few features the basis is the identity. Otherwise it comes from randomised subspace iteration, and has more
    than ``direction_count`` columns.
    """
    feature_count = features.shape[1]

    def mix_neighbors(values: Array) -> Array:
        """Return the weighted mean of ``aggregation @ values``, with weight `NEIGHBOR_FRACTION`, and ``values``."""
        mixed: Array = (aggregation @ values) * NEIGHBOR_FRACTION
        mixed += values * (1 - NEIGHBOR_FRACTION)
        return mixed

    if feature_count <= max(_MAX_FEATURES_FOR_EXACT_SVD, 2 * direction_count):
        dense_features = features if isinstance(features, np.ndarray) else features.toarray()
        return np.eye(feature_count), mix_neighbors(np.divide(dense_features, scale, dtype=np.float64))
    oversampling = direction_count // 2 + 8
    basis = rng.standard_normal((feature_count, direction_count + oversampling))
    transposed = aggregation.to_scipy().T
    for _ in range(_POWER_ITERATIONS):
        kit.threads.checkpoint()
        projected = mix_neighbors(features @ (basis / scale))
        back_projected = transposed @ projected * NEIGHBOR_FRACTION + projected * (1 - NEIGHBOR_FRACTION)
        basis = np.linalg.qr(features.T @ (back_projected / scale))[0]
    return basis, mix_neighbors(features @ (basis / scale))


def _canonicalize_eigenvectors(eigenvalues: Array, eigenvectors: Array, rank: int, rng: "np.random.Generator") -> Array:
    """Return the first ``rank`` eigenvectors with their signs, and the bases of eigenspaces, set by random probes.

    Otherwise both would depend on rounding.
    """
    probes = rng.standard_normal((len(eigenvectors), rank))
    is_gap = -np.diff(eigenvalues) > _TIE_TOLERANCE * eigenvalues[0]
    eigenspace_offsets = [0, *(np.flatnonzero(is_gap) + 1).tolist(), len(eigenvalues)]
    columns = []
    for start, stop in pairwise(eigenspace_offsets):
        if start < rank:
            eigenspace = eigenvectors[:, start:stop]
            rotation, triangular = np.linalg.qr(eigenspace.T @ probes[:, start:stop])
            columns.append(eigenspace @ (rotation * np.sign(triangular.diagonal())))
    return np.hstack(columns)
