"""Modularity: the fraction of the edge weight inside communities, minus the fraction expected from the degrees."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from fiedler.graph.csr import to_index_array
from fiedler.graph.csr_ops import filter_entries
from fiedler.graph.graph import Graph, replace_graph_fields
from fiedler.graph.layers import Layering
from fiedler.graph.validation import validate_node_array
from fiedler.runtime.arrays import Array, make_read_only
from fiedler.runtime.threads import balanced_spans, parallel_map

_ENTRIES_PER_TASK = 1 << 19


def split_edges_by_sign(graph: Graph) -> list[tuple[int, Graph]]:
    """Return ``(sign, subgraph)`` for the positive edges and, if ``graph`` is signed, for the negated negative ones."""
    if not graph.signed:
        return [(1, graph)]
    subgraphs = []
    for sign in (1, -1):
        csr = graph.csr._replace(weights=make_read_only(sign * graph.csr.weights))
        subgraphs.append((sign, replace_graph_fields(graph, csr=filter_entries(csr, csr.weights > 0), edge_table=None)))
    return subgraphs


def _combine_modularities(terms: Iterable[tuple[float, Any]]) -> Any:
    """Return ``sum(weight * Q) / sum(abs(weight))`` over the ``(weight, Q)`` pairs in ``terms``.

    A term of zero weight is skipped, because its Q is undefined. The result is NaN if every weight is zero.
    """
    nonzero_terms = [(weight, modularity) for weight, modularity in terms if weight]
    if not nonzero_terms:
        return float("nan")
    total_weight = sum(abs(weight) for weight, _ in nonzero_terms)
    return sum(weight / total_weight * modularity for weight, modularity in nonzero_terms)


def _compute_multilayer_modularity(
    layers: Layering, labels: Array, score_layer: Callable[[Graph, Array], float]
) -> float:
    """Return the weighted mean of ``score_layer`` on each layer and the fraction of interlayer links in a community.

    Mucha and others (2010), Community structure in time-dependent, multiscale, and multiplex networks.
    """
    terms = []
    for graph, node_indices in zip(layers.graphs, layers.positions, strict=True):
        layer_labels = np.unique(labels[node_indices], return_inverse=True)[1]
        for sign, subgraph in split_edges_by_sign(graph):
            terms.append((sign * subgraph.strengths[0].sum(), score_layer(subgraph, layer_labels)))
    links = layers.links
    if links and len(links.sources):
        link_weight = links.weights_or_ones().sum() * (1 if layers.graphs[0].directed else 2)
        terms.append((link_weight, np.mean(labels[links.sources] == labels[links.targets])))
    return float(_combine_modularities(terms))


def modularity_of(graph: Graph, labels: Array, resolution: float = 1.0, layers: Layering | None = None) -> float:
    """Return the modularity Q of ``labels``, which are in node order and numbered from 0; NaN if there are no edges.

    ``resolution`` multiplies the expected weight. With ``layers``, Q is their multilayer modularity. A directed
    ``graph`` uses the definition of Leicht and Newman. With negative weights, Q is that of the positive edges minus
    that of the negative edges, each scaled by its fraction of the total weight, as in Gomez, Jensen and Arenas (2009),
    Analysis of community structure in networks of correlated data.
    """
    from fiedler.measures.modularity.kernels import sum_internal_weight

    if layers or graph.signed:
        layers = layers or Layering([graph.rescaled()], [np.arange(graph.n_nodes)])
        return _compute_multilayer_modularity(layers, labels, partial(modularity_of, resolution=resolution))
    validate_node_array(graph.n_nodes, labels, "the labels")
    graph = graph.rescaled()
    codes = make_read_only(to_index_array(labels))
    degrees = np.empty(graph.n_nodes)
    loop_factor = 1 if graph.directed else 2
    blocks = balanced_spans(graph.csr.indptr, _ENTRIES_PER_TASK)
    internal_weight = sum(
        parallel_map(lambda block: sum_internal_weight(graph.csr, codes, loop_factor, degrees, *block), blocks)
    )
    out_volumes = np.bincount(labels, degrees)
    total_weight = out_volumes.sum()
    if not total_weight:
        return float("nan")
    in_volumes = np.bincount(labels, graph.strengths[1]) if graph.directed else out_volumes
    return float(internal_weight / total_weight - resolution * (out_volumes * in_volumes).sum() / total_weight**2)


def compute_merge_modularities(graph: Graph, labels: Array, merges: Array) -> Array:
    """Return ``len(merges) + 1`` modularities: that of ``labels``, and that after each successive merge.

    A row of ``merges`` is ``(child, parent)``: the label of the smaller group, and that of the larger group that it
    joins. All values are NaN if ``graph`` has no edges.
    """
    from fiedler.measures.modularity.kernels import add_weight_by_merge

    graph = graph.rescaled()
    if graph.signed:
        terms = (
            (sign * subgraph.strengths[0].sum(), compute_merge_modularities(subgraph, labels, merges))
            for sign, subgraph in split_edges_by_sign(graph)
        )
        return np.asarray(_combine_modularities(terms))
    out_strengths, in_strengths = graph.strengths
    total_weight = out_strengths.sum()
    n_steps = len(merges) + 1
    if not total_weight:
        return np.full(n_steps, np.nan)
    out_volumes = np.bincount(labels, out_strengths)
    in_volumes = np.bincount(labels, in_strengths)
    parents = np.arange(len(out_volumes))
    parents[merges[:, 0]] = merges[:, 1]
    merge_steps = np.full(len(out_volumes), n_steps)
    merge_steps[merges[:, 0]] = np.arange(1, n_steps)
    internal_increments = np.zeros(n_steps)
    add_weight_by_merge(graph.csr, make_read_only(labels.astype(np.int64)), parents, merge_steps, internal_increments)

    expected_increments = [(out_volumes * in_volumes).sum()]
    merged_out = out_volumes.tolist()
    merged_in = in_volumes.tolist()
    for child, parent in merges.tolist():
        expected_increments.append(merged_out[child] * merged_in[parent] + merged_out[parent] * merged_in[child])
        merged_out[parent] += merged_out[child]
        merged_in[parent] += merged_in[child]
    extra_loop_weight = (
        0.0 if graph.directed else graph.loops.sum()
    )  # An undirected loop is stored once, counted twice.
    internal_fractions = (internal_increments.cumsum() + extra_loop_weight) / total_weight
    modularities: Array = internal_fractions - np.cumsum(expected_increments) / total_weight**2
    return modularities
