"""Degree centrality, which for a weighted graph is the node strength."""

from typing import Literal

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler.kit import Array


class Degree(fd.Centrality):
    """The total weight of a node's edges, or their number in an unweighted graph. A self-loop counts twice.

    >>> fd.centrality(fd.sample("karate"), "degree").top(2)
    [33, 0]
    """

    name = "degree"

    direction: Literal["both", "in", "out"] = Field(
        default="both", description="In a directed graph, whether incoming edges count, outgoing ones, or both."
    )


def run_native(graph: fd.Graph, params: Degree, context: fd.Context) -> Array:
    """Return each node's weighted degree in ``params.direction``. Raise `InputError` if one overflows a float."""
    with np.errstate(over="ignore"):
        out_degrees, in_degrees = graph.strengths
        if params.direction == "in":
            degrees = in_degrees
        elif params.direction == "both" and graph.directed:
            degrees = out_degrees + in_degrees
        else:
            degrees = out_degrees
    if not np.isfinite(degrees).all():
        raise fd.InputError("the sum of a node's edge weights overflows a float; scale them down")
    return degrees


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [fd.Implementation(Degree, run_native, supports=["weighted", "directed", "signed"])]
