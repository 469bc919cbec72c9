"""Write graphs and results with the registered formats."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from fiedler.contract.format import Format
from fiedler.graph.bipartite import BipartiteId
from fiedler.graph.edge_table.columns import make_unique_name
from fiedler.graph.graph import Graph, replace_graph_fields
from fiedler.graph.nodes import Nodes
from fiedler.graph.result import Result
from fiedler.io.files import Location, get_extension, get_location_name, open_atomic_output
from fiedler.io.reading import Converters, find_format_by_extension, get_format
from fiedler.io.result_record import make_record
from fiedler.io.tables.frames import frame_to_table
from fiedler.io.tables.id_text import format_ids
from fiedler.results.probabilities import match_probability_columns
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.paths import reject_input_as_output
from fiedler.runtime.tabular import ColumnTable, Tabular

OutputKind: TypeAlias = Literal["a graph", "a result", "a table"]
"""The kind of object to write. A result about nodes can be written as a table or as attributes of its graph."""


def resolve_output_format(
    catalog: Converters, location: Location, format_name: str | None, kind: OutputKind = "a graph"
) -> Format:
    """Return the format that writes an object of ``kind`` to ``location``, or raise `InputError` if there is none.

    If ``format_name`` is None, a stream gets CSV and a file gets the format of its extension. Nothing is written, so a
    caller can validate its output before it starts computing.
    """
    target = get_location_name(location)
    extension = get_extension(target)
    is_stream = target == "-" or target.startswith(("/dev/", "the stream"))
    if format_name is None and is_stream:
        format_name = "csv"
    file_format = (
        find_format_by_extension(catalog, extension) if format_name is None else get_format(catalog, format_name)
    )
    is_excel = file_format is not None and file_format.name == "excel"
    if is_excel and extension in (".xls", ".xlsm"):
        raise InputError(f"a workbook is written only as .xlsx, so {target} needs that extension")
    if file_format is None or not _can_write(file_format, kind):
        alternatives = [format for format in catalog.formats.values() if _can_write(format, kind) and format.extensions]
        extensions = ", ".join(next(iter(format.extensions)) for format in alternatives)
        raise InputError(f"can't write {kind} as {format_name or extension or target!r}; use one of {extensions}")
    return file_format


def _can_write(file_format: Format, kind: OutputKind) -> bool:
    """Return whether ``file_format`` can write ``kind``. A result needs a table writer or node attributes."""
    if kind == "a graph":
        return bool(file_format.write)
    if file_format.write_table:
        return True
    writes_node_attributes = bool(file_format.write) and file_format.holds_attributes
    return kind == "a result" and writes_node_attributes


def convert_frame_to_table(catalog: Converters, frame: Any, location: Location, format_name: str | None) -> Tabular:
    """Convert the dataframe ``frame`` to a table to write, or raise if it could be an edge list.

    It is no edge list if it has a column ``node`` or ``community``, or if the output format can't store a graph.
    """
    table = frame_to_table(frame)
    has_result_column = not {"community", "node"}.isdisjoint(table.names)
    if not has_result_column and resolve_output_format(catalog, location, format_name, "a result").write:
        raise InputError(
            "a dataframe could be edges or any other table; write fd.as_graph(frame), or the result that it "
            "came from, or use its own write_csv or to_csv"
        )
    return ColumnTable({label: table.read_typed_values(index) for index, label in enumerate(table.names)})


def write_graph_or_result(
    catalog: Converters,
    obj: Graph | Tabular,
    location: Location,
    format_name: str | None,
    carry: bool | Sequence[str],
    options: dict[str, Any],
) -> list[str]:
    """Write ``obj`` to ``location`` atomically, and return notes on the data that the format could not store.

    A result is written as a table if the format has tables, and otherwise as node attributes of its graph. ``carry``
    selects the input attributes to write with a result, and ``options`` are the format's options. Raise an error if
    ``location`` is an input of ``obj``, or if a result without edges is to be written as a graph.
    """
    file_format = resolve_output_format(catalog, location, format_name, _get_output_kind(obj))
    format_arguments = file_format.make_option_arguments(options)
    reject_input_as_output(location, list_input_paths(obj))
    if isinstance(obj, Tabular) and file_format.write_table:
        columns = append_carried_columns(obj, carry)
        nodes = getattr(obj, "nodes", None)
        if file_format.name != "json" and isinstance(nodes, Nodes):
            format_ids(nodes)  # Raises if two ids have the same text.
        record = make_record(obj, is_updatable=file_format.name in ("json", "parquet"))
        with open_atomic_output(location) as file:
            return list(file_format.write_table(columns, file, record, *format_arguments) or ())
    if isinstance(obj, Result) and obj.graph.state.is_detached:
        raise InputError(
            f"this result has no edges to write as {file_format.name}; write a table, such as Parquet or CSV"
        )
    notes = []
    if getattr(obj, "around", None) is not None:
        notes.append(f"{file_format.name} doesn't hold the node that each community is around; a table does")
    graph = _attach_result(obj, carry) if isinstance(obj, Result) else obj
    assert file_format.write is not None
    with open_atomic_output(location) as file:
        return [*notes, *(file_format.write(graph, file, *format_arguments) or ())]


def _get_output_kind(obj: Graph | Tabular) -> OutputKind:
    if isinstance(obj, Graph):
        return "a graph"
    return "a result" if isinstance(obj, Result) else "a table"


def list_input_paths(obj: Graph | Tabular) -> list[Path]:
    """Return the files and directories that were read to make ``obj``."""
    if isinstance(obj, Graph):
        return list(obj.origin.input_paths)
    graph_paths = obj.graph.origin.input_paths if isinstance(obj, Result) else ()
    return [*obj.input_paths, *graph_paths]


def list_attribute_names(graph: Graph) -> list[str]:
    """Return the names of the node attributes of ``graph``, followed by those of its stored edge attributes."""
    return [*graph.node_data, *(graph.stored_edge_table.columns if graph.stored_edge_table else ())]


def _attach_result(result: Result, carry: bool | Sequence[str]) -> Graph:
    """Return the graph of ``result`` with the result as node attributes.

    Its other node and edge attributes are kept only if ``carry`` selects them, except ``side`` for bipartite ids.
    """
    graph = result.graph
    names = set(resolve_carried_names(list_attribute_names(graph), carry))
    edge_table = graph.stored_edge_table
    if edge_table is not None:
        edge_columns = {name: column for name, column in edge_table.columns.items() if name in names}
        edge_table = replace(edge_table, columns=edge_columns) if edge_columns else None
    if graph.n_nodes and isinstance(graph.nodes[0], BipartiteId):
        names.add("side")  # It is a part of each id.
    carried_columns = {name: column for name, column in graph.node_data.items() if name in names}
    return replace_graph_fields(
        graph, node_data=_merge_columns(result.node_attributes(), carried_columns), edge_table=edge_table
    )


def append_carried_columns(
    result: Tabular, carry: bool | Sequence[str], columns: dict[str, Array] | None = None
) -> dict[str, Array]:
    """Return ``columns``, by default those of ``result``, followed by the node attributes that ``carry`` selects.

    Raise `InputError` if ``carry`` names an unknown attribute, or is truthy and ``result`` is not a `Result` with a
    ``node`` column.
    """
    columns = columns or result.columns()
    if not carry:
        return columns
    if not isinstance(result, Result) or "node" not in columns:
        raise InputError(
            "carry= needs a result with a row for each node; to any other table, join the attributes first"
        )
    attributes = result.graph.attributes
    rows = np.s_[:] if columns["node"] is result.nodes.array else result.nodes.find(columns["node"])
    carried_columns = {
        name: attributes.get_table_output(name)[rows] for name in resolve_carried_names(attributes, carry)
    }
    return _merge_columns(columns, carried_columns)


def resolve_carried_names(available: Collection[str], carry: bool | Sequence[str]) -> list[str]:
    """Return the attribute names that ``carry`` selects: all of ``available`` for True, and none for False.

    Otherwise ``carry`` is one name or several. Raise `InputError` if one is not in ``available``.
    """
    if carry is True:
        return list(available)
    names = [carry] if isinstance(carry, str) else list(carry or ())
    for name in names:
        if name not in available:
            raise InputError(format_unknown_name("node attribute", name, available))
    return names


def _merge_columns(result_columns: dict[str, Array], input_columns: dict[str, Array]) -> dict[str, Array]:
    """Return ``result_columns`` followed by ``input_columns``, in which a conflicting name becomes ``name_input``.

    The probabilities of an input column ``community`` are renamed with it.
    """
    used_names = set(result_columns)
    if "community" in result_columns and {"community", "probability"} <= input_columns.keys():
        stale_names = {*match_probability_columns(input_columns, input_columns["community"])}
        stale_names |= input_columns.keys() & {"probabilities"}
        if stale_names:
            used_names |= {*stale_names, "probability"}
    columns = dict(result_columns)
    for name, column in input_columns.items():
        output_name = make_unique_name(name, used_names)
        used_names.add(output_name)
        columns[output_name] = column
    return columns
