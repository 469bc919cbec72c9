"""A graph type from another library, with its two conversions."""

import sys
from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

from fiedler.contract.implementation import to_name_tuple
from fiedler.graph.graph import Graph
from fiedler.graph.weights import Weight


@dataclass(frozen=True)
class Backend:
    """Another library's graph type, with its two conversions. A plugin provides it through ``fiedler_backends``.

    Parameters
    ----------
    name : str
        The name by which `Graph.to` and `Implementation` refer to the backend.
    types : collection of str
        The classes that it converts, by dotted name, so that nothing is imported to check: ``"networkx.Graph"``.
    to_fiedler : callable
        ``to_fiedler(obj, weight)`` returns a `Graph`.
    from_fiedler : callable
        ``from_fiedler(graph)`` returns the library's graph type.
    requires : collection of str, optional
        Modules that must be installed.

    Examples
    --------
    >>> import fiedler as fd
    >>> from collections import deque
    >>> queue = fd.Backend(
    ...     "deque",
    ...     types=["collections.deque"],
    ...     to_fiedler=lambda edges, weight: fd.as_graph(list(edges), weight=weight),
    ...     from_fiedler=lambda graph: deque(zip(*graph.edges()[:2])),
    ... )
    >>> queue.to_fiedler(deque([(0, 1)]), None).n_edges
    1
    """

    name: str
    _: KW_ONLY
    types: Collection[str]
    to_fiedler: Callable[[Any, Weight], Graph]
    from_fiedler: Callable[[Graph], Any]
    requires: Collection[str] = ()

    def __post_init__(self) -> None:
        for attribute in ("types", "requires"):
            object.__setattr__(self, attribute, to_name_tuple(getattr(self, attribute)))

    def can_convert(self, obj: object) -> bool:
        """Return whether ``obj`` is an instance of one of ``types``, without importing their modules."""
        for dotted_name in self.types:
            module_name, _, class_name = dotted_name.rpartition(".")
            graph_type = getattr(sys.modules.get(module_name), class_name, ())
            if isinstance(obj, graph_type):
                return True
        return False
