"""The PoPS fit, compared with a reference implementation that refits each fold."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag, toeplitz
from scipy.stats import kstest, norm

from locusmith.methods.features import (
    Features,
    standardise_dense,
    standardise_sparse,
)
from locusmith.methods.pops import Chromosome, fit_as_v02, fit_folds

N_CHROMOSOMES, GENES_PER_CHROMOSOME = 4, 90
N_GENES = N_CHROMOSOMES * GENES_PER_CHROMOSOME
LOCO = ~np.eye(N_CHROMOSOMES, dtype=bool)
# Truncated at a distance, as in MAGMA, so that it has negative eigenvalues.
CORRELATIONS = toeplitz(np.r_[1, 0.8, 0.6, np.zeros(GENES_PER_CHROMOSOME - 3)]).astype(np.float32)


def make_dense_features(values):
    block = standardise_dense(values).astype(np.float32)
    return Features([block], np.zeros(len(block), np.float32))


def make_inputs(n_dense=60, n_sparse=90, effect=0.3, seed=0):
    rng = np.random.default_rng(seed)
    members = sparse.csr_array(rng.random((n_sparse, N_GENES)) < 0.08, dtype=float)
    features = Features.join(
        [make_dense_features(rng.standard_normal((n_dense, N_GENES))), standardise_sparse(members)]
    )
    covariates = rng.standard_normal((3, N_GENES))
    z = effect * features.dense()[::15].sum(axis=0) + covariates[0] + rng.standard_normal(N_GENES)
    usable = rng.random((N_CHROMOSOMES, GENES_PER_CHROMOSOME)) > 0.1
    genes = np.arange(N_GENES).reshape(N_CHROMOSOMES, GENES_PER_CHROMOSOME)
    chromosomes = [Chromosome(g, CORRELATIONS, u) for g, u in zip(genes, usable, strict=True)]
    return features, z, covariates, chromosomes


def fit_loco(features, z, covariates, chromosomes, controls=(), p_cutoff=0.05, penalty=None):
    controls = np.isin(np.arange(len(features)), controls)
    options = {"controls": controls, "p_cutoff": p_cutoff, "penalty": penalty}
    return fit_folds(features, z, covariates, chromosomes, LOCO, **options)


def build_reference_whitening(chromosomes, nugget_variance=1):
    genes = np.concatenate([c.genes[c.usable] for c in chromosomes])
    added = nugget_variance - np.linalg.eigvalsh(CORRELATIONS.astype(float))[0]
    errors = block_diag(*(c.correlations[c.usable][:, c.usable] for c in chromosomes))
    return genes, np.linalg.inv(np.linalg.cholesky(errors + added * np.eye(len(genes))))


def fit_reference_fold(features, z, covariates, chromosomes, held_out, controls, p_cutoff, penalty):
    """Return marginal z and coefficients from a joint model with unpenalised covariates."""
    genes, whiten = build_reference_whitening(chromosomes[:held_out] + chromosomes[held_out + 1 :])
    values = features.dense().astype(float)
    x, y = whiten @ values[:, genes].T, whiten @ z[genes]
    fixed = whiten @ np.vstack([np.ones(N_GENES), covariates, values[controls]])[:, genes].T
    marginal = np.zeros(len(features))
    for feature in sorted(set(range(len(features))) - set(controls)):
        design = np.column_stack([x[:, feature], fixed])
        effects, (squares,), *_ = np.linalg.lstsq(design, y)
        variance = squares / len(y) * np.linalg.inv(design.T @ design)[0, 0]
        marginal[feature] = effects[0] / variance**0.5
    selected = 2 * norm.sf(np.abs(marginal)) < p_cutoff
    design = np.column_stack([x[:, selected], fixed])
    ridge = np.diag(np.r_[np.full(selected.sum(), penalty), np.zeros(fixed.shape[1])])
    coefficients = np.zeros(len(features))
    joint = np.linalg.solve(design.T @ design + ridge, design.T @ y)
    coefficients[selected] = joint[: selected.sum()]
    return marginal, coefficients


@pytest.mark.parametrize(
    ("n_dense", "p_cutoff", "penalty"), [(60, 0.05, 100), (60, 0.5, 1), (400, 1, 30)]
)
def test_fit_folds_matches_reference_fit(n_dense, p_cutoff, penalty):
    inputs, controls = make_inputs(n_dense), [15, n_dense + 1]
    model = fit_loco(*inputs, controls, p_cutoff, penalty)
    assert model.converged
    for fold in range(N_CHROMOSOMES):
        marginal, coefficients = fit_reference_fold(*inputs, fold, controls, p_cutoff, penalty)
        np.testing.assert_allclose(model.marginal_z[fold], marginal, atol=1e-3)
        np.testing.assert_array_equal(model.selected[fold], coefficients != 0)
        error = np.linalg.norm(model.coefficients[fold] - coefficients)
        assert error < 2e-3 * np.linalg.norm(coefficients)


def test_fit_as_v02_matches_ridge_on_residualised_z():
    features, z, covariates, chromosomes = inputs = make_inputs()
    controls = np.zeros(len(features), bool)
    model = fit_as_v02(*inputs, controls=controls, p_cutoff=0.05, penalty=30)
    genes, whiten = build_reference_whitening(chromosomes, 0.05 + 0.9 * (z.var() - 1))

    def residualise(values, design):
        values, design = whiten @ values[..., genes].T, whiten @ design[:, genes].T
        return values - design @ np.linalg.lstsq(design, values)[0]

    ones = np.ones((1, N_GENES))
    x, y = (
        residualise(features.dense()[model.selected[0]], ones),
        residualise(z, np.vstack([ones, covariates])),
    )
    expected = np.linalg.solve(x.T @ x + 30 * np.eye(x.shape[1]), x.T @ y)
    assert len(expected) >= 5
    np.testing.assert_allclose(model.coefficients[model.selected], expected, atol=1e-4)


def test_fit_folds_ignores_held_out_chromosome_z():
    features, z, covariates, chromosomes = make_inputs()
    permuted_z = z.copy()
    permuted_z[chromosomes[1].genes] = np.random.default_rng(1).permutation(z[chromosomes[1].genes])
    before, after = (
        fit_loco(features, y, covariates, chromosomes, penalty=50) for y in (z, permuted_z)
    )
    max_change = np.abs(before.coefficients - after.coefficients).max(axis=1)
    assert max_change[1] < 1e-6
    assert (max_change[[0, 2, 3]] > 0.01).all()


def test_fit_folds_selects_penalty_with_minimum_held_out_error():
    features, z, covariates, chromosomes = inputs = make_inputs(effect=0.1)
    genes, whiten = build_reference_whitening(chromosomes)
    fixed = whiten @ np.vstack([np.ones(N_GENES), covariates])[:, genes].T

    def compute_error(penalty):
        scores = features.combine(fit_loco(*inputs, penalty=penalty).coefficients)
        residual = z - scores[np.arange(N_GENES) // GENES_PER_CHROMOSOME, np.arange(N_GENES)]
        return np.linalg.lstsq(fixed, whiten @ residual[genes])[1].item()

    best_penalty = fit_loco(*inputs).penalty
    assert compute_error(best_penalty) < min(
        compute_error(best_penalty * 10**step) for step in (-1, -0.25, 0.25, 1)
    )


def test_fit_folds_returns_normal_marginal_z_under_null():
    features, z, covariates, chromosomes = make_inputs(1500, 1, effect=0)
    model = fit_loco(features, z, covariates, [replace(c, correlations=None) for c in chromosomes])
    assert kstest(model.marginal_z[0], "norm").pvalue > 0.01
    assert abs(model.held_out_r) < 3 / N_GENES**0.5


def test_fit_folds_excludes_features_collinear_with_covariates():
    features, z, covariates, chromosomes = make_inputs()
    copies = make_dense_features(np.array([2 * covariates[0] + 1, np.ones(N_GENES)]))
    model = fit_loco(Features.join([copies, features]), z, covariates, chromosomes, p_cutoff=1)
    assert not model.selected[:, :2].any()
    assert model.selected[:, 2:].all()
