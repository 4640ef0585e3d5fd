"""PICS: causal probabilities from a lead's p-value and its LD alone (Farh et al. 2015)."""

import numpy as np
from scipy.special import ndtr

from locusmith.array_types import Floats

MIN_R2 = 0.5  # minimum r^2 of a tag with its lead, as in the Open Targets pipeline
TAG_WINDOW_BP = 500_000  # on each side of a lead; heuristic
_LD_EXPONENT = 6.4  # k, fitted to permutations by Farh et al. 2015
_MAX_R = 0.9999995  # keeps Fisher's z finite


def pics(neg_log10_p: float, r2: Floats) -> Floats:
    """Compute the probability that each tag of a lead variant, including the lead, is causal.

    With S = -log10 p of the lead, a tag's -log10 p is approximately
    N(r^2 S, (1 - |r|^k) S / 4). Its weight is the probability of exceeding S.

    Args:
        neg_log10_p: S.
        r2: (tags,) squared correlations with the lead.

    Returns:
        (tags,) probabilities that sum to 1, with 0 for tags below `MIN_R2`.
    """
    r2 = np.minimum(r2, 1)
    sd = np.sqrt((1 - r2 ** (_LD_EXPONENT / 2)) * neg_log10_p) / 2
    standardised_gap = np.divide((1 - r2) * neg_log10_p, sd, out=np.zeros(len(r2)), where=sd > 0)
    weight = ndtr(-standardised_gap) * (r2 >= MIN_R2)
    return weight / weight.sum()


def pool_correlations(r: Floats, weights: Floats) -> Floats:
    """Average signed `r` (populations, variants) with population `weights` on Fisher's z scale."""
    return np.tanh(np.average(np.arctanh(np.clip(r, -_MAX_R, _MAX_R)), axis=0, weights=weights))
