"""A quick version of the benchmark ``neighbor_significance``, and what its null model preserves."""

import numpy as np
import pytest
from scipy.stats import ks_2samp, spearmanr

from fiedler_plugins.generators.gaussian_copula import GaussianCopula
from fiedler_plugins.generators.gaussian_copula.copula import Marginals, draw_rows
from fiedler_plugins.generators.gaussian_copula.marginals import fit_unimodal_quantiles
from tests.point_tables import CLUSTERED_TABLES, NOISE_TABLES, measure_significant_fraction


@pytest.mark.parametrize("kind", NOISE_TABLES)
def test_significance_rarely_accepts_noise(kind):
    # A Gaussian null model accepts all five uniform tables.
    assert measure_significant_fraction(NOISE_TABLES[kind], range(5), row_counts=[300]) <= 0.2


@pytest.mark.parametrize("kind", CLUSTERED_TABLES)
def test_significance_accepts_separated_clusters(kind):
    assert measure_significant_fraction(CLUSTERED_TABLES[kind], range(4), row_counts=[300]) == 1


@pytest.mark.parametrize("distribution", ["uniform", "exponential", "standard_normal"])
def test_fit_unimodal_quantiles_preserves_unimodal_column(distribution):
    column = getattr(np.random.default_rng(0), distribution)(size=1000)
    assert ks_2samp(fit_unimodal_quantiles(column).quantiles, column).statistic < 0.04


def test_fit_unimodal_quantiles_fills_gap_between_clusters():
    column = np.random.default_rng(0).standard_normal(1000) + np.repeat([0, 20], 500)
    quantiles = fit_unimodal_quantiles(column).quantiles
    assert np.mean((quantiles > 5) & (quantiles < 15)) > 0.15


def test_fit_unimodal_quantiles_keeps_integers():
    fitted = fit_unimodal_quantiles(np.random.default_rng(0).poisson(3, 500).astype(float))
    assert fitted.is_discrete
    assert np.array_equal(fitted.quantiles, fitted.quantiles.round())


def test_fit_rows_preserves_rank_correlation():
    rng = np.random.default_rng(0)
    rows = np.exp(rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 2000))
    model = GaussianCopula.fit_rows(rows, 5, "euclidean")
    marginals = Marginals(list(map(np.array, model.quantiles)), model.discrete)
    drawn_rows = draw_rows(5000, np.array(model.loadings), marginals, rng)
    expected = 6 / np.pi * np.arcsin(0.7 / 2)  # Spearman's rho of a Gaussian copula.
    assert spearmanr(drawn_rows).statistic == pytest.approx(expected, abs=0.04)
