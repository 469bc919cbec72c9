"""The functions that networkx dispatches to. They follow networkx's semantics and return types."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, ClassVar

import networkx as nx

import fiedler as fd
from fiedler import kit
from fiedler_plugins.detectors import Leiden, Louvain

# networkx 3.7 added the parameter, with the constant Potts model as its default.
_DEFAULT_METRIC = getattr(
    inspect.signature(nx.community.leiden_communities).parameters.get("metric"), "default", "modularity"
)
_DEFAULT_THRESHOLD = 1e-7


@dataclass(frozen=True)
class BackendGraph:
    """A wrapper of the caller's graph, which is converted in every call so that no mutation is missed by a cache."""

    __networkx_backend__: ClassVar[str] = "fiedler"
    graph: Any

    def is_directed(self) -> bool:
        return bool(self.graph.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.graph.is_multigraph())


def convert_from_nx(graph: Any, *args: Any, **kwargs: Any) -> BackendGraph:
    """Wrap ``graph`` without copying or converting it. The other arguments are ignored."""
    return BackendGraph(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    """Return the wrapped networkx graph if ``result`` is a `BackendGraph`, and otherwise ``result`` unchanged."""
    return result.graph if isinstance(result, BackendGraph) else result


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """Return True if the function ``name`` supports these arguments, and otherwise the reason why it does not."""
    try:
        call = inspect.signature(globals()[name]).bind(*args, **kwargs)
    except TypeError as error:
        return str(error)
    call.apply_defaults()
    arguments = call.arguments
    graph = convert_to_nx(arguments["G"])
    for parameter in ("max_level", "most_valuable_edge", "k"):
        if arguments.get(parameter) is not None:
            return f"{parameter} is not supported"
    if name.endswith("_communities"):
        return _can_detect_communities(graph, arguments)
    if arguments.get("weight") is not None or arguments.get("method") not in (None, "unweighted"):
        return "networkx takes weights here as lengths, and fiedler counts hops"
    if name != "average_shortest_path_length" and graph.is_multigraph():
        return "multigraphs are not supported"
    return True


def _can_detect_communities(graph: Any, arguments: dict[str, Any]) -> bool | str:
    """Return True if Louvain or Leiden supports ``graph`` and ``arguments``, and otherwise the reason."""
    has_default_threshold = arguments.get("threshold", _DEFAULT_THRESHOLD) == _DEFAULT_THRESHOLD
    if not has_default_threshold or not 0 <= arguments["resolution"] < math.inf:
        return "this threshold or resolution is not supported"
    weight = arguments["weight"]
    if weight is not None:
        weights = (attributes.get(weight, 1) for attributes in _iterate_edge_attributes(graph))
        if not all(map(_is_valid_weight, weights)):
            return "a weight is negative or not a number"
    return True if arguments.get("theta", 1) > 0 else "theta is not positive"


def _iterate_edge_attributes(graph: Any) -> Iterator[dict[Any, Any]]:
    """Yield each nonempty edge attribute dict, possibly twice. Iterating ``graph.edges`` is slower than a detection."""
    attributes = chain.from_iterable(neighbors.values() for _, neighbors in graph.adjacency())
    if graph.is_multigraph():
        attributes = chain.from_iterable(parallel_edges.values() for parallel_edges in attributes)
    return filter(None, attributes)


def _is_valid_weight(value: Any) -> bool:
    """Return whether ``value`` is a finite, non-negative real number."""
    if not isinstance(value, float | int | Real):
        return False
    return not value < 0 and value < math.inf


def _convert_graph(backend_graph: BackendGraph, weight: Any = None) -> fd.Graph:
    """Return ``backend_graph`` as a `fiedler.Graph`, weighted by the attribute ``weight`` if any edge has it.

    An `InputError` is raised as ``NotImplementedError``, on which networkx falls back to its own code.
    """
    has_weight_attribute = weight is not None and any(
        weight in data for data in _iterate_edge_attributes(backend_graph.graph)
    )
    try:
        return fd.as_graph(backend_graph.graph, weight=weight if has_weight_attribute else None)
    except fd.InputError as error:
        raise NotImplementedError(str(error)) from error


def _detect_communities(params: fd.Detector, backend_graph: BackendGraph, weight: Any, seed: Any) -> list[set[Any]]:
    """Run the detector ``params``. Every parameter is passed, so that fiedler's configuration has no effect."""
    graph = _convert_graph(backend_graph, weight)
    seed = nx.utils.create_py_random_state(seed).randint(0, 2**31 - 1)
    return fd.detect(graph, params.name, seed=seed, backend="native", **params.model_dump()).communities


def louvain_communities(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    threshold: float = _DEFAULT_THRESHOLD,
    max_level: int | None = None,
    seed: Any = None,
) -> list[set[Any]]:
    return _detect_communities(Louvain(resolution=resolution), G, weight, seed)


def leiden_communities(
    G: BackendGraph,
    weight: Any = "weight",
    resolution: float = 1,
    max_level: int | None = None,
    seed: Any = None,
    metric: Any = _DEFAULT_METRIC,
    theta: float = 0.01,
) -> list[set[Any]]:
    """Run Leiden with greedy refinement. ``theta`` is ignored: it affects networkx's search, not the objective."""
    if metric not in ("cpm", "modularity"):
        raise nx.NetworkXError(f"metric should be 'cpm' or 'modularity', not {metric!r}")
    return _detect_communities(Leiden(resolution=resolution, objective=metric), G, weight, seed)


def girvan_newman(G: BackendGraph, most_valuable_edge: Any = None) -> Iterator[tuple[set[Any], ...]]:
    return _iterate_splits(_convert_graph(G))


def _iterate_splits(input_graph: fd.Graph) -> Iterator[tuple[set[Any], ...]]:
    """Yield the communities after each Girvan-Newman split, or singletons once if ``input_graph`` has no edges."""
    from fiedler_plugins.detectors.girvan_newman.removal import EdgeRemover

    graph = input_graph.simple()
    remaining = EdgeRemover(graph)
    if not input_graph.n_edges:
        yield tuple({node} for node in graph.nodes)
    for _ in range(graph.n_edges):
        remaining.remove_top_edge()
        if remaining.may_have_split:
            yield tuple(set(graph.nodes[members]) for members in kit.graphs.members_of(remaining.compute_components()))


def edge_betweenness_centrality(
    G: BackendGraph, k: int | None = None, normalized: bool = True, weight: Any = None, seed: Any = None
) -> dict[tuple[Any, Any], float]:
    n_nodes = len(G.graph)
    scores = fd.edge_betweenness(_convert_graph(G))
    scale: float = 1
    if normalized and n_nodes > 1:
        direction_factor = 1 if G.is_directed() else 2
        scale = direction_factor / (n_nodes * (n_nodes - 1))
    return {edge: scores[edge] * scale for edge in G.graph.edges()}


def average_shortest_path_length(G: BackendGraph, weight: Any = None, method: str | None = None) -> float:
    if not len(G.graph):
        raise nx.NetworkXPointlessConcept("the null graph has no paths, thus there is no average shortest path length")
    if len(G.graph) == 1:
        return 0
    graph = _convert_graph(G)
    if not graph.components.any():  # All nodes are in component 0.
        path_lengths = fd.path_lengths(graph)
        if path_lengths.all_reachable:
            return path_lengths.mean
    raise nx.NetworkXError("Graph is not strongly connected." if graph.directed else "Graph is not connected.")
