"""SuSiE, the sum of single effects, on z-scores (Wang et al. 2020; Zou et al. 2022).

The model is z ~ N(R b, R), where b is a sum of effects that each have one causal variant.
"""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats
from locusmith.methods.ld import LD, make_column_getter
from locusmith.methods.ld_qc.mismatch import LdMismatchEstimator, compute_ld_error_variance
from locusmith.methods.ld_qc.sample_size import estimate_effects_with_proxies
from locusmith.methods.single_effect import SingleEffect, fit_single_effect

# Later rounds keep `ld_variance` fixed, so that the fit converges. Heuristic.
_MISMATCH_UPDATE_ROUNDS = 8
# An effect with a smaller log Bayes factor is diffuse, as all later effects would be. They yield no
# credible set but cost two passes over the genotypes per round, so they are skipped. Heuristic.
_MIN_ACTIVE_LOG_BF = 1.0


@dataclass(frozen=True)
class SusieFit:
    """The result of `susie`."""

    effects: tuple[SingleEffect, ...]  # those with a positive prior variance
    pip: Floats  # (p,), posterior inclusion probabilities over those effects
    converged: bool
    ld_variance: float = 0.0  # the last estimate; see `ld_qc.mismatch`


def adjust_z(z: Floats, n: Floats | float) -> Floats:
    """Rescale `z`, of sample size `n`, from each regression's residual to the total variance."""
    return z * np.sqrt((n - 1) / (z**2 + n - 2))


def susie(
    z: Floats,
    ld: LD,
    *,
    max_effects: int,
    mismatch_estimator: LdMismatchEstimator | None = None,
    n_fraction: Floats | None = None,
    log_prior: Floats | None = None,
    tolerance: float = 1e-3,
    max_rounds: int = 100,
) -> SusieFit:
    """Fit SuSiE by refitting each effect in turn to the residual of the others.

    Args:
        z: (p,) z-scores.
        ld: Their correlations R.
        max_effects: Maximum number of effects.
        mismatch_estimator: Re-estimates the panel's LD mismatch after each round, which inflates
            the residual variance. With None this is the published model, which assumes in-sample
            LD and fits any LD error as additional signals.
        n_fraction: (p,) sample size of each variant as a fraction of the study's, if it varies.
        log_prior: (p,) log prior probability that each variant is causal. Default: uniform.
        tolerance: The fit has converged when no posterior probability changes by this much.
        max_rounds: Maximum number of passes over the effects.
    """
    effects = [SingleEffect.create_null(len(z))] * max_effects
    fitted = np.zeros((max_effects, len(z)))
    total_mean, total_fitted = np.zeros((2, len(z)))
    scale = 1.0 if n_fraction is None else np.sqrt(n_fraction)
    ld_variance = mismatch_estimator.initial_ld_variance if mismatch_estimator else 0.0
    get_ld_column = make_column_getter(ld)
    for round_index in range(max_rounds):
        max_change, residual_is_null = 0.0, False
        for index, previous in enumerate(effects):
            if residual_is_null and not previous.prior_variance:
                continue  # a null effect would be fitted to the same residual again
            other_mean, other_fitted = total_mean - previous.mean, total_fitted - fitted[index]
            estimate = z - scale * other_fitted
            noise: Floats | float = 1.0
            if mismatch_estimator:
                noise = 1 + ld_variance * compute_ld_error_variance(other_mean, other_fitted)
            if n_fraction is not None:
                estimate, variance = estimate_effects_with_proxies(
                    estimate, n_fraction, get_ld_column
                )
                noise = noise * variance
            effect = fit_single_effect(
                estimate, noise, log_prior=log_prior, initial_variance=previous.prior_variance
            )
            if mismatch_estimator:
                residual_is_null = effect.log_bf < _MIN_ACTIVE_LOG_BF
            else:
                residual_is_null = not effect.prior_variance
            fitted[index] = ld.multiply(effect.mean) if effect.prior_variance else 0
            total_mean, total_fitted = other_mean + effect.mean, other_fitted + fitted[index]
            max_change = max(max_change, effect.compute_max_change(previous))
            effects[index] = effect
        if mismatch_estimator and round_index < _MISMATCH_UPDATE_ROUNDS:
            ld_variance = mismatch_estimator.estimate_ld_variance(
                z - scale * total_fitted, float(total_mean @ total_fitted)
            )
        if max_change < tolerance:
            break
    return SusieFit(*summarise_effects(effects), max_change < tolerance, ld_variance)


def summarise_effects(effects: list[SingleEffect]) -> tuple[tuple[SingleEffect, ...], Floats]:
    """Return the `effects` with a positive prior variance, and the (p,) PIP over them."""
    active_effects = tuple(effect for effect in effects if effect.prior_variance)
    exclusion_probability = np.ones(len(effects[0].posterior))
    for effect in active_effects:
        exclusion_probability *= 1 - effect.posterior
    return active_effects, 1 - exclusion_probability
