"""``fiedler anomalies``, ``compare`` and ``track``."""

from typing import Any

import click

import fiedler as fd
from fiedler.cli import inputs, outputs, session


@click.command(
    cls=session.RegistryCommand, params=[*outputs.make_output_options(carry=True), *inputs.make_input_options()]
)
@click.option("--signal", required=True, metavar="FILE|COLUMN", help="A table of ids and numbers, or a node attribute.")
def anomalies(**options: Any) -> None:
    """Rank the nodes of GRAPH by how far their signal lies above their neighbours'."""
    outputs.validate_outputs(options, "a result")
    graph = inputs.load_graph(options)
    signal = inputs.resolve_node_values(options["signal"], graph, options)
    outputs.write_output(fd.anomalies(graph, signal), options)


@click.command(cls=session.RegistryCommand, params=outputs.make_output_options(default_output="a line"))
@click.argument("pair", nargs=2, metavar="FILES")
@click.option("--column", metavar="NAME", help="The second file's column of labels.")
@click.option(
    "--lines",
    type=click.Choice(["nodes", "communities"]),
    help="Whether each line of the second file is a node with its communities, or a community with its nodes.",
)
def compare(column: str | None, lines: str | None, **options: Any) -> None:
    """Measure the agreement between the communities in two FILES."""
    outputs.validate_outputs(options, "a table")
    first_file, second_file = options["pair"]
    first = inputs.read_result(first_file)
    second = inputs.read_result(second_file, column=column, lines=lines)
    agreement = fd.compare(first, second)
    outputs.write_output(agreement, options, agreement.to_dict, text=agreement)


@click.command(cls=session.RegistryCommand, params=outputs.make_output_options())
@click.argument("before")
@click.argument("after")
@click.option(
    "--min-overlap",
    type=float,
    default=0.3,
    show_default=True,
    help="The minimum Jaccard overlap for a community to continue an earlier one.",
)
@click.option("--changes", is_flag=True, help="Write a row for each community, with the nodes that joined and left.")
def track(min_overlap: float, changes: bool, **options: Any) -> None:
    """Relabel the communities in the file AFTER with the ids of those in BEFORE that they continue."""
    outputs.validate_outputs(options, "a table")
    before = inputs.read_result(options["before"])
    after = inputs.read_result(options["after"])
    tracking = fd.track(before, after, min_overlap=min_overlap)
    session.print_status(repr(tracking).strip("<>"))
    outputs.write_output(tracking.get_change_columns() if changes else tracking, options)
