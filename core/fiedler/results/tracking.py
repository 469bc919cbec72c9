"""The result type for communities that are tracked from one snapshot to the next."""

from typing import Any

from fiedler.results.changes import Changes
from fiedler.results.partition import Partition
from fiedler.results.probabilities import reorder_probability_columns
from fiedler.runtime.arrays import Array
from fiedler.runtime.frames import Library


class Tracking(Partition):
    """A partition of a later snapshot, whose communities keep the ids of the earlier communities that they match.

    `track` and `update` return one. An unmatched community gets an integer id that has never been used.

    Examples
    --------
    >>> import fiedler as fd
    >>> before = fd.detect([("a", "b"), ("x", "y")])
    >>> after = fd.track(before, fd.detect([("a", "b"), ("x", "y"), ("y", "z")]))
    >>> after.community_of("z") == before.community_of("x")
    True
    """

    def __init__(self, after: Partition, changes: Changes) -> None:
        labels = changes.ids[after.codes]
        super().__init__(after.graph, labels, keep_ids=True, details=after.details, provenance=after.provenance)
        if after.probabilities is not None:
            self.probabilities = reorder_probability_columns(after.probabilities, after.codes, self.codes)
        self._changes = changes
        self.next_id = changes.next_id

    def get_change_columns(self) -> dict[str, Array]:
        return self._changes.columns

    def changes(self, library: Library = "polars") -> Any:
        """Return a table of how each community changed.

        Parameters
        ----------
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            A row for each ``community``, current or ended, with its ``status``, ``size_before``, ``size_after``,
            Jaccard ``overlap``, ``joiners`` and ``leavers``. After `track` the status is continued, new or ended. After
            `update` it may also be grown, split or merged, with the other communities involved in ``related``; and
            ``untouched`` is true if the members, their attributes and the edges among them are known to be unchanged.

        Examples
        --------
        >>> import fiedler as fd
        >>> before = fd.detect([(1, 2), (3, 4)])
        >>> fd.update(before, [(1, 2), (3, 4), (4, 5)]).changes().select("community", "status", "untouched").rows()
        [(0, 'continued', True), (1, 'grown', False)]
        """
        return self._changes.to_frame(library)

    def __repr__(self) -> str:
        return f"<Tracking: {self._changes}>"
