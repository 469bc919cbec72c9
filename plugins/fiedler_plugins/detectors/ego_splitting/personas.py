"""The persona graph: each node is split into one persona per connected component of its ego network."""

from typing import NamedTuple

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.detectors.ego_splitting.kernels import list_persona_edges, split_egos

_ENTRIES_PER_BLOCK = 1 << 16


class PersonaGraph(NamedTuple):
    graph: fd.Graph
    node_of_persona: Array
    persona_count: int
    """The number of personas, including those that were omitted from ``graph``."""


def build_persona_graph(graph: fd.Graph, *, keep_singletons: bool) -> PersonaGraph:
    """Return the graph in which each edge joins the two personas that it belongs to.

    The personas of an edge that is in no triangle have no other edge, and are omitted unless ``keep_singletons``.
    """
    csr = graph.csr
    entry_personas = np.empty(len(csr.indices), np.uint32)
    persona_counts = np.empty(graph.n_nodes, np.int64)
    get_row_positions = kit.threads.PerThread(lambda: np.zeros(graph.n_nodes, np.uint32))
    blocks = kit.threads.balanced_spans(csr.indptr, _ENTRIES_PER_BLOCK)

    def split_block(span: tuple[int, int]) -> int:
        """Fill ``entry_personas`` and ``persona_counts`` for the nodes in ``span``. Return the component count."""
        return split_egos(csr, get_row_positions(), keep_singletons, entry_personas, persona_counts, *span)

    total_count = sum(kit.parallel_map(split_block, blocks))
    persona_offsets = kit.graphs.compute_offsets(persona_counts)

    def list_block_edges(span: tuple[int, int]) -> kit.Edges:
        """Return the persona edges, with any weights, from the nodes in ``span`` to higher nodes."""
        buffer = np.empty((3, csr.indptr[span[1]] - csr.indptr[span[0]]), np.uint32)
        edge_count = list_persona_edges(csr, entry_personas, persona_offsets, buffer[:2], buffer[2], *span)
        sources, targets, entries = buffer[:, :edge_count].copy()
        return kit.Edges(sources, targets, csr.weights[entries] if graph.weighted else None)

    persona_graph = fd.Graph.from_blocks(int(persona_offsets[-1]), kit.parallel_map(list_block_edges, blocks))
    return PersonaGraph(persona_graph, np.repeat(np.arange(graph.n_nodes), persona_counts), total_count)
