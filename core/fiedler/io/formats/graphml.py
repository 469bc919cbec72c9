"""Read and write GraphML. The reader accepts files without the namespace, nested graphs and yEd's labels."""

from collections import defaultdict
from functools import partial
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.graph import Graph
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.document import Document, prepare_node_attributes
from fiedler.io.formats.lines import make_edge_columns, write_lines, write_rows
from fiedler.io.formats.xml import (
    escape_ids,
    escape_value,
    infer_type_name,
    parse_value,
    parse_values,
    parse_xml,
    prepare_edge_attributes,
    reject_misplaced_edges,
    strip_namespace,
    wrap_values,
)
from fiedler.runtime.notes import make_count_notes

_DIRECTED_BY_TEXT = {"true": True, "1": True, "directed": True, "false": False, "0": False, "undirected": False}
_KNOWN_TAGS = {"key", "graph", "node", "edge", "data", "desc"}
_XML_START = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'


class _Key(NamedTuple):
    """A ``<key>`` element, which declares an attribute."""

    name: str | None
    """None for yEd's drawing data."""
    type_name: str | None
    default: Any


class _ElementTable:
    """The nodes or the edges read so far: their XML ``attribute_names``, and their ``<data>`` children in one list."""

    def __init__(self, *attribute_names: str) -> None:
        self.attributes: dict[str, list[Any]] = {name: [] for name in attribute_names}
        self.data_counts: list[int] = []
        self.data_keys: list[str | None] = []
        self.data_texts: list[str] = []
        self.yed_label_by_row: dict[int, str] = {}

    @property
    def row_count(self) -> int:
        return len(self.data_counts)

    def add_flat_elements(self, elements: list[Element]) -> None:
        """Append ``elements``, whose only children are ``<data>`` elements with text."""
        for name, values in self.attributes.items():
            values += [element.get(name) for element in elements]
        self.data_counts += map(len, elements)
        self.data_keys += [data.get("key") for element in elements for data in element]
        self.data_texts += [data.text or "" for element in elements for data in element]

    def add_elements(self, elements: list[Element]) -> None:
        """Append ``elements``. Of their nested content, only yEd's labels are kept."""
        nested_rows = {
            row for row, element in enumerate(elements) for child in element if len(child) or child.tag != "data"
        }
        for row in nested_rows:
            label = elements[row].findtext("data//NodeLabel", "").strip()
            if label:
                self.yed_label_by_row[self.row_count + row] = label
        self.add_flat_elements(
            [_strip_nested_content(element) if row in nested_rows else element for row, element in enumerate(elements)]
        )

    def build_columns(self, keys: dict[str | None, _Key], overwritten_values: list[Any]) -> dict[str, list[Any]]:
        """Return a column per attribute, with the names, types and defaults that ``keys`` declares by key id.

        A value that a later one replaces is appended to ``overwritten_values``. yEd's labels fill missing values of
        ``label``.
        """
        columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(self.data_counts))
        data_rows = np.repeat(np.arange(self.row_count), self.data_counts)
        indices_by_key = defaultdict(list)
        for index, key_id in enumerate(self.data_keys):
            indices_by_key[key_id].append(index)
        for key_id, indices in indices_by_key.items():
            name, type_name, _ = keys.get(key_id) or (key_id, None, None)
            values = parse_values([self.data_texts[index] for index in indices], type_name)
            for row, value in zip(data_rows[indices].tolist(), values, strict=True):
                if name and value is not None:
                    column = columns[name]
                    if column[row] is not None:
                        overwritten_values.append(column[row])
                    column[row] = value
        for row, label in self.yed_label_by_row.items():
            if columns["label"][row] is None:
                columns["label"][row] = label
        defaulted_columns = {
            key.name: [key.default if value is None else value for value in columns[key.name]]
            for key in keys.values()
            if key.name and key.default is not None
        }
        return defaulted_columns | {name: values for name, values in columns.items() if name not in defaulted_columns}


def _strip_nested_content(element: Element) -> Element:
    """Return a copy of ``element`` with only its childless ``<data>`` children."""
    copy = Element(element.tag, element.attrib)
    copy.extend([data for data in element.findall("data") if not len(data)])
    return copy


def _drain_elements(nodes: _ElementTable, edges: _ElementTable, root: Element) -> bool | None:
    """Move the complete nodes and edges from the partial ``root`` to the tables, and return whether there were any.

    Return None, and move nothing, if an element is unknown or has nested content.
    """
    if not len(root):
        return False
    graph = root[-1]
    if strip_namespace(graph.tag) != "graph":
        return False
    namespace = graph.tag.removesuffix("graph")
    complete_elements = graph[:-1]
    tags = {element.tag for element in complete_elements}
    children = [child for element in complete_elements for child in element]
    if not tags <= {namespace + name for name in ("node", "edge", "data", "desc")}:
        return None
    if any(map(len, children)) or not {child.tag for child in children} <= {namespace + "data"}:
        return None
    for table, tag in ((nodes, namespace + "node"), (edges, namespace + "edge")):
        if tag in tags:
            table.add_flat_elements([element for element in complete_elements if element.tag == tag])
    del graph[:-1]
    return bool(tags)


def _read_keys(root: Element, element_kind: str) -> dict[str | None, _Key]:
    """Return, by id, the keys of ``root`` that apply to ``element_kind``, which is ``node`` or ``edge``."""
    keys = {}
    for element in root.findall("key"):
        if element.get("for", "all") in (element_kind, "all"):
            default_name = None if "yfiles.type" in element.attrib else element.get("id")
            type_name = element.get("attr.type")
            default = parse_value(element.findtext("default"), type_name)
            keys[element.get("id")] = _Key(element.get("attr.name", default_name), type_name, default)
    return keys


def read_graphml(source: Source, options: ReadOptions) -> Graph:
    """Read a GraphML file with its node and edge attributes. Nested graphs are flattened."""
    nodes = _ElementTable("id")
    edges = _ElementTable("source", "target", "directed")
    root, outer_graph = parse_xml(source, "graphml", partial(_drain_elements, nodes, edges))
    if root.find(".//hyperedge") is not None:
        raise source.error("it has hyperedges, which a graph can't hold; list them as the nodes of a second side")
    if sum(len(graph.findall("edge")) for graph in root.iter("graph")) < sum(1 for _ in root.iter("edge")):
        raise source.error("some <edge> is not directly inside a <graph>; move it there")

    nodes.add_elements(list(root.iter("node")))
    directions: list[bool | None] = []
    for graph in root.iter("graph"):
        edges.add_elements(graph.findall("edge"))
        default_direction = None if graph is outer_graph else _DIRECTED_BY_TEXT.get(graph.get("edgedefault", ""))
        directions += [default_direction] * (edges.row_count - len(directions))
    sources, targets, direction_texts = edges.attributes.values()
    if any(direction_texts):
        lowercase_texts = map(str.lower, map(str, direction_texts))
        directions = list(map(_DIRECTED_BY_TEXT.get, lowercase_texts, directions))

    document = Document(source, _DIRECTED_BY_TEXT.get(outer_graph.get("edgedefault", "")))
    overwritten_values: list[Any] = []
    document.add_nodes(nodes.attributes["id"], nodes.build_columns(_read_keys(root, "node"), overwritten_values))
    document.add_edges(sources, targets, edges.build_columns(_read_keys(root, "edge"), overwritten_values), directions)
    reject_misplaced_edges(source, root, _KNOWN_TAGS, len(sources))
    document.notes += make_count_notes(
        "unread", len(overwritten_values), "value", "replaced by a later one for the same key"
    )
    is_from_igraph = document.ids == [f"n{position}" for position in range(len(document.ids))]
    return document.build_graph(options, label_names=("label", "name") if is_from_igraph else ("label",))


def write_graphml(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as GraphML, and return notes on the attributes that were renamed or lost."""
    edges, edge_data, notes = export_edges(graph)
    edge_attributes = prepare_edge_attributes(edge_data, notes)
    ids = escape_ids(graph.nodes)
    node_attributes = prepare_node_attributes(graph, (), notes)
    has_names_without_labels = "name" in node_attributes and "label" not in node_attributes
    if has_names_without_labels and graph.nodes[:1] == ["n0"]:
        # Otherwise the file would look like igraph's, whose names are read as the ids.
        node_attributes["label"] = list(map(str, graph.nodes))

    header_lines = [_XML_START, *format_construction(graph, "  <!-- {} -->")]
    header_lines += _format_keys("node", "d", node_attributes)
    if graph.weighted:
        header_lines.append('  <key id="weight" for="edge" attr.name="weight" attr.type="double"/>')
    header_lines += _format_keys("edge", "e", edge_attributes)
    edge_default = "directed" if graph.directed else "undirected"
    write_lines(file, [*header_lines, f'  <graph edgedefault="{edge_default}">'])
    write_rows(file, '    <node id="', ids, '">', *_format_data("d", node_attributes), "</node>\n")

    sources, targets, weights = make_edge_columns(edges, ids)
    data_fields: list[Any] = [] if weights is None else ['<data key="weight">', weights, "</data>"]
    data_fields += _format_data("e", edge_attributes)
    closing_fields = ['">', *data_fields, "</edge>\n"] if data_fields else ['"/>\n']
    write_rows(file, '    <edge source="', sources, '" target="', targets, *closing_fields)
    write_lines(file, ["  </graph>\n</graphml>"])
    return notes


def _format_keys(element_kind: str, id_prefix: str, columns: dict[str, list[Any]]) -> list[str]:
    """Return the ``<key>`` line of each of ``columns``."""
    return [
        f'  <key id="{id_prefix}{index}" for="{element_kind}" '
        f'attr.name="{escape_value(name)}" attr.type="{infer_type_name(values)}"/>'
        for index, (name, values) in enumerate(columns.items())
    ]


def _format_data(id_prefix: str, columns: dict[str, list[Any]]) -> list[list[str]]:
    """Return, for each of ``columns``, the ``<data>`` element of each row."""
    return [
        wrap_values(f'<data key="{id_prefix}{index}">', values, "</data>")
        for index, values in enumerate(columns.values())
    ]


FORMAT = Format(
    "graphml",
    extensions=[".graphml"],
    read=read_graphml,
    write=write_graphml,
    holds_attributes=True,
    signature=rb"(?s)(?=<).*?<graphml\b",
)
