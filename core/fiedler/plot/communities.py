"""A network and its adjacency matrix, arranged by community."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from fiedler.api.registry_resolution import resolve_registry
from fiedler.plot.scene import Scene, build_scene, resolve_ranked_communities
from fiedler.plot.style import (
    FOREGROUND_COLOR,
    choose_text_color,
    draw_placeholder,
    format_label,
    get_community_colors,
    get_literal_text_properties,
    prepare_axes,
)
from fiedler.runtime.errors import format_count
from fiedler.session import Registry

_MAX_LABELED_NODES = 80
_MAX_INNER_LABEL_LENGTH = 2  # Longer node labels go below their circles.
_CHARACTERS_PER_AXES_WIDTH = 115
_CAPTION_WIDTH = 95  # In characters.
# On a community map, a circle is labeled if its radius exceeds this fraction of the plot's extent.
_MIN_LABELED_RADIUS_FRACTION = 0.017
_MAX_MATRIX_SIZE = 300  # In cells per side.
# A community is outlined on the matrix if its size times this factor is at least the node count.
_OUTLINE_SIZE_FACTOR = 150


def network(
    graph: Any, partition: Any = None, *, ax: Axes | None = None, seed: int = 0, registry: Registry | None = None
) -> Axes:
    """Draw a network colored by community, with the edges between communities dashed.

    Above 1,500 nodes, 25,000 edges or 300 communities, it draws a map with a circle for each of the 300 largest
    communities. Direction and weights are not drawn.

    Parameters
    ----------
    graph : Partition, Cover or graph-like
        A result, which is drawn on its own graph, or anything that `fiedler.as_graph` takes.
    partition : Partition, Cover or values by node, optional
        The communities to show. The default is those of the result, or else those from the default detector. A node
        that is in several has the color of the largest.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    seed : int, default 0
        The seed of the layout, and of the detector if one is run.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the partition lacks a node of the graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.network(fd.detect(fd.sample("karate")), ax=Figure().subplots())
    >>> ax.get_title("left")
    '4 communities among 34 nodes'
    """
    resolved_graph, labels, ids = resolve_ranked_communities(graph, partition, seed, registry)
    n_nodes = resolved_graph.n_nodes
    community_count = format_count(int(labels.max(initial=-1)) + 1, "community", "communities")
    ax = prepare_axes(ax, f"{community_count} among {format_count(n_nodes, 'node')}")
    if not n_nodes:
        return draw_placeholder(ax, "The graph has no nodes")
    with resolve_registry(registry, graph, partition).activate():
        scene = build_scene(resolved_graph, labels, seed)
    _draw_scene(ax, scene, list(map(format_label, ids)))
    if not scene.is_map and n_nodes <= _MAX_LABELED_NODES:
        _label_nodes(ax, scene, [format_label(node) for node in resolved_graph.nodes])
    ax.set(aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    ax.set_xlabel(textwrap.fill(scene.caption, _CAPTION_WIDTH), size=8, color="#555555")
    return ax


def _label_nodes(ax: Axes, scene: Scene, labels: list[str]) -> None:
    """Draw ``labels`` inside the circles of ``scene`` if all have at most `_MAX_INNER_LABEL_LENGTH` characters.

    Otherwise draw all of them below the circles, by descending radius, skipping any that would overlap an earlier one.
    """
    style = {"ha": "center", "size": 7, **get_literal_text_properties(labels)}
    if max(map(len, labels)) <= _MAX_INNER_LABEL_LENGTH:
        for label, (x, y), color in zip(labels, scene.positions, get_community_colors(scene.communities), strict=True):
            ax.text(x, y, label, va="center_baseline", color=choose_text_color(color), in_layout=False, **style)
        return
    style["bbox"] = {"boxstyle": "round,pad=0.08", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    axes_width = max(np.ptp(ax.get_xlim()), 1.3 * np.ptp(ax.get_ylim()))
    character_width = axes_width / _CHARACTERS_PER_AXES_WIDTH  # Approximate, in data units.
    drawn_labels: list[tuple[float, float, float]] = []
    for node in np.argsort(-scene.radii, kind="stable"):
        x = scene.positions[node, 0]
        y = scene.positions[node, 1] - scene.radii[node]
        half_width = character_width * len(labels[node]) / 2
        is_clear = all(
            abs(x - other_x) > half_width + other_half_width or abs(y - other_y) > 2 * character_width
            for other_x, other_y, other_half_width in drawn_labels
        )
        if is_clear:
            drawn_labels.append((x, y, half_width))
            ax.text(x, y, labels[node], va="top", color=FOREGROUND_COLOR, **style)


def _draw_scene(ax: Axes, scene: Scene, community_labels: list[str]) -> None:
    """Draw the lines, the circles and the ``community_labels`` of ``scene``, and set the limits of ``ax``."""
    colors = get_community_colors(scene.communities)
    sources, targets, strengths = scene.lines
    assert strengths is not None
    segments = np.stack([scene.positions[sources], scene.positions[targets]], axis=1)
    is_internal = ~scene.is_bridge
    internal_lines = LineCollection(
        list(segments[is_internal]), colors=colors[sources[is_internal]], linewidths=0.8, zorder=1
    )
    internal_lines.set_alpha(scene.internal_opacity)
    bridge_lines = LineCollection(list(segments[scene.is_bridge]), colors=FOREGROUND_COLOR, zorder=0)
    if scene.is_map:
        bridge_lines.set(linewidth=0.3 + 3 * strengths, alpha=0.3)
    else:
        bridge_lines.set(linewidth=0.6, linestyle=(0, (4, 3)), alpha=scene.bridge_opacity)
    diameters = 2 * scene.radii
    circles = EllipseCollection(
        diameters, diameters, 0, units="xy", offsets=scene.positions, offset_transform=ax.transData, zorder=2
    )
    circles.set(facecolor=colors, edgecolor="white", linewidth=0.4)
    for collection in (bridge_lines, internal_lines, circles):
        ax.add_collection(collection, autolim=False)

    margin = 0.1 if scene.is_map else 1.0
    padded_radii = scene.radii[:, None] + margin
    lower_corner = (scene.positions - padded_radii).min(axis=0)
    upper_corner = (scene.positions + padded_radii).max(axis=0)
    ax.set(xlim=(lower_corner[0], upper_corner[0]), ylim=(lower_corner[1], upper_corner[1]))

    style = {"ha": "center", "va": "center", **get_literal_text_properties(community_labels)}
    for rank, (x, y) in scene.label_positions.items():
        ax.text(x, y, f"#{community_labels[rank]}", size=8, weight="bold", color=FOREGROUND_COLOR, **style)
    if scene.is_map:
        min_radius = _MIN_LABELED_RADIUS_FRACTION * (upper_corner - lower_corner).max()
        for circle in np.flatnonzero((scene.radii > min_radius) & (scene.communities >= 0)):
            x, y = scene.positions[circle]
            label = community_labels[scene.communities[circle]]
            ax.text(x, y, label, size=7, color=choose_text_color(colors[circle]), in_layout=False, **style)


def adjacency(
    graph: Any, partition: Any = None, *, ax: Axes | None = None, seed: int = 0, registry: Registry | None = None
) -> Axes:
    """Draw the adjacency matrix, ordered by community.

    Weights, direction and self-loops are ignored. Above 300 nodes, a cell counts the edges between several nodes.

    Parameters
    ----------
    graph : Partition, Cover or graph-like
        A result, which is drawn on its own graph, or anything that `fiedler.as_graph` takes.
    partition : Partition, Cover or values by node, optional
        The communities to show. The default is those of the result, or else those from the default detector. A node
        that is in several has the color of the largest.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    seed : int, default 0
        The seed of the detector, if one is run.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the partition lacks a node of the graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.adjacency(fd.sample("karate"), "club", ax=Figure().subplots())
    >>> [int(square.get_width()) for square in ax.patches]  # a square for each faction
    [17, 17]
    """
    graph, labels, _ = resolve_ranked_communities(graph, partition, seed, registry)
    graph = graph.simple()
    ax = prepare_axes(ax, "Adjacency matrix, ordered by community", "nodes")
    if not graph.n_edges:
        return draw_placeholder(ax, "The graph has no edges")
    n_nodes = graph.n_nodes
    n_bins = min(n_nodes, _MAX_MATRIX_SIZE)
    order = np.lexsort((-graph.csr.lengths().astype(int), labels, labels < 0))
    node_bins = np.argsort(order) * n_bins // n_nodes
    sources, targets, _ = graph.edges()
    counts = np.bincount(node_bins[sources] * n_bins + node_bins[targets], minlength=n_bins * n_bins)
    counts = counts.reshape(n_bins, n_bins)
    counts = np.ma.masked_equal(counts + counts.T, 0)
    norm = LogNorm(0.15, max(float(np.quantile(counts.compressed(), 0.99)), 1))
    extent = (0, n_nodes, n_nodes, 0)
    ax.imshow(counts, "Greys", norm, extent=extent, interpolation="nearest", interpolation_stage="rgba")
    sizes = np.bincount(labels[labels >= 0])
    for start, size, color in zip(
        sizes.cumsum() - sizes, sizes, get_community_colors(np.arange(len(sizes))), strict=True
    ):
        if size * _OUTLINE_SIZE_FACTOR >= n_nodes:
            ax.add_patch(Rectangle((start, start), size, size, facecolor=(*color, 0.2), edgecolor=color))
    ax.locator_params(nbins=4, integer=True)
    ax.spines[:].set_visible(True)
    return ax
