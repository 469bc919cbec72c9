"""The record that JSON and Parquet store beside a result's table, so that another process can update the result.

Version 1 has the key ``format_version``. A record without one is version 0, whose provenance holds the command's flags
among its read options; `_migrate_version_0` turns those into derivations.
"""

import base64
import re
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, TypeAdapter

from fiedler.graph.difference import compute_fingerprints
from fiedler.graph.origin import Recipe
from fiedler.io.formats.json_values import to_json_value
from fiedler.io.tables.table import Table
from fiedler.results.cover import Cover
from fiedler.results.layered import LayeredPartition
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.arrays import sort_unique
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.tabular import Tabular
from fiedler.runtime.validation import convert_validation_errors

FORMAT_VERSION = 1
_FLAG_PREFIX = "flag:"
_CONDITION_SEPARATOR = re.compile(r" and (?=[^<>=!]+[<>=!])")


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    provenance: Provenance | None = None
    recipe: Recipe | None = None
    """How the graph was made, for a result without a provenance."""
    next_id: int = Field(default=0, ge=0)
    fingerprints: Base64Bytes | None = None
    divider: dict[str, Any] | None = None
    max_size: int | None = Field(default=None, ge=1)
    coupling: float | None = Field(default=None, ge=0)


def make_record(result: Tabular, *, is_updatable: bool) -> dict[str, Any]:
    """Return the record of ``result`` as JSON values: its provenance, and the other fields if ``is_updatable``."""
    record: dict[str, Any] = {"format_version": FORMAT_VERSION} if is_updatable else {}
    provenance = getattr(result, "provenance", None)
    if provenance is not None:
        record["provenance"] = to_json_value(provenance.model_dump())
    if not is_updatable:
        return record
    if isinstance(result, LayeredPartition) and result.coupling is not None:
        record["coupling"] = float(result.coupling)
    if isinstance(result, Partition | Subdivision):
        if provenance is None and result.get_recipe() != Recipe():
            record["recipe"] = TypeAdapter(Recipe).dump_python(result.get_recipe(), mode="json")
        fields = {name: getattr(result, name, None) for name in ("next_id", "max_size", "divider")}
        fields["fingerprints"] = _encode_fingerprints(result)
        record |= {name: value for name, value in fields.items() if value}
    return record


def _encode_fingerprints(result: Partition | Subdivision) -> str | None:
    """Return the fingerprints of ``result`` as base64 of little-endian uint64 values.

    If none are stored, they are computed from its graph. Returns None if that graph has no edges either.
    """
    values = result.fingerprints
    if values is None and len(result.graph.csr.indices):
        tree = result.tree
        values = sort_unique(compute_fingerprints(result.graph, tree.paths, len(tree.ids)).ravel())
    return None if values is None else base64.b64encode(values.astype("<u8").tobytes()).decode()


def read_recipe(table: Table) -> Recipe:
    """Return the recipe that is stored beside ``table``, which is empty if there is none."""
    record = _parse_record(table) or _Record()
    return record.recipe or Recipe.from_provenance(record.provenance)


def restore_record(result: Partition | Subdivision | Cover | LayeredPartition, table: Table) -> None:
    """Set the fields of ``result`` in place from the record in ``table.metadata``, if that is a dict.

    Raises if the record is invalid or has an unsupported version.
    """
    record = _parse_record(table)
    if record is None:
        return
    result.provenance = record.provenance
    if isinstance(result, LayeredPartition):
        result.coupling = record.coupling
    if isinstance(result, Partition | Subdivision):
        result.next_id = record.next_id
        if record.recipe is not None and not result.graph.origin.has_input:
            origin = replace(result.graph.origin, recipe=record.recipe)
            result.graph = result.graph.with_origin(origin)
        if record.fingerprints:
            result.fingerprints = np.frombuffer(record.fingerprints, "<u8", len(record.fingerprints) // 8)
    if isinstance(result, Subdivision):
        result.max_size = record.max_size or result.max_size
        result.divider = record.divider


def _parse_record(table: Table) -> _Record | None:
    """Return the record in ``table.metadata``, migrated to the current version, or None if that is not a dict.

    Raises if the record is invalid or has an unsupported version.
    """
    if not isinstance(table.metadata, dict):
        return None
    fields = to_json_value({name: value for name, value in table.metadata.items() if name != "rows"})
    version = fields.get("format_version", 0)
    if version not in range(FORMAT_VERSION + 1):
        raise table.make_error(
            f"its format_version is {version!r:.20}, and this fiedler reads versions up to {FORMAT_VERSION}; upgrade it"
        )
    if version == 0:
        fields = _migrate_version_0(fields)
    with convert_validation_errors(_Record, "key", "the record of how it was made is damaged: ", table.make_error):
        return _Record.model_validate(fields)


def _migrate_version_0(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the record ``fields`` with the CLI flags in ``provenance["reading"]`` converted to derivations.

    The read options that those flags imply are added. Without such a dict, ``fields`` is returned unchanged.
    """
    provenance = fields.get("provenance")
    if not isinstance(provenance, dict) or not isinstance(provenance.get("reading"), dict):
        return fields
    reading = provenance["reading"]
    options = {name: value for name, value in reading.items() if not name.startswith(_FLAG_PREFIX) and name != "where"}
    flags = {name.removeprefix(_FLAG_PREFIX): value for name, value in reading.items() if name not in options}
    if flags.get("read_bipartite") or "project" in flags:
        options["bipartite"] = True
    if "where" in flags:
        options["edge_data"] = True
    return fields | {"provenance": provenance | {"reading": options, "derivations": _convert_flags(flags)}}


def _convert_flags(flags: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the graph derivations that the version 0 CLI ``flags`` stand for, in the order they were applied."""
    derivations: list[dict[str, Any]] = []
    if "knn" in flags:
        arguments = {name.removeprefix("knn_"): value for name, value in flags.items() if name.startswith("knn_")}
        if "columns" in arguments:
            arguments["columns"] = [name.strip() for name in str(arguments["columns"]).split(",")]
        if flags.get("no_id"):
            arguments["id"] = False
        derivations.append({"name": "knn_graph", "arguments": {"k": flags["knn"], **arguments}})
    if "where" in flags:
        for condition in _CONDITION_SEPARATOR.split(str(flags["where"])):
            derivations.append({"name": "filter_edges", "arguments": {"mask": condition, "keep_nodes": True}})
    if "project" in flags:
        side = flags["project"]
        derivations.append({"name": "project", "arguments": {"side": int(side) if side in ("0", "1") else side}})
    derivations += [{"name": name} for name in ("positive", "largest_component") if flags.get(name)]
    return derivations
