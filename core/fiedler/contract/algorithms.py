"""Base classes of algorithms. A subclass declares a name, parameters and documentation once, for all backends."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, PrivateAttr, field_validator

from fiedler.runtime.errors import PluginError
from fiedler.runtime.validation import convert_validation_errors

InputKind: TypeAlias = Literal["features", "signal", "labels", "partition", "nodes", "graph", "model", "layers"]

_CALL_KEYWORDS = frozenset(
    {"self", "graph", "method", "model", "weight", "seed", "backend", "features", "labels", "registry", "executor"}
)
"""The keywords of `fiedler.detect` and the other calls, which no algorithm may use as a parameter name."""
_MAX_REPR_LENGTH = 12
"""The number of elements in the longest tuple that a ``repr`` shows in full."""


class _ElidedSequence(int):
    """The length of a long tuple, which replaces the tuple in a ``repr``."""

    def __repr__(self) -> str:
        return f"<{int(self):,} values>"


class Algorithm(BaseModel):
    """The base class of every kind of algorithm. Its fields are the parameters, and its docstring is the help text."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    kind: ClassVar[str]
    name: ClassVar[str]
    uses_weights: ClassVar[bool] = True
    """False for a method defined without weights: it accepts any graph, and receives it unweighted."""
    uses_direction: ClassVar[bool] = True
    """False for a method defined on A + A^T: it accepts a directed graph, and receives it undirected."""
    uses_sides: ClassVar[bool] = False
    """True for a method that uses bipartite sets: a bipartite graph is passed with the node attribute ``side``."""
    is_local: ClassVar[bool] = False
    """True for a method that reads little of the graph: the undirected view is then cached on the graph."""
    inputs: ClassVar[Mapping[str, InputKind]] = {}
    """Keywords that hold data instead of parameters. They are passed in ``context.data``, aligned with the nodes."""
    example: ClassVar[Mapping[str, Any]] = {}
    """Parameters for a small run, which `fiedler.testing` uses. Needed only if some have no default."""

    def __init__(self, /, **params: Any) -> None:
        name = getattr(self, "name", type(self).__name__)
        with convert_validation_errors(type(self), "parameter", f"{name}: "):
            super().__init__(**params)

    @field_validator("*", mode="before")
    @classmethod
    def _convert_numpy_values(cls, value: Any) -> Any:
        """Convert a numpy array or scalar to built-in types, which pydantic can validate."""
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        return value

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """Raise `PluginError` if a field has the name of a call keyword, data input, class variable or `details`."""
        reserved_names = {*_CALL_KEYWORDS, *cls.inputs, *Algorithm.__class_vars__, "details"}
        conflicts = cls.model_fields.keys() & reserved_names
        if conflicts:
            raise PluginError(f"{cls.__name__} can't have a parameter called {min(conflicts)!r}: that name is reserved")

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Abbreviate long tuples, such as a degree sequence."""
        for name, value in super().__repr_args__():
            if isinstance(value, tuple) and len(value) > _MAX_REPR_LENGTH:
                yield name, _ElidedSequence(len(value))
            else:
                yield name, value

    @classmethod
    def get_summary_line(cls) -> str:
        """Return the first line of the docstring."""
        return (cls.__doc__ or "").strip().partition("\n")[0]


class Detector(Algorithm):
    """The base class of community detection algorithms. Its function is ``(graph, params, context)``.

    A subclass's fields are the algorithm's parameters, and its docstring is the CLI help.

    Attributes
    ----------
    name : str
        The name by which users select the algorithm.
    optimises : str or None
        The name of the `Score` that it optimises; a property, if that depends on the parameters. The score receives
        those of the detector's parameters that it has too.
    enforces_max_size : bool
        True if it returns a partition with no community above its parameter ``max_size``. `subdivide` falls back on
        such a detector.
    reports_eigenvalues : bool
        True if its ``details`` have the Laplacian's smallest ``eigenvalues`` and the chosen ``k``.
        `fiedler.plot.spectrum` runs such a detector on a graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Components(fd.Detector):
    ...     name = "components"
    >>> class Plugin:
    ...     @fd.hookimpl
    ...     def fiedler_detectors(self):
    ...         return [fd.Implementation(Components, lambda graph, params, context: graph.components)]
    >>> registry = fd.Registry()
    >>> registry.register(Plugin())
    >>> fd.detect([(1, 2), (3, 4)], "components", registry=registry).communities
    [{1, 2}, {3, 4}]
    """

    kind = "detector"
    optimises: ClassVar[str | None] = None
    enforces_max_size: ClassVar[bool] = False
    reports_eigenvalues: ClassVar[bool] = False

    def get_spectrum_params(self, count: int) -> Self | None:
        """Return the parameters under which a run reports ``count`` eigenvalues, or None if no parameters do.

        `fiedler.plot.spectrum` runs them to show the eigenvalues beyond the chosen ``k``.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Registry().algorithms("detector")["spectral"](k=2).get_spectrum_params(6).k
        6
        """
        return None


class Generator(Algorithm):
    """The base class of random graph models. Its function is ``(params, context)``.

    `fit` returns an instance, which `generate` takes.

    Attributes
    ----------
    default_null_for : {"graph", "rows"} or None
        What `significance` may use it for when no ``null`` is given: any graph, or a `knn_graph` of rows.
    null_description : str or None
        A plural noun phrase for its graphs as a null model, for a significance test's ``verdict``.
    null_preserves : collection of str
        What its graphs keep of the input graph, among "degrees", "signs", "reciprocity", "sides" and "strengths". The
        ``verdict`` lists these. With "sides", a projection is tested by sampling its bipartite graph.
    null_score : str or None
        The `Score` that is compared under this null model, in place of the detector's.
    is_reference_model : bool
        True if a report fits it to the graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> model = fd.fit(fd.sample("karate"), "erdos_renyi")
    >>> isinstance(model, fd.Generator), fd.generate(model).n_nodes
    (True, 34)
    """

    kind = "generator"
    default_null_for: ClassVar[Literal["graph", "rows"] | None] = None
    null_description: ClassVar[str | None] = None
    null_preserves: ClassVar[Collection[str]] = ()
    null_score: ClassVar[str | None] = None
    is_reference_model: ClassVar[bool] = False

    _details: dict[str, Any] = PrivateAttr(default_factory=dict)

    @classmethod
    def fit_rows(cls, rows: Any, k: int, metric: str) -> Self | None:
        """Return the null model of a nearest-neighbour graph of ``rows``; None unless this generator draws such graphs.

        Examples
        --------
        >>> import numpy as np, fiedler as fd
        >>> fd.Registry().algorithms("generator")["gaussian_copula"].fit_rows(np.eye(20), 3, "euclidean").n
        20
        """
        return None

    @property
    def details(self) -> Mapping[str, Any]:
        """The values that `fiedler.fit` computed besides the parameters, such as a ``log_likelihood``."""
        return self._details

    def with_details(self, **details: Any) -> Self:
        """Return a copy of this model with ``details`` added to its `details`."""
        copy = self.model_copy()
        copy._details = self._details | details
        return copy


class Embedder(Algorithm):
    """The base class of node embedding algorithms. Its function is ``(graph, params, context)``.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Noise(fd.Embedder):
    ...     name = "noise"
    ...     dim: int = 8
    >>> def draw_vectors(graph, params, context):
    ...     return context.rng.random((graph.n_nodes, params.dim))
    >>> implementation = fd.Implementation(Noise, draw_vectors)
    """

    kind = "embedder"

    def get_pooling_params(self) -> Self | None:
        """Return the parameters under which the vectors don't depend on the order of the nodes, or None if none do.

        `Embedding.pooled` embeds the graph again if they differ from these, and raises an error for None.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Registry().algorithms("embedder")["spectral"]().get_pooling_params().tolerance
        1e-10
        """
        return self


class Score(Algorithm):
    """The base class of partition quality functions. Its function is ``(graph, labels, params, context)``.

    Attributes
    ----------
    higher_is_better : bool
        True by default.
    report_description : str or None
        How a report introduces the score to a lay reader, as the subject of a sentence.
    summary_label : str or None
        If set, ``fiedler detect`` prints the score under this label for a detector that optimises it.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Count(fd.Score):
    ...     name = "count"
    ...     higher_is_better = False
    >>> implementation = fd.Implementation(Count, lambda graph, labels, params, context: labels.max() + 1)
    """

    kind = "score"
    higher_is_better: ClassVar[bool] = True
    report_description: ClassVar[str | None] = None
    summary_label: ClassVar[str | None] = None


class Centrality(Algorithm):
    """The base class of centralities, which compute a number per node. Its function is ``(graph, params, context)``.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Loops(fd.Centrality):
    ...     name = "loops"
    >>> def get_loops(graph, params, context):
    ...     return graph.loops
    >>> implementation = fd.Implementation(Loops, get_loops, supports=["weighted"])
    """

    kind = "centrality"
