"""Corrections for a variable sample size."""

import numpy as np
import pytest

from locusmith.methods.ld_qc.sample_size import (
    adjust_z_for_variable_n,
    estimate_effects_with_proxies,
    infer_relative_n,
)


def test_estimate_effects_with_proxies_matches_least_squares():
    z, n_fraction, r = np.array([12.0, 9.1]), np.array([1, 0.6]), 0.9
    estimate, variance = estimate_effects_with_proxies(z, n_fraction, lambda _: np.array([1, r]))
    design = np.array([r, np.sqrt(0.6)])  # of an effect at the second variant
    weights = np.linalg.solve([[1, r * np.sqrt(0.6)], [r * np.sqrt(0.6), 1]], design)
    assert variance[1] == pytest.approx(1 / (weights @ design), rel=1e-4)
    assert estimate[1] == pytest.approx(weights @ z / (weights @ design), rel=1e-4)


def test_infer_relative_n_detects_variation_and_ignores_panel_noise(simulator):
    eaf = simulator.segment.cohort.mean(axis=1) / 2
    n = np.where(np.arange(300) % 3, 1e5, 6e4)
    se = (2 * n * eaf * (1 - eaf)) ** -0.5
    np.testing.assert_allclose(infer_relative_n(se, eaf, 1e5), n / 1e5, rtol=0.01)
    panel_eaf = simulator.segment.panel.mean(axis=1) / 2
    assert (infer_relative_n(se * np.sqrt(n), panel_eaf, 1e5, 400) == 1).mean() > 0.98


def test_adjust_z_for_variable_n_restores_full_sample_distribution():
    r, n_fraction = np.array([1, 0.8]), np.array([1, 0.4])
    covariance = r[1] * np.sqrt(n_fraction[1])
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal([20, 20 * covariance], [[1, covariance], [covariance, 1]], 2000)
    adjusted_z = np.array([adjust_z_for_variable_n(z, n_fraction, lambda _: r) for z in draws])
    np.testing.assert_allclose(adjusted_z.mean(axis=0), 20 * r, atol=0.1)
    np.testing.assert_allclose(np.cov(adjusted_z.T), [r, r[::-1]], atol=0.08)
