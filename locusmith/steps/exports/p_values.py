"""Represent p-values as mantissa and exponent, so that they cannot underflow."""

import numpy as np
from numpy.typing import ArrayLike

from locusmith.array_types import Floats
from locusmith.methods.pvalues import neg_log10_p_from_z

_MANTISSA_DECIMALS = 4


def compute_p_mantissa_and_exponent(z: ArrayLike) -> tuple[Floats, Floats]:
    """Return the mantissa, in [1, 10), and the base-10 exponent of each `z`'s two-sided p."""
    log10_p = -neg_log10_p_from_z(z)
    exponent = np.floor(log10_p)
    mantissa = (10 ** (log10_p - exponent)).round(_MANTISSA_DECIMALS)
    return np.where(mantissa == 10, 1, mantissa), exponent + (mantissa == 10)
