"""Preferential attachment, natively and through networkx.

A uniform draw from the endpoints of all earlier edges selects a node in proportion to its degree. igraph is not
offered, because it uses a different initial graph and different node weights.
"""

from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.edge_sampling.blocks import NodeCount

_EDGES_PER_BLOCK = 2**20


class BarabasiAlbert(fd.Generator):
    """Growth by preferential attachment, which gives a degree distribution with a tail of k^-3.

    It starts as a star on m + 1 nodes. Each new node joins m distinct others, chosen in proportion to their degrees.

    >>> fd.generate("barabasi_albert", n=100, m=3).n_edges
    291

    Barabasi and Albert (1999), Emergence of scaling in random networks.
    """

    name = "barabasi_albert"
    example: ClassVar = {"n": 40, "m": 2}

    n: NodeCount
    m: int = Field(ge=1, description="The number of edges that each new node adds. It must be below n.")

    @model_validator(mode="after")
    def _validate_m(self) -> Self:
        if self.m >= self.n:
            raise ValueError(f"m={self.m} should be from 1 to n - 1 = {self.n - 1}")
        return self

    @property
    def n_edges(self) -> int:
        return self.m * (self.n - self.m)

    def require_capacity(self) -> None:
        """Raise if the nodes or the edges exceed the index or memory limits."""
        kit.graphs.require_graph_capacity(self.n, self.n_edges, directed=False)


def run_native(params: BarabasiAlbert, context: fd.Context) -> fd.Graph:
    """Grow the graph in blocks with separate seeds. They run serially, as each node depends on all earlier ones."""
    from fiedler_plugins.generators.barabasi_albert.kernels import attach_nodes

    params.require_capacity()
    star_size = params.m + 1
    endpoints = np.zeros((params.n_edges, 2), np.uint32)
    endpoints[: params.m, 0] = np.arange(1, star_size)
    last_source = np.zeros(params.n, np.uint32)
    spans = kit.threads.spans(params.n - star_size, _EDGES_PER_BLOCK // params.m + 1)
    for block, (start, stop) in enumerate(spans):
        context.checkpoint()
        rng_state = kit.random.stream(kit.block_rng(context.seed, block))
        attach_nodes(endpoints.ravel(), params.m, star_size + start, star_size + stop, last_source, rng_state)
    return fd.Graph.from_blocks(params.n, [kit.Edges(endpoints[:, 0], endpoints[:, 1])])


def run_networkx(params: BarabasiAlbert, context: fd.Context) -> Any:
    import networkx as nx

    params.require_capacity()
    return nx.barabasi_albert_graph(params.n, params.m, context.seed)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [
        fd.Implementation(BarabasiAlbert, run_native),
        fd.Implementation(BarabasiAlbert, run_networkx, backend="networkx"),
    ]
