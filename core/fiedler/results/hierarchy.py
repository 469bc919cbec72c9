"""Nested partitions, stored as the finest one and the sequence of merges that coarsens it.

A merge is a row ``(child, parent)`` of two communities of the finest level, each the union-find root of its group. A
level is a prefix of the merges, so level 0, the coarsest, has the longest prefix.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, overload

import numpy as np

from fiedler.graph.components import connected_pieces, find_first_members, renumber_by_size
from fiedler.graph.graph import Graph
from fiedler.graph.result import Result
from fiedler.graph.validation import validate_label_array
from fiedler.measures.modularity import compute_merge_modularities
from fiedler.results.partition import Partition
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array, compute_offsets, make_read_only
from fiedler.runtime.errors import MalformedError, ParameterError, format_count
from fiedler.runtime.frames import Library, make_frame
from fiedler.runtime.provenance import Provenance

_MODULARITY_TOLERANCE = 1e-12  # Levels whose modularities differ by less than this are tied.


class _UnionFind:
    """Disjoint sets with union by size, so that the depth of each tree is logarithmic."""

    def __init__(self, sizes: Iterable[int]) -> None:
        self.sizes = list(sizes)
        self.parents = list(range(len(self.sizes)))

    def find_root(self, element: int) -> int:
        while self.parents[element] != element:
            element = self.parents[element]
        return element

    def merge_sets(self, first: int, second: int) -> tuple[int, int] | None:
        """Merge the sets of ``first`` and ``second``, and return the (child, parent) roots; the larger is the parent.

        Return None if they are in the same set already.
        """
        child, parent = sorted((self.find_root(first), self.find_root(second)), key=self.sizes.__getitem__)
        if child == parent:
            return None
        self.parents[child] = parent
        self.sizes[parent] += self.sizes[child]
        return child, parent


class Hierarchy(Result, Sequence[Partition]):
    """A sequence of partitions, coarsest first, each of which refines the previous one. See `Partition.hierarchy`.

    Parameters
    ----------
    graph : Graph
    finest : array
        Each node's label at the finest level.
    rounds : iterable of iterables of pairs
        Pairs of node indices whose communities are merged. Each round that merges anything adds a level.
    details, provenance : optional
        The algorithm's additional outputs, and the record of the run.

    Examples
    --------
    >>> import fiedler as fd
    >>> tree = fd.detect(fd.sample("three_cliques"), "girvan_newman").hierarchy
    >>> tree[0].n_communities, tree.best().n_communities, tree.cut(2).sizes.tolist()
    (1, 3, [8, 4])
    """

    def __init__(
        self,
        graph: Graph,
        finest: Array,
        rounds: Iterable[Iterable[Sequence[int]]],
        *,
        details: Mapping[str, Any] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        super().__init__(graph, details, provenance)
        self._finest_labels = renumber_by_size(validate_label_array(graph.n_nodes, finest))
        n_nodes = graph.n_nodes
        groups = _UnionFind(np.bincount(self._finest_labels).tolist())
        self._n_finest_communities = len(groups.sizes)
        merges: list[tuple[int, int]] = []
        merge_counts = {0}
        for pairs in rounds:
            for u, v in pairs:
                if not (0 <= u < n_nodes and 0 <= v < n_nodes):
                    raise MalformedError(f"the pair {u}, {v} is not of the nodes 0..{n_nodes - 1}")
                merge = groups.merge_sets(self._finest_labels.item(u), self._finest_labels.item(v))
                if merge:
                    merges.append(merge)
            merge_counts.add(len(merges))
        self._merges = np.array(merges, np.int64).reshape(-1, 2)
        self._merge_counts = np.array(sorted(merge_counts, reverse=True))
        """The number of merges that produce each level."""

    def _set_levels(self, levels: Sequence[Array], *, keep_duplicates: bool = False) -> None:
        """Replace the merges with those that produce ``levels``, which are nested node labels, coarsest first.

        The last level must be the hierarchy's finest partition. Each community's largest child is the parent in its
        merges. Identical levels are dropped unless ``keep_duplicates``.
        """
        representatives = find_first_members(self._finest_labels, self._n_finest_communities)
        roots = np.arange(self._n_finest_communities)
        merges_by_level = [np.zeros((0, 2), np.int64)]
        for fine_labels, coarse_labels in pairwise(levels[::-1]):
            root_sizes = np.bincount(fine_labels)[fine_labels[representatives[roots]]]
            roots = roots[np.argsort(root_sizes, kind="stable")]
            root_labels = coarse_labels[representatives[roots]]
            largest_roots = np.empty(coarse_labels.max(initial=0) + 1, np.int64)
            largest_roots[root_labels] = roots  # The largest root of each label is assigned last.
            parents = largest_roots[root_labels]
            merges_by_level.append(np.column_stack([roots, parents])[roots != parents])
            roots = roots[roots == parents]
        merge_counts = np.cumsum(list(map(len, merges_by_level)))
        if not keep_duplicates:
            merge_counts = np.unique(merge_counts)
        self._merges = np.concatenate(merges_by_level)
        self._merge_counts = merge_counts[::-1]

    @property
    def n_communities(self) -> Array:
        """The number of communities at each level."""
        return make_read_only(self._n_finest_communities - self._merge_counts)

    @cached_property
    def modularities(self) -> Array:
        """The modularity of each level."""
        return make_read_only(
            compute_merge_modularities(self.graph, self._finest_labels, self._merges)[self._merge_counts]
        )

    def best(self) -> Partition:
        """Return the level with the highest modularity; in a tie, the coarsest; without edges, the finest."""
        if not self.graph.n_edges:
            return self[-1]
        scores = self.modularities
        return self[int(np.argmax(scores >= scores.max() - _MODULARITY_TOLERANCE))]

    def cut(self, k: int) -> Partition:
        """Return the level with exactly ``k`` communities, or raise `ParameterError` if there is none."""
        counts = self.n_communities.tolist()
        if k in counts:
            return self[int(counts.index(k))]
        if k < counts[0]:
            n_components = int(self.graph.components.max(initial=-1)) + 1
            if 0 < k < n_components:
                advice = (
                    f"the graph has {n_components:,} connected components, "
                    "so use g.largest_component() (--largest-component)"
                )
            else:
                advice = (
                    "the detectors spectral and girvan_newman take any k from 1, and a lower resolution gives fewer"
                )
            raise ParameterError(f"k={k} is too few: the coarsest level has {counts[0]:,} communities; {advice}")
        nearest = min(counts, key=lambda count: abs(count - k))
        raise ParameterError(f"no level has k={k} communities; the nearest has {nearest:,}")

    def to_linkage(self) -> Array:
        """Return a scipy linkage matrix over `nodes`. A merge's height is its level, counted from the finest at 0.

        scipy requires a single tree, so the coarsest communities are joined one step above the top level.
        """
        n_nodes = len(self.nodes)
        representatives = find_first_members(self._finest_labels, self._n_finest_communities)
        heights = np.searchsorted(self._merge_counts[::-1], np.arange(1, len(self._merges) + 1))
        # Each link is (node, node, height): within the finest communities, then the merges, then the top level.
        links = [(node, first, 0) for node, first in enumerate(representatives[self._finest_labels].tolist())]
        links += np.column_stack([representatives[self._merges], heights]).tolist()
        links += [(node, 0, len(self)) for node in representatives.tolist()]
        groups = _UnionFind([1] * n_nodes)
        cluster_ids = list(range(n_nodes))
        rows: list[list[int]] = []
        for u, v, height in links:
            merge = groups.merge_sets(u, v)
            if merge:
                child, parent = merge
                rows.append([*sorted((cluster_ids[child], cluster_ids[parent])), height, groups.sizes[parent]])
                cluster_ids[parent] = n_nodes + len(rows) - 1
        return np.array(rows, np.float64).reshape(-1, 4)

    def memberships(self, library: Library = "polars") -> Any:
        """Return a table with a row for each node at each level down to its leaf.

        Parameters
        ----------
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            Its columns are ``node``, ``level``, ``community``, ``parent`` (the community's id at the level above, or
            null) and ``final``, which is true on the row of each node's leaf.

        Examples
        --------
        >>> import fiedler as fd
        >>> tree = fd.subdivide(fd.detect(fd.sample("karate")), 10)
        >>> tree.memberships().filter(node=4).rows()
        [(4, 0, 3, None, True)]
        """
        return make_frame(self._compute_membership_columns(), library)

    def _compute_membership_columns(self) -> dict[str, Array]:
        """Return the columns of `memberships`. Community ids start from 0 at each level."""
        offsets = compute_offsets(self.n_communities)
        paths = np.stack([offset + level.codes for offset, level in zip(offsets, self, strict=False)])
        ids = np.arange(offsets[-1]) - offsets[:-1].repeat(self.n_communities)
        return Tree(self.nodes, paths, ids).columns()

    def to_dict(self) -> dict[Any, list[int]]:
        """Return a dict from each node id to its community at each level."""
        return dict(zip(self.nodes, np.column_stack([level.labels for level in self]).tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        return {"level": np.arange(len(self)), "communities": self.n_communities, "modularity": self.modularities}

    def node_attributes(self) -> dict[str, Array]:
        return {f"level_{level}": partition.labels for level, partition in enumerate(self)}

    def __len__(self) -> int:
        return len(self._merge_counts)

    @overload
    def __getitem__(self, level: int) -> Partition: ...
    @overload
    def __getitem__(self, level: slice) -> list[Partition]: ...
    def __getitem__(self, level: int | slice) -> Partition | list[Partition]:
        if isinstance(level, slice):
            return [self[index] for index in range(len(self))[level]]
        with self.activate_registry():
            return self._build_partition(level)

    def _build_partition(self, level: int) -> Partition:
        """Return the partition at ``level``, by applying its merges and finding the roots by pointer jumping."""
        children, parents = self._merges[: self._merge_counts[level]].T
        roots = np.arange(self._n_finest_communities)
        roots[children] = parents
        ancestors = roots[roots]
        while not np.array_equal(ancestors, roots):
            roots = ancestors
            ancestors = roots[roots]
        labels = roots[self._finest_labels]
        return Partition(self.graph, labels, hierarchy=self, details=self.details, provenance=self.provenance)

    def __repr__(self) -> str:
        counts = self.n_communities
        return self._format_repr(
            f"{format_count(len(self), 'level')}, from {counts[0]:,} to {counts[-1]:,} communities"
        )


def build_hierarchy_below(top: Partition, levels: Sequence[Array], *, connected: bool) -> Hierarchy:
    """Build a hierarchy whose coarsest level is ``top``, by intersecting each of ``levels`` with it.

    ``levels[0]`` labels the nodes, and each later level labels the groups of the previous one. If ``connected``, each
    intersection is split into its connected components.
    """
    nested_labels = [top.codes]
    positive_graph = top.graph.positive()
    for labels in _compose_levels(levels):
        intersection = np.unique(labels * top.n_communities + top.codes, return_inverse=True)[1]
        if connected:
            intersection = connected_pieces(positive_graph.csr, intersection, undirected=not top.graph.directed)
        nested_labels.insert(1, intersection)
    hierarchy = Hierarchy(top.graph, nested_labels[-1], [], details=top.details, provenance=top.provenance)
    hierarchy._set_levels(nested_labels)
    return hierarchy


def build_hierarchy_from_levels(graph: Graph, levels: Sequence[Array], **kwargs: Any) -> Hierarchy:
    """Build a hierarchy in which ``levels[0]`` labels the nodes, and each later level labels the previous groups.

    ``levels`` is finest first, the reverse of the hierarchy's order, and identical levels are dropped. ``kwargs`` are
    passed to `Hierarchy`.
    """
    hierarchy = Hierarchy(graph, levels[0], [], **kwargs)
    hierarchy._set_levels(_compose_levels(levels)[::-1])
    return hierarchy


def _compose_levels(levels: Sequence[Array]) -> list[Array]:
    """Return each node's label at each of ``levels``, where a level labels the groups of the previous one."""
    node_labels = accumulate(levels, lambda labels, level: level[labels])
    return [labels.astype(np.int64) for labels in node_labels]
