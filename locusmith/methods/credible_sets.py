"""Credible sets and their purity."""

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.ld import LD

COVERAGE = 0.95  # susieR's default
MIN_PURITY = 0.5  # as |r|; susieR's default
_BLOCK_SIZE = 256
_PRECHECK_SIZE = 8


def credible_set(posterior: Floats, coverage: float = COVERAGE) -> Ints:
    """Return the indices of the smallest set of variants whose `posterior` sums to `coverage`.

    `posterior` has shape (p,). The indices are ordered by decreasing probability.
    """
    order = np.argsort(-posterior, kind="stable")
    return order[: np.searchsorted(np.cumsum(posterior[order]), coverage) + 1]


def purity(members: Ints, ld: LD) -> float:
    """Return the minimum |r| in `ld` between any two of the variant indices `members`.

    The search stops below `MIN_PURITY`, so a smaller result is only an upper bound.
    """
    # A diffuse set fails on its first and last few variants, which avoids computing its full LD.
    min_abs_r = float(np.abs(ld.between(members[:_PRECHECK_SIZE], members[-_PRECHECK_SIZE:])).min())
    for start in range(0, len(members), _BLOCK_SIZE):
        if min_abs_r < MIN_PURITY:
            break
        block = ld.between(members[start : start + _BLOCK_SIZE], members[start:])
        min_abs_r = min(min_abs_r, float(np.abs(block).min()))
    return min(min_abs_r, 1.0)
