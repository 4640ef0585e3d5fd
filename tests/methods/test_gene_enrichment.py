"""The competitive tests, against explicit matrix algebra and on simulated null outcomes."""

import numpy as np
import pytest
from scipy import sparse
from scipy.signal import lfilter

from locusmith.methods.features import Features
from locusmith.methods.gene_enrichment import (
    ChromosomeGenes,
    compute_feature_tests,
    fit_count_null,
    fit_z_null,
)


def make_features(*blocks):
    blocks = [block.astype(np.float32) for block in blocks]
    return Features(blocks, np.ones(sum(block.shape[0] for block in blocks), np.float32))


def fit_correlated_z(rng, gene_count, covariates, untested_count=0):
    """Return the null model of z that has correlation 0.7 between adjacent genes, and that z."""
    z = lfilter([1], [1, -0.7], rng.standard_normal(gene_count)) + covariates[0]
    parts = np.array_split(np.arange(untested_count, gene_count), 10)
    return fit_z_null(z, covariates, [ChromosomeGenes(part, 1e5 * part, None) for part in parts]), z


def test_estimates_equal_least_squares_with_sandwich_errors():
    rng = np.random.default_rng(0)
    covariates, values = rng.standard_normal((2, 400)), rng.random((6, 400)) < 0.1
    model, z = fit_correlated_z(rng, 400, covariates, untested_count=20)
    features = make_features(values[:3], sparse.csr_array(values[3:]), covariates[:1])
    marginal, conditional, best_index = compute_feature_tests(model, features)
    covariance = model.covariance.toarray()[20:, 20:]
    for tests, given in [(marginal, []), (conditional, [best_index])]:
        for index in set(range(6)) - set(given):
            design = np.vstack([values[[index, *given]], covariates, np.ones(400)])[:, 20:]
            weights = np.linalg.pinv(design.T)[0]
            assert tests.beta[index] == pytest.approx(weights @ z[20:], abs=1e-4)
            assert tests.se[index] == pytest.approx(np.sqrt(weights @ covariance @ weights), 1e-3)
    assert np.isnan([marginal.neg_log10_p[-1], conditional.neg_log10_p[best_index]]).all()


def test_sets_of_adjacent_genes_are_calibrated_without_known_correlations():
    rng = np.random.default_rng(1)
    model, _ = fit_correlated_z(rng, 10_000, rng.standard_normal((1, 10_000)))
    members = (rng.integers(0, 9990, (4000, 3, 1)) + np.arange(10)).ravel()
    sets = sparse.csr_array(
        (np.ones(len(members)), (np.arange(4000).repeat(30), members)), (4000, 10_000)
    )
    tests, _, _ = compute_feature_tests(model, make_features(sets.sign()))
    assert np.mean(10**-tests.neg_log10_p < 0.05) == pytest.approx(0.05, abs=0.015)


def test_count_test_adjusts_for_gene_length_and_for_skew():
    rng = np.random.default_rng(2)
    log_length = rng.standard_normal(10_000)
    counts = rng.poisson(0.005 * np.exp(log_length)).astype(float)
    model = fit_count_null(counts, log_length[None], np.arange(10_000))
    long_genes, one_hit, many_hits = np.zeros((3, 10_000))
    long_genes[log_length > 1] = one_hit[:4] = one_hit[counts.argmax()] = many_hits[:50] = 1
    many_hits[np.flatnonzero(counts)[:15]] = 1
    features = make_features(np.array([long_genes, one_hit, many_hits]))
    tests, _, best_index = compute_feature_tests(model, features)
    assert tests.neg_log10_p[0] < 1.5
    assert tests.neg_log10_p[1] < 3
    assert tests.neg_log10_p[2] > 7
    assert best_index == 2
