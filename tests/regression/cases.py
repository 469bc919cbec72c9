"""Seeded calls whose outputs are recorded in ``recorded.npz``.

After a deliberate change of results, record them again with ``python -m tests.regression.cases``.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np

import fiedler as fd

RECORDED_PATH = Path(__file__).with_name("recorded.npz")
COMMUNITY_SIZE = 50
SMALL_SIZE = (300, 2_400)
LARGE_SIZE = (20_000, 200_000)
"""Node and edge counts. The large graph has enough edges for nodes to move in parallel rounds."""


@cache
def make_graph(kind):
    """Return a graph with planted communities. It doesn't depend on any of fiedler's generators."""
    node_count, edge_count = LARGE_SIZE if kind == "large" else SMALL_SIZE
    rng = np.random.default_rng(0)
    sources = rng.integers(node_count, size=edge_count)
    internal_targets = sources // COMMUNITY_SIZE * COMMUNITY_SIZE + rng.integers(COMMUNITY_SIZE, size=edge_count)
    is_internal = rng.random(edge_count) < 0.55
    targets = np.where(is_internal, internal_targets, rng.integers(node_count, size=edge_count))
    weights = None
    if kind in ("weighted", "signed"):
        weights = rng.integers(1, 6, size=edge_count).astype(float)
    if kind == "signed":
        weights[~is_internal & (rng.random(edge_count) < 0.5)] *= -1
    return fd.Graph.from_edges(sources, targets, weights, nodes=range(node_count), directed=kind == "directed")


def load_graph(name):
    if name in ("karate", "three_cliques"):
        return fd.sample(name)
    return make_graph(name)


def detect_labels(graph_name, method, **params):
    """Return the detected labels, or for overlapping communities the sorted pairs of community and node."""
    result = fd.detect(load_graph(graph_name), method, seed=1, **params)
    if isinstance(result, fd.Cover):
        return np.array([(index, node) for index, members in enumerate(result.communities) for node in sorted(members)])
    return result.labels


def generate_edges(model, **params):
    edges = fd.generate(model, seed=1, **params).edges()
    return np.stack([edges.sources, edges.targets])


def embed_nodes(method, **params):
    return fd.embed(load_graph("karate"), method, seed=1, dim=4, **params).vectors


def compute_centrality(method):
    scores = fd.centrality(make_graph("plain"), method).to_dict()
    return np.array(list(scores.values()), float)


def compute_score(method):
    graph = make_graph("plain")
    planted_labels = np.arange(graph.n_nodes) // COMMUNITY_SIZE
    return np.array(fd.score(graph, planted_labels, method))


def detect_in_layers():
    layers = fd.Layers({"first": make_graph("plain"), "second": make_graph("weighted")})
    result = fd.detect(layers, coupling=1, seed=1)
    return np.stack([result[name].labels for name in result])


def update_labels():
    graph = make_graph("plain")
    changed_graph = graph.subgraph(range(20, graph.n_nodes))
    return fd.update(fd.detect(graph, seed=1), changed_graph).labels


def subdivide_labels():
    subdivision = fd.subdivide(fd.detect(make_graph("plain"), seed=1), 12)
    return subdivision.memberships().select("node", "community").sort("node", "community").to_numpy()


def compute_consensus_stability():
    return fd.consensus(make_graph("plain"), runs=5, seed=1).stability


def compute_null_scores(null):
    graph = make_graph("weighted")
    return fd.significance(graph, fd.detect(graph, seed=1), null=null, runs=4, seed=1).null


CASES = {
    "leiden": partial(detect_labels, "plain", "leiden"),
    "leiden_large": partial(detect_labels, "large", "leiden"),
    "leiden_weighted": partial(detect_labels, "weighted", "leiden"),
    "leiden_directed": partial(detect_labels, "directed", "leiden"),
    "leiden_signed": partial(detect_labels, "signed", "leiden"),
    "leiden_cpm": partial(detect_labels, "plain", "leiden", objective="cpm", resolution=0.2),
    "leiden_max_size": partial(detect_labels, "plain", "leiden", max_size=30),
    "leiden_n_communities": partial(detect_labels, "plain", "leiden", n_communities=4),
    "leiden_layers": detect_in_layers,
    "louvain": partial(detect_labels, "plain", "louvain"),
    "louvain_large": partial(detect_labels, "large", "louvain"),
    "infomap": partial(detect_labels, "weighted", "infomap"),
    "infomap_directed": partial(detect_labels, "directed", "infomap"),
    "label_propagation": partial(detect_labels, "weighted", "label_propagation"),
    "spectral": partial(detect_labels, "plain", "spectral", k=6),
    "girvan_newman": partial(detect_labels, "karate", "girvan_newman", k=4),
    "block_model": partial(detect_labels, "plain", "block_model"),
    "clique_percolation": partial(detect_labels, "karate", "clique_percolation", k=3),
    "ego_splitting": partial(detect_labels, "karate", "ego_splitting"),
    "update": update_labels,
    "subdivide": subdivide_labels,
    "consensus": compute_consensus_stability,
    "null_rewiring": partial(compute_null_scores, "rewiring"),
    "null_configuration": partial(compute_null_scores, "configuration"),
    "generate_erdos_renyi": partial(generate_edges, "erdos_renyi", n=100, p=0.05),
    "generate_small_world": partial(generate_edges, "small_world", n=100, k=4, p=0.1),
    "generate_barabasi_albert": partial(generate_edges, "barabasi_albert", n=100, m=2),
    "generate_block_model": partial(generate_edges, "block_model", sizes=[50, 50], p_in=0.1, p_out=0.01),
    "generate_configuration": partial(generate_edges, "configuration", degrees=[2, 3, 4, 5] * 25),
    "generate_kronecker": partial(generate_edges, "kronecker", initiator=[[0.9, 0.5], [0.5, 0.2]], power=7),
    "generate_lfr": partial(generate_edges, "lfr", n=300, mu=0.2, average_degree=8, max_degree=20),
    "embed_node2vec": partial(embed_nodes, "node2vec", walks=2, walk_length=10),
    "embed_gnn": partial(embed_nodes, "gnn"),
    "embed_spectral": partial(embed_nodes, "spectral"),
    "centrality_pagerank": partial(compute_centrality, "pagerank"),
    "centrality_betweenness": partial(compute_centrality, "betweenness"),
    "centrality_core": partial(compute_centrality, "core"),
    "score_codelength": partial(compute_score, "codelength"),
    "score_description_length": partial(compute_score, "description_length"),
}

if __name__ == "__main__":
    np.savez_compressed(RECORDED_PATH, **{name: compute_output() for name, compute_output in CASES.items()})
