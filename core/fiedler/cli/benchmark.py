"""``fiedler benchmark``."""

import re
from pathlib import Path
from typing import Any

import click

import fiedler as fd
from fiedler.api import files
from fiedler.api.benchmarks import STANDARD_DATASETS
from fiedler.cli import inputs, outputs, session
from fiedler.cli.command import DetectorInputsCommand
from fiedler.cli.flags import DATA_PREFIX, parse_grid, parse_key_values, select_prefixed, split_commas
from fiedler.runtime.errors import InputError

# A comma that is not inside parentheses.
_METHOD_SEPARATOR = re.compile(r",(?![^(]*\))")
_METHOD_WITH_PARAMS = re.compile(r"(?P<name>[^(]+)\((?P<assignments>.*)\)")
_READ_OPTIONS = [param for param in inputs.make_input_options() if isinstance(param, click.Option)]


@click.command(
    cls=DetectorInputsCommand,
    params=[
        session.SCHEDULER_OPTION,
        outputs.PLOT_OPTION,
        *outputs.make_output_options(default_output="a table"),
        *_READ_OPTIONS,
    ],
)
@click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    required=True,
    metavar="NAMES",
    help='Comma-separated detectors, with any parameters in parentheses: "infomap,leiden(resolution=2)".',
)
@click.option(
    "--dataset",
    "dataset_names",
    multiple=True,
    type=click.Choice(list(STANDARD_DATASETS)),
    help="A standard series of generated graphs; it can be repeated. Without --graph, the default is all of them.",
)
@click.option(
    "--grid",
    "axes",
    multiple=True,
    metavar="KEY=A,B,C",
    help="Override a parameter of the generated graphs, such as n=5000 or mu=0.3,0.6. "
    "To vary another parameter, pass a single value for mu.",
)
@click.option(
    "--graph",
    "labeled_graphs",
    nargs=2,
    multiple=True,
    metavar="GRAPH TRUTH",
    help="A graph, and the file or node attribute that has its known communities. It can be repeated.",
)
@click.option("--seed-count", type=int, default=5, show_default=True, help="The number of runs on each dataset.")
@click.option("--seed", type=int, help="The first seed.")
def benchmark(methods: tuple[str, ...], dataset_names: tuple[str, ...], axes: tuple[str, ...], **options: Any) -> None:
    """Measure the accuracy and the time of detectors on graphs with known communities."""
    outputs.validate_outputs(options, "a table")
    detectors = _parse_methods(methods)
    if not dataset_names and not options["labeled_graphs"]:
        dataset_names = tuple(STANDARD_DATASETS)
    if axes and not dataset_names:
        raise InputError("--grid sets parameters of the generated graphs; add --dataset lfr")
    overrides = {key: values if len(values) > 1 else values[0] for key, values in parse_grid(axes).items()}
    datasets: dict[str, Any] = {name: STANDARD_DATASETS[name] | overrides for name in dataset_names}
    for graph_name, truth in options["labeled_graphs"]:
        label = Path(graph_name).name
        if label in datasets:
            label += f" ({len(datasets) + 1})"
        datasets[label] = _load_labeled_graph(graph_name, truth, options)

    result = fd.benchmark_detectors(
        detectors, datasets, options["seed_count"], seed=options["seed"], executor=options["scheduler"]
    )
    if not outputs.is_text_output(options):
        failed_rows = [row for row in result.rows if row.error]
        session.print_status(None, [f"{row.method} failed on {row.dataset_label}: {row.error}" for row in failed_rows])
    outputs.write_output(result, options, lambda: {"rows": files.list_result_rows(result)}, text=result)
    outputs.write_plot(result, options)


def _parse_methods(texts: tuple[str, ...]) -> dict[str, Any]:
    """Return the parameter model of each detector in ``texts``, such as ``leiden(resolution=2)``, keyed by its text."""
    detectors = {}
    for text in _METHOD_SEPARATOR.split(",".join(texts)):
        label = text.strip()
        match = _METHOD_WITH_PARAMS.fullmatch(label)
        name = match["name"].strip() if match else label
        keywords = parse_key_values(split_commas(match["assignments"])) if match else {}
        params, data = session.get_registry().parameters("detector", name, keywords)
        if data:
            input_name = min(data)
            raise InputError(f"{input_name} is data, not a parameter of {name}; pass it as --{input_name}")
        detectors[label] = params
    return detectors


def _load_labeled_graph(graph_name: str, truth: str, options: dict[str, Any]) -> tuple[fd.Graph, Any, dict[str, Any]]:
    """Return the graph ``graph_name``, its ``truth`` and the data inputs, as a dataset of `benchmark_detectors`."""
    graph = inputs.load_graph(options | {"graph": graph_name})
    sources = select_prefixed(options, DATA_PREFIX)
    data = {name: inputs.resolve_node_values(source, graph, options) for name, source in sources.items()}
    return graph, inputs.resolve_node_values(truth, graph, options), data
