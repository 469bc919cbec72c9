"""The result type for node embeddings."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fiedler.graph.bipartite_detection import two_sides
from fiedler.graph.graph import Graph
from fiedler.graph.result import Result
from fiedler.graph.validation import validate_node_array
from fiedler.measures.neighbors.similar import find_most_similar
from fiedler.results.model import Model
from fiedler.runtime.active_registry import get_active_registry
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, ParameterError, format_count, format_items, format_unknown_name
from fiedler.runtime.frames import Library, make_frame
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.validation import validate_integer


class Embedding(Result):
    """A vector for each node, as returned by `embed`.

    Attributes
    ----------
    vectors : array
        ``vectors[i]`` is the vector of ``nodes[i]``.
    model : Model or None
        The fitted model, if it can be applied to other graphs.
    predictions, probabilities, classes : array or None
        From a classifier: each node's most probable class, its probability of each class, and the classes.

    Examples
    --------
    >>> import fiedler as fd
    >>> embedding = fd.embed(fd.sample("karate"), dim=4)
    >>> embedding.vectors.shape, embedding.vector_of(33).shape
    ((34, 4), (4,))
    """

    def __init__(
        self,
        graph: Graph,
        vectors: Array,
        *,
        model: Model | None = None,
        probabilities: Array | None = None,
        classes: Array | None = None,
        details: Mapping[str, Any] | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        super().__init__(graph, details, provenance)
        self.vectors = validate_node_array(graph.n_nodes, np.asarray(vectors), "the vectors", ndim=2)
        self.model = model
        self.probabilities = probabilities
        self.classes = classes
        self.predictions: Array | None = None
        if probabilities is not None and classes is not None:
            self.predictions = classes[probabilities.argmax(axis=1)]

    def pooled(self, how: Literal["mean", "sum", "max"] = "mean") -> Array:
        """Return one vector for the whole graph, which doesn't depend on the order of its nodes.

        Parameters
        ----------
        how : {"mean", "sum", "max"}
            How the nodes' vectors are combined. For ``spectral``, they are first solved to full precision.

        Returns
        -------
        array
            Zeros if the graph has no nodes.

        Raises
        ------
        UnsupportedError
            If the embedder's axes are random, as those of ``node2vec`` are.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.embed(fd.sample("karate"), dim=4).pooled().shape
        (4,)
        """
        if how not in ("mean", "sum", "max"):
            raise ParameterError(format_unknown_name("pooling", how, ("mean", "sum", "max")))
        rows = self._poolable_vectors if len(self.vectors) else np.zeros((1, self.vectors.shape[1]))
        pooled: Array = rows.max(axis=0) if how == "max" else getattr(rows, how)(axis=0, dtype=np.float64)
        return pooled

    @cached_property
    def _poolable_vectors(self) -> Array:
        """The vectors for `pooled`: `vectors`, or recomputed ones if pooling needs other embedder parameters."""
        if self.provenance is None:
            return self.vectors
        vectors = get_active_registry(self.registry).embed_for_pooling(self.graph, self.provenance)
        return self.vectors if vectors is None else vectors

    def vector_of(self, node: Hashable) -> Array:
        """Return the vector of the node whose id is ``node``."""
        vector: Array = self.vectors[self.nodes.index(node)]
        return vector

    def nearest(self, ids: Any = None, k: int = 10, unlinked: bool = False, *, library: Library = "polars") -> Any:
        """Find the nodes whose vectors have the highest cosine similarity to those of ``ids``.

        The search is that of `fiedler.knn_graph`. A vector of zeros has no direction, so its node is in no row.

        Parameters
        ----------
        ids : id or iterable of ids, optional
            The query nodes. The default is all nodes.
        k : int, default 10
            The number of neighbors to find for each query node.
        unlinked : bool, default False
            Exclude the nodes that the query node already has an edge to, so that the results are link predictions.
            In a bipartite graph, the results are then in the opposite node set.
        library : {"polars", "pandas"}

        Returns
        -------
        dataframe
            ``node``, ``neighbor`` and ``similarity``: the query nodes in the order of ``ids``, nearest first.

        Raises
        ------
        InputError
            If an id is not a node, or its vector is all zeros.

        Examples
        --------
        >>> import fiedler as fd
        >>> embedding = fd.Embedding(fd.as_graph([("a", "b"), ("b", "c")]), [[1, 0], [4, 3], [3, 4]])
        >>> embedding.nearest("a", 1).rows(), embedding.nearest("a", 1, unlinked=True).rows()
        ([('a', 'b', 0.8)], [('a', 'c', 0.6)])
        """
        return make_frame(self.compute_nearest_columns(ids, k, unlinked), library, stringify_ids=False)

    def compute_nearest_columns(self, ids: Any, k: int, unlinked: bool) -> dict[str, Array]:
        query_ids: Iterable[Any]
        if ids is None:
            query_ids = self.nodes
        elif self._is_single_id(ids):
            query_ids = [ids]
        else:
            query_ids = ids
        query_nodes = self.nodes.get_positions(query_ids, "ids")
        excluded = self.graph.adjacency if unlinked else None
        k = validate_integer("k", k, 1)
        if ids is not None:
            self._require_nonzero_vectors(query_nodes)
        with self.activate_registry():
            bipartite_sets = two_sides(self.graph) if unlinked else None
            nodes, neighbors, similarities = find_most_similar(self.vectors, query_nodes, k, excluded, bipartite_sets)
        return {"node": self.nodes.array[nodes], "neighbor": self.nodes.array[neighbors], "similarity": similarities}

    def _is_single_id(self, ids: Any) -> bool:
        """Return whether ``ids`` is one id: a string, a non-iterable, or a tuple that is a node of the graph."""
        if isinstance(ids, tuple):
            return ids in self.nodes
        return isinstance(ids, str) or not isinstance(ids, Iterable)

    def _require_nonzero_vectors(self, query_nodes: Array) -> None:
        zero_nodes = query_nodes[~self.vectors[query_nodes].any(axis=1)]
        if len(zero_nodes):
            raise InputError(
                f"nothing is nearest to {format_items(self.nodes[zero_nodes[:6]])}, whose "
                "vector is all zeros, as spectral "
                "returns for a node of a small component; embed with node2vec, or remove it from ids"
            )

    def to_dict(self) -> dict[Any, Array]:
        """Return a dict from each node id to its vector."""
        return dict(zip(self.nodes, self.vectors, strict=True))

    def columns(self) -> dict[str, Array]:
        columns = {"node": self.nodes.array}
        if self.predictions is not None and self.probabilities is not None and self.classes is not None:
            columns["prediction"] = self.predictions
            for name, probabilities in zip(self.classes.tolist(), self.probabilities.T, strict=True):
                columns[f"p_{name}"] = probabilities
        for dimension, values in enumerate(self.vectors.T):
            columns[f"dim_{dimension}"] = values
        return columns

    def __repr__(self) -> str:
        return self._format_repr(
            f"{format_count(len(self.nodes), 'node')} in {format_count(self.vectors.shape[1], 'dimension')}"
        )
