"""Checks that a study's effects refer to its effect allele."""

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.studies.column_inference import FREQUENCY_FIELDS
from locusmith.formats.studies.column_map import ColumnMap
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.ingest.study_qc import FrequencyCheck
from locusmith.store.notes import Note
from locusmith.store.tables.study import DirectionCheck, ZSource


def compare_with_known_hits(variants: pd.DataFrame, known_hits: pd.DataFrame) -> tuple[bool, Note]:
    """Return whether the signs of `known_hits` confirm those of `variants`, and a note.

    Both frames have the VARIANTS columns. Raise InputError if the signs are mostly opposite.
    """
    pairs = _select_signed_associations(variants).merge(
        _select_signed_associations(known_hits), on=["variant_key", "effect_allele"]
    )
    concordant_count = int((pairs["z_x"] * pairs["z_y"] > 0).sum())
    summary = f"{concordant_count} of {len(pairs)} known hits have the same sign in this study"
    note = Note(IngestNoteCode.KNOWN_HITS_COMPARED, f"{summary}.")
    if len(pairs) < thresholds.MIN_KNOWN_HIT_COUNT:
        return False, note
    if concordant_count <= thresholds.SIGN_REJECTION_FRACTION * len(pairs):
        raise InputError(
            f"only {summary}, so its effects refer to the other allele or its trait is reversed. "
            "Pass --column effect_allele=NAME with the correct column."
        )
    return concordant_count >= thresholds.SIGN_CONFIRMATION_FRACTION * len(pairs), note


def check_by_frequencies(
    variants: pd.DataFrame, frequency_check: FrequencyCheck | None, mapping: ColumnMap
) -> DirectionCheck:
    """Return whether `frequency_check` verifies the direction of effects.

    Raise InputError if any of `variants` has a signed effect, and the frequencies suggest that it
    is for another allele.
    """
    has_signs = (variants["z_source"] != ZSource.UNSIGNED_P.label).any()
    if has_signs and frequency_check == FrequencyCheck.INVERTED:
        raise _build_inverted_frequency_error(mapping)
    if has_signs and frequency_check == FrequencyCheck.ALWAYS_MINOR and _assumes_alt(mapping):
        column = _get_frequency_column(mapping)
        eaf_option = f" --column eaf={column}" if column else ""
        raise InputError(
            f"its effects are assumed to be for the ALT allele, but {column or 'its frequency'} "
            "never exceeds 0.5, so the analysis appears to have counted the minor allele, as "
            "PLINK 1.9 files do without --keep-allele-order. Add a column of the counted alleles, "
            f"and pass --column effect_allele=NAME{eaf_option}. If the effects are for "
            f"ALT, pass --column {f'maf={column}' if column else 'eaf=none'}."
        )
    if frequency_check == FrequencyCheck.AGREES and _has_effect_allele_frequency(mapping):
        return DirectionCheck.FREQUENCIES
    return DirectionCheck.UNVERIFIED


def _select_signed_associations(variants: pd.DataFrame) -> pd.DataFrame:
    is_signed = variants["z_source"] != ZSource.UNSIGNED_P.label
    return variants.loc[(variants["z"].abs() > thresholds.NOMINAL_Z) & is_signed]


def _has_effect_allele_frequency(mapping: ColumnMap) -> bool:
    """Return whether the file ties its frequency to the effect allele.

    A frequency of A1 matches the panel whichever allele the effect refers to.
    """
    return mapping.has_documented_effect_allele or not mapping.columns.keys().isdisjoint(
        ("eaf", "other_freq")
    )


def _assumes_alt(mapping: ColumnMap) -> bool:
    """Return whether the effect allele and the frequency are both ALT's, by convention alone."""
    columns = mapping.columns
    return "effect_allele" not in columns or (
        "alt_freq" in columns and columns["effect_allele"] == columns.get("alt")
    )


def _get_frequency_column(mapping: ColumnMap) -> str | None:
    return next(filter(None, map(mapping.columns.get, FREQUENCY_FIELDS.values())), None)


def _build_inverted_frequency_error(mapping: ColumnMap) -> InputError:
    column = _get_frequency_column(mapping)
    other_column = mapping.columns.get("other_allele", "NAME")
    maf_option = f"maf={column}" if column else "eaf=none"
    eaf_option = f" --column eaf={column}" if column else ""
    return InputError(
        "its frequencies are inverted relative to the panel's (frequency_check: mirrored), so they "
        "refer to the other allele; if its effects do too, every direction would be reversed. If "
        f"only the frequencies do, pass --column {maf_option}. If the effects do too, pass "
        f"--column effect_allele={other_column}{eaf_option}. --known-hits distinguishes the two "
        f"cases. {mapping}"
    )
