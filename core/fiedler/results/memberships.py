"""Construction of a partition or a cover from (node, label) rows, keeping the labels as community ids."""

from collections.abc import Iterable

import numpy as np

from fiedler.graph.components import members_of
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph, make_edgeless_graph
from fiedler.graph.nodes import Nodes, are_missing, to_id_array
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition, require_complete_labels
from fiedler.runtime.arrays import Array, sort_unique
from fiedler.runtime.errors import InputError, format_count, format_items
from fiedler.runtime.notes import Note, make_count_notes


def build_communities_from_rows(
    nodes: Nodes,
    node_indices: Array,
    labels: Array,
    graph: Graph | None = None,
    *,
    is_complete: bool = False,
    notes: Iterable[Note] = (),
) -> Partition | Cover:
    """Build communities in which ``nodes[node_indices[i]]`` has ``labels[i]``, keeping the labels as community ids.

    Return a `Cover` if a node has several distinct labels, or if ``is_complete`` and a node has none; an unlabeled node
    is then in no community. Otherwise return a `Partition`, for which an unlabeled node raises `InputError` if
    ``graph`` is given, and is dropped if not. The result's graph is ``graph``, or else an edgeless one, with ``notes``
    added. Ids that ``graph`` lacks are dropped. Each kind of drop adds a note.
    """
    notes = list(notes)
    if graph is not None:
        graph_indices = graph.nodes.find(nodes)
        unknown_ids = nodes[graph_indices < 0]
        notes += make_count_notes(
            "dropped", len(unknown_ids), "id", "that the graph lacks left out", examples=format_items(unknown_ids)
        )
        nodes = graph.nodes
        node_indices = graph_indices[node_indices]
        labels = labels[node_indices >= 0]
        node_indices = node_indices[node_indices >= 0]
    has_label = ~are_missing(labels)
    node_indices = node_indices[has_label]
    labels = require_complete_labels(labels[has_label])
    row_counts = np.bincount(node_indices, minlength=len(nodes))
    has_uncovered_nodes = is_complete and not row_counts.all()
    if has_uncovered_nodes or row_counts.max(initial=0) > 1:
        ids, (codes,) = factorize([labels])
        if has_uncovered_nodes or _count_distinct_pairs(node_indices, codes, len(ids)) > np.count_nonzero(row_counts):
            groups = {label: node_indices[rows] for label, rows in zip(ids, members_of(codes), strict=False)}
            return Cover(_build_result_graph(graph, nodes, notes), groups)
    row_by_node = np.full(len(nodes), -1)
    row_by_node[node_indices] = np.arange(len(node_indices))
    unlabeled = nodes[row_by_node < 0]
    if unlabeled:
        if graph is not None:
            raise InputError(f"the partition lacks {format_count(len(unlabeled), 'node')}: {format_items(unlabeled)}")
        notes += make_count_notes(
            "dropped", len(unlabeled), "node", "without a label left out", examples=format_items(unlabeled)
        )
        nodes = Nodes(to_id_array(nodes.array[row_by_node >= 0]), has_explicit_order=False)
        row_by_node = row_by_node[row_by_node >= 0]
    return Partition(_build_result_graph(graph, nodes, notes), labels[row_by_node], keep_ids=True)


def _count_distinct_pairs(node_indices: Array, codes: Array, n_communities: int) -> int:
    return len(sort_unique(node_indices * np.int64(n_communities) + codes))


def _build_result_graph(graph: Graph | None, nodes: Nodes, notes: list[Note]) -> Graph:
    """Return ``graph``, or else an edgeless graph of ``nodes``, with ``notes`` added."""
    graph = graph or make_edgeless_graph(nodes, False)
    return graph.with_notes(notes) if notes else graph
