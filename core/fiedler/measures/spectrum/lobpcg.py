"""Smallest eigenpairs of a connected graph's Laplacian by LOBPCG (Knyazev), with a preconditioner.

The preconditioner is an approximate Cholesky factorization, which makes the iteration count similar on a long path, a
grid and a graph with hubs. The Ritz vectors stay orthonormal, and orthogonal to the Laplacian's null vector.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fiedler.graph.graph import Graph
from fiedler.measures.spectrum.operator import (
    Operator,
    combine_columns,
    compute_inner_products,
    compute_whitening_matrix,
)
from fiedler.runtime.arrays import Array, round_up_to_simd_width
from fiedler.runtime.seeds import stream
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import parallel_map

_EPSILON = float(np.finfo(float).eps)
# In a graph with at most this many edges per node, each edge is split into parallel copies. Meshes and road networks
# then take a third of the iterations.
_MAX_EDGES_PER_NODE_TO_SPLIT = 3
_SPLIT_EDGE_MULTIPLICITY = 4
# A residual below this fraction of the largest diagonal entry is rounding error.
_RELATIVE_NOISE_FLOOR = 50 * _EPSILON
_LINEAR_DEPENDENCE_TOLERANCE = 1000 * _EPSILON


def build_preconditioner(
    graph: Graph, sqrt_node_weights: Array, rng: "np.random.Generator"
) -> Callable[[Array], Array]:
    """Return a function that maps a block ``B`` to an approximate solution ``X`` of ``S (D - A) S X = B``.

    ``D - A`` is the Laplacian of ``graph``, and ``S`` is the diagonal matrix of ``1 / sqrt_node_weights``.
    """
    from fiedler.measures.spectrum import elimination_kernels as kernels

    graph = graph.without_loops()
    n_nodes = graph.n_nodes
    order = _choose_elimination_order(graph, rng)
    ranks = np.empty(n_nodes, np.uint32)
    ranks[order] = np.arange(n_nodes)

    edges = graph.edges()
    is_sparse = len(edges.sources) <= _MAX_EDGES_PER_NODE_TO_SPLIT * n_nodes
    multiplicity = _SPLIT_EDGE_MULTIPLICITY if is_sparse else 1
    n_slots = multiplicity * len(edges.sources)
    edge_lists = kernels.EdgeLists(
        first_slot=np.full(n_nodes, kernels.END_OF_LIST),
        next_slot=np.empty(n_slots, np.int64),
        target=np.empty(n_slots, np.uint32),
        weight=np.repeat(edges.weights_or_ones() / multiplicity, multiplicity),
        max_multiplicity=multiplicity,
    )
    kernels.insert_edges(
        edge_lists, ranks[edges.sources].repeat(multiplicity), ranks[edges.targets].repeat(multiplicity)
    )

    factor = kernels.CholeskyFactor(
        indptr=np.zeros(n_nodes + 1, np.int64),
        neighbors=np.empty(0, np.uint32),
        fractions=np.empty(0),
        pivot=np.zeros(n_nodes),
    )
    scratch = (np.zeros(n_nodes), np.zeros(n_nodes, np.int64), np.empty(n_nodes))
    rng_state = stream(rng)
    node = 0
    while node < n_nodes:
        checkpoint()
        if factor.indptr[node] + n_nodes >= len(factor.fractions):
            padding = (0, 2 * (n_slots + n_nodes))
            factor = factor._replace(
                neighbors=np.pad(factor.neighbors, padding), fractions=np.pad(factor.fractions, padding)
            )
        node = kernels.eliminate_nodes(edge_lists, factor, node, *scratch, rng_state)
    simd_width = round_up_to_simd_width(1, np.float64)

    def apply_preconditioner(block: Array) -> Array:
        permuted = (block * sqrt_node_weights[:, None]).take(order, axis=0)
        columns = range(0, permuted.shape[1], simd_width)
        parallel_map(lambda column: kernels.solve_in_place(factor, permuted, column), columns)
        solution: Array = permuted.take(ranks, axis=0)
        solution *= sqrt_node_weights[:, None]
        return solution

    return apply_preconditioner


def _choose_elimination_order(graph: Graph, rng: "np.random.Generator") -> Array:
    """Return the nodes outside the 2-core, leaves first, and then the others by ascending degree with random ties."""
    from fiedler.measures.spectrum.elimination_kernels import list_tree_nodes

    degrees = graph.csr.lengths().astype(np.int64)
    tree_nodes = np.empty(graph.n_nodes + 1, np.int64)
    n_tree_nodes = list_tree_nodes(graph.csr, degrees, tree_nodes)
    sort_keys = degrees + rng.random(graph.n_nodes)
    sort_keys[tree_nodes[:n_tree_nodes]] = np.arange(-n_tree_nodes, 0)
    return np.argsort(sort_keys)


def iterate_lobpcg(
    operator: Operator, preconditioner: Callable[[Array], Array], null_vector: Array, block: Array, k: int
) -> Iterator[tuple[Array, Array, float]]:
    """Yield the Ritz values and vectors of each iteration, with the largest error among the first ``k``.

    ``block`` has the initial vectors. The results are orthogonal to ``null_vector``, which has unit length.
    """
    block_width = block.shape[1]
    noise_floor = _RELATIVE_NOISE_FLOOR * float(operator.diagonal.max())
    values = np.zeros(0)
    vectors = block[:, :0]
    previous_directions = block[:, :0]
    directions = preconditioner(block - null_vector[:, None] * (null_vector @ block))
    while True:
        basis = _extend_basis(np.hstack([null_vector[:, None], vectors]), np.hstack([directions, previous_directions]))
        if not vectors.size and basis.shape[1] < block_width:  # A few directions dominate the preconditioned block.
            basis = _extend_basis(null_vector[:, None], np.hstack([basis, block]))
        product = operator @ basis
        coupling = compute_inner_products(vectors, product)
        projected_operator = np.block(
            [[np.diag(values), coupling], [coupling.T, compute_inner_products(basis, product)]]
        )
        _, coefficients = np.linalg.eigh(projected_operator)
        n_previous = vectors.shape[1]
        previous_directions = combine_columns(basis, coefficients[n_previous:, :block_width])
        vectors = previous_directions + combine_columns(vectors, coefficients[:n_previous, :block_width])

        residuals = operator @ vectors
        values = np.einsum("ij,ij->j", vectors, residuals)
        residuals -= vectors * values
        directions = preconditioner(residuals)
        squared_errors = np.abs(np.einsum("ij,ij->j", residuals, directions))
        errors = np.sqrt(squared_errors / np.maximum(values, noise_floor * _EPSILON))
        errors[np.einsum("ij,ij->j", residuals, residuals) < noise_floor**2] = 0
        yield values, vectors, float(errors[:k].max())


def _extend_basis(basis: Array, candidates: Array) -> Array:
    """Return an orthonormal basis of the part of ``candidates`` that is orthogonal to the orthonormal ``basis``.

    The result excludes ``basis`` and nearly dependent directions. ``candidates`` is overwritten.
    """
    for _ in range(2):  # Two passes of Gram-Schmidt are enough.
        candidates -= combine_columns(basis, compute_inner_products(basis, candidates))
        whitening = compute_whitening_matrix(
            compute_inner_products(candidates, candidates), _LINEAR_DEPENDENCE_TOLERANCE
        )
        candidates = combine_columns(candidates, whitening)
    return candidates
