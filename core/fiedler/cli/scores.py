"""``fiedler score`` and ``fiedler centrality``."""

from typing import Any

import click
import numpy as np

import fiedler as fd
from fiedler.cli import inputs, outputs, session
from fiedler.cli.algorithms import format_provenance, make_run_options, prepare_run, write_result
from fiedler.cli.command import AlgorithmCommand
from fiedler.runtime.errors import format_items

_SUMMARY_NODE_COUNT = 5


def _run_score(**options: Any) -> None:
    """Evaluate PARTITION on GRAPH with the score NAME. PARTITION is a file or a node attribute."""
    graph, keywords = prepare_run("score", options, "a table")
    assert graph is not None
    if options["coupling"] is None:
        partition = inputs.resolve_node_values(options["partition"], graph, options)
    else:
        partition = inputs.load_communities(graph, options)
        keywords["coupling"] = options["coupling"]
    value = fd.score(inputs.split_into_layers(graph, options), partition, options["method"], **keywords)
    table = {"score": np.array([options["method"]], object), "value": np.array([value])}
    outputs.write_output(table, options, lambda: {"score": options["method"], "value": value}, text=value)


def _run_centrality(**options: Any) -> None:
    """Compute the centrality NAME for each node of GRAPH."""
    graph, keywords = prepare_run("centrality", options)
    scores = fd.centrality(graph, options["method"], **keywords)
    session.print_status(
        f"highest: {format_items(scores.top(_SUMMARY_NODE_COUNT))} ({format_provenance(scores.provenance)})"
    )
    write_result(scores, options)


_NAME_ARGUMENT = click.Argument(["name"], required=False)
_SCORE_INPUT_PARAMS = [
    *inputs.make_input_options(),
    *inputs.LAYER_OPTIONS,
    inputs.COUPLING_OPTION,
    inputs.REPLAY_OPTION,
    click.Argument(["partition"]),
    _NAME_ARGUMENT,
]
score = AlgorithmCommand(
    "score",
    _run_score,
    "score",
    [*make_run_options("score"), *outputs.make_output_options(default_output="the number"), *_SCORE_INPUT_PARAMS],
)
centrality = AlgorithmCommand(
    "centrality",
    _run_centrality,
    "centrality",
    [
        *make_run_options("centrality"),
        *outputs.make_output_options(carry=True),
        *inputs.make_input_options(),
        _NAME_ARGUMENT,
    ],
)
