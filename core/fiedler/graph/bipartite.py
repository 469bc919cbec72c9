"""Node ids and declared sides of bipartite graphs, such as those of customers and products."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.csr import CSR
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.runtime.arrays import Array, make_read_only, to_object_array
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.frames import register_stringified_id_type

DEFAULT_SIDE_NAMES = ("row", "column")
"""The side names of a biadjacency matrix that has none of its own."""


class BipartiteId(NamedTuple):
    """The id of a node in a bipartite graph. It equals the plain tuple, and prints as ``customer:1``."""

    side: str
    id: Any

    def __str__(self) -> str:
        return f"{self.side}:{self.id}"

    def __repr__(self) -> str:
        return repr(tuple(self))


register_stringified_id_type(BipartiteId)


class BipartiteNodes(Nodes):
    """The nodes of the first side, followed by those of the second.

    The ``(side, id)`` tuples are built lazily, since a projection does not need them.
    """

    are_integers = False

    def __init__(self, side_names: Sequence[str], first_ids: Nodes, second_ids: Nodes) -> None:
        """Store the ids of each side under its name. Equal ``side_names`` are replaced by source and target."""
        if side_names[0] == side_names[1]:
            side_names = ("source", "target")
        self.sides = dict(zip(side_names, (first_ids, second_ids), strict=True))
        self.has_explicit_order = False

    def get_node_sides(self) -> Array:
        """Return the side name of each node."""
        return make_read_only(to_object_array(list(self.sides)).repeat([len(ids) for ids in self.sides.values()]))

    @cached_property
    def array(self) -> Array:  # type: ignore[override]
        """The `BipartiteId` of each node, as a read-only object array."""
        pairs = chain.from_iterable(zip(repeat(name), ids) for name, ids in self.sides.items())
        return make_read_only(np.fromiter(map(tuple.__new__, repeat(BipartiteId), pairs), object, len(self)))

    def __len__(self) -> int:
        return sum(map(len, self.sides.values()))


def resolve_side_ids(nodes: Nodes, column_names: Sequence[str]) -> tuple[Nodes, Callable[[Any], BipartiteId] | None]:
    """Return the untagged ids of a side named in ``column_names``, and a function from id to node.

    If several sides are named, the first in node order is used. Names are compared case-insensitively. If ``nodes`` are
    not `BipartiteId` or no column names a side, return ``nodes`` and None.
    """
    if len(nodes) and isinstance(nodes[0], BipartiteId):
        folded_names = {name.casefold() for name in column_names}
        tagged_nodes = [node for node in nodes if isinstance(node, BipartiteId)]
        for side in dict.fromkeys(node.side for node in tagged_nodes):
            if side.casefold() in folded_names:
                bare_ids = to_id_array([node.id for node in tagged_nodes if node.side == side])
                return Nodes(bare_ids), partial(BipartiteId, side)
    return nodes, None


def select_side(nodes: Nodes, node_data: Mapping[str, Array], side: str | int) -> tuple[Array, Nodes]:
    """Return the indices of the ``nodes`` on ``side``, and their ids without the side name.

    ``side`` is a side name or its index. Sides come from the ids, or else from ``node_data``. Raise `InputError` if
    there are none, or if ``side`` is unknown.
    """
    if isinstance(nodes, BipartiteNodes):
        side_names = list(nodes.sides)
        side_name = _resolve_side_name(side, side_names)
        ids = nodes.sides[side_name]
        first_position = 0 if side_name == side_names[0] else len(nodes) - len(ids)
        return np.arange(len(ids)) + first_position, ids
    node_sides = _get_node_sides(nodes, node_data)
    positions = np.flatnonzero(node_sides == side)
    if not positions.size:
        side_name = _resolve_side_name(side, list(dict.fromkeys(node_sides.tolist())))
        positions = np.flatnonzero(node_sides == side_name)
    ids = nodes.take(positions)
    if not ids.are_integers:
        ids = Nodes(
            to_id_array([node.id if isinstance(node, BipartiteId) else node for node in ids]),
            has_explicit_order=nodes.has_explicit_order,
        )
    return positions, ids


def find_declared_sides(csr: CSR, node_data: Mapping[str, Array]) -> Array | None:
    """Return the mask of the nodes whose side attribute in ``node_data`` differs from that of node 0.

    Return None unless that attribute has exactly two values and every edge of ``csr`` joins the two sides.
    """
    node_sides = _find_side_attribute(node_data)
    if node_sides is None or not len(node_sides):
        return None
    is_second: Array = node_sides != node_sides[0]
    has_two_sides = is_second.any() and (node_sides[is_second] == node_sides[is_second.argmax()]).all()
    if not has_two_sides:
        return None
    all_edges_cross = (np.repeat(is_second, csr.lengths()) != is_second[csr.indices]).all()
    return is_second if all_edges_cross else None


def _get_node_sides(nodes: Nodes, node_data: Mapping[str, Array]) -> Array:
    """Return each node's side, from its id or else from ``node_data``. Raise `InputError` if neither has it."""
    has_object_ids = len(nodes) > 0 and not nodes.are_integers
    if has_object_ids and all(isinstance(node, BipartiteId) for node in nodes):
        return to_object_array([node.side for node in nodes])
    node_sides = _find_side_attribute(node_data)
    if node_sides is None:
        raise InputError('this graph has no bipartite sides; read it with bipartite=True, or set its node_data["side"]')
    return node_sides


def _find_side_attribute(node_data: Mapping[str, Array]) -> Array | None:
    """Return the attribute ``side``, networkx's ``bipartite`` or igraph's boolean ``type``, if there is one."""
    for name in ("side", "bipartite"):
        if name in node_data:
            return node_data[name]
    if "type" in node_data and node_data["type"].dtype == np.bool_:
        return node_data["type"]
    return None


def _resolve_side_name(side: Any, side_names: list[Any]) -> Any:
    """Return ``side`` if it is in ``side_names``, or else ``side_names[side]``, or else raise `InputError`."""
    if side in side_names:
        return side
    if side not in range(len(side_names)):
        raise InputError(format_unknown_name("side", side, side_names))
    return side_names[int(side)]
