"""Convert a catalog to plain data, for `Registry.plugins`."""

from typing import Any

from fiedler.contract.format import Format
from fiedler.registry.catalog import Catalog, Registration, describe_missing_module


def serialize_catalog(catalog: Catalog) -> dict[str, list[Any]]:
    """Return the algorithms, backends, formats, load failures and disabled plugins of ``catalog``."""
    return {
        "algorithms": [_serialize_registration(catalog, registration) for registration in catalog.list_registrations()],
        "backends": [
            {"name": name, "unavailable": describe_missing_module(backend.requires)}
            for name, backend in catalog.backends.items()
        ],
        "formats": [_serialize_format(file_format) for file_format in catalog.formats.values()],
        "failures": [
            {"plugin": failure.name, "distribution": failure.plugin.distribution, "reason": failure.reason}
            for failure in catalog.failures
        ],
        "disabled": [plugin.name for plugin in catalog.disabled_plugins],
    }


def _serialize_registration(catalog: Catalog, registration: Registration) -> dict[str, Any]:
    implementation = registration.implementation
    plugin = registration.plugin
    return {
        "kind": implementation.algorithm.kind,
        "name": implementation.algorithm.name,
        "summary": implementation.algorithm.get_summary_line(),
        "backend": implementation.backend,
        "supports": list(implementation.supports),
        "fits": implementation.fit is not None,
        "plugin": plugin.name,
        "distribution": plugin.distribution,
        "version": plugin.version,
        "unavailable": catalog.get_unavailable_reason(implementation),
    }


def _serialize_format(file_format: Format) -> dict[str, Any]:
    return {
        "name": file_format.name,
        "extensions": list(file_format.extensions),
        "reads": bool(file_format.read),
        "writes": bool(file_format.write),
        "writes_tables": bool(file_format.write_table),
        "options": sorted(file_format.custom_option_names),
    }
