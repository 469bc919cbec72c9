"""Cosine similarity between nodes' vectors."""

import numpy as np

from fiedler.graph.csr import make_read_only_csr
from fiedler.measures.neighbors import find_nearest_rows, normalize_rows
from fiedler.runtime.arrays import Array, SparseArray
from fiedler.runtime.threads import parallel_map, spans

_VALUES_PER_TASK = 1 << 16


def find_most_similar(
    vectors: Array, query_nodes: Array, k: int, excluded: SparseArray | None, bipartite_sets: Array | None
) -> tuple[Array, Array, Array]:
    """Return parallel arrays ``(queries, neighbors, similarities)``, with up to ``k`` pairs per distinct query node.

    Similarity is the cosine of two ``vectors``, and a zero vector is in no pair. ``query_nodes`` keep their order, and
    the most similar neighbor comes first. The entries of the node-by-node matrix ``excluded`` are omitted. With the
    boolean mask ``bipartite_sets``, a node's neighbors are in the opposite set.
    """
    rows, nonzero_nodes = normalize_rows(vectors)
    query_ranks = np.full(len(vectors), len(query_nodes))
    np.minimum.at(query_ranks, query_nodes, np.arange(len(query_nodes)))
    is_query = query_ranks < len(query_nodes)

    def find_pairs(nodes: Array, node_rows: Array, query_mask: Array, n_candidates: int) -> Array:
        """Return a 2-row array of (query, neighbor) nodes, where the candidates are ``nodes[:n_candidates]``."""
        excluded_csr = None
        if excluded is not None:
            is_identity_order = bipartite_sets is None and len(nodes) == len(vectors)
            reordered = excluded if is_identity_order else excluded[nodes][:, nodes].sorted_indices()
            excluded_csr = make_read_only_csr(reordered.indptr, reordered.indices)
        nearest = find_nearest_rows(node_rows, np.flatnonzero(query_mask), k, 0, excluded_csr, n_candidates)
        pairs: Array = nodes[np.array([nearest.queries, nearest.neighbors])]
        return pairs

    if bipartite_sets is None:
        queries, neighbors = find_pairs(nonzero_nodes, rows, is_query[nonzero_nodes], len(nonzero_nodes))
    else:
        pairs_by_set = []
        for query_set in (False, True):
            in_query_set = bipartite_sets[nonzero_nodes] == query_set
            order = np.argsort(in_query_set, kind="stable")  # The candidates come first.
            nodes = nonzero_nodes[order]
            query_mask = is_query[nodes] & in_query_set[order]
            pairs_by_set.append(find_pairs(nodes, rows[order], query_mask, int((~in_query_set).sum())))
        queries, neighbors = np.hstack(pairs_by_set)
        del pairs_by_set
    similarities = compute_cosine_similarities(vectors, queries, neighbors)
    order = np.lexsort((-similarities, query_ranks[queries]))
    return queries[order], neighbors[order], similarities[order]


def compute_cosine_similarities(vectors: Array, sources: Array, targets: Array) -> Array:
    """Return the cosine similarity of ``vectors[sources[i]]`` and ``vectors[targets[i]]``; 0 if either is zero."""
    rows, nonzero_nodes = normalize_rows(vectors)
    unit_vectors = np.zeros(vectors.shape)
    unit_vectors[nonzero_nodes] = rows
    blocks = [slice(*span) for span in spans(len(sources), _VALUES_PER_TASK // vectors.shape[1] + 1)]
    chunks = parallel_map(
        lambda block: np.einsum("ij,ij->i", unit_vectors[sources[block]], unit_vectors[targets[block]]), blocks
    )
    return np.concatenate([np.zeros(0), *chunks]).clip(-1, 1)
