"""Run the analyses that a report shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from fiedler.analysis.dynamic.warm_start import WarmStart
from fiedler.analysis.model_comparison import ModelComparison
from fiedler.analysis.significance.monte_carlo import Significance
from fiedler.api.analyses import compare_models, significance
from fiedler.graph.graph import Graph
from fiedler.io.writing import resolve_carried_names
from fiedler.measures.anomalies import Anomalies
from fiedler.measures.description import Description
from fiedler.measures.description.statistics import compute_description
from fiedler.reporting.subject import ReportableResult, Subject
from fiedler.results.cover import Cover
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.progress import progress
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.settings import control
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry

AnalysisResult = TypeVar("AnalysisResult")

_LARGE_EDGE_COUNT = 50_000
"""Above this, null scores vary so little that fewer runs suffice, and models are fitted only on request."""
_HUGE_EDGE_COUNT = 250_000
"""Above this, the significance test and the statistics also run only on request."""


@dataclass(frozen=True)
class ReportRequest:
    """The options of a report, as `report` takes them."""

    title: str
    signal: Any
    runs: int | None
    models: bool | None
    carry: bool | Sequence[str]
    executor: Any
    detect_arguments: dict[str, Any]
    """The keywords of the detection, which is run unless a result is given."""
    format_command: Callable[[Provenance | None], str]
    """Returns the call that reproduces the report, from the provenance of any detection that was run."""


@dataclass(frozen=True)
class Findings:
    """The results of a report's analyses. A string gives the reason why an analysis was not run."""

    result: ReportableResult
    subject: Subject
    seed: int
    carried_attributes: list[str]
    signal: Array | None
    description: Description | None
    significance: Significance | str
    models: ModelComparison | str
    anomalies: Anomalies | str | None


def run_analyses(graph: Graph, result: ReportableResult | None, request: ReportRequest, registry: Registry) -> Findings:
    """Return the statistics, significance test, model comparison and anomalies for ``result`` on ``graph``.

    If ``result`` is None, detect communities first. An analysis is skipped if ``request`` or the size of ``graph``
    excludes it, or if it doesn't support the input; its field is then None or the reason.
    """
    carried_attributes = resolve_carried_names(graph.node_data, request.carry)
    signal = None
    if request.signal is not None:
        signal = registry.match_node_values(graph, request.signal, "signal", "the signal")
    seed = registry.seed(request.detect_arguments.get("seed"))
    default_run_count = 19 if graph.n_edges > _LARGE_EDGE_COUNT else 99
    run_count = validate_integer("runs", default_run_count if request.runs is None else request.runs, 2)
    run_options: dict[str, Any] = {"seed": seed, "registry": registry, "executor": request.executor}

    # The steps of the progress bar reflect the stages' typical durations.
    with progress("report", 10) as advance, control(progress=False):
        if result is None:
            result = registry.detect(graph, **request.detect_arguments)
        subject = Subject.from_result(result)
        advance(1)
        should_describe = graph.n_edges <= _HUGE_EDGE_COUNT or request.models
        description = compute_description(graph, seed) if should_describe else None
        advance(2)
        test_result: Significance | str | None = _find_reason_to_skip_test(subject, request)
        if test_result is None:
            run_test = partial(significance, graph, subject.communities, runs=run_count, **run_options)
            test_result = _run_or_explain(run_test)
        advance(3)
        models = _compare_models(graph, request, registry, run_options)
        advance(4)
    anomalies = None if signal is None else _run_or_explain(lambda: Anomalies(graph, signal))
    return Findings(result, subject, seed, carried_attributes, signal, description, test_result, models, anomalies)


def _compare_models(
    graph: Graph, request: ReportRequest, registry: Registry, run_options: dict[str, Any]
) -> ModelComparison | str:
    """Return the comparison of ``graph`` with the generators that declare ``is_reference_model``, or why it is skipped.

    It is skipped if ``request.models`` is False, or is None and ``graph`` has more than `_LARGE_EDGE_COUNT` edges, or
    if it raises `UnsupportedError`. ``run_options`` are keywords for `compare_models`.
    """
    is_large = graph.n_edges > _LARGE_EDGE_COUNT
    should_compare = not is_large if request.models is None else request.models
    if not should_compare:
        return "they weren't asked for; models=True (--models) fits them"
    generators = registry.algorithms("generator")
    names = [name for name, generator in generators.items() if getattr(generator, "is_reference_model", False)]
    sample_count = 3 if is_large else 5
    return _run_or_explain(lambda: compare_models(graph.simple(), names, samples=sample_count, **run_options))


def _find_reason_to_skip_test(subject: Subject, request: ReportRequest) -> str | None:
    """Return why the significance test is skipped, or None if it should run.

    A cover is always skipped. Unless ``request.runs`` is set, so is a partition without provenance, a stored one whose
    edges differ or whose detector had data inputs, and one with more than `_HUGE_EDGE_COUNT` edges.
    """
    communities = subject.communities
    if isinstance(communities, Cover):
        return f"there is no such test for {subject.kind} communities"
    if request.runs is not None:
        return None
    provenance = communities.provenance
    is_stored = communities.fingerprints is not None
    has_other_edges = is_stored and not WarmStart.from_result(communities, None, communities.graph).is_current
    if not provenance or has_other_edges:
        return "there is no record of a method that found them in these very links"
    if is_stored and provenance.inputs:
        return "their method used other data too, which isn't stored with them"
    if communities.graph.n_edges > _HUGE_EDGE_COUNT:
        return "that takes long on a network of this size; runs=19 (--runs 19) asks for it"
    return None


def _run_or_explain(run_analysis: Callable[[], AnalysisResult]) -> AnalysisResult | str:
    """Return the result of ``run_analysis``, or the message of the `UnsupportedError` that it raises."""
    try:
        return run_analysis()
    except UnsupportedError as error:
        return str(error)
