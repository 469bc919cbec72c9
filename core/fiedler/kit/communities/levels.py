"""One level of a multilevel search, and its refinement and aggregation on all threads.

A level is a symmetric CSR graph with null-model weights for its nodes. Aggregation gives the next coarser level, which
has one node per group and no self-loops. The kernels run on bounded blocks, so that a run can be interrupted.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from fiedler import kit
from fiedler.graph.components import connected_pieces
from fiedler.graph.csr import MAX_INDEX
from fiedler.graph.csr_ops import filter_entries
from fiedler.kit import CSR, Array
from fiedler.kit.communities import kernels
from fiedler.kit.communities.kernels import Bounds, Grouping, Refinement, Tally
from fiedler.kit.communities.node_weights import AnyNodeWeights, GroupWeights
from fiedler.runtime.arrays import compute_offsets
from fiedler.runtime.threads import parallel_take, split_among_threads

# Work is counted in CSR entries.
_MIN_BLOCK_WORK = 1 << 16
_MAX_BLOCK_WORK = 1 << 18
_BLOCKS_PER_THREAD = 4
_MIN_TARGET_BLOCK_COUNT = 24
_TIE_BREAKING_NOISE = 1e-9
_MAX_UINT8 = 255


class Level(NamedTuple):
    """A symmetric graph, its nodes' weights in the null model, and the constraints on their moves."""

    graph: CSR
    node_weights: AnyNodeWeights
    move_penalty: Array = np.zeros(0)
    """The gain that a move of each node must exceed. Empty for no penalty."""
    node_sizes: Array = np.zeros(0, np.int32)
    """The number of input nodes that each node represents. Empty if there are no ``bounds``."""
    bounds: Bounds = Bounds(1, MAX_INDEX, is_count_fixed=False)
    is_signed: bool = False

    @property
    def n_nodes(self) -> int:
        return len(self.graph.indptr) - 1

    @property
    def size(self) -> int:
        """The node count plus the CSR entry count, which measures the work of one pass."""
        return self.n_nodes + len(self.graph.indices)

    @property
    def label_capacity(self) -> int:
        """The maximum number of group labels, including spare labels for nodes that leave to become singletons."""
        return self.n_nodes + self.n_nodes // 8 + 8

    def coarsen(self, labels: Array, n_groups: int) -> "Level":
        """Return the level that has one node for each group of ``labels``."""
        return aggregate(self, labels, n_groups)

    def split_disconnected(self, community: Array) -> Array:
        """Return labels for the connected components of each community."""
        return connected_pieces(self.get_positive_edges(), community, undirected=True).view(np.uint32)

    def try_on_worker(self, search: Callable[..., Any], community: Array, rng: "np.random.Generator") -> Any:
        """Return None, since this level is in memory. `DistributedLevel` overrides it to run ``search`` on a worker."""

    def get_positive_edges(self) -> CSR:
        """Return the edges of positive weight, which are the only ones that connect a community."""
        return filter_entries(self.graph, self.graph.weights > 0) if self.is_signed else self.graph

    def add_jitter(self, rng: "np.random.Generator") -> "Level":
        """Return this level with perturbed node weights, so that the seed breaks ties, and not the node order."""
        return self._replace(node_weights=self.node_weights.scale(1 + _TIE_BREAKING_NOISE * rng.random(self.n_nodes)))

    def scale_resolution(self, factor: float) -> "Level":
        """Return this level with the resolution multiplied by ``factor``."""
        return self if factor == 1 else self._replace(node_weights=self.node_weights.scale(factor**0.5))

    def compute_group_totals(self, labels: Array, n_groups: int) -> tuple[GroupWeights, Array]:
        """Return the null-model weights and the sizes of the ``n_groups`` groups of ``labels``."""
        group_weights = self.node_weights.create_group_weights(n_groups)
        group_sizes = np.zeros(n_groups, np.int32)
        kernels.accumulate_group_weights(self.node_weights, self.node_sizes, labels, group_weights, group_sizes)
        return group_weights, group_sizes


def compute_quality(level: Level, labels: Array) -> float:
    """Return the objective of the partition ``labels`` on ``level``, up to a constant. Higher is better.

    It is ``-(weight between groups + weight expected within groups)``, with each edge counted at both endpoints.
    """
    coarse_level = aggregate(level, labels, int(labels.max()) + 1)
    return -float(coarse_level.graph.weights.sum()) - coarse_level.node_weights.sum_expected_self_weights()


def renumber_labels(labels: Array, label_bound: int) -> int:
    """Renumber ``labels``, which are below ``label_bound``, consecutively from 0 in place, and return their count."""
    is_used = np.zeros(label_bound, bool)
    kit.parallel_map(
        lambda span: kernels.mark_used_labels(labels[slice(*span)], is_used), split_among_threads(len(labels))
    )
    new_labels = compute_offsets(is_used, np.uint32)
    parallel_take(new_labels, labels, out=labels)
    return int(new_labels[-1])


def create_thread_tallies(graph: CSR, n_groups: int) -> Callable[[], Tally]:
    """Return a getter of the calling thread's `Tally`, with capacity for any row of ``graph`` and one more group."""
    capacity = int(graph.lengths().max(initial=0)) + 2
    return kit.threads.PerThread(lambda: Tally(np.zeros(n_groups, graph.weights.dtype), np.empty(capacity, np.uint32)))


def _get_target_block_count() -> int:
    return max(_BLOCKS_PER_THREAD * kit.threads.get_thread_count(), _MIN_TARGET_BLOCK_COUNT)


def _sort_by_group(level: Level, labels: Array, n_groups: int, order: Array) -> tuple[Grouping, list[tuple[int, int]]]:
    """Return the `Grouping` of the nodes in ``order``, sorted stably by ``labels``, and blocks for parallel tasks.

    Each block is a ``(start, stop)`` range of groups, and the blocks have about equal work.
    """
    chunks = [order[start:stop] for start, stop in split_among_threads(len(order), n_groups // 2)]
    chunk_indices = range(len(chunks))
    sizes = np.zeros((len(chunks), n_groups), np.uint32)
    work = np.zeros((len(chunks), n_groups), np.int64)
    members = np.empty_like(order)
    kit.parallel_map(
        lambda index: kernels.count_members(level.graph, labels, chunks[index], sizes[index], work[index]),
        chunk_indices,
    )
    grouping = Grouping(labels, members, compute_offsets(sizes.sum(0), np.uint32), compute_offsets(work.sum(0)))
    next_slots = list(accumulate(sizes[:-1], initial=grouping.offsets[:-1].copy()))
    kit.parallel_map(
        lambda index: kernels.scatter_members(labels, chunks[index], next_slots[index], members), chunk_indices
    )
    if level.size <= _MIN_BLOCK_WORK:
        return grouping, [(0, n_groups)]
    block_work = int(grouping.cumulative_work[-1]) // _get_target_block_count()
    block_work = min(max(block_work, _MIN_BLOCK_WORK), _MAX_BLOCK_WORK)
    return grouping, kit.threads.balanced_spans(grouping.cumulative_work, block_work)


def refine_communities(level: Level, community: Array, n_communities: int, order: Array) -> tuple[Array, int]:
    """Split the communities into connected refined communities, and return their labels and their count.

    Nodes are visited by increasing degree and then in ``order``, so that refined communities form around hubs instead
    of joining hubs to each other.
    """
    n_nodes = level.n_nodes
    node_weights = level.node_weights
    degrees = np.minimum(level.graph.lengths(), _MAX_UINT8).astype(np.uint8)
    order = order.take(degrees.take(order).argsort(kind="stable"))
    communities, blocks = _sort_by_group(level, community, n_communities, order)
    slot_of_node = np.empty_like(order)
    label_of_slot = np.empty_like(order)
    has_grown = np.zeros(n_nodes, bool)
    kit.parallel_map(
        lambda span: kernels.invert_members(communities.members, slot_of_node, *span), split_among_threads(n_nodes)
    )
    shared_weights = None if node_weights.needs_hash_table(n_nodes) else node_weights.create_group_weights(n_nodes)
    weight_to = np.zeros(n_nodes, level.graph.weights.dtype)

    def refine_block(block: tuple[int, int]) -> None:
        slot = communities.offsets.item(block[0])
        stop = communities.offsets.item(block[1])
        tally = Tally(weight_to, np.empty(stop - slot + 1, np.uint32))
        group_weights = shared_weights or node_weights.create_group_weights(n_nodes, communities.members[slot:stop])
        refinement = Refinement(slot_of_node, label_of_slot, has_grown, group_weights)
        kernels.initialize_refinement(node_weights, communities.members, refinement, slot, stop)
        while slot < stop:
            kit.threads.checkpoint()
            slot = kernels.refine_slots(level.graph, node_weights, communities, refinement, tally, slot, stop)

    kit.parallel_map(refine_block, blocks)
    n_refined = renumber_labels(label_of_slot, n_nodes)
    return parallel_take(label_of_slot, slot_of_node), n_refined


def aggregate(level: Level, labels: Array, n_groups: int, nodes: Array | None = None) -> Level:
    """Return the coarser level that has one node for each of the ``n_groups`` groups of ``labels``, and no self-loops.

    Node weights, move penalties and node sizes are summed by group. If ``nodes`` is given, only their rows are read, so
    a group with none of them gets an empty row.
    """
    if nodes is None:
        nodes = np.arange(level.n_nodes, dtype=np.uint32)
    grouping, blocks = _sort_by_group(level, labels, n_groups, nodes)
    graph = _aggregate_graph(level.graph, grouping, blocks, n_groups)
    group_weights, group_sizes = level.compute_group_totals(labels, n_groups)
    coarse_level = level._replace(graph=graph, node_weights=group_weights.to_node_weights(n_groups))
    if len(level.move_penalty):
        coarse_level = coarse_level._replace(move_penalty=np.bincount(labels, level.move_penalty, n_groups))
    if len(level.node_sizes):
        coarse_level = coarse_level._replace(node_sizes=group_sizes)
    return coarse_level


def _aggregate_graph(graph: CSR, grouping: Grouping, blocks: list[tuple[int, int]], n_groups: int) -> CSR:
    """Return the quotient graph of ``grouping``. Each of the ``blocks`` of groups writes to a separate range."""
    work = grouping.cumulative_work
    capacities = [min(work.item(stop) - work.item(start), (stop - start) * n_groups) + 1 for start, stop in blocks]
    indptr = np.zeros(n_groups + 1, np.uint32)
    indices = np.empty(sum(capacities), np.uint32)
    weights = np.empty(sum(capacities), graph.weights.dtype)
    get_weight_to = kit.threads.PerThread(lambda: np.zeros(n_groups, graph.weights.dtype))

    def aggregate_block(job: tuple[tuple[int, int], int]) -> slice:
        """Write the rows of ``job``, a ``(block, offset)`` pair, from ``offset`` on, and return the slice written."""
        block, offset = job
        output = CSR(indptr[1:], indices[offset:], weights[offset:])
        return slice(offset, offset + kernels.aggregate_rows(graph, grouping, *block, output, get_weight_to()))

    # The output is compacted after each batch of blocks, so that little more memory is touched than the level needs.
    n_batches = max(len(blocks) // _get_target_block_count(), 1)
    entry_count = 0
    for start, stop in pairwise(len(blocks) * batch // n_batches for batch in range(n_batches + 1)):
        offsets = accumulate(capacities[start:stop], initial=entry_count)
        jobs = list(zip(blocks[start:stop], offsets, strict=False))
        for source in kit.parallel_map(aggregate_block, jobs):
            destination = slice(entry_count, entry_count + source.stop - source.start)
            indices[destination] = indices[source]
            weights[destination] = weights[source]
            entry_count = destination.stop
    np.cumsum(indptr, out=indptr)
    return CSR(*map(kit.graphs.make_read_only, (indptr, indices[:entry_count], weights[:entry_count])))
