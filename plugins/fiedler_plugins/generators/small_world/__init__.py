"""Watts-Strogatz and Newman-Watts graphs, natively and through networkx.

Shortcuts are proposed in parallel blocks, and applied serially in the paper's order: every node's first edge, then
every node's second. igraph is not offered, because it moves both endpoints of an edge, which is a different model.
"""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.edge_sampling.blocks import NodeCount, compute_block_size, map_blocks, sample_success_indices

# Up to this ratio of n to k, one bit per node pair takes no more memory than the edges.
_MAX_BITSET_NODES_PER_DEGREE = 32


class SmallWorld(fd.Generator):
    """A ring lattice with a few random shortcuts: high clustering, and short paths.

    Each node starts connected to its k nearest neighbours. Then, with probability p for each edge, its target is moved
    to a random node, or a shortcut to a random node is added. The graph is simple, and rewiring keeps n k / 2 edges.

    >>> fd.generate("small_world", n=100, k=6, p=0.1).n_edges
    300

    Watts and Strogatz (1998), Collective dynamics of 'small-world' networks; Newman and Watts (1999) for adding.
    """

    name = "small_world"
    is_reference_model = True
    example: ClassVar = {"n": 40, "k": 4, "p": 0.2}

    n: NodeCount
    k: int = Field(ge=0, description="Each node's degree on the ring; even, and below n.")
    p: float = Field(
        ge=0, le=1, description="The probability that an edge is rewired, or that a shortcut is added for it."
    )
    shortcuts: Literal["rewire", "add"] = Field(
        default="rewire",
        description="rewire moves an edge (Watts-Strogatz); add keeps it and adds another (Newman-Watts).",
    )

    @model_validator(mode="after")
    def _validate_k(self) -> Self:
        if self.k % 2 or self.k >= max(self.n, 1):
            raise ValueError(f"k={self.k} should be an even number from 0 to {max(self.n - 1, 0) // 2 * 2:,}, below n")
        return self

    def require_capacity(self) -> None:
        """Raise if the nodes or the expected edges exceed the index or memory limits."""
        kit.graphs.require_graph_capacity(self.n, 0, directed=False)
        expected_edges = self.n * self.k / 2
        if self.shortcuts == "add":
            expected_edges *= 1 + self.p
        kit.graphs.require_graph_capacity(self.n, expected_edges, directed=False)


def run_native(params: SmallWorld, context: fd.Context) -> fd.Graph:
    """Build the ring lattice, and rewire its edges or add shortcuts."""
    from fiedler_plugins.generators.small_world import kernels

    params.require_capacity()
    n = params.n
    half_degree = params.k // 2
    adds_shortcuts = params.shortcuts == "add"
    spare_slots = half_degree if adds_shortcuts else 0
    targets = np.empty((n, half_degree + spare_slots), np.uint32)
    kit.parallel_map(
        lambda rows: kernels.fill_ring_targets(targets, half_degree, rows.start, rows.stop),
        kit.linalg.split_row_blocks(targets),
    )
    is_dense = n <= _MAX_BITSET_NODES_PER_DEGREE * params.k
    adjacency_bits = np.zeros(n * n // 8 + 1 if is_dense else 0, np.uint8)
    ring = kernels.RingLattice(targets, np.full(n, params.k, np.uint32), adjacency_bits)
    kernels.set_adjacency_bits(ring, half_degree)

    spans = kit.threads.spans(n * half_degree, 8 * compute_block_size(n * half_degree))

    def propose_shortcuts(block: int, rng: "np.random.Generator") -> tuple[kit.Array, kit.Array, kit.Array]:
        start, stop = spans[block]
        edge_indices = start + sample_success_indices(stop - start, params.p, rng)
        proposed_targets = rng.integers(n, size=len(edge_indices), dtype=np.uint32)
        return edge_indices, proposed_targets, kit.random.stream(rng)

    for edge_indices, proposed_targets, rng_state in map_blocks(propose_shortcuts, len(spans), context.seed):
        index = 0
        while index < len(edge_indices):
            context.checkpoint()
            index = kernels.apply_shortcuts(ring, spare_slots, edge_indices, proposed_targets, rng_state, index)
    edges = kit.Edges(np.repeat(np.arange(n, dtype=np.uint32), targets.shape[1]), targets.ravel())
    if adds_shortcuts:  # Unused slots are stored as self-loops.
        edges = edges.where(edges.sources != edges.targets)
    return fd.Graph.from_blocks(n, [edges])


def run_networkx(params: SmallWorld, context: fd.Context) -> Any:
    import networkx as nx

    params.require_capacity()
    if not params.k:
        return nx.empty_graph(params.n)
    generate_graph = nx.newman_watts_strogatz_graph if params.shortcuts == "add" else nx.watts_strogatz_graph
    return generate_graph(params.n, params.k, params.p, seed=context.seed)


def fit_model(graph: fd.Graph, context: fd.Context) -> SmallWorld:
    from fiedler_plugins.generators.small_world.fitting import fit_small_world

    return fit_small_world(graph, context)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [
        fd.Implementation(SmallWorld, run_native, fit=fit_model),
        fd.Implementation(SmallWorld, run_networkx, backend="networkx"),
    ]
