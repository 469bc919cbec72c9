"""Linear algebra on tall-and-skinny matrices, in fixed row blocks so that the thread count changes no result."""

from fiedler.measures.spectrum.laplacian import LaplacianKind, build_mean_operator
from fiedler.measures.spectrum.operator import Operator, combine_columns, compute_inner_products, split_row_blocks
from fiedler.runtime.blas import serial_blas

__all__ = [
    "LaplacianKind",
    "Operator",
    "build_mean_operator",
    "combine_columns",
    "compute_inner_products",
    "serial_blas",
    "split_row_blocks",
]
