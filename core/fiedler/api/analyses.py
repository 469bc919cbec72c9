"""Analyses that run algorithms. Those that need many runs accept an ``executor``."""

from collections.abc import Sequence
from typing import Any

from fiedler.analysis.batch.consensus import Consensus, compute_consensus
from fiedler.analysis.model_comparison import ModelComparison, compare_generators
from fiedler.analysis.significance.monte_carlo import Significance, compute_significance
from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.contract.algorithms import Detector, Generator
from fiedler.contract.implementation import to_name_tuple
from fiedler.graph.weights import AUTO, Weight
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


def fit(
    graph: Any,
    model: str | type[Generator],
    *,
    seed: int | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Generator:
    """Estimate the parameters with which a generator best explains a graph.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        Weights and self-loops are ignored.
    model : str or Generator class
        The generator to fit, such as ``erdos_renyi``, ``small_world``, ``block_model`` or ``kronecker``.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **options
        The options of that generator's fit, such as ``size=3`` for a Kronecker initiator. A block model takes
        ``partition`` and ``degree_correction``, and otherwise chooses them by description length.

    Returns
    -------
    Generator
        The fitted parameter model, which `generate` accepts.

    Raises
    ------
    UnsupportedError
        If the generator can't be fitted. The message lists those that can.
    ParameterError
        If an option is unknown or out of range.

    Examples
    --------
    >>> import fiedler as fd
    >>> round(fd.fit(fd.sample("karate"), "erdos_renyi").p, 3)
    0.139
    """
    return resolve_registry(registry).fit(graph, model, seed=seed, **options)


def compare_models(
    graph: Any,
    models: Sequence[str] | None = None,
    *,
    samples: int = 5,
    seed: int | None = None,
    registry: Registry | None = None,
    executor: Any = None,
) -> ModelComparison:
    """Fit random graph models to a graph, and report which of its statistics each one fails to reproduce.

    The statistics are the Kolmogorov-Smirnov distance between degree distributions, mean clustering, mean path length
    (from 512 sources), the giant component's node fraction, and the modularity that the default detector reaches.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        Weights and self-loops are ignored.
    models : sequence of str, optional
        The names of the generators to fit. The default is every generator that can be fitted.
    samples : int, default 5
        The number of graphs to draw from each fitted model, at least 2.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.

    Returns
    -------
    ModelComparison
        Its ``best`` is the name of the simplest model that reproduces every statistic, or None if none fits.

    Raises
    ------
    UnsupportedError
        If the graph has no edges, or one of ``models`` is a generator that can't be fitted.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.compare_models(fd.sample("karate"), ["erdos_renyi"]).verdict
    'none of the models fits; the closest is erdos_renyi, which misses clustering (too low)'
    """
    model_names = None if models is None else to_name_tuple(models)
    with open_graph(graph, None, registry) as (graph, registry):
        samples = validate_integer("samples", samples, 2)
        return compare_generators(graph, model_names, samples, registry.seed(seed), registry, executor)


def significance(
    graph: Any,
    partition: Any = None,
    *,
    null: str | Generator | None = None,
    score: Any = None,
    runs: int = 99,
    weight: Weight = AUTO,
    seed: int | None = None,
    registry: Registry | None = None,
    executor: Any = None,
) -> Significance:
    """Test whether a partition scores better than the communities found in random graphs.

    Even a sparse random graph reaches Q = 0.5, so a high score alone shows little. The partition's own detector, with
    its data inputs, is run again on each random graph. If the partition has no detector, the default one is used.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    partition : Partition or values by node, optional
        By default, the result of the default detector.
    null : str or Generator, optional
        A generator that takes a graph. The default, ``rewiring``, preserves the degrees, the reciprocal edges, the sets
        of a bipartite graph and, roughly, each node's weights. For a graph made by `Graph.project`, it rewires the
        bipartite graph that was projected. For one made by `knn_graph`, which would beat any rewiring, the default is
        ``gaussian_copula``: the neighbour graph of one unimodal distribution with the rows' correlations and the shape
        of each column.
    score : str or callable, optional
        A score's name, or a function of a result. By default the one that the detector optimises, or else modularity;
        but ``spectral_gap`` against a null model that draws rows.
    runs : int, default 99
        The number of random graphs to draw. At least 19 are needed to reach a p-value of 0.05.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.

    Returns
    -------
    Significance
        It has the ``observed`` score, the random graphs' scores in ``null``, ``z``, ``p`` and a ``verdict`` in words.

    Raises
    ------
    UnsupportedError
        If the graph has no edges, the partition is a `Cover`, or the ``null`` generator takes no graph; or for the
        neighbour graph of an AnnData, whose rows are not known.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.significance(fd.sample("karate")).p
    0.01
    """
    with open_graph(graph, weight, registry, partition) as (graph, registry):
        runs = validate_integer("runs", runs, 2)
        seed = registry.seed(seed)
        if partition is None:
            partition = registry.detect(graph, seed=seed)
        return compute_significance(graph, partition, null, score, runs, seed, registry, executor)


def consensus(
    graph: Any,
    method: str | Detector | None = None,
    *,
    runs: int = 20,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> Consensus:
    """Combine many runs of a detector into one partition, and measure how stable each node's community is.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Detector, optional
        A detector's name, or its parameter model. The default is ``leiden``.
    runs : int, default 20
        The number of seeds to combine, at least 2. To measure stability, the detector runs as often again on graphs
        that lack a random fifth of the edges.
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
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.
    **params
        The detector's parameters and data inputs, such as Leiden's ``resolution``; and for a path, the options of
        `read`, such as ``directed``. With `Layers`, ``coupling`` gives each layer its own partition: it is the
        weight that ties each node to itself in the next layer.

    Returns
    -------
    Consensus
        A `Partition` with a ``stability`` for each node. It is 1 if its community was always recovered intact, and
        0 if it was recovered no better than a random community of that size.

    Raises
    ------
    InputError
        If the detector finds overlapping communities.

    Examples
    --------
    >>> import fiedler as fd
    >>> partition = fd.consensus(fd.sample("three_cliques"))
    >>> partition.n_communities, float(partition.stability.min())
    (3, 1.0)
    """
    with open_graph(graph, weight, registry, *params.values()) as (graph, registry):
        inputs = registry.inputs("detector", method, graph, params)
        keywords = {"method": method, "backend": backend, **params, **inputs}
        runs = validate_integer("runs", runs, 2)
        return compute_consensus(graph, keywords, runs, registry.seed(seed), registry, executor)
