"""Products with tall, thin matrices, in fixed blocks of rows so that results do not depend on the thread count."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fiedler.graph.csr import CSR
from fiedler.graph.csr_ops import compute_entry_rows
from fiedler.runtime.arrays import Array, SparseArray, round_up_to_simd_width
from fiedler.runtime.threads import balanced_spans, parallel_map, spans

_CELLS_PER_BLOCK = 1 << 18
_MIN_ROWS_PER_BLOCK = 1024
_MULTIPLICATIONS_PER_TASK = 16 * _CELLS_PER_BLOCK
# A narrower block is split into tasks as if it had this many columns.
_MIN_WIDTH_FOR_TASK_SIZE = 32


@dataclass(frozen=True)
class Operator:
    """A square matrix: ``values`` at the entries of ``pattern``, plus a ``diagonal`` of the same float dtype."""

    pattern: CSR
    values: Array
    diagonal: Array

    def astype(self, dtype: Any) -> "Operator":
        return Operator(self.pattern, self.values.astype(dtype, copy=False), self.diagonal.astype(dtype, copy=False))

    def to_scipy(self) -> SparseArray:
        from scipy.sparse import csr_array, diags_array

        entries = self.values, self.pattern.indices.view(np.int32), self.pattern.indptr.view(np.int32)
        return csr_array(entries, (len(self.diagonal),) * 2) + diags_array(self.diagonal, format="csr")

    def to_dense(self) -> Array:
        dense = np.diag(self.diagonal)
        dense[compute_entry_rows(self.pattern), self.pattern.indices] += self.values
        return dense

    def __matmul__(self, block: Array) -> Array:
        width = block.shape[1]
        padding = round_up_to_simd_width(width, self.values.dtype) - width
        if padding:
            block = np.pad(block, ((0, 0), (0, padding)))
        block = np.require(block, self.values.dtype, ["C", "W"])
        out = np.empty_like(block)
        self.multiply_add(block, out, scale=1.0, shift=0.0, out_scale=0.0)
        return out[:, :width]

    def multiply_add(self, block: Array, out: Array, *, scale: float, shift: float, out_scale: float) -> None:
        """Set ``out = scale * (self - shift * I) @ block + out_scale * out``.

        The width of ``block`` must be a multiple of the SIMD vector length.
        """
        from fiedler.measures.spectrum.operator_kernels import multiply_rows

        matrix = (self.pattern.indptr, self.pattern.indices, self.values, self.diagonal)
        factors = (float(scale), float(shift), float(out_scale))
        entries_per_task = _MULTIPLICATIONS_PER_TASK // max(block.shape[1], _MIN_WIDTH_FOR_TASK_SIZE)
        row_ranges = balanced_spans(self.pattern.indptr, entries_per_task)
        parallel_map(lambda rows: multiply_rows(matrix, block, out, factors, *rows), row_ranges)


def split_row_blocks(matrix: Array) -> list[slice]:
    """Split the rows of ``matrix`` into slices that depend only on its shape."""
    rows_per_block = max(_CELLS_PER_BLOCK // max(matrix.shape[1], 1), _MIN_ROWS_PER_BLOCK)
    return [slice(*rows) for rows in spans(len(matrix), rows_per_block)]


def compute_inner_products(left: Array, right: Array) -> Array:
    """Return ``left.T @ right`` as float64."""
    partial_products = parallel_map(lambda rows: left[rows].T @ right[rows], split_row_blocks(left))
    return sum(partial_products, np.zeros((left.shape[1], right.shape[1])))


def combine_columns(block: Array, coefficients: Array) -> Array:
    """Return ``block @ coefficients`` in the dtype of ``block``."""
    out = np.empty((len(block), coefficients.shape[1]), block.dtype)
    coefficients = np.ascontiguousarray(coefficients, block.dtype)
    parallel_map(lambda rows: np.matmul(block[rows], coefficients, out=out[rows]), split_row_blocks(block))
    return out


def compute_whitening_matrix(gram: Array, tolerance: float) -> Array:
    """Return the matrix that orthonormalizes the columns whose Gram matrix is ``gram``.

    It drops the nearly dependent directions, whose eigenvalue is at most ``tolerance`` times the largest.
    """
    norms = np.sqrt(np.maximum(gram.diagonal(), np.finfo(float).tiny))
    eigenvalues, eigenvectors = np.linalg.eigh(gram / norms / norms[:, None])
    is_independent = eigenvalues > tolerance * eigenvalues.max(initial=0)
    whitening: Array = eigenvectors[:, is_independent] / np.sqrt(eigenvalues[is_independent]) / norms[:, None]
    return whitening
