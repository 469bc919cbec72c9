"""A hierarchy that is subdivided until each leaf is within a size limit, with a unique id for each community."""

from collections.abc import Mapping
from typing import Any

from fiedler.graph.graph import Graph
from fiedler.results.changes import Changes, allocate_community_ids
from fiedler.results.hierarchy import Hierarchy
from fiedler.results.partition import Partition
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError
from fiedler.runtime.frames import Library
from fiedler.runtime.provenance import Provenance


class Subdivision(Hierarchy):
    """A `Hierarchy` whose leaves have at most ``max_size`` nodes, and in which no id is used for two different sets.

    Each level is a partition of all the nodes, in which the leaves of higher levels are repeated, so ``tree[-1]`` is
    the leaves. Its table and its file contain its `memberships`.

    Examples
    --------
    >>> import fiedler as fd
    >>> tree = fd.subdivide(fd.detect(fd.sample("karate")), 10)
    >>> tree[0].sizes.tolist(), int(tree[-1].sizes.max()) <= 10
    ([12, 11, 6, 5], True)
    """

    fingerprints: Array | None = None
    divider: Mapping[str, Any] | None = None
    """The ``method`` and the parameters of the lower levels, if they differ from those of the top level."""

    def __init__(
        self,
        graph: Graph,
        tree: Tree,
        max_size: int,
        *,
        next_id: int = 0,
        changes: Changes | None = None,
        details: Mapping[str, Any] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        super().__init__(graph, tree.paths[-1], [], details=details, provenance=provenance)
        self._set_levels(list(tree.paths), keep_duplicates=True)
        self.tree = tree if changes is None else Tree(tree.nodes, tree.paths, changes.ids)
        self.max_size = max_size
        self.next_id = changes.next_id if changes else next_id
        self._changes = changes

    def _build_partition(self, level: int) -> Partition:
        """Return the partition at ``level`` with the ids of ``tree``, and a ``next_id`` above the ids of all levels."""
        labels = self.tree.ids[self.tree.paths[level]]
        partition = Partition(
            self.graph, labels, keep_ids=True, hierarchy=self, details=self.details, provenance=self.provenance
        )
        partition.fingerprints = self.fingerprints
        partition.next_id = allocate_community_ids(self.tree.ids, self.next_id, 0).start
        return partition

    def columns(self) -> dict[str, Array]:
        return self.tree.columns()

    def _compute_membership_columns(self) -> dict[str, Array]:
        return self.tree.columns()

    def node_attributes(self) -> dict[str, Array]:
        return {"community": self[-1].labels} | super().node_attributes()

    def get_change_columns(self) -> dict[str, Array]:
        return self._get_changes().columns

    def _get_changes(self) -> Changes:
        """Return the changes, or raise `InputError` unless `update` or `track` returned this subdivision."""
        if self._changes is None:
            raise InputError("changes() needs a hierarchy that update or track returned")
        return self._changes

    def changes(self, library: Library = "polars") -> Any:
        """Return the detailed table of `Tracking.changes` after `update` or `track`, with a ``level`` column."""
        return self._get_changes().to_frame(library)

    def __repr__(self) -> str:
        text = super().__repr__()
        return text if self._changes is None else f"{text[:-1]}; {self._changes}>"
