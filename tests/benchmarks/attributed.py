"""The attributed detector, beside the edges alone, the features alone, and k-means on an untrained GNN's vectors.

Quality is the NMI with the known groups, over the nodes that have one. Each call takes the next seed, so the reported
quality is a mean over seeds.
"""

from functools import partial
from itertools import count

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import fiedler as fd
from tests.attributed_graphs import load_attributed_graph, make_contextual_block_model, rewire_edges, shuffle_features
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache

_TARGET_NMI = {"citation/cora": 0.552, "citation/citeseer": 0.428, "copurchase/amazon_photo": 0.662}
_OTHER_DATASETS = (
    "heterophily/chameleon_filtered",
    "heterophily/actor",
    "circles/facebook_0",
    "circles/facebook_348",
    "circles/facebook_1684",
)
_KMEANS_RESTART_COUNT = 10


def _run_attributed(dataset, k, seed):
    return fd.detect(copy_without_cache(dataset.graph), "attributed", features=dataset.features, k=k, seed=seed).labels


def _run_leiden(dataset, k, seed):
    return fd.detect(copy_without_cache(dataset.graph), "leiden", seed=seed).labels


def _run_spectral(dataset, k, seed):
    return fd.detect(copy_without_cache(dataset.graph), "spectral", k=k, seed=seed).labels


def _run_kmeans(dataset, k, seed):
    return KMeans(k, n_init=_KMEANS_RESTART_COUNT, random_state=seed).fit_predict(dataset.features)


def _run_gnn_kmeans(dataset, k, seed):
    vectors = fd.embed(copy_without_cache(dataset.graph), "gnn", features=dataset.features, seed=seed).vectors
    return _run_kmeans(dataset._replace(features=normalize(vectors)), k, seed)


_BASELINES = {
    "leiden": _run_leiden,
    "spectral, k given": _run_spectral,
    "k-means, k given": _run_kmeans,
    "gnn + k-means, k given": _run_gnn_kmeans,
}


def _make_seeded_runner(run, dataset, k):
    """Return a function that calls ``run`` with the seeds 0, 1, 2... in turn."""
    seeds = count()
    return lambda: run(dataset, k, next(seeds))


def _compute_nmi(true_labels, predicted_labels):
    has_label = true_labels >= 0
    return normalized_mutual_info_score(true_labels[has_label], predicted_labels[has_label])


def _make_cases(name, dataset, **options):
    """Yield a case with the true k, beside the baselines, and a case without k. ``options`` are passed to `Case`."""
    k = len(np.unique(dataset.labels[dataset.labels >= 0]))
    compute_nmi = partial(_compute_nmi, dataset.labels)
    peers = {
        baseline_name: Peer(_make_seeded_runner(run, dataset, k), compute_quality=compute_nmi)
        for baseline_name, run in _BASELINES.items()
    }
    yield Case(f"{name}, k given", _make_seeded_runner(_run_attributed, dataset, k), peers, compute_nmi, **options)
    yield Case(f"{name}, k inferred", _make_seeded_runner(_run_attributed, dataset, None), {}, compute_nmi, **options)


@register_benchmark("attributed.labelled")
def benchmark_labelled_graphs():
    """Detect communities in public graphs with features. Quality is the NMI."""
    for name, target in _TARGET_NMI.items():
        yield from _make_cases(name.partition("/")[2], load_attributed_graph(name), goal=f"NMI {target}")
    for name in _OTHER_DATASETS:
        yield from _make_cases(name.partition("/")[2], load_attributed_graph(name))


@register_benchmark("attributed.one_source_random")
def benchmark_one_source_random():
    """Replace the features or the edges of public graphs with random ones. Quality is the NMI."""
    for name in _TARGET_NMI:
        dataset = load_attributed_graph(name)
        stem = name.partition("/")[2]
        yield from _make_cases(f"{stem}, shuffled features", shuffle_features(dataset), goal="the edges alone - 0.02")
        yield from _make_cases(f"{stem}, rewired edges", rewire_edges(dataset), goal="k-means - 0.02")


@register_benchmark("attributed.planted")
def benchmark_contextual_block_models():
    """Detect communities in contextual block models. Quality is the NMI."""
    yield from _make_cases("weak edges", make_contextual_block_model(6, 500, 2, 6, center_norm=3))
    yield from _make_cases("weak features", make_contextual_block_model(6, 500, 5, 3, center_norm=1))
    yield from _make_cases("both weak", make_contextual_block_model(6, 500, 3, 5, center_norm=1.5))
    dataset = make_contextual_block_model(20, 5000, 8, 12, center_norm=2, dimension=64)
    yield from _make_cases("a million edges", dataset, single_run=True)
