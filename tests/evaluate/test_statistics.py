from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from benchmarks.evaluate_calibration import (
    simulate_null_gene_tests,
    simulate_regressions,
    summarise_estimates,
)
from benchmarks.support.polygenic import Genome
from locusmith.methods.heritability import ldsc
from locusmith.methods.heritability.ld_scores import compute_ld_scores
from locusmith.methods.heritability.meta_analysis import (
    find_maximum_independent_set,
    pool_random_effects,
)
from locusmith.methods.ld import standardise
from locusmith.methods.metrics.classification import (
    assign_balanced_folds,
    compute_confusion,
    compute_reclassification,
    compute_wilson_interval,
)
from locusmith.methods.metrics.connected_components import label_connected_components
from locusmith.methods.metrics.enrichment import (
    compute_closest_gene_enrichment,
    compute_poisson_binomial_tail,
    run_fisher_test,
)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def simulated_regressions():
    return simulate_regressions(Genome(200, 12), 100, np.random.default_rng(1))


def test_ld_scores_match_dense_matrix(rng):
    dosages = rng.binomial(2, 0.3, (900, 40))
    positions = np.sort(rng.integers(0, 2000, 900))
    annotations = rng.random((900, 3)).astype(np.float32)
    targets = np.flatnonzero(rng.random(900) < 0.8)
    r2 = np.corrcoef(dosages) ** 2
    in_window = np.abs(positions[:, None] - positions) <= 150
    expected = ((r2 - (1 - r2) / 38) * in_window @ annotations)[targets]
    actual = compute_ld_scores(
        lambda block: standardise(dosages[block]), positions, annotations, targets, 150
    )
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_ld_score_regression_recovers_parameters_within_standard_errors(simulated_regressions):
    summary = summarise_estimates(simulated_regressions[0])
    assert ((summary["mean"] - summary["truth"]).abs() < 0.4 * summary["sd"]).all(), summary
    assert (summary["mean_se"] / summary["sd"]).between(0.75, 1.3).all(), summary
    assert (summary["coverage"] >= 0.88).all(), summary
    assert (summary["truth"] > 2 * summary["mean_se"]).all(), (
        "standard errors are too large to detect bias"
    )


def test_hypothesis_tests_control_type_1_error(simulated_regressions, rng):
    p_values = simulated_regressions[1] | simulate_null_gene_tests(120, rng)
    # Signals that share their closest gene break the normal approximation, but not the exact test.
    assert np.mean(p_values.pop("closest gene, by the paper's z") < 0.05) > 0.1
    for name, values in p_values.items():
        assert np.sum(values < 0.05) <= stats.binom.ppf(0.995, len(values), 0.05), name
        assert 0.25 <= np.mean(values < 0.5) <= 0.75, name


def test_heritability_ignores_missing_variants_and_redundant_annotations(rng):
    scores, n = rng.gamma(2, 10, (2000, 3)), np.full(2000, 1e4)
    z = rng.standard_normal(2000) * np.sqrt(1 + 0.02 * scores.sum(axis=1))
    edges, weights = np.arange(0, 2001, 100), scores[:, 0]
    odd_variant_fit = ldsc.fit_heritability(
        z[1::2], n[1::2], ldsc.Regressors(scores[1::2], weights[1::2], edges // 2)
    )
    z[::2] = np.nan
    redundant_scores = np.column_stack(
        [scores[:, :2], scores[:, 0] - scores[:, 1], 0 * n, scores[:, 2]]
    )
    padded_fit = ldsc.fit_heritability(z, n, ldsc.Regressors(redundant_scores, weights, edges))
    np.testing.assert_allclose(padded_fit.tau[:, -1], odd_variant_fit.tau[:, -1], rtol=1e-5)


def test_genetic_covariance_handles_unequal_sample_sizes(rng):
    scores, n = rng.gamma(2, 10, (400, 1)), np.repeat([[1e4], [9e4]], 400, axis=1)
    regressors = ldsc.Regressors(scores, scores[:, 0], np.arange(0, 401, 40))
    z = np.sqrt(1 + n * 2e-6 * scores.T)
    fits = tuple(ldsc.fit_heritability(*study, regressors) for study in zip(z, n, strict=True))
    z[1] = (0.1 + 3e4 * 1e-6 * scores[:, 0]) / z[0]
    covariance = ldsc.fit_genetic_covariance(z, n, fits, regressors)
    np.testing.assert_allclose(covariance.intercept, 0.1)
    np.testing.assert_allclose(ldsc.compute_genetic_correlation(covariance, *fits), 0.5)


def test_jackknife_standard_error_of_mean_equals_sem(rng):
    values = rng.standard_normal(30)
    estimate = np.append(values.mean(), (values.sum() - values) / 29)
    assert ldsc.compute_jackknife_se(estimate) == pytest.approx(stats.sem(values))


def test_fisher_test_matches_r():
    # fisher.test(matrix(c(12, 5, 30, 200), 2))
    prioritised, is_member = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [12, 30, 5, 200], axis=1) == 1
    test = run_fisher_test(prioritised, is_member)
    assert (test.both, test.prioritised_only, test.known_only, test.neither) == (12, 30, 5, 200)
    actual = [test.odds_ratio, test.low, test.high, test.p_value]
    assert actual == pytest.approx([15.693, 4.7457, 61.083, 4.4363e-07], rel=2e-3)


def test_tail_probability_matches_enumeration_and_binomial():
    probabilities = np.array([0.5, 0.1, 0.1, 1, 0.25, 0.8])
    outcomes = np.array(list(product([0, 1], repeat=6)))
    weight = np.where(outcomes, probabilities, 1 - probabilities).prod(axis=1)
    for count in range(8):
        assert compute_poisson_binomial_tail(count, probabilities) == pytest.approx(
            weight[outcomes.sum(axis=1) >= count].sum()
        )
    far_tail = compute_poisson_binomial_tail(500, np.full(1000, 0.1))
    assert np.log(far_tail) == pytest.approx(stats.binom.logsf(499, 1000, 0.1))


def test_closest_gene_standard_error_accounts_for_repeated_signals(rng):
    hit, chance = (rng.random(400) < 0.4).astype(float), np.full(400, 0.1)
    single_result = compute_closest_gene_enrichment(hit, chance, np.arange(400), rng)
    assert single_result.se == pytest.approx(stats.sem(hit) / 0.1, rel=0.1)
    repeated_result = compute_closest_gene_enrichment(
        *(np.repeat(array, 4) for array in (hit, chance, np.arange(400))), rng
    )
    assert repeated_result.se == pytest.approx(single_result.se, rel=0.15)
    assert repeated_result.p_value == single_result.p_value
    assert repeated_result.z == pytest.approx(2 * single_result.z)
    assert np.isnan(compute_closest_gene_enrichment(0 * hit, chance, np.arange(400), rng).se)


def test_confusion_and_reclassification_match_manual_counts():
    label = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0]) == 1
    old, new = np.array([[0, 0, 1, 1, 1, 1, 0, 0, 0], [1, 1, 1, 0, 0, 0, 0, 0, 0]])
    counts = compute_confusion(label, old == 1)
    assert (counts.tp, counts.fp, counts.tn, counts.fn, counts.specificity) == (2, 2, 3, 2, 0.6)
    improvement = compute_reclassification(label, old, new, np.arange(9))
    assert (improvement.positives, improvement.negatives, improvement.nri) == pytest.approx(
        (0.25, 0.4, 0.65)
    )


def test_wilson_interval_matches_scipy():
    expected = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert compute_wilson_interval(np.array(7), np.array(20)) == pytest.approx(tuple(expected))


def test_fold_assignment_balances_positives():
    positives = np.array([9, 1, 5, 4, 3, 2, 6])
    assert np.bincount(assign_balanced_folds(positives, 3), positives).tolist() == [11, 10, 9]


def test_connected_components_include_transitive_links():
    clusters = label_connected_components(np.array([0, 1, 1, 2, 3]), np.array([0, 0, 1, 1, 2]))
    assert clusters[0] == clusters[1] == clusters[2] != clusters[3]


def test_independent_set_is_maximum_and_prefers_high_priority(rng):
    for _ in range(5):
        links = np.triu(rng.random((9, 9)) < 0.3, 1)
        sets = (s for size in range(9, 0, -1) for s in combinations(range(9), size))
        largest = next(s for s in sets if not links[np.ix_(s, s)].any())
        selected = find_maximum_independent_set(links | links.T, rng.random(9))
        assert selected.sum() == len(largest)
        assert not links[np.ix_(selected, selected)].any()
    assert find_maximum_independent_set(np.ones((3, 3), bool), np.array([1, 5, 2])).tolist() == [
        0,
        1,
        0,
    ]


def test_random_effects_standard_error_grows_with_heterogeneity():
    assert pool_random_effects(np.ones(4), np.full(4, 2.0)) == pytest.approx((1, 1))
    estimates = np.array([0.0, 4, 8, 12])
    assert pool_random_effects(estimates, np.ones(4)) == pytest.approx((6, stats.sem(estimates)))
