"""Corrections that make a run's QTL evidence comparable with that of the training tables."""

import pandas as pd

from locusmith.array_types import Ints
from locusmith.evidence import QTL_KINDS

# CLPP is deflated where the two studies share few variants or tag different ones, and H4 is not.
# The floor 0.1 x H4^16 approximates the median CLPP at each H4 in Open Targets 25.03.
_COLOCALISED_CLPP = 0.1
_H4_EXPONENT = 16
# Most proteins were not assayed in the training data either, so an untested one needs no imputing.
_IMPUTED_QTL_KINDS = ("eqtl", "sqtl")
CLPP_EXPONENT = 0.25  # the scale on which CLPP enters the model


def adjust_qtl_evidence(evidence: pd.DataFrame, signal_indices: Ints) -> pd.DataFrame:
    """Return `evidence` with each `_clpp` column raised to its H4's floor, and imputed.

    An untested gene takes the mean of its signal's tested genes, so being tested is no advantage.
    If only one of several genes was tested there is no comparison, and the column is missing.
    """
    adjusted = {}
    for kind in QTL_KINDS:
        if f"{kind}_clpp" not in evidence or not (clpp := evidence[f"{kind}_clpp"]).count():
            continue
        clpp = clpp.clip(_COLOCALISED_CLPP * evidence[f"{kind}_h4"].fillna(0) ** _H4_EXPONENT)
        if kind in _IMPUTED_QTL_KINDS:
            signals = (clpp**CLPP_EXPONENT).groupby(signal_indices)
            is_comparable = signals.transform("count") >= signals.transform("size").clip(upper=2)
            clpp = clpp.fillna(signals.transform("mean") ** (1 / CLPP_EXPONENT)).where(
                is_comparable
            )
        adjusted[f"{kind}_clpp"] = clpp
    return evidence.assign(**adjusted)
