"""The scores that are computed from the edge weight within and between communities."""

import math
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

Resolution = Annotated[float, Field(ge=0, description="Higher values give more and smaller communities.")]


class Modularity(fd.Score):
    """The fraction of the weight within communities, minus the fraction expected from the degrees alone.

    A directed graph uses Leicht and Newman's form. The term for negative edges is subtracted. Layers are summed, each
    with its own degrees and weighted by its fraction of the total weight.

    >>> round(fd.score(fd.sample("karate"), "club", "modularity"), 4)
    0.3582

    Newman and Girvan (2004), Finding and evaluating community structure in networks.
    """

    name = "modularity"
    report_description = "Modularity, which rises as more of the links stay inside communities,"
    inputs: ClassVar = {"layers": "layers"}

    resolution: Resolution = 1.0


class CPM(fd.Score):
    """The constant Potts model: the weight within communities, minus the resolution for each internal node pair.

    In a directed graph, pairs are ordered. In a multilayer graph, a pair counts once in each layer with both nodes.

    >>> fd.score(fd.sample("three_cliques"), [{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}], "cpm", resolution=0.5)
    9.0

    Traag, Van Dooren and Nesterov (2011), Narrow scope for resolution-limit-free community detection.
    """

    name = "cpm"
    report_description = "The Potts score, which rises as communities get denser,"
    inputs: ClassVar = {"layers": "layers"}

    resolution: Resolution = 1.0


class Barber(fd.Score):
    """Modularity for a bipartite graph, with a null model in which every edge joins the two node sets.

    >>> fd.score([("ann", "tea"), ("bob", "ale")], [{"ann", "tea"}, {"bob", "ale"}], "barber")
    0.5

    Barber (2007), Modularity and community detection in bipartite networks.
    """

    name = "barber"
    summary_label = "Barber's Q"
    report_description = (
        "Barber's modularity, which rises as more of the links between the two sides stay inside communities,"
    )
    uses_direction = False
    uses_sides = True
    inputs: ClassVar = {"layers": "layers"}

    resolution: Resolution = 1.0


class Coverage(fd.Score):
    """The fraction of the weight within communities. A single community with all nodes scores 1."""

    name = "coverage"


class Conductance(fd.Score):
    """The mean, over communities, of the cut weight divided by the community's volume; lower is better.

    The volume of the rest of the graph is used if it is smaller. A directed edge counts at both endpoints.
    Communities without edges are excluded, and a single community has no conductance (NaN).
    """

    name = "conductance"
    higher_is_better = False


def score_modularity(graph: fd.Graph, labels: Array, params: Modularity, context: fd.Context) -> float:
    return kit.graphs.modularity_of(graph, labels, params.resolution, context.data.get("layers"))


def score_barber(graph: fd.Graph, labels: Array, params: Barber, context: fd.Context) -> float:
    """Return the directed modularity of ``graph`` with every edge oriented towards the second bipartite set."""
    is_second_set = kit.graphs.required_sides(graph)
    layers = context.data.get("layers")
    if layers:
        oriented_layers = [
            _orient_edges(layer, is_second_set[node_indices])
            for layer, node_indices in zip(layers.graphs, layers.positions, strict=True)
        ]
        layers = layers._replace(graphs=oriented_layers)
    return kit.graphs.modularity_of(_orient_edges(graph, is_second_set), labels, params.resolution, layers)


def _orient_edges(graph: fd.Graph, is_second_set: Array) -> fd.Graph:
    """Return the directed graph in which each edge of ``graph`` points to its endpoint in ``is_second_set``."""
    edges = graph.edges()
    sources, targets, _ = edges
    endpoints = np.where(is_second_set[targets], [sources, targets], [targets, sources])
    oriented_edges = kit.Edges(endpoints[0], endpoints[1], edges.weights_or_ones())
    return fd.Graph.from_blocks(graph.n_nodes, [oriented_edges], directed=True)


def score_coverage(graph: fd.Graph, labels: Array, params: Coverage, context: fd.Context) -> float:
    return kit.graphs.modularity_of(graph, labels, 0)


def score_cpm(graph: fd.Graph, labels: Array, params: CPM, context: fd.Context) -> float:
    edges = graph.edges()
    layers = context.data.get("layers")
    if layers:
        layer_sizes = [np.unique(labels[node_indices], return_counts=True)[1] for node_indices in layers.positions]
        sizes = np.concatenate(layer_sizes).astype(float)
    else:
        sizes = np.bincount(labels).astype(float)
    internal_weight = edges.weights_or_ones()[labels[edges.sources] == labels[edges.targets]].sum()
    penalty = params.resolution * (sizes * (sizes - 1)).sum()
    if not graph.directed:
        penalty /= 2
    return float(internal_weight - penalty)


def score_conductance(graph: fd.Graph, labels: Array, params: Conductance, context: fd.Context) -> float:
    """Return the mean conductance of the communities that have edges, or NaN if fewer than two have any."""
    summary = fd.Partition(graph.rescaled(), labels).compute_summary_columns()
    has_edges = summary["internal_weight"] + summary["boundary_weight"] > 0
    return float(summary["conductance"][has_edges].mean()) if has_edges.sum() > 1 else math.nan


@fd.hookimpl
def fiedler_scores() -> list[fd.Implementation]:
    return [
        fd.Implementation(Modularity, score_modularity, supports=["weighted", "directed", "signed"]),
        fd.Implementation(Barber, score_barber, supports=["weighted", "signed"]),
        fd.Implementation(CPM, score_cpm, supports=["weighted", "directed", "signed"]),
        fd.Implementation(Coverage, score_coverage, supports=["weighted", "directed"]),
        fd.Implementation(Conductance, score_conductance, supports=["weighted", "directed"]),
    ]
