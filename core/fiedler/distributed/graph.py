"""A graph whose edges stay on a cluster's workers, and its construction from edge lists by the rules of `Graph`.

Each worker turns an edge list into sorted rows that hold every edge at both endpoints. A shuffle by node range brings
each node's rows together, where repeated edges are merged. An entry's key has its row in the upper 32 bits and its
column in the lower. Only arrays by node return to the client.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fiedler.distributed.cluster import Cluster, TaskFuture, ensure_aligned
from fiedler.distributed.shards import Part, Parts, shuffle_into_buckets
from fiedler.graph.csr import MAX_INDEX, Edges
from fiedler.graph.edge_merging import MIRRORED_LIST_NOTE, compute_mirror_checksums, drop_zero_weights, format_edge_name
from fiedler.graph.graph import Graph
from fiedler.graph.nodes import Nodes
from fiedler.graph.origin import UNKNOWN_ORIGIN, Origin
from fiedler.graph.repeats import REDUCERS, Repeats, describe_repeats, reject_partial_mirror, sample_pairs
from fiedler.runtime.arrays import Array, sort_unique
from fiedler.runtime.errors import InputError
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.settings import get_call_settings

_INCOMING_BIT = 1 << 31
"""Set in a column during construction, to distinguish an incoming arc from an outgoing one."""
_MAX_ENTRIES_PER_TASK = 1 << 23
_MIN_ENTRIES_PER_TASK = 1 << 8
_MEMORY_LIMIT_BYTES_PER_ENTRY = 256


@dataclass(frozen=True, repr=False)
class DistributedGraph:
    """The input of a detector on the backend ``dask``: arrays by node on the client, and ``parts`` on the workers.

    Attributes
    ----------
    parts : Parts
        The rows of A + A^T, without loops. An edge or an arc is in the rows of both endpoints, so two opposite arcs
        list a neighbor twice.
    strengths, loops : arrays
        As in `Graph`.
    degrees : array
        The length of each node's row.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.sample("karate").to("dask")
    <DistributedGraph: 34 nodes, 78 edges, undirected, unweighted>
    """

    parts: Parts
    nodes: Nodes
    n_edges: int
    directed: bool
    weighted: bool
    strengths: tuple[Array, Array]
    loops: Array
    degrees: Array
    negative_edge: str | None
    """A description of one edge of negative weight, or None."""
    history: tuple[Note, ...]
    origin: Origin = UNKNOWN_ORIGIN

    @property
    def n_nodes(self) -> int:
        return len(self.nodes)

    @property
    def signed(self) -> bool:
        return self.negative_edge is not None

    def describe_negative_weights(self) -> str:
        return f"can't use negative weights ({self.negative_edge}); use weight=None (--unweighted)"

    kind: ClassVar[Any] = Graph.kind
    summary: ClassVar[Any] = Graph.summary

    def __repr__(self) -> str:
        return f"<DistributedGraph: {self.summary}>"


class EdgeListOptions(NamedTuple):
    """How to interpret the edge lists."""

    directed: bool
    weighted: bool
    repeats: Repeats = "merge"
    may_be_mirrored: bool = False
    sampled_row_count: float | None = None
    """The approximate total row count, if a sample of the rows is to be tested for partial mirroring."""

    @property
    def counts_rows(self) -> bool:
        """Whether each row has weight 1, so that the weight of an edge is its row count."""
        return self.repeats == "count"


def get_max_task_entries() -> int:
    """Return the maximum number of adjacency entries that one task processes.

    Only a configured memory limit lowers it, so that results do not depend on the machine.
    """
    limit = get_call_settings().limits.memory
    if limit is None:
        return _MAX_ENTRIES_PER_TASK
    return min(max(limit // _MEMORY_LIMIT_BYTES_PER_ENTRY, _MIN_ENTRIES_PER_TASK), _MAX_ENTRIES_PER_TASK)


def build_distributed_graph(
    cluster: Cluster,
    nodes: Nodes,
    load_edges: Callable[..., Edges],
    chunks: list[TaskFuture],
    ids: TaskFuture,
    options: EdgeListOptions,
) -> DistributedGraph:
    """Build a graph on ``cluster`` from the list ``chunks``, which is emptied, merging edges by ``options``.

    ``load_edges(chunk, ids)`` runs on a worker, and returns validated edges as indices into ``nodes``. Raise
    `InputError` if the total weight overflows, or if a sample that ``options`` request shows a partially mirrored list.
    """
    input_parts = []
    counts = []
    samples = []
    for index in range(len(chunks)):
        future = cluster.submit(partial(_load_part, load_edges, options), chunks.pop(0), ids, worker_index=index)
        input_parts.append(cluster.submit(getitem, future, 0, worker_index=index))
        counts.append(cluster.submit(getitem, future, 1, worker_index=index))
        samples.append(cluster.submit(getitem, future, 2, worker_index=index))
    del future
    row_count, loop_count, zero_count, *checksums = np.array(cluster.gather_results(counts)).sum(axis=0).tolist()
    notes = make_count_notes("zero_weight", zero_count, "edge", "of weight zero left out")
    has_both_directions = row_count > loop_count and not any(checksums)
    is_mirrored = options.may_be_mirrored and has_both_directions
    if is_mirrored:
        row_count = (row_count + loop_count) // 2
        notes.append(MIRRORED_LIST_NOTE)
    elif options.sampled_row_count is not None:
        reject_partial_mirror(Edges(*map(np.concatenate, zip(*cluster.gather_results(samples), strict=True))))
    weight_dtype = _choose_weight_dtype(options, row_count)
    merge = partial(_merge_bucket, options, is_mirrored, weight_dtype)
    parts, statistics_futures = shuffle_into_buckets(cluster, len(nodes), input_parts, get_max_task_entries(), merge)

    out_strengths = np.zeros(len(nodes))
    in_strengths = np.zeros(len(nodes)) if options.directed else out_strengths
    loops = np.zeros(len(nodes))
    degrees = np.zeros(len(nodes), np.uint32)
    cancelled_count = 0
    negative_edge = None
    for statistics_future in statistics_futures:
        statistics = cluster.gather_results([statistics_future])[0]
        degrees[statistics.nodes] = statistics.degrees
        out_strengths[statistics.nodes], in_strengths[statistics.nodes] = statistics.strengths
        loops[statistics.loops.sources] = statistics.loops.weights_or_ones()
        cancelled_count += statistics.cancelled_count
        if not negative_edge and statistics.negative_edge:
            source, target, weight = statistics.negative_edge
            negative_edge = f"{format_edge_name(nodes, source, target)} has {weight:g}"
    # In an undirected graph these are one array, so a loop counts twice.
    out_strengths += loops
    in_strengths += loops
    if not np.isfinite(out_strengths.sum()):
        raise InputError("the weights add up to more than a float can hold; scale them down")
    edge_count = parts.n_entries // 2 + int(np.count_nonzero(loops))
    outcome = describe_repeats(options.repeats, weighted=options.weighted)
    notes += make_count_notes("repeats", row_count - edge_count - cancelled_count, "repeated edge", outcome)
    notes += make_count_notes("zero_weight", cancelled_count, "edge", "whose weights come to zero left out")
    weighted = weight_dtype is np.float64 and edge_count > 0
    strengths = (out_strengths, in_strengths)
    return DistributedGraph(
        parts, nodes, edge_count, options.directed, weighted, strengths, loops, degrees, negative_edge, tuple(notes)
    )


def _choose_weight_dtype(options: EdgeListOptions, row_count: int) -> type:
    """Return float64 if ``options`` give weights or count rows, and otherwise an integer dtype for edge counts.

    That is int32, or int64 if twice ``row_count`` reaches `MAX_INDEX`. The weights are then empty, and a coarser level
    counts edges in that dtype.
    """
    if options.weighted or options.counts_rows:
        return np.float64
    return np.int32 if 2 * row_count < MAX_INDEX else np.int64


def _load_part(
    load_edges: Callable[..., Edges], options: EdgeListOptions, chunk: Any, ids: Any
) -> tuple[Part, Array, Edges | None]:
    """Return ``(part, counts, sample)`` for the edges that ``load_edges(chunk, ids)`` returns.

    ``part`` has each edge in the rows of both endpoints. ``counts`` has the numbers of retained edges, loops and
    dropped zero weights, then the checksums of `compute_mirror_checksums`. ``sample`` is None unless
    ``options.sampled_row_count`` is set.
    """
    input_edges = load_edges(chunk, ids)
    edges = input_edges
    if options.counts_rows or options.weighted:
        edges = input_edges._replace(weights=ensure_aligned(input_edges.weights_or_ones()))
        if options.repeats not in REDUCERS:
            edges = drop_zero_weights(edges, [])
    sources, targets, weights = edges
    edge_count = len(sources)
    non_loops = np.flatnonzero(sources != targets)
    direction_bit = _INCOMING_BIT if options.directed else 0
    keys = np.concatenate([sources, targets[non_loops]], dtype=np.int64) << 32
    keys[:edge_count] |= targets
    keys[edge_count:] |= sources[non_loops].astype(np.int64) + direction_bit
    counts = np.array([edge_count, edge_count - len(non_loops), len(input_edges.sources) - edge_count], np.uint64)
    part = _sort_into_part(keys, None if weights is None else np.append(weights, weights[non_loops]), options.repeats)
    sample = None if options.sampled_row_count is None else sample_pairs(edges, options.sampled_row_count)
    return part, np.append(counts, compute_mirror_checksums(edges)), sample


def _sort_into_part(keys: Array, weights: Array | None, repeats: Repeats) -> Part:
    """Return a `Part` of the entries ``keys``, each ``row << 32 | column``, sorted and deduplicated.

    The ``weights`` of equal keys are combined by the reducer for ``repeats``, or else summed.
    """
    if weights is None:
        keys = sort_unique(keys)
        weights = np.zeros(0)
    else:
        order = keys.argsort()
        keys = keys.take(order)
        weights = weights.take(order)
        run_starts = np.flatnonzero(np.diff(keys, prepend=-1))
        keys = keys.take(run_starts)
        weights = REDUCERS.get(repeats, np.add).reduceat(weights, run_starts)
    rows = (keys >> 32).astype(np.int32)
    run_starts = np.flatnonzero(np.diff(rows, prepend=np.int32(-1)))
    return Part(rows.take(run_starts), np.diff(run_starts, append=len(rows)), keys, weights)


@dataclass(frozen=True)
class _BucketStatistics:
    """The statistics of one node range that are sent to the client.

    ``strengths`` is ``(out, in)`` and excludes the loops. ``cancelled_count`` counts the edges whose merged weight is
    zero. ``negative_edge`` is the first ``(source, target, weight)`` with a negative weight, or None.
    """

    nodes: Array
    degrees: Array
    strengths: tuple[Array, Array]
    loops: Edges
    cancelled_count: int
    negative_edge: tuple[int, int, float] | None


def _merge_bucket(
    options: EdgeListOptions, is_mirrored: bool, weight_dtype: type, fragments: Part
) -> tuple[Part, _BucketStatistics]:
    """Merge ``fragments`` into one row per node, without loops and zero weights. Return that part and its statistics.

    Its weights are halved if ``is_mirrored``, and cast to ``weight_dtype``. Its columns have `_INCOMING_BIT` cleared.
    """
    keys = np.repeat(fragments.nodes.astype(np.int64) << 32, fragments.lengths)
    keys |= fragments.indices
    part = _sort_into_part(keys, fragments.weights if weight_dtype is np.float64 else None, options.repeats)
    del keys, fragments
    entries = Edges(np.repeat(part.nodes, part.lengths), part.indices, part.weights if len(part.weights) else None)
    is_retained = entries.sources != entries.targets
    loops = entries.where(~is_retained)
    cancelled_count = 0
    negative_edge = None
    if entries.weights is not None:
        # Of the two entries of an edge, one is canonical.
        is_canonical = entries.targets < _INCOMING_BIT if options.directed else entries.sources <= entries.targets
        cancelled_count = int(np.count_nonzero(is_canonical & (entries.weights == 0)))
        is_retained &= entries.weights != 0
        for entry in np.flatnonzero(is_canonical & (entries.weights < 0))[:1]:
            weight = float(entries.weights[entry])
            if is_mirrored:
                weight /= 2
            negative_edge = (int(entries.sources[entry]), int(entries.targets[entry]), weight)
    if not is_retained.all():
        part = part.filter_entries(is_retained)
    weights: Array = (part.weights / 2 if is_mirrored else part.weights).astype(weight_dtype, copy=False)
    strengths = _compute_strengths(part, weights, directed=options.directed)
    statistics = _BucketStatistics(part.nodes, part.lengths, strengths, loops, cancelled_count, negative_edge)
    return Part(part.nodes, part.lengths, part.indices & (_INCOMING_BIT - 1), weights), statistics


def _compute_strengths(part: Part, weights: Array, *, directed: bool) -> tuple[Array, Array]:
    """Return the out-strengths and in-strengths of the nodes of ``part``, counting entries if ``weights`` is empty.

    If ``directed``, `_INCOMING_BIT` in a column marks an incoming arc. Otherwise both results are the same array.
    """
    if not directed:
        strengths = part.sums(weights) if len(weights) else part.lengths
        return strengths, strengths
    is_incoming = part.indices >= _INCOMING_BIT
    values = weights if len(weights) else 1
    return part.sums(np.where(is_incoming, 0, values)), part.sums(np.where(is_incoming, values, 0))
