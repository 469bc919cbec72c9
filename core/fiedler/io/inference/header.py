"""Infer the row at which a table starts, and whether that row is a header."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.io.inference.column_kinds import is_date
from fiedler.io.inference.column_names import (
    find_paired_names,
    is_known_header,
    is_known_name,
    is_relation_name,
    normalize_column_name,
)
from fiedler.io.inference.separator import COMMENT
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR
from fiedler.io.tables.columns import Column
from fiedler.io.tables.table import Table
from fiedler.runtime.errors import FileError, format_items
from fiedler.runtime.notes import Note, NoteKind, make_count_notes

HeaderPredicate = Callable[[list[str], Table], bool]
"""Returns whether a first row is the header of the table below it."""
HEAD_ROW_COUNT = 30
"""How many rows are searched for titles and a header."""
# More full-width rows than this above a supposed header are data, and not titles.
_MAX_FULL_WIDTH_TITLES = 5
# A column is typed if more than this fraction of its sampled values are numbers or dates.
_MIN_TYPED_FRACTION = 0.9
_HORIZONTAL_RULE = re.compile(r":?[-=]{2,}:?")


def find_start_row(head: list[list[str]], options: ReadOptions) -> tuple[int, bool]:
    """Return the index of the first row of ``head`` below any titles, and whether it is certainly a header."""
    if options.header is not False:
        header_index = find_header_row(head, _list_expected_names(options))
        if header_index is not None:
            return header_index, True
    return _count_title_rows(head), False


def _list_expected_names(options: ReadOptions) -> list[str]:
    """Return the column names in ``options``, or else the endpoint names that an earlier read recorded."""
    labels = (options.source, options.target, options.weight)
    has_endpoint_option = options.source is not None or options.target is not None
    if not has_endpoint_option and options.get_recorded("source") is not None:
        labels = (options.get_recorded("source"), options.get_recorded("target"), None)
    return [label for label in labels if isinstance(label, str) and not label.isdecimal()]


def apply_header(table: Table, first_cells: list[str], has_header: bool | None, is_header: HeaderPredicate) -> Table:
    """Return ``table`` with its first row, whose text is ``first_cells``, as the header; or unchanged if it is data.

    If ``has_header`` is None, ``is_header`` decides. With a header, a line of dashes below it and any repeats of it are
    dropped with a note, and leading ``#`` and ``%`` are stripped from the first name.
    """
    body = table.take(range(1, table.row_count))
    if has_header is None:
        has_header = is_header(first_cells, body)
    if not has_header:
        return table
    body = _drop_repeated_headers(_drop_horizontal_rule(body), first_cells)
    first_name = first_cells[0].lstrip("#%") or first_cells[0]
    return replace(body, names=[first_name, *first_cells[1:]], has_header=True)


def repeats_layout_without_header(first_cells: list[str], table: Table, options: ReadOptions) -> bool:
    """Return whether ``options`` recorded a read without a header, and ``first_cells`` don't look like a header.

    ``first_cells`` is the first row of ``table``. It looks like a header if it `differs_in_type` from the other rows,
    or starts with two known column names.
    """
    if options.get_recorded("header") is not False:
        return False
    body = table.take(range(1, table.row_count))
    return not differs_in_type(first_cells, body) and not all(map(is_known_name, first_cells[:2]))


def _drop_horizontal_rule(body: Table) -> Table:
    """Return ``body`` without its first row if that is a Markdown-style rule, and then append to ``body.notes``."""
    if body.row_count > 1 and all(_HORIZONTAL_RULE.fullmatch(str(column.get_value(0))) for column in body.columns[:2]):
        body.notes.append(Note("a line of dashes under the header skipped", "skipped"))
        return body.take(range(1, body.row_count))
    return body


def _drop_repeated_headers(body: Table, header: list[str]) -> Table:
    """Return ``body`` without the rows that equal ``header``, and append a note to ``body.notes`` if there are any."""
    if not body.row_count or any(column.integers is not None for column in body.columns[:2]):
        return body
    name_by_column = dict(zip(body.columns, header, strict=True))

    def may_contain_name(column: Column) -> bool:
        name = name_by_column[column]
        return not name or column.contains_text(name)

    if not all(body.map_columns(range(min(2, len(header))), may_contain_name)):
        return body
    header_rows = np.arange(body.row_count)
    for index, (column, name) in enumerate(zip(body.columns, header, strict=True)):
        candidates = column.take(header_rows) if index else column
        header_rows = header_rows[candidates.find_rows({name or None}.__contains__)]
        if not len(header_rows):
            return body
    body.notes.extend(make_count_notes("skipped", len(header_rows), "repeat", "of the header skipped"))
    return body.take(np.delete(np.arange(body.row_count), header_rows))


def note_skipped_titles(table: Table, titles: list[list[str]]) -> Table:
    """Prepend a note about the skipped rows ``titles``, if any, to ``table.notes`` in place, and return ``table``.

    The note's kind is "skipped" if ``table`` has a header, and otherwise "unexplained".
    """
    if titles:
        kind: NoteKind = "skipped" if table.has_header else "unexplained"
        first_title = f"{' '.join(titles[0]).strip()!r:.60}"
        table.notes[:0] = make_count_notes(kind, len(titles), "title line", "skipped", examples=first_title)
    return table


def describe_stray_row(row: list[str]) -> str:
    """Return the error message for ``row``, which could be a title or malformed data since no header follows it."""
    return f"{format_items(row)} doesn't fit the rows below; fix it, or make it a comment by starting it with '# '"


def find_header_row(head: list[list[str]], expected_names: list[str]) -> int | None:
    """Return the index of the first row of ``head`` that has ``expected_names`` or known endpoint names, or None."""
    for index, row in enumerate(head):
        if _has_names(row, expected_names):
            return index
        if is_known_header(row) and not _is_edge_row(index, head):
            return index
    return None


def _has_names(row: Sequence[str], expected_names: list[str]) -> bool:
    """Return whether ``expected_names`` is not empty and all of them are in ``row``, after name normalization."""
    return bool(expected_names) and set(map(normalize_column_name, row)).issuperset(
        map(normalize_column_name, expected_names)
    )


def _is_edge_row(index: int, head: list[list[str]]) -> bool:
    """Return whether ``head[index]``, which looks like a header, is an edge between ids such as "from" and "to".

    The evidence is that other rows use those ids, that the last row is a different header, or that rows of data come
    first. A first row with ``source`` and ``target`` is never an edge.
    """
    row = head[index]
    endpoints = find_paired_names(row)[0][:2]
    if index == 0 and [row[column].lower() for column in endpoints] == ["source", "target"]:
        return False
    other_rows = [other_row for other_row in head if other_row != row and len(other_row) == len(row)]
    other_ids = {other_row[column] for other_row in other_rows for column in endpoints}
    if other_ids.intersection(row[column] for column in endpoints):
        return True
    if is_known_header(head[-1]) and head[-1] != row:
        return True
    full_rows_above = [other_row for other_row in head[:index] if _count_nonempty_cells(other_row) == len(row)]
    if len(full_rows_above) > _MAX_FULL_WIDTH_TITLES:
        return True
    return any(all(map(is_number, other_row[:2])) for other_row in full_rows_above)


def _count_nonempty_cells(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _count_title_rows(head: list[list[str]]) -> int:
    """Return how many rows of ``head`` precede the first that starts with a number or has the table's shape, or 0.

    The shape is the commonest cell count and non-empty cell count in the second half of ``head``.
    """
    shapes = Counter((len(row), _count_nonempty_cells(row)) for row in reversed(head[len(head) // 2 :]))
    width, nonempty_count = shapes.most_common(1)[0][0]
    for index, row in enumerate(head):
        min_nonempty_count = nonempty_count - 1 if row[0] == "" else nonempty_count
        has_table_shape = len(row) <= width and _count_nonempty_cells(row) >= min_nonempty_count
        if has_table_shape or is_number(row[0]):
            return index
    return 0


def parse_commented_header(
    preamble: Sequence[str], separator: str, width: int, options: ReadOptions
) -> list[str] | None:
    """Return the ``width`` column names in the last line of ``preamble``, as in ``# source target``, or None.

    The line must be a comment that, split at ``separator``, has the names that ``options`` expects or known endpoint
    names.
    """
    if not preamble or not COMMENT.match(preamble[-1].replace("\t", " ")):
        return None
    line = preamble[-1].strip().lstrip("#% \t")
    names = [name.strip() for name in line.split(None if separator == WHITESPACE_SEPARATOR else separator)]
    if len(names) != width:
        return None
    return names if _has_names(names, _list_expected_names(options)) or is_known_header(names) else None


def _is_number_or_date(text: str) -> bool:
    return is_number(text) or is_date(text)


def differs_in_type(first_cells: Sequence[str], body: Table) -> bool:
    """Return whether some column of ``body`` holds numbers or dates, while its cell in ``first_cells`` is a word."""
    for column, cell in enumerate(first_cells):
        values = list(map(str, body.sample_values(column)))
        is_typed_column = sum(map(_is_number_or_date, values)) > _MIN_TYPED_FRACTION * len(values)
        is_word = cell and not _is_number_or_date(cell)
        if is_word and is_typed_column:
            return True
    return False


def is_edge_table_header(first_cells: list[str], body: Table) -> bool:
    """Return whether the row ``first_cells`` is the header of the edge table ``body``, or raise if it is ambiguous."""
    if _is_matrix_header(first_cells, body):
        return True
    if _is_word_then_distinct_numbers(first_cells):
        if not first_cells[0] or is_known_name(first_cells[0]):  # A crosstab whose columns are numbered.
            return True
        could_be_labels = len(first_cells) > 3 and "0" not in first_cells
        if could_be_labels and {"0", "0.0"}.intersection(map(str, body.sample_values(1))):
            raise _make_ambiguity_error(first_cells, body)
    if _could_be_default_pandas_header(first_cells, body):
        raise _make_ambiguity_error(first_cells, body)
    if len(first_cells) < 2 or any(_is_number_or_date(cell) or cell.startswith("{") for cell in first_cells):
        return False

    has_different_type = differs_in_type(first_cells, body)
    recurring_count = _count_recurring_ids(first_cells[:2], body)
    if recurring_count == 2 or (recurring_count == 1 and not has_different_type):
        return False
    if recurring_count == 0 and (has_different_type or _has_header_names(first_cells)):
        return True
    raise _make_ambiguity_error(first_cells, body)


def _is_matrix_header(first_cells: list[str], body: Table) -> bool:
    """Return whether ``first_cells`` repeat the row labels of a square numeric ``body``."""
    is_square = body.row_count >= 2 and body.row_count == len(first_cells) - 1
    if is_number(first_cells[0]) or not is_square:
        return False
    has_same_labels = set(first_cells[1:]) == set(map(str, body.columns[0].dictionary_encoding[0]))
    return has_same_labels and all(is_number(str(value)) for value in body.sample_values(1))


def _is_word_then_distinct_numbers(row: list[str]) -> bool:
    if len(row) <= 2 or is_number(row[0]):
        return False
    return all(map(is_number, row[1:])) and len(set(row)) == len(row)


def _could_be_default_pandas_header(first_cells: list[str], body: Table) -> bool:
    """Return whether ``first_cells`` are 0, 1, 2..., as pandas writes for unnamed columns, above ids that are text."""
    is_range = len(first_cells) > 1 and first_cells == list(map(str, range(len(first_cells))))
    if not is_range or not body.row_count:
        return False
    return not any(is_number(str(value)) for column in (0, 1) for value in body.sample_values(column))


def _count_recurring_ids(ids: list[str], body: Table) -> int:
    """Return how many of ``ids`` occur in the first two columns of ``body``."""

    def find_ids(column: Column) -> set[str]:
        return {text for text in ids if column.integers is None and column.contains_text(text)}

    source_ids, target_ids = body.map_columns(range(2), find_ids)
    return sum(text in source_ids | target_ids for text in ids)


def _has_header_names(row: list[str]) -> bool:
    """Return whether ``row`` starts with a blank or two known names, has paired names, or names a relation second."""
    has_known_names = row[0] == "" or all(map(is_known_name, row[:2]))
    has_paired_names = bool(find_paired_names(row)) and len(row[0]) > 1
    is_triple = len(row) > 2 and is_relation_name(row[1])
    return has_known_names or has_paired_names or is_triple


def _make_ambiguity_error(first_cells: list[str], body: Table) -> FileError:
    problem = f"can't tell whether the first row ({format_items(first_cells)}) is a header or an edge"
    return body.make_error(f"{problem}; say which with header=True or False (--header, --no-header)")
