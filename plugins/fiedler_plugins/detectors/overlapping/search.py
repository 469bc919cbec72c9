"""Fit the model in `model` by iterated conditional modes, starting from disjoint communities.

Each sweep estimates the parameters from the memberships, and then gives every node its most probable set of
communities. Communities grow, shrink and vanish, but none is created, so the start must be fine enough. The model
divides a node's edges equally, so it misses a hub's minor communities; a last pass adds those.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.overlapping import Overlapping, selection_kernels, weight_kernels
from fiedler_plugins.detectors.overlapping.model import (
    NO_COMMUNITY,
    MembershipList,
    Memberships,
    Model,
    NodeStatistics,
    estimate_model,
)
from fiedler_plugins.map_equation import infomap
from fiedler_plugins.modularity import leiden

BlockResult = TypeVar("BlockResult")

_MAX_SWEEPS = 8
# The search stops after a sweep that changes at most this fraction of the nodes.
_MAX_CHANGED_FRACTION = 0.005
# A component is undivided if one module has more than this fraction of its total strength.
_MAX_MODULE_VOLUME_FRACTION = 0.95
_MIN_DIVISIBLE_COMPONENT_SIZE = 30
_ENTRIES_PER_BLOCK = 1 << 13
# Two arrays of int32 communities, and one of float64 weights.
_BYTES_PER_SLOT = 16


def find_overlapping_communities(graph: fd.Graph, params: Overlapping, context: fd.Context) -> fd.Detected:
    """Return the communities of ``graph``, which must have edges and no loops, with their membership strengths."""
    required_bytes = _BYTES_PER_SLOT * graph.n_nodes * params.max_memberships
    kit.require_memory(required_bytes, "the memberships", "lower max_memberships")
    component_volumes = np.bincount(graph.components, graph.strengths[0])[graph.components]
    start_method, labels = _find_initial_labels(graph, component_volumes, context)
    statistics = _compute_node_statistics(graph, component_volumes, labels)
    memberships = _create_empty_memberships(graph.n_nodes, params.max_memberships)
    has_edges = statistics.strengths > 0
    memberships.counts[has_edges] = 1
    memberships.communities[has_edges, 0] = labels[has_edges]
    with context.progress("overlapping", _MAX_SWEEPS) as advance:
        for sweep in range(_MAX_SWEEPS):
            pairs = _list_memberships(graph, memberships)
            model = estimate_model(statistics, memberships, pairs, params.min_size, is_initial=sweep == 0)
            memberships, changed_count = _run_sweep(graph, model, memberships)
            advance(1)
            has_converged = sweep > 0 and changed_count <= _MAX_CHANGED_FRACTION * graph.n_nodes
            if has_converged or not memberships.counts.any():
                break
    memberships = _add_hub_memberships(graph, statistics, memberships, params.min_size)
    groups, strengths = _group_by_community(_list_memberships(graph, memberships), statistics, params.min_size)
    return fd.Detected(groups=groups, strengths=strengths, details={"start": start_method, "sweeps": sweep + 1})


def _find_initial_labels(graph: fd.Graph, component_volumes: Array, context: fd.Context) -> tuple[str, Array]:
    """Return the name of the detector for the largest component, and each node's initial community.

    Infomap has no resolution limit, but it leaves a component undivided when most edges run between its communities.
    Leiden divides such a component, unless it is both small and not the largest. ``component_volumes`` is by node.
    """
    labels = infomap.run_native(graph, infomap.Infomap(), context).labels.astype(np.int64)
    components = graph.components
    strengths = graph.strengths[0]
    module_volumes = np.bincount(labels, strengths)[labels]
    is_undivided = np.zeros(components.max() + 1, bool)
    is_undivided[components[module_volumes > _MAX_MODULE_VOLUME_FRACTION * component_volumes]] = True
    is_undivided[1:] &= np.bincount(components)[1:] >= _MIN_DIVISIBLE_COMPONENT_SIZE
    nodes = np.flatnonzero(is_undivided[components])
    if len(nodes):
        leiden_params = leiden.Leiden(per_component=bool(is_undivided.sum() > 1))
        labels[nodes] = labels.max() + 1 + leiden.run_native(graph.take(nodes), leiden_params, context).labels
        labels = np.unique(labels, return_inverse=True)[1]
    start_method = "leiden" if is_undivided[0] else "infomap"
    return start_method, labels


def _map_node_blocks(graph: fd.Graph, function: Callable[[int, int], BlockResult]) -> list[BlockResult]:
    """Return ``function(start, stop)`` for fixed blocks of the nodes of ``graph``, which run in parallel."""
    blocks = kit.threads.balanced_spans(graph.csr.indptr, _ENTRIES_PER_BLOCK)
    return kit.parallel_map(lambda span: function(*span), blocks)


def _compute_node_statistics(graph: fd.Graph, component_volumes: Array, labels: Array) -> NodeStatistics:
    strengths = graph.strengths[0]
    effective_degrees = np.zeros(graph.n_nodes)
    _map_node_blocks(graph, partial(weight_kernels.compute_effective_degrees, graph.csr, strengths, effective_degrees))
    mean_weight = float(strengths.sum()) / len(graph.csr.indices)
    return NodeStatistics(strengths, component_volumes, effective_degrees, labels.astype(np.int32), mean_weight)


def _create_empty_memberships(n_nodes: int, max_memberships: int) -> Memberships:
    return Memberships(np.full((n_nodes, max_memberships), NO_COMMUNITY, np.int32), np.zeros(n_nodes, np.uint8))


def _run_sweep(graph: fd.Graph, model: Model, previous: Memberships) -> tuple[Memberships, int]:
    """Return every node's most probable memberships, and the number of nodes whose memberships changed."""
    current = _create_empty_memberships(*previous.communities.shape)
    community_count = len(model.volumes)
    max_degree = int(graph.csr.lengths().max())

    def create_workspace() -> selection_kernels.Workspace:
        return selection_kernels.Workspace(
            link_weights=np.zeros(community_count),
            own_volumes=np.zeros(community_count),
            affinities=np.zeros(community_count),
            linked_communities=np.empty(community_count, np.int32),
            link_communities=np.empty(max_degree * previous.communities.shape[1], np.int32),
            link_offsets=np.zeros(max_degree + 1, np.int64),
        )

    get_workspace = kit.threads.PerThread(create_workspace)

    def update_block(start: int, stop: int) -> int:
        return selection_kernels.update_memberships(graph.csr, model, previous, current, get_workspace(), start, stop)

    return current, sum(_map_node_blocks(graph, update_block))


def _list_memberships(graph: fd.Graph, memberships: Memberships) -> MembershipList:
    """Return the node, the community and the internal weight of each of ``memberships``."""
    internal_weights = np.zeros(memberships.communities.shape)
    community_count = int(memberships.communities.max()) + 1
    get_slots = kit.threads.PerThread(lambda: np.full(community_count, -1, np.int8))

    def sum_block(start: int, stop: int) -> None:
        weight_kernels.sum_internal_weights(graph.csr, memberships, get_slots(), internal_weights, start, stop)

    _map_node_blocks(graph, sum_block)
    filled_slots = np.flatnonzero(memberships.communities != NO_COMMUNITY)
    nodes = filled_slots // memberships.communities.shape[1]
    return MembershipList(nodes, memberships.communities.take(filled_slots), internal_weights.take(filled_slots))


def _add_hub_memberships(
    graph: fd.Graph, statistics: NodeStatistics, previous: Memberships, min_size: int
) -> Memberships:
    """Return ``previous``, with each node also in the communities to which it has at least the members' mean weight.

    That weight must be significant against the configuration model, with Bonferroni's correction for the communities.
    """
    pairs = _list_memberships(graph, previous)
    sizes = np.bincount(pairs.communities)
    is_retained = sizes >= min_size
    min_weights = np.full(len(sizes), np.inf)
    min_weights[is_retained] = np.bincount(pairs.communities, pairs.internal_weights)[is_retained] / sizes[is_retained]
    strengths = statistics.strengths
    test = weight_kernels.HubTest(
        min_weights=min_weights,
        volume_fractions=statistics.compute_volume_fractions(pairs, strengths[pairs.nodes]),
        strengths=strengths,
        evidence_per_weight=statistics.compute_evidence_per_weight(0),
        min_deviance=math.log(max(int(is_retained.sum()), 2)),
    )
    current = Memberships(previous.communities.copy(), previous.counts.copy())
    get_link_weights = kit.threads.PerThread(lambda: np.zeros(len(sizes)))

    def test_block(start: int, stop: int) -> None:
        weight_kernels.add_hub_memberships(graph.csr, test, previous, current, get_link_weights(), start, stop)

    _map_node_blocks(graph, test_block)
    return current


def _group_by_community(
    pairs: MembershipList, statistics: NodeStatistics, min_size: int
) -> tuple[list[Array], list[Array]]:
    """Return the members of each community of at least ``min_size`` nodes, and their membership strengths.

    The last sweep can leave a member without an edge inside a community. Such a membership is omitted.
    """
    strengths = np.minimum(pairs.internal_weights / statistics.strengths[pairs.nodes], 1)
    retained = np.flatnonzero(strengths > 0)
    groups = kit.graphs.members_of(pairs.communities[retained])
    rows_by_community = [retained[indices] for indices in groups if len(indices) >= min_size]
    return [pairs.nodes[rows] for rows in rows_by_community], [strengths[rows] for rows in rows_by_community]
