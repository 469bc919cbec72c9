"""Local community detection by seed expansion, which reads only the neighbourhood of the seed."""

from typing import ClassVar

from pydantic import Field

import fiedler as fd


class Local(fd.Detector):
    """Find the community of each of the nodes ``around=``, in time that depends on its size and not on the graph's.

    It expands from the node by adding the neighbour with the largest fraction of its weight inside. It stops at the
    first clear local minimum of conductance, which is the fraction of the group's weight that leaves it, and then
    removes the members that raise the conductance. The result is a `Cover` with a community for each node, and its
    ``around`` maps each node to its community.

    >>> cover = fd.detect(fd.sample("three_cliques"), "local", around=6)
    >>> sorted(cover.communities[cover.around[6]])
    [5, 6, 7, 8]

    Hamann, Roehrs and Wagner (2017), Local community detection based on small cliques, compare methods of this kind.
    """

    name = "local"
    uses_direction = False
    is_local = True
    inputs: ClassVar = {"around": "nodes"}

    max_size: int = Field(default=2000, ge=1, le=2**31 - 1, description="The maximum size of a community.")


def run_native(graph: fd.Graph, params: Local, context: fd.Context) -> fd.Detected:
    """Return one community of at most ``params.max_size`` nodes for each seed node in ``context.data["around"]``."""
    from fiedler_plugins.detectors.local.expansion import expand_seeds

    seeds = context.data["around"].nodes
    return fd.Detected(groups=expand_seeds(graph, seeds, params.max_size), around=seeds)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [fd.Implementation(Local, run_native, supports=["weighted"])]
