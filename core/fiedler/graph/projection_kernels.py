"""Kernels of the bipartite projection: a row-by-row sparse product B B^T with a dense accumulator.

A three-level bitset over the accumulator lists a row's columns in increasing order without a sort.
``projected_positions`` has each node's position in the projection, or -1 for a node of the other side.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fiedler.graph.csr import CSR
from fiedler.graph.kernels import weight_at
from fiedler.runtime.arrays import Array
from fiedler.runtime.bit_kernels import pop_lowest_bit, set_bit
from fiedler.runtime.jit import jit

_WORD_SHIFT = 6
"""A bitset word has 2^6 bits."""


class RowAccumulator(NamedTuple):
    """One row's sums by column, and the bitset of the columns in use. All arrays are zero between rows."""

    sums: Array
    leaves: Array
    """A bit for each column that has a sum."""
    branches: Array
    """A bit for each nonzero word of ``leaves``."""
    roots: Array
    """A bit for each nonzero word of ``branches``."""


def make_accumulator(column_count: int) -> RowAccumulator:
    """Allocate a zeroed accumulator for ``column_count`` columns."""
    bitsets = (np.zeros((column_count >> (level * _WORD_SHIFT)) + 1, np.uint64) for level in (1, 2, 3))
    return RowAccumulator(np.zeros(column_count), *bitsets)


@jit(borrows=True)
def fill_row_capacities(csr: CSR, projected_positions: Array, is_hub: Array, capacities: Array) -> bool:
    """Write an upper bound on each projected row's length to ``capacities``. Return False for an edge within a side."""
    for node in range(len(projected_positions)):
        path_count = 0
        for entry in range(csr.indptr[node], csr.indptr[node + 1]):
            neighbor = csr.indices[entry]
            if (projected_positions[neighbor] < 0) == (projected_positions[node] < 0):
                return False
            if not is_hub[neighbor]:
                path_count += int64(csr.indptr[neighbor + 1] - csr.indptr[neighbor]) - 1
        if projected_positions[node] >= 0:
            capacities[projected_positions[node]] = min(path_count, len(capacities) - 1)
    return True


@jit
def _accumulate_row(
    csr: CSR, node: int, projected_positions: Array, is_hub: Array, accumulator: RowAccumulator
) -> None:
    """Add the weight product of each two-edge path from ``node`` that avoids the hubs to ``accumulator``.

    Both endpoints of a pair add its terms in the same order, so the result is bitwise symmetric.
    """
    for entry in range(csr.indptr[node], csr.indptr[node + 1]):
        neighbor = csr.indices[entry]
        weight = weight_at(csr, entry)
        if is_hub[neighbor]:
            continue
        for second_entry in range(csr.indptr[neighbor], csr.indptr[neighbor + 1]):
            if csr.indices[second_entry] != node:
                column = uint64(projected_positions[csr.indices[second_entry]])
                accumulator.sums[column] += weight * weight_at(csr, second_entry)
                leaf = set_bit(accumulator.leaves, column)
                branch = set_bit(accumulator.branches, leaf)
                set_bit(accumulator.roots, branch)


@jit(borrows=True)
def project_rows(
    csr: CSR, nodes: Array, projected_positions: Array, is_hub: Array, accumulator: RowAccumulator, out: CSR
) -> int:
    """Write the projected rows of ``nodes`` to ``out``, without zero sums, and return the entry count.

    ``out.indptr`` receives the row lengths.
    """
    entry_count = 0
    for row, node in enumerate(nodes):
        _accumulate_row(csr, node, projected_positions, is_hub, accumulator)
        row_start = entry_count
        for root in range(len(accumulator.roots)):
            while accumulator.roots[root]:
                branch = pop_lowest_bit(accumulator.roots, uint64(root))
                while accumulator.branches[branch]:
                    leaf = pop_lowest_bit(accumulator.branches, branch)
                    while accumulator.leaves[leaf]:
                        column = pop_lowest_bit(accumulator.leaves, leaf)
                        weight = accumulator.sums[column]
                        out.indices[uint64(entry_count)] = column
                        out.weights[uint64(entry_count)] = weight
                        entry_count += weight != 0  # Branch-free: the next entry overwrites a zero.
                        accumulator.sums[column] = 0
        out.indptr[row] = entry_count - row_start
    return entry_count
