"""Encode a table of node features as a matrix: numeric columns unchanged, and categorical ones one-hot."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from fiedler.graph.node_attributes import to_column
from fiedler.graph.nodes import Nodes
from fiedler.graph.validation import validate_sparse_matrix
from fiedler.io.tables.columns import ObjectColumn
from fiedler.io.tables.table import Table
from fiedler.results.model import Encoding
from fiedler.runtime.arrays import Array, make_read_only, tensor_to_array, to_object_array
from fiedler.runtime.errors import InputError, format_count, format_items
from fiedler.runtime.limits import require_memory

_MAX_CATEGORY_COUNT = 1000
# A column is numeric if more than this fraction of its non-empty cells are numbers.
_MIN_NUMERIC_FRACTION = 0.5
_MAX_EXAMPLE_COUNT = 6
_BYTES_PER_ENTRY = 8


def encode_features(table: Table, id_index: int, encoding: Encoding | None) -> tuple[Array, Encoding]:
    """Return the feature matrix of every named column of ``table`` except ``id_index``, and its encoding.

    An encoding maps each column name to its one-hot categories, or to None if it is numeric. With an existing
    ``encoding``, only its columns are used, and an unseen category is encoded as all zeros. Raises for duplicate names,
    missing values and invalid numbers.
    """
    named_columns = [(name, column) for column, name in enumerate(table.names) if column != id_index and name]
    column_by_name = dict(named_columns)
    if len(column_by_name) < len(named_columns):
        raise table.make_error(f"the features need distinct names, not {format_items(table.names, max_count=20)}")
    if encoding is None:
        encoding = {name: infer_categories(table, column) for name, column in column_by_name.items()}
    width = sum(map(_count_encoded_columns, encoding.values()))
    required_bytes = _BYTES_PER_ENTRY * width * table.row_count
    require_memory(required_bytes, f"{width:,} features", "leave out columns with many categories")

    matrix = np.zeros((table.row_count, width))
    offset = 0
    for name, categories in encoding.items():
        column = column_by_name[name] if name in column_by_name else table.require_column(name, "feature")
        _require_no_missing_values(table, id_index, column)
        if categories is None:
            matrix[:, offset] = table.read_finite_numbers(column, f"feature {name!r}")
        else:
            values, codes = table.columns[column].dictionary_encoding
            index_by_category = {category: index for index, category in enumerate(categories)}
            indices = np.array([index_by_category.get(_to_category(value), -1) for value in values], np.int64)[codes]
            matrix[indices >= 0, offset + indices[indices >= 0]] = 1
        offset += _count_encoded_columns(categories)
    return matrix, encoding


def _count_encoded_columns(categories: list[str] | None) -> int:
    """Return the number of matrix columns for a feature with ``categories``, which is None for a numeric one."""
    return len(categories) if categories else 1


def _to_category(value: Any) -> str:
    """Return ``value`` as text, with booleans in lower case, since files spell them in several ways."""
    text = str(value)
    return text.lower() if text.lower() in ("true", "false") else text


def is_numeric_column(table: Table, column: int) -> bool:
    """Return whether ``column`` is neither categorical nor boolean, and over half its non-empty cells are numbers."""
    cells = table.columns[column]
    if cells.is_categorical:
        return False
    if cells.floats is not None:
        return True
    values, codes = cells.dictionary_encoding
    if {_to_category(value) for value in values if value is not None} <= {"true", "false"}:
        return False
    is_present = np.array([value is not None for value in values], bool)[codes]
    return bool(np.isfinite(table.read_numbers(column)[is_present]).mean() > _MIN_NUMERIC_FRACTION)


def infer_categories(table: Table, column: int) -> list[str] | None:
    """Return the sorted categories of ``column``, or None if it is numeric or empty. Raise if there are over 1,000."""
    if is_numeric_column(table, column):
        return None
    categories = sorted(
        {_to_category(value) for value in table.columns[column].dictionary_encoding[0] if value is not None}
    )
    if len(categories) > _MAX_CATEGORY_COUNT:
        raise table.make_error(
            f"the feature {table.names[column]!r} has {len(categories):,} different texts; leave it out"
        )
    return categories or None


def _require_no_missing_values(table: Table, id_index: int, column: int) -> None:
    """Raise if ``column`` has an empty or NaN cell. The error lists the rows' ids from the column ``id_index``."""
    cells = table.columns[column]
    if cells.floats is None:
        missing_rows = cells.find_rows(lambda value: value is None)
    else:
        missing_rows = np.flatnonzero(np.isnan(cells.floats))
    if len(missing_rows):
        ids = format_items(table.columns[id_index].get_value(row) for row in missing_rows[:_MAX_EXAMPLE_COUNT].tolist())
        problem = f"the feature {table.names[column]!r} is missing for {format_count(len(missing_rows), 'node')}"
        raise table.make_error(f"{problem}: {ids}", missing_rows[0])


def make_node_table(name: str, nodes: Nodes, columns: Mapping[str, Any]) -> Table:
    """Return a table of the ids of ``nodes`` followed by ``columns``, whose values are in node order."""
    arrays = (nodes.array, *map(to_column, columns.values()))
    table_columns = [ObjectColumn(to_object_array(array.tolist())) for array in arrays]
    id_name = "" if "id" in columns else "id"
    return Table(name, [id_name, *columns], table_columns, len(nodes), lambda row: f"at {nodes[row]!r}")


def validate_feature_matrix(nodes: Nodes, features: Any) -> Any:
    """Return ``features`` as a read-only dense or a CSR float matrix, or raise unless its entries are finite reals.

    A vector becomes one column. The dtype is float64 unless it was float32. ``nodes`` names the rows in error messages.
    """
    sparse: Any = sys.modules.get("scipy.sparse")
    is_sparse = sparse is not None and sparse.issparse(features)
    if is_sparse:
        validate_sparse_matrix(features)
    features = tensor_to_array(features)
    try:
        if np.ma.is_masked(features):
            features = features.astype(np.float64).filled(np.nan)
        matrix: Any = sparse.csr_array(features) if is_sparse else np.asarray(features)
        if matrix.dtype.kind == "c":
            raise TypeError("they are complex")
        dtype = np.float32 if matrix.dtype == np.float32 else np.float64
        matrix = matrix.astype(dtype, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"features should be rows of real numbers, all of one length: {error}") from None
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"features should have a row for each node and at least one column, not shape {matrix.shape}")
    is_finite = np.isfinite(matrix.data if is_sparse else matrix)
    if not is_finite.all():
        entry = int(is_finite.argmin())
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1 if is_sparse else entry // matrix.shape[1]
        raise InputError(f"node {nodes[int(row)]!r} has a missing or infinite feature; fill it in")
    return matrix if is_sparse else make_read_only(matrix)
