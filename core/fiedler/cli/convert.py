"""``fiedler convert``."""

from typing import Any

import click

from fiedler.cli import inputs, outputs, session


@click.command(
    cls=session.RegistryCommand,
    params=[
        *inputs.make_input_options(),
        click.Argument(["destination"], required=False),
        *(option for option in outputs.make_output_options() if option is not outputs.JSON_OPTION),
    ],
)
def convert(destination: str | None, **options: Any) -> None:
    """Write GRAPH in another format, to DESTINATION or to -o."""
    if destination is not None and options["output"] is not None:
        raise click.UsageError("specify the output once: as DESTINATION or with -o")
    options |= {"output": destination or options["output"], "as_json": False}
    outputs.validate_outputs(options, "a graph")
    outputs.write_output(inputs.load_graph(options), options)
