"""A sweep's scores against its parameter."""

from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from fiedler.analysis.batch.sweep import STABILITY, Sweep
from fiedler.plot.style import (
    FOREGROUND_COLOR,
    MUTED_COLOR,
    format_label,
    get_community_colors,
    get_literal_text_properties,
    prepare_axes,
)
from fiedler.runtime.errors import InputError, format_items
from fiedler.session import Registry

_MIN_RANGE_FOR_LOG_SCALE = 10  # The ratio of the largest parameter value to the smallest.
_MAX_TOP_TICKS = 20


def sweep(
    found: Sweep, parameter: str | None = None, *, ax: Axes | None = None, registry: Registry | None = None
) -> Axes:
    """Plot a sweep's modularity and stability against a parameter, with the number of communities along the top.

    A level of structure shows as a plateau: a range over which stability is high and that number stays the same. A
    vertical line marks the best run, which need not be the most stable, since very coarse runs are often stable too.

    Parameters
    ----------
    found : Sweep
        A result of `fiedler.sweep`. It has a stability if it was given ``score="stability"`` or ``resamples``.
    parameter : str, optional
        The parameter on the x axis. The default is the first that has several numeric values. Runs that differ only in
        their seed are averaged, and each combination of the other parameters gets a line.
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
        If no such parameter was swept.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> runs = fd.sweep(fd.sample("karate"), grid={"resolution": [0.5, 1, 2]}, score="stability")
    >>> fd.plot.sweep(runs, ax=Figure().subplots()).get_legend_handles_labels()[1]
    ['modularity', 'stability', 'best']
    """
    if not isinstance(found, Sweep):
        raise InputError(f"expected the result of fd.sweep, not {found!r:.60}")
    parameter = _select_parameter(found, parameter)
    table = found.to_dict()
    series = _group_runs(found, table, parameter)
    ax = prepare_axes(ax, "", parameter, "score")
    for (name, rows_by_value), color in zip(series.items(), get_community_colors(np.arange(len(series))), strict=True):
        x_values = sorted(rows_by_value)
        for score, line_style in (("modularity", "--."), (STABILITY, "-o")):
            if score in table:
                means = [np.mean([table[score][row] for row in rows_by_value[x]]) for x in x_values]
                label = f"{score}, {name}" if len(series) > 1 else score
                ax.plot(x_values, means, line_style, color=color, label=label)
    values = sorted({value for rows_by_value in series.values() for value in rows_by_value})
    if values and 0 < _MIN_RANGE_FOR_LOG_SCALE * values[0] <= values[-1]:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    best_value = found.best_run.params.get(parameter) if found.best_run else None
    if isinstance(best_value, Real):
        ax.axvline(float(best_value), color=MUTED_COLOR, zorder=0, label="best")
    if len(series) == 1:
        (rows_by_value,) = series.values()
        _add_community_count_axis(ax, rows_by_value, table["communities"])
    for text in ax.legend(frameon=False).get_texts():
        text.set(**get_literal_text_properties([text.get_text()]))
    return ax


def _select_parameter(result: Sweep, parameter: str | None) -> str:
    """Return ``parameter``, or if it is None the first parameter that has several numeric values in ``result``.

    Raise `InputError` if there is none, or if ``parameter`` doesn't have several.
    """
    values_by_name: dict[str, set[Real]] = {}
    for run in result.runs:
        for name, value in run.params.items():
            if isinstance(value, Real):
                values_by_name.setdefault(name, set()).add(value)
    swept_names = [name for name, values in values_by_name.items() if len(values) > 1]
    if not swept_names or parameter not in (None, *swept_names):
        if swept_names:
            advice = f"choose among {format_items(swept_names)}"
        else:
            advice = "pass several values in the grid, as in resolution=0.5,1,2"
        raise InputError(f"the plot needs a parameter that takes several numbers in the sweep; {advice}")
    return parameter or swept_names[0]


def _group_runs(result: Sweep, table: dict[str, Any], parameter: str) -> dict[str, dict[float, list[int]]]:
    """Return the row indices of ``table``, keyed by series label and then by the value of ``parameter``.

    A series label lists a run's method and other parameters. Runs that failed or have no numeric value of ``parameter``
    are omitted.
    """
    series: dict[str, dict[float, list[int]]] = {}
    for row, run in enumerate(result.runs):
        if table["error"][row] is None and isinstance(run.params.get(parameter), Real):
            other_params = [f"{name}={format_label(value)}" for name, value in run.params.items() if name != parameter]
            rows_by_value = series.setdefault(", ".join([run.method, *other_params]), {})
            rows_by_value.setdefault(run.params[parameter], []).append(row)
    return series


def _add_community_count_axis(ax: Axes, rows_by_value: dict[float, list[int]], community_counts: list[int]) -> None:
    """Label the top of ``ax`` with the median of ``community_counts`` at each parameter value."""
    ticks = sorted(rows_by_value)[:: len(rows_by_value) // _MAX_TOP_TICKS + 1]
    medians = [np.median([community_counts[row] for row in rows_by_value[value]]) for value in ticks]
    top_axis = ax.secondary_xaxis("top")
    top_axis.set_xticks(ticks, [f"{median:,.0f}" for median in medians])
    top_axis.set_xlabel("communities", color=FOREGROUND_COLOR)
    top_axis.tick_params(which="minor", length=0)
    top_axis.xaxis.set_minor_formatter(NullFormatter())
