"""Evidence from a table's values that its first two columns are the source and the target.

The two endpoint columns of an edge list draw on one set of ids, and have more distinct values than an attribute has.
Neither fact depends on the order of the columns, so a table with its columns permuted gives the same graph or none.
The exception is a list of three columns of like integers without a header, which is read as source, target, weight.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fiedler.io.inference.column_kinds import ColumnKind, ColumnProfile
from fiedler.io.inference.column_names import find_entity_word

# Below this many rows, integer columns share values by chance, so the values neither support nor contradict a layout.
_MIN_ROWS_FOR_EVIDENCE = 8
# Ratings and small counts equal at most about this many small integer ids.
_MAX_SHARED_BY_CHANCE = 12
# Another pair of columns is a competing pair if it shares this fraction of the ids that the first two columns share.
_COMPETING_FRACTION = 0.75
# An attribute has at most this fraction of the distinct values of either endpoint column.
_ATTRIBUTE_FRACTION = 0.5
_MIN_REPEATED_PAIRS = 3
# Two columns with this Jaccard index plainly draw on one set of ids.
_LARGE_OVERLAP = 0.5
# The endpoints of a weighted list have at least this Jaccard index, and this fraction of any other pair's.
_MIN_WEIGHTED_LIST_OVERLAP = 0.3
_MIN_OVERLAP_RATIO = 0.6


def has_leading_endpoints(columns: Sequence[ColumnProfile], *, has_header: bool, has_weight: bool) -> bool:
    """Return whether the values indicate that the first two of ``columns`` are the source and the target.

    ``has_header`` is whether the columns have names. ``has_weight`` is whether the table has a named weight column,
    which the caller omits from ``columns[2:]``.
    """
    source, target, *other_columns = columns
    if not (source.can_hold_ids and target.can_hold_ids):
        return _holds_ids_of_another_kind(source, target, other_columns)
    candidates = [column for column in other_columns if column.can_hold_ids and not column.holds_times]
    overlap = _measure_overlap(source, target) if candidates else 0
    if overlap >= _LARGE_OVERLAP:  # Times that count from 0 equal small ids, but have many more values.
        min_overlap = _COMPETING_FRACTION * overlap
        candidates = [
            column for column in candidates if not column.is_rising or _measure_overlap(source, column) >= min_overlap
        ]
    if not candidates:
        is_edge_list = not other_columns or has_weight or not has_header
        return is_edge_list or source.count_shared_values(target) > 0 or _is_many_to_many(source, target)

    has_integer_third_column = candidates == [columns[2]] and columns[2].kind is ColumnKind.INTEGER
    if has_header and ColumnKind.INTEGER in (source.kind, target.kind):
        # Measurements such as age and visits share their values too, but they also coincide and repeat.
        return has_integer_third_column and _is_simple_graph(source, target, candidates)
    if not has_header and has_integer_third_column and _fits_weighted_list(source, target, columns[2]):
        return True
    if _has_competing_pair(source, target, candidates):
        return False
    return _shares_ids(source, target, candidates) or _has_only_attributes(source, target, candidates, has_header)


def has_leading_bipartite_sets(columns: Sequence[ColumnProfile]) -> bool:
    """Return whether the first two of ``columns`` can be the two node sets of a bipartite graph.

    If they are the only columns, neither may hold fractions. Otherwise both must be able to hold ids, and either both
    are named as entities, or every other possible id column is an attribute or a count.
    """
    source, target, *other_columns = columns
    if not other_columns:
        return ColumnKind.FRACTION not in (source.kind, target.kind)
    if not (source.can_hold_ids and target.can_hold_ids):
        return False
    if find_entity_word(source.name) and find_entity_word(target.name):
        return True
    candidates = [column for column in other_columns if column.can_hold_ids and not column.holds_times]
    return all(_is_attribute(column, source, target) or _is_count(column, source, target) for column in candidates)


def _fits_weighted_list(source: ColumnProfile, target: ColumnProfile, weight: ColumnProfile) -> bool:
    """Return whether the values agree with the convention ``source target weight`` of a list without a header.

    Integer weights may span the same range as the ids, so only a clearly better pair of columns contradicts it.
    """
    if source.row_count < _MIN_ROWS_FOR_EVIDENCE:
        return True
    if source.distinct_count == 1 and target.is_unique:  # A star.
        return True
    overlap = _measure_overlap(source, target)
    competing_overlap = max(_measure_overlap(source, weight), _measure_overlap(target, weight))
    if source.is_counter or target.is_counter or overlap < _MIN_WEIGHTED_LIST_OVERLAP:
        return False
    has_few_ids = min(source.distinct_count, target.distinct_count) <= _MAX_SHARED_BY_CHANCE
    if has_few_ids and _count_repeated_pairs(source, target):  # A column of ratings would repeat its pairs.
        return False
    return overlap >= _MIN_OVERLAP_RATIO * competing_overlap


def _is_simple_graph(source: ColumnProfile, target: ColumnProfile, candidates: Sequence[ColumnProfile]) -> bool:
    """Return whether ``source`` and ``target`` form a graph with no self-loop or repeated pair on one set of ids.

    They must have a large overlap and at least two rows per node, and no competing pair that includes one of
    ``candidates``, the other possible id columns.
    """
    node_count = source.distinct_count + target.distinct_count - source.count_shared_values(target)
    if not has_large_overlap(source, target) or source.row_count < 2 * node_count:
        return False
    return not _count_repeated_pairs(source, target) and not _has_competing_pair(source, target, candidates)


def has_large_overlap(first: ColumnProfile, second: ColumnProfile) -> bool:
    """Return whether ``first`` and ``second`` share over 12 distinct values, with a Jaccard index of at least 0.5."""
    has_many_shared = first.count_shared_values(second) > _MAX_SHARED_BY_CHANCE
    return has_many_shared and _measure_overlap(first, second) >= _LARGE_OVERLAP


def _holds_ids_of_another_kind(
    source: ColumnProfile, target: ColumnProfile, other_columns: Sequence[ColumnProfile]
) -> bool:
    """Return whether ``source`` and ``target`` hold ids that look like fractions or dates, such as ``1.2.10``.

    They must be of one kind, not be named as measures, and share at least half of the smaller set of distinct values.
    None of ``other_columns`` may be text or share a value with ``source``.
    """
    if source.kind is not target.kind or source.kind not in (ColumnKind.FRACTION, ColumnKind.DATE):
        return False
    if source.is_named_as_measure or target.is_named_as_measure:
        return False
    if any(column.kind is ColumnKind.TEXT or source.count_shared_values(column) for column in other_columns):
        return False
    return 2 * source.count_shared_values(target) >= min(source.distinct_count, target.distinct_count)


def _measure_overlap(first: ColumnProfile, second: ColumnProfile) -> float:
    """Return the Jaccard index of the two columns' distinct values."""
    shared_count = first.count_shared_values(second)
    return shared_count / (first.distinct_count + second.distinct_count - shared_count)


def _is_many_to_many(source: ColumnProfile, target: ColumnProfile) -> bool:
    """Return whether ``source`` and ``target`` each have a repeated value."""
    return not source.is_unique and not target.is_unique


def _has_competing_pair(source: ColumnProfile, target: ColumnProfile, candidates: Sequence[ColumnProfile]) -> bool:
    """Return whether another pair of columns shares at least 75% as many ids as ``source`` and ``target`` do.

    The pairs are drawn from those two and ``candidates``. A pair of integer columns that includes ``source`` or
    ``target`` is ignored if its overlap could be chance, or if it shares no more ids and only it has several self-loops
    or repeated edges.
    """
    leading_shared_count = source.count_shared_values(target)
    has_many_ids = min(source.distinct_count, target.distinct_count) > _MAX_SHARED_BY_CHANCE
    for first, second in combinations([source, target, *candidates], 2):
        shared_count = first.count_shared_values(second)
        if (first, second) == (source, target) or shared_count < max(_COMPETING_FRACTION * leading_shared_count, 1):
            continue
        could_be_counts = first in (source, target) and first.kind is second.kind is ColumnKind.INTEGER
        if not could_be_counts:
            return True
        is_chance = has_many_ids and shared_count <= _MAX_SHARED_BY_CHANCE
        is_less_like_a_graph = (
            shared_count <= leading_shared_count
            and _count_repeated_pairs(source, target) == 0
            and _count_repeated_pairs(first, second) >= _MIN_REPEATED_PAIRS
        )
        if not is_chance and not is_less_like_a_graph:
            return True
    return False


def _count_repeated_pairs(first: ColumnProfile, second: ColumnProfile) -> int:
    """Return how many rows would be a self-loop or a repeated edge if these columns were the endpoints."""
    is_loop = first.keys == second.keys
    pair_keys = first.keys[~is_loop] * np.int64(0x2545F4914F6CDD1D) + second.keys[~is_loop]
    return first.row_count - len(np.unique(pair_keys))


def _shares_ids(source: ColumnProfile, target: ColumnProfile, candidates: Sequence[ColumnProfile]) -> bool:
    """Return whether ``source`` and ``target`` share ids beyond chance, and neither is a counter.

    Also returns False if one of ``candidates``, the other possible id columns, could hold the nodes and has over twice
    the smaller of their distinct counts.
    """
    shared_count = source.count_shared_values(target)
    if not shared_count or source.is_counter or target.is_counter:
        return False
    is_chance = shared_count <= _MAX_SHARED_BY_CHANCE and _measure_overlap(source, target) < _LARGE_OVERLAP
    if source.kind is ColumnKind.INTEGER and is_chance:
        return False
    shares_most_ids = has_large_overlap(source, target)
    for column in candidates:
        is_richer = _ATTRIBUTE_FRACTION * column.distinct_count > min(source.distinct_count, target.distinct_count)
        if column.kind is ColumnKind.INTEGER:
            is_explained = shares_most_ids or column.is_rising or source.kind is ColumnKind.TEXT
        else:
            is_explained = column.is_unique and shared_count > 2  # A reference or a memo, beside more than flags.
        if is_richer and not is_explained:
            return False
    return True


def _has_only_attributes(
    source: ColumnProfile, target: ColumnProfile, candidates: Sequence[ColumnProfile], has_header: bool
) -> bool:
    """Return whether all ``candidates`` are categories or counts, and ``source`` and ``target`` could be endpoints.

    They can't be if one identifies rows and their overlap is small. If ``has_header``, they must also share a value or
    each have a repeated value.
    """
    if (source.identifies_rows or target.identifies_rows) and _measure_overlap(source, target) < _LARGE_OVERLAP:
        return False
    is_many_to_many = _is_many_to_many(source, target)
    has_many_ids = is_many_to_many and max(source.distinct_count, target.distinct_count) > _MAX_SHARED_BY_CHANCE
    for column in candidates:
        if not _is_attribute(column, source, target) and not (has_many_ids and _is_count(column, source, target)):
            return False
    return not has_header or is_many_to_many or source.count_shared_values(target) > 0


def _is_attribute(column: ColumnProfile, source: ColumnProfile, target: ColumnProfile) -> bool:
    """Return whether ``column`` has at most half as many distinct values as each of ``source`` and ``target``."""
    return column.distinct_count <= _ATTRIBUTE_FRACTION * min(source.distinct_count, target.distinct_count)


def _is_count(column: ColumnProfile, source: ColumnProfile, target: ColumnProfile) -> bool:
    """Return whether ``column`` holds integers beside two columns of text."""
    return column.kind is ColumnKind.INTEGER and source.kind is target.kind is ColumnKind.TEXT
