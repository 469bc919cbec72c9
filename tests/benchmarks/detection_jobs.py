"""The survey's jobs for community detection and node embedding."""

from itertools import count

import networkit as nk
import networkx as nx
import numpy as np
from sklearn.cluster import KMeans

import fiedler as fd
from tests.benchmarks.jobs import Job


def _get_labels(result):
    """Return the community labels in ``result``, which any of the libraries may have returned."""
    if isinstance(result, nk.Partition):
        return result.getVector()
    return getattr(result, "membership", getattr(result, "labels", result))


def _compute_modularity(inputs, result):
    return fd.Partition(inputs.graph, np.asarray(_get_labels(result))).modularity


def _get_codelength(_, result):
    return result.details["codelength"] if isinstance(result, fd.Partition) else result.codelength


def _make_detection_job(method, peers, compute_quality=_compute_modularity, params=(), **job_options):
    """Return a `Job` that runs the detector ``method`` with ``params``, and with a new seed in each call."""
    params = dict(params)
    seeds = count()

    def run_detection(inputs):
        return fd.detect(inputs.uncached_graph, method, seed=next(seeds), **params)

    return Job(run_detection, peers, compute_quality, **job_options)


def _make_networkit_runner(algorithm):
    return lambda inputs: algorithm(inputs.networkit).run().getPartition()


def run_igraph_leiden(graph, weight_attribute, **options):
    return graph.community_leiden("modularity", weight_attribute, **options)


def _run_sknetwork_spectral(inputs, dim):
    from sknetwork.embedding import Spectral

    return Spectral(dim).fit_transform(inputs.scipy)


DETECTION_JOBS = {
    "leiden": _make_detection_job(
        "leiden",
        {
            "igraph": lambda inputs: run_igraph_leiden(inputs.igraph, inputs.weight_attribute),
            "NetworKit": _make_networkit_runner(nk.community.ParallelLeiden),
        },
    ),
    "louvain": _make_detection_job(
        "louvain",
        {
            "igraph": lambda inputs: inputs.igraph.community_multilevel(),
            "NetworKit": _make_networkit_runner(nk.community.PLM),
        },
        peers_support_directed=False,
    ),
    "label_propagation": _make_detection_job(
        "label_propagation",
        {
            "igraph": lambda inputs: inputs.igraph.community_label_propagation(),
            "NetworKit": _make_networkit_runner(nk.community.PLP),
        },
        peers_support_directed=False,
    ),
    "infomap": _make_detection_job(
        "infomap",
        {"igraph": lambda inputs: inputs.igraph.community_infomap(inputs.weight_attribute, trials=3)},
        _get_codelength,
    ),
    "block_model": Job(lambda inputs: fd.detect(inputs.uncached_graph, "block_model", weight=None)),
    "spectral": _make_detection_job(
        "spectral",
        {"scikit-network": lambda inputs: KMeans(8).fit_predict(_run_sknetwork_spectral(inputs, 8))},
        params={"k": 8},
    ),
    "girvan_newman": _make_detection_job(
        "girvan_newman",
        {"igraph": lambda inputs: inputs.igraph.community_edge_betweenness().as_clustering()},
        max_edges=3500,
        peers_support_directed=False,
        precondition=lambda inputs: inputs.graph.n_edges <= 20_000,  # Larger graphs are rejected.
    ),
    "clique_percolation": _make_detection_job(
        "clique_percolation",
        {"networkx": lambda inputs: list(nx.community.k_clique_communities(inputs.networkx, 3))},
        lambda _, result: len(getattr(result, "members", result)),
        peers_support_directed=False,
        # A dense graph has too many cliques for any implementation.
        precondition=lambda inputs: inputs.graph.n_edges < 20 * inputs.graph.n_nodes,
    ),
    "ego_splitting": _make_detection_job("ego_splitting", {}, lambda _, result: result.n_communities),
    "attributed": Job(lambda inputs: fd.detect(inputs.uncached_graph, "attributed", features=inputs.signal)),
    "overlapping": _make_detection_job("overlapping", {}, lambda _, result: result.n_communities),
    "walktrap": _make_detection_job(
        "walktrap",
        {"igraph": lambda inputs: inputs.igraph.community_walktrap().as_clustering()},
        max_edges=20_000,
        peers_support_directed=False,
    ),
    "fast_greedy": _make_detection_job(
        "fast_greedy",
        {"igraph": lambda inputs: inputs.igraph.community_fastgreedy().as_clustering()},
        max_edges=20_000,
        peers_support_directed=False,
    ),
    "leading_eigenvector": _make_detection_job(
        "leading_eigenvector",
        {"igraph": lambda inputs: inputs.igraph.community_leading_eigenvector()},
        max_edges=20_000,
        peers_support_directed=False,
    ),
    "local": Job(lambda inputs: fd.detect(inputs.uncached_graph, "local", around=inputs.node_ids[:100])),
}

EMBEDDING_JOBS = {
    "spectral": Job(
        lambda inputs: fd.embed(inputs.uncached_graph),
        {"scikit-network": lambda inputs: _run_sknetwork_spectral(inputs, 16)},
    ),
    "gnn": Job(lambda inputs: fd.embed(inputs.uncached_graph, "gnn")),
    "node2vec": Job(lambda inputs: fd.embed(inputs.uncached_graph, "node2vec", walks=1, walk_length=10)),
}
