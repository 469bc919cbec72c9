"""Nested communities as plain arrays. A partition is a tree of one level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fiedler.graph.nodes import Nodes
from fiedler.measures.agreement.contingency import count_label_overlaps
from fiedler.runtime.arrays import Array, SparseArray, compute_offsets, to_object_array


@dataclass(frozen=True)
class Tree:
    """``paths[level, node]`` is a community's index in ``ids``. Below its leaf, a node's path repeats the leaf."""

    nodes: Nodes
    paths: Array
    ids: Array

    @cached_property
    def memberships(self) -> tuple[Array, Array, Array]:
        """The node, level and community index of each membership, sorted by node and then by level."""
        starts_community = np.ones(self.paths.shape, bool)
        np.not_equal(self.paths[1:], self.paths[:-1], out=starts_community[1:])
        nodes, levels = starts_community.T.nonzero()
        return nodes, levels, self.paths[levels, nodes]

    @cached_property
    def sizes(self) -> Array:
        """The number of nodes in each community."""
        return np.bincount(self.paths[0] if len(self.paths) == 1 else self.memberships[2], minlength=len(self.ids))

    @cached_property
    def levels(self) -> Array:
        """The level at which each community first appears."""
        levels = np.zeros(len(self.ids), np.int64)
        for level in range(1, len(self.paths)):
            levels[self.paths[level][self.paths[level] != self.paths[level - 1]]] = level
        return levels

    def count_overlaps(self, other: "Tree", node_map: Array) -> tuple[Array, Array, Array]:
        """Return three arrays for the pairs of communities, at any levels, that share nodes.

        They hold the index in ``self.ids``, the index in ``other.ids``, and the number of shared nodes. ``node_map``
        has each node's index in ``other.nodes``, or -1.
        """
        is_shared = node_map >= 0
        leaves, other_leaves, counts = count_label_overlaps(
            self.paths[-1][is_shared], other.paths[-1][node_map[is_shared]]
        )
        if len(self.paths) == len(other.paths) == 1:
            return leaves, other_leaves, counts
        from scipy.sparse import csr_array

        leaf_overlaps = csr_array((counts, (leaves, other_leaves)), shape=(len(self.ids), len(other.ids)))
        all_overlaps = (self._ancestors.T @ leaf_overlaps @ other._ancestors).tocsr().sorted_indices().tocoo()
        return all_overlaps.row, all_overlaps.col, all_overlaps.data

    @cached_property
    def _ancestors(self) -> SparseArray:
        """The 0/1 matrix that relates each leaf to itself and to its ancestors."""
        from scipy.sparse import csr_array

        n_communities = len(self.ids)
        node_by_leaf = np.full(n_communities, -1)
        node_by_leaf[self.paths[-1]] = np.arange(len(self.nodes))
        representatives = node_by_leaf[node_by_leaf >= 0]
        indices, _, ancestors = Tree(
            self.nodes.take(representatives), self.paths[:, representatives], self.ids
        ).memberships
        leaves = self.paths[-1, representatives[indices]]
        return csr_array((np.ones(len(ancestors), np.int64), (leaves, ancestors)), shape=(n_communities, n_communities))

    def columns(self) -> dict[str, Array]:
        """Return the columns of `Hierarchy.memberships`."""
        nodes, levels, codes = self.memberships
        parent_codes = np.where(levels > 0, np.roll(codes, 1), -1)
        is_leaf = np.zeros(len(nodes), bool)
        is_leaf[compute_offsets(np.bincount(nodes))[1:] - 1] = True
        return {
            "node": self.nodes.array[nodes],
            "level": levels,
            "community": self.ids[codes],
            "parent": to_object_array([*self.ids.tolist(), None])[parent_codes],
            "final": is_leaf,
        }
