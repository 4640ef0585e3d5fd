"""Estimation of LD mismatch between a panel and a study."""

import numpy as np
import pytest
from scipy.stats import wishart

from locusmith.methods.ld_qc.mismatch import LdMismatchEstimator, compute_ld_error_variance
from locusmith.simulate.association import LocusSimulator, simulate_z
from locusmith.simulate.haplotypes import simulate_segment


def test_mismatch_estimator_tracks_panel_divergence(simulator):
    sister = LocusSimulator(simulate_segment(np.random.default_rng(5), 300, 2000, 400, fst=0.02))

    def estimate_ld_variances(source):
        rng = np.random.default_rng(1)
        for causal in np.flatnonzero(np.abs(source.segment.cohort.mean(axis=1) - 1) < 0.6)[::5]:
            z = simulate_z(rng, source.cohort_ld, 30 * np.eye(300)[causal])
            yield LdMismatchEstimator(z, source.panel_ld).initial_ld_variance

    assert np.median(list(estimate_ld_variances(simulator))) == pytest.approx(1 / 400, rel=0.3)
    assert 0.015 < np.median(list(estimate_ld_variances(sister))) < 0.08  # about twice Fst


def test_ld_error_variance_matches_wishart_simulation():
    r, effects, n_samples = np.array([[1, 0.8], [0.8, 1]]), np.array([10.0, -2]), 500
    panels = wishart.rvs(n_samples, r / n_samples, size=5000, random_state=0)
    expected = n_samples * (panels @ effects).var(axis=0)
    np.testing.assert_allclose(compute_ld_error_variance(effects, r @ effects), expected, rtol=0.06)
