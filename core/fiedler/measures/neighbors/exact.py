"""Brute-force nearest-neighbor search, by matrix products with one tile of rows at a time."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.settings import checkpoint
from fiedler.runtime.threads import parallel_map, spans

_ROWS_PER_TILE = 2048
_VALUES_PER_TASK = 1 << 16
# A result is accepted if the rounding error of its products is at most this fraction of its largest squared distance.
_MAX_RELATIVE_ERROR = 1e-7


class _Tile(NamedTuple):
    """A block of consecutive rows from index ``start``, stored transposed, with half of each row's squared norm."""

    start: int
    transposed: Any
    half_squared_norms: Array


class ExactSearch:
    """A callable that returns the indices of the ``count`` rows that are nearest to each query. Rows may be sparse.

    Rows are ranked by matrix products, whose rounding error grows with the distance from the origin. In double
    precision, queries that lie too far from it are searched again with the origin moved among them.
    """

    def __init__(self, rows: Any, dtype: type = np.float64) -> None:
        self._rows = rows
        self._dtype = dtype
        self._tiles = list(_make_tiles(rows, dtype))

    def __call__(self, queries: Any, count: int) -> Array:
        queries = queries.astype(self._dtype, copy=False)
        nearest = _rank_by_products(self._tiles, queries, count)
        if self._dtype is not np.float64:
            return nearest
        pending = np.flatnonzero(~self._is_precise(queries, queries, nearest))
        while len(pending):
            origin = queries[pending[:1]]
            shifted_queries = _subtract_row(queries[pending], origin)
            is_close = self._is_precise(queries[pending], shifted_queries, nearest[pending])
            close = pending[is_close]
            tiles = _make_tiles(self._rows, self._dtype, origin)
            nearest[close] = _rank_by_products(tiles, shifted_queries[is_close], count)
            # The true neighbors may be nearer than the earlier ones, and so may need more precision still.
            is_close[is_close] = self._is_precise(queries[close], shifted_queries[is_close], nearest[close])
            pending = pending[~is_close]
        return nearest

    def _is_precise(self, queries: Any, shifted_queries: Any, nearest: Array) -> Array:
        """Return a mask of the ``queries`` whose rounding error is negligible at the distance of their last neighbor.

        The error is estimated from ``shifted_queries``, the queries relative to the origin of the products. ``nearest``
        has each query's neighbor indices. A query that equals all of its neighbors is also precise.
        """
        errors = np.finfo(np.float64).eps * np.sqrt(queries.shape[1]) * compute_squared_norms(shifted_queries)
        distances = compute_squared_norms(self._rows[nearest[:, -1]] - queries)
        is_precise: Array = errors <= _MAX_RELATIVE_ERROR * distances
        for index in np.flatnonzero(~is_precise & (distances == 0)).tolist():  # No row is nearer than a duplicate.
            differences = _subtract_row(self._rows[nearest[index]], queries[index : index + 1])
            is_precise[index] = not compute_squared_norms(differences).any()
        return is_precise


def _make_tiles(rows: Any, dtype: type, origin: Any = None) -> Iterator[_Tile]:
    """Yield ``rows`` in tiles of ``dtype``, after subtracting the one-row matrix ``origin`` if there is one."""
    for start, stop in spans(rows.shape[0], _ROWS_PER_TILE):
        tile = rows[start:stop].astype(dtype, copy=False)
        if origin is not None:
            tile = _subtract_row(tile, origin)
        transposed = tile.T if isinstance(tile, np.ndarray) else tile.T.tocsr()
        yield _Tile(start, transposed, compute_squared_norms(tile) / 2)


def _subtract_row(rows: Any, row: Any) -> Any:
    """Subtract the one-row matrix ``row`` from each of ``rows``."""
    return rows - (row if isinstance(row, np.ndarray) else row[np.zeros(rows.shape[0], np.int64)])


def _rank_by_products(tiles: Iterable[_Tile], queries: Any, count: int) -> Array:
    """Return the indices of the ``count`` rows of ``tiles`` that are nearest to each of ``queries``."""
    from fiedler.measures.neighbors.kernels import update_top_k

    if count > _ROWS_PER_TILE:  # Too many for insertion sort.
        costs = np.hstack([tile.half_squared_norms - queries @ tile.transposed for tile in tiles])
        return costs.argsort(axis=1, kind="stable")[:, :count]
    scores = np.full((queries.shape[0], count), -np.inf, queries.dtype)
    nearest = np.full(scores.shape, -1)
    for tile in tiles:
        checkpoint()
        products = queries @ tile.transposed
        if not isinstance(products, np.ndarray):
            products = products.toarray()
        update_top_k(products, tile.half_squared_norms, tile.start, scores, nearest)
    return nearest


def compute_squared_norms(rows: Any) -> Array:
    """Return the squared Euclidean norm of each of the dense or sparse ``rows``."""
    norms: Array = np.einsum("ij,ij->i", rows, rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)
    return norms


def compute_squared_distances(rows: Any, sources: Array, targets: Array) -> Array:
    """Return the squared distance from ``rows[sources[i]]`` to ``rows[targets[i]]``; exactly 0 for equal rows."""
    pairs_per_task = max(_VALUES_PER_TASK * rows.shape[0] // max(rows.size, 1), 1)
    blocks = [slice(*span) for span in spans(len(sources), pairs_per_task)]
    chunks = parallel_map(lambda block: compute_squared_norms(rows[sources[block]] - rows[targets[block]]), blocks)
    return np.concatenate([np.zeros(0), *chunks])
