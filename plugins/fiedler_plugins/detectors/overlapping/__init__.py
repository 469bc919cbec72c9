"""Overlapping communities: the parameter model. The method is in `search`, and the statistical model in `model`."""

from pydantic import Field

import fiedler as fd


class Overlapping(fd.Detector):
    """Overlapping communities with membership strengths; the recommended method for overlap.

    It starts from disjoint communities, and then assigns each node the set of communities that best explains its
    edges. A further membership must explain more than chance would, so a graph without overlap gets almost none, and
    a node whose edges fit no community is in none. A hub also joins each community to which it has as much weight as
    the average member, if that is significant. A membership's strength is the fraction of the node's edge weight that
    goes to that community. A directed graph is taken as A + A^T, and loops are ignored.

    >>> import itertools
    >>> edges = [*itertools.combinations(range(6), 2), *itertools.combinations(range(5, 11), 2)]
    >>> cover = fd.detect(edges, "overlapping")
    >>> cover.to_frame().filter(node=5).rows()
    [(5, 0, 0.5), (5, 1, 0.5)]

    The model is a form of that in Ball, Karrer and Newman (2011), Efficient and principled method for detecting
    communities in networks, with discrete memberships.
    """

    name = "overlapping"
    uses_direction = False

    max_memberships: int = Field(default=8, ge=1, le=64, description="The maximum number of communities of one node.")
    min_size: int = Field(default=2, ge=2, description="Dissolve communities with fewer members than this.")


def run_native(graph: fd.Graph, params: Overlapping, context: fd.Context) -> fd.Detected:
    """Return the communities of ``graph`` and the strength of each membership."""
    from fiedler_plugins.detectors.overlapping.search import find_overlapping_communities

    graph = graph.without_loops().rescaled()
    if not graph.n_edges:
        return fd.Detected(groups=[], strengths=[])
    return find_overlapping_communities(graph, params, context)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(Overlapping, run_native, supports=["weighted"])]
