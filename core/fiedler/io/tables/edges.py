"""Build a graph from a table that has a row for each edge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.bipartite import BipartiteNodes
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.missing_markers import SPREADSHEET_ERRORS
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import ColumnMapping
from fiedler.graph.weights import AUTO
from fiedler.io.inference.column_names import parse_id_space
from fiedler.io.inference.endpoints import infer_arrow_direction, infer_endpoints
from fiedler.io.inference.weight import find_weight_candidate_names, infer_weight_column
from fiedler.io.tables.edge_attributes import (
    ATTRIBUTE_DICT_COLUMN,
    has_attribute_dicts,
    note_renamed_columns,
    read_attribute_columns,
    read_attribute_dicts,
)
from fiedler.io.tables.edge_lists import build_graph_from_edge_list, resolve_mixed_directions
from fiedler.io.tables.table import Table
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import Note

_NULL_LIKE_IDS = {"NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "\\N"}
IS_DIRECTED_BY_TYPE = {"directed": True, "undirected": False}
"""The values of Gephi's ``Type`` column, in lower case."""
# The column of the arrow in ``a -> b``.
_ARROW_COLUMN = 1


def edge_table_to_graph(table: Table, options: ReadOptions, declared_directed: bool | None = None) -> Graph:
    """Build a graph with an edge for each row of ``table``.

    ``declared_directed`` is the direction that the file's metadata declares, or None if it declares none.
    """
    if not table.names and not table.row_count:
        empty_graph = Graph.from_edges([], [])
        return build_graph_from_edge_list(
            empty_graph.nodes, empty_graph.edges(), options, declared_directed=declared_directed
        )
    endpoints = infer_endpoints(table, options, is_declared=declared_directed is not None)
    used_columns = list(endpoints)
    may_have_arrows = declared_directed is None and options.source is None and _ARROW_COLUMN not in endpoints
    if may_have_arrows:
        declared_directed = infer_arrow_direction(table)
        if declared_directed is not None:
            used_columns.append(_ARROW_COLUMN)
    nodes, sources, targets = _read_endpoints(table, endpoints, options)
    notes = [*table.notes, *note_null_like_ids(nodes)]
    if options.comments is not False and not nodes.are_integers:
        _reject_spreadsheet_errors(table, endpoints, nodes)

    weight_label: str | int | None = None
    if has_attribute_dicts(table):
        edge_rows = read_attribute_dicts(table, Edges(sources, targets), options, notes)
        used_columns.append(ATTRIBUTE_DICT_COLUMN)
        weight_label = edge_rows.weight
    else:
        weight_column = infer_weight_column(table, options, endpoints)
        direction_column = find_direction_column(table) if declared_directed is None else None
        if direction_column is not None:
            used_columns.append(direction_column)
        table = _infer_decimal_mark(table, weight_column, options.get_recorded("decimal"))
        edge_rows = read_attribute_columns(table, Edges(sources, targets), weight_column, used_columns)
        notes += note_renamed_columns(table, edge_rows)
        if weight_column is not None:
            used_columns.append(weight_column)
            weight_label = table.get_label(weight_column)
        if direction_column is not None:
            edge_rows, declared_directed = resolve_mixed_directions(
                edge_rows, _read_directions(table, direction_column), notes
            )

    source_label, target_label = map(table.get_label, endpoints)
    mapping = ColumnMapping(
        source_label, target_label, weight_label, tuple(edge_rows.attribute_names), table.decimal, table.has_header
    )
    graph = build_graph_from_edge_list(
        nodes, edge_rows, options, declared_directed=declared_directed, notes=notes, mapping=mapping
    )
    if edge_rows.weight is None:
        require_no_ignored_amounts(table, used_columns, options, graph.history)
    return graph


def _read_endpoints(table: Table, endpoints: tuple[int, int], options: ReadOptions) -> tuple[Nodes, Array, Array]:
    """Return the nodes, and the node index of each row's source and target, from the columns ``endpoints``.

    The nodes are `BipartiteNodes` if ``options.bipartite`` is true, or if it is None and the two columns name different
    Neo4j id spaces.
    """
    id_spaces = [parse_id_space(table.names[column]) for column in endpoints]
    is_bipartite = options.bipartite
    if is_bipartite is None:
        is_bipartite = all(id_spaces) and id_spaces[0] != id_spaces[1]
    if not is_bipartite:
        nodes, (sources, targets) = table.factorize_ids(endpoints)
        return nodes, sources, targets
    if table.has_header:
        set_names = [id_space or table.names[column] for id_space, column in zip(id_spaces, endpoints, strict=True)]
    else:
        set_names = ["source", "target"]
    source_nodes, (sources,) = table.factorize_ids(endpoints[:1])
    target_nodes, (targets,) = table.factorize_ids(endpoints[1:])
    return BipartiteNodes(set_names, source_nodes, target_nodes), sources, targets + len(source_nodes)


def require_no_ignored_amounts(
    table: Table, used_columns: list[int], options: ReadOptions, notes: Sequence[Note]
) -> None:
    """Raise if merging repeated rows would silently drop a numeric column that is not among ``used_columns``.

    ``notes`` are those of the unweighted graph that was built from ``table``. Does nothing if ``options`` sets
    ``weight`` or ``repeats``, or if ``table`` has an empty column ``weight``.
    """
    has_default_options = options.weight is AUTO and options.repeats is None
    if _has_blank_weight_column(table) or not has_default_options:
        return
    if not any(note.kind == "repeats" for note in notes):
        return
    amounts = find_weight_candidate_names(table, used_columns)
    if amounts:
        raise table.make_error(
            f"rows repeat, and {format_items(amounts)} would be ignored; add them up with "
            f"weight={amounts[0]!r} (--weight), "
            'count the rows with repeats="count" (--repeats count), or keep one edge with weight=None (--unweighted)'
        )


def is_plain_edge_table(table: Table) -> bool:
    """Return whether ``table`` has no arrows, attribute dicts, row names or several id spaces."""
    id_spaces = {parse_id_space(name) for name in table.names} - {None}
    if len(id_spaces) > 1 or infer_arrow_direction(table) is not None:
        return False
    return not table.has_row_names and not has_attribute_dicts(table)


def _has_blank_weight_column(table: Table) -> bool:
    """Return whether the column ``weight`` is empty, which is how fiedler marks repeated rows as unweighted."""
    if "weight" not in table.names or table.row_count == 0:
        return False
    return not table.sample_values(list(table.names).index("weight"))


def _infer_decimal_mark(table: Table, weight_column: int | None, recorded_mark: str | None) -> Table:
    """Return ``table`` with the decimal mark of ``weight_column``, which determines what 1.500 means in any column.

    The ``recorded_mark`` of an earlier read applies if it parses every weight. ``table`` is unchanged if it already has
    a mark or has no text weights, or otherwise if the weights are plain floats.
    """
    if weight_column is None or table.decimal:
        return table
    cells = table.columns[weight_column]
    if not cells.is_text:
        return table
    if recorded_mark is not None:
        candidate = replace(table, decimal=recorded_mark)
        if np.isfinite(candidate.read_numbers(weight_column)).all():
            return candidate
    if cells.floats is not None:
        return table
    return replace(table, decimal=table.parse_numbers(weight_column).decimal)


def _list_id_sets(nodes: Nodes) -> list[Nodes]:
    """Return the two bipartite sets of ``nodes``, or else ``nodes`` alone."""
    return list(nodes.sides.values()) if isinstance(nodes, BipartiteNodes) else [nodes]


def _reject_spreadsheet_errors(table: Table, endpoints: Sequence[int], nodes: Nodes) -> None:
    """Raise if an endpoint is an unquoted error value such as ``#REF!``, which would join unrelated nodes."""
    if all(SPREADSHEET_ERRORS.isdisjoint(ids) for ids in _list_id_sets(nodes)):
        return
    for index in endpoints:
        column = table.columns[index]
        if not isinstance(column, TextColumn):
            continue
        error_rows = column.find_rows(SPREADSHEET_ERRORS.__contains__)
        unquoted_rows = error_rows[~column.are_quoted(error_rows)]
        if len(unquoted_rows):
            row = unquoted_rows[0]
            problem = f"{column.get_value(row)!r} is a spreadsheet's error value"
            raise table.make_error(f"{problem}; correct the cell, or pass comments=False (--no-comments)", row)


def note_null_like_ids(nodes: Nodes) -> list[Note]:
    """Return a note if ``nodes`` has ids such as ``NULL``, which were read literally but may mean missing values."""
    null_like_ids: set[str] = set()
    for ids in _list_id_sets(nodes):
        if not ids.are_integers:
            null_like_ids |= _NULL_LIKE_IDS.intersection(ids)
    if not null_like_ids:
        return []
    return [Note(f"{format_items(sorted(null_like_ids))} read as ids; if they stand for no value, drop those rows")]


def find_direction_column(table: Table) -> int | None:
    """Return the index of Gephi's ``Type`` column, whose values are Directed or Undirected, or None."""
    for column, name in enumerate(table.names):
        if name.lower() != "type" or not table.row_count:
            continue
        if all(str(value).lower() in IS_DIRECTED_BY_TYPE for value in table.columns[column].dictionary_encoding[0]):
            return column
    return None


def _read_directions(table: Table, direction_column: int) -> Array:
    """Return the mask of the rows that ``direction_column`` marks as directed."""
    values, codes = table.columns[direction_column].dictionary_encoding
    is_directed: Array = np.array([IS_DIRECTED_BY_TYPE[value.lower()] for value in values])[codes]
    return is_directed
