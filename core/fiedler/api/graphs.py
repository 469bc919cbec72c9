"""Reading, converting and writing graphs and results."""

from collections.abc import Sequence
from typing import Any

from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.graph.graph import Graph
from fiedler.graph.kronecker import compute_kronecker_product
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.files import Location
from fiedler.session import Registry


def read(
    path: Location, *, format: str | None = None, nodes: Any = None, registry: Registry | None = None, **options: Any
) -> Graph:
    r"""Read a graph file, compressed or not.

    Parameters
    ----------
    path : path or open file
        A file, or a directory of Parquet or CSV part files. ``"-"`` is standard input.
    format : str, optional
        By default, it comes from the extension or the first bytes.
    nodes : path or dataframe, optional
        A table with a row for each node, which adds attributes and isolated nodes.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
        Its formats and limits apply.
    **options
        The fields of `ReadOptions`, such as ``weight``, ``directed`` and ``source``; and any that the format declares.

    Returns
    -------
    Graph
        Its ``notes`` say what was merged or left out.

    Raises
    ------
    FileError
        If the file is missing or damaged, or can be read in more than one way. In the last case, the message names the
        option that resolves the ambiguity.

    Examples
    --------
    >>> import io, fiedler as fd
    >>> fd.read(io.StringIO("payer,payee,amount\na,b,5\n"), weight="amount", directed=True)
    <Graph: 2 nodes, 1 edge, directed, weighted; source='payer', target='payee', weight='amount'>
    """
    return resolve_registry(registry).read(path, format=format, nodes=nodes, **options)


def as_graph(obj: Any, *, nodes: Any = None, registry: Registry | None = None, **options: Any) -> Graph:
    """Convert a graph in any supported form to a `Graph`.

    Parameters
    ----------
    obj : graph-like
        A `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges, edge tuples, or a path.
        A database cursor, named tuples and dicts are tables under their fields' names.
        An AnnData gives its ``connectivities``, and a PyTorch Geometric ``Data`` its edges and its values by node.
    nodes : path, dataframe or sequence, optional
        As for `read`; or for a matrix, the ids of its rows.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **options
        The fields of `ReadOptions`, such as ``weight``, ``directed`` and ``source``; and any that the format declares.

    Returns
    -------
    Graph
        Its ``notes`` say what was merged or left out.

    Raises
    ------
    InputError
        If the object is not a graph in any of these forms, or a weight is not a finite number.
    ParameterError
        If an option is unknown, or doesn't apply to this form.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.as_graph([("a", "b", 2), ("b", "a", 3), ("b", "c", 1)])
    <Graph: 3 nodes, 2 edges, undirected, weighted; 1 repeated edge added up>
    """
    return resolve_registry(registry).as_graph(obj, nodes=nodes, **options)


def write(
    obj: Any,
    path: Location,
    *,
    format: str | None = None,
    carry: bool | Sequence[str] = False,
    registry: Registry | None = None,
    **options: Any,
) -> list[str]:
    """Save a graph or a result to a file.

    An existing file stays intact until the new one is complete.

    Parameters
    ----------
    obj : graph-like or result
        A result is written as a table in CSV, TSV, Parquet, JSON or ``.xlsx``, or as node attributes of its graph in
        GraphML, GEXF or GML. A dataframe is written as a table if it has a column ``node`` or ``community``, or
        goes to ``.xlsx``.
    path : path or open file
        ``"-"`` is standard output.
    format : str, optional
        By default, it comes from the extension. Standard output gets CSV.
    carry : bool or sequence of str, default False
        The node attributes to write beside a result, or True for all of them. Without it, a result holds none. In
        GraphML, GEXF and GML, it also selects the edge attributes.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **options
        Any options that the format declares.

    Returns
    -------
    list of str
        A note for each thing that the format could not hold.

    Raises
    ------
    InputError
        If the format is unknown or can't hold this kind of object, ``carry`` names an unknown attribute, or
        ``path`` is a file that ``obj`` was made from.
    FileError
        If the file can't be written.

    Warns
    -----
    LossWarning
        For each of the notes that are returned.

    Examples
    --------
    >>> import sys, fiedler as fd
    >>> notes = fd.write(fd.detect([("a", "b")]), sys.stdout)
    node,community
    a,0
    b,0
    """
    return resolve_registry(registry, obj).write(obj, path, format=format, carry=carry, **options)


def kronecker_product(g: Any, h: Any, *, weight: Weight = AUTO, registry: Registry | None = None) -> Graph:
    """Build the Kronecker (tensor) product of two graphs.

    It has an edge from (a, x) to (b, y) wherever ``g`` has one from a to b and ``h`` has one from x to y.

    Parameters
    ----------
    g, h : graph-like
        Anything that `as_graph` takes.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
        It applies to both graphs.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Graph
        Its nodes are pairs of ids, and its weights are the products of theirs. It is directed if either graph is.

    Raises
    ------
    LimitError
        If the product would exceed the memory limit or a size limit.

    Examples
    --------
    >>> import fiedler as fd
    >>> list(fd.kronecker_product([("a", "b")], [(0, 1)]).to("networkx").edges)
    [(('a', 0), ('b', 1)), (('a', 1), ('b', 0))]
    """
    with open_graph(g, weight, registry) as (first_graph, registry):
        return compute_kronecker_product(first_graph, registry.as_graph(h, weight=weight))
