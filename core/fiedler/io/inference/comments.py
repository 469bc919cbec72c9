"""Infer whether ``#word`` starts a comment or is an id. A line that starts with ``# word`` is always a comment."""

import numpy as np

from fiedler.graph.edge_table.missing_markers import SPREADSHEET_ERRORS
from fiedler.io.tables.cells import Cells
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.threads import parallel_map, spans

_ROWS_PER_TASK = 1 << 16


def has_comment_markers(cells: Cells, start_row: int) -> bool:
    """Return whether any row from ``start_row`` on starts with a comment marker."""
    row_starts = cells.row_starts[start_row:]
    blocks = spans(cells.row_count - start_row, _ROWS_PER_TASK)
    return any(parallel_map(lambda block: _is_comment_marker(cells, row_starts[slice(*block)]).any(), blocks))


def drop_comment_rows(cells: Cells, rows: Array, width: int) -> Array:
    """Return the row indices ``rows`` without those of comments, which start with ``#`` or ``%``.

    A marked row with ``width`` cells could start with an id. In that case all ``rows`` are data if the second column
    has markers too, and the marked rows are comments if the other ids are integers. Otherwise this raises, as it does
    if such a row starts with a spreadsheet error such as ``#N/A``.
    """
    first_cells = cells.offsets[rows]
    widths = cells.widths[rows]
    is_marked = _is_comment_marker(cells, cells.row_starts[rows])
    has_second_value = cells.lengths[np.minimum(first_cells + 1, len(cells.starts) - 1)] > 0
    could_be_data = is_marked & (widths == width) & has_second_value
    if could_be_data.any():
        _reject_spreadsheet_errors(cells, rows[could_be_data])
        if width > 1 and _is_comment_marker(cells, cells.starts[first_cells[widths > 1] + 1]).any():
            return rows  # The ids are hashtags, for example.
        if is_marked.all() or TextColumn.from_cells(cells, first_cells[~is_marked]).integers is None:
            row = rows[could_be_data.argmax()]
            problem = f"{cells.get_row(row)[0]!r} could be an id or the start of a comment"
            raise cells.make_error(row, f"{problem}; say which with comments=False or True (--no-comments, --comments)")
    return rows[~is_marked]


def _reject_spreadsheet_errors(cells: Cells, rows: Array) -> None:
    """Raise if one of ``rows`` starts with an unquoted error value such as ``#N/A``, which is no id and no comment."""
    first_cells = TextColumn.from_cells(cells, cells.offsets[rows])
    error_rows = first_cells.find_rows(SPREADSHEET_ERRORS.__contains__)
    if len(error_rows):
        problem = f"{first_cells.get_value(error_rows[0])!r} is a spreadsheet's error value"
        raise cells.make_error(
            rows[error_rows[0]], f"{problem}; correct the cell, or pass comments=False (--no-comments)"
        )


def note_skipped_comments(count: int) -> list[Note]:
    """Return a note that ``count`` comment lines were skipped, unless it is 0."""
    return make_count_notes("skipped", count, "comment line", "skipped")


def _is_comment_marker(cells: Cells, byte_offsets: Array) -> Array:
    """Return whether the byte at each of ``byte_offsets`` is ``#`` or ``%``."""
    byte_values = cells.byte_array.take(byte_offsets)
    is_marker: Array = (byte_values == ord("#")) | (byte_values == ord("%"))
    return is_marker
