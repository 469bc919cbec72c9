"""Matching of the communities of two snapshots, and the table of their changes.

Each snapshot is a `Tree`. Communities are matched one to one, greedily by descending Jaccard index, and a matched
community keeps its old id. An "old" or "new" index is a position in the ``ids`` of that snapshot; -1 means none.
"""

import math
from collections import Counter
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from fiedler.graph.factorize import factorize
from fiedler.graph.nodes import to_id_array
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array, split_by_lengths, to_object_array
from fiedler.runtime.frames import make_frame

_STATUSES = ("continued", "grown", "split", "merged", "new", "ended")


class Changes:
    """The matching from the communities of ``before`` to those of ``after``. An unmatched one gets an unused id.

    New ids are at least ``next_id``. ``node_map`` has each old node's index among the new nodes, or -1. A pair can
    match if its Jaccard index is at least ``min_overlap``. If that is None, the overlap must be at least half of the
    new community, or more than half of the old one's remaining nodes. ``may_have_changed`` marks the old communities in
    which anything may have changed; by default, all of them.
    """

    def __init__(
        self,
        before: Tree,
        after: Tree,
        node_map: Array,
        next_id: int,
        min_overlap: float | None = None,
        may_have_changed: Array | None = None,
    ) -> None:
        n_old = len(before.ids)
        n_new = len(after.ids)
        self._before = before
        self._after = after
        self._node_map = node_map
        self._may_have_changed = np.ones(n_old, bool) if may_have_changed is None else may_have_changed
        self._is_hierarchical = max(len(before.paths), len(after.paths)) > 1
        self._is_detailed = min_overlap is None or self._is_hierarchical
        self._overlaps = before.count_overlaps(after, node_map)

        old, new, overlap_sizes = self._overlaps
        jaccard = overlap_sizes / (before.sizes[old] + after.sizes[new] - overlap_sizes)
        if min_overlap is None:
            remaining_sizes = np.bincount(old, overlap_sizes * (after.levels[new] == 0), n_old)
            is_candidate = 2 * overlap_sizes > np.minimum(remaining_sizes[old], after.sizes[new] - 1)
        else:
            is_candidate = jaccard >= min_overlap
        candidates = np.flatnonzero(is_candidate)
        level_differences = np.abs(before.levels[old] - after.levels[new])
        candidates = candidates[np.lexsort((level_differences[candidates], -jaccard[candidates]))]
        matches = candidates[_match_greedily(old[candidates], new[candidates])]
        self._predecessors = np.full(n_new, -1)
        self._predecessors[new[matches]] = old[matches]
        self._successors = np.full(n_old, -1)
        self._successors[old[matches]] = new[matches]
        self._match_jaccard = np.bincount(new[matches], jaccard[matches], n_new).astype(float)

        is_unmatched = self._predecessors < 0
        allocated_ids = allocate_community_ids(before.ids, next_id, int(is_unmatched.sum()))
        id_indices = np.where(is_unmatched, n_old + is_unmatched.cumsum() - 1, self._predecessors)
        self.ids = concatenate_ids(before.ids, allocated_ids)[id_indices]
        """The ids of the new communities."""
        self.next_id = allocated_ids.stop

    @cached_property
    def columns(self) -> dict[str, Array]:
        """The columns of `Tracking.changes`, with a row for each new community and each unmatched old one.

        If ``min_overlap`` is None or a tree has several levels, the table is detailed: it is sorted by id, has the
        columns ``related`` and ``untouched``, and may have the statuses grown, split and merged. Several levels also
        add ``level``.
        """
        before = self._before
        after = self._after
        ended = np.flatnonzero(self._successors < 0)
        ended_zeros = np.zeros(len(ended), np.int64)
        old_by_row = np.append(self._predecessors, ended)
        is_retained = self._node_map >= 0
        inverse_node_map = np.full(len(after.nodes), -1)
        inverse_node_map[self._node_map[is_retained]] = np.flatnonzero(is_retained)
        joiners = _find_unshared_members(after, before, inverse_node_map, self._predecessors)
        leavers = _find_unshared_members(before, after, self._node_map, self._successors)
        statuses = np.where(self._predecessors < 0, "new", "continued")
        columns = {
            "community": concatenate_ids(self.ids, before.ids[ended]),
            "status": np.append(statuses, ["ended"] * len(ended)).astype(object),
            "size_before": np.append(before.sizes, 0)[old_by_row],
            "size_after": np.append(after.sizes, ended_zeros),
            "overlap": np.append(self._match_jaccard, ended_zeros),
            "joiners": to_object_array(joiners + [[] for _ in ended]),
            "leavers": to_object_array([leavers[old] if old >= 0 else [] for old in old_by_row.tolist()]),
        }
        if self._is_detailed:
            columns["related"] = self._refine_statuses(columns, ended)
            is_untouched = (columns["overlap"] == 1) & ~np.append(self._may_have_changed, True)[old_by_row]
            for parents, children in reversed(list(pairwise(after.paths))):
                is_untouched[parents[~is_untouched[children]]] = False
            columns["untouched"] = is_untouched
        if self._is_hierarchical:
            columns["level"] = np.append(after.levels, before.levels[ended])
        if self._is_detailed:
            _, (id_ranks,) = factorize([columns["community"]])
            order = id_ranks.argsort()
            columns = {name: column[order] for name, column in columns.items()}
        return columns

    def _refine_statuses(self, columns: dict[str, Array], ended: Array) -> Array:
        """Set ``columns["status"]`` in place to grown, split or merged, and return the ``related`` column.

        Grown is a matched community whose size increased. A split is an unmatched new community that lies mostly in one
        old community of its level, and a merge is the reverse. Both rows get the status, and each lists the other's id
        in ``related``. ``ended`` has the indices of the unmatched old communities.
        """
        old, new, overlap_sizes = self._overlaps
        before = self._before
        after = self._after
        statuses = columns["status"]
        ids = columns["community"].tolist()
        statuses[(statuses == "continued") & (columns["size_after"] > columns["size_before"])] = "grown"
        row_by_old = self._successors.copy()
        row_by_old[ended] = len(after.ids) + np.arange(len(ended))
        is_same_level = before.levels[old] == after.levels[new]
        is_split = (self._predecessors[new] < 0) & (2 * overlap_sizes > after.sizes[new])
        is_merge = (self._successors[old] < 0) & (2 * overlap_sizes > before.sizes[old])
        related_ids: list[list[Any]] = [[] for _ in ids]
        for status, mask in (("split", is_split & is_same_level), ("merged", is_merge & is_same_level)):
            for old_row, new_row in zip(row_by_old[old[mask]].tolist(), new[mask].tolist(), strict=True):
                statuses[old_row] = status
                statuses[new_row] = status
                related_ids[old_row].append(ids[new_row])
                related_ids[new_row].append(ids[old_row])
        return to_object_array(related_ids)

    def to_frame(self, library: str) -> Any:
        """Return `columns` as a dataframe.

        A column of lists has an item type even if all are empty, so that successive tables have the same schema.
        """
        frame = make_frame(self.columns, library)
        if library != "polars":
            return frame
        import polars as pl

        item_arrays = {"joiners": self._after.nodes.array, "leavers": self._before.nodes.array, "related": self.ids}
        for name, items in item_arrays.items():
            if name in frame.columns and not any(self.columns[name]):
                item_type = pl.Int64 if items.dtype != object else pl.String
                frame = frame.with_columns(pl.Series(name, self.columns[name].tolist(), pl.List(item_type)))
        return frame

    def __str__(self) -> str:
        counts = Counter({} if self._is_detailed else dict.fromkeys(["continued", "new", "ended"], 0))
        counts.update(self.columns["status"])
        return ", ".join(f"{counts[status]:,} {status}" for status in _STATUSES if status in counts) or "no communities"


def allocate_community_ids(used_ids: Array, next_id: int, count: int) -> range:
    """Return ``count`` consecutive integers, at least ``next_id``, that exceed every numeric id in ``used_ids``.

    A string of digits counts as numeric, so that no new id prints the same as a used one.
    """
    numeric_ids = [used_ids.max(initial=-1)] if used_ids.dtype != object else filter(_is_numeric_id, used_ids.tolist())
    first_id = max(next_id, max(map(int, numeric_ids), default=-1) + 1)
    return range(first_id, first_id + count)


def concatenate_ids(first: Array, second: Array | range) -> Array:
    """Concatenate the ids ``first`` and ``second`` without coercing any to another type."""
    if isinstance(second, range) and second.stop < 2**63:
        second = np.arange(second.start, second.stop)
    else:
        second = to_id_array(second)
    if first.dtype == second.dtype and first.dtype != object:
        return np.append(first, second)
    return to_id_array([*first.tolist(), *second.tolist()])


def _is_numeric_id(community_id: Any) -> bool:
    """Return whether ``community_id`` is a finite number or a string of digits."""
    if isinstance(community_id, str):
        return community_id.isdecimal()
    return isinstance(community_id, Real) and math.isfinite(community_id)


def _match_greedily(left: Array, right: Array) -> Array:
    """Return the indices of the greedy matching among the pairs ``(left[i], right[i])``, taken in order."""
    pending = np.arange(len(left))
    matches = [np.zeros(0, np.int64)]
    while len(pending):
        first_by_left = np.unique(left[pending], return_index=True)[1]
        first_by_right = np.unique(right[pending], return_index=True)[1]
        accepted = pending[np.intersect1d(first_by_left, first_by_right, assume_unique=True)]
        matches.append(accepted)
        pending = pending[~np.isin(left[pending], left[accepted]) & ~np.isin(right[pending], right[accepted])]
    return np.concatenate(matches)


def _find_unshared_members(tree: Tree, other: Tree, node_map: Array, matches: Array) -> list[list[Any]]:
    """Return, for each community of ``tree``, the ids of its nodes that are not in its match in ``other``.

    ``node_map`` and ``matches`` map the nodes and the communities of ``tree`` to those of ``other``, or to -1.
    """
    nodes, _, codes = tree.memberships
    is_shared = (matches[codes] >= 0) & (node_map[nodes] >= 0)
    other_codes = matches[codes[is_shared]]
    is_shared[is_shared] = other.paths[other.levels[other_codes], node_map[nodes[is_shared]]] == other_codes
    nodes = nodes[~is_shared]
    codes = codes[~is_shared]
    return split_by_lengths(
        tree.nodes[nodes[codes.argsort(kind="stable")]], np.bincount(codes, minlength=len(tree.ids))
    )
