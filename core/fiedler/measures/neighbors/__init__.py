"""k-nearest-neighbor search among the rows of a matrix.

Small or sparse inputs are searched by brute force, and low-dimensional ones with a k-d tree. Other inputs use the
fastest approximate method whose recall, measured on a sample of the queries, is high enough.
"""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fiedler.graph.csr import CSR
from fiedler.graph.csr_ops import has_entries
from fiedler.measures.neighbors.duplicates import UniqueRows
from fiedler.measures.neighbors.exact import ExactSearch, compute_squared_norms
from fiedler.runtime.arrays import Array, split_by_lengths
from fiedler.runtime.blas import serial_blas
from fiedler.runtime.limits import require_memory
from fiedler.runtime.progress import progress
from fiedler.runtime.seeds import block_rng
from fiedler.runtime.threads import parallel_map, spans

Metric: TypeAlias = Literal["euclidean", "cosine"]
SearchFunction: TypeAlias = Callable[[Any, int], Array]
"""A function from query rows and a count to the indices of each query's nearest rows, nearest first."""

_MAX_BRUTE_FORCE_PAIRS = 20_000**2
_RECALL_SAMPLE_SIZE = 512
_RECALL_SAMPLE_TASK_COUNT = 16
_MIN_SAMPLE_RECALL = 0.97
"""The recall required on the sample, so that the recall over all queries is at least 0.95."""
_RECALL_DISTANCE_TOLERANCE = 1e-9  # Relative.
_MAX_PROBED_FRACTION = 0.4
"""If the index probes a larger fraction of the rows, a matrix product with all rows is faster."""
_OVERSAMPLING_FACTORS = (2, 3, 5, 10, 20)
_MAX_KD_TREE_DIMENSION = 5
_MAX_QUERIES_PER_TASK = 128
_NEIGHBORS_PER_TASK = 1 << 14
_BYTES_PER_VALUE = 12
_BYTES_PER_NEIGHBOR = 80


class NeighborPairs(NamedTuple):
    """Pairs of row indices, grouped by query. ``recall`` is measured on a sample, or None if the search was exact."""

    queries: Array
    neighbors: Array
    recall: float | None


def normalize_rows(rows: Any) -> tuple[Any, Array]:
    """Return the nonzero ``rows`` scaled to unit length, and their indices."""
    max_magnitudes = abs(rows).max(axis=1)
    if not isinstance(rows, np.ndarray):
        max_magnitudes = max_magnitudes.toarray().ravel()
    nonzero_indices = np.flatnonzero(max_magnitudes)
    # Dividing by the largest magnitude first keeps the squares from overflowing or underflowing.
    rows = rows[nonzero_indices].astype(np.float64, copy=False) / max_magnitudes[nonzero_indices, None]
    rows = rows / np.sqrt(compute_squared_norms(rows))[:, None]
    if not isinstance(rows, np.ndarray):
        rows = rows.tocsr()
    return rows, nonzero_indices


def find_nearest_rows(
    rows: Any, queries: Array, k: int, seed: int, excluded: CSR | None = None, n_candidates: int | None = None
) -> NeighborPairs:
    """Find up to ``k`` nearest ``rows``, by Euclidean distance, to each row whose index is in ``queries``.

    The result omits the query itself and the entries in its row of ``excluded``, and may reorder the queries. If
    ``n_candidates`` is not None, only ``rows[:n_candidates]`` can be neighbors. A large search may be approximate, and
    is randomized by ``seed``. Raise `LimitError` if it would exceed the memory limit.
    """
    candidates = rows if n_candidates is None else rows[:n_candidates]
    n_rows = candidates.shape[0]
    excluded_counts = np.zeros_like(queries) if excluded is None else excluded.lengths().astype(np.int64)[queries]
    search_counts = np.minimum(k + 1 + excluded_counts, n_rows)
    required_bytes = _BYTES_PER_VALUE * rows.size + _BYTES_PER_NEIGHBOR * len(queries) * min(k, n_rows)
    require_memory(required_bytes, f"finding {k:,} neighbours", "lower k")
    if not len(queries) or not n_rows:
        return NeighborPairs(queries[:0], queries[:0], None)

    def run_task(task: Array) -> tuple[Array, Array]:
        """Return parallel arrays of query and neighbor row indices for ``queries[task]``, and report progress."""
        task_queries = queries[task]
        count = int(search_counts[task].max())
        nearest = search(rows[task_queries], min(count, unique.rows.shape[0]))
        incomplete = np.flatnonzero(nearest[:, -1] < 0)
        if incomplete.size:
            nearest[incomplete] = exact_search(rows[task_queries[incomplete]], nearest.shape[1])
        nearest = unique.expand_indices(nearest, count)
        is_neighbor = nearest != task_queries[:, None]
        if excluded is not None:
            is_excluded = has_entries(excluded, np.repeat(task_queries, count), nearest.ravel())
            is_neighbor &= ~is_excluded.reshape(nearest.shape)
        is_neighbor &= is_neighbor.cumsum(axis=1) <= k
        advance(len(task))
        return np.repeat(task_queries, is_neighbor.sum(axis=1)), nearest[is_neighbor]

    with serial_blas(), progress("finding neighbours", len(queries)) as advance:
        if _should_use_brute_force(candidates, len(queries)):
            unique = UniqueRows(candidates)
        else:
            unique = UniqueRows.from_rows(candidates)
        exact_search = ExactSearch(unique.rows)
        search, recall = _select_search(rows, queries, unique.rows, k + 1, exact_search, seed)
        cells = search.assign_cells(rows, queries) if hasattr(search, "assign_cells") else queries
        task_results = parallel_map(run_task, _split_into_tasks(search_counts, cells))
    pair_queries = np.concatenate([task_queries for task_queries, _ in task_results])
    pair_neighbors = np.concatenate([task_neighbors for _, task_neighbors in task_results])
    return NeighborPairs(pair_queries, pair_neighbors, recall)


def can_load_faiss() -> bool:
    """Return whether faiss is installed, and can be imported safely.

    On macOS, faiss and PyTorch each bundle an OpenMP runtime, and a process that loads both crashes. PyTorch may be
    imported at any later time, so it is enough that it is installed.
    """
    if sys.platform == "darwin" and find_spec("torch") is not None:
        return False
    return find_spec("faiss") is not None


def _should_use_brute_force(candidates: Any, n_queries: int) -> bool:
    """Return whether to compare all pairs, because queries, rows or pairs are few or ``candidates`` is sparse."""
    n_rows = candidates.shape[0]
    is_small = n_queries * n_rows <= _MAX_BRUTE_FORCE_PAIRS or min(n_queries, n_rows) < 4 * _RECALL_SAMPLE_SIZE
    return is_small or not isinstance(candidates, np.ndarray)


def _split_into_tasks(search_counts: Array, cells: Array) -> list[Array]:
    """Return an array of query indices for each task, ordered by the exponent of ``search_counts``, then by ``cells``.

    ``search_counts`` holds each query's number of rows to find, and a task's counts share one binary exponent.
    ``cells`` is a sort key for locality. A task searches for its largest count for every query, so tasks with large
    counts get fewer queries.
    """
    exponents = np.frexp(search_counts)[1]
    order = np.lexsort((cells, exponents))
    tasks = []
    for exponent, indices in enumerate(split_by_lengths(order, np.bincount(exponents))):
        task_size = min(max(_NEIGHBORS_PER_TASK >> exponent, 1), _MAX_QUERIES_PER_TASK)
        tasks += [indices[start:stop] for start, stop in spans(len(indices), task_size)]
    return tasks


def _select_search(
    rows: Any, queries: Array, candidates: Any, count: int, exact_search: SearchFunction, seed: int
) -> tuple[SearchFunction, float | None]:
    """Return a function that searches ``candidates``, and its recall on a sample, which is None for an exact search.

    Small or sparse inputs use ``exact_search``, and low-dimensional ones a k-d tree. Others use the inverted file or
    else brute force in single precision, if its recall for ``count`` neighbors of a sample of ``rows[queries]`` reaches
    ``_MIN_SAMPLE_RECALL``. The fallback is ``exact_search``.
    """
    if _should_use_brute_force(candidates, len(queries)):
        return exact_search, None
    if rows.shape[1] <= _MAX_KD_TREE_DIMENSION:
        from scipy.spatial import KDTree

        tree = KDTree(candidates)
        return lambda query_rows, count: tree.query(query_rows, count)[1].reshape(-1, count), None
    rng = block_rng(seed)
    count = min(count, len(candidates))
    sample = rows[rng.choice(queries, _RECALL_SAMPLE_SIZE, replace=False)]
    true_neighbors, true_distances = _search_sample(exact_search, sample, candidates, count)
    max_distances = true_distances.max(axis=1, keepdims=True) * (1 + _RECALL_DISTANCE_TOLERANCE)

    def measure_recall(search: SearchFunction) -> float:
        """Return the mean recall of ``search`` on ``sample``, excluding the query itself.

        Any row that is as near as the last true neighbor counts as a hit.
        """
        _, distances = _search_sample(search, sample, candidates, count)
        hit_counts = (distances <= max_distances).sum(axis=1) - 1
        return float(hit_counts.mean() / (count - 1))

    if can_load_faiss():
        from fiedler.measures.neighbors.inverted_file import InvertedFileSearch

        index = InvertedFileSearch(candidates, rng)
        probed_fraction = index.fit_probe_count(sample, true_neighbors[:, 1:])
        if probed_fraction < _MAX_PROBED_FRACTION:
            for factor in _OVERSAMPLING_FACTORS:
                index.oversampling_factor = factor
                recall = measure_recall(index)
                if recall >= _MIN_SAMPLE_RECALL:
                    return index, recall
    float32_search = ExactSearch(candidates, np.float32)
    recall = measure_recall(float32_search)
    if recall >= _MIN_SAMPLE_RECALL:
        return float32_search, recall
    return exact_search, None


def _search_sample(search: SearchFunction, sample: Array, candidates: Array, count: int) -> tuple[Array, Array]:
    """Return the indices of the ``count`` nearest ``candidates`` to each ``sample`` row, and their squared distances.

    Where ``search`` finds too few, the index is -1 and the distance is infinite.
    """

    def search_block(block: Array) -> tuple[Array, Array]:
        nearest = search(block, count)
        distances = [
            compute_squared_norms(candidates[indices] - row) for row, indices in zip(block, nearest, strict=True)
        ]
        return nearest, np.where(nearest < 0, np.inf, distances)

    block_results = parallel_map(search_block, np.split(sample, _RECALL_SAMPLE_TASK_COUNT))
    nearest, distances = map(np.concatenate, zip(*block_results, strict=True))
    return nearest, distances
