"""The summary and the flows of overlapping communities. Without overlap, they equal those of a partition.

A cover is two parallel arrays with an element for each membership: ``codes``, the community indices, and ``members``,
the node indices.
"""

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.graph import Graph
from fiedler.measures.community_weights import list_flows
from fiedler.measures.summary import CommunityTotals, summarize_by_sign, summarize_signal, summarize_totals
from fiedler.runtime.arrays import Array, SparseArray, to_object_array


def summarize_cover(graph: Graph, codes: Array, members: Array, signal: Array | None) -> dict[str, Array]:
    """Return the columns of `summarize_communities` for a cover. An edge counts in full for each community."""
    if graph.signed:
        return summarize_by_sign(graph, lambda subgraph: summarize_cover(subgraph, codes, members, signal))
    n_communities = int(codes.max(initial=-1)) + 1
    membership_matrix = _build_membership_matrix(codes, members, (graph.n_nodes, n_communities))
    edges = graph.edges()
    weights = edges.weights_or_ones()
    internal_matrix = _find_shared_communities(edges, membership_matrix)
    internal_weights = internal_matrix.T @ weights
    # Its entries are 1 or -1 where exactly one endpoint is in the community.
    boundary_matrix = membership_matrix[edges.sources] - membership_matrix[edges.targets]
    totals = CommunityTotals(
        member_internal_weight=_sum_at_memberships(edges, internal_matrix, codes, members, graph.n_nodes),
        internal_weight=internal_weights,
        boundary_weight=abs(boundary_matrix).T @ weights,
        internal_edge_count=internal_matrix.T @ (edges.sources != edges.targets),
    )
    columns = summarize_totals(graph, codes, totals, members=members, total_volume=2 * float(weights.sum()))
    if signal is not None:
        squared_sums = internal_matrix.T @ (weights * (signal[edges.sources] - signal[edges.targets]) ** 2)
        columns |= summarize_signal(codes, signal[members], squared_sums, internal_weights)
    return columns


def compute_cover_flow_columns(graph: Graph, codes: Array, members: Array, ids: Array) -> dict[str, Array]:
    """Return the columns of `compute_flow_columns` for a cover. The weights sum to the graph's total.

    An edge is divided equally among the communities that contain both endpoints, or if there are none, among all pairs
    of a community of each endpoint. The nodes that are in no community count as the community None.
    """
    from scipy.sparse import diags_array, tril, triu

    uncovered_nodes = np.flatnonzero(np.bincount(members, minlength=graph.n_nodes) == 0)
    if len(uncovered_nodes):
        codes = np.append(codes, np.full(len(uncovered_nodes), len(ids)))
        members = np.append(members, uncovered_nodes)
        ids = to_object_array([*ids.tolist(), None])
    if not graph.n_edges:
        return {"source": ids[:0], "target": ids[:0], "weight": np.zeros(0)}
    membership_matrix = _build_membership_matrix(codes, members, (graph.n_nodes, len(ids)))
    edges = graph.edges()
    internal_matrix = _find_shared_communities(edges, membership_matrix)
    shared_counts = np.diff(internal_matrix.indptr)
    internal_weights = internal_matrix.T @ (edges.weights_or_ones() / np.maximum(shared_counts, 1))

    external_edges = edges.where(shared_counts == 0)
    sources, targets, _ = external_edges
    membership_counts = np.diff(membership_matrix.indptr)
    pair_weights = external_edges.weights_or_ones() / membership_counts[sources] / membership_counts[targets]
    flows = membership_matrix[sources].T @ membership_matrix[targets].multiply(pair_weights[:, None])
    if not graph.directed:
        flows = triu(flows) + tril(flows).T
    return list_flows(flows + diags_array(internal_weights), ids)


def _build_membership_matrix(codes: Array, members: Array, shape: tuple[int, int]) -> SparseArray:
    """Return the 0/1 matrix with a row for each node and a column for each community."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(codes)), (members, codes)), shape=shape)


def _find_shared_communities(edges: Edges, membership_matrix: SparseArray) -> SparseArray:
    """Return the 0/1 matrix with a row for each of ``edges``, which marks the communities of both its endpoints."""
    return membership_matrix[edges.sources].multiply(membership_matrix[edges.targets]).tocsr()


def _sum_at_memberships(
    edges: Edges, internal_matrix: SparseArray, codes: Array, members: Array, n_nodes: int
) -> Array:
    """Return, for each membership, the weight of the node's edges inside the community. A loop counts twice."""
    from scipy.sparse import csr_array

    if not len(codes):
        return np.zeros(0)
    endpoints = np.append(edges.sources, edges.targets)
    edge_indices = np.tile(np.arange(len(edges.sources)), 2)
    endpoint_weights = np.tile(edges.weights_or_ones(), 2)
    incidence_matrix = csr_array((endpoint_weights, (endpoints, edge_indices)), shape=(n_nodes, len(edges.sources)))
    sums: Array = (incidence_matrix @ internal_matrix)[members, codes]
    return sums
