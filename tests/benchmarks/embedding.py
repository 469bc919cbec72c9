"""The accuracy of the graph neural network, and its speed compared with PyTorch Geometric."""

import warnings
from functools import partial
from types import SimpleNamespace

import numpy as np
from sklearn.linear_model import LogisticRegression

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.support import load_citation_dataset, make_planted_partition

SEEDS = range(10)


def _get_labels_by_node(dataset, nodes):
    return dict(zip(nodes.tolist(), dataset.labels[nodes].tolist(), strict=True))


def _compute_test_accuracy(dataset, embedding):
    """Return the test accuracy of the predictions of ``embedding``, or else of a classifier fitted to its vectors."""
    if embedding.predictions is not None:
        return (embedding.predictions == dataset.labels)[dataset.test].mean()
    classifier = LogisticRegression(max_iter=2000).fit(embedding.vectors[dataset.train], dataset.labels[dataset.train])
    return classifier.score(embedding.vectors[dataset.test], dataset.labels[dataset.test])


def _compute_mean_test_accuracy(dataset, embeddings):
    return np.mean([_compute_test_accuracy(dataset, embedding) for embedding in embeddings])


def _embed_with_all_seeds(dataset, **params):
    return [fd.embed(dataset.graph, features=dataset.features, seed=seed, **params) for seed in SEEDS]


@register_benchmark("embedding.accuracy")
def benchmark_accuracy():
    """Time ten seeds together. Quality is their mean test accuracy."""
    for name, goal in (("cora", "0.82, or 0.79 untrained"), ("citeseer", "0.71, or 0.68 untrained")):
        dataset = load_citation_dataset(name)
        supervised_params = {
            "labels": _get_labels_by_node(dataset, dataset.train),
            "validation": _get_labels_by_node(dataset, dataset.val),
        }
        for training, params in (("none", {}), ("supervised", supervised_params), ("unsupervised", {})):
            yield Case(
                f"{name}, {training}",
                partial(_embed_with_all_seeds, dataset, training=training, **params),
                compute_quality=partial(_compute_mean_test_accuracy, dataset),
                goal=goal,
                single_run=True,
            )


def _generate_dataset(n_nodes):
    """Generate ten planted groups with 128 noisy features. The training and test sets are each 10% of the nodes."""
    graph, labels = make_planted_partition(10, n_nodes // 10, internal_degree=16, noise_degree=4)
    features = np.random.default_rng(0).standard_normal((n_nodes, 128), np.float32)
    features[np.arange(n_nodes), labels] += 1
    train_nodes = np.arange(0, n_nodes, 10)
    test_nodes = np.arange(1, n_nodes, 10)
    return SimpleNamespace(graph=graph, features=features, labels=labels, train=train_nodes, test=test_nodes)


def _generate_pyg_cases(name, dataset, epochs):
    """Yield a training case and an inference case that compare with PyTorch Geometric's GraphSAGE on ``dataset``."""
    import torch
    from torch_geometric.nn import GraphSAGE

    matrix = dataset.graph.to("scipy").astype(np.float32)
    n_classes = int(dataset.labels.max()) + 1
    with warnings.catch_warnings(action="ignore"):
        adjacency = torch.sparse_csr_tensor(
            matrix.indptr.astype(int), matrix.indices.astype(int), matrix.data, matrix.shape
        )
    is_dense = isinstance(dataset.features, np.ndarray)
    features = torch.tensor(dataset.features if is_dense else dataset.features.toarray())
    labels = torch.tensor(dataset.labels).long()
    train_nodes = torch.tensor(dataset.train).long()

    def train_pyg():
        model = GraphSAGE(features.shape[1], 64, 2, n_classes, dropout=0.5)
        optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
        for _ in range(epochs):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(features, adjacency)[train_nodes], labels[train_nodes]).backward()
            optimizer.step()
        return model.eval()

    train_fiedler = partial(
        fd.embed,
        dataset.graph,
        features=dataset.features,
        labels=_get_labels_by_node(dataset, dataset.train),
        validation=0.0,
        smoothing=0,
        epochs=epochs,
    )
    yield Case(f"{name}, {epochs} epochs", train_fiedler, {"PyG GraphSAGE": Peer(train_pyg, 3)})
    pyg_model = GraphSAGE(features.shape[1], 64, 2, 64).eval()
    run_pyg_inference = torch.no_grad()(partial(pyg_model, features, adjacency))
    yield Case(
        f"{name}, inference",
        partial(fd.embed, dataset.graph, features=dataset.features, model=train_fiedler(epochs=1).model),
        {"PyG GraphSAGE": Peer(run_pyg_inference, 2)},
    )


@register_benchmark("embedding.speed")
def benchmark_speed():
    """Time two layers of 64 units, W and B free, no smoothing. fiedler's time includes setup and the final pass."""
    yield from _generate_pyg_cases("50,000 nodes", _generate_dataset(50_000), 50)
    for name in ("cora", "citeseer"):
        yield from _generate_pyg_cases(name, load_citation_dataset(name), 50)


@register_benchmark("embedding.million_nodes")
def benchmark_million_nodes():
    """Time training on 128 dense features, which alone take 512 MB. Quality is the test accuracy."""
    dataset = _generate_dataset(1_000_000)
    params_by_case = {
        "supervised": {"labels": _get_labels_by_node(dataset, dataset.train)},
        "unsupervised": {"training": "unsupervised"},
    }
    for name, params in params_by_case.items():
        run = partial(fd.embed, dataset.graph, features=dataset.features, **params)
        yield Case(name, run, compute_quality=partial(_compute_test_accuracy, dataset), goal="8 GB", single_run=True)


@register_benchmark("embedding.links")
def benchmark_link_prediction():
    """Time link prediction on ten splits together. Quality is their mean AUC."""

    def compute_mean_auc(graph, features):
        return np.mean([fd.link_prediction(graph, "gnn", features=features, seed=seed).auc for seed in SEEDS])

    for name, goal in (("cora", "0.93"), ("citeseer", "")):
        dataset = load_citation_dataset(name)
        run = partial(compute_mean_auc, dataset.graph, dataset.features)
        yield Case(name, run, compute_quality=float, goal=goal, single_run=True)
