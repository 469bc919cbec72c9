"""The block matrix: each block's row of counts is a small hash table with linear probing.

The hash is the column modulo the table size, so a table that is as wide as the row is a dense array.
"""

from typing import NamedTuple

from numba import int64, uint64

from fiedler.kit import Array, jit
from fiedler_plugins.block_model.description_length.kernels import Supernodes

# The two fields of a slot.
COLUMN = 0
COUNT = 1
_EMPTY = -1


class BlockMatrix(NamedTuple):
    """Block ``b`` has ``slots[offsets[b]:offsets[b + 1]]``, a power of two, and accepts ``free_slots[b]`` more keys."""

    slots: Array
    offsets: Array
    free_slots: Array


@jit
def find_slot(matrix: BlockMatrix, block: int, column: int) -> int:
    """Return the slot of ``column`` in the table of ``block``, or an empty slot if it is absent."""
    start = matrix.offsets[block]
    mask = matrix.offsets[block + 1] - matrix.offsets[block] - 1
    index = column & mask
    while (
        matrix.slots[uint64(start + index), COLUMN] != column and matrix.slots[uint64(start + index), COLUMN] != _EMPTY
    ):
        index = (index + 1) & mask
    slot: int = uint64(start + index)
    return slot


@jit
def get_count(matrix: BlockMatrix, block: int, column: int) -> int:
    """Return the count at ``column`` in the row of ``block``, or 0 if it is absent."""
    count: int = int64(matrix.slots[find_slot(matrix, block, column), COUNT])
    return count


@jit
def add_count(matrix: BlockMatrix, block: int, column: int, amount: int) -> None:
    """Add ``amount`` to the count at ``column`` in the row of ``block``, inserting the column if it is absent.

    An insertion decrements ``matrix.free_slots``, and is not checked against it. A count that falls to zero keeps its
    slot.
    """
    slot = find_slot(matrix, block, column)
    matrix.free_slots[block] -= matrix.slots[slot, COLUMN] == _EMPTY  # Branch-free.
    matrix.slots[slot, COLUMN] = column
    matrix.slots[slot, COUNT] += amount


@jit(borrows=True)
def fill_block_matrix(blocks: Supernodes, degrees_only: bool, matrix: BlockMatrix, start: int, stop: int) -> None:
    """Copy the rows ``start:stop`` of ``blocks`` into ``matrix``. With ``degrees_only``, omit the edge counts."""
    csr = blocks.csr
    for block in range(start, stop):
        for slot in range(matrix.offsets[block], matrix.offsets[block + 1]):
            matrix.slots[uint64(slot), COLUMN] = _EMPTY
            matrix.slots[uint64(slot), COUNT] = 0
        for entry in range(csr.indptr[block], csr.indptr[block + 1]):
            if csr.indices[entry] < blocks.n_degree_classes or not degrees_only:
                add_count(matrix, block, csr.indices[entry], csr.weights[entry])
