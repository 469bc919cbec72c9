"""An alluvial diagram of communities across layers or snapshots."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from fiedler.api.registry_resolution import resolve_registry
from fiedler.graph.factorize import factorize
from fiedler.graph.node_matching import find_shared_nodes
from fiedler.measures.agreement.contingency import count_label_overlaps
from fiedler.plot.style import (
    choose_text_color,
    draw_placeholder,
    format_label,
    get_community_colors,
    get_literal_text_properties,
    prepare_axes,
)
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array, find_top_indices
from fiedler.runtime.errors import InputError
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry

_BAR_HALF_WIDTH = 0.12  # As a fraction of the distance between layers.
_BAR_GAP = 0.015  # As a fraction of the largest layer's node count.
_MAX_TICKS = 12
_MAX_HORIZONTAL_TICKS = 5  # More tick labels are rotated.
_POINTS_PER_CURVE = 12


def timeline(found: Any, *, most: int = 12, ax: Axes | None = None, registry: Registry | None = None) -> Axes:
    """Draw communities growing, merging and splitting from one layer to the next.

    Each community is a bar whose height is its size. A band between two bars shows the nodes that they share.

    Parameters
    ----------
    found : LayeredPartition, or a list or dict of Partition
        A result of `fiedler.detect` with ``coupling``, or a series whose ids `fiedler.update` or `fiedler.track` kept.
    most : int, default 12
        The number of largest communities to draw separately. The others are merged into one gray bar.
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
        If ``found`` is not a partition for each layer.

    Examples
    --------
    >>> import fiedler as fd
    >>> from matplotlib.figure import Figure
    >>> layers = fd.Layers({"may": [("a", "b"), ("x", "y")], "june": [("a", "b"), ("b", "c")]})
    >>> ax = fd.plot.timeline(fd.detect(layers, coupling=1), ax=Figure().subplots())
    >>> [tick.get_text() for tick in ax.get_xticklabels()]
    ['may', 'june']
    """
    partition_by_layer = _get_partitions_by_layer(found)
    partitions = list(partition_by_layer.values())
    max_community_count = validate_integer("most", most, 1)
    ax = prepare_axes(ax, "Communities from layer to layer", ylabel="nodes")
    with resolve_registry(registry, found, *partitions).activate():
        ids, node_ranks = _rank_communities(partitions, max_community_count)
    if not ids:
        return draw_placeholder(ax, "No layer has a node")
    # These arrays have a row for each layer and a column for each rank. The last column is all other communities.
    sizes = np.array([np.bincount(ranks, minlength=len(ids) + 1) for ranks in node_ranks])
    padded_heights = sizes + _BAR_GAP * sizes.sum(1).max() * (sizes > 0)
    bottoms = padded_heights.cumsum(1) - padded_heights
    colors = get_community_colors(np.append(np.arange(len(ids)), -1))
    for layer, (before, after) in enumerate(pairwise(partitions)):
        before_indices, after_indices = find_shared_nodes(before.nodes, after.nodes)
        sources, targets, counts = count_label_overlaps(
            node_ranks[layer][before_indices], node_ranks[layer + 1][after_indices]
        )
        ax.add_collection(_create_bands(layer, sources, targets, counts, bottoms, colors))
    ax.add_collection(_create_bars(sizes, bottoms, colors))
    _label_bars(ax, ids, sizes, bottoms, colors)
    _label_layers(ax, list(partition_by_layer))
    ax.set(xlim=(-0.3, len(partitions) - 0.7), ylim=(0, padded_heights.sum(1).max()))
    if sizes[:, -1].any():
        ax.set_xlabel(f"the {len(ids)} largest communities, and the rest in grey")
    return ax


def _get_partitions_by_layer(series: Any) -> dict[Any, Partition]:
    """Return ``series`` as a dict, keyed by index if it is a sequence.

    Raise `InputError` unless it is a nonempty mapping or sequence of partitions.
    """
    partitions = {}
    if isinstance(series, Mapping):
        partitions = dict(series.items())
    elif isinstance(series, Sequence):
        partitions = dict(enumerate(series))
    if not partitions or not all(isinstance(partition, Partition) for partition in partitions.values()):
        raise InputError(
            "a timeline needs a partition for each layer: detect with coupling=, or pass a list of results"
        )
    return partitions


def _rank_communities(partitions: list[Partition], max_count: int) -> tuple[list[Any], list[Array]]:
    """Return the ids of the ``max_count`` largest communities, and each node's community rank in each partition.

    Sizes are summed over ``partitions``, and rank 0 is the largest. All other communities share the next rank.
    """
    ids, codes_by_layer = factorize([partition.labels for partition in partitions])
    largest = find_top_indices(np.bincount(np.concatenate(codes_by_layer), minlength=len(ids)), max_count)
    ranks = np.full(len(ids), len(largest))
    ranks[largest] = np.arange(len(largest))
    return ids[largest], [ranks[codes] for codes in codes_by_layer]


def _create_bars(sizes: Array, bottoms: Array, colors: Array) -> PolyCollection:
    """Return a rectangle for each nonzero ``sizes[layer, rank]``, of that height, above ``bottoms[layer, rank]``."""
    layers, ranks = sizes.nonzero()
    corner_x = layers[:, None] + _BAR_HALF_WIDTH * np.array([-1, 1, 1, -1])
    corner_y = bottoms[layers, ranks, None] + sizes[layers, ranks, None] * np.array([0, 0, 1, 1])
    return PolyCollection(list(np.stack([corner_x, corner_y], 2)), facecolors=colors[ranks], linewidths=0)


def _create_bands(
    layer: int, sources: Array, targets: Array, counts: Array, bottoms: Array, colors: Array
) -> PolyCollection:
    """Return bands of thickness ``counts`` from the bars ``sources`` in ``layer`` to ``targets`` in the next layer."""
    left_y = _stack_bands(sources, targets, counts, bottoms[layer])[:, None]
    right_y = _stack_bands(targets, sources, counts, bottoms[layer + 1])[:, None]
    steps = np.linspace(0, 1, _POINTS_PER_CURVE)
    x = layer + _BAR_HALF_WIDTH + steps * (1 - 2 * _BAR_HALF_WIDTH)
    lower_y = left_y + (right_y - left_y) * steps**2 * (3 - 2 * steps)  # Smoothstep interpolation.
    outline_y = np.hstack([lower_y, (lower_y + counts[:, None])[:, ::-1]])
    polygons = np.stack(np.broadcast_arrays(np.append(x, x[::-1]), outline_y), 2)
    return PolyCollection(list(polygons), facecolors=colors[sources], alpha=0.45, linewidths=0)


def _stack_bands(bars: Array, opposite_bars: Array, counts: Array, bar_bottoms: Array) -> Array:
    """Return the y coordinate of each band's lower edge at its bar in ``bars``.

    ``counts`` are the bands' thicknesses. The bands of a bar are stacked from its value in ``bar_bottoms``, in the
    order of ``opposite_bars``, the bars at their other ends, which reduces crossings.
    """
    order = np.lexsort((opposite_bars, bars))
    sorted_bars = bars[order]
    offsets = counts[order].cumsum() - counts[order]
    band_bottoms = np.empty(len(counts))
    band_bottoms[order] = bar_bottoms[sorted_bars] + offsets - offsets[np.searchsorted(sorted_bars, sorted_bars)]
    return band_bottoms


def _label_bars(ax: Axes, ids: list[Any], sizes: Array, bottoms: Array, colors: Array) -> None:
    """Write each of ``ids`` on its community's tallest bar."""
    labels = [format_label(community_id) for community_id in ids]
    style = {"size": 7, "ha": "center", "va": "center", **get_literal_text_properties(labels)}
    for rank, (label, layer) in enumerate(zip(labels, sizes.argmax(0).tolist(), strict=False)):
        box = {"facecolor": colors[rank], "linewidth": 0, "pad": 1}
        center_y = bottoms[layer, rank] + sizes[layer, rank] / 2
        ax.text(layer, center_y, label, color=choose_text_color(colors[rank]), bbox=box, **style)


def _label_layers(ax: Axes, layer_names: list[Any]) -> None:
    """Label the x axis with evenly spaced ``layer_names``, which are rotated if there are many."""
    step = -(-len(layer_names) // _MAX_TICKS)  # Ceiling division.
    labels = [format_label(name) for name in layer_names[::step]]
    is_rotated = len(labels) > _MAX_HORIZONTAL_TICKS
    ax.set_xticks(
        range(0, len(layer_names), step),
        labels,
        rotation=45 if is_rotated else 0,
        ha="right" if is_rotated else "center",
        **get_literal_text_properties(labels),
    )
