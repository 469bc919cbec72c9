"""Intrinsics for kernels: a prefetch, and operations on 32-byte SIMD vectors of floats.

numba vectorises only long loops, and a row of a thin matrix is too short. With these intrinsics, a kernel processes
eight float32 or four float64 columns at once, on any processor that LLVM supports.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from fiedler.runtime.arrays import SIMD_VECTOR_BYTES

_INT32 = ir.IntType(32)
# The arguments of llvm.prefetch.
_PREFETCH_FOR_READ = 0
_PREFETCH_MAX_LOCALITY = 3
_PREFETCH_DATA_CACHE = 1


class SimdVectorType(types.Type):  # type: ignore[misc]
    """The numba type of a SIMD vector of ``length`` elements of ``dtype``."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.length = 8 * SIMD_VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"SimdVector({dtype})")


class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """The numba data model that represents a `SimdVectorType` as an LLVM vector."""

    def __init__(self, manager: Any, vector_type: SimdVectorType) -> None:
        element_type = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element_type, vector_type.length))


register_model(SimdVectorType)(_SimdVectorModel)


def _emit_vector_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return the address of ``matrix[row, column]``, the first three ``args``, as a pointer to a SIMD vector."""
    matrix_type = signature.args[0]
    matrix = context.make_array(matrix_type)(context, builder, args[0])
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    column = context.cast(builder, args[2], signature.args[2], types.intp)
    column_count = builder.extract_value(matrix.shape, 1)
    offset = builder.add(builder.mul(row, column_count), column)
    address = builder.gep(matrix.data, [offset])
    return builder.bitcast(address, context.get_value_type(SimdVectorType(matrix_type.dtype)).as_pointer())


def _emit_broadcast(context: Any, builder: Any, scalar: Any, scalar_type: Any, vector_type: SimdVectorType) -> Any:
    """Return a vector of ``vector_type`` with ``scalar`` in every element."""
    zeros = ir.Constant(context.get_value_type(vector_type), None)
    element = context.cast(builder, scalar, scalar_type, vector_type.dtype)
    vector = builder.insert_element(zeros, element, _INT32(0))
    zero_indices = ir.Constant(ir.VectorType(_INT32, vector_type.length), None)
    return builder.shuffle_vector(vector, zeros, zero_indices)


def _define_load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return the numba signature and code generator of `load_vector`, or None unless ``matrix`` is C-contiguous."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_emit_vector_address(context, builder, signature, args), align=1)

    if matrix.layout != "C":
        return None
    return SimdVectorType(matrix.dtype)(matrix, row, column), generate_code


def _define_store(typing_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Return the numba signature and code generator of `store_vector`.

    Return None unless ``matrix`` is C-contiguous and ``vector`` has its dtype.
    """

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[3], _emit_vector_address(context, builder, signature, args), align=1)
        return context.get_dummy_value()

    if matrix.layout != "C" or vector != SimdVectorType(matrix.dtype):
        return None
    return types.none(matrix, row, column, vector), generate_code


def _define_scale(typing_context: Any, factor: Any, vector: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `scale_vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(_emit_broadcast(context, builder, args[0], factor, vector), args[1])

    return vector(factor, vector), generate_code


def _define_add_scaled(typing_context: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `add_scaled_vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(_emit_broadcast(context, builder, args[1], factor, vector), args[2])
        return builder.fadd(args[0], product)

    return vector(vector, factor, vector), generate_code


def _define_prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `prefetch`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        element_address = builder.gep(data, [context.cast(builder, args[1], index, types.intp)])
        address = builder.bitcast(element_address, context.get_value_type(types.voidptr))
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type),
            [address, _INT32(_PREFETCH_FOR_READ), _INT32(_PREFETCH_MAX_LOCALITY), _INT32(_PREFETCH_DATA_CACHE)],
        )
        return context.get_dummy_value()

    return types.none(array, index), generate_code


prefetch = intrinsic(_define_prefetch)
"""``(array, index)``: start loading that element into the cache. An out-of-bounds ``index`` is harmless."""
load_vector = intrinsic(_define_load)
"""``(matrix, row, column)``: return the vector that starts there. The row must have that many columns left."""
store_vector = intrinsic(_define_store)
"""``(matrix, row, column, vector)``: write ``vector`` to the row, starting at ``column``."""
scale_vector = intrinsic(_define_scale)
"""``(factor, vector)``: return ``factor * vector``."""
add_scaled_vector = intrinsic(_define_add_scaled)
"""``(total, factor, vector)``: return ``total + factor * vector``."""
