"""Similarity scores of two partitions or covers."""

import math
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from fiedler.graph.node_matching import find_shared_nodes
from fiedler.graph.nodes import Nodes
from fiedler.measures.agreement.contingency import ContingencyTable, compute_overlapping_nmi
from fiedler.runtime.arrays import Array, SparseArray
from fiedler.runtime.errors import InputError, format_count, format_items
from fiedler.runtime.tabular import Tabular


class Communities(Protocol):
    """A `Partition`, which also has ``codes``, or a `Cover`."""

    @property
    def nodes(self) -> Nodes: ...
    @property
    def n_communities(self) -> int: ...
    def get_membership_pairs(self) -> tuple[Array, Array]: ...


def build_membership_matrix(communities: Communities) -> SparseArray:
    """Return the 0/1 matrix of ``communities``, with a row for each community and a column for each node."""
    from scipy.sparse import csr_array

    pairs = communities.get_membership_pairs()
    return csr_array((np.ones(len(pairs[0])), pairs), shape=(communities.n_communities, len(communities.nodes)))


class Agreement(Tabular):
    """The similarity of two sets of communities, as returned by `compare`. Each score is 1 if they are identical.

    Attributes
    ----------
    nmi : float
        Normalized mutual information. If either input is a `Cover`, the variant of McDaid, Greene and Hurley (2011).
    ami, ari : float
        Adjusted mutual information and the adjusted Rand index, whose expected value for random labels is 0. They are
        NaN if either input is a `Cover`.
    n_nodes, n_unmatched : int
        The number of nodes in both inputs, which are the nodes compared, and the number in only one.

    Examples
    --------
    >>> import fiedler as fd
    >>> agreement = fd.compare({"a": 0, "b": 0, "c": 1}, {"a": "x", "b": "x", "c": "y", "d": "y"})
    >>> agreement.ari, agreement.n_unmatched
    (1.0, 1)
    """

    def __init__(self, one: Communities, other: Communities) -> None:
        first_indices, second_indices = find_shared_nodes(one.nodes, other.nodes)
        self._inputs = [(one, first_indices), (other, second_indices)]
        self.n_nodes = len(first_indices)
        self.n_unmatched = len(one.nodes) + len(other.nodes) - 2 * self.n_nodes
        if not self.n_nodes and self.n_unmatched:
            raise InputError(
                f"no id is in both: one has {format_items(one.nodes[:4], 3)} and the other "
                f"{format_items(other.nodes[:4], 3)}"
            )
        self._partition_labels = [result.codes[indices] for result, indices in self._inputs if hasattr(result, "codes")]

    @cached_property
    def _table(self) -> ContingencyTable | None:
        """The contingency table, or None if either input is a cover."""
        return ContingencyTable(*self._partition_labels) if len(self._partition_labels) == 2 else None

    @cached_property
    def nmi(self) -> float:
        if self._table:
            return self._table.compute_nmi()
        return self.compute_overlapping_nmi()

    def compute_overlapping_nmi(self) -> float:
        """Return the NMI of McDaid, Greene and Hurley, even if both inputs are partitions."""
        return compute_overlapping_nmi(
            *(build_membership_matrix(result)[:, indices] for result, indices in self._inputs)
        )

    @cached_property
    def ami(self) -> float:
        return self._table.compute_ami() if self._table else math.nan

    @cached_property
    def ari(self) -> float:
        return self._table.compute_ari() if self._table else math.nan

    def to_dict(self) -> dict[str, Any]:
        """Return the scores and node counts by name."""
        return {name: getattr(self, name) for name in ("nmi", "ami", "ari", "n_nodes", "n_unmatched")}

    def columns(self) -> dict[str, Array]:
        return {name: np.array([value]) for name, value in self.to_dict().items()}

    def __repr__(self) -> str:
        suffix = f"; {format_count(self.n_unmatched, 'node')} in only one left out" if self.n_unmatched else ""
        return f"<Agreement: NMI {self.nmi:.4f}, AMI {self.ami:.4f}, ARI {self.ari:.4f}{suffix}>"
