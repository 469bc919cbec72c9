"""File operations for the CLI besides `read` and `write`: early validation of outputs, and JSON results."""

import json
import os
from collections.abc import Sequence
from typing import Any

from fiedler.api.registry_resolution import resolve_registry
from fiedler.contract.format import ReadOptions
from fiedler.distributed.fallback import run_with_distributed_fallback as run_with_distributed_fallback
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import match_rows_to_nodes
from fiedler.io.files import Location, load_source, open_atomic_output
from fiedler.io.files import is_existing_path as is_existing_path
from fiedler.io.formats.json_values import parse_json, to_json_value, to_row_dicts
from fiedler.io.node_tables import NodeFile as NodeFile
from fiedler.io.points import read_points
from fiedler.io.writing import OutputKind as OutputKind
from fiedler.io.writing import append_carried_columns as append_carried_columns
from fiedler.io.writing import list_attribute_names as list_attribute_names
from fiedler.io.writing import resolve_carried_names as resolve_carried_names
from fiedler.io.writing import resolve_output_format
from fiedler.runtime.arrays import Array
from fiedler.runtime.tabular import Tabular


def check_writable(path: Location, format: str | None, content_kind: OutputKind, options: dict[str, Any]) -> None:
    """Raise, before any work is done, the error that `write` would raise for ``format`` and ``options``."""
    resolve_output_format(resolve_registry(None).catalog, path, format, content_kind).make_option_arguments(options)


def list_result_rows(result: Tabular, carry: bool | Sequence[str] = False) -> list[dict[str, Any]]:
    """Return the rows of ``result`` as dicts, with the node attributes that ``carry`` selects."""
    return to_row_dicts(append_carried_columns(result, carry))


def read_json(path: Location) -> Any:
    """Parse the JSON file at ``path``."""
    return parse_json(load_source(path))


def write_json(document: Any, path: Location) -> None:
    """Write ``document`` to ``path`` as one line of JSON."""
    with open_atomic_output(path) as file:
        file.write(json.dumps(to_json_value(document)).encode() + b"\n")


def read_aligned_vectors(graph: Graph, path: Any) -> Array:
    """Read the vectors of the embedding at ``path``, in the node order of ``graph``."""
    points = read_points(path, None, None, None, getattr(path, "options", ReadOptions()))
    vectors: Array = points.matrix[match_rows_to_nodes(graph.nodes, points.nodes, os.fspath(path))]
    return vectors
