"""Statistics of the shortest-path distances between all pairs of nodes."""

import math
from typing import Any

import numpy as np

from fiedler.measures.paths.distances import BATCH_SIZE, DistanceCounter
from fiedler.runtime.arrays import Array
from fiedler.runtime.tabular import Tabular

_TARGET_TASK_COUNT = 32
_MIN_SOURCES_PER_TASK = 4 * BATCH_SIZE
# The standard error is estimated from the variance between batches, so a sample is split into at least this many.
_MIN_SAMPLE_BATCH_COUNT = 8
_EFFECTIVE_DIAMETER_QUANTILE = 0.9
_MIN_FRACTION_FOR_ALL_REACHABLE = 1 - 1e-13  # Allows for rounding error.


class PathLengths(Tabular):
    """The distances in hops between reachable pairs, following edge direction, as returned by `path_lengths`.

    Attributes
    ----------
    mean : float
    diameter : int
        The longest distance; from a sample of sources, a lower bound.
    effective_diameter : float
        The distance within which 90% of the pairs lie, interpolated between integers.
    histogram : array
        The number of pairs at each distance, scaled up from any sample. An undirected pair counts once.
    reachable_share : float
        The fraction of all pairs that have a path.
    exact : bool
        False if the sources were a sample.
    error : float
        The standard error of the mean, which is 0 where it is exact.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.path_lengths([(1, 2), (2, 3), (3, 4)]).histogram.tolist()
    [0, 3, 2, 1]
    """

    def __init__(self, distances: DistanceCounter, samples: int | None, seed: int) -> None:
        n_nodes = distances.n_nodes
        self.exact = samples is None or samples >= n_nodes
        if samples is None or self.exact:
            batches = distances.group_nodes(max(n_nodes // _TARGET_TASK_COUNT, _MIN_SOURCES_PER_TASK))
            scale = 1.0
        else:
            sources = np.random.default_rng(seed).choice(n_nodes, samples, replace=False).astype(np.uint32)
            n_batches = max(math.ceil(samples / BATCH_SIZE), min(samples, _MIN_SAMPLE_BATCH_COUNT))
            batches = np.array_split(sources, n_batches)
            scale = n_nodes / samples
        batch_histograms = distances.compute_histograms(batches)
        counts = batch_histograms.sum(axis=0)
        hops = np.arange(len(counts))
        n_reachable = float(counts.sum())
        self.mean = float(counts @ hops.astype(float) / n_reachable) if n_reachable else math.nan
        self.error = 0.0
        if not self.exact:
            finite_population_correction = math.sqrt(1 - 1 / scale)
            self.error = _estimate_standard_error(batch_histograms, self.mean) * finite_population_correction
        self.diameter = len(counts) - 1
        self.effective_diameter = 0.0
        if n_reachable:
            self.effective_diameter = float(
                np.interp(_EFFECTIVE_DIAMETER_QUANTILE, counts.cumsum() / n_reachable, hops)
            )
        self.reachable_share = min(n_reachable * scale / (n_nodes * (n_nodes - 1)), 1.0) if n_nodes > 1 else 1.0
        self.all_reachable = self.reachable_share > _MIN_FRACTION_FOR_ALL_REACHABLE
        self.histogram: Array = (counts * scale / (1 if distances.directed else 2)).round().astype(np.int64)

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics by name."""
        attributes = vars(self) | {"histogram": self.histogram.tolist()}
        return {name: value for name, value in attributes.items() if name != "registry"}

    def columns(self) -> dict[str, Array]:
        return {"distance": np.arange(1, len(self.histogram)), "pairs": self.histogram[1:]}

    def __repr__(self) -> str:
        mean = f"{self.mean:.4f}" if self.exact else f"{self.mean:.3f} +/- {self.error:.3f} (estimate)"
        diameter = f"{self.diameter}" if self.exact else f"at least {self.diameter}"
        suffix = "" if self.all_reachable else f", over reachable pairs ({self.reachable_share:.1%})"
        return f"<PathLengths: mean {mean}, diameter {diameter}{suffix}>"


def _estimate_standard_error(batch_histograms: Array, mean: float) -> float:
    """Estimate the standard error of the ``mean`` distance from the variance over the rows of ``batch_histograms``.

    Return NaN if ``mean`` is NaN or there are fewer than two rows.
    """
    n_batches, n_distances = batch_histograms.shape
    if math.isnan(mean) or n_batches < 2:
        return math.nan
    deviations = batch_histograms @ (np.arange(n_distances) - mean)
    return float(math.sqrt(n_batches * deviations.var(ddof=1)) / batch_histograms.sum())
