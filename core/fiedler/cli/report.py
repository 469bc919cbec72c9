"""``fiedler report``."""

import json
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fiedler.cli import inputs, outputs, session
from fiedler.cli.algorithms import make_run_options, prepare_run
from fiedler.cli.command import AlgorithmCommand
from fiedler.cli.flags import DATA_PREFIX, PARAM_PREFIX, select_prefixed
from fiedler.reporting.findings import ReportRequest
from fiedler.reporting.report import require_html, write_report
from fiedler.runtime.errors import InputError
from fiedler.runtime.paths import strip_directory
from fiedler.runtime.provenance import Provenance


def _run_report(**options: Any) -> None:
    """Write a self-contained HTML report on the communities of GRAPH."""
    outputs.validate_outputs(options)  # This comes first, so that -o GRAPH is reported as overwriting an input.
    require_html(options["page"])
    has_partition = options["partition"] is not None
    if has_partition and _has_detector_flags(options):
        raise InputError(
            "--partition supplies the communities, so a detector and its flags don't apply; pass only one of them"
        )
    graph, keywords = prepare_run("detector", options)
    assert graph is not None
    communities = inputs.load_communities(graph, options) if has_partition else None
    title = "standard input" if options["graph"] == "-" else Path(options["graph"]).name
    signal = inputs.resolve_node_values(options["signal"], graph, options)
    carry = outputs.parse_carry(options)
    if options["partition"] in graph.node_data and not isinstance(carry, bool):  # Its values name the communities.
        carry = list(dict.fromkeys([*carry, options["partition"]]))
    detector_arguments = keywords | {"method": options["method"]}
    format_command = partial(_format_reproducible_command, options=options)
    request = ReportRequest(
        title,
        signal,
        options["runs"],
        options["models"],
        carry,
        options["scheduler"],
        detector_arguments,
        format_command,
    )
    if communities is not None:
        graph = communities.graph
    write_report(graph, communities, options["page"], request, session.get_registry())
    session.print_status(f"wrote {options['page']}")


def _has_detector_flags(options: dict[str, Any]) -> bool:
    """Return whether the command line names a detector, a backend, or any of a detector's parameters or inputs."""
    if click.get_current_context().get_parameter_source("method") is ParameterSource.COMMANDLINE:
        return True
    if options["backend"]:
        return True
    return any(select_prefixed(options, prefix) for prefix in (PARAM_PREFIX, DATA_PREFIX))


def _format_reproducible_command(provenance: Provenance | None, options: dict[str, Any]) -> str:
    """Return the current command line, with each path reduced to its file name and with flags from ``provenance``.

    Those flags are the seed, the backend and the non-default parameters that ``options`` don't set. None are added if
    ``provenance`` is None.
    """
    meta = click.get_current_context().meta
    arguments = list(map(_remove_directory, meta["arguments"]))
    if provenance is None:
        return shlex.join(["fiedler", "report", *arguments])
    added_arguments = []
    for name in ("seed", "backend"):
        if options[name] is None:
            added_arguments += [f"--{name}", getattr(provenance, name)]
    explicit_params = select_prefixed(options, PARAM_PREFIX)
    for option in meta["algorithm_options"]:
        name = option.name.removeprefix(PARAM_PREFIX)
        if name not in provenance.params or name in explicit_params:
            continue
        value = provenance.params[name]
        if value == meta["algorithm"].model_fields[name].default:
            continue
        if option.is_flag:
            added_arguments.append(option.opts[0] if value else option.secondary_opts[0])
        else:
            added_arguments += [option.opts[0], strip_directory(value) if isinstance(value, str) else json.dumps(value)]
    return shlex.join(["fiedler", "report", *map(str, added_arguments), *arguments])


def _remove_directory(argument: str) -> str:
    """Return ``argument`` with a file's name in place of its path, also in ``--flag=path`` and ``-opath``."""
    match = re.fullmatch(r"(--[\w-]+=(?:\w+=)?|-\w|\w+=(?=[/~]))?(.*)", argument, re.DOTALL)
    assert match is not None
    return (match[1] or "") + str(strip_directory(match[2]))


report = AlgorithmCommand(
    "report",
    _run_report,
    "detector",
    [
        click.Option(
            ["-o", "--output", "page"],
            default="report.html",
            metavar="FILE",
            help="The output file; by default, report.html.",
        ),
        click.Option(
            ["--partition"],
            metavar="FILE|COLUMN",
            help="Show the communities in this file or node attribute, instead of detecting them.",
        ),
        click.Option(["--carry"], metavar="NAMES", help="The node attributes to include in the report, or 'all'."),
        click.Option(
            ["--signal"],
            metavar="FILE|COLUMN",
            help="Also list the nodes that differ most from their neighbours in this numeric attribute.",
        ),
        click.Option(
            ["--runs"],
            type=int,
            help="The number of null-model graphs. By default 99, or 19 above 50,000 edges, or none above 250,000.",
        ),
        click.Option(
            ["--models/--no-models"],
            default=None,
            help="Compare with fitted random-graph models. By default, only up to 50,000 edges.",
        ),
        session.SCHEDULER_OPTION,
        inputs.REPLAY_OPTION,
        *make_run_options("detector"),
        *inputs.make_input_options(),
    ],
)
