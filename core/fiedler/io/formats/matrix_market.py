"""Read and write Matrix Market files. scipy's reader rejects the banners and counts that graph collections publish."""

import re
from typing import IO

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.bipartite import DEFAULT_SIDE_NAMES, BipartiteNodes
from fiedler.graph.csr import Edges
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.lines import (
    describe_lost_attributes,
    insert_separators,
    make_edge_columns,
    write_lines,
    write_rows,
)
from fiedler.io.formats.numbered_nodes import (
    format_node_id_comments,
    parse_declared_count,
    parse_node_cells,
    parse_number_cells,
    read_node_ids,
    require_declared_capacity,
    should_read_weights,
)
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.edge_lists import append_reverse_edges, build_bipartite_graph, build_graph_from_edge_list
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_count
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.threads import map_columns

_BANNER = re.compile(
    r"\s*%+\s*MatrixMarket\s+matrix\s+(coordinate|array)\s+(real|double|(?:unsigned-)?integer|pattern)\s+"
    r"(general|symmetric)",
    re.I,
)


def read_matrix_market(source: Source, options: ReadOptions) -> Graph:
    """Read a Matrix Market file. A ``general`` matrix is directed, and a ``symmetric`` one is undirected.

    With ``options.bipartite``, the rows and the columns are the two sides, and a ``general`` matrix may be rectangular.
    """
    text = source.text()
    banner = _BANNER.match(text)
    if not banner:
        expected = "'%%MatrixMarket matrix coordinate', then real, integer or pattern, then general or symmetric"
        first_line = text[:70].partition("\n")[0]
        raise source.error(f"expected {expected}, not {first_line!r}", 1)
    layout, field, symmetry = (word.lower() for word in banner.groups())
    is_sparse = layout == "coordinate"
    directed = symmetry == "general"

    cells = split_cells(source, text, WHITESPACE_SEPARATOR, markers="%", comments="all")
    size_texts = cells.get_row(0) if cells.row_count else []
    if len(size_texts) != (3 if is_sparse else 2):
        raise source.error("the line that declares the matrix's size is missing or incomplete")
    field_names = ("number of rows", "number of columns", "number of entries")
    sizes = [
        parse_declared_count(source, size_text, field_name, cells.get_line_number(0))
        for size_text, field_name in zip(size_texts, field_names, strict=False)
    ]
    row_count, column_count = sizes[:2]
    allows_rectangle = options.bipartite and directed
    if row_count != column_count and not allows_rectangle:
        problem = f"an adjacency matrix must be square, not {row_count:,} by {column_count:,}"
        raise cells.make_error(
            0, f"{problem}; if its rows and columns are two kinds of node, pass bipartite=True (--bipartite)"
        )
    require_declared_capacity(row_count + column_count if options.bipartite else row_count)
    if is_sparse:
        edges = _read_coordinates(cells, [row_count, column_count], sizes[2], has_values=field != "pattern")
    else:
        edges = _read_dense_array(cells, row_count, column_count, directed)

    notes: list[Note] = []
    if not should_read_weights(options, edges.weights is not None) and edges.weights is not None:
        notes += make_count_notes("dropped", int((edges.weights == 0).sum()), "entry", "of zero left out", "entries")
        edges = edges.where(edges.weights != 0)._replace(weights=None)
    if options.bipartite:
        if not directed:
            edges = append_reverse_edges(edges, edges)
        bipartite_sets = BipartiteNodes(
            DEFAULT_SIDE_NAMES, *(Nodes(np.arange(1, size + 1)) for size in (row_count, column_count))
        )
        return build_bipartite_graph(bipartite_sets, edges, options, notes)
    return build_graph_from_edge_list(
        read_node_ids(source, text, row_count), edges, options, declared_directed=directed, notes=notes
    )


def _validate_entry_count(cells: Cells, actual_count: int, declared_count: int) -> None:
    if actual_count != declared_count:
        declared = format_count(declared_count, "entry", "entries")
        raise cells.make_error(0, f"the header declares {declared}, but there are {actual_count:,}")


def _read_coordinates(cells: Cells, shape: list[int], entry_count: int, has_values: bool) -> Edges:
    """Return the edges of a ``coordinate`` matrix, whose lines have a row, a column and, if ``has_values``, a weight.

    Raise `FileError` for a malformed line, an index outside ``shape``, or a line count other than ``entry_count``.
    """
    width = 3 if has_values else 2
    has_wrong_width = cells.widths[1:] != width
    if has_wrong_width.any():
        row = int(has_wrong_width.argmax()) + 1
        raise cells.make_error(row, f"expected {width} numbers, not {' '.join(cells.get_row(row))!r:.60}")
    _validate_entry_count(cells, cells.row_count - 1, entry_count)

    def parse_column(index: int) -> Array:
        cell_indices = slice(cells.offsets[1] + index, None, width)
        if index < len(shape):
            return parse_node_cells(cells, cell_indices, shape[index])
        return parse_number_cells(cells, cell_indices, "weight")

    return Edges(*map_columns(parse_column, range(width), entry_count))


def _read_dense_array(cells: Cells, row_count: int, column_count: int, directed: bool) -> Edges:
    """Return the nonzero entries of a column-major ``array`` matrix of ``row_count`` by ``column_count`` as edges.

    Unless ``directed``, only the lower triangle is stored. Raise `FileError` if the entry count is wrong.
    """
    values = parse_number_cells(cells, np.arange(2, len(cells.starts)), "entry")
    if directed:
        _validate_entry_count(cells, len(values), row_count * column_count)
        columns, rows = np.divmod(np.arange(len(values)), max(row_count, 1))
    else:
        _validate_entry_count(cells, len(values), row_count * (row_count + 1) // 2)
        columns, rows = np.triu_indices(row_count)
    return Edges(rows, columns, values).where(values != 0)


def write_matrix_market(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as a ``coordinate`` matrix, and return notes on the data that was lost."""
    notes = describe_lost_attributes(graph, "Matrix Market")
    field = "real" if graph.weighted else "pattern"
    symmetry = "general" if graph.directed else "symmetric"
    size_line = f"{graph.n_nodes} {graph.n_nodes} {graph.n_edges}"
    comments = [*format_construction(graph, "% {}"), *format_node_id_comments(graph, "Matrix Market", notes)]
    write_lines(file, [f"%%MatrixMarket matrix coordinate {field} {symmetry}", *comments, size_line])
    sources, targets, weights = make_edge_columns(graph.edges(), np.arange(1, graph.n_nodes + 1))
    endpoints = [sources, targets] if graph.directed else [targets, sources]
    columns = endpoints if weights is None else [*endpoints, weights]
    write_rows(file, *insert_separators(columns, " "))
    return notes


FORMAT = Format(
    "mtx",
    extensions=[".mtx", ".mm"],
    read=read_matrix_market,
    write=write_matrix_market,
    options=["bipartite"],
    signature=rb"%+\s*MatrixMarket",
)
