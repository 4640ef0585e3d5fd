"""Alignment of a study's variants to the panel's strand and counted allele."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import take

from locusmith.array_types import Bools, Ints
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.harmonise.ancestry import Mixture, MixtureSelector
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.ingest.harmonise.effects import remove_signs
from locusmith.ingest.harmonise.frequencies import FREQUENCY_NOTES, compare_frequencies
from locusmith.ingest.harmonise.indels import match_indels
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.harmonise.strand import flip_reverse_strand_snps, resolve_palindromes
from locusmith.ingest.study_qc import FrequencyCheck
from locusmith.reference.alleles import is_base, is_sequence
from locusmith.reference.panel_index import PanelIndex
from locusmith.store.tables.study import ZSource


def align_to_panel(
    variants: VariantColumns,
    log: QcLog,
    panel: PanelIndex,
    selector: MixtureSelector | None,
    *,
    is_hit_list: bool,
) -> tuple[FrequencyCheck, float | None, Mixture | None]:
    """Align `variants` in place, and assign `variant_key`, `panel_row` and `panel_eaf`.

    Variants missing from `panel` are retained, because a single signal needs no LD. Palindromes
    of unknown strand are excluded or, if `is_hit_list`, retained without a sign. Return the result
    of the frequency comparison, its correlation, and the result of `selector` for a panel with
    several ancestries.
    """
    variants["variant_key"] = variants.compute_keys()
    panel_indices = panel.find_keys(variants["variant_key"])
    is_informative, flipped_count = flip_reverse_strand_snps(variants, panel, panel_indices)
    compared_rows, mixture = variants.sample_rows(is_informative), None
    if selector:
        mixture = selector.select_mixture(variants, panel_indices, compared_rows)
        panel = panel.mix_ancestries(mixture.fractions)
    frequency_check, frequency_r = compare_frequencies(
        variants, panel, panel_indices, compared_rows
    )
    if frequency_check in (FrequencyCheck.ALWAYS_MINOR, FrequencyCheck.INVERTED):
        variants["maf"] = variants.pop("eaf")
    eaf_is_reliable = frequency_check in (FrequencyCheck.AGREES, FrequencyCheck.UNCHECKED)

    is_unresolved = resolve_palindromes(
        variants,
        log,
        panel,
        panel_indices,
        is_informative=is_informative,
        flipped_count=flipped_count,
        eaf_is_reliable=eaf_is_reliable,
    )
    if is_hit_list:
        remove_signs(variants, is_unresolved)
        is_unresolved[:] = False

    has_fixed_order = match_indels(
        variants, log, panel, panel_indices, eaf_is_reliable=eaf_is_reliable
    )
    _orient_alleles(variants, panel, panel_indices, has_fixed_order)
    _copy_panel_columns(variants, panel, panel_indices)
    log.exclude_rows(variants, {ExclusionReason.AMBIGUOUS_STRAND: is_unresolved})
    if frequency_check in FREQUENCY_NOTES:
        log.notes.append(FREQUENCY_NOTES[frequency_check])
    return frequency_check, frequency_r, mixture


def _orient_alleles(
    variants: VariantColumns, panel: PanelIndex, panel_indices: Ints, has_fixed_order: Bools
) -> None:
    """Make the effect allele the panel's counted allele, or else the alphabetically later one."""
    effect, other, alleles = variants["effect"], variants["other"], variants.alleles
    is_matched = panel_indices >= 0
    needs_swap = effect < other  # only the codes of single bases are in alphabetical order
    non_snps = np.flatnonzero(~is_matched & ~(is_base(effect) & is_base(other)))
    needs_swap[non_snps] = alleles.get_names(effect[non_snps]) < alleles.get_names(other[non_snps])
    needs_swap &= ~has_fixed_order & is_sequence(effect) & is_sequence(other)
    needs_swap &= ~is_matched
    needs_swap |= is_matched & (
        effect != take(panel.effect, panel_indices, allow_fill=True, fill_value=-1)
    )
    _swap_alleles(variants, np.flatnonzero(needs_swap))


def _swap_alleles(variants: VariantColumns, row_indices: Ints) -> None:
    """Swap alleles, frequency and signs together. No other function exchanges alleles."""
    effect, other = variants["effect"], variants["other"]
    effect[row_indices], other[row_indices] = other[row_indices], effect[row_indices]
    if "eaf" in variants:
        variants["eaf"][row_indices] = 1 - variants["eaf"][row_indices]
    signed_indices = row_indices[variants["z_source"][row_indices] != ZSource.UNSIGNED_P]
    for values in (variants["beta"], variants["z"]):
        values[signed_indices] = 0 - values[signed_indices]  # unlike negation, never yields -0.0


def _copy_panel_columns(variants: VariantColumns, panel: PanelIndex, panel_indices: Ints) -> None:
    """Assign `panel_row` and `panel_eaf`, and fill missing rsIDs from the panel."""
    variants["panel_row"] = take(panel.row, panel_indices, allow_fill=True, fill_value=-1)
    variants["panel_eaf"] = take(panel.eaf, panel_indices, allow_fill=True)
    needs_rsid = variants["rsid"].isna() & (panel_indices >= 0)
    if needs_rsid.any():
        numbers = panel.rs_number[panel_indices]
        digits = pa.array(numbers, mask=~needs_rsid | (numbers == 0)).cast(pa.large_string())
        variants["rsid"] = pd.Series(variants["rsid"]).fillna("rs" + digits.to_pandas()).array
