"""Leiden's accuracy on faint LFR communities beside igraph's, and the resolution that a sweep by stability selects."""

from functools import cache, partial

import numpy as np
from sklearn import datasets

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache

_NODE_COUNTS = (1000, 5000, 20_000)
_MIXING_VALUES = (0.6, 0.7)
_GRAPH_COUNT = 5
_RESOLUTION_GRID = {"resolution": np.geomspace(0.02, 5, 12)}


@cache
def _generate_lfr_graphs(node_count, mixing):
    return [fd.generate("lfr", n=node_count, mu=mixing, seed=seed) for seed in range(_GRAPH_COUNT)]


def _compute_ami(graph, labels):
    return fd.compare(fd.Partition(graph, labels), graph.node_data["community"]).ami


def _make_lfr_case(node_count, mixing, compute_score):
    """Return a case that clusters several LFR graphs. Its quality is the mean of ``compute_score(graph, labels)``."""
    graphs = _generate_lfr_graphs(node_count, mixing)
    igraph_graphs = [graph.to("igraph") for graph in graphs]

    def run_fiedler():
        return [fd.detect(copy_without_cache(graph), seed=seed).labels for seed, graph in enumerate(graphs)]

    def run_igraph():
        return [graph.community_leiden("modularity").membership for graph in igraph_graphs]

    def compute_mean_score(results):
        return np.mean([compute_score(graph, np.array(labels)) for graph, labels in zip(graphs, results, strict=True)])

    peers = {"igraph": Peer(run_igraph, compute_quality=compute_mean_score)}
    name = f"{node_count:,} nodes, mixing {mixing}"
    return Case(name, run_fiedler, peers, compute_mean_score, goal="igraph's quality", budget_seconds=1)


def _generate_lfr_cases(compute_score):
    for node_count in _NODE_COUNTS:
        for mixing in _MIXING_VALUES:
            yield _make_lfr_case(node_count, mixing, compute_score)


@register_benchmark("faint.leiden_ami")
def benchmark_faint_ami():
    """Time Leiden on five LFR graphs together. Quality is the mean AMI."""
    return _generate_lfr_cases(_compute_ami)


@register_benchmark("faint.leiden_modularity")
def benchmark_faint_modularity():
    """Time Leiden on five LFR graphs together. Quality is the mean modularity."""
    return _generate_lfr_cases(fd.modularity)


def _select_by_stability(graph):
    return fd.sweep(graph, grid=_RESOLUTION_GRID, score="stability").best


def _compute_ari(classes, partition):
    return fd.compare(partition, classes).ari


@register_benchmark("segments.stability")
def benchmark_sweep_by_stability():
    """Time a sweep of 12 resolutions on a k-nearest-neighbor graph. Quality is the ARI of the selected run."""
    tables = {
        "digits": datasets.load_digits(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "unequal clusters": datasets.make_blobs([1000, 300, 100, 40], n_features=5, random_state=0),
    }
    for name, (features, classes) in tables.items():
        graph = fd.knn_graph(features, standardize=name == "wine")
        compute_ari = partial(_compute_ari, classes)
        peers = {"default resolution": Peer(partial(fd.detect, graph), compute_quality=compute_ari)}
        goal = "the default resolution's ARI, less 0.03"
        yield Case(name, partial(_select_by_stability, graph), peers, compute_ari, goal=goal)
