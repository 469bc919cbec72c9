"""The public `report` function, which writes an HTML page about a result."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fiedler.api.registry_resolution import open_graph
from fiedler.contract.algorithms import Detector
from fiedler.graph.graph import Graph
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.files import Location, open_atomic_output
from fiedler.reporting.findings import ReportRequest, run_analyses
from fiedler.reporting.subject import ReportableResult
from fiedler.runtime.errors import InputError
from fiedler.runtime.paths import get_recorded_inputs, reject_input_as_output, strip_directory, to_local_path
from fiedler.runtime.provenance import Provenance
from fiedler.session import Registry


def report(
    graph: Any,
    path: str | os.PathLike[str],
    method: str | Detector | None = None,
    *,
    carry: bool | Sequence[str] = False,
    signal: Any = None,
    runs: int | None = None,
    models: bool | None = None,
    title: str | None = None,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> ReportableResult:
    """Write one HTML page, which works offline, about a result or about the communities that a graph has.

    Parameters
    ----------
    graph
        A `Partition`, `Cover`, `LayeredPartition` or `Subdivision`, which is shown with its own ids; or a graph as for
        `detect`, whose communities are found first.
    path : path
        The page to write. Its name must end in ``.html`` or ``.htm``; ``"-"`` is standard output.
    method : str or Detector, optional
        A detector's name, or its parameter model. The default is ``leiden``.
    carry : list of str, or True for all, optional
        The node attributes that the page holds. By default it has none, since pages get passed on.
    signal : values by node, optional
        A number for each node, such as a node attribute's name. The page then lists the nodes that differ most from
        their neighbours.
    runs : int, optional
        How many rewired graphs to test the communities against. The default is 99, or 19 above 50,000 edges; above
        250,000, or for a result that has no record of its method, there is no test unless this is given.
    models : bool, optional
        Whether to compare the graph with fitted random graphs. The default is to do so up to 50,000 edges.
    title : str, optional
        What the page calls the graph. The default is its file's name, or else "a network".
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.
    **params
        The detector's parameters and data inputs, such as Leiden's ``resolution``.

    Returns
    -------
    Partition, Cover, LayeredPartition or Subdivision
        The communities that the page shows.

    Raises
    ------
    InputError
        If ``path`` has another extension, or is the graph's own file; or if a result comes without its graph, or with
        a method to find another.

    Examples
    --------
    >>> import tempfile, fiedler as fd
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     partition = fd.report(fd.sample("three_cliques"), f"{directory}/cliques.html", runs=19)
    >>> partition.n_communities
    3
    """
    input_path = to_local_path(graph) if isinstance(graph, str | os.PathLike) else None
    output_path = to_local_path(path)
    reject_input_as_output(path, [] if input_path is None else [input_path])
    require_html(path)

    result = graph if isinstance(graph, ReportableResult) else None
    has_detection_options = any([method, backend, params, weight is not AUTO])
    if result is not None and has_detection_options:
        raise InputError("a result is reported as it is, without a method or weight=; for other weights use .on(graph)")

    report_options = {"carry": carry or None, "signal": signal, "runs": runs, "models": models}
    report_options = {name: value for name, value in report_options.items() if value is not None}
    if weight is not AUTO:
        report_options["weight"] = weight
    format_call = partial(_format_call, input_path, output_path, params, report_options)
    if not title:
        title = input_path.name if input_path else None
    detect_arguments = {"method": method, "seed": seed, "backend": backend, **params}
    request = ReportRequest(title or "a network", signal, runs, models, carry, executor, detect_arguments, format_call)

    source = graph if result is None else result.graph
    with open_graph(source, weight, registry, result, signal, *params.values()) as (loaded_graph, registry):
        return write_report(loaded_graph, result, path, request, registry)


def _format_call(
    input_path: Path | None,
    output_path: Path,
    params: dict[str, Any],
    report_options: dict[str, Any],
    provenance: Provenance | None,
) -> str:
    """Return the Python call that reproduces a report. ``provenance`` is None if the call was given a result."""
    if provenance:
        recorded_params = provenance.params | {"seed": provenance.seed, "backend": provenance.backend}
        graph_argument = repr(input_path.name) if input_path else "graph"
        arguments = [graph_argument, repr(output_path.name), repr(provenance.algorithm)]
    else:
        recorded_params = {}
        arguments = ["found", repr(output_path.name)]
    for name, value in (params | recorded_params | report_options).items():
        value = strip_directory(value)
        is_literal = name in (*recorded_params, "carry") or isinstance(value, str | int | None)
        arguments.append(f"{name}={value!r}" if is_literal else f"{name}={name}")
    return f"fd.report({', '.join(arguments)})"


def write_report(
    graph: Graph, result: ReportableResult | None, path: Location, request: ReportRequest, registry: Registry
) -> ReportableResult:
    """Write the HTML report atomically to ``path``, and return ``result``, or the one detected if it is None.

    Raise `InputError` if ``path`` would overwrite an input, or if ``graph`` has nodes but no edges and ``result`` was
    stored or has no provenance.
    """
    from fiedler.reporting.page import render_page

    input_paths = list(get_recorded_inputs())
    if result is not None:
        is_stored = not result.provenance or getattr(result, "fingerprints", None) is not None
        has_only_nodes = graph.n_nodes > 0 and not graph.n_edges
        if is_stored and has_only_nodes:
            raise InputError("a report needs the graph's edges; use .on(graph), or read them with graph=")
        input_paths += result.input_paths
    reject_input_as_output(path, input_paths)
    with open_atomic_output(path) as file:
        findings = run_analyses(graph, result, request, registry)
        command = request.format_command(findings.result.provenance if result is None else None)
        file.write(render_page(findings, request, command, registry))
    return findings.result


def require_html(path: str | os.PathLike[str]) -> None:
    """Raise unless ``path`` has an HTML extension, or is ``-`` for standard output."""
    if os.fspath(path) != "-" and Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is an HTML file, so {path} should end in .html")
