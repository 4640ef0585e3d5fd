"""Normalisation of indels and their matching to the panel.

Reciprocal indels, such as T>TG and TG>T at one position, are distinct variants with the same
variant key, because a key ignores allele order.
"""

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Ints
from locusmith.genome.intervals import expand_ranges
from locusmith.genome.variants import parse_rs_numbers, trim_alleles, unpack_positions
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.ingest.harmonise.frequencies import get_panel_eaf
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.reference.alleles import INVALID, is_base
from locusmith.reference.panel_index import PanelIndex

# How well a study's indel matches the panel variant that has its key; higher is better.
_NO_MATCH, _SAME_ORDER_EAF_DIFFERS, _SWAPPED_EAF_AGREES, _SAME_ORDER = range(4)


def trim_variants(variants: VariantColumns) -> None:
    """Reduce each variant to its minimal representation, as the panel's variants are."""
    effect, other, alleles = variants["effect"], variants["other"], variants.alleles
    pos = variants["pos"]
    for row in np.flatnonzero((effect > INVALID) & (other > INVALID)).tolist():
        shift, *trimmed = trim_alleles(alleles.names[effect[row]], alleles.names[other[row]])
        effect[row], other[row] = map(alleles.get_code, trimmed)
        pos[row] += shift * (pos[row] > 0)


def left_align_indels(variants: VariantColumns, log: QcLog, panel: PanelIndex) -> None:
    """Shift unmatched indels left along a repeat to the panel's representation.

    No reference genome is available, so the panel's indel must be a rotation of the same bases,
    and either lie within the indel's length or have the same rsID.
    """
    names, shifted_count = variants.alleles.names, 0
    effect, other, pos = variants["effect"], variants["other"], variants["pos"]
    is_shiftable = variants.alleles.get_shiftable_mask()
    candidates = np.flatnonzero(
        (is_shiftable[effect] & is_base(other)) | (is_shiftable[other] & is_base(effect))
    )
    candidates = candidates[variants.has_position()[candidates]]
    candidates = candidates[panel.find_keys(variants.compute_keys(candidates)) < 0]
    window_starts = (pos[candidates] - thresholds.MAX_LEFT_SHIFT_BP).clip(min=1)
    range_indices, panel_indices = expand_ranges(
        *panel.find_ranges(variants["chrom"][candidates], window_starts, pos[candidates] - 1)
    )
    is_indel = is_base(panel.effect[panel_indices]) != is_base(panel.other[panel_indices])
    row_indices, panel_indices = candidates[range_indices[is_indel]], panel_indices[is_indel]
    numbers = parse_rs_numbers(variants["rsid"][row_indices])
    rsid_matches = (numbers > 0) & (numbers == panel.rs_number[panel_indices])
    for row, match, has_same_rsid in zip(row_indices, panel_indices, rsid_matches, strict=True):
        shift = pos[row] - unpack_positions(panel.keys[match])
        # Single bases have the lowest codes.
        anchor, longer = sorted([panel.effect[match], panel.other[match]])
        bases = names[max(effect[row], other[row])][1:]
        rotation = -shift % len(bases)
        shifted_allele = names[anchor] + bases[rotation:] + bases[:rotation]
        if shift > 0 and names[longer] == shifted_allele and (shift <= len(bases) or has_same_rsid):
            is_deletion = effect[row] < other[row]
            effect[row], other[row] = (anchor, longer) if is_deletion else (longer, anchor)
            pos[row] -= shift
            shifted_count += 1
    if shifted_count:
        log.add_note(
            IngestNoteCode.INDELS_LEFT_ALIGNED,
            f"{shifted_count:,} indels were left-aligned to the panel's.",
        )


def separate_reciprocal_indels(variants: VariantColumns) -> Ints:
    """Assign distinct keys to the reciprocal indels in `variants`; return their row indices."""
    row_indices = _find_indels(variants)
    keys, traits = variants["variant_key"][row_indices], variants.get_trait_codes()[row_indices]
    indels = pd.DataFrame({"key": keys, "trait": traits})
    has_shared_key = indels.duplicated(keep=False).to_numpy()
    row_indices = row_indices[has_shared_key]
    if not len(row_indices):  # fast path: a GWAS Catalog download has 100,000 studies
        return row_indices
    is_insertion = _is_insertion(variants, row_indices)
    # One variant written in both allele orders has opposite z; two variants do not.
    insertion_z = np.where(is_insertion, 1, -1) * variants["z"][row_indices]
    indels = indels[has_shared_key].assign(is_insertion=is_insertion, z=insertion_z)
    distinct_counts = indels.groupby(["key", "trait"])[["is_insertion", "z"]].transform("nunique")
    row_indices = row_indices[(distinct_counts > 1).all(axis=1).to_numpy()]
    _disambiguate_keys(variants, row_indices)
    return row_indices


def match_indels(
    variants: VariantColumns,
    log: QcLog,
    panel: PanelIndex,
    panel_indices: Ints,
    *,
    eaf_is_reliable: bool,
) -> Bools:
    """Set `panel_indices` to -1 for indels that may be the reciprocal of the panel's variant.

    Return a mask of the rows whose allele order identifies them, and so must not be swapped.
    """
    has_fixed_order = np.zeros(len(variants), bool)
    has_fixed_order[separate_reciprocal_indels(variants)] = True
    row_indices = _find_indels(variants)
    row_indices = row_indices[panel_indices[row_indices] >= 0]
    if not len(row_indices):
        return has_fixed_order
    matches, is_reciprocal = panel_indices[row_indices], has_fixed_order[row_indices]
    panel_eaf = get_panel_eaf(variants, panel, panel_indices, row_indices)
    eaf_difference = np.abs(variants["eaf"][row_indices] - panel_eaf)
    # Both are false where the frequency is missing.
    eaf_agrees = eaf_difference <= thresholds.INDEL_EAF_TOLERANCE
    eaf_differs = eaf_difference > thresholds.INDEL_EAF_TOLERANCE
    scores = np.where(
        variants["effect"][row_indices] == panel.effect[matches],
        np.where(eaf_differs & eaf_is_reliable, _SAME_ORDER_EAF_DIFFERS, _SAME_ORDER),
        np.where(eaf_agrees, _SWAPPED_EAF_AGREES, _NO_MATCH),
    )
    traits = variants.get_trait_codes()[row_indices]
    best_scores = pd.Series(scores).groupby([matches, traits]).transform("max").to_numpy()
    is_match = (scores > _NO_MATCH) & ((scores == best_scores) | ~is_reciprocal)
    is_ambiguous = ~is_match & ~is_reciprocal
    if is_ambiguous.any():
        log.add_note(
            IngestNoteCode.INDELS_AMBIGUOUS,
            f"{is_ambiguous.sum():,} indels have the panel's alleles in the opposite order, and no "
            "frequency confirms the match; they are retained without LD.",
        )
    _disambiguate_keys(variants, row_indices[is_ambiguous & eaf_differs])
    has_fixed_order[row_indices] = (is_reciprocal | eaf_differs) & ~is_match
    variants["variant_key"][row_indices[is_match]] = panel.keys[matches[is_match]]
    panel_indices[row_indices[~is_match]] = -1
    return has_fixed_order


def _find_indels(variants: VariantColumns) -> Ints:
    effect, other, alleles = variants["effect"], variants["other"], variants.alleles
    non_snps = np.flatnonzero(~(is_base(effect) & is_base(other)))
    return non_snps[alleles.get_lengths(effect[non_snps]) != alleles.get_lengths(other[non_snps])]


def _is_insertion(variants: VariantColumns, row_indices: Ints) -> Bools:
    effect_lengths = variants.alleles.get_lengths(variants["effect"][row_indices])
    return effect_lengths > variants.alleles.get_lengths(variants["other"][row_indices])


def _disambiguate_keys(variants: VariantColumns, row_indices: Ints) -> None:
    """Toggle one checksum bit for insertions and another for deletions."""
    variants["variant_key"][row_indices] ^= np.where(_is_insertion(variants, row_indices), 1, 2)
