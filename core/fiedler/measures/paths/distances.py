"""Histograms of the distances between nodes, in hops and following edge direction, by bit-parallel search."""

from collections.abc import Callable

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array, make_cursor
from fiedler.runtime.progress import progress
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import PerThread, parallel_map, spans

BATCH_SIZE = 64
"""The number of sources in one bit-parallel search."""
# The number of kernel operations that takes a few seconds.
_MAX_WORK_FOR_EXACT_COUNT = 1e10
# The work of an exact count is extrapolated from at most this many batches.
_MAX_PROBE_COUNT = 6


class DistanceCounter:
    """A counter of the node pairs at each distance, with a search state for each thread."""

    def __init__(self, graph: Graph) -> None:
        from fiedler.measures.paths.kernels import create_search_state

        self._csr = graph.csr
        self._reverse_csr = graph.unweighted().reversed().csr
        self.n_nodes = graph.n_nodes
        self.directed = graph.directed
        self._scratch = PerThread(lambda: (create_search_state(graph.n_nodes), np.zeros(graph.n_nodes + 1, np.int64)))

    def _run_search(
        self, sources: Array, advance: Callable[[float], None] = lambda _: checkpoint()
    ) -> tuple[Array, int]:
        """Return the number of ordered pairs at each distance from ``sources``, and the search's operation count.

        The count at distance 0 is 0. ``advance`` is called after each kernel call with the number of newly started
        sources.
        """
        from fiedler.measures.paths.kernels import accumulate_distances

        state, histogram = self._scratch()
        counters = make_cursor("n_started", "max_distance", "work", "distance", "n_visited", "n_frontier")
        is_done = False
        while not is_done:
            n_started_before = counters["n_started"].item()
            is_done = accumulate_distances(self._csr, self._reverse_csr, sources, state, counters, histogram)
            advance(counters["n_started"].item() - n_started_before)
        counts = histogram[: counters["max_distance"].item() + 1].copy()
        histogram[: len(counts)] = 0
        counts[0] = 0  # A source is not paired with itself.
        return counts, counters["work"].item()

    def group_nodes(self, group_size: int) -> list[Array]:
        """Split all nodes into arrays of nearby nodes, with ``group_size`` rounded up to a multiple of `BATCH_SIZE`.

        The last array may be shorter.
        """
        from fiedler.measures.paths.kernels import order_by_proximity

        order = np.empty(self.n_nodes, np.uint32)
        order_by_proximity(self._csr, np.zeros(self.n_nodes, bool), order)
        batches_per_group = -(-group_size // BATCH_SIZE)  # Ceiling division.
        return [order[start:stop] for start, stop in spans(self.n_nodes, batches_per_group * BATCH_SIZE)]

    def is_exact_count_fast(self) -> bool:
        """Return whether a search from all nodes is estimated to take under ``_MAX_WORK_FOR_EXACT_COUNT`` operations.

        On a large graph it runs a few searches to extrapolate from. The estimate counts operations instead of time, so
        that it is the same on every machine.
        """
        if self.n_nodes * (self.n_nodes + len(self._csr.indices)) < _MAX_WORK_FOR_EXACT_COUNT / 10:
            return True
        batches = self.group_nodes(BATCH_SIZE)
        probes = parallel_map(self._run_search, batches[:: len(batches) // _MAX_PROBE_COUNT + 1])
        mean_work = sum(work for _, work in probes) / len(probes)
        return mean_work * len(batches) < _MAX_WORK_FOR_EXACT_COUNT

    def compute_histograms(self, source_groups: list[Array]) -> Array:
        """Return the number of ordered pairs at each distance, with a row for each of ``source_groups``."""
        with progress("path lengths", sum(map(len, source_groups))) as advance:
            histograms = parallel_map(lambda sources: self._run_search(sources, advance)[0], source_groups)
        table = np.zeros((len(histograms), max(map(len, histograms), default=1)), np.int64)
        for row, histogram in zip(table, histograms, strict=True):
            row[: len(histogram)] = histogram
        return table
