"""Approximate Bayes factors (Wakefield 2009)."""

import numpy as np

from locusmith.array_types import Floats

# Prior standard deviations of an effect, as in coloc and the Open Targets pipeline.
QUANTITATIVE_PRIOR_SD = 0.15  # in trait standard deviations
CASE_CONTROL_PRIOR_SD = 0.2  # in log odds


def log_abf(z: Floats, se: Floats, prior_sd: float) -> Floats:
    """Compute each variant's approximate Bayes factor for an effect drawn from N(0, prior_sd^2).

    With w = (prior_sd / se)^2, ln ABF = (z^2 w / (1 + w) - ln(1 + w)) / 2.

    Args:
        z: (p,) z-scores.
        se: (p,) standard errors of the effects.
        prior_sd: Prior standard deviation of an effect, in the units of `se`.

    Returns:
        (p,) natural log Bayes factors.
    """
    variance_ratio = (prior_sd / se) ** 2
    return (z**2 * variance_ratio / (1 + variance_ratio) - np.log1p(variance_ratio)) / 2


def estimate_trait_sd(se: Floats, information: Floats) -> float:
    """Estimate the trait's standard deviation from se^2 = var(trait) / information.

    `information` (p,) is 2 N f (1 - f). It is regressed through the origin on 1 / `se`^2.
    """
    precision = se**-2
    return float(np.sqrt((precision @ information) / (precision @ precision)))
