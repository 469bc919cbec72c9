"""Options, preparation and output that all commands that run an algorithm share."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.cli import inputs, outputs, session
from fiedler.cli.flags import DATA_PREFIX, PARAM_PREFIX, select_prefixed
from fiedler.contract.kinds import KINDS
from fiedler.runtime.errors import InputError
from fiedler.runtime.provenance import Provenance

_GRAPH_FIELDS = ("n_nodes", "n_edges", "directed", "weighted", "notes")


def make_run_options(kind: str) -> list[click.Parameter]:
    """Return the options that select an algorithm of ``kind``, its backend and its seed."""
    method: click.Parameter
    if KINDS[kind].default:
        method = click.Option(["-m", "--method"], metavar="NAME", help=f"The {kind}; they are listed below.")
    else:
        method = click.Argument(["method"], metavar="MODEL")
    return [
        method,
        click.Option(["--backend"], metavar="NAME", help="Run on this backend only, such as native or igraph."),
        session.SEED_OPTION,
        click.Option(["--explain"], is_flag=True, help="List each implementation, and why it is selected or rejected."),
    ]


def make_graph_command_options(kind: str) -> list[click.Parameter]:
    """Return the run, output and input options of a command that runs an algorithm of ``kind`` on a graph."""
    return [
        *make_run_options(kind),
        *outputs.make_output_options(carry=True),
        outputs.PLOT_OPTION,
        *inputs.make_input_options(),
    ]


def prepare_run(
    kind: str, options: dict[str, Any], output_kind: files.OutputKind = "a result"
) -> tuple[fd.Graph | None, dict[str, Any]]:
    """Validate ``options``, then return the graph (None if ``kind`` takes none) and the algorithm's keyword arguments.

    With --explain, also print the candidate implementations.
    """
    registry = session.get_registry()
    params = select_prefixed(options, PARAM_PREFIX)
    data = select_prefixed(options, DATA_PREFIX)
    if options.get("params"):
        params = _read_params_file(options["params"], options["method"]) | params
    algorithm, _ = registry.parameters(kind, options["method"], params | data)
    outputs.validate_outputs(options, output_kind)
    graph = None
    if KINDS[kind].argument_names:
        graph = inputs.load_graph(options)
        files.resolve_carried_names(files.list_attribute_names(graph), outputs.parse_carry(options))
        data = resolve_data_inputs(algorithm.inputs, options, graph)
    if options["explain"]:
        explain_arguments = params | data | {"kind": kind, "backend": options["backend"]}
        for candidate in registry.explain(graph, options["method"], **explain_arguments):
            session.print_status(str(candidate))
    return graph, params | data | {"seed": options["seed"], "backend": options["backend"]}


def resolve_data_inputs(input_kinds: Mapping[str, str], options: dict[str, Any], graph: fd.Graph) -> dict[str, Any]:
    """Return the data inputs in ``options``, in the form that the API accepts."""
    data = {}
    for name, text in select_prefixed(options, DATA_PREFIX).items():
        value = _split_list_input(text, input_kinds[name], graph)
        if input_kinds[name] not in ("graph", "model", "nodes"):
            value = inputs.resolve_node_values(value, graph, options)
        data[name] = value
    return data


def _split_list_input(text: str, input_kind: str, graph: fd.Graph) -> str | list[str]:
    """Split node ids or feature names at commas, unless ``text`` itself is an id, an attribute or a path."""
    if "," not in text or input_kind not in ("nodes", "features"):
        return text
    is_known_name = text in graph.nodes or text in graph.node_data
    if is_known_name or files.is_existing_path(text):
        return text
    return [item.strip() for item in text.split(",")]


def _read_params_file(file: str, method: str) -> dict[str, Any]:
    """Return the parameters in the JSON ``file``: its ``params`` entry, or else the entire object.

    Raise `InputError` if they are not an object, or the file's ``model`` differs from ``method``.
    """
    document = files.read_json(file)
    params = document.get("params", document) if isinstance(document, dict) else None
    if not isinstance(params, dict):
        raise InputError(f"{file} should hold a JSON object of parameters, as 'fiedler fit' writes")
    if document.get("model", method) != method:
        raise InputError(f"{file} holds the parameters of {document['model']}, not of {method}")
    return params


def format_provenance(provenance: Provenance | None) -> str:
    """Return a summary such as ``leiden on native, seed 7``."""
    assert provenance is not None
    summary = f"{provenance.algorithm} on {provenance.backend}, seed {provenance.seed}"
    if provenance.view and "(" in provenance.view:
        summary += f", on the {provenance.view} view"
    return summary


def make_run_metadata(graph: fd.Graph, provenance: Provenance | None) -> dict[str, Any]:
    """Return the ``graph`` and ``provenance`` entries of a command's JSON document."""
    graph_metadata = {name: getattr(graph, name) for name in _GRAPH_FIELDS}
    graph_metadata["columns"] = graph.origin.mapping and asdict(graph.origin.mapping)
    return {"graph": graph_metadata, "provenance": provenance and provenance.model_dump()}


def write_result(result: Any, options: dict[str, Any], **summary_fields: Any) -> None:
    """Write ``result`` and its plot as ``options`` request. The JSON document starts with ``summary_fields``."""

    def make_document() -> dict[str, Any]:
        rows = files.list_result_rows(result, outputs.parse_carry(options))
        metadata = make_run_metadata(result.graph, result.provenance)
        if not result.graph.n_edges:  # The result of a distributed run doesn't hold the graph's edges.
            metadata["graph"] |= {key: result.details[key] for key in ("n_edges", "weighted") if key in result.details}
        return summary_fields | metadata | {"details": result.details, "rows": rows}

    outputs.write_output(result, options, make_document)
    outputs.write_plot(result, options)
