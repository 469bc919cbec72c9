"""Convert to and from scipy and numpy adjacency matrices."""

from typing import Any

import numpy as np

from fiedler.contract.backend import Backend
from fiedler.graph.csr import CSR, NO_WEIGHTS, Edges, make_read_only_csr
from fiedler.graph.csr_assembly import require_graph_capacity, transpose_csr
from fiedler.graph.csr_ops import has_sorted_rows
from fiedler.graph.edge_merging import format_edge_name, merge_edges
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.validation import validate_sparse_matrix
from fiedler.graph.weights import AUTO, Weight, validate_weights
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, MalformedError

_SYMMETRY_TOLERANCE_EPSILONS = 4
"""The relative difference between an entry and its transpose that counts as rounding error."""


def from_matrix(matrix: Any, weight: Weight, nodes: Nodes | None = None) -> Graph:
    """Convert the adjacency ``matrix``. An asymmetric matrix is directed, and a binary matrix is unweighted."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        advice = _suggest_alternative(matrix.shape)
        raise MalformedError(f"an adjacency matrix must be square, not of shape {matrix.shape}{advice}")
    if weight not in (None, AUTO, "weight"):
        raise InputError(f"weight={weight!r} names an attribute, but a matrix has only its entries")
    require_graph_capacity(matrix.shape[0], 0, directed=True)
    if nodes is None:
        nodes = Nodes.range(matrix.shape[0])
    csr = _build_csr(matrix, nodes, weighted=weight is not None)
    if weight is None or (csr.weights == 1).all():
        csr = csr._replace(weights=NO_WEIGHTS)

    directed_graph = make_unchecked_graph(csr, nodes, directed=True)
    transpose = transpose_csr(csr)
    if not (np.array_equal(csr.indptr, transpose.indptr) and np.array_equal(csr.indices, transpose.indices)):
        return directed_graph
    if np.array_equal(csr.weights, transpose.weights):
        return make_unchecked_graph(csr, nodes, directed=False)
    epsilon = np.finfo(matrix.dtype if matrix.dtype.kind == "f" else float).eps
    if not np.allclose(csr.weights, transpose.weights, rtol=_SYMMETRY_TOLERANCE_EPSILONS * epsilon, atol=0):
        return directed_graph
    csr = make_read_only_csr(csr.indptr, csr.indices, np.maximum(csr.weights, transpose.weights))
    return make_unchecked_graph(
        csr, nodes, False, notes=["the matrix is symmetric but for rounding, so it is undirected"]
    )


def _suggest_alternative(shape: tuple[int, ...]) -> str:
    """Return the end of the error message for a non-square array of ``shape``."""
    if len(shape) != 2:
        return ""
    if min(shape) in (2, 3):
        advice = "for a list of edges, use fd.Graph.from_edges(sources, targets)"
    else:
        advice = "if its rows and columns are two kinds of node, pass bipartite=True"
    return f"; {advice}; if its rows are features, link the nearest with fd.knn_graph(rows) (--knn 15)"


def _build_csr(matrix: Any, nodes: Nodes, weighted: bool) -> CSR:
    """Convert ``matrix`` to CSR. Duplicates are summed in float64 to avoid overflow, and stored zeros are dropped."""
    if not isinstance(matrix, np.ndarray):
        validate_sparse_matrix(matrix)
        csr = _copy_canonical_csr(matrix)
        if csr is not None:
            return csr
    sources, targets, values = extract_matrix_entries(matrix)
    if not weighted and values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 1)
    weights = validate_weights(values, lambda entry: format_edge_name(nodes, sources[entry], targets[entry]))
    edges = Edges(sources, targets, weights)
    if values.dtype == bool:
        edges = edges.where(values)._replace(weights=None)
    return merge_edges(nodes, edges, directed=True)[0]


def extract_matrix_entries(matrix: Any) -> tuple[Array, Array, Array]:
    """Return the rows, columns and values of a dense ``matrix``'s nonzero entries, or a sparse one's stored entries."""
    if isinstance(matrix, np.ndarray):
        dense = np.asarray(np.ma.filled(matrix, 0))
        rows, columns = np.nonzero(dense)
        return rows, columns, dense[rows, columns]
    validate_sparse_matrix(matrix)
    entries = matrix.tocoo(copy=False)
    return entries.row, entries.col, entries.data


def _copy_canonical_csr(matrix: Any) -> CSR | None:
    """Return a copy of the sparse ``matrix`` if it already satisfies the invariants of `CSR`, and otherwise None."""
    is_numeric_csr = matrix.format == "csr" and matrix.dtype.kind in "biuf"
    if not is_numeric_csr or not 0 < matrix.nnz == matrix.data.size == matrix.indices.size:
        return None
    require_graph_capacity(matrix.shape[0], matrix.nnz, directed=True, weighted=True)
    csr = make_read_only_csr(
        matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)
    )
    if not has_sorted_rows(csr):
        return None
    has_valid_weights = csr.weights.all() and np.isfinite(csr.weights).all()
    return csr if has_valid_weights else None


BACKEND = Backend(
    "scipy",
    types=["scipy.sparse.sparray", "scipy.sparse.spmatrix", "numpy.ndarray"],
    to_fiedler=from_matrix,
    from_fiedler=lambda graph: graph.adjacency.copy(),
    requires=["scipy"],
)
