"""The null model of a nearest-neighbour graph: rows with the same shape and correlations, but without groups."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

import fiedler as fd
from fiedler import kit
from fiedler_plugins.generators.gaussian_copula.copula import Marginals, draw_rows, fit_loadings
from fiedler_plugins.generators.gaussian_copula.marginals import fit_unimodal_quantiles
from fiedler_plugins.generators.gaussian_copula.mixing import fit_unmixing

Matrix = tuple[tuple[float, ...], ...]


class GaussianCopula(fd.Generator):
    """The nearest-neighbour graph of correlated rows whose columns each have one mode.

    Correlated standard normal values are mapped through each column's quantile function. `fiedler.significance`
    compares a graph from `fiedler.knn_graph` with this. It takes each column's quantiles from the nearest unimodal
    distribution, so uniform, skewed and integer-valued columns keep their shape, and only gaps between groups close.
    Where the columns are better described as sums of independent components, it is fitted to those.

    >>> int(fd.generate("gaussian_copula", n=100, quantiles=[[0, 1], [0, 1, 9]], k=5).csr.lengths().min())
    5

    Helgeson, Vock and Bair (2021), Nonparametric cluster significance testing with reference to a unimodal null
    distribution.
    """

    name = "gaussian_copula"
    default_null_for = "rows"
    null_score = "spectral_gap"  # An elongated cloud has higher modularity than two distant groups.
    example: ClassVar = {"n": 60}
    null_description = "neighbour graphs of rows with the same correlations and one mode in each column"

    n: int = Field(ge=0, description="The number of nodes.")
    quantiles: Matrix = Field(
        default=((0, 1), (0, 1)),
        min_length=1,
        description="For each column, its quantiles at evenly spaced probabilities from 0 to 1.",
    )
    discrete: tuple[int, ...] = Field(
        default=(), description="The columns, from 0, that take only the values of their quantiles."
    )
    loadings: Matrix | None = Field(
        default=None,
        description="For each column, the weights of the normal factors that it mixes. By default, the identity.",
    )
    mixing: Matrix | None = Field(
        default=None, description="A square matrix by which the drawn rows are multiplied, so that columns are sums."
    )
    k: int = Field(default=15, ge=1, description="The number of nearest neighbours of each point.")
    metric: Literal["euclidean", "cosine"] = Field(default="euclidean", description="The distance metric.")

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        column_count = len(self.quantiles)
        if min(map(len, self.quantiles)) < 1:
            raise ValueError("quantiles should have at least one value for each column")
        if not set(self.discrete) <= set(range(column_count)):
            raise ValueError(f"discrete={self.discrete} should list columns from 0 to {column_count - 1}")
        has_loadings_shape = self.loadings is None or (
            len(self.loadings) == column_count and len(set(map(len, self.loadings))) == 1
        )
        if not has_loadings_shape:
            raise ValueError(f"loadings should have {column_count} rows of one length, one for each column")
        if self.mixing is not None and {len(self.mixing), *map(len, self.mixing)} != {column_count}:
            raise ValueError(f"mixing should have {column_count} rows and {column_count} columns")
        return self

    @classmethod
    def fit_rows(cls, rows: kit.Array, k: int, metric: str) -> Self:
        params: dict[str, Any] = {"n": len(rows), "k": k, "metric": metric}
        unmixing = fit_unmixing(rows)
        if unmixing is not None:
            rows = rows @ unmixing
            params["mixing"] = np.linalg.inv(unmixing).tolist()
        fitted_columns = [fit_unimodal_quantiles(column) for column in rows.T]
        quantiles = [column.quantiles for column in fitted_columns]
        params["quantiles"] = [values.tolist() for values in quantiles]
        params["discrete"] = [index for index, column in enumerate(fitted_columns) if column.is_discrete]
        params["loadings"] = fit_loadings(rows, Marginals(quantiles, params["discrete"])).tolist()
        return cls(**params)


def run_native(params: GaussianCopula, context: fd.Context) -> fd.Graph:
    """Sample ``params.n`` rows of the copula, apply ``params.mixing``, and return their nearest-neighbour graph."""
    column_count = len(params.quantiles)
    kit.require_memory(32 * params.n * column_count, f"a sample of {params.n:,} rows", "lower n")
    loadings = np.eye(column_count) if params.loadings is None else np.array(params.loadings)
    marginals = Marginals(list(map(np.array, params.quantiles)), params.discrete)
    with kit.linalg.serial_blas():
        rows = draw_rows(params.n, loadings, marginals, context.rng)
        if params.mixing is not None:
            rows = rows @ np.array(params.mixing)
    return fd.knn_graph(rows, params.k, params.metric, seed=context.seed)


@fd.hookimpl
def fiedler_generators() -> list[fd.Implementation]:
    return [fd.Implementation(GaussianCopula, run_native)]
