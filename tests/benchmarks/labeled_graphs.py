"""Quality with default parameters on every public graph that has labels, compared with the peers over ten seeds."""

import warnings
from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import normalize

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache
from tests.support import load_citation_dataset, require_data_file

SEEDS = range(10)
# Each graph's file, and the node attribute or file that holds its labels.
_DATASET_FILES = {
    "karate": ("graphs/karate.gml", "graphs/karate.clusters"),
    "dolphins": ("formats/gml/networkx_dolphins.gml", "gt"),
    "polbooks": ("graphs/polbooks.gml", "value"),
    "adjnoun": ("graphs/adjnoun.gml", "value"),
    "football": ("graphs/football.gml", "value"),
    "school": ("graphs/sp_data_school_day_1_g.gexf.gz", "classname"),
    "email-Eu-core": ("graphs/email-Eu-core.txt", "graphs/email-Eu-core-department-labels.txt"),
    "polblogs": ("graphs/polblogs.gml.gz", "value"),
    "yeast": ("formats/pajek/Yeast.paj", "PIN_class"),
    "mention": ("formats/graphml/igraph_mention.graphml.gz", "cluster"),
    "lastfm_asia": ("graphs/lastfm_asia_edges.csv", "graphs/lastfm_asia_target.csv"),
    "blogcatalog": ("graphs/blogcatalog_adjlist.txt.gz", "graphs/blogcatalog_labels.txt"),
    "musae_facebook": ("graphs/musae_facebook_edges.csv.gz", "graphs/musae_facebook_target.csv.gz"),
}
DATASET_NAMES = [*_DATASET_FILES, "cora", "citeseer", "pubmed_nofeatures"]


@cache
def load_labeled_graph(name):
    """Return dataset ``name`` as a simple graph on nodes 0..n-1, and each node's class (the first of several)."""
    if name not in _DATASET_FILES:
        dataset = load_citation_dataset(name)
        return dataset.graph, dataset.labels
    graph_file, label_source = _DATASET_FILES[name]
    if name in ("karate", "blogcatalog"):
        graph = fd.read(require_data_file(graph_file), format="adjlist" if name == "blogcatalog" else None)
        lines = require_data_file(label_source).read_text().splitlines()
        rows = sorted(tuple(map(int, line.split()[:2])) for line in lines)
        labels = [label for _, label in rows]
    else:
        node_file = require_data_file(label_source) if "/" in label_source else None
        graph = fd.read(require_data_file(graph_file), nodes=node_file)
        last_column = list(graph.node_data.values())[-1]
        labels = graph.node_data.get(label_source, last_column)
    return graph.simple().anonymous(), np.unique(labels, return_inverse=True)[1]


def _compute_accuracy(true_labels, vectors):
    """Return the 5-fold accuracy of logistic regression from ``vectors`` to ``true_labels``."""
    folds = KFold(5, shuffle=True, random_state=0)
    has_label = true_labels >= 0
    classifier = LogisticRegression(max_iter=1000)
    return cross_val_score(classifier, vectors[has_label], true_labels[has_label], cv=folds).mean()


def _compute_nmi(true_labels, predicted_labels):
    has_label = true_labels >= 0
    return normalized_mutual_info_score(true_labels[has_label], predicted_labels[has_label])


def _run_fastnode2vec(graph, seed):
    import fastnode2vec

    peer_graph = fastnode2vec.Graph(
        np.column_stack(graph.edges()[:2]).tolist(), directed=False, weighted=False, verbose=False
    )
    model = fastnode2vec.Node2Vec(peer_graph, dim=128, walk_length=80, window=10, workers=2, seed=seed)
    model.train(10, verbose=False)
    vectors = np.zeros((graph.n_nodes, 128), np.float32)
    vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors


def _run_node2vec(graph, seed):
    return fd.embed(graph, "node2vec", seed=seed).vectors


def _run_spectral(graph, k, seed):
    return fd.detect(copy_without_cache(graph), "spectral", k=k, seed=seed).labels


def make_spectral_runners(graph, k):
    """Return, for each peer, a function that takes a seed and splits ``graph`` into ``k`` clusters."""
    from sknetwork.embedding import Spectral

    matrix = sparse.csr_matrix(graph.to("scipy"))

    def run_scikit_learn(seed):
        with warnings.catch_warnings(action="ignore"):
            model = SpectralClustering(k, affinity="precomputed", eigen_solver="lobpcg", random_state=seed)
            return model.fit_predict(matrix)

    def run_scikit_network(seed):
        return KMeans(k, random_state=seed).fit_predict(Spectral(k).fit_transform(matrix))

    def run_arpack(seed):
        scale = sparse.diags_array((graph.strengths[0] + graph.strengths[0].mean()) ** -0.5)
        return KMeans(k, random_state=seed).fit_predict(normalize(eigsh(scale @ matrix @ scale, k, which="LA")[1]))

    return {"scikit-learn": run_scikit_learn, "scikit-network": run_scikit_network, "scipy and k-means": run_arpack}


def _make_multi_seed_case(name, run_fiedler, peer_runners, target_speedups, compute_quality):
    """Return a case on dataset ``name`` that calls each runner with all `SEEDS`, and averages ``compute_quality``."""

    def run_all_seeds(run):
        return [run(seed) for seed in SEEDS]

    def compute_mean_quality(results):
        _, true_labels = load_labeled_graph(name)
        return np.mean([compute_quality(true_labels, result) for result in results])

    peers = {
        peer_name: Peer(partial(run_all_seeds, run), target_speedups.get(peer_name), compute_mean_quality)
        for peer_name, run in peer_runners.items()
    }
    return Case(name, partial(run_all_seeds, run_fiedler), peers, compute_mean_quality, single_run=True)


@register_benchmark("labelled.spectral")
def benchmark_spectral():
    """Time ten seeds together, with k set to the class count. Quality is their mean NMI."""
    target_speedups = {"scikit-learn": 10, "scikit-network": 2}
    for name in DATASET_NAMES:
        graph, labels = load_labeled_graph(name)
        k = int(labels.max()) + 1
        run = partial(_run_spectral, graph, k)
        yield _make_multi_seed_case(name, run, make_spectral_runners(graph, k), target_speedups, _compute_nmi)


@register_benchmark("labelled.node2vec")
def benchmark_node2vec():
    """Time ten seeds with 128 dimensions, 10 walks of 80 steps and window 10. Quality is the mean 5-fold accuracy."""
    karate, _ = load_labeled_graph("karate")
    _run_node2vec(karate, seed=0)  # Warm-up.
    _run_fastnode2vec(karate, seed=0)
    for name in DATASET_NAMES:
        graph, _ = load_labeled_graph(name)
        run = partial(_run_node2vec, graph)
        peer_runners = {"fastnode2vec": partial(_run_fastnode2vec, graph)}
        yield _make_multi_seed_case(name, run, peer_runners, {"fastnode2vec": 3}, _compute_accuracy)


@register_benchmark("labelled.node2vec_once")
def benchmark_node2vec_single_seed():
    """Time one seed with 128 dimensions, 10 walks of 80 steps and window 10. Quality is the 5-fold accuracy."""
    graph, labels = load_labeled_graph("lastfm_asia")
    karate, _ = load_labeled_graph("karate")
    compute_accuracy = partial(_compute_accuracy, labels)

    def warm_up():
        fd.embed(karate, "node2vec")
        _run_fastnode2vec(karate, 0)

    yield Case(
        "lastfm_asia",
        lambda: fd.embed(graph, "node2vec").vectors,
        {"fastnode2vec": Peer(partial(_run_fastnode2vec, graph, 0), 3, compute_accuracy)},
        compute_accuracy,
        single_run=True,
        prepare=warm_up,
    )
