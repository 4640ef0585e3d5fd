"""Strand resolution. `panel_indices` is each row's index in the panel, or -1."""

import numpy as np

from locusmith.array_types import Bools, Ints
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import ALLELE_COLUMNS, VariantColumns
from locusmith.ingest.harmonise.frequencies import get_panel_eaf, is_inverted
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.reference.alleles import complement_bases, is_base, is_palindromic
from locusmith.reference.panel_index import PanelIndex


def flip_reverse_strand_snps(
    variants: VariantColumns, panel: PanelIndex, panel_indices: Ints
) -> tuple[Bools, int]:
    """Flip the non-palindromic SNPs that match the panel only on the reverse strand.

    Update `panel_indices` in place. Return a mask of the strand-informative rows, which are the
    matched non-palindromic SNPs, and the number flipped.
    """
    effect, other = variants["effect"], variants["other"]
    is_unambiguous_snp = is_base(effect) & is_base(other) & ~is_palindromic(effect, other)
    unmatched = np.flatnonzero(is_unambiguous_snp & (panel_indices < 0))
    complemented = VariantColumns(
        {
            "chrom": variants["chrom"][unmatched],
            "pos": variants["pos"][unmatched],
            "effect": complement_bases(effect[unmatched]),
            "other": complement_bases(other[unmatched]),
        },
        variants.alleles,
    )
    panel_indices[unmatched] = panel.find_keys(complemented.compute_keys())
    flipped = unmatched[panel_indices[unmatched] >= 0]
    _flip_strand(variants, flipped)
    return is_unambiguous_snp & (panel_indices >= 0), len(flipped)


def resolve_palindromes(
    variants: VariantColumns,
    log: QcLog,
    panel: PanelIndex,
    panel_indices: Ints,
    *,
    is_informative: Bools,
    flipped_count: int,
    eaf_is_reliable: bool,
) -> Bools:
    """Put A/T and C/G SNPs on the panel's strand; return a mask of those that are unresolved.

    `is_informative` and `flipped_count` are the results of `flip_reverse_strand_snps`.
    """
    effect, other = variants["effect"], variants["other"]
    is_palindrome = is_palindromic(effect, other)
    informative_count = is_informative.sum()
    if (
        flipped_count > thresholds.SINGLE_STRAND_FRACTION * informative_count
        and flipped_count >= thresholds.MIN_REVERSE_STRAND_SNP_COUNT
    ):
        log.add_note(
            IngestNoteCode.REVERSE_STRAND,
            "Its SNPs are on the reverse strand, and were all flipped.",
        )
        _flip_strand(variants, np.flatnonzero(is_base(effect) & is_base(other) & ~is_informative))
        flipped_count = 0
    elif flipped_count:
        log.add_note(
            IngestNoteCode.REVERSE_STRAND,
            f"{flipped_count:,} SNPs were on the reverse strand, and were flipped.",
        )

    palindrome_indices = np.flatnonzero(is_palindrome & (panel_indices >= 0) & eaf_is_reliable)
    study_eaf = variants["eaf"][palindrome_indices]
    panel_eaf = get_panel_eaf(variants, panel, panel_indices, palindrome_indices)
    distance_from_half = np.minimum(np.abs(study_eaf - 0.5), np.abs(panel_eaf - 0.5))
    has_informative_eaf = distance_from_half > 0.5 - thresholds.MAX_INFORMATIVE_MAF
    # Tools that align a file often correct every SNP except the palindromes.
    needs_flip = is_inverted(study_eaf, panel_eaf)
    if needs_flip.any():
        # Strand cannot explain an inverted frequency at any other SNP, so those SNPs estimate the
        # rate of frequency errors.
        controls = np.flatnonzero(is_informative)
        control_eaf = get_panel_eaf(variants, panel, panel_indices, controls)
        error_count = is_inverted(variants["eaf"][controls], control_eaf).sum()
        needs_flip &= needs_flip.sum() * len(controls) >= (
            thresholds.MIN_PALINDROME_INVERSION_RATIO * error_count * len(palindrome_indices)
        )

    is_unresolved = np.zeros(len(variants), bool)
    tolerated_fraction = 1 - thresholds.SINGLE_STRAND_FRACTION
    if flipped_count > tolerated_fraction * informative_count or needs_flip.sum() >= max(
        thresholds.MIN_INVERTED_PALINDROME_COUNT, tolerated_fraction * has_informative_eaf.sum()
    ):
        needs_flip = has_informative_eaf & ((study_eaf < 0.5) != (panel_eaf < 0.5))
        is_unresolved = is_palindrome
        is_unresolved[palindrome_indices[has_informative_eaf]] = False
        log.add_note(
            IngestNoteCode.MIXED_STRANDS,
            "Its strands are mixed, so A/T and C/G SNPs were aligned by allele frequency.",
        )
    _flip_strand(variants, palindrome_indices[needs_flip])
    if needs_flip.any():
        log.add_note(
            IngestNoteCode.PALINDROMES_FLIPPED,
            f"{needs_flip.sum():,} A/T and C/G SNPs were flipped based on allele frequency.",
        )
    return is_unresolved


def _flip_strand(variants: VariantColumns, row_indices: Ints) -> None:
    """Complement both alleles. The effect allele keeps its role, so signs do not change."""
    for name in ALLELE_COLUMNS:
        variants[name][row_indices] = complement_bases(variants[name][row_indices])
    variants["variant_key"][row_indices] = variants.compute_keys(row_indices)
