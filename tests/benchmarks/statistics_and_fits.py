"""Path lengths, clustering coefficients and Kronecker fits."""

from functools import partial

import igraph
import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr, load_simple_graph, to_networkit


def _get_mean(result):
    return result.mean


@register_benchmark("statistics_and_fits.path_lengths")
def benchmark_path_lengths():
    """Time exact path lengths. Quality is their mean. igraph's histogram yields the mean and diameter in one pass."""

    def make_case(name, graph, target_speedup):
        peer = Peer(graph.to("igraph").path_length_hist, target_speedup, _get_mean, timeout_factor=1.5)
        return Case(name, lambda: fd.path_lengths(copy_without_cache(graph)), {"igraph": peer}, _get_mean)

    for n in (5000, 15_000, 50_000):
        yield make_case(f"small world, {n:,} nodes", fd.generate("small_world", n=n, k=10, p=0.1, seed=0), 30)
    yield make_case("grid, 100 x 100", fd.as_graph(igraph.Graph.Lattice([100, 100], circular=False)), 2)
    yield make_case("power.gml", load_simple_graph("power.gml"), 2)


@register_benchmark("statistics_and_fits.clustering")
def benchmark_clustering():
    """Time local clustering coefficients. Quality is their mean."""
    from networkit import centrality

    def make_case(name, graph):
        igraph_graph = graph.to("igraph")
        networkit_graph = to_networkit(graph)

        def run_networkit():
            return centrality.LocalClusteringCoefficient(networkit_graph, True).run().scores()

        peers = {
            "igraph": Peer(partial(igraph_graph.transitivity_local_undirected, mode="zero"), 2, np.mean),
            "NetworKit": Peer(run_networkit, 2, np.mean),
        }
        return Case(name, lambda: fd.clustering(copy_without_cache(graph)), peers, _get_mean)

    yield make_case("LFR, 100,000 edges", generate_lfr(10_000))
    yield make_case("LFR, 10 million edges", generate_lfr(1_000_000))
    for name in ("email-Enron.txt.gz", "tech-RL-caida.edges.gz"):
        yield make_case(name, load_simple_graph(name))


@register_benchmark("statistics_and_fits.kronfit")
def benchmark_kronfit():
    """Time a Kronecker fit. Quality is the largest absolute difference from the entries of SNAP's initiator."""
    graph = load_simple_graph("as20000102.txt")
    snap_initiator = np.array([[0.971, 0.584], [0.584, 0.061]])

    def compute_max_error(fit):
        return np.abs(fit.initiator - snap_initiator).max()

    yield Case("as20000102", partial(fd.fit, graph, "kronecker"), compute_quality=compute_max_error)
