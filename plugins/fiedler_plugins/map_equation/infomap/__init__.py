"""Infomap, natively and through igraph."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler_plugins.detector_parameters import UPDATE_INPUTS
from fiedler_plugins.igraph_weights import normalize_weights

_MAX_SMALL_GRAPH_EDGES = 10_000


class Infomap(fd.Detector):
    """Find the groups that trap a random walk; it resolves small communities that modularity merges.

    ``details`` holds the ``codelength``, in bits per step of the walk. On a directed graph the walk follows the
    arcs, and teleports to a random one 15% of the time. An undirected loop counts twice, as it does in a node's degree;
    the infomap package counts it once. ``initial=`` and ``changed=`` are as for leiden.

    >>> fd.detect(fd.sample("three_cliques"), "infomap").n_communities
    3

    Rosvall and Bergstrom (2008), Maps of random walks on complex networks reveal community structure.
    """

    name = "infomap"
    optimises = "codelength"
    inputs: ClassVar = UPDATE_INPUTS

    trials: int | None = Field(
        default=None,
        ge=1,
        description="The number of runs, of which the best is kept: 3 up to about 10,000 edges, and else 1.",
    )


def run_native(graph: fd.Graph, params: Infomap, context: fd.Context) -> fd.Detected:
    """Return the modules of ``graph`` and their codelength, incrementally if ``context.data`` has ``"changed"``.

    A graph with no edges other than self-loops gives singletons and a codelength of 0.
    """
    from fiedler_plugins.map_equation.codelength.flow import build_flow_level
    from fiedler_plugins.map_equation.infomap.search import minimize_codelength, update_modules

    if not graph.without_loops().n_edges:
        return fd.Detected(np.arange(graph.n_nodes), details={"codelength": 0.0})
    level = build_flow_level(graph)
    inputs = context.data
    if "changed" in inputs:
        codelength, labels = update_modules(level, inputs["initial"], inputs["changed"], context.seed)
    else:
        codelength, labels = minimize_codelength(level, inputs.get("initial"), params.trials, context.seed)
    return fd.Detected(labels, details={"codelength": codelength})


def run_igraph(graph: Any, params: Infomap, context: fd.Context) -> fd.Detected:
    """Run igraph's Infomap. In version 1.0 it ignores direction and counts a self-loop once, so loops are doubled."""
    if not graph.ecount():
        return fd.Detected(np.arange(graph.vcount()), details={"codelength": 0.0})
    weights = np.where(graph.is_loop(), 2, 1) * (normalize_weights(graph)[0] or 1.0)
    trials = params.trials or (3 if graph.ecount() <= _MAX_SMALL_GRAPH_EDGES else 1)
    with kit.random.igraph_seeded(context.rng, hold_interrupt=True):
        clustering = graph.community_infomap(weights.tolist(), trials=trials)
    return fd.Detected(np.array(clustering.membership), details={"codelength": clustering.codelength})


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    return [
        fd.Implementation(Infomap, run_native, supports=["weighted", "directed"]),
        fd.Implementation(Infomap, run_igraph, backend="igraph", supports=["weighted"], lacks=UPDATE_INPUTS),
    ]
