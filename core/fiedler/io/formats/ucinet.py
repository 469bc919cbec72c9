"""Read UCINET DL files: a header of keywords, then one matrix per relation, dense or as lists."""

import re
from itertools import pairwise

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source, get_line_number
from fiedler.graph.bipartite import DEFAULT_SIDE_NAMES, BipartiteNodes
from fiedler.graph.csr import Edges
from fiedler.graph.edge_merging import is_mirrored_list
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.io.formats.numbered_nodes import (
    parse_node_cells,
    parse_number_cells,
    require_declared_capacity,
    should_read_weights,
)
from fiedler.io.formats.ucinet_header import Header, parse_header
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.edge_lists import (
    build_bipartite_graph,
    build_graph_from_edge_list,
    concatenate_edges,
    make_edge_table,
    note_merged_relations,
)
from fiedler.io.tables.id_text import parse_ids
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_count

_QUOTED_TEXT_OR_COMMA = re.compile(r'("[^"]*+")|,')


class _Axis:
    """The rows or the columns of the matrices, or both if they are square. A new label gets the next position."""

    def __init__(self, source: Source, size: int, labels: list[str], *, has_embedded_labels: bool) -> None:
        """Create an axis of ``size`` nodes, or raise unless ``labels`` is empty or has ``size`` distinct labels.

        ``has_embedded_labels`` is whether the data refer to nodes by label instead of by number.
        """
        self.size = size
        self._has_embedded_labels = has_embedded_labels
        self._source = source
        self._position_by_label = {label: position for position, label in enumerate(labels)}
        distinct_count = len(self._position_by_label)
        if labels and not len(labels) == distinct_count == size:
            raise source.error(
                f"the header declares {format_count(size, 'node')}, but has {distinct_count:,} distinct labels"
            )

    def resolve_positions(self, cells: Cells, cell_indices: Array) -> Array:
        """Return the node position of each cell at ``cell_indices``, which holds a node number or an embedded label.

        A new label is registered at the next position. Raises if there are then more than ``size`` labels.
        """
        if not self._has_embedded_labels:
            return parse_node_cells(cells, cell_indices, self.size)
        position_by_label = self._position_by_label
        labels = TextColumn.from_cells(cells, cell_indices).to_texts()
        positions = np.array(
            [position_by_label.setdefault(label, len(position_by_label)) for label in labels], np.int64
        )
        if len(position_by_label) > self.size:
            raise self._source.error(f"the header declares {format_count(self.size, 'node')}, but the data have more")
        return positions

    def build_nodes(self) -> Nodes:
        """Return the labels as node ids. An unlabelled node gets its 1-based number, after ``#`` if that is taken."""
        labels = self._position_by_label
        if not labels:
            return Nodes(np.arange(1, self.size + 1))
        numbers = map(str, range(len(labels) + 1, self.size + 1))
        generated_labels = [f"#{number}" if number in labels else number for number in numbers]
        return Nodes.from_ids(parse_ids([*labels, *generated_labels]))


def read_dl(source: Source, options: ReadOptions) -> Graph:
    """Read a DL file. Several matrices are merged into one graph, with the edge attribute ``relation``.

    The graph is bipartite if the header has no ``N``, or the layout ``edgelist2`` or ``nodelist2``. Otherwise it is
    directed by default, unless the layout is triangular or every matrix is symmetric.
    """
    text = source.text()
    header = parse_header(source, text)
    is_bipartite = "n" not in header.sizes or header.layout.endswith("2")
    rows, columns = _make_axes(source, header, is_bipartite=is_bipartite)
    cells = _split_data(source, text, header.data_offset)
    matrix_count = header.sizes.get("nm", 1)
    read_matrices = _read_list_matrices if "list" in header.layout else _read_dense_matrices
    matrices = read_matrices(cells, header, rows, columns)
    if len(matrices) != matrix_count:
        raise source.error(
            f"the header declares {format_count(matrix_count, 'matrix', 'matrices')}, but there are {len(matrices):,}"
        )

    relation_names = header.labels.get("mat", [])
    if len(relation_names) != matrix_count:
        relation_names = [str(index + 1) for index in range(matrix_count)]
    notes = note_merged_relations(relation_names)
    is_triangular = header.layout.endswith("half")
    is_full_square = not is_bipartite and not is_triangular
    is_symmetric = is_full_square and all(map(_is_symmetric, matrices))
    if is_symmetric:
        matrices = [matrix.where(matrix.sources <= matrix.targets) for matrix in matrices]
    edges = concatenate_edges(matrices)
    relations = to_id_array(parse_ids(relation_names)).repeat([len(matrix.sources) for matrix in matrices])
    if not should_read_weights(options, bool((edges.weights_or_ones() != 1).any())):
        is_edge = edges.weights_or_ones() != 0
        edges = edges.where(is_edge)._replace(weights=None)
        relations = relations[is_edge]
    edge_data = {"relation": relations} if matrix_count > 1 else {}
    if is_bipartite:
        bipartite_sets = BipartiteNodes(DEFAULT_SIDE_NAMES, rows.build_nodes(), columns.build_nodes())
        return build_bipartite_graph(bipartite_sets, edges, options, notes, **edge_data)
    directed = not (is_symmetric or is_triangular)
    return build_graph_from_edge_list(
        rows.build_nodes(), make_edge_table(edges, **edge_data), options, declared_directed=directed, notes=notes
    )


def _split_data(source: Source, text: str, data_offset: int) -> Cells:
    """Split ``text`` from ``data_offset`` at whitespace and unquoted commas, keeping its line numbers."""
    data = text[data_offset:]
    data = _QUOTED_TEXT_OR_COMMA.sub(lambda match: match[1] or " ", data) if '"' in data else data.replace(",", " ")
    padding = "\n" * (get_line_number(text, data_offset) - 1)
    return split_cells(source, padding + data, WHITESPACE_SEPARATOR, markers="")


def _is_symmetric(matrix: Edges) -> bool:
    """Return whether ``matrix`` lists its edges in both directions, or has only self-loops."""
    return is_mirrored_list(matrix) or bool((matrix.sources == matrix.targets).all())


def _make_axes(source: Source, header: Header, *, is_bipartite: bool) -> tuple[_Axis, _Axis]:
    """Return the row axis and the column axis, which are one object unless ``is_bipartite``."""
    node_count = header.sizes.get("n", -1)
    row_count = header.sizes.get("nr", node_count)
    column_count = header.sizes.get("nc", node_count)
    if min(row_count, column_count) < 0:
        raise source.error("the header must declare N, or NR and NC")
    require_declared_capacity(row_count + column_count)
    row_labels = header.labels.get("row", [])
    column_labels = header.labels.get("col", [])
    if is_bipartite:
        rows = _Axis(source, row_count, row_labels, has_embedded_labels="row" in header.embedded_axes)
        columns = _Axis(source, column_count, column_labels, has_embedded_labels="col" in header.embedded_axes)
        return rows, columns
    labels_both_axes = bool(row_labels and column_labels)
    if labels_both_axes and row_labels != column_labels:
        raise source.error("its rows and its columns have different labels; for two kinds of node, declare NR and NC")
    axis = _Axis(source, row_count, row_labels or column_labels, has_embedded_labels=bool(header.embedded_axes))
    return axis, axis


def _read_dense_matrices(cells: Cells, header: Header, rows: _Axis, columns: _Axis) -> list[Edges]:
    """Return the nonzero entries of each dense matrix in ``cells``, registering labels in ``rows`` and ``columns``.

    A matrix has optional column labels, then each row's optional label and values. Line breaks are ignored. Raises if
    the cell count doesn't fit the sizes in ``header``.
    """
    has_row_labels = "row" in header.embedded_axes
    has_column_labels = "col" in header.embedded_axes
    cell_count = len(cells.starts)
    if rows.size * columns.size > 2 * cell_count + rows.size:
        raise cells.source.error(f"a matrix of {rows.size:,} by {columns.size:,} has more entries than the file")
    is_stored = _mask_stored_entries(header, rows.size, columns.size)
    entry_rows, entry_columns = np.nonzero(is_stored)

    # These offsets are relative to the first cell of a matrix.
    column_label_count = columns.size if has_column_labels else 0
    value_offsets = column_label_count + np.arange(len(entry_rows))
    row_lengths = is_stored.sum(axis=1)
    row_label_offsets = column_label_count + np.arange(rows.size) + np.cumsum(row_lengths) - row_lengths
    cells_per_matrix = column_label_count + len(entry_rows)
    if has_row_labels:
        value_offsets += entry_rows + 1
        cells_per_matrix += rows.size
    if cell_count % max(cells_per_matrix, 1):
        raise cells.source.error(
            f"each matrix should have {cells_per_matrix:,} cells, but there are {cell_count:,} in all"
        )

    matrix_starts = range(0, cell_count, cells_per_matrix) if cells_per_matrix else [0]
    column_positions = np.arange(columns.size)
    row_positions = np.arange(rows.size)
    matrices = []
    for start in matrix_starts:
        if has_column_labels:
            column_positions = columns.resolve_positions(cells, start + np.arange(column_label_count))
        if has_row_labels:
            row_positions = rows.resolve_positions(cells, start + row_label_offsets)
        values = parse_number_cells(cells, start + value_offsets, "entry")
        matrices.append(Edges(row_positions[entry_rows], column_positions[entry_columns], values).where(values != 0))
    return matrices


def _mask_stored_entries(header: Header, row_count: int, column_count: int) -> Array:
    """Return the mask of the matrix entries that the layout of ``header`` lists."""
    is_stored = np.ones((row_count, column_count), bool)
    if header.layout == "upperhalf":
        is_stored = np.triu(is_stored)
    elif header.layout == "lowerhalf":
        is_stored = np.tril(is_stored)
    if not header.has_diagonal:
        is_stored &= ~np.eye(row_count, column_count, dtype=bool)
    return is_stored


def _read_list_matrices(cells: Cells, header: Header, rows: _Axis, columns: _Axis) -> list[Edges]:
    """Return the edges of each node list or edge list in ``cells``, registering labels in ``rows`` and ``columns``.

    A line that starts with the cell ``!`` ends a matrix. In an edge list, the default weight is 1, and a line with more
    than three cells is an error.
    """
    first_cells = cells.offsets[:-1]
    widths = cells.widths
    is_terminator = (cells.byte_array[cells.starts[first_cells]] == ord("!")) & (cells.lengths[first_cells] == 1)
    terminator_lines = np.flatnonzero(is_terminator).tolist()
    if terminator_lines[-1:] != [cells.row_count - 1]:
        terminator_lines.append(cells.row_count)
    matrices = []
    for previous_terminator, terminator in pairwise([-1, *terminator_lines]):
        lines = np.arange(previous_terminator + 1, terminator)
        if header.layout.startswith("nodelist"):
            rows.resolve_positions(cells, first_cells[lines])  # Also registers the nodes without neighbors.
            source_cells, target_cells = cells.pair_with_first_cell(lines, skip_count=1)
            weights = None
        else:
            is_too_wide = widths[lines] > 3
            if is_too_wide.any():
                raise cells.make_error(lines[is_too_wide.argmax()], "expected two nodes and an optional value")
            rows.resolve_positions(cells, first_cells[lines[widths[lines] == 1]])
            lines = lines[widths[lines] > 1]
            source_cells = first_cells[lines]
            target_cells = source_cells + 1
            has_value = widths[lines] == 3
            weights = np.ones(len(lines))
            weights[has_value] = parse_number_cells(cells, source_cells[has_value] + 2, "value")
        sources = rows.resolve_positions(cells, source_cells)
        targets = columns.resolve_positions(cells, target_cells)
        matrices.append(Edges(sources, targets, weights))
    return matrices


FORMAT = Format("dl", extensions=[".dl"], read=read_dl, signature=rb"(?i)dl[\s,]++(n[rcm]?[\s=]++\d|format\b)")
