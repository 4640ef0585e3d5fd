"""Drops the points of a plot that other points would overlap."""

import numpy as np

from locusmith.array_types import Floats, Ints

# Up to p = 1e-20 this is less than a marker's height, on any axis that includes p = 5e-8.
_CELL_HEIGHT_Z = 0.1
_MAX_Z = 200


def downsample_points(pos: Ints, abs_z: Floats, cell_width_bp: int) -> Ints:
    """Return the sorted indices of one point per occupied grid cell, and of the largest `abs_z`.

    `pos` and `abs_z` have shape (points,).
    """
    x_bins = (pos - pos.min()) // cell_width_bp
    y_bins = (np.minimum(np.nan_to_num(abs_z), _MAX_Z) / _CELL_HEIGHT_Z).astype(np.int64)
    grid = np.full((x_bins.max() + 1, y_bins.max() + 1), -1, np.int32)
    grid[x_bins, y_bins] = np.arange(len(pos))
    return np.union1d(grid[grid >= 0], np.argmax(abs_z))
