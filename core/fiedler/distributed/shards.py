"""The sharded adjacency of a distributed graph, which stays on a cluster's workers.

A bucket is a range of nodes on one worker, with about as many entries as the other buckets. A hash of the node splits
each bucket into one `Part` per round. Every node's row is complete and lies in exactly one part. The buckets are built
by a sample sort: sample the entries, choose the range bounds, split every input part at them and merge by range.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from operator import getitem
from typing import Any

import numpy as np

from fiedler.distributed.cluster import Cluster, TaskFuture, ensure_aligned
from fiedler.graph.csr import CSR, NO_WEIGHTS
from fiedler.runtime.arrays import Array, compute_offsets, make_read_only
from fiedler.runtime.threads import spans

ROUND_COUNT = 8
_SAMPLES_PER_BUCKET = 256
_MAX_BUCKET_COUNT = 256
_HASH_MULTIPLIER = np.uint32(0x9E3779B9)


class Part:
    """A shard of adjacency rows. The row of ``nodes[i]`` is the next ``lengths[i]`` of ``indices`` and ``weights``.

    ``weights`` is empty for an unweighted graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> graph = fd.as_graph([(0, 1), (1, 2)]).to("dask")
    >>> graph.parts.by_node(lambda part: part.sums(part.indices)).tolist()
    [1.0, 2.0, 1.0]
    """

    def __init__(self, nodes: Array, lengths: Array, indices: Array, weights: Array = NO_WEIGHTS) -> None:
        self.nodes = _to_aligned_indices(nodes)
        self.lengths = _to_aligned_indices(lengths)
        self.indices = _to_aligned_indices(indices)
        self.weights = make_read_only(ensure_aligned(weights))

    @classmethod
    def concatenate(cls, parts: Sequence["Part"]) -> "Part":
        return cls(*map(np.concatenate, zip(*(part._get_arrays() for part in parts), strict=True)))

    def sums(self, values: Array) -> Array:
        """Return the sum of ``values``, which has one element per entry, over the row of each of ``nodes``."""
        return np.bincount(np.repeat(np.arange(len(self.nodes)), self.lengths), values, len(self.nodes))

    def rows(self, n_nodes: int) -> CSR:
        """Return a CSR of ``n_nodes`` rows, of which only those from this part's first node to its last are valid."""
        indptr = np.zeros(n_nodes + 1, np.uint32)  # Pages that are never touched take no memory.
        if len(self.nodes):
            indptr[self.nodes + 1] = self.lengths
            row_stops = indptr[self.nodes[0] + 1 : self.nodes[-1] + 2]
            np.cumsum(row_stops, out=row_stops)
        return CSR(make_read_only(indptr), self.indices, self.weights)

    def filter_entries(self, entry_mask: Array) -> "Part":
        """Return the part with only the entries where ``entry_mask`` is true."""
        lengths = np.diff(compute_offsets(entry_mask, np.uint32)[compute_offsets(self.lengths)])
        return Part(self.nodes, lengths, self.indices[entry_mask], self.weights[entry_mask[: len(self.weights)]])

    def mark_internal_entries(self, groups: Array) -> Array:
        """Return the mask of the entries whose endpoints are in the same one of ``groups``."""
        is_internal: Array = np.repeat(groups[self.nodes], self.lengths) == groups.take(self.indices)
        return is_internal

    def cut(self, bounds: Sequence[int]) -> list["Part"]:
        """Return a copy of the rows in each node range between consecutive ``bounds``."""
        row_bounds = self.nodes.searchsorted(np.array(bounds, np.uint32))
        entry_bounds = compute_offsets(self.lengths)[row_bounds]
        parts = []
        for row_span, entry_span in zip(pairwise(row_bounds), pairwise(entry_bounds), strict=True):
            rows = slice(*row_span)
            entries = slice(*entry_span)
            views = (self.nodes[rows], self.lengths[rows], self.indices[entries], self.weights[entries])
            parts.append(Part(*(view.copy() for view in views)))
        return parts

    def _select_rows(self, row_mask: Array) -> "Part":
        """Return a part with only the rows where ``row_mask`` is true."""
        entry_mask = np.repeat(row_mask, self.lengths)
        weights = self.weights[entry_mask[: len(self.weights)]]
        return Part(self.nodes[row_mask], self.lengths[row_mask], self.indices[entry_mask], weights)

    def _get_arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.nodes, self.lengths, self.indices, self.weights

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, self._get_arrays()

    def __sizeof__(self) -> int:
        return sum(array.nbytes for array in self._get_arrays())


def _to_aligned_indices(values: Array) -> Array:
    """Return ``values`` as a read-only, aligned uint32 array."""
    return make_read_only(ensure_aligned(values.astype(np.uint32, copy=False)))


@dataclass(frozen=True)
class Parts:
    """Handles to all parts of a distributed graph."""

    cluster: Cluster
    n_nodes: int
    n_entries: int
    buckets: Sequence[Sequence[TaskFuture]]
    """For each node range, its `Part` of each round. A bucket's parts are on one worker."""
    max_task_entries: int
    """The maximum number of entries for one task."""

    def by_node(self, function: Callable[..., Array], *shared: Array) -> Array:
        """Run ``function(part, *shared)`` on the worker of each part, and gather its value or row for each node.

        A node that is in no part has no edges, and gets 0.
        """
        cluster = self.cluster
        shared_handles = list(map(cluster.broadcast_array, shared))
        futures = [
            cluster.submit(partial(_apply_to_parts, function), list(bucket), *shared_handles, worker_index=bucket_index)
            for bucket_index, bucket in enumerate(self.buckets)
        ]
        values = None
        for nodes, part_values in chain.from_iterable(cluster.gather_results([future])[0] for future in futures):
            if values is None:
                values = np.zeros((self.n_nodes, *part_values.shape[1:]), part_values.dtype)
            values[nodes] = part_values
        return np.asarray(values)

    def list_round_tasks(self, round_index: int) -> list[tuple[int, list[TaskFuture]]]:
        """Return the tasks of round ``round_index``, as pairs of a worker index and parts.

        A task has several parts, since processing one takes less time than Dask needs to schedule it.
        """
        worker_count = self.cluster.n_workers
        tasks = []
        for worker_index in range(worker_count):
            parts = [bucket[round_index] for bucket in self.buckets[worker_index::worker_count]]
            parts_per_task = min(len(parts) // self.cluster.threads_per_worker, ROUND_COUNT) or 1
            tasks += [(worker_index, parts[start:stop]) for start, stop in spans(len(parts), parts_per_task)]
        return tasks

    def pieces(self, groups: Array | None = None) -> Array:
        """Label the connected components, in order of their first node. Edges between ``groups`` are ignored."""
        from fiedler.graph.kernels import number_sets

        cluster = self.cluster
        worker_count = min(cluster.n_workers, len(self.buckets))
        group_labels = cluster.broadcast_array(np.zeros(0, np.uint32) if groups is None else groups.astype(np.uint32))
        forests = [cluster.submit(_make_singletons, self.n_nodes, worker_index=index) for index in range(worker_count)]
        for bucket_index, bucket in enumerate(self.buckets):
            worker_index = bucket_index % worker_count
            forests[worker_index] = cluster.submit(
                _union_parts, forests[worker_index], list(bucket), group_labels, worker_index=bucket_index
            )
        while len(forests) > 1:
            forests = [*forests[2:], cluster.submit(_merge_forests, *forests[:2])]
        labels = np.array(cluster.gather_results(forests)[0])
        number_sets(labels)
        return labels


def _apply_to_parts(function: Callable[..., Array], parts: Sequence[Part], *shared: Array) -> list[tuple[Array, Array]]:
    """Return ``(part.nodes, function(part, *shared))`` for each of ``parts``."""
    return [(part.nodes, np.asarray(function(part, *shared))) for part in parts]


def _make_singletons(node_count: int) -> Array:
    """Return a union-find forest in which every node is a root."""
    return np.arange(node_count, dtype=np.uint32)


def _union_parts(forest: Array, parts: Sequence[Part], groups: Array) -> Array:
    """Return a copy of the union-find ``forest`` after a union for each edge of ``parts`` within one group.

    ``groups`` has each node's label. If it is empty, every edge counts.
    """
    from fiedler.graph.kernels import union_neighbors

    parent = forest.copy()
    no_first_nodes = np.zeros(0, np.int64)
    for part in parts:
        if len(part.nodes):
            start = int(part.nodes[0])
            stop = int(part.nodes[-1]) + 1
            union_neighbors(part.rows(len(parent)), False, make_read_only(groups), no_first_nodes, parent, start, stop)
    return parent


def _merge_forests(first: Array, second: Array) -> Array:
    """Return a copy of the union-find forest ``first`` after a union for each parent link of ``second``."""
    parent_links = Part(_make_singletons(len(second)), np.ones(len(second), np.uint32), second)
    return _union_parts(first, [parent_links], groups=second[:0])


def shuffle_into_buckets(
    cluster: Cluster,
    node_count: int,
    input_parts: list[TaskFuture],
    max_task_entries: int,
    merge: Callable[[Part], tuple[Part, Any]],
) -> tuple[Parts, list[TaskFuture]]:
    """Redistribute ``input_parts`` into node ranges of about ``max_task_entries`` entries. The list is emptied.

    Each input part's nodes must be increasing. ``merge`` gets the concatenated rows of one range, and returns a part
    with one row per node and any statistics. Return the `Parts`, and a future of those statistics for each range.
    """
    bounds = _choose_bucket_bounds(cluster, node_count, input_parts, max_task_entries)
    fragments_by_bucket: list[list[TaskFuture]] = [[] for _ in bounds[1:]]
    while input_parts:
        split_future = cluster.submit(partial(_split_part, bounds), input_parts.pop(0))
        for bucket_index, fragments in enumerate(fragments_by_bucket):
            fragments.append(cluster.submit(getitem, split_future, bucket_index))
    buckets = []
    bucket_statistics = []
    entry_counts = []
    for bucket_index, fragments in enumerate(fragments_by_bucket):
        bucket_future = cluster.submit(partial(_build_bucket, merge), fragments, worker_index=bucket_index)
        *parts, statistics, entry_count = (
            cluster.submit(getitem, bucket_future, index, worker_index=bucket_index) for index in range(ROUND_COUNT + 2)
        )
        buckets.append(parts)
        bucket_statistics.append(statistics)
        entry_counts.append(entry_count)
    del fragments_by_bucket, fragments, split_future, bucket_future  # Lets Dask release each result after its use.
    return Parts(
        cluster, node_count, sum(cluster.gather_results(entry_counts)), buckets, max_task_entries
    ), bucket_statistics


def _choose_bucket_bounds(
    cluster: Cluster, node_count: int, parts: list[TaskFuture], max_task_entries: int
) -> list[int]:
    """Return increasing node bounds from 0 to ``node_count``, at quantiles of a sample of the entries of ``parts``.

    A bucket gets about ``max_task_entries`` entries, or more if there would be over `_MAX_BUCKET_COUNT` buckets.
    """
    step = max(max_task_entries // _SAMPLES_PER_BUCKET, 1)
    part_samples = cluster.gather_results([cluster.submit(_sample_nodes, part, step) for part in parts])
    samples = np.sort(np.concatenate(part_samples))
    bucket_count = min(len(spans(len(samples), _SAMPLES_PER_BUCKET)), _MAX_BUCKET_COUNT)
    quantiles = {int(samples[len(samples) * index // bucket_count]) for index in range(1, bucket_count)}
    return [0, *sorted(quantiles - {0}), node_count]


def _sample_nodes(part: Part, step: int) -> Array:
    """Return the row's node for every ``step``-th entry of ``part``."""
    return part.nodes[compute_offsets(part.lengths)[1:].searchsorted(np.arange(0, len(part.indices), step), "right")]


def _split_part(bounds: Sequence[int], part: Part) -> list[Part]:
    return part.cut(bounds)


def _build_bucket(merge: Callable[[Part], tuple[Part, Any]], fragments: Sequence[Part]) -> list[Any]:
    """Apply ``merge`` to the concatenated ``fragments``, and return ``[*parts, statistics, entry_count]``.

    There are `ROUND_COUNT` parts. A hash assigns each node to one, so that neighbors with close indices seldom share
    it.
    """
    part, statistics = merge(Part.concatenate(fragments))
    rounds = (
        part.nodes * _HASH_MULTIPLIER >> 16
    ) * ROUND_COUNT >> 16  # Scales the hash's top 16 bits to the round count.
    return [*(part._select_rows(rounds == index) for index in range(ROUND_COUNT)), statistics, len(part.indices)]
