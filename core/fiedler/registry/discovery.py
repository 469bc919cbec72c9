"""Find the installed plugins, and collect the records of one plugin at a time so that failures are isolated."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any, get_args

import pluggy

from fiedler.contract import hooks
from fiedler.contract.algorithms import InputKind
from fiedler.contract.backend import Backend
from fiedler.contract.format import Format
from fiedler.contract.implementation import Implementation
from fiedler.contract.kinds import KINDS
from fiedler.runtime.errors import PluginError, format_unknown_name

ENTRY_POINT_GROUP = "fiedler"
Record = Implementation | Backend | Format

_RECORD_TYPE_BY_HOOK: dict[str, type[Record]] = {
    **{kind.hook.__name__: Implementation for kind in KINDS.values()},
    "fiedler_backends": Backend,
    "fiedler_formats": Format,
}


@dataclass(frozen=True)
class Plugin:
    """The name of a plugin and, if it is installed, the name and version of its distribution."""

    name: str
    distribution: str | None = None
    version: str | None = None

    def __str__(self) -> str:
        if self.distribution:
            return f"plugin {self.name!r} ({self.distribution} {self.version})"
        return f"plugin {self.name!r}"


@dataclass(frozen=True)
class LoadFailure:
    """An installed plugin that could not be loaded."""

    plugin: Plugin
    reason: str
    error: BaseException

    @property
    def name(self) -> str:
        return self.plugin.name

    def __str__(self) -> str:
        return f"{self.plugin}: {self.reason}"


def find_installed_plugins() -> list[tuple[Plugin, EntryPoint]]:
    """Return each plugin with its entry point, not yet loaded. Built-in ones are first, to reserve their names."""
    name_and_version: dict[Distribution | None, tuple[str | None, str | None]] = {None: (None, None)}
    plugins = []
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        distribution = entry_point.dist
        if distribution is not None and distribution not in name_and_version:
            metadata = distribution.metadata
            name_and_version[distribution] = (metadata["Name"], metadata["Version"])
        plugins.append((Plugin(entry_point.name, *name_and_version[distribution]), entry_point))
    return sorted(plugins, key=lambda pair: _get_load_order(pair[0]))


def _get_load_order(plugin: Plugin) -> tuple[bool, str, str]:
    """Return the sort key of ``plugin``: built-in plugins first, and then by name."""
    is_third_party = plugin.distribution != "fiedler"
    return is_third_party, plugin.name, str(plugin)


def collect_records(namespace: object) -> list[Record]:
    """Call every hook that the plugin module or object ``namespace`` implements, and return the validated records.

    Raise `PluginError` if it requires a newer contract version, implements no hook or an unknown one, or returns an
    invalid record. Each plugin gets a separate plugin manager, so it can't wrap the hooks of another.
    """
    required_version = getattr(namespace, "fiedler_contract", 1)
    if required_version > hooks.CONTRACT_VERSION:
        raise PluginError(
            f"it needs contract version {required_version}, and this fiedler has {hooks.CONTRACT_VERSION}; "
            "upgrade fiedler"
        )
    manager = pluggy.PluginManager(ENTRY_POINT_GROUP)
    manager.add_hookspecs(hooks)
    manager.register(namespace)
    hook_callers = manager.get_hookcallers(namespace)
    if not hook_callers:
        raise PluginError("it implements no hook; mark a function such as fiedler_detectors with @fd.hookimpl")
    records: list[Record] = []
    for hook_caller in hook_callers:
        if hook_caller.name not in _RECORD_TYPE_BY_HOOK:
            raise PluginError(format_unknown_name("hook", hook_caller.name, _RECORD_TYPE_BY_HOOK))
        for output in hook_caller():
            hook_records = [output] if isinstance(output, Record) else output
            records += _validate_records(hook_caller.name, hook_records)
    return records


def _validate_records(hook_name: str, records: Any) -> Iterator[Record]:
    """Yield the ``records``, and raise `PluginError` at one that the hook ``hook_name`` must not return."""
    expected_type = _RECORD_TYPE_BY_HOOK[hook_name]
    for record in records:
        if not isinstance(record, expected_type):
            raise PluginError(
                f"{hook_name} should return a list of fd.{expected_type.__name__}, not one with {record!r:.60}"
            )
        if isinstance(record, Implementation):
            _validate_implementation(hook_name, record)
        yield record


def _validate_implementation(hook_name: str, implementation: Implementation) -> None:
    """Raise `PluginError` if ``hook_name`` is not the hook of the algorithm's kind, or an input's kind is unknown."""
    algorithm = implementation.algorithm
    if hook_name != KINDS[algorithm.kind].hook.__name__:
        raise PluginError(f"{algorithm.name} is a {algorithm.kind}, so {hook_name} is not its hook")
    for input_name, input_kind in algorithm.inputs.items():
        if input_kind not in get_args(InputKind):
            raise PluginError(
                f"the input {input_name!r} has an {format_unknown_name('kind', input_kind, get_args(InputKind))}"
            )
