"""LD score regression: stratified (Finucane et al. 2015) and cross-trait (Bulik-Sullivan 2015).

    E[z1 z2] = intercept + sqrt(n1 n2) sum_c tau_c l_c

An estimate is an array of shape (1 + blocks,): its value from all variants, then its value with
each block left out. An element-wise function of estimates is therefore also an estimate, and
`compute_jackknife_se` returns its standard error.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import stdtr

from locusmith.array_types import Floats, Ints

_REWEIGHTING_ITERATIONS = 2
_MIN_WEIGHTING_INTERCEPT = 0.5  # keeps the regression weights finite; heuristic


@dataclass(frozen=True)
class Regressors:
    """LD scores of the regression variants, in genome order."""

    scores: Floats  # (variants, annotations); the first annotation contains all variants
    weight_scores: Floats  # (variants,), LD scores over the regression variants only
    edges: Ints  # (blocks + 1,), boundaries of the jackknife blocks


@dataclass(frozen=True)
class LdscFit:
    """Regression coefficients with their leave-one-block-out values."""

    tau: Floats  # (1 + blocks, annotations), per-variant variance or covariance
    intercept: Floats  # (1 + blocks,)
    expected: Floats  # (variants,), E[z1 z2] from the first annotation only


def compute_jackknife_se(estimate: Floats) -> float:
    """Return the block jackknife standard error of `estimate` (1 + blocks,)."""
    return float(np.sqrt((len(estimate) - 2) * np.var(estimate[1:])))


def compute_p_value(estimate: Floats) -> float:
    """Return the one-sided t-test p-value for `estimate` (1 + blocks,) being positive."""
    return float(stdtr(len(estimate) - 2, -estimate[0] / compute_jackknife_se(estimate)))


def fit_heritability(z: Floats, n: Floats, regressors: Regressors) -> LdscFit:
    """Regress z^2 on LD scores. `z` and `n` are (variants,); variants with NaN are excluded."""
    return _fit_regression(z**2, n, regressors, None)


def fit_genetic_covariance(
    z: Floats, n: Floats, fits: tuple[LdscFit, LdscFit], regressors: Regressors
) -> LdscFit:
    """Regress z1 z2 on LD scores. `z` and `n` are (2, variants); `fits` are the heritabilities."""
    return _fit_regression(z[0] * z[1], np.sqrt(n[0] * n[1]), regressors, fits)


def compute_genetic_correlation(covariance: LdscFit, first: LdscFit, second: LdscFit) -> Floats:
    """Return rg (1 + blocks,), with NaN where heritability `first` or `second` is not positive."""
    variances = np.array([first.tau[:, 0], second.tau[:, 0]])
    return covariance.tau[:, 0] / np.sqrt(np.where(variances > 0, variances, np.nan).prod(axis=0))


def compute_normalised_tau(fit: LdscFit, sizes: Floats) -> Floats:
    """Divide the last annotation's tau by the mean per-variant heritability.

    `sizes` (annotations,) are the annotation sums over the variants that define heritability.
    Returns a (1 + blocks,) estimate, with NaN where the mean is not positive.
    """
    mean = fit.tau @ sizes / sizes[0]
    return fit.tau[:, -1] / np.where(mean > 0, mean, np.nan)


def _fit_regression(
    y: Floats, n: Floats, regressors: Regressors, trait_fits: tuple[LdscFit, LdscFit] | None
) -> LdscFit:
    is_valid = np.isfinite(y * n)
    y, n = np.where(is_valid, y, 0).astype(float), np.where(is_valid, n, 0).astype(float)
    scaled_scores = n * np.maximum(regressors.scores[:, 0], 1)
    # The weights correct for correlation between variants and for heteroscedasticity.
    ld_weights = is_valid / np.maximum(regressors.weight_scores, 1)

    def compute_weights(expected: Floats) -> Floats:
        if trait_fits is None:
            variance_product = expected**2
        else:
            variance_product = trait_fits[0].expected * trait_fits[1].expected
        return ld_weights / (variance_product + expected**2)

    def predict_response(intercept: float, slope: float) -> Floats:
        if trait_fits is None:
            intercept, slope = max(intercept, _MIN_WEIGHTING_INTERCEPT), max(slope, 0)
        return intercept + slope * scaled_scores

    null_intercept = float(trait_fits is None)
    initial_slope = np.sum(y - null_intercept * is_valid) / scaled_scores.sum()
    expected = predict_response(null_intercept, initial_slope)
    for _ in range(_REWEIGHTING_ITERATIONS):
        weights = compute_weights(expected)
        mean = weights @ scaled_scores / weights.sum()
        deviations = weights * (scaled_scores - mean)
        slope = float(deviations @ y / (deviations @ scaled_scores))
        expected = predict_response(float(weights @ y / weights.sum() - slope * mean), slope)
    coefficients = _solve_jackknife(y, n, compute_weights(expected), regressors)
    return LdscFit(coefficients[:, 1:], coefficients[:, 0], expected.astype(np.float32))


def _solve_jackknife(y: Floats, n: Floats, weights: Floats, regressors: Regressors) -> Floats:
    """Return (1 + blocks, 1 + annotations) weighted least squares coefficients, intercept first."""
    products = []
    for start, stop in pairwise(regressors.edges):
        block = slice(start, stop)
        design = np.vstack([np.ones(stop - start), regressors.scores[block].T * n[block], y[block]])
        products.append((design * weights[block]) @ design.T)
    sums = np.sum(products, axis=0) - np.array([np.zeros_like(products[0]), *products])
    scale = np.sqrt(np.diag(sums[0])[:-1])
    scale[scale == 0] = 1
    # User-supplied annotations may be linearly dependent, so use the pseudo-inverse.
    inverse = np.linalg.pinv(sums[:, :-1, :-1] / np.outer(scale, scale), 1e-10, hermitian=True)
    return np.einsum("bij,bj->bi", inverse, sums[:, :-1, -1] / scale) / scale
