"""``fiedler generate``."""

from typing import Any

import click

import fiedler as fd
from fiedler.cli import outputs, session
from fiedler.cli.algorithms import format_provenance, make_run_metadata, make_run_options, prepare_run
from fiedler.cli.command import AlgorithmCommand
from fiedler.runtime.errors import InputError


def _run_generate(**options: Any) -> None:
    """Generate a random graph from MODEL. Without --seed, a random seed is chosen and printed."""
    if options["shards"] is not None or options["scheduler"]:
        return _generate_shards(options)
    _, keywords = prepare_run("generator", options, "a graph")
    graph = fd.generate(options["method"], **keywords)
    session.print_status(f"{graph.summary} ({format_provenance(graph.provenance)})", graph.notes)

    def make_document() -> dict[str, Any]:
        document = make_run_metadata(graph, graph.provenance)
        if options["output"] is None:
            columns = [column.tolist() for column in graph.edges() if column is not None]
            document["edges"] = list(zip(*columns, strict=True))
            document["node_data"] = dict(graph.node_data)
        return document

    outputs.write_output(graph, options, make_document)


def _generate_shards(options: dict[str, Any]) -> None:
    """Generate the graph as Parquet shards in the directory -o, and print a summary, also as JSON with --json.

    Raise `InputError` if ``options`` name no output directory, another format, or a backend other than ``native``.
    """
    is_parquet_output = options["output"] not in (None, "-") and options["to"] in (None, "parquet")
    if not is_parquet_output or options["backend"] not in (None, "native"):
        raise InputError("shards are Parquet files from the native backend, in a directory that -o names")
    _, keywords = prepare_run("generator", options | {"output": None})
    del keywords["backend"]
    keywords |= {"shards": options["shards"], "executor": options["scheduler"]}
    shards = fd.generate_to(options["output"], options["method"], **keywords)
    summary = repr(shards).removeprefix("<Shards: ").removesuffix(">")
    session.print_status(f"wrote {options['output']}: {summary}")
    if options["as_json"]:
        outputs.print_json(vars(shards) | {"path": str(shards.path), "files": [file.name for file in shards.files]})


_PARAMS_OPTION = click.Option(["--params"], metavar="FILE", help="Parameters as JSON, such as 'fiedler fit' writes.")
_SHARDS_OPTION = click.Option(
    ["--shards"], type=int, metavar="N", help="Write this many Parquet files to the directory that -o names."
)
generate = AlgorithmCommand(
    "generate",
    _run_generate,
    "generator",
    [
        *make_run_options("generator"),
        _PARAMS_OPTION,
        _SHARDS_OPTION,
        session.SCHEDULER_OPTION,
        *outputs.make_output_options(),
    ],
)
