"""Columns of tokenized text, parsed in parallel blocks of rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fiedler.io.tables.arrow import build_string_array, encode_dictionary, find_matches, to_numpy_numbers
from fiedler.io.tables.cells import Cells, decode_cell
from fiedler.io.tables.columns import Column
from fiedler.io.tables.id_text import unescape_formula
from fiedler.runtime.arrays import Array, compute_offsets, split_by_lengths
from fiedler.runtime.threads import parallel_map, spans

_ROWS_PER_TASK = 1 << 16
# A column with more tasks than this is dictionary-encoded on all threads.
_MAX_SERIAL_TASK_COUNT = 8
# These first rows are parsed alone, so that a column of another type fails early.
_PROBE_ROW_COUNT = 64
_SHARD_COUNT = 32
_EMPTY_OR_ESCAPED_PATTERN = "^$|^'"


class _PartitionedBlock(NamedTuple):
    """A block of rows whose strings are partitioned by hash."""

    rows: slice
    order: Array
    """The permutation that sorts the block's rows by shard."""
    strings_by_shard: list[Any]


class TextColumn(Column):
    """A column whose cells are the spans ``starts`` and ``lengths`` of the UTF-8 bytes ``data``."""

    is_text = True
    _cached_arrow_encoding: tuple[Any, Array] | None = None
    _INTEGER_DTYPES: tuple[type, ...] = (np.int64,)

    def __init__(self, data: bytes, starts: Array, lengths: Array) -> None:
        self._data = data
        self._starts = starts
        self._lengths = lengths
        self.uses_threads = len(starts) > _MAX_SERIAL_TASK_COUNT * _ROWS_PER_TASK

    @classmethod
    def from_cells(cls, cells: Cells, selection: Array | slice) -> "TextColumn":
        """Return a column of the ``cells`` at the cell indices ``selection``."""
        return cls(cells.data, cells.starts[selection], cells.lengths[selection])

    @property
    def _byte_array(self) -> Array:
        return np.frombuffer(self._data, np.uint8)

    def _get_spans(self, rows: slice) -> Any:
        """Return the starts and the lengths of the cells in ``rows``."""
        return self._starts[rows].copy(), self._lengths[rows].copy()

    def are_quoted(self, rows: Array) -> Array:
        """Return whether the cell in each of ``rows`` is in quotes."""
        starts, _ = self.take(rows)._get_spans(slice(None))
        is_quoted: Array = self._byte_array[starts - 1] == ord('"')
        return is_quoted

    def _map_blocks(self, function: Callable[[slice], Any]) -> list[Any]:
        """Return the result of ``function`` for each slice of rows, run in parallel. An empty column has one slice."""
        return parallel_map(function, [slice(*span) for span in spans(len(self._starts) or 1, _ROWS_PER_TASK)])

    @cached_property
    def integers(self) -> Array | None:
        from fiedler.io.tables.cell_kernels import parse_integers

        def parse_block(out: Array, rows: slice) -> bool:
            starts, lengths = self._get_spans(rows)
            return parse_integers(self._byte_array, starts, lengths, out[rows])

        for dtype in self._INTEGER_DTYPES:
            integers: Array = np.empty(len(self._starts), dtype)
            if not parse_block(integers, slice(_PROBE_ROW_COUNT)):
                continue
            if len(integers) <= _PROBE_ROW_COUNT or all(self._map_blocks(partial(parse_block, integers))):
                return integers
        return None

    @cached_property
    def floats(self) -> Array | None:
        if self.integers is not None:
            return self.integers.astype(np.float64)
        import pyarrow as pa

        floats = np.empty(len(self._starts))

        def parse_block(rows: slice) -> None:
            strings = self._gather_strings(*self._get_spans(rows))
            floats[rows] = to_numpy_numbers(strings.cast(pa.float64()), np.float64)

        try:
            if len(floats) > _PROBE_ROW_COUNT:
                parse_block(slice(_PROBE_ROW_COUNT))  # Otherwise Arrow would format an error message for every row.
            self._map_blocks(parse_block)
        except pa.ArrowInvalid:
            return None
        return floats

    def get_value(self, row: int) -> str:
        (start,), (length,) = self._get_spans(slice(row, row + 1))
        return unescape_formula(decode_cell(self._data, start, length))

    def find_line_indices(self) -> Array:
        """Return how many line feeds precede each cell."""
        return np.searchsorted(np.flatnonzero(self._byte_array == ord("\n")), self._starts)

    def to_texts(self) -> list[str]:
        """Return the text of each cell, unparsed."""
        texts: list[str] = self.to_arrow().to_pylist()
        return texts

    def to_arrow(self) -> Any:
        """Return the cells as an Arrow array of strings."""
        return self._gather_strings(*self._get_spans(slice(None)))

    def _gather_strings(self, starts: Array, lengths: Array) -> Any:
        """Copy the spans ``starts`` and ``lengths`` into an Arrow array of strings."""
        from fiedler.io.tables.cell_kernels import gather_text

        text = np.empty(lengths.sum(), np.uint8)
        offsets = np.zeros(len(starts) + 1, np.int64)
        gather_text(self._byte_array, starts, lengths, text, offsets)
        return build_string_array(text, offsets)

    def _encode_values(self) -> tuple[list[Any], Array]:
        """Return the distinct texts, with formulas unescaped and None for an empty cell, and each row's code."""
        if self.integers is not None:
            distinct_integers, codes = np.unique(self.integers, return_inverse=True)
            return list(map(str, distinct_integers.tolist())), codes
        dictionary, codes = self._get_arrow_encoding()
        if self.encode_plain_strings():
            return dictionary.to_pylist(), codes
        return [unescape_formula(text) if text else None for text in dictionary.to_pylist()], codes

    def _get_arrow_encoding(self) -> tuple[Any, Array]:
        """Return the distinct strings as an Arrow array, and each row's index in it."""
        if self._cached_arrow_encoding is None:
            if self.uses_threads:
                self._cached_arrow_encoding = self._encode_in_shards()
            else:
                self._cached_arrow_encoding = encode_dictionary(self.to_arrow())
        return self._cached_arrow_encoding

    def _encode_in_shards(self) -> tuple[Any, Array]:
        """Return the distinct strings as an Arrow array and each row's index in it, computed in parallel.

        Cells are sharded by hash, so each shard is encoded independently, with a hash table that fits the cache.
        """
        import pyarrow as pa

        from fiedler.io.tables.cell_kernels import hash_cells

        def partition_block(rows: slice) -> _PartitionedBlock:
            starts, lengths = self._get_spans(rows)
            shards = np.empty(len(starts), np.uint8)
            hash_cells(self._byte_array, starts, lengths, shards)
            shards %= _SHARD_COUNT
            order = shards.argsort(kind="stable").astype(np.uint32)
            strings = self._gather_strings(starts.take(order), lengths.take(order))
            return _PartitionedBlock(
                rows, order, split_by_lengths(strings, np.bincount(shards, minlength=_SHARD_COUNT))
            )

        def encode_shard(shard: int) -> tuple[Any, list[Array]]:
            """Return the dictionary of ``shard``, and its codes split by block."""
            chunks = [block.strings_by_shard[shard] for block in blocks]
            dictionary, shard_codes = encode_dictionary(*chunks)
            return dictionary, split_by_lengths(shard_codes, np.array(list(map(len, chunks))))

        def scatter_codes(block_index: int) -> None:
            """Write the column-wide codes of the block ``block_index`` to ``codes``, in row order."""
            block = blocks[block_index]
            shards = zip(codes_by_shard, code_offsets, strict=False)
            sorted_codes = np.concatenate([shard_codes[block_index] + offset for shard_codes, offset in shards])
            codes[block.rows][block.order] = sorted_codes

        blocks: list[_PartitionedBlock] = self._map_blocks(partition_block)
        codes = np.empty(len(self._starts), np.int32)
        dictionaries, codes_by_shard = zip(*parallel_map(encode_shard, range(_SHARD_COUNT)), strict=True)
        code_offsets = compute_offsets(np.array(list(map(len, dictionaries)))).tolist()
        parallel_map(scatter_codes, range(len(blocks)))
        return pa.concat_arrays(dictionaries), codes

    def encode_plain_strings(self) -> tuple[Any, Array] | None:
        if self.integers is not None:
            return None
        dictionary, codes = self._get_arrow_encoding()
        return None if find_matches(dictionary, _EMPTY_OR_ESCAPED_PATTERN) else (dictionary, codes)

    def take(self, rows: Array | slice) -> "TextColumn":
        return TextColumn(self._data, self._starts[rows], self._lengths[rows])


class LazyTextColumn(TextColumn):
    """A column of a large text that stores only the row offsets, and finds the spans of one block at a time."""

    _INTEGER_DTYPES = (np.int32, np.int64)

    def __init__(self, cells: Cells, row_starts: Array, column: int) -> None:
        self._cells = cells
        self._data = cells.data
        self._starts = row_starts
        self._column = column
        self.uses_threads = len(row_starts) > _MAX_SERIAL_TASK_COUNT * _ROWS_PER_TASK

    def _get_spans(self, rows: slice) -> Any:
        return self._cells.find_column_spans(self._starts[rows], self._column)

    def take(self, rows: Array | slice) -> "LazyTextColumn":
        return LazyTextColumn(self._cells, self._starts[rows], self._column)
