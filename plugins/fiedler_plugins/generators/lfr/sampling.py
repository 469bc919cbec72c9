"""Sample an LFR graph: degrees, community sizes, memberships, and then the internal and the external edges.

Edges come from a random matching of stubs (half-edges): one pool per community for the internal edges, and one pool
for all external edges. Self-loops and duplicates are removed by rewiring within a pool.

Communities and internal edges are assigned to memberships. Membership ``i < n`` belongs to node ``i``, and the rest
are the further memberships of the overlapping nodes.
"""

from itertools import pairwise

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.edge_sampling.blocks import compute_block_size, map_blocks
from fiedler_plugins.generators.lfr import LFR, kernels
from fiedler_plugins.generators.lfr.overlap import (
    list_membership_nodes,
    sample_membership_rows,
    separate_memberships,
    split_degrees,
)
from fiedler_plugins.generators.swap_kernels import create_edge_set

_MIXING_TOLERANCE = 0.02
# A perfect matching has 0.5 edges per stub.
_MIN_EDGES_PER_STUB = 0.4
_BYTES_PER_EDGE = 100
_BISECTION_STEPS = 40
# Bounds the time between two checks for cancellation.
_EDGES_PER_CALL = 2**18


def sample_lfr(params: LFR, seed: int) -> fd.Graph:
    """Return one LFR graph, with the node attribute ``community``, or ``communities`` if they overlap.

    Raise `ParameterError` if ``params.average_degree`` is unattainable, if the mixing misses ``params.mu`` by more than
    about 0.02, or if over 20% of the stubs are dropped.
    """
    n_edges = params.n * params.average_degree / 2
    kit.graphs.require_graph_capacity(params.n, n_edges, directed=False)
    kit.require_memory(_BYTES_PER_EDGE * n_edges, f"an LFR graph of {n_edges:,.0f} edges", "ask for a smaller one")
    rng = kit.block_rng(seed)
    degrees = _sample_degrees(params, rng)
    sizes = _sample_community_sizes(params, rng)
    internal_degrees = _compute_internal_degrees(degrees, params.mu)
    external_degrees: Array = degrees - internal_degrees
    membership_rows = sample_membership_rows(params, rng)
    node_of_membership = list_membership_nodes(membership_rows)
    internal_degrees = split_degrees(internal_degrees, node_of_membership)
    community = _assign_communities(internal_degrees, sizes, rng)
    separate_memberships(community, membership_rows, node_of_membership, rng)
    internal_degrees = np.minimum(internal_degrees, sizes[community] - 1)
    node_communities = community[membership_rows]

    edge_blocks = _sample_internal_edges(internal_degrees, community, compute_block_size(n_edges), seed)
    if params.overlapping_nodes:  # Two nodes that share several communities may have drawn an edge in each.
        node_blocks = [block.renumbered(node_of_membership) for block in edge_blocks]
        edge_blocks = [fd.Graph.from_blocks(params.n, node_blocks).edges()]
    internal_count = sum(len(block.sources) for block in edge_blocks)
    stubs = rng.permutation(np.repeat(np.arange(params.n), external_degrees))
    if params.mu < 1 and internal_count:  # Drop external stubs in proportion to the internal edges that were dropped.
        stubs = stubs[: 2 * round(internal_count * params.mu / (1 - params.mu))]
    edge_blocks.append(_match_stubs([stubs], node_communities, rng, is_internal=False))
    graph = fd.Graph.from_blocks(params.n, edge_blocks)

    mixing = 1 - internal_count / max(graph.n_edges, 1)
    has_wrong_mixing = abs(mixing - params.mu) > _MIXING_TOLERANCE + 2 / n_edges
    if has_wrong_mixing or graph.n_edges < _MIN_EDGES_PER_STUB * degrees.sum():
        raise fd.ParameterError(
            f"lfr: these community sizes allow only a mixing of {mixing:.2f} with a mean degree of "
            f"{2 * graph.n_edges / params.n:.1f}; lower max_degree, or change min_community and max_community"
        )
    if not params.overlapping_nodes:
        return graph.with_node_data({"community": community})
    id_lists = [" ".join(map(str, sorted(set(row)))) for row in node_communities.tolist()]
    return graph.with_node_data({"communities": id_lists})


def _compute_internal_degrees(degrees: Array, mu: float) -> Array:
    """Round ``degrees * (1 - mu)`` through the cumulative sum, which keeps the mixing of the graph exact."""
    cumulative_degrees = kit.graphs.compute_offsets(degrees * (1 - mu), np.float64)
    return np.diff(np.floor(cumulative_degrees + 1e-6).astype(np.int64))


def _assign_communities(internal_degrees: Array, sizes: Array, rng: "np.random.Generator") -> Array:
    """Return a random community for each node, where possible one that is larger than its internal degree.

    ``sizes`` holds each community's node count, in decreasing order.
    """
    order = np.argsort(-internal_degrees, kind="stable")
    memberships = np.repeat(np.arange(len(sizes)), sizes)
    eligible_counts = np.searchsorted(-sizes[memberships], -internal_degrees[order])
    kernels.shuffle_memberships(memberships, eligible_counts, kit.random.stream(rng))
    community = np.empty_like(memberships)
    community[order] = memberships
    return community


def _sample_internal_edges(internal_degrees: Array, community: Array, block_size: int, seed: int) -> list[kit.Edges]:
    """Match the stubs within each community, in parallel blocks of about ``block_size`` edges."""
    members = kit.graphs.members_of(community)
    stub_offsets = kit.graphs.compute_offsets(np.bincount(community, internal_degrees), np.float64)
    spans = kit.threads.balanced_spans(stub_offsets, 2 * block_size)

    def draw_block(block: int, rng: "np.random.Generator") -> kit.Edges:
        start, stop = spans[block]
        pools = [np.repeat(nodes, internal_degrees[nodes]) for nodes in members[start:stop]]
        return _match_stubs(pools, community[:, None], rng, is_internal=True)

    return map_blocks(draw_block, len(spans), seed)


def _compute_power_law(low: float, high: int, exponent: float) -> tuple[Array, Array]:
    """Return the integers from ``floor(low)`` to ``high`` and their probabilities.

    The fractional part of ``low`` reduces the probability of the first integer in proportion.
    """
    values = np.arange(int(low), high + 1)
    weights = values ** -float(exponent)
    weights[0] *= 1 - low % 1
    return values, weights / weights.sum()


def _sample_degrees(params: LFR, rng: "np.random.Generator") -> Array:
    """Draw ``params.n`` power-law degrees, with a minimum chosen so that the expected degree is ``average_degree``.

    Raise `ParameterError` if even a minimum of 1 gives a higher mean.
    """

    def compute_mean_degree(min_degree: float) -> float:
        return float(np.dot(*_compute_power_law(min_degree, params.max_degree, params.tau1)))

    low = 1.0
    high = float(params.max_degree)
    min_mean_degree = compute_mean_degree(low)
    if min_mean_degree > params.average_degree * 1.001:
        raise fd.ParameterError(
            f"lfr: this tau1 and max_degree imply an average_degree of at least {min_mean_degree:.2f}"
        )
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        if compute_mean_degree(middle) > params.average_degree:
            high = middle
        else:
            low = middle
    values, probabilities = _compute_power_law(high, params.max_degree, params.tau1)
    return rng.choice(values, params.n, p=probabilities)


def _sample_community_sizes(params: LFR, rng: "np.random.Generator") -> Array:
    """Draw decreasing sizes from ``min_community`` to ``max_community`` that sum to ``membership_count``."""
    min_size = params.min_community
    max_size = min(params.max_community, params.n)
    values, probabilities = _compute_power_law(min_size, max_size, params.tau2)
    sizes = rng.choice(values, params.membership_count // min_size, p=probabilities)
    sizes = sizes[: sizes.cumsum().searchsorted(params.membership_count) + 1]
    excess = int(sizes.sum()) - params.membership_count
    slack = sizes - min_size if excess > 0 else max_size - sizes
    adjustments = rng.multivariate_hypergeometric(np.minimum(slack, abs(excess)), abs(excess))
    return np.sort(sizes - np.sign(excess) * adjustments)[::-1]


def _match_stubs(pools: list[Array], communities: Array, rng: "np.random.Generator", *, is_internal: bool) -> kit.Edges:
    """Pair the stubs in each of ``pools`` at random, and return the edges, without self-loops or duplicates.

    Every edge lies within a community if ``is_internal``, and otherwise between two. Stubs that rewiring cannot pair
    are dropped, as is one stub of a pool of odd size. ``communities`` has a row of community ids for each node.
    """
    pairs = [rng.permutation(stubs)[: len(stubs) // 2 * 2].reshape(-1, 2) for stubs in pools]
    endpoints = np.concatenate(pairs)
    edge_count = len(endpoints)
    pool_offsets = kit.graphs.compute_offsets(np.array([len(pool_pairs) for pool_pairs in pairs]))
    edge_set = create_edge_set(endpoints[:, 0], endpoints[:, 1], directed=False)
    is_inserted = np.zeros(edge_count, bool)
    if len(pools) == 1:  # Split the pool, so that a cancellation is not delayed.
        pool_offsets = np.linspace(0, edge_count, edge_count // _EDGES_PER_CALL + 2).astype(np.int64)
    rng_state = kit.random.stream(rng)
    offsets_by_call = [pool_offsets] if is_internal else list(map(np.array, pairwise(pool_offsets)))
    for call_offsets in offsets_by_call:
        kit.threads.checkpoint()
        kernels.insert_with_rewiring(edge_set, call_offsets, communities, is_internal, is_inserted, rng_state)
    return kit.Edges(edge_set.sources, edge_set.targets).where(is_inserted)
