"""Conversion between z-scores and p-values, on the log scale to avoid underflow."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri_exp

from locusmith.array_types import Floats

LN10 = np.log(10)


def neg_log10_p_from_z(z: ArrayLike) -> Floats:
    """Return -log10 of the two-sided p-value of each `z`."""
    return np.maximum(-(log_ndtr(-np.abs(z)) + np.log(2)) / LN10, 0)


def abs_z_from_neg_log10_p(neg_log10_p: ArrayLike) -> Floats:
    """Return the |z| whose two-sided p-value is 10^-`neg_log10_p`, element-wise."""
    return np.abs(ndtri_exp(-np.asarray(neg_log10_p) * LN10 - np.log(2)))
