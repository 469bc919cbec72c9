"""Validate the backend, algorithm and parameter names in a configuration against the catalog."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fiedler.contract.algorithms import Algorithm
from fiedler.contract.kinds import KINDS
from fiedler.registry.catalog import Catalog
from fiedler.registry.config import Config
from fiedler.runtime.errors import ConfigError, format_unknown_name

_MIN_TYPO_SIMILARITY = 0.75
"""The `difflib` ratio to a known name from which an unknown name is treated as a typo."""


def validate_config(config: Config, catalog: Catalog) -> None:
    """Raise `ConfigError` for a backend, algorithm or parameter that ``catalog`` lacks, or an invalid parameter value.

    The message names the key in ``config`` and its source. If any plugin is disabled or failed to load, an unknown
    backend or algorithm is accepted unless it closely matches a known name.
    """

    def make_error(key: str, problem: str) -> ConfigError:
        return ConfigError(f"{config.origin(key)}: {key}: {problem}")

    def validate_name(key: str, noun: str, name: Any, known_names: Collection[str]) -> None:
        """Raise `ConfigError` unless ``name`` is in ``known_names``, or may belong to a plugin that is not loaded."""
        if isinstance(name, str) and name in known_names:
            return
        # The name may belong to a broken or disabled plugin, which must not stop the others.
        has_unloaded_plugins = catalog.failures or catalog.disabled_plugins
        if has_unloaded_plugins and not get_close_matches(str(name), known_names, cutoff=_MIN_TYPO_SIMILARITY):
            return
        raise make_error(key, format_unknown_name(noun, name, known_names))

    if "backends" in config.model_fields_set:
        for backend in config.backends:
            validate_name("backends", "backend", backend, catalog.backends)
    for kind in KINDS.values():
        algorithms = catalog.get_algorithms(kind.name)
        for name, table in config.get_algorithm_tables(kind.name).items():
            validate_name(f"{kind.plural}.{name}", kind.name, name, algorithms)
            if name not in algorithms:
                continue
            for parameter, value in table.items():
                key = f"{kind.plural}.{name}.{parameter}"
                if parameter == "backend":
                    validate_name(key, "backend", value, catalog.backends)
                    continue
                problem = _find_parameter_problem(algorithms[name], parameter, value)
                if problem:
                    raise make_error(key, problem)


def _find_parameter_problem(algorithm: type[Algorithm], parameter: str, value: Any) -> str | None:
    """Return why ``value`` is invalid for ``parameter``, or None. It is checked alone: a call may pass the others."""
    if parameter not in algorithm.model_fields:
        return format_unknown_name("parameter", parameter, [*algorithm.model_fields, "backend"])
    try:
        TypeAdapter(algorithm.model_fields[parameter].rebuild_annotation()).validate_python(value)
    except ValidationError as error:
        return f"{value!r} {error.errors()[0]['msg'].removeprefix('Input ')}"
    return None
