"""Infer the type of a column of text, without losing any of its text.

A column has two forms. Its *typed values* are for computing: numbers if every cell is a number or a missing marker and
no two different texts become the same number, and otherwise the text. Its *printable values* are for writing a table:
Python objects that print exactly as the cells were typed.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.edge_table.missing_markers import is_missing_marker
from fiedler.graph.edge_table.number_parsing import NumberFormatError, is_amount, parse_numbers
from fiedler.graph.node_attributes import to_column
from fiedler.io.tables.arrow import find_matches, to_arrow_numbers
from fiedler.io.tables.columns import ArrowColumn, CellError, Column
from fiedler.io.tables.id_text import parse_ids
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array, EncodedColumn, sort_unique, to_object_array
from fiedler.runtime.errors import format_items

# Numbers that are more likely codes: 007, +4420, 1E5, a card number, a phone number with spaces. Also valid in RE2.
_CODE_PATTERN = r"^(?:[0+][0-9]+|-?[0-9]{16,}|[0-9]+[eE][0-9]+|[0-9]+(?: [0-9]+)+)$"
_CODE = re.compile(_CODE_PATTERN)
# Only texts with a redundant zero or sign, an exponent, or more digits than a float holds can parse to one float.
_REDUNDANT_PATTERN = r"\.[0-9]*0$|[eE+]|^-?\.|\.$|^-?0[0-9]|^-0$|.{16}"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FIXED_POINT = re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.([0-9]{1,18})")
# Enough cells to tell a column of words from a column of numbers that has a few words in it.
_SAMPLE_SIZE = 50


class TypedColumn(NamedTuple):
    """A column's typed values, and what a user should know about how they were typed."""

    values: Array
    remark: str | None = None
    """Completes a sentence that starts with the column's name."""


def infer_column_type(cells: Column, decimal: str | None) -> TypedColumn:
    """Return the typed values of ``cells``, with None for a missing value, and an optional remark for the user.

    ``decimal`` is the decimal mark, or None if it is unknown.
    """
    if cells.integers is not None:
        return TypedColumn(cells.integers.astype(np.int64, copy=False))
    floats = _parse_plain_float_column(cells, decimal)
    if floats is not None:
        return TypedColumn(floats)
    distinct_cells, codes = cells.dictionary_encoding
    remark = None
    if cells.is_text:
        distinct_cells, remark = _infer_cell_values(distinct_cells, decimal)
    elif cells.prints_as_python:
        distinct_cells = [float(cell) if isinstance(cell, Decimal) else cell for cell in distinct_cells]
    return TypedColumn(to_column(distinct_cells)[codes], remark)


def infer_text_values(texts: Sequence[str], decimal: str | None = None) -> list[Any]:
    """Return ``texts`` as numbers, with None for a missing marker, if that is lossless; otherwise as strings.

    ``texts`` may repeat. ``decimal`` is the decimal mark, or None if it is unknown.
    """
    distinct_texts = list(dict.fromkeys(texts))
    values, _ = _infer_cell_values(distinct_texts, decimal)
    value_by_text = dict(zip(distinct_texts, values, strict=True))
    return [value_by_text[text] for text in texts]


def _parse_plain_float_column(cells: Column, decimal: str | None) -> Array | None:
    """Return ``cells`` as finite floats without creating Python objects, or None if this fast path doesn't apply.

    It applies to a floating-point `ArrowColumn`, and to a `TextColumn` unless ``decimal`` is a comma, a cell looks like
    a code such as ``007``, or two different texts parse to the same float.
    """
    if cells.floats is None or not np.isfinite(cells.floats).all():
        return None
    if not isinstance(cells, TextColumn):
        return cells.floats.copy() if isinstance(cells, ArrowColumn) and cells.is_floating else None
    if decimal == ",":
        return None
    texts = cells.to_arrow()
    if find_matches(texts, _CODE_PATTERN):
        return None
    if find_matches(texts, _REDUNDANT_PATTERN) and len(texts.unique()) > len(sort_unique(cells.floats.view(np.int64))):
        return None
    return cells.floats


def _infer_cell_values(cells: list[Any], decimal: str | None) -> tuple[list[Any], str | None]:
    """Return ``(values, remark)``: the typed value of each of the distinct ``cells``, and a user message or None.

    Strings become numbers, and missing markers None, only if all other strings parse losslessly. A `CellError` becomes
    None. If the cells stay text and have no `CellError`, ``values`` is the list ``cells`` itself.
    """
    errors = [cell for cell in cells if isinstance(cell, CellError)]
    if errors:
        values, _ = _infer_cell_values([None if isinstance(cell, CellError) else cell for cell in cells], decimal)
        return values, f"has cells with {format_items(map(str, errors))}, read as missing"
    all_texts = [cell for cell in cells if isinstance(cell, str)]
    texts = [text for text in all_texts if not is_missing_marker(text)]
    number_cell_count = sum(isinstance(cell, int | float) for cell in cells)
    if not texts and not number_cell_count:
        return cells, None
    sample = texts[:_SAMPLE_SIZE]
    if not number_cell_count and 2 * sum(map(is_amount, sample)) < len(sample):
        return cells, None

    numbers, reason = _parse_losslessly(texts, decimal)
    if numbers is None:
        return cells, reason and f"is read as text, because {reason}"
    number_by_text = dict(zip(texts, numbers, strict=True))
    values = [number_by_text.get(cell) if isinstance(cell, str) else cell for cell in cells]
    markers = [text for text in all_texts if text not in number_by_text]
    return values, f"has {format_items(markers)} among its numbers, read as missing" if markers else None


def _parse_losslessly(texts: list[str], decimal: str | None) -> tuple[list[Any] | None, str | None]:
    """Return ``(numbers, None)`` if the distinct ``texts`` parse to distinct numbers, or else ``(None, reason)``.

    ``reason`` is None if some text looks like a code, such as ``007``. ``decimal`` is the decimal mark if known.
    """
    integers = parse_ids(texts)
    if integers is not texts or not texts:
        return integers, None
    if any(map(_CODE.match, texts)):
        return None, None
    try:
        numbers = parse_numbers(texts, decimal).numbers
    except NumberFormatError as error:
        return None, str(error)
    is_unparsed = np.isnan(numbers)
    if is_unparsed.any():
        return None, f"{texts[is_unparsed.argmax()]!r:.60} is not a number"

    bits = numbers.view(np.int64)  # These tell -0.00 from 0.00.
    order = bits.argsort(kind="stable")
    ties = np.flatnonzero(np.diff(bits[order]) == 0)
    if len(ties):
        first_text = texts[order[ties[0]]]
        second_text = texts[order[ties[0] + 1]]
        return None, f"{first_text!r} and {second_text!r} would be the same number"
    return numbers.tolist(), None


def get_printable_values(cells: Column, decimal: str | None) -> EncodedColumn | None:
    """Return values that print as the original text of ``cells``, or None if the typed values should be written.

    Numbers stay numbers where a Python type prints them unchanged, so that Parquet and Excel can store them as numbers.
    Text with the decimal mark ``decimal=","`` gives None, since tables are written with decimal points.
    """
    if cells.prints_as_python:
        distinct_cells, codes = cells.dictionary_encoding
        return EncodedColumn(to_object_array(distinct_cells), codes)
    if not cells.is_text or cells.integers is not None or decimal == ",":  # Tables are written with decimal points.
        return None
    distinct_cells, codes = cells.dictionary_encoding
    typed_cells, _ = _infer_cell_values(distinct_cells, decimal)
    if typed_cells is distinct_cells:
        return None
    if isinstance(cells, TextColumn):
        distinct_cells = _convert_to_printable(distinct_cells)
    else:
        distinct_cells = [None if isinstance(cell, CellError) else cell for cell in distinct_cells]
    return EncodedColumn(to_object_array(distinct_cells), codes)


def get_printable_edge_values(cells: Column, decimal: str | None) -> EncodedColumn | None:
    """Return `get_printable_values` of ``cells``, or None if they are floats whose text Arrow reproduces exactly."""
    if isinstance(cells, TextColumn) and _is_arrow_round_trip_exact(cells):
        return None
    return get_printable_values(cells, decimal)


def _is_arrow_round_trip_exact(cells: TextColumn) -> bool:
    """Return whether each cell is exactly what the writers of edge tables print for its float."""
    if cells.floats is None or not np.isfinite(cells.floats).all():
        return False
    texts = cells.to_arrow()
    return bool(to_arrow_numbers(cells.floats).cast(texts.type).equals(texts))


def _convert_to_printable(cells: list[str | None]) -> list[Any]:
    """Convert each of ``cells`` to an int, a float or a Decimal that prints the same, or else leave it as text."""
    values = [cell and _parse_if_printable(cell) for cell in cells]
    value_types = set(map(type, values)) - {type(None)}
    if value_types == {int, float}:  # Parquet stores both as floats, which then print as Arrow prints them.
        present_cells = [cell for cell in cells if cell is not None]
        floats = to_arrow_numbers(np.array(present_cells, np.float64))
        return values if floats.cast("string").to_pylist() == present_cells else cells
    if str not in value_types:
        return values
    matches = [_FIXED_POINT.fullmatch(cell) for cell in cells if cell is not None]
    scales = {match and len(match[1]) for match in matches}
    if len(scales) == 1 and None not in scales:
        decimals = [cell and Decimal(cell) for cell in cells]
        # Adding zero removes the sign of -0.00, as Parquet does.
        if all(value is None or str(Decimal(value) + 0) == cell for value, cell in zip(decimals, cells, strict=True)):
            return decimals
    return values


def _parse_if_printable(text: str) -> int | float | str:
    """Return the int or the finite float that prints as ``text``, or else ``text``."""
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text)
    try:
        number = float(text)
    except ValueError:
        return text
    return number if repr(number) == text and np.isfinite(number) else text
