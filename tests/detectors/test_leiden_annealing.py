"""Leiden's longer search on faint communities, against igraph and against the ordinary search."""

import random
from functools import cache

import numpy as np
import pytest

import fiedler as fd
from fiedler.kit.communities import build_base_level, compute_quality, run_cycle
from fiedler_plugins.modularity.leiden import faintness, search
from tests.support import make_random_graph, read_real_graph


@cache
def generate_lfr(node_count, mixing, seed=0):
    return fd.generate("lfr", n=node_count, mu=mixing, seed=seed)


def detect_without_annealing(graph, **params):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "has_faint_communities", lambda *_: False)
        return fd.detect(graph, **params)


def detect_with_igraph(graph, seed):
    """Return the labels of igraph's default Leiden. igraph draws from the global ``random``, which is restored."""
    previous_state = random.getstate()
    random.seed(seed)
    try:
        return np.array(graph.to("igraph").community_leiden("modularity").membership)
    finally:
        random.setstate(previous_state)


def compute_ami_and_modularity(graph, labels):
    return fd.compare(fd.Partition(graph, labels), graph.node_data["community"]).ami, fd.modularity(graph, labels)


@pytest.mark.parametrize(("node_count", "mixing"), [(1000, 0.6), (1000, 0.7), (5000, 0.7)])
def test_leiden_matches_igraph_on_faint_communities(node_count, mixing):
    differences = []
    for seed in range(5):
        graph = generate_lfr(node_count, mixing, seed)
        scores = compute_ami_and_modularity(graph, fd.detect(graph, seed=seed).labels)
        igraph_scores = compute_ami_and_modularity(graph, detect_with_igraph(graph, seed))
        differences.append(np.subtract(scores, igraph_scores))
    assert np.mean(differences, axis=0).min() >= 0


@pytest.mark.parametrize("node_count", [500, 3000])
@pytest.mark.parametrize("mixing", [0.2, 0.5])
def test_leiden_does_not_anneal_clear_communities(node_count, mixing):
    graph = generate_lfr(node_count, mixing)
    assert np.array_equal(fd.detect(graph).labels, detect_without_annealing(graph).labels)


@pytest.mark.parametrize("name", ["adjnoun.gml", "soc-Slashdot0902.txt.gz"])
def test_leiden_does_not_anneal_real_graph_with_half_of_edges_cut(name):
    graph = read_real_graph(name)
    assert np.array_equal(fd.detect(graph).labels, detect_without_annealing(graph).labels)


@pytest.mark.parametrize("params", [{"resolution": 3}, {"objective": "cpm", "resolution": 0.3}, {"max_size": 15}])
def test_leiden_does_not_anneal_when_parameters_cause_the_cut(params):
    graph = generate_lfr(1000, 0.6)
    assert np.array_equal(fd.detect(graph, **params).labels, detect_without_annealing(graph, **params).labels)


@pytest.mark.parametrize(("directed", "weighted"), [(False, False), (True, False), (False, True)])
def test_leiden_does_not_anneal_random_graph(directed, weighted):
    graph = make_random_graph(0, 1500, 15_000, directed=directed, weighted=weighted, loops=True)
    assert np.array_equal(fd.detect(graph).labels, detect_without_annealing(graph).labels)


@pytest.mark.parametrize(("directed", "weight_scale"), [(True, 1), (False, 1e-30), (False, 1e30)])
def test_leiden_annealing_raises_modularity_with_weights_and_direction(directed, weight_scale):
    sources, targets, _ = generate_lfr(3000, 0.7).edges()
    weights = weight_scale * np.random.default_rng(0).uniform(1, 2, len(sources))
    graph = fd.Graph.from_edges(sources, targets, weights, nodes=range(3010), directed=directed)
    assert fd.detect(graph).modularity > detect_without_annealing(graph).modularity


def test_leiden_annealing_is_independent_of_thread_count():
    graph = generate_lfr(14_000, 0.7)  # Enough edges for parallel rounds.
    serial_partition = fd.Registry(fd.Config(threads=1)).detect(graph)
    parallel_partition = fd.Registry(fd.Config(threads=3)).detect(graph)
    assert np.array_equal(serial_partition.labels, parallel_partition.labels)


def test_leiden_annealing_returns_hierarchy_below_result():
    partition = fd.detect(generate_lfr(1000, 0.7))
    assert len(partition.hierarchy) > 1
    assert partition.hierarchy[0].communities == partition.communities


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("edge_count", "tolerance"), [(1000, 1e-12), (40_000, 0.03)])
def test_estimate_cut_fraction_matches_exact_fraction(weighted, edge_count, tolerance):
    graph = make_random_graph(0, 2000, edge_count, weighted=weighted)
    labels = np.arange(graph.n_nodes) % 3
    edges = graph.edges()
    expected = np.average(labels[edges.sources] != labels[edges.targets], weights=edges.weights)
    assert faintness._estimate_cut_fraction(graph.csr, labels) == pytest.approx(expected, abs=tolerance)


def test_run_cycle_total_gain_equals_quality_increase():
    level = build_base_level(generate_lfr(1000, 0.7), "modularity", 1)
    singletons = np.arange(level.n_nodes, dtype=np.uint32)
    initial_quality = compute_quality(level, singletons)
    result = run_cycle(level, singletons, np.random.default_rng(0))
    quality_increase = compute_quality(level, result.community) - initial_quality
    assert 2 * result.total_gain == pytest.approx(quality_increase)  # The quality counts each edge at both endpoints.
