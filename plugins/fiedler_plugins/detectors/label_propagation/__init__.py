"""Label propagation, natively and through igraph."""

from typing import Any

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler_plugins.igraph_weights import normalize_weights


class LabelPropagation(fd.Detector):
    """Each node takes its neighbours' most frequent label until none changes; simple, and sensitive to the seed.

    A directed graph is taken as A + A^T.

    >>> fd.detect([(0, 1), (2, 3)], "label_propagation").n_communities
    2

    Raghavan, Albert and Kumara (2007), Near linear time algorithm to detect community structures in
    large-scale networks.
    """

    name = "label_propagation"
    uses_direction = False


def run_native(graph: fd.Graph, params: LabelPropagation, context: fd.Context) -> kit.Array:
    """Return each node's community: a connected component of the nodes that share a label at convergence."""
    from fiedler_plugins.detectors.label_propagation.propagator import LabelPropagator

    csr = graph.rescaled().csr
    with context.progress("label propagation"):
        labels = LabelPropagator(csr, context.rng).run_until_converged()
    return kit.graphs.connected_pieces(csr, labels, undirected=True)


def run_igraph(graph: Any, params: LabelPropagation, context: fd.Context) -> Any:
    """Return each node's label from igraph's label propagation, seeded from ``context.rng``."""
    with kit.random.igraph_seeded(context.rng):
        return np.array(graph.community_label_propagation(normalize_weights(graph)[0]).membership, int)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(LabelPropagation, run_native, supports=["weighted"]),
        fd.Implementation(LabelPropagation, run_igraph, backend="igraph", supports=["weighted"]),
    ]
