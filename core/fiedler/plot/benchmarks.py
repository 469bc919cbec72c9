"""The accuracy of detectors, with standard errors."""

import math
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from fiedler.analysis.batch.benchmark import METRIC_LABELS, Benchmark, BenchmarkRow
from fiedler.plot.style import format_label, get_community_colors, get_literal_text_properties, prepare_axes
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.session import Registry

# Markers distinguish the detectors in grayscale print.
_MARKERS = "osD^vP<X>*h"
_PANEL_SIZE_INCHES = (5, 4.5)
_MAX_METHOD_LABEL_LENGTH = 50
# The fraction of the distance between two datasets over which their detectors are spread.
_GROUP_WIDTH = 0.6
_AXIS_MARGIN = 0.03
_LEGEND_COLUMN_COUNT = 2


def benchmark(
    result: Benchmark, dataset: str | None = None, *, ax: Axes | None = None, registry: Registry | None = None
) -> Axes:
    """Plot each detector's mean accuracy, with bars of one standard error.

    A series of generated datasets is a panel with a line for each detector. All other datasets share one panel.

    Parameters
    ----------
    result : Benchmark
        A result of `fiedler.benchmark_detectors`.
    dataset : str, optional
        The name of a dataset, whose panel is drawn. By default, a new figure has every panel, and ``ax`` the first.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    registry : Registry, optional
        It has no effect here, and is accepted because every plot takes it.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. Its ``figure`` has all of them.

    Raises
    ------
    InputError
        If ``result`` is not a benchmark, or lacks ``dataset``.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> result = fd.benchmark_detectors(["leiden", "louvain"], "lfr", seed_count=2)
    >>> fd.plot.benchmark(result, ax=Figure().subplots()).get_legend_handles_labels()[1]
    ['leiden', 'louvain']
    """
    if not isinstance(result, Benchmark):
        raise InputError(f"expected the result of fd.benchmark_detectors, not {result!r:.60}")
    dataset_names = [row.dataset for row in result.rows]
    if dataset is not None and dataset not in dataset_names:
        raise InputError(format_unknown_name("dataset", dataset, set(dataset_names)))
    panel_datasets = list_panel_datasets(result) if dataset is None else [dataset]
    axes = _create_panels(len(panel_datasets)) if ax is None else [ax]
    for panel, panel_dataset in zip(axes, panel_datasets, strict=False):
        _draw_panel(panel, result, panel_dataset)
    return axes[0]


def list_panel_datasets(result: Benchmark) -> list[str]:
    """Return the name of one dataset in each panel: every series, and then the first of the other datasets."""
    series_names = dict.fromkeys(row.dataset for row in result.rows if row.parameter is not None)
    other_names = [row.dataset for row in result.rows if row.parameter is None]
    return [*series_names, *other_names[:1]]


def _create_panels(panel_count: int) -> list[Axes]:
    """Return ``panel_count`` axes, side by side in a new pyplot figure."""
    from matplotlib import pyplot

    width, height = _PANEL_SIZE_INCHES
    figure = pyplot.figure(figsize=(width * panel_count, height), layout="constrained")
    return list(figure.subplots(1, panel_count, squeeze=False)[0])


def _draw_panel(ax: Axes, result: Benchmark, dataset: str) -> None:
    """Draw the panel of ``result`` that has ``dataset`` on ``ax``."""
    rows = [row for row in result.rows if row.dataset == dataset]
    parameter = rows[0].parameter
    if parameter is None:
        rows = [row for row in result.rows if row.parameter is None]
    metric_label = " or ".join(dict.fromkeys(METRIC_LABELS[row.metric] for row in rows))
    title = "" if parameter is None else format_label(dataset)
    prepare_axes(ax, "", parameter or "", metric_label)
    ax.set_title(title, loc="left", fontsize=11, **get_literal_text_properties([title]))

    methods = list(dict.fromkeys(row.method for row in rows))
    colors = get_community_colors(np.arange(len(methods)))
    for index, (method, color, marker) in enumerate(zip(methods, colors, cycle(_MARKERS), strict=False)):
        method_rows = [row for row in rows if row.method == method]
        if parameter is None:
            offset = _GROUP_WIDTH * ((index + 0.5) / len(methods) - 0.5)
            x_values = np.arange(len(method_rows)) + offset
        else:
            method_rows.sort(key=lambda row: row.value or 0)
            x_values = np.array([row.value for row in method_rows])
        qualities = [math.nan if row.quality is None else row.quality for row in method_rows]
        errors = [row.standard_error or 0 for row in method_rows]
        line_style = "none" if parameter is None else "-"
        label = format_label(method, _MAX_METHOD_LABEL_LENGTH)
        if not any(row.runs for row in method_rows):
            label += " (failed)"
        ax.errorbar(
            x_values, qualities, errors, color=color, marker=marker, markersize=5, linestyle=line_style, label=label
        )
    if parameter is None:
        _label_datasets(ax, [row for row in rows if row.method == methods[0]])
    lowest_quality = min(0, *(row.quality or 0 for row in rows))
    ax.set_ylim(lowest_quality - _AXIS_MARGIN, 1 + _AXIS_MARGIN)
    legend = ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=_LEGEND_COLUMN_COUNT)
    for text in legend.get_texts():
        text.set(**get_literal_text_properties([text.get_text()]))


def _label_datasets(ax: Axes, rows: list[BenchmarkRow]) -> None:
    """Put a tick on ``ax`` for the dataset of each of ``rows``, with its metric if those differ."""
    has_mixed_metrics = len({row.metric for row in rows}) > 1
    labels = [format_label(row.dataset) for row in rows]
    text_properties = get_literal_text_properties(labels)
    if has_mixed_metrics:
        labels = [f"{label}\n({METRIC_LABELS[row.metric]})" for label, row in zip(labels, rows, strict=True)]
    ax.set_xticks(range(len(rows)), labels, rotation=20, ha="right", rotation_mode="anchor", **text_properties)
    ax.set_xlim(-0.5, len(rows) - 0.5)
