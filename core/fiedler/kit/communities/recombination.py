"""Recombination: escape a poor local optimum by clustering the intersection of two partitions again."""

import numpy as np

from fiedler.graph.csr_ops import compute_entry_rows, filter_entries
from fiedler.graph.layers import Layering
from fiedler.kit import Array
from fiedler.kit.communities.levels import Level, compute_quality
from fiedler.kit.communities.multilevel import cycle


def agreement(first_labels: Array, second_labels: Array) -> Array:
    """Return the intersection of two partitions: a label for each set of nodes that both keep together."""
    return np.unique(first_labels.astype(np.int64) * len(second_labels) + second_labels, return_inverse=True)[1]


def regrouped(level: Level, cores: Array, rng: "np.random.Generator", n_cycles: int = 1) -> Array:
    """Return a community label for each node of ``level``, found by clustering the groups of the labels ``cores``.

    Each connected component of a group is contracted to one node, and ``n_cycles`` V-cycles run from singletons.
    """
    components = level.split_disconnected(cores)
    coarse_level = level.coarsen(components, int(components.max()) + 1)
    community = np.arange(coarse_level.n_nodes, dtype=np.uint32)
    for _ in range(n_cycles):
        community = cycle(coarse_level, community, rng)[0]
    return community.take(components)


def cut_between_layers(
    level: Level,
    layers: Layering | None,
    cycle_result: tuple[Array, list[Array]],
    rng: "np.random.Generator",
    *,
    refine: bool = True,
) -> tuple[Array, list[Array]]:
    """Return the better of ``cycle_result``, a result of `cycle`, and its recombination with per-layer communities.

    Return ``cycle_result`` if ``layers`` is None or has no coupling edges. Those edges cost nothing in the null model,
    so a node first joins its copies, and every later group spans all layers. Moving such groups never lets a community
    merge or split over time; moving single-layer groups does.
    """
    if layers is None or layers.links is None:
        return cycle_result
    if not len(layers.links.sources):
        return cycle_result
    graph = level.graph
    layer_of_node = np.repeat(np.arange(len(layers.positions)), list(map(len, layers.positions)))
    uncoupled_graph = filter_entries(graph, layer_of_node[compute_entry_rows(graph)] == layer_of_node[graph.indices])
    uncoupled_level = level._replace(graph=uncoupled_graph)
    layer_community = cycle(uncoupled_level, np.arange(level.n_nodes, dtype=np.uint32), rng, refine=False)[0]
    initial_community = regrouped(level, agreement(cycle_result[0], layer_community), rng)
    recombined_result = cycle(level, initial_community, rng, refine=refine)
    return max(cycle_result, recombined_result, key=lambda result: compute_quality(level, result[0]))
