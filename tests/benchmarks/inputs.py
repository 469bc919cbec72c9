"""The graphs that benchmarks run on, and their conversion to the peers' types."""

import gc
import shutil
import tempfile
import weakref
from functools import cache, cached_property
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from scipy import sparse

import fiedler as fd
from fiedler.graph.graph import make_unchecked_graph
from tests.support import read_real_graph

_MAX_EDGES_WITHOUT_COLLECTION = 50_000


@cache
def load_simple_graph(name):
    """Load the public graph ``name`` as undirected, unweighted and without self-loops, on nodes 0..n-1."""
    graph = read_real_graph(name, weight=None, format="adjlist" if "adjlist" in name else None)
    return graph.undirected().without_loops().anonymous()


def copy_without_cache(graph):
    """Return a graph that shares the arrays of ``graph``, but not its cached degrees and components."""
    return make_unchecked_graph(graph.csr, graph.nodes, graph.directed)


def to_networkit(graph):
    import networkit

    sources, targets, _ = graph.edges()
    return networkit.GraphFromCoo((sources.astype(np.uint64), targets.astype(np.uint64)), n=graph.n_nodes)


def make_modularity_scorer(graph, get_labels=lambda labels: labels):
    """Return a function that computes the modularity on ``graph`` of ``get_labels(result)``."""
    return lambda result: fd.modularity(graph, np.asarray(get_labels(result)))


@cache
def generate_lfr(n_nodes, mu=0.4):
    """Generate an LFR graph with ten edges per node and mixing parameter ``mu``."""
    max_community = n_nodes // 100 + 500
    return fd.generate("lfr", n=n_nodes, mu=mu, max_degree=200, min_community=50, max_community=max_community, seed=0)


def generate_topologies(size):
    """Return (label, graph) pairs with topologies that the algorithms were not designed for.

    Each graph has about ``size`` nodes, edges or components.
    """
    rng = np.random.default_rng(0)
    ids = np.arange(size)
    width = int(size**0.5)
    grid = ids[: width * width].reshape(width, width)
    triples = np.arange(3 * size).reshape(-1, 3)
    endpoints = {
        "grid": (np.append(grid[:-1], grid[:, :-1]), np.append(grid[1:], grid[:, 1:])),
        "path": (ids[:-1], ids[1:]),
        "tree": (ids[1:], rng.integers(ids[1:])),
        "star": (ids[1:], 0 * ids[1:]),
        "dense": np.nonzero(np.triu(rng.random((2 * width, 2 * width)) < 0.5, 1)),
        "bipartite": (rng.integers(size // 2, size=2 * size), rng.integers(size // 2, size, size=2 * size)),
        "triangles apart": (triples.ravel(), triples[:, [1, 2, 0]].ravel()),
    }
    return [(f"{name}, {size:,}", fd.Graph.from_edges(*pair).anonymous()) for name, pair in endpoints.items()]


def to_weighted_digraph(graph):
    """Return the edges of ``graph`` with string ids, and a random direction and weight for each."""
    rng = np.random.default_rng(0)
    endpoints = np.array(graph.edges()[:2])
    ids = np.array([f"user_{node}" for node in range(graph.n_nodes)], object)
    sources, targets = ids[np.where(rng.random(graph.n_edges) < 0.5, endpoints, endpoints[::-1])]
    return fd.Graph.from_edges(sources, targets, rng.integers(1, 999, graph.n_edges) / 100, directed=True)


def generate_lfr_variants(*node_counts):
    """Yield two (label, graph) pairs for each of ``node_counts``: an LFR graph, and its weighted digraph."""
    for n_nodes in node_counts:
        yield f"{10 * n_nodes:,} edges", generate_lfr(n_nodes).anonymous()
        yield f"{10 * n_nodes:,} weighted arcs", to_weighted_digraph(generate_lfr(n_nodes))


@cache
def generate_small_graphs():
    karate = fd.sample("karate").anonymous()
    return [
        ("karate", karate),
        ("karate as weighted arcs", to_weighted_digraph(karate)),
        *generate_lfr_variants(1000),
        *generate_topologies(3000),
    ]


def generate_large_graphs():
    return [*generate_lfr_variants(30_000), *generate_topologies(100_000)]


class JobInputs:
    """One graph in each library's type, and the other inputs that a job may need. Each is built on first use."""

    def __init__(self, graph):
        if graph.n_edges > _MAX_EDGES_WITHOUT_COLLECTION:
            gc.collect()  # Free the networkx graph of the previous instance.
        self.graph = graph
        self.weight_attribute = "weight" if graph.weighted else None
        self.directory = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self.directory, ignore_errors=True)

    def build_attributes(self, names):
        """Build the attributes in ``names`` and the common inputs, so that building them is not timed.

        A library's name selects the graph in that library's type. Names of no attribute are ignored.
        """
        for name in (*names, "scipy", "memberships", "previous_partition", "signal"):
            getattr(self, name.lower(), None)

    @property
    def uncached_graph(self):
        return copy_without_cache(self.graph)

    @cached_property
    def igraph(self):
        return self.graph.to("igraph")

    @cached_property
    def networkit(self):
        return to_networkit(self.graph)

    @cached_property
    def networkx(self):
        return self.graph.to("networkx")

    @cached_property
    def scipy(self):
        return sparse.csr_matrix(self.graph.to("scipy"))

    @cached_property
    def pandas(self):
        sources, targets, weights = self.graph.edges()
        frame = pd.DataFrame({"source": self.graph.nodes[sources], "target": self.graph.nodes[targets]})
        return frame if weights is None else frame.assign(weight=weights)

    @cached_property
    def csv_path(self):
        path = self.directory / "edges.csv"
        self.pandas.to_csv(path, index=False)
        return path

    @cached_property
    def edge_tuples(self):
        return list(self.pandas.itertuples(index=False, name=None))

    @cached_property
    def node_ids(self):
        return list(self.graph.nodes)

    @cached_property
    def partitions(self):
        """Two partitions, detected with different seeds."""
        return [fd.detect(self.graph, seed=seed) for seed in (0, 1)]

    @cached_property
    def previous_partition(self):
        """A partition of the graph without every hundredth node."""
        return fd.detect(self.graph.take(np.arange(self.graph.n_nodes) % 100 > 0))

    @cached_property
    def bipartite_partition(self):
        """A partition of the bipartite graph whose biadjacency matrix is this graph's adjacency matrix."""
        return fd.detect(fd.as_graph(self.graph.adjacency, bipartite=True), objective="barber")

    @cached_property
    def template_partition(self):
        """A duplicate of the first partition. Jobs copy it, so that it never caches anything."""
        return fd.detect(self.graph, seed=0)

    @cached_property
    def memberships(self):
        """The two partitions as igraph membership lists."""
        return [partition.labels.tolist() for partition in self.partitions]

    @cached_property
    def igraph_clustering(self):
        return igraph.VertexClustering(self.igraph, self.memberships[0])

    @cached_property
    def partition_path(self):
        """The path of a CSV file that holds the first partition."""
        path = self.directory / "partition.csv"
        fd.write(self.partitions[0], path)
        return path

    @cached_property
    def embedding(self):
        return fd.embed(self.graph, "gnn", dim=8)

    @cached_property
    def signal(self):
        """A random value for each node id."""
        values = np.random.default_rng(0).random(len(self.node_ids))
        return dict(zip(self.node_ids, values.tolist(), strict=True))
