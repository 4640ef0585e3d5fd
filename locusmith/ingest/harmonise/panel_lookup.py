"""Lookup of missing positions and alleles in the panel."""

import numpy as np

from locusmith.array_types import Bools, Ints
from locusmith.genome.intervals import expand_ranges
from locusmith.genome.variants import parse_rs_numbers, unpack_chromosomes, unpack_positions
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.reference.alleles import (
    DELETION,
    INSERTION,
    UNKNOWN,
    AlleleCodes,
    complement_bases,
    is_base,
    is_sequence,
)
from locusmith.reference.panel_index import PanelIndex

_FORWARD, _REVERSE, _INCOMPATIBLE = range(3)


def fill_from_panel(variants: VariantColumns, panel: PanelIndex) -> None:
    """Fill in each row's missing position or alleles if exactly one panel variant is compatible.

    A match on the forward strand takes precedence over one on the reverse strand.
    """
    row_indices, panel_indices = _find_candidates(variants, panel)
    effect, other = variants["effect"][row_indices], variants["other"][row_indices]
    panel_effect, panel_other = panel.effect[panel_indices], panel.other[panel_indices]
    length_sign = np.sign(
        panel.alleles.get_lengths(panel_effect) - panel.alleles.get_lengths(panel_other)
    )
    is_snp = is_base(panel_effect) & is_base(panel_other)
    reverse_effect = np.where(is_snp, complement_bases(panel_effect), -1)
    reverse_other = np.where(is_snp, complement_bases(panel_other), -1)
    # The four orientations of a panel variant: both allele orders, forward and then reverse.
    effect_options = [panel_effect, panel_other, reverse_effect, reverse_other]
    other_options = [panel_other, panel_effect, reverse_other, reverse_effect]
    length_signs = [length_sign, -length_sign, length_sign, length_sign]
    is_compatible = [
        _is_compatible(effect, effect_option, sign) & _is_compatible(other, other_option, -sign)
        for effect_option, other_option, sign in zip(
            effect_options, other_options, length_signs, strict=True
        )
    ]
    orientation = np.argmax(is_compatible, axis=0)
    study_chrom = variants["chrom"][row_indices]
    panel_chrom = unpack_chromosomes(panel.keys[panel_indices])
    is_match = np.any(is_compatible, axis=0) & ((study_chrom == panel_chrom) | (study_chrom == 0))
    strand = np.where(is_match, orientation // 2, _INCOMPATIBLE)
    match_counts = np.bincount(
        row_indices * 3 + strand, minlength=3 * len(variants) if len(row_indices) else 0
    ).reshape(-1, 3)
    is_unique = is_match & (match_counts[row_indices, strand] == 1)
    is_unique &= (strand == _FORWARD) | (match_counts[row_indices, _FORWARD] == 0)
    row_indices = row_indices[is_unique]
    variants["chrom"][row_indices] = panel_chrom[is_unique]
    variants["pos"][row_indices] = unpack_positions(panel.keys[panel_indices[is_unique]])
    variants["effect"][row_indices] = np.choose(orientation, effect_options)[is_unique]
    variants["other"][row_indices] = np.choose(orientation, other_options)[is_unique]


def match_rsids(
    variants: VariantColumns, row_indices: Ints, panel: PanelIndex
) -> tuple[Ints, Ints]:
    """Return (row indices, panel indices) of every pair with the same rsID among `row_indices`."""
    if not len(row_indices):
        return row_indices, row_indices
    numbers = parse_rs_numbers(variants["rsid"][row_indices])
    panel_numbers, panel_order = panel.rsid_index
    study_order = np.argsort(numbers)
    numbers = numbers[study_order]
    start = np.searchsorted(panel_numbers, numbers, "left")
    stop = np.searchsorted(panel_numbers, numbers, "right")
    range_indices, ranks = expand_ranges(start, np.where(numbers > 0, stop, start))
    return row_indices[study_order][range_indices], panel_order[ranks]


def _find_candidates(variants: VariantColumns, panel: PanelIndex) -> tuple[Ints, Ints]:
    """Pair incomplete rows with the panel variants that have their position or their rsID."""
    has_position = variants.has_position()
    has_alleles = is_sequence(variants["effect"]) & is_sequence(variants["other"])
    without_alleles = np.flatnonzero(has_position & ~has_alleles)
    rsid_only = np.flatnonzero(~has_position & ~variants["rsid"].isna())
    if len(rsid_only):
        panel.load_chromosomes()
    pos = variants["pos"][without_alleles]
    range_indices, position_matches = expand_ranges(
        *panel.find_ranges(variants["chrom"][without_alleles], pos, pos)
    )
    rsid_rows, rsid_matches = match_rsids(variants, rsid_only, panel)
    return (
        np.concatenate([without_alleles[range_indices], rsid_rows]),
        np.concatenate([position_matches, rsid_matches]),
    )


def _is_compatible(study_allele: AlleleCodes, panel_allele: Ints, length_sign: Ints) -> Bools:
    """Return where `study_allele` equals `panel_allele`, is unknown, or is its symbol I or D."""
    symbol = np.where(length_sign > 0, INSERTION, np.where(length_sign < 0, DELETION, UNKNOWN))
    return (panel_allele >= 0) & (
        (study_allele == panel_allele) | (study_allele == UNKNOWN) | (study_allele == symbol)
    )
