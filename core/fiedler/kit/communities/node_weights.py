"""Node weights of a null model: the edge weight expected between two groups is a product of their weights.

A node has one (outgoing, incoming) pair of weights, or one pair in each layer. A group's weights are the sums over its
members.
"""

from typing import NamedTuple

import numpy as np

from fiedler.runtime.arrays import Array, compute_offsets

# An entry is one (node, layer) pair of `LayeredNodeWeights`.
_MAX_DENSE_CELLS_PER_ENTRY = 8
_DENSE_CELL_ALLOWANCE = 1024
_HASH_SLOTS_PER_ENTRY = 3
_MAX_LOAD_FACTOR = 0.8


class NodeWeights(NamedTuple):
    """Null-model weights of nodes or of groups.

    The weight expected between ``a`` and ``b`` is ``outgoing[a] * incoming[b] + incoming[a] * outgoing[b]``. In an
    undirected graph ``incoming`` is empty, and it is ``outgoing[a] * outgoing[b]``.
    """

    outgoing: Array
    incoming: Array

    def scale(self, factors: Array | float) -> "NodeWeights":
        """Return the weights multiplied by ``factors``, a non-negative scalar or one such value per node."""
        incoming = self.incoming * factors if len(self.incoming) else self.incoming
        return NodeWeights(self.outgoing * factors, incoming)

    def needs_hash_table(self, n_groups: int) -> bool:
        """Return False, since group weights without layers are always dense arrays."""
        return False

    def create_group_weights(self, n_groups: int, members: Array | None = None) -> "NodeWeights":
        """Return zero weights for ``n_groups`` groups. ``members`` is ignored; only layered weights use it."""
        incoming = np.zeros(n_groups) if len(self.incoming) else self.incoming
        return NodeWeights(np.zeros(n_groups), incoming)

    def has_capacity(self, node_weights: "AnyNodeWeights") -> bool:
        """Return True, since dense arrays have an element for every group."""
        return True

    def to_node_weights(self, n_groups: int) -> "NodeWeights":
        """Return ``self``, since group weights without layers already are the coarser level's node weights."""
        return self

    def sum_expected_self_weights(self) -> float:
        """Return twice the total weight expected inside the nodes."""
        if len(self.incoming):
            return float((2 * self.outgoing * self.incoming).sum())
        return float((self.outgoing**2).sum())


class LayeredNodeWeights(NamedTuple):
    """Node weights by layer: node ``u`` has a pair in each of ``layers[offsets[u]:offsets[u + 1]]``.

    The expected weights of the layers are summed.
    """

    offsets: Array
    layers: Array
    outgoing: Array
    incoming: Array
    n_layers: int
    is_signed: bool
    """Whether an expected weight may be negative."""

    @classmethod
    def from_keys(
        cls, keys: Array, outgoing: Array, incoming: Array, n_nodes: int, n_layers: int
    ) -> "LayeredNodeWeights":
        """Build from unsorted entries, where each of the ``keys`` is ``node * n_layers + layer``."""
        order = keys.argsort()
        nodes, layers = np.divmod(keys[order], n_layers)
        offsets = compute_offsets(np.bincount(nodes, minlength=n_nodes))
        is_signed = bool(incoming.min(initial=0) < 0)
        return cls(offsets, layers, outgoing[order], incoming[order], n_layers, is_signed)

    def scale(self, factors: Array | float) -> "LayeredNodeWeights":
        """Return the weights multiplied by ``factors``, a non-negative scalar or one such value per node."""
        if isinstance(factors, np.ndarray):
            factors = np.repeat(factors, np.diff(self.offsets))
        return self._replace(outgoing=self.outgoing * factors, incoming=self.incoming * factors)

    def needs_hash_table(self, n_groups: int) -> bool:
        """Return whether a dense ``n_groups`` by ``n_layers`` array is too large. Threads cannot share a hash table."""
        return n_groups * self.n_layers > _MAX_DENSE_CELLS_PER_ENTRY * len(self.layers) + _DENSE_CELL_ALLOWANCE

    def create_group_weights(self, n_groups: int, members: Array | None = None) -> "LayeredGroupWeights":
        """Return zero weights for ``n_groups`` groups, formed from the nodes ``members`` or from all nodes.

        A hash table has capacity for the entries of those nodes, and for one move by each node.
        """
        if not self.needs_hash_table(n_groups):
            return LayeredGroupWeights(np.zeros((n_groups * self.n_layers, 2)), np.zeros(1, np.int64), self.n_layers)
        entry_count = len(self.layers)
        if members is not None:
            entry_count = int((self.offsets[members + 1] - self.offsets[members]).sum())
        cells = np.zeros((_HASH_SLOTS_PER_ENTRY * entry_count + 2, 3))
        return LayeredGroupWeights(cells, np.zeros(1, np.int64), self.n_layers)

    def sum_expected_self_weights(self) -> float:
        """Return twice the total weight expected inside the nodes."""
        return float(2 * (self.outgoing * self.incoming).sum())


class LayeredGroupWeights(NamedTuple):
    """Group weights by layer, keyed by ``group * n_layers + layer``.

    With two columns (outgoing, incoming), ``cells`` is dense and the key is the row index. With three it is a hash
    table, whose third column holds the key plus 1, or 0 in an empty row.
    """

    cells: Array
    n_keys: Array
    n_layers: int

    def has_capacity(self, node_weights: "AnyNodeWeights") -> bool:
        """Return whether ``cells`` has capacity for one move by each node of ``node_weights``; always True if dense.

        Keys are never deleted, so a full hash table must be rebuilt.
        """
        if not self.n_keys[0]:
            return True
        return bool(self.n_keys[0] + len(node_weights.outgoing) < _MAX_LOAD_FACTOR * len(self.cells))

    def to_node_weights(self, n_groups: int) -> LayeredNodeWeights:
        """Return the weights of the level that has one node per group."""
        is_hash_table = self.cells.shape[1] > 2
        rows = np.flatnonzero(self.cells[:, 2] if is_hash_table else np.logical_or(*self.cells.T))
        used_cells = self.cells.take(rows, axis=0)
        keys = used_cells[:, 2].astype(np.int64) - 1 if is_hash_table else rows
        return LayeredNodeWeights.from_keys(keys, used_cells[:, 0], used_cells[:, 1], n_groups, self.n_layers)


AnyNodeWeights = NodeWeights | LayeredNodeWeights
GroupWeights = NodeWeights | LayeredGroupWeights
