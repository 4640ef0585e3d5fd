"""The Polygenic Priority Score (Weeks et al. 2023): ridge GLS of gene z on gene features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Bools, Floats, Ints
from locusmith.methods.features import Features, standardise_dense
from locusmith.methods.numerics.gls import (
    FoldRegressions,
    Whitening,
    compute_diagonal_shift,
    compute_inverse_cholesky,
)
from locusmith.methods.numerics.lanczos import Lanczos, Solutions
from locusmith.methods.pvalues import abs_z_from_neg_log10_p

# Independent error variance of each gene. With the paper's 0.05, the model overfits small
# differences between overlapping genes and predicts less well.
_NUGGET_VARIANCE = 1.0
_PENALTIES = np.logspace(1, 10, 37)
_V02_PENALTIES = np.logspace(-2, 10, 25)
_TOLERANCE = 1e-3  # relative error of the coefficients
_NEIGHBOUR_TOLERANCE = 0.05  # sufficient to rank the next smaller penalty
_MAX_STEPS = 400
_STEPS_PER_CHECK = 2


@dataclass(frozen=True)
class Chromosome:
    """The tested genes of one chromosome."""

    genes: Ints  # (g,), column indices in the feature matrix
    correlations: Floats | None  # (g, g), between gene statistics; None if independent
    usable: Bools  # (g,), mask of the genes used in fitting


@dataclass(frozen=True)
class PopsModel:
    """Fitted PoPS coefficients. Arrays have shape (folds, features)."""

    coefficients: Floats
    selected: Bools
    marginal_z: Floats
    penalty: float
    converged: bool = True
    held_out_r: float | None = None  # of score with z, both whitened and covariate-adjusted


def fit_folds(
    features: Features,
    z: Floats,
    covariates: Floats,
    chromosomes: Sequence[Chromosome],
    fold_mask: Bools,
    *,
    controls: Bools,
    p_cutoff: float,
    penalty: float | None,
) -> PopsModel:
    """Fit PoPS once per fold, using only the gene z-scores of that fold's training chromosomes.

    Each fold minimises |W (z - X'b - C'a)|^2 + penalty |b|^2 over its selected features X, where
    C are the covariates and W whitens the errors.

    Args:
        features: (features, genes) matrix.
        z: (genes,) gene z-scores, read at usable genes only.
        covariates: (q, genes), read at usable genes only.
        chromosomes: The tested genes and their correlations.
        fold_mask: (folds, chromosomes) mask of each fold's training chromosomes.
        controls: (features,) mask of features to treat as covariates.
        p_cutoff: Features with a smaller marginal p-value are selected.
        penalty: Ridge penalty. If None, all folds use the one with the minimum held-out error.
    """
    whitening = _build_whitening(chromosomes, len(z), _NUGGET_VARIANCE)
    design = _build_design(whitening, np.vstack([covariates, features.take(controls).dense()]))
    folds = FoldRegressions(whitening, design, fold_mask)
    whitened = whitening.apply(z[None])
    residuals = folds.compute_residuals(whitened)
    marginal_z = folds.compute_marginal_z(features, residuals)
    selected = _is_significant(marginal_z, p_cutoff) & ~controls
    selected_in_any = selected.sum(axis=0) > 0
    features, fold_selected = features.take(selected_in_any), selected[:, selected_in_any]

    def compute_gradient(whitened: Floats) -> Floats:
        return features.project(whitening.apply_transpose(whitened)) * fold_selected

    pooled = FoldRegressions(whitening, design, np.ones((1, len(chromosomes)), bool))
    target = pooled.compute_residuals(whitened)[0]
    penalties = _PENALTIES if penalty is None else np.array([penalty])
    krylov = Lanczos(compute_gradient(residuals), _MAX_STEPS)
    fitted: list[Floats] = []  # each basis vector's prediction at its fold's held-out genes
    checkpoints: list[Solutions] = []
    converged = False
    while not converged and krylov.n_steps < _MAX_STEPS:
        for _ in range(_STEPS_PER_CHECK):
            predicted = whitening.apply(features.combine(krylov.direction))
            fitted.append(np.sum(predicted, axis=0, where=~folds.training))
            krylov.add_step(compute_gradient(folds.compute_residuals(predicted)))
        checkpoints.append(krylov.solve(penalties))
        directions = np.array(fitted)
        held_out = np.zeros((len(penalties), len(target)), np.float32)
        for weights, training in zip(checkpoints[-1].weights, folds.training, strict=True):
            held_out[:, ~training] = weights @ directions[:, ~training]
        held_out = pooled.compute_residuals(held_out)
        best = int(np.sum(held_out * (held_out - 2 * target), axis=1, dtype=np.float64).argmin())
        errors = checkpoints[-1].errors.max(axis=0)
        converged = errors[best] < _TOLERANCE and errors[max(best - 1, 0)] < _NEIGHBOUR_TOLERANCE
    coefficients = np.zeros(selected.shape, np.float32)
    for fold in range(len(fold_mask)):
        # Each fold uses its first converged step, so that other folds' z cannot affect it.
        solution = next(
            (c for c in checkpoints if c.errors[fold, best] < _TOLERANCE), checkpoints[-1]
        )
        coefficients[fold, selected_in_any] = krylov.expand_solution(
            fold, solution.weights[fold, best]
        )
    scale = np.linalg.norm(held_out[best]) * np.linalg.norm(target)
    r = float(held_out[best] @ target / scale) if scale else 0.0
    return PopsModel(coefficients, selected, marginal_z, float(penalties[best]), bool(converged), r)


def fit_as_v02(
    features: Features,
    z: Floats,
    covariates: Floats,
    chromosomes: Sequence[Chromosome],
    *,
    controls: Bools,
    p_cutoff: float,
    penalty: float | None,
) -> PopsModel:
    """Fit PoPS once on all chromosomes, as pops.py 0.2 does. See `fit_folds` for the arguments.

    The covariates are regressed out of `z` but not out of the features, `controls` are always
    selected, and the penalty is chosen by leave-one-out cross-validation on whitened rows.
    """
    from sklearn.linear_model import RidgeCV

    variance = np.var(z[np.concatenate([chromosome.genes for chromosome in chromosomes])])
    whitening = _build_whitening(chromosomes, len(z), 0.05 + 0.9 * max(float(variance) - 1, 0))
    all_chromosomes = np.ones((1, len(chromosomes)), bool)
    adjusted = FoldRegressions(whitening, _build_design(whitening, covariates), all_chromosomes)
    residuals = adjusted.compute_residuals(whitening.apply(z[None]))
    centred = FoldRegressions(whitening, np.ones((1, len(z))), all_chromosomes)
    marginal_z = centred.compute_marginal_z(features, residuals)
    selected = _is_significant(marginal_z, p_cutoff) | (controls & (marginal_z != 0))
    coefficients = np.zeros(selected.shape, np.float32)
    if not selected.any():
        return PopsModel(coefficients, selected, marginal_z, penalty or float(_V02_PENALTIES[-1]))
    whitened = centred.compute_residuals(whitening.apply(features.take(selected[0]).dense()))
    ridge = RidgeCV(_V02_PENALTIES if penalty is None else [penalty], fit_intercept=False)
    ridge.fit(whitened.T.astype(np.float64), residuals[0].astype(np.float64))
    coefficients[selected] = ridge.coef_
    return PopsModel(coefficients, selected, marginal_z, float(ridge.alpha_))


def _build_whitening(
    chromosomes: Sequence[Chromosome], n_genes: int, nugget_variance: float
) -> Whitening:
    """Build W, shifting away the negative eigenvalues that distance truncation introduces."""
    added = nugget_variance + compute_diagonal_shift(
        c.correlations for c in chromosomes if c.correlations is not None
    )
    factors = [
        None
        if c.correlations is None
        else compute_inverse_cholesky(c.correlations[c.usable][:, c.usable], added)
        for c in chromosomes
    ]
    return Whitening(n_genes, [c.genes[c.usable] for c in chromosomes], factors)


def _build_design(whitening: Whitening, covariates: Floats) -> Floats:
    """Stack an intercept and `covariates`, standardised over the fitted genes."""
    genes = np.concatenate(whitening.tested)
    design = np.ones((1 + len(covariates), whitening.n_genes))
    design[1:, genes] = standardise_dense(covariates[:, genes].astype(np.float64))
    return design


def _is_significant(z: Floats, p_cutoff: float) -> Bools:
    return np.abs(z) > abs_z_from_neg_log10_p(-np.log10(p_cutoff))
