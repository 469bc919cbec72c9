"""Run detectors over a grid of parameters and seeds, and rank the runs by a score."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fiedler.analysis.batch.stability import (
    compute_nontrivial_stability,
    compute_split_stability,
    find_finest_stable_run,
    resample_edges,
    select_run_by_stability,
)
from fiedler.analysis.runs import RunFailure, map_runs, require_success
from fiedler.analysis.scoring import Scorer
from fiedler.graph.graph import Graph
from fiedler.graph.node_attributes import to_column
from fiedler.measures.agreement import Agreement
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import InputError, ParameterError, format_count, format_unknown_name
from fiedler.runtime.notebook import format_preview_cell
from fiedler.runtime.seeds import block_rng, derive_run_seeds
from fiedler.runtime.tabular import Tabular, format_text_table
from fiedler.session import Registry

Communities = Partition | Cover
KeywordsByMethod: TypeAlias = dict[str, dict[str, Any]]

STABILITY = "stability"
DEFAULT_RESAMPLE_COUNT = 5
"""The default number of resampled graphs on which a run's stability is measured."""
_MIN_CLEAR_STABILITY = 0.8
"""If every run is below this, the verdict warns that the graph may have no communities."""
_MAX_REPR_ROWS = 30
_AGREEMENT_SCORES = ["ami", "nmi"]
"""In order of preference. A cover has only NMI."""


class Run(NamedTuple):
    """One point of the grid."""

    method: str
    params: dict[str, Any]
    seed: int

    def detect_communities(self, graph: Graph, inputs: KeywordsByMethod, registry: Registry) -> Communities:
        """Run ``method`` on ``graph`` with its keywords from ``inputs``, which ``params`` override."""
        keywords = inputs[self.method] | self.params
        return registry.detect(graph, self.method, seed=self.seed, **keywords)

    def __str__(self) -> str:
        assignments = [f"{name}={value!r}" for name, value in self.params.items()]
        return ", ".join([self.method, *assignments, f"seed={self.seed}"])


class Sweep(Tabular):
    """The runs of a `sweep`. As a table it has a row for each, with its parameters, scores and time.

    Attributes
    ----------
    best : Partition, Cover or None
        The result of the best run; None if no run has the ``score``.
    best_run : object or None
        That run's ``method``, ``params`` and ``seed``. Among equals, it is the first.
    runs : list
        The same three, for every run.
    score : str
        The column that decided.
    failures : list of RunFailure
        The runs that raised an error, whose rows have an ``error``.

    Examples
    --------
    >>> import fiedler as fd
    >>> runs = fd.sweep(fd.sample("karate"), grid={"resolution": [0.5, 1, 2]})
    >>> runs.best.n_communities, len(runs.to_frame())
    (4, 3)
    """

    def __init__(
        self,
        runs: list[Run],
        outcomes: list[Any],
        best_run: Run | None,
        best: Communities | None,
        score: str,
        sign: int,
    ) -> None:
        self.runs = runs
        self.best_run = best_run
        self.best: Partition | Any = best
        self.score = score
        self.failures: list[RunFailure] = [outcome for outcome in outcomes if isinstance(outcome, RunFailure)]
        self._outcomes = outcomes
        self._superlative = "highest" if sign > 0 else "lowest"

    def columns(self) -> dict[str, Array]:
        score_rows: list[dict[str, float]] = [{} if isinstance(row, RunFailure) else row for row in self._outcomes]
        score_names = dict.fromkeys(name for row in score_rows for name in row)
        parameter_names = dict.fromkeys(name for run in self.runs for name in run.params)
        table: dict[str, list[Any]] = {"method": [run.method for run in self.runs]}
        for name in parameter_names:
            is_reserved = name in score_names or name == "error"
            column_name = f"param_{name}" if is_reserved else name
            table[column_name] = [run.params.get(name) for run in self.runs]
        table["seed"] = [run.seed for run in self.runs]
        for name in score_names:
            table[name] = [row.get(name) for row in score_rows]
        table["error"] = [str(outcome) if isinstance(outcome, RunFailure) else None for outcome in self._outcomes]
        return {name: to_column(values) for name, values in table.items()}

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table's columns, as lists."""
        return {name: column.tolist() for name, column in self.columns().items()}

    @property
    def verdict(self) -> str:
        """The conclusion, as a sentence."""
        run_summary = format_count(len(self.runs), "run")
        if self.failures:
            run_summary += f", of which {len(self.failures):,} failed"
        return f"{run_summary}; {self._describe_best_run()}"

    def _describe_best_run(self) -> str:
        if self.best_run is None:
            return f"none has a {self.score}"
        if self.score != STABILITY:
            return f"the {self._superlative} {self.score} is from {self.best_run}"
        stabilities = _get_column(self._outcomes, STABILITY)
        finest_stable_index = find_finest_stable_run(stabilities, _get_column(self._outcomes, "communities"))
        if self.best_run == self.runs[finest_stable_index]:
            description = f"the finest of the most stable runs is {self.best_run}"
        else:
            description = f"the highest modularity is from {self.best_run}, and stability does not rule it out"
        max_stability = np.nanmax(stabilities)
        if max_stability < _MIN_CLEAR_STABILITY:
            description += f"; the highest stability is only {max_stability:.2f}, so there may be no groups to find"
        return description

    def __repr__(self) -> str:
        table = self.to_dict()
        if not self.failures:
            del table["error"]
        columns = [[name, *map(format_preview_cell, values[:_MAX_REPR_ROWS])] for name, values in table.items()]
        rows = list(zip(*columns, strict=True))
        lines = [self.verdict, format_text_table(rows)]
        if len(self.runs) > _MAX_REPR_ROWS:
            lines.append("...")
        return "\n".join(lines)


def plan_runs(grids: Mapping[str, Mapping[str, Any]], seeds: Sequence[int]) -> list[Run]:
    """Return a run for every combination of values in each method's grid, with each of ``seeds``."""
    runs = []
    for method, grid in grids.items():
        axes = [_list_grid_values(name, values) for name, values in grid.items()]
        for combination, seed in product(product(*axes), seeds):
            runs.append(Run(method, dict(zip(grid, combination, strict=True)), seed))
    return runs


def _list_grid_values(name: str, grid_entry: Any) -> list[Any]:
    """Return the values of the parameter ``name`` as Python objects. A scalar ``grid_entry`` is one value."""
    is_sequence = isinstance(grid_entry, Iterable) and not isinstance(grid_entry, str | Mapping)
    values = list(grid_entry) if is_sequence else [grid_entry]
    if not values:
        raise ParameterError(f"the grid has no values for {name}")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def split_grid_by_method(grid: Mapping[str, Any], methods: Sequence[str], registry: Registry) -> KeywordsByMethod:
    """Return the entries of ``grid`` that each of ``methods`` accepts. Raise for a name that none accepts."""
    if not isinstance(grid, Mapping):
        raise ParameterError(f'a grid is a dict such as {{"resolution": [0.5, 1, 2]}}, not {grid!r:.60}')
    detectors = [registry.catalog.get_algorithm("detector", name) for name in methods]
    names_by_method = {detector.name: {*detector.model_fields, *detector.inputs, "backend"} for detector in detectors}
    known_names = {name for names in names_by_method.values() for name in names}
    for name in grid:
        if name not in known_names:
            raise ParameterError(f"{' or '.join(methods)}: {format_unknown_name('parameter', name, known_names)}")
    return {method: {name: grid[name] for name in grid if name in names} for method, names in names_by_method.items()}


class _SweepInputs(NamedTuple):
    """What all runs of a sweep share."""

    graph: Graph
    keywords: KeywordsByMethod
    truth: Communities | None
    scorer: Scorer | None
    resample_count: int


def run_sweep(
    graph: Graph,
    runs: list[Run],
    fixed_keywords: dict[str, Any],
    truth: Communities | None,
    score: Any,
    resample_count: int,
    registry: Registry,
    executor: Any,
) -> Sweep:
    """Execute ``runs`` and rank them by ``score``. If every run fails, raise the first one's error.

    Workers return only scores, and the best run is repeated from its seed. Every run gets the ``fixed_keywords`` that
    its method accepts, and measures stability on ``resample_count`` resampled graphs.
    """
    keywords = _resolve_fixed_keywords(graph, runs, fixed_keywords, registry)
    is_agreement = isinstance(score, str) and score in _AGREEMENT_SCORES
    if is_agreement and truth is None:
        raise ParameterError(f"score={score!r} compares each run with known communities; pass truth= (--truth)")
    is_standard_column = score is None or is_agreement or score == STABILITY
    scorer = None if is_standard_column else Scorer.from_argument(score, registry)

    shared = _SweepInputs(graph, keywords, truth, scorer, resample_count)
    outcomes = map_runs(_score_run, shared, runs, registry, executor, "sweeping")
    if all(isinstance(outcome, RunFailure) for outcome in outcomes):
        require_success(outcomes)

    score_name = _choose_score_column(outcomes, scorer.name if scorer else score, has_truth=bool(truth))
    sign = scorer.sign if scorer else 1
    scores = _get_column(outcomes, score_name)
    if np.isnan(scores).all():
        return Sweep(runs, outcomes, None, None, score_name, sign)
    if score_name == STABILITY:
        best_index = _find_best_run_by_stability(runs, outcomes, shared, registry)
    else:
        best_index = int(np.nanargmax(sign * scores))
    best_run = runs[best_index]
    best_communities = best_run.detect_communities(graph, keywords, registry)
    return Sweep(runs, outcomes, best_run, best_communities, score_name, sign)


def _resolve_fixed_keywords(
    graph: Graph, runs: list[Run], fixed_keywords: dict[str, Any], registry: Registry
) -> KeywordsByMethod:
    """Return each method's ``fixed_keywords``, with data inputs matched to ``graph`` once for all runs."""
    first_runs = {run.method: run for run in reversed(runs)}
    resolved = {}
    for method, keywords in split_grid_by_method(fixed_keywords, list(first_runs), registry).items():
        run_keywords = keywords | first_runs[method].params if keywords else {}
        resolved[method] = keywords | registry.inputs("detector", method, graph, run_keywords)
    return resolved


def _get_column(outcomes: list[Any], name: str) -> Array:
    """Return the value under ``name`` of each of ``outcomes``, with NaN for a failed run."""
    return np.array([math.nan if isinstance(outcome, RunFailure) else outcome[name] for outcome in outcomes])


def _choose_score_column(outcomes: list[Any], requested_name: str | None, *, has_truth: bool) -> str:
    """Return ``requested_name`` if given; else with ``has_truth``, AMI, or NMI if no run has one; else modularity."""
    if requested_name:
        return requested_name
    if not has_truth:
        return "modularity"
    for name in _AGREEMENT_SCORES:
        if not np.isnan(_get_column(outcomes, name)).all():
            return name
    return _AGREEMENT_SCORES[-1]


def _find_best_run_by_stability(runs: list[Run], outcomes: list[Any], shared: _SweepInputs, registry: Registry) -> int:
    """Return the index in ``runs`` that `select_run_by_stability` gives. It may repeat two of the runs."""

    def measure_split_stability(coarse_index: int, fine_index: int) -> float:
        coarse_partition = runs[coarse_index].detect_communities(shared.graph, shared.keywords, registry)
        fine_partition = runs[fine_index].detect_communities(shared.graph, shared.keywords, registry)
        assert isinstance(coarse_partition, Partition)
        assert isinstance(fine_partition, Partition)
        fine_stability = _measure_node_stability(fine_partition, runs[fine_index], shared, registry)
        has_edges = _mark_nodes_with_edges(fine_partition.graph)
        coarse_labels = coarse_partition.codes[has_edges]
        fine_labels = fine_partition.codes[has_edges]
        return compute_split_stability(coarse_labels, fine_labels, fine_stability)

    stabilities = _get_column(outcomes, STABILITY)
    modularities = _get_column(outcomes, "modularity")
    community_counts = _get_column(outcomes, "communities")
    return select_run_by_stability(stabilities, modularities, community_counts, measure_split_stability)


def _score_run(registry: Registry, shared: _SweepInputs, run: Run) -> dict[str, float]:
    """Execute ``run``, and return its row of the table."""
    start_time = time.perf_counter()
    communities = run.detect_communities(shared.graph, shared.keywords, registry)
    seconds = time.perf_counter() - start_time
    row = {"communities": communities.n_communities, "modularity": getattr(communities, "modularity", math.nan)}
    if shared.resample_count:
        row[STABILITY] = _compute_mean_stability(communities, run, shared, registry)
    if shared.truth is not None:
        agreement = Agreement(communities, shared.truth)
        row["nmi"] = agreement.nmi
        row["ami"] = agreement.ami
    if shared.scorer:
        row[shared.scorer.name] = shared.scorer(communities, registry)
    row["seconds"] = seconds
    return row


def _compute_mean_stability(communities: Communities, run: Run, shared: _SweepInputs, registry: Registry) -> float:
    """Return the mean of `_measure_node_stability`, or NaN for a `Cover` or a graph without edges."""
    if not isinstance(communities, Partition) or not communities.graph.n_edges:
        return math.nan
    return float(_measure_node_stability(communities, run, shared, registry).mean())


def _measure_node_stability(partition: Partition, run: Run, shared: _SweepInputs, registry: Registry) -> Array:
    """Repeat ``run`` on resampled edges, and return the stability in ``partition`` of each node that has edges.

    The stabilities are NaN if every resampled run raises `InputError`.
    """
    has_edges = _mark_nodes_with_edges(partition.graph)
    resampled_labels = []
    for seed in derive_run_seeds(run.seed, shared.resample_count):
        with suppress(InputError):  # A resampled graph may have more components than the requested k.
            resampled_graph = resample_edges(partition.graph, block_rng(seed, 0, 0))
            result = run._replace(seed=seed).detect_communities(resampled_graph, shared.keywords, registry)
            if isinstance(result, Partition):
                resampled_labels.append(result.codes[has_edges])
    labels = partition.codes[has_edges]
    if not resampled_labels:
        return np.full(len(labels), math.nan)
    return compute_nontrivial_stability(labels, resampled_labels)


def _mark_nodes_with_edges(graph: Graph) -> Array:
    """Return a mask of the nodes of ``graph`` that are not isolated."""
    degrees: Array = np.add(*graph.unweighted().strengths)
    return degrees > 0
