"""Replacement of z by the z of the row's p, where p is the more exact of the two."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats, Ints
from locusmith.errors import InputError
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.methods.pvalues import abs_z_from_neg_log10_p
from locusmith.store.tables.study import ZSource

Z_95 = 1.959964  # the 97.5th percentile of the standard normal distribution
_INTEGER_TOLERANCE = 1e-6
_PRECHECK_ROW_COUNT = 100


@dataclass(frozen=True)
class ReportedEffects:
    """Each row's statistics as the file has them; NaN where it has none."""

    beta: Floats  # the logarithm of `odds_ratio` where `is_ratio`
    se: Floats
    odds_ratio: Floats
    is_ratio: Bools
    lower: Floats  # of the 95% interval; a ratio if the row has one
    upper: Floats
    neg_log10_p: Floats

    def compute_z_bounds(self, indices: Ints) -> tuple[Floats, Floats]:
        """Return the minimum and maximum |z| that rounding allows for the rows at `indices`."""
        beta, se, ratio = self.beta[indices], self.se[indices], self.odds_ratio[indices]
        lower, upper = self.lower[indices], self.upper[indices]
        is_ratio = self.is_ratio[indices]
        beta_error = np.where(
            is_ratio,
            estimate_rounding_error(ratio) / ratio,
            estimate_rounding_error(np.where(is_ratio, np.nan, beta)),
        )
        has_ratio = ~np.isnan(ratio)
        width = np.where(has_ratio, np.log(upper / lower), upper - lower)
        width_error = sum(
            estimate_rounding_error(bound) / np.where(has_ratio, bound, 1)
            for bound in (lower, upper)
        )
        se_error = np.where(np.isnan(se), width_error / (2 * Z_95), estimate_rounding_error(se))
        se = np.where(np.isnan(se), width / (2 * Z_95), se)
        return (
            (np.abs(beta) - beta_error) / (se + se_error),
            (np.abs(beta) + beta_error) / np.maximum(se - se_error, 0),
        )


def reconcile_z_with_p(
    variants: VariantColumns, log: QcLog, reported: ReportedEffects, *, p_is_corrected: bool
) -> float | None:
    """Take z from p where rounding explains their difference, or p is from a corrected test.

    `p_is_corrected` is whether the layout reports such tests. Return the fraction of compared rows
    whose p and effect disagree beyond rounding, or None if none was compared.
    """
    z, z_source, neg_log10_p = variants["z"], variants["z_source"], reported.neg_log10_p
    is_nominal = (np.abs(z) > thresholds.NOMINAL_Z) | (neg_log10_p > thresholds.NOMINAL_NEG_LOG10_P)
    is_candidate = (is_nominal & (z_source < ZSource.P)) | (z_source == ZSource.INTERVAL)
    indices = np.flatnonzero(is_candidate & ~np.isnan(neg_log10_p))
    min_z, max_z = reported.compute_z_bounds(indices)
    abs_z, z_from_p = np.abs(z[indices]), abs_z_from_neg_log10_p(neg_log10_p[indices])
    is_interval, is_from_effect = (
        z_source[indices] == ZSource.INTERVAL,
        z_source[indices] != ZSource.Z,
    )
    has_p = np.isfinite(z_from_p)
    is_inexact = is_from_effect & (max_z - min_z > 2 * thresholds.MAX_Z_ROUNDING_ERROR)
    if (is_inexact := is_inexact & ~has_p).any():
        inexact = indices[is_inexact]
        pooled_z = _compute_pooled_z(variants, inexact, reported.beta[inexact])
        z[inexact] = np.copysign(pooled_z.clip(min_z[is_inexact], max_z[is_inexact]), z[inexact])
        z_source[inexact] = ZSource.ROUNDED_EFFECT

    difference = np.abs(abs_z - z_from_p)
    is_rounded = (
        is_from_effect
        & has_p
        & (abs_z > 0)
        & (is_interval | (difference > thresholds.MIN_Z_CORRECTION))
        & (min_z < max_z)
        & (min_z <= z_from_p)
        & (z_from_p <= max_z)
    )
    is_compared = has_p & is_nominal[indices]
    is_different = is_compared & ~is_rounded & (difference > thresholds.MIN_Z_CORRECTION)
    tolerance = thresholds.P_MISMATCH_ABSOLUTE_Z + thresholds.P_MISMATCH_RELATIVE_Z * abs_z
    smaller_z = np.minimum(abs_z, z_from_p)
    is_mismatch = (
        is_different & (difference > tolerance) & (smaller_z < thresholds.MAX_COMPARABLE_Z)
    )
    is_severe = is_mismatch & (difference > thresholds.SEVERE_P_MISMATCH_RELATIVE_Z * smaller_z)
    compared_count = int(is_compared.sum())
    # Genomic control scales every row equally, whereas the SE or p of another analysis scatters.
    ratio = z_from_p / abs_z
    median_ratio = float(np.median(ratio[is_compared])) if compared_count else 1
    is_scattered = is_mismatch & (np.abs(ratio / median_ratio - 1) > thresholds.MAX_Z_SCATTER)
    _validate_same_test(is_severe, compared_count, thresholds.MAX_SEVERE_P_MISMATCH_FRACTION)
    if not p_is_corrected:
        _validate_same_test(is_scattered, compared_count, thresholds.MAX_SCATTERED_Z_FRACTION)

    is_corrected = is_different & (abs_z > 0) & p_is_corrected
    # Genomic control or another test changes the median row, unlike a correction of rare variants.
    if not p_is_corrected and abs(median_ratio - 1) <= thresholds.MAX_MEDIAN_Z_DIFFERENCE:
        is_corrected = is_mismatch & _mask_inflated_rows(variants, indices, abs_z, z_from_p)
    for mask, code, cause in (
        (is_rounded, IngestNoteCode.EFFECTS_ROUNDED, "Its effects are rounded"),
        (is_corrected, IngestNoteCode.P_CORRECTED, "Its p is from a corrected test (Firth or SPA)"),
    ):
        if len(replaced := indices[mask]):
            z[replaced], z_source[replaced] = np.copysign(z_from_p[mask], z[replaced]), ZSource.P
            log.add_note(
                code, f"{cause}, so z is from p where they differ: {len(replaced):,} rows."
            )
    if not compared_count:
        return None
    remaining_fraction = (is_mismatch & ~is_corrected).sum() / compared_count
    if remaining_fraction > thresholds.P_MISMATCH_NOTE_FRACTION:
        log.add_note(
            IngestNoteCode.P_MISMATCH,
            f"p disagrees with the effects in {remaining_fraction:.0%} of the rows with p < 0.05. "
            "z was derived from the effects; to use p, pass --column se=none --column z=none.",
        )
    return float(is_mismatch.sum() / compared_count)


def estimate_rounding_error(values: Floats) -> Floats:
    """Return half a unit in the last printed digit of each of `values`; 0 if none is rounded.

    A column may have a fixed number of decimals, or of significant digits.
    """
    error = np.zeros(len(values))
    indices = np.flatnonzero(np.isfinite(values) & (values != 0))
    magnitudes = np.abs(values[indices])
    for unit, max_digits in (
        (np.ones(len(indices)), thresholds.MAX_EFFECT_DECIMALS),
        (10 ** (np.floor(np.log10(magnitudes)) + 1), thresholds.MAX_EFFECT_DIGITS),
    ):
        fractions = magnitudes / unit
        for scale in 10.0 ** np.arange(1, max_digits + 1):
            if all(
                _are_positive_integers(part * scale)
                for part in (fractions[:_PRECHECK_ROW_COUNT], fractions)
            ):
                error[indices] = np.maximum(error[indices], unit / scale / 2)
                break
    return error


def _are_positive_integers(values: Floats) -> bool:
    return bool(((np.abs(values - np.rint(values)) < _INTEGER_TOLERANCE) & (values > 0.5)).all())


def _compute_pooled_z(variants: VariantColumns, indices: Ints, beta: Floats) -> Floats:
    """Return |z| at `indices` with the SE pooled over each region, to average out its rounding.

    SE * sqrt(f (1 - f) N) is nearly constant among proxies. A row without a frequency keeps its z.
    """
    abs_z, eaf = np.abs(variants["z"][indices]), variants["eaf"][indices]
    frequency = np.where(np.isnan(eaf), variants["maf"][indices], eaf)
    scale = np.sqrt(frequency * (1 - frequency) * np.nan_to_num(variants["n"][indices], nan=1))
    regions = [
        variants.get_trait_codes()[indices],
        variants["chrom"][indices],
        variants["pos"][indices] // thresholds.SE_POOLING_WINDOW_BP,
    ]
    constants = pd.Series(np.abs(beta) / abs_z * scale).where(scale > 0)
    factors = constants / constants.groupby(regions).transform("median")
    return np.where(variants.has_position()[indices], abs_z * factors.fillna(1), abs_z)


def _mask_inflated_rows(
    variants: VariantColumns, indices: Ints, abs_z: Floats, z_from_p: Floats
) -> Bools:
    """Return which of the rows at `indices` a Firth or saddlepoint correction may have reduced."""
    if "trait" in variants:  # the beta / SE of a QTL is a t statistic, which exceeds its z
        return np.zeros(len(indices), bool)
    frequency = np.fmin(variants["eaf"][indices], 1 - variants["eaf"][indices])
    is_common = np.fmin(frequency, variants["maf"][indices]) > thresholds.MAX_CORRECTED_MAF
    # Rows that are tied at the smallest p may have been clamped to it.
    is_smallest_p = z_from_p == z_from_p.max(where=np.isfinite(z_from_p), initial=0)
    is_clamped = is_smallest_p & (is_smallest_p.sum() > 1)
    return (z_from_p < abs_z) & ~is_common & ~is_clamped


def _validate_same_test(is_mismatch: Bools, compared_count: int, max_fraction: float) -> None:
    if (
        compared_count >= thresholds.MIN_P_COMPARISON_COUNT
        and is_mismatch.sum() > max_fraction * compared_count
    ):
        raise InputError(
            "its p and its effects are from different tests: they imply different z in "
            f"{is_mismatch.sum() / compared_count:.0%} of rows with p < 0.05. Pass --column "
            "p=none to use the effects, or --column se=none --column z=none to use p."
        )
