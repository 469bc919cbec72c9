"""Read formats with a node and its neighbors on each line: adjacency lists and Cytoscape's SIF."""

from itertools import compress

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.graph.graph import Graph
from fiedler.graph.weights import choose_weight
from fiedler.io.inference.column_kinds import has_fractions
from fiedler.io.inference.comments import note_skipped_comments
from fiedler.io.tables.cell_tables import make_single_column_table
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.edge_lists import build_graph_from_edge_list, make_edge_table
from fiedler.io.tables.text import tokenize_table
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array

_SAMPLE_ROW_COUNT = 4
# The index of the first neighbor in a line. SIF has the interaction type before it.
_ADJACENCY_NEIGHBOR_OFFSET = 1
_SIF_NEIGHBOR_OFFSET = 2


def read_adjacency_list(source: Source, options: ReadOptions) -> Graph:
    """Read an adjacency list, or raise if ``source`` appears to have another layout."""
    cells, _, preamble = tokenize_table(source, options)
    first_row = 0
    if any(line.startswith("# GMT") for line in preamble):
        # networkx starts with its command line as a comment, with no space after the marker.
        first_row = max(len(preamble) - cells.comment_count, 0)
    rows = np.arange(first_row, cells.row_count)
    if len(rows) > 1:
        other_layout = _detect_other_layout(cells, rows[:_SAMPLE_ROW_COUNT], len(rows))
        if other_layout:
            raise source.error(f"this looks like {other_layout}, and not like a node and its neighbours on each line")
    return _build_graph(cells, rows, _ADJACENCY_NEIGHBOR_OFFSET, options)


def _detect_other_layout(cells: Cells, sample_rows: Array, row_count: int) -> str | None:
    """Return a description of the layout of ``sample_rows``, or None if they could be an adjacency list.

    ``row_count`` is the total number of data rows. A long row is slow to decode, so complete rows are decoded only if
    they could belong to a square matrix.
    """
    starts = cells.offsets[sample_rows]
    widths = cells.widths[sample_rows]
    first_texts = list(map(cells.get_text, starts))
    last_texts = list(map(cells.get_text, cells.offsets[sample_rows + 1] - 1))
    if any(text.startswith("{") for text in compress(last_texts, widths > 1)):
        return 'edges with their attributes (pass format="edgelist", or read it with networkx if it is multi-line)'
    if all(text.endswith(":") for text in first_texts):
        return "lines that each start with a label and a colon (take the colons out)"
    is_square = row_count > 2 and set(widths) == {row_count}
    if is_square and all(
        len(set(row)) < row_count and all(map(is_number, row)) for row in map(cells.get_row, sample_rows)
    ):
        return 'an adjacency matrix (pass format="matrix")'
    if set(widths) == {3} and has_fractions(last_texts) != has_fractions(first_texts):
        return 'edges with weights (pass format="edgelist")'
    could_list_degrees = len(sample_rows) == _SAMPLE_ROW_COUNT and widths.min() > 1
    if could_list_degrees and list(map(cells.get_text, starts + 1)) == list(map(str, widths - 2)):
        return "lines that list each node's degree before its neighbours (take the degrees out)"
    return None


def read_sif(source: Source, options: ReadOptions) -> Graph:
    """Read a SIF file. The separator is a tab if ``source`` contains one, and otherwise a space."""
    text = source.text()
    cells = split_cells(source, text, "\t" if "\t" in text else WHITESPACE_SEPARATOR)
    lacks_target = (cells.widths == 2) & (cells.lengths[cells.offsets[1:] - 1] > 0)
    if lacks_target.any():
        raise cells.make_error(
            int(lacks_target.argmax()), "expected a node, a type of interaction, and at least one more node"
        )
    has_header = cells.row_count > 0 and [name.lower() for name in cells.get_row(0)[::2]] == ["source", "target"]
    first_row = 1 if has_header else 0
    return _build_graph(cells, np.arange(first_row, cells.row_count), _SIF_NEIGHBOR_OFFSET, options)


def _build_graph(cells: Cells, rows: Array, neighbor_offset: int, options: ReadOptions) -> Graph:
    """Build the graph with an edge from the first cell of each of ``rows`` to each cell from ``neighbor_offset`` on.

    Empty cells are skipped. With `_SIF_NEIGHBOR_OFFSET`, the second cell is the edge attribute ``interaction``. Raise
    `InputError` if ``options.weight`` names a column, since there is none.
    """
    choose_weight(options.weight, [])
    source_cells, target_cells = cells.pair_with_first_cell(rows, neighbor_offset)
    is_filled = cells.lengths[target_cells] > 0
    source_cells = source_cells[is_filled]
    target_cells = target_cells[is_filled]
    first_cells = cells.offsets[rows]
    nodes, (positions,) = make_single_column_table(
        cells, np.concatenate([first_cells, target_cells]), "1"
    ).factorize_ids([0])
    edges = Edges(positions[np.searchsorted(first_cells, source_cells)], positions[len(first_cells) :])
    edge_data = {}
    if neighbor_offset == _SIF_NEIGHBOR_OFFSET:
        edge_data["interaction"] = TextColumn.from_cells(cells, source_cells + 1).to_texts
    notes = note_skipped_comments(cells.comment_count + cells.row_count - len(rows))
    return build_graph_from_edge_list(nodes, make_edge_table(edges, **edge_data), options, notes=notes)


FORMATS = [
    Format("adjlist", extensions=[".adjlist", ".adj"], read=read_adjacency_list, options=["separator", "comments"]),
    Format("sif", extensions=[".sif"], read=read_sif),
]
