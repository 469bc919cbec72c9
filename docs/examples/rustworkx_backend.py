"""A whole backend, rustworkx, and an existing algorithm on it. Name this module in an entry point, or register it."""

import rustworkx as rx

import fiedler as fd
from fiedler_plugins.generators import ErdosRenyi


def to_fiedler(graph, weight):
    """Node payloads are the ids where all are set, and an edge's payload is its weight or a dict that holds it."""
    indices = list(graph.node_indices())
    ids = dict(zip(indices, graph.nodes() if None not in graph.nodes() else indices, strict=True))
    edges = graph.weighted_edge_list()
    name = "weight" if weight is fd.AUTO else weight
    weights = [payload.get(name) if isinstance(payload, dict) else payload for _, _, payload in edges]
    return fd.Graph.from_edges(
        [ids[source] for source, _, _ in edges],
        [ids[target] for _, target, _ in edges],
        None if weight is None or (weight is fd.AUTO and set(weights) <= {None}) else weights,
        nodes=ids.values(),
        directed=isinstance(graph, rx.PyDiGraph),
    )


def from_fiedler(graph):
    result = rx.PyDiGraph() if graph.directed else rx.PyGraph()
    result.add_nodes_from(graph.nodes)
    sources, targets, weights = graph.edges()
    payloads = [None] * graph.n_edges if weights is None else weights.tolist()
    result.add_edges_from(list(zip(sources.tolist(), targets.tolist(), payloads, strict=True)))
    return result


def erdos_renyi(params, context):
    draw = rx.directed_gnp_random_graph if params.directed else rx.undirected_gnp_random_graph
    return draw(params.n, params.p, context.seed)


def declines(params):
    return "it takes p, and at least one node" if params.p is None or not params.n else None


@fd.hookimpl
def fiedler_backends():
    types = ["rustworkx.PyGraph", "rustworkx.PyDiGraph"]
    return [fd.Backend("rustworkx", types=types, to_fiedler=to_fiedler, from_fiedler=from_fiedler)]


@fd.hookimpl
def fiedler_generators():
    return [fd.Implementation(ErdosRenyi, erdos_renyi, backend="rustworkx", declines=declines)]
