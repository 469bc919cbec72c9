"""Differences between two graphs: the changed CSR entries, and order-independent fingerprints of node groups.

A fingerprint is a sum modulo 2^64 of hashes of node ids, edges and attribute values. It is the same in every process.
``paths`` has a row for each level of a hierarchy, with each node's group at that level or -1.
"""

import struct
import zlib
from collections.abc import Collection
from itertools import chain
from typing import Any

import numpy as np

from fiedler.graph.csr import CSR, Edges
from fiedler.graph.csr_ops import get_row_entries
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import are_missing
from fiedler.runtime.arrays import Array, compute_offsets, make_read_only
from fiedler.runtime.threads import PerThread, balanced_spans, parallel_map

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MIN_INEXACT_INTEGER = 2**53
"""From this magnitude, distinct integers can convert to the same float64."""
_ENTRIES_PER_DIFFERENCE_TASK = 1 << 20
_ENTRIES_PER_FINGERPRINT_TASK = 1 << 19


def find_changed_entries(old: CSR, new: CSR, old_to_new: Array, new_to_old: Array) -> Edges:
    """Return the entries that were added, removed or reweighted, weighted by the magnitude of the change.

    ``old_to_new`` and ``new_to_old`` map node positions between the graphs, with -1 for an absent node. The result is
    in the positions of ``new``, where the node count stands for every removed node.
    """
    from fiedler.graph.difference_kernels import AlignedGraphs, list_differences

    node_count = len(new_to_old)
    removed_nodes = np.flatnonzero(old_to_new < 0)
    old_to_new = old_to_new.astype(np.uint32)
    old_to_new[removed_nodes] = node_count
    is_identity = not len(removed_nodes) and np.array_equal(old_to_new, np.arange(len(old_to_new)))
    graphs = AlignedGraphs(old, new, old_to_new, make_read_only(new_to_old), is_identity)
    # The appended 0 is the old row length of an added node, whose old position is -1.
    capacity_offsets = new.indptr + compute_offsets(np.append(old.lengths(), np.uint32(0)).take(new_to_old))
    get_weight_change = PerThread(lambda: np.zeros(node_count + 1))

    def compare_rows(span: tuple[int, int]) -> tuple[Array, ...]:
        """Return the sources, targets and change magnitudes of the changed entries in the new rows ``span``."""
        start, stop = span
        capacity = capacity_offsets[stop] - capacity_offsets[start] + 1
        endpoints = np.empty((2, capacity), np.int32)
        magnitudes = np.empty(capacity)
        count = list_differences(graphs, get_weight_change(), endpoints, magnitudes, start, stop)
        return endpoints[0, :count].copy(), endpoints[1, :count].copy(), magnitudes[:count].copy()

    removed = get_row_entries(old, removed_nodes)
    removed_block = Edges(old_to_new[removed.sources], old_to_new[removed.targets], np.abs(removed.weights_or_ones()))
    blocks = parallel_map(compare_rows, balanced_spans(capacity_offsets, _ENTRIES_PER_DIFFERENCE_TASK))
    return Edges(*map(np.concatenate, zip(*blocks, removed_block, strict=True)))


def compute_fingerprints(graph: Graph, paths: Array, group_count: int) -> Array:
    """Return two hashes for each group in ``paths``, as an array of shape ``(2, group_count)``.

    ``paths[level, node]`` is a group or -1. Row 0 covers the group's nodes and internal edges, with their attributes.
    Row 1 covers the nodes and all incident edges of a group at level 0.
    """
    from fiedler.graph.difference_kernels import add_fingerprints

    id_keys = make_read_only(_to_stable_keys(graph.nodes.array))
    paths_by_node = make_read_only(np.ascontiguousarray(paths.T, np.int32))
    weight_bits = graph.csr.weights.view(np.uint64)
    thread_sums = PerThread(lambda: np.zeros((2, group_count), np.uint64))

    def hash_rows(span: tuple[int, int]) -> None:
        add_fingerprints(graph.csr, graph.directed, id_keys, paths_by_node, weight_bits, thread_sums(), *span)

    parallel_map(hash_rows, balanced_spans(graph.csr.indptr, _ENTRIES_PER_FINGERPRINT_TASK))
    hashes: Array = np.add.reduce(list(thread_sums.values_by_thread.values()))
    hashes[0] += hash_attributes(graph, paths, group_count)
    return hashes


def hash_attributes(graph: Graph, paths: Array, group_count: int, ignored_names: Collection[str] = ()) -> Array:
    """Return a hash of the node and edge attributes within each group in ``paths``, or 0 if there are none.

    ``paths[level, node]`` is a group below ``group_count``, or -1. Missing node values, the node attribute ``side`` and
    those in ``ignored_names`` are skipped.
    """
    hashes = _hash_edge_attributes(graph, paths, group_count)
    names = [name for name in graph.node_data if name not in ("side", *ignored_names)]  # The side is part of the id.
    if not names:
        return hashes
    node_hashes = np.zeros(graph.n_nodes, np.uint64)
    id_keys = _to_stable_keys(graph.nodes.array)
    for name in names:
        values = graph.node_data[name]
        name_key = np.uint64(_hash_value(str(name)))
        value_hashes = _mix_bits(_mix_bits(id_keys ^ name_key) ^ _hash_values(values))
        node_hashes += np.where(are_missing(values), np.uint64(0), value_hashes)
    for level, groups in enumerate(paths):
        is_new_group = (groups >= 0) & ((level == 0) | (groups != paths[level - 1]))
        np.add.at(hashes, groups[is_new_group], node_hashes[is_new_group])
    return hashes


def _hash_edge_attributes(graph: Graph, paths: Array, group_count: int) -> Array:
    """Return a hash of the attributes of each group's internal edges, such as a triple's relation, or 0."""
    hashes = np.zeros(group_count, np.uint64)
    table = graph.stored_edge_table
    if table is None or not table.attribute_names:
        return hashes
    sources, targets, _ = table.edges
    id_keys = _to_stable_keys(graph.nodes.array)
    columns = (table.select_cells(table.columns[name].raw_values) for name in sorted(table.attribute_names))
    row_hashes = np.ones(len(sources), np.uint64)
    for keys in chain([id_keys[sources], id_keys[targets]], map(_to_stable_keys, columns)):
        row_hashes = _mix_bits(row_hashes ^ keys)
    for level, groups in enumerate(paths):
        source_groups = groups[sources]
        is_new_group = (level == 0) | (source_groups != paths[level - 1, sources])
        is_internal = (source_groups >= 0) & (source_groups == groups[targets]) & is_new_group
        np.add.at(hashes, source_groups[is_internal], row_hashes[is_internal])
    return hashes


def _hash_values(values: Array) -> Array:
    """Return a uint64 for each of ``values`` that does not change when another value changes the column's dtype."""
    if values.dtype == object:
        return np.fromiter(map(_hash_value, values), np.uint64, len(values))
    floats = values.astype(np.float64)
    float_bits: Array = floats.view(np.uint64)
    if values.dtype.kind not in "iu":
        return float_bits
    return np.where(np.abs(floats) < _MIN_INEXACT_INTEGER, float_bits, values.astype(np.uint64))


def _hash_value(value: Any) -> int:
    """Return at most 64 bits for ``value``. A number gets the same bits as in a numeric column."""
    if isinstance(value, int) and abs(value) >= _MIN_INEXACT_INTEGER:
        return value % 2**64
    if isinstance(value, int | float):
        return int.from_bytes(struct.pack("<d", value), "little")
    return zlib.crc32(value.tobytes() if isinstance(value, np.ndarray) else str(value).encode(errors="replace"))


def _mix_bits(keys: Array) -> Array:
    """Apply a multiply-xorshift hash to the uint64 ``keys``."""
    mixed: Array = keys * _HASH_MULTIPLIER
    mixed ^= mixed >> 32
    return mixed


def _to_stable_keys(values: Array) -> Array:
    """Return a uint64 for each of ``values`` that is the same in every process."""
    if values.dtype.kind in "OU":
        texts = list(map(str, values))
        checksums = {text: zlib.crc32(text.encode(errors="replace")) for text in set(texts)}
        return np.fromiter(map(checksums.__getitem__, texts), np.uint64, len(texts))
    wide_dtype = {"M": "M8[us]", "f": "f8"}.get(values.dtype.kind, "i8")
    return values.astype(wide_dtype, copy=False).view(np.uint64)
