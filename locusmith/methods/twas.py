"""Association with predicted expression, from summary statistics.

Gusev et al. 2016 (FUSION) and Barbeira et al. 2018 (S-PrediXcan) define the same statistic.
"""

import numpy as np

from locusmith.array_types import Floats

# Below this fraction of its value without LD, the prediction's variance is rounding error.
_MIN_VARIANCE_FRACTION = 1e-8


def twas_z(z: Floats, weights: Floats, covariance: Floats) -> float:
    """Compute the TWAS z-score sum(w sd z) / sqrt(w' C w), where sd = sqrt(diag(C)).

    Args:
        z: (p,) GWAS z-scores.
        weights: (p,) expression weights w, per allele.
        covariance: (p, p) dosage covariance C.

    Returns:
        The z-score, or NaN if the predicted expression has no variance.
    """
    scaled = weights * np.sqrt(np.diagonal(covariance))
    variance = weights @ covariance @ weights
    if not variance > _MIN_VARIANCE_FRACTION * (scaled @ scaled):
        return np.nan
    return float(scaled @ z / np.sqrt(variance))
