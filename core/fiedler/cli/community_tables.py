"""``fiedler flows``, ``profile`` and ``roles``."""

from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.cli import inputs, outputs, session
from fiedler.cli.flags import split_commas
from fiedler.runtime.errors import InputError

_INPUT_PARAMS = [*inputs.make_input_options(), inputs.REPLAY_OPTION, click.Argument(["partition"])]


@click.command(cls=session.RegistryCommand, params=[*outputs.make_output_options(), *_INPUT_PARAMS])
def flows(**options: Any) -> None:
    """Sum the edge weight of GRAPH for each pair of communities of PARTITION, which is a file or a node attribute."""
    outputs.write_output(_load_communities(options).compute_flow_columns(), options)


@click.command(cls=session.RegistryCommand, params=[*outputs.make_output_options(), *_INPUT_PARAMS])
@click.option("--attributes", metavar="NAMES", help="The comma-separated node attributes to compare; by default, all.")
@click.option("--top", type=int, default=5, show_default=True, help="List at most this many traits per community.")
def profile(attributes: str | None, top: int, **options: Any) -> None:
    """List the node attributes of GRAPH that distinguish each community of PARTITION."""
    names = split_commas(attributes) or None
    outputs.write_output(_load_communities(options).compute_profile_columns(names, top), options)


@click.command(cls=session.RegistryCommand, params=[*outputs.make_output_options(carry=True), *_INPUT_PARAMS])
def roles(**options: Any) -> None:
    """Compute each node's role in its community of PARTITION: its internal weight, and where the rest goes."""
    partition = _load_communities(options)
    if not isinstance(partition, fd.Partition):
        raise InputError(
            f"{options['partition']} must assign each node one community; roles are not defined for overlap"
        )
    table = files.append_carried_columns(partition, outputs.parse_carry(options), partition.compute_role_columns())
    outputs.write_output(table, options | {"carry": None})


def _load_communities(options: dict[str, Any]) -> fd.Partition | fd.Cover:
    """Validate the outputs, and load the graph and its communities, which must have no levels or layers."""
    outputs.validate_outputs(options, "a table")
    communities = inputs.load_communities(inputs.load_graph(options), options)
    if not isinstance(communities, fd.Partition | fd.Cover):
        raise InputError(f"{options['partition']} must hold one set of communities, without levels or layers")
    return communities
