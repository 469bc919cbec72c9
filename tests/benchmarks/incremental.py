"""Incremental updates, detection with a fixed community count, and subdivision."""

from functools import cache, partial

import numpy as np

import fiedler as fd
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, generate_lfr, load_simple_graph

LARGE_GRAPH_FILES = (
    "email-Enron.txt.gz",
    "tech-RL-caida.edges.gz",
    "soc-Slashdot0902.txt.gz",
    "musae_facebook_edges.csv.gz",
)
SMALL_GRAPH_FILES = (
    "email-Enron.txt.gz",
    "ca-CondMat.txt.gz",
    "PGPgiantcompo.graph",
    "as-22july06.gml.gz",
    "wordnet3.net.gz",
)
MAX_LEAF_SIZE = 10


def _iterate_graph_loaders(file_names, n_nodes):
    """Yield a label and a cached loader for each of ``file_names``, and for two random graphs with ``n_nodes``."""
    for file_name in file_names:
        yield file_name, partial(load_simple_graph, file_name)
    yield f"LFR, {10 * n_nodes:,} edges", partial(generate_lfr, n_nodes)
    yield "Barabasi-Albert, m = 3", cache(partial(fd.generate, "barabasi_albert", n=n_nodes, m=3, seed=1))


def _sample_edges(graph, fraction):
    """Return a random ``fraction`` of the edges of ``graph``, without isolated nodes. The samples are nested."""
    edges = graph.edges().where(np.random.default_rng(0).random(graph.n_edges) < fraction)
    return fd.Graph.from_edges(edges.sources, edges.targets)


def _generate_update_cases(label, load_graph, method, old_edge_fraction, target_speedup=None, goal=""):
    """Yield two cases that compare `fd.update` with a run from scratch: by score, and by relabeled nodes."""

    @cache
    def detect_previous():
        return fd.detect(_sample_edges(load_graph(), old_edge_fraction), method)

    def run_update():
        return fd.update(detect_previous(), copy_without_cache(load_graph()))

    def detect_from_scratch():
        return fd.detect(copy_without_cache(load_graph()), method)

    def detect_and_track():
        return fd.track(detect_previous(), detect_from_scratch())

    def compute_score(partition):
        return fd.score(partition.graph, partition)

    def compute_moved_fraction(partition):
        previous = detect_previous()
        return np.mean(partition.labels[partition.nodes.find(previous.nodes)] != previous.labels)

    peers = {"a fresh run": Peer(detect_from_scratch, target_speedup, compute_score)}
    yield Case(f"{label}: score", run_update, peers, compute_score, goal, budget_seconds=1, prepare=detect_previous)
    peers = {"that and track": Peer(detect_and_track, None, compute_moved_fraction)}
    yield Case(
        f"{label}: moved",
        run_update,
        peers,
        compute_moved_fraction,
        "0.01",
        budget_seconds=0.01,
        prepare=detect_previous,
    )


@register_benchmark("changing.one_percent")
def benchmark_one_percent_update():
    """Time an update after 1% new edges. Quality is the detector's score, or the fraction of old nodes relabeled."""
    for label, load_graph in _iterate_graph_loaders(LARGE_GRAPH_FILES, 100_000):
        yield from _generate_update_cases(label, load_graph, "leiden", 0.99, goal="within 0.005")
    file_name = LARGE_GRAPH_FILES[0]
    for method in ("louvain", "infomap"):
        yield from _generate_update_cases(f"{method}, {file_name}", partial(load_simple_graph, file_name), method, 0.99)


@register_benchmark("changing.few_among_many")
def benchmark_small_update_of_large_graph():
    """Time an update after 0.1% new edges."""
    yield from _generate_update_cases("LFR, 10,000,000 edges", partial(generate_lfr, 1_000_000), "leiden", 0.999, 5)


@register_benchmark("changing.doubling")
def benchmark_update_sequence():
    """Time 50 updates that together double the edge count. Quality is the modularity."""

    def run_updates(load_graph):
        partition = fd.detect(_sample_edges(load_graph(), 0.5))
        for fraction in np.linspace(0.51, 1, 50):
            partition = fd.update(partition, _sample_edges(load_graph(), fraction))
        return partition.modularity

    def detect_from_scratch(load_graph):
        return fd.detect(load_graph()).modularity

    for label, load_graph in _iterate_graph_loaders(SMALL_GRAPH_FILES, 10_000):
        peers = {"one fresh run": Peer(partial(detect_from_scratch, load_graph), None, float)}
        run = partial(run_updates, load_graph)
        yield Case(label, run, peers, float, "within 0.01", budget_seconds=0.01, prepare=load_graph)


@register_benchmark("changing.number_of_communities")
def benchmark_fixed_community_count():
    """Time detection with n_communities. Quality is the modularity."""

    def load_largest_component(load_graph):
        return load_graph().largest_component()

    def run_detection(load_graph, *method, **params):
        return fd.detect(copy_without_cache(load_graph()), *method, **params).modularity

    for label, load_graph in _iterate_graph_loaders(("football.gml", *SMALL_GRAPH_FILES), 10_000):
        load_component = cache(partial(load_largest_component, load_graph))
        for k in (2, 10, 100):
            peers = {}
            if k < 100:
                peers["spectral"] = Peer(partial(run_detection, load_component, "spectral", k=k), None, float)
            peers["a plain run"] = Peer(partial(run_detection, load_component), 0.1, float)
            run = partial(run_detection, load_component, n_communities=k)
            yield Case(f"{label}, k = {k}", run, peers, float, budget_seconds=0.3, prepare=load_component)


@register_benchmark("changing.subdividing")
def benchmark_subdivide():
    """Time detection and subdivision to 10 members per leaf. Quality is the number of larger leaves."""
    from graspologic_native import hierarchical_leiden

    def build_edge_list(load_graph):
        sources, targets, _ = load_graph().edges()
        return [(str(source), str(target), 1.0) for source, target in zip(sources, targets, strict=True)]

    def run_graspologic(load_edges):
        return hierarchical_leiden(load_edges(), max_cluster_size=MAX_LEAF_SIZE, seed=0)

    def run_fiedler(load_graph):
        return fd.subdivide(fd.detect(copy_without_cache(load_graph())), MAX_LEAF_SIZE)

    def count_oversized_clusters(rows):
        return (np.bincount([row.cluster for row in rows if row.is_final_cluster]) > MAX_LEAF_SIZE).sum()

    def count_oversized_leaves(hierarchy):
        return (hierarchy[-1].sizes > MAX_LEAF_SIZE).sum()

    for label, load_graph in _iterate_graph_loaders(LARGE_GRAPH_FILES, 100_000):
        load_edges = cache(partial(build_edge_list, load_graph))
        peers = {"graspologic": Peer(partial(run_graspologic, load_edges), 5, count_oversized_clusters)}
        run = partial(run_fiedler, load_graph)
        yield Case(label, run, peers, count_oversized_leaves, budget_seconds=1, prepare=load_edges)
