"""Community detection, compared with igraph, NetworKit and the infomap package."""

from functools import partial
from itertools import count

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import (
    copy_without_cache,
    generate_lfr,
    load_simple_graph,
    make_modularity_scorer,
    to_networkit,
)

GRAPH_FILES = [
    "email-Enron.txt.gz",
    "cond-mat-2005.graph.gz",
    "musae_facebook_edges.csv.gz",
    "soc-Slashdot0902.txt.gz",
    "tech-RL-caida.edges.gz",
]
REFERENCE_MODULARITY = {
    "power.gml": 0.94085,
    "PGPgiantcompo.graph": 0.88669,
    "as-22july06.gml.gz": 0.67830,
    "cond-mat.graph.gz": 0.85399,
}
_MAX_EDGES_TO_REPEAT = 5_000_000  # A larger graph is timed once.


def _get_modularity(partition):
    return partition.modularity


def _generate_graphs():
    for n_nodes in (10_000, 100_000):
        yield f"LFR, {10 * n_nodes:,} edges", generate_lfr(n_nodes)
    yield "LFR, mixing 0.7", generate_lfr(50_000, 0.7)
    for name in GRAPH_FILES:
        yield name, load_simple_graph(name)
    yield "Barabasi-Albert, m = 2", fd.generate("barabasi_albert", n=200_000, m=2, seed=1)
    yield "LFR, 10,000,000 edges", generate_lfr(1_000_000)


def _make_networkit_peer(algorithm, graph):
    networkit_graph = to_networkit(graph)
    compute_modularity = make_modularity_scorer(graph, lambda partition: partition.getVector())
    return Peer(lambda: algorithm(networkit_graph).run().getPartition(), 2, compute_modularity)


def _make_modularity_case(label, graph, peers, *method):
    """Return a case that runs ``method``, or else the default detector, with a new seed in each call."""
    seeds = count()

    def run_fiedler():
        return fd.detect(copy_without_cache(graph), *method, seed=next(seeds))

    return Case(label, run_fiedler, peers, _get_modularity, single_run=graph.n_edges > _MAX_EDGES_TO_REPEAT)


def _make_leiden_case(label, graph):
    from networkit import community

    peers = {
        "igraph": Peer(partial(graph.to("igraph").community_leiden, "modularity"), 5, _get_modularity),
        "NetworKit": _make_networkit_peer(community.ParallelLeiden, graph),
    }
    return _make_modularity_case(label, graph, peers)


@register_benchmark("detection.leiden")
def benchmark_leiden():
    """Time Leiden. Quality is the modularity."""
    return (_make_leiden_case(label, graph) for label, graph in _generate_graphs())


@register_benchmark("detection.louvain")
def benchmark_louvain():
    """Time Louvain. Quality is the modularity."""
    from networkit import community

    def make_case(label, graph):
        peers = {"NetworKit PLM": _make_networkit_peer(community.PLM, graph)}
        return _make_modularity_case(label, graph, peers, "louvain")

    return (make_case(label, graph) for label, graph in _generate_graphs())


@register_benchmark("detection.leiden_best")
def benchmark_leiden_best_effort():
    """Time Leiden with effort="best". Quality is the modularity."""
    for name, reference in REFERENCE_MODULARITY.items():
        run = partial(fd.detect, load_simple_graph(name), effort="best")
        yield Case(name, run, {}, _get_modularity, f"{reference} within 60 s", single_run=True)


@register_benchmark("detection.leiden_scaling")
def benchmark_leiden_scaling():
    """Time Leiden on planted groups of 1,000 nodes. Quality is the modularity; memory excludes the 8 bytes per edge."""
    for n_groups in (100, 1000, 10_000):
        graph = fd.generate("block_model", sizes=[1000] * n_groups, p_in=0.014, p_out=0.006 / n_groups, seed=0)
        yield Case(
            f"{graph.n_edges:,} edges",
            partial(fd.detect, graph),
            compute_quality=_get_modularity,
            goal="linear time; 6 GB at the largest",
            single_run=True,
        )


@register_benchmark("detection.girvan_newman")
def benchmark_girvan_newman():
    """Time Girvan-Newman. Quality is the modularity of the best level."""
    for name in ("jazz.net", "netscience.gml", "power.gml"):
        graph = load_simple_graph(name)
        peer = Peer(
            graph.to("igraph").community_edge_betweenness,
            10,
            lambda dendrogram: dendrogram.as_clustering().modularity,
            timeout_factor=1.1,
        )
        run = partial(fd.detect, graph, "girvan_newman")
        yield Case(name, run, {"igraph": peer}, _get_modularity, single_run=name == "power.gml")


@register_benchmark("detection.ego_splitting")
def benchmark_ego_splitting():
    """Time ego splitting. Quality is the community count."""
    run = partial(fd.detect, generate_lfr(100_000, 0.2), "ego_splitting")
    yield Case("LFR, 1,000,000 edges", run, compute_quality=lambda cover: cover.n_communities)


@register_benchmark("detection.infomap")
def benchmark_infomap():
    """Time Infomap. Quality is the codelength. The peer runs one two-level trial on a preloaded network."""
    from infomap import Infomap

    def make_case(label, graph):
        seeds = count(1)
        infomap = Infomap(two_level=True, silent=True)
        infomap.add_links(np.column_stack(graph.edges()[:2]))

        def run_peer():
            infomap.run(seed=next(seeds))
            return infomap.codelength

        def run_fiedler():
            return fd.detect(copy_without_cache(graph), "infomap", seed=next(seeds)).details["codelength"]

        return Case(label, run_fiedler, {"infomap": Peer(run_peer, 5, float)}, float)

    for name in ["facebook_combined.txt.gz", *GRAPH_FILES]:
        yield make_case(name, load_simple_graph(name))
    yield make_case("LFR, 1,000,000 edges", generate_lfr(100_000))
