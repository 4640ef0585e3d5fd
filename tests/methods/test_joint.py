"""The joint likelihood of several cohorts, against direct calculations."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from locusmith.methods.gibbs.joint import (
    EFFECT_CORRELATIONS,
    compute_joint_log_bf,
    impute_untested,
)


def test_log_bf_matches_multivariate_normal_densities():
    rng = np.random.default_rng(0)
    information, variance, scales = rng.uniform(0.2, 1, (3, 3, 5))
    scales[2, 0] = 0  # the third cohort has no evidence about the first variant
    score = rng.normal(0, 6, information.shape)
    variances, weights = np.array([25.0, 400.0]), np.array([0.7, 0.3])
    statistics = list(zip(score[:, None], information[:, None], variance[:, None], strict=True))
    actual = compute_joint_log_bf(statistics, scales, variances, weights)[0]
    for index, log_bf in enumerate(actual):
        slope, noise = (scales * information)[:, index], np.diag(variance[:, index])
        density = sum(
            weight
            * multivariate_normal.pdf(
                score[:, index], cov=noise + v * np.outer(slope, slope) * (r + (1 - r) * np.eye(3))
            )
            for v, weight in zip(variances, weights / len(EFFECT_CORRELATIONS), strict=True)
            for r in EFFECT_CORRELATIONS
        )
        expected = np.log(density) - multivariate_normal.logpdf(score[:, index], cov=noise)
        assert log_bf == pytest.approx(expected, abs=1e-3)


def test_untested_variant_is_replaced_by_its_regression():
    # The third variant is the standardised sum of two independent ones. The fourth is rare.
    genotypes = np.array([[1, 0], [0, 1], [0.5**0.5, 0.5**0.5], [1, 0]])
    r = genotypes @ genotypes.T
    is_tested, is_imputable = np.arange(4) < 2, np.arange(4) < 3
    z, new_r, accuracy = impute_untested(np.array([3, 4, 99, 99.0]), r, is_tested, is_imputable)
    np.testing.assert_allclose(z, [3, 4, 7 / 2**0.5, 0])
    np.testing.assert_allclose(accuracy, [1, 1, 1, 0])
    np.testing.assert_allclose(new_r, r * np.outer(is_imputable, is_imputable))
