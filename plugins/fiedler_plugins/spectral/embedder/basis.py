"""Choose eigenvectors so that they don't depend on the order of the nodes.

An eigenvector's sign is arbitrary, and so is the basis of a repeated eigenvalue. Both are fixed as in a pivoted QR
factorisation: the next basis vector is the projection onto the eigenspace of the node that has the longest one, and
the space is then deflated. Tied nodes are distinguished by a symmetric function of their projections. Nodes that tie in
that too are images of each other under an automorphism, so either gives the same values, in another order.
"""

from itertools import pairwise

import numpy as np

from fiedler.kit import Array

# Relative differences below this are rounding.
_TIE_TOLERANCE = 1e-7
_MAX_TIED_NODES = 256
# Constants without any relation to a graph's structure, so that the tie-breaker has no symmetry itself.
_OFFSET = 0.3183
_DECAY = 0.5772


def find_eigenspace_starts(eigenvalues: Array) -> list[int]:
    """Return the index at which each run of equal ``eigenvalues`` starts."""
    tolerance = _TIE_TOLERANCE * np.abs(eigenvalues).max(initial=0)
    return [0, *(np.flatnonzero(np.abs(np.diff(eigenvalues)) > tolerance) + 1).tolist()]


def compute_canonical_basis(eigenvalues: Array, eigenvectors: Array, column_count: int) -> Array:
    """Return the first ``column_count`` eigenvectors in the canonical basis of their eigenspaces."""
    columns = []
    for start, stop in pairwise([*find_eigenspace_starts(eigenvalues), len(eigenvalues)]):
        if start < column_count:
            columns += _pivot_eigenspace(eigenvectors[:, start:stop], min(stop, column_count) - start)
    return np.column_stack(columns)


def _pivot_eigenspace(basis: Array, vector_count: int) -> list[Array]:
    """Return ``vector_count`` orthonormal vectors in the span of the orthonormal columns of ``basis``.

    Each is the normalised projection of the node with the longest projection onto the remaining subspace, so the result
    depends on the span and not on the choice of ``basis``.
    """
    vectors = []
    previous_vector_sum = np.zeros(len(basis))
    while True:
        lengths = np.sqrt(np.einsum("ij,ij->i", basis, basis))
        tied_nodes = np.flatnonzero(lengths >= (1 - _TIE_TOLERANCE) * lengths.max())[:_MAX_TIED_NODES]
        directions = basis[tied_nodes] / lengths[tied_nodes, None]
        direction = directions[0]
        if len(directions) > 1:
            tie_breakers = [
                ((basis @ candidate + previous_vector_sum + _OFFSET) ** 5).sum() for candidate in directions
            ]
            direction = directions[np.argmax(tie_breakers)]
        vectors.append(basis @ direction)
        if len(vectors) == vector_count:
            return vectors
        basis = basis - np.outer(vectors[-1], direction)
        previous_vector_sum = _DECAY * (previous_vector_sum + vectors[-1])
