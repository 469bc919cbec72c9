"""Per-node triangle counts, computed in parallel over blocks of nodes with a count array for each thread."""

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.threads import PerThread, balanced_spans, parallel_map

_ENTRIES_PER_TASK = 1 << 17
# Counting is split into about this many tasks, within the limits on a task's estimated inner-loop iterations.
_TARGET_TASK_COUNT = 16
_MIN_WORK_PER_TASK = 1 << 17
_MAX_WORK_PER_TASK = 1 << 25


def triangles_at(simple: Graph) -> Array:
    """Return the number of triangles at each node of ``simple``, an undirected graph without self-loops."""
    from fiedler.measures.clustering.kernels import count_triangles, orient_edges

    indptr, indices, _ = simple.csr
    degrees = simple.csr.lengths()
    heads = np.empty_like(indices)
    stops = np.empty_like(degrees)
    blocks = balanced_spans(indptr, _ENTRIES_PER_TASK)
    parallel_map(lambda block: orient_edges(simple.csr, degrees, heads, stops, *block), blocks)

    out_degrees = (stops - indptr[:-1]).astype(np.int64)
    cumulative_work = compute_offsets(out_degrees * (out_degrees + 4))
    work_per_task = min(max(cumulative_work[-1] // _TARGET_TASK_COUNT, _MIN_WORK_PER_TASK), _MAX_WORK_PER_TASK)
    blocks = balanced_spans(cumulative_work, work_per_task)
    marks_and_counts = PerThread(lambda: (np.zeros(simple.n_nodes, np.uint32), np.zeros(simple.n_nodes, np.int64)))
    parallel_map(lambda block: count_triangles(indptr, stops, heads, *marks_and_counts(), *block), blocks)
    return sum((counts for _, counts in marks_and_counts.values_by_thread.values()), np.zeros(simple.n_nodes, np.int64))
