"""Table columns, backed by text or by typed values. Each conversion is lazy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fiedler.io.tables.arrow import encode_dictionary, find_matches, to_arrow_numbers, to_numpy_numbers
from fiedler.runtime.arrays import Array, factorize_values, pack_homogeneous_numbers

# `Column.contains_text` puts at most this many characters of the text into its regular expression.
_MAX_PREFIX_LENGTH = 100


@dataclass(frozen=True)
class CellError:
    """A spreadsheet cell that holds an error such as ``#N/A``, which is neither text nor a number."""

    description: str

    def __str__(self) -> str:
        return self.description

    def __repr__(self) -> str:
        return repr(self.description)


class Column(ABC):
    """One column of a table, with lazy views of its values as integers, as floats or dictionary-encoded."""

    is_text = False
    """Whether its strings came from a file without types, so that they may be parsed as numbers."""
    is_categorical = False
    """Whether a dataframe declares it categorical, even if the values are numbers."""
    category_order: list[Any] | None = None
    """The order of the categories, if a dataframe declares one."""
    prints_as_python = False
    """Whether Python's ``str`` of each value reproduces the text that it came from, such as ``5.0`` or ``10.50``."""
    uses_threads = False
    """Whether its conversions are multithreaded internally."""
    _cached_encoding: tuple[list[Any], Array] | None = None

    @cached_property
    def integers(self) -> Array | None:
        """The values, if they are all plain integers."""
        return None

    @cached_property
    def floats(self) -> Array | None:
        """The values as float64, if they are all plain numbers."""
        return None

    @property
    def native_values(self) -> Array | None:
        """The values, if the column's own type is a float or a date, so that no type inference is needed."""
        return None

    def detach(self) -> "Column":
        """Return a column of the same values that shares no writable memory with a dataframe."""
        return self

    @property
    def dictionary_encoding(self) -> tuple[list[Any], Array]:
        """The dictionary encoding: the distinct values, with None for an empty cell, and each row's index in them."""
        if self._cached_encoding is None:  # Before Python 3.12, cached_property holds one lock for all columns.
            self._cached_encoding = self._encode_values()
        return self._cached_encoding

    def encode_plain_strings(self) -> tuple[Any, Array] | None:
        """Return ``(Arrow array of distinct strings, codes)``, or None unless all are non-empty, unescaped text."""
        return None

    def contains_text(self, text: str) -> bool:
        """Return whether some cell equals ``text``."""
        plain_strings = self.encode_plain_strings()
        if plain_strings is None:
            return text in self.dictionary_encoding[0]
        escaped_prefix = "".join(f"\\x{{{ord(character):x}}}" for character in text[:_MAX_PREFIX_LENGTH])
        return text in find_matches(plain_strings[0], "^" + escaped_prefix)

    @abstractmethod
    def _encode_values(self) -> tuple[list[Any], Array]:
        """Compute the value of `dictionary_encoding`."""

    @abstractmethod
    def take(self, rows: Array | slice) -> "Column":
        """Return a column of the selected ``rows``."""

    def get_value(self, row: int) -> Any:
        """Return the value in ``row``, or an empty string if it is missing."""
        value = self.take(slice(row, row + 1)).dictionary_encoding[0][0]
        return "" if value is None else value

    def find_rows(self, predicate: Callable[[Any], object]) -> Array:
        """Return the indices of the rows whose value meets ``predicate``, which is called once per distinct value."""
        values, codes = self.dictionary_encoding
        is_match = np.fromiter(map(predicate, values), bool, len(values))
        return np.flatnonzero(is_match[codes] if is_match.any() else [])


class ArrowColumn(Column):
    """A column backed by an Arrow array."""

    def __init__(self, array: Any) -> None:
        import pyarrow as pa

        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        self.is_categorical = pa.types.is_dictionary(array.type)
        if self.is_categorical:
            self.category_order = array.dictionary.to_pylist() if array.type.ordered else None
            array = ArrowColumn(array.dictionary)._array.take(array.indices)
        if pa.types.is_string_view(array.type):
            array = array.cast(pa.large_string())
        elif pa.types.is_decimal(array.type) and array.type.scale == 0:  # Data warehouses export integers this way.
            with suppress(pa.ArrowInvalid):
                array = array.cast(pa.int64())
        self._array: Any = array
        self.is_floating: bool = pa.types.is_floating(array.type)

    @cached_property
    def integers(self) -> Array | None:
        import pyarrow as pa

        if self._array.null_count or not pa.types.is_integer(self._array.type):
            return None
        try:
            return to_numpy_numbers(self._array.cast(pa.int64()), np.int64)
        except pa.ArrowInvalid:  # An unsigned value overflows int64.
            return None

    @cached_property
    def floats(self) -> Array | None:
        import pyarrow as pa

        arrow_type = self._array.type
        is_numeric = pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type)
        if self._array.null_count or not is_numeric:
            return None
        return to_numpy_numbers(self._array.cast(pa.float64(), safe=False), np.float64)

    @property
    def native_values(self) -> Array | None:
        import pyarrow as pa

        arrow_type = self._array.type
        if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
            dates: Array = self._array.to_numpy(zero_copy_only=False)
            return dates
        if pa.types.is_float32(arrow_type) and self.floats is not None:
            return self.floats.astype(np.float32)
        return self.floats if pa.types.is_floating(arrow_type) else None

    def detach(self) -> "Column":
        import pyarrow as pa

        if not pa.types.is_primitive(self._array.type):
            return self
        return self._with_array(pa.concat_arrays([self._array]))

    def _with_array(self, array: Any) -> "ArrowColumn":
        """Return a column of ``array`` with the metadata of this one."""
        column = ArrowColumn(array)
        column.is_categorical = self.is_categorical
        column.category_order = self.category_order
        column.prints_as_python = self.prints_as_python
        return column

    def _encode_values(self) -> tuple[list[Any], Array]:
        import pyarrow as pa

        try:
            dictionary, codes = encode_dictionary(self._array)
            values = dictionary.to_pylist()
        except pa.ArrowNotImplementedError:  # Arrow can't encode lists and structs.
            values = self._array.to_pylist()
            codes = np.arange(len(self._array))
        return [None if value == "" or value != value else value for value in values], codes

    def encode_plain_strings(self) -> tuple[Any, Array] | None:
        import pyarrow as pa

        if self._array.null_count or self._array.type not in (pa.string(), pa.large_string()):
            return None
        dictionary, codes = encode_dictionary(self._array)
        return None if find_matches(dictionary, "^$") else (dictionary, codes)

    def take(self, rows: Array | slice) -> "ArrowColumn":
        if isinstance(rows, slice):
            return self._with_array(self._array[rows])
        return self._with_array(self._array.take(to_arrow_numbers(rows)))


class ObjectColumn(Column):
    """Values that Arrow can't hold unchanged: tuples, mixed types, huge integers. None marks an empty cell."""

    def __init__(self, values: Array) -> None:
        self._values = values

    def _encode_values(self) -> tuple[list[Any], Array]:
        """Return every value and the codes ``0..n-1``. Equal values are not deduplicated."""
        return self._values.tolist(), np.arange(len(self._values))

    def take(self, rows: Array | slice) -> Self:
        column = type(self)(self._values[rows])
        column.prints_as_python = self.prints_as_python
        return column


class SheetColumn(ObjectColumn):
    """A spreadsheet column, in which each cell has a type. Only the string cells are parsed as text is."""

    is_text = True

    @cached_property
    def integers(self) -> Array | None:
        numbers = pack_homogeneous_numbers(self._values.tolist())
        return numbers if numbers is not None and numbers.dtype == np.int64 else None

    @cached_property
    def floats(self) -> Array | None:
        are_numbers = set(map(type, self._values)) <= {int, float}
        return self._values.astype(np.float64) if are_numbers else None

    def _encode_values(self) -> tuple[list[Any], Array]:
        return factorize_values(self._values.tolist())
