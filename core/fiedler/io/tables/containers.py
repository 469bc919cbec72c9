"""Build a graph from Python containers: rows of two or three values, or a mapping from pairs to edge data."""

from collections.abc import ItemsView, Iterable, Mapping
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from fiedler.contract.format import ReadOptions
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.rows import build_table_from_attributes
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import is_keyed, records_to_columns
from fiedler.graph.nodes import to_id_array
from fiedler.graph.origin import UNKNOWN_ORIGIN
from fiedler.graph.weights import choose_weight
from fiedler.io.tables.edge_lists import build_graph_from_edge_list, make_edge_table
from fiedler.runtime.errors import InputError
from fiedler.runtime.notes import Note


def container_to_graph(container: Any, options: ReadOptions) -> Graph:
    """Build a graph from ``container``: rows of two or three values, or a mapping from pairs to a third value.

    A third value is a weight, or a dict of attributes. Raises `InputError` for any other shape, and for rows that could
    be a matrix, ``(pair, weight)`` items or features.
    """
    rows = _list_rows(container)
    if not set(map(type, rows)) <= {tuple, list} or set(map(len, rows)) not in (set(), {2}, {3}):
        raise InputError(
            f"can't make a graph of {type(container).__name__}; pass a path, a networkx or igraph graph, a square "
            "matrix, a dataframe, a list of (source, target) or (source, target, weight) tuples, or a dict of weights "
            "by pair"
        )
    width = len(rows[0]) if rows else 2
    # zip(*rows) would allocate an iterator for each row, and trigger the garbage collector repeatedly.
    sources, targets, *data_columns = (list(map(itemgetter(index), rows)) for index in range(width))
    if rows:
        _reject_matrix(rows)
        _reject_weighted_pairs(rows, sources, targets)
        _reject_features(sources, targets)
    nodes, endpoints = factorize([to_id_array(sources), to_id_array(targets)])
    notes: list[Note] = []
    if data_columns and all(isinstance(value, dict) for value in data_columns[0]):
        columns = records_to_columns(data_columns[0])
        weight_name = choose_weight(options.weight, columns)
        edge_rows = build_table_from_attributes(Edges(endpoints[0], endpoints[1]), columns, weight_name, notes)
    else:
        is_weighted = choose_weight(options.weight, ["weight"] * len(data_columns)) is not None
        weights: Any = data_columns[0] if is_weighted else None
        edge_rows = make_edge_table(Edges(endpoints[0], endpoints[1], weights))
    return build_graph_from_edge_list(nodes, edge_rows, options, notes=notes).with_origin(UNKNOWN_ORIGIN)


def _list_rows(container: Any) -> list[Any]:
    """Return the rows of ``container``. A mapping gives ``(source, target, value)``, or its keys if all are None.

    A pandas Series with a multi-level index, as ``groupby`` returns, counts as a mapping. Raises if a key is not an
    edge, or a value is a list, set or tuple. A non-iterable becomes a single row.
    """
    is_mapping = is_keyed(container) or isinstance(container, ItemsView)
    if not is_mapping or _has_single_level_index(container):
        return list(container) if isinstance(container, Iterable) else [container]
    items = list(container if isinstance(container, ItemsView) else container.items())
    for key, value in items:
        key_length = len(key) if isinstance(key, tuple) else None
        is_edge_key = key_length == 2 or (key_length == 3 and isinstance(value, Mapping))  # 3 in a multigraph.
        if not is_edge_key or isinstance(value, list | set | tuple):
            raise InputError(
                f"a dict must map (source, target) to a weight, not {key!r:.40} to {value!r:.40}; "
                "for a dict from nodes to their neighbours, pass networkx.Graph(mapping)"
            )
    if all(value is None for _, value in items):
        return [key for key, _ in items]
    return [(key[0], key[1], value) for key, value in items]


def _has_single_level_index(container: Any) -> bool:
    index = getattr(container, "index", None)
    return getattr(index, "nlevels", None) == 1


def _reject_matrix(rows: list[Any]) -> None:
    """Raise if ``rows`` are a square of numeric lists that could be an adjacency matrix."""
    is_square = len(rows) == len(rows[0]) and isinstance(rows[0], list)
    if not is_square or not all(isinstance(value, Real) for row in rows for value in row):
        return
    matrix = np.array(rows)
    is_adjacency = len(rows) == 3 and (not matrix.diagonal().any() or np.array_equal(matrix, matrix.T))
    if is_adjacency or np.isin(matrix, (0, 1)).all():
        raise InputError("these lists could be edges or a matrix; pass tuples for edges, or a numpy array for a matrix")


def _reject_weighted_pairs(rows: list[Any], sources: list[Any], targets: list[Any]) -> None:
    """Raise if ``rows`` could have the form ``((source, target), weight)``."""
    are_pairs = len(rows[0]) == 2 and all(type(source) is tuple and len(source) == 2 for source in sources)
    if are_pairs and all(isinstance(target, Real | dict) for target in targets):
        raise InputError(
            "these rows could be pairs with their weights, or edges from nodes that are tuples; "
            "pass dict(rows) for the first, or use fd.Graph.from_edges(sources, targets)"
        )


def _reject_features(sources: list[Any], targets: list[Any]) -> None:
    """Raise if ``sources`` and ``targets`` are fractional floats with no value in common."""
    are_floats = all(isinstance(value, float) for column in (sources, targets) for value in column)
    if not are_floats or len(sources) <= 2:
        return
    if any(source % 1 > 0 for source in sources) and set(sources).isdisjoint(targets):
        raise InputError("these rows look like features, not edges; if they are ids, use fd.Graph.from_edges")
