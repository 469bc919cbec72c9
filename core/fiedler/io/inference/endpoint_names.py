"""Evidence from a table's header for which columns are the source and the target."""

from collections.abc import Sequence
from itertools import combinations

from fiedler.io.inference.column_kinds import ColumnKind, ColumnProfile
from fiedler.io.inference.column_names import find_entity_word, find_paired_names, is_node_name, split_column_name
from fiedler.io.inference.endpoint_values import has_large_overlap

ColumnPair = tuple[ColumnProfile, ColumnProfile]
MAX_PROFILED_COLUMNS = 40
_MIN_YEAR = 1500
_MAX_YEAR = 2100


def find_named_pairs(columns: Sequence[ColumnProfile]) -> list[ColumnPair]:
    """Return the pairs of ``columns`` that could be the endpoints by their names. More than one is an ambiguity."""
    supported_pairs = []
    for names in find_paired_names([column.name for column in columns]):
        pair = columns[names.source], columns[names.target]
        is_leading = {names.source, names.target} == {0, 1}
        if names.is_literal and names.words == ("source", "target"):
            return [pair] if is_leading else [pair, *_find_richer_pairs(pair, columns, names.words)]
        if _is_supported(pair, columns, names.is_directional, names.is_literal):
            supported_pairs.append(pair)
            if not is_leading and not is_node_name(pair[0].name):
                supported_pairs += _find_richer_pairs(pair, columns, names.words)
    return list(dict.fromkeys(supported_pairs))


def _find_richer_pairs(
    pair: ColumnPair, columns: Sequence[ColumnProfile], pair_words: tuple[str, str]
) -> list[ColumnPair]:
    """Return the first two ``columns`` as a one-item list if they compete with ``pair`` as the endpoints, or else [].

    They compete if they share more ids than either column of ``pair`` has distinct values, and their names have none of
    ``pair_words``, the words that matched ``pair``. If ``pair`` includes the second column,
    `_has_reversed_unrelated_columns` decides.
    """
    first, second = columns[:2]
    source, target = pair
    if second in pair:
        return [(first, second)] if _has_reversed_unrelated_columns(pair, first) else []
    describes_pair = not set(pair_words).isdisjoint(
        [*split_column_name(first.name), *split_column_name(second.name)]
    )  # As from_name does.
    if describes_pair or first in pair or not (first.can_hold_ids and second.can_hold_ids):
        return []
    max_distinct_count = max(source.distinct_count, target.distinct_count)
    return [(first, second)] if _count_shared_ids(first, second) > max_distinct_count else []


def _has_reversed_unrelated_columns(pair: ColumnPair, first: ColumnProfile) -> bool:
    """Return whether the header is like ``drug, target, source``, in which ``source`` is not an endpoint.

    The target of ``pair`` must precede its source and share no value with it. ``first`` must be another column, of
    repeated ids, with at least as many distinct values as the source.
    """
    source, target = pair
    is_candidate = first not in pair and first.can_hold_ids and not first.is_unique
    is_reversed = target.index < source.index and not source.count_shared_values(target)
    return is_candidate and is_reversed and source.distinct_count <= first.distinct_count


def _count_shared_ids(first: ColumnProfile, second: ColumnProfile) -> int:
    """Return how many distinct values two columns share, or 0 unless both are text or they have a large overlap."""
    shared_count = first.count_shared_values(second)
    if first.kind is second.kind is ColumnKind.TEXT or has_large_overlap(first, second):
        return shared_count
    return 0


def _are_period_bounds(start: ColumnProfile, end: ColumnProfile) -> bool:
    """Return whether the columns hold times, or historical years with each start before its end."""
    if start.holds_times and end.holds_times:
        return True
    if not start.row_count or start.kind is not ColumnKind.INTEGER or end.kind is not ColumnKind.INTEGER:
        return False
    return bool(start.keys.min() >= _MIN_YEAR and end.keys.max() <= _MAX_YEAR and (start.keys <= end.keys).all())


def _is_supported(pair: ColumnPair, columns: Sequence[ColumnProfile], is_directional: bool, is_literal: bool) -> bool:
    """Return whether the values of ``pair``, which was matched by name, allow it to be the endpoints of ``columns``.

    ``is_directional`` and ``is_literal`` are those of its `PairedNames`. If both are true, it is rejected only as the
    start and end of a period beside other columns. Less specific names need columns that can hold ids, and either a
    word for nodes or little competition from the other columns.
    """
    source, target = pair
    if is_directional and is_literal:
        return len(columns) == 2 or not _are_period_bounds(source, target)
    if not source.row_count:
        return True
    if not (source.can_hold_ids and target.can_hold_ids):
        return False
    if "port" in split_column_name(source.name) and source.kind is ColumnKind.INTEGER and len(columns) > 3:
        return False
    if is_node_name(source.name) or (is_literal and source.name.lower() in ("u", "i")):
        return True
    other_columns = [column for column in columns if column not in pair and column.can_hold_ids]
    if is_directional:  # `from_bank` and `to_bank` may be attributes of the two accounts beside them.
        distinct_count = max(source.distinct_count, target.distinct_count)
        competing_columns = [
            column
            for column in other_columns
            if find_entity_word(column.name) or column.distinct_count > distinct_count
        ]
        return len(competing_columns) < 2
    shares_text = source.kind is ColumnKind.TEXT and source.count_shared_values(target) > 0
    return shares_text or not other_columns


def find_entity_pair(columns: Sequence[ColumnProfile]) -> ColumnPair | None:
    """Return the two ``columns`` that are named as entities, such as ``customer`` and ``product_id``, or None.

    Returns None unless there are exactly two, if they name the same entity but share no value, or if another pair of
    columns shares at least half as many ids as the smaller of them has.
    """
    entity_columns = [column for column in columns if _is_entity_column(column)]
    if len(entity_columns) != 2:
        return None
    source, target = entity_columns
    names_one_entity_twice = find_entity_word(source.name) == find_entity_word(target.name) is not None
    if names_one_entity_twice and not source.count_shared_values(target):  # Such as customer_id and customer_name.
        return None
    min_distinct_count = min(source.distinct_count, target.distinct_count)
    id_columns = [column for column in columns[:MAX_PROFILED_COLUMNS] if column.can_hold_ids]
    for first, second in combinations(id_columns, 2):
        if (first, second) != (source, target) and 2 * _count_shared_ids(first, second) >= min_distinct_count > 0:
            return None  # Such as iban and counterparty_iban, beside currency_id and type_id.
    return source, target


def _is_entity_column(column: ColumnProfile) -> bool:
    """Return whether ``column`` can hold ids, and is named as an entity, or is ``<word>_id`` with repeated values."""
    if find_entity_word(column.name):
        return column.can_hold_ids
    name_words = split_column_name(column.name)
    return len(name_words) > 1 and name_words[-1] == "id" and column.can_hold_ids and not column.is_unique
