"""Greedy clumping of associations by distance or LD."""

from collections.abc import Callable

import numpy as np

from locusmith.array_types import Bools, Floats, Ints

# The thresholds below are heuristic.
NEAR_DISTANCE_BP = 1_000_000  # LD is expected within this distance
# Minimum |r| in standard errors, within and beyond that distance.
_MIN_NEAR_R_SDS, _MIN_FAR_R_SDS = 3, 4
_MAX_REQUIRED_R2 = 0.5  # caps that minimum for a very small panel


def assign_clump_leads(
    positions: Ints,
    strength: Floats,
    max_distance_bp: int,
    is_linked: Callable[[int, Ints], Bools] | None = None,
) -> Ints:
    """Repeatedly make the strongest unassigned variant a lead, and assign its neighbours to it.

    Args:
        positions: (p,) ascending positions.
        strength: (p,) ranking statistic, such as |z|.
        max_distance_bp: Exclusive limit on the distance between a variant and its lead.
        is_linked: Called as `is_linked(lead, indices)`, it returns a mask of the neighbours that
            may be assigned. A threshold on r^2 makes this LD clumping.

    Returns:
        (p,) index of each variant's lead. A lead maps to itself.
    """
    leads = np.full(len(positions), -1)
    starts = np.searchsorted(positions, positions - max_distance_bp, "right")
    stops = np.searchsorted(positions, positions + max_distance_bp, "left")
    for lead in np.argsort(-strength, kind="stable").tolist():
        if leads[lead] >= 0:
            continue
        leads[lead] = lead
        unassigned = starts[lead] + np.flatnonzero(leads[starts[lead] : stops[lead]] < 0)
        if len(unassigned):
            leads[unassigned[is_linked(lead, unassigned)] if is_linked else unassigned] = lead
    return leads


def get_lead_indices(leads: Ints) -> Ints:
    """Return the indices of the lead variants in `leads`, the result of `assign_clump_leads`."""
    return np.flatnonzero(leads == np.arange(len(leads)))


def is_explained_by_lead(
    z: Floats, lead_z: Floats, r: Floats, distance_bp: Ints, n_panel: int, min_z: float
) -> Bools:
    """Test element-wise whether association `z` is explained by LD `r` with a stronger `lead_z`.

    It is if r exceeds the sampling noise of a panel of `n_panel` samples (by a margin that depends
    on `distance_bp`), accounts for more than half of z, and leaves a noise-adjusted residual below
    `min_z`.
    """
    abs_z, predicted_z = np.abs(z), np.sign(z) * r * lead_z
    residual_z = (abs_z - predicted_z) / np.sqrt(1 + lead_z**2 / n_panel)
    min_sds = np.where(distance_bp < NEAR_DISTANCE_BP, _MIN_NEAR_R_SDS, _MIN_FAR_R_SDS)
    min_r2 = np.minimum(min_sds**2 / n_panel, _MAX_REQUIRED_R2)
    return (r**2 > min_r2) & (2 * predicted_z > abs_z) & (residual_z < min_z)
