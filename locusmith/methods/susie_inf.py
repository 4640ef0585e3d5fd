"""SuSiE-inf: sparse effects plus an infinitesimal background (Cui et al. 2024).

On the z scale, z ~ N(R b, s R + t R^2): b is the sum of single effects, s the residual variance and
t the variance of each variant's infinitesimal effect. With R = V diag(d) V', the covariance is
diagonal in the basis V, whose column count is at most the panel's sample count.
"""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats
from locusmith.methods.ld import LD, GenotypeLD, SubsetLD
from locusmith.methods.ld_qc.mismatch import compute_ld_error_variance
from locusmith.methods.single_effect import SingleEffect, fit_single_effect
from locusmith.methods.susie import SusieFit, summarise_effects

# Genotypes are in single precision, so smaller eigenvalues are rounding error.
_MIN_EIGENVALUE = 1e-5


@dataclass(frozen=True, kw_only=True)
class SusieInfFit(SusieFit):
    """The result of `susie_inf`."""

    residual_variance: float  # s
    infinitesimal_variance: float  # t: N times the paper's tau^2


def susie_inf(
    z: Floats,
    ld: LD,
    *,
    n: float,
    max_effects: int,
    ld_variance: float = 0.0,
    log_prior: Floats | None = None,
    tolerance: float = 1e-3,
    max_rounds: int = 100,
) -> SusieInfFit:
    """Fit SuSiE-inf, estimating s and t by the method of moments after each round.

    Args:
        z: (p,) z-scores.
        ld: Their correlations R.
        n: The study's sample size.
        ld_variance: Variance of the panel's error in r, fixed; see `ld_qc.mismatch`.
        max_effects, log_prior, tolerance, max_rounds: As for `susie`.
    """
    eigenvalues, vectors = _decompose_ld(ld)
    squared_vectors, rotated_z = vectors**2, z @ vectors
    effects = [SingleEffect.create_null(len(z))] * max_effects
    means = np.zeros((max_effects, len(eigenvalues)))  # of each effect, in the basis V
    second_moments = np.zeros((max_effects, len(z)))
    residual, infinitesimal = 1.0, 0.0
    for _ in range(max_rounds):
        variances = residual + infinitesimal * eigenvalues
        precision = squared_vectors @ (eigenvalues / variances)
        max_change, residual_is_null = 0.0, False
        for index, previous in enumerate(effects):
            if residual_is_null and not previous.prior_variance:
                continue
            other_mean = means.sum(axis=0) - means[index]
            estimate = vectors @ ((rotated_z - eigenvalues * other_mean) / variances) / precision
            noise = 1 / precision
            if ld_variance:
                noise += ld_variance * compute_ld_error_variance(
                    vectors @ other_mean, vectors @ (eigenvalues * other_mean)
                )
            effect = fit_single_effect(
                estimate, noise, log_prior=log_prior, initial_variance=previous.prior_variance
            )
            residual_is_null = not effect.prior_variance
            shrinkage = effect.prior_variance / (effect.prior_variance + noise)
            second_moments[index] = effect.posterior * shrinkage * (shrinkage * estimate**2 + noise)
            means[index] = effect.mean @ vectors
            max_change = max(max_change, effect.compute_max_change(previous))
            effects[index] = effect
        total = means.sum(axis=0)
        expected_squares = (
            total**2 - (means**2).sum(axis=0) + second_moments.sum(axis=0) @ squared_vectors
        )
        ld_error = ld_variance * float(
            compute_ld_error_variance(vectors @ total, vectors @ (eigenvalues * total)).sum()
        )
        residual, infinitesimal = _estimate_variances(
            n, eigenvalues, rotated_z, total, expected_squares, ld_error
        )
        if max_change < tolerance:
            break
    return SusieInfFit(
        *summarise_effects(effects),
        max_change < tolerance,
        residual_variance=residual,
        infinitesimal_variance=infinitesimal,
    )


def _estimate_variances(
    n: float,
    eigenvalues: Floats,
    rotated_z: Floats,
    mean: Floats,
    expected_squares: Floats,
    ld_error: float,
) -> tuple[float, float]:
    """Solve for the s and t at which |y - Xb|^2 and |X'(y - Xb)|^2 equal their expectations.

    `ld_error` is the contribution of panel error to the second moment. If it were attributed to
    the background it would raise t, which relies more on the panel's LD and amplifies the error.
    """
    trait_moment = n - 2 * mean @ rotated_z + eigenvalues @ expected_squares
    z_moment = (
        rotated_z @ rotated_z
        - 2 * (eigenvalues * mean) @ rotated_z
        + eigenvalues**2 @ expected_squares
    )
    design = np.array([[n, eigenvalues.sum()], [eigenvalues.sum(), eigenvalues @ eigenvalues]])
    residual, infinitesimal = np.linalg.lstsq(design, [trait_moment, z_moment - ld_error])[0]
    if residual > 0 and infinitesimal > 0:
        return float(residual), float(infinitesimal)
    return float(trait_moment / n) if trait_moment > 0 else 1.0, 0.0


def _decompose_ld(ld: LD) -> tuple[Floats, Floats]:
    """Return the positive eigenvalues (k,) of `ld` and their eigenvectors (p, k)."""
    if isinstance(ld, SubsetLD):
        parent, indices = ld.parent, ld.indices
        while isinstance(parent, SubsetLD):
            indices, parent = parent.indices[indices], parent.parent
        ld = GenotypeLD(parent.genotypes[indices]) if isinstance(parent, GenotypeLD) else ld
    if isinstance(ld, GenotypeLD) and len(ld.genotypes) > ld.genotypes.shape[1]:
        genotypes = ld.genotypes.astype(float)
        eigenvalues, sample_vectors = np.linalg.eigh(genotypes.T @ genotypes)
        is_positive = eigenvalues > _MIN_EIGENVALUE
        return eigenvalues[is_positive], genotypes @ (
            sample_vectors[:, is_positive] / np.sqrt(eigenvalues[is_positive])
        )
    eigenvalues, vectors = np.linalg.eigh(ld.between(slice(None), slice(None)).astype(float))
    is_positive = eigenvalues > _MIN_EIGENVALUE
    return eigenvalues[is_positive], vectors[:, is_positive]
