"""Detect a table that is an adjacency matrix or a bipartite incidence matrix, and build its graph."""

from typing import Any

import numpy as np

from fiedler.backends.matrix import extract_matrix_entries, from_matrix
from fiedler.contract.format import ReadOptions
from fiedler.graph.bipartite import DEFAULT_SIDE_NAMES, BipartiteNodes
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import AUTO, choose_weight, to_float_array
from fiedler.io.inference.column_kinds import has_fractions, looks_numeric
from fiedler.io.inference.column_names import are_default_names, is_known_header, is_known_name
from fiedler.io.tables.edge_lists import apply_direction, build_bipartite_graph
from fiedler.io.tables.id_text import parse_ids
from fiedler.io.tables.node_join import read_unique_ids
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError

_BINARY_TEXTS = {"0", "1", "0.0", "1.0", "None"}
_ZERO_ENTRIES = (None, 0, "0", "0.0")
# A numeric square of up to this many columns is a matrix only if it is symmetric or has a zero diagonal.
_MAX_AMBIGUOUS_WIDTH_WITH_ROW_NUMBERS = 3
_MAX_AMBIGUOUS_WIDTH_WITHOUT_LABELS = 5
# The part of a table that is inspected for an incidence matrix.
_SAMPLE_ROW_COUNT = 200
_SAMPLE_COLUMN_COUNT = 20
# An incidence matrix without labels that is not binary has at least this fraction of zeros in its first two columns.
_MIN_ZERO_FRACTION = 0.25


def is_labelled_matrix(table: Table) -> bool:
    """Return whether ``table`` is a square matrix with a header, after a first column of row labels.

    The row labels must be the column names in any order, allowing for R's ``X`` prefix, or must number the rows of an
    adjacency matrix under R's default column names.
    """
    is_square = table.row_count >= 1 and table.row_count == len(table.names) - 1
    if not table.has_header or not is_square:
        return False
    row_labels = _list_row_labels(table)
    column_labels = table.names[1:]
    if sorted(row_labels) == sorted(column_labels):
        return True
    if sorted(f"X{label}" for label in row_labels) == sorted(column_labels) and all(map(is_number, row_labels)):
        return True  # R prefixes an X to a name that starts with a digit.
    is_numbered = are_default_names(column_labels) and row_labels == [label[1:] for label in column_labels]
    if not is_numbered or table.names[0]:
        return False
    return _is_adjacency_matrix(table, range(1, len(table.names)), _MAX_AMBIGUOUS_WIDTH_WITH_ROW_NUMBERS)


def _list_row_labels(table: Table) -> list[str]:
    values, codes = table.columns[0].dictionary_encoding
    return [str(values[code]) for code in codes]


def could_be_unlabelled_matrix(table: Table) -> bool:
    """Return whether all the columns of ``table`` could form an adjacency matrix."""
    is_square = table.row_count == len(table.names) > 2
    return is_square and _is_adjacency_matrix(table, range(table.row_count), _MAX_AMBIGUOUS_WIDTH_WITHOUT_LABELS)


def _is_adjacency_matrix(table: Table, columns: range, max_ambiguous_width: int) -> bool:
    """Return whether the square block ``columns`` of ``table`` is numeric and could be an adjacency matrix.

    With at most ``max_ambiguous_width`` columns, it must also be symmetric or have a zero diagonal.
    """
    if any(table.columns[column].floats is None for column in columns):
        return False
    matrix = np.column_stack([table.read_numbers(column) for column in columns])
    if len(columns) > max_ambiguous_width:
        return True
    return not matrix.diagonal().any() or np.array_equal(matrix, matrix.T)


def could_be_incidence_matrix(table: Table, *, is_bipartite: bool) -> bool:
    """Return whether the rows and the columns of ``table`` look like two node sets.

    Less evidence is required if ``is_bipartite``, which says that the caller passed ``bipartite=True``.
    """
    width = len(table.names)
    min_width = 3 if is_bipartite else 4
    if width < min_width or not table.row_count:
        return False
    if table.has_header and _has_known_column_names(table):
        return False
    has_row_labels = _has_row_labels(table)
    if not has_row_labels and not is_bipartite:
        first_row = (str(column.get_value(0)) for column in table.columns[:_SAMPLE_COLUMN_COUNT])
        if not _BINARY_TEXTS.issuperset(first_row):
            return False

    head = table.take(range(min(table.row_count, _SAMPLE_ROW_COUNT)))
    columns = range(1 if has_row_labels else 0, min(width, _SAMPLE_COLUMN_COUNT))
    if not all(all(map(looks_numeric, head.sample_values(column))) for column in columns):
        return False
    zero_counts = [len(head.columns[column].find_rows(lambda value: value in _ZERO_ENTRIES)) for column in columns[:2]]
    if not has_row_labels:
        is_binary = all(_BINARY_TEXTS.issuperset(map(str, head.sample_values(column))) for column in columns)
        return is_binary or (is_bipartite and min(zero_counts) >= _MIN_ZERO_FRACTION * head.row_count)

    labels = head.sample_values(0)
    are_labels_ids = len(set(map(str, labels))) == head.row_count and not has_fractions(labels)
    is_sparse = any(zero_counts) if table.has_header else all(zero_counts)
    is_crosstab = table.column_axis_name is not None
    is_wide_bipartite_table = is_bipartite and table.has_header and width > 3
    return are_labels_ids and (is_sparse or is_crosstab or is_wide_bipartite_table)


def _has_known_column_names(table: Table) -> bool:
    """Return whether the header names two endpoints, or at least half of the names after the first are known."""
    return is_known_header(table.names) or 2 * sum(map(is_known_name, table.names[1:])) >= len(table.names) - 1


def _has_row_labels(table: Table) -> bool:
    """Return whether the first column of ``table`` holds row labels.

    With a header it does, unless the names are R's defaults. Without one it does if its first cell is non-empty and not
    numeric.
    """
    if table.has_header:
        return not are_default_names(table.names)
    return table.row_count > 0 and not looks_numeric(table.columns[0].get_value(0) or 0)


def is_adjacency_matrix_header(first_cells: list[str], body: Table) -> bool:
    """Return whether ``first_cells`` has a non-number, or the ``body`` below has no rows or one row for each cell."""
    return not all(map(is_number, first_cells)) or body.row_count in (len(first_cells), 0)


def is_incidence_matrix_header(first_cells: list[str], body: Table) -> bool:
    """Return whether the row ``first_cells`` has a cell that is not a number. ``body`` is unused."""
    return not all(map(is_number, first_cells))


def matrix_table_to_graph(table: Table, options: ReadOptions) -> Graph:
    """Build a graph from the matrix in ``table``, matching rows to columns by label. An empty cell is no edge.

    With ``options.bipartite`` it is an incidence matrix. Otherwise it is an adjacency matrix, and raises unless it is
    square.
    """
    if options.bipartite:
        return _incidence_table_to_graph(table, options)
    has_row_labels = is_labelled_matrix(table) or (table.has_row_names and table.row_count == len(table.names) - 1)
    first_column = 1 if has_row_labels else 0
    if len(table.names) - first_column != table.row_count:
        raise table.make_error(
            f"a matrix must be square, with the same row and column labels, but this has {table.row_count:,} rows and "
            f"{len(table.names):,} columns; if those are two kinds of node, pass bipartite=True (--bipartite)"
        )
    matrix = _read_entries(table, first_column)
    if has_row_labels:
        row_order = _match_rows_to_columns(table)
        matrix = matrix[row_order]
        nodes = Nodes.from_ids(read_unique_ids(table, 0)[row_order])
    else:
        nodes = _read_column_ids(table, 0)
    weight = AUTO if options.weight == "weight" else options.weight
    graph = from_matrix(matrix, weight, nodes)
    return apply_direction(graph.with_notes(table.notes), options.directed)


def _match_rows_to_columns(table: Table) -> list[int]:
    """Return, for each column after the first, the index of the row with its label, or raise if there is none.

    A label also matches a column name without its first character, which R adds as a prefix.
    """
    row_by_label = {label: row for row, label in enumerate(_list_row_labels(table))}
    rows = []
    for name in table.names[1:]:
        row = row_by_label.get(name, row_by_label.get(name[1:]))
        if row is None:
            raise table.make_error(f"the column {name!r} has no row with its label")
        rows.append(row)
    return rows


def _incidence_table_to_graph(table: Table, options: ReadOptions) -> Graph:
    """Build a bipartite graph whose node sets are the rows and the columns of ``table``, named after its axes."""
    has_row_labels = _has_row_labels(table)
    first_column = 1 if has_row_labels else 0
    row_nodes = Nodes.from_ids(read_unique_ids(table, 0)) if has_row_labels else Nodes.range(table.row_count)
    row_axis_name = table.names[0] if has_row_labels and table.has_header else ""
    set_names = (row_axis_name or DEFAULT_SIDE_NAMES[0], table.column_axis_name or DEFAULT_SIDE_NAMES[1])
    nodes = BipartiteNodes(set_names, row_nodes, _read_column_ids(table, first_column))
    return incidence_matrix_to_graph(_read_entries(table, first_column), options, nodes).with_notes(table.notes)


def _read_column_ids(table: Table, first_column: int) -> Nodes:
    """Return the labels of the columns from ``first_column`` on as nodes, or ``0..n-1`` if ``table`` has no header."""
    if not table.has_header:
        return Nodes.range(len(table.names) - first_column)
    if table.labels is None:
        return Nodes.from_ids(parse_ids(list(table.names[first_column:])))
    return Nodes.from_ids(table.labels[first_column:])


def incidence_matrix_to_graph(matrix: Any, options: ReadOptions, nodes: BipartiteNodes | None = None) -> Graph:
    """Build a bipartite graph from a numpy or scipy ``matrix``, whose rows and columns are the sets of ``nodes``.

    Without ``nodes``, each set is numbered from 0. Each nonzero entry is an edge, and the graph is unweighted if they
    are all 1 or ``options.weight`` is None.
    """
    if matrix.ndim != 2:
        raise InputError(f"an incidence matrix has two axes, not the shape {matrix.shape}")
    nodes = nodes or BipartiteNodes(DEFAULT_SIDE_NAMES, *map(Nodes.range, matrix.shape))
    from scipy.sparse import coo_array

    rows, columns, values = extract_matrix_entries(matrix)
    entries = coo_array((to_float_array(values), (rows, columns)), shape=matrix.shape)
    entries.sum_duplicates()
    edges = Edges(entries.row, entries.col, entries.data).where(entries.data != 0)
    if choose_weight(options.weight, ["weight"]) is None or (edges.weights_or_ones() == 1).all():
        edges = edges._replace(weights=None)
    return build_bipartite_graph(nodes, edges, options)


def _read_entries(table: Table, first_column: int) -> Array:
    """Return the columns from ``first_column`` on as a dense matrix, with 0 for an empty cell."""
    matrix = np.zeros((table.row_count, len(table.names) - first_column), order="F")
    for column in range(first_column, len(table.names)):
        cells = table.columns[column]
        if cells.floats is not None:
            matrix[:, column - first_column] = table.read_finite_numbers(column, "entry")
        else:
            nonempty_rows = cells.find_rows(lambda value: value is not None)
            matrix[nonempty_rows, column - first_column] = table.take(nonempty_rows).read_finite_numbers(
                column, "entry"
            )
    return matrix
