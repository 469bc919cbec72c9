"""The default null model: degree-preserving double-edge swaps within classes of edges.

Each connected node pair is one record with a forward weight and a reverse weight, which is zero unless the pair is
reciprocal. Pairs swap only within a class: the same sign and binary exponent of both weights, and the same bipartite
set of the source. Self-loops are not moved.
"""

from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array, Edges

# Makes the binary exponent of every float64 positive.
_EXPONENT_BIAS = 2000


class Rewiring(fd.Generator):
    """``graph=`` with its edges randomised and its structural constraints preserved: the default null model.

    It preserves each node's degrees, self-loop and number of reciprocal edges, and the two node sets of a bipartite
    graph. Only edges whose weights lie within the same power of two are swapped, so each node approximately keeps its
    weights, and the correlation between weight and degree is preserved.

    >>> g = fd.as_graph([(0, 1), (1, 0), (2, 3), (3, 2), (0, 2)], directed=True)
    >>> fd.generate("rewiring", graph=g).undirected().n_edges
    3

    Maslov and Sneppen (2002), Specificity and stability in topology of protein networks.
    """

    name = "rewiring"
    default_null_for = "graph"
    null_description = "rewirings"
    null_preserves = ("degrees", "signs", "reciprocity", "sides", "strengths")
    uses_sides = True
    inputs: ClassVar = {"graph": "graph"}

    swaps: float = Field(default=10, ge=0, description="The number of swap attempts per edge.")


def run_native(params: Rewiring, context: fd.Context) -> fd.Graph:
    """Return a rewired copy of ``context.data["graph"]``. Weights are permuted within each class of edges."""
    from fiedler_plugins.generators.edge_swaps import EdgeClass, swap_edges

    graph = context.data["graph"]
    bipartite_sets = kit.graphs.two_sides(graph)
    edges = graph.edges()
    pairs, reverse_weights = _merge_reciprocal_edges(graph, edges.where(edges.sources != edges.targets), bipartite_sets)
    pair_count = len(reverse_weights)
    source_sets = np.zeros(pair_count, bool) if bipartite_sets is None else bipartite_sets[pairs.sources]
    class_keys = np.array([_classify_weights(pairs.weights_or_ones()), _classify_weights(reverse_weights), source_sets])

    # Sort the pairs by class, and shuffle the weights within each class.
    pair_order = np.lexsort(class_keys)
    weight_order = np.lexsort([context.rng.random(pair_count), *class_keys])
    pairs = pairs.where(pair_order)._replace(weights=pairs.where(weight_order).weights)
    reverse_weights = reverse_weights[weight_order]
    class_keys = class_keys[:, pair_order]

    class_starts = np.flatnonzero(np.diff(class_keys, prepend=-1).any(axis=0))
    is_asymmetric = graph.directed & (class_keys[0, class_starts] != class_keys[1, class_starts])
    orientation_flags = is_asymmetric | (bipartite_sets is not None)
    spans = pairwise([*class_starts.tolist(), pair_count])
    classes = [
        EdgeClass(start, stop, is_oriented)
        for (start, stop), is_oriented in zip(spans, orientation_flags.tolist(), strict=True)
    ]
    sources, targets, _ = swap_edges(pairs, classes, params.swaps, context)

    forward_edges = Edges(sources, targets, pairs.weights)
    self_loops = edges.where(edges.sources == edges.targets)
    reverse_edges = Edges(targets, sources, reverse_weights if graph.weighted else None).where(reverse_weights != 0)
    rewired = fd.Graph.from_blocks(graph.n_nodes, [forward_edges, self_loops, reverse_edges], directed=graph.directed)
    return rewired.with_node_data(graph.node_data)


def _classify_weights(weights: Array) -> Array:
    """Return 0 for a zero weight, and otherwise a positive code for its binary exponent and sign."""
    return np.where(weights == 0, 0, 2 * (np.frexp(weights)[1] + _EXPONENT_BIAS) + (weights < 0))


def _merge_reciprocal_edges(graph: fd.Graph, edges: Edges, bipartite_sets: Array | None) -> tuple[Edges, Array]:
    """Return each connected pair of ``edges`` once, and the weight of its reverse edge or zero.

    With ``bipartite_sets``, an undirected or reciprocal pair points from the first set to the second. Otherwise a
    reciprocal pair points in the direction of its greater weight.
    """
    sources, targets, weights = edges
    if not graph.directed:
        is_forward = True if bipartite_sets is None else bipartite_sets[targets]
        endpoints = np.where(is_forward, [sources, targets], [targets, sources])
        return Edges(endpoints[0], endpoints[1], weights), np.zeros(len(sources))
    forward_weights = edges.weights_or_ones()
    reverse_weights = graph.adjacency[targets, sources] if len(sources) else np.zeros(0)
    if bipartite_sets is None:
        mask = np.where(forward_weights == reverse_weights, sources < targets, forward_weights > reverse_weights)
    else:
        mask = bipartite_sets[targets]
    mask = mask | (reverse_weights == 0)
    return edges.where(mask), reverse_weights[mask]


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(Rewiring, run_native)]
