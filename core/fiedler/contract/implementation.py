"""The record that pairs an algorithm with a function that runs it on one backend."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

from fiedler.contract.algorithms import Algorithm, Generator
from fiedler.contract.records import Blocks
from fiedler.results.model import Model
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import PluginError, format_unknown_name

CAPABILITIES = ("weighted", "directed", "signed")


@dataclass(frozen=True)
class Implementation:
    """One way to run an algorithm. A plugin's hooks return lists of these.

    Parameters
    ----------
    algorithm : type
        A subclass of `Detector`, `Generator`, `Embedder`, `Score` or `Centrality`.
    function : callable
        ``function(graph, params, context)`` gets the graph in the backend's type, on nodes ``0..n-1``. A
        generator's is ``function(params, context)``, and a score's ``function(graph, labels, params, context)``.
    backend : str, default "native"
        The type of graph that the function takes. ``native`` is `Graph`.
    supports : collection of str, optional
        The kinds of graph that it supports, among ``"weighted"``, ``"directed"`` and ``"signed"``.
    requires : collection of str, optional
        Modules that must be installed.
    declines : callable, optional
        ``declines(params)`` returns the reason that it doesn't support the parameters, or None if it does.
    lacks : collection of str, optional
        The algorithm's data inputs that it doesn't support. A call that passes one uses another implementation.
    fit : callable, optional
        For a generator: ``fit(graph, context, **options)`` returns the parameters that best explain a graph, which
        is passed unweighted and without loops. An option called ``partition`` is passed as labels from 0.
    blocks : callable, optional
        For a native generator: ``blocks(params)`` returns the same graph as `Blocks`, to be written as shards.
    load_model : callable, optional
        For an embedder: ``load_model(arrays, settings)`` rebuilds a model from its `Model.contents`.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Spinglass(fd.Detector):
    ...     name = "spinglass"
    >>> def run_spinglass(graph, params, context):
    ...     return graph.community_spinglass().membership
    >>> implementation = fd.Implementation(Spinglass, run_spinglass, backend="igraph")
    """

    algorithm: type[Algorithm]
    function: Callable[..., Any]
    _: KW_ONLY
    backend: str = "native"
    supports: Collection[str] = ()
    requires: Collection[str] = ()
    declines: Callable[[Any], str | None] | None = None
    lacks: Collection[str] = ()
    fit: Callable[..., Generator] | None = None
    blocks: Callable[[Any], Blocks] | None = None
    load_model: Callable[[dict[str, Array], dict[str, Any]], Model] | None = None

    def __post_init__(self) -> None:
        """Convert name collections to tuples. Raise `PluginError` for an invalid algorithm, function or capability."""
        algorithm: Any = self.algorithm
        is_algorithm_class = isinstance(algorithm, type) and issubclass(algorithm, Algorithm)
        if not is_algorithm_class or not hasattr(algorithm, "kind"):
            raise PluginError(f"{algorithm!r} is not a subclass of fd.Detector, or of another kind of algorithm")
        if not isinstance(getattr(algorithm, "name", None), str):
            raise PluginError(f'{algorithm.__name__} has no name; declare one, as in name = "my_algorithm"')
        if not callable(self.function):
            raise PluginError(f"{algorithm.name}: {self.function!r} is not a function")
        for attribute in ("supports", "requires", "lacks"):
            object.__setattr__(self, attribute, to_name_tuple(getattr(self, attribute)))
        for capability in self.supports:
            if capability not in CAPABILITIES:
                raise PluginError(f"{algorithm.name}: {format_unknown_name('capability', capability, CAPABILITIES)}")


def to_name_tuple(names: str | Collection[str]) -> tuple[str, ...]:
    """Return ``names`` as a tuple. A single string is one name, not a sequence of characters."""
    return (names,) if isinstance(names, str) else tuple(names)
