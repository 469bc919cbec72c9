import json

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

import fiedler as fd
from tests.attributed_graphs import load_attributed_graph, make_contextual_block_model, rewire_edges, shuffle_features
from tests.support import TRIANGLE_COMMUNITIES, has_same_communities, make_bridged_triangles, make_edgeless_graph

BOTH_WEAK = make_contextual_block_model(4, 200, 3, 4, center_norm=1.5)
WEAK_EDGES = make_contextual_block_model(4, 200, 2, 6, center_norm=3)
WEAK_FEATURES = make_contextual_block_model(4, 200, 7, 2, center_norm=1)
BOTH_STRONG = make_contextual_block_model(3, 60, 10, 1, center_norm=6)
K_GIVEN_OR_INFERRED = pytest.mark.parametrize("k", [4, None])


def detect_attributed(dataset, **params):
    return fd.detect(dataset.graph, "attributed", features=dataset.features, **params)


def compute_nmi(dataset, partition):
    return normalized_mutual_info_score(dataset.labels, partition.labels)


def compute_kmeans_nmi(dataset):
    labels = KMeans(dataset.labels.max() + 1, n_init=10, random_state=0).fit_predict(dataset.features)
    return normalized_mutual_info_score(dataset.labels, labels)


def compute_best_single_source_nmi(dataset):
    spectral = fd.detect(dataset.graph, "spectral", k=int(dataset.labels.max()) + 1)
    leiden = fd.detect(dataset.graph, "leiden")
    return max(compute_kmeans_nmi(dataset), compute_nmi(dataset, spectral), compute_nmi(dataset, leiden))


def make_mixed_table(dataset):
    """Return a table with an informative text column, and irrelevant columns of very different scales."""
    rng = np.random.default_rng(0)
    node_count = len(dataset.labels)
    categories = np.where(rng.random(node_count) < 0.7, dataset.labels, rng.integers(4, size=node_count))
    columns = {
        "id": np.arange(node_count),
        "city": np.array(["Lima", "Oslo", "Pune", "Rome"])[categories],
        "income": rng.lognormal(10, 1, node_count),
        "is_member": rng.random(node_count) < 0.5,
    }
    return pl.DataFrame(columns)


@K_GIVEN_OR_INFERRED
def test_attributed_beats_each_weak_source_alone(k):
    nmi = compute_nmi(BOTH_WEAK, detect_attributed(BOTH_WEAK, k=k))
    assert nmi > compute_best_single_source_nmi(BOTH_WEAK) + 0.1


@K_GIVEN_OR_INFERRED
@pytest.mark.parametrize("dataset", [WEAK_EDGES, WEAK_FEATURES], ids=["weak edges", "weak features"])
def test_attributed_matches_the_stronger_source(dataset, k):
    assert compute_nmi(dataset, detect_attributed(dataset, k=k)) > compute_best_single_source_nmi(dataset) - 0.01


@pytest.mark.parametrize("dataset", [WEAK_EDGES, WEAK_FEATURES, BOTH_STRONG])
def test_attributed_infers_the_planted_k_if_one_source_is_strong(dataset):
    assert detect_attributed(dataset).details["k"] == dataset.labels.max() + 1


def test_attributed_keeps_communities_that_share_a_feature_value_apart():
    dataset = make_contextual_block_model(12, 50, 10, 3, center_norm=0)
    partition = fd.detect(dataset.graph, "attributed", features=dataset.labels % 2)
    assert compute_nmi(dataset, partition) > 0.98


def test_attributed_infers_many_communities_from_weak_edges_and_strong_features():
    dataset = make_contextual_block_model(12, 150, 1, 9, center_norm=5)
    assert compute_nmi(dataset, detect_attributed(dataset)) > compute_kmeans_nmi(dataset) - 0.02


def test_attributed_keeps_edges_whose_two_faint_communities_leiden_overfits():
    dataset = make_contextual_block_model(2, 500, 6, 4, center_norm=0)
    spectral = fd.detect(dataset.graph, "spectral", k=2)
    assert compute_nmi(dataset, detect_attributed(dataset, k=2)) > compute_nmi(dataset, spectral) - 0.02


def test_attributed_reports_a_higher_weight_for_the_stronger_source():
    assert detect_attributed(WEAK_EDGES, k=4).details["feature_weight"] > 0.6
    assert detect_attributed(WEAK_FEATURES, k=4).details["edge_weight"] > 0.6


def test_attributed_equals_leiden_with_shuffled_features():
    partition = detect_attributed(shuffle_features(BOTH_STRONG))
    assert partition.details["feature_weight"] == 0
    assert np.array_equal(partition.labels, fd.detect(BOTH_STRONG.graph, "leiden").labels)


def test_attributed_matches_spectral_with_shuffled_features_and_k():
    spectral = fd.detect(WEAK_FEATURES.graph, "spectral", k=4)
    partition = detect_attributed(shuffle_features(WEAK_FEATURES), k=4)
    assert compute_nmi(WEAK_FEATURES, partition) > compute_nmi(WEAK_FEATURES, spectral) - 0.02


@K_GIVEN_OR_INFERRED
def test_attributed_matches_kmeans_with_random_edges(k):
    partition = detect_attributed(rewire_edges(WEAK_EDGES), k=k)
    assert partition.details["edge_weight"] == 0
    assert compute_nmi(WEAK_EDGES, partition) > compute_kmeans_nmi(WEAK_EDGES) - 0.02


def test_attributed_clusters_the_features_of_an_edgeless_graph():
    dataset = BOTH_STRONG._replace(graph=make_edgeless_graph(len(BOTH_STRONG.labels)))
    assert compute_nmi(dataset, detect_attributed(dataset)) == pytest.approx(1)


def test_attributed_assigns_isolated_nodes_by_their_features():
    sources, targets, _ = BOTH_STRONG.graph.edges()
    graph = BOTH_STRONG.graph.filter_edges((sources % 10 > 0) & (targets % 10 > 0), keep_nodes=True)
    assert compute_nmi(BOTH_STRONG, detect_attributed(BOTH_STRONG._replace(graph=graph))) == pytest.approx(1)


@pytest.mark.parametrize("k", [2, None])
def test_attributed_splits_a_graph_too_small_for_the_tests(k):
    partition = fd.detect(make_bridged_triangles(), "attributed", features=list("aaabbb"), k=k)
    assert has_same_communities(partition.communities, TRIANGLE_COMMUNITIES)


def test_attributed_discards_random_features_of_a_small_graph():
    graph = fd.sample("karate")
    partition = fd.detect(graph, "attributed", features=np.random.default_rng(0).random((34, 5)))
    assert np.array_equal(partition.labels, fd.detect(graph, "leiden").labels)


def test_attributed_finds_no_homophily_in_a_star():
    star = [(0, leaf) for leaf in range(1, len(BOTH_STRONG.labels))]
    assert fd.detect(star, "attributed", features=BOTH_STRONG.features).details["homophily_z_score"] < 0


def test_attributed_uses_the_edges_if_the_features_are_constant():
    partition = fd.detect(make_bridged_triangles(), "attributed", features=np.ones((6, 3)))
    assert has_same_communities(partition.communities, TRIANGLE_COMMUNITIES)


def test_attributed_finds_communities_that_show_only_in_the_weights():
    dataset = make_contextual_block_model(4, 100, 0, 30, center_norm=1)
    sources, targets, _ = dataset.graph.edges()
    weights = np.where(dataset.labels[sources] == dataset.labels[targets], 5.0, 1.0)
    dataset = dataset._replace(graph=fd.Graph.from_edges(sources, targets, weights))
    assert compute_nmi(dataset, detect_attributed(dataset, k=4)) > 0.95


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_attributed_is_invariant_to_the_scale_of_weights_and_features(scale):
    sources, targets, _ = BOTH_STRONG.graph.edges()
    graph = fd.Graph.from_edges(sources, targets, np.full(len(sources), scale))
    partition = fd.detect(graph, "attributed", features=scale * BOTH_STRONG.features)
    assert np.array_equal(partition.labels, detect_attributed(BOTH_STRONG).labels)


def test_attributed_symmetrizes_a_directed_graph():
    sources, targets, _ = BOTH_WEAK.graph.edges()
    graph = fd.Graph.from_edges(sources, targets, nodes=BOTH_WEAK.graph.nodes, directed=True)
    partition = detect_attributed(BOTH_WEAK._replace(graph=graph), k=4)
    assert np.array_equal(partition.labels, detect_attributed(BOTH_WEAK, k=4).labels)


def test_attributed_gives_the_same_result_for_sparse_and_dense_features():
    counts = np.maximum(np.round(BOTH_WEAK.features) - 1, 0)
    dense_result = detect_attributed(BOTH_WEAK._replace(features=counts), k=4)
    sparse_result = detect_attributed(BOTH_WEAK._replace(features=sparse.csr_array(counts)), k=4)
    assert np.array_equal(dense_result.labels, sparse_result.labels)


def test_attributed_ignores_irrelevant_columns_of_a_mixed_table():
    table = make_mixed_table(BOTH_WEAK)
    all_columns = fd.detect(BOTH_WEAK.graph, "attributed", features=table, k=4)
    informative_column = fd.detect(BOTH_WEAK.graph, "attributed", features=table.select("id", "city"), k=4)
    assert compute_nmi(BOTH_WEAK, all_columns) > compute_nmi(BOTH_WEAK, informative_column) - 0.03


def test_attributed_accepts_node_attributes_by_name():
    table = make_mixed_table(BOTH_WEAK)
    graph = BOTH_WEAK.graph.with_node_data(table.drop("id").to_dict(as_series=False))
    by_name = fd.detect(graph, "attributed", features=["city", "income", "is_member"], k=4)
    assert np.array_equal(by_name.labels, fd.detect(graph, "attributed", features=table, k=4).labels)


@pytest.mark.parametrize("k", [1, 2, 7, 60, 180])
def test_attributed_returns_exactly_k_communities(k):
    assert detect_attributed(BOTH_STRONG, k=k).n_communities == k


def test_attributed_infers_at_most_max_k_communities():
    assert detect_attributed(WEAK_FEATURES, max_k=3).n_communities <= 3


def test_attributed_is_independent_of_the_thread_count():
    dataset = make_contextual_block_model(4, 2000, 6, 4, center_norm=2, dimension=48)
    registries = [fd.Registry(fd.Config(threads=threads)) for threads in (1, 3)]
    serial, parallel = (detect_attributed(dataset, k=4, registry=registry) for registry in registries)
    assert np.array_equal(serial.labels, parallel.labels)
    assert serial.details == parallel.details


def test_attributed_rejects_k_above_the_node_count():
    with pytest.raises(fd.ParameterError, match=r"k=181 .* 180"):
        detect_attributed(BOTH_STRONG, k=181)


def test_attributed_requires_features():
    with pytest.raises(fd.ParameterError, match="needs features="):
        fd.detect(BOTH_STRONG.graph, "attributed")


def test_attributed_respects_the_memory_limit():
    with pytest.raises(fd.LimitError, match="lower k"):
        detect_attributed(BOTH_WEAK, k=400, registry=fd.Registry(fd.Config(limits={"memory": 5_000_000})))


def test_sweep_passes_features_to_attributed():
    sweep = fd.sweep(BOTH_STRONG.graph, "attributed", {"k": [2, 3, 5]}, features=BOTH_STRONG.features)
    assert sweep.best.n_communities == 3


def test_consensus_passes_features_to_attributed():
    consensus = fd.consensus(BOTH_STRONG.graph, "attributed", features=BOTH_STRONG.features, runs=3)
    assert compute_nmi(BOTH_STRONG, consensus) == pytest.approx(1)


def test_significance_reruns_attributed_with_its_features():
    assert fd.significance(BOTH_STRONG.graph, detect_attributed(BOTH_STRONG, k=3), runs=19).significant


def test_subdivide_splits_an_attributed_result_by_a_node_attribute():
    graph = BOTH_STRONG.graph.with_node_data({"group": [f"group {label}" for label in BOTH_STRONG.labels]})
    leaves = fd.subdivide(fd.detect(graph, "attributed", features="group"), 30)[-1]
    assert max(map(len, leaves.communities)) <= 30


def test_subdivide_slices_a_feature_matrix_for_each_community():
    partition = detect_attributed(BOTH_STRONG, k=1)
    subdivision = fd.subdivide(partition, 60, features=BOTH_STRONG.features, k=3)
    assert compute_nmi(BOTH_STRONG, subdivision[-1]) == pytest.approx(1)
    assert subdivision.details["forced"] == 0


def test_detect_command_runs_attributed_on_a_feature_file(command):
    fd.write(BOTH_WEAK.graph, "graph.graphml")
    table = make_mixed_table(BOTH_WEAK)
    table.write_csv("features.csv")
    _, output, _ = command("detect", "graph.graphml", "-m", "attributed", "--features", "features.csv", "--json")
    expected = fd.detect(BOTH_WEAK.graph, "attributed", features=table)
    assert json.loads(output)["details"] == pytest.approx(dict(expected.details))


@pytest.mark.parametrize(("name", "baseline_nmi"), [("citation/cora", 0.552), ("citation/citeseer", 0.428)])
def test_attributed_beats_the_best_baseline_on_citation_graphs(name, baseline_nmi):
    dataset = load_attributed_graph(name)
    assert compute_nmi(dataset, detect_attributed(dataset)) > baseline_nmi
