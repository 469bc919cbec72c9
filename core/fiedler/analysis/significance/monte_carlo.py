"""A Monte Carlo test of a partition's score against the scores that its detector reaches under a null model."""

import math
from typing import Any

import numpy as np

from fiedler.analysis.runs import map_runs, require_success
from fiedler.analysis.scoring import Scorer
from fiedler.analysis.significance.null_model import NullModel
from fiedler.graph.graph import Graph
from fiedler.graph.node_matching import align_to_reference
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition
from fiedler.runtime.arrays import Array
from fiedler.runtime.errors import UnsupportedError
from fiedler.runtime.seeds import derive_run_seeds
from fiedler.runtime.tabular import Tabular
from fiedler.session import Registry

_SIGNIFICANCE_LEVEL = 0.05
_RELATIVE_TOLERANCE = 1e-11
"""Scores that differ by less are equal up to rounding."""
_MIN_SCORE_SCALE = 0.1
"""Keeps the tolerance positive for a score near zero."""


class Significance(Tabular):
    """Whether a partition scores better than its detector does on random graphs, as `significance` returns it.

    Attributes
    ----------
    p : float
        (b + 1) / (n + 1), where b of the n random graphs did as well.
    z : float
        By how many standard deviations the partition is better than the mean of ``null``.
    observed, modularity : float
        The partition's own score, and its Q.
    null : array
        The score on each random graph.
    null_model, score : str
        The generator of those graphs, and what was compared.
    compared_with : str
        Those graphs in words, with what they keep.
    verdict : str
        The conclusion, as a sentence.

    Examples
    --------
    >>> import fiedler as fd
    >>> g = fd.sample("karate")
    >>> result = fd.significance(g, fd.detect(g), runs=19)
    >>> result.p, result.significant
    (0.05, True)
    """

    def __init__(self, modularity: float, observed: float, null: Array, model: NullModel, scorer: Scorer) -> None:
        self.modularity = modularity
        self.observed = observed
        self.null = null
        self.null_model = model.generator.name
        self.compared_with = model.description
        self.score = scorer.name
        self.null_mean = float(null.mean())
        self.null_std = float(null.std(ddof=1))

        tolerance = _RELATIVE_TOLERANCE * max(abs(observed), _MIN_SCORE_SCALE)
        is_as_good = scorer.sign * (null - observed) >= -tolerance
        self.p = (int(is_as_good.sum()) + 1) / (len(null) + 1)
        margin = scorer.sign * (observed - self.null_mean)
        if self.null_std > tolerance:
            self.z = margin / self.null_std
        elif abs(margin) > tolerance:
            self.z = math.copysign(math.inf, margin)
        else:
            self.z = 0.0

    @property
    def significant(self) -> bool:
        """Whether p is 0.05 or less, which takes 19 runs or more."""
        return self.p <= _SIGNIFICANCE_LEVEL

    @property
    def verdict(self) -> str:
        score_name = "Q" if self.score == "modularity" else self.score
        null_summary = f"{self.null_mean:.3f} +/- {self.null_std:.3f} in {len(self.null)} {self.compared_with}"
        comparison = f"{score_name} = {self.observed:.3f} against {null_summary}"
        min_p = 1 / (len(self.null) + 1)
        if self.significant:
            conclusion = "stand out"
        elif self.p == min_p:
            conclusion = "need 19 runs or more to be told"
        else:
            conclusion = "don't stand out"
        return f"the communities {conclusion} from chance: {comparison} (z = {self.z:.1f}, p = {self.p:.3g})"

    def to_dict(self) -> dict[str, Any]:
        """Return the test's description and statistics by name."""
        description = ("modularity", "null_model", "compared_with", "score", "observed")
        statistics = ("null_mean", "null_std", "z", "p", "significant")
        return {name: getattr(self, name) for name in description + statistics}

    def columns(self) -> dict[str, Array]:
        return {"run": np.arange(len(self.null)), self.score: self.null}

    def __repr__(self) -> str:
        return f"<Significance: {self.verdict}>"


def compute_significance(
    graph: Graph, communities: Any, null: Any, score: Any, run_count: int, seed: int, registry: Registry, executor: Any
) -> Significance:
    """Compare the score of ``communities`` with those of their detector on ``run_count`` samples of ``null``."""
    if isinstance(communities, Cover) or not graph.n_edges:
        raise UnsupportedError("significance compares scores, which need edges and communities that don't overlap")
    provenance = communities.provenance if isinstance(communities, Partition) else None
    if provenance and "layers" in provenance.inputs:
        raise UnsupportedError("significance has no null model for layers; test a detection on one, or on their .union")
    if provenance and provenance.algorithm not in registry.algorithms("detector"):
        raise UnsupportedError(
            f"the partition is from {provenance.algorithm!r}; pass the registry= that has that detector"
        )
    labels = registry.match_node_values(graph, communities, "partition", "the partition")
    has_data_inputs = provenance is not None and bool(provenance.inputs)
    if has_data_inputs and graph.nodes != communities.nodes:  # The inputs are in the order of the partition's nodes.
        graph = align_to_reference(communities.graph, graph, "the graph")
        labels = communities.codes

    null_model = NullModel.from_argument(null, graph, registry)
    partition = Partition(graph, labels, provenance=provenance)
    scorer = Scorer.from_argument(score or null_model.generator.null_score, registry, provenance)
    is_on_graph = getattr(communities, "graph", None) is graph
    observed = scorer(communities if is_on_graph else partition, registry)

    detect_arguments = provenance.get_call_arguments() if provenance else {}
    shared = (null_model, detect_arguments, scorer)
    outcomes = map_runs(_score_null_sample, shared, derive_run_seeds(seed, run_count), registry, executor, "drawing")
    null_scores = np.array(require_success(outcomes))
    if np.isnan(observed) or np.isnan(null_scores).any():
        raise UnsupportedError(f"{scorer.name} is undefined for this partition, or for one of the random graphs")
    return Significance(partition.modularity, observed, null_scores, null_model, scorer)


def _score_null_sample(registry: Registry, shared: tuple[NullModel, dict[str, Any], Scorer], seed: int) -> float:
    """Sample a graph from the null model with ``seed``, detect its communities, and return their score."""
    null_model, detect_arguments, scorer = shared
    sample = null_model.sample_graph(registry, seed)
    communities = registry.detect(sample, seed=seed, **detect_arguments)
    return scorer(communities, registry)
