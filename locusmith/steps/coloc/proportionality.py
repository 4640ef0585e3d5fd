"""Tests whether two signals have proportional effects, as one shared causal variant implies.

H3 spreads the second causal variant evenly over the locus, so it never expects a neighbour in LD
with the first, and H4 is often decisive for two such variants. This test has no such prior.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from locusmith.array_types import Bools, Floats
from locusmith.methods.coloc import compute_proportionality_chi2
from locusmith.steps.coloc.pairing import SignalPairs
from locusmith.steps.coloc.profiles import Profile
from locusmith.steps.coloc.thresholds import MAX_TESTED_LEAD_R2
from locusmith.steps.finemap.qc_flags import VARIABLE_N, has_flag


def compute_proportionality(
    signals: pd.DataFrame, pairs: SignalPairs, mask: Bools
) -> tuple[Floats, Floats]:
    """Return the r^2 of the leads and the test's p, for the `pairs` in `mask`; NaN if unknown.

    `signals` is a PROFILED_SIGNALS frame.
    """
    profiles = signals["profile"].to_numpy()
    r, z = np.full(len(pairs), np.nan), np.full((len(pairs), 2, 2), np.nan)
    for index in np.flatnonzero(mask):
        left, right = profiles[pairs.left[index]], profiles[pairs.right[index]]
        if left.lead_key == right.lead_key:  # even if the panel does not have it
            r[index] = 1
        elif leads := _compare_leads(left, right) or _compare_leads(right, left):
            r[index], z[index] = leads
    r2 = np.minimum(r**2, 1)
    # Variants that were measured in different samples have z that are not proportional.
    is_variable_n = has_flag(signals["flag_codes"], VARIABLE_N)
    is_tested = (r2 <= MAX_TESTED_LEAD_R2) & np.isfinite(z).all(axis=(1, 2))
    is_tested &= ~is_variable_n[pairs.left] & ~is_variable_n[pairs.right]
    p = np.full(len(pairs), np.nan)
    p[is_tested] = chdtrc(1, compute_proportionality_chi2(z[is_tested], r[is_tested]))
    return r2, p


def _compare_leads(anchored: Profile, other: Profile) -> tuple[float, Floats] | None:
    """Return r and both signals' z at the anchor of `anchored` and at the best variant of `other`.

    That is its best among the variants whose LD with the anchor is known. Return None if `other`
    has no statistics at the anchor.
    """
    if anchored.anchor_r is None or other.set_only:
        return None
    other_indices = other.find_indices(anchored.keys)
    if other_indices[anchored.anchor_index] < 0:
        return None
    candidates = np.flatnonzero((other_indices >= 0) & ~np.isnan(anchored.anchor_r))
    best_index = candidates[other.log_bf[other_indices[candidates]].argmax()]
    indices = np.array([anchored.anchor_index, best_index])
    z = np.array([anchored.compute_z(indices), other.compute_z(other_indices[indices])])
    return anchored.anchor_r[best_index], z
