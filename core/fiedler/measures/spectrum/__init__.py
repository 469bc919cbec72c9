"""The result type for the eigenpairs of a Laplacian."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fiedler.graph.nodes import Nodes
from fiedler.runtime.arrays import Array
from fiedler.runtime.tabular import Tabular

_MAX_REPR_VALUES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(Tabular):
    """The smallest eigenpairs of a Laplacian, as returned by `spectrum`. It unpacks as ``values, vectors``.

    Attributes
    ----------
    values : array
        The eigenvalues, in ascending order.
    vectors : array
        ``vectors[:, j]`` is the eigenvector of ``values[j]``, and has a row for each of ``nodes``.
    nodes : sequence
        The graph's node ids.

    Examples
    --------
    >>> import fiedler as fd
    >>> values, vectors = fd.spectrum([(1, 2), (2, 3)])
    >>> values.round(6).tolist()
    [0.0, 1.0, 3.0]
    """

    values: Array
    vectors: Array
    nodes: Nodes

    def __iter__(self) -> Iterator[Array]:
        """Support unpacking, as in ``values, vectors = fd.spectrum(g, k)``."""
        return iter((self.values, self.vectors))

    def to_dict(self) -> dict[Any, Array]:
        """Return a dict from each node id to its row of `vectors`."""
        return dict(zip(self.nodes, self.vectors, strict=True))

    def columns(self) -> dict[str, Array]:
        return {"node": self.nodes.array} | {f"vector_{j}": vector for j, vector in enumerate(self.vectors.T)}

    def __repr__(self) -> str:
        texts = [f"{value:.4g}" for value in self.values[:_MAX_REPR_VALUES]]
        if len(self.values) > _MAX_REPR_VALUES:
            texts.append("...")
        return f"<Spectrum: {', '.join(texts)}>"
