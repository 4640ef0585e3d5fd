"""Accounts for every significant variant that a fit's signals do not contain or explain."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats, Ints
from locusmith.genome.variants import format_variant_ids
from locusmith.methods.ld import LD
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.steps.finemap import thresholds
from locusmith.steps.finemap.loci import Locus
from locusmith.steps.finemap.signal import Signal


class UnexplainedReason(StrEnum):
    """The values of `reason_code` in UNEXPLAINED_HITS."""

    NOT_IN_PANEL = "not_in_panel"
    WITHIN_LD_ERROR = "within_ld_error"
    UNRESOLVED = "unresolved"


_REASON_TEXTS = {
    UnexplainedReason.NOT_IN_PANEL: "the panel has no LD to show whether a signal explains it",
    UnexplainedReason.WITHIN_LD_ERROR: (
        "significant given the signals, but within the panel's error beside them; "
        "use a larger panel"
    ),
    UnexplainedReason.UNRESOLVED: (
        "significant given the signals, but the fit gave it no set; see the locus's flags"
    ),
}


@dataclass(frozen=True)
class LocusAccount:
    """What remains of a locus after its signals. The arrays cover its unexplained variants."""

    locus: Locus
    min_detectable_z: float | None  # of a further signal beside the strongest; None without LD
    indices: Ints  # of the chromosome's variants
    residual_z: Floats  # NaN without LD
    error_variance: Floats  # that the panel adds to `residual_z`


def account_for_hits(
    loci: list[Locus], indices: Ints, variants: pd.DataFrame, ld: LD | None, signals: list[Signal]
) -> list[LocusAccount]:
    """Return an account of each of `loci`, which were fitted together and gave `signals`.

    `variants` are their rows, at `indices` of the chromosome's. `ld` covers those in the panel.
    """
    z, positions = variants["z"].to_numpy(), variants["pos"].to_numpy(np.int64)
    in_panel = variants["panel_row"].to_numpy() >= 0
    ld_rows = np.cumsum(in_panel) - 1
    is_hit = np.abs(z) > loci[0].min_z
    leads, effects, ld_variances = [], [], []
    for signal in signals:
        is_hit[signal.set_indices] = False
        if ld and (has_ld := in_panel[signal.variant_indices]).any():
            best = np.where(has_ld, signal.variant_log_bf, -np.inf).argmax()
            leads.append(signal.variant_indices[best])
            effects.append(signal.conditional_z[best])
            ld_variances.append(signal.ld_variance or 1 / ld.n_samples)
    lead_variances = np.square(effects) * ld_variances

    def is_near(variant_indices: Ints) -> Bools:
        distances = np.abs(positions[variant_indices, None] - positions[leads])
        return distances < thresholds.LOCAL_LD_DISTANCE_BP

    hits = np.flatnonzero(is_hit)
    residual = np.where(in_panel[hits], z[hits], np.nan)
    if ld and leads and len(linked := hits[in_panel[hits]]):
        r = ld.between(ld_rows[linked], ld_rows[leads])
        # A distant r is subtracted only if it is clearly not sampling noise.
        r *= is_near(linked) | (r * r * ld.n_samples > thresholds.MIN_DISTANT_LD_CHI_SQUARE)
        # By size alone, since a swapped allele or a smaller N is not a further association.
        residual[in_panel[hits]] = np.sign(z[linked]) * np.maximum(
            np.abs(z[linked]) - np.abs(r @ effects), 0
        )
    is_unexplained = ~(np.abs(residual) <= loci[0].min_z)
    hits, residual = hits[is_unexplained], residual[is_unexplained]
    error_variance = is_near(hits) @ lead_variances
    variance_at_leads = is_near(np.array(leads, int)) @ lead_variances
    accounts = []
    for locus in loci:
        is_inside = (positions >= locus.start) & (positions <= locus.end)
        largest_variance = variance_at_leads[is_inside[leads]].max(initial=0)
        min_z = locus.min_z * float(np.sqrt(1 + largest_variance)) if ld else None
        mask = is_inside[hits]
        accounts.append(
            LocusAccount(locus, min_z, indices[hits[mask]], residual[mask], error_variance[mask])
        )
    return accounts


def build_unexplained_table(accounts: list[LocusAccount], variants: pd.DataFrame) -> pd.DataFrame:
    """Return UNEXPLAINED_HITS rows for `accounts`, from the chromosome's `variants`."""
    counts = [len(account.indices) for account in accounts]
    rows = variants.take(np.concatenate([account.indices for account in accounts]))
    residual = np.concatenate([account.residual_z for account in accounts])
    error_variance = np.concatenate([account.error_variance for account in accounts])
    min_z = np.repeat([account.locus.min_z for account in accounts], counts)
    codes = np.select(
        [np.isnan(residual), np.abs(residual) <= min_z * np.sqrt(1 + error_variance)],
        [UnexplainedReason.NOT_IN_PANEL, UnexplainedReason.WITHIN_LD_ERROR],
        UnexplainedReason.UNRESOLVED,
    )
    return pd.DataFrame(
        {
            "study_id": accounts[0].locus.study_id,
            "locus_id": np.repeat([account.locus.locus_id for account in accounts], counts),
            "variant_id": format_variant_ids(rows).array,
            **{name: rows[name].array for name in ("rsid", "chrom", "pos")},
            "neg_log10_p": neg_log10_p_from_z(rows["z"].to_numpy()),
            "residual_z": residual,
            "reason": pd.Series(codes).map(_REASON_TEXTS),
            "reason_code": codes,
        }
    )
