"""Split delimited text into rows of cells.

The tokenizer is ours because the CSV libraries can't tell a short row from an empty cell, a quoted cell from a padded
one, or the line that a cell came from; and polars hangs in a forked process.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from fiedler.contract.format import Source, get_line_number
from fiedler.runtime.arrays import Array, compute_offsets, concatenate_ranges
from fiedler.runtime.errors import FileError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import PerThread, balanced_spans, parallel_map, spans

if TYPE_CHECKING:
    from fiedler.io.tables.cell_kernels import Dialect

WHITESPACE_SEPARATOR = " "
"""The separator that stands for any run of spaces and tabs."""
# The amount of text that one task tokenizes.
_CHUNK_BYTES = 1 << 19
# Above this many chunks, the memory for all the spans costs more than tokenizing twice.
_LARGE_TEXT_CHUNK_COUNT = 32
_ESTIMATED_BYTES_PER_CELL = 30
# How much of an unclosed cell an error message shows.
_EXCERPT_BYTES = 41


@dataclass(frozen=True)
class Cells:
    """Tokenized text. Row ``r`` has the cells ``offsets[r]:offsets[r + 1]``; comments and blank lines are not rows.

    The spans of the cells are computed on first use, since they take twice the memory of the text.
    """

    source: Source
    data: bytes
    byte_classes: Array
    row_starts: Array
    """The byte offset of each row in ``data``."""
    widths: Array
    """The number of cells in each row."""
    comment_count: int

    @property
    def row_count(self) -> int:
        return len(self.row_starts)

    @property
    def is_large(self) -> bool:
        """Whether the memory for all the spans matters more than the time to tokenize twice."""
        return len(self.data) > _LARGE_TEXT_CHUNK_COUNT * _CHUNK_BYTES

    @cached_property
    def offsets(self) -> Array:
        """The index of each row's first cell, followed by the cell count."""
        return compute_offsets(self.widths)

    @property
    def starts(self) -> Array:
        """The byte offset of each cell in ``data``."""
        return self._all_spans[0]

    @property
    def lengths(self) -> Array:
        """The length of each cell in bytes."""
        return self._all_spans[1]

    @cached_property
    def _all_spans(self) -> tuple[Array, Array]:
        offsets = self.offsets
        required_bytes = len(self.data) + _ESTIMATED_BYTES_PER_CELL * int(offsets[-1])
        require_memory(required_bytes, f"reading {self.source.name}", "read a part of it")
        cell_spans = np.empty((2, offsets[-1]), np.int64)

        def fill_rows(row_range: tuple[int, int]) -> None:
            rows = slice(*row_range)
            self._fill_spans(self.row_starts[rows], self.widths[rows], 0, cell_spans[:, offsets[rows.start] :])

        parallel_map(fill_rows, balanced_spans(offsets, _CHUNK_BYTES // 4))
        return cell_spans[0], cell_spans[1]

    def find_column_spans(self, row_starts: Array, column: int) -> Array:
        """Return the starts and the lengths of the cells of ``column``, in the rows at the offsets ``row_starts``."""
        row_count = len(row_starts)
        return self._fill_spans(row_starts, np.full(row_count, column + 1), column, np.empty((2, row_count), np.int64))

    def _fill_spans(self, row_starts: Array, widths: Array, first_column: int, out: Array) -> Array:
        """Write the cells' starts to ``out[0]`` and their lengths to ``out[1]``, and return ``out``.

        The cells are the columns ``first_column:widths[i]`` of the row at each byte offset ``row_starts[i]``.
        """
        from fiedler.io.tables.cell_kernels import find_cells

        row_starts = row_starts.astype(np.int64)
        find_cells(self.byte_array, self.byte_classes, row_starts, widths.astype(np.int64), first_column, *out)
        return out

    @property
    def byte_array(self) -> Array:
        """A uint8 view of ``data``."""
        return np.frombuffer(self.data, np.uint8)

    def is_quoted(self, cells: Array | int) -> Array:
        """Return whether each of the cell indices ``cells`` is enclosed in quotes."""
        is_quoted: Array = self.byte_array[self.starts[cells] - 1] == ord('"')
        return is_quoted

    def get_text(self, cell: int) -> str:
        """Return the text of the cell with index ``cell``."""
        return decode_cell(self.data, self.starts.item(cell), self.lengths.item(cell))

    def get_row(self, row: int) -> list[str]:
        """Return the text of each cell in ``row``, without computing the spans of other rows."""
        rows = slice(row, row + 1)
        cell_spans = np.empty((2, self.widths[row]), np.int64)
        self._fill_spans(self.row_starts[rows], self.widths[rows], 0, cell_spans)
        return [decode_cell(self.data, start, length) for start, length in cell_spans.T.tolist()]

    def pair_with_first_cell(self, rows: Array, skip_count: int) -> tuple[Array, Array]:
        """Pair each cell of ``rows``, after the first ``skip_count`` in its row, with the first cell of that row.

        Return two arrays of cell indices: the first cells, repeated, and the paired cells.
        """
        first_cells = self.offsets[rows]
        counts = np.maximum(self.offsets[rows + 1] - first_cells - skip_count, 0)
        return np.repeat(first_cells, counts), concatenate_ranges(first_cells + skip_count, counts)

    def get_cell_index(self, selection: Array | slice, row: int) -> int:
        """Return the cell index at position ``row`` of ``selection``, which is a slice or an array of cell indices."""
        if isinstance(selection, slice):
            return int(range(len(self.starts))[selection][row])
        return int(selection[row])

    def get_line_number(self, cell: int) -> int:
        """Return the line number of ``cell``, or of the last cell if the index is past the end."""
        return get_line_number(self.data, int(self.starts[min(cell, len(self.starts) - 1)]))

    def make_error(self, row: int, message: str) -> FileError:
        """Return a `FileError` with ``message`` and the file name and line number of ``row``."""
        return self.source.error(message, self.get_line_number(self.offsets[row]))


def decode_cell(data: bytes, start: int, length: int) -> str:
    """Decode the span of ``data`` at ``start``, unescaping doubled quotes if the cell is quoted."""
    text = data[start : start + length].decode()
    is_quoted = data[start - 1] == ord('"')
    return text.replace('""', '"') if is_quoted else text


def split_cells(
    source: Source,
    text: str | bytes,
    separator: str,
    *,
    markers: str = "#%",
    comments: Literal["spaced", "all"] = "spaced",
    keep_blank_rows: bool = False,
) -> Cells:
    """Tokenize ``text``, which came from ``source``, at ``separator``. Raise if a quote is never closed.

    A line is a comment if it starts with one of the characters ``markers``. With ``comments="spaced"``, whitespace, a
    line end or another marker must follow it. Rows without content are dropped unless ``keep_blank_rows``.
    """
    from fiedler.io.tables.cell_kernels import Dialect

    data = text.encode(errors="replace") if isinstance(text, str) else text
    if not data.endswith(b"\n"):
        data = data + b"\n"
    byte_classes = _build_byte_classes(separator, markers)
    dialect = Dialect(byte_classes, comments == "all", keep_blank_rows)
    _, row_starts, widths, comment_counts = zip(*_tokenize_chunks(source, data, dialect), strict=True)
    return Cells(source, data, byte_classes, np.concatenate(row_starts), np.concatenate(widths), sum(comment_counts))


def _build_byte_classes(separator: str, comment_markers: str) -> Array:
    """Return the lookup table from each byte value to its class bits."""
    from fiedler.io.tables import cell_kernels as kernels

    byte_classes = np.zeros(256, np.uint8)
    byte_classes[[*b" \t"]] = kernels.WHITESPACE | (kernels.SEPARATOR if separator == WHITESPACE_SEPARATOR else 0)
    byte_classes[[*comment_markers.encode()]] = kernels.COMMENT_MARKER
    byte_classes[[*b"\r\n"]] = kernels.LINE_END
    if separator != WHITESPACE_SEPARATOR:
        byte_classes[ord(separator)] = kernels.SEPARATOR
    return byte_classes


class _Chunk(NamedTuple):
    """The rows that start in one range of the text."""

    next_row_start: int
    """Negative if a quote is never closed; see `find_rows`."""
    row_starts: Array
    widths: Array
    comment_count: int


def _tokenize_chunks(source: Source, data: bytes, dialect: "Dialect") -> list[_Chunk]:
    """Find the rows of ``data`` in parallel chunks, and store them in the narrowest dtypes that fit.

    Each chunk speculates that a row starts after a line feed. If that line feed is inside quotes, the previous chunk
    ends at another offset, and the chunk is tokenized again from there.
    """
    from fiedler.io.tables.cell_kernels import find_rows

    get_buffers = PerThread(lambda: np.empty((2, min(len(data), _CHUNK_BYTES) + 1), np.int64))

    def tokenize_chunk(start: int, limit: int) -> _Chunk:
        row_starts, widths = get_buffers()
        byte_array = np.frombuffer(data, np.uint8)
        next_row_start, row_count, comment_count = find_rows(byte_array, start, limit, dialect, row_starts, widths)
        widths = widths[:row_count].astype(np.min_scalar_type(widths[:row_count].max(initial=0)))
        row_starts = row_starts[:row_count].astype(np.min_scalar_type(-len(data)))
        return _Chunk(next_row_start, row_starts, widths, comment_count)

    limits = [stop for _, stop in spans(len(data), _CHUNK_BYTES)]
    speculative_starts = [0]
    for limit in limits[:-1]:
        line_feed = data.find(b"\n", limit - 1, limit + _CHUNK_BYTES)
        speculative_starts.append(line_feed + 1 if line_feed >= 0 else len(data))
    chunks = parallel_map(lambda index: tokenize_chunk(speculative_starts[index], limits[index]), range(len(limits)))

    start = 0
    for index, speculative_start in enumerate(speculative_starts):
        if speculative_start != start:
            checkpoint()
            chunks[index] = tokenize_chunk(start, limits[index])
        start = chunks[index].next_row_start
        if start < 0:
            quote_offset = -1 - start
            excerpt = data[quote_offset : quote_offset + _EXCERPT_BYTES].decode(errors="replace").splitlines()[0]
            raise source.error(f"the quote that opens {excerpt!r} is never closed", get_line_number(data, quote_offset))
    return chunks
