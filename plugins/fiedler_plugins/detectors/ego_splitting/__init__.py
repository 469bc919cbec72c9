"""Ego-splitting: partition the persona graph with Leiden, and map each persona back to its node."""

from itertools import pairwise

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler_plugins.modularity import leiden
from fiedler_plugins.modularity.scores import Resolution


class EgoSplitting(fd.Detector):
    """Overlapping communities at scale: split each node into its roles, and group those with Leiden.

    A node gets a persona for each connected component among its neighbours, so the method needs triangles.
    It belongs to every community that one of its personas is in. A directed graph is taken as A + A^T.

    >>> fd.detect([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (2, 4)], "ego_splitting").communities
    [{0, 1, 2}, {2, 3, 4}]

    Epasto, Lattanzi and Paes Leme (2017), Ego-splitting framework: from non-overlapping to overlapping clusters.
    """

    name = "ego_splitting"
    uses_direction = False

    resolution: Resolution = 1.0
    min_size: int = Field(
        default=3,
        ge=1,
        description="Leave out communities smaller than this. An edge in no triangle is a community of 2.",
    )


def run_native(graph: fd.Graph, params: EgoSplitting, context: fd.Context) -> fd.Detected:
    """Return the overlapping communities of at least ``params.min_size`` nodes, and the persona count as a detail."""
    from fiedler_plugins.detectors.ego_splitting.personas import build_persona_graph

    graph = graph.without_loops().rescaled()
    persona_graph, node_of_persona, persona_count = build_persona_graph(graph, keep_singletons=params.min_size <= 2)
    # The resolution is scaled so that Q is still that of the graph of all personas.
    weight_fraction = persona_graph.strengths[0].sum() / (graph.strengths[0].sum() or 1)
    leiden_params = leiden.Leiden(resolution=params.resolution * weight_fraction)
    labels = leiden.run_native(persona_graph, leiden_params, context).labels
    memberships = kit.graphs.sort_unique(labels.astype(np.int64) * graph.n_nodes + node_of_persona)
    communities, nodes = np.divmod(memberships, max(graph.n_nodes, 1))
    offsets = kit.graphs.compute_offsets(np.bincount(communities)).tolist()
    groups = [nodes[start:stop] for start, stop in pairwise(offsets) if stop - start >= params.min_size]
    return fd.Detected(groups=groups, details={"personas": persona_count})


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(EgoSplitting, run_native, supports=["weighted"])]
