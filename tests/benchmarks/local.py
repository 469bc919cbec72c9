"""Local community detection from seed nodes, compared with NetworKit's local methods."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.support import make_planted_partition, require_data_file


class Dataset(NamedTuple):
    graph: fd.Graph
    true_labels: np.ndarray
    """The community of each node, or -1 for none."""
    seed_nodes: np.ndarray


def _load_payment_rings(month):
    """Load the payments of ``month``, with every account that is in a ring as a seed node."""
    graph = fd.read(require_data_file(f"payments/payments_month{month}.csv.gz"), weight=None, repeats="count")
    accounts = pl.read_csv(
        require_data_file(f"payments/accounts_month{month}.csv.gz"), schema_overrides={"account": str}
    )
    ring_accounts = accounts.filter(pl.col("ring") >= 0)
    seed_nodes = graph.nodes.find(ring_accounts["account"])
    true_labels = np.full(graph.n_nodes, -1)
    true_labels[seed_nodes] = ring_accounts["ring"]
    return Dataset(graph.anonymous(), true_labels, np.sort(seed_nodes))


def _generate_lfr_dataset(mu, **params):
    graph = fd.generate("lfr", n=20_000, mu=mu, seed=1, **params)
    seed_nodes = np.random.default_rng(0).choice(graph.n_nodes, 300, replace=False)
    return Dataset(graph.anonymous(), graph.node_data["community"], np.sort(seed_nodes))


DATASET_LOADERS = {
    **{f"payment rings, month {month}": partial(_load_payment_rings, month) for month in (1, 2)},
    **{f"LFR, mixing {mu}": partial(_generate_lfr_dataset, mu) for mu in (0.3, 0.5)},
    "LFR of larger groups, mixing 0.5": partial(
        _generate_lfr_dataset, 0.5, max_degree=100, min_community=50, max_community=300
    ),
}


def _compute_mean_f1(load_dataset, communities):
    """Return the mean F1 of ``communities``, one for each seed node, against the true communities of the seed nodes."""
    _, true_labels, seed_nodes = load_dataset()
    true_sizes = np.bincount(true_labels + 1)
    scores = []
    for label, members in zip(true_labels[seed_nodes], communities, strict=True):
        overlap = (true_labels[list(members)] == label).sum()
        scores.append(2 * overlap / (len(members) + true_sizes[label + 1]))
    return np.mean(scores)


def _run_fiedler(load_dataset):
    dataset = load_dataset()
    cover = fd.detect(dataset.graph, "local", around=dataset.seed_nodes.tolist())
    return [cover.members[cover.around[node]] for node in dataset.seed_nodes.tolist()]


@register_benchmark("local.beside_networkit")
def benchmark_seed_batch():
    """Time a batch of seed nodes. Quality is the mean F1."""
    import networkit as nk

    def build_networkit_graph(load_dataset):
        graph = load_dataset().graph
        edges = graph.without_loops().edges()
        endpoints = (edges.sources.astype(np.uint64), edges.targets.astype(np.uint64))
        return nk.GraphFromCoo((edges.weights_or_ones(), endpoints), n=graph.n_nodes, weighted=graph.weighted)

    def run_networkit(make_detector, load_networkit_graph, load_dataset):
        detector = make_detector(load_networkit_graph())
        return [detector.expandOneCommunity(node) for node in load_dataset().seed_nodes.tolist()]

    # The name, constructor and target speedup of each peer.
    peer_settings = [
        ("NetworKit TCE", nk.scd.TCE, 1),
        ("NetworKit LTE", nk.scd.LocalTightnessExpansion, None),
        ("NetworKit PageRankNibble", lambda graph: nk.scd.PageRankNibble(graph, 0.1, 1e-4), None),
    ]
    for label, loader in DATASET_LOADERS.items():
        load_dataset = cache(loader)
        load_networkit_graph = cache(partial(build_networkit_graph, load_dataset))
        compute_f1 = partial(_compute_mean_f1, load_dataset)
        peers = {}
        for name, make_detector, target_speedup in peer_settings:
            run_peer = partial(run_networkit, make_detector, load_networkit_graph, load_dataset)
            peers[name] = Peer(run_peer, target_speedup, compute_f1)
        run = partial(_run_fiedler, load_dataset)
        yield Case(label, run, peers, compute_f1, budget_seconds=0.3, prepare=load_networkit_graph)


@register_benchmark("local.one_call")
def benchmark_single_seed():
    """Time one seed node on 10 million edges, compared with one on 300,000 edges."""

    @cache
    def generate_graph(n_groups):
        return make_planted_partition(n_groups, 50, internal_degree=16, noise_degree=4)[0]

    def run_fiedler(n_groups):
        return fd.detect(generate_graph(n_groups), "local", around=7)

    peers = {"300,000 edges": Peer(partial(run_fiedler, 600), 1 / 3)}
    prepare = partial(generate_graph, 20_000)
    yield Case("groups of 50", partial(run_fiedler, 20_000), peers, budget_seconds=1, prepare=prepare)
