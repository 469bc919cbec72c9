"""Summarizing, comparing, testing, tracking and reloading partitions, and scoring anomalies."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn import metrics

import fiedler as fd
from fiedler.analysis.significance.null_model import NullModel
from tests.support import (
    BRIDGED_TRIANGLE_EDGES,
    CLIQUE_COMMUNITIES,
    TRIANGLE_COMMUNITIES,
    has_same_communities,
    make_bridged_triangles,
    make_edgeless_graph,
    make_planted_partition,
    make_random_graph,
)

SKLEARN_SCORES = [metrics.normalized_mutual_info_score, metrics.adjusted_mutual_info_score, metrics.adjusted_rand_score]


def test_summary_of_two_triangles_matches_closed_form():
    row = fd.detect(make_bridged_triangles(0.5)).summary(signal=[1, 1, 1, 0, 0, 3]).row(1, named=True)
    assert row.pop("central") == [3, 4, 5]
    expected = {
        "community": 1,
        "size": 3,
        "internal_weight": 3,
        "boundary_weight": 0.5,
        "internal_share": 6 / 7,
        "density": 1,
    }
    assert row == pytest.approx(expected | {"conductance": 1 / 13, "mean_signal": 1, "disagreement": 6**0.5})


def test_summary_matches_networkx():
    graph = make_random_graph(0, 60, 150, weighted=True)
    partition = fd.detect(graph)
    nx_graph = graph.to("networkx")
    for row, members in zip(partition.summary(library="pandas").itertuples(), partition.communities, strict=True):
        subgraph = nx_graph.subgraph(members)
        assert row.internal_weight == pytest.approx(subgraph.size("weight"))
        assert row.density == pytest.approx(nx.density(subgraph))
        expected_conductance = nx.conductance(nx_graph, members, weight="weight") if row.size > 1 else 0
        assert row.conductance == pytest.approx(expected_conductance)
        max_degree = max(degree for _, degree in subgraph.degree(weight="weight"))
        assert subgraph.degree(row.central[0], "weight") == pytest.approx(max_degree)


def test_summary_has_zero_disagreement_for_constant_signal_in_community():
    graph = make_bridged_triangles().with_node_data({"opinion": [0.1, 0.1, 0.1, 9, 9, 9]})
    assert fd.detect(graph).summary("opinion")["disagreement"].to_list() == [0, 0]


def test_summary_of_empty_graph_has_no_rows():
    assert fd.detect(make_edgeless_graph(0)).summary().height == 0


def test_summary_rejects_signal_with_several_columns():
    graph = make_bridged_triangles()
    with pytest.raises(fd.InputError, match="the ids and one more column"):
        fd.detect(graph).summary(fd.embed(graph, dim=2).to_frame())


def test_compare_aligns_nodes_by_id():
    rng = np.random.default_rng(0)
    first_labels, second_labels = rng.integers(4, size=(2, 60))
    shuffled = {str(node): f"c{second_labels[node]}" for node in rng.permutation(60)}
    result = fd.compare(dict(enumerate(first_labels)), shuffled | {"x": "c0"})
    expected = [score(first_labels, second_labels) for score in SKLEARN_SCORES]
    assert (result.nmi, result.ami, result.ari) == pytest.approx(expected)
    assert (result.n_nodes, result.n_unmatched) == (60, 1)


def test_compare_rejects_disjoint_node_sets():
    with pytest.raises(fd.InputError, match="no id is in both"):
        fd.compare({"a": 1}, {"b": 1})


def test_compare_identical_covers_has_unit_nmi_and_no_ari():
    cover = [{0, 1, 2, 3}, {3, 4, 5}, {6, 7, 8, 9}]
    assert fd.compare(cover, cover[::-1]).nmi == pytest.approx(1)
    assert math.isnan(fd.compare(cover, cover).ari)


def test_compare_overlapping_nmi_matches_closed_form():
    grid = np.arange(16).reshape(4, 4)
    rows = [set(row) for row in grid.tolist()]
    columns = [set(column) for column in grid.T.tolist()]
    community_entropy = entropy([1, 3])
    expected = (4 + 4) * community_entropy / 2 / (8 * community_entropy)
    assert fd.compare(rows + columns, rows).nmi == pytest.approx(expected)


@pytest.mark.parametrize("directed", [False, True])
def test_unweighted_null_model_reuses_weights_of_graph(directed):
    graph = make_random_graph(0, 50, 200, directed=directed, weighted=True, loops=True)
    registry = fd.Registry()
    null_graph = NullModel.from_argument("configuration", graph, registry).sample_graph(registry, 1)
    assert np.array_equal(null_graph.unweighted().strengths, graph.unweighted().strengths)
    assert sorted(null_graph.edges().weights) == sorted(graph.edges().weights)
    assert graph.loops.any()
    assert np.array_equal(null_graph.loops, graph.loops)
    assert (null_graph.adjacency * graph.adjacency).nnz < graph.adjacency.nnz / 3


def test_significance_rejects_high_modularity_of_random_graph():
    results = [fd.significance(make_random_graph(seed, 200, 300), runs=19) for seed in range(12)]
    assert min(result.modularity for result in results) > 0.5
    assert sum(result.significant for result in results) <= 2


def test_significance_reruns_detector_of_partition():
    graph, _ = make_planted_partition(3, 50)
    result = fd.significance(graph, fd.detect(graph, "spectral", k=2), runs=19)
    assert (result.p, result.significant, len(result.null)) == (1 / 20, True, 19)
    assert result.z == pytest.approx((result.modularity - result.null.mean()) / result.null.std(ddof=1))
    assert result.null_mean < fd.significance(graph, runs=19).null_mean


def test_significance_rejects_graph_that_cannot_be_rewired():
    result = fd.significance(nx.complete_graph(5), runs=5)
    assert (result.p, result.z) == (1, 0)


def test_consensus_gives_bridge_node_lowest_stability():
    consensus = fd.consensus(nx.barbell_graph(6, 1), runs=30)
    assert consensus.n_communities == 2
    assert consensus.nodes[consensus.stability.argmin()] == 6
    assert consensus.to_frame().columns == ["node", "community", "stability"]


def test_consensus_passes_parameters_to_detector():
    assert has_same_communities(
        fd.consensus(fd.sample("three_cliques"), "spectral", k=3, runs=3).communities, CLIQUE_COMMUNITIES
    )


def test_consensus_is_more_accurate_than_single_runs():
    graph, truth = make_planted_partition(8, 100, internal_degree=5, noise_degree=4)
    single_run_ari = np.mean([fd.compare(fd.detect(graph, "louvain", seed=seed), truth).ari for seed in range(20)])
    assert fd.compare(fd.consensus(graph, "louvain"), truth).ari > single_run_ari + 0.02


def test_track_preserves_ids_along_series():
    second = fd.track([set("abcd"), set("efg"), set("hi")], [set("efgdx"), set("abc"), set("yz")])
    assert second.to_dict() == dict.fromkeys("abc", 0) | dict.fromkeys("defgx", 1) | dict.fromkeys("yz", 3)
    assert second.changes().rows() == [
        (1, "continued", 3, 5, 3 / 5, ["d", "x"], []),
        (0, "continued", 4, 3, 3 / 4, [], ["d"]),
        (3, "new", 0, 2, 0, ["y", "z"], []),
        (2, "ended", 2, 0, 0, [], ["h", "i"]),
    ]
    third = fd.track(second, [set("efg")])
    fourth = fd.track(third, [set("efg"), set("q")])
    assert fourth.to_dict() == {"e": 1, "f": 1, "g": 1, "q": 4}


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "json", "graphml"])
def test_read_partition_round_trips(extension, tmp_path):
    partition = fd.detect([(f"00{source}", f"00{target}") for source, target in BRIDGED_TRIANGLE_EDGES])
    path = tmp_path / f"out.{extension}"
    fd.write(partition, path)
    assert fd.read_partition(path).to_dict() == partition.to_dict()
    assert fd.read_partition(path, graph=partition.graph).modularity == pytest.approx(5 / 14)


def test_read_partition_reads_labels_without_header(saved):
    assert fd.read_partition(saved("0 a\n1 a\n2 a\n3 b\n4 b\n5 b\n")).communities == TRIANGLE_COMMUNITIES


def test_read_partition_reads_cover(saved):
    assert fd.read_partition(saved("node,community\na,0\nb,0\nb,1\nc,\n")).communities == [{"a", "b"}, {"b"}]


def test_read_partition_requires_column_when_ambiguous(saved):
    path = saved("account,region,ring\n07,1,2\n")
    with pytest.raises(fd.FileError, match="column="):
        fd.read_partition(path)
    assert fd.read_partition(path, "ring").to_dict() == {"07": 2}


def test_anomalies_equal_laplacian_times_signal():
    graph = make_random_graph(0, 30, 80, weighted=True, directed=True, loops=True)
    signal = np.random.default_rng(0).random(30)
    result = fd.anomalies(graph, pd.DataFrame({"id": range(30), "f": signal})[::-1])
    assert result.scores == pytest.approx(fd.laplacian(graph) @ signal)
    assert result.top(30) == np.argsort(-result.scores).tolist() == result.to_frame()["node"].to_list()
    assert not fd.anomalies(graph, np.full(30, 0.1)).scores.any()


@pytest.mark.parametrize(
    ("signal", "message"), [({0: 1}, "lacks 5 nodes"), ([1, 2, "x", 4, 5, None], "2 nodes: 2, 5"), ("age", "nodes=")]
)
def test_anomalies_names_nodes_with_invalid_signal(signal, message):
    with pytest.raises(fd.InputError, match=message):
        fd.anomalies(BRIDGED_TRIANGLE_EDGES, signal)


@pytest.mark.parametrize(
    ("node_count", "first_count", "second_count"), [(9, 3, 2), (50, 1, 4), (60, 60, 5), (5000, 3, 40), (900, 400, 300)]
)
def test_compare_matches_scikit_learn(node_count, first_count, second_count):
    rng = np.random.default_rng(node_count)
    first_labels = rng.permutation(node_count) % first_count
    is_copied = rng.random(node_count) < 0.5
    skewed_labels = (second_count * rng.random(node_count) ** 3).astype(int)
    second_labels = np.where(is_copied, first_labels % second_count, skewed_labels)
    result = fd.compare(dict(enumerate(first_labels)), dict(enumerate(second_labels)))
    expected = [score(first_labels, second_labels) for score in SKLEARN_SCORES]
    assert [result.nmi, result.ami, result.ari] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("k", [3, 5])
def test_compare_scores_stored_cover_like_in_memory_cover(k, tmp_path):
    karate = fd.sample("karate")
    cover = fd.detect(karate, "clique_percolation", k=k)
    partition = fd.detect(karate)
    fd.write(cover, tmp_path / "cover.csv")
    assert fd.compare(tmp_path / "cover.csv", partition).nmi == pytest.approx(fd.compare(cover, partition).nmi)


def test_modularity_accepts_label_table():
    assert fd.modularity(make_bridged_triangles(), fd.detect(make_bridged_triangles()).to_frame()) == pytest.approx(
        5 / 14
    )


@pytest.mark.parametrize("count", [0, 1, 7, 30, 99])
def test_anomalies_top_is_prefix_of_ranking_with_ties(count):
    result = fd.anomalies(make_random_graph(0, 30, 40), np.arange(30) % 2)
    assert result.top(count) == list(result.to_dict())[:count]


def test_read_partition_does_not_use_id_column_as_labels(saved):
    table = saved("label,group\na,x\nb,x\nc,y\n")
    assert fd.read_partition(table, graph=[("a", "b"), ("b", "c")]).communities == [{"a", "b"}, {"c"}]
