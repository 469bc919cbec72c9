"""The user's node ids, in a graph's order."""

import unicodedata
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any, overload

import numpy as np

from fiedler.runtime.arrays import Array, make_read_only, pack_homogeneous_numbers, sort_unique, to_object_array
from fiedler.runtime.errors import InputError, format_count, format_items

_MAX_IDS_IN_REPR = 8


class Nodes(Sequence[Any]):
    """An immutable sequence of distinct ids, with constant-time ``in`` and ``index``."""

    def __init__(self, ids: Array, *, has_explicit_order: bool = True) -> None:
        self.array = make_read_only(ids)
        """int64 if every id is an integer that fits, and objects otherwise."""
        self.has_explicit_order = has_explicit_order
        """Whether the order came from the caller (a graph object, or a file's node list) and not from sorting."""

    @classmethod
    def range(cls, node_count: int) -> "Nodes":
        """Return the ids ``0..node_count-1``."""
        return cls(np.arange(node_count, dtype=np.int64))

    @classmethod
    def from_ids(cls, ids: Iterable[Hashable]) -> "Nodes":
        """Return ``ids`` in their order, or raise if one is repeated, missing or unhashable."""
        nodes = cls(to_id_array(ids))
        if nodes._count_distinct() < len(nodes):
            repeated_ids = (node for position, node in enumerate(nodes) if nodes._position_by_id[node] != position)
            raise InputError(f"node ids must be distinct, but {next(repeated_ids)!r} is listed more than once")
        reject_missing_ids(nodes.array)
        return nodes

    @property
    def are_integers(self) -> bool:
        """Whether the ids are stored as int64."""
        return bool(self.array.dtype != object)

    @cached_property
    def is_range(self) -> bool:
        """Whether the ids are ``0..n-1``, in order."""
        return self.are_integers and bool((self.array == np.arange(len(self))).all())

    @cached_property
    def _are_sorted_integers(self) -> bool:
        return self.are_integers and bool((self.array[1:] > self.array[:-1]).all())

    @cached_property
    def _position_by_id(self) -> dict[Hashable, int]:
        try:
            return dict(zip(self.array.tolist(), range(len(self)), strict=True))
        except TypeError as error:
            raise InputError(f"node ids must be hashable: {error}") from None

    @cached_property
    def _position_by_text(self) -> dict[str, int]:
        """A map from each id's NFC-normalized ``str`` to its position, or to -1 if several ids share that string."""
        positions: dict[str, int] = {}
        for position, text in enumerate(map(_to_normalized_text, self)):
            positions[text] = -1 if text in positions else position
        return positions

    def _count_distinct(self) -> int:
        if self.is_range:
            return len(self)
        if self.are_integers:
            return len(sort_unique(self.array))
        return len(self._position_by_id)

    def _find_by_text(self, text: str) -> int:
        """Return the position of the id whose normalized ``str`` is ``text``, or -1 if there is none or several."""
        if not self.are_integers:
            return self._position_by_text.get(text, -1)
        try:
            number = int(text)  # Parsing one text avoids printing every id.
        except ValueError:
            return -1
        return self._position_by_id.get(number, -1) if str(number) == text else -1

    def find(self, ids: Iterable[Hashable]) -> Array:
        """Return the position of each of ``ids``, or -1. Without an exact match, ids match by ``str``: 7 and "7"."""
        queries = to_id_array(ids)
        if queries.dtype != object and self.is_range:
            return np.where((queries >= 0) & (queries < len(self)), queries, -1)
        if queries.dtype != object and self._are_sorted_integers:
            candidates = np.minimum(np.searchsorted(self.array, queries), len(self) - 1)
            return np.where(self.array[candidates] == queries, candidates, -1)
        positions = np.fromiter(map(self._position_by_id.get, queries.tolist(), repeat(-1)), np.int64, len(queries))
        unmatched = np.flatnonzero(positions < 0)
        if unmatched.size:
            texts = map(_to_normalized_text, queries[unmatched].tolist())
            positions[unmatched] = [self._find_by_text(text) for text in texts]
        return positions

    def get_positions(self, ids: Iterable[Hashable], description: str) -> Array:
        """Return the position of each of ``ids`` as `find` does.

        Raise `InputError`, naming ``description``, if an id is not a node.
        """
        queries = to_id_array(ids)
        positions = self.find(queries)
        unknown_ids = queries[positions < 0].tolist()
        if unknown_ids:
            hint = f"; its ids are like {self[0]}" if len(self) and isinstance(self[0], tuple) else ""
            raise InputError(
                f"{description} names {format_count(len(unknown_ids), 'id')} not in the graph: "
                f"{format_items(unknown_ids)}{hint}"
            )
        return positions

    def get_known_positions(self, ids: Iterable[Any], count: int) -> Array:
        """Return the uint32 positions of ``ids``, without validation. They must be nodes, and ``count`` in number."""
        positions = ids if self.is_range else map(self._position_by_id.__getitem__, ids)
        return np.fromiter(positions, np.uint32, count)

    def take(self, positions: Array) -> "Nodes":
        """Return the nodes at ``positions``."""
        return Nodes(self.array[positions], has_explicit_order=self.has_explicit_order)

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, position: int) -> Any: ...
    @overload
    def __getitem__(self, position: slice | Array) -> list[Any]: ...
    def __getitem__(self, position: int | slice | Array) -> Any:
        if isinstance(position, int | np.integer):
            return self.array.item(position)
        return self.array[position].tolist()

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:])

    def __contains__(self, node: object) -> bool:
        return node in self._position_by_id

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        """Return the position of the id ``value``, which must lie within ``start:stop``."""
        position = self._position_by_id.get(value, -1)
        if position not in range(len(self))[start:stop]:
            raise InputError(f"{value!r} is not a node")
        return position

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Nodes):
            return other is self or np.array_equal(self.array, other.array)
        if isinstance(other, list | tuple | range):
            return list(self) == list(other)
        return NotImplemented

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.array, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_nodes, (self.array, self.has_explicit_order)

    def __repr__(self) -> str:
        return f"Nodes([{format_items(self[: _MAX_IDS_IN_REPR + 1], max_count=_MAX_IDS_IN_REPR)}])"


def _restore_nodes(ids: Array, has_explicit_order: bool) -> Nodes:
    return Nodes(ids, has_explicit_order=has_explicit_order)


def _to_normalized_text(node: Hashable) -> str:
    """Return ``str(node)`` in Unicode NFC, so that composed and decomposed accents compare equal."""
    return unicodedata.normalize("NFC", str(node))


def to_id_array(ids: Iterable[Any]) -> Array:
    """Return ``ids`` as an int64 array if all are integers that fit, and otherwise as an array of objects.

    Raise `InputError` if ``ids`` is a string, is not iterable, or is an array that is not one-dimensional.
    """
    if isinstance(ids, Nodes):
        return ids.array
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise InputError(f"expected a sequence of node ids, not {ids!r}")
    if hasattr(ids, "__array__"):
        ids = np.asarray(ids)
        if ids.ndim != 1:
            raise InputError(f"expected a flat sequence of node ids, not an array of shape {ids.shape}")
        if ids.dtype.kind in "iu" and np.can_cast(ids.dtype, np.int64):
            return ids.astype(np.int64)
        ids = list(ids) if ids.dtype.kind in "mM" else ids.tolist()
    values = ids if isinstance(ids, Collection) else list(ids)
    numbers = pack_homogeneous_numbers(values)
    if numbers is not None:
        return numbers if numbers.dtype == np.int64 else to_object_array(values)
    if all(type(value) is int or isinstance(value, np.integer) for value in values):
        with suppress(OverflowError):
            return np.fromiter(map(int, values), np.int64, len(values))
    return to_object_array(values)


def reject_missing_ids(ids: Array) -> None:
    """Raise if one of ``ids`` is a missing value, such as None or NaN."""
    if ids.dtype == object and not set(map(type, ids)) <= {str, int, tuple}:
        for node in filter(is_missing, ids):
            raise InputError(f"a node id is missing ({node!r}); drop or fill those rows")


def is_missing(value: Any) -> bool:
    """Return whether ``value`` is None, NaN, NaT or ``pandas.NA``."""
    equals_itself = value == value  # False for NaN and NaT, and not a boolean for pandas.NA.
    return value is None or not (equals_itself is True or equals_itself is np.True_)


def are_missing(values: Array) -> Array:
    """Return the mask of the missing ``values``."""
    if values.dtype == object:
        return np.fromiter(map(is_missing, values), bool, len(values))
    return np.isnan(values)
