"""Atomic operations on integer array elements, for kernels that run on several threads.

They have acquire-release ordering: a thread that reads a change also sees everything that the writer wrote before it.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _emit_operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Return the address of ``args[0][args[1]]``, followed by the remaining ``args`` cast to the array's dtype."""
    array_type, index_type, *value_types = signature.args
    data = context.make_array(array_type)(context, builder, args[0]).data
    address = builder.gep(data, [context.cast(builder, args[1], index_type, types.intp)])
    values = [
        context.cast(builder, value, value_type, array_type.dtype)
        for value, value_type in zip(args[2:], value_types, strict=True)
    ]
    return [address, *values]


def _define_atomic_load(typing_context: Any, array: Any, index: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `load`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        alignment_bytes = array.dtype.bitwidth // 8
        return builder.load_atomic(*_emit_operands(context, builder, signature, args), "acquire", alignment_bytes)

    return array.dtype(array, index), generate_code


def _define_fetch_add(typing_context: Any, array: Any, index: Any, amount: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `fetch_add`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", *_emit_operands(context, builder, signature, args), "acq_rel")

    return array.dtype(array, index, amount), generate_code


def _define_compare_and_swap(typing_context: Any, array: Any, index: Any, expected: Any, desired: Any) -> Any:
    """Return the numba signature and code generator of the intrinsic `compare_and_swap`."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value_and_success = builder.cmpxchg(*_emit_operands(context, builder, signature, args), "acq_rel", "acquire")
        return builder.extract_value(value_and_success, 1)

    return types.boolean(array, index, expected, desired), generate_code


load = intrinsic(_define_atomic_load)
"""``(array, index)``: return the current value of the element."""
fetch_add = intrinsic(_define_fetch_add)
"""``(array, index, amount)``: add ``amount`` to the element, and return its previous value."""
compare_and_swap = intrinsic(_define_compare_and_swap)
"""``(array, index, expected, desired)``: store ``desired`` if the element is ``expected``; return whether it was."""
