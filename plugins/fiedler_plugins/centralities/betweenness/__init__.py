"""Node betweenness by Brandes's algorithm: one breadth-first search per source, in parallel blocks of sources.

The blocks do not depend on the thread count and their scores are summed in order, so the result is deterministic.
"""

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

# Work is the number of nodes and CSR entries that the searches visit.
_MIN_WORK_PER_BLOCK = 1 << 17
_MAX_WORK_PER_BLOCK = 1 << 25
_TARGET_BLOCK_COUNT = 64


class Betweenness(fd.Centrality):
    """The sum, over pairs of other nodes, of the fraction of their shortest paths that pass through a node.

    Paths are counted in hops, so weights are ignored, and they follow direction. The time grows as nodes times edges;
    on a large graph, ``samples`` gives an estimate.

    >>> round(fd.centrality(fd.sample("karate"), "betweenness").to_dict()[0], 2)
    231.07

    Brandes (2001), A faster algorithm for betweenness centrality.
    """

    name = "betweenness"
    uses_weights = False

    samples: int | None = Field(
        default=None, ge=1, description="Estimate the values from this many random source nodes, instead of from all."
    )


def run_native(graph: fd.Graph, params: Betweenness, context: fd.Context) -> Array:
    """Return each node's unnormalised betweenness, extrapolated from ``params.samples`` sources if that is set.

    Raise `UnsupportedError` if a shortest-path count overflows a float.
    """
    from fiedler.kit.paths import build_indexed_arcs, create_path_search_state
    from fiedler_plugins.centralities.betweenness.kernels import add_dependencies

    n_nodes = graph.n_nodes
    arcs = build_indexed_arcs(n_nodes, graph.edges(), directed=graph.directed)
    sources = np.arange(n_nodes, dtype=np.uint32)
    if params.samples is not None and params.samples < n_nodes:
        sources = context.rng.choice(sources, params.samples, replace=False)
    get_search = kit.threads.PerThread(lambda: create_path_search_state(arcs))
    scores = np.zeros(n_nodes)
    spans = kit.threads.spans(len(sources), _choose_sources_per_block(graph, len(sources)))
    with context.progress("betweenness", len(sources)) as advance:

        def score_block(span: tuple[int, int]) -> Array:
            """Return each node's summed dependency from the sources in ``span``, and advance the progress."""
            start, stop = span
            block_scores = np.zeros(n_nodes)
            add_dependencies(arcs, sources[start:stop], get_search(), block_scores)
            advance(stop - start)
            return block_scores

        for block_scores in kit.threads.parallel_imap(score_block, spans):
            scores += block_scores
    if not np.isfinite(scores).all():
        raise fd.UnsupportedError("some pair of nodes has more shortest paths than a float can count (over 1e308)")
    scale = n_nodes / max(len(sources), 1)
    if not graph.directed:  # Each pair was counted from both endpoints.
        scale /= 2
    return scores * scale


def _choose_sources_per_block(graph: fd.Graph, source_count: int) -> int:
    """Return the number of sources per parallel task, assuming that each search visits the whole largest component."""
    work_per_source = int(np.bincount(graph.components, graph.csr.lengths() + 1).max(initial=1))
    min_work = max(_MIN_WORK_PER_BLOCK, 4 * graph.n_nodes)  # Each block also allocates and sums a score per node.
    work_per_block = min(max(source_count * work_per_source // _TARGET_BLOCK_COUNT, min_work), _MAX_WORK_PER_BLOCK)
    return -(-work_per_block // work_per_source)


@fd.hookimpl
def fiedler_centralities() -> list[fd.Implementation]:
    return [fd.Implementation(Betweenness, run_native, supports=["directed"])]
