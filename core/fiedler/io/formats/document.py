"""Reading and writing logic shared by the formats that list attributed nodes and edges: GML, GraphML, GEXF and JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from operator import ne
from typing import Any

import numpy as np

from fiedler.contract.format import ReadOptions, Source
from fiedler.graph.csr import Edges
from fiedler.graph.edge_table.rows import EdgeTable, build_table_from_attributes
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import choose_weight, validate_weights
from fiedler.io.tables.edge_lists import build_graph_from_edge_list, resolve_mixed_directions
from fiedler.io.tables.id_text import parse_ids
from fiedler.runtime.errors import FileError, LimitError, format_items
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.settings import get_call_settings


@dataclass
class Document:
    """A file's nodes and edges, with the ids that the file uses."""

    source: Source
    directed: bool | None = None
    """The direction that the file declares for the graph, if any."""
    ids: list[Any] = field(default_factory=list)
    node_data: dict[str, list[Any]] = field(default_factory=dict)
    sources: list[Any] = field(default_factory=list)
    targets: list[Any] = field(default_factory=list)
    edge_data: dict[str, list[Any]] = field(default_factory=dict)
    edge_directions: list[bool | None] = field(default_factory=list)
    """For each edge, whether it is directed, if it declares that."""
    notes: list[Note] = field(default_factory=list)

    def add_nodes(self, ids: list[Any], columns: Mapping[str, list[Any]]) -> None:
        """Append the nodes ``ids``, whose attributes are ``columns``. Raise `FileError` if an id is None."""
        if None in ids:
            raise self.source.error(f"node {len(self.ids) + ids.index(None) + 1:,} has no id")
        _append_rows(self.node_data, len(self.ids), columns, len(ids))
        self.ids += ids

    def add_edges(
        self, sources: list[Any], targets: list[Any], columns: Mapping[str, list[Any]], directions: list[bool | None]
    ) -> None:
        """Append edges from ``sources`` to ``targets``, with the attributes ``columns`` and per-edge ``directions``.

        Raise `FileError` if an endpoint is None.
        """
        incomplete_rows = [endpoints.index(None) for endpoints in (sources, targets) if None in endpoints]
        if incomplete_rows:
            edge_number = len(self.sources) + min(incomplete_rows) + 1
            raise self.source.error(f"edge {edge_number:,} lacks its source or its target")
        _append_rows(self.edge_data, len(self.sources), columns, len(sources))
        self.sources += sources
        self.targets += targets
        self.edge_directions += directions

    def build_graph(
        self,
        options: ReadOptions,
        *,
        label_names: Sequence[str] = ("label",),
        weight_names: Sequence[str] = ("weight",),
        has_text_ids: bool = True,
    ) -> Graph:
        """Return the document as a `Graph`. This mutates `ids`, `node_data` and `notes`.

        ``label_names`` and ``weight_names`` are the candidate attributes for the node ids and the weights, in order of
        preference. If ``has_text_ids``, the format stores ids as text, and their types are inferred.
        """
        edge_table = self._build_edge_table(options, weight_names)
        directed = self.directed
        if any(flag is not None for flag in set(self.edge_directions)):
            is_arc = np.array([bool(self.directed) if flag is None else flag for flag in self.edge_directions])
            edge_table, directed = resolve_mixed_directions(edge_table, is_arc, self.notes)
        nodes = self._build_nodes(label_names, has_text_ids)
        return build_graph_from_edge_list(
            nodes, edge_table, options, declared_directed=directed, node_data=self.node_data, notes=self.notes
        )

    def _build_nodes(self, label_names: Sequence[str], has_text_ids: bool) -> Nodes:
        """Return the first attribute of ``label_names`` as node ids if its values are distinct, or else `ids`.

        Labels that are used are removed from `node_data`, and the `ids` that they replace are stored there as
        ``file_id`` unless they are ``0..n-1``. With ``has_text_ids``, integers are parsed.
        """
        ids = self.ids
        labels = pop_distinct_labels(self.node_data, label_names, self.notes)
        if labels is not None and _differ_as_text(ids, labels):
            if _differ_as_text(ids, range(len(ids))):
                self.node_data.setdefault("file_id", parse_ids(ids) if has_text_ids else ids)
            ids = list(map(str, labels)) if has_text_ids else labels
        return Nodes.from_ids(parse_ids(ids) if has_text_ids else ids)

    def _build_edge_table(self, options: ReadOptions, weight_names: Sequence[str]) -> EdgeTable:
        """Return the edge table, weighted by ``options.weight``, for which ``weight_names`` are the defaults.

        Undeclared endpoints are appended to `ids`. Raise `InputError` for a duplicate node id or a non-finite weight.
        """
        position_by_id = dict(zip(self.ids, range(len(self.ids)), strict=True))
        if len(position_by_id) < len(self.ids):
            raise self.source.error(f"two nodes have the id {Counter(self.ids).most_common(1)[0][0]!r}")
        endpoints = self.sources + self.targets
        positions = np.fromiter(map(position_by_id.get, endpoints, repeat(-1)), np.int32, len(endpoints))
        unknown_indices = np.flatnonzero(positions < 0)
        if len(unknown_indices):
            unknown_ids = [endpoints[index] for index in unknown_indices.tolist()]
            positions[unknown_indices] = self._resolve_unknown_ids(unknown_ids, len(endpoints))
        sources, targets = np.split(positions, 2)

        weight_name = choose_weight(options.weight, self.edge_data, weight_names) if self.sources else None
        edge_table = build_table_from_attributes(Edges(sources, targets), self.edge_data, weight_name, self.notes)
        if weight_name is None:
            return edge_table
        weights = validate_weights(edge_table.edges.weights, self._describe_edge)
        return replace(edge_table, edges=edge_table.edges._replace(weights=weights))

    def _describe_edge(self, row: int) -> str:
        return f"edge {self.sources[row]!r} - {self.targets[row]!r}"

    def _resolve_unknown_ids(self, unknown_ids: list[Any], endpoint_count: int) -> list[int]:
        """Return the position of each of ``unknown_ids``: that of the node with the same ``str``, or of a new node.

        New nodes are checked by `_validate_new_ids`, appended to `ids` and counted in `notes`. ``endpoint_count`` is
        the total number of edge endpoints.
        """
        position_by_text = {str(node): position for position, node in enumerate(self.ids)}
        new_ids: list[Any] = []
        for node in unknown_ids:
            if str(node) not in position_by_text:
                position_by_text[str(node)] = len(self.ids) + len(new_ids)
                new_ids.append(node)
        if new_ids:
            are_all_new = len(unknown_ids) == endpoint_count and len(new_ids) == len(set(map(str, unknown_ids)))
            self._validate_new_ids(new_ids, are_all_endpoints=are_all_new)
            self.add_nodes(new_ids, {})
            self.notes += make_count_notes("added", len(new_ids), "node", "named only by edges added")
        return [position_by_text[str(node)] for node in unknown_ids]

    def _validate_new_ids(self, new_ids: list[Any], *, are_all_endpoints: bool) -> None:
        """Raise `FileError` if all ``new_ids`` are values of the node attribute ``label`` or ``name``.

        Also raise if nodes are declared and ``are_all_endpoints`` is set, which means that no edge refers to one.
        """
        for name, values in self.node_data.items():
            if name.lower() in ("label", "name") and set(map(str, values)).issuperset(map(str, new_ids)):
                raise self._make_endpoint_error(f"by their {name}s", new_ids)
        if are_all_endpoints and self.ids:
            raise self._make_endpoint_error("that it doesn't list", new_ids)

    def _make_endpoint_error(self, problem: str, new_ids: list[Any]) -> FileError:
        return self.source.error(
            f"its edges name nodes {problem} ({format_items(new_ids, 3)}), and not by their "
            f"ids ({format_items(self.ids, 3)})"
        )


def _append_rows(
    columns: dict[str, list[Any]], row_count: int, new_columns: Mapping[str, list[Any]], new_row_count: int
) -> None:
    """Extend ``columns`` in place by the rows of ``new_columns``, with None where either lacks a column.

    ``row_count`` and ``new_row_count`` are their respective numbers of rows.
    """
    if not new_row_count:
        return
    for name in new_columns:
        if name not in columns:
            columns[name] = [None] * row_count
    for name, values in columns.items():
        values.extend(new_columns[name] if name in new_columns else [None] * new_row_count)


def pop_distinct_labels(node_data: dict[str, Any], label_names: Sequence[str], notes: list[Note]) -> list[Any] | None:
    """Remove and return the first attribute of ``label_names`` in ``node_data``, if its values can serve as ids.

    Otherwise return None, and append a note to ``notes`` if that attribute has any truthy value. ``label_names`` must
    be lowercase, and match in any letter case.
    """
    name = next((name for label_name in label_names for name in node_data if name.lower() == label_name), None)
    if name is None:
        return None
    if _are_distinct_labels(node_data[name]):
        return list(node_data.pop(name))
    if any(node_data[name]):
        notes.append(Note("labels repeat or are missing, so the ids are the file's own"))
    return None


def _differ_as_text(left: Iterable[Any], right: Iterable[Any]) -> bool:
    """Return whether ``left != right`` and their elements differ as strings at some common index."""
    return left != right and any(map(ne, map(str, left), map(str, right)))


def _are_distinct_labels(values: list[Any]) -> bool:
    """Return whether all ``values`` are strings, integers or booleans with distinct, nonempty ``str`` values."""
    value_types = set(map(type, values))
    if not value_types <= {str, int, bool}:
        return False
    distinct_texts = set(values if value_types == {str} else map(str, values))
    return len(distinct_texts) == len(values) and "" not in distinct_texts


def prepare_node_attributes(graph: Graph, reserved_names: Sequence[str], notes: list[str]) -> dict[str, list[Any]]:
    """Return the node attributes of ``graph`` as lists, appending a message to ``notes`` for each renamed one.

    Underscores are appended to a name in ``reserved_names``, and to a ``label`` that would be read back as the ids.
    """
    columns = {}
    for name, column in graph.node_data.items():
        values = column.tolist()
        output_name = name
        would_become_ids = name.lower() == "label" and _are_distinct_labels(values)
        if name in reserved_names or would_become_ids:
            while output_name == name or output_name in graph.node_data:
                output_name += "_"
            notes.append(f"the node attribute {name!r} is written as {output_name!r}, since the ids need its name")
        columns[output_name] = values
    return columns


def make_misplaced_edges_error(source: Source, actual_location: str, expected_location: str) -> FileError:
    """Return the error for data in ``actual_location`` that could be edges, which belong in ``expected_location``."""
    return source.error(
        f"{actual_location} could hold edges, but this format has them in {expected_location}; rename or remove it"
    )


def make_nesting_error(source: Source) -> LimitError:
    """Return the error for a ``source`` that exceeds ``limits.nesting``."""
    return LimitError(
        f"{source.name} nests more than {get_call_settings().limits.nesting} deep; if that "
        "is intended, raise limits.nesting"
    )


def make_edge_id_column(edge_ids: list[Any]) -> dict[str, list[Any]]:
    """Return ``edge_ids`` as the column ``id``, or no column if they are sequence numbers, as most writers emit."""
    texts = [str(edge_id).removeprefix("e") for edge_id in edge_ids if edge_id is not None]
    sequences = (list(map(str, range(start, start + len(texts)))) for start in (0, 1))
    return {} if texts in sequences else {"id": edge_ids}
