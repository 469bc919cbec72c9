"""Parallel construction of a sorted CSR from blocks of edges.

The method is a two-level bucket sort. A bucket is a range of consecutive rows whose entries fit in the CPU cache. One
pass counts each task's entries per bucket, a second scatters their keys into the buckets, and then each bucket is
sorted and deduplicated on its own. A key is the row within the bucket, followed by the column.

Within a bucket, the entries are laid out in task order, and tasks depend only on the input. The result is therefore
the same at any thread count.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from fiedler.graph.csr import CSR, MAX_INDEX, NO_WEIGHTS, Edges, make_read_only_csr, to_index_array
from fiedler.graph.csr_ops import build_csr_in_parallel
from fiedler.runtime.arrays import Array, compact_slices, compute_offsets, make_read_only
from fiedler.runtime.errors import TooLargeError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import balanced_spans, parallel_map, spans

_EdgeChunk: TypeAlias = tuple[Array, Array, Array]
"""Sources, targets and weights, in the dtypes that the kernels are compiled for."""

_BYTES_PER_NODE = 20
_INDEX_BYTES_PER_ENTRY = 8
_BYTES_PER_WEIGHT = 8
_ENTRIES_PER_CHECKPOINT = 1 << 22
_ENTRIES_PER_BUCKET = 1 << 15
_MAX_BUCKET_BITS = 12
_SHORT_KEY_BITS = 32
"""Keys of this width sort twice as fast as 64-bit keys, and in place."""
_MAX_EXTRA_BUCKET_BITS = 4
"""How many bucket bits may be added to get short keys."""
_CURSOR_PADDING = 16
"""Unused uint32 counters after each task's counters, so that two threads never write to one cache line."""
_MIN_EDGES_PER_TASK = 1 << 15
_MAX_EDGES_PER_TASK = 1 << 18
_MAX_TASK_OVERSIZE_FACTOR = 1.2


def require_graph_capacity(
    node_count: float,
    edge_count: float,
    *,
    directed: bool,
    weighted: bool = False,
    alternative: str = "ask for a smaller one",
) -> None:
    """Raise if a graph of ``node_count`` and ``edge_count`` would exceed the memory limit or the index range.

    Call it before allocating anything. ``alternative`` is the advice in the error message.
    """
    entry_count = edge_count if directed else 2 * edge_count
    description = f"a graph of {node_count:,.0f} nodes and {edge_count:,.0f} edges"
    bytes_per_entry = _INDEX_BYTES_PER_ENTRY
    if weighted:
        bytes_per_entry += _BYTES_PER_WEIGHT
    require_memory(
        _BYTES_PER_NODE * node_count + bytes_per_entry * (edge_count + entry_count), description, alternative
    )
    if max(node_count, entry_count) > MAX_INDEX:
        raise TooLargeError(
            f"{description} is too large: the limit is {MAX_INDEX:,} nodes or arcs, an edge counting as two"
        )


def transpose_csr(csr: CSR) -> CSR:
    """Return the transpose of ``csr``, by a counting sort. Raise if it would exceed the memory limit."""
    from fiedler.graph import csr_assembly_kernels as kernels

    require_graph_capacity(len(csr.indptr) - 1, len(csr.indices), directed=True, weighted=len(csr.weights) > 0)
    # Counts are shifted by two, so that cursors[row + 1] starts as the row's first offset and ends as its last.
    cursors = np.zeros(len(csr.indptr) + 1, np.uint32)
    one_bucket_per_row = kernels.KeyLayout(row_bits=0, column_bits=0, is_symmetric=False)
    kernels.count_bucket_entries(csr.indices, csr.indices, one_bucket_per_row, cursors[2:])
    np.add.accumulate(cursors, out=cursors)
    transpose = CSR(cursors[:-1], np.empty_like(csr.indices), np.empty_like(csr.weights))
    for start, stop in balanced_spans(csr.indptr, _ENTRIES_PER_CHECKPOINT):
        checkpoint()
        kernels.transpose_rows(csr, transpose, start, stop)
    return make_read_only_csr(*transpose)


def symmetrize_csr(csr: CSR, *, weighted: bool) -> CSR:
    """Return the undirected CSR of the arcs in ``csr``. If ``weighted``, the weights of opposite arcs are summed."""
    from fiedler.graph.kernels import add_transpose

    require_graph_capacity(len(csr.indptr) - 1, len(csr.indices), directed=False, weighted=weighted)
    transpose = transpose_csr(csr)

    def fill_rows(rows: slice, out: CSR) -> int:
        return add_transpose(csr, transpose, out, rows.start, rows.stop)

    return build_csr_in_parallel(csr.indptr + transpose.indptr, fill_rows, weighted=weighted)


def assemble_csr(node_count: int, blocks: Sequence[Edges], *, directed: bool) -> CSR:
    """Sort the edges in ``blocks`` into a CSR of ``node_count`` rows. No input weight may be zero.

    Unless ``directed``, an edge is stored at both endpoints. The weights of repeated edges are summed, even to zero,
    and unweighted repeated edges become one. Raise if the graph would exceed the memory limit or the index range.
    """
    from fiedler.graph import csr_assembly_kernels as kernels

    weighted = any(block.weights is not None for block in blocks)
    edge_count = sum(len(block.sources) for block in blocks)
    require_graph_capacity(node_count, edge_count, directed=directed, weighted=weighted)
    tasks = _split_into_tasks(blocks, edge_count)
    row_bits, column_bits = _choose_key_bits(node_count, edge_count if directed else 2 * edge_count)
    layout = kernels.KeyLayout(row_bits, column_bits, is_symmetric=not directed)
    bucket_count = (max(node_count - 1, 0) >> row_bits) + 1
    cursors = np.zeros((len(tasks), bucket_count + _CURSOR_PADDING), np.uint32)

    def count_entries(task_index: int) -> None:
        """Add the per-bucket entry counts of task ``task_index`` to its row of ``cursors``."""
        for sources, targets, _ in tasks[task_index]:
            kernels.count_bucket_entries(sources, targets, layout, cursors[task_index])

    parallel_map(count_entries, range(len(tasks)))
    offsets = compute_offsets(cursors[:, :bucket_count].T.ravel(), np.uint32)  # By bucket, and then by task.
    bucket_starts = offsets[:: len(tasks)].tolist()
    cursors[:, :bucket_count] = offsets[:-1].reshape(bucket_count, -1).T
    entry_count = bucket_starts[-1]
    columns = np.empty(entry_count, np.uint32)
    weights = np.empty(entry_count if weighted else 0)
    keys = columns if row_bits + column_bits <= _SHORT_KEY_BITS else np.empty(entry_count, np.int64)

    def scatter_entries(task_index: int) -> None:
        """Write the entries of task ``task_index`` to ``keys`` and ``weights``, advancing its ``cursors``."""
        for chunk in tasks[task_index]:
            kernels.fill_buckets(*chunk, layout, cursors[task_index], keys, weights)

    parallel_map(scatter_entries, range(len(tasks)))
    indptr = np.zeros(node_count + 1, np.uint32)
    row_stops_by_bucket = [indptr[1 + (bucket << row_bits) :][: 1 << row_bits] for bucket in range(bucket_count)]

    def sort_bucket(bucket: int) -> slice:
        """Sort and deduplicate ``bucket`` in place, and return the slice of ``columns`` that its entries occupy.

        Its part of ``indptr`` receives the row stops, relative to the start of the bucket.
        """
        span = slice(bucket_starts[bucket], bucket_starts[bucket + 1])
        row_stops = row_stops_by_bucket[bucket]
        if weighted:
            order = _argsort_keys(keys[span])
            keys[span] = keys[span].take(order)
            weights[span] = weights[span].take(order)
        else:
            keys[span].sort()
        distinct_count = kernels.unpack_bucket(keys[span], weights[span], layout, columns[span], row_stops)
        np.maximum.accumulate(row_stops, out=row_stops)  # An empty row stops where the previous row does.
        return slice(span.start, span.start + distinct_count)

    used_spans = parallel_map(sort_bucket, range(bucket_count))
    compacted_starts = accumulate((span.stop - span.start for span in used_spans), initial=0)
    for row_stops, compacted_start in zip(row_stops_by_bucket, compacted_starts, strict=False):
        row_stops += compacted_start
    return make_read_only_csr(
        indptr, compact_slices(columns, used_spans), compact_slices(weights, used_spans if weighted else [])
    )


def assemble_csr_with_edge_indices(node_count: int, edges: Edges, *, directed: bool) -> tuple[CSR, Array]:
    """Return the unweighted CSR of ``edges``, which must be distinct, and each entry's index in ``edges``."""
    # The indices are sorted along as weights. They count from 1, since no weight may be zero.
    csr = assemble_csr(node_count, [edges._replace(weights=np.arange(1.0, len(edges.sources) + 1))], directed=directed)
    return csr._replace(weights=NO_WEIGHTS), csr.weights.astype(np.intp) - 1


def _argsort_keys(keys: Array) -> Array:
    """Return the permutation that sorts ``keys``.

    Sorting 32-bit keys with their indices packed into the low bits is faster than ``argsort``.
    """
    if 8 * keys.itemsize > _SHORT_KEY_BITS:
        return keys.argsort()
    packed = np.left_shift(keys, MAX_INDEX.bit_length(), dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= MAX_INDEX
    return packed


def _choose_key_bits(node_count: int, entry_count: int) -> tuple[int, int]:
    """Return the number of key bits for the row within its bucket, and the number for the column."""
    column_bits = max(node_count - 1, 1).bit_length()
    bucket_bits = min((entry_count // _ENTRIES_PER_BUCKET).bit_length(), _MAX_BUCKET_BITS, column_bits)
    bucket_bits_for_short_keys = 2 * column_bits - _SHORT_KEY_BITS
    if bucket_bits < bucket_bits_for_short_keys <= min(bucket_bits + _MAX_EXTRA_BUCKET_BITS, _MAX_BUCKET_BITS):
        bucket_bits = bucket_bits_for_short_keys
    return column_bits - bucket_bits, column_bits


def _split_into_tasks(blocks: Sequence[Edges], edge_count: int) -> list[list[_EdgeChunk]]:
    """Regroup the edges of ``blocks``, in order, into tasks of about equal size."""
    tasks: list[list[_EdgeChunk]] = [[]]
    target_size = min(max(edge_count // 2 + 1, _MIN_EDGES_PER_TASK), _MAX_EDGES_PER_TASK)
    task_size = 0
    for block in blocks:
        sources = make_read_only(to_index_array(block.sources))
        targets = make_read_only(to_index_array(block.targets))
        weights = (
            NO_WEIGHTS if block.weights is None else make_read_only(np.ascontiguousarray(block.weights, np.float64))
        )
        for start, stop in spans(len(sources), target_size):
            if task_size and task_size + stop - start > target_size * _MAX_TASK_OVERSIZE_FACTOR:
                tasks.append([])
                task_size = 0
            tasks[-1].append((sources[start:stop], targets[start:stop], weights[start:stop]))
            task_size += stop - start
    return tasks
