"""The records that pass between the core and a plugin's function. Nodes are ``0..n-1``."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fiedler.graph.csr import Edges
from fiedler.results.model import Model
from fiedler.runtime.arrays import Array


@dataclass(frozen=True)
class Detected:
    """The output of a detector's function that returns more than a label for each node.

    Set one of ``labels``, ``groups``, ``merges`` and ``probabilities``. Nodes are indices, ``0..n-1``.

    Parameters
    ----------
    labels : array, optional
        A label for each node. With ``merges``, the finest level, which by default has one community per node.
    groups : iterable of iterables of int, optional
        Communities that may overlap. The result is then a `Cover`.
    merges : iterable of pairs, optional
        Pairs whose communities merge, finest first. A node stands for its community, and ``n + i`` for the one that
        merge ``i`` made, as in scipy and igraph. A pair that is already in one community is skipped.
    k : int, optional
        With ``merges``: return the level with this many communities, instead of that of highest modularity.
    levels : sequence of arrays, optional
        With ``labels``: finer levels beneath them, finest first. The first gives each node's group, the next each of
        those groups' group, and so on. A group that spans two communities is split between them.
    details : mapping, optional
        Anything else for the caller, which becomes the result's ``details``.
    connected : bool, default False
        With ``levels``: also split each of their groups into connected components, when the hierarchy is accessed.
    probabilities : array or scipy sparse array, optional
        Soft membership: a row for each node, with column ``j`` for the label ``j``. Without ``labels``, each node takes
        its most probable label.
    above : sequence of arrays, optional
        With ``labels`` from 0: coarser levels, for the result's hierarchy. The first gives each label's group, the next
        each of those groups' group, and so on.
    around : sequence of int, optional
        With ``groups``: the seed node of each group.
    strengths : iterable of arrays, optional
        With ``groups``: for each group, a number from 0 to 1 for each of its members.

    Examples
    --------
    >>> import fiedler as fd
    >>> def detect_overlapping_pair(graph, params, context):
    ...     return fd.Detected(groups=[range(3), range(2, graph.n_nodes)], details={"shared": 1})
    >>> detect_overlapping_pair(fd.sample("karate"), None, fd.Context(seed=0)).groups
    [range(0, 3), range(2, 34)]
    """

    labels: Any = None
    groups: Iterable[Iterable[int]] | None = None
    merges: Iterable[Sequence[int]] | None = None
    k: int | None = None
    levels: Sequence[Any] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    connected: bool = False
    probabilities: Any = None
    above: Sequence[Any] | None = None
    around: Sequence[int] | None = None
    strengths: Iterable[Any] | None = None


@dataclass(frozen=True)
class Embedded:
    """The output of an embedder's function that returns more than a vector for each node.

    Parameters
    ----------
    vectors : array
        A row for each node.
    model : Model, optional
        The fitted model, which can be applied to other graphs.
    probabilities : array, optional
        For an embedder that classifies: a row for each node, and a column for each of ``classes``.
    classes : sequence, optional
    details : mapping, optional
        Anything else for the caller, which becomes the result's ``details``.

    Examples
    --------
    >>> import fiedler as fd
    >>> def embed_by_degree(graph, params, context):
    ...     return fd.Embedded(graph.strengths[0][:, None], details={"columns": ["degree"]})
    >>> embed_by_degree(fd.sample("karate"), None, fd.Context(seed=0)).vectors.shape
    (34, 1)
    """

    vectors: Any
    model: Model | None = None
    probabilities: Any = None
    classes: Sequence[Any] | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


class Labels(NamedTuple):
    """The value of a data input of the kind ``"labels"`` or ``"nodes"`` in ``context.data``.

    Attributes
    ----------
    nodes : array
        The indices of the nodes that the caller specified, in increasing order.
    values : array
        Their classes, or their weights.

    Examples
    --------
    >>> import fiedler as fd
    >>> import numpy as np
    >>> fd.Labels(nodes=np.array([2]), values=np.array([2.0]))
    Labels(nodes=array([2]), values=array([2.]))
    """

    nodes: Array
    values: Array


@dataclass(frozen=True)
class Blocks:
    """An unweighted random graph as edge-disjoint blocks, so that `generate_to` can write it as shards.

    Parameters
    ----------
    n_nodes : int
    directed : bool
    count : int
        The number of blocks, each small enough to fit in memory.
    draw : callable
        Block ``i`` is ``draw(i, fiedler.kit.block_rng(seed, 0, i))``, as `Edges`. A block may contain repeated edges.

    Examples
    --------
    >>> import fiedler as fd
    >>> import numpy as np
    >>> path = fd.Blocks(4, False, 3, lambda i, rng: fd.kit.Edges(np.array([i]), np.array([i + 1])))
    >>> fd.Graph.from_blocks(4, [path.draw(i, None) for i in range(path.count)]).n_edges
    3
    """

    n_nodes: int
    directed: bool
    count: int
    draw: Callable[[int, Any], Edges]
