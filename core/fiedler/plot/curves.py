"""The spectrum, the degree distribution and the training curve."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fiedler.analysis.model_comparison import ModelComparison
from fiedler.api.analyses import compare_models
from fiedler.api.registry_resolution import resolve_registry
from fiedler.contract.algorithms import Detector
from fiedler.graph.result import Result
from fiedler.measures.description.statistics import compute_unweighted_degrees
from fiedler.measures.spectrum import Spectrum
from fiedler.plot.style import (
    ACCENT_COLOR,
    FOREGROUND_COLOR,
    MUTED_COLOR,
    draw_placeholder,
    get_community_colors,
    prepare_axes,
)
from fiedler.results.embedding import Embedding
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError
from fiedler.session import Registry

# The number of further eigenvalues that are computed if a result has none after its k-th.
_EXTRA_EIGENVALUE_COUNT = 4
_MODEL_LINE_STYLES = ("-", "--", "-.", ":")
# The degree axis has minor tick labels if its limits differ by less than this factor.
_MAX_RANGE_FOR_MINOR_LABELS = 12
_MAX_EPOCHS_WITH_MARKERS = 19


def spectrum(found: Any, *, ax: Axes | None = None, registry: Registry | None = None) -> Axes:
    """Plot the Laplacian's smallest eigenvalues, and mark the gap after the chosen k.

    If no k was chosen, the widest gap is marked.

    Parameters
    ----------
    found : result, Spectrum or graph-like
        A result of ``spectral``, a `Spectrum`, or a graph to run that detector on. Any detector that declares
        ``reports_eigenvalues`` serves in its place.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the result has no eigenvalues.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.spectrum(fd.sample("three_cliques"), ax=Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['k = 3', 'gap of 0.44']
    """
    if not isinstance(found, Spectrum | Result):
        found = _detect_with_eigenvalues(found, resolve_registry(registry, found))
    details = {"eigenvalues": found.values} if isinstance(found, Spectrum) else found.details
    if "eigenvalues" not in details:
        raise InputError("this result has no eigenvalues; pass its graph, or a result of spectral")
    values = np.asarray(details["eigenvalues"])
    if isinstance(found, Partition):
        values = _extend_eigenvalues(found, values, resolve_registry(registry, found))
    ax = prepare_axes(ax, "Spectrum of the Laplacian", "rank", "eigenvalue")
    if len(values) < 2:
        return draw_placeholder(ax, "Too few eigenvalues to show")
    k = int(details.get("k") or np.diff(values).argmax() + 1)
    ranks = np.arange(1, len(values) + 1)
    ax.scatter(ranks, values, 22, np.where(ranks <= k, FOREGROUND_COLOR, MUTED_COLOR), zorder=2)
    ax.axvline(k + 0.5, color=FOREGROUND_COLOR, linestyle="--", linewidth=0.8, label=f"k = {k}")
    if k < len(values):
        gap = values[k] - values[k - 1]
        ax.axhspan(values[k - 1], values[k], color=ACCENT_COLOR, alpha=0.25, label=f"gap of {gap:.2g}")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False, loc="best")
    return ax


def _detect_with_eigenvalues(graph: Any, registry: Registry) -> Any:
    """Return the result on ``graph`` of a detector that declares ``reports_eigenvalues``.

    Raise `InputError` if ``registry`` has no such detector available.
    """
    detector_class = registry.catalog.find_capable_algorithm(Detector, lambda candidate: candidate.reports_eigenvalues)
    if detector_class is None:
        raise InputError("every detector that declares reports_eigenvalues is disabled; pass fd.spectrum(graph)")
    return registry.detect(graph, detector_class.name)


def _extend_eigenvalues(partition: Partition, values: Array, registry: Registry) -> Array:
    """Return the eigenvalues ``values``, or more of them if they end at the k that ``partition`` chose.

    To compute more, run the partition's detector again. If it is unknown or has no parameters for that, return
    ``values``.
    """
    provenance = partition.provenance
    node_count = len(partition.nodes)
    lacks_value_after_gap = len(values) <= partition.details.get("k", 0) < node_count
    if provenance is None or not lacks_value_after_gap:
        return values
    detector_class = registry.algorithms("detector").get(provenance.algorithm)
    if detector_class is None or not issubclass(detector_class, Detector):
        return values
    count = min(len(values) + _EXTRA_EIGENVALUE_COUNT, node_count)
    params = detector_class(**provenance.params).get_spectrum_params(count)
    if params is None:
        return values
    return np.asarray(registry.detect(partition.graph, params).details["eigenvalues"])


def degrees(graph: Any, models: Any = (), *, ax: Axes | None = None, registry: Registry | None = None) -> Axes:
    """Plot the fraction of nodes that have at least each degree, on logarithmic axes.

    Parameters
    ----------
    graph : result or graph-like
        A result, whose graph is used, or anything that `fiedler.as_graph` takes. Weights, direction and self-loops are
        ignored.
    models : ModelComparison or sequence of str, optional
        The models to draw over it: a result of `fiedler.compare_models`, or the names of generators to fit.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    UnsupportedError
        If ``models`` names a generator that can't be fitted.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.degrees(fd.sample("karate"), ["erdos_renyi"], ax=Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['this graph', 'erdos_renyi']
    """
    registry = resolve_registry(registry, graph)
    graph = registry.as_graph(graph.graph if isinstance(graph, Result) else graph).simple()
    ax = prepare_axes(ax, "Degree distribution", "degree", "share of nodes with at least this degree")
    if not graph.n_edges:
        return draw_placeholder(ax, "The graph has no edges")
    observed = _compute_tail_distribution(np.bincount(compute_unweighted_degrees(graph)))
    ax.loglog(*observed, "o", color=FOREGROUND_COLOR, markersize=3.5, label="this graph", zorder=3)
    if models:
        comparison = models if isinstance(models, ModelComparison) else compare_models(graph, models, registry=registry)
        fits = comparison.models
        for name, color, line_style in zip(
            sorted(fits), get_community_colors(np.arange(len(fits))), cycle(_MODEL_LINE_STYLES)
        ):
            if not fits[name].error:
                fitted = _compute_tail_distribution(fits[name].degree_counts)
                ax.loglog(*fitted, line_style, color=color, linewidth=1.8, label=name)
        ax.legend(frameon=False, loc="lower left")
    min_degree, max_degree = ax.get_xlim()
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if max_degree < _MAX_RANGE_FOR_MINOR_LABELS * min_degree:
        ax.xaxis.set_minor_formatter(_format_minor_tick)
    return ax


def _compute_tail_distribution(degree_counts: Array) -> tuple[Array, Array]:
    """Return the positive degrees in the histogram ``degree_counts``, and the fraction of nodes at or above each."""
    observed_degrees = np.flatnonzero(degree_counts[1:]) + 1
    tail_fractions = degree_counts[::-1].cumsum()[::-1] / degree_counts.sum()
    return observed_degrees, tail_fractions[observed_degrees]


def _format_minor_tick(value: float, _position: float) -> str:
    """Label ``value`` only if it is an integer whose first digit is 2, 3, 4, 6 or 8."""
    is_labeled = value == round(value) and f"{value:.0f}"[0] in "23468"
    return f"{value:,.0f}" if is_labeled else ""


def training(trained: Embedding, *, ax: Axes | None = None, registry: Registry | None = None) -> Axes:
    """Plot the training loss at each epoch.

    Parameters
    ----------
    trained : Embedding
        A result of `fiedler.embed` with ``labels`` or ``training="unsupervised"``.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    registry : Registry, optional
        It has no effect here, and is accepted because every plot takes it.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the embedding has no record of a loss, because it was not trained.

    Examples
    --------
    Training needs PyTorch, so this example is skipped without it.

    >>> import pytest
    >>> _ = pytest.importorskip("torch")
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> trained = fd.embed(fd.sample("karate"), "gnn", training="unsupervised", epochs=5)
    >>> ax = fd.plot.training(trained, ax=Figure().subplots())
    >>> ax.lines[0].get_xdata().tolist()
    [1, 2, 3, 4, 5]
    """
    loss = getattr(trained, "details", {}).get("loss", ())
    if not len(loss):
        raise InputError('this embedding was not trained; embed with labels= or training="unsupervised"')
    ax = prepare_axes(ax, "Training", "epoch", "loss")
    marker = "o" if len(loss) <= _MAX_EPOCHS_WITH_MARKERS else ""
    ax.plot(np.arange(1, len(loss) + 1), loss, color=FOREGROUND_COLOR, marker=marker)
    ax.locator_params(axis="x", integer=True)
    return ax
