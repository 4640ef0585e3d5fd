"""Computes the TWAS statistic of each prediction model, and its significance."""

import numpy as np
import pandas as pd

from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.methods.twas import twas_z
from locusmith.reference.panel import Panel
from locusmith.steps.twas.thresholds import FAMILYWISE_ERROR_RATE, MIN_USED_WEIGHT_FRACTION

_RESULT_COLUMNS = ["model", "chrom", "z", "status", "n_weights", "n_used", "weight_share"]


def compute_associations(
    models: pd.DataFrame, weights: pd.DataFrame, panel: Panel | None
) -> pd.DataFrame:
    """Return z, status and weight counts for each model in the MATCHED_WEIGHTS frame `weights`.

    `models` are the WEIGHT_MODELS rows of one file. `panel` is required if they have no covariance.
    """
    weight, z, sign, panel_rows = weights[["weight", "z", "sign", "panel_row"]].to_numpy(float).T
    is_excluded, covariances = weights["excluded"].to_numpy(), models["covariance"].to_numpy()
    groups = weights.groupby("model")
    chroms = groups["chrom"].first()
    records = []
    for model, chrom in zip(chroms.index, chroms, strict=True):
        indices = np.asarray(groups.indices[model])
        weight_count, covariance = len(indices), covariances[model]
        variance = np.ones(weight_count) if covariance is None else covariance[:: weight_count + 1]
        is_matched = np.isfinite(z[indices]) & (variance > 0)
        is_used = is_matched & ~is_excluded[indices]
        used_indices = indices[is_used]
        if not len(used_indices):
            status = "near_coding" if is_matched.any() else "no_variants"
            records.append((model, chrom, np.nan, status, weight_count, 0, 0.0))
            continue
        if covariance is None:
            assert panel
            ld = panel.load_ld(chrom, panel_rows[used_indices].astype(int))
            signs = np.outer(sign[used_indices], sign[used_indices])
            matrix = ld.between(slice(None), slice(None)) * signs
        else:
            matrix = covariance.reshape(weight_count, weight_count)[is_used][:, is_used]
        gene_z = twas_z(z[used_indices], weight[used_indices], matrix)
        contributions = np.nan_to_num(weight[indices] ** 2 * variance)
        used_fraction = contributions[is_used].sum() / contributions.sum()
        if np.isnan(gene_z):
            status = "no_variance"
        else:
            status = "tested" if used_fraction >= MIN_USED_WEIGHT_FRACTION else "few_weights"
        records.append(
            (model, chrom, gene_z, status, weight_count, len(used_indices), used_fraction)
        )
    associations = pd.DataFrame(records, columns=_RESULT_COLUMNS)
    return associations.merge(models.drop(columns="covariance"), on="model")


def mark_significant(associations: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """Add `neg_log10_p`, `best` and `significant` to all `associations` of a study.

    Return the frame and the Bonferroni threshold as -log10 p.
    """
    associations = associations.assign(neg_log10_p=neg_log10_p_from_z(associations["z"].to_numpy()))
    is_tested = associations["status"] == "tested"
    # Sorting resolves ties independently of the order of the weight files.
    tested = associations[is_tested].sort_values(["tissue", "molecular_trait_id"])
    threshold = float(np.log10(max(len(tested), 1) / FAMILYWISE_ERROR_RATE))
    associations["best"] = associations.index.isin(
        tested.groupby("gene_id")["neg_log10_p"].idxmax()
    )
    associations["significant"] = is_tested & (associations["neg_log10_p"] > threshold)
    return associations, threshold
