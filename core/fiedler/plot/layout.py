"""A two-level graph layout: a disc for each community, and then the positions of its members inside the disc.

Both levels start from a force-directed layout. The discs are then packed without overlap, and the members are spread
evenly over their disc. Positions are arrays with an (x, y) row for each item.
"""

import numpy as np

from fiedler.backends.igraph import igraph_seeded
from fiedler.graph.components import members_of
from fiedler.graph.csr import Edges
from fiedler.runtime.arrays import Array
from fiedler.runtime.settings import checkpoint

_MIN_PACKING_ITERATIONS = 240
_MAX_PACKING_ITERATIONS = 8 * _MIN_PACKING_ITERATIONS
# The first iterations scale the layout by these (x, y) factors, which compacts it and makes it wider than tall.
_CONTRACTION_ITERATIONS = 0.6 * _MIN_PACKING_ITERATIONS
_CONTRACTION_FACTORS = (0.99, 0.98)
# Iterations beyond the minimum also expand the layout, because repulsion alone separates a dense cluster slowly.
_EXPANSION_FACTOR = 1.003
_JITTER_RADIUS = 1e-3
_DISC_MARGIN = 0.5
_MAX_NODES_FOR_KAMADA_KAWAI = 300
_FRUCHTERMAN_REINGOLD_ITERATIONS = 300
_MIN_POINTS_TO_SPREAD = 8


def lay_out_discs(radii: Array, links: Edges, gap: float, seed: int) -> Array:
    """Return (x, y) centers for discs of ``radii``, about ``gap`` apart, with the pairs in ``links`` close together.

    Discs may still overlap if `_MAX_PACKING_ITERATIONS` iterations don't separate them.
    """
    from fiedler.plot.layout_kernels import compute_repulsion

    centers: Array = _normalize_points(_run_force_layout(len(radii), links, seed)) * np.sqrt((radii**2).sum()) * 1.5
    angles = np.arange(len(radii))
    centers += _JITTER_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])
    displacements = np.empty_like(centers)
    for iteration in range(_MAX_PACKING_ITERATIONS):
        max_overlap = compute_repulsion(centers, radii, gap, displacements)
        if max_overlap < gap / 2 and iteration >= _MIN_PACKING_ITERATIONS:
            break
        centers += displacements
        if iteration < _CONTRACTION_ITERATIONS:
            centers *= _CONTRACTION_FACTORS
        elif iteration >= _MIN_PACKING_ITERATIONS:
            centers *= _EXPANSION_FACTOR
        checkpoint()
    return centers


def lay_out_members(labels: Array, edges: Edges, centers: Array, radii: Array, seed: int) -> Array:
    """Return each node's (x, y) position in its community's disc. ``labels`` index ``centers`` and ``radii``.

    Each disc is rotated or reflected (orthogonal Procrustes) so that its ``edges`` to other communities start on the
    nearer side.
    """
    positions = np.zeros((len(labels), 2))
    local_indices = np.zeros(len(labels), int)
    tails = np.append(edges.sources, edges.targets)
    heads = np.append(edges.targets, edges.sources)
    for community, members in enumerate(members_of(labels)):
        local_indices[members] = np.arange(len(members))
        internal_edges = edges.where((labels[edges.sources] == community) & (labels[edges.targets] == community))
        points = _run_force_layout(len(members), internal_edges.renumbered(local_indices), seed)
        points = _spread_evenly(_normalize_points(points))
        is_outgoing = (labels[tails] == community) & (labels[heads] != community)
        directions = centers[labels[heads[is_outgoing]]] - centers[community]
        left, _, right = np.linalg.svd(points[local_indices[tails[is_outgoing]]].T @ directions)
        positions[members] = centers[community] + points @ left @ right * (radii[community] - _DISC_MARGIN)
        checkpoint()
    return positions


def _run_force_layout(n_nodes: int, edges: Edges, seed: int) -> Array:
    """Return igraph's Kamada-Kawai layout for a small unweighted graph, or else its Fruchterman-Reingold layout."""
    import igraph

    graph = igraph.Graph(n_nodes, np.column_stack(edges[:2]).tolist())
    with igraph_seeded(np.random.default_rng(seed)):
        if edges.weights is None and 1 < n_nodes <= _MAX_NODES_FOR_KAMADA_KAWAI:
            return np.array(graph.layout_kamada_kawai().coords)
        weights = None if edges.weights is None or not len(edges.weights) else edges.weights.tolist()
        layout = graph.layout_fruchterman_reingold(weights=weights, grid=False, niter=_FRUCHTERMAN_REINGOLD_ITERATIONS)
        return np.array(layout.coords)


def _normalize_points(points: Array) -> Array:
    """Center ``points``, scale them into the unit circle, and make their principal axis horizontal."""
    points = points - points.mean(axis=0)
    principal_axes = np.linalg.eigh(points.T @ points)[1][:, ::-1]
    max_radius = max(np.hypot(*points.T).max(), 1e-9)
    normalized: Array = points @ principal_axes / max_radius
    return normalized


def _spread_evenly(points: Array) -> Array:
    """Return ``points`` of the unit disc, each moved 80% of the way to a distinct point of a golden-angle spiral.

    The assignment minimizes the sum of squared distances. Fewer than `_MIN_POINTS_TO_SPREAD` points are returned
    unchanged.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    if len(points) < _MIN_POINTS_TO_SPREAD:
        return points
    indices = np.arange(len(points))
    spiral = np.sqrt((indices + 0.5) / len(points)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * indices)  # Golden angle.
    slots = np.column_stack([spiral.real, spiral.imag])
    assigned_slots: Array = slots[linear_sum_assignment(cdist(points, slots, "sqeuclidean"))[1]]
    return 0.8 * assigned_slots + 0.2 * points
