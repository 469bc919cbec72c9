"""The summary, flow and attribute-profile tables that a partition and a cover share."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fiedler.graph.result import Result
from fiedler.measures.profile import compute_profile_columns
from fiedler.runtime.active_registry import get_active_registry
from fiedler.runtime.arrays import Array, make_read_only
from fiedler.runtime.errors import InputError, format_unknown_name
from fiedler.runtime.frames import Library, make_frame
from fiedler.runtime.validation import validate_integer

_COLUMNS_WITHOUT_EDGES = ("community", "size", "mean_signal")


class CommunityTables(Result):
    """The base class of `Partition` and `Cover`, which computes tables from their ``ids`` and memberships."""

    ids: Array

    @abstractmethod
    def get_membership_pairs(self) -> tuple[Array, Array]:
        """Return two arrays with an element for each membership: the index in ``ids`` and the index in `nodes`."""

    @abstractmethod
    def _summarize_communities(self, signal: Array | None) -> dict[str, Array]:
        """Return the columns of `summary` other than the ids. ``signal`` is in node order."""

    @cached_property
    def sizes(self) -> Array:
        """The number of nodes in each of ``ids``."""
        codes, _ = self.get_membership_pairs()
        return make_read_only(np.bincount(codes))

    def summary(self, signal: Any = None, *, library: Library = "polars") -> Any:
        """Return a row of statistics for each community.

        Parameters
        ----------
        signal : values by node, optional
            A number for each node, such as an attribute's name. It adds the columns ``mean_signal`` and
            ``disagreement``, the root mean square difference along a community's edges: near zero in an echo chamber.
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            Its columns are ``community`` and ``size``; ``internal_weight`` and ``boundary_weight``; ``internal_share``,
            the first over their sum; ``density``, the fraction of its pairs that have an edge; ``conductance``;
            and ``central``, the three members with the most weight inside it. With negative weights, these describe
            the positive edges, and two more columns have the negative weights. A result that was read without its graph
            has only the columns that need no edges. Where communities overlap, an edge counts in full for each.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.detect(fd.sample("three_cliques")).summary()["density"].to_list()
        [1.0, 1.0, 1.0]
        """
        return make_frame(self.compute_summary_columns(signal), library)

    def compute_summary_columns(self, signal: Any = None) -> dict[str, Array]:
        values = None
        if signal is not None:
            values = get_active_registry(self.registry).match_node_values(self.graph, signal, "signal", "the signal")
        with self.activate_registry():
            columns = {"community": self.ids} | self._summarize_communities(values)
        if self._lacks_edges:
            return {name: column for name, column in columns.items() if name in _COLUMNS_WITHOUT_EDGES}
        return columns

    def flows(self, *, library: Library = "polars") -> Any:
        """Sum the edge weight from each community to each community, including itself.

        Parameters
        ----------
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            ``source``, ``target`` and ``weight``, by descending weight. The weights sum to the graph's total, and in an
            undirected graph each pair has one row. To sum another weight, call `Partition.on` first. Where communities
            overlap, an edge is divided equally among those that contain both endpoints, or else among all pairs of a
            community of each; and None stands for the nodes in no community.

        Examples
        --------
        >>> import fiedler as fd
        >>> g = fd.as_graph([("a", "b", 9), ("x", "y", 7), ("y", "a", 1)], directed=True)
        >>> fd.detect(g).flows().rows()
        [(0, 0, 9.0), (1, 1, 7.0), (1, 0, 1.0)]
        """
        return make_frame(self.compute_flow_columns(), library)

    @abstractmethod
    def compute_flow_columns(self) -> dict[str, Array]:
        """Return the columns of `flows`."""

    def profile(
        self, attributes: str | Sequence[str] | None = None, *, top: int = 5, library: Library = "polars"
    ) -> Any:
        """List the node attributes that distinguish each community from the other nodes, most significant first.

        Parameters
        ----------
        attributes : str or list of str, optional
            By default, all of the graph's ``node_data``.
        top : int, default 5
            The maximum number of rows for one community.
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            ``community``, ``size``, ``attribute`` and ``value``. For a category, ``count`` members have that value, and
            ``inside`` and ``rest`` are its frequencies inside and outside the community. For a number, the value is
            "higher" or "lower", ``count`` members have one, and ``inside`` and ``rest`` are means. ``effect`` is from
            -1 to 1: the probability that a member ranks above a nonmember, minus the reverse. ``z`` grows with both the
            effect and the size, and orders the rows. ``p`` is corrected for the number of comparisons; a row with ``p``
            above 0.05 is not significant. Dates are ranked as numbers, and their means are in years, as 2026.5 for the
            start of July. If an attribute has cells that don't parse as its type, they count as missing, and a further
            column ``note`` names them.

        Raises
        ------
        InputError
            If the graph has no node attributes, or lacks one that is named.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.detect(fd.sample("karate")).profile().select("community", "attribute", "value", "count").row(0)
        (1, 'club', 'Mr. Hi', 11)
        """
        return make_frame(self.compute_profile_columns(attributes, top), library)

    def compute_profile_columns(self, attributes: str | Sequence[str] | None = None, top: int = 5) -> dict[str, Array]:
        node_data = self.graph.node_data
        if not node_data:
            raise InputError("a profile needs node attributes, and this graph has none; read it with nodes= (--nodes)")
        if attributes is None:
            names = list(node_data)
        elif isinstance(attributes, str):
            names = [attributes]
        else:
            names = list(attributes)
        for name in names:
            if name not in node_data:
                raise InputError(format_unknown_name("node attribute", name, node_data))
        with self.activate_registry():
            selected = {name: node_data[name] for name in names}
            codes, members = self.get_membership_pairs()
            return compute_profile_columns(selected, codes, members, self.ids, validate_integer("top", top, 1))

    @property
    def _lacks_edges(self) -> bool:
        """Whether the graph has no edges although some community has several nodes, as if read without its graph."""
        return not len(self.graph.csr.indices) and self.sizes.max(initial=0) > 1

    def _require_edges(self, table_name: str) -> None:
        """Raise an `InputError` that names ``table_name`` if `_lacks_edges` is true."""
        if self._lacks_edges:
            raise InputError(
                f"{table_name} need the communities' graph; read them with graph= (not for layers), "
                "or use a partition's .on(graph)"
            )
