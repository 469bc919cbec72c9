"""Array type aliases and general array operations."""

import itertools
import struct
from collections import defaultdict
from collections.abc import Collection
from operator import countOf
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
SparseArray: TypeAlias = Any
"""A scipy sparse array. scipy has no type annotations, and is imported lazily."""

SIMD_VECTOR_BYTES = 32
"""The size in bytes of the SIMD vectors in `fiedler.runtime.jit.simd`."""
_MIN_USED_FRACTION_FOR_VIEW = 0.8
"""A shorter prefix is copied, so that the rest of its buffer can be freed."""


class EncodedColumn(NamedTuple):
    """A dictionary-encoded column: row ``r`` is ``values[codes[r]]``, so each distinct value is converted once."""

    values: Any
    codes: Array


def make_read_only(array: Array) -> Array:
    """Return a read-only view of ``array``."""
    view = array.view()
    view.setflags(write=False)
    return view


def tensor_to_array(values: Any) -> Any:
    """Return a PyTorch tensor as a dense array, with floats widened to at least float32; anything else unchanged."""
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # numpy has no bfloat16, and scipy no float16.
        tensor = tensor.float()
    return tensor.numpy()


def to_object_array(values: Collection[Any]) -> Array:
    """Return ``values`` as a one-dimensional object array, even if they are tuples."""
    return np.fromiter(values, dtype=object, count=len(values))


def pack_homogeneous_numbers(values: Collection[Any]) -> Array | None:
    """Return ``values`` as an array if all are built-in floats, or all are built-in ints within int64; else None.

    Packing them with `struct` takes half the time that numpy takes.
    """
    value_type = type(next(iter(values), 0))
    if value_type not in (int, float) or countOf(map(type, values), value_type) < len(values):
        return None
    format_code = "q" if value_type is int else "d"
    numbers = np.empty(len(values), np.int64 if value_type is int else np.float64)
    try:
        struct.Struct(f"{len(values)}{format_code}").pack_into(numbers.data, 0, *values)
    except struct.error:
        return None
    return numbers


def make_cursor(*names: str) -> Array:
    """Return a one-element structured array with a zeroed int64 field for each of ``names``.

    A resumable kernel keeps its loop state in it between calls, and reads a field as ``state[0][name]``.
    """
    return np.zeros(1, [(name, np.int64) for name in names])


def compute_offsets(counts: Array, dtype: type = np.int64) -> Array:
    """Return the prefix sums of ``counts``, starting at zero: item ``i`` spans ``offsets[i]:offsets[i + 1]``."""
    offsets: Array = np.zeros(len(counts) + 1, dtype)
    np.add.accumulate(counts, dtype=dtype, out=offsets[1:])
    return offsets


def split_by_lengths(values: Any, lengths: Array) -> list[Any]:
    """Split the list or array ``values`` into consecutive slices of ``lengths``."""
    return [values[start:stop] for start, stop in itertools.pairwise(compute_offsets(lengths).tolist())]


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate ``range(start, start + length)`` for each pair of ``starts`` and ``lengths``."""
    offsets = compute_offsets(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


def truncate_array(values: Array, size: int) -> Array:
    """Return ``values[:size]``: a copy if ``size`` is below 80% of the length, and otherwise a view."""
    if size < _MIN_USED_FRACTION_FOR_VIEW * len(values):
        return values[:size].copy()
    return values[:size]


def compact_slices(values: Array, slices: list[slice]) -> Array:
    """Move the ascending ``slices`` of ``values`` to its front in place, and return that prefix.

    The prefix is a view or a copy, as in `truncate_array`.
    """
    size = 0
    for segment in slices:
        length = segment.stop - segment.start
        if segment.start > size:
            values[size : size + length] = values[segment]
        size += length
    return truncate_array(values, size)


def sort_unique(keys: Array) -> Array:
    """Return the unique integer ``keys``, sorted. ``np.unique`` hashes them, which takes several times as long."""
    keys = np.sort(keys)
    return np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])


def find_top_indices(values: Array, count: int) -> Array:
    """Return the indices of the ``count`` largest ``values``, largest first, without a full sort. NaN is omitted."""
    threshold = -np.inf
    comparable_values = values[~np.isnan(values)]
    if 0 < count < len(comparable_values):
        threshold = np.partition(comparable_values, -count)[-count]
    candidates = np.flatnonzero(values >= threshold)
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def round_up_to_simd_width(width: int, dtype: Any) -> int:
    """Round the column count ``width`` up to a multiple of the SIMD vector length for ``dtype``."""
    vector_length = SIMD_VECTOR_BYTES // int(np.dtype(dtype).itemsize)
    vector_count = -(-width // vector_length)
    return vector_count * vector_length


def factorize_values(values: Collection[Any]) -> tuple[list[Any], Array]:
    """Return the unique ``values`` in order of first occurrence, and each value's index among them.

    Each value is hashed once.
    """
    code_by_value: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(code_by_value.__getitem__, values), np.int64, len(values))
    return list(code_by_value), codes
