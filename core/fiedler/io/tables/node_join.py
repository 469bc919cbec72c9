"""Tables with a row for each node, such as attributes, features or labels: find their ids and join them to a graph."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from fiedler.graph.bipartite import resolve_side_ids
from fiedler.graph.edge_table.number_parsing import is_number
from fiedler.graph.factorize import factorize, unify_id_types
from fiedler.graph.graph import Graph, replace_nodes
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.io.inference.column_names import (
    ID_NAMES,
    KEY_COLUMN_WORDS,
    is_known_name,
    normalize_column_name,
    split_column_name,
)
from fiedler.io.inference.header import differs_in_type
from fiedler.io.tables.arrow import to_arrow_numbers
from fiedler.io.tables.columns import ArrowColumn
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import make_count_notes

# A column beyond this many is searched for node ids only if its name is one of ID_NAMES.
_MAX_SEARCHED_COLUMNS = 20


def is_node_table_header(nodes: Nodes, first_cells: list[str], body: Table) -> bool:
    """Return whether the row ``first_cells`` is the header of the node table ``body``.

    The first rule that applies decides. It is data if it starts with one of ``nodes``; a header if it starts with an
    empty cell, has a known column name or differs in type from ``body``; and data if it starts with a number or a later
    cell recurs in its column. Otherwise it is a header.
    """
    if nodes.find(first_cells[:1])[0] >= 0:
        return False
    if first_cells[0] == "" or any(map(is_known_name, first_cells)):
        return True
    if differs_in_type(first_cells, body):
        return True
    if is_number(first_cells[0]):
        return False
    return not any(
        cell in body.columns[column].dictionary_encoding[0] for column, cell in enumerate(first_cells[1:], 1)
    )


def _count_matched_nodes(nodes: Nodes, ids: Any) -> int:
    """Return how many distinct ``nodes`` occur in ``ids``."""
    return int(np.count_nonzero(np.bincount(nodes.find(ids) + 1)[1:]))


def _filter_hashable(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, Hashable)]


def use_index_as_ids(table: Table, nodes: Nodes) -> Table:
    """Return ``table`` with ``table.index`` prepended as a column, if it has all ``nodes`` and no column has the ids.

    Otherwise return ``table`` unchanged. Raise `FileError` if a column of distinct values has most of ``nodes`` but
    disagrees with the index.
    """
    index = table.index
    if index is None:
        return table
    has_every_node = _count_matched_nodes(nodes, index) == len(nodes) > 0
    if not has_every_node:
        return table
    for name, cells in zip(table.names, table.columns, strict=True):
        if normalize_column_name(name) in ID_NAMES - {"label", "name"}:
            return table
        if cells.integers is None and cells.floats is not None:
            continue
        values = _filter_hashable(cells.dictionary_encoding[0])
        matched_count = _count_matched_nodes(nodes, values)
        is_key_name = not KEY_COLUMN_WORDS.isdisjoint(split_column_name(name)[-1:])  # Such as user or account_id.
        if matched_count and is_key_name:
            return table
        if len(values) == table.row_count and 2 * matched_count > len(nodes):
            if np.array_equal(nodes.find(values)[cells.dictionary_encoding[1]], nodes.find(index)):
                return table
            raise table.make_error(
                f"the ids could be the index or the column {name!r}; "
                f'say which with frame.rename_axis("id") or frame.set_index({name!r}).rename_axis("id")'
            )
    return replace(table, names=["", *table.names], columns=[ArrowColumn(to_arrow_numbers(index)), *table.columns])


def starts_with_nodes(table: Table, column: int, nodes: Nodes) -> bool:
    """Return whether every value in the first rows of ``column`` is one of ``nodes``."""
    first_values = table.sample_values(column)
    return _count_matched_nodes(nodes, _filter_hashable(first_values)) == len(first_values)


def _count_nodes_in_column(table: Table, column: int, nodes: Nodes) -> int:
    """Return how many distinct ``nodes`` occur in ``column``. Non-text floats count only if integral, in column 0."""
    cells = table.columns[column]
    if cells.integers is not None:
        return _count_matched_nodes(nodes, cells.integers)
    if cells.floats is not None and not cells.is_text:
        integral_values = cells.floats[np.isfinite(cells.floats) & (cells.floats % 1 == 0)]
        return _count_matched_nodes(nodes, integral_values.astype(np.int64)) if column == 0 else 0
    values = cells.dictionary_encoding[0]
    return _count_matched_nodes(nodes, values if cells.is_text else _filter_hashable(values))


def find_id_column(table: Table, nodes: Nodes) -> int:
    """Return the index of the column of ``table`` that holds the ids of ``nodes``.

    A column named as in ``ID_NAMES``, or the first other column, is chosen if it matches every row or every node.
    Otherwise the column with the most matches is, among the named and the first ``_MAX_SEARCHED_COLUMNS`` columns.
    Raise `FileError` if ``table`` has no columns, or if there are rows and ``nodes`` but no match.
    """
    if not table.names:
        raise table.make_error("the node table is empty")
    named_columns = [column for column, name in enumerate(table.names) if normalize_column_name(name) in ID_NAMES]
    candidates = list(dict.fromkeys([*named_columns, *range(min(len(table.names), _MAX_SEARCHED_COLUMNS))]))
    for column in candidates[: len(named_columns) + 1]:
        matched_count = _count_nodes_in_column(table, column, nodes)
        if matched_count and matched_count >= min(table.row_count, len(nodes)):
            return column
    best_column = max(candidates, key=lambda column: _count_nodes_in_column(table, column, nodes))
    expects_match = len(nodes) > 0 and table.row_count > 0
    if expects_match and not _count_nodes_in_column(table, best_column, nodes):
        raise table.make_error(
            f"no column holds the graph's ids ({format_items(nodes[:4], max_count=3)}); "
            f"column {table.names[best_column]!r} has {format_items(table.sample_values(best_column), 3) or 'none'}"
        )
    return best_column


def read_unique_ids(
    table: Table, column: int, hint: str = "each node needs one row, with its id in a column called id"
) -> Array:
    """Return the id in ``column`` of each row, or raise an error that ends with ``hint`` if one is duplicated."""
    ids, (codes,) = table.factorize_ids([column])
    if len(ids) < table.row_count:
        _, first_occurrences = np.unique(codes, return_index=True)
        duplicate_row = np.delete(np.arange(table.row_count), first_occurrences)[0]
        location = f"column {table.names[column]!r}" if table.names[column] else "the index"
        problem = f"{ids[int(codes[duplicate_row])]!r} has a row already in {location}"
        raise table.make_error(f"{problem}; {hint}", duplicate_row)
    return ids.array[codes]


def join_node_table(graph: Graph, table: Table) -> Graph:
    """Return ``graph`` with the attributes in ``table``, and an isolated node for each id that is only in ``table``.

    Notes count the added nodes and the nodes that have no row. Raise `FileError` if no column holds the ids, or if an
    id or a column name is duplicated.
    """
    untagged_nodes, tag_id = resolve_side_ids(graph.nodes, table.names)
    id_index = find_id_column(table, untagged_nodes)
    ids = read_unique_ids(table, id_index)
    if tag_id is not None:  # The table describes one set of a bipartite graph.
        matches = zip(ids.tolist(), untagged_nodes.find(ids).tolist(), strict=True)
        ids = to_id_array([tag_id(untagged_nodes[index] if index >= 0 else node) for node, index in matches])

    node_indices = graph.nodes.find(ids)
    unlisted_count = graph.n_nodes - int((node_indices >= 0).sum())
    notes = table.notes + make_count_notes("remark", unlisted_count, "node", "not in the node table")
    is_new = node_indices < 0
    if is_new.any():
        notes += make_count_notes("added", int(is_new.sum()), "isolated node", "added from the node table")
        graph = append_isolated_nodes(graph, ids[is_new])
        node_indices = graph.nodes.find(ids)

    names = table.names if table.has_header else [f"column_{name}" for name in table.names]
    if len(set(names)) < len(names):
        raise table.make_error(f"the node table's columns need distinct names, not {format_items(names, max_count=20)}")
    attribute_columns = {name: index for index, name in enumerate(names) if index != id_index}
    attributes, type_notes = table.read_attributes(attribute_columns)
    return graph.with_node_data(attributes.scatter(node_indices, graph.n_nodes)).with_notes(notes + type_notes)


def append_isolated_nodes(graph: Graph, new_ids: Array) -> Graph:
    """Return ``graph`` with an isolated node for each of ``new_ids``.

    The new nodes come last if the node order is explicit. Otherwise all ids are sorted, so node indices may change.
    """
    id_arrays = unify_id_types([graph.nodes.array, new_ids])
    if graph.nodes.has_explicit_order:
        nodes = Nodes.from_ids([*id_arrays[0].tolist(), *id_arrays[1].tolist()])
        old_to_new = np.arange(graph.n_nodes)
    else:
        nodes, (old_to_new, _) = factorize(id_arrays)
    return replace_nodes(graph, nodes, old_to_new)
