"""Convert any input to a `Graph` with the registered backends and formats."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel

from fiedler.backends.matrix import from_matrix
from fiedler.contract.backend import Backend
from fiedler.contract.format import COMMON_OPTIONS, Format, ReadOptions, Source
from fiedler.graph.graph import Graph, replace_graph_fields
from fiedler.graph.layers import Layers
from fiedler.graph.weights import choose_weight
from fiedler.io.datasets.discovery import discover_dataset
from fiedler.io.datasets.in_memory import read_parquet_dataset, read_text_dataset
from fiedler.io.files import Location, get_extension, get_location_name, load_source, resolve_input_directory
from fiedler.io.formats.construction import note_construction
from fiedler.io.formats.edge_list import TEXT_OPTIONS
from fiedler.io.formats.pajek import has_pajek_sections
from fiedler.io.formats.shards import is_shard_set, read_shards
from fiedler.io.formats.unsupported import reject_unsupported_format
from fiedler.io.node_tables import make_row_nodes, open_node_table
from fiedler.io.read_request import ReadRequest, list_set_options, record_read
from fiedler.io.tables.containers import container_to_graph
from fiedler.io.tables.edge_lists import apply_direction
from fiedler.io.tables.frames import frame_to_table, is_frame
from fiedler.io.tables.graph import TABLE_OPTIONS, frame_to_graph, table_to_graph
from fiedler.io.tables.matrix import incidence_matrix_to_graph
from fiedler.io.tables.node_join import join_node_table
from fiedler.io.tables.records import is_cursor, read_cursor, read_records
from fiedler.runtime.errors import FileError, InputError, LimitError, PluginError, format_unknown_name
from fiedler.runtime.paths import get_recorded_inputs

TEXT_TABLE_FORMATS = ("csv", "tsv", "edgelist")
_FRAME_OPTIONS = ("weight", "directed", "repeats", *TABLE_OPTIONS)


class Converters(Protocol):
    """The part of a registry's catalog that readers and writers use."""

    @property
    def formats(self) -> Mapping[str, Format]: ...
    @property
    def backends(self) -> Mapping[str, Backend]: ...


def read_graph(catalog: Converters, location: Location, request: ReadRequest) -> Graph:
    """Read a file or a dataset directory. The request may have ``format``, and options that a format declares."""
    format_name = request.explicit_options.get("format")
    directory = resolve_input_directory(location)
    if directory is not None:
        graph, options = _read_directory(directory, get_location_name(location), request.remove_options(["format"]))
        return record_read(_apply_universal_options(graph, options), list_set_options(options))

    plugin_option_names = set[str]().union(
        *(file_format.custom_option_names for file_format in catalog.formats.values())
    )
    core_request = request.remove_options({"format", *plugin_option_names})
    encoding = ReadOptions(**{"encoding": request.get_option("encoding"), **core_request.explicit_options}).encoding
    source = load_source(location, encoding)
    extension = get_extension(source.name)
    if format_name is None and request.recorded.inferred.get("extension") == extension:
        format_name = request.recorded.options.get("format")
    file_format = detect_format(catalog, source) if format_name is None else get_format(catalog, format_name)
    description = f"{source.name}, which is read as {file_format.name}"
    options = core_request.resolve_options([*COMMON_OPTIONS, *file_format.options], description)
    format_arguments = request.resolve_format_options(file_format, plugin_option_names)

    graph = note_construction(_call_reader(file_format, source, options, format_arguments), source.data)
    if format_name is None:
        _reject_unconfirmed_format(graph, source, file_format)
    recorded_options = list_set_options(options) | _list_plain_options(format_arguments)
    graph = _apply_universal_options(graph, options)
    if format_name is None:
        return record_read(graph, recorded_options)
    return record_read(graph, recorded_options | {"format": file_format.name}, extension=extension)


def _call_reader(file_format: Format, source: Source, options: ReadOptions, arguments: list[BaseModel]) -> Graph:
    """Return the graph that the reader of ``file_format`` reads from ``source``, with ``arguments`` as extra options.

    An `InputError` that doesn't name the file is raised again with the name, as a `FileError` unless it is a
    `LimitError`. Also raises if the format has no reader, or the reader doesn't return a `Graph`.
    """
    if file_format.read is None:
        raise InputError(f"{source.name}: the format {file_format.name!r} can be written but not read")
    try:
        graph = file_format.read(source, options, *arguments)
    except InputError as error:
        if isinstance(error, FileError) or source.name in str(error):
            raise
        error_type = type(error) if isinstance(error, LimitError) else FileError
        raise error_type(f"{source.name}: {error}") from None
    return _require_graph(graph, f"the reader of the format {file_format.name!r}")


def _reject_unconfirmed_format(graph: Graph, source: Source, file_format: Format) -> None:
    """Raise if a file of an unknown extension reads as an edge list only after lines were skipped."""
    extension = get_extension(source.name)
    skip_notes = [note for note in graph.history if note.kind == "unexplained"]
    has_unknown_extension = bool(extension) and extension not in file_format.extensions
    if skip_notes and has_unknown_extension:
        raise source.error(
            f"no extension or signature shows what format {extension} is, and it reads as an "
            f"edge list only with {skip_notes[0]}; "
            'if that is right, pass format="edgelist" (--format)'
        )


def _list_plain_options(format_arguments: list[BaseModel]) -> dict[str, Any]:
    """Return, by name, the explicitly set fields of ``format_arguments`` that are str, int, float, bool or None."""
    values = {name: getattr(model, name) for model in format_arguments for name in model.model_fields_set}
    return {name: value for name, value in values.items() if isinstance(value, str | int | float | None)}


def _read_directory(directory: Path, name: str, request: ReadRequest) -> tuple[Graph, ReadOptions]:
    """Read the shard set or dataset in ``directory``, and return its graph and the options that applied."""
    if is_shard_set(directory):
        options = request.resolve_options(["weight", "directed"], "a set of shards")
        choose_weight(options.weight, [])
        return apply_direction(read_shards(directory), options.directed), options
    dataset = discover_dataset(directory, allows_gaps=bool(request.get_option("gaps")))
    if dataset.is_text:
        options = request.resolve_options([*COMMON_OPTIONS, *TABLE_OPTIONS, *TEXT_OPTIONS], "a directory of text files")
        return read_text_dataset(name, dataset, options), options
    options = request.resolve_options([*COMMON_OPTIONS, *TABLE_OPTIONS], "a directory of Parquet files")
    return read_parquet_dataset(name, dataset, options), options


def _require_graph(graph: object, plugin_description: str) -> Graph:
    """Return ``graph``, which a plugin returned, or raise if it is not a `Graph`."""
    if not isinstance(graph, Graph):
        raise PluginError(f"{plugin_description} returned {graph!r:.60}, where an fd.Graph was expected")
    return graph


def get_format(catalog: Converters, name: str) -> Format:
    """Return the format that has ``name`` as its name or as one of its extensions, or raise."""
    lowercase_name = str(name).lower()
    extension_format = find_format_by_extension(catalog, f".{lowercase_name.lstrip('.')}")
    file_format = catalog.formats.get(lowercase_name, extension_format)
    if not file_format:
        raise InputError(format_unknown_name("format", name, catalog.formats))
    return file_format


def find_format_by_extension(catalog: Converters, extension: str) -> Format | None:
    """Return the first registered format that has ``extension``, or None."""
    return next((format for format in catalog.formats.values() if extension in format.extensions), None)


def detect_format(catalog: Converters, source: Source) -> Format:
    """Detect the format of ``source`` from its extension, or from its signature if the extension is ambiguous.

    Files of any format are named ``.txt`` or ``.csv``, and both Pajek and Infomap use ``.net``. The fallback is
    ``edgelist``. Raises if the file is recognized as an unsupported format.
    """
    extension = get_extension(source.name)
    extension_format = find_format_by_extension(catalog, extension)
    if extension == ".net" and not has_pajek_sections(source):
        extension_format = None
    if extension_format and extension_format.name not in TEXT_TABLE_FORMATS:
        return extension_format
    signature_format = next(
        (format for format in catalog.formats.values() if format.matches_signature(source.data)), None
    )
    reject_unsupported_format(source, extension, has_known_signature=signature_format is not None)
    return signature_format or extension_format or catalog.formats["edgelist"]


def to_graph(catalog: Converters, obj: Any, nodes: Any, request: ReadRequest) -> Graph:
    """Convert ``obj``, a path or an in-memory graph input, to a `Graph`. Raise `InputError` if it is `Layers`.

    ``nodes`` is None, a table of node attributes, or for a square matrix the ids of its rows.
    """
    if isinstance(obj, Layers):
        raise InputError("this needs a single graph, not Layers; take one layer by its name, or their .union")
    if isinstance(obj, str | os.PathLike):
        graph = read_graph(catalog, obj, request)
        return add_node_table(graph, nodes, graph.origin.recipe.options)
    is_square_matrix = catalog.backends["scipy"].can_convert(obj) and not request.get_option("bipartite")
    if is_square_matrix and _is_list_of_ids(nodes):
        options = request.resolve_options(["weight", "directed"], "a matrix")
        graph = from_matrix(obj, options.weight, make_row_nodes(nodes, obj.shape[0]))
        return record_read(apply_direction(graph, options.directed), list_set_options(options))

    graph, options = _convert_object(catalog, obj, request)
    graph = _apply_universal_options(graph, options)
    if isinstance(obj, Graph):
        graph = _record_further_options(graph, options)
    else:
        graph = record_read(graph, list_set_options(options))
    return add_node_table(graph, nodes, {})


def _convert_object(catalog: Converters, obj: Any, request: ReadRequest) -> tuple[Graph, ReadOptions]:
    """Return the graph of the in-memory ``obj``, and the options of ``request`` that applied to it.

    Tries an incidence matrix (with the option ``bipartite``), each backend, a dataframe, a cursor or records, and
    finally a container of edges. An iterator is consumed.
    """
    if request.get_option("bipartite") and catalog.backends["scipy"].can_convert(obj):
        options = request.resolve_options(["weight", "directed", "bipartite"], "a matrix")
        return incidence_matrix_to_graph(obj, options), options
    for backend in catalog.backends.values():
        if backend.can_convert(obj):
            options = request.resolve_options(["weight", "directed"], f"a {backend.name} graph")
            graph = _require_graph(backend.to_fiedler(obj, options.weight), f"the backend {backend.name!r}")
            return apply_direction(graph, options.directed), options
    if is_frame(obj):
        options = request.resolve_options(_FRAME_OPTIONS, "a dataframe")
        return frame_to_graph(partial(frame_to_table, obj), options), options

    if isinstance(obj, Iterator) and not is_cursor(obj):
        obj = list(obj)
    table = None
    if is_cursor(obj):
        table = read_cursor(obj)
    elif isinstance(obj, list | tuple):
        table = read_records(obj)
    if table is not None:
        options = request.resolve_options(_FRAME_OPTIONS, table.name)
        return table_to_graph(table, options), options
    options = request.resolve_options(["weight", "directed", "repeats"], "a list of edges")
    return container_to_graph(obj, options), options


def _record_further_options(graph: Graph, options: ReadOptions) -> Graph:
    """Return ``graph`` with the non-default ``options``, except ``weight``, added to the recipe of its origin."""
    further_options = {name: value for name, value in list_set_options(options).items() if name != "weight"}
    if not further_options:
        return graph
    recipe = replace(graph.origin.recipe, options={**graph.origin.recipe.options, **further_options})
    return graph.with_origin(replace(graph.origin, recipe=recipe))


def _is_list_of_ids(nodes: Any) -> bool:
    """Return whether ``nodes`` is an iterable other than a string, an open file, a dataframe or a cursor."""
    is_table = isinstance(nodes, str) or hasattr(nodes, "read") or is_frame(nodes) or is_cursor(nodes)
    return isinstance(nodes, Iterable) and not is_table


def _apply_universal_options(graph: Graph, options: ReadOptions) -> Graph:
    """Apply the options ``edge_data`` and ``dayfirst``, which every input supports."""
    edge_table = graph.stored_edge_table
    if edge_table and options.edge_data is False:
        return graph.without_edge_data()
    if edge_table and options.dayfirst is not None:
        columns = {name: replace(column, dayfirst=options.dayfirst) for name, column in edge_table.columns.items()}
        return replace_graph_fields(graph, edge_table=replace(edge_table, columns=columns))
    return graph


def add_node_table(graph: Graph, nodes: Any, options: Mapping[str, Any]) -> Graph:
    """Return ``graph`` with the node attributes in the table or file ``nodes``, or unchanged if ``nodes`` is None.

    Of the read ``options``, only the encoding and the decimal mark apply. Raises if ``nodes`` is a plain list of ids.
    """
    if nodes is None:
        return graph
    if _is_list_of_ids(nodes):
        raise InputError("nodes= is a table or a file here; only a square matrix takes a plain list of its rows' ids")
    text_options = ReadOptions(encoding=options.get("encoding"), decimal=options.get("decimal"))
    graph = join_node_table(graph, open_node_table(nodes, graph.nodes, "nodes", text_options))
    input_paths = graph.origin.input_paths | get_recorded_inputs()
    return graph.with_origin(replace(graph.origin.derive("nodes"), input_paths=input_paths))
