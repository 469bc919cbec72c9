"""Spectral embedding: the eigenvectors of the smallest nontrivial eigenvalues of a Laplacian.

Repeated eigenvalues are solved completely where possible, so that `basis` can choose a canonical basis for them.
"""

from typing import Self

import numpy as np
from pydantic import Field

import fiedler as fd
from fiedler import kit
from fiedler_plugins.spectral.detector import Laplacian
from fiedler_plugins.spectral.detector.coordinates import (
    DEFAULT_TOLERANCE,
    MAX_NODES_FOR_EXACT_SOLVER,
    MINOR_COMPONENT_FRACTION,
    Coordinates,
)
from fiedler_plugins.spectral.embedder.basis import compute_canonical_basis, find_eigenspace_starts

# The solver's error depends on the order of the nodes, so pooling needs it to be at the level of rounding.
_POOLING_TOLERANCE = 1e-10
# A repeated eigenvalue that the last column cuts is completed by up to this many further eigenvectors.
_MAX_EXTRA_VECTORS = 256


class SpectralEmbedding(fd.Embedder):
    """The Laplacian's eigenvectors after the first, as coordinates; needs no features.

    The columns are unit eigenvectors, and ``details`` holds their ``eigenvalues``. A directed graph is taken as
    A + A^T. A component with at most 1/16 of the largest one's nodes lies at the origin, so that small components take
    no dimensions. Columns beyond a small graph's eigenvectors are zero. The signs, and the basis of a repeated
    eigenvalue, do not depend on the order of the nodes.

    >>> plane = fd.embed(fd.sample("three_cliques"), "spectral", dim=2, laplacian="unnormalized")
    >>> plane.details["eigenvalues"].round(2)
    array([0.55, 0.55])

    Belkin and Niyogi (2003), Laplacian eigenmaps for dimensionality reduction and data representation.
    """

    name = "spectral"
    uses_direction = False

    dim: int = Field(default=16, ge=1, description="The length of each vector.")
    laplacian: Laplacian = "regularized"
    tolerance: float = Field(
        default=DEFAULT_TOLERANCE, ge=_POOLING_TOLERANCE, le=0.1, description="The largest residual of an eigenvector."
    )

    def get_pooling_params(self) -> Self:
        return self.model_copy(update={"tolerance": _POOLING_TOLERANCE})


def run_native(graph: fd.Graph, params: SpectralEmbedding, context: fd.Context) -> fd.Embedded:
    """Return the ``params.dim`` eigenvectors after the first in a canonical basis, with their eigenvalues as details.

    Columns beyond the available eigenvectors are zero, and all are zero if ``graph`` has no edges.
    """
    kit.require_memory(8 * graph.n_nodes * params.dim, f"an embedding in {params.dim:,} dimensions", "lower dim")
    vectors = np.zeros((graph.n_nodes, params.dim))
    if not graph.n_edges:
        return fd.Embedded(vectors, details={"eigenvalues": np.zeros(0)})
    column_count = params.dim + 1
    coordinates = Coordinates(graph, params.laplacian, MINOR_COMPONENT_FRACTION, context.seed, params.tolerance)
    is_precise = params.tolerance < DEFAULT_TOLERANCE or graph.n_nodes <= MAX_NODES_FOR_EXACT_SOLVER
    extra_count = _MAX_EXTRA_VECTORS if is_precise else 0
    coordinates.n_major_components = min(coordinates.n_major_components, column_count + extra_count)
    eigenvalues, eigenvectors = _solve_complete_eigenspaces(coordinates, column_count, column_count + extra_count)
    with kit.linalg.serial_blas():
        basis = compute_canonical_basis(eigenvalues, eigenvectors, column_count)
    vectors[:, : basis.shape[1] - 1] = basis[:, 1:]
    return fd.Embedded(vectors, details={"eigenvalues": eigenvalues[1:column_count]})


def _solve_complete_eigenspaces(
    coordinates: Coordinates, min_count: int, max_count: int
) -> tuple[kit.Array, kit.Array]:
    """Return the leading eigenvalues, and their eigenvectors as columns with one row per node of the whole graph.

    The count grows beyond ``min_count`` until the eigenspace of eigenvalue number ``min_count`` is complete, up to
    ``max_count``. A small graph may have fewer than ``min_count``.
    """
    count = min(max(min_count, coordinates.n_major_components) + 1, max_count)
    while True:
        components = coordinates.compute_leading_vectors(count)
        eigenvalues = coordinates.get_eigenvalues()[:count]
        is_complete = len(eigenvalues) < count or find_eigenspace_starts(eigenvalues)[-1] >= min_count
        if is_complete or count == max_count:
            break
        count = min(2 * count, max_count)
    eigenvectors = np.zeros((coordinates.graph.n_nodes, len(eigenvalues)), order="F")
    for component, component_vectors, columns in components:
        eigenvectors[np.ix_(component.node_indices, columns)] = component_vectors
    return eigenvalues, eigenvectors


@fd.hookimpl
def fiedler_embedders() -> list[fd.Implementation]:
    return [fd.Implementation(SpectralEmbedding, run_native, supports=["weighted"])]
