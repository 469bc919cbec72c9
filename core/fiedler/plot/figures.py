"""Rendering of complete figures to files, without pyplot, so that no window opens and no global state remains."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from fiedler.analysis.batch.benchmark import Benchmark
from fiedler.analysis.batch.sweep import Sweep
from fiedler.graph.graph import Graph
from fiedler.plot import degrees, dendrogram, embedding, network, spectrum, sweep, timeline, training
from fiedler.plot.benchmarks import benchmark, list_panel_datasets
from fiedler.results.embedding import Embedding
from fiedler.results.layered import LayeredPartition
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.atomic_write import open_atomic_writer

_METADATA_WITHOUT_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_RC_PARAMS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fiedler",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
_DOTS_PER_INCH = 150
_render_lock = threading.Lock()
"""matplotlib's settings are global, and it is not thread-safe."""


def render_figure(
    panels: Sequence[Callable[..., object]], format: str, panel_size: tuple[float, float] = (7.5, 6)
) -> bytes:
    """Draw ``panels`` side by side, and return the bytes of the figure in ``format``: "svg", "pdf" or "png".

    Each panel is called with the keyword ``ax``. ``panel_size`` is its width and height in inches. In SVG, text is
    stored as text.
    """
    panel_width, panel_height = panel_size
    buffer = io.BytesIO()
    with _render_lock, matplotlib.rc_context(_RC_PARAMS), warnings.catch_warnings():
        if format == "svg":  # The viewer's fonts draw the text.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((panel_width * len(panels), panel_height), dpi=_DOTS_PER_INCH)
        for draw_panel, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            draw_panel(ax=ax)
        ConstrainedLayoutEngine().execute(figure)  # A figure with an attached layout engine would be drawn twice.
        figure.savefig(buffer, format=format, dpi="figure", metadata=_METADATA_WITHOUT_DATE[format])
    return buffer.getvalue()


def save_figure(result: Any, path: str, seed: int) -> None:
    """Plot ``result``, which may also be a graph, to ``path`` in the format of its extension."""
    data = render_figure(select_panels(result, seed), Path(path).suffix.lower()[1:])
    with open_atomic_writer(path) as stream:
        stream.write(data)


def select_panels(result: Any, seed: int) -> Sequence[Callable[..., object]]:
    """Return the plot functions that apply to ``result``, which may also be a graph, with it bound as the argument."""
    panels: list[Callable[..., object]]
    if isinstance(result, Graph):
        return [partial(degrees, result)]
    if isinstance(result, Benchmark):
        return [partial(benchmark, result, dataset) for dataset in list_panel_datasets(result)]
    if isinstance(result, Sweep):
        return [partial(sweep, result)]
    if isinstance(result, Embedding):
        panels = [partial(embedding, result, seed=seed)]
        if "loss" in result.details:
            panels.append(partial(training, result))
        return panels
    if isinstance(result, LayeredPartition):
        return [partial(timeline, result)]
    if isinstance(result, Subdivision):
        result = result[0]
    panels = [partial(network, result, seed=seed)]
    if "eigenvalues" in result.details:
        panels.append(partial(spectrum, result))
    if isinstance(result, Partition) and result.is_hierarchy_level:
        panels.append(partial(dendrogram, result))
    return panels
