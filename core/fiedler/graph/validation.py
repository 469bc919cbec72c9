"""Validation of the arrays that enter through the public API. The kernels do not check bounds."""

import copy
from typing import Any

import numpy as np

from fiedler.graph.csr import CSR, MAX_INDEX, Edges, make_read_only_csr
from fiedler.graph.csr_ops import compute_entry_rows, has_sorted_rows
from fiedler.graph.edge_merging import compute_mirror_checksums, format_edge_name
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import validate_weights
from fiedler.runtime.arrays import Array, SparseArray
from fiedler.runtime.errors import MalformedError


def validate_positions(values: Any, stop: int, description: str) -> Array:
    """Return ``values`` as a 1-D array of integers in ``range(stop)``, or raise an error about ``description``."""
    try:
        positions = np.asarray(values if hasattr(values, "__array__") else list(values))
    except (TypeError, ValueError):
        raise MalformedError(f"{description} should be a flat array of integers, not {values!r:.60}") from None
    if positions.shape == (0,):
        return positions.astype(np.int64)
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise MalformedError(
            f"{description} should be a flat array of integers, not {positions.dtype} of shape {positions.shape}"
        )
    has_negative = positions.dtype.kind == "i" and positions.min() < 0
    if has_negative or positions.max() >= stop:
        invalid_position = positions[(positions < 0) | (positions >= stop)][0]
        raise MalformedError(f"{description} include {invalid_position}, which is outside 0..{stop - 1}")
    return positions


def validate_node_array(node_count: int, values: Array, description: str, *, ndim: int = 1) -> Array:
    """Return ``values`` if it has ``ndim`` axes and length ``node_count``, or raise an error about ``description``."""
    if values.ndim != ndim or len(values) != node_count:
        element = "one value" if ndim == 1 else "a row"
        raise MalformedError(
            f"{description} should have {element} for each of {node_count:,} nodes, not the shape {values.shape}"
        )
    return values


def validate_label_array(node_count: int, values: Any) -> Array:
    """Return ``values`` as an array of ``node_count`` integer labels, or raise."""
    labels = validate_node_array(node_count, np.asarray(values), "the labels")
    if node_count and labels.dtype.kind not in "biu":
        raise MalformedError(f"the labels should be integers, not {labels.dtype}; keep_ids=True takes any")
    return labels


def validate_edge_block(node_count: int, block: Any) -> Edges:
    """Return ``block`` as `Edges` with endpoints below ``node_count`` and finite weights, or raise."""
    if not isinstance(block, tuple | list) or len(block) not in (2, 3):
        raise MalformedError(
            f"a block of edges should be (sources, targets) or (sources, targets, weights), not {block!r:.60}"
        )
    sources = validate_positions(block[0], node_count, "the edge endpoints")
    targets = validate_positions(block[1], node_count, "the edge endpoints")
    weights = Edges(*block).weights
    lengths = [len(column) for column in (sources, targets, weights) if column is not None]
    if len(set(lengths)) > 1:
        raise MalformedError(f"sources, targets and weights must be equally long, not {lengths}")
    if weights is not None:
        weights = validate_weights(weights, lambda edge: f"edge {sources[edge]} - {targets[edge]}")
    return Edges(sources, targets, weights)


def validate_csr(arrays: Any, nodes: Nodes, *, directed: bool) -> CSR:
    """Return a read-only copy of ``arrays`` if they meet the invariants of a graph's `CSR`, or raise."""
    if not isinstance(arrays, tuple) or len(arrays) != len(CSR._fields):
        raise MalformedError("csr should be (indptr, indices, weights); for anything else, use fd.as_graph")
    raw_indptr, raw_indices, raw_weights = arrays
    indptr = validate_positions(raw_indptr, MAX_INDEX + 1, "the offsets in indptr").astype(np.uint32)
    indices = validate_positions(raw_indices, len(nodes), "the indices").astype(np.uint32)
    _validate_indptr(indptr, len(nodes), len(indices))
    if indptr[-1] != len(indices) or len(raw_weights) not in (0, len(indices)):
        sizes = f"indptr ends at {indptr[-1]:,}, with {len(indices):,} indices and {len(raw_weights):,} weights"
        raise MalformedError(f"{sizes}; these must agree, or there must be no weights")
    sources = compute_entry_rows(CSR(indptr, indices, raw_weights))
    weights = validate_weights(
        raw_weights, lambda entry: format_edge_name(nodes, sources[entry], indices[entry])
    ).copy()
    csr = make_read_only_csr(indptr, indices, weights)
    if not has_sorted_rows(csr) or not weights.all():
        raise MalformedError(
            "csr.indices must be strictly increasing within each row, and csr.weights must not contain zero; "
            "fd.as_graph converts a matrix to that form"
        )
    if not directed and compute_mirror_checksums(Edges(sources, csr.indices, csr.weights)).any():
        raise MalformedError(
            "csr must store an undirected edge at both endpoints, with equal weights; otherwise pass directed=True"
        )
    return csr


def _validate_indptr(indptr: Array, row_count: int, entry_count: int) -> None:
    """Raise unless ``indptr`` has ``row_count + 1`` non-decreasing offsets from 0 to at most ``entry_count``."""
    is_in_range = indptr.shape == (row_count + 1,) and indptr[0] == 0 and indptr[-1] <= entry_count
    if not is_in_range or (indptr[1:] < indptr[:-1]).any():
        raise MalformedError(f"indptr should be {row_count + 1:,} non-decreasing offsets from 0 to {entry_count:,}")


def validate_sparse_matrix(matrix: SparseArray) -> None:
    """Raise if the index arrays of the sparse ``matrix`` are inconsistent.

    scipy validates little on construction, and its routines trust the indices as our kernels do.
    """
    try:
        if hasattr(matrix, "indptr"):
            _validate_indptr(matrix.indptr, len(matrix.indptr) - 1, len(matrix.indices))
            copy.copy(matrix).check_format(full_check=True)  # Without the copy, it would prune and cast the input.
        elif matrix.format == "coo":
            type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
        else:
            matrix.tocoo()
    except (ValueError, IndexError) as error:
        raise MalformedError(f"the sparse matrix is damaged: {error}") from None
