"""scikit-learn transformers over a column of node ids.

The graph is a parameter, so every fold sees the entire graph, but only the labels ``y`` passed to ``fit``.
An id that is not in the graph is an error, or with ``unknown="zeros"`` a row of zeros.
"""

from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fiedler.api.registry_resolution import resolve_registry
from fiedler.graph.nodes import to_id_array
from fiedler.graph.result import Result
from fiedler.measures.agreement import build_membership_matrix
from fiedler.runtime import errors
from fiedler.runtime.arrays import Array
from fiedler.session import Registry

__all__ = ["CommunityEncoder", "NodeEmbedder"]


class _NodeIdTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the transformers. Extra keywords are algorithm parameters, which a grid search can also set."""

    _feature_prefix: str
    result_: Result
    _feature_rows: Any

    def __init__(
        self, graph: Any, method: Any, unknown: str, registry: Registry | None, params: dict[str, Any]
    ) -> None:
        self.graph = graph
        self.method = method
        self.unknown = unknown
        self.registry = registry
        self._params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the transformer's parameters merged with the algorithm's. ``deep`` is ignored."""
        return dict(super().get_params(deep=False)) | self._params

    def set_params(self, **params: Any) -> Self:
        """Set ``params`` in place and return self. A name that the transformer lacks becomes an algorithm parameter."""
        transformer_params = super().get_params(deep=False)
        self.__dict__.update({name: value for name, value in params.items() if name in transformer_params})
        algorithm_params = {name: value for name, value in params.items() if name not in transformer_params}
        self._params = self._params | algorithm_params
        return self

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted clone that shares the parameter values and the output configuration, without copying."""
        clone = type(self)(**self.get_params())
        clone.__dict__.update({name: value for name, value in vars(self).items() if name == "_sklearn_output_config"})
        return clone

    def _look_up_features(self, X: Any) -> Any:
        """Return the fitted feature row of each node id in ``X``.

        An id outside the graph raises `InputError`, or gets a row of zeros if ``self.unknown`` is ``"zeros"``.
        """
        check_is_fitted(self)
        if self.unknown not in ("error", "zeros"):
            raise errors.ParameterError(
                errors.format_unknown_name("rule for unknown ids", self.unknown, ("error", "zeros"))
            )
        nodes = self.result_.nodes
        ids = _extract_node_ids(X)
        indices = nodes.get_positions(ids, 'unless unknown="zeros", X') if self.unknown == "error" else nodes.find(ids)
        return self._feature_rows[indices]  # An unknown id has index -1, which selects the final row of zeros.

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the output column names, such as ``dim_0`` or ``community_0``. ``input_features`` is ignored."""
        check_is_fitted(self)
        return np.array([f"{self._feature_prefix}_{column}" for column in range(self._feature_rows.shape[1])], object)


class NodeEmbedder(_NodeIdTransformer):
    """A scikit-learn transformer from a column of node ids to their vectors, by any registered embedder.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Embedder, optional
        An embedder's name, or its parameter model. The default is the embedder that made ``model``; or ``gnn`` if there
        are features or labels; or else ``spectral``.
    supervised : bool, default False
        Train the embedder on the ids and the ``y`` passed to ``fit``.
    unknown : {"error", "zeros"}, default "error"
        Whether an id that is not in the graph raises an error or produces a row of zeros.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The algorithm's parameters, which a grid search can set.

    Attributes
    ----------
    result_ : Embedding
        The result that ``fit`` computed.

    Examples
    --------
    >>> import fiedler as fd
    >>> from fiedler.integrations.sklearn import NodeEmbedder
    >>> NodeEmbedder(fd.sample("karate"), dim=4).fit_transform([[0], [33]]).shape
    (2, 4)
    """

    _feature_prefix = "dim"

    def __init__(
        self,
        graph: Any,
        method: Any = None,
        *,
        supervised: bool = False,
        unknown: Literal["error", "zeros"] = "error",
        registry: Registry | None = None,
        **params: Any,
    ) -> None:
        super().__init__(graph, method, unknown, registry, params)
        self.supervised = supervised

    def fit(self, X: Any, y: Any = None) -> Self:
        registry = resolve_registry(self.registry)
        params = dict(self._params)
        has_fixed_validation_nodes = not isinstance(params.get("validation"), int | float | None)
        if "labels" in params or has_fixed_validation_nodes:
            raise errors.ParameterError(
                "fixed labels would reach every fold; use supervised=True, which takes them from y"
            )
        graph_options = {}
        if "weight" in params:
            graph_options["weight"] = params.pop("weight")
        graph = registry.as_graph(self.graph, **graph_options)
        if self.supervised:
            if y is None:
                raise errors.ParameterError("supervised=True needs y")
            indexed_labels = zip(graph.nodes.find(_extract_node_ids(X)).tolist(), np.ravel(y).tolist(), strict=True)
            params["labels"] = {graph.nodes[index]: label for index, label in indexed_labels if index >= 0}
        embedding = registry.embed(graph, self.method, **params)
        self.result_ = embedding
        self._feature_rows = np.pad(embedding.vectors, ((0, 1), (0, 0)))
        return self

    def transform(self, X: Any) -> Any:
        return self._look_up_features(X)


class CommunityEncoder(_NodeIdTransformer):
    """A scikit-learn transformer from a column of node ids to one-hot communities, by any registered detector.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str or Detector, optional
        A detector's name, or its parameter model. The default is ``leiden``.
    sparse_output : bool, default False
        Return a scipy sparse matrix.
    unknown : {"error", "zeros"}, default "error"
        Whether an id that is not in the graph raises an error or produces a row of zeros.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    **params
        The algorithm's parameters, which a grid search can set.

    Attributes
    ----------
    result_ : Partition or Cover
        The result that ``fit`` computed.

    Examples
    --------
    >>> import fiedler as fd
    >>> from fiedler.integrations.sklearn import CommunityEncoder
    >>> CommunityEncoder(fd.sample("three_cliques")).fit_transform([[1], [12]]).tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """

    _feature_prefix = "community"

    def __init__(
        self,
        graph: Any,
        method: Any = None,
        *,
        sparse_output: bool = False,
        unknown: Literal["error", "zeros"] = "error",
        registry: Registry | None = None,
        **params: Any,
    ) -> None:
        super().__init__(graph, method, unknown, registry, params)
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        communities = resolve_registry(self.registry).detect(self.graph, self.method, **self._params)
        self.result_ = communities
        zero_row = sparse.csr_array((1, communities.n_communities))
        self._feature_rows = sparse.vstack([build_membership_matrix(communities).T, zero_row], "csr")
        return self

    def transform(self, X: Any) -> Any:
        rows = self._look_up_features(X)
        if not self.sparse_output:
            return rows.toarray()
        # scikit-learn's trees and SVMs accept only int32 indices.
        indices = sparse.safely_cast_index_arrays(rows, np.int32, msg="scikit-learn")
        return sparse.csr_array((rows.data, *indices), shape=rows.shape)


def _extract_node_ids(X: Any) -> Array:
    """Return the node ids in ``X``, which is a one-column table or a sequence."""
    if len(getattr(X, "shape", ())) == 2:
        if X.shape[1] != 1:
            raise errors.InputError(
                f"X should be one column of node ids, not {X.shape[1]}; select it with a ColumnTransformer"
            )
        return to_id_array(np.asarray(X)[:, 0])
    return to_id_array([row[0] if isinstance(row, list) else row for row in X])
