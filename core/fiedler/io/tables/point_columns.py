"""Infer which column of a table of points holds the ids, and which columns are the features."""

import re
from collections.abc import Sequence

import numpy as np

from fiedler.io.inference.column_names import (
    ID_NAMES,
    KEY_COLUMN_WORDS,
    ROW_NUMBER_WORDS,
    normalize_column_name,
    split_column_name,
)
from fiedler.io.tables.features import is_numeric_column
from fiedler.io.tables.table import Table
from fiedler.runtime.errors import format_items

_CLASS_LABEL_NAMES = {"target", "class", "cluster", "segment", "community", "group"}
_PERCENTAGE = re.compile(r"[-\d.,]+ ?%")
_ID_SUFFIXES = {"id", "no", "nr", "number", "key", "code"}


def infer_point_id_column(table: Table, feature_columns: Sequence[int]) -> int | None:
    """Return the index of the id column of ``table``, which is not in ``feature_columns``, or None if there is none.

    A column whose name suggests ids is preferred. Otherwise column 0 is tested by `_has_ids_in_first_column`, which
    raises `FileError` if it is ambiguous.
    """
    candidates = [column for column in range(len(table.names)) if column not in feature_columns]
    named_columns = [
        column for column in candidates if normalize_column_name(table.names[column]) in ("id", "node", "nodeid")
    ]
    for column in candidates:
        if is_id_name(table.names[column]) and (column == 0 or _has_unique_ids(table, column)):
            named_columns.append(column)
    if named_columns:
        return named_columns[0]
    if 0 in feature_columns or is_vector_column(table, 0):
        return None
    return 0 if _has_ids_in_first_column(table) else None


def _has_ids_in_first_column(table: Table) -> bool:
    """Return whether column 0 holds ids: mostly distinct non-numeric values, or distinct integers that number rows.

    Integers number the rows if they are consecutive or the column name says so. Other distinct integers raise
    `FileError` as ambiguous, unless ``table`` has a non-default index. Percentages as text also raise `FileError`.
    """
    cells = table.columns[0]
    name = table.names[0]
    if all(_PERCENTAGE.fullmatch(str(value)) for value in table.sample_values(0)):
        raise table.make_error(
            f"column {name!r} holds percentages as text, such as {cells.get_value(0)!r}; save plain numbers"
        )
    if not _is_measurement_column(table, 0):
        return (
            2 * len(cells.dictionary_encoding[0]) > table.row_count
        )  # A few duplicates are a mistake, which is reported later.
    if not _has_unique_ids(table, 0) or cells.integers is None:
        return False
    is_row_number_name = normalize_column_name(name) in ROW_NUMBER_WORDS or split_column_name(name)[:1] == ("unnamed",)
    if is_row_number_name or np.ptp(cells.integers) == table.row_count - 1:
        return True
    if table.index is not None and not np.array_equal(table.index, np.arange(table.row_count)):
        return False
    raise table.make_error(
        f"column {name!r} could hold ids or a measurement; pass id={name!r} (--id), or id=False (--no-id) to number "
        "the rows"
    )


def is_id_name(name: str) -> bool:
    """Return whether the column name ``name`` suggests ids, as ``store_id``, ``customer`` and ``account_no`` do."""
    name_words = split_column_name(name)
    last_word = name_words[-1] if name_words else None
    if last_word == "id":
        return True
    stem = name_words[:-1] if last_word in _ID_SUFFIXES else name_words
    return "".join(stem) in (ID_NAMES | KEY_COLUMN_WORDS) - {"label"}


def _has_unique_ids(table: Table, column: int) -> bool:
    """Return whether ``column`` holds distinct integers or distinct texts. Fractions are never ids."""
    cells = table.columns[column]
    if cells.integers is not None:
        return len(np.unique(cells.integers)) == table.row_count
    return not _is_measurement_column(table, column) and len(cells.dictionary_encoding[0]) == table.row_count


def _is_measurement_column(table: Table, column: int) -> bool:
    """Return whether ``column`` holds numbers, and not zero-padded codes such as 00123."""
    texts = (value for value in table.sample_values(column) if isinstance(value, str))
    return is_numeric_column(table, column) and not any(text[0] == "0" and text[1:].isdecimal() for text in texts)


def is_vector_column(table: Table, column: int) -> bool:
    """Return whether the first cell of ``column`` is a list or an array."""
    first_value = table.columns[column].take(slice(0, 1)).dictionary_encoding[0][0]
    return isinstance(first_value, list | np.ndarray)


def is_boolean_column(table: Table, column: int) -> bool:
    """Return whether the first rows of ``column`` hold only true and false, in any letter case."""
    return {str(value).lower() for value in table.sample_values(column)} in ({"true"}, {"false"}, {"true", "false"})


def infer_feature_columns(table: Table, candidates: list[int]) -> list[int]:
    """Return the column indices in ``candidates`` that are features, or raise `FileError` if there are none.

    These are the ``dim_*`` columns of a saved embedding; or else the columns of non-text vectors; or else all the
    numeric and boolean columns except ids and class labels.
    """
    vector_columns = [
        column
        for column in candidates
        if is_vector_column(table, column) and not isinstance(table.columns[column].get_value(0)[0], str)
    ]
    if table.names[0] == "node" and "dim_0" in table.names:
        vector_columns = [column for column in candidates if table.names[column].startswith("dim_")]
    feature_columns = vector_columns or [column for column in candidates if _is_scalar_feature(table, column)]
    if not feature_columns:
        raise table.make_error(f"no column holds numbers to compare, among {format_items(table.names)}")
    return feature_columns


def _is_scalar_feature(table: Table, column: int) -> bool:
    """Return whether ``column`` holds numbers or booleans, and is not named as an id or a class label."""
    name = table.names[column]
    is_id_or_label = (
        split_column_name(name)[-1:] in (("id",), ("label",)) or normalize_column_name(name) in _CLASS_LABEL_NAMES
    )
    if is_id_or_label or is_vector_column(table, column):
        return False
    return _is_measurement_column(table, column) or is_boolean_column(table, column)
