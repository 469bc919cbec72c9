"""PageRank as the linear system x = teleport + damping * P^T x, whose solution is normalised to sum to 1.

An undirected graph is solved by preconditioned conjugate gradients. A directed graph is solved exactly if it is
acyclic, and otherwise by BiCGSTAB over block Gauss-Seidel sweeps. The blocks do not depend on the thread count.
"""

import numpy as np
from scipy.linalg.blas import dasum, daxpy
from scipy.sparse.linalg import LinearOperator, bicgstab

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array
from fiedler_plugins.centralities.pagerank.kernels import (
    multiply_system_matrix,
    propagate_in_topological_order,
    sweep_gauss_seidel,
)

_MAX_L1_ERROR = 1e-6
# The level of rounding error.
_MIN_TOLERANCE = 1e-13
_MAX_BICGSTAB_ITERATIONS = 100
_TARGET_BLOCK_COUNT = 16
_MIN_ENTRIES_PER_BLOCK = 1 << 17
# One in this many CSR entries is sampled to choose the direction of the sweeps.
_DIRECTION_SAMPLE_STRIDE = 64
_NO_TELEPORT = np.zeros(0)


def solve_pagerank(graph: fd.Graph, teleport_distribution: Array, damping: float) -> Array:
    """Return the PageRank vector of ``graph``, which must have at least one node."""
    target_error = min(_MAX_L1_ERROR, 10 * _MIN_TOLERANCE * graph.n_edges)  # A small graph can afford a smaller error.
    # A relative L1 residual below this guarantees the target error.
    tolerance = max(target_error * (1 - damping) / 2, _MIN_TOLERANCE)
    solve_system = _solve_directed if graph.directed else _solve_undirected
    with kit.linalg.serial_blas():
        ranks = np.maximum(solve_system(graph, teleport_distribution, damping, tolerance), 0)
    return ranks / float(ranks.sum())


def _split_rows(csr: kit.CSR) -> list[tuple[int, int]]:
    """Return ``(start, stop)`` row spans of ``csr`` with similar entry counts, independently of the thread count."""
    return kit.threads.balanced_spans(csr.indptr, max(len(csr.indices) // _TARGET_BLOCK_COUNT, _MIN_ENTRIES_PER_BLOCK))


def _solve_undirected(graph: fd.Graph, teleport: Array, damping: float, tolerance: float) -> Array:
    """Return the unnormalised ranks, to a relative L1 residual of ``tolerance``, by Jacobi-preconditioned CG.

    The unknown is rank divided by degree, in which the system is symmetric.
    """
    degrees = np.where(graph.strengths[0] > 0, graph.strengths[0], 1)
    spans = _split_rows(graph.csr)
    diagonal = degrees - damping * graph.loops  # A self-loop counts twice, and is stored once.
    solution = np.zeros(len(degrees))
    residual = teleport.copy()
    direction = teleport / degrees
    buffer = teleport.copy()
    squared_norm = residual @ direction

    def multiply_vector(vector: Array, out: Array) -> None:
        """Write the product of the system matrix and ``vector`` to ``out``, in parallel."""
        kit.parallel_map(lambda span: multiply_system_matrix(graph.csr, diagonal, damping, vector, out, *span), spans)

    while dasum(residual) > tolerance * (solution @ degrees):
        multiply_vector(direction, buffer)
        step_size = squared_norm / (direction @ buffer)
        solution = daxpy(direction, solution, a=step_size)
        residual = daxpy(buffer, residual, a=-step_size)
        previous_squared_norm = squared_norm
        np.divide(residual, degrees, out=buffer)
        squared_norm = residual @ buffer
        buffer = daxpy(direction, buffer, a=squared_norm / previous_squared_norm)
        direction, buffer = buffer, direction
    return solution * degrees


def _solve_directed(graph: fd.Graph, teleport: Array, damping: float, tolerance: float) -> Array:
    """Return the unnormalised ranks, once a sweep changes them by at most ``tolerance`` in relative L1 norm.

    An acyclic graph is solved exactly, in topological order. Otherwise Gauss-Seidel sweeps, which always converge, are
    accelerated by BiCGSTAB until it fails to halve the change.
    """
    n_nodes = graph.n_nodes
    in_csr = graph.reversed().csr
    out_strengths = graph.strengths[0]
    flow_factors = np.divide(damping, out_strengths, out=np.zeros(n_nodes), where=out_strengths > 0)
    ranks = teleport.copy()
    if propagate_in_topological_order(graph.csr, flow_factors, np.diff(in_csr.indptr), ranks) == n_nodes:
        return ranks
    # Sweep in the direction in which most edges point.
    source_sum = in_csr.indices[::_DIRECTION_SAMPLE_STRIDE].sum()
    target_sum = graph.csr.indices[::_DIRECTION_SAMPLE_STRIDE].sum()
    is_ascending = bool(source_sum <= target_sum)
    spans = _split_rows(in_csr)
    get_buffer = kit.threads.PerThread(lambda: np.empty(n_nodes))

    def run_sweep(vector: Array, constant_term: Array) -> Array:
        """Return a new vector from one block Gauss-Seidel sweep of ``vector``, with ``constant_term`` as teleport.

        An empty ``constant_term`` represents zeros. A block reads only its own updates, so the result is independent of
        the thread count.
        """
        result = np.empty(n_nodes)
        get_outflows = kit.threads.PerThread(lambda: np.multiply(vector, flow_factors, out=get_buffer()))

        def sweep_block(span: tuple[int, int]) -> None:
            """Write the rows in ``span`` of ``result``, and restore this thread's outflows."""
            start, stop = span
            outflows = get_outflows()
            sweep_gauss_seidel(in_csr, flow_factors, constant_term, outflows, result, start, stop, is_ascending)
            np.multiply(vector[start:stop], flow_factors[start:stop], out=outflows[start:stop])  # Undo the updates.

        kit.parallel_map(sweep_block, spans)
        return result

    # The first sweep is serial, which nearly converges if almost all edges point one way, as in a citation graph.
    initial_outflows = ranks * flow_factors
    for start, stop in spans if is_ascending else spans[::-1]:
        kit.threads.checkpoint()
        sweep_gauss_seidel(in_csr, flow_factors, teleport, initial_outflows, ranks, start, stop, is_ascending)

    system = LinearOperator((n_nodes, n_nodes), lambda vector: vector - run_sweep(vector, _NO_TELEPORT), dtype=float)
    next_ranks = run_sweep(ranks, teleport)
    change = _compute_relative_change(ranks, next_ranks)
    use_bicgstab = True
    while change > tolerance:
        if use_bicgstab:
            with np.errstate(all="ignore"):
                rtol = 0.7 * tolerance / change
                candidate = ranks + bicgstab(system, next_ranks - ranks, rtol=rtol, maxiter=_MAX_BICGSTAB_ITERATIONS)[0]
                next_candidate = run_sweep(candidate, teleport)
                use_bicgstab = _compute_relative_change(candidate, next_candidate) < change / 2
        if use_bicgstab:
            ranks = candidate
            next_ranks = next_candidate
        else:
            ranks = next_ranks
            next_ranks = run_sweep(ranks, teleport)
        change = _compute_relative_change(ranks, next_ranks)
    return next_ranks


def _compute_relative_change(ranks: Array, next_ranks: Array) -> float:
    """Return the L1 norm of ``next_ranks - ranks``, divided by the absolute sum of ``next_ranks``."""
    return float(dasum(next_ranks - ranks) / abs(next_ranks.sum()))
