"""The survey's jobs for graph measures, centralities and partition scores."""

import networkit as nk
import networkx as nx
import numpy as np
from scipy.sparse import csgraph, linalg

import fiedler as fd
from tests.benchmarks.jobs import Job

_MIN_PATH_SOURCES = 1024  # The fewest source nodes that fd.describe ever samples.


def _compute_scipy_laplacian(inputs):
    return csgraph.laplacian(inputs.scipy, symmetrized=inputs.graph.directed)


def compute_smallest_eigenvalues(inputs, k):
    """Return the ``k`` smallest Laplacian eigenvalues, from scipy's shift-invert solver."""
    return np.sort(linalg.eigsh(_compute_scipy_laplacian(inputs).tocsc(), k, sigma=-1e-3)[0])


def _compute_igraph_path_histograms(graph, n_sources):
    """Return a histogram of finite distances for each of about ``n_sources`` evenly spaced source nodes."""
    stride = max(graph.vcount() // n_sources, 1)
    histograms = []
    for source in range(0, graph.vcount(), stride):
        distances = np.ma.masked_invalid(graph.distances(source)[0]).compressed()
        histograms.append(np.bincount(distances.astype(int)))
    return histograms


def _describe_with_igraph(inputs):
    """Compute the statistics of `fd.describe`, except for the algebraic connectivity."""
    graph = inputs.igraph
    return (
        _compute_igraph_path_histograms(graph, _MIN_PATH_SOURCES),
        graph.transitivity_avglocal_undirected(),
        graph.transitivity_undirected(),
        graph.degree(),
        graph.connected_components("weak"),
        graph.assortativity_degree(),
    )


def _rank_anomalies_with_scipy(inputs):
    laplacian = _compute_scipy_laplacian(inputs)
    signal = np.array([inputs.signal[node] for node in inputs.node_ids])
    return np.argsort(-(laplacian @ signal))


def _compute_networkit_edge_betweenness(inputs):
    inputs.networkit.indexEdges()
    return nk.centrality.Betweenness(inputs.networkit, False, True).run().edgeScores()


def _get_largest_component(networkx_graph):
    return networkx_graph.subgraph(max(nx.connected_components(networkx_graph), key=len))


MEASURE_JOBS = {
    "modularity": Job(
        lambda inputs: fd.modularity(inputs.uncached_graph, inputs.partitions[0]),
        {
            "igraph": lambda inputs: inputs.igraph.modularity(inputs.memberships[0], inputs.weight_attribute),
            "networkx": lambda inputs: nx.community.modularity(inputs.networkx, inputs.partitions[0].communities),
        },
        lambda _, score: score,
    ),
    "clustering": Job(
        lambda inputs: fd.clustering(inputs.uncached_graph).values,
        {
            "igraph": lambda inputs: inputs.igraph.transitivity_local_undirected(mode="zero"),
            "NetworKit": lambda inputs: nk.centrality.LocalClusteringCoefficient(inputs.networkit, True).run().scores(),
        },
        lambda _, values: np.mean(values),
    ),
    "path_lengths": Job(
        lambda inputs: fd.path_lengths(inputs.uncached_graph),
        {"igraph": lambda inputs: inputs.igraph.path_length_hist()},
        lambda _, result: result.mean,
        max_edges=20_000,
    ),
    "path_lengths, sampled": Job(
        lambda inputs: fd.path_lengths(inputs.uncached_graph, samples=128),
        {"igraph": lambda inputs: _compute_igraph_path_histograms(inputs.igraph, 128)},
    ),
    "edge_betweenness": Job(
        lambda inputs: fd.edge_betweenness(inputs.uncached_graph),
        {"igraph": lambda inputs: inputs.igraph.edge_betweenness(), "NetworKit": _compute_networkit_edge_betweenness},
        max_edges=20_000,
    ),
    "laplacian": Job(lambda inputs: fd.laplacian(inputs.uncached_graph), {"scipy": _compute_scipy_laplacian}),
    "spectrum": Job(
        lambda inputs: fd.spectrum(inputs.uncached_graph, 6).values,
        {"scipy": lambda inputs: compute_smallest_eigenvalues(inputs, 6)},
        lambda _, values: values[5],
    ),
    "fiedler_vector": Job(
        lambda inputs: fd.fiedler_vector(inputs.uncached_graph.largest_component()),
        {"networkx": lambda inputs: nx.fiedler_vector(_get_largest_component(inputs.networkx), method="lobpcg")},
        peers_support_directed=False,
    ),
    "describe": Job(lambda inputs: fd.describe(inputs.uncached_graph), {"igraph": _describe_with_igraph}),
    "anomalies": Job(
        lambda inputs: fd.anomalies(inputs.uncached_graph, inputs.signal).top(), {"scipy": _rank_anomalies_with_scipy}
    ),
}

CENTRALITY_JOBS = {
    "pagerank": Job(
        lambda inputs: fd.centrality(inputs.uncached_graph, "pagerank"),
        {"igraph": lambda inputs: inputs.igraph.pagerank(weights=inputs.weight_attribute)},
    ),
    "core": Job(
        lambda inputs: fd.centrality(inputs.uncached_graph, "core"), {"igraph": lambda inputs: inputs.igraph.coreness()}
    ),
    "degree": Job(
        lambda inputs: fd.centrality(inputs.uncached_graph, "degree"),
        {"igraph": lambda inputs: inputs.igraph.strength(weights=inputs.weight_attribute)},
    ),
    "betweenness": Job(
        lambda inputs: fd.centrality(inputs.uncached_graph, "betweenness"),
        {"igraph": lambda inputs: inputs.igraph.betweenness()},
        max_edges=20_000,
    ),
    "closeness": Job(
        lambda inputs: fd.centrality(inputs.uncached_graph, "closeness"),
        {"igraph": lambda inputs: inputs.igraph.closeness(mode="in")},
        max_edges=20_000,
    ),
    "eigenvector": Job(lambda inputs: fd.centrality(inputs.uncached_graph, "eigenvector")),
}

SCORE_JOBS = {
    name: Job(lambda inputs, name=name: fd.score(inputs.uncached_graph, inputs.partitions[0], name))
    for name in ("modularity", "cpm", "codelength", "conductance", "coverage", "spectral_gap")
}
SCORE_JOBS["description_length"] = Job(
    lambda inputs: fd.score(inputs.uncached_graph, inputs.partitions[0], "description_length", weight=None)
)
SCORE_JOBS["barber"] = Job(
    lambda inputs: fd.score(inputs.bipartite_partition.graph, inputs.bipartite_partition, "barber"),
    takes_graph=False,
    required_inputs=("bipartite_partition",),
)
