"""Write a result's table as an Excel workbook, in which text is never interpreted as a number or a formula."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

from fiedler.graph.node_attributes import to_python_values
from fiedler.io.tables.id_text import format_cell_value
from fiedler.io.tables.table import SPREADSHEET_INTEGER_LIMIT
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, LimitError
from fiedler.runtime.settings import checkpoint

EXACT_TEXT_PROPERTY = "fiedler exact text"
"""The document property that tells the reader to keep the blanks around a text, which it otherwise strips."""
DECIMALS_PROPERTY = "fiedler decimals of column "
"""With a column's index, the property that has the least number of decimal places that its cells were typed with."""
_ID_COLUMNS = ("node", "source", "target", "around", "neighbor")
_MAX_ROWS = 2**20 - 1
_MAX_COLUMNS = 2**14
_MAX_CELL_LENGTH = 2**15 - 1
_MAX_COLUMN_WIDTH = 50
_WIDTH_SAMPLE_SIZE = 200


class _ExactFloat(float):
    """A float that keeps its 17th digit, which XlsxWriter's format string would round away."""

    def __format__(self, format_spec: str) -> str:
        return repr(float(self))


def write_workbook(columns: Mapping[str, Array], file: IO[bytes], metadata: object) -> None:
    """Write ``columns`` to ``file`` as one sheet, or raise if they exceed Excel's limits. ``metadata`` is ignored."""
    from xlsxwriter import Workbook

    row_count = max(map(len, columns.values()), default=0)
    if row_count > _MAX_ROWS or len(columns) > _MAX_COLUMNS:
        raise LimitError(
            f"a sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns, and this table has {row_count:,} and "
            f"{len(columns):,}; write CSV or Parquet"
        )
    book = Workbook(file, {"in_memory": True})
    book.set_custom_property(EXACT_TEXT_PROPERTY, True)
    sheet = book.add_worksheet()
    for column_index, (name, values) in enumerate(columns.items()):
        checkpoint()
        _write_column(book, sheet, column_index, name, values)
    sheet.freeze_panes(1, 0)
    book.close()


def _write_column(book: Any, sheet: Any, column_index: int, name: str, values: Array) -> None:
    """Write the header ``name`` and ``values`` to column ``column_index`` of ``sheet``, and set the column's width.

    A nonzero `_find_typed_scale` is stored as a property of ``book``. Raises `InputError` if a string is too long for a
    cell.
    """
    sheet.write_string(0, column_index, name, book.add_format({"bold": True}))
    text_format = book.add_format({"num_format": "@"})
    number_format = None
    scale = _find_typed_scale(values)
    if scale:
        book.set_custom_property(f"{DECIMALS_PROPERTY}{column_index}", scale)
    if scale and Decimal in map(type, values):
        number_format = book.add_format({"num_format": "0." + "0" * scale})

    cells = [to_sheet_cell(value, is_id=name in _ID_COLUMNS) for value in to_python_values(values)]
    for row, cell in enumerate(cells, 1):
        if isinstance(cell, str) and len(cell) > _MAX_CELL_LENGTH:
            raise InputError(f"row {row:,} of {name!r} is longer than a sheet's cell can be; write CSV or Parquet")
        if isinstance(cell, str):
            sheet.write_string(row, column_index, cell, text_format)
        elif isinstance(cell, float):
            sheet.write_number(row, column_index, _ExactFloat(cell), number_format)
        elif cell is not None:
            sheet.write(row, column_index, cell)
    text_length = max(len(str(cell)) for cell in [name, *cells[:_WIDTH_SAMPLE_SIZE]])
    sheet.set_column(column_index, column_index, min(text_length + 3, _MAX_COLUMN_WIDTH))


def _find_typed_scale(values: Array) -> int:
    """Return the minimum count of decimal places of the numbers in ``values``, such as 2 for ``Decimal("10.50")``.

    Numbers that print with an ``e`` are ignored. Returns 0 unless ``values`` is an object array with other numbers.
    """
    if values.dtype != object:
        return 0
    numbers = [value for value in values if isinstance(value, int | float | Decimal)]
    return min((len(str(number).partition(".")[2]) for number in numbers if "e" not in str(number)), default=0)


def to_sheet_cell(value: Any, *, is_id: bool) -> str | float | None:
    """Return ``value`` as a spreadsheet cell: None for None and NaN, and otherwise a number or text.

    A number becomes text if ``is_id``, if it is infinite, or if a spreadsheet would lose some of its digits.
    """
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if is_id:
        return format_cell_value(value)
    is_finite_decimal = isinstance(value, Decimal) and value.is_finite()
    if is_finite_decimal and 10 ** len(value.as_tuple().digits) <= SPREADSHEET_INTEGER_LIMIT:
        return float(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and abs(value) < SPREADSHEET_INTEGER_LIMIT:
        return value
    return format_cell_value(value)
