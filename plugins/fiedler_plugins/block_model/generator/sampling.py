"""Sample a stochastic block model in parallel blocks of source nodes.

The probability of the edge (u, v) is the entry for their groups, times u's out-propensity and v's in-propensity.
"""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.block_model.generator import BlockModel
from fiedler_plugins.block_model.generator.kernels import TargetSegments, sample_rows
from fiedler_plugins.edge_sampling.blocks import compute_block_size, sample_graph

_BYTES_PER_NODE = 100


def sample_block_model(params: BlockModel, seed: int) -> fd.Graph:
    """Return one in-memory sample, with each node's group in ``node_data["community"]``."""
    sizes = np.array(params.sizes, np.int64)
    n_edges = float(_compute_expected_degrees(params) @ sizes)
    if not params.directed:
        n_edges /= 2
    kit.graphs.require_graph_capacity(sizes.sum(), n_edges, directed=params.directed, alternative="write it as shards")
    graph = sample_graph(plan_edge_blocks(params), seed)
    return graph.with_node_data({"community": np.repeat(np.arange(len(sizes)), sizes)})


def _compute_expected_degrees(params: BlockModel) -> Array:
    """Return the expected degree of a node in each group."""
    sizes = np.array(params.sizes, np.int64)
    if params.probabilities is None:
        return np.asarray((params.p_in or 0) * sizes + (params.p_out or 0) * (sizes.sum() - sizes))
    return np.asarray(np.reshape(params.probabilities, (len(sizes), len(sizes))) @ sizes)


def plan_edge_blocks(params: BlockModel) -> fd.Blocks:
    """Split the source nodes into spans of about equal work, whose edges can be drawn independently."""
    sizes = np.array(params.sizes, np.int64)
    n_nodes = sum(params.sizes)
    expected_degrees = _compute_expected_degrees(params)
    block_size = compute_block_size(float(expected_degrees @ sizes))
    kit.require_memory(_BYTES_PER_NODE * n_nodes, f"a block model of {n_nodes:,} nodes", "ask for a smaller one")
    groups = np.repeat(np.arange(len(sizes)), sizes)
    out_propensities = _compute_propensities(params.degrees, groups)
    in_propensities = out_propensities
    if params.in_degrees:
        in_propensities = _compute_propensities(params.in_degrees, groups)
    segments = _build_target_segments(params, sizes, groups, in_propensities)
    del in_propensities
    node_costs = expected_degrees[groups] * out_propensities + np.diff(segments.group_offsets)[groups]
    spans = kit.threads.balanced_spans(kit.graphs.compute_offsets(node_costs, np.float64), 2 * block_size)

    def draw_block(block: int, rng: "np.random.Generator") -> kit.Edges:
        """Return the random edges of the source nodes in ``spans[block]``."""
        node, stop = spans[block]
        rng_state = kit.random.stream(rng)
        chunks = [np.zeros((2, 0), np.uint32)]
        buffer = np.empty((2, n_nodes + 3 * block_size), np.uint32)
        while node < stop:
            node, edge_count = sample_rows(
                segments, groups, out_propensities, params.directed, node, stop, rng_state, buffer
            )
            chunks.append(buffer[:, :edge_count].copy())
        return kit.Edges(*np.hstack(chunks))

    return fd.Blocks(n_nodes, params.directed, len(spans), draw_block)


def _compute_propensities(degrees: tuple[float, ...] | None, groups: Array) -> Array:
    """Return each node's degree divided by the mean degree of its group, or ones without ``degrees``."""
    if not degrees:
        return np.ones(len(groups))
    scaled_degrees = np.array(degrees) / (max(degrees) or 1)
    group_means = (np.bincount(groups, scaled_degrees) / np.bincount(groups))[groups]
    propensities: Array = scaled_degrees / np.where(group_means > 0, group_means, 1)
    return propensities


def _build_target_segments(params: BlockModel, sizes: Array, groups: Array, in_propensities: Array) -> TargetSegments:
    """Sort the nodes by group and decreasing propensity, and list the segments from which each group draws."""
    group_count = len(sizes)
    n_nodes = len(groups)
    offsets = kit.graphs.compute_offsets(sizes)
    nodes = np.lexsort((-in_propensities, groups))
    if params.probabilities is not None:
        matrix = np.reshape(params.probabilities, (group_count, group_count))
        source_groups, target_groups = np.nonzero(matrix if params.directed else np.tril(matrix))
        starts = offsets[target_groups]
        stops = offsets[target_groups + 1]
        probabilities = matrix[source_groups, target_groups]
        is_external = np.zeros(len(source_groups), bool)
    else:  # Two segments per group, for any number of groups: its members, and all nodes.
        nodes = np.append(nodes, np.argsort(-in_propensities, kind="stable"))
        source_groups = np.repeat(np.arange(group_count), 2)
        is_external = np.tile([False, True], group_count)
        starts = np.where(is_external, n_nodes, offsets[source_groups])
        stops = np.where(is_external, 2 * n_nodes, offsets[source_groups + 1])
        probabilities = np.where(is_external, params.p_out or 0.0, params.p_in or 0.0)
    node_indices = np.empty((2, n_nodes), np.int64)
    node_indices[np.arange(len(nodes)) // max(n_nodes, 1), nodes] = np.arange(len(nodes))
    group_offsets = kit.graphs.compute_offsets(np.bincount(source_groups, minlength=group_count))
    return TargetSegments(
        nodes, in_propensities[nodes], group_offsets, starts, stops, probabilities, is_external, node_indices
    )
