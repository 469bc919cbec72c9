"""Supernodes, which are single nodes or blocks of nodes, and the kernels that aggregate them."""

from typing import NamedTuple

from numba import uint64

from fiedler.kit import CSR, Array, jit
from fiedler.kit.communities import Tally, add_to_tally

# The columns of the ``totals`` of a supernode.
NODE_COUNT = 0  # The node count.
OUT_DEGREE = 1  # The out-degree, or the degree if undirected.
IN_DEGREE = 2  # The in-degree, or 0 if undirected.
INTERNAL_EDGE_COUNT = 3  # The number of internal edges.
SECOND_SET_COUNT = 4  # The number of nodes in the second bipartite set.
TOTALS_COLUMN_COUNT = 5
# The columns of the arrays in `Moments`.
FIRST_MOMENT = 0
SECOND_MOMENT = 1


class Moments(NamedTuple):
    """The sums of the edge covariates and of their squares, by CSR entry and over each supernode's internal edges."""

    entries: Array
    internal: Array


class Supernodes(NamedTuple):
    """Supernodes. Each one's CSR row counts its nodes of each degree, and its edges to each other supernode.

    The first columns are the degree classes: the distinct out-degrees and then in-degrees. There are none without
    degree correction. After them, column ``u << directed`` counts the edges to supernode ``u``. If ``directed`` is 1,
    the next column counts the edges from it. ``moments`` is None unless the weights are covariates.
    """

    csr: CSR
    totals: Array
    n_degree_classes: int
    directed: int
    moments: Moments | None = None


@jit
def accumulate_supernode_row(
    supernodes: Supernodes, column_map: Array, supernode: int, accumulator: Tally, touched_count: int
) -> int:
    """Add the CSR row of ``supernode`` to ``accumulator``, with each column ``c`` mapped to ``column_map[c]``.

    ``touched_count`` is the number of columns in ``accumulator.touched``. Return its new value.
    """
    csr = supernodes.csr
    for entry in range(csr.indptr[supernode], csr.indptr[supernode + 1]):
        touched_count = add_to_tally(accumulator, touched_count, column_map[csr.indices[entry]], csr.weights[entry])
    return touched_count


@jit(borrows=True)
def aggregate_blocks(
    supernodes: Supernodes,
    column_map: Array,
    members: Array,
    member_offsets: Array,
    accumulator: Tally,
    blocks: Supernodes,
    start: int,
    stop: int,
) -> None:
    """Fill the rows and totals ``start:stop`` of ``blocks``, whose earlier rows must be complete.

    Block ``b`` consists of the supernodes ``members[member_offsets[b]:member_offsets[b + 1]]``. Edges inside a block
    are counted in its totals, not in its row. ``column_map`` maps the columns of ``supernodes`` to those of ``blocks``.
    ``accumulator`` is scratch space, all zeros before and after.
    """
    csr = blocks.csr
    entry_count = csr.indptr[start]
    for block in range(start, stop):
        touched_count = 0
        internal_degree = 0
        for supernode in members[member_offsets[block] : member_offsets[block + 1]]:
            touched_count = accumulate_supernode_row(supernodes, column_map, supernode, accumulator, touched_count)
            for totals_column in range(blocks.totals.shape[1]):
                blocks.totals[block, totals_column] += supernodes.totals[supernode, totals_column]
        for column in accumulator.touched[:touched_count]:
            if (column - supernodes.n_degree_classes) >> supernodes.directed == block:
                internal_degree += accumulator.weight_to[column]
            else:
                csr.indices[uint64(entry_count)] = column
                csr.weights[uint64(entry_count)] = accumulator.weight_to[column]
                entry_count += 1
            accumulator.weight_to[column] = 0
        csr.indptr[block + 1] = entry_count
        blocks.totals[block, INTERNAL_EDGE_COUNT] += internal_degree // 2


@jit(borrows=True)
def add_part_size(partition_counts: Array, part_size: int) -> None:
    """Update ``partition_counts`` in place, from parts below ``part_size`` to parts up to ``part_size``.

    ``partition_counts[m]`` is the number of integer partitions of ``m``.
    """
    for total in range(part_size, len(partition_counts)):
        partition_counts[total] += partition_counts[total - part_size]
