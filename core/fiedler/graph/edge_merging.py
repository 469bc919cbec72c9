"""Merge an edge list into a CSR, by the rules for zero weights, repeated edges and mirrored lists.

A list is mirrored if it has every undirected edge in both directions with equal weights.
"""

from typing import NamedTuple, get_args

import numpy as np

from fiedler.graph.csr import CSR, NO_WEIGHTS, Edges, to_index_array
from fiedler.graph.csr_assembly import assemble_csr
from fiedler.graph.csr_ops import compute_entry_rows, count_edges, filter_entries
from fiedler.graph.nodes import Nodes
from fiedler.graph.repeats import REDUCERS, Repeats, check_repeats_option, describe_repeats, reduce_repeats
from fiedler.graph.weights import validate_weights
from fiedler.runtime.arrays import Array, make_read_only
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.notes import Note, make_count_notes

MIRRORED_LIST_NOTE = Note("every edge is listed in both directions, and is held once")


def format_edge_name(nodes: Nodes, source: int, target: int) -> str:
    """Format the edge between the positions ``source`` and ``target`` by its node ids, for an error message."""
    return f"edge {nodes[int(source)]!r} - {nodes[int(target)]!r}"


class MergeResult(NamedTuple):
    """A merged edge list."""

    csr: CSR
    notes: list[Note]
    weights: Array | None
    """The validated weights of the input edges, or None if the graph is unweighted."""
    is_mirrored: bool


def merge_edges(
    nodes: Nodes,
    input_edges: Edges,
    *,
    directed: bool,
    repeats: Repeats = "merge",
    is_multigraph: bool = False,
    may_be_mirrored: bool = True,
) -> MergeResult:
    """Validate ``input_edges`` and merge them into a CSR on ``nodes``, with notes on what changed.

    Repeated edges are combined by ``repeats``, and zero weights are dropped. With ``is_multigraph``, each row is a
    distinct edge whichever endpoint is first, and unweighted parallel edges are counted. Otherwise, with
    ``may_be_mirrored`` and ``repeats="merge"``, an undirected list that has every edge in both directions stores each
    once. Raise `InputError` for an invalid ``repeats`` or weight.
    """
    if repeats not in get_args(Repeats):
        raise InputError(format_unknown_name("repeats option", repeats, get_args(Repeats)))
    if len(input_edges.sources):
        check_repeats_option(repeats, weighted=input_edges.weights is not None)

    def format_input_edge(index: int) -> str:
        return format_edge_name(nodes, input_edges.sources[index], input_edges.targets[index])

    notes: list[Note] = []
    edges = input_edges
    weights = None
    reduced_count = 0
    if input_edges.weights is not None:
        weights = validate_weights(input_edges.weights, format_input_edge)
        edges = input_edges._replace(weights=weights)
        if repeats in REDUCERS:
            edges = reduce_repeats(edges, repeats, directed=directed)
            reduced_count = len(weights) - len(edges.sources)
        edges = drop_zero_weights(edges, notes)
    is_undirected_list = not directed and not is_multigraph
    mirror_rule_applies = may_be_mirrored and is_undirected_list and repeats == "merge"
    is_mirrored = mirror_rule_applies and is_mirrored_list(edges)
    if is_mirrored:
        edges = edges.where(edges.sources <= edges.targets)
        notes.append(MIRRORED_LIST_NOTE)
    if repeats == "count":
        edges = edges._replace(weights=edges.weights_or_ones())
    csr = assemble_csr(len(nodes), [edges], directed=directed)
    merged_count = reduced_count + len(edges.sources) - count_edges(csr, directed)
    if merged_count:
        if is_multigraph and edges.weights is None:
            repeats = "count"
            edges = edges._replace(weights=edges.weights_or_ones())
            csr = assemble_csr(len(nodes), [edges], directed=directed)
        outcome = describe_repeats(repeats, weighted=weights is not None)
        notes += make_count_notes("repeats", merged_count, "repeated edge", outcome)
        csr = drop_zero_weight_sums(nodes, csr, directed, notes)
    return MergeResult(csr, notes, edges.weights if weights is None else weights, is_mirrored)


def drop_zero_weights(edges: Edges, notes: list[Note]) -> Edges:
    """Return ``edges`` without those of weight zero, and append their count to ``notes``."""
    if edges.weights is None or edges.weights.all():
        return edges
    notes += make_count_notes("zero_weight", int((edges.weights == 0).sum()), "edge", "of weight zero left out")
    return edges.where(edges.weights != 0)


def is_mirrored_list(edges: Edges) -> bool:
    """Return whether ``edges`` has every edge in both directions with equal weights, and not only loops."""
    return not compute_mirror_checksums(edges).any() and bool((edges.sources != edges.targets).any())


def compute_mirror_checksums(edges: Edges) -> Array:
    """Return two checksums that are zero if ``edges`` is mirrored. The checksums of several lists can be summed."""
    from fiedler.graph.kernels import compute_mirror_checksum

    sources = make_read_only(to_index_array(edges.sources))
    targets = make_read_only(to_index_array(edges.targets))
    weights = NO_WEIGHTS if edges.weights is None else edges.weights
    weight_bits = make_read_only(np.ascontiguousarray(weights).view(np.uint64))
    return np.array(compute_mirror_checksum(sources, targets, weight_bits), np.uint64)


def drop_zero_weight_sums(nodes: Nodes, csr: CSR, directed: bool, notes: list[Note]) -> CSR:
    """Return ``csr`` without the edges whose weights summed to zero, and append their count to ``notes``.

    Raises `InputError` if a sum overflowed.
    """
    is_finite = np.isfinite(csr.weights)
    if not is_finite.all():
        entry = int(is_finite.argmin())
        edge = format_edge_name(nodes, compute_entry_rows(csr)[entry], csr.indices[entry])
        raise InputError(f"{edge}: its weights add up to more than a float can hold; scale them down")
    if csr.weights.all():
        return csr
    nonzero_csr = filter_entries(csr, csr.weights != 0)
    cancelled_count = count_edges(csr, directed) - count_edges(nonzero_csr, directed)
    notes += make_count_notes("zero_weight", cancelled_count, "edge", "whose weights come to zero left out")
    return nonzero_csr
