"""Cells that hold lists: an embedding's vector, or the members of a community."""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from fiedler.io.inference.column_names import normalize_column_name
from fiedler.io.tables.columns import ObjectColumn
from fiedler.io.tables.table import Table
from fiedler.runtime.arrays import to_object_array
from fiedler.runtime.errors import format_items

_VECTOR_TEXT = re.compile(r"\s*[\[{(]\s*[-+.\d][-+.\deE\s,]*[\]})]\s*")
"""As JSON, pgvector, PostgreSQL's arrays and numpy print a vector."""
_LIST_TEXT = re.compile(r"\s*\[.*\]\s*", re.DOTALL)
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,]+""")
_MEMBER_LIST_NAMES = {"entityids", "entities", "members", "memberids", "nodes", "nodeids"}
_LABEL_LIST_NAMES = {"community", "communities", "cluster", "clusters", "label", "labels", "group", "groups"}
_COMMUNITY_ID_NAMES = ("community", "communityid", "cluster", "clusterid", "group", "groupid", "label", "id")


def parse_list_columns(table: Table, columns: Iterable[int]) -> Table:
    """Return ``table`` with those of ``columns`` that print vectors, such as ``[0.5, 1]``, parsed into arrays."""
    parsed_columns = list(table.columns)
    for column in columns:
        first_cell = table.columns[column].get_value(0)
        if isinstance(first_cell, str) and _VECTOR_TEXT.fullmatch(first_cell.replace("...", "")):
            cells, codes = table.columns[column].dictionary_encoding
            vectors = [_parse_vector(table, column, cell) for cell in cells]
            parsed_columns[column] = ObjectColumn(to_object_array(vectors)[codes])
    return replace(table, columns=parsed_columns)


def _parse_vector(table: Table, column: int, cell: Any) -> Any:
    """Parse ``cell``, such as ``[0.5, 1]``, as a float64 array, or raise an error about its row in ``column``."""
    try:
        return np.array(cell.strip()[1:-1].replace(",", " ").split(), np.float64)
    except (AttributeError, ValueError):
        row = table.columns[column].find_rows(lambda other: other == cell)[0]
        problem = f"column {table.names[column]!r} holds vectors, but {cell!r:.60} is not a whole one"
        raise table.make_error(f"{problem}; save the table as Parquet, or the vectors as JSON lists", row) from None


def explode_member_lists(table: Table, label_column: str | None) -> Table:
    """Return ``table`` with a row per membership if it lists each community's members, or each node's communities.

    Any other table is returned unchanged. ``label_column`` is the name of the column of labels, if the caller gave one.
    Raises if it is ambiguous which column, if any, lists the members.
    """
    if not table.row_count or "node" in table.names:
        list_columns = [index for index, name in enumerate(table.names) if name in ("community", label_column)]
    else:
        list_columns = list(range(len(table.names)))
    list_columns = [index for index in list_columns if table.row_count and _is_list_column(table, index)]
    names = [normalize_column_name(name) for name in table.names]
    label_lists = [index for index in list_columns if names[index] in _LABEL_LIST_NAMES]
    if label_lists:
        return _explode_column(table, label_lists[0], keeps_empty_rows=True)
    member_lists = [index for index in list_columns if names[index] in _MEMBER_LIST_NAMES]
    if len(member_lists) == 1:
        return _list_members(table, member_lists[0], label_column)
    if member_lists or any(_could_list_members(table, index) for index in list_columns):
        candidates = format_items(table.names[index] for index in member_lists or list_columns)
        raise table.make_error(
            f"the lists in {candidates} could be the members of each row's community; call that column members, "
            "or drop it if each row is one node"
        )
    return table


def _is_list_column(table: Table, column: int) -> bool:
    """Return whether the first sampled value of ``column`` is a list, an array, or text in square brackets."""
    cell = next(iter(table.sample_values(column)), None)
    return isinstance(cell, list | np.ndarray) or (isinstance(cell, str) and bool(_LIST_TEXT.fullmatch(cell)))


def _could_list_members(table: Table, column: int) -> bool:
    """Return whether ``table`` has a community column without repeats, and the lists in ``column`` have no floats."""
    label_columns = [
        index for index, name in enumerate(table.names) if normalize_column_name(name) in _COMMUNITY_ID_NAMES[:-1]
    ]
    has_unique_labels = any(
        len(set(map(str, table.columns[index].dictionary_encoding[0]))) == table.row_count for index in label_columns
    )
    items = chain.from_iterable(map(_parse_list, table.sample_values(column)))
    return has_unique_labels and not any(isinstance(item, float) for item in items)


def _list_members(table: Table, member_column: int, label_column: str | None) -> Table:
    """Return a table with a row for each item of the lists in ``member_column``: its ``node`` and its community.

    The community column is ``label_column``, or else is found by name and called ``community``; raises if there is
    none. The columns ``level`` and ``parent`` are kept if ``table`` has both.
    """
    if label_column is None:
        names = [normalize_column_name(name) for name in table.names]
        id_name = next((name for name in _COMMUNITY_ID_NAMES if name in names), None)
        if id_name is None:
            raise table.make_error(
                f"no column among {format_items(table.names)} names the communities; name it with column="
            )
        id_column = names.index(id_name)
    else:
        id_column = table.require_column(label_column, "label")
    columns = {"node": member_column, label_column or "community": id_column}
    if {"level", "parent"} <= set(table.names):
        columns |= {name: table.names.index(name) for name in ("level", "parent")}
    selected = replace(table, names=list(columns), columns=[table.columns[index] for index in columns.values()])
    return _explode_column(selected, 0, keeps_empty_rows=False)


def _explode_column(table: Table, column: int, *, keeps_empty_rows: bool) -> Table:
    """Return ``table`` with each row repeated once for each item of its list in ``column``, which the item replaces.

    A row with an empty list is kept with the value None if ``keeps_empty_rows``, and is otherwise dropped.
    """
    cells, codes = table.columns[column].dictionary_encoding
    empty_list_items = [None] if keeps_empty_rows else []
    distinct_lists = [_parse_list(cell) or empty_list_items for cell in cells]
    lists = [distinct_lists[code] for code in codes.tolist()]
    rows = np.repeat(np.arange(table.row_count), list(map(len, lists)))
    exploded = table.take(rows)
    columns = list(exploded.columns)
    columns[column] = ObjectColumn(to_object_array(list(chain.from_iterable(lists))))
    return replace(exploded, columns=columns)


def _parse_list(cell: Any) -> list[Any]:
    """Return the items of ``cell``: a sequence, or a list's text as JSON, Python or numpy prints it. None gives []."""
    if cell is None:
        return []
    if not isinstance(cell, str):
        return cell.tolist() if isinstance(cell, np.ndarray) else list(cell)
    return list(map(_parse_item, _LIST_ITEM.findall(cell.strip().removeprefix("[").removesuffix("]"))))


def _parse_item(text: str) -> Any:
    """Return the value of the Python literal ``text`` if it is a string or prints as ``text``, or else ``text``."""
    try:
        item = ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return text
    return item if isinstance(item, str) or str(item) == text else text
