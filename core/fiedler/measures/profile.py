"""Tests for the node attributes that distinguish each community from the other nodes.

Categories get a G-test, and numbers and dates a Mann-Whitney test. Both statistics are bounded by the community's size,
so neither an outlier nor a rare value ranks a community of three nodes highly.
"""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from fiedler.graph.edge_table.column_coercion import CoercedColumn, coerce_to_dates, coerce_to_numbers
from fiedler.graph.edge_table.dates import is_blank, matches_date_pattern
from fiedler.graph.edge_table.number_parsing import is_amount
from fiedler.graph.factorize import factorize
from fiedler.graph.nodes import are_missing
from fiedler.measures.agreement.contingency import count_label_overlaps
from fiedler.runtime.arrays import Array, to_object_array
from fiedler.runtime.errors import InputError, format_count, format_items

_MAX_CATEGORY_COUNT = 50
"""Integers with at most this many distinct values may be codes, so they are also tested as categories."""
_SAMPLE_SIZE = 1000
"""The number of cells from which an attribute's type is inferred."""
_DAYS_PER_YEAR = 365.2425
_EPOCH_YEAR = 1970


class _TestResults(NamedTuple):
    """Parallel arrays with an element for each test. The fields are named as the columns of `Partition.profile`."""

    community: Array
    value: Array
    count: Array  # type: ignore[assignment]
    inside: Array
    rest: Array
    effect: Array
    z: Array


class _Memberships(NamedTuple):
    """Parallel arrays with an element for each membership: the community's index, and the node's."""

    codes: Array
    nodes: Array

    def select_nodes(self, mask: Array) -> "_Memberships":
        """Return the memberships of the nodes in ``mask``, with those nodes numbered consecutively."""
        is_selected = mask[self.nodes]
        new_indices = mask.cumsum() - 1
        return _Memberships(self.codes[is_selected], new_indices[self.nodes[is_selected]])


def compute_profile_columns(
    attributes: Mapping[str, Array], codes: Array, members: Array, ids: Array, top: int
) -> dict[str, Array]:
    """Return the columns of `Partition.profile`: each community's ``top`` tests, all sorted by descending ``|z|``.

    ``codes`` holds each membership's index into the community ``ids``, and ``members`` its node. There is a ``note``
    column only if one of ``attributes`` had cells that did not parse.
    """
    from scipy.special import ndtr

    parsed = {name: _parse_attribute(name, cells) for name, cells in attributes.items()}
    chunks = []
    chunk_names = []
    for name, attribute in parsed.items():
        for chunk in _run_attribute_tests(attribute.values, _Memberships(codes, members)):
            chunks.append(chunk)
            chunk_names.append(name)
    empty_chunk = _TestResults(np.zeros(0, np.int64), to_object_array([]), np.zeros(0, np.int64), *np.zeros((4, 0)))
    tests = _TestResults(*map(np.concatenate, zip(empty_chunk, *chunks, strict=True)))
    attribute_names = to_object_array(chunk_names).repeat([len(chunk.z) for chunk in chunks])

    order = np.lexsort((-np.abs(tests.z), tests.community))
    sorted_communities = tests.community[order]
    rank_in_community = np.arange(len(order)) - np.searchsorted(sorted_communities, sorted_communities)
    order = order[rank_in_community < top]
    order = order[np.argsort(-np.abs(tests.z[order]), kind="stable")]
    selected = _TestResults(*(column[order] for column in tests))
    columns = {
        "community": ids[selected.community],
        "size": np.bincount(codes)[selected.community],
        "attribute": attribute_names[order],
        "value": selected.value,
        "count": selected.count,
        "inside": selected.inside,
        "rest": selected.rest,
        "effect": selected.effect,
        "z": selected.z,
        "p": np.minimum(2 * ndtr(-np.abs(selected.z)) * len(tests.z), 1),  # Two-sided, with Bonferroni's correction.
    }
    if any(attribute.remark for attribute in parsed.values()):
        columns["note"] = to_object_array([parsed[name].remark for name in columns["attribute"]])
    return columns


class _Attribute(NamedTuple):
    """A node attribute in the type that it is compared in."""

    values: Array
    remark: str | None = None
    """A description of the cells that did not parse as that type, and so count as missing."""


def _parse_attribute(name: str, cells: Array) -> _Attribute:
    """Return ``cells`` parsed as dates or numbers if most of a sample are, with a remark on any that did not parse.

    ``cells`` are returned unchanged if their dtype is not object, if they include codes such as ``007``, if they are
    numeric text with few distinct values that repeat, or if coercion raises `InputError`, whose message becomes the
    remark.
    """
    if cells.dtype != object:
        return _Attribute(cells)
    sample = [cell for cell in cells[:: len(cells) // _SAMPLE_SIZE + 1] if not is_blank(cell)]
    coerce: Callable[[Array, str], CoercedColumn]
    if 2 * sum(map(matches_date_pattern, sample)) > len(sample):
        coerce = coerce_to_dates
        type_name = "dates"
    elif 2 * sum(map(_is_quantity, sample)) > len(sample) and not any(map(_is_padded_code, sample)):
        coerce = coerce_to_numbers
        type_name = "numbers"
    else:
        return _Attribute(cells)
    try:
        coerced = coerce(cells, name)
    except InputError as error:
        return _Attribute(cells, f"compared as categories: {error}")
    is_text = set(map(type, cells)) <= {str, type(None)}
    has_few_values = len(set(map(str, cells))) <= _MAX_CATEGORY_COUNT
    repeats_values = 2 * len(set(map(str, sample))) <= len(sample)
    is_numeric_text = is_text and type_name == "numbers"
    is_categorical = has_few_values and repeats_values
    if is_numeric_text and is_categorical:  # Such as the versions 1.1 and 1.10.
        return _Attribute(cells)
    is_unparsed = np.isnan(coerced.values) & ~are_missing(cells)
    if not is_unparsed.any():
        return _Attribute(coerced.values)
    examples = format_items(dict.fromkeys(map(str, cells[is_unparsed])), 3)
    count = format_count(int(is_unparsed.sum()), "value")
    return _Attribute(coerced.values, f"{count} among the {type_name} treated as missing: {examples}")


def _is_quantity(cell: Any) -> bool:
    """Return whether ``cell`` is a number other than a bool, or text that `is_amount` accepts."""
    if isinstance(cell, str):
        return is_amount(cell)
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def _is_padded_code(cell: Any) -> bool:
    """Return whether ``cell`` is text of digits with a leading zero or plus sign, such as ``007``."""
    if not isinstance(cell, str):
        return False
    return cell.startswith(("0", "+")) and cell[1:].isdecimal()


def _run_attribute_tests(values: Array, memberships: _Memberships) -> Iterator[_TestResults]:
    """Yield the results of each test that suits the type of ``values``, for the communities of ``memberships``.

    Dates and numbers get rank tests, except integers with at most two distinct values. Integers with at most
    ``_MAX_CATEGORY_COUNT`` distinct values, and all other types, get G-tests. Nodes with a missing value are excluded.
    """
    is_present = np.isfinite(values) if values.dtype != object else ~are_missing(values)
    values = values[is_present]
    memberships = memberships.select_nodes(is_present)
    if values.dtype.kind == "M":
        years = _EPOCH_YEAR + (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / _DAYS_PER_YEAR
        yield _run_rank_tests(years, np.unique(values, return_inverse=True)[1], memberships)
    elif values.dtype.kind in "iuf":
        distinct_values, dense_ranks = np.unique(values, return_inverse=True)
        has_fractions = (distinct_values % 1).any()
        if len(distinct_values) > 2 or has_fractions:
            yield _run_rank_tests(values, dense_ranks, memberships)
        if len(distinct_values) <= _MAX_CATEGORY_COUNT and not has_fractions:
            yield _run_g_tests([str(int(value)) for value in distinct_values.tolist()], dense_ranks, memberships)
    else:
        category_names, (category_codes,) = factorize([to_object_array(list(map(str, values.tolist())))])
        yield _run_g_tests(list(category_names), category_codes.astype(np.int64), memberships)


def _run_g_tests(category_names: list[str], category_codes: Array, memberships: _Memberships) -> _TestResults:
    """Run a G-test for each category that is overrepresented in a community and has at least two members there.

    ``category_codes`` holds each node's index into ``category_names``. ``z`` is sqrt(G).
    """
    from scipy.special import xlogy

    n_nodes = len(category_codes)
    codes, members = memberships
    community, category, count = count_label_overlaps(codes, category_codes[members])
    size = np.bincount(codes)[community]
    category_total = np.bincount(category_codes)[category]
    is_tested = (count > 1) & (count * n_nodes > size * category_total)
    community, category, count, size, category_total = (
        column[is_tested] for column in (community, category, count, size, category_total)
    )
    cells = (count, size - count, category_total - count, n_nodes - size - category_total + count)
    margins = (size, n_nodes - size, category_total, n_nodes - category_total)
    cell_terms = sum(xlogy(cell, cell) for cell in cells)
    margin_terms = sum(xlogy(margin, margin) for margin in margins)
    g_statistic = 2 * (cell_terms - margin_terms + xlogy(n_nodes, n_nodes))
    inside_fraction = count / size
    outside_fraction = (category_total - count) / (n_nodes - size)
    return _TestResults(
        community=community,
        value=to_object_array(category_names)[category],
        count=count,
        inside=inside_fraction,
        rest=outside_fraction,
        effect=inside_fraction - outside_fraction,
        z=np.sqrt(np.maximum(g_statistic, 0)),
    )


def _run_rank_tests(values: Array, dense_ranks: Array, memberships: _Memberships) -> _TestResults:
    """Run a Mann-Whitney test of ``values`` for each community of ``memberships`` against the other nodes.

    ``dense_ranks`` holds each value's index among the sorted distinct values. A community is omitted if it has one
    node, all nodes, or an effect of 0. The effect is Cliff's delta, which for a category equals the difference between
    the two fractions.
    """
    n_nodes = len(values)
    codes, members = memberships
    tie_counts = np.bincount(dense_ranks)
    sizes = np.bincount(codes)
    centered_ranks = (tie_counts.cumsum() - (tie_counts + n_nodes) / 2)[dense_ranks]
    rank_sums = np.bincount(codes, centered_ranks[members])
    value_sums = np.bincount(codes, values[members])
    has_testable_size = (sizes > 1) & (sizes < n_nodes)
    community = np.flatnonzero(has_testable_size & (rank_sums != 0))
    rank_sum = rank_sums[community]
    size = sizes[community]
    n_pairs = size * (n_nodes - size)
    return _TestResults(
        community=community,
        value=np.where(rank_sum > 0, "higher", "lower").astype(object),
        count=size,
        inside=value_sums[community] / size,
        rest=(values.sum(dtype=float) - value_sums[community]) / (n_nodes - size),
        effect=2 * rank_sum / n_pairs,
        z=rank_sum / np.sqrt(n_pairs * (centered_ranks**2).sum() / (n_nodes * (n_nodes - 1))),
    )
