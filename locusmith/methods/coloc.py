"""Colocalisation of pairs of signals (Giambartolomei et al. 2014; Wallace 2021)."""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Bools, Floats, Ints

# Log posteriors are clamped to this, so that no product is subnormal, which slows BLAS down.
_LOG_FLOOR = -345.0
# A posterior sum below this may be dominated by clamped terms, and is recomputed in log space.
_UNDERFLOW_THRESHOLD = 1e-60


@dataclass(frozen=True)
class Overlap:
    """Sums over the variants common to two signals. Arrays are (left signals, right signals)."""

    n_shared: Ints  # number of common variants
    left_mass: Floats  # sum of the left signal's posterior
    right_mass: Floats
    clpp: Floats  # sum of the products of the two posteriors (Hormozdiari et al. 2016)
    log_a: Floats  # log sum of the left signal's Bayes factors
    log_b: Floats  # log sum of the right signal's Bayes factors
    log_c: Floats  # log sum of the products of the two Bayes factors


def overlap(left: Floats, right: Floats, left_total: Floats, right_total: Floats) -> Overlap:
    """Compute the `Overlap` of every left signal with every right signal, by matrix products.

    Args:
        left: (left signals, variants) natural log Bayes factors, -inf for a missing variant.
        right: (right signals, variants), likewise.
        left_total: (left signals,) `log_sum` over all of each signal's variants, including any
            that have no column because the other side cannot contain them.
        right_total: (right signals,), likewise.
    """
    in_left, in_right = left > -np.inf, right > -np.inf
    left_posterior = _compute_posterior(left, left_total, in_left)
    right_posterior = _compute_posterior(right, right_total, in_right)
    # Signals of one locus, and often of one study, have the same variants.
    left_masks, left_inverse = _deduplicate_masks(in_left)
    right_masks, right_inverse = _deduplicate_masks(in_right)
    n_shared = (left_masks @ right_masks.T).astype(np.int64)[left_inverse][:, right_inverse]
    left_mass = (left_posterior @ right_masks.T)[:, right_inverse]
    right_mass = (left_masks @ right_posterior.T)[left_inverse]
    clpp = left_posterior @ right_posterior.T
    with np.errstate(divide="ignore"):
        log_a = np.log(left_mass) + left_total[:, None]
        log_b = np.log(right_mass) + right_total
        log_c = np.log(clpp) + left_total[:, None] + right_total
    # The mass underflows if a very strong signal peaks outside the common variants.
    underflows = (np.minimum(left_mass, right_mass) < _UNDERFLOW_THRESHOLD) & (n_shared > 0)
    for i, j in np.argwhere(underflows):
        in_both = in_left[i] & in_right[j]
        a, b = left[i, in_both], right[j, in_both]
        log_a[i, j], log_b[i, j], log_c[i, j] = log_sum(a), log_sum(b), log_sum(a + b)
    return Overlap(n_shared, left_mass, right_mass, clpp, log_a, log_b, log_c)


def hypotheses(
    log_a: Floats, log_b: Floats, log_c: Floats, *, p1: float, p2: float, p12: float
) -> Floats:
    """Compute the posteriors of H0 to H4, proportional to 1, p1 A, p2 B, p1 p2 (AB - C), p12 C.

    Args:
        log_a, log_b, log_c: The sums from `overlap`, of any common shape.
        p1, p2, p12: Priors that a variant is causal for the left trait, the right trait and both.

    Returns:
        (5, *log_a.shape) posterior probabilities.
    """
    log_ab = log_a + log_b
    log_h1, log_h2, log_h4 = log_a + np.log(p1), log_b + np.log(p2), log_c + np.log(p12)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_h3 = log_h1 + log_h2 + np.log(np.fmax(-np.expm1(log_c - log_ab), 0))
    weights = np.stack([np.zeros_like(log_h1), log_h1, log_h2, log_h3, log_h4])
    weights -= weights.max(axis=0)
    np.exp(np.maximum(weights, _LOG_FLOOR, out=weights), out=weights)
    return weights / weights.sum(axis=0)


def convert_clpp_to_h4(clpp: Floats, *, p1: float, p2: float, p12: float) -> Floats:
    """Return H4 / (H3 + H4) for each `clpp`: the limit of `hypotheses` for two certain signals."""
    clpp = np.minimum(clpp, 1)
    return p12 * clpp / (p12 * clpp + p1 * p2 * (1 - clpp))


def rescale_h4_prior(h4: Floats, factor: float) -> Floats:
    """Return the posterior `h4` recomputed with the prior p12 multiplied by `factor`."""
    return factor * h4 / (factor * h4 + 1 - h4)


def compute_wald_ratio(
    beta: Floats, se: Floats, other_beta: Floats, other_se: Floats
) -> tuple[Floats, Floats]:
    """Return `beta` / `other_beta` and its delta-method standard error, for disjoint samples."""
    ratio = beta / other_beta
    return ratio, np.hypot(se, ratio * other_se) / np.abs(other_beta)


def compute_proportionality_chi2(z: Floats, r: Floats) -> Floats:
    """Test whether two signals' z are proportional at two variants (Wallace 2013).

    One shared causal variant gives the expectation of `z` rank one, whichever variants are tested.

    Args:
        z: (pairs, 2 signals, 2 variants) z-scores, with unit error variance.
        r: (pairs,) correlation of the two variants, strictly between -1 and 1.

    Returns:
        (pairs,) the smaller eigenvalue of Z S^-1 Z', for their correlation matrix S. It is about
        chi-square with 1 df.
    """
    first, second, r = z[:, :, 0], z[:, :, 1], r[:, None]
    whitened = np.stack([first, (second - r * first) / np.sqrt(1 - r**2)], axis=2)
    return np.linalg.svd(whitened, compute_uv=False)[:, 1] ** 2


def log_sum(log_bf: Floats) -> float:
    """Return ln(sum(exp(`log_bf`))). On one signal this is ten times faster than SciPy's."""
    maximum = log_bf.max()
    return maximum + np.log(np.exp(np.maximum(log_bf - maximum, _LOG_FLOOR)).sum())


def merge_duplicate_keys(keys: Ints, log_bf: Floats) -> tuple[Ints, Floats]:
    """Sum the Bayes factors of rows with equal `keys`.

    Returns, per distinct key in ascending order, the index of the row with the largest `log_bf`
    and the log of the sum.
    """
    order = np.lexsort((-log_bf, keys))
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return order[starts], np.logaddexp.reduceat(log_bf[order], starts)


def _compute_posterior(log_bf: Floats, total: Floats, is_present: Bools) -> Floats:
    posterior = log_bf - total[:, None]
    np.exp(np.maximum(posterior, _LOG_FLOOR, out=posterior), out=posterior)
    return np.multiply(posterior, is_present, out=posterior)


def _deduplicate_masks(masks: Bools) -> tuple[Floats, Ints]:
    """Return the distinct rows of `masks` as floats, and each row's index among them."""
    first_index_by_mask: dict[bytes, int] = {}
    first_indices = [
        first_index_by_mask.setdefault(mask.tobytes(), index)
        for index, mask in enumerate(np.packbits(masks, axis=1))
    ]
    distinct_indices, inverse = np.unique(first_indices, return_inverse=True)
    return masks[distinct_indices].astype(float), inverse
