"""The distribution of Q = sum(w_i chi2_1), accurate in both extreme tails.

A tail is the contour integral of exp(K(s) - s q) / s, with K the cumulant generating function.
On a contour through the integrand's saddle point nothing cancels, so the relative error does not
grow as the tail shrinks. Bending the contour into a hyperbola makes the integrand fall off doubly
exponentially, and then the trapezoid rule needs only a few dozen nodes.
"""

import numpy as np

from locusmith.array_types import Floats

_STEP = 0.125
_BEND = 0.5
_NODES = np.arange(0, 5.5, _STEP)
_CONTOUR = _BEND * (np.cosh(_NODES) - 1) + 1j * np.sinh(_NODES)
_WEIGHTS = (_BEND * np.sinh(_NODES) + 1j * np.cosh(_NODES)) * np.where(_NODES, _STEP, _STEP / 2)


def compute_log_upper_tail(q: float, weights: Floats) -> float:
    """Return ln P(Q > `q`), for `q` > 0 and positive `weights` (k,)."""
    from scipy.optimize import brentq  # slow to import, and rarely needed

    largest = float(weights.max())
    q, poles = q / largest, largest / (2 * weights)  # K(s) = -sum(ln(1 - s / poles)) / 2

    def compute_slope(s: float) -> float:
        return float((0.5 / (poles - s)).sum()) - q - 1 / s

    # The pole at 0 separates the saddle points of the upper tail (right) and lower tail (left).
    is_upper = q * largest > weights.sum()
    bounds = (1e-12, 0.5 - 0.1 / (q + 10)) if is_upper else (-(len(weights) + 4) / q, -0.5 / q)
    saddle = brentq(compute_slope, *bounds, xtol=1e-12, rtol=1e-9)
    width = (((poles - saddle) ** -2).sum() / 2 + saddle**-2) ** -0.5
    s = saddle + width * _CONTOUR
    # Real logarithms and angles are vectorised, and several times faster than complex logarithms.
    real, imaginary = poles - s.real[:, None], -s.imag[:, None]
    logs = np.log(real**2 + imaginary**2).sum(axis=1) / 2 - np.log(poles).sum()
    exponent = -(logs + 1j * np.arctan2(imaginary, real).sum(axis=1)) / 2 - s * q
    integral = (np.exp(exponent - exponent[0].real) / s * _WEIGHTS).imag.sum() * width / np.pi
    log_tail = exponent[0].real + np.log(abs(integral))
    return float(log_tail if is_upper else np.log1p(-np.exp(log_tail)))
