"""Queries, filters and parallel row-wise construction on a CSR."""

from collections.abc import Callable

import numpy as np

from fiedler.graph.csr import CSR, NO_WEIGHTS, Edges, make_read_only_csr, to_index_array
from fiedler.runtime.arrays import Array, compact_slices, compute_offsets, concatenate_ranges, make_read_only
from fiedler.runtime.threads import balanced_spans, parallel_map

_ENTRIES_PER_SEARCH_TASK = 1 << 18
_ENTRIES_PER_FILL_TASK = 1 << 17
# Weights are safe to add and multiply if their largest magnitude lies strictly between these bounds.
_MIN_SAFE_MAGNITUDE = 1e-6
_MAX_SAFE_MAGNITUDE = 1e9
_MIN_RESCALED_MAGNITUDE = 1e-300
"""Keeps a rescaled weight from underflowing to zero, which would remove its edge."""


def filter_entries(csr: CSR, mask: Array) -> CSR:
    """Return ``csr`` with only the entries where ``mask`` is true."""
    weights = csr.weights[mask] if len(csr.weights) else NO_WEIGHTS
    return make_read_only_csr(compute_offsets(mask, np.uint32)[csr.indptr], csr.indices[mask], weights)


def compute_entry_rows(csr: CSR) -> Array:
    """Return the row index of each entry of ``csr``."""
    return np.repeat(np.arange(len(csr.indptr) - 1, dtype=np.int32), csr.lengths())


def has_sorted_rows(csr: CSR) -> bool:
    """Return whether ``csr.indices`` is strictly increasing within each row. ``csr.indptr`` must be valid."""
    descents = 1 + np.flatnonzero(csr.indices[1:] <= csr.indices[:-1]).astype(np.uint32)
    return np.array_equal(csr.indptr[csr.indptr.searchsorted(descents)], descents)  # Each must start a row.


def get_row_entries(csr: CSR, nodes: Array) -> Edges:
    """Return the entries in the rows of ``nodes``, as edges from those nodes."""
    row_lengths = csr.lengths()[nodes]
    entries = concatenate_ranges(csr.indptr[nodes], row_lengths)
    weights = csr.weights[entries] if len(csr.weights) else None
    return Edges(nodes.repeat(row_lengths), csr.indices[entries], weights)


def has_entries(rows: CSR, sources: Array, targets: Array) -> Array:
    """Return whether ``rows`` has an entry for each pair of ``sources`` and ``targets``."""
    from fiedler.graph.kernels import mark_stored_pairs

    is_stored = np.empty(len(sources), bool)
    mark_stored_pairs(rows, make_read_only(to_index_array(sources)), make_read_only(to_index_array(targets)), is_stored)
    return is_stored


def compute_loop_weights(csr: CSR) -> Array:
    """Return the weight of each node's loop, or zero."""
    from fiedler.graph.kernels import fill_loop_weights

    loop_weights = np.empty(len(csr.indptr) - 1)
    row_spans = balanced_spans(csr.indptr, _ENTRIES_PER_SEARCH_TASK)
    parallel_map(lambda span: fill_loop_weights(csr, loop_weights, *span), row_spans)
    return loop_weights


def count_edges(csr: CSR, directed: bool) -> int:
    """Return the number of edges. Unless ``directed``, an edge has two entries and a loop has one."""
    if directed:
        return len(csr.indices)
    loop_count = int(np.count_nonzero(compute_loop_weights(csr)))
    return (len(csr.indices) + loop_count) // 2


def build_induced_csr(csr: CSR, positions: Array, groups: Array | None = None) -> CSR:
    """Return the CSR of the subgraph induced by the increasing node indices ``positions``, renumbered from 0.

    ``groups``, if given, has a label for each node of ``csr``, and edges between different labels are dropped.
    """
    from fiedler.graph.kernels import copy_induced_rows

    nodes = np.array(positions, np.int64)
    new_positions = np.full(len(csr.indptr) - 1, -1, np.int32)
    new_positions[nodes] = np.arange(len(nodes))
    group_labels = np.zeros(0, np.int32) if groups is None else groups.astype(np.int32)

    def fill_rows(rows: slice, out: CSR) -> int:
        return copy_induced_rows(csr, nodes[rows], new_positions, group_labels, out)

    return build_csr_in_parallel(compute_offsets(csr.lengths().take(nodes)), fill_rows, weighted=len(csr.weights) > 0)


def build_csr_in_parallel(capacity_offsets: Array, fill_rows: Callable[[slice, CSR], int], *, weighted: bool) -> CSR:
    """Build a CSR whose row lengths have known upper bounds. ``capacity_offsets`` is the prefix sum of those bounds.

    ``fill_rows(rows, out)`` writes the lengths of ``rows`` to ``out.indptr`` and their entries contiguously to
    ``out.indices`` and ``out.weights``, and returns the entry count.
    """
    capacity = capacity_offsets[-1]
    row_lengths = np.empty(len(capacity_offsets) - 1, np.uint32)
    columns = np.empty(capacity, np.uint32)
    weights = np.empty(capacity if weighted else 0)

    def fill_block(span: tuple[int, int]) -> slice:
        """Fill the rows in ``span``, and return the slice of ``columns`` that their entries occupy."""
        rows = slice(*span)
        start = capacity_offsets.item(rows.start)
        entry_count = fill_rows(rows, CSR(row_lengths[rows], columns[start:], weights[start:]))
        return slice(start, start + entry_count)

    used_spans = parallel_map(fill_block, balanced_spans(capacity_offsets, _ENTRIES_PER_FILL_TASK))
    indptr = compute_offsets(row_lengths, np.uint32)
    return make_read_only_csr(
        indptr, compact_slices(columns, used_spans), compact_slices(weights, used_spans if weighted else [])
    )


def rescale_weights(csr: CSR) -> CSR:
    """Return ``csr`` with its weights scaled by a power of two, so that the largest magnitude is in [0.5, 1).

    Return ``csr`` itself if it is unweighted, or if that magnitude is strictly between `_MIN_SAFE_MAGNITUDE` and
    `_MAX_SAFE_MAGNITUDE`. Scaled magnitudes are at least `_MIN_RESCALED_MAGNITUDE`.
    """
    if not len(csr.weights):
        return csr
    max_magnitude = float(max(csr.weights.max(), -csr.weights.min()))
    if _MIN_SAFE_MAGNITUDE < max_magnitude < _MAX_SAFE_MAGNITUDE:
        return csr
    exponent = np.frexp(max_magnitude)[1]
    magnitudes = np.maximum(np.ldexp(np.abs(csr.weights), -exponent), _MIN_RESCALED_MAGNITUDE)
    return csr._replace(weights=make_read_only(np.copysign(magnitudes, csr.weights)))
