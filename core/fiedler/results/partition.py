"""The result type for disjoint communities."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from fiedler.graph.components import renumber_by_size
from fiedler.graph.factorize import factorize
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import match_rows_to_nodes
from fiedler.graph.nodes import is_missing, to_id_array
from fiedler.graph.validation import validate_label_array, validate_node_array
from fiedler.measures.community_weights import compute_flow_columns, compute_role_columns
from fiedler.measures.modularity import modularity_of
from fiedler.measures.summary import summarize_communities
from fiedler.results.community_list import index_by_id
from fiedler.results.community_tables import CommunityTables
from fiedler.results.probabilities import (
    format_probability_columns,
    reorder_probability_columns,
    validate_probabilities,
)
from fiedler.results.tree import Tree
from fiedler.runtime.active_registry import get_active_registry
from fiedler.runtime.arrays import Array, factorize_values, make_read_only
from fiedler.runtime.errors import InputError, format_count
from fiedler.runtime.frames import Library, make_frame
from fiedler.runtime.provenance import AlignedInput, Provenance

if TYPE_CHECKING:
    from fiedler.results.hierarchy import Hierarchy


class Partition(CommunityTables):
    """One community for each node: ``labels[i]`` is the id of the community of ``nodes[i]``.

    A fresh detection numbers its communities by size, so 0 is the largest. A tracked or loaded result keeps the ids
    that it was given, as does one made with ``keep_ids=True``. Every method, table, file and plot uses the same ids.

    Attributes
    ----------
    ids : array
        The community ids, in ascending order. `communities`, `sizes` and the rows of `summary` are in this order.
    labels : array
        Each node's community id.
    codes : array
        Each node's community, as an index into ``ids``: integers from 0, whatever the ids are.
    probabilities : array, scipy sparse array or None
        Soft membership, if the detector returns it: a row for each node, and a column for each of ``ids``, followed by
        any columns for empty communities. In the constructor's argument, column ``j`` belongs to the label ``j``.

    Examples
    --------
    >>> import fiedler as fd
    >>> partition = fd.Partition(fd.as_graph([("a", "b"), ("b", "c")]), ["west", "west", "east"], keep_ids=True)
    >>> partition.ids.tolist(), partition.community_of("a"), partition.communities["east"]
    (['east', 'west'], 'west', {'c'})
    """

    next_id = 0
    """The minimum id for a new community, so that a series of snapshots never reuses an id."""
    fingerprints: Array | None = None
    """Hashes of the communities in the graph on which they were detected, if read from a file that stores them."""

    def __init__(
        self,
        graph: Graph,
        labels: Array | Sequence[Any],
        *,
        keep_ids: bool = False,
        hierarchy: "Hierarchy | None" = None,
        levels: Sequence[Array] = (),
        connected: bool = False,
        probabilities: Any = None,
        details: Mapping[str, Any] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        super().__init__(graph, details, provenance)
        if keep_ids:
            ids, (codes,) = factorize(
                [validate_node_array(graph.n_nodes, require_complete_labels(labels), "the labels")]
            )
            self.ids = ids.array
            self.codes = make_read_only(codes.astype(np.int64))
            self.labels = make_read_only(ids.array[codes])
        else:
            self.codes = make_read_only(renumber_by_size(validate_label_array(graph.n_nodes, labels)))
            self.labels = self.codes
            self.ids = make_read_only(np.arange(self.codes.max(initial=-1) + 1))
        self.probabilities: Any = None
        if probabilities is not None:
            matrix = validate_probabilities(probabilities, graph.n_nodes)
            self.probabilities = reorder_probability_columns(matrix, np.asarray(labels), self.codes)
        self._hierarchy = hierarchy
        self._levels = levels
        self._connected = connected
        self.is_hierarchy_level = hierarchy is not None
        """Whether this partition was selected from the levels of its `hierarchy`."""

    @property
    def hierarchy(self) -> "Hierarchy | None":
        """The nested partitions that include this one, if the detector produces them."""
        if self._hierarchy is None and self._levels:
            from fiedler.results.hierarchy import build_hierarchy_below

            with self.activate_registry():
                self._hierarchy = build_hierarchy_below(self, self._levels, connected=self._connected)
        return self._hierarchy

    @property
    def tree(self) -> Tree:
        """The communities as plain arrays, without the graph."""
        return Tree(self.nodes, self.codes[None], self.ids)

    def _summarize_communities(self, signal: Array | None) -> dict[str, Array]:
        return summarize_communities(self.graph, self.codes, signal)

    def compute_flow_columns(self) -> dict[str, Array]:
        self._require_edges("flows")
        with self.activate_registry():
            return compute_flow_columns(self.graph, self.codes, self.ids)

    def roles(self, *, library: Library = "polars") -> Any:
        """Compute each node's role in its community. An arc counts at both endpoints, and negative edges are ignored.

        Parameters
        ----------
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            A row for each ``node``, with its ``community``; its ``strength``, and how much of that is ``inside``; the
            ``z_score`` of that among the members; its ``participation``, which is 0 if all its weight goes to one
            community and approaches 1 as the weight spreads over many; and the ``other_community`` to which it has the
            most weight, which is ``other_weight``.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.detect(fd.sample("three_cliques")).roles().row(3)
        (4, 0, 4.0, 3.0, 0.0, 0.375, 1, 1.0)
        """
        return make_frame(self.compute_role_columns(), library)

    def compute_role_columns(self) -> dict[str, Array]:
        self._require_edges("roles")
        with self.activate_registry():
            roles = compute_role_columns(self.graph, self.codes, self.ids)
        return {"node": self.nodes.array, "community": self.ids[self.codes]} | roles

    def get_membership_pairs(self) -> tuple[Array, Array]:
        """Return two arrays with an element for each membership: the index in `ids` and the index in `nodes`."""
        return self.codes, np.arange(len(self.codes))

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return len(self.ids)

    @cached_property
    def communities(self) -> list[set[Any]]:
        """The nodes of each community, as sets; ``communities[id]`` is the community with that id."""
        smallest_dtype = np.min_scalar_type(self.n_communities)
        nodes = iter(self.nodes[self.codes.astype(smallest_dtype).argsort(kind="stable")])
        return index_by_id([set(islice(nodes, size)) for size in self.sizes.tolist()], self.ids)

    @cached_property
    def modularity(self) -> float:
        """The modularity at resolution 1 on the input graph, including signs and layers; NaN if it has no edges."""
        layers = self.provenance.get_call_arguments().get("layers") if self.provenance else None
        layering = layers.value if isinstance(layers, AlignedInput) else None
        with self.activate_registry():
            return modularity_of(self.graph, self.codes, layers=layering)

    def on(self, graph: Any) -> "Partition":
        """Apply these communities to another graph of the same nodes, such as one with different edge weights.

        Parameters
        ----------
        graph
            Anything that `as_graph` takes. It may lack some of the nodes.

        Returns
        -------
        Partition
            A partition of ``graph`` with the same community ids.

        Raises
        ------
        InputError
            If the graph has a node that is in none of the communities.

        Examples
        --------
        >>> import fiedler as fd
        >>> g = fd.as_graph([("a", "b", {"amount": 5}), ("x", "y", {"amount": 7})])
        >>> fd.detect(g).on(g.weighted_by("amount")).summary()["internal_weight"].to_list()
        [5.0, 7.0]
        """
        with self.activate_registry():
            other_graph = get_active_registry(self.registry).as_graph(graph)
            labels = self.labels[match_rows_to_nodes(other_graph.nodes, self.nodes, "the partition")]
            partition = Partition(other_graph, labels, keep_ids=True)
        partition.next_id = self.next_id
        partition.input_paths = {*partition.input_paths, *self.input_paths, *self.graph.origin.input_paths}
        return partition

    def community_of(self, node: Hashable) -> Any:
        """Return the id of the community that contains ``node``."""
        return self.labels.item(self.nodes.index(node))

    def to_dict(self) -> dict[Any, Any]:
        """Return a dict from each node id to its community id."""
        return dict(zip(self.nodes, self.labels.tolist(), strict=True))

    def columns(self) -> dict[str, Array]:
        columns = {"node": self.nodes.array, "community": self.labels}
        if self.probabilities is not None:
            columns |= format_probability_columns(self.probabilities, self.ids, self.codes)
        return columns

    def __repr__(self) -> str:
        count = format_count(self.n_communities, "community", "communities")
        return self._format_repr(f"{count} of {format_count(len(self.nodes), 'node')}, Q = {self.modularity:.4f}")


def require_complete_labels(labels: Any) -> Array:
    """Return ``labels`` as an array. If all are integral floats, they become integers.

    Raise `InputError` if ``labels`` is a mapping, or if any label is None or NaN.
    """
    if isinstance(labels, Mapping):
        raise InputError(
            "labels must be in the order of the nodes; from a dict, take [labels[node] for node in graph.nodes]"
        )
    values = to_id_array(labels)
    label_types = set(map(type, values)) if values.dtype == object else {int}
    if not label_types <= {int, str} and any(map(is_missing, values)):
        raise InputError("a community label is missing (None or NaN)")
    if label_types == {float} and all(map(float.is_integer, values)):
        return to_id_array(list(map(int, values)))
    return values


def encode_labels(labels: Array) -> Array:
    """Encode ``labels`` of any type as consecutive integers from 0."""
    if labels.dtype == np.int64:
        return factorize([labels])[1][0].astype(np.int64)
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1]
    return factorize_values(require_complete_labels(labels).tolist())[1]
