"""A prior for the LD of close, uncommon alleles, which usually lie on separate haplotypes.

Without recombination between them, such alleles never occur together, in any population. Their r is
then small, negative and fixed by their frequencies, which is more precise than a panel's estimate.
"""

import numpy as np

from locusmith.array_types import Floats

# All heuristic. The prior probability of separate haplotypes decays over this distance.
_RECOMBINATION_DISTANCE_BP, _MAX_PRIOR_PROBABILITY = 30_000, 0.9
# A larger |r| between separate alleles depends too much on the population's frequencies.
_MAX_SEPARATE_ABS_R = 0.1
_OTHER_R_VARIANCE = 0.02


def refine_close_ld(
    r: Floats, distances: Floats, frequencies: Floats, sampling_variance: float
) -> tuple[Floats, Floats]:
    """Return the posterior mean of `r`, and each pair's probability of separate haplotypes.

    `r` and `distances` (bp) are (p, p), and `frequencies` (p,) are of the alleles that `r` counts.
    `sampling_variance` is that of an estimate of r = 0.
    """
    minor = np.minimum(frequencies, 1 - frequencies)
    root_odds = (np.sign(0.5 - frequencies) * np.sqrt(minor / (1 - minor))).astype(np.float32)
    separate_r = -np.outer(root_odds, root_odds)
    pairs = np.nonzero(
        (distances < 3 * _RECOMBINATION_DISTANCE_BP)
        & (np.abs(separate_r) < _MAX_SEPARATE_ABS_R)
        & (separate_r != 0)  # an unknown frequency is 0.5, which has no minor allele
        & (np.abs(r - separate_r) < 4 * sampling_variance**0.5)
    )
    prior = _MAX_PRIOR_PROBABILITY * np.exp(-distances[pairs] / _RECOMBINATION_DISTANCE_BP)
    error = r[pairs] - separate_r[pairs]

    def compute_density(variance: float) -> Floats:
        return np.exp(-error * error / (2 * variance)) / variance**0.5

    separate = prior * compute_density(sampling_variance)
    other = (1 - prior) * compute_density(sampling_variance + _OTHER_R_VARIANCE)
    probability, refined = np.zeros_like(r), r.copy()
    probability[pairs] = separate / (separate + other)
    refined[pairs] -= probability[pairs] * error
    return refined, probability
