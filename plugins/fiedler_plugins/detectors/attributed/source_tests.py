"""Two hypothesis tests that decide which of the edges and the features are informative. Each returns a z-score.

The first asks whether linked nodes have more similar features than in a random graph of the same degrees. The second
asks whether communities found on some of the edges predict the others. Both take an undirected graph without loops.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed.clustering import detect_by_leiden, detect_by_spectrum

MIN_Z_SCORE = 3.0
"""The z-score above which either test is significant."""
# The lowest variance, relative to that of Gaussian features. Where it vanishes, as in a star, z is rounding error.
_MIN_RELATIVE_VARIANCE = 1e-3
_FOLD_COUNT = 5
# No further fold is run once this many edges were held out.
_SUFFICIENT_HELD_OUT_EDGES = 2000


class Autocorrelation(NamedTuple):
    """The combinations of the features that are most similar across edges."""

    factors: Array
    """A column for each combination with positive autocorrelation, scaled by it, in decreasing order."""
    z_score: float
    """The excess of the strongest autocorrelation over the maximum that is expected by chance."""


def compute_autocorrelation(graph: fd.Graph, whitened: Array) -> Autocorrelation:
    """Diagonalise the degree-normalised modularity matrix in the span of the orthogonal columns ``whitened``.

    By chance, d columns give a Gaussian symmetric matrix whose top eigenvalue has a z-score of at most sqrt(2 d), which
    is subtracted. The first 1, 2, 4... columns are tested too, since fewer give more power.
    """
    strengths = graph.strengths[0]
    scales = (strengths + strengths.mean()) ** -0.5
    values = graph.adjacency.data * np.repeat(scales, graph.csr.lengths()) * scales[graph.csr.indices]
    no_diagonal = np.zeros(graph.n_nodes)
    adjacency = kit.linalg.Operator(graph.csr, values, no_diagonal).astype(np.float32)
    squared_adjacency = kit.linalg.Operator(graph.csr, values**2, no_diagonal)
    row_sums = np.bincount(graph.csr.indices, values, graph.n_nodes)
    centred = whitened - (row_sums @ whitened / row_sums.sum()).astype(np.float32)
    covariance = kit.linalg.compute_inner_products(centred, adjacency @ centred)

    column_count = whitened.shape[1]
    widths = np.minimum(2 ** np.arange(column_count.bit_length() + 1), column_count)
    top_directions = np.zeros((column_count, len(widths)))
    top_eigenvalues = np.zeros(len(widths))
    for index, width in enumerate(widths):
        eigenvalues, eigenvectors = np.linalg.eigh(covariance[:width, :width])
        top_eigenvalues[index] = eigenvalues[-1]
        top_directions[:width, index] = eigenvectors[:, -1]
    squares = kit.linalg.combine_columns(centred, top_directions).astype(np.float64) ** 2
    variances = 2 * (squares * (squared_adjacency @ squares)).sum(axis=0)
    min_variance = _MIN_RELATIVE_VARIANCE * 2 * (values**2).sum()
    z_scores = top_eigenvalues / np.sqrt(np.maximum(variances, min_variance))

    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    positive = np.flatnonzero(eigenvalues > 0)[::-1]
    coefficients = eigenvectors[:, positive] * eigenvalues[positive] / graph.n_nodes
    factors = kit.linalg.combine_columns(whitened, coefficients)
    return Autocorrelation(factors, float((z_scores - np.sqrt(2 * widths)).max()))


def cross_validate_communities(graph: fd.Graph, rng: "np.random.Generator") -> float:
    """Return the z-score of the held-out weight inside the communities that are found on the other edges.

    If Leiden's are insignificant, a spectral bisection is tried too, since Leiden overfits a few faint communities.
    """
    z_score = _cross_validate_detector(graph, detect_by_leiden, rng)
    if z_score > MIN_Z_SCORE:
        return z_score
    return max(z_score, _cross_validate_detector(graph, detect_by_spectrum, rng))


def _cross_validate_detector(
    graph: fd.Graph, detect_labels: Callable[[fd.Graph, int], Array], rng: "np.random.Generator"
) -> float:
    """Return the z-score of the held-out weight inside the communities of ``detect_labels(training_graph, seed)``."""
    edges = graph.edges()
    sources, targets, _ = edges
    weights = edges.weights_or_ones()
    folds = rng.permutation(len(sources)) % _FOLD_COUNT
    excess_weight = 0.0
    variance = 0.0
    held_out_count = 0
    for fold in range(min(_FOLD_COUNT, len(sources))):
        is_held_out = folds == fold
        is_training = ~is_held_out
        training_weights = weights[is_training] if graph.weighted else None
        training_edges = kit.Edges(sources[is_training], targets[is_training], training_weights)
        labels = detect_labels(fd.Graph.from_blocks(graph.n_nodes, [training_edges]), int(rng.integers(2**31)))

        source_labels = labels[sources[is_held_out]]
        target_labels = labels[targets[is_held_out]]
        held_out_weights = weights[is_held_out]
        volumes = np.bincount(source_labels, held_out_weights, graph.n_nodes)
        volumes += np.bincount(target_labels, held_out_weights, graph.n_nodes)
        internal_probability = ((volumes / volumes.sum()) ** 2).sum()
        excess_weight += held_out_weights[source_labels == target_labels].sum()
        excess_weight -= internal_probability * held_out_weights.sum()
        variance += internal_probability * (1 - internal_probability) * (held_out_weights**2).sum()
        held_out_count += len(held_out_weights)
        if held_out_count >= _SUFFICIENT_HELD_OUT_EDGES:
            break
    # Two edges in different folds predict each other, so the sum over all folds has up to twice the variance.
    variance *= 1 + held_out_count / len(sources)
    return float(excess_weight / np.sqrt(variance)) if variance > 0 else 0.0
