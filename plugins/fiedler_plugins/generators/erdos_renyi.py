"""Erdos-Renyi graphs, natively and through igraph and networkx.

The node pairs are indexed in row-major order and split into blocks. Each block samples G(n, p) by geometric skipping,
in time linear in its edges. G(n, m) is a slightly larger G(n, p) from which random edges are removed.
"""

import math
from itertools import count
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.edge_sampling.blocks import NodeCount, compute_block_size, map_blocks, sample_success_indices

# networkx rounds 1 - p, which distorts smaller probabilities.
_MIN_NETWORKX_PROBABILITY = 1e-12


class ErdosRenyi(fd.Generator):
    """Uniformly random edges: each node pair with probability p, or exactly m pairs.

    Degrees are binomial, and the expected clustering is p. There are no self-loops.

    >>> fd.generate("erdos_renyi", n=100, m=300).n_edges
    300

    Erdos and Renyi (1959), On random graphs; Batagelj and Brandes (2005), Efficient generation of large random
    networks.
    """

    name = "erdos_renyi"
    is_reference_model = True
    example: ClassVar = {"n": 40, "p": 0.2}

    n: NodeCount
    p: float | None = Field(default=None, ge=0, le=1, description="The probability of each edge.")
    m: int | None = Field(default=None, ge=0, description="The exact number of edges, instead of p.")
    directed: bool = Field(default=False, description="Make a directed graph.")

    @property
    def n_pairs(self) -> int:
        ordered_pair_count = self.n * (self.n - 1)
        return ordered_pair_count if self.directed else ordered_pair_count // 2

    @model_validator(mode="after")
    def _validate_p_and_m(self) -> Self:
        if (self.p is None) == (self.m is None):
            raise ValueError("pass either p, the probability of an edge, or m, the number of edges")
        if self.m is not None and self.m > self.n_pairs:
            raise ValueError(
                f"m={self.m} should be from 0 to {self.n_pairs:,}, the number of pairs of {self.n:,} nodes"
            )
        return self

    def require_capacity(self) -> None:
        """Raise if the nodes or the expected edges exceed the index or memory limits."""
        kit.graphs.require_graph_capacity(self.n, 0, directed=self.directed)
        kit.graphs.require_graph_capacity(self.n, self.m or self.n_pairs * (self.p or 0), directed=self.directed)


def run_native(params: ErdosRenyi, context: fd.Context) -> fd.Graph:
    """Sample G(n, m) if ``params.m`` is positive, and otherwise G(n, p)."""
    params.require_capacity()
    if params.m:
        blocks = _sample_gnm(params, params.m, context)
    else:
        blocks = _sample_gnp(params, params.p or 0, context.seed, stage=0)
    return fd.Graph.from_blocks(params.n, blocks, directed=params.directed)


def plan_blocks(params: ErdosRenyi) -> fd.Blocks:
    """Return the independent edge blocks of G(n, p), or raise `UnsupportedError` if ``params`` has m instead of p."""
    if params.p is None:
        equivalent_p = (params.m or 0) / max(params.n_pairs, 1)
        raise fd.UnsupportedError(f"shards do not support an exact m; pass p={equivalent_p:.6g}")
    return _plan_gnp_blocks(params, params.p)


def _plan_gnp_blocks(params: ErdosRenyi, p: float) -> fd.Blocks:
    """Split the pair indices into equal ranges, each of which is sampled with probability ``p``."""
    from fiedler_plugins.edge_sampling.kernels import decode_pair_indices

    expected_edges = params.n_pairs * p
    block_count = 1 + int(expected_edges) // compute_block_size(expected_edges)

    def draw_block(block: int, rng: "np.random.Generator") -> kit.Edges:
        start = params.n_pairs * block // block_count
        stop = params.n_pairs * (block + 1) // block_count
        pair_indices = sample_success_indices(stop - start, p, rng)
        sources, targets = np.empty((2, len(pair_indices)), np.uint32)
        decode_pair_indices(pair_indices, start, params.n, params.directed, sources, targets)
        return kit.Edges(sources, targets)

    return fd.Blocks(params.n, params.directed, block_count, draw_block)


def _sample_gnp(params: ErdosRenyi, p: float, seed: int, stage: int) -> list[kit.Edges]:
    """Return the edge blocks of one G(n, ``p``) sample. ``seed`` and ``stage`` select its random streams."""
    blocks = _plan_gnp_blocks(params, p)
    return map_blocks(blocks.draw, blocks.count, seed, stage)


def _sample_gnm(params: ErdosRenyi, m: int, context: fd.Context) -> list[kit.Edges]:
    """Return edge blocks with exactly ``m`` uniformly random edges in total.

    It samples G(n, p) until there are at least ``m`` edges, and drops the excess at random.
    """
    p = min((m + 4 * math.sqrt(m) + 4) / params.n_pairs, 1)  # Four standard deviations of margin.
    for stage in count():
        blocks = _sample_gnp(params, p, context.seed, stage)
        offsets = kit.graphs.compute_offsets(np.array([len(edges.sources) for edges in blocks]))
        if offsets[-1] >= m:
            break
    dropped_indices = np.sort(context.rng.choice(offsets[-1], offsets[-1] - m, replace=False))
    dropped_offsets = dropped_indices.searchsorted(offsets)
    for block, edges in enumerate(blocks):
        local_indices = dropped_indices[dropped_offsets[block] : dropped_offsets[block + 1]] - offsets[block]
        blocks[block] = _remove_edges_in_place(edges, local_indices)
    return blocks


def _remove_edges_in_place(edges: kit.Edges, indices: kit.Array) -> kit.Edges:
    """Overwrite the edges at ``indices`` with the last edges, and return a shorter view. No array is copied."""
    new_size = len(edges.sources) - len(indices)
    vacant_indices = indices[indices < new_size]
    moved_indices = np.setdiff1d(np.arange(new_size, len(edges.sources)), indices, assume_unique=True)
    for endpoints in (edges.sources, edges.targets):
        endpoints[vacant_indices] = endpoints[moved_indices]
    return kit.Edges(edges.sources[:new_size], edges.targets[:new_size])


def run_igraph(params: ErdosRenyi, context: fd.Context) -> Any:
    import igraph

    params.require_capacity()
    with kit.random.igraph_seeded(context.rng):
        density_option = {"p": params.p} if params.m is None else {"m": params.m}
        return igraph.Graph.Erdos_Renyi(params.n, **density_option, directed=params.directed, loops=False)


def run_networkx(params: ErdosRenyi, context: fd.Context) -> Any:
    import networkx as nx

    params.require_capacity()
    if params.m is not None:
        return nx.gnm_random_graph(params.n, params.m, context.seed, params.directed)
    return nx.fast_gnp_random_graph(params.n, params.p, context.seed, params.directed)


def fit_model(graph: fd.Graph, context: fd.Context) -> ErdosRenyi:
    """Return the G(n, p) model whose p is the density of ``graph``."""
    n_pairs = ErdosRenyi(n=graph.n_nodes, p=0, directed=graph.directed).n_pairs
    return ErdosRenyi(n=graph.n_nodes, p=graph.n_edges / max(n_pairs, 1), directed=graph.directed)


def _get_networkx_decline_reason(params: ErdosRenyi) -> str | None:
    if params.p and params.p < _MIN_NETWORKX_PROBABILITY:
        return "it rounds 1 - p, which distorts a p below 1e-12"
    return None


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [
        fd.Implementation(ErdosRenyi, run_native, fit=fit_model, blocks=plan_blocks),
        fd.Implementation(ErdosRenyi, run_igraph, backend="igraph"),
        fd.Implementation(ErdosRenyi, run_networkx, backend="networkx", declines=_get_networkx_decline_reason),
    ]
