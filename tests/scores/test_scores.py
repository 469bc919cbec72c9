import json
import math

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    TRIANGLE_COMMUNITIES,
    compute_dense_modularity,
    make_planted_partition,
    make_random_graph,
)

LABELS = np.arange(30) % 3
COMMUNITIES = [set(range(first_node, 30, 3)) for first_node in range(3)]


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def weighted_graph(request):
    return make_random_graph(0, 30, 120, directed=request.param, weighted=True)


def compute_internal_weight(graph):
    networkx_graph = graph.to("networkx")
    return sum(networkx_graph.subgraph(community).size("weight") for community in COMMUNITIES)


def test_modularity_matches_definition(weighted_graph):
    expected = compute_dense_modularity(weighted_graph, LABELS, 2)
    assert fd.score(weighted_graph, LABELS, "modularity", resolution=2) == pytest.approx(expected)


def test_coverage_matches_definition(weighted_graph):
    expected = compute_internal_weight(weighted_graph) / weighted_graph.to("networkx").size("weight")
    assert fd.score(weighted_graph, LABELS, "coverage") == pytest.approx(expected)


def test_cpm_matches_definition(weighted_graph):
    internal_pair_count = 270 if weighted_graph.directed else 135
    expected = compute_internal_weight(weighted_graph) - 0.1 * internal_pair_count
    assert fd.score(weighted_graph, LABELS, "cpm", resolution=0.1) == pytest.approx(expected)


def test_conductance_matches_networkx(weighted_graph):
    undirected_graph = weighted_graph.undirected().to("networkx")
    expected = np.mean([nx.conductance(undirected_graph, community, weight="weight") for community in COMMUNITIES])
    assert fd.score(weighted_graph, LABELS, "conductance") == pytest.approx(expected)


def test_conductance_of_single_community_is_nan():
    assert math.isnan(fd.score(BRIDGED_TRIANGLE_EDGES, [0] * 6, "conductance"))


def compute_codebook_bits(*use_counts):
    """Return the bits per step of a codebook whose codewords have these ``use_counts`` in 14 steps."""
    return -sum(count * math.log2(count / sum(use_counts)) for count in use_counts) / 14


def test_codelength_matches_map_equation():
    expected = compute_codebook_bits(1, 1) + 2 * compute_codebook_bits(1, 2, 2, 3)
    assert fd.score(BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES, "codelength") == pytest.approx(expected)
    assert fd.score(BRIDGED_TRIANGLE_EDGES, [0] * 6, "codelength") == pytest.approx(
        compute_codebook_bits(2, 2, 3, 3, 2, 2)
    )


def test_score_defaults_to_objective_of_detector():
    graph = fd.sample("three_cliques")
    infomap_partition = fd.detect(graph, "infomap")
    cpm_partition = fd.detect(graph, objective="cpm", resolution=0.5)
    assert fd.score(graph, infomap_partition) == pytest.approx(infomap_partition.details["codelength"])
    assert fd.score(graph, cpm_partition) == 18 * 0.5
    assert fd.score(graph, fd.detect(graph, "label_propagation")) == pytest.approx(11 / 21)


def test_score_takes_defaults_from_config():
    registry = fd.Registry(fd.Config(scores={"modularity": {"resolution": 0}}))
    assert registry.score(BRIDGED_TRIANGLE_EDGES, TRIANGLE_COMMUNITIES) == pytest.approx(6 / 7)


def test_registry_check_rejects_unknown_centrality_parameter():
    with pytest.raises(fd.ConfigError, match=r"centralities\.pagerank\.dampin"):
        fd.Registry(fd.Config(centralities={"pagerank": {"dampin": 0.5}})).check()


@pytest.mark.parametrize(
    ("score", "optimum"), [("codelength", "lowest"), ("modularity", "highest"), ("nmi", "highest")]
)
def test_sweep_optimizes_named_score_in_its_direction(score, optimum):
    graph, truth = make_planted_partition(4, 30)
    result = fd.sweep(graph, grid={"resolution": [0.01, 1, 30]}, score=score, truth=truth)
    assert result.best_run.params == {"resolution": 1}
    assert result.best.n_communities == 4
    assert f"the {optimum} {score}" in result.verdict
    assert score in result.to_dict()


def test_significance_supports_score_where_lower_is_better():
    graph, _ = make_planted_partition(4, 30)
    partition = fd.detect(graph, "infomap")
    result = fd.significance(graph, partition, score="codelength", runs=19)
    assert result.score == "codelength"
    assert result.observed == pytest.approx(partition.details["codelength"])
    assert result.p == 0.05
    assert result.z > 3
    assert result.observed < result.null.min()
    assert result.modularity == pytest.approx(partition.modularity)


def test_score_command_reads_partition_file(command):
    status, _, _ = command("detect", "three_cliques", "-o", "partition.csv")
    assert status == 0
    _, stdout, _ = command("score", "three_cliques", "partition.csv")
    assert float(stdout) == pytest.approx(11 / 21)


def test_score_command_reads_node_attribute(command):
    _, stdout, _ = command("score", "karate", "club", "cpm", "--resolution", 0, "--json")
    assert json.loads(stdout) == {"score": "cpm", "value": 78 - 11}


def test_spectral_gap_matches_quotient_graph_eigenvalue():
    graph = make_random_graph(0, 30, 120, weighted=True)
    labels = np.arange(30) % 5
    membership = np.eye(5)[labels]
    quotient = membership.T @ (graph.adjacency.toarray() + np.diag(graph.loops)) @ membership
    expected = 1 - np.sort(np.linalg.eigvals(quotient / quotient.sum(axis=0)).real)[-2]
    assert fd.score(graph, labels, "spectral_gap") == pytest.approx(expected)


def test_spectral_gap_of_disconnected_communities_is_zero():
    assert fd.score([(0, 1), (2, 3)], [0, 1, 2, 2], "spectral_gap") == 0


def test_spectral_gap_of_single_community_is_one():
    assert fd.score([(0, 1), (2, 3)], [0] * 4, "spectral_gap") == 1
