"""Logic shared by the formats that number their nodes from 1: Pajek, METIS, Matrix Market and UCINET DL."""

import numpy as np

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.csr_assembly import require_graph_capacity
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import choose_weight
from fiedler.io.formats.id_comments import format_id_comments, parse_id_comments
from fiedler.io.tables.cell_tables import make_single_column_table
from fiedler.io.tables.cells import Cells
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array

_ZERO_BASED_COMMENT = "% fiedler ids start at 0"
_COMMENT_SEARCH_LENGTH = 200
_MAX_COUNT_DIGITS = 29


def parse_declared_count(source: Source, text: str, field_name: str, line: int | None = None) -> int:
    """Return ``text`` as a non-negative integer, or raise `FileError` at ``line`` that names ``field_name``."""
    is_integer = text.isascii() and text.isdecimal()
    if not is_integer or len(text) > _MAX_COUNT_DIGITS:
        raise source.error(f"the {field_name} should be an integer, not {text!r:.40}", line)
    return int(text)


def require_declared_capacity(node_count: int) -> None:
    """Raise if a graph with the ``node_count`` that a header declares would exceed the limits."""
    require_graph_capacity(node_count, 0, directed=True, alternative="check the file's header")


def parse_number_cells(cells: Cells, cell_indices: Array | slice, column_name: str) -> Array:
    """Parse the cells at ``cell_indices`` as finite floats. Errors refer to them by ``column_name``."""
    return make_single_column_table(cells, cell_indices, column_name).read_finite_numbers(0, column_name)


def parse_node_cells(cells: Cells, cell_indices: Array | slice, node_count: int) -> Array:
    """Parse the cells at ``cell_indices`` as node numbers from 1 to ``node_count``, and return 0-based positions."""
    numbers = TextColumn.from_cells(cells, cell_indices).integers
    if numbers is None:
        numbers = parse_number_cells(cells, cell_indices, "node")
    is_invalid = (numbers < 1) | (numbers > node_count)
    if numbers.dtype.kind == "f":
        is_invalid |= numbers % 1 != 0
    if is_invalid.any():
        cell = cells.get_cell_index(cell_indices, int(is_invalid.argmax()))
        raise cells.source.error(
            f"{cells.get_text(cell)!r} is not a node from 1 to {node_count:,}", cells.get_line_number(cell)
        )
    return (numbers - 1).astype(np.uint32)


def should_read_weights(options: ReadOptions, has_weights: bool) -> bool:
    """Return whether ``options`` select the file's weights. Raise if they name weights that the file lacks."""
    return choose_weight(options.weight, ["weight"] if has_weights else []) is not None


def read_node_ids(source: Source, text: str, node_count: int) -> Nodes:
    """Return the ids that fiedler stored in the comments of ``text``, or else ``1..node_count``."""
    if f"\n{_ZERO_BASED_COMMENT}" in text[:_COMMENT_SEARCH_LENGTH] or text.startswith(_ZERO_BASED_COMMENT):
        return Nodes.range(node_count)
    ids = parse_id_comments(source, text, "ids")
    if ids is not None and len(ids) == node_count:
        return Nodes.from_ids(ids)
    return Nodes(np.arange(1, node_count + 1))


def format_node_id_comments(graph: Graph, format_name: str, notes: list[str]) -> list[str]:
    """Return the comment lines that store the ids of ``graph``, or an empty list if they are ``1..n``.

    Unless they are ``1..n`` or ``0..n-1``, append a message about ``format_name`` to ``notes``.
    """
    if graph.nodes == Nodes(np.arange(1, graph.n_nodes + 1)):
        return []
    if graph.nodes.is_range:
        return [_ZERO_BASED_COMMENT]
    notes.append(f"{format_name} only numbers its nodes, so other programs won't see the ids; GraphML names them")
    return format_id_comments("%", "ids", graph.nodes)
