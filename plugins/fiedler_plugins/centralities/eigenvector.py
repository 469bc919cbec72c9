"""Eigenvector centrality, through igraph and networkx.

Both return the limit of power iteration from equal values, which is the projection of the vector of ones onto the
leading eigenspace. That is unique even if several components share the leading eigenvalue.
"""

import warnings
from typing import Any

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.igraph_weights import normalize_weights

# Two eigenvalues that differ by less than this fraction are equal.
_EIGENVALUE_TOLERANCE = 1e-9
_POWER_ITERATION_TOLERANCE = 1e-12
_MAX_POWER_ITERATIONS = 10_000


class Eigenvector(fd.Centrality):
    """The leading eigenvector of the adjacency matrix: a node is central if its neighbours are. The maximum is 1.

    A node outside the components with the largest eigenvalue has 0. A loop counts twice. A directed graph is taken as
    A + A^T, since the directed form is 0 for every node that no cycle reaches; use pagerank to follow direction.

    >>> fd.centrality(fd.sample("karate"), "eigenvector").top(2)
    [33, 0]

    Bonacich (1972), Factoring and weighting approaches to status scores and clique identification.
    """

    name = "eigenvector"
    uses_direction = False


def run_igraph(graph: Any, params: Eigenvector, context: fd.Context) -> Array:
    """Return the centralities, by solving each component that could have the leading eigenvalue."""
    if not graph.ecount():
        return np.ones(graph.vcount())
    graph.es["weight"] = normalize_weights(graph)[0] or 1.0
    strengths = np.array(graph.strength(weights="weight"))
    components = kit.graphs.members_of(np.array(graph.connected_components().membership))
    eigenvalue_bounds = np.array([strengths[members].max() for members in components])

    eigenvalues = np.zeros(graph.vcount())
    centralities = np.zeros(graph.vcount())
    min_leading_eigenvalue = 0.0
    for index in np.argsort(-eigenvalue_bounds):
        if eigenvalue_bounds[index] < min_leading_eigenvalue:
            break
        members = components[index]
        subgraph = graph.induced_subgraph(members.tolist())
        with kit.random.igraph_seeded(context.rng), warnings.catch_warnings():
            # igraph takes tiny values as a sign of several components, but they also occur far from a hub.
            warnings.filterwarnings("ignore", "Some eigenvector centralities are nearly zero")
            values, eigenvalue = subgraph.eigenvector_centrality(weights="weight", return_eigenvalue=True)
        vector = np.abs(values)
        centralities[members] = vector * vector.sum() / (vector @ vector)
        eigenvalues[members] = eigenvalue
        min_leading_eigenvalue = max(min_leading_eigenvalue, eigenvalue * (1 - _EIGENVALUE_TOLERANCE))
    centralities[eigenvalues < min_leading_eigenvalue] = 0
    return _scale_to_unit_maximum(centralities)


def run_networkx(graph: Any, params: Eigenvector, context: fd.Context) -> Array:
    """Return the centralities by networkx's power iteration, after rescaling the weights of ``graph`` in place.

    Raise `UnsupportedError` if it does not converge.
    """
    import networkx as nx

    if not graph.number_of_edges():
        return np.ones(len(graph))
    # networkx iterates with A + I, so weights far from 1 would converge slowly.
    mean_weight = graph.size("weight") / graph.number_of_edges()
    for source, target, attributes in graph.edges(data=True):
        endpoint_count = 2 if source == target else 1
        attributes["weight"] = endpoint_count * attributes.get("weight", 1) / mean_weight
    try:
        values = nx.eigenvector_centrality(
            graph, _MAX_POWER_ITERATIONS, _POWER_ITERATION_TOLERANCE, weight="weight", backend="networkx"
        )
    except nx.PowerIterationFailedConvergence:
        raise fd.UnsupportedError(
            f'eigenvector did not converge in {_MAX_POWER_ITERATIONS:,} iterations on networkx; use backend="igraph"'
        ) from None
    return _scale_to_unit_maximum(np.array([values[node] for node in range(len(graph))]))


def _scale_to_unit_maximum(values: Array) -> Array:
    scaled: Array = values / values.max()
    return scaled


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [
        fd.Implementation(Eigenvector, run_igraph, backend="igraph", supports=["weighted"]),
        fd.Implementation(Eigenvector, run_networkx, backend="networkx", supports=["weighted"]),
    ]
