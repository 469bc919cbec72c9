"""Parse Infomap's link list format, an edge list in which only some rows have a weight."""

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.weights import make_default_weight_notes
from fiedler.io.inference.column_names import is_known_header
from fiedler.io.inference.comments import drop_comment_rows, note_skipped_comments
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import TokenizedText
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array

_UNWEIGHTED_WIDTH = 2
_WEIGHTED_WIDTH = 3
_WEIGHT_COLUMN = 2


def parse_link_list(tokenized: TokenizedText, options: ReadOptions, *, is_expected: bool) -> Table | None:
    """Return a source, target, weight table if ``tokenized`` mixes rows of two and three cells, or else None.

    A missing weight is 1. ``is_expected`` is whether the caller expects a link list. If it is false, text that could be
    an adjacency list or a truncated file also gives None.
    """
    cells = tokenized.cells
    widths = cells.widths
    if tokenized.separator not in (WHITESPACE_SEPARATOR, "\t") or options.header:
        return None
    cell_count = int(widths.sum())
    if cell_count <= _UNWEIGHTED_WIDTH * cells.row_count or cell_count == _WEIGHTED_WIDTH * cells.row_count:
        return None
    if (widths > _WEIGHTED_WIDTH).any() and not is_expected:
        return None
    rows = np.arange(cells.row_count)
    if options.comments is None:
        rows = drop_comment_rows(cells, rows, _UNWEIGHTED_WIDTH)
    first_cells = cells.offsets[rows]
    is_unweighted = widths[rows] == _UNWEIGHTED_WIDTH
    has_valid_widths = ((widths[rows] == _WEIGHTED_WIDTH) | is_unweighted).all()
    is_mixed = has_valid_widths and is_unweighted.any() and not is_unweighted.all()
    if not is_mixed or is_known_header(cells.get_row(rows[0])):
        return None

    sources = TextColumn.from_cells(cells, first_cells)
    targets = TextColumn.from_cells(cells, first_cells + 1)
    weights = TextColumn.from_cells(cells, first_cells[~is_unweighted] + _WEIGHT_COLUMN).floats
    if weights is None:
        return None
    has_integer_ids = sources.integers is not None and targets.integers is not None
    could_have_title = not has_integer_ids and not is_unweighted[1:].any()
    if could_have_title:
        return None
    could_be_truncated = not is_unweighted[:-1].any() and not cells.source.data.endswith((b"\n", b"\r"))
    could_be_adjacency_list = (
        has_integer_ids and not (weights % 1).any() and len(sources.dictionary_encoding[0]) == len(rows)
    )
    if not is_expected and (could_be_truncated or could_be_adjacency_list):
        return None

    columns = [sources, targets, _make_weight_column(cells, first_cells, is_unweighted)]
    notes = note_skipped_comments(cells.comment_count + cells.row_count - len(rows))
    notes += make_default_weight_notes(int(is_unweighted.sum()) if options.weight is not None else 0)

    def describe_row(row: int) -> str:
        return f"line {cells.get_line_number(first_cells[row])}"

    return Table(
        cells.source.name,
        ["1", "2", "3"],
        columns,
        len(rows),
        describe_row,
        has_header=False,
        decimal=".",
        preamble=tokenized.preamble,
        notes=notes,
    )


def _make_weight_column(cells: Cells, first_cells: Array, is_unweighted: Array) -> TextColumn:
    """Return the third cell of each row that starts at ``first_cells``, or "1" where ``is_unweighted`` is true."""
    weight_cells = np.where(is_unweighted, first_cells, first_cells + _WEIGHT_COLUMN)
    starts = np.where(is_unweighted, len(cells.data), cells.starts[weight_cells])
    lengths = np.where(is_unweighted, 1, cells.lengths[weight_cells])
    return TextColumn(cells.data + b"1", starts, lengths)
