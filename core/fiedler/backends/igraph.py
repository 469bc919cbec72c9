"""Convert to and from igraph graphs, and seed igraph's randomised routines in a thread-safe way."""

import os
import random
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from fiedler.backends.igraph_edges import read_igraph_edges
from fiedler.contract.backend import Backend
from fiedler.graph.edge_table.export import export_edges
from fiedler.graph.edge_table.rows import build_table_from_attributes, merge_edge_table
from fiedler.graph.graph import Graph, make_unchecked_graph
from fiedler.graph.node_attributes import to_python_values
from fiedler.graph.nodes import Nodes
from fiedler.graph.weights import Weight, choose_weight
from fiedler.runtime.notes import Note


def from_igraph(source: Any, weight: Weight) -> Graph:
    """Convert an igraph graph. Node ids are the vertex names if all are present and unique, and otherwise indices."""
    node_data = {name: source.vs[name] for name in source.vs.attributes()}
    weight_name = choose_weight(weight, source.es.attributes()) if source.ecount() else None
    notes: list[Note] = []
    vertex_names = node_data.get("name")
    if vertex_names is not None and len(set(vertex_names) - {None}) == len(vertex_names):
        nodes = Nodes.from_ids(node_data.pop("name"))
    else:
        nodes = Nodes.range(source.vcount())
        if vertex_names is not None:
            notes.append(Note("vertex names repeat or are missing, so the ids are vertex indices"))
    attributes = {key: source.es[key] for key in source.es.attributes()}
    input_edges = build_table_from_attributes(read_igraph_edges(source), attributes, weight_name, notes)
    csr, merge_notes, edge_table = merge_edge_table(
        nodes, input_edges, directed=source.is_directed(), is_multigraph=True
    )
    return make_unchecked_graph(csr, nodes, source.is_directed(), node_data, merge_notes + notes, edge_table=edge_table)


def to_igraph(graph: Graph) -> Any:
    """Return ``graph`` as an igraph graph.

    Ids other than ``0..n-1`` go in the vertex attribute ``name``. A node attribute called ``name`` becomes ``name_``.
    """
    import igraph

    (sources, targets, weights), columns, _ = export_edges(graph, to_object=True)
    result = igraph.Graph(graph.n_nodes, zip(sources.tolist(), targets.tolist(), strict=True), graph.directed)
    for name, column in graph.node_data.items():
        result.vs["name_" if name == "name" else name] = column.tolist()
    if not graph.nodes.is_range:
        result.vs["name"] = list(graph.nodes)
    if weights is not None:
        result.es["weight"] = weights.tolist()
    for name, column in columns.items():
        result.es[name] = to_python_values(column)
    return result


BACKEND = Backend("igraph", types=["igraph.Graph"], to_fiedler=from_igraph, from_fiedler=to_igraph, requires=["igraph"])

_generator_lock = threading.RLock()


def _reset_lock_after_fork() -> None:
    global _generator_lock
    _generator_lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock_after_fork)


@contextmanager
def igraph_seeded(rng: "np.random.Generator", *, hold_interrupt: bool = False) -> Iterator[None]:
    """Seed igraph's process-wide generator from ``rng`` inside the block, under a lock, and then restore its default.

    ``hold_interrupt`` delays Ctrl-C to the end of the block, for routines that can abort the process if interrupted.
    """
    import igraph

    with _generator_lock, ExitStack() as cleanup:
        handler = signal.getsignal(signal.SIGINT)  # Not callable if Ctrl-C is ignored, or handled outside Python.
        is_main_thread = threading.current_thread() is threading.main_thread()
        can_defer_interrupt = callable(handler) and is_main_thread
        if hold_interrupt and can_defer_interrupt:
            deferred_signals: list[int] = []

            def raise_deferred_interrupt() -> None:
                if deferred_signals:
                    signal.raise_signal(signal.SIGINT)

            cleanup.callback(raise_deferred_interrupt)
            cleanup.callback(signal.signal, signal.SIGINT, handler)
            signal.signal(signal.SIGINT, lambda signal_number, _: deferred_signals.append(signal_number))
        cleanup.callback(igraph.set_random_number_generator, random)
        igraph.set_random_number_generator(random.Random(int(rng.integers(2**63))))
        yield
