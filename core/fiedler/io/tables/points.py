"""Convert a table that has a row for each point into ids, a feature matrix and attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from fiedler.graph.nodes import Nodes
from fiedler.io.inference.column_names import normalize_column_name
from fiedler.io.inference.list_cells import parse_list_columns
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.io.tables.columns import ArrowColumn
from fiedler.io.tables.features import encode_features, infer_categories, validate_feature_matrix
from fiedler.io.tables.node_join import read_unique_ids
from fiedler.io.tables.point_columns import (
    infer_feature_columns,
    infer_point_id_column,
    is_boolean_column,
    is_id_name,
    is_vector_column,
)
from fiedler.io.tables.table import Table
from fiedler.measures.neighbors.graph import Points
from fiedler.results.model import Encoding
from fiedler.runtime.arrays import Array, make_read_only
from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import Note, make_count_notes

IdColumn: TypeAlias = str | int | Literal[False] | None
"""A column's name or number; False to number the rows; or None to infer the column."""
_TOTAL_ROW_LABELS = {"total", "totals", "grandtotal", "sum"}
# A text column may have this many categories, or one for every two rows if that is more.
_MIN_CATEGORY_LIMIT = 20


def table_to_points(table: Table, id: IdColumn, columns: Sequence[str | int] | None) -> Points:
    """Return the rows of ``table`` as points sorted by id, with the named scalar columns except ``id`` as attributes.

    ``id`` is the id column's name or number from 1, False to number the rows, or None to infer it. ``columns`` are the
    features, which are inferred if it is None or empty. Raise `FileError` for a table with no rows, duplicate ids or
    column names, a final row of totals, or an id column that is also in ``columns``.
    """
    if not table.row_count:
        raise table.make_error("the table has no rows")
    requested_columns = [] if columns is None else [table.require_column(name, "compared") for name in columns]
    table, id_index, id_label = _resolve_id_column(table, id, requested_columns)
    data_columns = [column for column, name in enumerate(table.names) if column != id_index and name]
    if len({table.names[column] for column in data_columns}) < len(data_columns):
        raise table.make_error(f"the columns need distinct names, not {format_items(table.names, max_count=20)}")
    if id_index in requested_columns:
        raise table.make_error(f"{table.names[id_index]!r} holds the ids, so it can't be compared too")
    _reject_total_row(table, id_index)
    nodes, (node_indices,) = table.factorize_ids([id_index])
    if len(nodes) < table.row_count:  # read_unique_ids raises, and names the duplicate.
        read_unique_ids(
            table, id_index, "keep one row per id, name another column as id= (--id), or pass id=False (--no-id)"
        )
    order = np.argsort(node_indices)

    table = parse_list_columns(table, data_columns)
    table.map_columns(data_columns, lambda cells: cells.floats)  # Fills the caches in parallel.
    feature_columns = requested_columns or infer_feature_columns(table, data_columns)
    matrix, feature_names = _build_feature_matrix(table, id_index, feature_columns, Nodes(nodes.array[node_indices]))
    matrix = make_read_only(matrix[order])
    attribute_columns = {
        table.names[column] if table.has_header else f"column_{table.names[column]}": column
        for column in data_columns
        if not is_vector_column(table, column)
    }
    attributes, type_notes = table.read_attributes(attribute_columns)

    notes = table.notes + type_notes
    if not requested_columns:
        unused_names = [table.names[column] for column in data_columns if column not in feature_columns]
        examples = format_items(unused_names)
        notes += make_count_notes(
            "unused", len(unused_names), "column", "not compared, and kept as attributes", examples=examples
        )
    id_name = table.names[id_index]
    is_inferred_from_values = id is None and id_name and not is_id_name(id_name)
    if is_inferred_from_values:
        notes.append(Note(f"the ids are those of column {id_name!r}; id= (--id) names another"))
    feature_labels = [table.get_label(column) for column in feature_columns]
    return Points(nodes, matrix, feature_names, attributes.take(order), notes, feature_labels, id_label)


def _resolve_id_column(
    table: Table, id: IdColumn, feature_columns: Sequence[int]
) -> tuple[Table, int, str | int | bool | None]:
    """Return ``(table, id_index, id_label)``: the table, the index of its id column, and the ``id`` value to record.

    If ``id`` is False, the returned table has the row numbers appended as the id column. If ``id`` is None and no id
    column is inferred, it has the pandas index appended, or else the row numbers.
    """
    if id is False:
        return _append_id_column(table, np.arange(table.row_count)), len(table.names), False
    id_index = infer_point_id_column(table, feature_columns) if id is None else table.require_column(id, "id")
    if id_index is None:
        ids = np.arange(table.row_count) if table.index is None else table.index
        return _append_id_column(table, ids), len(table.names), None
    id_label = table.get_label(id_index) if table.names[id_index] else None
    return table, id_index, id_label


def _append_id_column(table: Table, ids: Array) -> Table:
    return replace(table, names=[*table.names, ""], columns=[*table.columns, ArrowColumn(to_arrow_numbers(ids))])


def _reject_total_row(table: Table, id_index: int) -> None:
    """Raise if the id of the last row is a word such as Total."""
    last_row = table.row_count - 1
    last_id = table.columns[id_index].get_value(last_row)
    if normalize_column_name(str(last_id)) in _TOTAL_ROW_LABELS:
        raise table.make_error(f"the row {last_id!r} looks like the total of the others; delete it", last_row)


def _build_feature_matrix(table: Table, id_index: int, columns: list[int], ids: Nodes) -> tuple[Array, list[str]]:
    """Return the matrix of ``columns`` and a name for each matrix column. ``ids`` names the rows in errors.

    A boolean column is encoded as 0 or 1, and other text one-hot. A column of vectors is itself the matrix, and gives
    no names. Raise `FileError` if it is not the only one of ``columns``, or if a column has too many categories.
    """
    vector_columns = [column for column in columns if is_vector_column(table, column)]
    if vector_columns:
        if len(columns) > 1:
            name = table.names[vector_columns[0]]
            raise table.make_error(f"{name!r} holds whole vectors; name it alone as columns= (--columns)")
        vectors, codes = table.columns[vector_columns[0]].dictionary_encoding
        return validate_feature_matrix(ids, [vectors[code] for code in codes.tolist()]), []

    encoding: Encoding = {
        table.names[column]: ["true"] if is_boolean_column(table, column) else infer_categories(table, column)
        for column in columns
    }
    feature_names = []
    for name, categories in encoding.items():
        if not categories:
            feature_names.append(name)
            continue
        if len(categories) > max(table.row_count // 2, _MIN_CATEGORY_LIMIT):
            raise table.make_error(
                f"column {name!r} holds {len(categories):,} different texts, such as {categories[0]!r}, so they are "
                "not categories; if they are amounts, save them as plain numbers"
            )
        feature_names += [f"{name} = {category}" for category in categories]
    matrix, _ = encode_features(table, id_index, encoding)
    return matrix, feature_names
