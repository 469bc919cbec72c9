"""The nearest-neighbour graph of a Gaussian sample."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

import fiedler as fd
from fiedler import kit


class GaussianCloud(fd.Generator):
    """The nearest-neighbour graph of points from one Gaussian, which has no clusters.

    As the ``null`` of `fiedler.significance` for a graph from `fiedler.knn_graph`, it has the covariance of the rows.
    Any non-Gaussian rows are then significant, even without clusters. The default, ``gaussian_copula``, keeps the
    marginal distributions.

    >>> int(fd.generate("gaussian_cloud", n=100, spreads=[2, 1], k=5).csr.lengths().min())
    5

    Liu and others (2008), Statistical significance of clustering for high-dimension, low-sample size data.
    """

    name = "gaussian_cloud"
    null_score = "spectral_gap"  # An elongated cloud has higher modularity than two distant groups.
    example: ClassVar = {"n": 60}
    null_description = "neighbour graphs of one Gaussian cloud with the same covariance"

    n: int = Field(ge=0, description="The number of nodes.")
    spreads: tuple[NonNegativeFloat, ...] = Field(
        default=(1, 1), min_length=1, description="The standard deviation along each axis."
    )
    center: tuple[float, ...] | None = Field(
        default=None, description="The cloud's mean on each axis. It matters only for the cosine metric."
    )
    k: int = Field(default=15, ge=1, description="The number of nearest neighbours of each point.")
    metric: Literal["euclidean", "cosine"] = Field(default="euclidean", description="The distance metric.")

    @model_validator(mode="after")
    def _validate_center(self) -> Self:
        if self.center is not None and len(self.center) != len(self.spreads):
            raise ValueError(f"center should have a value for each of the {len(self.spreads)} spreads")
        return self

    @classmethod
    def fit_rows(cls, rows: kit.Array, k: int, metric: str) -> Self:
        """Fit to the principal axes of ``rows``. For the cosine ``metric``, an extra axis holds the residual mean."""
        mean = rows.mean(axis=0)
        _, singular_values, axes = np.linalg.svd(np.linalg.qr(rows - mean, mode="r"), full_matrices=False)
        params: dict[str, Any] = {
            "n": len(rows),
            "k": k,
            "metric": metric,
            "spreads": singular_values / np.sqrt(len(rows) - 1),
        }
        if metric == "cosine":
            center = axes @ mean
            params["spreads"] = np.append(params["spreads"], 0)
            params["center"] = np.append(center, np.linalg.norm(mean - center @ axes))
        return cls(**params)


def run_native(params: GaussianCloud, context: fd.Context) -> fd.Graph:
    """Sample ``params.n`` points from the axis-aligned Gaussian, and return their nearest-neighbour graph."""
    kit.require_memory(24 * params.n * len(params.spreads), f"a cloud of {params.n:,} points", "lower n")
    shape = (params.n, len(params.spreads))
    points = context.rng.standard_normal(shape) * params.spreads + (params.center or 0)
    return fd.knn_graph(points, params.k, params.metric, seed=context.seed)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(GaussianCloud, run_native)]
