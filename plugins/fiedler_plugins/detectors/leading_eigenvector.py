"""Newman's leading eigenvector method, natively and through igraph.

A group is bisected by the signs of the leading eigenvector of its generalized modularity matrix: the rows and columns
of ``A - k k^T / 2m`` in the group, with each row's sum subtracted from the diagonal. The native implementation is the
default because igraph's solver fails on many real graphs, at small groups whose leading eigenvalue is repeated.
"""

from collections import deque
from typing import Any

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.igraph_weights import normalize_weights

_MAX_DENSE_NODE_COUNT = 300
_SOLVER_TOLERANCE = 1e-8
# Smaller gains in modularity are rounding error.
_MIN_MODULARITY_GAIN = 1e-12


class LeadingEigenvector(fd.Detector):
    """Bisect repeatedly by the signs of the modularity matrix's leading eigenvector, while that raises modularity.

    It starts from the connected components. A directed graph is taken as A + A^T, and loops are ignored.

    >>> fd.detect(fd.sample("karate"), "leading_eigenvector").n_communities
    4

    Newman (2006), Finding community structure in networks using the eigenvectors of matrices.
    """

    name = "leading_eigenvector"
    optimises = "modularity"
    uses_direction = False

    max_communities: int | None = Field(default=None, ge=1, description="Stop bisecting at this many communities.")


def run_native(graph: fd.Graph, params: LeadingEigenvector, context: fd.Context) -> Array:
    """Return each node's community. Groups are bisected in breadth-first order, from the largest component."""
    graph = graph.without_loops().rescaled()
    labels = graph.components.astype(np.int64)
    if not graph.n_edges:
        return labels
    strengths = graph.strengths[0]
    adjacency = graph.adjacency / strengths.sum()
    strength_fractions = strengths / strengths.sum()
    pending_groups = deque(kit.graphs.members_of(labels))
    community_count = len(pending_groups)
    with kit.linalg.serial_blas(), context.progress("leading_eigenvector") as advance:
        while pending_groups and community_count < (params.max_communities or graph.n_nodes):
            members = pending_groups.popleft()
            if len(members) == 1:
                continue
            is_positive = _bisect_group(adjacency[members][:, members], strength_fractions[members], context.rng)
            advance(1)
            if is_positive is not None:
                labels[members[is_positive]] = community_count
                community_count += 1
                pending_groups += [members[is_positive], members[~is_positive]]
    return labels


def _bisect_group(adjacency: Any, strengths: Array, rng: "np.random.Generator") -> Array | None:
    """Return the mask of one half of a group, or None if the bisection does not raise modularity.

    ``adjacency`` and ``strengths`` are those of the group's nodes, divided by the total strength of the graph.
    """
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, eigsh

    node_count = len(strengths)
    row_sums = adjacency.sum(axis=1) - strengths * strengths.sum()
    sparse_term = adjacency - diags_array(row_sums)

    def multiply_vector(vector: Array) -> Array:
        product: Array = sparse_term @ vector - strengths * (strengths @ vector)
        return product

    if node_count <= _MAX_DENSE_NODE_COUNT:
        _, vectors = np.linalg.eigh(sparse_term.toarray() - np.outer(strengths, strengths))
    else:
        # The solver's tolerance is relative to the eigenvalue, so a shift keeps that away from zero.
        shift = strengths.max()
        operator = LinearOperator(
            (node_count, node_count), lambda vector: multiply_vector(vector) + shift * vector, dtype=float
        )
        _, vectors = eigsh(operator, 1, which="LA", v0=rng.standard_normal(node_count), tol=_SOLVER_TOLERANCE)
    is_positive: Array = vectors[:, -1] > 0
    signs = np.where(is_positive, 1.0, -1.0)
    modularity_gain = signs @ multiply_vector(signs) / 2
    return is_positive if modularity_gain > _MIN_MODULARITY_GAIN else None


def run_igraph(graph: Any, params: LeadingEigenvector, context: fd.Context) -> Array:
    """Remove the self-loops of ``graph`` in place, and return each node's community."""
    graph.simplify(multiple=False)
    if not graph.ecount():
        return np.arange(graph.vcount())
    weights, _ = normalize_weights(graph)
    with kit.random.igraph_seeded(context.rng):
        clustering = graph.community_leading_eigenvector(params.max_communities, weights)
    return np.array(clustering.membership)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(LeadingEigenvector, run_native, supports=["weighted"]),
        fd.Implementation(LeadingEigenvector, run_igraph, backend="igraph", supports=["weighted"]),
    ]
