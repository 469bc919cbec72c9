"""Reading large edge lists, and converting networkx graphs."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import load_simple_graph


def _write_edge_list(directory, n_edges, id_prefix=""):
    """Write ``n_edges`` random edges, ten per node, in random order to a file in ``directory``, and return its path."""
    import polars as pl

    edges = fd.generate("erdos_renyi", n=n_edges // 10, m=n_edges, seed=0).edges()
    frame = pl.DataFrame({"a": edges.sources, "b": edges.targets})[np.random.default_rng(0).permutation(n_edges)]
    path = Path(directory) / f"{id_prefix}{n_edges}.txt"
    if id_prefix:
        frame = frame.select((id_prefix + pl.col(name).cast(pl.String)).alias(name) for name in frame.columns)
    frame.write_csv(path, separator=" ", include_header=False)
    return str(path)


def _make_case(name, path, peers, goal=""):
    return Case(name, partial(fd.read, path, header=False), peers, lambda graph: graph.n_edges, goal)


@register_benchmark("reading.text")
def benchmark_edge_lists():
    """Time reading an edge list. Quality is the edge count."""
    import igraph
    from networkit import graphio

    with tempfile.TemporaryDirectory() as directory:
        integer_path = _write_edge_list(directory, 3_000_000)
        peer = Peer(lambda: graphio.EdgeListReader(" ", 0).read(integer_path), 2, lambda graph: graph.numberOfEdges())
        yield _make_case("3 million edges", integer_path, {"NetworKit": peer})

        string_path = _write_edge_list(directory, 3_000_000, "user_")
        peer = Peer(lambda: igraph.Graph.Read_Ncol(string_path, directed=False), 5, lambda graph: graph.ecount())
        yield _make_case("3 million edges, string ids", string_path, {"igraph NCOL": peer})

        large_path = _write_edge_list(directory, 30_000_000)
        yield _make_case("30 million edges", large_path, {}, goal="about ten times 3 million")


@register_benchmark("reading.networkx_graphs")
def benchmark_networkx_conversion():
    import networkx as nx

    integer_graph = load_simple_graph("email-Enron.txt.gz").to("networkx")
    string_graph = nx.relabel_nodes(integer_graph, "user {}".format)
    weighted_graph = nx.Graph([(source, target, {"weight": len(source)}) for source, target in string_graph.edges])
    graphs = {
        "integer ids": integer_graph,
        "string ids": string_graph,
        "string ids, weighted": weighted_graph,
        "directed": integer_graph.to_directed(),
    }
    for name, graph in graphs.items():
        peer = Peer(partial(nx.to_scipy_sparse_array, graph), 2)
        yield Case(name, partial(fd.as_graph, graph), {"to_scipy_sparse_array": peer})
