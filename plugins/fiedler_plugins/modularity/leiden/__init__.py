"""Leiden, natively, on a cluster and through igraph."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.detector_parameters import MODULARITY_INPUTS, PerComponent, decline_non_defaults
from fiedler_plugins.igraph_weights import normalize_weights
from fiedler_plugins.modularity.scores import Resolution

PositiveInt32 = Annotated[int, Field(ge=1, le=2**31 - 1)]
_IGRAPH_MIN_GAIN = 1e-4


class Leiden(fd.Detector):
    """Maximise modularity, or the constant Potts model; every community is connected.

    Nodes move to the neighbouring community that raises Q the most. Each community is then refined into connected
    subcommunities, those become the nodes of a smaller graph, and the steps are repeated on it. With the native
    backend, those levels are the result's hierarchy. No merge of two communities raises the objective. Without
    ``initial=``, the first moves on a graph of over about 10,000 edges use a higher resolution, which gives a higher Q;
    above about 250,000 edges, the resulting small groups replace the first refinement.

    If well over half of the weight then lies between communities, and the graph has more triangles than its degrees
    explain, the communities are faint. The native backend then searches again, lowering the resolution in steps, and
    iterates while Q still rises, which takes three to five times as long. This applies to modularity at a resolution of
    at most 1, without ``initial=``, constraints, ``per_component``, layers or negative weights.

    ``initial=`` is a partition to start from; a node that it omits starts as a singleton. With ``changed=`` too, the
    nodes whose edges have changed since, only moves near those nodes that clearly gain are made; `update` passes both.

    ``n_communities``, ``min_size`` and ``max_size`` constrain every move, and infeasible bounds raise an error.
    ``details["small_components"]`` counts the components under ``min_size``. If you ask for more communities than the
    graph has, the extra ones may be as small as ``min_size`` allows, since that costs the least.

    With negative weights it maximises the signed modularity or the Potts model, and positive edges connect each
    community. In `Layers`, each layer has its own null model.

    Modularity cannot resolve a community much smaller than the square root of the total weight; ``cpm`` has no such
    resolution limit.

    >>> round(fd.detect(fd.sample("karate"), "leiden").modularity, 4)
    0.4198

    Traag, Waltman and van Eck (2019), From Louvain to Leiden: guaranteeing well-connected communities.
    Mucha and others (2010), Community structure in time-dependent, multiscale, and multiplex networks.
    """

    name = "leiden"
    enforces_max_size = True
    inputs: ClassVar = MODULARITY_INPUTS

    resolution: Resolution = 1.0
    objective: Literal["modularity", "cpm", "barber"] = Field(
        default="modularity",
        description="With cpm, resolution is the minimum weight per node pair inside a community. barber is for a "
        "bipartite graph, such as customers and products.",
    )
    effort: Literal["normal", "best"] = Field(
        default="normal",
        description="With best, up to 480 runs are combined. A larger graph gets fewer, so that they take about a "
        "minute at most, and one of 60 million edges gets none.",
    )
    n_communities: PositiveInt32 | None = Field(default=None, description="Exactly this many communities.")
    min_size: PositiveInt32 | None = Field(
        default=None, description="The minimum community size. A smaller component is one community."
    )
    max_size: PositiveInt32 | None = Field(default=None, description="The maximum community size.")
    per_component: PerComponent = False
    connected: bool = Field(
        default=True,
        description="With negative weights, false also groups nodes that no positive edges connect, for a higher Q.",
    )

    @model_validator(mode="after")
    def _validate_size_bounds(self) -> Self:
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError(f"min_size={self.min_size} is above max_size={self.max_size}")
        return self

    @property
    def optimises(self) -> str:  # type: ignore[override]
        return self.objective


def run_native(graph: fd.Graph, params: Leiden, context: fd.Context) -> fd.Detected:
    """Run Leiden, from ``context.data["initial"]`` if given, and incrementally if there is ``"changed"`` too.

    A size or count constraint selects `ConstrainedSearch`. With ``effort="best"``, a memetic search supplies the
    initial partition, except in an incremental update. Only an unconstrained full run returns a hierarchy. Raise
    `UnsupportedError` for the barber objective on coupled layers.
    """
    from fiedler.kit.communities import LEIDEN_REVISER, build_base_level
    from fiedler_plugins.modularity.leiden.anchor_edges import add_anchor_edges
    from fiedler_plugins.modularity.leiden.memetic import run_memetic_search
    from fiedler_plugins.modularity.leiden.search import run_leiden

    layers = context.data.get("layers")
    is_coupled = layers and layers.links
    if params.objective == "barber" and is_coupled:
        raise fd.UnsupportedError('leiden: objective="barber" takes layers only without coupling')
    level = build_base_level(
        graph, params.objective, params.resolution, per_component=params.per_component, layers=layers
    )
    allows_disconnected = not params.connected and not params.per_component
    if level.is_signed and allows_disconnected:
        level = add_anchor_edges(level)
    initial = context.data.get("initial")
    changed = context.data.get("changed")
    is_best_effort = params.effort == "best" and changed is None
    if is_best_effort and graph.n_edges:
        initial = run_memetic_search(level, initial, context.seed)
    with context.progress("leiden"):
        if any((params.n_communities, params.min_size, params.max_size)):
            from fiedler_plugins.modularity.leiden.constrained_search import ConstrainedSearch

            search = ConstrainedSearch(level, params.n_communities, params.min_size, params.max_size, context)
            if changed is None:
                labels = search.find_partition(initial)
            else:
                labels = search.update_partition(context.data["initial"], changed)
            details = {"small_components": search.small_component_count} if params.min_size else {}
            return fd.Detected(labels, details=details)
        if changed is not None:
            return fd.Detected(LEIDEN_REVISER.update_partition(level, context.data["initial"], changed, context.seed))
        may_anneal = initial is None and layers is None and _supports_annealing(graph, params)
        labels, levels = run_leiden(level, initial, context.rng, layers, may_anneal=may_anneal)
    return fd.Detected(labels, levels=levels, connected=params.connected)


def _supports_annealing(graph: fd.Graph, params: Leiden) -> bool:
    """Return whether a partition of ``graph`` that cuts most of the weight indicates faint communities.

    It does not with CPM or a resolution above 1, which cut clear communities too, nor with negative edges, which should
    be cut. With ``per_component``, the cut fraction of the whole graph describes none of its components. The
    barber objective is for bipartite graphs, which have no triangles to test.
    """
    if graph.signed or params.per_component:
        return False
    return params.objective == "modularity" and params.resolution <= 1


def run_dask(graph: fd.DistributedGraph, params: Leiden, context: fd.Context) -> Any:
    from fiedler.kit.communities import distributed_level
    from fiedler_plugins.modularity.leiden.search import run_leiden

    with context.progress("leiden"):
        return run_leiden(distributed_level(graph, params.objective, params.resolution), None, context.rng)[0]


def run_igraph(graph: Any, params: Leiden, context: fd.Context) -> Any:
    """Iterate igraph's Leiden until it gains at most 1e-4, and return labels split into connected components.

    Modularity is computed as CPM with node weights, since igraph's "modularity" objective differs with direction or
    self-loops. A graph without edges gives singletons.
    """
    if not graph.ecount():
        return np.arange(graph.vcount())
    weights, scale = normalize_weights(graph)
    if params.objective == "cpm":
        outgoing = [1] * graph.vcount()
        incoming = [1] * graph.vcount()
        resolution = params.resolution / scale
    else:
        outgoing = graph.strength(mode="out", weights=weights)
        incoming = graph.strength(mode="in", weights=weights)
        resolution = params.resolution / sum(outgoing)
    options = {"weights": weights, "node_weights": outgoing, "resolution": resolution}
    if graph.is_directed():
        options["node_in_weights"] = incoming

    membership = context.data["initial"].tolist() if "initial" in context.data else None
    quality = -np.inf
    while True:  # igraph's built-in iteration until convergence may never terminate.
        with kit.random.igraph_seeded(context.rng, hold_interrupt=True):
            clustering = graph.community_leiden("CPM", initial_membership=membership, n_iterations=1, **options)
        context.checkpoint()
        if not clustering.quality > quality + _IGRAPH_MIN_GAIN:
            break
        membership = clustering.membership
        quality = clustering.quality
    internal_edges = [edge for edge, is_crossing in enumerate(clustering.crossing()) if not is_crossing]
    return np.array(graph.subgraph_edges(internal_edges, False).connected_components("weak").membership)


def _get_decline_reason(params: Leiden) -> str | None:
    """Return why the igraph and dask backends do not support ``params``, or None if they do."""
    if params.objective == "barber":
        return "objective='barber' is native only"
    return decline_non_defaults("effort", "n_communities", "min_size", "max_size", "per_component")(params)


@fd.hookimpl
def fiedler_detectors() -> list[fd.Implementation]:
    capabilities: dict[str, Any] = {"supports": ["weighted", "directed"], "declines": _get_decline_reason}
    return [
        fd.Implementation(Leiden, run_native, supports=["weighted", "directed", "signed"]),
        fd.Implementation(Leiden, run_igraph, backend="igraph", lacks=["changed", "layers"], **capabilities),
        fd.Implementation(Leiden, run_dask, backend="dask", lacks=MODULARITY_INPUTS, **capabilities),
    ]
