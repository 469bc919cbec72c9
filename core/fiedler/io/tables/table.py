"""A table: named columns of equal length, with the source location of each row for error messages."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fiedler.graph.edge_table.number_parsing import NumberFormatError, ParsedNumbers, parse_numbers
from fiedler.graph.factorize import factorize, unify_id_types
from fiedler.graph.node_attributes import NodeAttributes, PrintableSource, to_column
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.io.inference.cell_types import get_printable_values, infer_column_type
from fiedler.io.inference.column_names import normalize_column_name
from fiedler.io.tables.arrow import compute_sorted_union
from fiedler.io.tables.columns import CellError, Column
from fiedler.io.tables.id_text import could_be_integers, find_float_formatted_integers, has_lost_digits, parse_ids
from fiedler.runtime.arrays import Array, sort_unique, to_object_array
from fiedler.runtime.errors import FileError, InputError, format_items, format_unknown_name
from fiedler.runtime.notes import Note
from fiedler.runtime.tabular import format_text_table
from fiedler.runtime.threads import map_columns

Result = TypeVar("Result")
SPREADSHEET_INTEGER_LIMIT = 1e15
"""The magnitude from which a spreadsheet rounds an integer, since it stores 15 significant digits."""
# The magnitude from which a float64 rounds an integer.
_FLOAT_INTEGER_LIMIT = 2**53

_SAMPLE_ROW_COUNT = 200
_PREVIEW_ROW_COUNT = 3
_MAX_PREVIEW_COLUMNS = 8
_MAX_PREVIEW_CELL_LENGTH = 24
_MAX_CELLS_IN_ERROR = 6


def _shorten_cell(text: str) -> str:
    """Return ``text`` cut to fit a preview, with control characters escaped so that a terminal doesn't act on them."""
    escaped_text = text if text.isprintable() else repr(text)[1:-1]
    if len(escaped_text) <= _MAX_PREVIEW_CELL_LENGTH:
        return escaped_text
    return escaped_text[: _MAX_PREVIEW_CELL_LENGTH - 3] + "..."


@dataclass(frozen=True)
class Table:
    """The form that text files, spreadsheets and dataframes share. A ``column`` parameter is an index from 0."""

    name: str
    """The source, such as a file name, for error messages."""
    names: Sequence[str]
    """The column names, or their numbers from 1 if there is no header."""
    columns: Sequence[Column]
    row_count: int
    describe_row: Callable[[int], str]
    """Returns the source location of a row index, such as ``line 812``."""
    has_header: bool = True
    decimal: str | None = None
    """The decimal mark, if it is known."""
    preamble: Sequence[str] = ()
    """The comment lines above the first row."""
    notes: list[Note] = field(default_factory=list)
    labels: Sequence[Any] | None = None
    """A dataframe's original column labels, which may be ids of any type."""
    column_axis_name: str | None = None
    """The ``columns.name`` of a pandas frame, which a crosstab has."""
    has_row_names: bool = False
    """Whether the first column only names the rows, as R's does."""
    index: Array | None = None
    """An unnamed pandas index of integers, which may be ids or only row numbers."""
    partition_names: Sequence[str] = ()
    """The columns that came from the names of a dataset's directories."""
    metadata: Any = None
    """The metadata that fiedler stored with a result's table, if the format supports that."""

    def make_error(self, message: str, row: int | None = None) -> FileError:
        """Return a `FileError` with ``message``, prefixed by the table's name and the location of ``row``."""
        location = self.name if row is None else f"{self.name} {self.describe_row(int(row))}"
        return FileError(f"{location}: {message}")

    def get_label(self, column: int) -> str | int:
        """Return the value by which an option refers to ``column``: its unique name, or else its number from 1."""
        name = self.names[column]
        is_number_only = not self.has_header and name.isdecimal()
        has_unique_name = not is_number_only and name and self.names.count(name) == 1
        return name if has_unique_name else column + 1

    def format_first_rows(self) -> str:
        """Return the header and the first rows as aligned text, for an error message."""
        columns = self.columns[:_MAX_PREVIEW_COLUMNS]
        rows = [list(self.names[:_MAX_PREVIEW_COLUMNS])]
        for row in range(min(self.row_count, _PREVIEW_ROW_COUNT)):
            rows.append([str(column.get_value(row)) for column in columns])
        suffix = ["..."] if len(self.columns) > len(columns) else []
        lines = format_text_table([["", *map(_shorten_cell, row), *suffix] for row in rows])
        return f"The first rows, under the columns' {'names' if self.has_header else 'numbers'}:\n{lines}"

    def take(self, rows: Array | range) -> "Table":
        """Return a table of the selected ``rows``, which keep their source locations. ``index`` is not subsetted."""
        selection = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        columns = [column.take(selection) for column in self.columns]
        return replace(
            self, columns=columns, row_count=len(rows), describe_row=lambda row: self.describe_row(rows[row])
        )

    def detach_column(self, column: int) -> "Table":
        """Return a table of ``column`` alone, which later changes to the source dataframe don't affect."""
        cells = self.columns[column].detach()
        return Table(self.name, [self.names[column]], [cells], self.row_count, "row {}".format, decimal=self.decimal)

    def sample_values(self, column: int) -> list[Any]:
        """Return the distinct non-empty values in the first rows of ``column``."""
        values, _ = self.columns[column].take(slice(0, _SAMPLE_ROW_COUNT)).dictionary_encoding
        return [value for value in values if value is not None]

    def map_columns(self, columns: Iterable[int], function: Callable[[Column], Result]) -> list[Result]:
        """Return the result of ``function`` for the `Column` at each of the indices ``columns``.

        Long columns are processed in parallel, unless one of them uses threads itself.
        """
        selected_columns = [self.columns[column] for column in columns]
        if any(cells.uses_threads for cells in selected_columns):
            return list(map(function, selected_columns))
        return map_columns(function, selected_columns, self.row_count)

    def find_column(self, label: str | int, option_name: str) -> int | None:
        """Return the index of the column named ``label``, or None.

        An exact match is preferred, then one that ignores case, then one of normalized names. If several columns match
        equally, raise a `FileError` that cites ``option_name``.
        """
        for normalize in (str, str.casefold, normalize_column_name):
            expected_name = normalize(str(label))
            matches = [column for column, name in enumerate(self.names) if normalize(name) == expected_name != ""]
            if len(matches) > 1:
                numbers = format_items(column + 1 for column in matches)
                raise self.make_error(
                    f"columns {numbers} are all called {label!r}; pass one column's number as {option_name}="
                )
            if matches:
                return matches[0]
        return None

    def require_column(self, label: str | int, option_name: str) -> int:
        """Return the index of the column whose name or number from 1 is ``label``. A name takes precedence.

        Raise a `FileError` that cites ``option_name`` if there is no such column or the name is ambiguous.
        """
        column = self.find_column(label, option_name) if isinstance(label, str) else None
        if column is not None:
            return column
        if str(label).isdecimal() and 1 <= int(label) <= len(self.names):
            return int(label) - 1
        raise self.make_error(format_unknown_name(f"{option_name} column", label, self.names))

    def read_numbers(self, column: int) -> Array:
        """Return ``column`` as floats, with NaN for each cell that is not a number. Raises as `parse_numbers` does."""
        return self.parse_numbers(column).numbers

    def parse_numbers(self, column: int) -> ParsedNumbers:
        """Parse ``column`` as floats, with the table's decimal mark or else with the one that parses more cells.

        A `NumberFormatError` is raised as a `FileError` with the location of the row.
        """
        cells = self.columns[column]
        has_decimal_commas = self.decimal == "," and cells.is_text
        if not has_decimal_commas and cells.floats is not None:
            return ParsedNumbers(cells.floats)
        distinct_cells, codes = cells.dictionary_encoding
        try:
            parsed = parse_numbers(distinct_cells, self.decimal)
        except NumberFormatError as error:
            raise self.make_error(str(error), int((codes == error.value_index).argmax())) from None
        return parsed._replace(numbers=parsed.numbers[codes])

    def read_finite_numbers(self, column: int, description: str) -> Array:
        """Return ``column`` as floats, or raise if one is not finite. ``description`` names a value in the error."""
        numbers = self.read_numbers(column)
        is_finite = np.isfinite(numbers)
        if is_finite.all():
            return numbers
        row = int(is_finite.argmin())
        value = self.columns[column].get_value(row)
        if value == "":
            raise self.make_error(f"the {description} is missing", row)
        raise self.make_error(f"{description} {value!r:.60} is not a number", row)

    def factorize_ids(self, columns: Sequence[int]) -> tuple[Nodes, list[Array]]:
        """Return the sorted distinct ids in ``columns``, and each column as indices into them.

        Text ids become integers if all of them are integers, which may append to ``notes``. Raise `FileError` for an id
        that is missing, is invalid or has lost digits.
        """
        id_columns = [self.columns[column] for column in columns]
        integer_arrays = [cells.integers for cells in id_columns]
        if all(values is not None for values in integer_arrays):
            for cells in set(id_columns):
                del cells.integers  # Clears the cache, since the graph needs the memory.
            return factorize([values for values in integer_arrays if values is not None])

        string_encodings = list(filter(None, self.map_columns(columns, lambda cells: cells.encode_plain_strings())))
        if len(string_encodings) == len(columns):
            ids, index_maps = compute_sorted_union([dictionary for dictionary, _ in string_encodings])
            if not id_columns[0].is_text or not could_be_integers(ids):
                node_indices = _remap_codes(string_encodings, index_maps)
                return Nodes(to_object_array(ids), has_explicit_order=False), node_indices

        encodings = [cells.dictionary_encoding for cells in id_columns]
        id_lists = [_validate_ids(self, column, values) for column, (values, _) in zip(columns, encodings, strict=True)]
        if all(cells.is_text for cells in id_columns):
            text_lists = [list(map(str, values)) for values in id_lists]
            id_lists = _parse_integer_ids(self, columns, text_lists) or text_lists
        try:
            nodes, index_maps = factorize(unify_id_types(list(map(to_id_array, id_lists))))
        except InputError as error:
            raise self.make_error(str(error)) from None
        return nodes, _remap_codes(encodings, index_maps)

    def compute_jaccard_index(self, first_column: int, second_column: int) -> float:
        """Return the Jaccard index of the distinct values of two columns, compared as text."""
        pair = (self.columns[first_column], self.columns[second_column])
        integer_arrays = [cells.integers for cells in pair if cells.integers is not None]
        if len(integer_arrays) == 2:
            first_size, second_size = (len(sort_unique(values)) for values in integer_arrays)
            union_size = len(sort_unique(np.concatenate(integer_arrays)))
        else:
            text_sets = [set(map(str, cells.dictionary_encoding[0])) for cells in pair]
            first_size, second_size = map(len, text_sets)
            union_size = len(text_sets[0] | text_sets[1])
        return (first_size + second_size) / max(union_size, 1) - 1

    def read_typed_values(self, column: int) -> Array:
        """Return a column's typed values: numbers where that loses nothing, and None for a missing value."""
        return infer_column_type(self.columns[column], self.decimal).values

    def read_attributes(self, columns: Mapping[str, int]) -> tuple[NodeAttributes, list[Note]]:
        """Return the typed attributes of ``columns``, a map from attribute name to column index, and typing notes.

        There is a note for each column whose type inference produced a remark.
        """
        values = {}
        printable_sources = {}
        notes = []
        rows = np.arange(self.row_count)
        for name, column in columns.items():
            cells = self.columns[column]
            typed_column = infer_column_type(cells, self.decimal)
            values[name] = to_column(typed_column.values)
            if typed_column.remark:
                notes.append(Note(f"column {name!r} {typed_column.remark}", "typing"))
            if cells.integers is None and (cells.is_text or cells.prints_as_python):
                printable_sources[name] = PrintableSource(partial(get_printable_values, cells, self.decimal), rows)
        return NodeAttributes(values, printable_sources), notes


def _remap_codes(encodings: Sequence[tuple[Any, Array]], index_maps: Sequence[Array]) -> list[Array]:
    """Return the codes of each of the dictionary ``encodings``, translated by its array in ``index_maps``."""
    return [index_map.take(codes) for index_map, (_, codes) in zip(index_maps, encodings, strict=True)]


def _parse_integer_ids(table: Table, columns: Sequence[int], text_lists: list[list[str]]) -> list[list[Any]] | None:
    """Return ``text_lists``, the distinct ids of each of ``columns``, as integers; or None unless all are integers.

    Integers formatted as floats count too, and append to ``table.notes``. Raise `FileError` if one has lost digits.
    """
    id_lists = [parse_ids(texts) for texts in text_lists]
    has_integer_column = any(ids is not texts for ids, texts in zip(id_lists, text_lists, strict=True))
    notes = []
    for index, (column, texts) in enumerate(zip(columns, text_lists, strict=True)):
        if id_lists[index] is not texts:
            continue
        float_texts = find_float_formatted_integers(texts, allows_point_zero=has_integer_column)
        if float_texts is None:
            return None
        rounded_id = next(filter(has_lost_digits, float_texts), None)
        if rounded_id:
            row = table.columns[column].find_rows({rounded_id}.__contains__)[0]
            raise table.make_error(f"the id {rounded_id} has lost digits in a spreadsheet; save the ids as text", row)
        id_lists[index] = [int(Decimal(text)) for text in texts]
        if len(set(id_lists[index])) < len(texts):  # No program prints one number in two ways in one column.
            return None
        name = table.names[column]
        notes.append(Note(f"ids in column {name!r} such as {float_texts[0]} read as whole numbers", "floats"))
    table.notes.extend(notes)
    return id_lists


def _validate_ids(table: Table, column: int, values: list[Any]) -> list[Any]:
    """Return ``values``, the distinct values of ``column``, as integers if all are integral floats or decimals.

    Raise `FileError` for a missing value, a spreadsheet error, or a float so large that it has lost digits.
    """
    cells = table.columns[column]
    name = table.names[column]
    value_types = set(map(type, values))
    if type(None) in value_types:
        row = cells.find_rows(lambda value: value is None)[0]
        row_values = [other_cells.get_value(row) for other_cells in table.columns[:_MAX_CELLS_IN_ERROR]]
        raise table.make_error(f"column {name!r} has no id, in the row {format_items(row_values)}", row)
    if CellError in value_types:
        row = cells.find_rows(lambda value: isinstance(value, CellError))[0]
        problem = f"column {name!r} holds {cells.get_value(row)} instead of an id"
        raise table.make_error(f"{problem}; correct the cell or recalculate the workbook, and save it", row)
    limit = SPREADSHEET_INTEGER_LIMIT if cells.is_text else _FLOAT_INTEGER_LIMIT
    if float in value_types and any(isinstance(value, float) and abs(value) >= limit for value in values):
        raise table.make_error(f"column {name!r} holds ids as floats, which have lost digits; load them as text")
    if value_types in ({float}, {Decimal}) and all(value % 1 == 0 for value in map(float, values)):
        integers = list(map(int, values))
        return integers if integers == values else values
    return values
