"""Extract (node, label) pairs from a table, or from text that has one node or one community per line."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fiedler.graph.node_attributes import scatter_values
from fiedler.graph.nodes import Nodes, is_missing
from fiedler.io.inference.column_names import ID_NAMES, is_known_name, normalize_column_name
from fiedler.io.inference.comments import note_skipped_comments
from fiedler.io.tables.cell_tables import make_single_column_table
from fiedler.io.tables.cells import WHITESPACE_SEPARATOR, Cells, split_cells
from fiedler.io.tables.node_join import find_id_column, starts_with_nodes
from fiedler.io.tables.table import Table
from fiedler.io.tables.text import TokenizedText
from fiedler.io.tables.text_columns import TextColumn
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.errors import format_items
from fiedler.runtime.notes import Note

LineLayout: TypeAlias = Literal["nodes", "communities"]
"""The layout of a line: a node followed by its labels, or the members of one community."""
_LABEL_NAMES = ("community", "cluster", "class", "label", "group", "modularityclass", "target")


class Memberships(NamedTuple):
    """Parallel arrays with one entry per (node, label) pair. ``positions`` are indices into ``nodes``."""

    nodes: Nodes
    positions: Array
    labels: Array
    notes: list[Note]
    are_complete: bool = False
    """Whether a node that has no label is in no community, and not merely unknown."""


def read_table_memberships(
    table: Table, known_nodes: Nodes | None, column: str | None, keeps_unknown_ids: bool
) -> Memberships:
    """Return the id and the label of each row of ``table``. ``column`` names the label column, or None infers it.

    Ids outside ``known_nodes``, if given, get no label unless ``keeps_unknown_ids``.
    """
    id_index, label_index = _select_columns(table, known_nodes, column, keeps_unknown_ids)
    nodes, (positions,) = table.factorize_ids([id_index])
    if known_nodes is None or keeps_unknown_ids:
        labeled_rows = np.arange(table.row_count)
    else:
        labeled_rows = np.flatnonzero(known_nodes.find(nodes)[positions] >= 0)
    # A row of totals, or a second header, must not make the other rows' labels text.
    labeled_table = table if len(labeled_rows) == table.row_count else table.take(labeled_rows)
    labels = _read_labels(labeled_table, label_index)
    has_fiedler_layout = column in (None, "community") and list(table.names[:2]) == ["node", "community"]
    are_complete = has_fiedler_layout and _has_missing_labels(labels)
    return Memberships(
        nodes, positions, scatter_values(labels, labeled_rows, table.row_count), table.notes, are_complete
    )


def _has_missing_labels(labels: Array) -> bool:
    return labels.dtype == object and any(map(is_missing, labels))


def _select_columns(
    table: Table, known_nodes: Nodes | None, column: str | None, keeps_unknown_ids: bool
) -> tuple[int, int]:
    """Return the indices of the id column and the label column of ``table``, or raise if they are ambiguous.

    The labels are in ``column``, or else in a column with a name such as ``community``, or else in the only other one.
    The id column is chosen by name or position, or by matching ``known_nodes`` if given. With ``keeps_unknown_ids``, a
    named id column beside a named label column is accepted without matching.
    """
    if len(table.names) < 2:
        raise table.make_error("labels need a column of ids and a column of labels")
    named_label_indices = [
        index for index, name in enumerate(table.names) if normalize_column_name(name) in _LABEL_NAMES
    ]
    label_indices = named_label_indices[:1] if column is None else [table.require_column(column, "label")]
    named_id_indices = [
        index
        for index, name in enumerate(table.names)
        if normalize_column_name(name) in ID_NAMES and index not in label_indices
    ]
    default_id_index = 1 if label_indices == [0] else 0
    id_index = named_id_indices[0] if named_id_indices else default_id_index

    if known_nodes is not None:
        names_suffice = bool(named_id_indices and label_indices)
        if names_suffice and not keeps_unknown_ids:
            names_suffice = len(table.names) == 2 and starts_with_nodes(table, id_index, known_nodes)
        if not names_suffice:
            id_index = find_id_column(table, known_nodes)

    if column is None:
        label_indices = [index for index in named_label_indices if index != id_index][:1]
    candidates = label_indices or [index for index in range(len(table.names)) if index != id_index]
    if len(candidates) > 1:
        candidate_names = format_items(table.names[index] for index in candidates)
        hint = "" if table.has_header else ', or pass lines="nodes" or "communities" (--lines)'
        raise table.make_error(f"any of {candidate_names} could hold the labels; name the column={hint}")
    return id_index, candidates[0]


def _read_labels(table: Table, column_index: int) -> Array:
    """Return a column's labels. Fractions such as ``1.10``, which would print differently, stay text."""
    labels = table.read_typed_values(column_index)
    cells = table.columns[column_index]
    are_parsed_floats = cells.is_text and labels.dtype.kind == "f"
    if not are_parsed_floats or not (labels % 1).any():
        return labels
    distinct_cells, codes = cells.dictionary_encoding
    typed_cells = to_object_array(distinct_cells)[codes]
    return labels if list(map(str, labels.tolist())) == list(map(str, typed_cells)) else typed_cells


def read_line_memberships(
    split: TokenizedText, known_nodes: Nodes | None, lines: LineLayout | None
) -> Memberships | None:
    """Read ``split`` in the layout ``lines``, which is detected if it is None. Return None for an ordinary table.

    Spaces also separate the integers within a tab-separated cell, as in the files of the LFR benchmark.
    """
    cells = split.cells
    if not cells.row_count:
        return None
    if split.separator == "\t" and b" " in cells.data:
        space_separated = split_cells(cells.source, cells.data.decode(), WHITESPACE_SEPARATOR)
        _, trailing_cells = space_separated.pair_with_first_cell(np.arange(space_separated.row_count), 1)
        if TextColumn.from_cells(space_separated, trailing_cells).integers is not None:
            cells = space_separated
    lines = lines or _detect_line_layout(cells, known_nodes)
    if lines is None:
        return None

    rows = np.arange(cells.row_count)
    first_cells, value_cells = cells.pair_with_first_cell(rows, skip_count=1 if lines == "nodes" else 0)
    is_filled = cells.lengths[value_cells] > 0
    value_cells = value_cells[is_filled]
    line_indices = np.searchsorted(cells.offsets, first_cells[is_filled])
    id_cells = cells.offsets[rows] if lines == "nodes" else value_cells
    nodes, (positions,) = make_single_column_table(cells, id_cells, "1").factorize_ids([0])
    notes = note_skipped_comments(cells.comment_count)
    if lines == "nodes":
        labels = make_single_column_table(cells, value_cells, "2").read_typed_values(0)
        return Memberships(nodes, positions[line_indices], labels, notes, are_complete=True)
    return Memberships(nodes, positions, line_indices, notes, are_complete=True)


def _detect_line_layout(cells: Cells, known_nodes: Nodes | None) -> LineLayout | None:
    """Return the layout of the lines in ``cells``, or None for an ordinary table.

    With one node per line, distinct ids are followed by a few recurring integers. With one community per line, all
    cells have the same type and are nodes. Raises if the cells fit both layouts.
    """
    widths = cells.widths
    first_row = cells.get_row(0)
    is_rectangular = bool((widths == widths[0]).all())
    if widths.max() < 2 or any(map(is_known_name, first_row)):
        return None
    has_two_columns = is_rectangular and widths[0] == 2
    could_pair_all_nodes = known_nodes is not None and 2 * cells.row_count == len(known_nodes)
    if has_two_columns and not could_pair_all_nodes:
        return None

    leading_column = TextColumn.from_cells(cells, cells.offsets[:-1])
    _, trailing_cells = cells.pair_with_first_cell(np.arange(cells.row_count), skip_count=1)
    trailing_column = TextColumn.from_cells(cells, trailing_cells[cells.lengths[trailing_cells] > 0])
    leading_values = leading_column.dictionary_encoding[0]
    trailing_values = trailing_column.dictionary_encoding[0]
    has_leading_integers = leading_column.integers is not None
    has_trailing_integers = trailing_column.integers is not None
    if not has_leading_integers and sum(str(value).isdecimal() for value in leading_values) > len(leading_values) / 2:
        return None  # Integer ids below a title or a header.

    has_few_labels = len(leading_values) == cells.row_count and len(trailing_values) < cells.row_count
    are_all_nodes = has_leading_integers == has_trailing_integers and None not in leading_values
    if are_all_nodes and known_nodes is not None:
        are_all_nodes = 2 * (known_nodes.find(trailing_values) >= 0).sum() > len(trailing_values)
    if is_rectangular:
        are_disjoint_communities = are_all_nodes and len({*leading_values, *trailing_values}) == len(cells.starts)
        return "communities" if are_disjoint_communities else None
    has_integer_labels = has_few_labels and has_trailing_integers
    if has_integer_labels and widths.min() > 1:
        return "nodes"
    if are_all_nodes and not has_few_labels:
        return "communities"
    if are_all_nodes and has_trailing_integers:
        problem = "each line could be a node and its labels, or the members of a community"
        raise cells.source.error(f'{problem}; say which with lines="nodes" or "communities" (--lines)')
    return None
