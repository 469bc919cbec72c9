"""Run the attributed detector: select the informative sources, and find the communities that they support.

If linked nodes have similar features, both sources are used. Otherwise they do not describe the same communities, and
the edges are used alone if they have community structure, or else the features alone.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.attributed import Attributed
from fiedler_plugins.detectors.attributed.cluster_count import choose_cluster_count
from fiedler_plugins.detectors.attributed.clustering import cluster_points, detect_by_leiden
from fiedler_plugins.detectors.attributed.features import compute_components, whiten_components
from fiedler_plugins.detectors.attributed.inference import compute_feature_weight
from fiedler_plugins.detectors.attributed.search import ModelSearch
from fiedler_plugins.detectors.attributed.source_tests import (
    MIN_Z_SCORE,
    compute_autocorrelation,
    cross_validate_communities,
)

# Up to this edge count the tests have little power. The edges are kept, and the features need no significance.
_MAX_SMALL_GRAPH_EDGES = 100
# Keys of independent random streams, so that one stage's draws do not change the next one's.
_COMPONENT_STREAM = 10
_CROSS_VALIDATION_STREAM = 11
_SEARCH_STREAM = 12


class SourceSelection(NamedTuple):
    sources: Literal["both", "edges", "features"]
    factors: Array
    """The autocorrelated combinations of the features. There are no columns unless both sources are used."""
    z_scores: dict[str, float]
    """The result of each test that was run, by its name in the details."""


def detect_communities(graph: fd.Graph, features: Any, params: Attributed, seed: int) -> fd.Detected:
    """Return the communities of the undirected ``graph``, with k and the weight of each source as details.

    Raise `ParameterError` if ``params.k`` exceeds the node count of a nonempty graph.
    """
    if not graph.n_nodes:
        return fd.Detected([], details={"k": 0, "edge_weight": 0.0, "feature_weight": 0.0})
    if params.k is not None and params.k > graph.n_nodes:
        raise fd.ParameterError(f"k={params.k} should be at most the number of nodes, {graph.n_nodes:,}")
    graph = _normalize_graph(graph)
    rng = kit.block_rng(seed, _SEARCH_STREAM)
    with kit.linalg.serial_blas():
        components = compute_components(features, kit.block_rng(seed, _COMPONENT_STREAM))
        sources, factors, z_scores = _select_sources(graph, components, seed)
        if sources == "features":
            feature_weight = 1.0
            labels = _cluster_features(components, params, rng)
        elif sources == "edges":
            feature_weight = 0.0
            labels = _cluster_edges(graph, params, seed, rng)
        else:
            search = ModelSearch(graph, components, factors, seed, rng)
            if params.k is None:
                fit = search.fit_inferring_k(params.max_k)
            else:
                fit = search.fit_with_fixed_k(params.k, params.max_k)
            feature_weight = compute_feature_weight(fit)
            labels = _assign_labels(fit.marginals, params.k)
    details = {"k": len(np.unique(labels)), "edge_weight": 1 - feature_weight, "feature_weight": feature_weight}
    return fd.Detected(labels, details=details | z_scores)


def _normalize_graph(graph: fd.Graph) -> fd.Graph:
    """Return ``graph`` without loops, and with any weights scaled to a mean of 1, so that they are safe as float32."""
    graph = graph.without_loops().rescaled()
    if not graph.weighted or not graph.n_edges:
        return graph
    indptr, indices, weights = graph.csr
    return fd.Graph(kit.graphs.make_read_only_csr(indptr, indices, weights / weights.mean()), graph.nodes, False)


def _select_sources(graph: fd.Graph, components: Array, seed: int) -> SourceSelection:
    """Decide whether to use the edges of ``graph``, the features' principal ``components``, or both."""
    no_factors = components[:, :0]
    if not graph.n_edges:
        return SourceSelection("features", no_factors, {})
    if not components.shape[1]:
        return SourceSelection("edges", no_factors, {})
    factors, homophily_z_score = compute_autocorrelation(graph, whiten_components(components))
    z_scores = {"homophily_z_score": homophily_z_score}
    if homophily_z_score > MIN_Z_SCORE:
        return SourceSelection("both", factors, z_scores)
    community_z_score = cross_validate_communities(graph, kit.block_rng(seed, _CROSS_VALIDATION_STREAM))
    z_scores["community_z_score"] = community_z_score
    is_small = graph.n_edges <= _MAX_SMALL_GRAPH_EDGES
    if is_small and homophily_z_score > max(community_z_score, 0):
        return SourceSelection("both", factors, z_scores)
    if is_small or community_z_score > MIN_Z_SCORE:
        return SourceSelection("edges", no_factors, z_scores)
    return SourceSelection("features", no_factors, z_scores)


def _cluster_features(components: Array, params: Attributed, rng: "np.random.Generator") -> Array:
    """Return the labels of k-means on ``components``. Without any columns, nodes are grouped by their indices."""
    if not components.shape[1]:
        return np.arange(len(components)) % (params.k or 1)
    k = params.k or choose_cluster_count(components, params.max_k, rng)
    return cluster_points(components, k, rng)


def _cluster_edges(graph: fd.Graph, params: Attributed, seed: int, rng: "np.random.Generator") -> Array:
    """Return Leiden's labels, or given ``params.k``, those of the block model without features."""
    if params.k is None:
        return detect_by_leiden(graph, seed)
    no_columns = np.zeros((graph.n_nodes, 0), np.float32)
    fit = ModelSearch(graph, no_columns, no_columns, seed, rng).fit_with_fixed_k(params.k, params.max_k)
    return _assign_labels(fit.marginals, params.k)


def _assign_labels(marginals: Array, k: int | None) -> Array:
    """Return each node's most probable community. Given ``k``, an empty one gets its most probable spare node."""
    labels: Array = marginals.argmax(axis=1)
    if k is None:
        return labels
    for empty_community in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
        is_spare = np.bincount(labels)[labels] > 1
        labels[np.where(is_spare, marginals[:, empty_community], -1).argmax()] = empty_community
    return labels
