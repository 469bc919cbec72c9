"""Partitions from one source, or from features smoothed over the edges. Labels are numbered from 0 without gaps."""

from functools import partial

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.embedders.gnn.aggregation import build_smoothing_operator
from fiedler_plugins.modularity import leiden
from fiedler_plugins.spectral.detector import Spectral
from fiedler_plugins.spectral.detector.clustering import cluster_graph
from fiedler_plugins.spectral.detector.coordinates import normalize_rows
from fiedler_plugins.spectral.detector.kmeans import run_kmeans

_SMOOTHING_STEPS = 3
_KMEANS_RUN_COUNT = 3
_DIMENSIONS_PER_CLUSTER = 2


def detect_by_leiden(graph: fd.Graph, seed: int) -> Array:
    """Return the labels of Leiden with its default parameters, numbered by decreasing community size."""
    labels = leiden.run_native(graph, leiden.Leiden(), fd.Context(seed)).labels
    return fd.Partition(graph, labels).codes.astype(np.int64)


def detect_by_spectrum(graph: fd.Graph, seed: int, k: int = 2) -> Array:
    """Return the labels of spectral clustering into ``k`` communities."""
    labels: Array = cluster_graph(graph, Spectral(k=k), seed).labels
    return labels


def smooth_factors(graph: fd.Graph, factors: Array) -> Array:
    """Return ``factors`` averaged repeatedly over each node and its neighbours, on their principal axes."""
    operator = build_smoothing_operator(graph, is_classifier=False).astype(np.float32)
    smoothed = factors
    for _ in range(_SMOOTHING_STEPS):
        smoothed = operator @ smoothed
    smoothed = normalize_rows(smoothed)
    smoothed -= smoothed.mean(axis=0)
    _, axes = np.linalg.eigh(kit.linalg.compute_inner_products(smoothed, smoothed))
    return kit.linalg.combine_columns(smoothed, axes[:, ::-1])


def cluster_points(points: Array, k: int, rng: "np.random.Generator") -> Array:
    """Return the ``k`` clusters of lowest inertia from several runs of k-means on the leading columns of ``points``.

    The columns are principal axes, and the centres of k clusters span fewer than k, so later ones mostly add noise.
    """
    points = np.ascontiguousarray(points[:, : _DIMENSIONS_PER_CLUSTER * k])
    runs = (run_kmeans(points, k, rng) for _ in range(_KMEANS_RUN_COUNT))
    return min(runs, key=partial(compute_inertia, points))


def compute_inertia(points: Array, labels: Array) -> float:
    """Return the sum of the squared distances from ``points`` to the means of their clusters."""
    sums = np.column_stack([np.bincount(labels, column) for column in points.T])
    means = sums / np.bincount(labels)[:, None]
    return float(((points - means[labels]) ** 2).sum())
