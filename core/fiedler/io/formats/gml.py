"""Read and write GML. The reader accepts the dialects of Newman's files, networkx, igraph, yEd, Cytoscape and Gephi."""

import re
from itertools import product
from typing import IO, Any

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.graph import Graph
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.document import Document, prepare_node_attributes
from fiedler.io.formats.gml_parser import RawValue, RecordList, parse_gml
from fiedler.io.formats.lines import Values, format_date_columns, make_edge_columns, write_lines, write_rows
from fiedler.io.tables.id_text import format_ids
from fiedler.runtime.arrays import Array

_NEEDS_ENTITY = re.compile(r"[^ -~]|[&\"]")
_NAMED_ENTITIES = {"&": "&amp;", '"': "&quot;"}
_EDGE_KEYS = ("source", "target", "directed", "id")
_INTEGER_LIMIT = 2**31
# Arrow formats a weight strictly between these magnitudes in a form that is valid in GML.
_MIN_PLAIN_WEIGHT = 1e-4
_MAX_PLAIN_WEIGHT = 1e9


def read_gml(source: Source, options: ReadOptions) -> Graph:
    """Read a GML file, which must contain exactly one graph."""
    graphs = parse_gml(source)
    if len(graphs) != 1:
        raise source.error(f"expected one 'graph [ ... ]', but found {len(graphs)}")
    graph_attributes, records = graphs[0]
    _reject_repeated_keys(source, "node", records["node"], ["id"])
    _reject_repeated_keys(source, "edge", records["edge"], ["source", "target", "directed"])

    document = Document(source, _parse_boolean(graph_attributes.get("directed")))
    for block in records["node"].collect_blocks():
        document.add_nodes(block.decode_texts("id"), block.decode_attributes(["id"], ["label"]))
    for block in records["edge"].collect_blocks():
        attributes = block.decode_attributes(_EDGE_KEYS, ["weight", "label"])
        directions = block.decode_texts("directed")
        if "directed" in block.columns:
            directions = list(map(_parse_boolean, directions))
        document.add_edges(block.decode_texts("source"), block.decode_texts("target"), attributes, directions)
    return document.build_graph(options, label_names=("label", "name"), weight_names=("weight", "value"))


def _reject_repeated_keys(source: Source, kind: str, records: RecordList, keys: list[str]) -> None:
    """Raise `FileError` if one of ``records`` has one of ``keys`` more than once. ``kind`` is ``node`` or ``edge``."""
    for block, key in product(records.collect_blocks(), keys):
        if block.has_quotes and list in set(map(type, block.columns.get(key, ()))):
            raise source.error(f"one {kind} has more than one {key}")


def _parse_boolean(raw: RawValue) -> bool | None:
    """Return None for None, False for ``0`` or ``false``, and otherwise True. A repeated key uses its last value."""
    if isinstance(raw, list):
        raw = raw[-1]
    return None if raw is None else raw.strip('"').lower() not in ("0", "false")


def write_gml(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as GML, and return notes on the attributes that were renamed."""
    reserved_names = _EDGE_KEYS if graph.weighted else (*_EDGE_KEYS, "value")
    edges, edge_data, notes = export_edges(graph, reserved_names)
    node_fields = _format_attributes(prepare_node_attributes(graph, ("id", "label"), notes), "node", notes)
    edge_fields = _format_attributes(
        {name: column.tolist() for name, column in format_date_columns(edge_data).items()}, "edge", notes
    )
    header_lines = [f"graph [\n  directed {graph.directed:d}"]
    if len(edges.sources) > graph.n_edges:
        header_lines.append("  multigraph 1")
    write_lines(file, [*header_lines, *format_construction(graph, '  comment "{}"')])

    positions = np.arange(graph.n_nodes)
    labels = graph.nodes.array if graph.nodes.are_integers else list(map(_encode_entities, format_ids(graph.nodes)))
    write_rows(file, "  node [\n    id ", positions, '\n    label "', labels, '"', *node_fields, "\n  ]\n")
    sources, targets, weights = make_edge_columns(edges, positions)
    weight_fields = [] if weights is None else ["\n    weight ", _format_weights(weights)]
    write_rows(
        file, "  edge [\n    source ", sources, "\n    target ", targets, *weight_fields, *edge_fields, "\n  ]\n"
    )
    write_lines(file, ["]"])
    return notes


def _format_attributes(columns: dict[str, list[Any]], element_kind: str, notes: list[str]) -> list[list[str]]:
    """Return, for each of ``columns``, its GML line in each record, which is empty for a value of None.

    A name that is invalid in GML or already in use is changed, and a message is appended to ``notes``.
    """
    used_keys = ["label"] if element_kind == "node" else ["weight", *_EDGE_KEYS]
    fields = []
    for name, values in columns.items():
        key = re.sub(r"[^A-Za-z0-9_]", "_", name)
        key = re.sub(r"^(?![A-Za-z])", "x", key)
        while key in used_keys:
            key += "_"
        if key != name:
            notes.append(f"the {element_kind} attribute {name!r} is written as {key!r}; GraphML keeps any name")
        used_keys.append(key)
        fields.append(["" if value is None else f"\n    {key} {_format_value(value)}" for value in values])
    return fields


def _format_weights(weights: Array) -> Values:
    """Return ``weights`` unchanged if all magnitudes are in the range that Arrow formats as valid GML, else as text."""
    magnitudes = np.abs(weights)
    if ((magnitudes > _MIN_PLAIN_WEIGHT) & (magnitudes < _MAX_PLAIN_WEIGHT)).all():
        return weights
    return list(map(_format_value, weights.tolist()))


def _format_value(value: Any) -> str:
    """Return ``value`` as a GML integer, real or string."""
    if isinstance(value, int) and abs(value) < _INTEGER_LIMIT:
        return str(int(value))
    if not isinstance(value, float):
        return f'"{_encode_entities(str(value))}"'
    text = repr(value)
    if text.endswith(("nan", "inf")):
        return text.upper()
    return text if "." in text else text.replace("e", ".0e")  # A real needs its point, even before an exponent.


def _encode_entities(text: str) -> str:
    """Return ``text`` with ampersands, double quotes and all but printable ASCII replaced by character entities."""
    return _NEEDS_ENTITY.sub(lambda match: _NAMED_ENTITIES.get(match[0]) or f"&#{ord(match[0])};", text)


FORMAT = Format(
    "gml",
    extensions=[".gml"],
    read=read_gml,
    write=write_gml,
    holds_attributes=True,
    signature=rb'(Creator\s+"|graph\s*\[)',
)
