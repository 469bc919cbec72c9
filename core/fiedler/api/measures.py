"""Measures of any graph-like input."""

import math
from numbers import Real
from typing import Any

from fiedler.api.algorithms import score
from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.distributed.description import describe_distributed_graph
from fiedler.distributed.fallback import open_distributed_graph, run_with_distributed_fallback
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.weights import AUTO, Weight
from fiedler.measures.betweenness import EdgeScores
from fiedler.measures.betweenness.flows import compute_edge_betweenness
from fiedler.measures.clustering import Clustering
from fiedler.measures.description import Description
from fiedler.measures.description.statistics import compute_description
from fiedler.measures.modularity import modularity_of
from fiedler.measures.paths import PathLengths
from fiedler.measures.paths.distances import DistanceCounter
from fiedler.runtime.errors import ParameterError
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


def modularity(
    graph: Any, communities: Any, resolution: float = 1, *, weight: Weight = AUTO, registry: Registry | None = None
) -> float:
    """Compute the modularity Q of a partition.

    Q = (1/2m) sum over pairs in one community of (A_ij - resolution k_i k_j / 2m). A directed graph uses m in place of
    2m, and k_i^out k_j^in in place of k_i k_j. With negative weights it is Q of the positive edges less Q of the
    negative, each by its share of the weight; and the Q of `Layers` add up in the same way.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        `Layers` are taken too.
    communities : Partition or values by node
        A `Partition`, sets of ids, or labels by node, such as a node attribute's name.
    resolution : float, default 1
        A finite number, 0 or more. Higher values favour smaller communities.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    float
        NaN if the graph has no edges.

    Raises
    ------
    InputError
        If the communities lack a node, or overlap.

    Examples
    --------
    >>> import fiedler as fd
    >>> round(fd.modularity(fd.sample("three_cliques"), [{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}]), 4)
    0.5238
    """
    if not isinstance(resolution, Real) or not 0 <= float(resolution) < math.inf:
        raise ParameterError(f"resolution={resolution!r} should be a finite number, 0 or more")
    if isinstance(graph, Layers):
        return score(graph, communities, "modularity", resolution=resolution, weight=weight, registry=registry)
    with open_graph(graph, weight, registry, communities) as (graph, registry):
        labels = registry.match_node_values(graph, communities, "partition", "communities")
        return modularity_of(graph, labels, resolution)


def edge_betweenness(graph: Any, *, weight: Weight = AUTO, registry: Registry | None = None) -> EdgeScores:
    """Count the shortest paths that cross each edge.

    Paths are measured in hops and follow direction. Each pair of nodes counts once, shared equally among its shortest
    paths. In a weighted graph, each edge's count is then divided by its weight.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    EdgeScores
        A mapping from ``(source, target)`` to the betweenness, which is not normalised.

    Raises
    ------
    UnsupportedError
        If a weight is negative.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.edge_betweenness([("a", "b"), ("b", "c"), ("c", "d")]).to_dict()
    {('a', 'b'): 3.0, ('b', 'c'): 4.0, ('c', 'd'): 3.0}
    """
    with open_graph(graph, weight, registry) as (graph, _):
        return EdgeScores(graph, "betweenness", compute_edge_betweenness(graph))


def clustering(graph: Any, *, registry: Registry | None = None) -> Clustering:
    """Compute each node's clustering coefficient exactly.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        Weights, direction and self-loops are ignored.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Clustering
        It has the coefficients in ``values``, their ``mean``, and the ``transitivity``. A node with fewer than two
        neighbours has a coefficient of 0.

    Raises
    ------
    InputError
        If the input is not a graph, or its file can't be read.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.clustering(fd.sample("karate"))
    <Clustering: mean 0.5706, transitivity 0.2557>
    """
    with open_graph(graph, None, registry) as (graph, _):
        return Clustering(graph)


def path_lengths(
    graph: Any, *, samples: int | None = None, seed: int | None = None, registry: Registry | None = None
) -> PathLengths:
    """Measure the lengths of the shortest paths between pairs of nodes.

    Paths are measured in hops and follow direction. Pairs that have no path are left out.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        Weights are ignored.
    samples : int, optional
        Estimate from this many random source nodes, at least 2. By default every node is a source, which is exact.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    PathLengths
        It has the ``mean``, the ``diameter`` and a ``histogram``. From a sample, the diameter is a lower bound, and
        ``error`` is the standard error of the mean.

    Raises
    ------
    InputError
        If ``samples`` is not an integer of at least 2.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.path_lengths(fd.sample("karate"))
    <PathLengths: mean 2.4082, diameter 5>
    """
    with open_graph(graph, None, registry) as (graph, registry):
        if samples is not None:
            samples = validate_integer("samples", samples, 2)
        return PathLengths(DistanceCounter(graph), samples, registry.seed(seed))


def describe(
    graph: Any,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **options: Any,
) -> Description:
    """Summarise a graph's size, degrees, clustering, components, paths, assortativity and connectivity.

    Paths are exact where that takes seconds, and are otherwise estimated from 1,024 sources, with a standard error.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
        Only the algebraic connectivity and the bounds on expansion use the weights.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Client or str, optional
        A Dask client, or a scheduler's address. ``graph`` is then a path to edges in Parquet or CSV, usually a
        directory of part files, which the workers read and keep. Without one, such files that exceed the memory limit
        are processed on the configured scheduler, or else out-of-core.
        A graph that is read in parts gets only its counts, degrees and components.
    **options
        The fields of `ReadOptions`, such as ``weight``, ``directed`` and ``source``; and any that the format declares.

    Returns
    -------
    Description
        It has an attribute for each statistic, and prints as a table.

    Raises
    ------
    InputError
        If the input is not a graph, or its file can't be read.
    UnsupportedError
        If it must be read as a distributed graph, and its format or options don't allow that.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.describe(fd.sample("karate")).diameter
    5
    """
    registry = resolve_registry(registry)
    options |= {"weight": weight}

    def read_in_memory() -> Graph:
        return registry.as_graph(graph, **options)

    def describe_distributed() -> Description:
        with open_distributed_graph(registry.catalog, registry.config, graph, options, executor) as distributed_graph:
            return describe_distributed_graph(distributed_graph)

    with registry.activate():
        graph_or_description = run_with_distributed_fallback(executor, read_in_memory, describe_distributed)
        if isinstance(graph_or_description, Description):
            return graph_or_description
        return compute_description(graph_or_description, registry.seed(seed))
