"""The warm start of an update: a previous result mapped onto a changed graph, with what is known of the changes."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from fiedler.contract.records import Labels
from fiedler.graph.csr import Edges
from fiedler.graph.csr_ops import get_row_entries
from fiedler.graph.difference import compute_fingerprints, find_changed_entries, hash_attributes
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import find_positions_in
from fiedler.results.partition import Partition, encode_labels
from fiedler.results.subdivision import Subdivision
from fiedler.results.tree import Tree
from fiedler.runtime.arrays import Array

# Fractions of a node's strength that are assumed to have changed when the old edges are unknown.
_TYPICAL_CHANGE = 0.01
_NEGLIGIBLE_CHANGE = 1e-9

_MIN_STRENGTH = 1e-200
"""Gives an isolated node a nonzero assumed change."""
_RESULT_ATTRIBUTE = re.compile(r"community|level_\d+|probability|probabilities|p_\d+")


@dataclass(frozen=True)
class WarmStart:
    """A previous result's communities, aligned with the nodes of a new graph."""

    tree: Tree
    graph: Graph | None
    """The old graph, if it is available."""
    new_indices: Array
    """The index in the new graph of each old node, or -1 if it was removed."""
    old_indices: Array
    """The index in the old graph of each new node, or -1 if it was added."""
    is_modified: Array
    """For each old community, whether its internal edges or its members' attributes are known to differ."""
    changed_edges: Edges | None = None
    """The adjacency entries that differ, if they are known."""
    assumed_change: Array | float = 1
    """Without ``changed_edges``, the fraction of each new node's strength that is assumed to have changed."""
    is_exact: bool = False
    """Whether every community without ``is_modified`` is known to have its old edges."""

    @classmethod
    def from_result(cls, result: Partition | Subdivision, old_graph: Graph | None, new_graph: Graph) -> Self:
        """Compare ``new_graph`` with ``old_graph``, or without that, with the fingerprints in ``result``."""
        tree = result.tree
        new_indices = find_positions_in(new_graph.nodes, result.nodes)
        is_retained = new_indices >= 0
        old_indices = np.full(new_graph.n_nodes, -1)
        old_indices[new_indices[is_retained]] = np.flatnonzero(is_retained)

        if old_graph is not None and old_graph.directed == new_graph.directed:
            changed_edges = find_changed_entries(old_graph.csr, new_graph.csr, new_indices, old_indices)
            is_modified = _find_changed_internal_edges(tree, changed_edges, old_indices)
            if len(new_indices):
                is_modified |= _find_changed_attributes(tree, old_graph, new_graph, old_indices)
            return cls(tree, old_graph, new_indices, old_indices, is_modified, changed_edges, is_exact=True)

        if result.fingerprints is None or not len(new_indices):
            has_same_nodes = len(new_indices) == new_graph.n_nodes and is_retained.all()
            assumed_fraction = _NEGLIGIBLE_CHANGE if has_same_nodes else _TYPICAL_CHANGE
            is_modified = np.zeros(len(tree.ids), bool)
            return cls(tree, None, new_indices, old_indices, is_modified, assumed_change=assumed_fraction)

        paths = _map_paths(tree, old_indices)
        new_fingerprints = compute_fingerprints(new_graph, paths, len(tree.ids))
        is_modified, has_changed_edges = ~np.isin(new_fingerprints, result.fingerprints)
        assumed_change = np.where(has_changed_edges[paths[0]], _TYPICAL_CHANGE, 0.0)
        return cls(tree, None, new_indices, old_indices, is_modified, assumed_change=assumed_change, is_exact=True)

    @property
    def possibly_changed(self) -> Array:
        """For each old community, true unless there is evidence that nothing inside it changed."""
        if self.is_exact:
            return self.is_modified
        return np.ones(len(self.is_modified), bool)

    @property
    def has_same_nodes(self) -> bool:
        """Whether no node was added or removed."""
        return len(self.new_indices) == len(self.old_indices) and bool((self.old_indices >= 0).all())

    @property
    def is_current(self) -> bool:
        """Whether the new graph is known to equal the old one."""
        if not self.has_same_nodes:
            return False
        if self.changed_edges is None:
            return not np.any(self.assumed_change)
        return not len(self.changed_edges.sources)

    @property
    def may_be_current(self) -> bool:
        """Whether the nodes are the same, and nothing is known of the old edges."""
        return self.assumed_change is _NEGLIGIBLE_CHANGE

    def get_labels(self, levels: Array | int) -> Array:
        """Return each new node's old community at its entry of ``levels``. An added node gets a singleton."""
        added_nodes = np.flatnonzero(self.old_indices < 0)
        if len(added_nodes) == len(self.old_indices):
            return added_nodes
        paths = self.tree.paths
        labels: Array = paths[np.minimum(levels, len(paths) - 1), self.old_indices]
        labels[added_nodes] = len(self.tree.ids) + np.arange(len(added_nodes))
        return labels

    def get_initial_labels(self) -> Array:
        """Return the top-level communities on the new nodes, numbered from 0."""
        return encode_labels(self.get_labels(0))

    def compute_child_start(self, graph: Graph, parent_labels: Array, nodes: Array) -> tuple[Array, Array]:
        """Return the initial child communities of ``nodes``, and the weight that changed at each inside its parent.

        Each community of ``parent_labels`` is compared with the most similar old community, at any level.
        """
        matched_levels, similarities, is_unchanged = self._match_communities(graph, parent_labels)
        child_labels = self.get_labels(matched_levels[parent_labels] + 1)[nodes]
        initial_labels = encode_labels(parent_labels[nodes] * (child_labels.max() + 1) + child_labels)

        if self.changed_edges is None:
            changed_weights = self.compute_changed_weights(graph)
            if self.is_exact:
                changed_weights[is_unchanged[parent_labels]] = 0
            return initial_labels, changed_weights[nodes]

        is_internal = _find_internal_changes(self.changed_edges, parent_labels, similarities)
        changed_weights = self.compute_changed_weights(graph, is_internal)

        # An unchanged edge also counts if a parent's boundary moved across it.
        regrouped_nodes = nodes[similarities[parent_labels[nodes]] < 1]
        for csr in (graph.csr, graph.reversed().csr):
            edges = get_row_entries(csr, regrouped_nodes)
            old_levels = matched_levels[parent_labels[edges.sources]]
            old_source_parents = self.tree.paths[old_levels, self.old_indices[edges.sources]]
            old_target_parents = self.tree.paths[old_levels, self.old_indices[edges.targets]]
            was_internal = old_source_parents == old_target_parents
            is_internal = parent_labels[edges.sources] == parent_labels[edges.targets]
            crossed_edges = edges.where(was_internal != is_internal)
            crossed_weights = np.abs(crossed_edges.weights_or_ones())
            changed_weights += np.bincount(crossed_edges.sources, crossed_weights, len(parent_labels))
        return initial_labels, changed_weights[nodes]

    def _match_communities(self, graph: Graph, labels: Array) -> tuple[Array, Array, Array]:
        """Match each community of ``labels`` to the old one with the highest Jaccard index.

        Return the level of each match, its Jaccard index, and whether members and internal edges are both unchanged.
        """
        community_count = labels.max() + 1
        new_tree = Tree(graph.nodes, labels[None], np.arange(community_count))
        old_communities, new_communities, shared_counts = self.tree.count_overlaps(new_tree, self.new_indices)
        jaccard = shared_counts / (self.tree.sizes[old_communities] + new_tree.sizes[new_communities] - shared_counts)

        order = jaccard.argsort(kind="stable")  # The last assignment wins, which is that of the highest index.
        matched_levels = np.zeros(community_count, np.int64)
        matched_levels[new_communities[order]] = self.tree.levels[old_communities[order]]
        similarities = np.zeros(community_count)
        similarities[new_communities[order]] = jaccard[order]

        is_unchanged = np.zeros(community_count, bool)
        is_unchanged[new_communities[(jaccard == 1) & ~self.is_modified[old_communities]]] = True
        return matched_levels, similarities, is_unchanged

    def compute_changed_weights(self, graph: Graph, edge_mask: Array | None = None) -> Array:
        """Return the weight that changed at each new node, which is infinite at an added one.

        ``edge_mask`` selects among ``changed_edges``.
        """
        if self.changed_edges is None:
            strengths = np.abs(np.add(*graph.anonymous().strengths))
            changed_weights: Array = self.assumed_change * np.maximum(strengths, _MIN_STRENGTH)
        else:
            edges = self.changed_edges if edge_mask is None else self.changed_edges.where(edge_mask)
            endpoints = np.append(edges.sources, edges.targets)
            weights = np.tile(edges.weights_or_ones(), 2)
            totals = np.bincount(endpoints, weights, graph.n_nodes + 1)  # The last index stands for removed nodes.
            changed_weights = totals[:-1].astype(float, copy=False)
        changed_weights[self.old_indices < 0] = np.inf
        return changed_weights


def _find_changed_internal_edges(tree: Tree, changed_edges: Edges, old_indices: Array) -> Array:
    """Return whether each community of ``tree`` contains both endpoints of one of ``changed_edges``."""
    padded_indices = np.append(old_indices, -1)
    sources = padded_indices[changed_edges.sources]
    targets = padded_indices[changed_edges.targets]
    has_old_endpoints = np.minimum(sources, targets) >= 0
    source_paths = tree.paths[:, sources[has_old_endpoints]]
    target_paths = tree.paths[:, targets[has_old_endpoints]]
    has_changed = np.zeros(len(tree.ids), bool)
    has_changed[source_paths[source_paths == target_paths]] = True
    return has_changed


def _find_internal_changes(changed_edges: Edges, labels: Array, similarities: Array) -> Array:
    """Return which ``changed_edges`` lie inside a community of ``labels``.

    An edge to a removed node counts only for a community whose entry of ``similarities`` shows changed members.
    """
    padded_labels = np.append(labels, -1)
    lower_labels = padded_labels[np.minimum(changed_edges.sources, changed_edges.targets)]
    upper_labels = padded_labels[np.maximum(changed_edges.sources, changed_edges.targets)]
    led_to_former_member = (upper_labels < 0) & (similarities[lower_labels] < 1)
    is_internal: Array = (lower_labels == upper_labels) | led_to_former_member
    return is_internal


def _find_changed_attributes(tree: Tree, old_graph: Graph, new_graph: Graph, old_indices: Array) -> Array:
    """Return whether each community's attributes differ. A result that was written onto its graph is no attribute."""
    names = {*old_graph.node_data, *new_graph.node_data}
    result_names = [name for name in names if _RESULT_ATTRIBUTE.fullmatch(str(name))]
    old_hashes = hash_attributes(old_graph, tree.paths, len(tree.ids), result_names)
    new_hashes = hash_attributes(new_graph, _map_paths(tree, old_indices), len(tree.ids), result_names)
    has_changed: Array = old_hashes != new_hashes
    return has_changed


def _map_paths(tree: Tree, old_indices: Array) -> Array:
    """Return each new node's old community at every level, or -1 for an added node."""
    return np.where(old_indices < 0, -1, tree.paths[:, old_indices])


def compute_changed_fractions(graph: Graph, changed_weights: Array) -> Labels:
    """Return the nodes with nonzero ``changed_weights``, each with the changed fraction of its strength."""
    nodes = np.flatnonzero(changed_weights)
    out_strengths, in_strengths = graph.anonymous().strengths
    strengths = np.abs(out_strengths[nodes] + in_strengths[nodes])
    with np.errstate(divide="ignore"):
        return Labels(nodes, np.minimum(changed_weights[nodes] / strengths, 1))


def get_verified_graph(result: Partition | Subdivision, graph: Graph) -> Graph | None:
    """Return ``graph``, or None if it has no edges or contradicts the fingerprints of ``result``."""
    if not len(graph.csr.indices):
        return None
    if result.fingerprints is None:
        return graph
    tree = result.tree
    top_fingerprints = compute_fingerprints(graph, tree.paths, len(tree.ids))[1, tree.levels == 0]
    return graph if np.isin(top_fingerprints, result.fingerprints).all() else None
