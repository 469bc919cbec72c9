"""Batches of runs, on local threads or on an ``executor``."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from fiedler.analysis.batch.shards import Shards, write_shards
from fiedler.analysis.batch.sweep import (
    DEFAULT_RESAMPLE_COUNT,
    STABILITY,
    Communities,
    Sweep,
    plan_runs,
    run_sweep,
    split_grid_by_method,
)
from fiedler.analysis.runs import RunFailure, map_runs
from fiedler.api.registry_resolution import open_graph, resolve_registry
from fiedler.contract.algorithms import Detector, Generator, Score
from fiedler.contract.implementation import to_name_tuple
from fiedler.graph.weights import AUTO, Weight
from fiedler.io.tables.frames import is_frame
from fiedler.registry.parameters import DEFAULT_DETECTOR
from fiedler.runtime.errors import InputError, ParameterError
from fiedler.runtime.paths import to_local_path
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


def sweep(
    graph: Any,
    method: str | Sequence[str] | Mapping[str, Mapping[str, Any]] = DEFAULT_DETECTOR,
    grid: Mapping[str, Any] | None = None,
    *,
    seeds: int | Iterable[int] = 1,
    truth: Any = None,
    score: str | Score | Callable[[Communities], float] | None = None,
    resamples: int | None = None,
    weight: Weight = AUTO,
    registry: Registry | None = None,
    executor: Any = None,
    **inputs: Any,
) -> Sweep:
    """Run detectors on every combination of parameters and seeds, and keep the best result.

    Parameters
    ----------
    graph : graph-like
        Any input of `as_graph`: a `Graph`, a networkx or igraph graph, a square matrix, a dataframe of edges,
        edge tuples, or a path.
    method : str, sequence of str or dict, default "leiden"
        A detector's name; several names, each of which takes the parameters in ``grid`` that it has; or a dict that
        gives each name its own grid.
    grid : dict, optional
        The values to try for each parameter, such as ``{"resolution": [0.5, 1, 2]}``.
    seeds : int or iterable of int, default 1
        The number of seeds for each combination, counting up from the configured seed; or the seeds themselves.
    truth : values by node, optional
        Known communities to compare each run with.
    score : str, Score or callable, optional
        The selection criterion: a score's name, or a function of a result, for which higher is better. The default is
        AMI with ``truth``, or NMI if overlap leaves no run with an AMI. Without ``truth``, it is modularity, which
        favours a resolution of 1. To choose a resolution, use ``"stability"``. It starts from the run with the
        highest modularity, and compares it with the finest of the most stable runs (those within
        ``0.1 / n_communities`` of the highest stability). If that run is finer, it wins with a stability of 0.98, or
        with a tenth of the instability, which is 1 minus stability. If it is coarser, it wins only if the divisions
        that it lacks are not reproduced: their instability must exceed ten times its own by 0.1.
    resamples : int, optional
        The number of repeats of each run without a random fifth of the edges, for the column ``stability``. That is the
        mean stability, as in `consensus`, of the nodes that have edges, where a singleton, or a community of over 98%
        of them, counts as 0. The default is 5 with ``score="stability"``, and otherwise 0.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.
    **inputs
        The detectors' data inputs, which every run gets. To vary one, put node attributes' names in the grid.

    Returns
    -------
    Sweep
        A table with a row for each run, and the ``best`` result. A run that fails keeps its row, with the error.

    Raises
    ------
    ParameterError
        If the grid names a parameter that none of the detectors has.
    InputError
        If the input makes every run fail.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.sweep(fd.sample("three_cliques"), "spectral", {"k": [2, 3, 4]}).best_run.params
    {'k': 3}
    """
    registry = resolve_registry(registry, truth, *inputs.values())
    grids = split_grid_by_method({} if grid is None else grid, to_name_tuple(method), registry)
    if isinstance(method, Mapping):
        grids = {
            name: shared | split_grid_by_method(method[name], [name], registry)[name] for name, shared in grids.items()
        }
    runs = plan_runs(grids, _resolve_seeds(seeds, registry))
    if not runs:
        raise ParameterError("a sweep needs at least one method and one seed")
    resamples = _resolve_resamples(resamples, is_required=score == STABILITY)
    with open_graph(graph, weight, registry) as (graph, registry):
        if truth is not None:
            truth = registry.match_node_values(graph, truth, "communities", "truth")
        return run_sweep(graph, runs, inputs, truth, score, resamples, registry, executor)


def _resolve_seeds(seeds: int | Iterable[int], registry: Registry) -> list[int]:
    """Return the validated ``seeds``. A count gives consecutive seeds, starting at the configured one."""
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        first_seed = registry.seed(None)
        seeds = range(first_seed, first_seed + validate_integer("seeds", seeds, 1))
    return [registry.seed(seed) for seed in seeds]


def _resolve_resamples(resamples: int | None, *, is_required: bool) -> int:
    """Return the validated ``resamples`` or its default. With ``is_required``, it must be at least 1."""
    if resamples is None:
        return DEFAULT_RESAMPLE_COUNT if is_required else 0
    return validate_integer("resamples", resamples, 1 if is_required else 0)


def detect_many(
    graphs: Iterable[Any] | Mapping[Any, Any],
    method: str | Detector | None = None,
    *,
    weight: Weight = AUTO,
    seed: int | None = None,
    backend: str | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> Any:
    """Find the communities of each of several graphs.

    Parameters
    ----------
    graphs : iterable or dict
        The graphs, each as for `detect`. Where one is a path, the worker that runs it reads the file.
    method : str or Detector, optional
        A detector's name, or its parameter model. The default is ``leiden``.
    weight : str, int or None, optional
        The attribute or column that holds the weights, or None to ignore them. A higher weight is a stronger tie. The
        default, `AUTO`, takes the one called ``weight``, if there is one.
    seed : int, optional
        The random seed. The same seed gives the same result on any number of threads. The default is the configured
        seed, which is 0 unless you set it.
        Every graph gets the same seed.
    backend : str, optional
        The only backend to use, such as ``native``, ``igraph`` or ``networkx``. By default, the first in the configured
        order that supports the graph and the parameters is used.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.
    **params
        The detector's parameters and data inputs.

    Returns
    -------
    list or dict
        The results in order, or by key if ``graphs`` is a dict. A `RunFailure` replaces each run that failed,
        with its index or key as the ``task``.

    Raises
    ------
    ParameterError
        If a parameter is unknown or out of range.

    Examples
    --------
    >>> import fiedler as fd
    >>> [result.n_communities for result in fd.detect_many([fd.sample("karate"), fd.sample("three_cliques")])]
    [4, 3]
    """
    is_single_graph = isinstance(graphs, str) or is_frame(graphs) or hasattr(graphs, "edges")
    if is_single_graph or not isinstance(graphs, Iterable):
        raise InputError(f"expected a list or dict of graphs or files, not {graphs!r:.60}; for one, use fd.detect")
    registry = resolve_registry(registry)
    registry.parameters("detector", method, params)  # Raises for an invalid parameter before any run starts.
    keywords = {"method": method, "weight": weight, "seed": registry.seed(seed), "backend": backend, **params}
    graphs_by_key = dict(graphs) if isinstance(graphs, Mapping) else dict(enumerate(graphs))
    tasks = [_make_path_absolute(graph) for graph in graphs_by_key.values()]
    outcomes = map_runs(_run_detect, keywords, tasks, registry, executor, "detecting")
    results = {}
    for key, outcome in zip(graphs_by_key, outcomes, strict=True):
        if isinstance(outcome, RunFailure):
            results[key] = replace(outcome, task=key)
        else:
            outcome.registry = registry  # Replaces the copy that came back from a worker.
            results[key] = outcome
    return results if isinstance(graphs, Mapping) else list(results.values())


def _make_path_absolute(graph: Any) -> Any:
    """Return ``graph`` as an absolute path if it is a string or path-like, and otherwise unchanged."""
    if isinstance(graph, str | os.PathLike):
        return to_local_path(graph).absolute()
    return graph


def _run_detect(registry: Registry, keywords: dict[str, Any], graph: Any) -> Any:
    return registry.detect(graph, **keywords)


def generate_to(
    path: str | os.PathLike[str],
    model: str | Generator,
    *,
    shards: int | None = None,
    seed: int | None = None,
    registry: Registry | None = None,
    executor: Any = None,
    **params: Any,
) -> Shards:
    """Write a random graph to a directory of Parquet shards, without ever holding it in memory.

    Together the shards are the graph that `generate` returns on the native backend for the same seed. Running the call
    again writes only the missing shards, and keeps the first run's seed and number of shards.

    Parameters
    ----------
    path : path
        A new or empty directory, or the directory of an earlier run.
    model : str or Generator
        ``erdos_renyi`` with a probability ``p``, ``block_model`` or an exact ``kronecker`` graph, by name or as a
        parameter model.
    shards : int, optional
        The number of files to write. By default, each holds up to about 16 million edges.
    seed : int, optional
        The random seed. Without one, a fresh seed is drawn and recorded in the graph's ``provenance``.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. The
        default is the configured ``scheduler``, or else local threads. The results are the same on each.
    **params
        The generator's parameters.

    Returns
    -------
    Shards
        The files, and the size of the graph. `read` opens its ``path``.

    Raises
    ------
    UnsupportedError
        If the model can't be written as shards.
    InputError
        If the directory holds other files, or shards that were made with other arguments.
    FileError
        If some shards could not be written.

    Examples
    --------
    >>> import tempfile, fiedler as fd
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     print(fd.generate_to(directory, "erdos_renyi", n=1000, p=0.01, shards=2, seed=1))
    <Shards: 1,000 nodes, 5,037 edges, in 2 shards (2 new), seed 1>
    """
    registry = resolve_registry(registry)
    generator, _ = registry.parameters("generator", model, params)
    assert isinstance(generator, Generator)
    if shards is not None:
        shards = validate_integer("shards", shards, 1)
    with registry.activate():
        output_directory = to_local_path(path).absolute()
        if seed is not None:
            seed = registry.seed(seed)
        return write_shards(output_directory, generator, shards, seed, registry, executor)
