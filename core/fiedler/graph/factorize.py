"""Factorization of id columns into sorted nodes and positions.

Integer ids in a dense range use a lookup table, sparse ones a sort, and any other ids a hash map.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from fiedler.graph.nodes import Nodes, reject_missing_ids, to_id_array
from fiedler.runtime.arrays import Array, split_by_lengths
from fiedler.runtime.errors import InputError
from fiedler.runtime.threads import parallel_map, spans

_IDS_PER_TASK = 1 << 16
"""Ids per task."""
# A lookup table is used if the id range is below this many slots per input value, plus the constant.
_MAX_TABLE_SLOTS_PER_VALUE = 4
_EXTRA_TABLE_SLOTS = 1024


def factorize(columns: Sequence[Array]) -> tuple[Nodes, list[Array]]:
    """Return the sorted distinct ids of all ``columns``, and each column as positions among them.

    Raise `InputError` if an id is unhashable or missing.
    """
    if any(column.dtype == object for column in columns):
        return _factorize_objects([column.tolist() for column in columns])
    return _factorize_integers(columns)


def _factorize_integers(columns: Sequence[Array]) -> tuple[Nodes, list[Array]]:
    """Implement `factorize` for integer ``columns``: by lookup table if the id range is dense, otherwise by sorting."""
    blocks = [
        (index, slice(*span)) for index, column in enumerate(columns) for span in spans(len(column), _IDS_PER_TASK)
    ]
    map_blocks = parallel_map if len(blocks) > len(columns) else map

    def find_bounds(block: tuple[int, slice]) -> tuple[Any, Any]:
        column_index, rows = block
        values = columns[column_index][rows]
        return values.min(), values.max()

    bounds = list(map_blocks(find_bounds, blocks))
    min_id = int(np.min(bounds)) if bounds else 0
    max_id = int(np.max(bounds)) if bounds else -1
    if max_id - min_id >= _MAX_TABLE_SLOTS_PER_VALUE * sum(map(len, columns)) + _EXTRA_TABLE_SLOTS:
        ids, positions = np.unique(np.concatenate(columns), return_inverse=True)
        lengths = np.array(list(map(len, columns)))
        return Nodes(ids.astype(np.int64), has_explicit_order=False), split_by_lengths(
            positions.astype(np.uint32), lengths
        )

    def compute_slots(block: tuple[int, slice]) -> Array:
        """Return the lookup table index of each id in ``block``, which is a column index and a row slice."""
        column_index, rows = block
        return np.subtract(columns[column_index][rows], min_id, dtype=np.intp)

    is_used = np.zeros(max_id - min_id + 1, bool)
    list(map_blocks(lambda block: is_used.put(compute_slots(block), True), blocks))
    used_slots = np.flatnonzero(is_used)
    position_by_slot = np.empty(len(is_used), np.uint32)
    position_by_slot[used_slots] = np.arange(len(used_slots))
    position_columns = [np.empty(len(column), np.uint32) for column in columns]

    def fill_positions(block: tuple[int, slice]) -> None:
        column_index, rows = block
        position_by_slot.take(compute_slots(block), out=position_columns[column_index][rows], mode="clip")

    list(map_blocks(fill_positions, blocks))
    return Nodes(used_slots + min_id, has_explicit_order=False), position_columns


def _factorize_objects(columns: list[list[Any]]) -> tuple[Nodes, list[Array]]:
    """Implement `factorize` for ids of any type, by hash map. Raise `InputError` for an unhashable or missing id."""
    code_by_id: dict[Any, int] = defaultdict(count().__next__)  # A lookup assigns the code, so it hashes only once.
    try:
        codes = [np.fromiter(map(code_by_id.__getitem__, column), np.uint32, len(column)) for column in columns]
    except TypeError as error:
        raise InputError(f"node ids must be hashable: {error}") from None
    distinct_ids = list(code_by_id)
    reject_missing_ids(to_id_array(distinct_ids))
    are_strings = set(map(type, distinct_ids)) == {str}
    distinct_ids.sort(key=None if are_strings else _compute_sort_key)
    position_by_code = np.empty(len(distinct_ids), np.uint32)
    position_by_code[list(map(code_by_id.__getitem__, distinct_ids))] = np.arange(len(distinct_ids))
    return Nodes(to_id_array(distinct_ids), has_explicit_order=False), list(map(position_by_code.take, codes))


def _compute_sort_key(node: Hashable) -> tuple[Any, ...]:
    """Return a key that orders ids of any types: numbers, text, tuples, sets, then the rest by type and ``repr``."""
    if isinstance(node, Real):
        return 0, node
    if isinstance(node, str):
        return 1, node
    if isinstance(node, tuple):
        return 2, [_compute_sort_key(element) for element in node]
    if isinstance(node, frozenset):
        return 3, sorted(map(_compute_sort_key, node))
    return 4, type(node).__qualname__, repr(node)


def unify_id_types(columns: Sequence[Array]) -> Sequence[Array]:
    """Return ``columns`` as strings if some hold only integers and the rest only strings, and otherwise unchanged."""
    type_sets = {frozenset(map(type, column) if column.dtype == object else [int]) for column in columns if len(column)}
    if type_sets != {frozenset([int]), frozenset([str])}:
        return columns
    return [to_id_array(list(map(str, column.tolist()))) for column in columns]
