"""Export of a graph's edges to a file or another library: its edge table if that has attributes, or else its edges."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.csr import Edges
from fiedler.graph.edge_merging import is_mirrored_list
from fiedler.graph.edge_table.columns import make_unique_name
from fiedler.graph.edge_table.rows import EdgeTable
from fiedler.graph.graph import Graph
from fiedler.graph.repeats import is_partly_mirrored


class ExportedEdges(NamedTuple):
    """The edges to write. Their weights are written as ``weight``, beside ``columns``."""

    edges: Edges
    columns: dict[str, Any]
    """Arrays; for a table, some may be `EncodedColumn`."""
    notes: list[str]


def export_edges(
    graph: Graph, reserved_names: Collection[str] = (), *, to_object: bool = False, to_table: bool = False
) -> ExportedEdges:
    """Return edges and attribute columns that reproduce ``graph`` when they are read back, with notes on renaming.

    Without edge attributes, these are ``graph.edges()`` and no columns. A column gets the suffix ``_input`` if its name
    is in ``reserved_names`` or would be read as the weight. ``to_object`` is for another library's graph: mirrored rows
    become one edge, or parallel edges if their attributes differ, and dates stay as loaded. With ``to_table``, values
    print as in the input.
    """
    table = graph.stored_edge_table
    if not table or not table.attribute_names:
        return ExportedEdges(graph.edges(), {}, [])
    table = _select_export_rows(graph, table, to_object=to_object)
    edges = table.edges
    is_undirected_sum = graph.weighted and not graph.directed
    sums_both_directions = is_undirected_sum and not table.is_mirrored
    if sums_both_directions and (is_mirrored_list(edges) or is_partly_mirrored(edges)):
        # In their original orientation, a reader would take these rows for a mirrored list.
        sources, targets, weights = edges
        edges = Edges(np.minimum(sources, targets), np.maximum(sources, targets), weights)
    notes = []
    columns: dict[str, Any] = {}
    for name, column in table.columns.items():
        if name == table.weight and name.lower() == "weight":
            continue
        output_name = name
        if _would_be_read_as_weight(name, graph) or name in reserved_names:
            output_name = make_unique_name(f"{name}_input", table.columns)
            notes.append(
                f"the edge attribute {name!r} is written as {output_name!r}, since its name means something else"
            )
        if to_table:
            columns[output_name] = table.select_table_output(column)
        else:
            columns[output_name] = table.select_cells(column.raw_values if to_object else column.typed_output)
    return ExportedEdges(edges, columns, notes)


def export_edges_for_table(graph: Graph, reserved_names: Collection[str] = ()) -> ExportedEdges:
    """Export ``graph`` for a table format, renaming the columns in ``reserved_names``.

    Unweighted repeated rows get a blank weight column, or a reader would ask whether an amount column is the weight.
    """
    edges, columns, notes = export_edges(graph, reserved_names, to_table=True)
    if edges.weights is None and len(edges.sources) > graph.n_edges:
        columns = {"weight": np.full(len(edges.sources), None)} | columns
    return ExportedEdges(edges, columns, notes)


def _would_be_read_as_weight(name: str, graph: Graph) -> bool:
    """Return whether ``name`` is ``weight``, or ``combined_score`` with an unweighted ``graph``, ignoring case."""
    if name.lower() == "combined_score":
        return not graph.weighted
    return name.lower() == "weight"


def _select_export_rows(graph: Graph, table: EdgeTable, *, to_object: bool) -> EdgeTable:
    """Return the rows of ``table`` to write, with weights that a reader will merge into those of ``graph``.

    Both rows of a mirrored edge are kept only if the list is completely mirrored and not ``to_object``. Otherwise they
    become one row, or parallel edges if their attributes differ.
    """
    table = table.to_additive(directed=graph.directed)
    if table.edges.weights is not None and (table.edges.weights <= 0).any():
        table = table.select_edges_in(graph.csr)
    is_complete_mirror = table.is_mirrored and (not graph.weighted or is_mirrored_list(table.edges))
    needs_one_row_per_edge = to_object or not is_complete_mirror
    has_mirrored_rows = table.is_mirrored and table.is_bidirectional is None
    would_drop_mirrored_rows = has_mirrored_rows and needs_one_row_per_edge
    if would_drop_mirrored_rows and _differ_by_direction(table):
        return _to_parallel_edges(table)
    if needs_one_row_per_edge or table.is_bidirectional is not None:
        return table.to_arcs()
    return table


def _differ_by_direction(table: EdgeTable) -> bool:
    """Return whether the two mirrored rows of some edge have different attribute values."""
    return _count_distinct_rows(table) > _count_distinct_rows(table.drop_mirrored_rows())


def _count_distinct_rows(table: EdgeTable) -> int:
    """Count the distinct rows of ``table``, ignoring direction."""
    columns = (map(repr, table.select_cells(column.raw_values).tolist()) for column in table.columns.values())
    return len(set(zip(table.edges.pair_keys(directed=False).tolist(), *columns, strict=True)))


def _to_parallel_edges(table: EdgeTable) -> EdgeTable:
    """Turn the two mirrored rows of each edge into parallel edges with half of its weight each."""
    weights = table.edges.weights
    if weights is not None:
        keys = table.edges.pair_keys(directed=True)
        reverse_keys = table.edges.swap_endpoints().pair_keys(directed=True)
        has_reverse_row = np.isin(keys, reverse_keys) & (keys != reverse_keys)
        weights = weights / np.where(has_reverse_row, 2, 1)
    return replace(table, edges=table.edges._replace(weights=weights), is_mirrored=False)
