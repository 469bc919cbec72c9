"""The registry's interface for the layers below it. The API layer installs the default registry."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from fiedler.runtime.settings import get_call_settings


class RegistryProtocol(Protocol):
    """The methods of `fiedler.Registry` that graphs and results call."""

    def activate(self) -> AbstractContextManager[None]:
        """Make this the current registry inside a ``with`` block."""

    def as_graph(self, obj: Any, **options: Any) -> Any:
        """Convert ``obj`` to a `Graph` with the read ``options``."""

    def embed_for_pooling(self, graph: Any, provenance: Any) -> Any:
        """Return vectors of ``graph`` that ignore the node order, or None if those of ``provenance`` already do."""

    def convert(self, graph: Any, backend: str) -> Any:
        """Return ``graph`` as the graph type of ``backend``."""

    def match_node_values(self, graph: Any, values: Any, kind: Any, argument_name: str) -> Any:
        """Return ``values``, parsed as ``kind`` (such as "partition"), in node order. Errors name ``argument_name``."""

    def make_pickle_factory(self) -> Callable[[], "RegistryProtocol"]:
        """Return a picklable function that rebuilds this registry in another process."""


_default_registry_factory: Callable[[], RegistryProtocol]


def set_default_registry_factory(factory: Callable[[], RegistryProtocol]) -> None:
    """Set the ``factory`` that returns the default registry."""
    global _default_registry_factory
    _default_registry_factory = factory


def get_active_registry(registry: RegistryProtocol | None = None) -> RegistryProtocol:
    """Return ``registry``, or else the registry of the current call, or else the default registry."""
    return registry or get_call_settings().registry or _default_registry_factory()
