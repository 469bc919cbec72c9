"""The smallest eigenpairs of a Laplacian, including repeated eigenvalues.

Small or dense problems use LAPACK. Otherwise the regularized Laplacian uses Chebyshev filtering, and the other two use
preconditioned LOBPCG on each connected component, whose null vector is known.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fiedler.graph.components import members_of
from fiedler.graph.graph import Graph
from fiedler.measures.spectrum.chebyshev import iterate_chebyshev
from fiedler.measures.spectrum.laplacian import LaplacianKind, build_laplacian_operator, compute_node_weights
from fiedler.measures.spectrum.lobpcg import build_preconditioner, iterate_lobpcg
from fiedler.runtime.arrays import Array, round_up_to_simd_width
from fiedler.runtime.blas import serial_blas
from fiedler.runtime.errors import FiedlerError
from fiedler.runtime.limits import require_memory
from fiedler.runtime.progress import progress

_DEFAULT_TOLERANCE = 1e-8
_MAX_ITERATIONS = 3000
# The dense solver is used for graphs up to this size, or with at most this many nodes per requested eigenpair.
_MAX_NODES_ALWAYS_DENSE = 256
_MAX_DENSE_NODES_PER_EIGENPAIR = 6
# At full precision it is also used below this size, if n^3 is below this factor times the number of CSR entries.
_MAX_DENSE_NODES = 1500
_MAX_DENSE_WORK_PER_ENTRY = 4000
# Single precision is used only for a loose tolerance, and only if every row's sum has few enough terms.
_MIN_FLOAT32_TOLERANCE = 1e-3
_MAX_FLOAT32_ROW_LENGTH = 10_000
_SPECTRUM_BOUND_MARGIN = 1e-3
# An entry can determine a vector's sign if it exceeds the largest magnitude divided by this.
_SIGN_THRESHOLD_DIVISOR = 997


def smallest_eigenpairs(
    graph: Graph,
    k: int,
    kind: LaplacianKind,
    rng: "np.random.Generator",
    *,
    tolerance: float = _DEFAULT_TOLERANCE,
    guess: Array | None = None,
    tau: float | None = None,
) -> tuple[Array, Array]:
    """Find the smallest eigenvalues of an undirected graph's Laplacian, with their eigenvectors.

    Parameters
    ----------
    graph : Graph
    k : int
        The number of eigenpairs.
    kind : {"unnormalized", "normalized", "regularized"}
        The type of Laplacian, as in `fiedler.laplacian`.
    rng : numpy.random.Generator
        The source of the random initial vectors.
    tolerance : float, optional
        A bound on the residuals. The error of the eigenvalues is about its square.
    guess : array, optional
        Initial vectors.
    tau : float, optional
        The regularization term that is added to each degree of an unweighted graph. The default is the mean degree.

    Returns
    -------
    values, vectors : arrays
        The values are in ascending order, and the vectors are orthonormal columns.

    Raises
    ------
    LimitError
        If ``k`` vectors would exceed the memory limit.

    Examples
    --------
    >>> import fiedler as fd
    >>> path = fd.as_graph([(0, 1), (1, 2)])
    >>> fd.kit.smallest_eigenpairs(path, 2, "unnormalized", fd.Context(0).rng)[0].round(6).tolist()
    [0.0, 1.0]
    """
    require_memory(8 * graph.n_nodes * (k + 4) * 10, f"finding {k:,} eigenvectors", "ask for fewer")
    rescaled = graph.rescaled()
    with serial_blas():
        if kind == "regularized" or not graph.components.any():
            values, vectors = _solve_eigenproblem(rescaled, k, kind, rng, tolerance, guess, tau)
        else:
            values, vectors = _solve_by_component(rescaled, k, kind, rng, tolerance)
    if kind == "unnormalized" and rescaled is not graph:
        values = values * (graph.csr.weights.max() / rescaled.csr.weights.max())
    return np.maximum(values, 0), normalize_signs(vectors)


def normalize_signs(vectors: Array) -> Array:
    """Return ``vectors`` with each column negated if its first clearly nonzero entry is negative."""
    magnitudes = np.abs(vectors)
    first_rows = (magnitudes > magnitudes.max(axis=0) / _SIGN_THRESHOLD_DIVISOR).argmax(axis=0)
    signs = np.where(vectors[first_rows, np.arange(vectors.shape[1])] < 0, -1, 1).astype(vectors.dtype)
    normalized: Array = vectors * signs
    return normalized


def _solve_by_component(
    graph: Graph, k: int, kind: LaplacianKind, rng: "np.random.Generator", tolerance: float
) -> tuple[Array, Array]:
    """Return the ``k`` smallest ``(values, vectors)`` of a disconnected ``graph``, solving each component separately.

    Each component contributes one zero eigenvalue, in order of descending size. A vector is zero outside its component.
    """
    components = members_of(graph.components)[:k]
    max_pairs_per_component = k - len(components) + 1
    eigenpairs = []
    for nodes in components:
        pair_count = min(max_pairs_per_component, len(nodes))
        values, vectors = _solve_eigenproblem(graph.take(nodes), pair_count, kind, rng, tolerance)
        eigenpairs += [(value, nodes, vector) for value, vector in zip(values, vectors.T, strict=True)]
    eigenpairs.sort(key=lambda eigenpair: eigenpair[0])
    vectors = np.zeros((graph.n_nodes, k))
    for column, (_, nodes, vector) in enumerate(eigenpairs[:k]):
        vectors[nodes, column] = vector
    return np.array([value for value, *_ in eigenpairs[:k]]), vectors


def _solve_eigenproblem(
    graph: Graph,
    k: int,
    kind: LaplacianKind,
    rng: "np.random.Generator",
    tolerance: float,
    guess: Array | None = None,
    tau: float | None = None,
) -> tuple[Array, Array]:
    """Return the ``k`` smallest eigenpairs. ``graph`` must be connected unless ``kind`` is "regularized"."""
    operator = build_laplacian_operator(graph, kind, tau)
    sqrt_node_weights = np.sqrt(compute_node_weights(graph, kind, tau))
    null_vector = sqrt_node_weights / np.linalg.norm(sqrt_node_weights)
    has_null_vector = kind != "regularized"
    if has_null_vector and k == 1:
        return np.zeros(1), null_vector[:, None]
    if _should_use_dense_solver(graph, k, tolerance):
        from scipy.linalg import eigh

        matrix = operator.to_dense()
        if has_null_vector:  # Shift its eigenvalue far below 0, or it would mix with the vector of a very light cut.
            matrix -= matrix.diagonal().max() * np.outer(null_vector, null_vector)
        values, vectors = eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)
        if has_null_vector:
            values[0] = 0
        return values[:k], vectors[:, :k]
    if kind == "regularized":
        allows_float32 = tolerance >= _MIN_FLOAT32_TOLERANCE and graph.csr.lengths().max() < _MAX_FLOAT32_ROW_LENGTH
        dtype = np.float32 if allows_float32 else np.float64
        radius = float((graph.strengths[0] / sqrt_node_weights**2).max())  # Every eigenvalue is within this of 1.
        bounds = (1 - radius - _SPECTRUM_BOUND_MARGIN, 1 + radius + _SPECTRUM_BOUND_MARGIN)
        block = _create_initial_block(graph.n_nodes, k, dtype, rng, guess)
        iterations = iterate_chebyshev(operator.astype(dtype), block, k, bounds, rng)
        return _run_to_convergence(iterations, k, tolerance)
    nontrivial_guess = None if guess is None else guess[:, 1:]
    block = _create_initial_block(graph.n_nodes, k - 1, np.float64, rng, nontrivial_guess)
    preconditioner = build_preconditioner(graph, sqrt_node_weights, rng)
    iterations = iterate_lobpcg(operator, preconditioner, null_vector, block, k - 1)
    values, vectors = _run_to_convergence(iterations, k - 1, tolerance)
    return np.append(0, values), np.column_stack([null_vector, vectors])


def _should_use_dense_solver(graph: Graph, k: int, tolerance: float) -> bool:
    """Return whether ``graph`` is small enough, or dense enough at this ``tolerance``, for a full decomposition."""
    if graph.n_nodes <= max(_MAX_NODES_ALWAYS_DENSE, _MAX_DENSE_NODES_PER_EIGENPAIR * k):
        return True
    max_dense_work = min(_MAX_DENSE_WORK_PER_ENTRY * len(graph.csr.indices), _MAX_DENSE_NODES**3)
    return tolerance <= _DEFAULT_TOLERANCE and graph.n_nodes**3 < max_dense_work


def _create_initial_block(n_nodes: int, k: int, dtype: type, rng: "np.random.Generator", guess: Array | None) -> Array:
    """Return an ``n_nodes``-row matrix of random columns, of which the first are replaced by any ``guess``.

    There are more than ``k`` columns, because the gap to the block's last eigenvalue determines the convergence rate.
    """
    n_extra_columns = max(2, k // 5)
    block: Array = rng.random((n_nodes, round_up_to_simd_width(k + n_extra_columns, dtype)), dtype=dtype)
    block -= 0.5
    if guess is not None:
        block[:, : guess.shape[1]] = guess
    return block


def _run_to_convergence(
    iterations: Iterator[tuple[Array, Array, float]], k: int, tolerance: float
) -> tuple[Array, Array]:
    """Return the first ``k`` eigenpairs, sorted, of the first of ``iterations`` whose error is within ``tolerance``.

    Raise `FiedlerError` if that takes more than ``_MAX_ITERATIONS`` iterations.
    """
    with progress("eigenvectors") as advance:
        for values, vectors, error in islice(iterations, _MAX_ITERATIONS):
            if error <= tolerance:
                order = np.argsort(values[:k], kind="stable")
                return values[order], vectors.take(order, axis=1)
            advance(1)
    raise FiedlerError(
        f"the eigensolver did not converge (error {error:.1g}) because the eigenvalues are too close together; "
        "request more of them"
    )
