"""Convert between numpy and Arrow through buffers: pyarrow's converters import pandas, which takes half a second."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fiedler.runtime.arrays import Array


def to_arrow_numbers(values: Array) -> Any:
    """Return the numeric array ``values`` as an Arrow array, without a copy if it is contiguous."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def build_string_array(text: Array, offsets: Array) -> Any:
    """Return an Arrow array whose string ``i`` is the UTF-8 bytes ``text[offsets[i]:offsets[i + 1]]``."""
    import pyarrow as pa

    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(text)])


def to_numpy_numbers(array: Any, dtype: type) -> Array:
    """Return the buffer of the Arrow ``array``, which must have no nulls, as a numpy view of type ``dtype``."""
    return np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset : array.offset + len(array)]


def encode_dictionary(*chunks: Any) -> tuple[Any, Array]:
    """Return the distinct values of the concatenated ``chunks``, including any null, and each row's index in them."""
    import pyarrow as pa

    encoded = pa.chunked_array(chunks).dictionary_encode(null_encoding="encode")
    if not encoded.num_chunks:
        return chunks[0], np.zeros(0, np.int32)
    codes = np.concatenate([to_numpy_numbers(chunk.indices, np.int32) for chunk in encoded.chunks])
    return encoded.chunks[-1].dictionary, codes


def find_matches(strings: Any, pattern: str) -> list[str]:
    """Return the Arrow ``strings`` that contain a match of the RE2 regular expression ``pattern``."""
    import pyarrow.compute as pc

    matches: list[str] = strings.filter(pc.match_substring_regex(strings, pattern)).to_pylist()
    return matches


def compute_sorted_union(dictionaries: Sequence[Any]) -> tuple[list[str], list[Array]]:
    """Return the distinct strings of ``dictionaries`` in Python's sort order, and each array as indices into them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    distinct_strings, codes = encode_dictionary(*(strings.cast(pa.large_string()) for strings in dictionaries))
    order = pc.sort_indices(distinct_strings)
    ranks = np.empty(len(order), np.uint32)
    ranks[to_numpy_numbers(order, np.int64)] = np.arange(len(order))
    boundaries = np.cumsum([len(strings) for strings in dictionaries[:-1]])
    return distinct_strings.take(order).to_pylist(), np.split(ranks[codes], boundaries)
