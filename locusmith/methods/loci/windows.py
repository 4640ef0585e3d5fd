"""Merged windows around significant variants."""

import numpy as np

from locusmith.array_types import Floats, Ints

# When choosing a split point, a variant's z^2 decays by a factor e over this distance. Heuristic.
_DECAY_DISTANCE_BP = 100_000


def build_bounded_windows(
    positions: Ints, z: Floats, flank: int, max_width: int
) -> list[tuple[int, int]]:
    """Merge the windows around `positions`, splitting wide regions at their weakest association.

    Args:
        positions: (p,) ascending positions of significant variants.
        z: (p,) their z-scores.
        flank: Base pairs on each side of a position.
        max_width: Regions are split until they are narrower than this many base pairs.

    Returns:
        Sorted, disjoint (start, end) pairs that each contain at least one position.
    """
    if not len(positions):
        return []
    positions = positions.astype(np.int64)
    midpoints = (positions[:-1] + positions[1:]) // 2
    starts = np.maximum(positions - flank, np.append(1, midpoints + 1))
    ends = np.minimum(positions + flank, np.append(midpoints, positions[-1] + flank))
    log_z2, scaled_positions = np.log(z**2), positions / _DECAY_DISTANCE_BP
    from_left = np.maximum.accumulate(log_z2 + scaled_positions)[:-1]
    from_right = np.maximum.accumulate((log_z2 - scaled_positions)[::-1])[::-1][1:]
    midpoint_strength = np.maximum(
        from_left - midpoints / _DECAY_DISTANCE_BP, from_right + midpoints / _DECAY_DISTANCE_BP
    )
    gaps = np.diff(positions)
    midpoint_strength[gaps == 0] = np.inf
    breaks = np.flatnonzero(gaps > 2 * flank)
    pending = list(zip([0, *breaks + 1], [*breaks, len(positions) - 1], strict=True))
    windows = []
    while pending:
        first, last = pending.pop()
        span = positions[last] - positions[first]
        if ends[last] - starts[first] < max_width or not span:
            windows.append((int(starts[first]), int(ends[last])))
            continue
        # Splitting within the central half avoids very narrow windows.
        low = int(np.searchsorted(positions, positions[first] + span / 4, "right")) - 1
        high = int(np.searchsorted(positions, positions[last] - span / 4, "left"))
        split_index = low + int(np.argmin(midpoint_strength[low:high]))
        pending += [(first, split_index), (split_index + 1, last)]
    return sorted(windows)
