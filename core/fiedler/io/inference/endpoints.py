"""Decide which columns of an edge table are the source and the target.

Only these forms are positive evidence. Any other table is an error that shows its first rows and names the options.

1. The options ``source`` and ``target`` name the columns, or an earlier result recorded them.
2. The file's format declares the layout, as KONECT's does.
3. One pair of names marks the endpoints, such as ``payer_id`` and ``payee_id``, or ``gene1`` and ``gene2``.
4. An arrow or a relation stands between them: ``a -> b``.
5. Exactly two columns are named as entities, such as ``customer`` and ``product_id``.
6. The values show that the first two columns hold the nodes; see `endpoint_values`.
"""

import math
from collections.abc import Sequence

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.io.inference.column_kinds import ColumnKind, ColumnProfile
from fiedler.io.inference.column_names import (
    are_different_entity_types,
    find_paired_names,
    is_relation_name,
    normalize_column_name,
)
from fiedler.io.inference.endpoint_names import MAX_PROFILED_COLUMNS, ColumnPair, find_entity_pair, find_named_pairs
from fiedler.io.inference.endpoint_values import has_leading_bipartite_sets, has_leading_endpoints
from fiedler.io.inference.weight import find_named_weight
from fiedler.io.tables.table import Table
from fiedler.runtime.errors import FileError, format_items

ENDPOINT_OPTIONS_HINT = "name the endpoint columns with source= and target= (--source, --target)"
_ARROWS = {"->": True, "-->": True, "=>": True, "\u2192": True, "--": False, "<->": False}
"""Whether each arrow is directed."""
_MIN_SAMPLE_ROWS = 2000
# A sample of c * sqrt(rows) rows shares about c^2 ids between the endpoint columns, however many nodes there are.
_SAMPLE_FACTOR = 8


def infer_endpoints(table: Table, options: ReadOptions, *, is_declared: bool) -> tuple[int, int]:
    """Return the indices of the source and target columns of ``table``, or raise if they can't be determined.

    ``is_declared`` is whether the format puts them first, which applies only without a header. Also raises if inferred
    columns name two entity types with ids in common, unless ``options.bipartite`` is set.
    """
    if len(table.names) < 2:
        extent = (
            f"only one column ({format_items(table.sample_values(0), max_count=2)})" if table.names else "no columns"
        )
        raise table.make_error(
            f"an edge needs two endpoints, but the table has {extent}; check separator= (--separator)"
        )
    if options.source is not None or options.target is not None:
        return _resolve_endpoint_options(table, options)
    labels = [table.get_label(index) for index in range(len(table.names))]
    if options.get_recorded("source") in labels and options.get_recorded("target") in labels:
        return labels.index(options.get_recorded("source")), labels.index(options.get_recorded("target"))
    if is_declared and not table.has_header:
        return 0, 1

    columns = _profile_columns(table)
    source, target = _find_endpoints(table, columns, options)
    if options.bipartite is None:
        _reject_colliding_entity_types(table, source, target)
    return source.index, target.index


def _find_endpoints(table: Table, columns: list[ColumnProfile], options: ReadOptions) -> ColumnPair:
    """Return the source and target among ``columns``, or raise if the evidence is missing or ambiguous.

    Tries paired names, an arrow or a relation column, entity names, and then the values of the first two columns. For
    an empty ``table`` without paired names, returns the first two columns.
    """
    has_names = table.has_header or not table.names[0].isdecimal()
    named_pairs = find_named_pairs(columns) if has_names else []
    if len(named_pairs) > 1:
        choices = " or ".join(f"{source.name!r} and {target.name!r}" for source, target in named_pairs)
        raise _make_error(table, f"the endpoints could be {choices}")
    if named_pairs:
        return named_pairs[0]
    if infer_arrow_direction(table) is not None:
        return columns[0], columns[2]
    if not table.row_count:
        return columns[0], columns[1]
    if [name.lower() for name in table.names[:2]] == ["node", "community"]:
        raise _make_error(table, "this is a table of communities, which fd.read_partition opens")

    weight_index = find_named_weight(table, options)
    columns = [column for column in columns if column.index != weight_index or weight_index < 2]
    pair = (_find_triple(columns) or find_entity_pair(columns)) if has_names else None
    if pair is not None:
        return pair
    further_columns = [column for column in columns[2:] if column.name not in table.partition_names]
    columns = [*columns[:2], *further_columns[:MAX_PROFILED_COLUMNS]]
    if options.bipartite:
        is_supported = has_leading_bipartite_sets(columns)
    else:
        is_supported = has_leading_endpoints(columns, has_header=has_names, has_weight=weight_index is not None)
    if not is_supported or weight_index in (0, 1):
        raise _make_error(table, _explain_missing_evidence(columns))
    return columns[0], columns[1]


def _profile_columns(table: Table) -> list[ColumnProfile]:
    """Return a profile of each column over evenly spaced rows."""
    sample_size = max(_MIN_SAMPLE_ROWS, _SAMPLE_FACTOR * math.isqrt(table.row_count))
    step = table.row_count // sample_size
    sample = table if step < 2 else table.take(np.arange(0, table.row_count, step))
    return [ColumnProfile(sample, index, has_all_rows=sample is table) for index in range(len(table.names))]


def _resolve_endpoint_options(table: Table, options: ReadOptions) -> tuple[int, int]:
    """Return the column indices of ``options.source`` and ``options.target``, at least one of which is set.

    The other defaults to the column whose name pairs with it, or else to the only other column. Raises if a column is
    unknown or ambiguous, or if both are the same.
    """
    source = None if options.source is None else table.require_column(options.source, "source")
    target = None if options.target is None else table.require_column(options.target, "target")
    if source is not None and target is not None:
        if source == target:
            raise table.make_error(f"source and target are the same column, {table.names[source]!r}")
        return source, target
    specified_index = target if source is None else source
    pairs = ((names.source, names.target) for names in find_paired_names(table.names))
    candidates = next((pair for pair in pairs if specified_index in pair), range(len(table.names)))
    partners = [index for index in candidates if index != specified_index]
    if len(partners) > 1:
        raise _make_error(table, "one endpoint is given, and the other could be several columns")
    assert specified_index is not None
    return (partners[0], specified_index) if source is None else (specified_index, partners[0])


def _find_triple(columns: Sequence[ColumnProfile]) -> ColumnPair | None:
    """Return columns 0 and 2 if column 1 is named as a relation and they share text ids, or else None."""
    if len(columns) < 3 or not is_relation_name(columns[1].name):
        return None
    source, _, target = columns[:3]
    shares_ids = source.can_hold_ids and target.can_hold_ids and source.count_shared_values(target) > 0
    return (source, target) if shares_ids and source.kind is ColumnKind.TEXT else None


def infer_arrow_direction(table: Table) -> bool | None:
    """Return whether rows such as ``a -> b`` or ``a -- b`` are directed, or None if the rows have no arrows.

    Raises if the second column of ``table`` starts with an arrow and also has other values.
    """
    first_cells = table.sample_values(1) if len(table.names) >= 3 else []
    if not first_cells or str(first_cells[0]) not in _ARROWS:
        return None
    arrows = list(dict.fromkeys(map(str, table.columns[1].dictionary_encoding[0])))
    if len(arrows) > 1:
        raise table.make_error(
            f"the second column mixes {format_items(arrows)}; use one arrow, or {ENDPOINT_OPTIONS_HINT}"
        )
    return _ARROWS[arrows[0]]


def _reject_colliding_entity_types(table: Table, source: ColumnProfile, target: ColumnProfile) -> None:
    """Raise if, for example, user 1 and movie 1 would become one node."""
    if are_different_entity_types(source.name, target.name) and source.count_shared_values(target):
        raise table.make_error(
            f"columns {source.name!r} and {target.name!r} name two types of node, and have ids in common; pass "
            "bipartite=True (--bipartite) to keep those apart, or bipartite=False (--no-bipartite) if they are one node"
        )


def _explain_missing_evidence(columns: Sequence[ColumnProfile]) -> str:
    """Return the likeliest reason why no two of ``columns`` were identified as endpoints, for an error message."""
    names = {normalize_column_name(column.name) for column in columns}
    if {"interaction", "name"} <= names and names & {"suid", "sharedname"}:
        return "Cytoscape's edge table has the endpoints only inside its names; export the network as GraphML or SIF"
    for column in columns[:2]:
        if column.kind is ColumnKind.FRACTION and sum(other.kind is column.kind for other in columns) > 1:
            return f"column {column.name!r} looks like features; to link each row to its nearest, use knn_graph (--knn)"
        if column.is_named_as_measure:
            return f"column {column.name!r} is named as a row number, a time or an amount, and not as nodes"
        if not column.can_hold_ids:
            return f"column {column.name!r} holds {column.kind.value}, and not ids"
    reason = "neither the names nor the values show which columns hold the nodes"
    is_adjacency_like = columns[0].is_unique and all(columns[0].count_shared_values(other) for other in columns[1:])
    return reason + (', and an adjacency list needs format="adjlist"' if is_adjacency_like else "")


def _make_error(table: Table, reason: str) -> FileError:
    """Return an error with ``reason``, a hint to name the endpoint columns, and the first rows of ``table``."""
    return table.make_error(f"{reason}; for a table of edges, {ENDPOINT_OPTIONS_HINT}.\n{table.format_first_rows()}")
