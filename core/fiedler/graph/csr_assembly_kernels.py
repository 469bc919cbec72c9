"""Kernels of the bucket sort that builds a CSR: count, scatter and unpack.

A bucket is a range of rows that is small enough to sort within the CPU cache. An entry's key is its row within its
bucket, followed by its column, so sorting a bucket's keys puts its entries in CSR order.
"""

import math
from typing import NamedTuple

from numba import int64, uint64

from fiedler.graph.csr import CSR
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit

_UNIT_ROUNDOFF = 2.0**-53
_MAX_FLOAT_EXPONENT = 1023


class KeyLayout(NamedTuple):
    """How an edge is encoded as keys."""

    row_bits: int
    column_bits: int
    is_symmetric: bool
    """Whether an edge has an entry in the rows of both endpoints."""


@jit(borrows=True)
def count_bucket_entries(sources: Array, targets: Array, layout: KeyLayout, counts: Array) -> None:
    """Add the number of entries that the edges have in each bucket to ``counts``."""
    for edge in range(len(sources)):
        counts[uint64(sources[edge] >> layout.row_bits)] += 1
        if layout.is_symmetric and sources[edge] != targets[edge]:
            counts[uint64(targets[edge] >> layout.row_bits)] += 1


@jit
def _append_key(row: int, column: int, layout: KeyLayout, cursors: Array, keys: Array) -> int:
    """Write the key of ``(row, column)`` at its bucket's cursor, advance the cursor and return the offset written."""
    bucket = uint64(row >> layout.row_bits)
    offset: int = cursors[bucket]
    cursors[bucket] = offset + 1
    keys[offset] = (row & ((1 << layout.row_bits) - 1)) << layout.column_bits | column
    return offset


@jit(borrows=True)
def fill_buckets(
    sources: Array, targets: Array, weights: Array, layout: KeyLayout, cursors: Array, keys: Array, out_weights: Array
) -> None:
    """Scatter the edges into ``keys`` and ``out_weights``, advancing each bucket's next free offset in ``cursors``.

    With ``layout.is_symmetric``, an edge that is not a loop is also written in reverse. ``weights`` may be empty.
    """
    for edge in range(len(sources)):
        offset = _append_key(sources[edge], targets[edge], layout, cursors, keys)
        reverse_offset = offset
        if layout.is_symmetric and sources[edge] != targets[edge]:
            reverse_offset = _append_key(targets[edge], sources[edge], layout, cursors, keys)
        if len(weights):
            weight = weights[edge]
            out_weights[offset] = weight
            out_weights[reverse_offset] = weight


@jit(borrows=True)
def transpose_rows(csr: CSR, out: CSR, start: int, stop: int) -> None:
    """Append each arc in rows ``start:stop`` of ``csr``, reversed, to its target's row in ``out``.

    ``out.indptr[row + 1]`` holds the next free offset of ``row``, and is advanced.
    """
    for node in range(start, stop):
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            row = csr.indices[entry]
            offset = out.indptr[row + 1]
            out.indptr[row + 1] = offset + 1
            out.indices[offset] = node
            if len(csr.weights):
                out.weights[offset] = csr.weights[entry]


@jit
def _sum_reproducibly(weights: Array, start: int, stop: int) -> float:
    """Return the sum of ``weights[start:stop]``, which is bitwise identical for any order of the terms.

    Each term is split along two fixed grids, which are coarse enough that the parts on each add up without rounding.
    """
    max_magnitude = 0.0
    for entry in range(start, stop):
        max_magnitude = max(max_magnitude, abs(weights[entry]))
    coarse_grid = 3.0 * 2.0 ** math.ceil(math.log2(stop - start))
    fine_grid = coarse_grid * coarse_grid * _UNIT_ROUNDOFF
    scale = 2.0 ** min(math.ceil(math.log2(max_magnitude)), _MAX_FLOAT_EXPONENT)
    coarse_sum = 0.0
    fine_sum = 0.0
    for entry in range(start, stop):
        term = weights[entry] / scale
        coarse_part = (term + coarse_grid) - coarse_grid
        coarse_sum += coarse_part
        fine_sum += ((term - coarse_part) + fine_grid) - fine_grid
    return (coarse_sum + fine_sum) * scale


@jit(borrows=True)
def unpack_bucket(keys: Array, weights: Array, layout: KeyLayout, columns: Array, row_stops: Array) -> int:
    """Write the column of each distinct one of the sorted ``keys`` to ``columns``, and return their count.

    The weights of equal keys are summed and compacted in place in ``weights``, which may be empty. ``row_stops``
    receives the stop offset of each non-empty row. ``columns`` may share memory with ``keys``.
    """
    distinct_count = 0
    run_start = 0
    previous_key = -1
    for entry in range(len(keys)):
        key = int64(keys[entry])
        is_new_key = key != previous_key
        previous_key = key
        distinct_count += is_new_key  # Branch-free: a duplicate overwrites the last entry with the same values.
        columns[uint64(distinct_count - 1)] = key & ((1 << layout.column_bits) - 1)
        row_stops[uint64(key >> layout.column_bits)] = distinct_count
        if len(weights):
            if is_new_key:
                run_start = entry
            if entry + 1 == len(keys) or keys[entry + 1] != key:
                run_sum = weights[entry] if is_new_key else _sum_reproducibly(weights, run_start, entry + 1)
                weights[distinct_count - 1] = run_sum
    return distinct_count
