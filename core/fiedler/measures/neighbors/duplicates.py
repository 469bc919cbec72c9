"""Deduplication of rows before a search. Equal rows tie, and an approximate index cannot distinguish ties."""

from typing import Any, NamedTuple

import numpy as np

from fiedler.runtime.arrays import Array, concatenate_ranges
from fiedler.runtime.seeds import block_rng


class UniqueRows(NamedTuple):
    """Distinct rows, of which ``rows[i]`` represents the original rows ``members[offsets[i]:offsets[i + 1]]``.

    If ``members`` is empty, each row represents only itself.
    """

    rows: Any
    members: Array = np.zeros(0, np.int64)
    offsets: Array = np.zeros(0, np.int64)

    @classmethod
    def from_rows(cls, rows: Array) -> "UniqueRows":
        """Deduplicate ``rows`` by sorting a random projection and comparing adjacent rows that have equal keys."""
        keys = np.einsum("ij,j->i", rows, block_rng(0).standard_normal(rows.shape[1]))
        order = keys.argsort(kind="stable")
        duplicates = 1 + np.flatnonzero(np.diff(keys[order]) == 0)
        duplicates = duplicates[(rows[order[duplicates]] == rows[order[duplicates - 1]]).all(axis=1)]
        if not len(duplicates):
            return cls(rows)
        offsets = np.delete(np.arange(len(rows) + 1), duplicates)
        return cls(rows[order[offsets[:-1]]], order, offsets)

    def expand_indices(self, indices: Array, count: int) -> Array:
        """Map each query's ``indices`` of distinct rows to the first ``count`` original rows that they represent."""
        if not len(self.members):
            return indices
        starts = self.offsets[indices]
        cumulative_counts = np.minimum((self.offsets[indices + 1] - starts).cumsum(axis=1), count)
        lengths = np.diff(cumulative_counts, prepend=0).ravel()
        return self.members[concatenate_ranges(starts.ravel(), lengths)].reshape(len(indices), count)
