"""The public `Registry`: a facade over plugin selection, file I/O and the distributed fallback."""

import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, cast, overload

from fiedler.contract.algorithms import Algorithm, Centrality, Detector, Embedder, Generator, Score
from fiedler.contract.context import Context
from fiedler.contract.kinds import KINDS
from fiedler.contract.layer_inputs import flatten_layers, flatten_partition
from fiedler.distributed.fallback import open_distributed_graph, run_with_distributed_fallback
from fiedler.graph.graph import Graph
from fiedler.graph.layers import Layers
from fiedler.graph.origin import Recipe
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.data_inputs import get_inherited_inputs, match_data_inputs
from fiedler.io.files import Location
from fiedler.io.model_files import read_model
from fiedler.io.node_values import NodeValueMatcher, ValueKind
from fiedler.io.read_request import ReadRequest
from fiedler.io.reading import add_node_table, read_graph, to_graph
from fiedler.io.tables.frames import is_frame
from fiedler.io.writing import convert_frame_to_table, write_graph_or_result
from fiedler.registry.catalog import Catalog, describe_missing_module
from fiedler.registry.config import Config
from fiedler.registry.discovery import LoadFailure
from fiedler.registry.listing import serialize_catalog
from fiedler.registry.parameters import (
    CoverMethod,
    find_optimised_score,
    infer_kind,
    resolve_parameters,
    resolve_pooling_params,
    split_read_options,
)
from fiedler.registry.run import run_candidate, run_fit
from fiedler.registry.run_distributed import (
    require_distributed_backend,
    run_distributed_detector,
    select_distributed_candidate,
)
from fiedler.registry.selection import Candidate, get_selected_candidate, rank_candidates, require_layer_support
from fiedler.registry.state import RegistryState
from fiedler.results.cover import Cover
from fiedler.results.embedding import Embedding
from fiedler.results.layered import LayeredPartition
from fiedler.results.model import Model
from fiedler.results.node_scores import NodeScores
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, LossWarning, UnsupportedError
from fiedler.runtime.paths import record_inputs, track_inputs
from fiedler.runtime.provenance import AlignedInput, Provenance
from fiedler.runtime.seeds import generate_seed
from fiedler.runtime.settings import get_call_settings, override_settings
from fiedler.runtime.tabular import Tabular
from fiedler.runtime.threads import SharedThreadPool
from fiedler.runtime.validation import validate_integer


class Registry:
    """The installed plugins under one `Config`, for an application that needs its own configuration and plugins.

    Two registries share no mutable state. Pass one as ``registry=``, or call its methods. `read` and `load_model`
    accept a path as a string. The other methods open only a ``pathlib.Path``, so that a string from a request, passed
    on as a graph or as data, can't name a file on the server.

    Parameters
    ----------
    config : Config, optional
        The default is ``Config()``, which ignores environment variables and files.

    Examples
    --------
    >>> import fiedler as fd
    >>> registry = fd.Registry(fd.Config(threads=1, limits={"memory": "1GB"}))
    >>> registry.detect(fd.sample("karate")).n_communities
    4
    """

    def __init__(self, config: Config | None = None) -> None:
        self._state = RegistryState(Config() if config is None else config.model_copy(deep=True))
        self._allows_string_paths = False

    # Plugins and configuration.

    @property
    def config(self) -> Config:
        return self._state.config

    @property
    def catalog(self) -> Catalog:
        return self._state.catalog

    @property
    def failures(self) -> tuple[LoadFailure, ...]:
        """The plugins that could not be loaded, each with its reason."""
        return self.catalog.failures

    def register(self, plugin: object, name: str | None = None) -> None:
        """Add ``plugin``, a module or any object whose functions are marked with `hookimpl`."""
        self._state.register_plugin(plugin, name)

    def trusting(self) -> "Registry":
        """Return a view of this registry that opens a string as a path, as the ``fd.*`` functions do.

        Returns
        -------
        Registry
            It shares this registry's plugins and configuration. Never pass it a string from a request.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Registry().trusting().detect("nowhere.csv")
        Traceback (most recent call last):
        fiedler.runtime.errors.FileError: nowhere.csv: no such file or directory
        """
        if self._allows_string_paths:
            return self
        view = object.__new__(type(self))  # ``__init__`` would discover the plugins again.
        view._state = self._state
        view._allows_string_paths = True
        return view

    def algorithms(self, kind: str) -> dict[str, type[Algorithm]]:
        """Return the parameter model of each algorithm of ``kind``, such as ``"detector"``, by name."""
        return self.catalog.get_algorithms(kind)

    def plugins(self) -> dict[str, list[Any]]:
        """Return the algorithms, backends, formats, load failures and disabled plugins, as plain data."""
        return serialize_catalog(self.catalog)

    def check(self) -> None:
        """Raise `ConfigError` if the configuration has an unknown name. Every call does this first."""
        self._state.validate_config()

    def parameters(self, kind: str, method: Any, keywords: dict[str, Any]) -> tuple[Algorithm, dict[str, Any]]:
        """Return the validated parameter model of ``method``, and a dict of the data inputs among ``keywords``.

        ``method`` is an algorithm of ``kind``, such as ``"detector"``. Omitted parameters get the configured defaults.
        """
        self.check()
        return resolve_parameters(self.catalog, self.config, kind, method, keywords)

    def seed(self, seed: int | None) -> int:
        """Return the validated ``seed``, or the configured seed if it is None."""
        if seed is None:
            return self.config.seed
        return validate_integer("seed", seed, 0)

    def fitter(self, model: Any) -> str:
        """Return the name of the generator ``model``, or raise `UnsupportedError` if it can't be fitted."""
        self.check()
        name = self.catalog.get_algorithm("generator", getattr(model, "name", model)).name
        fittable = self.catalog.get_fittable_generators()
        if name not in fittable:
            raise UnsupportedError(f"{name} can't be fitted; these can: {', '.join(fittable)}")
        return name

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make this the current registry inside the block, with a shared thread pool and input file tracking.

        The thread count is the lower of the configured one and the enclosing call's. The configured limits replace the
        enclosing call's if any of them was set explicitly.
        """
        outer = get_call_settings()
        threads = min(filter(None, (self.config.threads, outer.threads)), default=None)
        limits = self.config.limits if self.config.limits.model_fields_set else outer.limits
        with override_settings(registry=self, threads=threads, limits=limits), track_inputs(), SharedThreadPool():
            yield

    # Input and output.

    def read(self, path: Location, *, format: str | None = None, nodes: Any = None, **options: Any) -> Graph:
        """See `fiedler.read`."""
        with self.activate():
            graph = read_graph(self.catalog, path, ReadRequest({**options, "format": format}))
            return add_node_table(graph, nodes, options)

    def load_graph(self, obj: Any, options: Mapping[str, Any], recorded: Recipe) -> Graph:
        """Convert ``obj`` to a `Graph` with the read ``options``, as `as_graph` does.

        ``recorded`` holds the options of an earlier read. Those that apply to ``obj`` are used too.
        """
        self._reject_string_path(obj, "the graph")
        with self.activate():
            return to_graph(self.catalog, obj, None, ReadRequest(options, recorded))

    def as_graph(self, obj: Any, *, nodes: Any = None, **options: Any) -> Graph:
        """See `fiedler.as_graph`."""
        if isinstance(obj, Graph):
            if obj.state.is_detached:
                raise UnsupportedError(
                    "this graph was read as a distributed graph, so its edges are not in memory; "
                    "read the rows that you need as a graph, and use result.on(graph)"
                )
            if nodes is None and options in ({}, {"weight": AUTO}):
                record_inputs(obj.origin.input_paths)
                return obj
        self._reject_string_path(obj, "the graph")
        self._reject_string_path(nodes, "nodes=")
        with self.activate():
            return to_graph(self.catalog, obj, nodes, ReadRequest(options))

    def convert(self, graph: Graph, backend: str) -> Any:
        """Return ``graph`` as the graph type of ``backend``. Raise `UnsupportedError` if its module is missing."""
        adapter = self.catalog.get_backend(backend)
        unavailable_reason = describe_missing_module(adapter.requires)
        if unavailable_reason:
            raise UnsupportedError(f"the backend {backend} {unavailable_reason}")
        with self.activate():
            return adapter.from_fiedler(graph)

    def match_node_values(self, graph: Graph | None, values: Any, kind: ValueKind, argument_name: str) -> Any:
        """Align ``values``, in any supported form, with the nodes of ``graph``. ``argument_name`` is for errors."""
        with self.activate():
            return self._make_matcher(graph).match_input(values, kind, argument_name)

    def inputs(self, kind: str, method: Any, graph: Graph, keywords: dict[str, Any]) -> dict[str, AlignedInput]:
        """Load the data inputs among ``keywords`` and align them with ``graph`` once, to be passed to many runs."""
        params, data = self.parameters(kind, method, keywords)
        with self.activate():
            return match_data_inputs(self._make_matcher(graph), self.as_graph, params, data, AUTO)

    def save(
        self,
        obj: Any,
        path: Location,
        *,
        format: str | None = None,
        carry: bool | Sequence[str] = False,
        **options: Any,
    ) -> list[str]:
        """Write ``obj`` as `write` does, but return the notes about lost data without issuing warnings."""
        if not isinstance(obj, Tabular) and is_frame(obj):
            obj = convert_frame_to_table(self.catalog, obj, path, format)
        with self.activate():
            writable = obj if isinstance(obj, Tabular) else self.as_graph(obj)
            read_notes = []
            if not isinstance(writable, Tabular) and writable is not obj:
                read_notes = [str(note) for note in writable.history if note.kind == "unread"]
            return read_notes + write_graph_or_result(self.catalog, writable, path, format, carry, options)

    def write(self, obj: Any, path: Location, **options: Any) -> list[str]:
        """See `fiedler.write`."""
        notes = self.save(obj, path, **options)
        for note in notes:
            warnings.warn(note, LossWarning, stacklevel=2)
        return notes

    def load_model(self, path: Location) -> Model:
        """See `fiedler.load_model`."""
        with self.activate():
            return read_model(path, self.catalog.find_model_loader)

    def _make_matcher(self, graph: Graph | None) -> NodeValueMatcher:
        return NodeValueMatcher(self.catalog, graph, self._allows_string_paths)

    def _reject_string_path(self, value: Any, argument_name: str) -> None:
        """Raise `InputError`, naming ``argument_name``, if ``value`` is a string and string paths are not allowed."""
        if isinstance(value, str) and not self._allows_string_paths:
            raise InputError(
                f"{argument_name} is the string {value!r:.60}, and a Registry opens only a pathlib.Path; "
                "if the program itself means that file, pass Path(...)"
            )

    # Algorithms.

    @overload
    def detect(self, graph: Any, method: CoverMethod, **keywords: Any) -> Cover: ...
    @overload
    def detect(self, graph: Any, method: str | Detector | None = None, **keywords: Any) -> Partition | Any: ...
    def detect(
        self, graph: Any, method: str | Detector | None = None, *, executor: Any = None, **keywords: Any
    ) -> Partition | Cover:
        """See `fiedler.detect`."""
        if executor is None and not isinstance(graph, str | os.PathLike):
            return cast(Partition | Cover, self.run("detector", method, graph, **keywords))
        read_options, detector_keywords = split_read_options(self.catalog, method, keywords)

        def run_in_memory() -> Any:
            """Run the detector in memory, after reading ``graph`` with any read options other than ``weight``."""
            if read_options.keys() <= {"weight"}:
                return self.run("detector", method, graph, **keywords)
            return self.run("detector", method, self.as_graph(graph, **read_options), **detector_keywords)

        run_distributed = partial(self.detect_in_parts, graph, method, executor=executor, **keywords)
        return cast(Partition | Cover, run_with_distributed_fallback(executor, run_in_memory, run_distributed))

    def detect_in_parts(self, path: Any, method: Any = None, *, executor: Any = None, **keywords: Any) -> Partition:
        """Open ``path`` as a distributed graph, and return the partition that the detector ``method`` finds.

        It runs on ``executor``, or else on the configured scheduler, or else out-of-core. ``keywords`` holds both read
        options and detector arguments.
        """
        self._reject_string_path(path, "the graph")
        read_options, detector_keywords = split_read_options(self.catalog, method, keywords)
        seed = self.seed(detector_keywords.pop("seed", None))
        require_distributed_backend(detector_keywords.pop("backend", None))
        params, data = self.parameters("detector", method, detector_keywords)
        select_distributed_candidate(self.catalog, self.config, params, data)  # Raises before the graph is read.
        if not params.uses_weights:
            read_options["weight"] = None
        with self.activate(), open_distributed_graph(self.catalog, self.config, path, read_options, executor) as graph:
            return run_distributed_detector(self.catalog, self.config, params, graph, seed)

    def embed(self, graph: Any, method: str | Embedder | None = None, **keywords: Any) -> Embedding:
        """See `fiedler.embed`."""
        return cast(Embedding, self.run("embedder", method, graph, **keywords))

    def embed_for_pooling(self, graph: Graph, provenance: Provenance) -> Array | None:
        """Embed ``graph`` again, with the seed and backend of ``provenance``, independently of the node order.

        Return the new vectors, or None if the existing ones can be pooled or ``provenance`` names no embedder. Raise
        `UnsupportedError` if the embedder's vectors depend on the node order under any parameters.
        """
        params = resolve_pooling_params(self.catalog, provenance)
        if params is None:
            return None
        return self.embed(graph, params, seed=provenance.seed, backend=provenance.backend).vectors

    def generate(self, model: str | Generator, *, seed: int | None = None, **keywords: Any) -> Graph:
        """See `fiedler.generate`."""
        if seed is None:
            seed = generate_seed()
        return cast(Graph, self.run("generator", model, seed=seed, **keywords))

    def score(self, graph: Any, partition: Any, name: str | Score | None = None, **keywords: Any) -> float:
        """See `fiedler.score`."""
        if name is None and isinstance(partition, Partition | LayeredPartition):
            name, shared_params = find_optimised_score(self.catalog, partition.provenance)
            keywords = shared_params | keywords
        return cast(float, self.run("score", name, graph, partition, **keywords))

    def centrality(self, graph: Any, name: str | Centrality | None = None, **keywords: Any) -> NodeScores:
        """See `fiedler.centrality`."""
        return cast(NodeScores, self.run("centrality", name, graph, **keywords))

    def fit(self, graph: Any, model: str | type[Generator], *, seed: int | None = None, **options: Any) -> Generator:
        """See `fiedler.fit`."""
        registration = self.catalog.get_fittable_generators()[self.fitter(model)]
        with self.activate():
            graph = self.as_graph(graph, weight=None)
            if options.get("partition") is not None:
                options["partition"] = self.match_node_values(graph, options["partition"], "partition", "the partition")
            return run_fit(self.catalog, registration, graph, Context(self.seed(seed)), options)

    def explain(
        self,
        graph: Any,
        method: str | Algorithm | None = None,
        *,
        kind: str | None = None,
        weight: Weight = AUTO,
        backend: str | None = None,
        **params: Any,
    ) -> list[Candidate]:
        """Return every candidate for a call, in the order tried, with why it is selected or rejected. Nothing runs.

        ``graph`` is None for a generator. ``kind`` disambiguates a name that is both a detector's and an embedder's.
        """
        if kind is None:
            kind = infer_kind(self.catalog, method, has_graph=graph is not None)
        model, data = self.parameters(kind, method, params)
        if graph is not None:
            graph = self.as_graph(graph, weight=weight)
        return rank_candidates(self.catalog, self.config, model, graph, backend, data)

    def run(
        self,
        kind: str,
        method: Any,
        /,
        *arguments: Any,
        weight: Weight = AUTO,
        seed: int | None = None,
        backend: str | None = None,
        **keywords: Any,
    ) -> Any:
        """Run an algorithm of any ``kind``. ``arguments`` are those that the kind takes, starting with the graph."""
        if arguments and isinstance(arguments[0], Layers):
            return self._run_on_layers(kind, method, arguments, weight, keywords, seed=seed, backend=backend)
        params, data = self.parameters(kind, method, keywords)
        with self.activate():
            graph = self.as_graph(arguments[0], weight=weight) if arguments else None
            candidate = get_selected_candidate(
                rank_candidates(self.catalog, self.config, params, graph, backend, data), params.name, backend
            )
            matcher = self._make_matcher(graph)
            matched_arguments = []
            for argument, argument_kind in zip(arguments[1:], KINDS[kind].argument_names[1:], strict=True):
                matched_arguments.append(matcher.match_input(argument, argument_kind, f"the {argument_kind}"))
                data = get_inherited_inputs(argument, graph, params) | data
            inputs = match_data_inputs(matcher, self.as_graph, params, data, weight)
            result = run_candidate(self.catalog, candidate, params, graph, matched_arguments, inputs, self.seed(seed))
        is_new_embedding = isinstance(result, Embedding) and "model" not in inputs
        if is_new_embedding and result.model is not None:
            result.model.encoding = matcher.encoding
        return result

    def _run_on_layers(
        self, kind: str, method: Any, arguments: Sequence[Any], weight: Weight, keywords: dict[str, Any], **options: Any
    ) -> Any:
        """Flatten the `Layers` in ``arguments[0]`` and any partition after it, and return the result of `run`.

        ``options`` are the seed and backend. ``coupling`` is popped from ``keywords``; with a coupling, a `Partition`
        result is wrapped in a `LayeredPartition`. Raise `InputError` if ``keywords`` has both ``coupling`` and
        ``initial``.
        """
        layers, *partitions = arguments
        coupling = keywords.pop("coupling", None)
        if coupling is not None and keywords.get("initial") is not None:
            raise InputError("initial= starts one partition for all the layers, so it doesn't go with coupling=")
        params, _ = self.parameters(kind, method, keywords)
        require_layer_support(self.catalog, params)
        with self.activate():
            if partitions:
                partitions[0], coupling = flatten_partition(layers, partitions[0], coupling)
            layers = layers.with_weight(weight)
            graph, layer_inputs = flatten_layers(layers, coupling)
            result = self.run(kind, method, graph, *partitions, **options, **(keywords | layer_inputs))
            if coupling is not None and isinstance(result, Partition):
                return LayeredPartition(layers, result, coupling)
            return result

    # Pickling.

    def make_pickle_factory(self) -> Callable[[], "Registry"]:
        """Return a picklable factory of this registry, for a pickled result. It omits plugins that don't pickle."""
        pickled_plugins = []
        for plugin in self._state.export_plugins():
            with suppress(Exception):
                pickled_plugins.append(pickle.dumps(plugin))
        return partial(_unpickle_registry, pickle.dumps(self.config), tuple(pickled_plugins), self._allows_string_paths)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the registered plugins; the other process discovers the installed ones."""
        return _rebuild_registry, (self.config, self._state.export_plugins(), self._allows_string_paths)


def _rebuild_registry(config: Config, plugins: list[tuple[str, object]], allows_string_paths: bool) -> Registry:
    """Return a new registry with ``config`` and ``plugins``, or its `trusting` view if ``allows_string_paths``."""
    registry = Registry(config)
    registry._state.import_plugins(plugins)
    return registry.trusting() if allows_string_paths else registry


@lru_cache(maxsize=8)
def _unpickle_registry(config: bytes, plugins: tuple[bytes, ...], allows_string_paths: bool) -> Registry:
    """Rebuild a registry from the pickled ``config`` and ``plugins``, omitting all ``plugins`` if one fails to load.

    The cache lets thousands of results from workers share one registry.
    """
    with suppress(Exception):  # A registered plugin's module may not be importable in this process.
        return _rebuild_registry(pickle.loads(config), list(map(pickle.loads, plugins)), allows_string_paths)
    return _rebuild_registry(pickle.loads(config), [], allows_string_paths)
