"""``fiedler detect``."""

from functools import partial
from typing import Any, NamedTuple

import click

import fiedler as fd
from fiedler.api.algorithms import find_optimised_score_name
from fiedler.cli import inputs, outputs, session
from fiedler.cli.algorithms import format_provenance, make_graph_command_options, prepare_run, write_result
from fiedler.cli.command import AlgorithmCommand
from fiedler.cli.flags import DATA_PREFIX, PARAM_PREFIX, select_prefixed
from fiedler.runtime.errors import InputError, format_count

_IN_MEMORY_OPTIONS = (
    "layers",
    "every",
    "consensus",
    "significance",
    "subdivide",
    "levels",
    "signal",
    "carry",
    "explain",
)
"""The options of this command that need the entire graph in memory."""


class _Detection(NamedTuple):
    """A detector's result, its input graph if that is in memory, and the keyword arguments of the call."""

    result: fd.Partition | fd.Cover | fd.LayeredPartition
    graph: fd.Graph | fd.Layers | None
    keywords: dict[str, Any]


def _run_detect(**options: Any) -> None:
    """Find the communities of GRAPH: a file, '-' for standard input, or a sample such as karate."""
    _validate_flag_combination(options)
    data_options = [DATA_PREFIX + name for name in select_prefixed(options, DATA_PREFIX)]
    detection = inputs.run_in_memory_or_distributed(
        options,
        partial(_detect_in_memory, options),
        partial(_detect_distributed, options),
        *_IN_MEMORY_OPTIONS,
        *data_options,
    )
    result = detection.result
    summary_fields = _report_quality(detection)
    if options["significance"]:
        test_arguments = {name: options[name] for name in ("null", "score", "seed")}
        significance = fd.significance(
            detection.graph, result, runs=options["significance"], executor=options["scheduler"], **test_arguments
        )
        session.print_status(significance.verdict)
        summary_fields["significance"] = significance.to_dict()
    if options["summary"]:
        assert not isinstance(result, fd.LayeredPartition)  # --coupling excludes --summary.
        signal = inputs.resolve_node_values(options["signal"], result.graph, options)
        outputs.write_file(result.compute_summary_columns(signal), options["summary"])
    subdivision = _subdivide_result(detection, options) if options["subdivide"] else None
    if options["levels"]:
        hierarchy = subdivision or getattr(result, "hierarchy", None)
        if hierarchy is None:
            raise InputError("--levels needs a method with a hierarchy, such as leiden or block_model --nested")
        outputs.write_file({"node": result.nodes.array} | fd.Hierarchy.node_attributes(hierarchy), options["levels"])
    write_result(subdivision or result, options, **summary_fields)


def _validate_flag_combination(options: dict[str, Any]) -> None:
    has_test_flags = options["null"] or options["score"]
    if has_test_flags and not options["significance"]:
        raise InputError("--null and --score configure the significance test; add --significance RUNS")
    if not options["layers"]:
        return
    layer_flag = "--layers"
    incompatible_names = ["consensus", "significance"]
    if options["coupling"] is not None:  # Each layer then has its own partition.
        layer_flag = "--coupling"
        incompatible_names += ["summary", "subdivide", "levels"]
    for name in incompatible_names:
        if options[name]:
            raise InputError(f"--{name} doesn't go with {layer_flag}")


def _report_quality(detection: _Detection) -> dict[str, Any]:
    """Print the community count and the quality scores of ``detection``, and return them as JSON fields."""
    result = detection.result
    summary_fields: dict[str, Any] = {"n_communities": result.n_communities}
    summary = format_count(result.n_communities, "community", "communities")
    if not isinstance(result, fd.Cover):
        summary_fields["modularity"] = result.modularity
        summary += f", Q = {result.modularity:.4f}"
    score_class = None if detection.graph is None else _find_optimised_score(result)
    if score_class is not None and score_class.summary_label:
        score = fd.score(detection.graph, result, score_class.name)
        summary_fields[score_class.name] = score
        summary += f", {score_class.summary_label} = {score:.4f}"
    if "description_length" in result.details:
        summary += f", description length {result.details['description_length']:,.1f} nats"
    session.print_status(f"{summary} ({format_provenance(result.provenance)})")
    return summary_fields


def _find_optimised_score(result: Any) -> type[fd.Score] | None:
    """Return the score that the detector of ``result`` optimises, or None if it names none or is no partition."""
    if not isinstance(result, fd.Partition):
        return None
    registry = session.get_registry()
    score_name = find_optimised_score_name(registry.catalog, result.provenance)
    score_class = registry.algorithms("score").get(str(score_name))
    return score_class if score_class is not None and issubclass(score_class, fd.Score) else None


def _subdivide_result(detection: _Detection, options: dict[str, Any]) -> fd.Subdivision:
    """Return ``detection`` subdivided to the size in --subdivide, and print the leaf and level counts.

    Raise `InputError` if its result is not a `Partition`.
    """
    if not isinstance(detection.result, fd.Partition):
        raise InputError("--subdivide needs communities that don't overlap")
    data_names = select_prefixed(options, DATA_PREFIX).keys() - {"initial", "changed"}
    data = {name: detection.keywords[name] for name in data_names}
    subdivision = fd.subdivide(detection.result, options["subdivide"], **data)
    leaves = format_count(subdivision.n_communities[-1], "leaf", "leaves")
    session.print_status(f"{leaves} in {format_count(len(subdivision), 'level')}")
    return subdivision


def _detect_in_memory(options: dict[str, Any]) -> _Detection:
    """Load the graph, split it into layers if requested, and run the detector, or a consensus with --consensus."""
    graph, keywords = prepare_run("detector", options)
    assert graph is not None
    graph_or_layers = inputs.split_into_layers(graph, options)
    if options["coupling"] is not None:
        keywords["coupling"] = options["coupling"]
    if options["consensus"]:
        consensus = fd.consensus(
            graph_or_layers, options["method"], runs=options["consensus"], executor=options["scheduler"], **keywords
        )
        return _Detection(consensus, graph_or_layers, keywords)
    return _Detection(fd.detect(graph_or_layers, options["method"], **keywords), graph_or_layers, keywords)


def _detect_distributed(options: dict[str, Any], path: str, **keywords: Any) -> _Detection:
    """Detect communities in the edge files at ``path``, and print the graph's size. The returned ``graph`` is None."""
    outputs.validate_outputs(options, "a table")
    keywords |= select_prefixed(options, PARAM_PREFIX) | {"seed": options["seed"], "backend": options["backend"]}
    result = fd.detect(path, options["method"], **keywords)
    summary = f"{path}: {format_count(len(result.nodes), 'node')}, {format_count(result.details['n_edges'], 'edge')}"
    column_mapping = result.graph.origin.mapping
    if column_mapping:
        summary += f"; {column_mapping}"
    session.print_status(summary, result.notes)
    return _Detection(result, None, keywords)


_ANALYSIS_OPTIONS = [
    click.Option(
        ["--consensus"],
        type=int,
        metavar="RUNS",
        help="Combine this many runs into one partition, and add each node's stability under resampled edges.",
    ),
    click.Option(
        ["--significance"],
        type=int,
        metavar="RUNS",
        help="Run a significance test on this many null-model graphs. Reaching p = 0.05 takes 19 or more.",
    ),
    click.Option(["--null"], metavar="MODEL", help="With --significance: a generator to use instead of rewiring."),
    click.Option(
        ["--score"], metavar="NAME", help="With --significance: a score to compare instead of the method's objective."
    ),
    click.Option(["--summary"], metavar="FILE", help="Also write a table with a row for each community."),
    click.Option(
        ["--subdivide"],
        type=click.IntRange(1),
        metavar="N",
        help="Split communities until none has over N nodes, and write a row for each node at each level.",
    ),
    click.Option(["--levels"], metavar="FILE", help="Also write each node's community at every level, coarsest first."),
    click.Option(
        ["--signal"],
        metavar="FILE|COLUMN",
        help="A numeric node attribute or table. The summary then shows how much it differs between linked members.",
    ),
]

detect = AlgorithmCommand(
    "detect",
    _run_detect,
    "detector",
    [
        *make_graph_command_options("detector"),
        *inputs.LAYER_OPTIONS,
        inputs.COUPLING_OPTION,
        *_ANALYSIS_OPTIONS,
        session.SCHEDULER_OPTION,
    ],
)
