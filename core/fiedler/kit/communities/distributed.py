"""A level whose CSR rows are sharded over a cluster. `cycle` and `merge_connected_communities` accept it as any other.

Per-node arrays stay on the client. Once a level fits on one worker, the rest of the search runs there.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fiedler.distributed.graph import DistributedGraph
from fiedler.distributed.shards import Part, Parts, shuffle_into_buckets
from fiedler.graph.csr import CSR
from fiedler.kit.communities import kernels
from fiedler.kit.communities.kernels import Grouping
from fiedler.kit.communities.levels import Level
from fiedler.kit.communities.node_weights import NodeWeights
from fiedler.runtime.arrays import Array, compute_offsets, make_read_only


class DistributedLevel(Level):
    """A level whose ``graph`` is sharded, and whose node weights are not layered."""

    graph: Any

    @property
    def n_nodes(self) -> int:
        return int(self.graph.n_nodes)

    @property
    def size(self) -> int:
        return self.n_nodes + int(self.graph.n_entries)

    def coarsen(self, labels: Array, n_groups: int) -> Level:
        shards: Parts = self.graph
        cluster = shards.cluster
        shared_labels = cluster.broadcast_array(labels)
        partial_aggregates = [
            cluster.submit(_aggregate_shards, list(bucket), shared_labels, n_groups, worker_index=worker_index)
            for worker_index, bucket in enumerate(shards.buckets)
        ]
        merge_rows = partial(_merge_duplicate_rows, n_groups)
        coarse_shards: Any = shuffle_into_buckets(
            cluster, n_groups, partial_aggregates, shards.max_task_entries, merge_rows
        )[0]
        group_weights, _ = self.compute_group_totals(labels, n_groups)
        return self._replace(graph=coarse_shards, node_weights=group_weights.to_node_weights(n_groups))

    def split_disconnected(self, community: Array) -> Array:
        shards: Parts = self.graph
        components: Array = shards.pieces(community)
        return components

    def try_on_worker(self, search: Callable[..., Any], community: Array, rng: "np.random.Generator") -> Any:
        """Return the result of ``search(level, community, rng)`` on an in-memory copy of this level on one worker.

        Return None if the level has more than ``max_task_entries`` entries. ``search`` gets a child of ``rng``.
        """
        shards: Parts = self.graph
        if shards.n_entries > shards.max_task_entries:
            return None
        cluster = shards.cluster
        all_shards = [shard for bucket in shards.buckets for shard in bucket]
        shared_arrays = (cluster.broadcast_array(np.asarray(array)) for array in (community, *self.node_weights))
        future = cluster.submit(partial(_search_in_memory, search, rng.spawn(1)[0]), all_shards, *shared_arrays)
        return cluster.gather_results([future])[0]


def distributed_level(graph: DistributedGraph, objective: str, resolution: float) -> Level:
    """Return the finest level of ``graph``, as `build_base_level` does, for ``modularity`` or ``cpm``."""
    if objective == "cpm":
        pair_weight = 2 * resolution if graph.directed else resolution
        node_weights = NodeWeights(np.full(graph.n_nodes, np.sqrt(pair_weight)), np.zeros(0))
    else:
        outgoing, incoming = graph.strengths
        scale = np.sqrt(resolution) / np.sqrt(outgoing.sum() or 1)
        node_weights = NodeWeights(outgoing * scale, incoming * scale if graph.directed else np.zeros(0))
    shards: Any = graph.parts
    return DistributedLevel(shards, node_weights)


def _aggregate_shards(shards: Sequence[Part], labels: Array, n_groups: int) -> Part:
    """Return the contribution of one worker's ``shards`` to the rows of the coarser level."""
    shard = Part.concatenate(shards)
    return _sum_rows_by_group(shard, labels.take(shard.nodes), labels, n_groups)


def _merge_duplicate_rows(n_groups: int, shard: Part) -> tuple[Part, None]:
    """Return ``(merged_shard, None)``, where the rows of each node in ``shard`` are summed, without self-loops."""
    return _sum_rows_by_group(shard, shard.nodes, np.arange(n_groups, dtype=np.uint32), n_groups), None


def _sum_rows_by_group(shard: Part, row_groups: Array, labels: Array, n_groups: int) -> Part:
    """Return one row for each distinct value of ``row_groups``, with its weight to each other group of ``labels``."""
    offsets = compute_offsets(np.bincount(row_groups, minlength=n_groups), np.uint32)
    members = np.empty(len(row_groups), np.uint32)
    kernels.scatter_members(
        np.array(row_groups), np.arange(len(members), dtype=np.uint32), offsets[:-1].copy(), members
    )
    csr = CSR(make_read_only(compute_offsets(shard.lengths, np.uint32)), shard.indices, shard.weights)
    capacity = len(shard.indices) + 1
    dtype = shard.weights.dtype
    output = CSR(np.zeros(n_groups, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity, dtype))
    grouping = Grouping(np.require(labels, requirements="W"), members, offsets, np.zeros(0, np.int64))
    entry_count = kernels.aggregate_rows(csr, grouping, 0, n_groups, output, np.zeros(n_groups, dtype))
    nodes = np.flatnonzero(output.indptr)
    return Part(nodes, output.indptr[nodes], output.indices[:entry_count].copy(), output.weights[:entry_count].copy())


def _search_in_memory(
    search: Callable[..., Any],
    rng: "np.random.Generator",
    shards: Sequence[Part],
    community: Array,
    *node_weights: Array,
) -> Any:
    """Assemble ``shards`` into an in-memory level, and run ``search`` on it."""
    shard, _ = _merge_duplicate_rows(len(community), Part.concatenate(shards))
    row_lengths = np.zeros(len(community), np.uint32)
    row_lengths[shard.nodes] = shard.lengths
    csr = CSR(make_read_only(compute_offsets(row_lengths, np.uint32)), shard.indices, shard.weights)
    return search(Level(csr, NodeWeights(*map(np.array, node_weights))), community.copy(), rng)
