"""Applies per-variant prior weights to a locus."""

import numpy as np
import pandas as pd

from locusmith.array_types import Floats


def join_prior_weights(variants: pd.DataFrame, weights: pd.DataFrame) -> pd.DataFrame:
    """Return `variants` with a `prior_weight` column, null for those not listed in `weights`."""
    weight_by_key = weights.set_index("variant_key")["prior_weight"]
    return variants.assign(prior_weight=weight_by_key.reindex(variants["variant_key"]).to_numpy())


def has_only_null_or_zero_weights(variants: pd.DataFrame) -> bool:
    """Return whether weights were provided but none of `variants` has a positive one."""
    return "prior_weight" in variants and not (variants["prior_weight"].to_numpy() > 0).any()


def compute_log_weights(variants: pd.DataFrame) -> Floats | None:
    """Return unnormalised log prior weights of `variants`, or None for a uniform prior.

    A null weight is replaced by the mean, and zero by the smallest positive float.
    """
    if "prior_weight" not in variants or has_only_null_or_zero_weights(variants):
        return None
    weights = variants["prior_weight"].to_numpy(float)
    weights = np.where(np.isnan(weights), np.nanmean(weights), weights)
    log_weights: Floats = np.log(np.maximum(weights / weights.max(), np.finfo(float).tiny))
    return log_weights
