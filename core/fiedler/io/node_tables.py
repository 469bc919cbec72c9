"""Open a table that has one row per node, from a file, a directory, a dataframe or a database cursor."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Any

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.node_attributes import records_to_columns
from fiedler.graph.nodes import Nodes
from fiedler.io.datasets.discovery import discover_dataset
from fiedler.io.datasets.in_memory import read_node_dataset
from fiedler.io.files import load_source, resolve_input_directory
from fiedler.io.formats import excel, parquet
from fiedler.io.formats import json as json_format
from fiedler.io.formats.json_values import convert_json_ids, parse_json
from fiedler.io.formats.parquet_files import read_arrow
from fiedler.io.tables.columns import ObjectColumn
from fiedler.io.tables.frames import frame_to_table, is_frame
from fiedler.io.tables.node_join import is_node_table_header, use_index_as_ids
from fiedler.io.tables.records import is_cursor, read_cursor
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import TokenizedText, parse_text_table, tokenize_table
from fiedler.runtime.arrays import to_object_array
from fiedler.runtime.errors import InputError


@dataclass(frozen=True)
class NodeFile:
    """The path of a node attribute file, with the encoding and decimal mark to read it with."""

    path: str
    options: ReadOptions

    def __fspath__(self) -> str:
        return self.path


def open_node_table(table_input: Any, nodes: Nodes, description: str, options: ReadOptions | None = None) -> Table:
    """Return ``table_input`` as a table. It is a dataframe, cursor, directory, or text, Parquet, Excel or JSON file.

    The ids in ``nodes`` help to detect a header or an index of ids. Only the encoding and the decimal mark of
    ``options`` apply, and a `NodeFile` supplies its own. Errors refer to a dataframe by ``description``.
    """
    if isinstance(table_input, NodeFile):
        options = table_input.options
        table_input = table_input.path
    text_options = ReadOptions(encoding=options.encoding, decimal=options.decimal) if options else ReadOptions()
    contents = open_node_source(table_input, nodes, description, text_options)
    return parse_node_table(contents, nodes, text_options) if isinstance(contents, TokenizedText) else contents


def parse_node_table(split: TokenizedText, nodes: Nodes, options: ReadOptions) -> Table:
    """Convert the cells of ``split`` to a table. The ids in ``nodes`` help to detect a header."""
    return parse_text_table(split, options, partial(is_node_table_header, nodes))


def open_node_source(table_input: Any, nodes: Nodes, description: str, options: ReadOptions) -> Table | TokenizedText:
    """Return ``table_input`` as a `Table`, or as `TokenizedText` if it is a text file, whose rows may be ragged.

    The ids in ``nodes`` help to detect a header or an index of ids. Errors refer to a dataframe by ``description``.
    """
    if is_frame(table_input):
        return use_index_as_ids(frame_to_table(table_input, description, keyed=True), nodes)
    if is_cursor(table_input):
        return read_cursor(table_input)
    directory = resolve_input_directory(table_input)
    if directory is not None:
        dataset = discover_dataset(directory, allows_gaps=bool(options.gaps))
        return read_node_dataset(str(table_input), dataset, options, partial(is_node_table_header, nodes))
    source = load_source(table_input, options.encoding)
    if parquet.FORMAT.matches_signature(source.data):
        frame = read_arrow(source)
        metadata = parse_json(Source(source.name, (frame.schema.metadata or {}).get(b"fiedler", b"{}")))
        table = use_index_as_ids(parquet.convert_arrow_table(source.name, frame, keyed=True), nodes)
        return replace(table, metadata=metadata)
    if excel.FORMAT.matches_signature(source.data):
        return excel.read_excel_table(source, options, partial(is_node_table_header, nodes), ("nodes", "vertices"))
    if json_format.FORMAT.matches_signature(source.data):
        return _read_json_table(source)
    return tokenize_table(source, options)


def _read_json_table(source: Source) -> Table:
    """Read a list of JSON objects, which is the whole document or the value of its key ``rows``."""
    document = parse_json(source, _parse_float_literal)
    rows = document.get("rows") if isinstance(document, dict) else document
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise source.error('expected a list of objects, alone or under "rows"')
    columns = records_to_columns(rows)
    cells = [_make_json_column(convert_json_ids(source, values)) for values in columns.values()]
    return Table(source.name, list(columns), cells, len(rows), lambda row: f"row {row + 1}", metadata=document)


def _parse_float_literal(text: str) -> float | Decimal:
    """Parse ``text`` as a float, or as a Decimal if it has a redundant trailing zero to preserve, as in ``10.50``."""
    has_redundant_zero = text.endswith("0") and not text.endswith(".0") and "e" not in text.lower()
    return Decimal(text) if has_redundant_zero else float(text)


def _make_json_column(values: list[Any]) -> ObjectColumn:
    """Return ``values`` as a column, with floats converted to Decimal if any value is a Decimal.

    The column's ``prints_as_python`` is set if it has a float or a Decimal.
    """
    if Decimal in map(type, values):
        values = [Decimal(repr(value)) if isinstance(value, float) else value for value in values]
    column = ObjectColumn(to_object_array(values))
    column.prints_as_python = not {float, Decimal}.isdisjoint(map(type, values))
    return column


def make_row_nodes(ids: Any, row_count: int) -> Nodes:
    """Return the nodes of a matrix's rows: ``ids``, or ``0..row_count-1`` if ``ids`` is None.

    Raises `InputError` if ``ids`` is a set or a mapping, or doesn't have ``row_count`` items.
    """
    nodes = Nodes.range(row_count) if ids is None else Nodes.from_ids(ids)
    if len(nodes) != row_count or isinstance(ids, Set | Mapping):
        raise InputError(f"nodes= should list an id for each of the {row_count:,} rows, in order, not {ids!r:.60}")
    return nodes
