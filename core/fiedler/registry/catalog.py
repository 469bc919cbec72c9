"""The index of the algorithms, backends and formats that the loaded plugins provide."""

import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import TypeVar

from fiedler import backends
from fiedler.contract.algorithms import Algorithm
from fiedler.contract.backend import Backend
from fiedler.contract.format import Format
from fiedler.contract.implementation import Implementation
from fiedler.contract.kinds import KINDS
from fiedler.distributed import backend as dask_backend
from fiedler.io import formats
from fiedler.registry.discovery import LoadFailure, Plugin, Record, collect_records, find_installed_plugins
from fiedler.results.model import Model
from fiedler.runtime.errors import InputError, PluginError, format_unknown_name
from fiedler.runtime.plugin_errors import format_exception_line

AlgorithmType = TypeVar("AlgorithmType", bound=Algorithm)


@dataclass(frozen=True)
class Registration:
    """An implementation and the plugin that provides it."""

    implementation: Implementation
    plugin: Plugin

    @property
    def algorithm(self) -> type[Algorithm]:
        return self.implementation.algorithm


@dataclass(frozen=True)
class Catalog:
    """An immutable index of plugin records. `with_plugin` returns a new one, so adding a plugin is atomic."""

    registrations: dict[tuple[str, str], tuple[Registration, ...]] = field(default_factory=dict)
    """Keyed by the kind and the name of the algorithm."""
    backends: dict[str, Backend] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)
    failures: tuple[LoadFailure, ...] = ()
    disabled_plugins: tuple[Plugin, ...] = ()

    @classmethod
    def discover(cls, disabled_names: Collection[str]) -> "Catalog":
        """Return a catalog of the built-in backends and formats, and of the installed plugins.

        A plugin whose name or distribution is in ``disabled_names`` is only listed in ``disabled_plugins``. One that
        fails to load is recorded in ``failures``, and nothing is raised.
        """
        core_records = [*collect_records(backends), *collect_records(dask_backend), *collect_records(formats)]
        catalog = cls().with_plugin(Plugin("fiedler"), core_records)
        for plugin, entry_point in find_installed_plugins():
            if plugin.name in disabled_names or plugin.distribution in disabled_names:
                catalog = replace(catalog, disabled_plugins=(*catalog.disabled_plugins, plugin))
                continue
            try:
                catalog = catalog.with_plugin(plugin, collect_records(entry_point.load()))
            except (Exception, SystemExit) as error:
                failure = LoadFailure(plugin, format_exception_line(error), error)
                catalog = replace(catalog, failures=(*catalog.failures, failure))
        return catalog

    def with_plugin(self, plugin: Plugin, records: Iterable[Record]) -> "Catalog":
        """Return a copy with the ``records`` of ``plugin``. Raise `PluginError` if one is registered already."""
        registrations = dict(self.registrations)
        backends_by_name = dict(self.backends)
        formats_by_name = dict(self.formats)
        for record in records:
            if isinstance(record, Implementation):
                key = (record.algorithm.kind, record.algorithm.name)
                existing = registrations.get(key, ())
                _require_no_conflict(record, existing)
                registrations[key] = (*existing, Registration(record, plugin))
            elif isinstance(record, Backend):
                _require_unused_name(record, backends_by_name)
                backends_by_name[record.name] = record
            else:
                _require_unused_name(record, formats_by_name)
                formats_by_name[record.name] = record
        return replace(self, registrations=registrations, backends=backends_by_name, formats=formats_by_name)

    def list_registrations(self, kind: str | None = None) -> list[Registration]:
        """Return the registrations of ``kind``, or all, sorted by kind and name and then in registration order."""
        keys = [key for key in sorted(self.registrations) if kind in (None, key[0])]
        return [registration for key in keys for registration in self.registrations[key]]

    def get_algorithms(self, kind: str) -> dict[str, type[Algorithm]]:
        """Return the algorithms of ``kind`` by name."""
        return {registration.algorithm.name: registration.algorithm for registration in self.list_registrations(kind)}

    def find_algorithm_names(self, kind: str, predicate: Callable[[Registration], object]) -> list[str]:
        """Return the sorted names of the algorithms of ``kind`` with a registration that satisfies ``predicate``."""
        matches = filter(predicate, self.list_registrations(kind))
        return sorted({registration.algorithm.name for registration in matches})

    def get_algorithm(self, kind: str, name: str) -> type[Algorithm]:
        """Return the algorithm of ``kind`` called ``name``, or raise an `InputError` that says why it is missing."""
        if isinstance(name, str) and (kind, name) in self.registrations:
            return self.registrations[kind, name][0].algorithm
        for plugin in self.disabled_plugins:
            if plugin.name == name:
                raise InputError(f"{plugin} is disabled; remove it from disabled_plugins to use {name!r}")
        other_kinds = [other_kind for other_kind, other_name in self.registrations if other_name == name]
        if other_kinds:
            message = f"{name!r} is not a {kind}; use it as a {other_kinds[0]}"
        else:
            message = format_unknown_name(kind, name, self.get_algorithms(kind))
        related_failures = [failure for failure in self.failures if failure.name == name] or self.failures[:1]
        raise InputError(message + "".join(f". Not loaded: {failure}" for failure in related_failures))

    def find_capable_algorithm(
        self, base_class: type[AlgorithmType], is_capable: Callable[[type[AlgorithmType]], object]
    ) -> type[AlgorithmType] | None:
        """Return the first available, registered subclass of ``base_class`` that satisfies ``is_capable``, or None.

        Available means that `get_unavailable_reason` returns None for one of its implementations. The default of its
        kind comes first and built-ins next, so that installing a plugin changes no result.
        """
        default_name = KINDS[base_class.kind].default

        def get_rank(registration: Registration) -> tuple[bool, bool]:
            return registration.algorithm.name != default_name, registration.plugin.distribution != "fiedler"

        for registration in sorted(self.list_registrations(base_class.kind), key=get_rank):
            algorithm = registration.algorithm
            if not issubclass(algorithm, base_class) or not is_capable(algorithm):
                continue
            if not self.get_unavailable_reason(registration.implementation):
                return algorithm
        return None

    def get_fittable_generators(self) -> dict[str, Registration]:
        """Return, by generator name, the first available registration that has a ``fit`` function."""
        fittable: dict[str, Registration] = {}
        for registration in self.list_registrations("generator"):
            implementation = registration.implementation
            if implementation.fit and not self.get_unavailable_reason(implementation):
                fittable.setdefault(registration.algorithm.name, registration)
        return fittable

    def find_model_loader(self, embedder_name: str) -> Callable[..., Model] | None:
        """Return the first ``load_model`` function that is registered for ``embedder_name``, or None."""
        for registration in self.registrations.get(("embedder", embedder_name), ()):
            if registration.implementation.load_model:
                return registration.implementation.load_model
        return None

    def get_backend(self, name: str) -> Backend:
        """Return the backend called ``name``, or raise `InputError`."""
        if not isinstance(name, str) or name not in self.backends:
            raise InputError(format_unknown_name("backend", name, self.backends))
        return self.backends[name]

    def get_unavailable_reason(self, implementation: Implementation) -> str | None:
        """Return why ``implementation`` can't run in this environment on any graph, or None if it can."""
        backend = self.backends.get(implementation.backend)
        if backend is None:
            return f"no loaded plugin provides the backend {implementation.backend!r}"
        return describe_missing_module([*backend.requires, *implementation.requires])


def _require_no_conflict(implementation: Implementation, registrations: tuple[Registration, ...]) -> None:
    """Raise `PluginError` if any of ``registrations`` has another algorithm class, or the same backend.

    ``registrations`` are the existing ones with the same algorithm kind and name as ``implementation``.
    """
    name = implementation.algorithm.name
    for registration in registrations:
        plugin = registration.plugin
        if registration.algorithm is not implementation.algorithm:
            raise PluginError(f"{plugin} defines {name!r} already; import its model, or choose another name")
        if registration.implementation.backend == implementation.backend:
            raise PluginError(f"{plugin} implements {name!r} on {implementation.backend} already")


def _require_unused_name(record: Backend | Format, used_names: Collection[str]) -> None:
    if record.name in used_names:
        raise PluginError(f"the {type(record).__name__.lower()} {record.name!r} exists already")


def describe_missing_module(module_names: Iterable[str]) -> str | None:
    """Return a message about the first of ``module_names`` that is not installed, or None. Nothing is imported."""
    for module_name in module_names:
        package_name = module_name.partition(".")[0]
        if sys.modules.get(package_name) is None and find_spec(package_name) is None:
            return f"needs the module {package_name!r}, which is not installed; install it"
    return None
