"""Link prediction on held-out edges, and nearest-neighbor link suggestions."""

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.support import load_citation_dataset, make_planted_partition, make_random_graph, to_edge_dict


def get_pairs(result, *, linked):
    """Return the held-out edges of ``result`` if ``linked``, and otherwise its sampled non-edges."""
    table = result.to_frame()
    return [frozenset(pair) for pair in table.filter(table["linked"] == linked).select("source", "target").rows()]


def compute_auc(result, score_pair):
    """Compute by brute force the AUC of ``score_pair(source, target)`` on the test pairs of ``result``."""
    edge_scores = np.round([score_pair(*pair) for pair in get_pairs(result, linked=True)], 9)
    non_edge_scores = np.round([score_pair(*pair) for pair in get_pairs(result, linked=False)], 9)
    return (np.sign(edge_scores[:, None] - non_edge_scores).mean() + 1) / 2


@pytest.fixture(scope="module")
def prediction():
    return fd.link_prediction(fd.sample("les_miserables"), holdout=0.2)


@pytest.mark.parametrize(("method", "params"), [("spectral", {}), ("gnn", {}), ("node2vec", {"dim": 16, "walks": 2})])
def test_link_prediction_has_auc_of_one_half_on_random_graph(method, params):
    sources, targets, _ = make_random_graph(0, 1500, 6000).edges()
    reciprocal_graph = fd.Graph.from_edges(np.r_[sources, targets], np.r_[targets, sources], directed=True)
    result = fd.link_prediction(reciprocal_graph, method, 0.25, **params)
    assert [result.auc, result.average_precision, result.baseline_auc] == pytest.approx([0.5] * 3, abs=0.035)


def test_link_prediction_splits_edges_by_holdout(prediction):
    edges = to_edge_dict(fd.sample("les_miserables"))
    held_out = get_pairs(prediction, linked=True)
    non_edges = get_pairs(prediction, linked=False)
    assert len(set(held_out)) == len(set(non_edges) - set(edges)) == prediction.n_held_out == round(0.2 * 254)
    assert to_edge_dict(prediction.embedding.graph) == {pair: edges[pair] for pair in edges.keys() - held_out}


def test_link_prediction_split_is_independent_of_method(prediction):
    gnn_prediction = fd.link_prediction(fd.sample("les_miserables"), "gnn", 0.2)
    assert get_pairs(prediction, linked=True) == get_pairs(gnn_prediction, linked=True)


def test_link_prediction_baseline_matches_networkx_adamic_adar(prediction):
    training_graph = prediction.embedding.graph.to("networkx")
    expected = compute_auc(prediction, lambda *pair: next(nx.adamic_adar_index(training_graph, [pair]))[2])
    assert prediction.baseline_auc == pytest.approx(expected)


def test_link_prediction_auc_matches_cosine_similarity(prediction):
    vectors = prediction.embedding.to_dict()
    unit_vectors = {node: vector / (np.linalg.norm(vector) or 1) for node, vector in vectors.items()}
    expected = compute_auc(prediction, lambda source, target: unit_vectors[source] @ unit_vectors[target])
    assert prediction.auc == pytest.approx(expected, abs=1e-3)


def test_link_prediction_has_high_auc_on_planted_partition():
    assert fd.link_prediction(make_planted_partition(10, 60, noise_degree=0)[0], dim=9).auc > 0.9


def test_link_prediction_samples_non_edges_across_bipartite_sets():
    rng = np.random.default_rng(0)
    result = fd.link_prediction(fd.Graph.from_edges(rng.integers(50, size=400), rng.integers(50, 90, size=400)))
    assert all(min(pair) < 50 <= max(pair) for pair in get_pairs(result, linked=False))
    assert np.isnan(result.baseline_auc)
    assert "Adamic" not in result.verdict


def test_nearest_unlinked_returns_nodes_of_opposite_bipartite_set():
    rng = np.random.default_rng(0)
    graph = fd.Graph.from_edges(rng.integers(50, size=400), rng.integers(50, 90, size=400), nodes=range(90))
    vectors = rng.standard_normal((90, 4))
    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    in_first_set = np.arange(90) < 50
    is_candidate = (in_first_set[:, None] != in_first_set) & (graph.adjacency.toarray() == 0)
    similarities = np.where(is_candidate, unit_vectors @ unit_vectors.T, -2)
    query_nodes = [70, 3, 51]
    expected = np.argsort(-similarities, axis=1)[query_nodes, :3]
    neighbors = fd.Embedding(graph, vectors).nearest(query_nodes, 3, unlinked=True)
    assert neighbors["neighbor"].to_list() == expected.ravel().tolist()


def test_nearest_rejects_zero_vector():
    with pytest.raises(fd.InputError, match="nothing is nearest to 'b'"):
        fd.Embedding(fd.as_graph([("a", "b"), ("b", "c")]), [[1.0], [0], [2]]).nearest(["a", "b"])


def test_link_prediction_rejects_features_that_leak_held_out_edges():
    graph = fd.sample("karate")
    with pytest.raises(fd.InputError, match="leak the held-out edges"):
        fd.link_prediction(graph, features=fd.embed(graph))


def test_link_prediction_rejects_complete_graph():
    with pytest.raises(fd.UnsupportedError, match="only 0"):
        fd.link_prediction(nx.complete_graph(6))


def test_link_prediction_rejects_holdout_above_one():
    with pytest.raises(fd.ParameterError, match="between 0 and 1"):
        fd.link_prediction(fd.sample("karate"), holdout=10)


def test_link_prediction_with_gnn_has_high_auc_on_cora():
    cora = load_citation_dataset("cora")
    assert fd.link_prediction(cora.graph, "gnn", features=cora.features).auc >= 0.93
