"""The two array representations of a graph, an edge list and a CSR, on node positions ``0..n-1``."""

from typing import NamedTuple

import numpy as np

from fiedler.runtime.arrays import Array, make_read_only

MAX_INDEX = 2**31 - 1
"""The maximum number of nodes, and of CSR entries, in a graph."""


class Edges(NamedTuple):
    """An edge list, as arrays of positions in a graph's nodes. ``weights`` is None for an unweighted graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.as_graph([("a", "b", 2.5)]).edges().weights.tolist()
    [2.5]
    """

    sources: Array
    targets: Array
    weights: Array | None = None

    def where(self, keep: Array) -> "Edges":
        """Return the edges that ``keep`` selects, as a boolean mask or as indices."""
        indices = keep.nonzero()[0] if keep.dtype == bool else keep  # Indexing by integers is several times faster.
        weights = None if self.weights is None else self.weights[indices]
        return Edges(self.sources.take(indices), self.targets.take(indices), weights)

    def renumbered(self, new_indices: Array) -> "Edges":
        """Return the edges with each endpoint ``u`` replaced by ``new_indices[u]``."""
        return Edges(new_indices.take(self.sources), new_indices.take(self.targets), self.weights)

    def swap_endpoints(self) -> "Edges":
        return Edges(self.targets, self.sources, self.weights)

    def pair_keys(self, *, directed: bool) -> Array:
        """Pack each edge's endpoints into an int64.

        The upper 32 bits hold the source if ``directed``, and otherwise the smaller endpoint.
        """
        if directed:
            upper_half = self.sources
            lower_half = self.targets
        else:
            upper_half = np.minimum(self.sources, self.targets)
            lower_half = np.maximum(self.sources, self.targets)
        keys: Array = upper_half.astype(np.int64) << 32 | lower_half
        return keys

    def weights_or_ones(self) -> Array:
        return np.ones(len(self.sources)) if self.weights is None else self.weights


class CSR(NamedTuple):
    """Compressed sparse rows: the neighbors of node ``u`` are ``indices[indptr[u]:indptr[u + 1]]``.

    In a `Graph`, each row's indices are sorted and distinct. They are unsigned, so that kernels skip the check for a
    negative index. ``weights`` is empty for an unweighted graph, so that one compiled kernel serves both cases. An
    undirected edge is stored at both endpoints, and a loop once.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.as_graph([(0, 1), (1, 2)]).csr.indices.tolist()
    [1, 0, 2, 1]
    """

    indptr: Array
    indices: Array
    weights: Array

    def lengths(self) -> Array:
        """Return the number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]


NO_WEIGHTS = make_read_only(np.empty(0))


def make_read_only_csr(indptr: Array, indices: Array, weights: Array = NO_WEIGHTS) -> CSR:
    """Return a `CSR` of read-only arrays, in the dtypes that every kernel is compiled for."""
    return CSR(
        make_read_only(to_index_array(indptr)),
        make_read_only(to_index_array(indices)),
        make_read_only(np.ascontiguousarray(weights, np.float64)),
    )


def make_empty_csr(node_count: int) -> CSR:
    """Return the CSR of ``node_count`` isolated nodes."""
    return make_read_only_csr(np.zeros(node_count + 1, np.uint32), np.zeros(0, np.uint32))


def to_index_array(positions: Array) -> Array:
    """Return non-negative ``positions`` as contiguous uint32, without a copy if they are 32-bit already."""
    if positions.dtype == np.int32:
        positions = positions.view(np.uint32)
    return np.ascontiguousarray(positions, np.uint32)
