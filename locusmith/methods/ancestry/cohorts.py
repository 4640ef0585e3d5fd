"""Checks that two cohorts can be combined, and the heterogeneity of an effect between cohorts.

In the checks, `beta` and `se` have shape (2, variants), for variants that both cohorts tested, and
`megabases` is an id of each variant's megabase, which bounds how many are independent.
"""

import numpy as np
from scipy.special import chdtrc

from locusmith.array_types import Floats, Ints

_NULL_MEDIAN_CHI_SQUARE = 0.4549
_MEDIAN_CHI_SQUARE_CV = 2.33  # the median of m draws has a relative SE of this over sqrt(m)
_RIDGE = 1e-6  # two variants may be perfect proxies in one cohort
# The thresholds below are heuristic.
_INDEPENDENT_VARIANTS_PER_MB, _MIN_VARIANTS_PER_INDEPENDENT = 30, 3
_OVERLAP_MARGIN_SES = 4
_RARE_QUANTILE, _MAX_ABS_Z = 0.25, 3
_MIN_LEAD_CHI_SQUARE, _MIN_POOLED_Z = 40, 5


def estimate_overlap(beta: Floats, se: Floats, maf: Floats, megabases: Ints) -> float:
    """Return a lower bound on the correlation of the two cohorts' errors, from shared samples.

    The z-scores of a polygenic trait correlate without any overlap. True effects cancel in the
    difference of the estimates, however, and heterogeneity only adds to it, so a variance below
    its expectation shows overlap. Genomic control also reduces that variance, so the bound is
    limited to the correlation of z at the rarest variants, which have the least polygenic signal.
    """
    variance = (se**2).sum(axis=0)
    inflation = np.median((beta[0] - beta[1]) ** 2 / variance) / _NULL_MEDIAN_CHI_SQUARE
    independent_count = min(
        len(maf) / _MIN_VARIANTS_PER_INDEPENDENT,
        _INDEPENDENT_VARIANTS_PER_MB * len(np.unique(megabases)),
    )
    margin = _OVERLAP_MARGIN_SES * _MEDIAN_CHI_SQUARE_CV / np.sqrt(independent_count)
    bound = (1 - inflation * np.exp(margin)) / np.mean(2 * se[0] * se[1] / variance)
    maf = np.nan_to_num(maf, nan=0.5)
    z = (beta / se)[:, maf <= np.quantile(maf, _RARE_QUANTILE)].clip(-_MAX_ABS_Z, _MAX_ABS_Z)
    return float(min(bound, z[0] @ z[1] / max(np.linalg.norm(z, axis=1).prod(), 1e-9)))


def estimate_effect_ratio(beta: Floats, se: Floats, megabases: Ints) -> float:
    """Return the second cohort's effects over the first's, or NaN if either shows none.

    The ratio is pooled over the most significant variant of each megabase that has one.
    """
    z = beta / se
    chi_square = (z**2).sum(axis=0)
    hits = np.flatnonzero(chi_square > _MIN_LEAD_CHI_SQUARE)
    hits = hits[np.argsort(-chi_square[hits], kind="stable")]
    leads = hits[np.unique(megabases[hits], return_index=True)[1]]
    stronger_z = np.where(np.abs(z[0]) > np.abs(z[1]), z[0], z[1])[leads]
    weights = stronger_z / np.sqrt(se[0, leads] * se[1, leads])
    totals, total_se = beta[:, leads] @ weights, np.sqrt(se[:, leads] ** 2 @ weights**2)
    is_significant = (np.abs(totals) > _MIN_POOLED_Z * total_se).all()
    return float(totals[1] / totals[0]) if is_significant else np.nan


def estimate_joint_effects(z: Floats, r: Floats, ld_variance: float) -> tuple[Floats, Floats]:
    """Return the joint effects of variants with marginal `z` and LD `r`, and their variances.

    Both are on the z scale. An error in r with variance `ld_variance` leaves part of the other
    effects in each estimate, which would otherwise look like heterogeneity between cohorts.
    """
    inverse = np.linalg.inv(r + _RIDGE * np.eye(len(z)))
    effects = inverse @ z
    explained_by_others = effects @ z - effects**2 / inverse.diagonal()
    return effects, inverse.diagonal() * (1 + ld_variance * explained_by_others.clip(min=0))


def compute_heterogeneity(beta: Floats, se: Floats) -> tuple[float, float]:
    """Return the p of Cochran's Q and I^2 for one effect's (cohorts,) estimates; NaN for one."""
    is_estimated = np.isfinite(beta + se)
    if (degrees := int(is_estimated.sum()) - 1) < 1:
        return np.nan, np.nan
    beta, weights = beta[is_estimated], se[is_estimated] ** -2
    q = float(weights @ (beta - np.average(beta, weights=weights)) ** 2)
    return float(chdtrc(degrees, q)), 1 - degrees / max(q, degrees)
