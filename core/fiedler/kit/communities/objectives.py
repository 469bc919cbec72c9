"""The base level for each objective: the edge weight inside communities, minus what a null model expects there.

The resolution and the normalization are folded into the node weights, so one set of kernels serves all objectives.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fiedler.graph.bipartite_detection import required_sides
from fiedler.graph.components import connected_pieces
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layering
from fiedler.kit.communities.levels import Level
from fiedler.kit.communities.node_weights import AnyNodeWeights, LayeredNodeWeights, NodeWeights
from fiedler.measures.modularity import split_edges_by_sign
from fiedler.runtime.arrays import Array, make_read_only

# The weights of an unweighted graph. Coarser levels inherit this dtype, which needs half the memory of float64.
_EMPTY_INTEGER_WEIGHTS = make_read_only(np.empty(0, np.int32))
# Negative weights are multiplied by this, so that no sum of weights is zero, which a tally reads as "not touched".
_NEGATIVE_WEIGHT_FACTOR = 1 + 2**-31 * 5**0.5
_MAX_CPM_RESOLUTION = 1e100


class _NullModelTerm(NamedTuple):
    """The null model of the nodes ``node_indices`` (None for all). ``sign`` is -1 for that of the negative edges."""

    node_indices: Array | None
    weights: NodeWeights
    sign: int


def build_base_level(
    graph: Graph, objective: str, resolution: float, *, per_component: bool = False, layers: Layering | None = None
) -> Level:
    """Return the finest level of ``graph`` for the ``objective`` ``modularity``, ``cpm`` or ``barber``.

    Each edge sign in each of the ``layers`` has a separate null model. Nodes only ever join their neighbours, so node
    weights normalized ``per_component`` treat each connected component as a separate graph.
    """
    scaled_graph = graph.rescaled()
    side_mask = required_sides(graph) if objective == "barber" else None
    components = connected_pieces(graph.csr, undirected=not graph.directed) if per_component else None
    weight_scale = _get_weight_scale(graph, scaled_graph)
    layer_graphs = [(graph, None)] if layers is None else zip(layers.graphs, layers.positions, strict=True)
    terms: list[_NullModelTerm] = []
    for layer, node_indices in layer_graphs:
        if objective == "cpm":
            pair_weight = min(resolution * weight_scale, _MAX_CPM_RESOLUTION)
            if graph.directed:
                pair_weight *= 2
            node_weights = NodeWeights(np.full(layer.n_nodes, np.sqrt(pair_weight)), np.zeros(0))
            terms.append(_NullModelTerm(node_indices, node_weights, 1))
        else:
            layer_sides = _select_nodes(side_mask, node_indices)
            layer_components = _select_nodes(components, node_indices)
            terms += _iterate_degree_terms(layer, node_indices, resolution, weight_scale, layer_sides, layer_components)
    csr = scaled_graph.symmetrized().csr
    weights = csr.weights
    if graph.signed:
        weights = make_read_only(np.where(weights < 0, weights * _NEGATIVE_WEIGHT_FACTOR, weights))
    csr = csr._replace(weights=weights if len(weights) else _EMPTY_INTEGER_WEIGHTS)
    return Level(csr, _combine_terms(terms, graph.n_nodes), is_signed=graph.signed)


def _select_nodes(values: Array | None, node_indices: Array | None) -> Array | None:
    """Return ``values[node_indices]``, or ``values`` unchanged if either argument is None."""
    return values if values is None or node_indices is None else values[node_indices]


def _get_weight_scale(graph: Graph, scaled_graph: Graph) -> float:
    """Return the factor by which the weights of ``graph`` were multiplied to give ``scaled_graph``."""
    if scaled_graph is graph:
        return 1.0
    return float(np.abs(scaled_graph.csr.weights).max() / np.abs(graph.csr.weights).max())


def _iterate_degree_terms(
    graph: Graph,
    node_indices: Array | None,
    resolution: float,
    weight_scale: float,
    side_mask: Array | None,
    components: Array | None,
) -> Iterator[_NullModelTerm]:
    """Yield the configuration null model of each edge sign of ``graph``, whose nodes are ``node_indices``.

    The expected weights are multiplied by ``resolution`` and ``weight_scale``. With ``side_mask``, every edge is
    treated as directed from a False node to a True node. With ``components``, each component is normalized separately.
    """
    for sign, subgraph in split_edges_by_sign(graph):
        scaled_subgraph = subgraph.rescaled()
        outgoing, incoming = scaled_subgraph.strengths
        if side_mask is not None:
            degrees = outgoing + incoming if graph.directed else outgoing
            outgoing = degrees * ~side_mask
            incoming = degrees * side_mask
        total = outgoing.sum() if components is None else np.bincount(components, outgoing).take(components)
        relative_scale = weight_scale / _get_weight_scale(subgraph, scaled_subgraph)
        scale = np.sqrt(resolution * relative_scale / np.where(total, total, 1))
        has_incoming = graph.directed or side_mask is not None
        node_weights = NodeWeights(outgoing * scale, incoming * scale if has_incoming else np.zeros(0))
        yield _NullModelTerm(node_indices, node_weights, sign)


def _combine_terms(terms: list[_NullModelTerm], n_nodes: int) -> AnyNodeWeights:
    """Return node weights for the signed sum of ``terms``. They are layered unless one product can express it."""
    first_term = terms[0]
    if first_term.node_indices is None:
        if len(terms) == 1 and first_term.sign > 0:
            return first_term.weights
        if len(terms) == 2 and not len(first_term.weights.incoming):
            positive, negative = (term.weights.outgoing for term in terms)
            return NodeWeights(positive + negative, (positive - negative) / 2)  # A difference of squares is a product.
    keys = []
    outgoing = []
    incoming = []
    for layer, (node_indices, weights, sign) in enumerate(terms):
        term_incoming = weights.incoming if len(weights.incoming) else weights.outgoing / 2
        nonzero_indices = np.flatnonzero(weights.outgoing + term_incoming)
        nodes = nonzero_indices if node_indices is None else node_indices[nonzero_indices]
        keys.append(nodes * len(terms) + layer)
        outgoing.append(weights.outgoing[nonzero_indices])
        incoming.append(sign * term_incoming[nonzero_indices])
    return LayeredNodeWeights.from_keys(
        np.concatenate(keys), np.concatenate(outgoing), np.concatenate(incoming), n_nodes, len(terms)
    )
