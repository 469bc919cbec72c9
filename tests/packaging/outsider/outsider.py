"""A third party's package: a score, a centrality, a null model, and a detector with data and soft memberships."""

from typing import ClassVar

import numpy as np

import fiedler as fd


class Cut(fd.Score):
    """The number of edges between communities."""

    name = "cut"
    higher_is_better = False


class Neighborly(fd.Centrality):
    """The sum of the neighbours' degrees."""

    name = "neighborly"


class Shuffled(fd.Generator):
    """The same graph, with its nodes randomly permuted."""

    name = "shuffled"
    inputs: ClassVar = {"graph": "graph"}


class Vote(fd.Detector):
    """Assign each node the majority class of its neighbours. The node itself has half a vote."""

    name = "vote"
    optimises = "cut"
    inputs: ClassVar = {"classes": "partition"}


def count_cut_edges(graph, labels, params, context):
    sources, targets, _ = graph.edges()
    return (labels[sources] != labels[targets]).sum()


def sum_neighbor_degrees(graph, params, context):
    return {node: sum(graph.degree[neighbor] for neighbor in graph[node]) for node in graph}


def permute_nodes(params, context):
    graph = context.data["graph"]
    permutation = context.rng.permutation(graph.n_nodes)
    sources, targets, weights = graph.edges()
    return fd.Graph.from_edges(permutation[sources], permutation[targets], weights, nodes=range(graph.n_nodes))


def run_majority_vote(graph, params, context):
    classes = context.data["classes"]
    one_hot = np.eye(classes.max(initial=0) + 1)[classes]
    votes = graph.adjacency @ one_hot + one_hot / 2
    return fd.Detected(probabilities=votes / votes.sum(axis=1, keepdims=True))


@fd.hookimpl
def fiedler_scores():
    return [fd.Implementation(Cut, count_cut_edges)]


@fd.hookimpl
def fiedler_centralities():
    return [fd.Implementation(Neighborly, sum_neighbor_degrees, backend="networkx")]


@fd.hookimpl
def fiedler_generators():
    return [fd.Implementation(Shuffled, permute_nodes)]


@fd.hookimpl
def fiedler_detectors():
    return [fd.Implementation(Vote, run_majority_vote, supports=["weighted"])]
