"""A uniform view of any result for the report: sets of nodes, with a row of statistics for each."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from fiedler.measures.agreement import build_membership_matrix
from fiedler.measures.community_weights import sum_weight_by_community
from fiedler.measures.summary import summarize_communities
from fiedler.results.cover import Cover
from fiedler.results.layered import LayeredPartition
from fiedler.results.partition import Partition
from fiedler.results.subdivision import Subdivision
from fiedler.runtime.arrays import Array, SparseArray, split_by_lengths, to_object_array

ReportableResult: TypeAlias = Partition | Cover | LayeredPartition | Subdivision

_MAX_LISTED_LAYERS = 3


@dataclass(frozen=True)
class Subject:
    """The communities that a report shows. A layered or nested result becomes a `Cover`."""

    communities: Partition | Cover
    kind: str = ""
    """The adjective for the communities, such as "overlapping"; empty for a plain partition."""
    extra_columns: dict[str, Array] = field(default_factory=dict)
    """Further columns of the summary, in the order of the community ids."""
    membership_layers: list[str] | None = None
    """The layers in which each membership holds, ordered by community and then by node."""

    @classmethod
    def from_result(cls, result: ReportableResult) -> Self:
        """Return the subject for ``result``, with the ``kind`` "layered", "nested", "overlapping", "local" or ""."""
        if isinstance(result, LayeredPartition):
            return cls._from_layered_partition(result)
        if isinstance(result, Subdivision):
            return cls._from_subdivision(result)
        if not isinstance(result, Cover):
            return cls(result)
        if result.around is None:
            return cls(result, "overlapping")
        seed_nodes = to_object_array(list(map(str, result.around)))
        return cls(result, "local", {"around": seed_nodes})

    @classmethod
    def _from_subdivision(cls, result: Subdivision) -> Self:
        """Return a cover of the communities at all levels of ``result``, with the columns ``level`` and ``parent``."""
        tree = result.tree
        nodes, _, codes = tree.memberships
        cover = _build_cover(result, tree.ids, codes, nodes)
        row_by_code = np.empty(len(tree.ids), np.int64)
        row_by_code[codes] = np.arange(len(codes))
        rows = row_by_code[np.argsort(tree.ids)]
        columns = result.columns()
        return cls(cover, "nested", {name: columns[name][rows] for name in ("level", "parent")})

    @classmethod
    def _from_layered_partition(cls, result: LayeredPartition) -> Self:
        """Return a cover in which each community has its members from all layers, with the column ``layers``."""
        nodes_by_layer = result.layers.positions
        nodes = np.concatenate(nodes_by_layer)
        layers = np.repeat(np.arange(len(result)), list(map(len, nodes_by_layer)))
        codes = result.stacked.codes
        layer_names = list(map(str, result))
        community_layers = _describe_layers(codes, layers, layer_names)
        membership_layers = _describe_layers(codes * len(result.nodes) + nodes, layers, layer_names)
        cover = _build_cover(result, result.ids, codes, nodes)
        return cls(cover, "layered", {"layers": to_object_array(community_layers)}, membership_layers)

    @cached_property
    def membership_matrix(self) -> SparseArray:
        """The sparse membership matrix, with a row for each community, a column for each node, and sorted indices."""
        return build_membership_matrix(self.communities).sorted_indices()

    def compute_summary(self, signal: Array | None) -> dict[str, Array]:
        """Return the columns of the table of communities, with the mean of ``signal`` if it is not None.

        A partition has those of `summarize_communities` except ``central``. A cover has ``size``, ``internal_weight``,
        ``boundary_weight`` and ``internal_share``, from the positive edges, and the ``extra_columns``.
        """
        if isinstance(self.communities, Partition):
            columns = summarize_communities(self.communities.graph, self.communities.codes, signal)
            return {name: column for name, column in columns.items() if name != "central"}

        graph = self.communities.graph.positive()
        matrix = self.membership_matrix
        node_memberships = matrix.T.tocsr()
        member_weights = sum_weight_by_community(graph, node_memberships).multiply(node_memberships)
        internal_weights = np.asarray(member_weights.sum(axis=0)) / 2
        single_community = type(matrix)(np.ones((graph.n_nodes, 1)))
        strengths = sum_weight_by_community(graph, single_community).toarray().ravel()
        boundary_weights = np.maximum(matrix @ strengths - 2 * internal_weights, 0)
        sizes = np.diff(matrix.indptr)
        internal_fractions = np.divide(
            internal_weights, internal_weights + boundary_weights, out=np.zeros(len(sizes)), where=internal_weights > 0
        )
        columns = {
            "size": sizes,
            "internal_weight": internal_weights,
            "boundary_weight": boundary_weights,
            "internal_share": internal_fractions,
        }
        if signal is not None:
            columns["mean_signal"] = matrix @ signal / sizes
        return columns | self.extra_columns


def _build_cover(result: Any, community_ids: Array, codes: Array, nodes: Array) -> Cover:
    """Return a cover of ``result.graph`` in which node index ``nodes[i]`` is in ``community_ids[codes[i]]``."""
    sorted_nodes = nodes[np.argsort(codes, kind="stable")]
    members = split_by_lengths(sorted_nodes, np.bincount(codes, minlength=len(community_ids)))
    members_by_id = dict(zip(community_ids.tolist(), members, strict=True))
    return Cover(result.graph, members_by_id, provenance=result.provenance)


def _describe_layers(keys: Array, layers: Array, layer_names: list[str]) -> list[str]:
    """Return, for each distinct value of ``keys`` in ascending order, a text that names the layers in which it occurs.

    ``layers[i]`` is the index in ``layer_names`` for ``keys[i]``. More than `_MAX_LISTED_LAYERS` layers are abbreviated
    to their count, the first and the last.
    """
    _, key_ranks = np.unique(keys, return_inverse=True)
    distinct_pairs = np.unique(key_ranks * len(layer_names) + layers)
    pair_ranks, pair_layers = np.divmod(distinct_pairs, len(layer_names))
    descriptions = []
    for indices in split_by_lengths(pair_layers.tolist(), np.bincount(pair_ranks)):
        if len(indices) <= _MAX_LISTED_LAYERS:
            descriptions.append(", ".join(layer_names[index] for index in indices))
        else:
            descriptions.append(f"{len(indices)}, from {layer_names[indices[0]]} to {layer_names[indices[-1]]}")
    return descriptions
