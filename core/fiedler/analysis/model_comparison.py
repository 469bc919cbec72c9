"""Compare random graph models by how well their samples reproduce a graph's statistics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fiedler.analysis.runs import RunFailure, map_runs, require_success
from fiedler.contract.algorithms import Detector, Generator
from fiedler.graph.graph import Graph
from fiedler.measures.clustering import Clustering
from fiedler.measures.description.statistics import compute_giant_component_fraction, compute_unweighted_degrees
from fiedler.measures.paths import PathLengths
from fiedler.measures.paths.distances import DistanceCounter
from fiedler.registry.parameters import DEFAULT_DETECTOR, make_default_params
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.notebook import render_html_table
from fiedler.runtime.seeds import derive_run_seeds
from fiedler.runtime.tabular import Tabular, format_text_table
from fiedler.session import Registry

STATISTICS = ("degree_distance", "clustering", "path_length", "giant_share", "modularity")

# A difference within these tolerances is too small to matter. They are in the order of STATISTICS.
_ABSOLUTE_TOLERANCES = np.array([0.05, 0.01, 0, 0.02, 0.02])
_RELATIVE_TOLERANCES = np.array([0, 0.15, 0.1, 0, 0.05])

_MAX_STANDARD_DEVIATIONS = 3
_KOLMOGOROV_SMIRNOV_COEFFICIENT = 1.36
"""The coefficient of the two-sample critical value at the 5% level."""
_PATH_SOURCE_COUNT = 512
"""The number of source nodes that are sampled to estimate the mean path length."""


class _Measurements(NamedTuple):
    degree_counts: Array
    """The number of nodes with each degree."""
    statistics: list[float]
    """The values of ``STATISTICS`` after the degree distance."""


@dataclass(frozen=True)
class ModelFit:
    """The statistics of one model's samples. ``error`` gives the reason if it could not be fitted or sampled."""

    name: str
    model: Generator | None
    mean: dict[str, float]
    spread: dict[str, float]
    """Standard deviations over the samples."""
    misses: tuple[str, ...]
    degree_counts: Array
    """The mean number of nodes with each degree."""
    error: str | None = None

    @property
    def verdict(self) -> str:
        """Whether the model fits, and otherwise which statistics it misses."""
        if self.error:
            return f"failed: {self.error}"
        if self.misses:
            return "misses " + ", ".join(self.misses)
        return "fits"


class ModelComparison(Tabular):
    """How well each model of random graphs explains a graph, as `compare_models` returns it. It prints as a table.

    Attributes
    ----------
    models : dict
        Each model's fit by name, closest first. A fit has the ``mean`` and the ``spread`` of its samples' statistics,
        and lists those that it ``misses``.
    real : dict
        The graph's own statistics.
    verdict : str
        The conclusion, as a sentence.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.compare_models(fd.sample("karate"), ["erdos_renyi"], samples=3).best is None
    True
    """

    def __init__(self, real: dict[str, float], fits: Sequence[ModelFit]) -> None:
        closest_first = sorted(fits, key=lambda fit: (bool(fit.error), len(fit.misses), _count_parameters(fit)))
        self.real = real
        self.models = {fit.name: fit for fit in closest_first}

    @property
    def best(self) -> str | None:
        """Of the models that miss nothing, the one with the fewest parameters; None if none fits."""
        return next((name for name, fit in self.models.items() if fit.verdict == "fits"), None)

    @property
    def verdict(self) -> str:
        if self.best:
            return f"{self.best} is the simplest model that fits"
        for fit in self.models.values():
            if not fit.error:
                return f"none of the models fits; the closest is {fit.name}, which {fit.verdict}"
        return "none of the models fits"

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain values, for JSON."""
        keys = ("mean", "spread", "misses", "error")
        models = {name: {key: getattr(fit, key) for key in keys} for name, fit in self.models.items()}
        return {"real": self.real, "models": models, "best": self.best, "verdict": self.verdict}

    def columns(self) -> dict[str, Array]:
        fits = self.models.values()
        table = {"model": np.array(["real", *self.models], object)}
        for name in STATISTICS:
            table[name] = np.array([self.real[name], *(fit.mean[name] for fit in fits)])
            table[f"{name}_sd"] = np.array([0, *(fit.spread[name] for fit in fits)], float)
        table["verdict"] = np.array(["", *(fit.verdict for fit in fits)], object)
        return table

    def rows(self) -> list[list[str]]:
        """Return the table as formatted cells, with the header first."""
        rows = [["model", *(name.replace("_", " ") for name in STATISTICS), "verdict"]]
        rows.append(["real", *(f"{self.real[name]:.3f}" for name in STATISTICS), ""])
        for fit in self.models.values():
            if fit.error:
                cells = [""] * len(STATISTICS)
            else:
                cells = [f"{fit.mean[name]:.3f} +/- {fit.spread[name]:.3f}" for name in STATISTICS]
            rows.append([fit.name, *cells, fit.verdict])
        return rows

    def _repr_html_(self) -> str:
        return render_html_table(self.verdict, self.rows())

    def __repr__(self) -> str:
        return f"{format_text_table(self.rows())}\n{self.verdict}"


def _count_parameters(fit: ModelFit) -> tuple[int, int]:
    """Return the number of fitted values, and the number of the model's fields.

    The second breaks ties, since a block model with one block is a plain random graph.
    """
    if fit.model is None:
        return 0, 0
    values = fit.model.model_dump(exclude_defaults=True).values()
    value_count = sum(int(np.size(np.array(value, object))) for value in values)
    return value_count, len(type(fit.model).model_fields)


def compare_generators(
    graph: Graph, names: Sequence[str] | None, sample_count: int, seed: int, registry: Registry, executor: Any
) -> ModelComparison:
    """Fit the generators in ``names`` to ``graph``, and compare ``sample_count`` samples of each with it."""
    graph = graph.unweighted().without_loops().anonymous(sides=True)
    if not graph.n_edges:
        raise UnsupportedError("a graph without edges has no structure for a model to explain")
    names = (
        list(registry.catalog.get_fittable_generators()) if names is None else [registry.fitter(name) for name in names]
    )
    fit_outcomes = map_runs(_fit_model, (graph, seed), names, registry, executor, "fitting models")
    outcome_by_name = dict(zip(names, fit_outcomes, strict=True))
    models = {name: outcome for name, outcome in outcome_by_name.items() if isinstance(outcome, Generator)}

    tasks = [(name, sample_seed) for name in models for sample_seed in derive_run_seeds(seed, sample_count)]
    sample_outcomes = map_runs(_measure_sample, models, tasks, registry, executor, "sampling models")
    observed = _measure_graph(registry, graph, seed)

    fits = []
    for name, fit_outcome in outcome_by_name.items():
        samples = [outcome for task, outcome in zip(tasks, sample_outcomes, strict=True) if task[0] == name]
        failures = [outcome for outcome in (fit_outcome, *samples) if isinstance(outcome, RunFailure)]
        if failures:
            fits.append(_make_failed_fit(name, failures[0]))
        else:
            fits.append(_evaluate_fit(name, models[name], observed, require_success(samples)))
    return ModelComparison(dict(zip(STATISTICS, [0.0, *observed.statistics], strict=True)), fits)


def _fit_model(registry: Registry, shared: tuple[Graph, int], name: str) -> Generator:
    graph, seed = shared
    return registry.fit(graph, name, seed=seed)


def _measure_sample(registry: Registry, models: dict[str, Generator], task: tuple[str, int]) -> _Measurements:
    name, seed = task
    sample = registry.generate(models[name], seed=seed)
    return _measure_graph(registry, sample, seed)


def _measure_graph(registry: Registry, graph: Graph, seed: int) -> _Measurements:
    """Measure the simple undirected form of ``graph``, so that directed and undirected models are comparable."""
    simple_graph = graph.simple()
    detector = _make_modularity_detector(registry)
    partition = registry.detect(simple_graph, detector, seed=seed)
    modularity = partition.modularity if isinstance(partition, Partition) else math.nan
    paths = PathLengths(DistanceCounter(simple_graph), _PATH_SOURCE_COUNT, seed)
    statistics = [Clustering(simple_graph).mean, paths.mean, compute_giant_component_fraction(simple_graph), modularity]
    return _Measurements(np.bincount(compute_unweighted_degrees(simple_graph)), statistics)


def _make_modularity_detector(registry: Registry) -> Detector:
    """Return the default detector, or else one that optimises modularity, with parameters that ignore the config."""
    detector_class = registry.catalog.find_capable_algorithm(
        Detector, lambda candidate: candidate.name == DEFAULT_DETECTOR or candidate.optimises == "modularity"
    )
    if detector_class is None:
        raise UnsupportedError("comparing models needs a detector that optimises modularity, and none is enabled")
    return make_default_params(detector_class)


def _make_failed_fit(name: str, failure: RunFailure) -> ModelFit:
    missing_values = dict.fromkeys(STATISTICS, math.nan)
    return ModelFit(name, None, missing_values, missing_values, (), np.zeros(0), failure.message)


def _evaluate_fit(name: str, model: Generator, observed: _Measurements, samples: list[_Measurements]) -> ModelFit:
    """Return the means and standard deviations of ``samples``, and the statistics that differ from ``observed``.

    A statistic is missed if its mean is NaN, or its error exceeds both three standard deviations and its tolerance. The
    degree distance uses the larger of its tolerance and the Kolmogorov-Smirnov critical value.
    """
    degree_counts = _stack_degree_counts([observed, *samples])
    degree_cdfs = degree_counts.cumsum(axis=1) / degree_counts.sum(axis=1, keepdims=True)
    degree_distances = np.abs(degree_cdfs[1:] - degree_cdfs[0]).max(axis=1)
    sample_values = np.column_stack([degree_distances, [sample.statistics for sample in samples]])
    means = sample_values.mean(axis=0)
    deviations = sample_values.std(axis=0, ddof=1)
    observed_values = np.array([0, *observed.statistics])

    min_tolerances = _ABSOLUTE_TOLERANCES + _RELATIVE_TOLERANCES * np.abs(observed_values)
    tolerances = np.maximum(_MAX_STANDARD_DEVIATIONS * deviations, min_tolerances)
    critical_distance = _KOLMOGOROV_SMIRNOV_COEFFICIENT * math.sqrt(2 / observed.degree_counts.sum())
    tolerances[0] = max(_ABSOLUTE_TOLERANCES[0], critical_distance)

    misses = []
    for statistic, error, tolerance in zip(STATISTICS, means - observed_values, tolerances, strict=True):
        if not abs(error) <= tolerance:  # NaN is a miss too.
            misses.append(_describe_miss(statistic, error))
    mean_by_statistic = dict(zip(STATISTICS, means.tolist(), strict=True))
    deviation_by_statistic = dict(zip(STATISTICS, deviations.tolist(), strict=True))
    mean_degree_counts = degree_counts[1:].mean(axis=0)
    return ModelFit(name, model, mean_by_statistic, deviation_by_statistic, tuple(misses), mean_degree_counts)


def _stack_degree_counts(measurements: list[_Measurements]) -> Array:
    """Return a matrix with one degree histogram in each row, padded with zeros."""
    histograms = [measurement.degree_counts for measurement in measurements]
    width = max(map(len, histograms))
    return np.array([np.pad(histogram, (0, width - len(histogram))) for histogram in histograms])


def _describe_miss(statistic: str, error: float) -> str:
    if statistic == "degree_distance":
        return "the degrees"
    direction = "high" if error > 0 else "low"
    return f"{statistic.replace('_', ' ')} (too {direction})"
