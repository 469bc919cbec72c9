"""The configuration model: realise the degree sequence as a simple graph, and randomise it by double-edge swaps."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

Degrees = tuple[Annotated[int, Field(ge=0, le=kit.graphs.MAX_INDEX)], ...]


class Configuration(fd.Generator):
    """A random simple graph with exactly the given degrees, or those of ``graph=``.

    One such graph is built, or ``graph`` is taken without its weights and self-loops. Then the endpoints of random
    pairs of edges are swapped if that creates no self-loop or parallel edge. Node i has the degree of the i-th node.

    >>> fd.generate("configuration", degrees=[3, 2, 2, 2, 1]).strengths[0].tolist()
    [3.0, 2.0, 2.0, 2.0, 1.0]

    Fosdick, Larremore, Nishimura and Ugander (2018), Configuring random graph models with fixed degree sequences.
    """

    name = "configuration"
    uses_weights = False
    example: ClassVar = {"degrees": [3] * 20}
    inputs: ClassVar = {"graph": "graph"}

    degrees: Degrees | None = Field(default=None, description="Each node's degree; its out-degree, with in_degrees.")
    in_degrees: Degrees | None = Field(
        default=None, description="Each node's in-degree, which makes the graph directed."
    )
    swaps: float = Field(default=10, ge=0, description="The number of swap attempts per edge.")

    @model_validator(mode="after")
    def _validate_degree_sums(self) -> Self:
        degrees = self.degrees or ()
        if self.in_degrees is None:
            if sum(degrees) % 2:
                raise ValueError(f"degrees sum to {sum(degrees):,}, but the sum must be even; change one degree by 1")
        elif len(self.in_degrees) != len(degrees) or sum(self.in_degrees) != sum(degrees):
            raise ValueError("degrees and in_degrees should have the same length and the same sum")
        return self


def run_native(params: Configuration, context: fd.Context) -> fd.Graph:
    """Randomise ``context.data["graph"]`` without its self-loops, or a graph built from ``params.degrees``.

    Raise `ParameterError` unless exactly one of the two is given, or if no simple graph has the degrees.
    """
    from fiedler_plugins.generators.edge_swaps import EdgeClass, swap_edges

    if (params.degrees is None) == ("graph" not in context.data):
        raise fd.ParameterError("configuration: pass either degrees=, or graph= to take them from")
    graph = context.data["graph"].without_loops() if params.degrees is None else _realize_degrees(params)
    classes = [EdgeClass(0, graph.n_edges, is_oriented=graph.directed)]
    directed_graph = graph if graph.directed else None
    edges = swap_edges(graph.edges(), classes, params.swaps, context, directed_graph)
    return fd.Graph.from_blocks(graph.n_nodes, [edges], directed=graph.directed)


def _realize_degrees(params: Configuration) -> fd.Graph:
    """Return one deterministic simple graph with the degrees of ``params``, or raise if there is none."""
    from fiedler_plugins.generators.configuration.kernels import connect_nodes

    directed = params.in_degrees is not None
    degrees = np.array(params.degrees, np.int64)
    n_nodes = len(degrees)
    n_edges = int(degrees.sum())
    if not directed:
        n_edges //= 2
    kit.graphs.require_graph_capacity(n_nodes, n_edges, directed=directed)
    order = np.argsort(degrees, kind="stable")
    out_degrees = degrees[order]
    in_degrees: Array = np.array(params.in_degrees, np.int64)[order] if directed else out_degrees
    heap = np.sort(in_degrees << 32 | np.arange(n_nodes))[::-1].copy()
    endpoints = np.empty((2, n_edges), np.uint32)
    cursor = kit.threads.make_cursor("node", "n_edges", "heap_size")
    cursor["heap_size"] = len(heap)
    while cursor["node"] < n_nodes:
        kit.threads.checkpoint()
        if not connect_nodes(out_degrees, in_degrees, directed, heap, np.empty_like(heap), endpoints, cursor):
            raise fd.ParameterError("configuration: no simple graph has these degrees; the largest are too large")
    return fd.Graph.from_blocks(n_nodes, [kit.Edges(order[endpoints[0]], order[endpoints[1]])], directed=directed)


def fit_model(graph: fd.Graph, context: fd.Context) -> Configuration:
    """Return the model with the degree sequence of ``graph``."""
    out_degrees, in_degrees = (degrees.astype(int).tolist() for degrees in graph.strengths)
    return Configuration(degrees=out_degrees, in_degrees=in_degrees if graph.directed else None)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(Configuration, run_native, fit=fit_model)]
