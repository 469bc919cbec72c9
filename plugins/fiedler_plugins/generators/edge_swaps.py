"""Randomise an edge list by double-edge swaps, in kernel calls of bounded length so that it can be cancelled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler_plugins.generators import swap_kernels

_INSERTIONS_PER_CALL = 1 << 22
_ATTEMPTS_PER_CALL = 1 << 19
_MIN_ATTEMPTS_PER_CLASS = 200
_BYTES_PER_EDGE = 64
_BYTES_PER_EDGE_WITH_CLASSES = 96


class EdgeClass(NamedTuple):
    """The edges ``start:stop``, which swap only with each other. If ``is_oriented``, sources remain sources."""

    start: int
    stop: int
    is_oriented: bool


def swap_edges(
    edges: kit.Edges,
    classes: Sequence[EdgeClass],
    swaps_per_edge: float,
    context: fd.Context,
    directed_graph: fd.Graph | None = None,
) -> kit.Edges:
    """Return an unweighted copy of ``edges`` after ``swaps_per_edge`` swap attempts per edge in each of ``classes``.

    Each nonempty class gets at least 200 attempts, unless ``swaps_per_edge`` is 0. No two edges join the same node
    pair, except in opposite directions if ``edges`` are those of ``directed_graph``, in its CSR order.
    """
    edge_set = _build_edge_set(edges, classes, context, directed=directed_graph is not None)
    indptr = (directed_graph or fd.Graph.from_blocks(0, [])).csr.indptr
    calls = []
    for edge_class in classes:
        class_size = edge_class.stop - edge_class.start
        if swaps_per_edge and class_size > 0:
            total_attempts = max(int(swaps_per_edge * class_size), _MIN_ATTEMPTS_PER_CLASS)
            for start, stop in kit.threads.spans(total_attempts, _ATTEMPTS_PER_CALL):
                calls.append((stop - start, edge_class))
    with context.progress("swapping edges", len(calls)) as advance:
        for call_index, (attempt_count, edge_class) in enumerate(calls):
            rng_state = kit.random.stream(kit.block_rng(context.seed, call_index))
            span = (edge_class.start, edge_class.stop)
            swap_kernels.attempt_swaps(edge_set, indptr, attempt_count, rng_state, span, edge_class.is_oriented)
            advance(1)
    return kit.Edges(edge_set.sources, edge_set.targets)


def _build_edge_set(
    edges: kit.Edges, classes: Sequence[EdgeClass], context: fd.Context, *, directed: bool
) -> swap_kernels.EdgeSet:
    """Return the filled `EdgeSet` of ``edges``, after checking the memory limit."""
    n_edges = len(edges.sources)
    has_classes = len(classes) > 1
    bytes_per_edge = _BYTES_PER_EDGE_WITH_CLASSES if has_classes else _BYTES_PER_EDGE
    kit.require_memory(bytes_per_edge * n_edges, f"rewiring {n_edges:,} edges", "take a smaller graph")
    edge_classes = np.zeros(0, np.int32)
    if has_classes:
        codes = [2 * index + int(edge_class.is_oriented) for index, edge_class in enumerate(classes)]
        edge_classes = np.array(codes, np.int32).repeat([stop - start for start, stop, _ in classes])
    edge_set = swap_kernels.create_edge_set(edges.sources, edges.targets, directed=directed, edge_classes=edge_classes)
    for start, stop in kit.threads.spans(n_edges, _INSERTIONS_PER_CALL):
        context.checkpoint()
        swap_kernels.insert_edges(edge_set, start, stop)
    return edge_set
