"""Graphs with node features and known groups, for the tests and the benchmarks of the attributed detector."""

from typing import Any, NamedTuple

import numpy as np

import fiedler as fd
from tests.support import load_citation_dataset, make_planted_partition, require_data_file


class AttributedGraph(NamedTuple):
    graph: fd.Graph
    features: Any
    labels: np.ndarray


def make_contextual_block_model(k, community_size, internal_degree, noise_degree, center_norm, dimension=16, seed=0):
    """Return a planted partition whose features are unit Gaussians around a random center for each community.

    Each center is ``center_norm`` from the origin. The degrees are those of `make_planted_partition`.
    """
    graph, labels = make_planted_partition(k, community_size, internal_degree, noise_degree, seed)
    rng = np.random.default_rng([seed, 1])
    centers = rng.standard_normal((k, dimension))
    centers *= center_norm / np.linalg.norm(centers, axis=1, keepdims=True)
    features = centers[labels] + rng.standard_normal((len(labels), dimension))
    return AttributedGraph(graph, features, labels)


def load_attributed_graph(name):
    """Load the public data set ``name``, such as "citation/cora". A node in several circles gets the first of them."""
    directory, _, stem = name.partition("/")
    if directory == "citation":
        dataset = load_citation_dataset(stem)
        return AttributedGraph(dataset.graph, dataset.features, dataset.labels)
    arrays = dict(np.load(require_data_file(f"{name}.npz")))
    if "memberships" in arrays:
        memberships = arrays["memberships"]
        labels = np.where(memberships.any(axis=1), memberships.argmax(axis=1), -1)
    else:
        labels = arrays["labels"]
    sources, targets = arrays["edges"].T
    graph = fd.Graph.from_edges(sources, targets, nodes=range(len(labels)))
    return AttributedGraph(graph, arrays["features"], labels)


def shuffle_features(dataset, seed=0):
    """Return ``dataset`` with its feature rows in random order, so that they keep their clusters but fit no edges."""
    order = np.random.default_rng(seed).permutation(dataset.graph.n_nodes)
    return dataset._replace(features=dataset.features[order])


def rewire_edges(dataset, seed=0):
    """Return ``dataset`` with random edges that keep each node's degree."""
    return dataset._replace(graph=fd.generate("rewiring", graph=dataset.graph, seed=seed))
