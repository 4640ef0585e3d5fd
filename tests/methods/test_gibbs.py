"""The Gibbs sampler and its likelihood, against enumeration and direct linear algebra."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from locusmith.methods.gibbs.fit import gibbs
from locusmith.methods.gibbs.likelihood import BlockLikelihood, compute_leave_one_out_chi_square
from locusmith.methods.gibbs.prior import estimate_prior
from locusmith.methods.gibbs.sampler import Schedule, sample_configurations
from locusmith.methods.gibbs.signals import compute_pips, extract_signals
from locusmith.methods.ld import GenotypeLD, compute_max_abs_r, standardise
from locusmith.methods.ld_qc.haplotypes import refine_close_ld
from locusmith.methods.susie import susie


def make_correlations(rng, size):
    return np.corrcoef(np.cumsum(rng.standard_normal((size, 60)), axis=0))


def sample_exact_model(z, r, schedule):
    """Return samples and each configuration's log posterior, for normal effects of variance 25."""
    size = len(z)
    log_posterior = {
        members: len(members) * np.log(0.05)
        + multivariate_normal.logpdf(z, cov=r + 25 * r[:, members] @ r[members, :])
        for count in range(size + 1)
        for members in combinations(range(size), count)
    }

    def compute_log_odds(others):
        log_odds = np.zeros((len(others), size + 1))
        for row, slots in zip(log_odds, others, strict=True):
            members = set(slots.tolist()) - {size}
            extended = [log_posterior[tuple(sorted(members | {j}))] for j in range(size)]
            row[:size] = np.array(extended) - log_posterior[tuple(sorted(members))]
        return log_odds

    rng = np.random.default_rng(0)
    return sample_configurations(compute_log_odds, size, size, schedule, rng), log_posterior


def test_sampler_matches_enumeration():
    rng = np.random.default_rng(1)
    r = make_correlations(rng, 7)
    z = rng.multivariate_normal(r @ np.array([0, 3, 0, 0, 0, 3, 0]), r)
    samples, log_posterior = sample_exact_model(z, r, Schedule(40, 10, 60))
    weights = np.exp(np.array(list(log_posterior.values())) - max(log_posterior.values()))
    expected = weights @ [[j in members for j in range(7)] for members in log_posterior]
    expected /= weights.sum()
    assert np.sum((expected > 0.05) & (expected < 0.95)) >= 3
    np.testing.assert_allclose(compute_pips(samples), expected, atol=0.04)


def test_extract_signals_separates_correlated_effects_that_occur_together():
    r = np.array([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]])
    samples, _ = sample_exact_model(r @ np.array([12, 12, 0]), r, Schedule(6, 5, 10))
    signals = extract_signals(samples, r)
    assert sorted(signal.posterior.argmax() for signal in signals) == [0, 1]
    assert min(signal.posterior.max() * signal.proxy_probability for signal in signals) > 0.99


def test_leave_one_out_chi_square_matches_refitting():
    rng = np.random.default_rng(2)
    r, indices = make_correlations(rng, 12), np.array([0, 4, 11])
    z = rng.multivariate_normal(8 * r[4], r)
    actual = compute_leave_one_out_chi_square(z, r[indices], indices, 1, 0)
    for row, others in zip(actual, [[4, 11], [0, 11], [0, 4], indices], strict=True):
        weights = np.linalg.solve(r[np.ix_(others, others)], r[others])
        information = 1 - (weights * r[others]).sum(axis=0)
        expected = (z - z[others] @ weights) ** 2 / (information + 0.01)
        np.testing.assert_allclose(row, expected, rtol=0.05, atol=0.3)


def test_prior_follows_effect_sizes_and_background():
    residual = np.random.default_rng(3).standard_normal(5000)
    weak = estimate_prior(np.full(20, 5.0), residual, np.zeros(5000), 10**7)
    strong = estimate_prior(np.full(40, 40.0), 1.4 * residual, np.zeros(5000), 10**7)
    assert weak.weights[0] > 0.7 > 0.1 > strong.weights[0]
    assert strong.causal_odds == pytest.approx(2 * weak.causal_odds, rel=0.02)
    assert weak.residual_variance < 1.02 < 1.15 < strong.residual_variance


def test_gibbs_finds_two_causal_variants_behind_their_tag():
    rng = np.random.default_rng(4)
    dosages = rng.binomial(2, 0.15, (60, 5000))
    dosages[30] = np.minimum(dosages[10] + dosages[50], 2)
    dosages[30, :600] = rng.permutation(dosages[30, :600])
    genotypes = standardise(dosages)
    z = genotypes @ (11 * (genotypes[10] + genotypes[50]) + rng.standard_normal(5000))
    ld = GenotypeLD(genotypes)
    assert np.abs(z).argmax() == 30
    fit = gibbs(z.astype(float), ld, 1000 * np.arange(60), in_sample=True)
    assert sorted(signal.posterior.argmax() for signal in fit.signals) == [10, 50]
    assert fit.pip[30] < 0.1 < susie(z.astype(float), ld, max_effects=1).pip[30]
    np.testing.assert_array_equal(
        fit.pip, gibbs(z.astype(float), ld, 1000 * np.arange(60), in_sample=True).pip
    )


def test_gibbs_finds_more_than_ten_signals():
    rng = np.random.default_rng(5)
    genotypes = standardise(rng.binomial(2, 0.3, (200, 5000)))
    z = genotypes @ (12 * genotypes[::8].sum(axis=0) + rng.standard_normal(5000))
    fit = gibbs(z.astype(float), GenotypeLD(genotypes), 2000 * np.arange(200), in_sample=True)
    assert sorted(signal.posterior.argmax() for signal in fit.signals) == list(range(0, 200, 8))


def test_likelihood_excludes_variant_that_makes_ld_indefinite():
    r = np.array([[1, 0.99, 0.3], [0.99, 1, -0.3], [0.3, -0.3, 1]])
    z, distances = np.array([20, 19, 12]), 10**6 * (1 - np.eye(3))
    likelihood = BlockLikelihood(z, r, distances, 1, 1 / 500, np.full(3, 0.3))
    prior = estimate_prior(z[:1], np.zeros(3), np.zeros(3), 1000)
    log_bf = prior.compute_log_bf(*likelihood.compute_statistics(np.array([[0, 3], [0, 1]])))
    assert log_bf[0, 2] > 0 > -12 > log_bf[1, 2]


def test_max_abs_r_is_reached_by_nested_alleles():
    haplotypes = np.arange(1000) < np.array([[20], [300]])
    assert compute_max_abs_r(np.array([0.02, 0.98]), 0.3) == pytest.approx(
        np.corrcoef(haplotypes)[0, 1]
    )


@pytest.mark.parametrize(
    ("distance", "panel_r", "expected_r"), [(1, 0, -0.055), (500_000, 0, 0), (1, 0.4, 0.4)]
)
def test_refine_close_ld_changes_only_close_separate_alleles(distance, panel_r, expected_r):
    off_diagonal = 1 - np.eye(2)
    refined, _ = refine_close_ld(
        np.eye(2) + panel_r * off_diagonal, distance * off_diagonal, np.array([0.1, 0.03]), 1 / 500
    )
    assert refined[0, 1] == pytest.approx(expected_r, abs=0.005)
