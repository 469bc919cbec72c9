"""Validate per-node inputs and align them with a graph: features, signals, labels, communities and node sets.

Each input may be a node attribute's name, a mapping or series by id, a dataframe, a file, a result, or an array if the
caller fixed the order of the nodes. Communities may also be sets of ids.
"""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from fiedler.contract.records import Labels
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import is_keyed, to_column
from fiedler.graph.node_matching import match_rows_to_nodes
from fiedler.graph.nodes import Nodes, are_missing, is_missing, to_id_array
from fiedler.graph.weights import to_float_array
from fiedler.io.files import is_existing_path
from fiedler.io.node_tables import open_node_table
from fiedler.io.node_value_rows import (
    ValueRows,
    are_hashable,
    are_node_weights,
    extract_label_rows,
    extract_value_rows,
    make_cover,
    read_membership_lists,
    require_graph,
)
from fiedler.io.partitions import parse_community_lists, read_result
from fiedler.io.reading import Converters
from fiedler.io.tables.features import encode_features, make_node_table, validate_feature_matrix
from fiedler.io.tables.frames import is_frame
from fiedler.io.tables.node_join import find_id_column, read_unique_ids
from fiedler.results.cover import Cover, CoverMembers
from fiedler.results.layered import LayeredPartition
from fiedler.results.memberships import build_communities_from_rows
from fiedler.results.model import Encoding
from fiedler.results.partition import Partition, encode_labels
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.arrays import Array, sort_unique
from fiedler.runtime.errors import FileError, InputError, format_count, format_items, format_unknown_name
from fiedler.runtime.tabular import Tabular

ValueKind: TypeAlias = Literal["features", "signal", "labels", "partition", "communities", "result", "nodes"]


@dataclass
class NodeValueMatcher:
    """An aligner of per-node inputs with the nodes of one graph. Errors refer to an input by its ``argument_name``."""

    converters: Converters
    graph: Graph | None
    """None only for communities, which have their own nodes."""
    allows_string_paths: bool
    encoding: Encoding | None = None
    """How a table of features is converted to a matrix. It is set by `match_features` if it is None."""

    def match_input(self, node_input: Any, kind: str, argument_name: str) -> Any:
        """Convert ``node_input`` with the method ``match_<kind>``."""
        return getattr(self, f"match_{kind}")(node_input, argument_name)

    def match_features(self, node_input: Any, argument_name: str) -> Any:
        """Return a float matrix with a row for each node, dense or a scipy ``csr_array``.

        Text and a `Partition` are one-hot encoded. Encoding a table or text uses ``self.encoding``, and sets it if it
        is None.
        """
        nodes = self._graph.nodes
        attributes = self._graph.node_data
        if isinstance(node_input, Partition):
            categories = (f"#{label}" for label in node_input.labels.tolist())
            node_input = dict(zip(node_input.nodes, categories, strict=True))
        names = [node_input] if isinstance(node_input, str) else node_input
        is_nonempty_list = isinstance(names, list | tuple) and len(names) > 0
        id_index = 0
        if is_nonempty_list and all(isinstance(name, str) and name in attributes for name in names):
            is_single_attribute = len(names) == 1 and len(nodes) > 0
            if is_single_attribute and isinstance(attributes[names[0]][0], list | np.ndarray):
                return validate_feature_matrix(nodes, attributes[names[0]].tolist())
            table = make_node_table(argument_name, nodes, {name: attributes[name] for name in names})
        elif self._is_table(node_input, argument_name):
            table = open_node_table(node_input, nodes, argument_name)
            id_index = find_id_column(table, nodes)
            table = table.take(match_rows_to_nodes(nodes, read_unique_ids(table, id_index), table.name))
        else:
            values = self._align_rows(extract_value_rows(self.graph, node_input, argument_name), argument_name)
            is_single_column = getattr(values, "ndim", 1) == 1 and len(nodes) > 0
            if not is_single_column or not all(isinstance(value, str) for value in values):
                return validate_feature_matrix(nodes, values)
            table = make_node_table(argument_name, nodes, {argument_name: values})
        matrix, self.encoding = encode_features(table, id_index, self.encoding)
        return validate_feature_matrix(nodes, matrix)

    def match_signal(self, node_input: Any, argument_name: str) -> Array:
        """Return the number that ``node_input`` has for each node, in node order, or raise if one is not finite."""
        nodes = self._graph.nodes
        values = self._align_rows(self._read_number_rows(node_input, argument_name), argument_name)
        numbers = to_float_array(values)
        invalid_nodes = nodes[~np.isfinite(numbers)]
        if invalid_nodes:
            first_value = to_column(values).item(int(np.isfinite(numbers).argmin()))
            raise InputError(
                f"{argument_name} is not a number for "
                f"{format_count(len(invalid_nodes), 'node')}: {format_items(invalid_nodes)} "
                f"(the first has {first_value!r})"
            )
        return numbers

    def match_labels(self, node_input: Any, argument_name: str) -> Labels:
        """Return the positions of the labeled nodes and their labels, or raise if an id is not in the graph.

        A node has no label if ``node_input`` omits it, or has None or NaN for it.
        """
        ids, values, _ = self._read_label_rows(node_input, argument_name)
        rows = match_rows_to_nodes(
            self._graph.nodes, ids, argument_name, allow_extra_ids=False, allow_missing_nodes=True
        )
        cells = to_id_array(values).tolist()
        labeled_nodes = [node for node, row in enumerate(rows.tolist()) if row >= 0 and not is_missing(cells[row])]
        labels = to_column([cells[row] for row in rows[labeled_nodes].tolist()])
        return Labels(np.array(labeled_nodes, np.int64), labels)

    def match_partition(self, node_input: Any, argument_name: str) -> Array:
        """Return each node's community, numbered from 0."""
        if isinstance(node_input, Partition) and node_input.nodes == self._graph.nodes:
            return node_input.codes
        rows = self._read_label_rows(node_input, argument_name)
        return encode_labels(to_id_array(self._align_rows(rows, argument_name)))

    def match_start(self, node_input: Any, argument_name: str) -> Array:
        """Return each node's initial community, from 0. A node that ``node_input`` leaves unlabeled is a singleton.

        Unlike in `match_partition`, ``node_input`` may be a partition of an earlier graph. Raises if it has none of the
        graph's nodes.
        """
        nodes = self._graph.nodes
        if isinstance(node_input, Partition) and node_input.nodes == nodes:
            return node_input.codes
        ids, values, _ = self._read_label_rows(node_input, argument_name)
        rows = match_rows_to_nodes(nodes, ids, argument_name, allow_missing_nodes=True)
        labels = to_id_array(values)
        if len(nodes) and rows.max() < 0:
            raise InputError(f"{argument_name} has none of the graph's nodes, which are {format_items(nodes[:9])}")
        labeled_nodes = np.flatnonzero(rows >= 0)
        if labels.dtype == object:
            labeled_nodes = labeled_nodes[~are_missing(labels[rows[labeled_nodes]])]
        codes = np.arange(len(nodes)) + len(nodes)
        codes[labeled_nodes] = encode_labels(labels[rows[labeled_nodes]])
        return encode_labels(codes)

    def match_communities(self, node_input: Any, argument_name: str) -> Partition | Cover:
        """Return ``node_input`` as a `Partition` or a `Cover` of its own labeled nodes, not aligned with the graph."""
        node_input = self._read_if_table(node_input, argument_name, keeps_unknown_ids=True)
        if isinstance(node_input, Partition | Cover):
            return node_input
        if self._names_community_lists(node_input):
            graph = self._graph
            return parse_community_lists(graph.nodes, np.arange(graph.n_nodes), graph.node_data[node_input], graph)
        if is_keyed(node_input) and any(isinstance(value, list | Set) for _, value in node_input.items()):
            return read_membership_lists(node_input)
        ids, labels, _ = self._read_label_rows(node_input, argument_name)
        is_nonempty_list = isinstance(node_input, list | tuple) and len(node_input) > 0
        if is_nonempty_list and isinstance(node_input[0], CoverMembers):
            return make_cover(node_input[0].nodes, ids, labels, argument_name)
        if isinstance(ids, Nodes):
            return build_communities_from_rows(ids, np.arange(len(ids)), to_id_array(labels))
        nodes, (positions,) = factorize([to_id_array(ids)])
        return build_communities_from_rows(nodes, positions, to_id_array(labels))

    def _names_community_lists(self, node_input: Any) -> bool:
        """Return whether ``node_input`` names an attribute ``communities`` of integers, with several in some cell."""
        if not isinstance(node_input, str) or node_input != "communities" or self.graph is None:
            return False
        cells = self.graph.node_data.get(node_input)
        if cells is None:
            return False
        word_lists = [str(cell).split() for cell in cells.tolist() if not is_missing(cell)]
        has_overlap = any(len(words) > 1 for words in word_lists)
        return has_overlap and all(word.isdecimal() for words in word_lists for word in words)

    def match_result(self, node_input: Any, argument_name: str) -> Partition | Cover | Subdivision | LayeredPartition:
        """Return a result with levels or layers unchanged, and convert any other input with `match_communities`."""
        node_input = self._read_if_table(node_input, argument_name, keeps_unknown_ids=True)
        if isinstance(node_input, Subdivision | LayeredPartition):
            return node_input
        return self.match_communities(node_input, argument_name)

    def match_nodes(self, node_input: Any, argument_name: str) -> Labels:
        """Return the sorted positions of the nodes that ``node_input`` selects, and their positive weights.

        ``node_input`` is one id or several, each with weight 1, or a number or boolean per node. Raises if an id is
        unknown, if a weight is negative or infinite, or if no node is selected.
        """
        nodes = self._graph.nodes
        if isinstance(node_input, Iterator) and not isinstance(node_input, io.IOBase):
            node_input = list(node_input)  # It is read twice if it holds weights.
        selected_ids = self._extract_id_list(node_input, argument_name)
        if selected_ids:  # The cost of this branch is independent of the size of the graph.
            positions = sort_unique(nodes.get_positions(selected_ids, argument_name))
            return Labels(positions, np.ones(len(positions)))
        if selected_ids is not None:
            node_input = {}
        ids, values, _ = self._read_number_rows(node_input, argument_name, allows_ids_only=True)
        rows = match_rows_to_nodes(nodes, ids, argument_name, allow_extra_ids=False, allow_missing_nodes=True)
        weights = to_float_array(to_id_array(values))
        weights[[is_missing(value) for value in values]] = 0
        if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise InputError(
                f"{argument_name} should be some of the nodes, or their weights: none negative, and not all zero"
            )
        positions = np.flatnonzero((rows >= 0) & (weights[rows] > 0))
        return Labels(positions, weights[rows[positions]])

    @property
    def _graph(self) -> Graph:
        """``graph``. Raises `InputError` if it is None."""
        return require_graph(self.graph)

    def _extract_id_list(self, node_input: Any, argument_name: str) -> list[Any] | None:
        """Return the ids in ``node_input``, or None if it holds per-node values.

        A node id takes precedence over an attribute or a file of the same name.
        """
        nodes = self._graph.nodes
        if isinstance(node_input, int | np.integer):
            return [node_input]
        if are_hashable([node_input]) and node_input in nodes:
            return [node_input]
        if isinstance(node_input, str):
            if node_input in self._graph.node_data:
                return None
            is_path = self.allows_string_paths and is_existing_path(node_input)
            return None if is_path else [node_input]
        has_id_column = isinstance(node_input, Mapping | Tabular) or self._is_table(node_input, argument_name)
        if has_id_column or not isinstance(node_input, Iterable):
            return None
        cells = to_id_array(node_input).tolist()
        if not are_hashable(cells):
            raise InputError(f"{argument_name} should be a flat list of ids, not {node_input!r:.60}")
        return None if are_node_weights(nodes, node_input, cells, argument_name) else list(cells)

    def _is_table(self, node_input: Any, argument_name: str) -> bool:
        """Return whether ``node_input`` is a dataframe or a path. A node attribute shadows a file of the same name.

        Any other string raises, unless ``allows_string_paths`` is set and the path exists.
        """
        if isinstance(node_input, os.PathLike):
            return True
        if not isinstance(node_input, str):
            return not isinstance(node_input, Tabular) and is_frame(node_input)
        attributes = self.graph.node_data if self.graph else {}
        if node_input in attributes:
            return False
        problem = f"{argument_name}: {format_unknown_name('node attribute', node_input, attributes)}"
        if not self.allows_string_paths:
            raise InputError(f"{problem}. A Registry opens only a pathlib.Path; for a file, pass Path(...)")
        if is_existing_path(node_input):
            return True
        if self.graph and "." not in node_input:
            raise FileError(f"{problem}; nodes= (--nodes) adds attributes, and there is no such file")
        raise FileError(f"{node_input}: no such file")

    def _read_if_table(self, node_input: Any, argument_name: str, *, keeps_unknown_ids: bool = False) -> Any:
        """Read a dataframe or a file of communities as a result, and return any other ``node_input`` unchanged.

        Ids that are not in the graph keep their labels only if ``keeps_unknown_ids``.
        """
        if not self._is_table(node_input, argument_name):
            return node_input
        known_nodes = self.graph.nodes if self.graph else None
        return read_result(self.converters, node_input, known_nodes=known_nodes, keeps_unknown_ids=keeps_unknown_ids)

    def _read_label_rows(self, node_input: Any, argument_name: str) -> ValueRows:
        return extract_label_rows(self.graph, self._read_if_table(node_input, argument_name), argument_name)

    def _read_number_rows(self, node_input: Any, argument_name: str, *, allows_ids_only: bool = False) -> ValueRows:
        """Return the ids and values of ``node_input``. A table must have exactly one named column besides its ids.

        If ``allows_ids_only``, a table of only ids is accepted too, with all values 1.
        """
        if not self._is_table(node_input, argument_name):
            return extract_value_rows(self.graph, node_input, argument_name)
        table = open_node_table(node_input, self._graph.nodes, argument_name)
        id_index = find_id_column(table, self._graph.nodes)
        value_indices = [index for index, name in enumerate(table.names) if index != id_index and name]
        if not value_indices and allows_ids_only:
            return ValueRows(read_unique_ids(table, id_index), np.ones(table.row_count))
        if len(value_indices) != 1:
            raise table.make_error(f"expected the ids and one more column, not {format_items(table.names)}")
        return ValueRows(read_unique_ids(table, id_index), table.read_typed_values(value_indices[0]))

    def _align_rows(self, rows: ValueRows, argument_name: str) -> Any:
        """Return the values of ``rows`` in the order of the graph's nodes, or raise if a node has no row.

        Ids that are not nodes are dropped, or raise if ``rows.rejects_unknown_ids``.
        """
        if rows.ids is self._graph.nodes:
            return rows.values
        order = match_rows_to_nodes(
            self._graph.nodes, rows.ids, argument_name, allow_extra_ids=not rows.rejects_unknown_ids
        )
        if isinstance(rows.values, np.ndarray):
            return rows.values[order]
        return [rows.values[row] for row in order.tolist()]
