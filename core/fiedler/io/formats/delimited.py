"""Write columns as delimited text."""

import re
from collections.abc import Mapping, Sequence
from typing import IO, Any

import numpy as np

from fiedler.io.formats.lines import insert_separators, write_lines, write_rows
from fiedler.io.tables.id_text import escape_formula, format_cell_value
from fiedler.runtime.arrays import Array, EncodedColumn
from fiedler.runtime.errors import format_count


class CellFormatter:
    """A formatter that quotes cells so that they round-trip, and escapes and counts spreadsheet formulas."""

    def __init__(self, separator: str) -> None:
        self.separator = separator
        self.formula_count = 0
        self.quoted_count = 0
        whitespace = r"\s" if separator == " " else r"\r\n\t"
        self._needs_quotes = re.compile(rf'[{whitespace}",;|]|^[\s#%{{]|\s$').search

    def format_cells(self, values: Sequence[Any]) -> list[str]:
        """Return the text of each of ``values``, with formulas escaped and quotes as needed. None becomes empty.

        Escaped cells are counted in `formula_count`, and quoted ones in `quoted_count`.
        """
        texts = ["" if value is None else format_cell_value(value) for value in values]
        for index, text in enumerate(texts):
            is_plain_word = text.isidentifier() or text.isalnum()
            if not is_plain_word and not isinstance(values[index], int | float):
                texts[index] = self._escape_cell(text)
        return texts

    def _escape_cell(self, text: str) -> str:
        """Return ``text`` formula-escaped and quoted as needed, incrementing `formula_count` and `quoted_count`."""
        safe_text = escape_formula(text)
        if safe_text is not text:
            self.formula_count += 1
        if not self._needs_quotes(safe_text):
            return safe_text
        self.quoted_count += 1
        return '"' + safe_text.replace('"', '""') + '"'

    def list_notes(self) -> list[str]:
        """Return a note on the formulas that were escaped, if there were any."""
        if not self.formula_count:
            return []
        cells = format_count(self.formula_count, "value")
        return [
            f"{cells} that a spreadsheet would run as a formula now start with an apostrophe, which fiedler takes off "
            "on reading; Parquet keeps them as they are"
        ]


def write_delimited(file: IO[bytes], columns: Mapping[str, Array | EncodedColumn], formatter: CellFormatter) -> None:
    """Write a header line and the rows of ``columns`` to ``file``."""
    write_lines(file, [formatter.separator.join(formatter.format_cells(list(columns)))])
    formatted_columns = [_format_column(column, formatter) for column in columns.values()]
    write_rows(file, *insert_separators(formatted_columns, formatter.separator))


def _format_column(column: Array | EncodedColumn, formatter: CellFormatter) -> Any:
    """Return ``column`` with non-numeric values formatted by ``formatter``; numbers and Arrow strings are unchanged."""
    if isinstance(column, EncodedColumn):
        return EncodedColumn(_format_column(column.values, formatter), column.codes)
    if isinstance(column, np.ndarray) and column.dtype.kind not in "iuf":
        return formatter.format_cells(column.tolist())
    return column


def write_table(separator: str, columns: Mapping[str, Array], file: IO[bytes], metadata: object) -> list[str]:
    """Write a result's ``columns`` and return notes on escaped cells. Delimited text can't store ``metadata``."""
    formatter = CellFormatter(separator)
    write_delimited(file, columns, formatter)
    return formatter.list_notes()
