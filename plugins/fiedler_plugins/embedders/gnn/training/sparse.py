"""A constant sparse matrix in PyTorch, whose transpose is built once instead of in every backward pass."""

import copy
import warnings
from typing import Any

import numpy as np
import torch


class _SparseDenseProduct(torch.autograd.Function):  # type: ignore[misc]
    """The product of a `SparseMatrix` and a dense tensor, differentiable only with respect to the dense tensor."""

    @staticmethod
    def forward(context: Any, matrix: "SparseMatrix", dense: Any) -> Any:
        context.matrix = matrix
        return matrix.get_tensor(transposed=False) @ dense

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[None, Any]:
        return None, context.matrix.get_tensor(transposed=True) @ gradient.contiguous()


class SparseMatrix:
    def __init__(self, matrix: Any, device: Any) -> None:
        """Copy the scipy ``csr_array`` ``matrix`` and the sparsity pattern of its transpose to ``device``."""
        entry_indices = np.arange(matrix.nnz)
        transpose = type(matrix)((entry_indices, matrix.indices, matrix.indptr), shape=matrix.shape).T.tocsr()
        self.shape = matrix.shape
        self._pattern = _copy_pattern(matrix, device)
        self._transposed_pattern = _copy_pattern(transpose, device)
        self._transposed_order = torch.tensor(transpose.data, device=device)
        self.values = torch.tensor(matrix.data, dtype=torch.float32, device=device)
        self._cached_tensors: dict[bool, Any] = {}
        with warnings.catch_warnings(action="ignore"):  # PyTorch warns once that CSR support is in beta.
            self.get_tensor(transposed=False)

    def with_values(self, values: Any) -> "SparseMatrix":
        """Return a matrix with the same sparsity pattern and the entries ``values``."""
        matrix = copy.copy(self)
        matrix.values = values
        matrix._cached_tensors = {}
        return matrix

    def get_tensor(self, *, transposed: bool) -> Any:
        """Return the matrix or its transpose as a cached CSR tensor."""
        if transposed not in self._cached_tensors:
            if transposed:
                values = self.values.index_select(0, self._transposed_order)
                arguments = (*self._transposed_pattern, values, self.shape[::-1])
            else:
                arguments = (*self._pattern, self.values, self.shape)
            self._cached_tensors[transposed] = torch.sparse_csr_tensor(*arguments, check_invariants=False)
        return self._cached_tensors[transposed]

    def __matmul__(self, dense: Any) -> Any:
        return _SparseDenseProduct.apply(self, dense.contiguous())


def _copy_pattern(matrix: Any, device: Any) -> list[Any]:
    """Return the ``indptr`` and ``indices`` of ``matrix`` as tensors on ``device``."""
    return [torch.tensor(array, dtype=torch.int32, device=device) for array in (matrix.indptr, matrix.indices)]
