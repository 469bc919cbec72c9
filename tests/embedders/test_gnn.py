from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import fiedler as fd
from fiedler_plugins.embedders import GNNModel
from tests.support import load_citation_dataset, make_edgeless_graph, make_random_graph, to_dense_adjacency

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: x.clip(0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def create_random_model(widths, activation="relu", seed=0):
    rng = np.random.default_rng(seed)
    shapes = [(output_width, input_width) for input_width, output_width in pairwise(widths)]
    neighbor_weights = [rng.normal(size=shape) for shape in shapes]
    self_weights = [rng.normal(size=shape) for shape in shapes]
    return GNNModel(neighbor_weights, self_weights, activation)


def apply_dense_formula(matrix, features, model):
    mean_operator = matrix / np.where(matrix.sum(1) > 0, matrix.sum(1), 1)[:, None]
    for neighbor_weights, self_weights in zip(model.neighbor_weights, model.self_weights, strict=True):
        features = ACTIVATIONS[model.activation](
            mean_operator @ features @ neighbor_weights.T + features @ self_weights.T
        )
    return features


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("matrix_type", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_gnn_matches_dense_formula(activation, matrix_type):
    graph = make_random_graph(0, 30, 35, weighted=True, loops=True)
    model = create_random_model([5, 9, 3], activation)
    features = np.random.default_rng(1).normal(size=(30, 5))
    assert np.allclose(
        fd.embed(graph, features=matrix_type(features), model=model).vectors,
        apply_dense_formula(to_dense_adjacency(graph), features, model),
    )


@pytest.mark.parametrize("neighbors", ["both", "in", "out"])
def test_gnn_neighbors_selects_edge_direction(neighbors):
    graph = make_random_graph(0, 20, 60, directed=True, loops=True)
    model = create_random_model([20, 4])
    matrix = {
        "both": to_dense_adjacency(graph) + to_dense_adjacency(graph).T,
        "in": to_dense_adjacency(graph).T,
        "out": to_dense_adjacency(graph),
    }[neighbors]
    embedding = fd.embed(graph, features=np.eye(20), model=model, neighbors=neighbors)
    assert np.allclose(embedding.vectors, apply_dense_formula(matrix, np.eye(20), model))


@pytest.mark.parametrize("activation", ["identity", "relu"])
def test_gnn_closed_form_weights_match_dense_formula(activation):
    graph = make_random_graph(0, 40, 80)
    features = np.random.default_rng(1).normal(size=(40, 12))
    embedding = fd.embed(graph, features=features, dim=7, layers=3, activation=activation)
    assert embedding.vectors.shape == (40, 7)
    assert np.allclose(embedding.vectors, apply_dense_formula(to_dense_adjacency(graph), features, embedding.model))


@pytest.mark.parametrize("feature_count", [None, 6, 900])
@pytest.mark.parametrize("reuse_model", [False, True])
def test_gnn_is_permutation_equivariant(feature_count, reuse_model):
    rng = np.random.default_rng(0)
    graph = make_random_graph(0, 60, 150, weighted=True).to("networkx")
    features = None if feature_count is None else dict(enumerate(rng.normal(size=(60, feature_count))))
    shuffled = nx.Graph()
    order = rng.permutation(60).tolist()
    shuffled.add_nodes_from(order)
    shuffled.add_edges_from(graph.edges(data=True))
    original = fd.embed(graph, "gnn", features=features, dim=8)
    permuted = fd.embed(shuffled, "gnn", features=features, dim=8, model=original.model if reuse_model else None)
    assert np.allclose(permuted.vectors, original.vectors[order], atol=1e-8)
    assert np.allclose(permuted.vectors.mean(0), original.vectors.mean(0), atol=1e-8)


def test_gnn_is_permutation_equivariant_with_tied_singular_values():
    features = dict(enumerate(np.eye(12)))
    ring = nx.cycle_graph(12)
    original = fd.embed(ring, features=features, dim=4).to_dict()
    permuted = fd.embed(nx.Graph(list(ring.edges)[::-1]), features=features, dim=4).to_dict()
    assert all(np.allclose(original[node], permuted[node]) for node in ring)


def test_gnn_model_embeds_unseen_graph():
    fitted = fd.embed(fd.sample("karate"), "gnn", dim=8)
    union = nx.disjoint_union(nx.path_graph(5), fd.sample("karate").to("networkx"))
    assert np.allclose(fitted.model.embed(union).vectors[5:], fitted.vectors)


@pytest.mark.parametrize("n", [0, 1, 3])
def test_gnn_embeds_graph_without_edges(n):
    vectors = fd.embed(make_edgeless_graph(n), "gnn").vectors
    assert vectors.shape == (n, 64)
    assert np.isfinite(vectors).all()


def test_gnn_matches_features_by_node_id(saved):
    edges = [("b", "a"), ("a", "c")]
    model = create_random_model([2, 3])
    expected = apply_dense_formula(to_dense_adjacency(fd.as_graph(edges)), np.array([[1, 2], [3, 4], [5, 6]]), model)
    frame = pd.DataFrame({"x": [5, 1, 3, 0], "y": [6, 2, 4, 0]}, index=["c", "a", "b", "unused"])
    for features in ({"c": [5, 6], "a": [1, 2], "b": [3, 4]}, frame, saved("x,id,y\n5,c,6\n1,a,2\n3,b,4\n")):
        assert np.allclose(fd.embed(edges, features=features, model=model).vectors, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": {"a": [1], "b": [2]}}, "lacks 1 node: 'c'"),
        ({"features": np.eye(3)}, "keyed by node id"),
        ({"features": {"a": [1], "b": [np.nan], "c": [1]}}, "node 'b'"),
        ({"features": {"a": [1], "b": [1, 2], "c": [1]}}, "one length"),
        ({"features": dict.fromkeys("abc", (1,)), "model": create_random_model([2, 3])}, "takes 2 features"),
        ({"model": create_random_model([2, 3])}, "features="),
        ({"model": create_random_model([2, 3]), "dim": 5}, "the model has 3"),
        ({"method": "spectral", "features": {}}, "spectral takes no features; use gnn"),
    ],
)
def test_gnn_rejects_incompatible_inputs(options, message):
    with pytest.raises(fd.InputError, match=message):
        fd.embed([("b", "a"), ("a", "c")], **options)


def test_gnn_model_rejects_mismatched_layer_shapes():
    with pytest.raises(fd.ParameterError, match=r"\(outputs, inputs\)"):
        GNNModel([np.ones((3, 2))] * 2, [np.ones((3, 2))] * 2)


@pytest.mark.parametrize(("name", "min_accuracy"), [("cora", 0.79), ("citeseer", 0.68)])
@pytest.mark.parametrize("postprocess", [np.asarray, normalize])
def test_gnn_closed_form_reaches_accuracy_on_citation_graphs(name, min_accuracy, postprocess):
    dataset = load_citation_dataset(name)
    vectors = postprocess(fd.embed(dataset.graph, features=dataset.features).vectors)
    classifier = LogisticRegression(max_iter=1000).fit(vectors[dataset.train], dataset.labels[dataset.train])
    assert classifier.score(vectors[dataset.test], dataset.labels[dataset.test]) >= min_accuracy


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 0, 1, 1] + [-1] * 30, 'minus_one="unknown"'),
        ([0.0, 0.0, 1.0, 1.0] + [-1.0] * 30, 'minus_one="unknown"'),
        (["a", "a", "b", "b"] + [-1] * 30, 'minus_one="unknown"'),
        (np.linspace(0, 1, 30).tolist() + [None] * 4, "30 different numbers.*measurement"),
        ([0.1, 0.7, 2.5, 3.1] + [None] * 30, "measurement"),
        (list(range(18, 52)), "measurement"),
    ],
)
def test_gnn_rejects_ambiguous_or_continuous_labels(labels, message):
    with pytest.raises(fd.InputError, match=message):
        fd.embed(fd.sample("karate"), labels=labels)
