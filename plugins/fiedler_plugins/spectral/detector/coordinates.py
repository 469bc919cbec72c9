"""Laplacian eigenvectors as node coordinates, for the spectral detector and the spectral embedder.

Each major connected component is solved separately and on demand, with its earlier eigenvectors as the initial guess.
The eigenpairs are ranked with the first pair of every component first, and the rest by increasing eigenvalue.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import fiedler as fd
from fiedler import kit
from fiedler.kit import Array

DEFAULT_TOLERANCE = 1e-3
"""A residual norm at which hardly any node changes its group."""
MODEL_SELECTION_TOLERANCE = 3e-2
"""A residual norm that is small enough to compare values of k."""
MAX_NODES_FOR_EXACT_SOLVER = 256
"""Up to this node count the solver is exact, whatever the tolerance."""
MINOR_COMPONENT_FRACTION = 1 / 16
"""A component with at most this fraction of the largest component's nodes is minor, and is not divided."""
_REDUCED_REGULARIZATION_FACTOR = 1 / 16
_SMOOTHING_ROUNDS = 2
# At this degree, smoothing weights a node's coordinates equally with the mean of its neighbours'.
_EQUAL_WEIGHT_DEGREE = 5
# Applied before normalizing, so that the squares of tiny entries do not underflow.
_UNDERFLOW_SCALE = 1e12
_MIN_NORM = 1e-30
# Keys of independent random streams. `clustering` uses 1 to 3.
_SOLVE_STREAM = 0
_REFINE_STREAM = 4
_REDUCED_REGULARIZATION_STREAM = 5


@dataclass
class ComponentSpectrum:
    """A major component, with the indices of its nodes in the whole graph and the eigenpairs computed so far."""

    node_indices: Array
    graph: fd.Graph
    eigenvalues: Array
    eigenvectors: Array

    @cached_property
    def neighbor_mean_operator(self) -> kit.linalg.Operator:
        return kit.linalg.build_mean_operator(self.graph).astype(np.float32)

    @cached_property
    def self_weights(self) -> Array:
        """The weight of each node's coordinates in smoothing, relative to the mean of its neighbours'."""
        return (self.graph.csr.lengths()[:, None] / _EQUAL_WEIGHT_DEGREE).astype(np.float32) ** 2


class Coordinates:
    """The eigenpairs of the major components, which have over ``minor_fraction`` of the largest one's nodes."""

    def __init__(
        self, graph: fd.Graph, laplacian: kit.linalg.LaplacianKind, minor_fraction: float, seed: int, tolerance: float
    ) -> None:
        self.graph = graph
        self.laplacian = laplacian
        self.tolerance = tolerance
        sizes = np.bincount(graph.components)
        self.n_major_components = int((sizes > minor_fraction * sizes.max(initial=0)).sum())
        self.major_node_count = int(sizes[: self.n_major_components].sum())
        """The number of nodes in the major components, which is also the maximum number of eigenpairs."""
        self._seed = seed
        self._spectra: list[ComponentSpectrum] = []
        self._is_frozen = False

    def solve_eigenpairs(self, k: int) -> None:
        """Ensure that the first ``k`` eigenpairs are computed."""
        if not self._spectra:
            major_nodes = np.flatnonzero(self.graph.components < self.n_major_components)
            for group in kit.graphs.members_of(self.graph.components[major_nodes]):
                nodes = major_nodes[group]
                self._spectra.append(
                    ComponentSpectrum(nodes, self.graph.take(nodes), np.zeros(0), np.zeros((len(nodes), 0)))
                )
        for index, spectrum in enumerate(self._spectra):
            count = min(max(k - self.n_major_components + 1, 1), len(spectrum.node_indices))
            if count > len(spectrum.eigenvalues):
                rng = kit.block_rng(self._seed, _SOLVE_STREAM, index, count)
                spectrum.eigenvalues, spectrum.eigenvectors = kit.smallest_eigenpairs(
                    spectrum.graph, count, self.laplacian, rng, tolerance=self.tolerance, guess=spectrum.eigenvectors
                )

    def refine_eigenpairs(self, k: int) -> None:
        """Set ``tolerance`` to ``DEFAULT_TOLERANCE``, and recompute the first ``k`` eigenpairs to it in place.

        Components that are small enough for the exact solver are skipped.
        """
        self.tolerance = DEFAULT_TOLERANCE
        for index, (spectrum, vectors, ranks) in enumerate(self.compute_leading_vectors(k)):
            if len(spectrum.node_indices) > MAX_NODES_FOR_EXACT_SOLVER:
                rng = kit.block_rng(self._seed, _REFINE_STREAM, index)
                spectrum.eigenvalues[: len(ranks)], vectors[:] = kit.smallest_eigenpairs(
                    spectrum.graph, len(ranks), self.laplacian, rng, tolerance=DEFAULT_TOLERANCE, guess=vectors
                )

    def reduce_regularization(self, k: int) -> "Coordinates":
        """Return a copy with the first ``k`` eigenpairs recomputed at a sixteenth of the regularization."""
        coordinates = copy(self)
        coordinates._spectra = []
        coordinates._is_frozen = True
        for index, (spectrum, vectors, ranks) in enumerate(self.compute_leading_vectors(k)):
            graph = spectrum.graph.rescaled()
            rng = kit.block_rng(self._seed, _REDUCED_REGULARIZATION_STREAM, index)
            tau = graph.strengths[0].mean() * _REDUCED_REGULARIZATION_FACTOR
            eigenpairs = kit.smallest_eigenpairs(
                graph, len(ranks), self.laplacian, rng, tolerance=DEFAULT_TOLERANCE, guess=vectors, tau=tau
            )
            coordinates._spectra.append(ComponentSpectrum(spectrum.node_indices, spectrum.graph, *eigenpairs))
        return coordinates

    def _rank_eigenpairs(self) -> tuple[Array, Array]:
        """Return the eigenvalues in ranked order, and the component of each."""
        eigenvalues = np.concatenate([spectrum.eigenvalues for spectrum in self._spectra])
        components = np.repeat(np.arange(len(self._spectra)), [len(spectrum.eigenvalues) for spectrum in self._spectra])
        is_later_pair = np.diff(components, prepend=-1) == 0
        order = np.lexsort((eigenvalues, is_later_pair))
        return eigenvalues[order], components[order]

    def get_eigenvalues(self) -> Array:
        """Return the eigenvalues computed so far, in ranked order."""
        return self._rank_eigenpairs()[0] if self._spectra else np.zeros(0)

    def compute_leading_vectors(self, k: int) -> list[tuple[ComponentSpectrum, Array, Array]]:
        """Return ``(spectrum, vectors, ranks)`` for each major component, solving for missing eigenpairs first.

        ``vectors`` is a view of its eigenvectors among the graph's first ``k`` eigenpairs, and ``ranks`` holds their
        indices among those ``k``. A copy from `reduce_regularization` solves for no further eigenpairs.
        """
        if not self._is_frozen:
            self.solve_eigenpairs(k)
        components = self._rank_eigenpairs()[1][:k]
        leading_vectors = []
        for index, spectrum in enumerate(self._spectra):
            ranks = np.flatnonzero(components == index)
            leading_vectors.append((spectrum, spectrum.eigenvectors[:, : len(ranks)], ranks))
        return leading_vectors

    def compute_points(self, spectrum: ComponentSpectrum, vectors: Array) -> Array:
        """Return the float32 points for k-means from ``vectors``, the eigenvectors of the component ``spectrum``.

        For the unnormalized Laplacian they are a copy. Otherwise the rows are scaled to unit length and smoothed
        towards their neighbours' mean, most strongly for low-degree nodes, whose directions are noisy.
        """
        points = np.array(vectors, np.float32, order="C")
        if self.laplacian == "unnormalized":
            return points
        points = normalize_rows(points * np.float32(_UNDERFLOW_SCALE))
        for _ in range(_SMOOTHING_ROUNDS):
            points = normalize_rows(spectrum.neighbor_mean_operator @ points + spectrum.self_weights * points)
        return points


def normalize_rows(points: Array) -> Array:
    """Scale the rows of ``points`` to unit length in place, and return ``points``. A zero row stays zero."""
    points /= np.maximum(np.sqrt(np.einsum("ij,ij->i", points, points)), _MIN_NORM)[:, None]
    return points
