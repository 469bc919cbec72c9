"""Convert in-memory per-node inputs, such as mappings, arrays and results, to rows of an id and a value."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.graph import Graph, make_edgeless_graph
from fiedler.graph.node_attributes import is_keyed
from fiedler.graph.node_matching import require_known_order
from fiedler.graph.nodes import Nodes, is_missing, to_id_array
from fiedler.results.cover import Cover
from fiedler.results.hierarchy import Hierarchy
from fiedler.results.layered import LayeredPartition
from fiedler.runtime.errors import InputError, format_items
from fiedler.runtime.tabular import Tabular

_ACCEPTED_INPUTS = "a node attribute's name, a dict or series by id, a dataframe, a file, a result or an array"
_RESULT_VALUE_ATTRIBUTES = ("labels", "vectors", "values", "scores")


class ValueRows(NamedTuple):
    """Node ids and their values, in the order of the input."""

    ids: Any
    values: Any
    """An array, or a list, with a row for each id. Several rows may have one id."""
    rejects_unknown_ids: bool = False
    """Whether an id that is not a node is an error. A table or a dict may describe more nodes than the graph has."""


def are_hashable(values: list[Any]) -> bool:
    """Return whether all ``values`` can be members of a set."""
    try:
        set(values)
    except TypeError:
        return False
    return True


def are_node_weights(nodes: Nodes, node_input: Any, cells: list[Any], argument_name: str) -> bool:
    """Return whether the ``cells`` of ``node_input`` are weights rather than ids, or raise if they could be either.

    They are weights if any is a boolean or a float, if there is one for each of ``nodes`` and some repeat, or if they
    are integers keyed by node id. In the last case, integers that are all node ids too are ambiguous.
    """
    if any(isinstance(cell, bool | np.bool_ | float) for cell in cells):
        return True
    if len(cells) == len(nodes) and len(set(cells)) < len(nodes):
        return True
    maps_to_integers = is_keyed(node_input) and set(map(type, cells)) == {int}
    is_keyed_by_node = maps_to_integers and (nodes.find(node_input.keys()) >= 0).all()
    if is_keyed_by_node and (nodes.find(cells) >= 0).all():
        raise InputError(f"{argument_name} could be ids or weights by id; pass its .tolist() or its .to_dict()")
    return bool(is_keyed_by_node)


def require_graph(graph: Graph | None) -> Graph:
    """Return ``graph``, or raise if it is None, since values without ids need its node order."""
    if graph is None:
        raise InputError("bare labels have no ids to match by; pass them as a dict by id")
    return graph


def extract_value_rows(graph: Graph | None, node_input: Any, argument_name: str) -> ValueRows:
    """Return the ids and values of ``node_input``: a node attribute's name, a result, a mapping or a sequence.

    A series counts as a mapping. An attribute or a sequence needs ``graph``, whose nodes are its ids. Any other input
    raises an `InputError` about ``argument_name``.
    """
    if isinstance(node_input, str):
        graph = require_graph(graph)
        return ValueRows(graph.nodes, graph.node_data[node_input])
    if isinstance(node_input, Tabular):
        for name in _RESULT_VALUE_ATTRIBUTES:
            if hasattr(node_input, name) and not isinstance(node_input, Mapping):
                return ValueRows(getattr(node_input, "nodes", ()), getattr(node_input, name))
        raise InputError(
            f"{argument_name} needs one value for each node, but a {type(node_input).__name__} doesn't have that"
        )
    if is_keyed(node_input):
        keyed_values = node_input.values() if isinstance(node_input, Mapping) else node_input
        return ValueRows(list(node_input.keys()), list(keyed_values))
    is_ordered_iterable = isinstance(node_input, Iterable) and not isinstance(node_input, Set)
    if not is_ordered_iterable or getattr(node_input, "shape", None) == ():
        raise InputError(f"{argument_name} should be {_ACCEPTED_INPUTS}, not {node_input!r:.60}")
    values: Any = node_input if hasattr(node_input, "shape") else list(node_input)
    nodes = require_graph(graph).nodes
    row_count = values.shape[0] if hasattr(values, "shape") else len(values)
    require_known_order(nodes, row_count, argument_name)
    return ValueRows(nodes, values)


def extract_label_rows(graph: Graph | None, node_input: Any, argument_name: str) -> ValueRows:
    """Return the ids and labels of ``node_input``, or raise unless each row has exactly one label.

    Besides the inputs of `extract_value_rows`, accepts a `Cover` without overlaps, a result with ``predictions``, and
    an iterable of collections of ids, which are labeled by their indices.
    """
    if isinstance(node_input, Cover):
        community_indices, members = node_input.get_membership_pairs()
        overlapping_nodes = node_input.nodes[np.bincount(members, minlength=len(node_input.nodes)) > 1]
        if overlapping_nodes:
            raise InputError(f"{argument_name} needs one label for each node, but {overlapping_nodes[0]!r} has several")
        return ValueRows(node_input.nodes.array[members], node_input.ids[community_indices])
    predictions = getattr(node_input, "predictions", None)
    if predictions is not None:
        return ValueRows(node_input.nodes, predictions)
    _reject_multiple_partitions(node_input, argument_name)

    if _is_plain_iterable(node_input):
        groups = list(node_input)
        if groups and all(isinstance(group, Collection) and not isinstance(group, str) for group in groups):
            labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
            return ValueRows(list(chain.from_iterable(groups)), labels, rejects_unknown_ids=True)
        if not isinstance(node_input, Set):
            node_input = groups
    rows = extract_value_rows(graph, node_input, argument_name)
    has_unhashable_values = isinstance(rows.values, list) and not are_hashable(rows.values)
    if getattr(rows.values, "ndim", 1) != 1 or has_unhashable_values:
        raise InputError(
            f"{argument_name} needs one label for each node, such as a number or a word, and not a row of them"
        )
    return rows


def _is_plain_iterable(node_input: Any) -> bool:
    """Return whether ``node_input`` is an iterable other than a string, a mapping, a series or an array."""
    if not isinstance(node_input, Iterable) or isinstance(node_input, str):
        return False
    return not is_keyed(node_input) and not hasattr(node_input, "shape")


def _reject_multiple_partitions(node_input: Any, argument_name: str) -> None:
    """Raise an `InputError` about ``argument_name`` if ``node_input`` is a `LayeredPartition` or a `Hierarchy`."""
    if isinstance(node_input, LayeredPartition):
        advice = f"choose one by its name, {format_items(node_input)} (of a file: fd.read_partition(path)[name])"
        raise InputError(
            f"{argument_name} has a partition for each layer; {advice}. To score them all, pass --coupling"
        )
    if isinstance(node_input, Hierarchy):
        advice = "such as [0] for the top or [-1] for the leaves (of a file: fd.read_partition(path)[-1])"
        raise InputError(f"{argument_name} is a hierarchy; choose a level, {advice}")


def read_membership_lists(memberships: Any) -> Cover:
    """Return the cover of a mapping from each node to its communities, as `Cover.to_dict` returns it."""
    label_lists = [labels if isinstance(labels, list | Set) else [labels] for _, labels in memberships.items()]
    nodes = Nodes.from_ids(list(memberships.keys()))
    ids = nodes.array.repeat(list(map(len, label_lists)))
    return make_cover(nodes, ids, list(chain.from_iterable(label_lists)), "the communities")


def make_cover(nodes: Nodes, ids: Any, labels: Any, argument_name: str) -> Cover:
    """Return the cover of ``nodes`` in which ``ids[i]`` is a member of the community ``labels[i]``.

    Missing labels are skipped. An id that is not in ``nodes`` raises an error about ``argument_name``.
    """
    members = defaultdict(list)
    for position, label in zip(
        nodes.get_positions(ids, argument_name).tolist(), to_id_array(labels).tolist(), strict=True
    ):
        if not is_missing(label):
            members[label].append(position)
    return Cover(make_edgeless_graph(nodes, False), members)
