import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fiedler as fd
from fiedler_plugins.embedders import Node2Vec
from fiedler_plugins.embedders.node2vec.training import WalkSampler
from tests.support import BRIDGED_TRIANGLE_EDGES, make_planted_partition


def sample_walks(graph, start_node, walk_count=1, **params):
    start_nodes = np.full(walk_count, start_node, np.uint32)
    return WalkSampler(graph, Node2Vec(**params)).sample_walks(start_nodes, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("weights", "p", "q", "odds"),
    [(None, 2, 0.5, [1, 2, 4]), ([1, 3, 2, 0.5], 2, 0.5, [1.5, 2, 1]), ([1, 1, 1e-6, 1], 1e6, 1e6, [1, 1, 1])],
)
def test_sample_walks_second_step_has_biased_probabilities(weights, p, q, odds):
    graph = fd.Graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3], weights)
    walks = sample_walks(graph, 0, 60_000, p=p, q=q, walk_length=3)
    next_nodes = walks[walks[:, 1] == 2, 2]
    frequencies = np.bincount(next_nodes)[[0, 1, 3]] / len(next_nodes)
    assert frequencies == pytest.approx(np.divide(odds, sum(odds)), abs=0.012)


def test_sample_walks_stops_at_node_without_outgoing_edges():
    path = fd.as_graph([(0, 1), (1, 2)], directed=True)
    assert sample_walks(path, 0, walk_length=5).tolist() == [[0, 1, 2, -1, -1]]


def test_node2vec_is_finite_with_dangling_or_isolated_nodes():
    directed_path = fd.as_graph([(0, 1), (1, 2)], directed=True)
    graph_with_isolated_node = fd.Graph.from_edges(*zip(*BRIDGED_TRIANGLE_EDGES, strict=True), nodes=range(7))
    for graph in (directed_path, graph_with_isolated_node):
        assert np.isfinite(fd.embed(graph, "node2vec").vectors).all()


def embed_with_threads(graph, thread_count):
    return fd.Registry(fd.Config(threads=thread_count)).embed(graph, "node2vec", dim=24, walks=5).vectors


@pytest.fixture(scope="module")
def planted_embedding():
    graph, labels = make_planted_partition(4, 100, internal_degree=8, noise_degree=3)
    return graph, labels, embed_with_threads(graph, 1)


def test_node2vec_does_not_depend_on_thread_count(planted_embedding):
    graph, _, vectors = planted_embedding
    assert np.array_equal(embed_with_threads(graph, 3), vectors)


def test_node2vec_separates_planted_communities(planted_embedding):
    _, labels, vectors = planted_embedding
    assert LogisticRegression().fit(vectors[::2], labels[::2]).score(vectors[1::2], labels[1::2]) > 0.95
