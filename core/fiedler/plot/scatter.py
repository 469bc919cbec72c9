"""A scatter plot of an embedding in two dimensions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fiedler.api.registry_resolution import resolve_registry
from fiedler.plot.scene import resolve_ranked_communities
from fiedler.plot.style import (
    draw_placeholder,
    format_label,
    get_community_colors,
    get_literal_text_properties,
    prepare_axes,
)
from fiedler.results.embedding import Embedding
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError
from fiedler.session import Registry

_MAX_POINTS = 20_000
_MAX_VECTOR_POINTS = 2000  # More points are rasterized.
_MAX_LEGEND_ENTRIES = 12


def embedding(
    found: Embedding, color: Any = None, *, ax: Axes | None = None, seed: int = 0, registry: Registry | None = None
) -> Axes:
    """Draw an embedding's vectors as points in two dimensions.

    Longer vectors are projected on their first two principal components, except that a spectral embedding shows its
    first two eigenvectors. Above 20,000 nodes, a random sample of that many is drawn.

    Parameters
    ----------
    found : Embedding
        A result of `fiedler.embed`.
    color : values by node, optional
        Labels to color by, such as a node attribute's name. The default is the predicted classes, or else the
        communities that the default detector finds.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    seed : int, default 0
        The seed of the sample, and of the detector if one is run.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If ``found`` is not an `Embedding`.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.embedding(fd.embed(fd.sample("karate"), dim=2), "club", ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Mr. Hi', 'Officer']
    """
    if not isinstance(found, Embedding):
        raise InputError(f"expected the result of fd.embed, not {found!r:.60}")
    n_nodes, dim = found.vectors.shape
    uses_pca = dim > 2 and "eigenvalues" not in found.details  # Eigenvectors are ordered, and have equal variance.
    axis_name = "principal component" if uses_pca else "dimension"
    title = f"Embedding, a sample of {_MAX_POINTS:,} nodes" if n_nodes > _MAX_POINTS else "Embedding"
    ylabel = f"{axis_name} 2" if dim > 1 else "community or class"
    ax = prepare_axes(ax, title, f"{axis_name} 1", ylabel)
    if not n_nodes:
        return draw_placeholder(ax, "The graph has no nodes")
    groups, labels = _resolve_color_groups(found, color, seed, resolve_registry(registry, found, color))
    sample = np.random.default_rng(seed).permutation(n_nodes)[:_MAX_POINTS]
    points = found.vectors[sample].astype(float)
    if uses_pca:
        points -= points.mean(axis=0)
        principal_axes = np.linalg.eigh(points.T @ points)[1][:, ::-1]
        points = points @ principal_axes[:, :2]
    marker_size = float(np.clip(8000 / len(sample), 6, 40))
    y = points[:, 1] if dim > 1 else groups[sample]
    is_rasterized = len(sample) > _MAX_VECTOR_POINTS
    ax.scatter(
        points[:, 0],
        y,
        marker_size,
        get_community_colors(groups[sample]),
        linewidths=0,
        alpha=0.85,
        rasterized=is_rasterized,
    )
    if 0 < len(labels) <= _MAX_LEGEND_ENTRIES:
        _add_legend(ax, labels)
    return ax


def _add_legend(ax: Axes, labels: list[str]) -> None:
    """Add a legend with a colored marker for each of ``labels``, which are drawn verbatim."""
    handles = [
        Line2D([], [], marker="o", linestyle="", color=color) for color in get_community_colors(np.arange(len(labels)))
    ]
    legend = ax.legend(handles, ["-"] * len(labels), fontsize=8)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **get_literal_text_properties([label]))


def _resolve_color_groups(result: Embedding, color: Any, seed: int, registry: Registry) -> tuple[Array, list[str]]:
    """Return each node's group, as its rank by size, and each group's legend label.

    If ``color`` is None, the groups are the predicted classes of ``result``, or else detected communities. A label
    starts with "#" unless its id is a string, a predicted class, or a value of a ``color`` that is a string.
    """
    has_named_groups = isinstance(color, str)
    if color is None and result.predictions is not None:
        color = Partition(result.graph, result.predictions, keep_ids=True)
        has_named_groups = True
    _, groups, ids = resolve_ranked_communities(result.graph.positive(), color, seed, registry)
    labels = []
    for group_id in ids:
        prefix = "" if has_named_groups or isinstance(group_id, str) else "#"
        labels.append(prefix + format_label(group_id))
    return groups, labels
