"""A list of communities that is indexed by community id."""

from typing import Any, SupportsIndex

import numpy as np

from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import format_items


class _CommunityList(list[set[Any]]):
    """A list whose subscript is a community id, for ids that differ from the positions. Slices use positions."""

    def __init__(self, communities: list[set[Any]], ids: list[Any]) -> None:
        super().__init__(communities)
        self._index_by_id = dict(zip(ids, range(len(ids)), strict=True))

    def __getitem__(self, community_id: SupportsIndex | slice | str) -> Any:
        if isinstance(community_id, slice):
            return super().__getitem__(community_id)
        if community_id not in self._index_by_id:
            raise KeyError(f"no community has the id {community_id!r}; the ids are {format_items(self._index_by_id)}")
        return super().__getitem__(self._index_by_id[community_id])


def index_by_id(communities: list[set[Any]], ids: Array) -> list[set[Any]]:
    """Return ``communities`` as a list in which ``[ids[i]]`` returns ``communities[i]``."""
    if np.array_equal(ids, np.arange(len(ids))):
        return communities
    return _CommunityList(communities, ids.tolist())
