"""The sparse operators that aggregate the vectors of each node's neighbours."""

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler_plugins.embedders.gnn.model import Aggregator, Neighbors


def build_message_graph(graph: fd.Graph, neighbors: Neighbors) -> fd.Graph:
    """Return ``graph`` with an arc from each node to those it aggregates over.

    It is symmetrized if ``neighbors`` is "both", reversed if it is "in", and otherwise unchanged.
    """
    if neighbors == "both":
        return graph.symmetrized()
    if neighbors == "in":
        return graph.reversed()
    return graph


def build_aggregation_operator(graph: fd.Graph, aggregator: Aggregator) -> kit.linalg.Operator:
    """Return D^-1 A for the mean ``aggregator``, A for sum, and (D + I)^-1/2 (A + I) (D + I)^-1/2 for gcn.

    An undirected self-loop counts twice, as in the degree.
    """
    if aggregator == "mean":
        return kit.linalg.build_mean_operator(graph)
    values = graph.adjacency.data.copy()
    diagonal = np.zeros(graph.n_nodes) if graph.directed else graph.loops.copy()
    if aggregator == "sum":
        return kit.linalg.Operator(graph.csr, values, diagonal)
    scale = (graph.strengths[0] + 1) ** -0.5
    values *= np.repeat(scale, graph.csr.lengths()) * scale[graph.csr.indices]
    return kit.linalg.Operator(graph.csr, values, (diagonal + 1) * scale**2)


def build_smoothing_operator(graph: fd.Graph, *, is_classifier: bool) -> kit.linalg.Operator:
    """Return the operator of one smoothing step, on edge weights that are scaled to a mean of 1.

    If ``is_classifier``, it is the gcn aggregation. Otherwise it is the mean over a node and its neighbours, since gcn
    would make differences in degree look like structure.
    """
    if graph.weighted:
        indptr, indices, weights = graph.rescaled().csr
        graph = fd.Graph(
            kit.graphs.make_read_only_csr(indptr, indices, weights / weights.mean()), graph.nodes, graph.directed
        )
    if is_classifier:
        return build_aggregation_operator(graph, "gcn")
    mean_operator = build_aggregation_operator(graph, "mean")
    self_fractions = 1 / (graph.strengths[0] + 1)
    values = mean_operator.values * np.repeat(1 - self_fractions, graph.csr.lengths())
    diagonal = mean_operator.diagonal * (1 - self_fractions) + self_fractions
    return kit.linalg.Operator(graph.csr, values, diagonal)
