"""Louvain: local moving and aggregation without refinement, natively, on a cluster, and through igraph and networkx."""

from typing import Any, ClassVar

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler_plugins.detector_parameters import MODULARITY_INPUTS, PerComponent, decline_non_defaults
from fiedler_plugins.igraph_weights import normalize_weights
from fiedler_plugins.modularity.scores import Resolution

_NETWORKX_JITTER = 1e-9


class Louvain(fd.Detector):
    """Maximise modularity by moving nodes and merging communities; faster than leiden, with a slightly lower Q.

    The native backend ends with one more round of local moving. A community may be disconnected.
    The native levels are the result's hierarchy. ``initial=``, ``changed=`` and layers are as for leiden.

    >>> fd.detect(fd.sample("three_cliques"), "louvain").n_communities
    3

    Blondel, Guillaume, Lambiotte and Lefebvre (2008), Fast unfolding of communities in large networks.
    """

    name = "louvain"
    optimises = "modularity"
    inputs: ClassVar = MODULARITY_INPUTS

    resolution: Resolution = 1.0
    per_component: PerComponent = False


def run_native(graph: fd.Graph, params: Louvain, context: fd.Context) -> fd.Detected:
    """Run one Louvain cycle from ``context.data["initial"]`` or singletons, and return its labels and hierarchy.

    If ``context.data`` has ``"changed"``, apply Leiden's incremental update instead, which returns no hierarchy.
    """
    from fiedler.kit.communities import LEIDEN_REVISER, build_base_level, cut_between_layers, cycle

    inputs = context.data
    layers = inputs.get("layers")
    level = build_base_level(graph, "modularity", params.resolution, per_component=params.per_component, layers=layers)
    with context.progress("louvain"):
        if "changed" in inputs:
            return fd.Detected(
                LEIDEN_REVISER.update_partition(level, inputs["initial"], inputs["changed"], context.seed)
            )
        initial = inputs.get("initial", np.arange(graph.n_nodes)).astype(np.uint32)
        cycle_result = cycle(level, initial, context.rng, refine=False)
        labels, levels = cut_between_layers(level, layers, cycle_result, context.rng, refine=False)
    return fd.Detected(labels, levels=levels, connected=True)


def run_dask(graph: fd.DistributedGraph, params: Louvain, context: fd.Context) -> Any:
    from fiedler.kit.communities import cycle, distributed_level

    level = distributed_level(graph, "modularity", params.resolution)
    with context.progress("louvain"):
        return cycle(level, np.arange(graph.n_nodes, dtype=np.uint32), context.rng, refine=False)[0]


def run_igraph(graph: Any, params: Louvain, context: fd.Context) -> Any:
    with kit.random.igraph_seeded(context.rng):
        clustering = graph.community_multilevel(normalize_weights(graph)[0], resolution=params.resolution)
    return np.array(clustering.membership, int)


def run_networkx(graph: Any, params: Louvain, context: fd.Context) -> Any:
    """Return networkx's Louvain communities as sets of nodes, or singleton labels if ``graph`` has no edges.

    The weights of ``graph`` are rescaled and jittered in place, because exactly tied gains can make networkx loop
    forever.
    """
    import networkx as nx

    if not graph.number_of_edges():
        return np.arange(len(graph))
    max_weight = max(weight for _, _, weight in graph.edges(data="weight", default=1))
    noise = 1 + _NETWORKX_JITTER * context.rng.random(graph.number_of_edges())
    for (_, _, data), factor in zip(graph.edges(data=True), noise.tolist(), strict=True):
        data["weight"] = data.get("weight", 1) / max_weight * factor
    return nx.community.louvain_communities(graph, resolution=params.resolution, seed=context.seed, backend="networkx")


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    restrictions: dict[str, Any] = {"lacks": MODULARITY_INPUTS, "declines": decline_non_defaults("per_component")}
    return [
        fd.Implementation(Louvain, run_native, supports=["weighted", "directed"]),
        fd.Implementation(Louvain, run_igraph, backend="igraph", supports=["weighted"], **restrictions),
        fd.Implementation(Louvain, run_networkx, backend="networkx", supports=["weighted", "directed"], **restrictions),
        fd.Implementation(Louvain, run_dask, backend="dask", supports=["weighted", "directed"], **restrictions),
    ]
