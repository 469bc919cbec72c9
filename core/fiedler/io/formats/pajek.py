"""Read Pajek networks and projects, and write networks."""

import re
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.components import members_of
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.document import pop_distinct_labels
from fiedler.io.formats.id_comments import format_id_comments, parse_id_comments
from fiedler.io.formats.lines import (
    Values,
    describe_lost_attributes,
    insert_separators,
    make_edge_columns,
    write_lines,
    write_rows,
)
from fiedler.io.formats.numbered_nodes import (
    should_read_weights,
)
from fiedler.io.formats.pajek_parser import TIME_INTERVALS, Network, parse_network
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, split_cells
from fiedler.io.tables.edge_lists import (
    build_graph_from_edge_list,
    concatenate_edges,
    make_edge_table,
    note_merged_relations,
    resolve_mixed_directions,
)
from fiedler.io.tables.id_text import format_ids, parse_ids
from fiedler.runtime.arrays import Array

_UNWRITABLE_CHARACTER = re.compile(r'["\\\x00-\x1f]')


def has_pajek_sections(source: Source) -> bool:
    """Return whether ``source`` matches Pajek's signature or has a line that starts with ``*``, in any encoding."""
    return FORMAT.matches_signature(source.data) or bool(re.search(rb"(?:^|[\r\n])[ \t\0\x80-\xff]*+\*", source.data))


def read_pajek(source: Source, options: ReadOptions) -> Graph:
    """Read a Pajek file. All its relations are merged, and its partitions and vectors become node attributes."""
    text = source.text()
    network = parse_network(split_cells(source, text, WHITESPACE_SEPARATOR, markers="%#", comments="all"))
    network.notes += note_merged_relations(network.relation_names.values())
    edges = concatenate_edges([section.edges for section in network.sections])
    if not should_read_weights(options, edges.weights is not None):
        edges = edges._replace(weights=None)
    section_directions = np.array(network.section_directions, bool)
    is_arc = section_directions.repeat([len(section.edges.sources) for section in network.sections])
    edge_table, has_arcs = resolve_mixed_directions(
        make_edge_table(edges, **_build_edge_attributes(network)), is_arc, network.notes
    )
    has_only_arc_sections = len(section_directions) > 0 and bool(section_directions.all())
    directed = has_arcs or has_only_arc_sections

    nodes = _build_nodes(source, text, network)
    if network.first_mode_size:
        network.node_data["side"] = (np.arange(network.node_count) >= network.first_mode_size).astype(np.int64)
    return build_graph_from_edge_list(
        nodes, edge_table, options, declared_directed=directed, node_data=network.node_data, notes=network.notes
    )


def _build_nodes(source: Source, text: str, network: Network) -> Nodes:
    """Return the ids in the comments of ``text``, or else the labels if they are distinct, or else the vertex numbers.

    In the first two cases, ``label`` is removed from ``network.node_data``. Unusable labels add a note to ``network``.
    """
    ids = parse_id_comments(source, text, "ids")
    if ids is not None and len(ids) == network.node_count:
        network.node_data.pop("label", None)
        return Nodes.from_ids(ids)
    labels = pop_distinct_labels(network.node_data, ["label"], network.notes)
    if labels is not None:
        return Nodes.from_ids(parse_ids(labels))
    return Nodes(np.arange(1, network.node_count + 1))


def _build_edge_attributes(network: Network) -> dict[str, Any]:
    """Return the columns for the relations and times of the edges, if ``network`` has any."""
    columns: dict[str, Any] = {}
    if network.relation_names:
        names = parse_ids(list(network.relation_names.values()))
        name_by_number = dict(zip(network.relation_names, names, strict=True))
        columns["relation"] = [
            name_by_number.get(number) for section in network.sections for number in section.relations.tolist()
        ]
    if b"[" in network.cells.data:
        columns |= _parse_times([text for section in network.sections for text in section.times.tolist()])
    return columns


def _parse_times(texts: list[str | None]) -> dict[str, Any]:
    """Return the edge columns for the time intervals ``texts``, such as ``1-3,7``, or no columns if all are None.

    If all are instants, ``time`` has their integers. Otherwise ``start`` and ``end`` have the first and last bounds,
    and ``time`` has ``texts``.
    """
    bounds_by_text = {
        text: [int(bound) if bound.isdecimal() else None for bound in re.split("[-,]", text)]
        for text in dict.fromkeys(texts)
        if text is not None
    }
    if not bounds_by_text:
        return {}
    starts = [bounds_by_text[text][0] if text else None for text in texts]
    if all(len(bounds) == 1 for bounds in bounds_by_text.values()):
        return {"time": starts}
    stops = [bounds_by_text[text][-1] if text else None for text in texts]
    return {"start": starts, "end": stops, "time": texts}


def write_pajek(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` with one section per relation, and return notes on the data that was lost."""
    edges, edge_data, _ = export_edges(graph)
    times = _format_edge_attribute(edge_data, "time", lambda text: TIME_INTERVALS.fullmatch(f"[{text}]"))
    relations = _format_edge_attribute(edge_data, "relation", _is_writable_name)
    stored_names = []
    if relations:
        stored_names.append("relation")
    if times:
        stored_names += ["time", "start", "end"]
    notes = describe_lost_attributes(graph, "Pajek", stored_names)
    vertex_numbers = np.arange(1, graph.n_nodes + 1)
    _write_vertices(graph, file, vertex_numbers, notes)

    keyword = "*Arcs" if graph.directed else "*Edges"
    if not relations and not times:
        write_lines(file, [keyword])
        _write_edges(file, graph.edges(), vertex_numbers, [])
        return notes
    # Section 0 has the edges without a relation.
    relation_names = list(dict.fromkeys([None, *relations]))
    if relations:
        number_by_name = {name: number for number, name in enumerate(relation_names)}
        section_rows = members_of(np.array(list(map(number_by_name.get, relations)), np.int64))
    else:
        section_rows = [np.arange(len(times))]
    for number, rows in enumerate(section_rows):
        write_lines(file, [f'{keyword} :{number} "{relation_names[number]}"' if number else keyword])
        time_fields = []
        if times:
            time_fields.append([f" [{times[row]}]" if times[row] else "" for row in rows.tolist()])
        _write_edges(file, edges.where(rows), vertex_numbers, time_fields)
    return notes


def _format_edge_attribute(
    edge_data: Mapping[str, Array], name: str, is_writable: Callable[[str], object]
) -> list[str | None]:
    """Return the attribute ``name`` as text, or an empty list if it is absent or a value fails ``is_writable``."""
    if name not in edge_data:
        return []
    texts = [None if value is None else str(value) for value in edge_data[name].tolist()]
    return texts if all(text is None or is_writable(text) for text in set(texts)) else []


def _is_writable_name(name: str) -> bool:
    """Return whether ``name`` is nonempty and has no double quote, backslash or ASCII control character below 0x20."""
    return bool(name) and not _UNWRITABLE_CHARACTER.search(name)


def _write_vertices(graph: Graph, file: IO[bytes], vertex_numbers: Array, notes: list[str]) -> None:
    """Write the comments and the ``*Vertices`` section of ``graph`` to ``file``.

    If an id is not a valid label, the ids are stored in comments, invalid characters become ``_``, and a message is
    appended to ``notes``.
    """
    comments = format_construction(graph, "% {}")
    labels: Values = graph.nodes.array
    if not graph.nodes.are_integers:
        labels = format_ids(graph.nodes)
        if not all(labels) or _UNWRITABLE_CHARACTER.search("".join(labels)):
            notes.append(
                "Pajek can't hold quotes, backslashes or line ends in ids, so other programs see '_'; GraphML can"
            )
            comments += format_id_comments("%", "ids", labels)
            labels = [_UNWRITABLE_CHARACTER.sub("_", label) or "_" for label in labels]
    write_lines(file, [*comments, f"*Vertices {graph.n_nodes}"])
    write_rows(file, vertex_numbers, ' "', labels, '"\n')


def _write_edges(file: IO[bytes], edges: Edges, vertex_numbers: Array, time_fields: list[list[str]]) -> None:
    """Write a line for each of ``edges``: its endpoints as ``vertex_numbers``, any weight, then ``time_fields``."""
    columns = [column for column in make_edge_columns(edges, vertex_numbers) if column is not None]
    *fields, newline = insert_separators(columns, " ")
    write_rows(file, *fields, *time_fields, newline)


FORMAT = Format(
    "pajek",
    extensions=[".net", ".paj", ".pajek"],
    read=read_pajek,
    write=write_pajek,
    signature=rb"(?i)([%#][^\n]*+\s++)*+\*(vertices|network)\b",
)
