"""A partition of a graph that is not in memory."""

import math
from typing import Any

import numpy as np

from fiedler.distributed.graph import DistributedGraph
from fiedler.distributed.shards import Part
from fiedler.graph.graph import make_edgeless_graph, replace_state
from fiedler.measures.summary import CommunityTotals, summarize_totals
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.notes import Note


class DetachedPartition(Partition):
    """A partition of a distributed graph, whose ``graph`` attribute has the nodes but no edges.

    The modularity and the summary totals are computed on construction, while the workers still hold the edges.
    """

    def __init__(self, graph: DistributedGraph, labels: Array, **kwargs: Any) -> None:
        notes = [*graph.history, Note(f"its {format_count(graph.n_edges, 'edge')} stayed in parts", "detached")]
        node_graph = make_edgeless_graph(graph.nodes, graph.directed, notes).with_origin(graph.origin)
        super().__init__(replace_state(node_graph, is_detached=True), labels, **kwargs)
        self.details |= {"n_edges": graph.n_edges, "weighted": graph.weighted}
        node_sums = graph.parts.by_node(_sum_by_node, self.codes.astype(np.uint32))
        internal_entry_counts = node_sums[:, 0]
        member_internal_weights = 2 * graph.loops
        if graph.weighted:
            member_internal_weights += node_sums[:, 1]
            node_boundary_weights = node_sums[:, 2]
        else:
            member_internal_weights += internal_entry_counts
            node_boundary_weights = graph.degrees - internal_entry_counts
        internal_volumes = np.bincount(self.codes, member_internal_weights)  # Each edge counts at both endpoints.
        self._totals = CommunityTotals(
            member_internal_weight=member_internal_weights,
            internal_weight=internal_volumes / 2,
            boundary_weight=np.bincount(self.codes, node_boundary_weights),
            internal_edge_count=np.bincount(self.codes, internal_entry_counts) / 2,
        )

        out_volumes, in_volumes = (np.bincount(self.codes, strengths) for strengths in graph.strengths)
        total_weight = float(out_volumes.sum())
        internal_weight = internal_volumes.sum() / (2 if graph.directed else 1)
        self.modularity = math.nan
        if total_weight:
            expected_fraction = (out_volumes / total_weight) @ (in_volumes / total_weight)
            self.modularity = float(internal_weight / total_weight - expected_fraction)

    def compute_summary_columns(self, signal: Any = None) -> dict[str, Array]:
        """Return the summary columns from the precomputed totals. Raise `InputError` if ``signal`` is given."""
        if signal is not None:
            raise InputError("signal= needs the communities' graph; use .on(graph)")
        return {"community": self.ids} | summarize_totals(self.graph, self.codes, self._totals)


def _sum_by_node(shard: Part, labels: Array) -> Array:
    """Return a row for each node of ``shard``, starting with its number of entries within its community in ``labels``.

    If the weights are floats, two more columns hold the node's weight inside and outside that community.
    """
    is_internal = shard.mark_internal_entries(labels)
    if shard.weights.dtype.kind != "f":
        return shard.sums(is_internal).astype(np.uint32)[:, None]
    entry_values = (is_internal, shard.weights * is_internal, shard.weights * ~is_internal)
    return np.array([shard.sums(values) for values in entry_values], float).T
