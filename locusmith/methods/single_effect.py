"""Single-effect regression: exactly one of p variants is causal (Wang et al. 2020).

Each z_j is N(0, s_j^2) if variant j has no effect, and N(0, s_j^2 + V) if it is causal. The model
needs no LD.
"""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats

_MAX_ITERATIONS = 50
_LOG_BF_TOLERANCE = 1e-5
_MIN_LOG_WEIGHT = -600  # keeps exp() off its slow path for subnormal numbers


@dataclass(frozen=True)
class SingleEffect:
    """The posterior of one effect over p variants."""

    prior_variance: float  # V, on the z scale; 0 means no effect
    log_bf: float  # for one effect among these variants, against no effect
    variant_log_bf: Floats  # (p,)
    posterior: Floats  # (p,), sums to 1
    mean: Floats  # (p,), posterior mean effect, averaged over inclusion

    @classmethod
    def create_null(cls, n_variants: int) -> SingleEffect:
        """Return an effect of zero at `n_variants` variants."""
        zeros = np.zeros(n_variants)
        return cls(0.0, 0.0, zeros, zeros, zeros)

    def compute_max_change(self, previous: SingleEffect) -> float:
        """Return the largest change in any variant's posterior probability since `previous`."""
        after, before = (
            effect.posterior * (effect.prior_variance > 0) for effect in (self, previous)
        )
        return float(np.abs(after - before).max())


def fit_single_effect(
    z: Floats,
    noise_variance: Floats | float = 1.0,
    *,
    log_prior: Floats | None = None,
    initial_variance: float = 0.0,
) -> SingleEffect:
    """Fit one effect, estimating its prior variance V by maximum likelihood.

    Args:
        z: (p,) z-scores.
        noise_variance: s^2, scalar or (p,).
        log_prior: (p,) log prior probability that each variant is causal. Default: uniform.
        initial_variance: Starting value of V, such as its value in the previous SuSiE round.
    """
    likelihood = _Likelihood(
        z * z, noise_variance, -np.log(len(z)) if log_prior is None else log_prior
    )
    best = likelihood.evaluate(initial_variance)
    # The likelihood can have a second mode, where the strongest variant alone explains the data.
    top_variant_variance = float(np.max(likelihood.z2 - noise_variance))
    if top_variant_variance > 0:
        alternative = likelihood.evaluate(top_variant_variance)
        if alternative.log_bf > best.log_bf or not initial_variance:
            best = alternative
    best = likelihood.maximise(best)
    if best.log_bf <= 0 and best.prior_variance:
        best = likelihood.maximise(likelihood.evaluate(0.0))
    variance = best.prior_variance
    mean = best.posterior * z * (variance / (variance + noise_variance))
    return SingleEffect(variance, best.log_bf, best.variant_log_bf, best.posterior, mean)


@dataclass(frozen=True)
class _Evaluation:
    prior_variance: float
    log_bf: float
    variant_log_bf: Floats
    posterior: Floats


@dataclass(frozen=True)
class _Likelihood:
    """The marginal likelihood as a function of the prior variance V."""

    z2: Floats
    noise: Floats | float
    log_prior: Floats | float

    def evaluate(self, variance: float) -> _Evaluation:
        shrinkage = variance / (variance + self.noise)
        variant_log_bf = self.z2 * (shrinkage / (2 * self.noise)) + np.log1p(-shrinkage) / 2
        log_weights = variant_log_bf + self.log_prior
        max_log_weight = log_weights.max()
        weights = np.exp(np.maximum(log_weights - max_log_weight, _MIN_LOG_WEIGHT))
        total = weights.sum()
        log_bf = float(max_log_weight + np.log(total)) if variance else 0.0
        return _Evaluation(variance, log_bf, variant_log_bf, weights / total)

    def maximise(self, current: _Evaluation) -> _Evaluation:
        """Run Fisher scoring on V from `current` to the nearest local maximum."""
        for _ in range(_MAX_ITERATIONS):
            precision = 1 / (self.noise + current.prior_variance)
            score = (self.z2 * precision - 1) * (precision / 2)
            weighted_score = current.posterior * score
            slope = float(weighted_score.sum())
            information = float((current.posterior * precision**2).sum()) / 2
            # Uncertainty about the causal variant flattens the likelihood, allowing longer steps.
            curvature = max(information - float(weighted_score @ score) + slope**2, information / 4)
            variance = max(current.prior_variance + slope / curvature, 0.0)
            gain = slope * (variance - current.prior_variance)
            if gain <= 0 or (gain < _LOG_BF_TOLERANCE * min(abs(current.log_bf), 1)):
                break
            proposal = self.evaluate(variance)
            if proposal.log_bf < current.log_bf:
                proposal = self.evaluate(max(current.prior_variance + slope / information, 0.0))
            if proposal.log_bf <= current.log_bf:
                break
            current = proposal
        return current
