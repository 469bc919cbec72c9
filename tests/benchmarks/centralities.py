"""Centralities, compared with igraph."""

from functools import partial

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr_variants, generate_topologies, load_simple_graph


def _generate_large_graphs():
    yield from generate_lfr_variants(50_000, 300_000)
    initiator = [[0.9, 0.6], [0.5, 0.2]]
    yield "Kronecker arcs", fd.generate("kronecker", initiator=initiator, power=18, directed=True, seed=1)
    yield "Barabasi-Albert", fd.generate("barabasi_albert", n=300_000, m=2, seed=1)
    sources = np.repeat(np.arange(1, 200_000), 4)
    yield "acyclic", fd.Graph.from_edges(sources, np.random.default_rng(0).integers(sources), directed=True)
    yield from generate_topologies(500_000)
    for name in ("soc-Slashdot0902.txt.gz", "tech-RL-caida.edges.gz"):
        yield name, load_simple_graph(name)


def _make_case(label, graph, method, run_igraph, target_speedup, **params):
    """Return a case that compares the centrality ``method`` with ``run_igraph``, which takes an igraph graph."""
    igraph_graph = graph.to("igraph")
    expected = run_igraph(igraph_graph)

    def run_fiedler():
        return fd.centrality(copy_without_cache(graph), method, **params).values

    def compute_l1_error(values):
        return abs(values - expected).sum()

    peers = {"igraph": Peer(partial(run_igraph, igraph_graph), target_speedup)}
    return Case(label, run_fiedler, peers, compute_l1_error, budget_seconds=1)


def _run_igraph_pagerank(weight_attribute, graph):
    return graph.pagerank(weights=weight_attribute)


def _run_igraph_personalized_pagerank(weight_attribute, graph):
    return graph.personalized_pagerank(reset_vertices=range(5), weights=weight_attribute)


@register_benchmark("centralities.pagerank")
def benchmark_pagerank():
    """Time PageRank. Quality is the L1 distance from igraph's values."""
    for label, graph in _generate_large_graphs():
        weight_attribute = "weight" if graph.weighted else None
        yield _make_case(label, graph, "pagerank", partial(_run_igraph_pagerank, weight_attribute), 2)
        if "arcs" in label:
            run_igraph = partial(_run_igraph_personalized_pagerank, weight_attribute)
            yield _make_case(f"{label}, personalised", graph, "pagerank", run_igraph, 2, around=graph.nodes[:5])


@register_benchmark("centralities.core")
def benchmark_core_numbers():
    """Time core numbers. Quality is the L1 distance from igraph's values."""
    for label, graph in _generate_large_graphs():
        yield _make_case(label, graph, "core", lambda igraph_graph: igraph_graph.coreness(), 1)


@register_benchmark("centralities.betweenness")
def benchmark_betweenness():
    """Time betweenness. Quality is the L1 distance from igraph's values."""
    for label, graph in [*generate_lfr_variants(1000, 5000), *generate_topologies(3000)]:
        yield _make_case(label, graph, "betweenness", lambda igraph_graph: igraph_graph.betweenness(), 1)
