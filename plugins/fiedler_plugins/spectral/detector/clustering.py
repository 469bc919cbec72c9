"""Spectral clustering: k-means on the eigenvectors of each major component, for a given k or the best-scoring one.

A component gets one community for each of the first k eigenpairs that belongs to it.
"""

import heapq
from functools import partial

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.spectral.detector import Spectral
from fiedler_plugins.spectral.detector.coordinates import (
    DEFAULT_TOLERANCE,
    MINOR_COMPONENT_FRACTION,
    MODEL_SELECTION_TOLERANCE,
    Coordinates,
)
from fiedler_plugins.spectral.detector.kmeans import run_kmeans
from fiedler_plugins.spectral.detector.model_selection import get_best_k, search_k

_SILHOUETTE_SAMPLE_SIZE = 2000
_MAX_SPARSE_MEAN_DEGREE = 12
_SIGN_TOLERANCE = 1e-8
_INITIAL_EXTRA_EIGENPAIRS = 5
# Keys of independent random streams. `coordinates` uses 0, 4 and 5.
_KMEANS_STREAM = 1
_SILHOUETTE_STREAM = 2
_BETHE_HESSIAN_STREAM = 3


def cluster_graph(graph: fd.Graph, params: Spectral, seed: int) -> fd.Detected:
    """Return the communities of ``graph``, with the chosen k, the eigenvalues and the scores as details.

    ``assign="sign"`` implies k = 2, or fewer if there are fewer nodes. Raise `ParameterError` if ``params.k`` exceeds
    the node count of a nonempty graph.
    """
    by_sign = params.assign == "sign"
    requested_k = min(2, graph.n_nodes) if by_sign else params.k
    if not graph.n_nodes:
        return fd.Detected([], details={"k": 0, "eigenvalues": np.zeros(0), "scores": {}})
    if requested_k != "auto" and requested_k > graph.n_nodes:
        raise fd.ParameterError(f"k={requested_k} should be at most the number of nodes, {graph.n_nodes:,}")
    minor_fraction = MINOR_COMPONENT_FRACTION if requested_k == "auto" else 1 / (4 * requested_k)
    coordinates = Coordinates(
        graph, params.laplacian, minor_fraction, seed, _SIGN_TOLERANCE if by_sign else DEFAULT_TOLERANCE
    )
    scores: dict[int, float] = {}
    with kit.linalg.serial_blas():
        if requested_k == "auto":
            scores = _score_k_values(coordinates, params, seed)
            k = get_best_k(scores) if scores else coordinates.n_major_components
            if coordinates.tolerance == MODEL_SELECTION_TOLERANCE and k > coordinates.n_major_components:
                coordinates.refine_eigenpairs(k)
            labels = _assign_with_best_regularization(coordinates, k, seed)
        else:
            k = requested_k
            labels = _assign_exactly_k(coordinates, k, seed, by_sign=by_sign)
    details = {"k": k, "eigenvalues": coordinates.get_eigenvalues(), "scores": dict(sorted(scores.items()))}
    return fd.Detected(labels, details=details)


def _assign_exactly_k(coordinates: Coordinates, k: int, seed: int, *, by_sign: bool) -> Array:
    """Return labels for exactly ``k`` communities. The minor components join the community of lowest volume.

    If there are more than ``k`` major components, `_pack_components` groups whole components instead. ``by_sign``
    splits by the sign of the second eigenvector instead of by k-means.
    """
    if k < coordinates.n_major_components:
        return _pack_components(coordinates, k)
    if by_sign:
        labels = _assign_labels(coordinates, k, seed, by_sign=True)
    else:
        labels = _assign_with_best_regularization(coordinates, k, seed)
    is_minor = labels >= k
    labels[is_minor] = np.bincount(labels[~is_minor], coordinates.graph.strengths[0][~is_minor]).argmin()
    return labels


def _assign_with_best_regularization(coordinates: Coordinates, k: int, seed: int) -> Array:
    """Return the labels of higher modularity, with the default regularization or, in a sparse graph, a lower one.

    In a sparse graph, regularization by the mean degree hides groups of low-degree nodes.
    """
    graph = coordinates.graph
    labels = _assign_labels(coordinates, k, seed)
    is_sparse = graph.n_edges < _MAX_SPARSE_MEAN_DEGREE * coordinates.major_node_count / 2
    depends_on_regularization = coordinates.laplacian == "regularized" and k > coordinates.n_major_components
    if not (is_sparse and depends_on_regularization):
        return labels
    alternative_labels = _assign_labels(coordinates.reduce_regularization(k), k, seed)
    return max(labels, alternative_labels, key=partial(kit.graphs.modularity_of, graph))


def _assign_labels(coordinates: Coordinates, k: int, seed: int, *, by_sign: bool = False) -> Array:
    """Return labels ``0..k-1`` for the nodes of the major components, and one further label per minor component.

    Each major component is divided by k-means, or if ``by_sign`` by the sign of its second eigenvector.
    """
    labels = coordinates.graph.components + (k - coordinates.n_major_components)
    if k > coordinates.n_major_components:
        for index, (spectrum, vectors, ranks) in enumerate(coordinates.compute_leading_vectors(k)):
            if by_sign:
                clusters = (vectors[:, 1] < 0).astype(int)
            else:
                rng = kit.block_rng(seed, _KMEANS_STREAM, index, k)
                clusters = run_kmeans(coordinates.compute_points(spectrum, vectors), len(ranks), rng)
            labels[spectrum.node_indices] = ranks[clusters]
    return labels


def _pack_components(coordinates: Coordinates, k: int) -> Array:
    """Pack the components into ``k`` groups: by decreasing volume, each joins the group of lowest volume."""
    components = coordinates.graph.components
    volumes = np.bincount(components, coordinates.graph.rescaled().strengths[0])
    heap = [(0.0, 0, group) for group in range(k)]
    group_of_component = np.empty(len(volumes), np.int64)
    for component in np.argsort(-volumes, kind="stable").tolist():
        volume, component_count, group = heap[0]
        group_of_component[component] = group
        heapq.heapreplace(heap, (volume + volumes[component], component_count + 1, group))
    return group_of_component.take(components)


def _score_k_values(coordinates: Coordinates, params: Spectral, seed: int) -> dict[int, float]:
    """Return the score of each k that is tried, by the criterion ``params.choose_k``. Higher is better.

    It is empty if there are no edges, if the major components alone reach ``params.max_k``, or if the criterion has no
    candidate k. It may compute further eigenpairs of ``coordinates`` and change its tolerance.
    """
    graph = coordinates.graph
    min_k = coordinates.n_major_components
    n_nodes = coordinates.major_node_count
    if not graph.n_edges or min_k >= params.max_k:
        return {}
    if params.choose_k == "modularity":
        max_k = min(params.max_k, n_nodes)
        return search_k(
            coordinates, min_k, max_k, lambda k: kit.graphs.modularity_of(graph, _assign_labels(coordinates, k, seed))
        )
    if params.choose_k == "bethe_hessian":
        return _score_by_bethe_hessian(coordinates, params.max_k, seed)
    min_k = max(min_k, 2)
    max_k = min(params.max_k, max(n_nodes // 2, min_k), n_nodes - 1)
    if max_k < min_k:
        return {}
    if params.choose_k == "silhouette":
        return search_k(coordinates, min_k, max_k, lambda k: _compute_silhouette(coordinates, k, seed))
    coordinates.solve_eigenpairs(max_k + 1)
    gaps = np.diff(coordinates.get_eigenvalues())
    return {k: float(gaps[k - 1]) for k in range(min_k, max_k + 1)}


def _score_by_bethe_hessian(coordinates: Coordinates, max_k: int, seed: int) -> dict[int, float]:
    """Return a score for each k tried up to ``max_k``, which peaks at the count of negative eigenvalues of H.

    H = (r^2 - 1) I - r A + D is the unweighted Bethe Hessian of the major components, where r^2 is their mean excess
    degree. There are no scores if r^2 <= 1. Its negative eigenvalues match those below 1 - 1/r of the Laplacian
    regularized by r^2 - 1 (Saade, Krzakala, Zdeborova 2014).
    """
    min_k = coordinates.n_major_components
    graph = coordinates.graph.take(np.flatnonzero(coordinates.graph.components < min_k)).simple()
    degrees = graph.strengths[0]
    tau = degrees @ degrees / max(degrees.sum(), 1) - 2
    if tau <= 0:
        return {}
    max_k = min(max_k, graph.n_nodes)
    count = 0
    eigenvectors = None
    margins = np.ones(1)
    while margins[-1] > 0 and count < max_k:
        count = min(max(2 * count, min_k + _INITIAL_EXTRA_EIGENPAIRS), max_k)
        rng = kit.block_rng(seed, _BETHE_HESSIAN_STREAM, count)
        eigenvalues, eigenvectors = kit.smallest_eigenpairs(
            graph, count, "regularized", rng, tolerance=DEFAULT_TOLERANCE, guess=eigenvectors, tau=tau
        )
        margins = 1 - (tau + 1) ** -0.5 - eigenvalues
    return {k: float(total) for k, total in enumerate(margins.cumsum(), start=1) if k >= min_k}


def _compute_silhouette(coordinates: Coordinates, k: int, seed: int) -> float:
    """Return the silhouette score of ``k`` clusters in ``k + 1`` dimensions, or -1 if it is undefined.

    The extra eigenvector is scaled by the ratio of the shifted eigenvalues ``k`` and ``k + 1``, to offset the bias
    toward k = 2. Only a sample of the nodes of the major components is scored.
    """
    from sklearn.metrics import silhouette_score

    labels = _assign_labels(coordinates, k, seed)
    # In k dimensions, k = 2 nearly always scores best. So the next eigenvector counts too, by the eigenvalue ratio.
    points = np.zeros((len(labels), k + 1), np.float32)
    leading_vectors = coordinates.compute_leading_vectors(k + 1)
    shifted_eigenvalues = coordinates.get_eigenvalues() - coordinates.get_eigenvalues().min()
    ratio = shifted_eigenvalues[k - 1] / shifted_eigenvalues[k] if shifted_eigenvalues[k] > 0 else 1
    scales = np.append(np.ones(k), ratio)
    for spectrum, vectors, ranks in leading_vectors:
        points[np.ix_(spectrum.node_indices, ranks)] = coordinates.compute_points(spectrum, vectors * scales[ranks])
    sample = kit.block_rng(seed, _SILHOUETTE_STREAM).permutation(np.flatnonzero(labels < k))[:_SILHOUETTE_SAMPLE_SIZE]
    if not 1 < len(np.unique(labels[sample])) < len(sample):
        return -1.0
    return float(silhouette_score(points[sample].astype(np.float64), labels[sample]))
