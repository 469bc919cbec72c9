"""Spectral clustering, with a fixed and with an automatically selected cluster count."""

from functools import partial

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, load_simple_graph, make_modularity_scorer
from tests.benchmarks.labeled_graphs import make_spectral_runners
from tests.support import make_planted_partition


@register_benchmark("spectral.k_given")
def benchmark_fixed_k():
    """Time spectral clustering with a fixed k. Quality is the modularity."""
    graph = load_simple_graph("tech-RL-caida.edges.gz")
    compute_modularity = make_modularity_scorer(graph)

    def run_fiedler():
        return fd.detect(copy_without_cache(graph), "spectral", k=16).labels

    peers = {
        name: Peer(partial(run, seed=0), 2, compute_modularity, timeout_factor=2)
        for name, run in make_spectral_runners(graph, 16).items()
    }
    yield Case("tech-RL-caida, k = 16", run_fiedler, peers, compute_modularity, single_run=True)


@register_benchmark("spectral.k_automatic")
def benchmark_automatic_k():
    """Time selecting k on 20,000 nodes. Quality is the selected k; the target is at most 4 times a fixed-k run."""
    for k in (2, 5, 12, 25, 50):
        run = partial(fd.detect, make_planted_partition(k, 20_000 // k, internal_degree=16)[0], "spectral")
        peers = {"fiedler, k given": Peer(partial(run, k=k), 0.25)}
        yield Case(f"{k} planted groups", run, peers, lambda partition: partition.n_communities)
