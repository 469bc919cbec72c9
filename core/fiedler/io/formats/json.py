"""The JSON format: its writers for result tables and for graphs in networkx's node-link form. Ids keep their types."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

import numpy as np

from fiedler.contract.format import Format
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import columns_to_records
from fiedler.io.formats.construction import describe_construction
from fiedler.io.formats.document import (
    make_edge_id_column,
    prepare_node_attributes,
)
from fiedler.io.formats.json_reader import NON_ATTRIBUTE_KEYS, read_json
from fiedler.io.formats.json_values import Record, to_json_value, to_row_dicts
from fiedler.io.formats.lines import format_date_columns, make_edge_columns, to_arrow_strings, write_lines, write_rows
from fiedler.runtime.arrays import Array, EncodedColumn, to_object_array


def write_table(columns: Mapping[str, Array], file: IO[bytes], metadata: Mapping[str, Any]) -> None:
    """Write an object with the keys of ``metadata``, and the rows of ``columns`` under ``rows``."""
    opening = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in metadata.items())
    write_lines(file, [f'{{{opening}"rows": ['])
    rows = [_format_row(row) for row in to_row_dicts(columns)]
    write_rows(file, "  ", rows, _make_line_endings(len(rows)))
    write_lines(file, ["]}"])


def _format_row(row: Record) -> str:
    """Return ``row`` as a JSON object, in which a Decimal is a number that keeps its trailing zeros."""
    if Decimal not in map(type, row.values()):
        return json.dumps(to_json_value(row))
    members = []
    for name, value in row.items():
        is_decimal = isinstance(value, Decimal) and value.is_finite()
        members.append(f"{json.dumps(name)}: {value if is_decimal else json.dumps(to_json_value(value))}")
    return "{" + ", ".join(members) + "}"


def _make_line_endings(row_count: int) -> EncodedColumn:
    """Return the line ending of each row, which includes a comma except in the last row."""
    is_last = np.arange(row_count) == row_count - 1
    return EncodedColumn([",\n", "\n"], is_last.view(np.uint8))


def _format_object_tails(columns: Mapping[str, Array], row_count: int) -> list[str]:
    """Return, for each row, its attributes in ``columns`` and the closing brace of its object."""
    return [
        ", " + json.dumps(to_json_value(record))[1:] if record else "}"
        for record in columns_to_records(columns, row_count)
    ]


def write_json(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` in node-link form, and return notes on the attributes that were renamed."""
    reserved_names = {*NON_ATTRIBUTE_KEYS, "attributes"}
    has_id_attribute = graph.stored_edge_table and "id" in graph.stored_edge_table.columns
    if has_id_attribute and make_edge_id_column(graph.edge_data["id"].tolist()):
        reserved_names.remove("id")
    edges, edge_data, notes = export_edges(graph, reserved_names)
    node_columns = {
        name: to_object_array(values) for name, values in prepare_node_attributes(graph, ("id",), notes).items()
    }
    if graph.nodes.are_integers:
        ids = to_arrow_strings(graph.nodes.array)
    else:
        ids = to_arrow_strings([json.dumps(to_json_value(node)) for node in graph.nodes])
    row_count = len(edges.sources)

    header = {
        "directed": graph.directed,
        "multigraph": row_count > graph.n_edges,
        "graph": describe_construction(graph),
    }
    write_lines(file, [json.dumps(header).removesuffix("}") + ', "nodes": ['])
    write_rows(
        file, '  {"id": ', ids, _format_object_tails(node_columns, graph.n_nodes), _make_line_endings(graph.n_nodes)
    )
    write_lines(file, ['], "edges": ['])
    sources, targets, weights = make_edge_columns(edges, ids)
    fields: list[Any] = ['  {"source": ', sources, ', "target": ', targets]
    if weights is not None:
        fields += [', "weight": ', weights]
    tails = _format_object_tails(format_date_columns(edge_data), row_count) if edge_data else "}"
    write_rows(file, *fields, tails, _make_line_endings(row_count))
    write_lines(file, ["]}"])
    return notes


FORMAT = Format(
    "json",
    extensions=[".json", ".cyjs"],
    read=read_json,
    write=write_json,
    write_table=write_table,
    holds_attributes=True,
    signature=rb'(\[\s*)?\{\s*"',
)
