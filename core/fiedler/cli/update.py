"""``fiedler update``."""

from collections import Counter
from typing import Any

import click
from click.core import ParameterSource

import fiedler as fd
from fiedler.api import files
from fiedler.api.recipes import Recipe
from fiedler.cli import inputs, outputs, session
from fiedler.cli.algorithms import format_provenance, make_graph_command_options, resolve_data_inputs, write_result
from fiedler.cli.command import AlgorithmCommand
from fiedler.cli.flags import PARAM_PREFIX, select_prefixed


def _run_update(**options: Any) -> None:
    """Update the communities in the file BEFORE for GRAPH, keeping their ids. A node moves only for a clear gain.

    A JSON or Parquet file records its detector, its parameters, and how its graph was read. For other formats, name
    the detector with --method unless it was leiden with its defaults.
    """
    outputs.validate_outputs(options, "a result")
    previous = inputs.read_result(options["before"])
    recorded = previous.get_recipe() if options["replay"] else Recipe()
    old_graph = None
    if options["old_graph"]:
        old_graph = inputs.load_input(options | {"graph": options["old_graph"]}, recorded)
    overrides_view = not inputs.get_read_options(options).keys().isdisjoint(["weight", "directed", "repeats"])
    if overrides_view and previous.provenance:  # The flags override the view that the result records.
        previous.provenance = previous.provenance.model_copy(update={"view": None})
    loaded = inputs.load_input(options, recorded, requires_node_table=True)
    graph = loaded.union if isinstance(loaded, fd.Layers) else loaded
    if isinstance(loaded, fd.Graph):
        loaded = inputs.split_into_layers(loaded, options)
    elif previous.provenance is None or "layers" not in previous.provenance.inputs:
        loaded = graph
    files.resolve_carried_names(files.list_attribute_names(graph), outputs.parse_carry(options))

    is_method_explicit = click.get_current_context().get_parameter_source("method") is not ParameterSource.DEFAULT
    keywords = resolve_data_inputs(
        session.get_registry().algorithms("detector")[options["method"]].inputs, options, graph
    )
    keywords |= select_prefixed(options, PARAM_PREFIX) | {
        name: options[name] for name in ("seed", "backend", "next_id")
    }
    method = options["method"] if is_method_explicit else None
    result = fd.update(previous, loaded, method, replay=False, old_graph=old_graph, **keywords)
    changes = result.get_change_columns()
    status_counts = ", ".join(f"{count:,} {status}" for status, count in Counter(changes["status"]).most_common())
    summary = f"{status_counts or 'no communities'}; {changes['untouched'].sum():,} untouched"
    if result.provenance:
        summary += f" ({format_provenance(result.provenance)})"
    notes = [note for note in result.notes if note not in graph.notes]
    session.print_status(f"{summary}; next id {result.next_id}", notes)
    if options["changes"]:
        outputs.write_file(changes, options["changes"])
    write_result(result, options)


def _infer_recorded_detector(options: dict[str, Any]) -> str | None:
    """Return the name of the detector that the file ``options["before"]`` records.

    Return None if the file doesn't exist, has no provenance, or names a detector that is not registered.
    """
    file = options.get("before")
    if file is None or not files.is_existing_path(file):
        return None
    provenance = inputs.read_result(file).provenance
    if provenance and provenance.algorithm in session.get_registry().algorithms("detector"):
        return str(provenance.algorithm)
    return None


_OPTIONS = [
    click.Argument(["before"]),
    click.Option(
        ["--old-graph"],
        metavar="FILE",
        help="The graph that BEFORE was detected on. With it, only the nodes near a change are reconsidered.",
    ),
    click.Option(
        ["--next-id"],
        type=click.IntRange(0),
        help="The lowest id for a new community, as the last update printed it. JSON and Parquet record it.",
    ),
    inputs.REPLAY_OPTION,
    click.Option(["--changes"], metavar="FILE", help="Also write a table of the changes to each community."),
    *inputs.LAYER_OPTIONS,
    *(option for option in make_graph_command_options("detector") if option.name != "explain"),
]
update = AlgorithmCommand("update", _run_update, "detector", _OPTIONS, _infer_recorded_detector)
