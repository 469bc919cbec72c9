"""Search for the best fit of the contextual block model, with or without a given number of communities k.

Given k, the model is fitted from several initial partitions, and the fits are compared by evidence. Otherwise it is
fitted with too many communities, which are merged while that raises the cross-validated modularity of the edges. The
result may consist of sub-communities. So its communities are then grouped to maximise a weighted geometric mean of the
edges' and the features' modularities, and that grouping sets k if the edges between the communities support it.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from math import isqrt, log

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed.clustering import (
    cluster_points,
    detect_by_leiden,
    detect_by_spectrum,
    smooth_factors,
)
from fiedler_plugins.detectors.attributed.features import whiten_components
from fiedler_plugins.detectors.attributed.inference import (
    BlockModel,
    EdgeCounts,
    Fit,
    build_message_graph,
    compute_feature_weight,
    encode_one_hot,
    require_model_memory,
)
from fiedler_plugins.detectors.attributed.merging import (
    compute_edge_modularity_matrix,
    compute_feature_modularity_matrix,
    find_inconclusive_pairs,
    find_separated_pairs,
    is_grouping_supported,
    merge_communities,
)

_MAX_SWEEPS = 20
# A fit whose communities are about to be merged need not converge.
_MAX_SWEEPS_BEFORE_MERGE = 5
# The number of k-means clusters to merge. It is doubled while over this fraction of them remains.
_INITIAL_CLUSTER_COUNT = 32
_MAX_REMAINING_FRACTION = 0.75
# The evidence is approximate, and slightly favours initial partitions that were optimised on the edges alone.
_MIN_RELATIVE_EVIDENCE_GAIN = 0.03
# Above this weight of the features, smoothing them over the edges may add more noise than it removes.
_MAX_FEATURE_WEIGHT_FOR_SMOOTHING = 0.5


class ModelSearch:
    """The search on an undirected ``graph`` without loops, whose mean edge weight is 1.

    ``components`` are the features' principal components, and ``factors`` their autocorrelated combinations. If
    ``components`` has no columns, the model is of the edges alone, and only `fit_with_fixed_k` may be called.
    """

    def __init__(
        self, graph: fd.Graph, components: Array, factors: Array, seed: int, rng: "np.random.Generator"
    ) -> None:
        self._graph = graph
        self._message_graph = build_message_graph(graph)
        self._components = components
        self._factors = factors
        self._whitened = whiten_components(components)
        self._smoothed = smooth_factors(graph, factors) if factors.shape[1] else components
        self._leiden_labels = detect_by_leiden(graph, seed)
        self._seed = seed
        self._rng = rng

    def fit_with_fixed_k(self, k: int, max_initial_count: int) -> Fit:
        """Return the best fit of ``k`` communities. At most ``max_initial_count`` of Leiden's are merged to start."""
        require_model_memory(self._message_graph, k, "k")
        fits = (self._fit_model(memberships) for memberships in self._iter_initial_memberships(k, max_initial_count))
        return _select_fit(fits)

    def fit_inferring_k(self, max_k: int) -> Fit:
        """Return the best fit of at most ``max_k`` communities."""
        smoothed_fit, smoothed_counts = self._merge_clusters(self._smoothed, max_k)
        candidates = [(smoothed_fit, smoothed_counts), self._merge_by_edges(self._encode_leiden(max_k))]
        if compute_feature_weight(smoothed_fit) > _MAX_FEATURE_WEIGHT_FOR_SMOOTHING:
            candidates.append(self._merge_clusters(self._components, max_k))
        fine_fit, edge_counts = max(candidates, key=lambda candidate: _penalize_evidence(candidate[0]))
        feature_weight = compute_feature_weight(fine_fit)
        matrices = self._compute_modularity_matrices(fine_fit.marginals, edge_counts.cavity, feature_weight)
        grouping = merge_communities(matrices, None, partial(find_separated_pairs, edge_counts.posterior))
        if not is_grouping_supported(grouping, edge_counts.posterior):
            return self._fit_model(fine_fit.marginals)
        merged_fit = self._fit_model(kit.linalg.combine_columns(fine_fit.marginals, grouping))
        clustered_fit = self._fit_model(self._encode_clusters(self._smoothed, grouping.shape[1]))
        return _select_fit([clustered_fit, merged_fit])

    def _iter_initial_memberships(self, k: int, max_initial_count: int) -> Iterator[Array]:
        """Yield ``k`` communities from k-means, or from spectral clustering without features, and from Leiden."""
        if self._components.shape[1]:
            yield self._encode_clusters(self._smoothed, k)
            yield self._encode_clusters(self._components, k)
        else:
            yield encode_one_hot(detect_by_spectrum(self._graph, self._seed, k), k)
        memberships = self._encode_leiden(max_initial_count)
        if memberships.shape[1] >= k:
            neighbor_sums = self._graph.adjacency @ memberships
            edge_counts = kit.linalg.compute_inner_products(memberships, neighbor_sums)
            matrices = self._compute_modularity_matrices(memberships, edge_counts, feature_weight=0.5)
            yield kit.linalg.combine_columns(memberships, merge_communities(matrices, k))

    def _compute_modularity_matrices(
        self, memberships: Array, edge_counts: Array, feature_weight: float
    ) -> list[tuple[Array, float]]:
        """Return the modularity matrix of the edges, and that of the features if there are any, with their weights."""
        matrices = [(compute_edge_modularity_matrix(edge_counts), 1 - feature_weight)]
        if self._factors.shape[1]:
            matrices.append((compute_feature_modularity_matrix(memberships, self._factors), feature_weight))
        return matrices

    def _encode_leiden(self, max_count: int) -> Array:
        """Return the memberships of the largest of Leiden's communities, at most ``max_count`` of them.

        Modularity resolves about the square root of the edge count, so any further ones are small components.
        """
        count = min(int(self._leiden_labels.max()) + 1, max_count, isqrt(self._graph.n_edges) + 1)
        require_model_memory(self._message_graph, count, "max_k")
        return encode_one_hot(self._leiden_labels, count)

    def _merge_clusters(self, points: Array, max_k: int) -> tuple[Fit, EdgeCounts]:
        """Return the result of `_merge_by_edges` from enough clusters of ``points``, up to ``max_k``."""
        max_count = min(max_k, 2 * isqrt(self._graph.n_nodes), self._graph.n_nodes)
        count = min(_INITIAL_CLUSTER_COUNT, max_count)
        while True:
            require_model_memory(self._message_graph, count, "max_k")
            fit, edge_counts = self._merge_by_edges(self._encode_clusters(points, count))
            if count == max_count or fit.marginals.shape[1] <= _MAX_REMAINING_FRACTION * count:
                return fit, edge_counts
            count = min(2 * count, max_count)

    def _merge_by_edges(self, memberships: Array) -> tuple[Fit, EdgeCounts]:
        """Fit the model from ``memberships`` and merge its communities, in turn, until no merge raises modularity."""
        while True:
            model = BlockModel(self._message_graph, self._whitened, memberships)
            fit = model.fit(_MAX_SWEEPS_BEFORE_MERGE)
            edge_counts = model.count_edges()
            del model  # Free its messages before the next model allocates more.
            matrix = compute_edge_modularity_matrix(edge_counts.cavity)
            grouping = merge_communities([(matrix, 1.0)], None, partial(find_inconclusive_pairs, edge_counts.cavity))
            previous_count = memberships.shape[1]
            memberships = _drop_empty_communities(kit.linalg.combine_columns(fit.marginals, grouping))
            if memberships.shape[1] == previous_count:
                return fit, edge_counts

    def _encode_clusters(self, points: Array, k: int) -> Array:
        return encode_one_hot(cluster_points(points, k, self._rng), k)

    def _fit_model(self, memberships: Array) -> Fit:
        return BlockModel(self._message_graph, self._whitened, memberships).fit(_MAX_SWEEPS)


def _drop_empty_communities(memberships: Array) -> Array:
    """Return the renormalised columns of ``memberships`` that are the most probable for some node."""
    remaining = memberships.take(np.unique(memberships.argmax(axis=1)), axis=1)
    remaining /= remaining.sum(axis=1, keepdims=True)
    return remaining


def _select_fit(fits: Iterable[Fit]) -> Fit:
    """Return the first of ``fits``, unless another has clearly higher evidence, and then the one with the highest."""
    first_fit, *other_fits = fits
    best_fit = max([first_fit, *other_fits], key=lambda fit: fit.log_evidence)
    min_gain = _MIN_RELATIVE_EVIDENCE_GAIN * abs(first_fit.log_evidence)
    if best_fit.log_evidence > first_fit.log_evidence + min_gain:
        return best_fit
    return first_fit


def _penalize_evidence(fit: Fit) -> float:
    """Return the log-evidence of ``fit``, less the BIC penalty for the size and the density of each community."""
    node_count, k = fit.marginals.shape
    return float(fit.log_evidence - k * log(node_count))
