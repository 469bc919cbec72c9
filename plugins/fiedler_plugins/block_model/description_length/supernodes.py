"""Build the supernodes of a block model from a graph, and aggregate them by a partition."""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import CSR, Array
from fiedler.kit.communities import Tally
from fiedler_plugins.block_model.description_length.kernels import (
    IN_DEGREE,
    INTERNAL_EDGE_COUNT,
    NODE_COUNT,
    OUT_DEGREE,
    SECOND_SET_COUNT,
    TOTALS_COLUMN_COUNT,
    Moments,
    Supernodes,
    aggregate_blocks,
)
from fiedler_plugins.block_model.description_length.weight_kernels import aggregate_moments

# Edge counts are stored as int32.
_MAX_DEGREE_SUM = 2**30 - 1
# Bounds the time between two checks for cancellation.
_MEMBERS_PER_CALL = 1 << 18


def build_node_supernodes(
    graph: fd.Graph, *, is_degree_corrected: bool, bipartite_sets: Array | None = None
) -> Supernodes:
    """Return one supernode per node of ``graph``, with degree classes if ``is_degree_corrected``.

    ``bipartite_sets`` is a mask of the nodes in the second bipartite set. Weights count as parallel edges: raise
    `UnsupportedError` if they are not positive integers or their sum is too large.
    """
    error_message = find_multiplicity_error(graph)
    if error_message is not None:
        raise fd.UnsupportedError(error_message)
    totals = np.zeros((graph.n_nodes, TOTALS_COLUMN_COUNT), np.int64)
    totals[:, NODE_COUNT] = 1
    totals[:, INTERNAL_EDGE_COUNT] = graph.loops
    totals[:, OUT_DEGREE] = graph.strengths[0]
    degree_columns = [OUT_DEGREE]
    if graph.directed:
        totals[:, IN_DEGREE] = graph.strengths[1]
        degree_columns.append(IN_DEGREE)
    if bipartite_sets is not None:
        totals[:, SECOND_SET_COUNT] = bipartite_sets
    degree_classes = []
    if is_degree_corrected:
        degree_classes = [np.unique(totals[:, column], return_inverse=True) for column in degree_columns]
    class_offsets = kit.graphs.compute_offsets(np.array([len(degrees) for degrees, _ in degree_classes], int))
    class_count = int(class_offsets[-1])

    # A row has the outgoing edges, then the incoming edges, and then one entry per degree class of the node.
    loopless_graph = graph.without_loops()
    edge_csrs = [loopless_graph.csr]
    if graph.directed:
        edge_csrs.append(loopless_graph.reversed().csr)
    indptr = kit.graphs.compute_offsets(
        np.sum([edge_csr.lengths() for edge_csr in edge_csrs], axis=0) + len(degree_classes), np.uint32
    )
    csr = CSR(indptr, np.empty(indptr[-1], np.uint32), np.ones(indptr[-1], np.int32))
    write_offsets = indptr[:-1].astype(np.int64)
    for direction, edge_csr in enumerate(edge_csrs):
        entries = np.arange(len(edge_csr.indices)) + np.repeat(write_offsets - edge_csr.indptr[:-1], edge_csr.lengths())
        csr.indices[entries] = class_count + (edge_csr.indices << int(graph.directed)) + direction
        if len(edge_csr.weights):
            csr.weights[entries] = edge_csr.weights
        write_offsets += edge_csr.lengths()
    for direction, (_, class_indices) in enumerate(degree_classes):
        csr.indices[write_offsets + direction] = class_offsets[direction] + class_indices
    return Supernodes(csr, totals, class_count, int(graph.directed))


def find_multiplicity_error(graph: fd.Graph) -> str | None:
    """Return the reason why the weights of ``graph`` cannot be numbers of parallel edges, or None if they can."""
    weights = graph.csr.weights
    prefix = 'weight_model="count" takes a weight as a number of edges'
    hint = 'use weight=None (--unweighted), or weight_model="auto"'
    fractional_weights = weights[weights % 1 != 0]
    if fractional_weights.size:
        return f"{prefix}, and {fractional_weights[0]:g} is not an integer; {hint}"
    if graph.signed:
        return f"{prefix}, and {weights.min():g} is negative; {hint}"
    if weights.max(initial=0) > _MAX_DEGREE_SUM or graph.strengths[0].sum() > _MAX_DEGREE_SUM:
        return f"{prefix}, up to {_MAX_DEGREE_SUM:,} endpoints in all; {hint}"
    return None


def build_column_map(supernodes: Supernodes, labels: Array) -> Array:
    """Return the map from each CSR column of ``supernodes`` to the corresponding column of the blocks ``labels``."""
    directions = np.arange(2 if supernodes.directed else 1, dtype=np.uint32)
    edge_columns = np.add.outer(labels.astype(np.uint32) << supernodes.directed, directions)
    class_columns = np.arange(supernodes.n_degree_classes, dtype=np.uint32)
    return np.concatenate([class_columns, edge_columns.ravel() + supernodes.n_degree_classes])


def create_block_accumulator(supernodes: Supernodes, block_count: int) -> Tally:
    """Return an empty sparse accumulator with the CSR columns of ``block_count`` blocks."""
    column_count = supernodes.n_degree_classes + (block_count << supernodes.directed)
    return Tally(np.zeros(column_count, np.int32), np.empty(column_count + 1, np.uint32))


def aggregate_supernodes(supernodes: Supernodes, labels: Array) -> Supernodes:
    """Return one supernode per block of ``labels``, which are numbered from 0."""
    member_offsets = kit.graphs.compute_offsets(np.bincount(labels))
    block_count = len(member_offsets) - 1
    column_map = build_column_map(supernodes, labels)
    members = labels.astype(np.min_scalar_type(block_count)).argsort(kind="stable")
    accumulator = create_block_accumulator(supernodes, block_count)
    capacity = min(len(supernodes.csr.indices), block_count * len(accumulator.weight_to))
    csr = CSR(np.zeros(block_count + 1, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity, np.int32))
    totals = np.zeros((block_count, TOTALS_COLUMN_COUNT), np.int64)
    blocks = Supernodes(csr, totals, supernodes.n_degree_classes, supernodes.directed)
    spans = list(kit.threads.balanced_spans(member_offsets, _MEMBERS_PER_CALL))
    for start, stop in spans:
        kit.threads.checkpoint()
        aggregate_blocks(supernodes, column_map, members, member_offsets, accumulator, blocks, start, stop)
    entry_count = csr.indptr[-1]
    trimmed_csr = CSR(csr.indptr, csr.indices[:entry_count], csr.weights[:entry_count])
    blocks = blocks._replace(csr=trimmed_csr)
    if supernodes.moments is None:
        return blocks
    moments = Moments(np.zeros((entry_count, 2)), np.zeros((block_count, 2)))
    for start, stop in spans:
        kit.threads.checkpoint()
        aggregate_moments(
            supernodes,
            supernodes.moments,
            column_map,
            members,
            member_offsets,
            accumulator.touched,
            blocks,
            moments,
            start,
            stop,
        )
    return blocks._replace(moments=moments)


def convert_blocks_to_nodes(blocks: Supernodes) -> Supernodes:
    """Return a copy of ``blocks`` as the nodes of a nested model's next level: of size 1, with edge counts only."""
    indptr, indices, weights = blocks.csr
    is_edge = indices >= blocks.n_degree_classes
    totals = blocks.totals.copy()
    totals[:, NODE_COUNT] = 1
    totals[:, SECOND_SET_COUNT] = totals[:, SECOND_SET_COUNT] > 0
    csr = CSR(
        kit.graphs.compute_offsets(is_edge, np.uint32)[indptr],
        indices[is_edge] - blocks.n_degree_classes,
        weights[is_edge],
    )
    return Supernodes(csr, totals, 0, blocks.directed)
