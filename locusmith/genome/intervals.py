"""Vectorised interval joins and group sums."""

import numpy as np

from locusmith.array_types import Floats, Ints


def expand_ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Enumerate the half-open ranges [`starts`, `stops`).

    Returns two arrays with an element per integer in a range: the range's index, and the integer.
    """
    sizes = np.maximum(stops - starts, 0)
    range_indices = np.repeat(np.arange(len(sizes)), sizes)
    offsets = starts + sizes - sizes.cumsum()
    return range_indices, np.arange(len(range_indices)) + offsets[range_indices]


def find_position_slice(positions: Ints, start: int, end: int) -> slice:
    """Return the slice of sorted `positions` from `start` to `end`, both inclusive."""
    # With bounds of another dtype, NumPy would convert all of `positions` for each search.
    return slice(*positions.searchsorted(np.array([start, end + 1], positions.dtype)).tolist())


def find_points_in_intervals(starts: Ints, ends: Ints, points: Ints) -> tuple[Ints, Ints]:
    """Join `points`, in any order, to the closed intervals [`starts`, `ends`] that contain them.

    Returns the interval index and the point index of each match.
    """
    order = np.argsort(points, kind="stable")
    sorted_points = points[order]
    interval_indices, ranks = expand_ranges(
        sorted_points.searchsorted(starts), sorted_points.searchsorted(ends, "right")
    )
    return interval_indices, order[ranks]


def sum_within_groups(values: Floats, group_indices: Ints) -> Floats:
    """Return, for each of `values`, the sum over its group, ignoring NaN.

    Values are added in row order. The rounding of a pandas group sum depends on the other groups.
    """
    sums = np.bincount(group_indices, np.where(np.isnan(values), 0, values))
    return sums.astype(float)[group_indices]
