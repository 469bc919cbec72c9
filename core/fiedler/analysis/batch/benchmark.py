"""Run detectors on graphs with known communities, and summarize their accuracy and time over seeds."""

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from fiedler.analysis.batch.benchmark_datasets import Dataset
from fiedler.analysis.runs import RunFailure, map_runs
from fiedler.contract.algorithms import Algorithm
from fiedler.graph.node_attributes import to_column
from fiedler.measures.agreement import Agreement
from fiedler.runtime.arrays import Array
from fiedler.runtime.tabular import Tabular, format_text_table
from fiedler.session import Registry

AMI = "ami"
OVERLAPPING_NMI = "overlapping_nmi"
METRIC_LABELS = {AMI: "AMI", OVERLAPPING_NMI: "overlapping NMI"}


class Trial(NamedTuple):
    """One detector on one dataset with one seed."""

    dataset_index: int
    method: str
    seed: int


class _Measurement(NamedTuple):
    """The outcome of a trial. ``ami`` is NaN if the detected or the known communities are a `Cover`."""

    ami: float
    overlapping_nmi: float
    community_count: int
    seconds: float


class BenchmarkRow(NamedTuple):
    """The trials of one detector on one dataset. The fields are the columns of `Benchmark`."""

    dataset: str
    parameter: str | None
    value: float | None
    method: str
    metric: str
    quality: float | None
    standard_error: float | None
    communities: float | None
    seconds: float | None
    runs: int
    error: str | None

    @property
    def dataset_label(self) -> str:
        """The dataset's name, with the value of its varied parameter."""
        if self.parameter is None:
            return self.dataset
        return f"{self.dataset}, {self.parameter}={self.value:g}"


class Benchmark(Tabular):
    """The result of `benchmark_detectors`. As a table it has a row for each detector on each dataset.

    The columns are ``dataset``; the ``parameter`` that a generated dataset varies, and its ``value``; ``method``;
    ``metric``; the mean ``quality`` with its ``standard_error``; the mean number of ``communities``; the median
    ``seconds``; the number of ``runs`` that succeeded; and the first ``error`` of those that failed.

    The metric is ``ami``, unless the known communities overlap or any detector returns a `Cover`. Every detector on
    that dataset is then scored by ``overlapping_nmi``, so that the rows stay comparable.

    Attributes
    ----------
    rows : list
        The table's rows, as named tuples.
    failures : list of RunFailure
        The runs that raised an error.

    Examples
    --------
    >>> import fiedler as fd
    >>> result = fd.benchmark_detectors("infomap", {"karate": (fd.sample("karate"), "club")})
    >>> result.to_frame().select("dataset", "method", "metric", "runs").rows()
    [('karate', 'infomap', 'ami', 5)]
    """

    def __init__(self, rows: list[BenchmarkRow], failures: list[RunFailure]) -> None:
        self.rows = rows
        self.failures = failures

    def columns(self) -> dict[str, Array]:
        return {name: to_column(values) for name, values in self.to_dict().items()}

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table's columns, as lists."""
        return {name: [getattr(row, name) for row in self.rows] for name in BenchmarkRow._fields}

    def __repr__(self) -> str:
        lines = [["dataset", "metric", "method", "quality", "communities", "seconds", ""]]
        for row in self.rows:
            cells = [row.dataset_label, METRIC_LABELS[row.metric], row.method, *_format_figures(row)]
            remark = "" if row.error is None else f"failed: {row.error}"
            lines.append([*cells, remark])
        heading = "Mean quality with its standard error, and median time"
        return f"{heading}\n{format_text_table(lines)}"


def _format_figures(row: BenchmarkRow) -> list[str]:
    """Return the quality with its standard error, the community count and the time of ``row``, or empty strings."""
    if row.quality is None:
        return ["", "", ""]
    quality = f"{row.quality:.3f}"
    if row.standard_error is not None:
        quality += f" +/- {row.standard_error:.3f}"
    return [quality, f"{row.communities:,.1f}", f"{row.seconds:.3g}"]


def run_benchmark(
    detectors: Mapping[str, Algorithm],
    datasets: Sequence[Dataset],
    seeds: Sequence[int],
    registry: Registry,
    executor: Any,
) -> Benchmark:
    """Run each of ``detectors``, which are keyed by their labels, on each of ``datasets`` with each of ``seeds``.

    Local runs are sequential, so that none is timed while another uses the processor.
    """
    trials = [Trial(*values) for values in product(range(len(datasets)), detectors, seeds)]
    outcomes = map_runs(
        _run_trial, (detectors, datasets), trials, registry, executor, "benchmarking", uses_local_threads=False
    )
    grouped_outcomes: list[dict[str, list[Any]]] = [{} for _ in datasets]
    for trial, outcome in zip(trials, outcomes, strict=True):
        grouped_outcomes[trial.dataset_index].setdefault(trial.method, []).append(outcome)
    rows = []
    for dataset, outcomes_by_method in zip(datasets, grouped_outcomes, strict=True):
        metric = _choose_metric([outcome for group in outcomes_by_method.values() for outcome in group])
        rows += [_summarize_trials(dataset, method, metric, group) for method, group in outcomes_by_method.items()]
    return Benchmark(rows, [outcome for outcome in outcomes if isinstance(outcome, RunFailure)])


def _choose_metric(outcomes: list[Any]) -> str:
    """Return `AMI` if every successful one of ``outcomes`` has one, and otherwise `OVERLAPPING_NMI`."""
    has_overlap = any(isinstance(outcome, _Measurement) and math.isnan(outcome.ami) for outcome in outcomes)
    return OVERLAPPING_NMI if has_overlap else AMI


def _summarize_trials(dataset: Dataset, method: str, metric: str, outcomes: list[Any]) -> BenchmarkRow:
    """Return the row for the ``outcomes`` of ``method`` on ``dataset``. A figure without enough runs is None."""
    measurements = [outcome for outcome in outcomes if isinstance(outcome, _Measurement)]
    errors = [str(outcome) for outcome in outcomes if isinstance(outcome, RunFailure)]
    row = BenchmarkRow(
        dataset=dataset.name,
        parameter=dataset.parameter,
        value=dataset.value,
        method=method,
        metric=metric,
        quality=None,
        standard_error=None,
        communities=None,
        seconds=None,
        runs=len(measurements),
        error=errors[0] if errors else None,
    )
    qualities = [getattr(measurement, metric) for measurement in measurements]
    if len(qualities) > 1:
        row = row._replace(standard_error=statistics.stdev(qualities) / math.sqrt(len(qualities)))
    if not qualities:
        return row
    return row._replace(
        quality=statistics.fmean(qualities),
        communities=statistics.fmean(measurement.community_count for measurement in measurements),
        seconds=statistics.median(measurement.seconds for measurement in measurements),
    )


def _run_trial(
    registry: Registry, shared: tuple[Mapping[str, Algorithm], Sequence[Dataset]], trial: Trial
) -> _Measurement:
    """Load or generate the graph of ``trial``, time its detector, and score the result."""
    detectors, datasets = shared
    params = detectors[trial.method]
    labeled_graph = datasets[trial.dataset_index].load(trial.seed, registry)
    data = {name: value for name, value in labeled_graph.inputs.items() if name in params.inputs}
    inputs: dict[str, Any] = registry.inputs("detector", params, labeled_graph.graph, data)
    start_time = time.perf_counter()
    communities = registry.run("detector", params, labeled_graph.graph, seed=trial.seed, **inputs)
    seconds = time.perf_counter() - start_time
    agreement = Agreement(communities, labeled_graph.truth)
    return _Measurement(agreement.ami, agreement.compute_overlapping_nmi(), communities.n_communities, seconds)
