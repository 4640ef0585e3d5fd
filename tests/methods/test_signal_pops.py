import numpy as np
import pytest
from sklearn.linear_model import Ridge

from locusmith.methods import signal_pops
from locusmith.methods.features import Features
from locusmith.methods.signal_pops import HeldOutRidge, fit_signal_pops

RNG = np.random.default_rng(0)
VALUES = RNG.standard_normal((30, 4000)).astype(np.float32)
CHROM_INDICES = np.arange(4000) // 400
TRAINING_MASK = RNG.random(4000) < 0.9
PRIOR = RNG.standard_normal(4000)


def make_ridge():
    features = Features([VALUES], np.zeros(len(VALUES), np.float32))
    return HeldOutRidge(features, CHROM_INDICES, TRAINING_MASK)


def simulate_target(log_odds, signal_count):
    noisy_log_odds = log_odds + np.random.default_rng(1).gumbel(size=len(log_odds))
    return (noisy_log_odds >= np.sort(noisy_log_odds)[-signal_count]).astype(float)


@pytest.mark.parametrize("max_direct_count", [0, 1024], ids=["iterative", "direct"])
def test_held_out_ridge_matches_scikit_learn(max_direct_count, monkeypatch):
    monkeypatch.setattr(signal_pops, "_MAX_DIRECT_FEATURE_COUNT", max_direct_count)
    ridge, target = make_ridge(), simulate_target(VALUES[0], 100)
    predictions = ridge.predict_held_out(ridge.fit_coefficients(target))
    for chrom_index in (0, 7):
        is_scored = chrom_index == CHROM_INDICES
        mask = TRAINING_MASK & ~is_scored
        reference = Ridge(45 * len(VALUES), fit_intercept=False)
        reference.fit(VALUES.T[mask], target[mask] - target[mask].mean())
        expected = reference.predict(VALUES.T[is_scored])
        np.testing.assert_allclose(predictions[is_scored], expected, atol=1e-4)


def test_fit_signal_pops_weights_each_score_by_its_reliability():
    informative = fit_signal_pops(make_ridge(), simulate_target(VALUES[0], 300), PRIOR)
    assert informative.trait_weight > 0.6
    assert informative.prior_weight < 0.15
    assert np.corrcoef(informative.scores, VALUES[0])[0, 1] > 0.85
    uninformative = fit_signal_pops(make_ridge(), simulate_target(PRIOR, 300), PRIOR)
    assert uninformative.trait_weight < 0.15
    assert uninformative.prior_weight > 0.6


def test_fit_signal_pops_scores_only_signal_by_prior_alone():
    target = np.eye(4000)[np.argmax(TRAINING_MASK)]
    fit = fit_signal_pops(make_ridge(), target, PRIOR)
    assert fit.prior_weight == pytest.approx(0.3, abs=0.1)
    np.testing.assert_allclose(fit.scores[:400], fit.prior_weight * PRIOR[:400])
