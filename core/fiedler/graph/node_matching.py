"""Matching of external ids, rows and graphs to a graph's nodes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fiedler.graph.graph import Graph, replace_nodes
from fiedler.graph.nodes import Nodes
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, format_count, format_items


def match_rows_to_nodes(
    nodes: Nodes,
    ids: Iterable[Any],
    description: str,
    *,
    allow_extra_ids: bool = True,
    allow_missing_nodes: bool = False,
) -> Array:
    """Return the index in ``ids`` of each of ``nodes``, or -1 for an absent node if ``allow_missing_nodes`` is set.

    Raise `InputError`, naming ``description``, if a node occurs more than once in ``ids``, if one is absent and
    ``allow_missing_nodes`` is false, or if an id is not a node and ``allow_extra_ids`` is false.
    """
    if isinstance(ids, Nodes) and ids == nodes:
        return np.arange(len(nodes))
    positions = nodes.find(ids) if allow_extra_ids else nodes.get_positions(ids, description)
    matched_rows = np.flatnonzero(positions >= 0)
    match_counts = np.bincount(positions[matched_rows], minlength=len(nodes))
    repeated_ids = nodes[match_counts > 1]
    if repeated_ids:
        count = format_count(len(repeated_ids), "node")
        raise InputError(f"{description} has {count} more than once: {format_items(repeated_ids)}")
    missing_ids = [] if allow_missing_nodes else nodes[match_counts == 0]
    if missing_ids:
        raise InputError(f"{description} lacks {format_count(len(missing_ids), 'node')}: {format_items(missing_ids)}")
    rows = np.full(len(nodes), -1)
    rows[positions[matched_rows]] = matched_rows
    return rows


def require_known_order(nodes: Nodes, row_count: int, description: str) -> None:
    """Raise unless an array of ``row_count`` rows without ids can be matched to ``nodes`` by position.

    That requires the caller to have chosen the node order, or the ids to be ``0..n-1``.
    """
    if not (nodes.has_explicit_order or nodes.is_range):
        raise InputError(
            f"{description} has no ids, and this graph's nodes were sorted on reading, so its rows can't be matched; "
            "pass a dict or a table keyed by node id, such as dict(zip(g.nodes, values))"
        )
    if row_count != len(nodes):
        raise InputError(
            f"{description} has {format_count(row_count, 'row')}, but the graph has {format_count(len(nodes), 'node')}"
        )


def find_positions_in(reference: Nodes, nodes: Nodes) -> Array:
    """Return the position in ``reference`` of each of ``nodes``, or -1."""
    return np.arange(len(nodes)) if nodes == reference else reference.find(nodes)


def find_shared_nodes(first: Nodes, second: Nodes) -> tuple[Array, Array]:
    """Return the positions in ``first`` and in ``second`` of the nodes that both have."""
    second_positions = find_positions_in(second, first)
    is_shared = second_positions >= 0
    return np.flatnonzero(is_shared), second_positions[is_shared]


def reorder_nodes(graph: Graph, nodes: Nodes, description: str) -> Graph:
    """Return ``graph`` on ``nodes``, with its attributes and edge table. Any additional nodes are isolated.

    Raise `InputError`, naming ``description``, if a node of ``graph`` is not in ``nodes``.
    """
    if graph.nodes == nodes:
        return graph
    return replace_nodes(graph, nodes, nodes.get_positions(graph.nodes, description))


def align_to_reference(reference: Graph, graph: Graph, description: str, *, sides: bool = False) -> Graph:
    """Return the edges of ``graph`` on the node positions of ``reference``, matched by id.

    A node that ``graph`` lacks is isolated, and one that ``reference`` lacks raises `InputError`, naming
    ``description``. ``sides`` is passed to `Graph.anonymous`, and applies only if both graphs have the same nodes in
    the same order.
    """
    if graph.nodes == reference.nodes:
        return graph.anonymous(sides=sides)
    edges = graph.edges().renumbered(reference.nodes.get_positions(graph.nodes, description))
    return Graph.from_blocks(reference.n_nodes, [edges], directed=graph.directed)
