"""Small sample graphs."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import combinations

from fiedler.backends.networkx import from_networkx
from fiedler.graph.graph import Graph, replace_graph_fields
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.session import Registry


def _build_three_cliques() -> Graph:
    clique_edges = [edge for first_node in (1, 5, 9) for edge in combinations(range(first_node, first_node + 4), 2)]
    ring_edges = [(4, 5), (8, 9), (12, 1)]
    sources, targets = zip(*clique_edges, *ring_edges, strict=True)
    return Graph.from_edges(sources, targets, nodes=range(1, 13))


def _load_networkx_sample(function_name: str) -> Graph:
    import networkx as nx

    return replace_graph_fields(from_networkx(getattr(nx, function_name)(), None), notes=(), edge_table=None)


SAMPLES: dict[str, Callable[[], Graph]] = {
    "karate": lambda: _load_networkx_sample("karate_club_graph"),
    "les_miserables": lambda: _load_networkx_sample("les_miserables_graph"),
    "three_cliques": _build_three_cliques,
}


def sample(name: str, *, registry: Registry | None = None) -> Graph:
    """Load a small sample graph.

    Parameters
    ----------
    name : {"karate", "les_miserables", "three_cliques"}
        ``karate`` is Zachary's club (1977), with its two real factions in ``node_data["club"]``. ``les_miserables`` is
        Knuth's network of the novel's characters (1993). ``three_cliques`` is three cliques of four, joined in a ring.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    Graph
        It is undirected and unweighted.

    Raises
    ------
    InputError
        If there is no sample of that name.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.sample("karate")
    <Graph: 34 nodes, 78 edges, undirected, unweighted>
    """
    if name not in SAMPLES:
        raise InputError(format_unknown_name("sample", name, SAMPLES))
    with registry.activate() if registry else nullcontext():
        return SAMPLES[name]()
