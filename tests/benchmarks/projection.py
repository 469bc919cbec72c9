"""Projection of a bipartite graph, from each input type in that type's representation of the bipartite sets."""

from functools import partial

import igraph
import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import JobInputs, generate_large_graphs, generate_small_graphs

# fiedler excludes hubs of higher degree. The peers must too, or a star would project to billions of edges.
_MAX_DEGREE = 1000


def _project_biadjacency(biadjacency):
    """Project onto the rows of the matrix ``biadjacency``, with scipy."""
    column_degrees = np.bincount(biadjacency.indices, minlength=biadjacency.shape[1])
    biadjacency = biadjacency[:, column_degrees <= _MAX_DEGREE]
    return sparse.triu(biadjacency @ biadjacency.T, 1)


def _project_frame(frame):
    weights = frame.get("weight", np.ones(len(frame)))
    return _project_biadjacency(sparse.csr_array((weights, (frame.source.factorize()[0], frame.target.factorize()[0]))))


def _project_igraph(graph):
    if graph.maxdegree() > _MAX_DEGREE:
        graph = graph.induced_subgraph(graph.vs.select(_degree_le=_MAX_DEGREE))
    return graph.bipartite_projection("side", which=0)


def _project_networkx(graph):
    source_nodes = [node for node, side in graph.nodes(data="side") if not side]
    return _project_biadjacency(nx.bipartite.biadjacency_matrix(graph, source_nodes))


def _build_runners(graph):
    """Map each input type to fiedler's runner and the peers' runners.

    The sources of the edges of ``graph`` are one bipartite set, and their targets are the other.
    """
    edge_inputs = JobInputs(graph)
    bipartite_graph = fd.as_graph(edge_inputs.pandas, bipartite=True)
    sides = (bipartite_graph.node_data["side"] == "target").astype(int)
    n_sources = int((sides == 0).sum())
    bipartite_inputs = JobInputs(bipartite_graph.anonymous().with_node_data({"side": sides}))
    matrix = bipartite_inputs.scipy
    networkx_graph = bipartite_inputs.networkx
    igraph_graph = bipartite_inputs.igraph
    csv_path = edge_inputs.csv_path

    scipy_runner = {"scipy": lambda: _project_biadjacency(matrix[:n_sources, n_sources:])}
    igraph_runner = {"igraph": partial(_project_igraph, igraph_graph)}
    return {
        "a Graph": (lambda: bipartite_graph.project("source"), scipy_runner | igraph_runner),
        "networkx": (
            lambda: fd.as_graph(networkx_graph).project(0),
            {"scipy": partial(_project_networkx, networkx_graph)},
        ),
        "igraph": (lambda: fd.as_graph(igraph_graph).project(0), igraph_runner),
        "scipy": (lambda: fd.as_graph(matrix).with_node_data({"side": sides}).project(0), scipy_runner),
        "pandas": (
            lambda: fd.as_graph(edge_inputs.pandas, bipartite=True).project("source"),
            {"scipy": lambda: _project_frame(edge_inputs.pandas)},
        ),
        "a file": (
            lambda: fd.read(csv_path, bipartite=True).project("source"),
            {"scipy": lambda: _project_frame(pd.read_csv(csv_path))},
        ),
    }


def _count_edges(projection):
    if isinstance(projection, igraph.Graph):
        return projection.ecount()
    if sparse.issparse(projection):
        return projection.nnz
    return projection.n_edges


@register_benchmark("projection.by_each_way")
def benchmark_projection():
    """Time projection from each input type. Quality is the edge count of the projection."""
    for label, graph in [*generate_small_graphs(), *generate_large_graphs()]:
        for input_type, (run_fiedler, peer_runners) in _build_runners(graph).items():
            peers = {}
            for name, run in peer_runners.items():
                timeout_factor = 3 if name == "igraph" else None
                peers[name] = Peer(run, 1, _count_edges, timeout_factor=timeout_factor)
            yield Case(f"project, from {input_type}, {label}", run_fiedler, peers, _count_edges, budget_seconds=0.1)
