"""Edge lists and adjacency matrices as text: CSV, TSV, and the blank-separated files of SNAP, KONECT and networkx."""

import re
from functools import partial
from typing import IO

import numpy as np

from fiedler.contract.format import Format, ReadOptions, Source
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.export import export_edges_for_table
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import to_id_array
from fiedler.graph.weights import AUTO
from fiedler.io.files import get_extension
from fiedler.io.formats.construction import format_construction
from fiedler.io.formats.delimited import CellFormatter, write_delimited, write_table
from fiedler.io.formats.id_comments import format_id_comments, parse_id_comments
from fiedler.io.formats.lines import (
    describe_lost_attributes,
    format_date_columns,
    insert_separators,
    make_edge_columns,
    write_lines,
    write_rows,
)
from fiedler.io.inference.header import is_edge_table_header
from fiedler.io.inference.link_list import parse_link_list
from fiedler.io.tables.graph import TABLE_OPTIONS, table_to_graph
from fiedler.io.tables.id_text import format_ids, parse_ids
from fiedler.io.tables.matrix import is_adjacency_matrix_header, is_incidence_matrix_header, matrix_table_to_graph
from fiedler.io.tables.node_join import append_isolated_nodes
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import parse_text_table, tokenize_table
from fiedler.runtime.arrays import Array, EncodedColumn
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.notes import Note

TEXT_OPTIONS = ("header", "separator", "escape", "decimal", "comments")
_KONECT_BANNER = re.compile(r"%\s*(sym|asym|bip)\b")
# An editor may have saved the file with a byte-order mark.
_FIEDLER_BANNER = re.compile(rb"(?:\xef\xbb\xbf)?# fiedler edge list: (directed|undirected)")
_MAX_BANNER_BYTES = 50
_MIN_ROWS_TO_DETECT_COUNTS = 4
_TYPE_SAMPLE_SIZE = 20


def read_edge_list(source: Source, options: ReadOptions) -> Graph:
    """Read a text file with one edge per line."""
    return add_isolated_nodes(table_to_graph(*parse_edge_table(source, options)), source)


def add_isolated_nodes(graph: Graph, source: Source) -> Graph:
    """Return ``graph`` with the isolated nodes that the comments of ``source`` list, if it has fiedler's banner."""
    if not _FIEDLER_BANNER.match(source.data):
        return graph
    isolated_ids = parse_id_comments(source, source.text(), "isolated")
    return append_isolated_nodes(graph, to_id_array(isolated_ids)) if isolated_ids else graph


def parse_edge_table(source: Source, options: ReadOptions) -> tuple[Table, ReadOptions, bool | None]:
    """Parse ``source`` into its edge table, the updated ``options``, and its directedness or None.

    Without a fiedler banner, `parse_link_list` is tried first. ``options`` gains the values that a fiedler or KONECT
    banner, or ``.ncol``, implies; a ``# Directed graph`` comment only adds a note. Without a banner, raise `FileError`
    if there are no rows, or if ``options.header`` is None and the first row could be node and edge counts.
    """
    fiedler_banner = _FIEDLER_BANNER.match(source.data)
    directed = None
    if fiedler_banner:
        directed = fiedler_banner[1] == b"directed"
        options = options.model_copy(update={"header": False, "separator": "space", "decimal": "."})
        if b", weighted" in source.data[:_MAX_BANNER_BYTES] and options.weight is AUTO:
            options = options.model_copy(update={"weight": 3})
    extension = get_extension(source.name)
    split = tokenize_table(source, options)
    links = None if fiedler_banner else parse_link_list(split, options, is_expected=extension == ".net")
    table = links or parse_text_table(split, options, is_edge_table_header)

    first_comment = table.preamble[0] if table.preamble else ""
    konect_banner = _KONECT_BANNER.match(first_comment)
    if konect_banner:
        directed = konect_banner[1] == "asym"
        if konect_banner[1] == "bip" and options.bipartite is None:
            options = options.model_copy(update={"bipartite": True})
    elif first_comment.startswith("# Directed graph") and options.directed is None:
        table.notes.append(Note("a comment calls the graph directed; if it is, pass directed=True (--directed)"))
    if directed is not None:
        return table, options, directed

    if not table.names:
        exception = " but comments" if split.cells.comment_count or table.preamble else ""
        raise source.error(f"the file has no rows{exception}")
    if extension == ".ncol" and not table.has_header:
        options = options.with_recorded({"source": 1, "target": 2})  # The format declares these columns.
    if options.header is None and _starts_with_counts(table):
        problem = "this could be an edge, or the numbers of nodes and of edges"
        raise table.make_error(f"{problem}; start it with '# ' if it is those, or pass header=False (--no-header)", 0)
    return table, options, None


def _starts_with_counts(table: Table) -> bool:
    """Return whether the first row could be the counts ``n m``, or Matrix Market's ``n n m`` without its banner."""
    has_plausible_shape = table.row_count >= _MIN_ROWS_TO_DETECT_COUNTS and 2 <= len(table.names) <= 3
    if table.has_header or not has_plausible_shape:
        return False
    sources, targets = (cells.integers for cells in table.columns[:2])
    if sources is None or targets is None:
        return False
    edge_count = table.row_count - 1
    is_matrix_size = sources[0] == targets[0] and table.columns[-1].get_value(0) == str(edge_count)
    has_edge_count = is_matrix_size or targets[0] == edge_count
    return bool(has_edge_count and sources[0] >= max(sources[1:].max(), targets[1:].max()))


def read_matrix(source: Source, options: ReadOptions) -> Graph:
    """Read a dense adjacency matrix, or an incidence matrix if ``options.bipartite`` is set."""
    is_header = is_incidence_matrix_header if options.bipartite else is_adjacency_matrix_header
    return matrix_table_to_graph(parse_text_table(tokenize_table(source, options), options, is_header), options)


def format_table_ids(graph: Graph) -> list[str]:
    """Return the node ids of ``graph`` as text, or raise if one is empty."""
    ids = format_ids(graph.nodes)
    if "" in ids:
        raise InputError("an id is empty, which a table can't tell from a missing one; write JSON or GraphML")
    return ids


def find_isolated_nodes(graph: Graph) -> Array:
    """Return the positions of the nodes of ``graph`` that have no incident edge."""
    is_isolated = graph.csr.lengths() == 0
    if graph.directed:
        is_isolated[graph.csr.indices] = False
    return np.flatnonzero(is_isolated)


def _format_edge_columns(graph: Graph, edges: Edges, formatter: CellFormatter) -> dict[str, Array | EncodedColumn]:
    """Return the ``source``, ``target`` and any ``weight`` column of ``edges``, with the ids of ``graph`` as text."""
    names = graph.nodes.array if graph.nodes.are_integers else formatter.format_cells(format_table_ids(graph))
    sources, targets, weights = make_edge_columns(edges, names)
    columns: dict[str, Array | EncodedColumn] = {"source": sources, "target": targets}
    if weights is not None:
        columns["weight"] = weights
    return columns


def _conflicts_with_direction_column(graph: Graph, name: str) -> bool:
    """Return whether the edge attribute ``name`` would replace, or be read as, the direction column ``type``."""
    if name.lower() != "type" or graph.stored_edge_table is None:
        return False
    sample = graph.stored_edge_table.columns[name].raw_values[:_TYPE_SAMPLE_SIZE].tolist()
    return graph.directed or not {str(value).lower() for value in sample}.isdisjoint(["directed", "undirected"])


def write_with_header(separator: str, graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as delimited text with a header, and return notes on data that was renamed, escaped or lost.

    A directed graph gets a ``type`` column, as in Gephi.
    """
    formatter = CellFormatter(separator)
    reserved_names = []
    if graph.stored_edge_table:
        reserved_names = [name for name in graph.edge_data if _conflicts_with_direction_column(graph, name)]
    edges, edge_data, notes = export_edges_for_table(graph, reserved_names)
    columns = _format_edge_columns(graph, edges, formatter) | format_date_columns(edge_data)
    if graph.directed:
        columns["type"] = EncodedColumn(formatter.format_cells(["Directed"]), np.zeros(len(edges.sources), np.uint8))
    write_delimited(file, columns, formatter)
    notes += formatter.list_notes() + describe_lost_attributes(graph, "an edge table", None)
    isolated_count = len(find_isolated_nodes(graph))
    if isolated_count:
        notes.append(
            f"an edge table can't hold the {format_count(isolated_count, 'isolated node')}; Parquet and GraphML can"
        )
    return notes


def write_space_separated(graph: Graph, file: IO[bytes]) -> list[str]:
    """Write ``graph`` as a space-separated edge list, and return notes on data that was escaped, quoted or lost.

    Its directedness and isolated nodes are stored in comments.
    """
    formatter = CellFormatter(" ")
    columns = _format_edge_columns(graph, graph.edges(), formatter)
    isolated_ids = graph.nodes[find_isolated_nodes(graph)]
    if isolated_ids and not all(isinstance(node, int) for node in graph.nodes):
        isolated_ids = parse_ids(list(map(str, isolated_ids)))
    banner = f"# fiedler edge list: {graph.kind.replace('signed', 'weighted')}"
    write_lines(file, [banner, *format_construction(graph, "# {}"), *format_id_comments("#", "isolated", isolated_ids)])
    write_rows(file, *insert_separators(columns.values(), " "))
    notes = formatter.list_notes() + describe_lost_attributes(graph, "an edge list")
    if isolated_ids:
        notes.append(
            f"other programs won't see the {format_count(len(isolated_ids), 'isolated node')}; GraphML shows them"
        )
    if formatter.quoted_count:
        notes.append(
            f"{format_count(formatter.quoted_count, 'id')} had to be quoted, which other "
            "programs may misread; CSV is safer"
        )
    return notes


_make_table_format = partial(Format, read=read_edge_list, options=[*TABLE_OPTIONS, *TEXT_OPTIONS])
_write_tsv_table = partial(write_table, "\t")
FORMATS = [
    _make_table_format(
        "csv", extensions=[".csv"], write=partial(write_with_header, ","), write_table=partial(write_table, ",")
    ),
    _make_table_format(
        "tsv", extensions=[".tsv", ".tab"], write=partial(write_with_header, "\t"), write_table=_write_tsv_table
    ),
    _make_table_format(
        "edgelist",
        extensions=[".edges", ".edgelist", ".el", ".ncol", ".txt"],
        write=write_space_separated,
        write_table=_write_tsv_table,
    ),
    Format("matrix", read=read_matrix, options=[*TEXT_OPTIONS, "bipartite"]),
]
