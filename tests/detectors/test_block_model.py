"""Block model inference, against planted partitions and graph-tool's description lengths."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import fiedler as fd
from fiedler.kit.communities import rounds
from tests.support import has_same_communities, make_bridged_triangles, make_edgeless_graph, read_real_graph
from tests.verdicts import draw_purchase_graph

PAIRED_BLOCKS = np.eye(8)[np.arange(8) ^ 1]
BLOCK_CYCLE = np.roll(np.eye(5), 1, axis=1)
PLANTED_MODELS = {
    "assortative": {"sizes": [80] * 4, "p_in": 0.15, "p_out": 0.01},
    "disassortative": {"sizes": [400, 300], "p_in": 0.002, "p_out": 0.03},
    "paired": {"sizes": [80] * 8, "probabilities": 0.12 * PAIRED_BLOCKS + 0.002},
    "core_periphery": {"sizes": [60, 400], "probabilities": [[0.6, 0.05], [0.05, 0.003]]},
    "directed_cycle": {"sizes": [80] * 5, "probabilities": 0.08 * BLOCK_CYCLE + 0.002, "directed": True},
}


def infer_blocks(graph, **params):
    return fd.detect(graph, "block_model", **params)


def generate_planted_graph(structure):
    return fd.generate("block_model", seed=0, **PLANTED_MODELS[structure])


@pytest.mark.parametrize(
    ("structure", "corrected"),
    [(name, False) for name in PLANTED_MODELS] + [(name, True) for name in PLANTED_MODELS if name != "core_periphery"],
)
def test_block_model_recovers_planted_blocks(structure, corrected):
    graph = generate_planted_graph(structure)
    partition = infer_blocks(graph, degree_correction=corrected)
    assert partition.n_communities == len(PLANTED_MODELS[structure]["sizes"])
    assert fd.compare(partition, "community").ami > 0.95
    length = fd.score(graph, partition)
    assert partition.details["description_length"] == pytest.approx(length)
    assert length <= fd.score(graph, "community", "description_length", degree_correction=corrected) + 1e-6


@pytest.mark.parametrize("params", [{}, {"structure": "assortative"}, {"nested": True}, {"degree_correction": False}])
@pytest.mark.parametrize("seed", range(4))
def test_block_model_finds_one_block_in_random_graph(params, seed):
    graph = fd.generate("erdos_renyi", n=150 * (seed + 1), m=500 * (seed + 1), directed=seed % 2, seed=seed)
    assert infer_blocks(graph, **params).n_communities == 1


def test_block_model_finds_one_block_with_skewed_degrees():
    scale_free_graph = fd.generate("barabasi_albert", n=600, m=3, seed=0)
    assert infer_blocks(fd.generate("configuration", graph=scale_free_graph, seed=0)).n_communities == 1


@pytest.mark.parametrize(
    ("params", "length"), [({}, 1787.36), ({"structure": "assortative"}, 1764.90), ({"nested": True}, 1782.02)]
)
def test_block_model_matches_graph_tool_length_on_football(params, length):
    partition = infer_blocks(read_real_graph("football.gml"), effort="best", **params)
    assert partition.details["description_length"] < length + 0.01


@pytest.fixture(scope="module")
def clique_ring():
    return fd.as_graph(nx.ring_of_cliques(120, 10))


@pytest.fixture(scope="module")
def nested_partition(clique_ring):
    return infer_blocks(clique_ring, nested=True)


def test_block_model_nested_resolves_cliques_that_flat_merges(clique_ring, nested_partition):
    flat_partition = infer_blocks(clique_ring)
    assert flat_partition.n_communities < 60
    assert has_same_communities(
        nested_partition.communities, [set(range(start, start + 10)) for start in range(0, 1200, 10)]
    )
    assert nested_partition.details["description_length"] < flat_partition.details["description_length"]


def test_block_model_nested_length_matches_score(clique_ring, nested_partition):
    expected = nested_partition.details["description_length"]
    assert fd.score(clique_ring, nested_partition) == pytest.approx(expected, rel=0.01)


def test_block_model_nested_hierarchy_ends_at_result(nested_partition):
    hierarchy = nested_partition.hierarchy
    assert len(hierarchy) > 1
    assert hierarchy[-1].to_dict() == nested_partition.to_dict()
    for level in hierarchy:
        assert all(len(set(level.labels[list(clique)])) == 1 for clique in nested_partition.communities)


@pytest.mark.parametrize("params", [{}, {"nested": True}, {"k": 3}, {"k": 40}, {"probabilities": True}])
@pytest.mark.parametrize(("is_planted", "inferred_counts"), [(False, [2]), (True, [6, 7, 8])])
def test_block_model_separates_bipartite_sets(params, is_planted, inferred_counts):
    graph = draw_purchase_graph(np.random.default_rng(0), is_planted)
    partition = infer_blocks(graph, **params)
    for level in partition.hierarchy or [partition]:
        assert all(len({node.side for node in block}) == 1 for block in level.communities)
    assert partition.n_communities in ([params["k"]] if "k" in params else inferred_counts)
    if partition.probabilities is not None:
        is_source = graph.node_data["side"] == "source"
        has_sources = partition.probabilities[is_source].any(axis=0)
        has_targets = partition.probabilities[~is_source].any(axis=0)
        assert not (has_sources & has_targets).any()


def test_block_model_counts_integer_weights_as_parallel_edges():
    sources, targets = np.triu_indices(40, 1)
    graph = fd.Graph.from_edges(sources, targets, np.where(sources % 2 == targets % 2, 5, 1))
    assert has_same_communities(
        infer_blocks(graph, weight_model="count").communities, [set(range(0, 40, 2)), set(range(1, 40, 2))]
    )
    assert infer_blocks(graph, weight=None).n_communities == 1


@pytest.mark.parametrize("k", [1, 2, 7, 33, 34])
@pytest.mark.parametrize("params", [{}, {"structure": "assortative"}, {"nested": True}])
def test_block_model_returns_k_blocks(k, params):
    assert infer_blocks(fd.sample("karate"), k=k, **params).n_communities == k


@pytest.mark.parametrize("n_nodes", [0, 1, 5])
def test_block_model_puts_isolated_nodes_in_one_block(n_nodes):
    partition = infer_blocks(make_edgeless_graph(n_nodes), nested=True, probabilities=True)
    assert partition.n_communities == min(n_nodes, 1)
    assert partition.probabilities.sum() == n_nodes
    assert len(partition.hierarchy) == 1


@pytest.mark.parametrize("n_nodes", [0, 1, 5])
def test_block_model_splits_isolated_nodes_to_reach_k(n_nodes):
    assert infer_blocks(make_edgeless_graph(n_nodes), k=n_nodes or None).n_communities == n_nodes


def test_block_model_count_rejects_fractional_weight():
    with pytest.raises(fd.UnsupportedError, match=r"0\.5 is not an integer; use weight=None"):
        infer_blocks(make_bridged_triangles(0.5), weight_model="count")


def test_block_model_rejects_k_above_node_count():
    with pytest.raises(fd.ParameterError, match="more than the graph's 6 nodes"):
        infer_blocks(make_bridged_triangles(), k=7)


def test_block_model_rejects_nested_assortative_model():
    with pytest.raises(fd.ParameterError, match='structure="general"'):
        infer_blocks(make_bridged_triangles(), nested=True, structure="assortative")


def test_block_model_rejects_assortative_model_of_bipartite_graph():
    with pytest.raises(fd.UnsupportedError, match=r"g\.project"):
        infer_blocks(draw_purchase_graph(np.random.default_rng(0), True), structure="assortative")


def test_block_model_probabilities_are_calibrated():
    confidences = []
    outcomes = []
    for seed in range(3):
        graph = fd.generate("block_model", sizes=[500, 500], p_in=0.0125, p_out=0.0035, seed=seed)
        probabilities = infer_blocks(graph, k=2, probabilities=True).probabilities
        assert probabilities.sum(axis=1) == pytest.approx(1)
        is_match = probabilities.argmax(axis=1) == graph.node_data["community"]
        confidences.append(probabilities.max(axis=1))
        outcomes.append(is_match if is_match.mean() > 0.5 else ~is_match)
    confidence = np.concatenate(confidences)
    is_correct = np.concatenate(outcomes)
    for lower, upper in ((0.6, 0.8), (0.8, 0.95), (0.95, 1.01)):
        is_in_bin = (lower <= confidence) & (confidence < upper)
        tolerance = 0.02 + 1.5 / math.sqrt(is_in_bin.sum())
        assert is_correct[is_in_bin].mean() == pytest.approx(confidence[is_in_bin].mean(), abs=tolerance)


def test_block_model_probabilities_of_many_blocks_are_sparse_and_aligned():
    partition = infer_blocks(nx.ring_of_cliques(110, 10), nested=True, probabilities=True)
    assert sparse.issparse(partition.probabilities)
    assert np.array_equal(partition.probabilities.argmax(axis=1), partition.codes)


@pytest.mark.parametrize(
    "params", [{"probabilities": True}, {"nested": True}, {"structure": "assortative", "effort": "best"}]
)
def test_block_model_is_independent_of_thread_count(params, monkeypatch):
    monkeypatch.setattr(rounds, "_MIN_PARALLEL_WORK", 4000)
    monkeypatch.setattr(rounds, "_MIN_BLOCK_WORK", 64)
    graph = fd.generate("lfr", n=300, mu=0.4, seed=0)
    expected = fd.Registry(fd.Config(threads=1)).detect(graph, "block_model", **params)
    for n_threads in (2, 5):
        partition = fd.Registry(fd.Config(threads=n_threads)).detect(graph, "block_model", **params)
        assert partition.to_frame().equals(expected.to_frame())
        assert partition.details == expected.details


@pytest.mark.parametrize("corrected", [False, True])
def test_block_model_merges_bipartite_blocks_across_components(corrected):
    stars = fd.as_graph([(leaf, 100 + leaf // 5) for leaf in range(100)]).with_node_data({"side": np.arange(120) < 100})
    with fd.control(timeout=60):
        assert infer_blocks(stars, degree_correction=corrected, k=2).sizes.tolist() == [100, 20]


def test_fit_infers_block_sizes_and_probabilities():
    model = fd.fit(generate_planted_graph("disassortative"), "block_model")
    assert model.sizes == (400, 300)
    assert model.degrees is None
    assert np.allclose(model.probabilities, [[0.002, 0.03], [0.03, 0.002]], atol=0.002)


def test_fit_chooses_degree_correction_for_skewed_degrees():
    degrees = np.tile(np.arange(1, 31), 100)
    graph = fd.generate("block_model", sizes=[1500] * 2, p_in=0.01, p_out=0.001, degrees=degrees, seed=0)
    assert fd.fit(graph, "block_model").degrees is not None


def test_fit_uses_partition_argument():
    graph = generate_planted_graph("disassortative")
    assert fd.fit(graph, "block_model", partition=np.arange(700) < 100).sizes == (600, 100)
    assert fd.fit(fd.sample("karate"), "block_model", partition="club").sizes == (17, 17)
