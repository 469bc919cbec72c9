"""``fiedler describe`` and ``fiedler fit``."""

from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.cli import inputs, outputs, session
from fiedler.cli.flags import parse_key_values
from fiedler.runtime.errors import InputError

_SHARED_PARAMS = [
    session.SEED_OPTION,
    session.SCHEDULER_OPTION,
    *outputs.make_output_options(default_output="a table"),
    *inputs.make_input_options(),
]


@click.command(cls=session.RegistryCommand, params=[outputs.PLOT_OPTION, *_SHARED_PARAMS])
def describe(**options: Any) -> None:
    """Print the statistics of GRAPH; with --scheduler or beyond the memory limit, only the simpler ones."""
    outputs.validate_outputs(options, "a table")

    def describe_in_memory() -> fd.Description:
        graph = inputs.load_graph(options)
        description = fd.describe(graph, seed=options["seed"])
        outputs.write_plot(graph, options)
        return description

    description = inputs.run_in_memory_or_distributed(options, describe_in_memory, fd.describe)
    outputs.write_output(description, options, description.to_dict, text=description)


@click.command(cls=session.RegistryCommand, params=[*_SHARED_PARAMS])
@click.argument("model", required=False)
@click.option("-m", "--model", "model_option", metavar="NAME", help="The same as MODEL.")
@click.option("--size", type=int, help="The number of rows of a Kronecker initiator.")
@click.option("--partition", metavar="FILE|COLUMN", help="The groups of a block model, if they are not to be inferred.")
@click.option(
    "--option", "option_pairs", multiple=True, metavar="KEY=VALUE", help="Any other option of the model's fit."
)
@click.option(
    "--samples",
    type=int,
    default=5,
    show_default=True,
    help="The number of graphs to sample from each model, when comparing them.",
)
def fit(
    model: str | None, model_option: str | None, option_pairs: tuple[str, ...], samples: int, **options: Any
) -> None:
    """Fit MODEL to GRAPH and print its parameters as JSON, for 'generate --params'. Without MODEL, compare them all."""
    fit_options = parse_key_values(option_pairs)
    fit_options |= {key: options[key] for key in ("size", "partition") if options[key] is not None}
    model = model or model_option
    if model is None:
        if fit_options:
            raise InputError(
                "--size, --partition and --option are for one model; name it, as in: fiedler fit GRAPH kronecker"
            )
        outputs.validate_outputs(options, "a table")
        graph = inputs.load_graph(options)
        comparison = fd.compare_models(graph, samples=samples, seed=options["seed"], executor=options["scheduler"])
        return outputs.write_output(comparison, options, comparison.to_dict, text=comparison)
    session.get_registry().fitter(model)
    outputs.validate_outputs(options)
    graph = inputs.load_graph(options)
    if "partition" in fit_options:
        fit_options["partition"] = inputs.resolve_node_values(fit_options["partition"], graph, options)
    fitted = fd.fit(graph, model, seed=options["seed"], **fit_options)
    session.print_status(repr(fitted), (f"{name}: {value}" for name, value in fitted.details.items()))
    document = {"model": fitted.name, "params": fitted.model_dump(exclude_defaults=True), "details": fitted.details}
    files.write_json(document, options["output"] or "-")
