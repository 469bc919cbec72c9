"""Resolve the registry on which a module-level function runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from fiedler.graph.graph import Graph
from fiedler.graph.weights import Weight
from fiedler.registry.config import ENV_PREFIX, Config
from fiedler.runtime.active_registry import get_active_registry, set_default_registry_factory
from fiedler.runtime.errors import InputError
from fiedler.runtime.tabular import Tabular
from fiedler.session import Registry


def get_default_registry() -> Registry:
    """Return the registry for the current ``FIEDLER_*`` variables. The working directory is not searched."""
    variables = tuple((name, os.environ[name]) for name in os.environ if name.startswith(ENV_PREFIX))
    config_path = dict(variables).get(f"{ENV_PREFIX}CONFIG")
    config_file = None
    modification_time = None
    if config_path:
        config_file = Path(config_path).expanduser().absolute()
        if config_file.is_file():
            modification_time = config_file.stat().st_mtime_ns
    return _create_default_registry(variables, config_file, modification_time)


@lru_cache(maxsize=1)
def _create_default_registry(*cache_key: object) -> Registry:
    """Create the default registry, which is reused until ``cache_key`` changes."""
    return Registry(Config.load(search=False)).trusting()


set_default_registry_factory(get_default_registry)


def resolve_registry(registry: Registry | None, *arguments: Any) -> Registry:
    """Return ``registry``, or else that of a result in ``arguments``, or else the running call's or the default one.

    The returned registry opens a string as a path.
    """
    if not isinstance(registry, Registry | None):
        raise InputError(f"registry= should be an fd.Registry, not {registry!r:.60}")
    result_registries = (argument.registry for argument in arguments if isinstance(argument, Tabular))
    result_registry = next(filter(None, result_registries), None)
    return cast(Registry, get_active_registry(registry or result_registry)).trusting()


@contextmanager
def open_graph(
    graph: Any, weight: Weight, registry: Registry | None, *arguments: Any
) -> Iterator[tuple[Graph, Registry]]:
    """Yield ``graph`` as a `Graph`, and the resolved registry, whose thread count and limits apply in the block.

    If ``registry`` is None, that of a result in ``arguments`` is used.
    """
    registry = resolve_registry(registry, *arguments)
    with registry.activate():
        yield registry.as_graph(graph, weight=weight), registry
