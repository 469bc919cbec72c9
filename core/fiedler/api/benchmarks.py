"""Comparing detectors on graphs with known communities."""

from collections.abc import Iterable, Mapping
from typing import Any

from fiedler.analysis.batch.benchmark import Benchmark, run_benchmark
from fiedler.analysis.batch.benchmark_datasets import STANDARD_DATASETS as STANDARD_DATASETS
from fiedler.analysis.batch.benchmark_datasets import resolve_datasets
from fiedler.api.registry_resolution import resolve_registry
from fiedler.contract.algorithms import Algorithm, Detector
from fiedler.runtime.errors import ParameterError
from fiedler.runtime.validation import validate_integer
from fiedler.session import Registry


def benchmark_detectors(
    methods: str | Detector | Iterable[str | Detector] | Mapping[str, str | Detector],
    datasets: str | Iterable[str] | Mapping[str, Any] | None = None,
    seed_count: int = 5,
    *,
    seed: int | None = None,
    registry: Registry | None = None,
    executor: Any = None,
) -> Benchmark:
    """Measure the accuracy and the time of detectors on graphs with known communities.

    Parameters
    ----------
    methods : str, Detector, or a list or dict of them
        The detectors, by name or as parameter models. The keys of a dict are their labels in the table.
    datasets : str, list of str or dict, optional
        The default is both standard datasets, which are LFR graphs of 1,000 nodes: ``"lfr"`` at mixing 0.1 to 0.7, and
        ``"overlap"``, where 300 nodes are in two communities, at mixing 0.1 to 0.5. A dict maps names to any of:

        - ``(graph, truth)``: any input of `as_graph`, and its communities in any form that `compare` takes. A third
          item, such as ``{"features": X}``, has data inputs for the detectors that take them.
        - A `Graph` or a `Generator` whose nodes have the attribute ``community``, or else ``communities``, which has
          integer ids joined by spaces.
        - A generator's name and parameters, of which one may list several numbers:
          ``{"model": "lfr", "n": 5000, "mu": [0.3, 0.6]}``.
        - The name of a standard dataset.
    seed_count : int, default 5
        The number of runs of each detector on each dataset. A generator draws a new graph for each seed, and every
        detector gets the same graphs.
    seed : int, optional
        The first seed. The default is the configured seed.
    registry : Registry, optional
        The plugins, settings and limits to use. The default is the registry that made a result passed as data, such as
        a partition, or else the one that the installed plugins and the ``FIEDLER_*`` variables define.
    executor : Executor, Client or str, optional
        Where to execute the runs: a ``concurrent.futures`` executor, a Dask client, or a Dask scheduler's address. Each
        run then has one thread. The default is the configured ``scheduler``, or else this process, where the runs are
        sequential and each has all threads. Only the times differ.

    Returns
    -------
    Benchmark
        A table with a row for each detector on each dataset. A detector that fails keeps its row, with the error. Times
        are medians, so with three or more seeds they omit a first call's compilation.

    Raises
    ------
    InputError
        If a detector, a parameter or a dataset is unknown or invalid, or a truth has none of its graph's nodes.

    Examples
    --------
    >>> import fiedler as fd
    >>> datasets = {"lfr": {"model": "lfr", "n": 1000, "mu": [0.1, 0.5]}}
    >>> result = fd.benchmark_detectors(["infomap", "fast_greedy"], datasets, seed_count=2)
    >>> [(row.value, row.method, row.quality > 0.99) for row in result.rows[2:]]
    [(0.5, 'infomap', True), (0.5, 'fast_greedy', False)]
    """
    registry = resolve_registry(registry)
    first_seed = registry.seed(seed)
    seeds = range(first_seed, first_seed + validate_integer("seed_count", seed_count, 1))
    with registry.activate():
        detectors = _resolve_detectors(methods, registry)
        return run_benchmark(detectors, resolve_datasets(datasets, registry), seeds, registry, executor)


def _resolve_detectors(methods: Any, registry: Registry) -> dict[str, Algorithm]:
    """Return the validated parameter model of each of ``methods``, by label. Raise `ParameterError` if it is empty."""
    if isinstance(methods, str | Detector) or not isinstance(methods, Iterable):
        methods = [methods]
    if not isinstance(methods, Mapping):
        methods = {_format_method_label(method): method for method in methods}
    if not methods:
        raise ParameterError("a benchmark needs at least one method")
    return {str(label): registry.parameters("detector", method, {})[0] for label, method in methods.items()}


def _format_method_label(method: Any) -> str:
    """Return the name of ``method``, followed by any parameters that were set on it, as in ``spectral(k=3)``."""
    if not isinstance(method, Detector):
        return str(getattr(method, "name", method))
    assignments = [f"{name}={value!r}" for name, value in method.model_dump(exclude_unset=True).items()]
    return f"{method.name}({', '.join(assignments)})" if assignments else method.name
