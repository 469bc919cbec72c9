"""The geometry of a network plot, which both matplotlib and the HTML report draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fiedler.api.registry_resolution import resolve_registry
from fiedler.graph.components import find_first_members, renumber_by_size
from fiedler.graph.csr import Edges
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import match_rows_to_nodes
from fiedler.plot.layout import lay_out_discs, lay_out_members
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition, encode_labels
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.arrays import Array
from fiedler.session import Registry

# A graph that exceeds any of these limits is drawn as a map, with one circle for each community.
MAX_DRAWN_NODES = 1500
MAX_DRAWN_EDGES = 25_000
MAX_DRAWN_COMMUNITIES = 300
_LINKS_PER_DISC = 3
_MIN_RELATIVE_DISC_AREA = 0.004  # On a map, as a fraction of the largest community's area.
_MAX_LABELED_COMMUNITIES = 40


@dataclass(frozen=True)
class Scene:
    """Circles and lines. Each circle is a node, in node order, or a community if ``is_map``."""

    is_map: bool
    positions: Array
    """The (x, y) center of each circle."""
    radii: Array
    communities: Array
    """Each circle's community, as its rank by size, or -1 for none."""
    lines: Edges
    """Pairs of circles, weighted by a relative strength of at most 1."""
    is_bridge: Array
    """Whether each line joins two communities."""
    label_positions: dict[int, tuple[float, float]]
    """The position of each community's label, by rank. It is empty on a map."""
    caption: str

    @property
    def internal_opacity(self) -> float:
        """The opacity of the lines within communities, which decreases with their number."""
        return _compute_opacity(int((~self.is_bridge).sum()))

    @property
    def bridge_opacity(self) -> float:
        """The opacity of the lines between communities, which decreases with their number."""
        return _compute_opacity(4 * int(self.is_bridge.sum()))


def resolve_ranked_communities(
    graph: Any, partition: Any, seed: int, registry: Registry | None = None
) -> tuple[Graph, Array, list[Any]]:
    """Return the `Graph`, each node's community rank by size (0 is the largest), and the community ids by rank.

    ``graph`` is graph-like or a result; a `Subdivision` is replaced by its top level. If ``partition`` is None, use
    that result, or else run the default detector with ``seed``. In a cover, a node has the rank of its largest
    community, or -1 if it is in none.
    """
    registry = resolve_registry(registry, graph, partition)
    if isinstance(graph, Subdivision):
        graph = graph[0]
    if isinstance(graph, Partition | Cover):
        if partition is None:
            partition = graph
        graph = graph.graph
    graph = registry.as_graph(graph)
    if partition is None:
        partition = registry.detect(graph, seed=seed)
    partition = registry.match_node_values(graph, partition, "communities", "the partition")
    if isinstance(partition, Cover):
        ranks = np.full(graph.n_nodes, -1)
        node_indices = graph.nodes.get_positions(partition.nodes, "the cover")
        size_order = np.argsort([-len(members) for members in partition.members], kind="stable")
        for rank in reversed(range(len(size_order))):
            ranks[node_indices[partition.members[size_order[rank]]]] = rank
        return graph, ranks, partition.ids[size_order].tolist()
    labels = partition.labels[match_rows_to_nodes(graph.nodes, partition.nodes, "the partition")]
    ranks = renumber_by_size(encode_labels(labels))
    return graph, ranks, labels[find_first_members(ranks, int(ranks.max(initial=-1)) + 1)].tolist()


def build_scene(graph: Graph, labels: Array, seed: int) -> Scene:
    """Lay out a nonempty ``graph`` by ``labels``, each node's community rank by size or -1, and return the scene.

    It has a circle for each node, or for each community if a ``MAX_DRAWN_*`` limit is exceeded. Edge weights affect
    only the links between communities.
    """
    communities, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    n_discs = min(len(sizes), MAX_DRAWN_COMMUNITIES)
    links = _find_strongest_links(graph.rescaled().edges(), groups, n_discs)
    graph = graph.simple()
    is_large = graph.n_nodes > MAX_DRAWN_NODES or graph.n_edges > MAX_DRAWN_EDGES
    if is_large or n_discs < len(sizes):
        return _build_community_map(communities[:n_discs], sizes, links, seed)
    edges = graph.edges()
    disc_radii = np.sqrt(sizes) * 0.9
    centers = lay_out_discs(disc_radii, links, gap=1.4, seed=seed)
    label_positions = {}
    for disc in np.flatnonzero((communities >= 0) & (sizes > 1))[:_MAX_LABELED_COMMUNITIES]:
        x, y = centers[disc]
        label_positions[int(communities[disc])] = (float(x), float(y + disc_radii[disc] + 0.35))
    degrees = graph.csr.lengths()
    return Scene(
        is_map=False,
        positions=lay_out_members(groups, edges, centers, disc_radii, seed),
        radii=0.28 + 0.24 * np.sqrt(degrees / max(degrees.max(), 1)),
        communities=labels,
        lines=edges._replace(weights=np.ones(len(edges.sources))),
        is_bridge=labels[edges.sources] != labels[edges.targets],
        label_positions=label_positions,
        caption="Each circle is a node, sized by its degree; dashed lines are bridges between communities.",
    )


def _build_community_map(communities: Array, sizes: Array, links: Edges, seed: int) -> Scene:
    """Return a scene with a circle for each of ``communities``, and ``links`` as its lines.

    ``sizes`` has their node counts, followed by those of the communities that are not drawn, which the caption counts.
    """
    n_discs = len(communities)
    radii = np.sqrt(np.maximum(sizes[:n_discs] / sizes.max(), _MIN_RELATIVE_DISC_AREA))
    caption = "Each circle is a community, sized by its nodes; lines are the strongest links between them."
    if n_discs < len(sizes):
        caption += f" The {len(sizes) - n_discs:,} smallest, with {sizes[n_discs:].sum():,} nodes, are left out."
    gap = 0.5 * float(np.average(radii, weights=sizes[:n_discs]))
    return Scene(
        is_map=True,
        positions=lay_out_discs(radii, links, gap, seed),
        radii=radii,
        communities=communities,
        lines=links,
        is_bridge=np.ones(len(links.sources), bool),
        label_positions={},
        caption=caption,
    )


def _find_strongest_links(edges: Edges, groups: Array, shown_count: int) -> Edges:
    """Return an edge from each of the first ``shown_count`` communities to its `_LINKS_PER_DISC` heaviest neighbors.

    ``groups`` has each node's community. A pair's weight is the sum of the absolute weights of its ``edges``. Each pair
    is returned once, with the square root of its weight relative to the maximum.
    """
    source_groups = groups[edges.sources]
    target_groups = groups[edges.targets]
    is_link = (source_groups != target_groups) & (np.maximum(source_groups, target_groups) < shown_count)
    pair_indices = source_groups[is_link] * shown_count + target_groups[is_link]
    weights = np.bincount(pair_indices, np.abs(edges.weights_or_ones()[is_link]), shown_count**2)
    weights = weights.reshape(shown_count, shown_count)
    weights = weights + weights.T
    is_drawn = np.zeros(weights.shape, bool)
    np.put_along_axis(is_drawn, np.argsort(-weights, axis=1, kind="stable")[:, :_LINKS_PER_DISC], True, axis=1)
    sources, targets = np.nonzero(np.triu((is_drawn | is_drawn.T) & (weights > 0)))
    return Edges(sources, targets, np.sqrt(weights[sources, targets] / (weights.max() or 1)))


def _compute_opacity(n_lines: int) -> float:
    """Return an opacity that decreases with ``n_lines``."""
    return float(np.clip(7 / np.sqrt(n_lines + 1), 0.05, 0.7))
