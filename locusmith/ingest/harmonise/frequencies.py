"""Validation of a study's allele frequencies, and their comparison with the panel's."""

import numpy as np

from locusmith.array_types import Bools, Floats, Ints
from locusmith.formats.studies.column_inference import FREQUENCY_FIELDS
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import Column, VariantColumns
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.ingest.study_qc import FrequencyCheck
from locusmith.reference.panel_index import PanelIndex
from locusmith.store.notes import Note

FREQUENCY_NOTES = {
    FrequencyCheck.ALWAYS_MINOR: Note(
        IngestNoteCode.FREQUENCY_ALWAYS_MINOR,
        "Its frequencies never exceed 0.5 although the panel's do: they are minor allele "
        "frequencies, so they cannot confirm the effect allele.",
    ),
    FrequencyCheck.INVERTED: Note(
        IngestNoteCode.FREQUENCY_INVERTED,
        "Its frequencies are inverted relative to the panel's, and were used only as minor allele "
        "frequencies.",
    ),
    FrequencyCheck.DIFFERS: Note(
        IngestNoteCode.FREQUENCY_DIFFERS,
        "Its frequencies differ from the panel's as another ancestry's would, so the panel's LD "
        "may not match the study.",
    ),
}
_FREQUENCY_COLUMNS: tuple[Column, ...] = ("eaf", "maf")


def discard_invalid_counts(variants: VariantColumns, log: QcLog, mapping: ColumnMap) -> None:
    """Remove the frequency and N that are derived from allele counts, if these exceed the total."""
    columns = mapping.columns
    if "alt_count" not in columns or not columns.keys().isdisjoint(FREQUENCY_FIELDS.values()):
        return
    eaf = variants["eaf"]
    if ((eaf > 1) | (eaf < 0)).sum() > thresholds.PERCENTAGE_VALUE_FRACTION * np.isfinite(
        eaf
    ).sum():
        variants.pop("eaf")
        variants.pop("n")
        total_column = columns.get("n") or columns.get("allele_number")
        log.add_note(
            IngestNoteCode.ALLELE_COUNTS_INVALID,
            f"Its allele count {columns['alt_count']} exceeds the total that {total_column} "
            "implies, so neither column was used.",
        )


def clean_frequencies(variants: VariantColumns, log: QcLog) -> None:
    """Convert percentages to fractions, and set frequencies outside [0, 1] to NaN."""
    for name in filter(variants.__contains__, _FREQUENCY_COLUMNS):
        values = variants[name]
        above_one_count, finite_count = (values > 1).sum(), np.isfinite(values).sum()
        # In a short list, a single value above 1 is a typo or a row of totals.
        is_single_outlier = above_one_count == 1 and finite_count > 2
        is_frequent = above_one_count > thresholds.PERCENTAGE_VALUE_FRACTION * finite_count
        if is_frequent and not is_single_outlier:
            values /= 100
            log.add_note(
                IngestNoteCode.FREQUENCY_PERCENTAGES, "Its frequencies were read as percentages."
            )
        values[(values < 0) | (values > 1)] = np.nan  # GWAMA writes -9 for missing


def get_panel_eaf(
    variants: VariantColumns, panel: PanelIndex, panel_indices: Ints, row_indices: Ints
) -> Floats:
    """Return the panel's frequency of the study's effect allele, for each of `row_indices`.

    `panel_indices` has one entry per row of `variants`, which must be >= 0 at `row_indices`.
    """
    matches = panel_indices[row_indices]
    is_same_allele = variants["effect"][row_indices] == panel.effect[matches]
    return np.where(is_same_allele, panel.eaf[matches], 1 - panel.eaf[matches])


def compare_frequencies(
    variants: VariantColumns, panel: PanelIndex, panel_indices: Ints, row_indices: Ints
) -> tuple[FrequencyCheck, float | None]:
    """Compare the common SNPs among `row_indices` with the panel; return the result and r."""
    study_eaf = variants["eaf"][row_indices]
    panel_eaf = get_panel_eaf(variants, panel, panel_indices, row_indices)
    has_only_maf = not np.isfinite(study_eaf).any()
    if has_only_maf:
        study_eaf, panel_eaf = _to_maf(variants["maf"][row_indices]), _to_maf(panel_eaf)
    is_common = np.abs(panel_eaf - 0.5) < 0.5 - thresholds.MIN_COMPARED_MAF
    is_comparable = np.isfinite(study_eaf) & is_common
    study_eaf, panel_eaf = study_eaf[is_comparable], panel_eaf[is_comparable]
    min_count = thresholds.MIN_FREQUENCY_COMPARISON_COUNT
    if len(study_eaf) < min_count or np.ptp(study_eaf) == 0 or np.ptp(panel_eaf) == 0:
        return FrequencyCheck.UNCHECKED, None
    r = round(float(np.corrcoef(study_eaf, panel_eaf)[0, 1]), 3)
    direct_error = np.abs(study_eaf - panel_eaf).mean()
    agrees = direct_error < thresholds.MAX_MEAN_EAF_DIFFERENCE
    if has_only_maf:
        return FrequencyCheck.MINOR_AGREES if agrees else FrequencyCheck.DIFFERS, r
    inverted_error = np.abs(1 - study_eaf - panel_eaf).mean()
    maf_error = np.abs(study_eaf - _to_maf(panel_eaf)).mean()
    max_maf_error = thresholds.MAX_MAF_ERROR_RATIO * min(direct_error, inverted_error)
    if study_eaf.max() <= 0.5 and maf_error < max_maf_error:
        return FrequencyCheck.ALWAYS_MINOR, r
    # Inversion is undetectable where the panel's frequency is near 0.5.
    detectable_count = max(int(is_inverted(1 - panel_eaf, panel_eaf).sum()), min_count)
    inverted_count = is_inverted(study_eaf, panel_eaf).sum()
    if (
        inverted_error < thresholds.MAX_INVERTED_ERROR_RATIO * direct_error
        or inverted_count > thresholds.MAX_INVERTED_FRACTION * detectable_count
    ):
        return FrequencyCheck.INVERTED, r
    return FrequencyCheck.AGREES if agrees else FrequencyCheck.DIFFERS, r


def is_inverted(study_eaf: Floats, panel_eaf: Floats) -> Bools:
    """Return where `study_eaf` is far from `panel_eaf` and near `1 - panel_eaf`."""
    is_far = np.abs(study_eaf - panel_eaf) > thresholds.MIN_INVERTED_EAF_DIFFERENCE
    return is_far & (np.abs(1 - study_eaf - panel_eaf) < thresholds.INVERTED_EAF_TOLERANCE)


def _to_maf(frequencies: Floats) -> Floats:
    return np.minimum(frequencies, 1 - frequencies)
