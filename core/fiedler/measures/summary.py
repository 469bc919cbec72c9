"""Per-community statistics: the columns of `Partition.summary`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.modularity import split_edges_by_sign
from fiedler.runtime.arrays import Array, compute_offsets, split_by_lengths, to_object_array

_CENTRAL_MEMBER_COUNT = 3


class CommunityTotals(NamedTuple):
    """The sums over edges from which the summary is derived."""

    member_internal_weight: Array
    """For each membership, the node's edge weight within the community. The other fields are for each community."""
    internal_weight: Array
    boundary_weight: Array
    internal_edge_count: Array
    """The number of internal edges that are not self-loops."""


def summarize_communities(graph: Graph, labels: Array, signal: Array | None) -> dict[str, Array]:
    """Return the columns of `Partition.summary` other than the ids. A directed edge counts at both endpoints.

    ``labels`` has each node's community index. ``signal``, a number for each node, adds ``mean_signal`` and
    ``disagreement``. In a signed graph, the columns describe the positive edges, and ``negative_internal_weight`` and
    ``negative_boundary_weight`` are added.
    """
    if graph.signed:
        return summarize_by_sign(graph, lambda subgraph: summarize_communities(subgraph, labels, signal))
    n_communities = int(labels.max(initial=-1)) + 1
    edges = graph.edges()
    source_labels = labels.take(edges.sources)
    target_labels = labels.take(edges.targets)
    internal_edges = edges.where(source_labels == target_labels)
    boundary_weights = edges.weights_or_ones() * (source_labels != target_labels)  # Zero for internal edges.
    internal_labels = labels.take(internal_edges.sources)
    internal_weights = internal_edges.weights_or_ones()
    totals = CommunityTotals(
        member_internal_weight=_sum_at_endpoints(
            internal_edges.sources, internal_edges.targets, internal_weights, graph.n_nodes
        ),
        internal_weight=np.bincount(internal_labels, internal_weights, n_communities).astype(float),
        boundary_weight=_sum_at_endpoints(source_labels, target_labels, boundary_weights, n_communities),
        internal_edge_count=np.bincount(
            internal_labels[internal_edges.sources != internal_edges.targets], minlength=n_communities
        ),
    )
    columns = summarize_totals(graph, labels, totals)
    if signal is not None:
        squared_differences = (signal[internal_edges.sources] - signal[internal_edges.targets]) ** 2
        squared_sums = np.bincount(internal_labels, internal_weights * squared_differences, n_communities)
        columns |= summarize_signal(labels, signal, squared_sums, totals.internal_weight)
    return columns


def summarize_by_sign(graph: Graph, summarize: Callable[[Graph], dict[str, Array]]) -> dict[str, Array]:
    """Return ``summarize`` of the positive edges of ``graph``, with the internal and boundary negative weights."""
    positive, negative = (summarize(subgraph) for _, subgraph in split_edges_by_sign(graph))
    return positive | {f"negative_{name}": negative[name] for name in ("internal_weight", "boundary_weight")}


def summarize_signal(labels: Array, values: Array, squared_sums: Array, internal_weights: Array) -> dict[str, Array]:
    """Return the columns ``mean_signal`` and ``disagreement``. ``labels`` and ``values`` are by membership.

    ``squared_sums`` has each community's weighted sum of squared differences along its internal edges.
    """
    return {
        "mean_signal": np.bincount(labels, values) / np.bincount(labels),
        "disagreement": np.sqrt(_divide_or_zero(squared_sums, internal_weights)),
    }


def summarize_totals(
    graph: Graph,
    labels: Array,
    totals: CommunityTotals,
    *,
    members: Array | None = None,
    total_volume: float | None = None,
) -> dict[str, Array]:
    """Derive the summary columns from ``totals``. Only the node ids and the directedness of ``graph`` are read.

    ``labels`` has each membership's community. For a cover, ``members`` has each membership's node, and
    ``total_volume`` is the sum of all nodes' strengths.
    """
    sizes = np.bincount(labels)
    volumes = 2 * totals.internal_weight + totals.boundary_weight
    if total_volume is None:
        total_volume = volumes.sum()
    pair_counts = sizes * (sizes - 1) / (1 if graph.directed else 2)
    order = np.lexsort((-totals.member_internal_weight, labels))
    if members is not None:
        order = members[order]
    ranks = np.arange(_CENTRAL_MEMBER_COUNT)
    central_offsets = (compute_offsets(sizes)[:-1, None] + ranks)[ranks < sizes[:, None]]
    central_nodes = graph.nodes[order[central_offsets]]
    return {
        "size": sizes,
        "internal_weight": totals.internal_weight,
        "boundary_weight": totals.boundary_weight,
        "internal_share": _divide_or_zero(totals.internal_weight, totals.internal_weight + totals.boundary_weight),
        "density": _divide_or_zero(totals.internal_edge_count, pair_counts),
        "conductance": _divide_or_zero(totals.boundary_weight, np.minimum(volumes, total_volume - volumes)),
        "central": to_object_array(split_by_lengths(central_nodes, np.minimum(sizes, _CENTRAL_MEMBER_COUNT))),
    }


def _sum_at_endpoints(sources: Array, targets: Array, weights: Array, length: int) -> Array:
    """Return a float array of ``length``, with each of ``weights`` added at both its source and its target."""
    sums = np.bincount(sources, weights, length) + np.bincount(targets, weights, length)
    return sums.astype(float, copy=False)


def _divide_or_zero(numerator: Array, denominator: Array) -> Array:
    """Divide, with 0 where ``denominator`` is not positive. A NaN would put isolated nodes first in a ranking."""
    return np.divide(numerator, denominator, out=np.zeros(len(denominator)), where=denominator > 0)
