"""The product of a CSR matrix, whose diagonal is stored separately, and a thin dense matrix."""

from fiedler.runtime.arrays import SIMD_VECTOR_BYTES, Array
from fiedler.runtime.jit import jit
from fiedler.runtime.jit.simd import add_scaled_vector, load_vector, scale_vector, store_vector


@jit(borrows=True)
def multiply_rows(
    matrix: tuple[Array, Array, Array, Array],
    block: Array,
    out: Array,
    factors: tuple[float, float, float],
    start: int,
    stop: int,
) -> None:
    """Set rows ``start:stop`` of ``out = scale * (matrix - shift * I) @ block + out_scale * out``.

    ``matrix`` is ``(indptr, indices, values, diagonal)`` and ``factors`` is ``(scale, shift, out_scale)``. Each pass
    over a row computes two SIMD vectors of columns.
    """
    indptr, indices, values, diagonal = matrix
    scale, shift, out_scale = factors
    simd_width = SIMD_VECTOR_BYTES // block.itemsize
    width = block.shape[1]
    for row in range(start, stop):
        for left in range(0, width, 2 * simd_width):
            right = min(left + simd_width, width - simd_width)  # An unpaired last vector is computed twice.
            left_sum = scale_vector(diagonal[row] - shift, load_vector(block, row, left))
            right_sum = scale_vector(diagonal[row] - shift, load_vector(block, row, right))
            for entry in range(indptr[row], indptr[row + 1]):
                left_sum = add_scaled_vector(left_sum, values[entry], load_vector(block, indices[entry], left))
                right_sum = add_scaled_vector(right_sum, values[entry], load_vector(block, indices[entry], right))
            left_sum = scale_vector(scale, left_sum)
            right_sum = scale_vector(scale, right_sum)
            if out_scale:
                left_sum = add_scaled_vector(left_sum, out_scale, load_vector(out, row, left))
                right_sum = add_scaled_vector(right_sum, out_scale, load_vector(out, row, right))
            store_vector(out, row, left, left_sum)
            store_vector(out, row, right, right_sum)
