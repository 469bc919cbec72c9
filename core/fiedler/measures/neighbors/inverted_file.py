"""Approximate nearest-neighbor search with faiss's inverted file and product quantization (IVF-PQ).

The rows are clustered into cells and stored as short codes. A query is compared only with the codes in its nearest
cells, and the best candidates are then reranked by their true distances.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import faiss
import numpy as np

from fiedler.measures.neighbors.exact import ExactSearch
from fiedler.runtime.arrays import Array
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import parallel_map, spans

_TRAINING_ROWS_PER_CELL = 48
_BITS_PER_VALUE = 4
_VALUES_PER_TASK = 1 << 19
_CELL_KMEANS_ITERATIONS = 6
_CODEBOOK_KMEANS_ITERATIONS = 8
_TRAINING_ROWS_PER_CODEWORD = 64
# The fraction of a sample's true neighbors that the probed cells must contain.
_MIN_NEIGHBOR_COVERAGE = 0.985


class InvertedFileSearch:
    """An approximate `ExactSearch`, which reranks ``oversampling_factor`` times the requested number of rows."""

    def __init__(self, rows: Array, rng: "np.random.Generator") -> None:
        self._rows = rows.astype(np.float32)
        self.oversampling_factor = 2
        n_rows, dimension = rows.shape
        n_cells = math.isqrt(n_rows) // 3
        index = faiss.IndexIVFPQFastScan(faiss.IndexFlatL2(dimension), dimension, n_cells, dimension, _BITS_PER_VALUE)
        index.by_residual = True
        index.cp.niter = _CELL_KMEANS_ITERATIONS
        index.pq.cp.niter = _CODEBOOK_KMEANS_ITERATIONS
        index.pq.cp.max_points_per_centroid = _TRAINING_ROWS_PER_CODEWORD
        with _disable_openmp_threads():
            index.train(self._rows[rng.permutation(n_rows)[: _TRAINING_ROWS_PER_CELL * n_cells]])
            # The blocks are added serially, because faiss 1.16 corrupts its heap on merging indexes of this type.
            for start, stop in spans(n_rows, max(_VALUES_PER_TASK // dimension, 1)):
                checkpoint()
                index.add(self._rows[start:stop])
        self._index = index
        self._centroid_search = ExactSearch(index.quantizer.reconstruct_n(0, n_cells), np.float32)
        self._row_cells = self.assign_cells(rows, np.arange(n_rows))

    def assign_cells(self, rows: Array, indices: Array) -> Array:
        """Return the nearest cell to each of ``rows[indices]``."""
        blocks = np.array_split(indices, len(indices) * rows.shape[1] // _VALUES_PER_TASK + 1)
        return np.concatenate(parallel_map(lambda block: self._centroid_search(rows[block], 1)[:, 0], blocks))

    def fit_probe_count(self, queries: Array, neighbors: Array) -> float:
        """Set the number of probed cells so that they contain nearly all true ``neighbors`` of ``queries``.

        Return the mean fraction of the rows that a query then probes.
        """
        ranked_cells = self._centroid_search(queries, self._index.nlist)
        neighbor_ranks = np.take_along_axis(ranked_cells.argsort(axis=1), self._row_cells[neighbors], axis=1)
        self._index.nprobe = int(np.quantile(neighbor_ranks, _MIN_NEIGHBOR_COVERAGE, method="higher")) + 1
        cell_sizes = np.bincount(self._row_cells, minlength=self._index.nlist)
        n_probed_rows = cell_sizes[ranked_cells[:, : self._index.nprobe]].sum()
        return float(n_probed_rows / len(queries) / len(self._row_cells))

    def __call__(self, queries: Array, count: int) -> Array:
        """Return the ``count`` nearest rows to each of ``queries``, padded with -1 if the probed cells have too few."""
        queries = queries.astype(np.float32)
        with _disable_openmp_threads():
            candidates: Array = self._index.search(queries, self.oversampling_factor * count)[1]
        differences = self._rows.take(candidates, axis=0)
        differences -= queries[:, None]
        distances = np.where(candidates < 0, np.inf, np.einsum("ijk,ijk->ij", differences, differences))
        return np.take_along_axis(candidates, distances.argsort(axis=1, kind="stable")[:, :count], axis=1)


@contextmanager
def _disable_openmp_threads() -> Iterator[None]:
    """Run faiss on the calling thread only, because OpenMP's threads do not survive a fork.

    The thread count is thread-local, so other users of faiss are unaffected.
    """
    previous_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(previous_count)
