"""Detect the output of R's ``write.table``, whose header has no cell for the row names."""

from dataclasses import replace

import numpy as np

from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.io.inference.column_names import are_default_names, is_known_header
from fiedler.io.tables.cell_tables import rows_to_table
from fiedler.io.tables.cells import Cells
from fiedler.io.tables.table import Table
from fiedler.runtime.errors import format_items


def parse_table_with_row_names(cells: Cells, head: list[list[str]], has_header: bool | None) -> Table | None:
    """Return ``cells`` as a table with row names if its header is one cell short, as R writes it, or else None.

    ``head`` is the text of the first rows, and ``has_header`` is the caller's option or None. A short first row could
    also be a title, or a header that lacks its last name. Raises if that is ambiguous above rows numbered from 1.
    """
    names, *rows = head
    width = len(names) + 1
    if has_header is False or {len(row) for row in rows} != {width}:
        return None
    has_last_column = any(row[-1] for row in rows)
    has_unique_row_names = len({row[0] for row in rows}) == len(rows)
    if not has_last_column or not has_unique_row_names:
        return None
    if (cells.widths[1:] != width).any():
        return None

    body = rows_to_table(cells, range(1, cells.row_count))
    table = replace(body, names=["", *names], has_header=True, has_row_names=True)
    row_numbers = body.columns[0].integers
    has_known_header = is_known_header(names)
    is_numbered_from_one = row_numbers is not None and np.array_equal(row_numbers, np.arange(1, body.row_count + 1))
    has_quoted_names = cells.is_quoted(cells.offsets[:2]).all()
    if has_quoted_names and (row_numbers is not None or not has_known_header):
        return table
    is_labelled_matrix = body.row_count == len(names) > 1 and set(names) == set(body.columns[0].dictionary_encoding[0])
    if is_labelled_matrix:
        return table
    if has_known_header:
        if is_numbered_from_one and body.compute_jaccard_index(1, 2) >= body.compute_jaccard_index(0, 1):
            return table
        return None
    if has_header or are_default_names(names):
        return table
    could_be_header = len(names) > 1 and body.row_count > 2 and not any(map(is_number, names))
    if is_numbered_from_one and could_be_header:
        problem = f"{format_items(names)} could be a title, or a header that has no name for the row numbers"
        raise cells.make_error(0, f"{problem}; start a title with '# ', or pass header=True (--header)")
    return None
