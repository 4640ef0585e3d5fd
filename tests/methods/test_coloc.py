"""Colocalisation by matrix products, compared with direct enumeration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from locusmith.methods.coloc import (
    compute_wald_ratio,
    convert_clpp_to_h4,
    hypotheses,
    merge_duplicate_keys,
    overlap,
    rescale_h4_prior,
)

PRIORS = {"p1": 1e-4, "p2": 2e-4, "p12": 1e-5}


def enumerate_hypotheses(a, b, p1, p2, p12):
    in_both = np.isfinite(a) & np.isfinite(b)
    if not in_both.any():
        return np.array([1.0, 0, 0, 0, 0])
    a, b = a[in_both], b[in_both]
    pairs = a[:, None] + b
    distinct_pairs = pairs[~np.eye(len(a), dtype=bool)]
    sums = [0, logsumexp(a), logsumexp(b), logsumexp([-np.inf, *distinct_pairs]), logsumexp(a + b)]
    return softmax(np.array(sums) + np.log([1, p1, p2, p1 * p2, p12]))


def compute_hypotheses(left, right, **priors):
    sums = overlap(left, right, logsumexp(left, axis=1), logsumexp(right, axis=1))
    return hypotheses(sums.log_a, sums.log_b, sums.log_c, **priors), sums


@given(st.integers(0, 10**6), st.sampled_from([3, 30, 3000]), st.sampled_from([0, 0.3, 0.9]))
def test_overlap_matches_enumeration_at_any_strength_and_coverage(seed, scale, missing_fraction):
    rng = np.random.default_rng(seed)
    log_bf = scale * rng.random((7, 12)) ** 4 - 1
    log_bf[:, 1:][rng.random((7, 11)) < missing_fraction] = -np.inf
    log_bf = rng.permuted(log_bf, axis=1)
    left, right = log_bf[:3], log_bf[3:]
    posteriors, sums = compute_hypotheses(left, right, **PRIORS)
    for i, j in np.ndindex(3, 4):
        expected = enumerate_hypotheses(left[i], right[j], **PRIORS)
        np.testing.assert_allclose(posteriors[:, i, j], expected, atol=1e-9)
        shared = np.isfinite(left[i] + right[j])
        assert sums.n_shared[i, j] == shared.sum()
        assert sums.left_mass[i, j] == pytest.approx(softmax(left[i])[shared].sum())
        assert sums.clpp[i, j] == pytest.approx(softmax(left[i]) @ softmax(right[j]))


def test_h4_conversions_match_full_computation():
    left, right = np.array([[40.0, 38, 30]]), np.array([[50.0, 51, 59]])
    posteriors, sums = compute_hypotheses(left, right, **PRIORS)
    assert 0.05 < posteriors[4].item() < 0.95
    assert convert_clpp_to_h4(sums.clpp, **PRIORS) == pytest.approx(posteriors[4])
    low_prior_posteriors, _ = compute_hypotheses(left, right, **PRIORS | {"p12": 1e-6})
    assert rescale_h4_prior(posteriors[4], 0.1) == pytest.approx(low_prior_posteriors[4])


def test_wald_ratio_se_matches_simulated_sd():
    rng = np.random.default_rng(0)
    draws = rng.normal(0.2, 0.02, 10**5) / rng.normal(-0.5, 0.02, 10**5)
    ratio, se = compute_wald_ratio(*np.array([0.2, 0.02, -0.5, 0.02]))
    assert ratio == pytest.approx(-0.4)
    assert se == pytest.approx(draws.std(), rel=0.02)


def test_merge_duplicate_keys_sums_bayes_factors():
    indices, log_bf = merge_duplicate_keys(np.array([5, 2, 5]), np.log([1.0, 7, 3]))
    assert indices.tolist() == [1, 2]
    np.testing.assert_allclose(np.exp(log_bf), [7, 4])
