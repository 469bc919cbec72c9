"""Nearest-neighbour graphs of vectors, and link prediction from node embeddings."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from fiedler.analysis.link_prediction import LinkPrediction, evaluate_link_prediction
from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.contract.algorithms import Embedder
from fiedler.contract.format import ReadOptions
from fiedler.graph.graph import Graph
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.points import FILE_OPTIONS, is_file_input, read_points
from fiedler.io.read_request import make_origin
from fiedler.io.tables.points import IdColumn
from fiedler.measures.neighbors import Metric
from fiedler.measures.neighbors.graph import build_neighbor_graph
from fiedler.runtime.errors import ParameterError, format_unknown_name
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


def knn_graph(
    rows: Any,
    k: int = 15,
    metric: Metric = "euclidean",
    *,
    standardize: bool = False,
    columns: str | Sequence[str | int] | None = None,
    id: IdColumn = None,
    nodes: Any = None,
    seed: int | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Graph:
    """Link each row of numbers to its k nearest neighbours.

    Two rows have an edge if either is among the other's nearest. Its weight is a similarity, 1 / (1 + (d / s)^2), where
    d is their distance and s the median distance over all edges. The search is exact up to 20,000 rows, and for wide
    sparse matrices. Beyond that it finds at least 95% of the true neighbours.

    Parameters
    ----------
    rows : array, sparse matrix, dataframe, path, dict or Embedding
        A row for each node. A file may be CSV, Parquet, Excel, JSON or ``.npy``.
    k : int, default 15
        The number of neighbours of each row.
    metric : {"euclidean", "cosine"}, default "euclidean"
        Cosine compares directions: d is the distance between the rows once they are scaled to length 1.
    standardize : bool, default False
        Give each column a mean of 0 and a variance of 1 first. Use it where the columns have different units.
    columns : sequence of str, optional
        The columns of a table to compare; one of text is encoded one-hot. The default is all that hold numbers or
        flags, except those whose names end in ``id`` or ``label``, and ``target``, ``class``, ``cluster``, ``segment``,
        ``community`` and ``group``. The graph's ``notes`` name them.
    id : str or False, optional
        The column of a table that holds the ids, or False to number the rows. The default is one with a name such as
        ``id`` or ``customer``, or else a first column of distinct text, or else the index.
    nodes : sequence, optional
        The ids of an array's rows. The default is ``0..n-1``.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
        Only an approximate search uses it.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **options
        For a file: ``encoding``, ``decimal``, ``separator``, ``escape``, ``header``, ``comments`` and ``sheet``, as
        for `read`.

    Returns
    -------
    Graph
        A table's nodes are sorted by id, and have its columns as attributes. An array's keep their order.

    Raises
    ------
    InputError
        If a value that is compared is missing or is not a number, or an id has two rows.

    Examples
    --------
    >>> import fiedler as fd
    >>> rows = {"a": [0, 0], "b": [0, 1], "c": [9, 9], "d": [9, 8]}
    >>> fd.detect(fd.knn_graph(rows, k=1)).to_dict()
    {'a': 0, 'b': 0, 'c': 1, 'd': 1}
    """
    arguments = {"k": k, "metric": metric, "standardize": standardize, "columns": columns, "id": id, "seed": seed}
    return build_knn_graph(rows, arguments, options, resolve_registry(registry, rows), nodes=nodes)


def build_knn_graph(
    rows: Any,
    arguments: Mapping[str, Any],
    options: Mapping[str, Any],
    registry: Registry,
    recorded_options: Mapping[str, Any] | None = None,
    *,
    nodes: Any = None,
) -> Graph:
    """Run `knn_graph` with its ``arguments`` by name, and record them. ``recorded_options`` apply only to a file."""
    k = validate_integer("k", arguments.get("k"), 1)
    metric = arguments.get("metric", "euclidean")
    if metric not in get_args(Metric):
        raise ParameterError(format_unknown_name("metric", metric, get_args(Metric)))
    unknown_names = options.keys() - set(FILE_OPTIONS)
    if unknown_names:
        known_names = ["k", "metric", "standardize", "columns", "id", "nodes", "seed", *FILE_OPTIONS]
        raise ParameterError(format_unknown_name("option", min(unknown_names), known_names))
    columns = arguments.get("columns")
    if columns is not None:
        columns = [columns] if isinstance(columns, str) else list(columns)
    if columns == []:
        raise ParameterError("columns= should name at least one column")
    if is_file_input(rows):
        options = {**(recorded_options or {}), **options}

    standardize = bool(arguments.get("standardize"))
    seed = registry.seed(arguments.get("seed"))
    with registry.activate():
        points = read_points(rows, nodes, arguments.get("id"), columns, ReadOptions(**options))
        graph = build_neighbor_graph(points, k, metric, standardize, seed)
        origin = make_origin(options, None)
    resolved = {"columns": points.compared_columns, "id": points.id_column}
    return graph.with_origin(
        origin.derive("knn_graph", k=k, metric=metric, standardize=standardize, seed=seed, **resolved)
    )


def link_prediction(
    graph: Any,
    method: str | Embedder | None = None,
    holdout: float = 0.1,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    **params: Any,
) -> LinkPrediction:
    """Measure how well an embedder predicts edges that it has not seen.

    A random fraction of the linked pairs is hidden, in both directions, and the remaining graph is embedded. The hidden
    pairs are then ranked among as many unlinked ones by the cosine similarity of their vectors, as `Embedding.nearest`
    ranks them. In a bipartite graph the unlinked pairs are also between the two bipartite sets.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Embedder, optional
        An embedder's name, or its parameter model. The default is the embedder that made ``model``; or ``gnn`` if there
        are features or labels; or else ``spectral``.
    holdout : float, default 0.1
        The fraction of the linked pairs to hide.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
        It also hides the same pairs from every embedder.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The embedder's parameters and data inputs, such as ``dim``.
        Features and models must not have been computed from the graph's edges.

    Returns
    -------
    LinkPrediction
        It has ``auc``, ``average_precision``, and the ``baseline_auc`` of the Adamic-Adar index.

    Raises
    ------
    InputError
        If the features are a result that was made from the whole graph.
    UnsupportedError
        If the graph has too few edges, or too few pairs without one.

    Examples
    --------
    >>> import fiedler as fd
    >>> result = fd.link_prediction(fd.sample("les_miserables"), "node2vec", holdout=0.2)
    >>> result.n_held_out, result.auc > 0.7
    (51, True)
    """
    if not isinstance(holdout, float | np.floating) or not 0 < holdout < 1:
        raise ParameterError(f"holdout={holdout!r} should be a fraction of the edges, between 0 and 1")
    with open_graph(graph, weight, registry, *params.values()) as (graph, registry):
        keywords = {"method": method, "backend": backend, **params}
        return evaluate_link_prediction(graph, holdout, keywords, registry.seed(seed), registry)
