"""Read and write Parquet. A graph is a table of edges, with its direction and isolated nodes in the file's metadata."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import IO, Any

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.edge_table.export import export_edges_for_table
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.io.formats.construction import describe_construction, note_construction
from fiedler.io.formats.edge_list import find_isolated_nodes, format_table_ids
from fiedler.io.formats.json_values import convert_json_ids, parse_json
from fiedler.io.formats.lines import describe_lost_attributes
from fiedler.io.formats.parquet_files import read_arrow
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.io.tables.columns import ArrowColumn
from fiedler.io.tables.frames import LabelledColumns, make_indexed_table
from fiedler.io.tables.graph import TABLE_OPTIONS, frame_to_graph
from fiedler.io.tables.node_join import append_isolated_nodes
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array, EncodedColumn, to_object_array
from fiedler.runtime.errors import FileError, InputError, format_count

_PRINTS_AS_PYTHON = {b"fiedler.text": b"python"}
"""Marks a field whose text is what Python prints for its values: ``5.0``, ``10.50`` or ``2026-03-01 10:00:00``."""
_EXACT_INTEGER_LIMITS = {frozenset([int]): 2**63, frozenset([int, float]): 2**53}
"""The exclusive bound on the magnitude of exactly stored integers, by the Python types in a column."""


def convert_arrow_table(name: str, frame: Any, *, keyed: bool = False) -> Table:
    """Convert the Arrow table ``frame`` to a `Table` called ``name``, or raise if its pandas metadata is damaged.

    If pandas wrote it, its index levels are the first columns. A single unnamed index is kept only if it repeats the
    column labels, or if ``keyed`` and it is not integers.
    """
    columns: LabelledColumns = []
    for field, array in zip(frame.schema, frame.columns, strict=True):
        cells = ArrowColumn(array)
        cells.prints_as_python = field.metadata == _PRINTS_AS_PYTHON
        columns.append((field.name, cells))
    try:
        columns, index_levels = _apply_pandas_metadata(frame, columns)
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise FileError(f"{name}: its pandas metadata is damaged") from None
    return make_indexed_table(name, columns, index_levels, frame.num_rows, lambda row: f"row {row + 1}", keyed=keyed)


def _apply_pandas_metadata(frame: Any, columns: LabelledColumns) -> tuple[LabelledColumns, LabelledColumns]:
    """Split ``columns`` into data columns and index levels, as the pandas metadata of ``frame`` describes them."""
    metadata = frame.schema.pandas_metadata or {}
    name_by_field = {column["field_name"]: column["name"] for column in metadata.get("columns", ())}
    index_levels: LabelledColumns = []
    for level in metadata.get("index_columns", ()):
        if isinstance(level, str):
            index_levels += [(name_by_field[level], cells) for label, cells in columns if label == level]
            columns = [(label, cells) for label, cells in columns if label != level]
            continue
        range_index = range(level["start"], level["stop"], level["step"])
        if len(range_index) == frame.num_rows:
            numbers = to_arrow_numbers(np.arange(range_index.start, range_index.stop, range_index.step))
            index_levels.append((level["name"], ArrowColumn(numbers)))
    if [index["numpy_type"] for index in metadata.get("column_indexes", ())] == ["int64"]:
        columns = [(int(label), cells) for label, cells in columns]
    return columns, index_levels


def read_parquet(source: Source, options: ReadOptions) -> Graph:
    """Read a Parquet file with one edge per row."""
    frame = read_arrow(source)
    declared, isolated = read_graph_metadata(source.name, frame.schema)
    graph = frame_to_graph(partial(convert_arrow_table, source.name, frame), options, declared)
    graph = note_construction(graph, (frame.schema.metadata or {}).get(b"fiedler", b""))
    return append_isolated_nodes(graph, isolated) if len(isolated) else graph


def read_graph_metadata(name: str, schema: Any) -> tuple[bool | None, Array]:
    """Return ``(directed, isolated node ids)`` from the fiedler metadata of the Arrow ``schema``.

    ``directed`` is None if it is not stored. Raises a `FileError` about the file ``name`` if the metadata is damaged.
    """
    source = Source(name, (schema.metadata or {}).get(b"fiedler", b"{}"))
    metadata = parse_json(source)
    isolated_ids = metadata.get("isolated", []) if isinstance(metadata, dict) else None
    if not isinstance(isolated_ids, list):
        raise source.error("its fiedler metadata is damaged")
    directed = bool(metadata["directed"]) if "directed" in metadata else None
    return directed, to_id_array(convert_json_ids(source, isolated_ids))


def write_table(columns: Mapping[str, Any], file: IO[bytes], metadata: Any) -> None:
    """Write ``columns`` to ``file`` as Parquet, with ``metadata`` as JSON under the schema key ``fiedler``.

    Each column is a numpy array, an Arrow array or an `EncodedColumn`.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    fields = []
    arrays = []
    for name, column in columns.items():
        values = column.values if isinstance(column, EncodedColumn) else column
        array = _to_arrow_array(values) if isinstance(values, np.ndarray) else values
        field_metadata = _PRINTS_AS_PYTHON if _holds_printable_objects(values) else None
        fields.append(pa.field(name, array.type, metadata=field_metadata))
        arrays.append(array.take(to_arrow_numbers(column.codes)) if isinstance(column, EncodedColumn) else array)
    table = pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata={"fiedler": json.dumps(metadata)}))
    non_text_names = [field.name for field in table.schema if field.type != pa.large_string()]
    # Only a dictionary page stores the order of the categories.
    categorical_names = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    pq.write_table(table, file, use_dictionary=categorical_names or False, write_statistics=non_text_names)


def _holds_printable_objects(values: Any) -> bool:
    """Return whether ``values`` is an object array of one type, apart from None: float, Decimal or datetime."""
    if not isinstance(values, np.ndarray) or values.dtype != object:
        return False
    return set(map(type, values)) - {type(None)} in ({float}, {Decimal}, {datetime})


def _to_arrow_array(column: Array) -> Any:
    """Convert ``column`` to an Arrow array. Objects keep their type if Arrow stores it exactly, or else become text.

    Raises `InputError` if a string can't be encoded as UTF-8.
    """
    import pyarrow as pa

    if column.dtype.kind in "iuf":
        return to_arrow_numbers(column)
    if column.dtype.kind == "M":
        return pa.array(column)
    values = column.tolist()
    value_types = frozenset(map(type, values)) - {type(None)}
    has_arrow_type = set(value_types) in ({bool}, {float}, {Decimal}, {timedelta}, {date}, {datetime})
    limit = _EXACT_INTEGER_LIMITS.get(value_types)
    has_exact_integers = limit is not None and all(abs(value or 0) < limit for value in values)
    try:
        if has_arrow_type or has_exact_integers:
            return pa.array(values)
        if value_types != {str}:
            values = [None if value is None else str(value) for value in values]
        return pa.array(values, pa.large_string())
    except UnicodeEncodeError:
        raise InputError("an id or a value is not text that UTF-8 can hold; write JSON") from None


def _preserve_arrow_type(values: Array, category_order: Sequence[Any] | None) -> Any:
    """Return ``values`` as an Arrow array if they are lists, arrays, dicts or bytes, or have a ``category_order``.

    Other ``values``, and those that Arrow can't convert, are returned unchanged.
    """
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError):  # Values of mixed types become text.
        if category_order is not None:
            index_by_category = {category: index for index, category in enumerate(category_order)}
            indices = pa.array(list(map(index_by_category.get, values)), pa.int32())
            return pa.DictionaryArray.from_arrays(indices, pa.array(category_order), ordered=True)
        value_types = set(map(type, values)) - {type(None)}
        has_struct_fields = value_types == {dict} and any(values)
        if has_struct_fields or value_types in ({list}, {np.ndarray}, {bytes}):
            return pa.array(values.tolist())
    return values


def write_parquet(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as an edge table, and return notes on the data that was lost."""
    nodes = graph.nodes if graph.nodes.are_integers else Nodes(to_object_array(format_table_ids(graph)))
    (sources, targets, weights), edge_data, notes = export_edges_for_table(graph)
    ids = _to_arrow_array(nodes.array)
    isolated = nodes[find_isolated_nodes(graph)]
    columns = {"source": ids.take(to_arrow_numbers(sources)), "target": ids.take(to_arrow_numbers(targets))}
    metadata: dict[str, Any] = describe_construction(graph)
    metadata |= {"directed": graph.directed, "isolated": isolated}
    attributes = graph.stored_edge_table.columns if graph.stored_edge_table else {}
    for name, values in edge_data.items():
        has_objects = isinstance(values, np.ndarray) and values.dtype == object
        if name in attributes and has_objects:
            edge_data[name] = _preserve_arrow_type(values, attributes[name].category_order)
    if weights is not None:
        columns["weight"] = weights
    write_table(columns | edge_data, file, metadata)
    notes += describe_lost_attributes(graph, "an edge table", None)
    if isolated:
        notes.append(f"other programs won't see the {format_count(len(isolated), 'isolated node')}; GraphML shows them")
    return notes


FORMAT = Format(
    "parquet",
    extensions=[".parquet", ".pq"],
    read=read_parquet,
    write=write_parquet,
    write_table=write_table,
    options=TABLE_OPTIONS,
    signature=rb"PAR1\x15",
)
