"""The mutable state behind a `fiedler.Registry`: its configuration, its catalog and its registered plugins."""

import threading
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

from fiedler.registry.catalog import Catalog
from fiedler.registry.config import Config
from fiedler.registry.config_validation import validate_config
from fiedler.registry.discovery import Plugin, collect_records
from fiedler.runtime.plugin_errors import wrap_plugin_errors


class RegistryState:
    """The state that a registry shares with its ``trusting()`` view.

    The catalog is immutable and is replaced under a lock, so readers need no lock.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.catalog = Catalog.discover(config.disabled_plugins)
        self._validated_catalog: Catalog | None = None
        self._registered_plugins: list[tuple[str, object]] = []
        self._lock = threading.Lock()

    def register_plugin(self, namespace: object, name: str | None) -> None:
        """Add the records of the hooks of ``namespace`` to the catalog, or raise `PluginError` and add none.

        The plugin's ``name`` defaults to the ``__name__`` of ``namespace``, or else of its type.
        """
        plugin = Plugin(name or getattr(namespace, "__name__", type(namespace).__name__))
        with wrap_plugin_errors(plugin, "can't be registered"), self._lock:
            self.catalog = self.catalog.with_plugin(plugin, collect_records(namespace))
            self._registered_plugins.append((plugin.name, namespace))

    def validate_config(self) -> None:
        """Validate the configuration against the catalog, once for each catalog."""
        catalog = self.catalog
        if self._validated_catalog is not catalog:
            validate_config(self.config, catalog)
            self._validated_catalog = catalog

    def export_plugins(self) -> list[tuple[str, object]]:
        """Return the name and namespace of each registered plugin, for pickling. A module is exported by name."""
        if self._registered_plugins:
            # pydantic 2.14.0 and earlier can't unpickle a class that is pickled by value before it is built.
            for registration in self.catalog.list_registrations():
                registration.algorithm.model_rebuild()
        return [
            (name, namespace.__name__ if isinstance(namespace, ModuleType) else namespace)
            for name, namespace in self._registered_plugins
        ]

    def import_plugins(self, plugins: Iterable[tuple[str, object]]) -> None:
        """Register the ``plugins`` that `export_plugins` returned."""
        for name, exported in plugins:
            namespace = import_module(exported) if isinstance(exported, str) else exported
            self.register_plugin(namespace, name)
