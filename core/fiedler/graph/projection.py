"""One-mode projection of a bipartite graph: B B^T without its diagonal, where B is the biadjacency matrix.

A first pass bounds each row's length, so that the memory is checked and allocated before the rows are computed in
parallel. A hub is a node of the other side with more than ``max_degree`` neighbors; hubs are omitted from B.
"""

import numpy as np

from fiedler.graph.csr import CSR
from fiedler.graph.csr_assembly import require_graph_capacity
from fiedler.graph.csr_ops import build_csr_in_parallel
from fiedler.runtime.arrays import Array, compute_offsets
from fiedler.runtime.errors import InputError
from fiedler.runtime.notes import Note, make_count_notes
from fiedler.runtime.threads import PerThread


def project_csr(csr: CSR, side_positions: Array, max_degree: int | None) -> tuple[CSR, list[Note]]:
    """Return the projection of the undirected ``csr`` onto the nodes at ``side_positions``, and notes on omitted hubs.

    A hub is a node of the other side with more than ``max_degree`` neighbors; None sets no limit. Raise `InputError` if
    an edge lies within one side, a weight overflows, or the result exceeds the size limits.
    """
    from fiedler.graph.projection_kernels import fill_row_capacities, make_accumulator, project_rows

    side_size = len(side_positions)
    projected_positions = np.full(len(csr.indptr) - 1, -1, np.int32)
    projected_positions[side_positions] = np.arange(side_size)
    degree_limit = np.inf if max_degree is None else max_degree
    is_hub = (projected_positions < 0) & (csr.lengths() > degree_limit)
    capacities = np.empty(side_size, np.uint32)
    if not fill_row_capacities(csr, projected_positions, is_hub, capacities):
        raise InputError("some edges stay within one side, so the graph is not bipartite")
    capacity_offsets = compute_offsets(capacities)
    require_graph_capacity(
        side_size, capacity_offsets[-1] / 2, directed=False, weighted=True, alternative="lower max_degree"
    )
    get_accumulator = PerThread(lambda: make_accumulator(side_size))

    def fill_rows(rows: slice, out: CSR) -> int:
        return project_rows(csr, side_positions[rows], projected_positions, is_hub, get_accumulator(), out)

    projected_csr = build_csr_in_parallel(capacity_offsets, fill_rows, weighted=True)
    if not np.isfinite(projected_csr.weights).all():
        raise InputError("products of these weights overflow; project g.unweighted(), or scale them down")
    outcome = f"with over {max_degree} neighbours left out of the projection"
    return projected_csr, make_count_notes("dropped", int(is_hub.sum()), "hub", outcome)
