"""Read the weights and the attributes of an edge table, from its columns or from a column of dicts."""

import ast
import re
from functools import partial

from fiedler.contract.format import ReadOptions
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.columns import EdgeColumn, build_edge_columns
from fiedler.graph.edge_table.rows import EdgeTable, build_table_from_attributes
from fiedler.graph.node_attributes import records_to_columns
from fiedler.graph.weights import choose_weight, validate_weights
from fiedler.io.inference.cell_types import get_printable_edge_values
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.notes import Note

ATTRIBUTE_DICT_COLUMN = 2
"""The column of the dict in ``a b {'weight': 2}``."""
_NUMPY_SCALAR_CALL = re.compile(r"\bnp\.\w+\(")


def read_attribute_columns(table: Table, edges: Edges, weight_column: int | None, used_columns: list[int]) -> EdgeTable:
    """Return ``edges`` with their weights, and with each column that is not in ``used_columns`` as an attribute.

    The first two ``used_columns`` are the endpoints. An empty column is dropped if it has no name, or if it is called
    ``weight`` and the edges are unweighted.
    """
    droppable_names = ("", "weight") if weight_column is None else ("",)
    attribute_indices = [
        index
        for index, name in enumerate(table.names)
        if index not in used_columns and not (name in droppable_names and _is_empty_column(table, index))
    ]
    names = [_get_attribute_name(table, index) for index in attribute_indices]
    if weight_column is not None:
        has_weight_name = table.has_header or table.names[weight_column] in table.partition_names
        if not has_weight_name:
            names[attribute_indices.index(weight_column)] = "weight"
    columns = build_edge_columns(
        (name, _make_edge_column(table.detach_column(index)))
        for name, index in zip(names, attribute_indices, strict=True)
    )
    weight_name = None
    if weight_column is not None:
        edges = edges._replace(weights=table.read_finite_numbers(weight_column, "weight"))
        weight_name = list(columns)[attribute_indices.index(weight_column)]
    return EdgeTable(
        edges, columns, weight_name, endpoint_names=(table.names[used_columns[0]], table.names[used_columns[1]])
    )


def note_renamed_columns(table: Table, edge_rows: EdgeTable) -> list[Note]:
    """Return a note for each attribute ``source`` or ``target`` of ``table`` that was renamed in ``edge_rows``."""
    new_names = edge_rows.columns.keys() - set(table.names)
    return [
        Note(f"the column {name!r} is called '{name}_input', since the ends need its name")
        for name in ("source", "target")
        if f"{name}_input" in new_names
    ]


def _is_empty_column(table: Table, column: int) -> bool:
    return not table.sample_values(column) and table.columns[column].dictionary_encoding[0] == [None]


def _get_attribute_name(table: Table, column: int) -> str:
    """Return the name of ``column``, or ``column_<1-based index>`` if neither a header nor a partition names it."""
    name = table.names[column]
    has_name = (table.has_header and name) or name in table.partition_names
    return name if has_name else f"column_{column + 1}"


def _make_edge_column(table: Table) -> EdgeColumn:
    """Return the only column of ``table`` as an edge attribute that is parsed on first use."""
    cells = table.columns[0]
    load_printable = partial(get_printable_edge_values, cells, table.decimal)
    return EdgeColumn(
        table.names[0], partial(_load_attribute, table), load_printable, cells.category_order, table.decimal
    )


def _load_attribute(table: Table) -> Array:
    """Return the values of the first column of ``table``: its native floats or dates, or else with an inferred type."""
    native_values = table.columns[0].native_values
    return table.read_typed_values(0) if native_values is None else native_values


def has_attribute_dicts(table: Table) -> bool:
    """Return whether the third and last column holds dicts, as networkx's ``write_edgelist`` writes them."""
    if table.has_header or len(table.names) != ATTRIBUTE_DICT_COLUMN + 1:
        return False
    return str(table.columns[ATTRIBUTE_DICT_COLUMN].get_value(0)).startswith("{")


def read_attribute_dicts(table: Table, edges: Edges, options: ReadOptions, notes: list[Note]) -> EdgeTable:
    """Return ``edges`` with the weights and attributes in the dict column of ``table``. May append to ``notes``.

    Raises if a cell is not a dict literal, or if a weight is invalid.
    """
    cells, codes = table.columns[ATTRIBUTE_DICT_COLUMN].dictionary_encoding
    records = []
    for code, cell in enumerate(cells):
        try:
            record = ast.literal_eval(_NUMPY_SCALAR_CALL.sub("(", cell)) if isinstance(cell, str) else cell
            records.append(dict(record))
        except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            raise table.make_error(f"{cell!r:.60} is not a dict of attributes", (codes == code).argmax()) from None
    columns = {name: to_object_array(values)[codes].tolist() for name, values in records_to_columns(records).items()}
    edge_rows = build_table_from_attributes(edges, columns, choose_weight(options.weight, columns), notes)
    if edge_rows.edges.weights is not None:
        validate_weights(edge_rows.edges.weights, lambda row: f"{table.name} {table.describe_row(row)}")
    return edge_rows
