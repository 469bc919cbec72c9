"""Functions that run one algorithm of each kind."""

from typing import Any, overload

from fiedler.api.registry_resolution import resolve_registry
from fiedler.contract.algorithms import Centrality, Detector, Embedder, Generator, Score
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.files import Location
from fiedler.registry.parameters import CoverMethod, PartitionMethod
from fiedler.registry.parameters import find_optimised_score_name as find_optimised_score_name
from fiedler.results.cover import Cover
from fiedler.results.embedding import Embedding
from fiedler.results.layered import LayeredPartition
from fiedler.results.model import Model
from fiedler.results.node_scores import NodeScores
from fiedler.results.partition import Partition
from fiedler.session import Registry


@overload
def detect(
    graph: Layers, method: str | Detector | None = None, *, coupling: float, **params: Any
) -> LayeredPartition: ...
@overload
def detect(
    graph: Any,
    method: PartitionMethod | None = None,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> Partition: ...
@overload
def detect(graph: Any, method: CoverMethod, **params: Any) -> Cover: ...
@overload
def detect(graph: Any, method: str | Detector | None, **params: Any) -> Partition | Any: ...
def detect(
    graph: Any,
    method: str | Detector | None = None,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> Partition | Cover | LayeredPartition:
    """Find the communities of a graph, or one partition for all of some `Layers`.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Detector, optional
        A detector's name, or its parameter model. The default is ``leiden``.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Client or str, optional
        A Dask client, or a scheduler's address. ``graph`` is then a path to edges in Parquet or CSV, usually a
        directory of part files, which the workers read and keep. Without one, such files that exceed the memory limit
        are processed on the configured scheduler, or else out-of-core.
    **params
        The detector's parameters and data inputs, such as Leiden's ``resolution``; and for a path, the options of
        `read`, such as ``directed``. With `Layers`, ``coupling`` gives each layer its own partition: it is the
        weight that ties each node to itself in the next layer.

    Returns
    -------
    Partition, Cover or LayeredPartition
        A `Cover` if the detector finds overlapping communities, and a `LayeredPartition` with ``coupling``. The
        communities are numbered from 0, largest first. For a distributed graph, the result has Q and its summary, and
        its ``graph`` has no edges.

    Raises
    ------
    ParameterError
        If a parameter is unknown or out of range.
    UnsupportedError
        If no implementation supports the graph, as when ``infomap`` is given negative weights.
    LimitError
        If the work would exceed the memory limit or a size limit.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.detect(fd.sample("three_cliques")).communities
    [{1, 2, 3, 4}, {8, 5, 6, 7}, {9, 10, 11, 12}]
    """
    params |= {"weight": weight, "seed": seed, "backend": backend}
    return resolve_registry(registry, *params.values()).detect(graph, method, executor=executor, **params)


def generate(
    model: str | Generator,
    *,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> Graph:
    """Draw a random graph from a model.

    Parameters
    ----------
    model : str or Generator
        A generator's name, such as ``erdos_renyi``, or its parameter model, such as `fit` returns.
    seed : int, optional
        The random seed. Without one, a fresh seed is drawn and recorded in the graph's ``provenance``.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The generator's parameters and data inputs.

    Returns
    -------
    Graph
        Its nodes are ``0..n-1``.

    Raises
    ------
    ParameterError
        If a parameter is missing, unknown or out of range.
    LimitError
        If the graph would exceed the memory limit or a size limit.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.generate("small_world", n=1000, k=10, p=0.1)
    <Graph: 1,000 nodes, 5,000 edges, undirected, unweighted>
    """
    return resolve_registry(registry).generate(model, seed=seed, backend=backend, **params)


def embed(
    graph: Any,
    method: str | Embedder | None = None,
    *,
    features: Any = None,
    labels: Any = None,
    model: Model | None = None,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> Embedding:
    """Compute a vector for each node.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Embedder, optional
        An embedder's name, or its parameter model. The default is the embedder that made ``model``; or ``gnn`` if there
        are features or labels; or else ``spectral``.
    features : values by node, optional
        One or more node attributes' names; a dict, dataframe or file keyed by id; or an array, if you fixed the order
        of the nodes or they are ``0..n-1``.
    labels : values by node, optional
        The classes of some nodes, to train on. They are given in the same ways as ``features``.
    model : Model, optional
        The model of an earlier embedding, which is applied without further training.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The embedder's parameters and data inputs, such as ``dim``.

    Returns
    -------
    Embedding
        Its ``vectors`` have a row for each node.

    Raises
    ------
    InputError
        If the features lack a node, or the embedder doesn't take the features, labels or model that it is given.
    UnsupportedError
        If the embedder doesn't support the graph, or training needs PyTorch and it isn't installed.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.embed(fd.sample("karate"), dim=2).vectors.shape
    (34, 2)
    """
    params |= {"features": features, "labels": labels, "model": model}
    return resolve_registry(registry, *params.values()).embed(
        graph, method, weight=weight, seed=seed, backend=backend, **params
    )


def score(
    graph: Any,
    partition: Any,
    name: str | Score | None = None,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> float:
    """Score a partition of a graph, by modularity or another quality function.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    partition
        A `Partition`, sets of ids, or labels by node, such as a node attribute's name.
    name : str or Score, optional
        The name of a score, such as ``modularity``, ``codelength`` or ``conductance``. By default, the score that
        the partition's own detector optimises, at its resolution; or else modularity.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The score's parameters and data inputs.

    Returns
    -------
    float
        NaN where the score is undefined, as modularity is without edges.

    Raises
    ------
    InputError
        If the partition lacks a node, or its communities overlap.

    Examples
    --------
    >>> import fiedler as fd
    >>> round(fd.score(fd.sample("karate"), "club", "coverage"), 3)
    0.859
    """
    params |= {"weight": weight, "seed": seed, "backend": backend}
    return resolve_registry(registry, partition).score(graph, partition, name, **params)


def centrality(
    graph: Any,
    name: str | Centrality | None = None,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> NodeScores:
    """Compute a centrality, such as PageRank, for each node.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    name : str or Centrality, optional
        ``pagerank`` (the default), ``degree``, ``core``, ``betweenness`` or a plugin's.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The centrality's parameters and data inputs, such as PageRank's ``around``.

    Returns
    -------
    NodeScores

    Raises
    ------
    UnsupportedError
        If the centrality doesn't support the graph, as with PageRank and negative weights.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.centrality(fd.sample("karate"), "pagerank", around=[11]).top(2)
    [0, 11]
    """
    params |= {"weight": weight, "seed": seed, "backend": backend}
    return resolve_registry(registry, *params.values()).centrality(graph, name, **params)


def load_model(path: Location, *, registry: Registry | None = None) -> Model:
    """Load a model that ``embedding.model.save(path)`` wrote.

    The file holds only arrays and JSON, so loading it runs no code.

    Parameters
    ----------
    path : path or open file
        The model's file.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Model
        Pass it to `embed` as ``model``.

    Raises
    ------
    FileError
        If the file is missing or damaged, is not a fiedler model, or has a format version that this release can't read.

    Examples
    --------
    >>> import tempfile, fiedler as fd
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fd.embed(fd.sample("karate"), "gnn", dim=8).model.save(f"{directory}/karate.safetensors")
    ...     model = fd.load_model(f"{directory}/karate.safetensors")
    >>> fd.embed(fd.sample("les_miserables"), model=model).vectors.shape
    (77, 8)
    """
    return resolve_registry(registry).load_model(path)
