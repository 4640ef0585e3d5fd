"""SuSiE, compared with reference implementations."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp, softmax
from scipy.stats import linregress, norm

from locusmith.methods.single_effect import fit_single_effect
from locusmith.methods.susie import adjust_z, susie
from locusmith.simulate.association import simulate_z


def fit_reference_single_effect(z, noise=1.0):
    """Return the log Bayes factor, the posterior and the posterior mean."""

    def compute_log_bfs(variance):
        return norm.logpdf(z, scale=np.sqrt(noise + variance)) - norm.logpdf(z, scale=noise**0.5)

    def compute_loss(log_variance):
        return -logsumexp(compute_log_bfs(np.exp(log_variance)), b=1 / len(z))

    start = min(np.arange(-6, 9, 0.5), key=compute_loss)
    best = minimize_scalar(compute_loss, bounds=(start - 0.5, start + 0.5))
    variance = np.exp(best.x) * (best.fun < 0)
    posterior = softmax(compute_log_bfs(variance)) * (variance > 0)
    return max(-best.fun, 0), posterior, posterior * z * variance / (variance + noise)


@pytest.mark.parametrize("size", [4, 7, 45])
def test_fit_single_effect_maximises_likelihood(size):
    rng = np.random.default_rng(size)
    noise = rng.uniform(1, 2, 200)
    z = rng.normal(size=200) * np.sqrt(noise)
    z[:3] = size * np.array([1.3, 1.29, -1.28])
    log_bf, posterior, mean = fit_reference_single_effect(z, noise)
    effect = fit_single_effect(z, noise)
    assert effect.log_bf == pytest.approx(log_bf, abs=1e-4)
    np.testing.assert_allclose(effect.posterior, posterior, atol=2e-3)
    np.testing.assert_allclose(effect.mean, mean, atol=0.01, rtol=5e-3)


def test_susie_matches_reference_loop_on_full_matrix(simulator):
    effects = np.zeros(300)
    effects[[40, 150, 260]] = 14, -9, 7
    z = simulate_z(np.random.default_rng(0), simulator.cohort_ld, effects)
    r, (posteriors, means) = np.corrcoef(simulator.segment.cohort), np.zeros((2, 3, 300))
    for index in [0, 1, 2] * 12:
        residual = z - r @ (means.sum(axis=0) - means[index])
        _, posteriors[index], means[index] = fit_reference_single_effect(residual)
    fit = susie(z, simulator.cohort_ld, max_effects=3)
    np.testing.assert_allclose(fit.pip, 1 - (1 - posteriors).prod(axis=0), atol=2e-3)


def test_adjust_z_equals_correlation_times_root_n():
    x, noise = np.random.default_rng(0).standard_normal((2, 50))
    fit = linregress(x, x + noise)
    assert adjust_z(fit.slope / fit.stderr, 50) == pytest.approx(fit.rvalue * np.sqrt(49))
