"""Each row's sample size, which is the effective one for a case-control study, and its MAC."""

import numpy as np
from numpy.typing import ArrayLike

from locusmith.array_types import Floats
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import SAMPLE_SIZE_COLUMNS, VariantColumns
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.settings.study import StudySettings
from locusmith.store.tables.study import SampleSizeSource

_EFFECTIVE_N_FACTORS = (1, 2, 4)


def compute_effective_n(cases: ArrayLike, controls: ArrayLike) -> Floats:
    """Return the size of the balanced study with the same power as `cases` and `controls`."""
    return 4 / (np.divide(1, cases) + np.divide(1, controls))


def resolve_sample_size(
    variants: VariantColumns, log: QcLog, settings: StudySettings
) -> tuple[SampleSizeSource | None, Floats]:
    """Replace the sample size columns of `variants` by `n`, filling gaps from `settings`.

    Return the source of `n`, and each row's minor allele count (NaN where it is unknown).
    """
    _clean_counts(variants)
    frequency = np.where(np.isnan(variants["eaf"]), variants.pop("maf"), variants["eaf"])
    maf = np.minimum(frequency, 1 - frequency)
    maf[maf == 0] = np.nan  # a frequency rounded to 0 is unknown
    if "n" not in variants and "mac" in variants:
        n_from_mac = variants["mac"] / maf / 2
        if np.isfinite(n_from_mac).any():
            variants["n"] = np.rint(np.where(n_from_mac > 0, n_from_mac, np.nan))

    explicit_total = explicit_n = float(settings.n or 0)
    if settings.cases and settings.controls:
        explicit_total = settings.cases + settings.controls
        explicit_n = float(compute_effective_n(settings.cases, settings.controls))
    implied_n = _estimate_n_if_implausible(variants, maf) if "n" in variants else None
    if implied_n is not None:
        _discard_n_column(variants, log, explicit_n, implied_n)
    if "n_eff" in variants:
        _reconcile_effective_n(variants, log, maf, explicit_n if settings.cases else np.nan)
    n, total, source = _select_n_column(variants, explicit_n, explicit_total)
    max_ratio = thresholds.N_MISMATCH_RATIO
    if source and explicit_n and not 1 / max_ratio < np.nanmax(n) / explicit_n < max_ratio:
        log.add_note(
            IngestNoteCode.N_MISMATCH,
            f"The file's N, at most {np.nanmax(n):,.0f}, is used instead of the {explicit_n:,.0f} "
            "provided. To ignore the column, pass --column n=none.",
        )
    if explicit_n:
        n = np.where(np.isnan(n), explicit_n, n)
        total = np.where(np.isnan(total), explicit_total, total)
        if not source:
            is_total = explicit_total == explicit_n
            source = SampleSizeSource.N_SETTING if is_total else SampleSizeSource.CASE_SETTINGS
    elif implied_n and not source:
        n, source = np.full(len(variants), implied_n), SampleSizeSource.IMPLIED
    for name in SAMPLE_SIZE_COLUMNS:
        variants.pop(name)
    if source:
        variants["n"] = n.astype(np.float32)
    mac = variants.pop("mac")
    return source, np.where(np.isnan(mac), 2 * total * maf, mac)


def _clean_counts(variants: VariantColumns) -> None:
    """Set non-positive and infinite counts to NaN, and remove columns that have no valid value."""
    for name in filter(variants.__contains__, SAMPLE_SIZE_COLUMNS):
        counts = variants[name]
        counts[~((counts > 0) & np.isfinite(counts))] = np.nan
        if np.isnan(counts).all():
            variants.pop(name)


def _reconcile_effective_n(
    variants: VariantColumns, log: QcLog, maf: Floats, explicit_n: float
) -> None:
    """Correct or report an `n_eff` column that the case counts contradict.

    `explicit_n` is the effective N of the study's settings, or NaN. Sources publish the full,
    half or quarter effective N under one name. A meta-analysis of cohorts with different case
    fractions has a smaller one than its pooled counts, so the SEs of log odds ratios decide.
    """
    n_eff = variants["n_eff"]
    pooled_n = compute_effective_n(variants["cases"], variants["controls"])
    ratio = _compute_median(n_eff / pooled_n)
    if np.isnan(ratio):
        ratio = float(np.nanmax(n_eff)) / explicit_n
    min_ratio, max_ratio = thresholds.EFFECTIVE_N_RATIO_RANGE
    if np.isnan(ratio) or min_ratio <= ratio <= max_ratio:
        return
    frequency = np.where(np.isnan(maf), variants["panel_eaf"], maf)
    with np.errstate(divide="ignore"):
        implied_n = 2 / (frequency * (1 - frequency) * variants["se"] ** 2)
    implied_factor = _compute_median(implied_n / n_eff)
    tolerance = thresholds.MAX_IMPLIED_EFFECTIVE_N_RATIO
    factors = [
        factor
        for factor in _EFFECTIVE_N_FACTORS
        if 1 / tolerance < implied_factor / factor < tolerance and factor * ratio <= max_ratio
    ]
    if factors == [1]:
        return
    if factors:
        variants["n_eff"] = n_eff * factors[0]
        outcome = f"It was multiplied by {factors[0]}, which its SEs confirm."
    elif ratio > max_ratio:
        variants.pop("n_eff")
        outcome = "That is impossible, so the counts were used."
    else:
        outcome = "It was used; to use the counts, pass --column n_eff=none."
    log.add_note(
        IngestNoteCode.EFFECTIVE_N_MISMATCH,
        f"Its effective N column is {ratio:.2f} times that of its case counts. {outcome}",
    )


def _compute_median(values: Floats) -> float:
    """Return the median of the finite `values`, or NaN if there are none."""
    values = values[np.isfinite(values)]
    return float(np.median(values)) if len(values) else np.nan


def _select_n_column(
    variants: VariantColumns, explicit_n: float, explicit_total: float
) -> tuple[Floats, Floats, SampleSizeSource | None]:
    """Return the effective N, the total N and their source, from the file's best columns."""
    n = total = variants["n"]
    source = SampleSizeSource.N_COLUMN if "n" in variants else None
    if "cases" in variants and "controls" in variants:
        total = variants["cases"] + variants["controls"]
        n = compute_effective_n(variants["cases"], variants["controls"])
        source = SampleSizeSource.CASE_COLUMNS
    elif source and explicit_n and explicit_total != explicit_n:
        # The column may be the total or the effective N; assume whichever is nearer.
        max_n = np.nanmax(n)
        if abs(max_n - explicit_total) < abs(max_n - explicit_n):
            n, source = n * (explicit_n / explicit_total), SampleSizeSource.SCALED_N_COLUMN
    if "n_eff" in variants or "n_eff_half" in variants:
        n = variants["n_eff"] if "n_eff" in variants else 2 * variants["n_eff_half"]
        source = SampleSizeSource.EFFECTIVE_N_COLUMN
    return n, total, source


def _discard_n_column(
    variants: VariantColumns, log: QcLog, explicit_n: float, implied_n: float
) -> None:
    max_n = np.nanmax(variants.pop("n"))
    if explicit_n:
        outcome = "replaced by the N provided"
    elif implied_n:
        outcome = "replaced by the N that they imply for a trait of variance 1"
    else:
        outcome = "ignored"
    log.add_note(
        IngestNoteCode.N_COLUMN_REPLACED,
        f"Its N column, at most {max_n:g}, is not a plausible sample size for its SEs and "
        f"frequencies. It was {outcome}.",
    )


def _estimate_n_if_implausible(variants: VariantColumns, maf: Floats) -> float | None:
    """Return None if the N column is plausible; otherwise the N that SEs imply, or 0 without SEs.

    1 / (2 f (1 - f) SE^2) is N divided by the trait's variance, which is unknown. So only a small
    N that is wrong by orders of magnitude is rejected.
    """
    max_n = np.nanmax(variants["n"])
    if max_n >= thresholds.MAX_COHORT_COUNT:
        return None
    frequency = np.where(np.isnan(maf), variants["panel_eaf"], maf)
    implied_n = 1 / (2 * frequency * (1 - frequency) * variants["se"] ** 2)
    implied_n = implied_n[np.isfinite(implied_n)]
    median_n = float(np.median(implied_n).round()) if len(implied_n) else 0
    impossible_fraction = (2 * variants["n"] * maf < thresholds.MIN_POSSIBLE_MAC).mean()
    max_ratio: float = thresholds.MAX_IMPLIED_RATIO
    if impossible_fraction > thresholds.MAX_IMPOSSIBLE_MAC_FRACTION:
        max_ratio = thresholds.MAX_IMPLIED_RATIO_SMALL_N
    elif "trait" in variants:  # molecular traits have arbitrary units and small samples
        max_ratio = np.inf
    elif max_n < thresholds.SMALL_N:
        max_ratio = thresholds.MAX_IMPLIED_RATIO_SMALL_N
    is_implausible = max_n < thresholds.MIN_PLAUSIBLE_N or median_n > max_ratio * max_n
    return median_n if is_implausible else None
