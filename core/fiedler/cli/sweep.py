"""``fiedler sweep``."""

from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.cli import inputs, outputs, session
from fiedler.cli.command import DetectorInputsCommand
from fiedler.cli.flags import (
    DATA_PREFIX,
    parse_grid,
    select_prefixed,
)
from fiedler.contract.kinds import KINDS
from fiedler.runtime.errors import InputError


@click.command(
    cls=DetectorInputsCommand,
    params=[
        session.SCHEDULER_OPTION,
        outputs.PLOT_OPTION,
        *outputs.make_output_options(default_output="a table"),
        *inputs.make_input_options(),
    ],
)
@click.option("-m", "--method", "methods", multiple=True, metavar="NAME", help="A detector; repeat it to compare.")
@click.option(
    "--grid",
    "axes",
    multiple=True,
    metavar="KEY=A,B,C",
    help="The values to try for a parameter, such as resolution=0.5,1,2. Repeat the flag for other parameters.",
)
@click.option("--seeds", type=int, default=1, show_default=True, help="The number of seeds per combination.")
@click.option("--truth", metavar="FILE|COLUMN", help="Known communities; the best run then has the highest AMI.")
@click.option(
    "--score",
    metavar="NAME",
    help="The score that selects the best run, instead of Q or AMI; stability suits a resolution.",
)
@click.option(
    "--resamples",
    type=int,
    help="Repeat each run this many times on resampled edges, to measure its stability. With --score "
    "stability the default is 5.",
)
@click.option("--best", metavar="FILE", help="Also write the best run's communities.")
def sweep(methods: tuple[str, ...], axes: tuple[str, ...], **options: Any) -> None:
    """Run detectors on GRAPH over a grid of parameters and seeds, and tabulate their scores and times."""
    outputs.validate_outputs(options, "a table")
    grid = parse_grid(axes)
    names = [name.strip() for text in methods for name in text.split(",")] or [str(KINDS["detector"].default)]
    graph = inputs.load_graph(options)
    data = {"truth": options["truth"]} | select_prefixed(options, DATA_PREFIX)
    keywords = {name: inputs.resolve_node_values(source, graph, options) for name, source in data.items()}
    keywords |= {name: options[name] for name in ("seeds", "score", "resamples")}
    result = fd.sweep(graph, names, grid, executor=options["scheduler"], **keywords)
    failures = (f"{failure.task} failed: {failure}" for failure in result.failures)
    session.print_status(None if outputs.is_text_output(options) else result.verdict, failures)
    outputs.write_output(
        result, options, lambda: {"verdict": result.verdict, "rows": files.list_result_rows(result)}, text=result
    )
    if options["best"]:
        if result.best is None:
            raise InputError("overlapping communities have no modularity to select the best run by; pass --truth")
        outputs.write_file(result.best, options["best"])
    outputs.write_plot(result, options)
