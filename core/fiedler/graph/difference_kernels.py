"""Kernels that compare two CSRs, entry by entry or by order-independent hashes.

The entry-wise comparison uses a dense accumulator by neighbor, ``weight_change``, which is zero between rows. A group's
fingerprint is a sum of hashes modulo 2^64, so it does not depend on the order of nodes or entries.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fiedler.graph.csr import CSR
from fiedler.graph.kernels import weight_at
from fiedler.runtime.arrays import Array
from fiedler.runtime.jit import jit
from fiedler.runtime.random_kernels import mix_bits

_UNIT_WEIGHT_BITS = np.uint64(0x3FF0_0000_0000_0000)
"""The float64 1.0."""


class AlignedGraphs(NamedTuple):
    """Two CSRs and the correspondence between their nodes."""

    old: CSR
    new: CSR
    old_to_new: Array
    """Each old node's new position, or the new node count if it was removed."""
    new_to_old: Array
    """Each new node's old position, or -1."""
    is_identity: bool
    """Whether every old node has kept its position."""


@jit
def _are_rows_equal(graphs: AlignedGraphs, old_start: int, new_start: int, length: int) -> bool:
    """Return whether the ``length`` entries from ``old_start`` and from ``new_start`` are pairwise equal."""
    is_equal = True
    for offset in range(length):
        old_entry = uint64(old_start + offset)
        new_entry = uint64(new_start + offset)
        old_neighbor = graphs.old.indices[old_entry]
        neighbor = old_neighbor if graphs.is_identity else graphs.old_to_new[old_neighbor]
        is_equal &= neighbor == graphs.new.indices[new_entry]
        is_equal &= weight_at(graphs.old, old_entry) == weight_at(graphs.new, new_entry)
    return is_equal


@jit
def _flush_change(
    weight_change: Array, node: int, neighbor: int, endpoints: Array, magnitudes: Array, change_count: int
) -> int:
    """Record ``(node, neighbor)`` if ``weight_change[neighbor]`` is nonzero, and return the new ``change_count``.

    The pair and the absolute change are written to ``endpoints`` and ``magnitudes`` at index ``change_count`` in either
    case. ``weight_change[neighbor]`` is reset to zero.
    """
    magnitude = abs(weight_change[neighbor])
    endpoints[0, change_count] = node
    endpoints[1, change_count] = neighbor
    magnitudes[change_count] = magnitude
    weight_change[neighbor] = 0
    return change_count + int(magnitude != 0)  # Branch-free: the next entry overwrites an unchanged one.


@jit(borrows=True)
def list_differences(
    graphs: AlignedGraphs, weight_change: Array, endpoints: Array, magnitudes: Array, start: int, stop: int
) -> int:
    """Write the changed entries of the new rows ``start:stop`` to ``endpoints`` and ``magnitudes``; return the count.

    Both outputs need one spare element. ``weight_change`` is a scratch array by neighbor, which is all zeros on entry
    and on return.
    """
    old = graphs.old
    new = graphs.new
    change_count = 0
    for node in range(start, stop):
        old_node = graphs.new_to_old[node]
        new_row = range(int64(new.indptr[node]), int64(new.indptr[node + 1]))
        old_row = range(int64(old.indptr[old_node]), int64(old.indptr[old_node + 1])) if old_node >= 0 else range(0)
        if len(old_row) == len(new_row) and _are_rows_equal(graphs, old_row.start, new_row.start, len(new_row)):
            continue
        for entry in old_row:
            weight_change[graphs.old_to_new[old.indices[entry]]] -= weight_at(old, entry)
        for entry in new_row:
            weight_change[new.indices[entry]] += weight_at(new, entry)
            change_count = _flush_change(weight_change, node, new.indices[entry], endpoints, magnitudes, change_count)
        for entry in old_row:
            neighbor = graphs.old_to_new[old.indices[entry]]
            change_count = _flush_change(weight_change, node, neighbor, endpoints, magnitudes, change_count)
    return change_count


@jit
def _add_to_common_groups(paths: Array, node: int, neighbor: int, hash_value: np.uint64, sums: Array) -> None:
    """Add ``hash_value`` once to ``sums[0, group]`` for each group that contains both ``node`` and ``neighbor``.

    ``paths[node, level]`` is a group or -1. The loop stops at the first level whose group is -1, differs between the
    two nodes, or repeats the previous level's.
    """
    for level in range(paths.shape[1]):
        group = paths[node, level]
        if group < 0 or group != paths[neighbor, level]:
            break
        if level and group == paths[node, level - 1]:
            break
        sums[0, group] += hash_value


@jit(borrows=True)
def add_fingerprints(
    csr: CSR, directed: bool, id_keys: Array, paths: Array, weight_bits: Array, sums: Array, start: int, stop: int
) -> None:
    """Add the hashes of nodes ``start:stop`` and of their edges to ``sums``. ``paths[node, level]`` is a group or -1.

    ``sums[0]`` covers each group's internal edges, and ``sums[1]`` all edges incident to a top-level group.
    """
    for node in range(start, stop):
        node_hash = mix_bits(id_keys[node] + _UNIT_WEIGHT_BITS)
        row_hash = node_hash
        _add_to_common_groups(paths, node, node, node_hash, sums)
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = int64(csr.indices[entry])
            weight_key = weight_bits[entry] if len(weight_bits) else _UNIT_WEIGHT_BITS
            edge_hash = mix_bits(mix_bits(node_hash + id_keys[neighbor]) ^ weight_key)
            _add_to_common_groups(paths, node, neighbor, edge_hash, sums)
            row_hash += edge_hash
            if directed and paths[neighbor, 0] >= 0:
                sums[1, paths[neighbor, 0]] += mix_bits(edge_hash)
        if paths[node, 0] >= 0:
            sums[1, paths[node, 0]] += row_hash + node_hash
