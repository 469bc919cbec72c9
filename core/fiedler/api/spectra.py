"""A graph's Laplacian, with its eigenvalues and eigenvectors."""

from numbers import Integral
from typing import Any

import numpy as np

from fiedler.api.registry_resolution import open_graph
from fiedler.graph.graph import Graph
from fiedler.graph.weights import AUTO, Weight
from fiedler.measures.spectrum import Spectrum
from fiedler.measures.spectrum.eigenpairs import smallest_eigenpairs
from fiedler.measures.spectrum.laplacian import LaplacianKind, build_laplacian_operator
from fiedler.runtime.arrays import Array, SparseArray
from fiedler.runtime.errors import ParameterError, UnsupportedError
from fiedler.session import Registry

_MAX_NODES_FOR_FULL_SPECTRUM = 100
_DEFAULT_EIGENVALUE_COUNT = 10


def laplacian(
    graph: Any, laplacian: LaplacianKind = "unnormalized", *, weight: Weight = AUTO, registry: Registry | None = None
) -> SparseArray:
    """Build the Laplacian matrix of a graph.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        A directed graph is taken as A + A^T.
    laplacian : {"unnormalized", "normalized", "regularized"}
        ``unnormalized``, the default, is D - A. ``normalized`` is I - D^-1/2 A D^-1/2, and ``regularized`` is the same
        with the mean degree added to each degree.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    scipy.sparse.csr_array
        Its rows and columns are in the order of the nodes.

    Raises
    ------
    UnsupportedError
        If a weight is negative.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.laplacian([("a", "b"), ("b", "c")]).toarray()
    array([[ 1., -1.,  0.],
           [-1.,  2., -1.],
           [ 0., -1.,  1.]])
    """
    with open_graph(graph, weight, registry) as (graph, _):
        return build_laplacian_operator(_symmetrize_unsigned(graph, "the Laplacian"), laplacian).to_scipy()


def spectrum(
    graph: Any,
    k: int | None = None,
    *,
    laplacian: LaplacianKind = "unnormalized",
    weight: Weight = AUTO,
    registry: Registry | None = None,
) -> Spectrum:
    """Compute the smallest eigenvalues of the Laplacian, with their eigenvectors.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        A directed graph is taken as A + A^T.
    k : int, optional
        The number of eigenvalues, repeated ones included. The default is all for up to 100 nodes, and else 10.
    laplacian : {"unnormalized", "normalized", "regularized"}
        ``unnormalized``, the default, is D - A. ``normalized`` is I - D^-1/2 A D^-1/2, and ``regularized`` is the same
        with the mean degree added to each degree.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Spectrum
        Its ``values`` are in ascending order, and ``vectors`` has a column for each. It unpacks as ``values, vectors``.

    Raises
    ------
    ParameterError
        If ``k`` is not an integer from 1 to the number of nodes.
    UnsupportedError
        If a weight is negative.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.spectrum(fd.sample("three_cliques"), 4).values.round(4).tolist()
    [0.0, 0.5505, 0.5505, 4.0]
    """
    with open_graph(graph, weight, registry) as (graph, _):
        if k is None:
            k = graph.n_nodes if graph.n_nodes <= _MAX_NODES_FOR_FULL_SPECTRUM else _DEFAULT_EIGENVALUE_COUNT
        is_integer = isinstance(k, Integral)
        if not is_integer or not min(1, graph.n_nodes) <= k <= graph.n_nodes:
            raise ParameterError(f"k={k!r} should be an integer from 1 to the number of nodes, {graph.n_nodes:,}")
        if not graph.n_nodes:
            return Spectrum(np.zeros(0), np.zeros((0, 0)), graph.nodes)
        symmetric_graph = _symmetrize_unsigned(graph, "the spectrum")
        values, vectors = smallest_eigenpairs(symmetric_graph, k, laplacian, np.random.default_rng(0))
        return Spectrum(values, vectors, graph.nodes)


def fiedler_vector(
    graph: Any, *, laplacian: LaplacianKind = "unnormalized", weight: Weight = AUTO, registry: Registry | None = None
) -> Array:
    """Compute the eigenvector of the Laplacian's second smallest eigenvalue.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        A directed graph is taken as A + A^T.
    laplacian : {"unnormalized", "normalized", "regularized"}
        ``unnormalized``, the default, is D - A. ``normalized`` is I - D^-1/2 A D^-1/2, and ``regularized`` is the same
        with the mean degree added to each degree.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    numpy.ndarray
        A value for each node, in the order of the nodes. The signs split the graph in two.

    Raises
    ------
    UnsupportedError
        If the graph is disconnected, has fewer than two nodes, or has a negative weight.

    Examples
    --------
    >>> import fiedler as fd
    >>> vector = fd.fiedler_vector([("a", "b"), ("b", "c"), ("c", "d")])
    >>> (vector / vector[0]).round(2).tolist()
    [1.0, 0.41, -0.41, -1.0]
    """
    with open_graph(graph, weight, registry) as (graph, _):
        if graph.n_nodes < 2 or graph.components.any():
            raise UnsupportedError(
                "the Fiedler vector needs a connected graph of two nodes or more; use g.largest_component()"
            )
        return spectrum(graph, 2, laplacian=laplacian).vectors[:, 1].copy()


def _symmetrize_unsigned(graph: Graph, operation: str) -> Graph:
    """Return ``graph`` as A + A^T if it is directed. Negative weights raise an error that names ``operation``."""
    graph.require_unsigned(operation)
    return graph.symmetrized()
