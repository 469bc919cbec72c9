"""Communities that may overlap."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import to_column
from fiedler.graph.nodes import Nodes, to_id_array
from fiedler.graph.validation import validate_positions
from fiedler.measures.cover_tables import compute_cover_flow_columns, summarize_cover
from fiedler.results.community_list import index_by_id
from fiedler.results.community_tables import CommunityTables
from fiedler.results.partition import require_complete_labels
from fiedler.runtime.arrays import Array, make_read_only, sort_unique, split_by_lengths
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.provenance import Provenance


def _normalize_groups(groups: list[Array], n_nodes: int) -> list[Array]:
    """Return each of ``groups``, which must be nonempty arrays, as sorted, unique, read-only node indices.

    Raise unless each is one-dimensional, with integers in ``range(n_nodes)``.
    """
    if not groups:
        return []
    for group in groups:
        if group.ndim != 1 or group.dtype.kind not in "iu":
            validate_positions(group, n_nodes, "a community's members")
    members = np.concatenate(groups, dtype=np.int64, casting="unsafe")
    group_indices = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    keys = sort_unique(group_indices * n_nodes + validate_positions(members, n_nodes, "a community's members"))
    group_indices, members = np.divmod(keys, n_nodes)
    return split_by_lengths(make_read_only(members), np.bincount(group_indices))


def _normalize_strengths(strengths: Iterable[Any], groups: list[Array]) -> list[Array]:
    """Return ``strengths`` as a read-only array for each nonempty one of ``groups``, in the order of sorted members.

    Raise `InputError` unless there is a number from 0 to 1 for each element of ``groups``. Of a repeated member's
    strengths, the first is used.
    """
    arrays = [np.asarray(values, float) for values in strengths]
    if [values.shape for values in arrays] != [group.shape for group in groups]:
        raise InputError("strengths must have a number for each member of each group")
    if not all(((values >= 0) & (values <= 1)).all() for values in arrays):
        raise InputError("strengths must be from 0 to 1")
    return [
        make_read_only(values[np.unique(group, return_index=True)[1]])
        for group, values in zip(groups, arrays, strict=True)
        if group.size
    ]


class CoverMembers(set[Any]):
    """One community of a `Cover`. It stores the cover's ``nodes``, because a list of sets omits uncovered nodes."""

    nodes: Nodes

    def __repr__(self) -> str:
        return repr(set(self))


class Cover(CommunityTables):
    """Communities that may overlap: a node may be in several, or in none.

    Parameters
    ----------
    graph : Graph
    groups : iterable of iterables of int, or mapping
        Each community, as indices into the graph's nodes. They are numbered by size, so that 0 is the largest, unless
        they are passed as a mapping from community ids.
    around : sequence of int, optional
        For each group, the index of the seed node that it was grown from.
    strengths : iterable of arrays, optional
        For each group, a number from 0 to 1 for each of its members.
    details, provenance : optional
        The algorithm's additional outputs, and the record of the run.

    Attributes
    ----------
    ids : array
        The community ids, in ascending order. `communities`, `sizes` and ``members`` are in this order.
    members : list of arrays
        Each community, as indices into ``nodes``.
    strengths : list of arrays, or None
        The strength of each membership in ``members``, if the detector returns them. The table then has a column
        ``strength``.
    around : mapping or None
        From the ``local`` detector: each seed node's community. The table then has a column ``around``, and no rows
        for nodes outside the communities.

    Examples
    --------
    >>> import fiedler as fd
    >>> cover = fd.detect([(1, 2), (2, 3), (1, 3), (3, 4), (4, 5), (3, 5)], "clique_percolation", k=3)
    >>> cover.communities, cover.to_dict()[3]
    ([{1, 2, 3}, {3, 4, 5}], [0, 1])
    """

    around: Mapping[Any, int] | None = None
    strengths: list[Array] | None = None

    def __init__(
        self,
        graph: Graph,
        groups: Iterable[Iterable[int]] | Mapping[Any, Iterable[int]],
        *,
        around: Sequence[int] | None = None,
        strengths: Iterable[Any] | None = None,
        details: Mapping[str, Any] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        super().__init__(graph, details, provenance)
        all_groups = groups.values() if isinstance(groups, Mapping) else groups
        index_arrays = [group if isinstance(group, np.ndarray) else np.array(list(group)) for group in all_groups]
        nonempty_indices = [index for index, group in enumerate(index_arrays) if group.size]
        members = _normalize_groups([index_arrays[index] for index in nonempty_indices], graph.n_nodes)
        if isinstance(groups, Mapping):
            keys = list(groups)
            ids, (id_ranks,) = factorize([require_complete_labels([keys[index] for index in nonempty_indices])])
            self.ids = ids.array
            order = id_ranks.argsort().tolist()
        else:
            self.ids = make_read_only(np.arange(len(members)))
            # Big-endian bytes sort in the same order as lists of the indices, but faster.
            sort_keys = [(-len(group), group.astype(">i8").tobytes()) for group in members]
            order = sorted(range(len(members)), key=sort_keys.__getitem__)
        self.members = [members[index] for index in order]
        if strengths is not None:
            member_strengths = _normalize_strengths(strengths, index_arrays)
            self.strengths = [member_strengths[index] for index in order]
        if around is not None:
            seed_nodes = validate_positions(np.asarray(around), graph.n_nodes, "around")[nonempty_indices]
            if len(np.unique(seed_nodes)) < len(seed_nodes):
                raise InputError("around lists a node more than once; each community needs a distinct seed node")
            self.around = dict(zip(self.nodes[seed_nodes[order]], self.ids.tolist(), strict=True))

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return len(self.members)

    @cached_property
    def communities(self) -> list[set[Any]]:
        """The nodes of each community, as sets; ``communities[id]`` is the community with that id."""
        communities: list[set[Any]] = []
        for node_indices in self.members:
            members = CoverMembers(self.nodes[node_indices])
            members.nodes = self.nodes
            communities.append(members)
        return index_by_id(communities, self.ids)

    def get_membership_pairs(self) -> tuple[Array, Array]:
        """Return two arrays with an element for each membership: the index in `ids` and the index in `nodes`."""
        codes = np.repeat(np.arange(self.n_communities), list(map(len, self.members)))
        return codes, np.concatenate([np.zeros(0, int), *self.members])

    def _summarize_communities(self, signal: Array | None) -> dict[str, Array]:
        return summarize_cover(self.graph, *self.get_membership_pairs(), signal)

    def compute_flow_columns(self) -> dict[str, Array]:
        self._require_edges("flows")
        with self.activate_registry():
            return compute_cover_flow_columns(self.graph, *self.get_membership_pairs(), self.ids)

    def to_dict(self) -> dict[Any, list[Any]]:
        """Return a dict from each node id to the ids of its communities."""
        memberships: list[list[Any]] = [[] for _ in range(len(self.nodes))]
        for community, group in zip(self.ids.tolist(), self.members, strict=True):
            for node in group.tolist():
                memberships[node].append(community)
        return dict(zip(self.nodes, memberships, strict=True))

    def columns(self) -> dict[str, Array]:
        """Return a row for each membership, and a row with the community None for each uncovered node.

        With `around`, uncovered nodes are omitted, and a third column has each community's seed node. With
        `strengths`, the last column is ``strength``, which is 0 for an uncovered node.
        """
        codes, members = self.get_membership_pairs()
        if self.around is not None:
            rows = np.arange(len(codes))
            columns = {
                "node": self.nodes.array[members],
                "community": self.ids[codes],
                "around": to_id_array(list(self.around))[codes],
            }
        else:
            uncovered_nodes = np.flatnonzero(np.bincount(members, minlength=len(self.nodes)) == 0)
            node_indices = np.append(members, uncovered_nodes)
            rows = np.argsort(node_indices, kind="stable")
            labels = to_column(self.ids[codes].tolist() + [None] * len(uncovered_nodes))
            columns = {"node": self.nodes.array[node_indices[rows]], "community": labels[rows]}
        if self.strengths is not None:
            uncovered_strengths = np.zeros(len(rows) - len(codes))
            columns["strength"] = np.concatenate([*self.strengths, uncovered_strengths])[rows]
        return columns

    def node_attributes(self) -> dict[str, Array]:
        """Return the column ``communities``: each node's community ids, joined by spaces."""
        return {"communities": to_column([" ".join(map(str, labels)) for labels in self.to_dict().values()])}

    def __repr__(self) -> str:
        count = format_count(self.n_communities, "overlapping community", "overlapping communities")
        return self._format_repr(f"{count} among {format_count(len(self.nodes), 'node')}")
