"""Derivation of a signed z for each row from its beta, odds ratio, SE, z, interval or p."""

import numpy as np

from locusmith.array_types import Bools, Floats, Ints
from locusmith.errors import InputError
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.ingest.harmonise.p_reconciliation import Z_95, ReportedEffects, reconcile_z_with_p
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.methods.pvalues import abs_z_from_neg_log10_p
from locusmith.store.tables.study import ZSource

_UNDERFLOW_NEG_LOG10_P = 323.3  # of the smallest positive double
_NEG_LOG10_P_TOLERANCE = 1e-9


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def derive_effects(variants: VariantColumns, log: QcLog, mapping: ColumnMap) -> float | None:
    """Replace the effect columns of `variants` by `beta`, `se`, `z` and `z_source`.

    The explicit fields of `mapping` skip the plausibility checks. Return the fraction of nominally
    significant rows whose p disagrees with z, or None if there are none.
    """
    explicit_fields = mapping.explicit_fields & mapping.columns.keys()
    ratio, lower, upper = variants["odds_ratio"], variants["ci_lower"], variants["ci_upper"]
    is_ratio = (
        np.isnan(variants["beta"]) if "odds_ratio" in variants else np.zeros(len(variants), bool)
    )
    beta, interval_se = _extract_beta(variants)
    se, reported_z = variants.pop("se"), variants.pop("z")
    neg_log10_p = _extract_neg_log10_p(variants, log)
    if "beta" not in explicit_fields:
        _validate_beta_scale(beta, se, neg_log10_p)
    se = _set_missing(se, (se <= 0) | np.isinf(se))
    sign = np.sign(beta, dtype=np.float32)
    np.copyto(sign, variants.pop("sign"), where=np.isnan(beta) | (beta == 0))
    if not (reported_z < 0).any() and (reported_z > 0).any():  # the column may contain |z|
        reported_z = np.where(sign < 0, -reported_z, reported_z)
    z = np.full(len(variants), np.nan) if "z" in explicit_fields else beta / se
    z_source = np.zeros(len(variants), np.int8)

    def assign_z(source: ZSource, values: Floats, row_indices: Ints) -> None:
        z[row_indices], z_source[row_indices] = values, source

    missing = np.flatnonzero(~np.isfinite(z))
    assign_z(ZSource.Z, reported_z[missing], missing)
    missing = missing[~np.isfinite(z[missing])]
    assign_z(ZSource.INTERVAL, beta[missing] / interval_se[missing], missing)
    missing = missing[~np.isfinite(z[missing])]
    if np.isinf(neg_log10_p[missing]).any():
        _validate_zero_p_values(neg_log10_p)
    abs_z = _convert_p_to_abs_z(neg_log10_p[missing], log)
    # An effect rounded to 0 has no sign, which matters only if p is small.
    is_rounded_null = (beta[missing] == 0) & (abs_z < thresholds.NOMINAL_Z)
    is_null = is_rounded_null | (abs_z == 0) | (sign[missing] == 0)
    assign_z(ZSource.P, np.where(is_null, 0, sign[missing]) * abs_z, missing)
    z_source[missing[np.isinf(neg_log10_p[missing])]] = ZSource.ZERO_P
    is_unsigned = np.isnan(z[missing])
    assign_z(ZSource.UNSIGNED_P, abs_z[is_unsigned], missing[is_unsigned])

    if "z" not in explicit_fields:
        _validate_z_is_signed(z[z_source == ZSource.Z])
    _validate_sign_agreement(z, beta)
    variants["z"], variants["z_source"] = z, z_source
    reported = ReportedEffects(beta, se, ratio, is_ratio, lower, upper, neg_log10_p)
    p_mismatch = reconcile_z_with_p(
        variants, log, reported, p_is_corrected=mapping.layout.p_is_corrected
    )
    missing = np.flatnonzero(np.isnan(se) & (z_source != ZSource.UNSIGNED_P))
    implied_se = beta[missing] / z[missing]
    # Rounding changes a small effect relatively more than it changes the width of its interval.
    is_valid = (implied_se > 0) & np.isfinite(implied_se) & np.isnan(interval_se[missing])
    se[missing] = np.where(is_valid, implied_se, interval_se[missing])
    variants["beta"], variants["se"] = np.multiply(z, se, out=beta, where=np.isnan(beta)), se
    variants["beta"][z_source == ZSource.UNSIGNED_P] = np.nan
    return p_mismatch


def remove_signs(variants: VariantColumns, mask: Bools) -> None:
    """Mark the rows in `mask` as having no known direction of effect."""
    variants["z"][mask] = np.abs(variants["z"][mask])
    variants["beta"][mask], variants["z_source"][mask] = np.nan, ZSource.UNSIGNED_P


def _extract_beta(variants: VariantColumns) -> tuple[Floats, Floats]:
    """Return beta, with odds ratios converted to logs, and the SE implied by the 95% interval."""
    has_ratio, has_interval = "odds_ratio" in variants, "ci_lower" in variants
    beta, ratio = variants.pop("beta"), variants.pop("odds_ratio")
    lower, upper = variants.pop("ci_lower"), variants.pop("ci_upper")
    if has_ratio:
        variants["invalid_ratio"] = (ratio <= 0) & np.isnan(beta)
        negative_fraction = (variants["invalid_ratio"] & (ratio < 0)).mean()
        if negative_fraction > thresholds.MAX_NEGATIVE_ODDS_RATIO_FRACTION:
            raise InputError(
                f"{negative_fraction:.0%} of its odds ratios are negative. If they are log odds "
                "ratios, pass --column beta=NAME --column odds_ratio=none."
            )
        beta = np.where(np.isnan(beta), np.log(np.where(ratio > 0, ratio, np.nan)), beta)
    interval_se = lower  # all NaN without an interval
    if has_interval:
        lower, upper = (np.where(np.isnan(ratio), end, np.log(end)) for end in (lower, upper))
        is_valid = (lower <= beta) & (beta <= upper) & (lower < upper)
        interval_se = np.where(is_valid, (upper - lower) / (2 * Z_95), np.nan)
    return _set_missing(beta, np.isinf(beta)), interval_se


def _set_missing(values: Floats, mask: Bools) -> Floats:
    """Set `values[mask]` to NaN, in place unless `values` is the view of an absent column."""
    values = np.require(values, float, "W")
    values[mask] = np.nan
    return values


def _extract_neg_log10_p(variants: VariantColumns, log: QcLog) -> Floats:
    neg_log10_p = variants.pop("neg_log10_p")
    is_invalid = neg_log10_p < -_NEG_LOG10_P_TOLERANCE
    if is_invalid.mean() > thresholds.MAX_INVALID_P_FRACTION:
        log.add_note(
            IngestNoteCode.P_COLUMN_INVALID,
            "Its p column has many values outside 0 to 1 and was not used. If it contains "
            "-log10 p, pass --column neg_log10_p=NAME.",
        )
        return np.full(len(variants), np.nan)
    return np.where(is_invalid, np.nan, neg_log10_p) if is_invalid.any() else neg_log10_p


def _convert_p_to_abs_z(neg_log10_p: Floats, log: QcLog) -> Floats:
    is_zero_p = np.isinf(neg_log10_p)
    if zero_count := is_zero_p.sum():
        log.add_note(
            IngestNoteCode.P_UNDERFLOW,
            f"{zero_count:,} rows have p = 0 and no other source of z; p = 5e-324 was assumed.",
        )
    return abs_z_from_neg_log10_p(
        np.where(is_zero_p, _UNDERFLOW_NEG_LOG10_P, neg_log10_p.clip(min=0))
    )


def _validate_zero_p_values(neg_log10_p: Floats) -> None:
    """Raise InputError if p = 0 results from rounding, since such a row may not be significant."""
    p = 10 ** -neg_log10_p[np.isfinite(neg_log10_p)]
    min_count = thresholds.MIN_ROWS_TO_INFER_FORMAT
    if len(p):
        scaled = p * 10**thresholds.MAX_P_DECIMALS
        is_rounded = len(p) >= min_count and np.allclose(scaled, np.rint(scaled), 1e-12, atol=0)
    else:
        is_rounded = bool(np.isinf(neg_log10_p).sum() >= min_count)
    if is_rounded:
        raise InputError(
            "its small p have been rounded to 0, and those rows have no other source of z. Save p "
            "with its exponent (1.2e-9), or supply beta and se."
        )


def _validate_beta_scale(beta: Floats, se: Floats, neg_log10_p: Floats) -> None:
    """Raise InputError if `beta` looks like odds ratios and p does not confirm `beta / se`."""
    finite_count = np.isfinite(beta).sum()
    if (
        finite_count < thresholds.MIN_ROWS_TO_INFER_FORMAT
        or (beta <= 0).sum() > thresholds.MAX_MISSING_CODE_FRACTION * finite_count
    ):
        return
    relative_error = np.abs(beta / se / abs_z_from_neg_log10_p(neg_log10_p) - 1)
    matching_fraction = (relative_error < thresholds.Z_RELATIVE_TOLERANCE).mean()
    min_median, max_median = thresholds.ODDS_RATIO_MEDIAN_RANGE
    if (
        min_median < np.nanmedian(beta) < max_median
        and matching_fraction < thresholds.MIN_BETA_MATCHES_P_FRACTION
    ):
        raise InputError(
            "its betas are all positive and near 1, as odds ratios are. Pass --column "
            "odds_ratio=NAME if they are odds ratios, or --column beta=NAME if they are not."
        )


def _validate_z_is_signed(z: Floats) -> None:
    """Raise InputError if `z` has many null values but no negative one, as |z| does."""
    null_count = ((z > 0) & (z < thresholds.NOMINAL_Z)).sum()
    if null_count >= thresholds.MIN_UNSIGNED_Z_COUNT and not (z < 0).any():
        raise InputError(
            f"its z column has no negative values in {len(z):,} rows; expected signed z-scores. "
            "Pass --column beta=NAME for a signed effect, or --column z=NAME if every effect "
            "allele increases the trait."
        )


def _validate_sign_agreement(z: Floats, beta: Floats) -> None:
    opposite_fraction = ((z < 0) & (beta > 0) | (z > 0) & (beta < 0)).mean()
    if opposite_fraction > thresholds.MAX_OPPOSITE_SIGN_FRACTION:
        raise InputError(
            f"its z and its effects have opposite signs in {opposite_fraction:.0%} of rows. Ignore "
            "the wrong column with --column z=none, or --column beta=none --column odds_ratio=none."
        )
