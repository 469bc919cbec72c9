"""The edge weight between communities, and each node's role in its community."""

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array, SparseArray, to_object_array

# A standard deviation below this fraction of a node's internal strength is rounding error, and its z-score is 0.
_MIN_RELATIVE_DEVIATION = 1e-12


def compute_flow_columns(graph: Graph, codes: Array, ids: Array) -> dict[str, Array]:
    """Return the columns ``source``, ``target`` and ``weight``: the total weight between communities, by magnitude.

    ``codes`` holds each node's index into the community ``ids``. Each pair joined by an edge has a row, including a
    community paired with itself, and the largest magnitude is first. If ``graph`` is undirected, a pair has one row,
    whose source has the lower code.
    """
    from scipy.sparse import coo_array

    edges = graph.edges()
    endpoint_codes = (codes[edges.sources], codes[edges.targets])
    if not graph.directed:
        endpoint_codes = (np.minimum(*endpoint_codes), np.maximum(*endpoint_codes))
    flows = coo_array((edges.weights_or_ones(), endpoint_codes), shape=(len(ids), len(ids)))
    return list_flows(flows, ids)


def list_flows(matrix: SparseArray, ids: Array) -> dict[str, Array]:
    """Return the entries of ``matrix``, whose rows and columns are ``ids``, as columns sorted by falling magnitude."""
    flows = matrix.tocsr().sorted_indices().tocoo()
    order = np.argsort(-np.abs(flows.data), kind="stable")
    return {"source": ids[flows.row[order]], "target": ids[flows.col[order]], "weight": flows.data[order]}


def sum_weight_by_community(graph: Graph, members: SparseArray) -> SparseArray:
    """Return the weight from each node to each community, where ``members`` is a node-by-community matrix.

    A directed edge counts at both endpoints, and a self-loop counts twice.
    """
    symmetric = graph.anonymous().symmetrized()
    return (symmetric.adjacency @ members + members.multiply(symmetric.loops[:, None])).tocsr()


def compute_role_columns(graph: Graph, codes: Array, ids: Array) -> dict[str, Array]:
    """Return columns that describe each node's role in its community, from the positive edges of ``graph``.

    ``codes`` holds each node's index into the community ``ids``. The columns are ``strength``, ``inside`` (the strength
    within the community), its ``z_score``, the ``participation`` coefficient, and the ``other_community`` with the most
    weight (None if there is none) with that ``other_weight``. See Guimera and Amaral (2005), Functional cartography of
    complex metabolic networks.
    """
    from scipy.sparse import csr_array

    n_nodes = graph.n_nodes
    n_communities = len(ids)
    sizes = np.bincount(codes, minlength=n_communities)
    members = csr_array((np.ones(n_nodes), codes, np.arange(n_nodes + 1)), shape=(n_nodes, n_communities))
    entries = sum_weight_by_community(graph.positive(), members).sorted_indices().tocoo()
    nodes = entries.row
    communities = entries.col
    weights = entries.data
    is_internal = communities == codes[nodes]
    strengths = np.bincount(nodes, weights, n_nodes).astype(float)
    internal_strengths = np.bincount(nodes, weights * is_internal, n_nodes).astype(float)

    deviations = internal_strengths - (np.bincount(codes, internal_strengths, n_communities) / sizes)[codes]
    standard_deviations = np.sqrt(np.bincount(codes, deviations**2, n_communities) / sizes)[codes]
    has_variance = standard_deviations > _MIN_RELATIVE_DEVIATION * internal_strengths
    concentrations = np.bincount(nodes, (weights / strengths[nodes]) ** 2, n_nodes)

    max_external_weights = np.zeros(n_nodes)
    np.maximum.at(max_external_weights, nodes, weights * ~is_internal)
    # The order is reversed so that, in a tie, the lowest community is assigned last.
    max_entries = np.flatnonzero(~is_internal & (weights == max_external_weights[nodes]))[::-1]
    other_communities = np.full(n_nodes, -1)
    other_communities[nodes[max_entries]] = communities[max_entries]
    return {
        "strength": strengths,
        "inside": internal_strengths,
        "z_score": np.divide(deviations, standard_deviations, out=np.zeros(n_nodes), where=has_variance),
        "participation": np.where(strengths > 0, 1 - concentrations, 0.0),
        "other_community": to_object_array([*ids.tolist(), None])[other_communities],
        "other_weight": max_external_weights,
    }
