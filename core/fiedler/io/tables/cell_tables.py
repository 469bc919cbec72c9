"""Convert tokenized rows into the columns of a `Table`, and reject ragged rows."""

import numpy as np

from fiedler.contract.format import get_line_number
from fiedler.io.tables.cells import Cells
from fiedler.io.tables.table import Table
from fiedler.io.tables.text_columns import LazyTextColumn, TextColumn
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.errors import format_count, format_items

_MAX_LAZY_COLUMN_COUNT = 8
"""A `LazyTextColumn` finds a cell by scanning all those to its left."""


def rows_to_table(cells: Cells, rows: Array | range, hint: str = "") -> Table:
    """Return the ``rows`` of ``cells`` as a table without a header, or raise with ``hint`` if one is ragged.

    The first row sets the width. Trailing empty cells, which a trailing separator leaves, are ignored.
    """
    is_contiguous = rows[-1] - rows[0] + 1 == len(rows)
    selection = slice(rows[0], rows[-1] + 1) if is_contiguous else rows
    widths = cells.widths[selection]
    first_texts = cells.get_row(rows[0])
    width = len(first_texts)
    has_equal_widths = widths.min() == widths.max()

    def describe_row(row: int) -> str:
        return f"line {get_line_number(cells.data, int(cells.row_starts[rows[row]]))}"

    def make_table(columns: list[TextColumn]) -> Table:
        names = [str(index + 1) for index in range(len(columns))]
        return Table(cells.source.name, names, columns, len(rows), describe_row, has_header=False)

    supports_lazy_columns = has_equal_widths and first_texts[-1] != "" and width <= _MAX_LAZY_COLUMN_COUNT
    if cells.is_large and supports_lazy_columns:
        row_starts = cells.row_starts[selection]
        return make_table([LazyTextColumn(cells, row_starts, column) for column in range(width)])

    first_cells = cells.offsets[selection]
    widths = widths.astype(np.int64)
    while width > 2 and not first_texts[width - 1]:
        if cells.lengths[first_cells[widths >= width] + width - 1].any():
            break
        width -= 1
    if not has_equal_widths:
        is_ragged = _find_ragged_rows(cells, first_cells, widths, width)
        if is_ragged.any():
            row = int(rows[is_ragged.argmax()])
            texts = cells.get_row(row)
            problem = f"{format_count(len(texts), 'cell')} ({format_items(texts)}) where {describe_row(0)} has {width}"
            raise cells.make_error(row, problem + hint)

    def make_column(column: int) -> TextColumn:
        if has_equal_widths and is_contiguous:  # A strided slice is a view, where indices would make a copy.
            stride = len(first_texts)
            return TextColumn.from_cells(cells, slice(first_cells[0] + column, first_cells[-1] + stride, stride))
        return TextColumn.from_cells(cells, first_cells + column)

    return make_table(list(map(make_column, range(width))))


def _find_ragged_rows(cells: Cells, first_cells: Array, widths: Array, table_width: int) -> Array:
    """Return the mask of the rows that have fewer than ``table_width`` cells, or a non-empty cell beyond it."""
    cumulative_counts = compute_offsets(cells.lengths > 0)  # Of the non-empty cells.
    has_extra_cells = (
        cumulative_counts[first_cells + widths] > cumulative_counts[first_cells + np.minimum(widths, table_width)]
    )
    is_ragged: Array = (widths < table_width) | has_extra_cells
    return is_ragged


def make_single_column_table(cells: Cells, selection: Array | slice, name: str) -> Table:
    """Return the ``cells`` at the cell indices ``selection`` as a table with the one column ``name``."""

    def describe_row(row: int) -> str:
        return f"line {cells.get_line_number(cells.get_cell_index(selection, row))}"

    row_count = len(cells.starts[selection])
    return Table(cells.source.name, [name], [TextColumn.from_cells(cells, selection)], row_count, describe_row)
