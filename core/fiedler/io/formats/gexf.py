"""Read and write GEXF, Gephi's format. All versions are read, and a dynamic graph as the union of its snapshots."""

from typing import IO, Any
from xml.etree.ElementTree import Element

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import records_to_columns
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.document import Document, make_edge_id_column, prepare_node_attributes
from fiedler.io.formats.lines import make_edge_columns, write_lines, write_rows
from fiedler.io.formats.xml import (
    escape_ids,
    escape_value,
    infer_type_name,
    parse_value,
    parse_xml,
    prepare_edge_attributes,
    reject_misplaced_edges,
    wrap_values,
)
from fiedler.io.inference.cell_types import infer_text_values
from fiedler.runtime.notes import Note

_DIRECTED_BY_EDGE_TYPE = {"directed": True, "undirected": False, "mutual": False}
_STRUCTURAL_ATTRIBUTES = {"id", "source", "target", "type"}
_TIME_ATTRIBUTES = {"start", "end", "timestamp"}
_KNOWN_TAGS = {"meta", "graph", "attributes", "nodes", "edges", "edge", "spells"}
_XML_START = '<?xml version="1.0" encoding="UTF-8"?>\n<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">'


def _get_attribute_name(declaration: Element, element_kind: str) -> str:
    """Return the title of ``declaration``, or else its id; or ``"weight"`` if it declares an edge's weight.

    Gephi declares a dynamic weight as ``weight`` or ``Weight``. ``element_kind`` is ``node`` or ``edge``.
    """
    title = declaration.get("title") or str(declaration.get("id"))
    is_weight = element_kind == "edge" and "weight" in (declaration.get("id"), title.lower())
    return "weight" if is_weight else title


class _AttributeSchema:
    """The attributes that a graph declares for one ``element_kind``, which is ``node`` or ``edge``."""

    def __init__(self, graph: Element, element_kind: str) -> None:
        self._is_for_edges = element_kind == "edge"
        groups = [group for group in graph.findall("attributes") if group.get("class") == element_kind]
        declarations = [declaration for group in groups for declaration in group]
        self._name_and_type_by_id = {
            declaration.get("id"): (_get_attribute_name(declaration, element_kind), declaration.get("type"))
            for declaration in declarations
        }
        self._defaults = {}
        for declaration in declarations:
            name, type_name = self._name_and_type_by_id[declaration.get("id")]
            default_text = declaration.findtext("default")
            if default_text is not None:
                self._defaults[name] = parse_value(default_text, type_name)

    def read_record(self, element: Element) -> dict[str, Any]:
        """Return the XML attributes and the declared attributes of ``element``. A dynamic one has its last value.

        An edge has its last nonzero value, since an edge that exists in any snapshot is in their union.
        """
        record = self._defaults | {name: text for name, text in element.items() if name not in _STRUCTURAL_ATTRIBUTES}
        if not len(element):
            return record
        spells = element.findall("spells/spell") if self._is_for_edges else None
        if spells:
            record = {"start": spells[0].get("start"), "end": spells[-1].get("end")} | record
        assigned_names = list(element.keys())
        for attvalue in element.iterfind("attvalues/attvalue"):
            attribute_id = attvalue.get("for", attvalue.get("id"))
            name, type_name = self._name_and_type_by_id.get(attribute_id, (str(attribute_id), None))
            if name == "label" and name in record:
                name = "label_"
            value = parse_value(attvalue.get("value"), type_name)
            is_later_zero = value in (0, "0", "0.0") and name in assigned_names
            if not (self._is_for_edges and is_later_zero):
                record[name] = value
                assigned_names.append(name)
        return record


def read_gexf(source: Source, options: ReadOptions) -> Graph:
    """Read a GEXF file with its node and edge attributes."""
    root, graph = parse_xml(source, "gexf")
    document = Document(source, _DIRECTED_BY_EDGE_TYPE.get(graph.get("defaultedgetype", "").lower()))
    if graph.get("mode") == "dynamic" or graph.find("attributes[@mode='dynamic']") is not None:
        document.notes.append(
            Note("the graph is dynamic: all its moments are joined, and attributes keep their last value")
        )
    node_schema = _AttributeSchema(graph, "node")
    edge_schema = _AttributeSchema(graph, "edge")
    nodes = list(root.iter("node"))
    edges = list(root.iter("edge"))
    reject_misplaced_edges(source, root, _KNOWN_TAGS, len(edges))
    document.add_nodes(
        [node.get("id") for node in nodes], records_to_columns(list(map(node_schema.read_record, nodes)))
    )

    columns = make_edge_id_column([edge.get("id") for edge in edges])
    columns |= records_to_columns(list(map(edge_schema.read_record, edges)))
    if "weight" in columns:  # The format's default weight is 1, which Gephi omits.
        columns["weight"] = [1 if weight is None else weight for weight in columns["weight"]]
    for name in columns.keys() & _TIME_ATTRIBUTES:
        columns[name] = _parse_times(columns[name])
    sources = [edge.get("source") for edge in edges]
    targets = [edge.get("target") for edge in edges]
    directions = [_DIRECTED_BY_EDGE_TYPE.get(edge.get("type", "").lower()) for edge in edges]
    document.add_edges(sources, targets, columns, directions)
    return document.build_graph(options)


def _parse_times(values: list[Any]) -> list[Any]:
    """Infer the type of ``values`` if they are all text or None, and otherwise return them unchanged."""
    distinct_texts = [value for value in dict.fromkeys(values) if value is not None]
    if not all(isinstance(text, str) for text in distinct_texts):
        return values
    time_by_text = dict(zip(distinct_texts, infer_text_values(distinct_texts, "."), strict=True))
    return list(map(time_by_text.get, values))


def write_gexf(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as static GEXF 1.2, and return notes on the attributes that were renamed or lost."""
    edges, edge_data, notes = export_edges(graph)
    edge_attributes = prepare_edge_attributes(edge_data, notes)
    ids = escape_ids(graph.nodes)
    node_attributes = prepare_node_attributes(graph, (), notes)
    labels = wrap_values("", node_attributes.pop("label"), "") if "label" in node_attributes else ids
    edge_type = "directed" if graph.directed else "undirected"
    header_lines = [
        _XML_START,
        *format_construction(graph, "  <!-- {} -->"),
        f'  <graph mode="static" defaultedgetype="{edge_type}">',
        *_format_declarations("node", node_attributes),
        *_format_declarations("edge", edge_attributes),
        "    <nodes>",
    ]
    write_lines(file, header_lines)
    write_rows(
        file, '      <node id="', ids, '" label="', labels, '">', *_format_attvalues(node_attributes), "</node>\n"
    )

    write_lines(file, ["    </nodes>\n    <edges>"])
    sources, targets, weights = make_edge_columns(edges, ids)
    fields = ['      <edge id="', np.arange(len(edges.sources)), '" source="', sources, '" target="', targets]
    if weights is not None:
        fields += ['" weight="', weights]
    if edge_attributes:
        fields += ['">', *_format_attvalues(edge_attributes), "</edge>\n"]
    else:
        fields.append('"/>\n')
    write_rows(file, *fields)
    write_lines(file, ["    </edges>\n  </graph>\n</gexf>"])
    return notes


def _format_declarations(element_kind: str, columns: dict[str, list[Any]]) -> list[str]:
    """Return the lines of the ``<attributes>`` element that declares ``columns``."""
    lines = [
        f'      <attribute id="{index}" title="{escape_value(name)}" type="{infer_type_name(values)}"/>'
        for index, (name, values) in enumerate(columns.items())
    ]
    return [f'    <attributes class="{element_kind}">', *lines, "    </attributes>"] if lines else []


def _format_attvalues(columns: dict[str, list[Any]]) -> list[Any]:
    """Return the fields for `write_rows` that make the ``<attvalues>`` element of each row of ``columns``."""
    fields = [
        wrap_values(f'<attvalue for="{index}" value="', values, '"/>') for index, values in enumerate(columns.values())
    ]
    return ["<attvalues>", *fields, "</attvalues>"] if fields else []


FORMAT = Format(
    "gexf",
    extensions=[".gexf"],
    read=read_gexf,
    write=write_gexf,
    holds_attributes=True,
    signature=rb"(?s)(?=<).*?<gexf\b",
)
