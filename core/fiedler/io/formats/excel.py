"""Excel workbooks. A sheet is laid out as any other table is, and its cells keep their types."""

import io
import re
import string
import zipfile
from posixpath import basename
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.graph.graph import Graph
from fiedler.io.files import read_decompressed_chunks
from fiedler.io.formats.sheet_errors import ErrorCell, find_error_cells, parse_column_letters
from fiedler.io.formats.workbook import DECIMALS_PROPERTY, EXACT_TEXT_PROPERTY, write_workbook
from fiedler.io.inference.comments import note_skipped_comments
from fiedler.io.inference.header import (
    HEAD_ROW_COUNT,
    HeaderPredicate,
    apply_header,
    describe_stray_row,
    find_header_row,
    find_start_row,
    is_edge_table_header,
    note_skipped_titles,
)
from fiedler.io.tables.columns import SheetColumn
from fiedler.io.tables.graph import TABLE_OPTIONS, table_to_graph
from fiedler.io.tables.table import SPREADSHEET_INTEGER_LIMIT, Table
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.errors import FileError, InputError, format_items, format_unknown_name
from fiedler.runtime.limits import require_memory
from fiedler.runtime.notes import Note

_DIGITS = string.digits.encode()
_LETTERS = string.ascii_uppercase.encode()
_BYTES_PER_CELL = 100
_SHEET_SAMPLE_ROW_COUNT = 30
_ARCHIVE_ERRORS = (RuntimeError, OSError, ValueError, EOFError, OverflowError, LookupError)


class _Workbook(NamedTuple):
    sheets: dict[str, list[list[Any]]]
    """The rows of each sheet, by its name."""
    has_exact_text: bool
    """Whether fiedler wrote it, so that blanks around a text are part of that text."""
    column_scales: dict[int, int]
    """If so, the decimal places that the numbers of some columns were typed with, by column index."""


def read_excel_table(
    source: Source, options: ReadOptions, is_header: HeaderPredicate, default_sheet_names: tuple[str, ...]
) -> Table:
    """Read the sheet that `_choose_sheet` selects by ``options.sheet`` and ``default_sheet_names`` as a table.

    ``is_header`` is the predicate that detects a header row. The table's notes list any other nonempty sheets.
    """
    sheets, has_exact_text, column_scales = _load_workbook(source)
    name = _choose_sheet(source, sheets, options.sheet, default_sheet_names)
    rows = sheets[name] or [[""]]
    cells = to_object_array([_convert_cell(value, has_exact_text) for row in rows for value in row]).reshape(
        len(rows), -1
    )
    for column_index, scale in column_scales.items():
        if column_index < cells.shape[1]:
            cells[:, column_index] = [_pad_decimals(cell, scale) for cell in cells[:, column_index]]
    if has_exact_text and options.header is None:
        options = options.model_copy(update={"header": True, "comments": False})
    table = _build_sheet_table(f"{source.name} sheet {name!r}", cells, options, is_header)
    unread_names = [other_name for other_name, other_rows in sheets.items() if other_rows and other_name != name]
    if unread_names:
        table.notes.append(
            Note(f"read the sheet {name!r}, and not {format_items(unread_names)}", "unread", len(unread_names))
        )
    return table


def _build_sheet_table(name: str, cells: Array, options: ReadOptions, is_header: HeaderPredicate) -> Table:
    """Convert the matrix ``cells`` to a table called ``name``, without its comment rows, title rows and empty rows.

    Raise `FileError` if no rows remain, or if title rows precede a non-numeric row that is not a header.
    """
    is_filled = np.not_equal(cells, np.array(None))
    comment_rows = []
    if options.comments is not False:
        single_cell_rows = np.flatnonzero(is_filled[:, 0] & ~is_filled[:, 1:].any(axis=1))
        comment_rows = [row for row in single_cell_rows if str(cells[row, 0]).startswith("# ")]
    is_filled[comment_rows] = False
    rows = np.flatnonzero(is_filled.any(axis=1))
    if not len(rows):
        raise FileError(f"{name}: the file has no rows")

    head = [["" if value is None else str(value) for value in row] for row in cells[rows[:HEAD_ROW_COUNT]].tolist()]
    title_count, has_known_header = find_start_row(head, options)
    table_rows = rows[title_count:]
    width = np.flatnonzero(is_filled[table_rows].any(axis=0))[-1] + 1
    columns = [SheetColumn(cells[table_rows, index]) for index in range(width)]
    column_names = [str(index + 1) for index in range(width)]
    notes = note_skipped_comments(len(comment_rows))

    def describe_row(row: int) -> str:
        return f"line {table_rows[row] + 1}"

    table = Table(name, column_names, columns, len(table_rows), describe_row, False, options.decimal, (), notes)
    table = apply_header(table, head[title_count][:width], True if has_known_header else options.header, is_header)
    has_titles_without_header = title_count > 0 and not table.has_header
    if has_titles_without_header and not all(map(is_number, head[title_count][:2])):
        raise FileError(f"{name} line {rows[0] + 1}: {describe_stray_row(head[0])}")
    return note_skipped_titles(table, head[:title_count])


def _convert_cell(value: Any, has_exact_text: bool) -> Any:
    """Return ``value`` as an int if it is an integral float below `SPREADSHEET_INTEGER_LIMIT`, or as None if empty.

    A string is stripped first, unless ``has_exact_text``. Any other value is returned unchanged.
    """
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < SPREADSHEET_INTEGER_LIMIT else value
    if isinstance(value, str):
        return (value if has_exact_text else value.strip()) or None
    return value


def _pad_decimals(cell: Any, scale: int) -> Any:
    """Return the number ``cell`` as text with ``scale`` decimal places, such as ``10.50`` for 10.5.

    Return ``cell`` unchanged if it is not an int or float, would be rounded, or has an exponent in its float repr.
    """
    if type(cell) not in (int, float):
        return cell
    padded_text = f"{cell:.{scale}f}"
    return padded_text if float(padded_text) == cell and "e" not in repr(float(cell)) else cell


def _load_workbook(source: Source) -> _Workbook:
    """Parse all sheets of ``source``, with their error cells. Raise `FileError` if it is not a readable workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        members = _unpack_members(source) if source.data.startswith(b"PK") else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        error_cells = find_error_cells(members)
        sheets = {}
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
            sheets[name] = _insert_error_cells(rows, error_cells.get(name, []))
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, ParseError, *_ARCHIVE_ERRORS) as error:
        raise source.error(
            f"this is not a workbook that can be read ({error}); if it is an archive, unpack it"
        ) from None
    properties = members.get("custom.xml", b"").decode(errors="replace")
    scales = re.findall(rf'"{DECIMALS_PROPERTY}(\d{{1,5}})"><[^<>]*>(\d\d?)<', properties)
    return _Workbook(sheets, EXACT_TEXT_PROPERTY in properties, {int(column): int(scale) for column, scale in scales})


def _insert_error_cells(rows: list[list[Any]], error_cells: list[ErrorCell]) -> list[list[Any]]:
    """Return a copy of ``rows`` with ``error_cells`` set, padded to include them; or ``rows`` if there are none."""
    if not error_cells:
        return rows
    row_count = max(len(rows), max(cell.row for cell in error_cells) + 1)
    column_count = max([*map(len, rows[:1]), max(cell.column for cell in error_cells) + 1])
    rows = rows + [[]] * (row_count - len(rows))
    padded_rows = [row + [""] * (column_count - len(row)) for row in rows]
    for cell in error_cells:
        padded_rows[cell.row][cell.column] = cell.error
    return padded_rows


def _unpack_members(source: Source) -> dict[str, bytes]:
    """Return the contents of each member of the ZIP archive ``source`` by base name, or raise `LimitError`."""
    members = {}
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                xml = b"".join(read_decompressed_chunks(source.name, stream, lambda: len(source.data)))
            if "worksheets/" in member.filename:
                _require_memory_for_sheet(source, xml)
            members[basename(member.filename)] = xml
    return members


def _require_memory_for_sheet(source: Source, xml: bytes) -> None:
    """Raise if the rectangle up to the last cell in ``xml`` exceeds the memory limit.

    The workbook reader allocates that rectangle, and aborts the process if the allocation fails.
    """
    references = b" ".join(re.findall(rb"""r=["']([A-Z]{1,9}[0-9]{1,12})["'][^<>/]*+>""", xml))
    column_count = max(map(parse_column_letters, set(references.translate(None, _DIGITS).split())), default=0)
    row_count = max(map(int, set(references.translate(None, _LETTERS).split())), default=0)
    require_memory(
        _BYTES_PER_CELL * column_count * row_count, f"reading {source.name}", "delete its stray far-off cells"
    )


def _choose_sheet(
    source: Source, sheets: dict[str, list[list[Any]]], requested_name: str | None, default_names: tuple[str, ...]
) -> str:
    """Return the name of the sheet that matches ``requested_name`` in any letter case, or infer one if that is None.

    Inference selects the only nonempty sheet, else the only one in ``default_names``, else the only one with an edge
    header (without one, if ``default_names`` lacks ``"edges"``). Raise `FileError` if no sheet is selected.
    """
    if requested_name is not None:
        for name in sheets:
            if name.casefold() == requested_name.casefold():
                return name
        raise source.error(format_unknown_name("sheet", requested_name, sheets))
    nonempty_names = [name for name, rows in sheets.items() if rows]
    name_matches = [name for name in nonempty_names if name.strip().casefold() in default_names]
    expects_edges = "edges" in default_names
    header_matches = [name for name in nonempty_names if _has_edge_header(sheets[name]) == expects_edges]
    for candidates in (nonempty_names, name_matches, header_matches):
        if len(candidates) == 1:
            return candidates[0]
    if not nonempty_names:
        raise source.error("the file has no rows")
    raise source.error(
        f"it has the sheets {format_items(nonempty_names, max_count=10)}; choose one with sheet= (--sheet)"
    )


def _has_edge_header(rows: list[list[Any]]) -> bool:
    """Return whether one of the first `_SHEET_SAMPLE_ROW_COUNT` ``rows`` is a known edge table header."""
    head = [[str(cell) for cell in row] for row in rows[:_SHEET_SAMPLE_ROW_COUNT]]
    return find_header_row(head, []) is not None


def read_excel(source: Source, options: ReadOptions) -> Graph:
    """Read the edge table in a workbook."""
    return table_to_graph(read_excel_table(source, options, is_edge_table_header, ("edges", "links")), options)


FORMAT = Format(
    "excel",
    extensions=[".xlsx", ".xlsm", ".xls"],
    read=read_excel,
    write_table=write_workbook,
    options=[*TABLE_OPTIONS, "header", "decimal", "comments", "sheet"],
    signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
)
