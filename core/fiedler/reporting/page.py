"""Render the findings of a report as one HTML page."""

import base64
import platform
import shlex
from collections.abc import Callable
from functools import partial
from importlib import metadata, resources

import jinja2

from fiedler import plot
from fiedler.analysis.model_comparison import ModelComparison
from fiedler.graph.edge_table.conditions import parse_condition
from fiedler.graph.origin import ColumnMapping, Origin
from fiedler.plot.figures import render_figure
from fiedler.reporting import prose
from fiedler.reporting.findings import Findings, ReportRequest
from fiedler.reporting.payload import encode_payload
from fiedler.runtime.paths import strip_directory
from fiedler.runtime.provenance import Provenance
from fiedler.session import Registry

_SCRIPT_NAMES = "dom data route workbook export table layout view picture scenes search list detail page"
"""The scripts are concatenated in this order, and share one scope."""
_FIGURE_INCHES = (4.8, 4.4)
_ATTRIBUTE_NOTE_KINDS = ("unused", "typing")
"""These notes are about attributes, which a page holds only on request."""


def render_page(findings: Findings, request: ReportRequest, command: str, registry: Registry) -> bytes:
    """Return the HTML of the report. ``command`` is the call that reproduces it."""
    communities = findings.subject.communities
    graph = communities.graph
    provenance = communities.provenance
    models = findings.models if isinstance(findings.models, ModelComparison) else None
    has_figures = bool(findings.description and graph.n_edges)
    redact = partial(_redact_excluded_ids, graph.origin)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(_read_asset("page.html"))
    text = template.render(
        title=request.title,
        graph=graph,
        carried=findings.carried_attributes,
        headline=prose.format_headline(findings),
        introduction=prose.format_introduction(findings),
        evidence=prose.format_evidence(findings.significance, registry),
        models=models,
        why_no_models=findings.models,
        matrix=has_figures and _render_data_url(partial(plot.adjacency, communities)),
        degrees=has_figures and _render_data_url(partial(plot.degrees, graph, models or ())),
        notes=[redact(note.sentence) for note in graph.history if note.kind not in _ATTRIBUTE_NOTE_KINDS],
        derivations=[redact(str(derivation)) for derivation in provenance.derivations] if provenance else [],
        parameters={name: strip_directory(value) for name, value in provenance.params.items()} if provenance else {},
        signal_name=strip_directory(request.signal) if isinstance(request.signal, str) else "the signal",
        anomalies=findings.anomalies,
        provenance=provenance,
        versions=_get_versions(provenance),
        command=redact(command),
        style=_read_asset("page.css"),
        script="".join(_read_asset(f"{name}.js") for name in _SCRIPT_NAMES.split()),
        payload=encode_payload(findings),
    )
    return text.encode(errors="backslashreplace")


def _get_versions(provenance: Provenance | None) -> dict[str, str]:
    """Return the versions of the software that the result depends on, including the detector's distribution."""
    versions = {name: metadata.version(name) for name in ("fiedler", "numpy", "numba", "igraph")}
    if provenance is not None and provenance.distribution and provenance.version:
        versions[provenance.distribution] = provenance.version
    versions["Python"] = platform.python_version()
    return versions


def _redact_excluded_ids(origin: Origin, text: str) -> str:
    """Return ``text`` with each edge filter of ``origin`` that excludes a node id redacted.

    For example, ``payer!=ann`` becomes ``payer!=...`` if ``payer`` is the source or target column.
    """
    mapping = origin.mapping or ColumnMapping()
    endpoint_names = {str(name).casefold() for name in ("source", "target", mapping.source, mapping.target)}
    for derivation in origin.recipe.derivations:
        if derivation.name != "filter_edges":
            continue
        mask = derivation.arguments["mask"]
        condition = parse_condition(mask)
        if condition.operator == "!=" and condition.literal and condition.column.casefold() in endpoint_names:
            for spelling in (mask, repr(mask)[1:-1], shlex.quote(mask)[1:-1]):
                text = text.replace(spelling, f"{condition.column}!=...")
    return text


def _read_asset(name: str) -> str:
    return resources.files("fiedler.reporting").joinpath("assets", name).read_text(encoding="utf-8")


def _render_data_url(draw_panel: Callable[..., object]) -> str:
    """Return the PNG that ``draw_panel`` draws, as a data URL."""
    image = render_figure([draw_panel], "png", _FIGURE_INCHES)
    return "data:image/png;base64," + base64.b64encode(image).decode()
