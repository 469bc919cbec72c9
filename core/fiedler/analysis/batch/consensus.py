"""Consensus clustering: one partition from the runs of a detector with many seeds.

The reference run is the one that agrees best with the others on which edges are internal. Every run's communities are
mapped to the reference run's, and each node takes the majority label, or its reference label if there is no majority.
"""

from typing import Any

import numpy as np

from fiedler.analysis.batch.stability import compute_node_stability, index_overlaps, resample_edges
from fiedler.analysis.runs import RunFailure, map_runs, require_success
from fiedler.graph.graph import Graph
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.provenance import Provenance
from fiedler.runtime.seeds import block_rng, derive_run_seeds
from fiedler.session import Registry


class Consensus(Partition):
    """The `Partition` that many runs agree on, as `consensus` returns it.

    Each run's communities are matched to those of the most typical run, and each node goes where most runs put it.

    Attributes
    ----------
    stability : array
        For each node, the mean Jaccard overlap of its community here with its community in runs on resampled edges,
        scaled so that 0 is what two random groups of those sizes would have.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.consensus(fd.sample("three_cliques"), runs=5).to_frame().columns
    ['node', 'community', 'stability']
    """

    def __init__(self, graph: Graph, runs: list[Array], changed: list[Array], provenance: Provenance | None) -> None:
        """Build the majority partition of ``graph`` from the label arrays in ``runs``.

        ``changed`` has the label arrays of the runs on resampled edges, which only determine `stability`.
        """
        reference_labels = _find_reference_run(graph, runs)
        labels = _compute_majority_labels(runs, reference_labels)
        super().__init__(graph, labels, details={"runs": len(runs)}, provenance=provenance)
        self.stability = compute_node_stability(self.labels, changed)

    def columns(self) -> dict[str, Array]:
        return super().columns() | {"stability": self.stability}


def _find_reference_run(graph: Graph, runs: list[Array]) -> Array:
    """Return the labels in ``runs`` that agree best with the others on which edges lie inside a community."""
    sources, targets, _ = graph.edges()
    vote_margins = np.full(len(sources), -len(runs) / 2)
    for labels in runs:
        vote_margins += labels[sources] == labels[targets]

    def compute_agreement(labels: Array) -> float:
        is_internal = labels[sources] == labels[targets]
        return float(vote_margins[is_internal].sum())

    return max(runs, key=compute_agreement)


def _compute_majority_labels(runs: list[Array], reference_labels: Array) -> Array:
    """Return each node's majority label over ``runs``, or its reference label if there is no majority."""
    votes = np.empty((len(runs), len(reference_labels)), np.int32)
    for run_index, labels in enumerate(runs):
        votes[run_index] = _map_to_reference(labels, reference_labels)
    votes.sort(axis=0)
    median_labels = votes[len(runs) // 2]  # A majority, if there is one, covers the middle of the sorted votes.
    has_majority = 2 * (votes == median_labels).sum(axis=0) > len(runs)
    return np.where(has_majority, median_labels, reference_labels)


def _map_to_reference(labels: Array, reference_labels: Array) -> Array:
    """Replace each of ``labels`` with the reference community that it overlaps most.

    A community that contains the majority of several reference communities keeps those apart.
    """
    communities, reference_communities, shared_counts, overlap_indices = index_overlaps(labels, reference_labels)
    order = np.lexsort((shared_counts, communities))
    is_largest_overlap = np.diff(communities[order], append=-1) != 0
    best_matches = reference_communities[order][is_largest_overlap]
    reference_sizes = np.bincount(reference_labels)
    contains_majority = 2 * shared_counts > reference_sizes[reference_communities]
    return np.where(contains_majority[overlap_indices], reference_labels, best_matches[labels])


def compute_consensus(
    graph: Graph, detect_arguments: dict[str, Any], run_count: int, seed: int, registry: Registry, executor: Any
) -> Consensus:
    """Detect ``run_count`` times on ``graph`` for the consensus, and as often on resampled edges for stability.

    Resampled runs that fail with an input error are dropped, unless all do. Any other failure is raised.
    """
    registry.explain(graph, kind="detector", **detect_arguments)  # Raise for bad arguments once, and not in each run.
    seeds = derive_run_seeds(seed, run_count)
    tasks = [(run_seed, should_resample) for should_resample in (False, True) for run_seed in seeds]
    shared = (graph.without_edge_data(), detect_arguments)
    outcomes = map_runs(_detect_labels, shared, tasks, registry, executor, "detecting")
    full_runs = require_success(outcomes[:run_count])

    # A resampled graph may have more components than the requested k, which is an input error of that run alone.
    resampled_outcomes = outcomes[run_count:]
    valid_outcomes = [outcome for outcome in resampled_outcomes if not _is_input_failure(outcome)]
    resampled_runs = require_success(valid_outcomes or resampled_outcomes)

    _, provenance = full_runs[0]
    if provenance is not None:
        provenance = provenance.model_copy(update={"seed": seed, **graph.origin.recipe.to_provenance_fields()})
    full_labels = [labels for labels, _ in full_runs]
    resampled_labels = [labels for labels, _ in resampled_runs]
    return Consensus(graph, full_labels, resampled_labels, provenance)


def _is_input_failure(outcome: object) -> bool:
    return isinstance(outcome, RunFailure) and outcome.is_input_error


def _detect_labels(
    registry: Registry, shared: tuple[Graph, dict[str, Any]], task: tuple[int, bool]
) -> tuple[Array, Provenance | None]:
    """Return the labels and provenance of one detection. ``task`` is the seed and whether to resample the edges.

    Raise `UnsupportedError` if the result is not a `Partition`.
    """
    graph, detect_arguments = shared
    seed, should_resample = task
    if should_resample:
        graph = resample_edges(graph, block_rng(seed, 0, 0))
    partition = registry.detect(graph, seed=seed, **detect_arguments)
    if not isinstance(partition, Partition):
        raise UnsupportedError("a consensus needs a detector whose communities don't overlap")
    return partition.labels.astype(np.int32), partition.provenance
