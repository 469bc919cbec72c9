"""Parse the sections of a Pajek file: vertices, arcs, edges, their list and matrix forms, partitions and vectors."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.graph.node_attributes import scatter_values
from fiedler.io.formats.numbered_nodes import (
    parse_declared_count,
    parse_node_cells,
    parse_number_cells,
    require_declared_capacity,
)
from fiedler.io.inference.cell_types import infer_text_values
from fiedler.io.tables.cells import Cells
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array, sort_unique, to_object_array
from fiedler.runtime.notes import Note

TIME_INTERVALS = re.compile(r"(?:^| )\[([\d*][-\d*, ]*)\]")
_RELATION_HEADER = re.compile(r": ?(\d+) ?(.*)")


class EdgeSection(NamedTuple):
    """The edges of one section, with each edge's relation number and time intervals as text, or None."""

    edges: Edges
    relations: Array
    times: Array

    @classmethod
    def from_edges(cls, edges: Edges) -> "EdgeSection":
        """Return a section whose ``edges`` have no relations and no times."""
        return cls(edges, np.full(len(edges.sources), None), np.full(len(edges.sources), None))


@dataclass
class Network:
    """The contents of a Pajek file."""

    cells: Cells
    node_count: int = -1
    """-1 until the ``*Vertices`` line has been read."""
    node_data: dict[str, Any] = field(default_factory=dict)
    sections: list[EdgeSection] = field(default_factory=list)
    section_directions: list[bool] = field(default_factory=list)
    """For each section, whether its edges are directed."""
    relation_names: dict[str, str] = field(default_factory=dict)
    """The name of each numbered relation."""
    first_mode_size: int = 0
    """The number of nodes in the first set of a two-mode network, or 0."""
    notes: list[Note] = field(default_factory=list)


def parse_network(cells: Cells) -> Network:
    """Parse the sections in ``cells``, each of which starts with a ``*keyword`` line."""
    network = Network(cells)
    header_rows = np.flatnonzero(cells.byte_array[cells.starts[cells.offsets[:-1]]] == ord("*")).tolist()
    if header_rows[:1] != [0]:
        raise cells.source.error("expected '*Vertices' and their number at the start")
    attribute_name = None  # Set if the next *Vertices section holds the values of a node attribute.
    for header_row, stop_row in pairwise([*header_rows, cells.row_count]):
        keyword, *arguments = cells.get_row(header_row)
        keyword = keyword.lower()
        rows = np.arange(header_row + 1, stop_row)
        has_vertices = network.node_count >= 0
        if keyword in ("*partition", "*vector", "*permutation"):
            attribute_name = " ".join(arguments) or keyword[1:]
        elif keyword == "*vertices" and attribute_name is not None:
            _read_node_attribute(network, attribute_name, rows)
            attribute_name = None
        elif keyword == "*vertices" and not has_vertices:
            _read_node_counts(network, arguments, header_row)
            _read_vertices(network, rows)
        elif keyword in _EDGE_READERS and has_vertices:
            _read_edge_section(network, keyword, arguments, header_row, rows)
        elif keyword != "*network" or has_vertices:
            raise cells.make_error(
                header_row, f"{keyword!r} can't be read here; the file must hold one network, vertices first"
            )
    if network.node_count < 0:
        raise cells.source.error("there is no '*Vertices' line")
    return network


def _read_node_attribute(network: Network, name: str, rows: Array) -> None:
    """Store the first cell of each of ``rows`` in ``network.node_data[name]``.

    If the row count differs from the node count, append a note to ``network`` instead.
    """
    cells = network.cells
    if len(rows) == network.node_count:
        network.node_data[name] = infer_text_values(TextColumn.from_cells(cells, cells.offsets[rows]).to_texts())
    else:
        network.notes.append(Note(f"{name!r} left out, as it doesn't have a value for each node", "unread"))


def _read_node_counts(network: Network, arguments: list[str], header_row: int) -> None:
    """Set ``network.node_count`` and any ``first_mode_size`` from the ``arguments`` of the ``*Vertices`` line."""
    cells = network.cells
    line = cells.get_line_number(cells.offsets[header_row])
    counts = [parse_declared_count(cells.source, text, "number of vertices", line) for text in arguments[:2] or [""]]
    require_declared_capacity(counts[0])
    network.node_count = counts[0]
    if len(counts) > 1:
        network.first_mode_size = counts[1]


def _read_vertices(network: Network, rows: Array) -> None:
    """Store the optional ``label``, ``x``, ``y`` and ``z`` of the vertex ``rows`` in ``network.node_data``.

    Coordinates end at the first non-numeric column. Raise `FileError` for an invalid or repeated vertex number.
    """
    cells = network.cells
    positions = parse_node_cells(cells, cells.offsets[rows], network.node_count)
    if len(sort_unique(positions)) < len(rows):
        raise cells.source.error("a vertex is listed more than once")
    for index, name in enumerate(("label", "x", "y", "z"), start=1):
        is_present = cells.widths[rows] > index
        if is_present.any():
            texts = TextColumn.from_cells(cells, cells.offsets[rows[is_present]] + index).to_texts()
            if name != "label" and not all(map(is_number, texts)):
                break
            values = to_object_array(texts if name == "label" else infer_text_values(texts))
            network.node_data[name] = scatter_values(values, positions[is_present], network.node_count).tolist()


def _read_edge_section(network: Network, keyword: str, arguments: list[str], header_row: int, rows: Array) -> None:
    """Parse ``rows`` as a section of the type ``keyword``, and append it and its directedness to ``network``.

    ``arguments`` may name a relation, which is added to ``network.relation_names``, or declare a line count; fewer
    ``rows`` than that raise `FileError`.
    """
    relation = _RELATION_HEADER.fullmatch(" ".join(arguments))
    has_integer_argument = len(arguments) == 1 and arguments[0].isdecimal()
    declares_line_count = has_integer_argument and keyword != "*matrix"
    if relation:
        number, name = relation.groups()
        network.relation_names[number] = name or network.relation_names.get(number, number)
    elif declares_line_count and len(rows) < float(arguments[0]):
        raise network.cells.make_error(
            header_row, f"this line declares {arguments[0]} lines, but there are {len(rows):,}; it may be truncated"
        )
    section = _EDGE_READERS[keyword](network, rows)
    if relation:
        section.relations[np.equal(section.relations, None)] = relation[1]  # type: ignore[call-overload]
    is_one_mode_matrix = keyword == "*matrix" and not network.first_mode_size
    network.sections.append(section)
    network.section_directions.append("arcs" in keyword or is_one_mode_matrix)


def _read_pairs(network: Network, rows: Array) -> EdgeSection:
    """Return the edges in ``rows`` of the form ``[relation:] source target [weight] [times] [drawing options]``.

    Times are written as in ``[1-3,7]``, and drawing options start with a letter. A missing weight is 1, unless no row
    has one. New relation numbers are added to ``network.relation_names``.
    """
    cells = network.cells
    source_cells = cells.offsets[rows]
    widths = cells.widths[rows]
    relations, times = np.full((2, len(rows)), None)
    if b":" in cells.data:
        has_relation = cells.byte_array[cells.starts[source_cells] + cells.lengths[source_cells] - 1] == ord(":")
        if has_relation.any():
            prefixes = TextColumn.from_cells(cells, source_cells[has_relation]).to_texts()
            relations[has_relation] = [prefix[:-1] for prefix in prefixes]
            for number in sorted(set(relations[has_relation])):
                network.relation_names.setdefault(number, number)
            source_cells = np.where(has_relation, source_cells + 1, source_cells)
            widths = np.where(has_relation, widths - 1, widths)
    if (widths < 2).any():
        raise cells.make_error(rows[(widths < 2).argmax()], "an edge needs two vertices")

    long_rows = np.flatnonzero(widths > 2)
    if b"[" in cells.data:
        for row in long_rows.tolist():
            intervals = TIME_INTERVALS.search(" ".join(cells.get_row(rows[row])[2:]))
            if intervals:
                times[row] = intervals[1].replace(" ", "")
    third_cell_initials = cells.byte_array[cells.starts[source_cells[long_rows] + 2]]
    is_time = third_cell_initials == ord("[")
    is_drawing_option = (third_cell_initials >= ord("A")) & (widths[long_rows] > 3)
    weighted_rows = long_rows[~(is_time | is_drawing_option)]
    weights = np.ones(len(rows))
    weights[weighted_rows] = parse_number_cells(cells, source_cells[weighted_rows] + 2, "weight")
    sources = parse_node_cells(cells, source_cells, network.node_count)
    targets = parse_node_cells(cells, source_cells + 1, network.node_count)
    return EdgeSection(Edges(sources, targets, weights if len(weighted_rows) else None), relations, times)


def _read_adjacency_lists(network: Network, rows: Array) -> EdgeSection:
    """Read ``rows`` of a vertex followed by its neighbors."""
    source_cells, target_cells = network.cells.pair_with_first_cell(rows, skip_count=1)
    sources = parse_node_cells(network.cells, source_cells, network.node_count)
    targets = parse_node_cells(network.cells, target_cells, network.node_count)
    return EdgeSection.from_edges(Edges(sources, targets))


def _read_matrix(network: Network, rows: Array) -> EdgeSection:
    """Return the nonzero entries of ``rows``: an adjacency matrix, or the incidence matrix of a two-mode network.

    The edges are unweighted if all those entries are 1. Raise `FileError` if the entry count is wrong.
    """
    cells = network.cells
    column_offset = network.first_mode_size
    row_count = network.first_mode_size or network.node_count
    column_count = network.node_count - column_offset
    values = parse_number_cells(cells, cells.pair_with_first_cell(rows, skip_count=0)[1], "entry")
    if len(values) != row_count * column_count or column_count < 0:
        raise cells.source.error(
            f"the matrix should be {row_count:,} by {column_count:,}, but has {len(values):,} entries"
        )
    sources, targets = np.nonzero(values.reshape(row_count, column_count))
    weights = values[values != 0]
    return EdgeSection.from_edges(Edges(sources, targets + column_offset, None if (weights == 1).all() else weights))


_EDGE_READERS = {
    "*arcs": _read_pairs,
    "*edges": _read_pairs,
    "*arcslist": _read_adjacency_lists,
    "*edgeslist": _read_adjacency_lists,
    "*matrix": _read_matrix,
    "*links": _read_pairs,  # Infomap's section, which declares no direction.
}
