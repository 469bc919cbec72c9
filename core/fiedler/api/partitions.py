"""Reading and comparing communities, and ranking anomalous nodes."""

from typing import Any, get_args

import numpy as np

from fiedler.api.recipes import Recipe, build_graph, read_recorded_recipe
from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.graph.graph import Graph, make_edgeless_graph
from fiedler.graph.layers import Layers
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.files import is_existing_path
from fiedler.io.membership_rows import LineLayout
from fiedler.io.node_values import ValueKind
from fiedler.io.partitions import read_result
from fiedler.measures.agreement import Agreement
from fiedler.measures.anomalies import Anomalies
from fiedler.results.cover import Cover, CoverMembers
from fiedler.results.partition import Partition
from fiedler.runtime.errors import ParameterError, format_unknown_name
from fiedler.session import Registry


def read_partition(
    source: Any,
    column: str | None = None,
    *,
    graph: Any = None,
    lines: LineLayout | None = None,
    encoding: str | None = None,
    registry: Registry | None = None,
) -> Partition | Any:
    r"""Read a saved result or ground-truth communities. They keep their ids.

    Parameters
    ----------
    source : path or dataframe
        A table of ids and labels; lines that each list a node and its labels, as LFR writes them, or the members of a
        community, as SNAP does; or a graph file with the labels as a node attribute.
    column : str, optional
        The column or attribute that holds the labels.
    graph : optional
        Anything that `as_graph` takes. With it, the result has a modularity and a summary too. Unless it is a `Graph`,
        it is read and derived as the result records.
    lines : {"nodes", "communities"}, optional
        What each line lists, where the file could be either. Communities on lines are numbered from 0 in their order.
    encoding : str, optional
        The text encoding, if not UTF-8.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
        Its formats and limits apply.

    Returns
    -------
    Partition, Cover, Subdivision or LayeredPartition
        A `Cover` if some node is in several communities, or in none. Its ``notes`` name the rows that were left out.
        From JSON or Parquet it has its ``provenance`` too.

    Raises
    ------
    FileError
        If the file is missing or damaged, or it isn't clear which column holds the labels or what each line lists.

    Examples
    --------
    >>> import io, fiedler as fd
    >>> fd.read_partition(io.StringIO("1 2 3\n4 5\n")).communities
    [{1, 2, 3}, {4, 5}]
    """
    if lines not in (None, *get_args(LineLayout)):
        raise ParameterError(format_unknown_name("kind of lines", lines, get_args(LineLayout)))
    registry = resolve_registry(registry)
    with registry.activate():
        if graph is not None and not isinstance(graph, Graph | Layers):
            graph = build_graph(graph, Recipe(), read_recorded_recipe(source), registry)
        if isinstance(graph, Layers):
            graph = graph.union
        if graph is not None:
            graph = registry.as_graph(graph)
        return read_result(registry.catalog, source, column, graph, lines, encoding)


def load_community_pair(
    first: Any, second: Any, registry: Registry, kind: ValueKind = "communities"
) -> tuple[Any, Any]:
    """Load ``first`` and ``second`` as results. An attribute name or an array is resolved on the other's graph."""
    if _needs_graph(first) and not _needs_graph(second):
        second_result, first_result = load_community_pair(second, first, registry, kind)
        return first_result, second_result
    first_result = registry.match_node_values(None, first, kind, "the partition")
    second_result = registry.match_node_values(first_result.graph, second, kind, "the partition")
    return first_result, second_result


def _needs_graph(communities: Any) -> bool:
    """Return whether ``communities`` has no node ids: it is a sequence of labels or a node attribute's name."""
    if isinstance(communities, list | tuple):
        return bool(communities) and isinstance(communities[0], int | str)
    if isinstance(communities, str):
        return not is_existing_path(communities)
    return isinstance(communities, np.ndarray)


def compare(a: Any, b: Any, *, registry: Registry | None = None) -> Agreement:
    """Measure how well two sets of communities agree, matching their nodes by id.

    Parameters
    ----------
    a, b : Partition, Cover or values by node
        Each is a result, sets of ids, or labels by node. A node attribute's name is looked up in the other's graph.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Agreement
        It has ``nmi``, ``ami`` and ``ari``, over the nodes that are in both. If either has overlaps, ``nmi`` is the
        overlapping NMI and the others are NaN; a node that overlapping sets omit is in no community.

    Raises
    ------
    InputError
        If the two have no node in common.

    Examples
    --------
    >>> import fiedler as fd
    >>> round(fd.compare(fd.detect(fd.sample("karate")), "club").nmi, 2)
    0.59
    """
    registry = resolve_registry(registry, a, b)
    with registry.activate():
        first, second = load_community_pair(a, b, registry)
        return Agreement(_add_uncovered_nodes(a, first, second.nodes), _add_uncovered_nodes(b, second, first.nodes))


def _add_uncovered_nodes(argument: Any, communities: Any, other_nodes: Nodes) -> Any:
    """Put the ``other_nodes`` that a list of overlapping sets omits in no community, as a `Cover` would have them."""
    is_list_of_overlapping_sets = isinstance(communities, Cover) and isinstance(argument, list | tuple)
    if not is_list_of_overlapping_sets or isinstance(argument[0], CoverMembers):
        return communities
    uncovered_ids = other_nodes[communities.nodes.find(other_nodes) < 0]
    nodes = Nodes.from_ids([*communities.nodes, *uncovered_ids])
    return Cover(make_edgeless_graph(nodes, False), communities.members)


def anomalies(graph: Any, signal: Any, *, weight: Weight = AUTO, registry: Registry | None = None) -> Anomalies:
    """Rank the nodes by how far a signal at each is above that of its neighbours.

    The score is the Laplacian of the signal f: at node i, the sum of w_ij (f_i - f_j) over its neighbours j. It is zero
    where they all agree, large at a node far above its neighbours, and negative at one below them.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
        A directed graph is taken as A + A^T.
    signal : values by node
        A number for each node, such as a node attribute's name or a dict keyed by id.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Anomalies
        Its ``scores`` are in the order of the nodes. ``top(n)``, the dict and the table put the highest first.

    Raises
    ------
    InputError
        If the signal lacks a node.
    UnsupportedError
        If a weight is negative.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.anomalies([("a", "b"), ("b", "c")], {"a": 1, "b": 5, "c": 2}).to_dict()
    {'b': 7.0, 'c': -3.0, 'a': -4.0}
    """
    with open_graph(graph, weight, registry, signal) as (graph, registry):
        return Anomalies(graph, registry.match_node_values(graph, signal, "signal", "the signal"))
