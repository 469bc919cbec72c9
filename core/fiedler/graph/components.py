"""Connected components by concurrent union-find, and operations on group labels.

Threads share one ``parent`` array in which every root is the smallest node of its set, so the labels do not depend on
the order of the unions.
"""

import numpy as np

from fiedler.graph.csr import CSR, to_index_array
from fiedler.graph.validation import validate_node_array
from fiedler.runtime.arrays import Array, make_read_only, split_by_lengths
from fiedler.runtime.threads import balanced_spans, parallel_map, parallel_take, split_among_threads

_ENTRIES_PER_TASK = 1 << 18


def connected_pieces(rows: CSR, groups: Array | None = None, *, undirected: bool = False) -> Array:
    """Label the weakly connected components of ``rows``, in order of their first node.

    With ``groups``, only edges within a group count. Pass ``undirected`` if ``rows`` is the CSR of an undirected
    `Graph`, so that only half of its entries are read.
    """
    from fiedler.graph.kernels import number_sets, union_neighbors

    parent = np.arange(len(rows.indptr) - 1, dtype=np.uint32)
    if groups is None:
        group_labels = make_read_only(parent[:0])
    else:
        group_labels = make_read_only(to_index_array(validate_node_array(len(parent), groups, "the groups")))
    can_exit_rows_early = undirected and len(group_labels) > 0 and group_labels.max() < 2 * len(group_labels)
    if can_exit_rows_early:
        first_nodes = find_first_members(group_labels, int(group_labels.max()) + 1)
    else:
        first_nodes = np.zeros(0, np.int64)

    def union_rows(span: tuple[int, int]) -> None:
        union_neighbors(rows, undirected, group_labels, first_nodes, parent, *span)

    parallel_map(union_rows, balanced_spans(rows.indptr, _ENTRIES_PER_TASK))
    number_sets(parent)
    return parent.view(np.int32)


def renumber_by_size(labels: Array) -> Array:
    """Renumber integer ``labels`` from 0 by decreasing group size. Ties go to the group with the earlier first node."""
    if not len(labels):
        return np.zeros(0, np.int64)
    if labels.min() < 0 or labels.max() >= len(labels):
        labels = np.unique(labels, return_inverse=True)[1]
    group_count = int(labels.max()) + 1

    def count_members(span: tuple[int, int]) -> tuple[Array, Array]:
        start, stop = span
        chunk = labels[start:stop].astype(np.intp, copy=False)
        sizes = np.bincount(chunk, minlength=group_count)
        return sizes, np.where(sizes, start + find_first_members(chunk, group_count), len(labels))

    chunk_results = parallel_map(count_members, split_among_threads(len(labels), group_count))
    chunk_sizes, chunk_first_nodes = zip(*chunk_results, strict=True)
    rank = np.empty(group_count, np.int64)
    rank[np.lexsort((np.minimum.reduce(chunk_first_nodes), -sum(chunk_sizes)))] = np.arange(group_count)
    return parallel_take(rank, labels)


def find_first_members(labels: Array, group_count: int) -> Array:
    """Return the first index in ``labels`` of each label below ``group_count``, or ``len(labels)`` if it is absent."""
    first_positions = np.full(group_count, len(labels))
    np.minimum.at(first_positions, labels, np.arange(len(labels)))
    return first_positions


def members_of(labels: Array) -> list[Array]:
    """Return, for each label from 0 to the largest, the increasing indices at which it occurs in ``labels``."""
    return split_by_lengths(np.argsort(labels, kind="stable"), np.bincount(labels))
