"""Overlapping detection beside NetworKit's LFM."""

from functools import partial

import numpy as np

import fiedler as fd
from fiedler_plugins.generators import LFR
from tests.benchmarks.harness import Case, Peer, register_benchmark
from tests.benchmarks.inputs import copy_without_cache, to_networkit
from tests.support import require_data_file

CIRCLE_EGOS = (0, 348, 686, 1684, 3980)
PLANTED_OVERLAP = {
    "30% in two, mu=0.2": LFR(n=1500, mu=0.2, overlapping_nodes=450),
    "50% in two, mu=0.35": LFR(n=1500, mu=0.35, overlapping_nodes=750),
    "10% in four, mu=0.3": LFR(n=5000, mu=0.3, overlapping_nodes=500, memberships_per_node=4),
}


def load_circles(ego):
    """Return the Facebook network of ``ego``, and its circles as a `Cover`."""
    arrays = np.load(require_data_file(f"circles/facebook_{ego}.npz"))
    graph = fd.Graph.from_edges(*arrays["edges"].T, nodes=range(len(arrays["memberships"])))
    return graph, fd.Cover(graph, map(np.flatnonzero, arrays["memberships"].T))


def run_lfm(networkit_graph):
    import networkit as nk

    return nk.community.LFM(networkit_graph, nk.scd.LFMLocal(networkit_graph)).run().getCover()


def convert_networkit_cover(graph, networkit_cover):
    members = {}
    for node in range(graph.n_nodes):
        for community in networkit_cover.subsetsOf(node):
            members.setdefault(community, []).append(node)
    return fd.Cover(graph, members)


def _make_case(label, graph, truth):
    def compute_quality(cover):
        return fd.compare(cover, truth).nmi

    peer = Peer(
        partial(run_lfm, to_networkit(graph)), 2, lambda cover: compute_quality(convert_networkit_cover(graph, cover))
    )
    return Case(
        label, lambda: fd.detect(copy_without_cache(graph), "overlapping"), {"NetworKit LFM": peer}, compute_quality
    )


@register_benchmark("detection.overlapping")
def benchmark_overlapping():
    """Time overlapping detection. Quality is the overlapping NMI."""
    models = PLANTED_OVERLAP | {"1,000,000 edges": LFR(n=100_000, mu=0.3, overlapping_nodes=30_000)}
    for label, model in models.items():
        graph = fd.generate(model, seed=0)
        truth = dict(enumerate(cell.split() for cell in graph.node_data["communities"]))
        yield _make_case(label, graph, truth)
    for ego in CIRCLE_EGOS:
        yield _make_case(f"circles {ego}", *load_circles(ego))
