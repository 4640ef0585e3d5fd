"""COJO, ABF, PICS and SuSiE-inf against naive implementations and simulation."""

import numpy as np
import pytest
from scipy.stats import norm

from locusmith.methods.abf import estimate_trait_sd, log_abf
from locusmith.methods.cojo import Cojo, Marginals, compute_marginals
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.methods.ld_qc.mismatch import LdMismatchEstimator
from locusmith.methods.pics import pics, pool_correlations
from locusmith.methods.susie import susie
from locusmith.methods.susie_inf import susie_inf
from locusmith.simulate.association import simulate_z


def test_cojo_matches_individual_level_regression(segments):
    rng = np.random.default_rng(0)
    dosages = segments[0].cohort
    selected = np.flatnonzero(np.abs(dosages.mean(axis=1) - 1) < 0.5)[[0, 3, 9]].tolist()
    x = dosages - dosages.mean(axis=1, keepdims=True)
    y = np.array([0.2, -0.15, 0.1]) @ x[selected] + rng.normal(size=x.shape[1])
    y, n, squares = y - y.mean(), len(y), (x**2).sum(axis=1)
    beta = x @ y / squares
    se = np.sqrt((y @ y - beta**2 * squares) / (n - 2) / squares)
    # The frequency that implies each variant's variance under Hardy-Weinberg equilibrium.
    eaf = (1 - np.sqrt(np.maximum(1 - 2 * squares / n, 0))) / 2
    cojo = Cojo(
        compute_marginals(beta, se, eaf, np.full(len(x), n)), GenotypeLD(standardise(dosages))
    )
    expected = np.linalg.lstsq(x[selected].T, y)[0]
    np.testing.assert_allclose(cojo.fit_joint(selected).beta, expected, rtol=0.02)
    residual = y - expected @ x[selected]
    z = cojo.compute_conditional(selected).z
    assert np.isnan(z[selected]).all()
    tested = np.isfinite(z)
    np.testing.assert_allclose(
        z[tested], (x @ residual / np.sqrt(squares) / y.std())[tested], atol=0.1
    )


def test_cojo_avoids_false_signals_only_with_ld_variance(segments):
    rng, false_signal_counts = np.random.default_rng(1), {"uncorrected": 0, "corrected": 0}
    for segment in segments:
        is_polymorphic = segment.panel.std(axis=1) > 0
        cohort, panel = (
            GenotypeLD(standardise(d[is_polymorphic])) for d in (segment.cohort, segment.panel)
        )
        for causal in rng.choice(is_polymorphic.sum(), 10):
            z = simulate_z(rng, cohort, 40.0 * (np.arange(is_polymorphic.sum()) == causal))
            statistics = Marginals(z, np.ones(len(z)), np.ones(len(z)))
            for name, variance in [
                ("uncorrected", 0),
                ("corrected", LdMismatchEstimator(z, panel).initial_ld_variance),
            ]:
                false_signal_counts[name] += (
                    len(Cojo(statistics, panel, ld_variance=variance).select(5.45, 10)) > 1
                )
    assert false_signal_counts["uncorrected"] >= 15
    assert false_signal_counts["corrected"] <= 2


def test_log_abf_equals_normal_density_ratio():
    beta, se = np.array([0, 0.1, -0.5]), np.array([0.02, 0.05, 0.03])
    expected = norm.logpdf(beta, scale=np.hypot(se, 0.2)) - norm.logpdf(beta, scale=se)
    np.testing.assert_allclose(log_abf(beta / se, se, 0.2), expected)
    assert estimate_trait_sd(se, (1.7 / se) ** 2) == pytest.approx(1.7)


def test_pics_matches_formula():
    r2 = np.array([0.9, 0.6])
    tail = 2 * norm.sf(10, 10 * r2, np.sqrt(1 - r2**3.2) * np.sqrt(10) / 2)
    expected = np.array([1, *tail, 0]) / (1 + tail.sum())
    np.testing.assert_allclose(pics(10, np.array([1, *r2, 0.49])), expected)
    np.testing.assert_allclose(pics(5000, np.array([1, 1 + 1e-7, 0.9])), [0.5, 0.5, 0], atol=1e-9)


def test_pool_correlations_averages_fisher_z():
    r = np.array([[0.9, 1, -1, 0.8], [0.5, 1, -1, -0.8]])
    first = np.tanh(0.75 * np.arctanh(0.9) + 0.25 * np.arctanh(0.5))
    pooled = pool_correlations(r, np.array([3000, 1000]))
    np.testing.assert_allclose(pooled, [first, 1, -1, 0.5], atol=1e-6)


@pytest.mark.parametrize("sample_count", [300, 3000])  # fewer than the variants, and more
def test_susie_inf_estimates_polygenic_background(segments, sample_count):
    rng = np.random.default_rng(2)
    ld = GenotypeLD(standardise(segments[0].cohort[:, :sample_count]))
    estimates, spurious = [], np.zeros(2)
    for _ in range(5):
        effects = rng.normal(scale=np.sqrt(0.5), size=len(ld.genotypes))
        z = simulate_z(rng, ld, effects)
        fits = susie(z, ld, max_effects=10), susie_inf(z, ld, n=1e5, max_effects=10)
        estimates.append(fits[1].infinitesimal_variance)
        spurious += [sum(effect.log_bf > 5 for effect in fit.effects) for fit in fits]
    assert np.mean(estimates) == pytest.approx(0.5, rel=0.4)
    assert spurious[0] >= 5  # one for each locus
    assert spurious[1] <= 2
