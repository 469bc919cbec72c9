"""The score that an analysis ranks its runs by: a registered score, or the caller's function."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fiedler.contract.algorithms import Score
from fiedler.registry.parameters import find_optimised_score
from fiedler.results.cover import Cover
from fiedler.results.partition import Partition
from fiedler.runtime.provenance import Provenance
from fiedler.session import Registry


class Scorer(NamedTuple):
    """A score with its name and its direction."""

    name: str
    sign: int
    """1 if higher is better, and -1 if lower is."""
    score: Score | Callable[[Any], float]

    @classmethod
    def from_argument(cls, score: Any, registry: Registry, provenance: Provenance | None = None) -> "Scorer":
        """Resolve ``score``. None means the score that the detector of ``provenance`` optimises, or the default."""
        if callable(score) and not isinstance(score, type):
            return cls("score", 1, score)
        optimised_name, detector_params = find_optimised_score(registry.catalog, provenance)
        keywords = detector_params if score in (None, optimised_name) else {}
        params, _ = registry.parameters("score", score or optimised_name, keywords)
        assert isinstance(params, Score)
        sign = 1 if params.higher_is_better else -1
        return cls(params.name, sign, params)

    def __call__(self, communities: Partition | Cover, registry: Registry) -> float:
        """Return the score of ``communities``. A registered score of a `Cover` is NaN."""
        if not isinstance(self.score, Score):
            return float(self.score(communities))
        if not isinstance(communities, Partition):
            return math.nan
        return registry.score(communities.graph, communities, self.score)
