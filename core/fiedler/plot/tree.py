"""A hierarchy as a dendrogram, with the modularity of each level."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fiedler.graph.components import find_first_members
from fiedler.plot.style import (
    ACCENT_COLOR,
    FOREGROUND_COLOR,
    draw_placeholder,
    format_label,
    get_community_colors,
    get_literal_text_properties,
    prepare_axes,
)
from fiedler.results.hierarchy import Hierarchy
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError
from fiedler.session import Registry

_MAX_LEAVES = 50
_MAX_LEVELS = 2 * _MAX_LEAVES
_MAX_LEVEL_TICKS = 10


def dendrogram(found: Any, *, ax: Axes | None = None, registry: Registry | None = None) -> Axes:
    """Draw a hierarchy as a dendrogram, with the modularity of each level beside it.

    The tree goes down to 50 branches, or keeps the 50 largest. A leaf of several nodes shows their number in brackets.

    Parameters
    ----------
    found : Hierarchy or Partition
        A hierarchy, which is cut at its highest modularity; or a partition that has one, which is cut at its own level.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is made.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the tree. The modularity is on an inset of them.

    Raises
    ------
    InputError
        If the result has no hierarchy.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> ax = fd.plot.dendrogram(fd.detect(fd.sample("karate"), "girvan_newman"), ax=Figure().subplots())
    >>> ax.child_axes[0].get_title("left")
    'Q = 0.401'
    """
    hierarchy = found.hierarchy if isinstance(found, Partition) else found
    if not isinstance(hierarchy, Hierarchy):
        raise InputError("this result has no hierarchy; girvan_newman's has one, as has leiden's on most graphs")
    ax = prepare_axes(ax, "Dendrogram", ylabel="communities")
    if not hierarchy.graph.n_edges:
        return draw_placeholder(ax, "The graph has no edges to divide it by")
    with registry.activate() if registry else hierarchy.activate_registry():
        partition = found if isinstance(found, Partition) else hierarchy.best()
        community_counts = hierarchy.n_communities
    cut_level = int(np.abs(community_counts - partition.n_communities).argmin())
    n_small_levels = int((community_counts <= _MAX_LEAVES).sum())
    depth = min(max(n_small_levels, cut_level + 2), len(hierarchy))
    levels = np.arange(max(depth - _MAX_LEVELS, 0), depth)

    finest = hierarchy[depth - 1]
    leaves = np.argsort(-finest.sizes, kind="stable")[:_MAX_LEAVES]
    representatives = find_first_members(finest.codes, finest.n_communities)[leaves]
    paths = np.array([hierarchy[int(level)].codes[representatives] for level in levels])
    order = np.lexsort(paths[::-1])
    leaves = leaves[order]
    representatives = representatives[order]
    _draw_branches(ax, paths[:, order], levels, get_community_colors(partition.codes[representatives]), cut_level)
    labels = [
        format_label(node) if size == 1 else f"({size:,})"
        for node, size in zip(hierarchy.nodes[representatives], finest.sizes[leaves], strict=True)
    ]
    ax.set_xticks(range(len(labels)), labels, rotation=90, size=6, **get_literal_text_properties(labels))
    tick_step = -(-len(levels) // _MAX_LEVEL_TICKS)  # Ceiling division.
    ticks = levels[::tick_step]
    ax.set_yticks(ticks, [f"{count:,}" for count in community_counts[ticks]])
    ax.set(xlim=(-1, len(labels)), ylim=(depth - 1, levels[0] - 0.6))
    if len(leaves) < finest.n_communities:
        ax.set_xlabel(f"the {len(leaves)} largest of {finest.n_communities:,} branches")

    inset = ax.inset_axes((1.04, 0, 0.22, 1), sharey=ax)
    inset.plot(hierarchy.modularities[levels], levels, ".-", color=FOREGROUND_COLOR, linewidth=1, markersize=3)
    prepare_axes(inset, f"Q = {partition.modularity:.3f}", "Q").tick_params(labelleft=False)
    for axes, cut_y in ((ax, cut_level - 0.3), (inset, float(cut_level))):
        axes.axhline(cut_y, color=ACCENT_COLOR, linestyle="--", linewidth=0.9)
    return ax


def _draw_branches(ax: Axes, paths: Array, levels: Array, leaf_colors: Array, cut_level: int) -> None:
    """Draw a branch from each community to its parent's level.

    ``paths[i, leaf]`` is the leaf's community at ``levels[i]``. A branch at ``cut_level`` or a finer level has the
    color of its first leaf in ``leaf_colors``, and any other has the foreground color.
    """
    segments = []
    segment_colors = []
    branch_x = np.arange(paths.shape[1], dtype=float)
    for level, communities in zip(levels[::-1], paths[::-1], strict=True):
        for community in np.unique(communities):
            leaves = np.flatnonzero(communities == community)
            left = branch_x[leaves].min()
            right = branch_x[leaves].max()
            middle = (left + right) / 2
            branch_x[leaves] = middle
            segments.append(np.array([[left, level], [right, level]]))
            segments.append(np.array([[middle, level], [middle, level - 1]]))
            color = leaf_colors[leaves[0]] if level >= cut_level else FOREGROUND_COLOR
            segment_colors += [color, color]
    ax.add_collection(LineCollection(segments, colors=segment_colors), autolim=False)
