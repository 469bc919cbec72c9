"""Test graphs with known communities, and reference implementations that are independent of fiedler's kernels."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import fiedler as fd

ROOT = Path(__file__).resolve().parents[1]
DATA_DIRECTORY = Path(os.environ.get("FIEDLER_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()

# Two triangles joined by a bridge, which is the last edge. Splitting at the bridge gives modularity 5/14.
BRIDGED_TRIANGLE_EDGES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5), (2, 3)]
TRIANGLE_COMMUNITIES = [{0, 1, 2}, {3, 4, 5}]
# Two directed 3-cycles, with three arcs from the first to the second.
DIRECTED_CYCLE_EDGES = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)]
# The communities of the sample graph "three_cliques".
CLIQUE_COMMUNITIES = [{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}]


def require_data_file(name):
    """Return the path of the public data file ``name``, or skip the test if it does not exist."""
    path = DATA_DIRECTORY / name
    if not path.exists():
        pytest.skip("the public data sets are absent; set FIEDLER_TEST_DATA to their directory")
    return path


def read_real_graph(name, **options):
    """Read the public graph file ``name``, passing ``options`` to ``fd.read``."""
    return fd.read(require_data_file(f"graphs/{name}"), **options)


def load_citation_dataset(name):
    """Load the citation data set ``name``: its graph, features (or None), labels and train/val/test split."""
    arrays = dict(np.load(require_data_file(f"citation/{name}.npz")))
    edges = arrays["edges"].reshape(-1, 2)
    graph = fd.Graph.from_edges(edges[:, 0], edges[:, 1], nodes=range(len(arrays["labels"])))
    features = None
    if "features_data" in arrays:
        csr_arrays = (arrays["features_data"], arrays["features_indices"], arrays["features_indptr"])
        features = sparse.csr_array(csr_arrays, shape=arrays["features_shape"], dtype=np.float32)
    labels_and_split = {key: arrays[key] for key in ("labels", "train", "val", "test")}
    return SimpleNamespace(graph=graph, features=features, **labels_and_split)


def make_bridged_triangles(bridge_weight=None, scale=1):
    """Return two triangles joined by a bridge, unweighted by default.

    Triangle edges have weight ``scale``, and the bridge has weight ``scale * bridge_weight``.
    """
    if bridge_weight is None:
        if scale == 1:
            return fd.as_graph(BRIDGED_TRIANGLE_EDGES)
        bridge_weight = 1
    weights = [scale] * 6 + [scale * bridge_weight]
    return fd.as_graph([(*edge, weight) for edge, weight in zip(BRIDGED_TRIANGLE_EDGES, weights, strict=True)])


def make_edgeless_graph(n):
    """Return a graph with ``n`` nodes and no edges."""
    return fd.Graph.from_edges([], [], nodes=range(n))


def make_random_graph(seed, n=12, m=25, *, directed=False, weighted=False, loops=False):
    """Return a graph on ``n`` nodes from ``m`` uniform random node pairs, dropping self-loops unless ``loops``."""
    rng = np.random.default_rng(seed)
    endpoints = rng.integers(n, size=(m, 2))
    if not loops:
        endpoints = endpoints[endpoints[:, 0] != endpoints[:, 1]]
    weights = None
    if weighted:
        weights = rng.uniform(0.5, 5, len(endpoints))
    return fd.Graph.from_edges(endpoints[:, 0], endpoints[:, 1], weights, nodes=range(n), directed=directed)


def make_planted_partition(community_count, community_size, internal_degree=12, noise_degree=2, seed=0):
    """Return a planted-partition graph and its ground-truth labels.

    ``internal_degree`` is the mean degree from edges drawn within a community, and ``noise_degree`` is the mean
    degree from edges drawn uniformly over all nodes.
    """
    rng = np.random.default_rng(seed)
    node_count = community_count * community_size
    internal_sources = rng.integers(node_count, size=node_count * internal_degree // 2)
    community_offsets = internal_sources // community_size * community_size
    internal_targets = community_offsets + rng.integers(community_size, size=len(internal_sources))
    noise_sources, noise_targets = rng.integers(node_count, size=(2, node_count * noise_degree // 2))
    sources = np.concatenate([internal_sources, noise_sources])
    targets = np.concatenate([internal_targets, noise_targets])
    graph = fd.Graph.from_edges(sources, targets, nodes=range(node_count))
    labels = np.arange(node_count) // community_size
    return graph.without_loops(), labels


def make_gaussian_clusters(cluster_count, cluster_size, dimension=5, center_norm=10, seed=0):
    """Return points in unit Gaussian clusters, and their labels.

    Cluster i is centred on axis i, at distance ``center_norm`` from the origin. The points have
    ``max(dimension, cluster_count)`` columns.
    """
    point_count = cluster_count * cluster_size
    column_count = max(dimension, cluster_count)
    labels = np.arange(point_count) // cluster_size
    centers = center_norm * np.eye(cluster_count, column_count)
    noise = np.random.default_rng(seed).standard_normal((point_count, column_count))
    return noise + centers[labels], labels


def to_dense_adjacency(graph):
    """Return the dense adjacency matrix of ``graph``, in which an undirected self-loop counts twice."""
    matrix = graph.adjacency.toarray()
    if graph.directed:
        return matrix
    return matrix + np.diag(matrix.diagonal())


def compute_dense_modularity(graph, labels, resolution=1):
    """Compute the modularity of ``labels`` from its definition, on the dense adjacency matrix of ``graph``."""
    matrix = to_dense_adjacency(graph)
    labels = np.asarray(labels)
    total_weight = matrix.sum()
    expected_weights = np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) / total_weight
    is_same_community = labels[:, None] == labels
    return np.where(is_same_community, matrix - resolution * expected_weights, 0).sum() / total_weight


def enumerate_partitions(n):
    """Return every partition of ``n`` nodes, each as a list of labels numbered by first occurrence."""
    partitions = [[0]]
    for _ in range(n - 1):
        partitions = [[*labels, label] for labels in partitions for label in range(max(labels) + 2)]
    return partitions


def has_same_communities(actual, expected):
    """Return whether ``actual`` and ``expected`` contain the same node sets, in any order."""
    return set(map(frozenset, actual)) == set(map(frozenset, expected))


def to_edge_dict(graph, key=lambda node: node):
    """Map each edge of ``graph`` to its weight, after applying ``key`` to the node ids.

    A directed edge is a tuple of its endpoints, and an undirected edge is a frozenset.
    """
    edges = graph.edges()
    sources, targets, _ = edges
    pairs = zip(map(key, graph.nodes[sources]), map(key, graph.nodes[targets]), strict=True)
    edge_type = tuple if graph.directed else frozenset
    return dict(zip(map(edge_type, pairs), edges.weights_or_ones().tolist(), strict=True))


def to_ordered_edge_dict(graph):
    """Map each edge of ``graph``, as a tuple, to its weight. The endpoints of an undirected edge are sorted."""
    weights = to_edge_dict(graph)
    if graph.directed:
        return weights
    return {(min(edge), max(edge)): weight for edge, weight in weights.items()}


def get_graph_signature(graph, key=lambda node: node):
    """Return the node set, directedness and edge weights of ``graph``, for comparing graphs for equality."""
    return set(map(key, graph.nodes)), graph.directed, to_edge_dict(graph, key)


def make_plugin(**hooks):
    """Return a plugin whose hooks return the lists in ``hooks``, such as ``detectors=[...]``."""
    return SimpleNamespace(**{f"fiedler_{name}": _make_hook(records) for name, records in hooks.items()})


def _make_hook(records):
    return fd.hookimpl(lambda: records)


def run_python(code, *, env=None, timeout=240, **options):
    """Run ``code`` in a new interpreter with the extra variables ``env``, and return its standard output."""
    extra_variables = {name: str(value) for name, value in (env or {}).items()}
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | extra_variables,
        **options,
    )
    assert process.returncode == 0, (process.returncode, process.stdout, process.stderr)
    return process.stdout.strip()
