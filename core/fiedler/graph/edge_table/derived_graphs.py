"""Graphs derived from a graph's edge table: by filtering its rows, reweighting them or splitting them into layers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fiedler.graph.components import members_of
from fiedler.graph.edge_table.conditions import evaluate_condition, parse_condition
from fiedler.graph.edge_table.periods import Period, assign_layers, format_period
from fiedler.graph.edge_table.rows import EdgeTable
from fiedler.graph.layers import Layers
from fiedler.graph.state import DEFAULT_STATE
from fiedler.runtime.arrays import Array, EncodedColumn, make_read_only, sort_unique
from fiedler.runtime.errors import InputError, format_count, format_unknown_name
from fiedler.runtime.notes import Note, make_count_notes

if TYPE_CHECKING:
    from fiedler.graph.graph import Graph

_ROW_COUNT_COLUMN = "count"
_MERGE_NOTE_KINDS = ("repeats", "folded", "zero_weight")
"""The notes that no longer hold once the rows are merged again."""


def filter_graph(graph: "Graph", mask: Any, *, keep_nodes: bool) -> "Graph":
    """Return the graph of the edge rows that ``mask``, a condition string or a boolean per row, selects.

    Unless ``keep_nodes``, nodes in no selected row are dropped. Raise `InputError` for an invalid ``mask``. See
    `Graph.filter_edges`.
    """
    table = graph.edge_table
    if isinstance(mask, str):
        _require_original_rows(graph, mask)
        condition = parse_condition(mask)
        row_mask = evaluate_condition(condition, graph.edge_data[condition.column], table.get_column(condition.column))
        outcome = f"left out by {mask}"
        origin = graph.origin.derive("filter_edges", mask=mask, keep_nodes=keep_nodes)
    else:
        row_mask = np.asarray(mask)
        outcome = "left out by a mask"
        origin = graph.origin.derive("a mask of rows")
    is_boolean = not row_mask.size or row_mask.dtype == bool
    if row_mask.shape != table.edges.sources.shape or not is_boolean:
        row_count = format_count(len(table.edges.sources), "row")
        raise InputError(
            f"the mask should be true or false for each of the {row_count} of edge_data, "
            f'or a condition such as "channel=card", not {row_mask.dtype} of shape {row_mask.shape}'
        )
    selected_rows = table.select_rows(row_mask.astype(bool))
    notes = make_count_notes("dropped", len(row_mask) - row_mask.sum(), "row", outcome)
    filtered_graph = _rebuild_graph(graph, selected_rows, notes)
    if not keep_nodes:
        filtered_graph = _drop_unselected_nodes(filtered_graph, selected_rows)
    return filtered_graph.with_origin(origin)


def _require_original_rows(graph: "Graph", condition: str) -> None:
    """Raise `InputError` if ``graph`` has no stored edge table and ``condition`` could depend on the input rows.

    That is so if rows were merged, or if ``graph`` is undirected and ``condition`` doesn't contain ``weight``.
    """
    if graph.stored_edge_table is not None:
        return
    may_depend_on_endpoint_order = not graph.directed and "weight" not in condition.lower()
    if graph.state.has_merged_edges or may_depend_on_endpoint_order:
        raise InputError(
            "this graph stores only its merged edges, but a condition applies to the input rows; read it with "
            "edge_data=True, or pass a mask over its edge_data"
        )


def _drop_unselected_nodes(graph: "Graph", selected_rows: EdgeTable) -> "Graph":
    """Return ``graph`` without the nodes that are in none of ``selected_rows``."""
    is_selected = np.zeros(graph.n_nodes, bool)
    is_selected[selected_rows.edges.sources] = True
    is_selected[selected_rows.edges.targets] = True
    if is_selected.all():
        return graph
    notes = make_count_notes("dropped", int((~is_selected).sum()), "node", "in none of the selected rows left out")
    return graph.take(np.flatnonzero(is_selected))._replace(notes=[*graph.history, *notes])


def reweight_graph(graph: "Graph", column: str | int) -> "Graph":
    """Return ``graph`` with the weights of ``column``. See `Graph.weighted_by`.

    ``"count"`` gives each row weight 1, unless a column has that name. Raise `InputError` for an unknown ``column``, or
    for ``"count"`` if repeated rows were merged and not stored.
    """
    table = graph.edge_table
    name = table.find_column_name(column)
    if name is not None:
        weights = table.parse_weights(name, graph.nodes)
    elif column != _ROW_COUNT_COLUMN:
        raise InputError(format_unknown_name("weight", column, [*table.columns, _ROW_COUNT_COLUMN]))
    elif graph.stored_edge_table is None and graph.state.has_merged_edges:
        raise InputError(
            "this graph's repeated rows were merged and not kept, so they can't be counted; read it with "
            'repeats="count" and weight=None, or with edge_data=True'
        )
    else:
        weights = np.ones(len(table.edges.sources))
    reweighted_graph = _rebuild_graph(graph, table.with_weights(weights, name), [])
    return reweighted_graph.with_weight_column(name).record_derivation("weighted_by", column=name)


def _rebuild_graph(graph: "Graph", table: EdgeTable, new_notes: list[Note]) -> "Graph":
    """Return ``graph`` with its CSR rebuilt from ``table``, and with ``new_notes`` and the merge's notes appended.

    If ``graph`` stores an edge table, ``table`` replaces it and the earlier merge notes are dropped.
    """
    csr, merge_notes = table.merge_to_csr(graph.nodes, directed=graph.directed)
    if graph.stored_edge_table is None:
        notes = [*graph.history, *new_notes, *merge_notes]
        return graph._replace(csr=csr, notes=notes, state=graph.state.with_merges(merge_notes))
    notes = [*_drop_merge_notes(graph), *new_notes, *merge_notes]
    state = replace(graph.state, has_merged_edges=False).with_merges(merge_notes)
    return graph._replace(csr=csr, notes=notes, edge_table=table, state=state)


def _drop_merge_notes(graph: "Graph") -> list[Note]:
    """Return the notes of ``graph`` whose kind is not in `_MERGE_NOTE_KINDS`, without modifying ``graph``."""
    return [note for note in graph.history if note.kind not in _MERGE_NOTE_KINDS]


def split_into_layers(graph: "Graph", column: str | int, every: Period | None) -> Layers:
    """Return a layer of ``graph`` for each value of ``column``, or each period ``every``. See `Graph.layers`.

    Rows without a value are dropped with a note, and `InputError` is raised if no row has one. A layer has only the
    nodes of its rows, so the cost is proportional to the row count for any number of layers.
    """
    values = graph.edge_data[str(column)]
    edge_column = graph.edge_table.get_column(column)
    names, layer_indices, period_notes = assign_layers(values, edge_column, every)
    if every is None and values.dtype.kind == "f":
        names = _restore_typed_names(names, layer_indices, graph.edge_table.select_table_output(edge_column))
    if not names:
        raise InputError(f"no row has a value in the column {column!r}, so there are no layers")
    origin = graph.origin.derive("layers", column=column, every=format_period(every))
    unassigned_rows, *rows_by_layer = members_of(layer_indices + 1)
    graphs = {}
    positions_by_layer = []
    new_positions = np.empty(graph.n_nodes, np.uint32)
    for name, row_indices in zip(names, rows_by_layer, strict=True):
        table = graph.edge_table.select_rows(row_indices)
        positions = make_read_only(sort_unique(np.append(table.edges.sources, table.edges.targets)).astype(np.int64))
        positions_by_layer.append(positions)
        new_positions[positions] = np.arange(len(positions))
        table = replace(table, edges=table.edges.renumbered(new_positions))
        nodes = graph.nodes.take(positions)
        csr, merge_notes = table.merge_to_csr(nodes, directed=graph.directed)
        graphs[name] = graph._replace(
            csr=csr,
            nodes=nodes,
            node_data=graph.attributes.take(positions),
            notes=merge_notes,
            edge_table=table,
            origin=origin.derive("layer", name=name),
            state=DEFAULT_STATE.with_merges(merge_notes),
        )
    notes = _drop_merge_notes(graph) + period_notes
    notes += make_count_notes("dropped", len(unassigned_rows), "row", f"without a {column} left out")
    union_table = None
    if graph.stored_edge_table:
        is_assigned = layer_indices >= 0
        union_table = _build_union_table(graph.edge_table.select_rows(is_assigned), layer_indices[is_assigned], graph)
    state = replace(graph.state, has_merged_edges=False)
    parent = graph._replace(notes=notes, edge_table=None, origin=origin, state=state)
    return Layers.from_parent(parent, graphs, positions_by_layer, union_table)


def _restore_typed_names(names: list[Any], layer_indices: Array, output: Array | EncodedColumn) -> list[Any]:
    """Return each layer's input text if one of the float ``names`` prints differently, as ``1.10`` does.

    ``output`` has each row's printable value, and ``layer_indices`` its layer or -1. Return ``names`` if none differs,
    or if ``output`` is not an `EncodedColumn`.
    """
    if not isinstance(output, EncodedColumn):
        return names
    codes = np.zeros(len(names) + 1, np.int64)  # The last element takes the rows without a layer.
    codes[layer_indices] = output.codes
    texts = [str(value) for value in output.values[codes[:-1]]]
    prints_back = all(isinstance(name, int) or str(name) == text for name, text in zip(names, texts, strict=True))
    return names if prints_back else texts


def _build_union_table(table: EdgeTable, layer_indices: Array, graph: "Graph") -> EdgeTable:
    """Return ``table`` with row weights that sum to the edge weights of the union of the layers of ``graph``.

    ``layer_indices`` has each row's layer. Rows that form one edge of a layer share its weight.
    """
    if graph.weighted and not table.is_mirrored:
        return table.to_additive(directed=graph.directed, layer_indices=layer_indices)
    keys = np.unique(table.edges.pair_keys(directed=graph.directed), return_inverse=True)[1]
    keys = keys * (layer_indices.max() + 1) + layer_indices
    _, edge_indices, row_counts = np.unique(keys, return_inverse=True, return_counts=True)
    edges = table.edges._replace(weights=table.edges.weights_or_ones() / row_counts[edge_indices])
    return replace(table, edges=edges, is_mirrored=False, may_be_mirrored=False)
