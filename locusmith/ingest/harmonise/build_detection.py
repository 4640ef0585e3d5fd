"""Detection of a study's genome build, and liftover. Positions take precedence over metadata."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.formats.annotation.chain import Chain
from locusmith.genome.builds import Build
from locusmith.genome.variants import (
    decode_chromosomes,
    encode_chromosomes,
    pack_keys,
    unpack_positions,
)
from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import ALLELE_COLUMNS, VariantColumns
from locusmith.ingest.harmonise.panel_lookup import match_rsids
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.reference.alleles import AlleleCodec, complement_bases, is_base
from locusmith.reference.builds import detect_build
from locusmith.reference.liftover import lift_variants
from locusmith.reference.panel_index import PanelIndex

_MAX_COMPARED_SITES = 400_000
_MAX_CHANCE_OVERLAP_P = 0.01  # heuristic
_LIFTOVER_BATCH_ROWS = 2**20
_MAX_KEY_POSITION = 2**28 - 2  # the largest position whose successor fits in a variant key


@dataclass(frozen=True)
class _PanelOverlap:
    """A comparison of a study's distinct positions with the panel's."""

    site_count: int
    shared_count: int
    covered_count: int  # positions near any panel variant
    chance_count: float  # positions that would be shared on an unrelated build
    is_same_build: bool | None  # None if the evidence is insufficient
    rsid_offset: int | None = None  # +1 or -1, if matching rsIDs consistently have that offset

    @property
    def exceeds_chance(self) -> bool:
        """Whether the shared positions are evidence that both are on one build."""
        p_value = pdtrc(self.shared_count - 1, self.chance_count) if self.shared_count else 1
        return bool(p_value < _MAX_CHANCE_OVERLAP_P or 2 * self.shared_count >= self.site_count)


def convert_to_build(
    variants: VariantColumns,
    log: QcLog,
    *,
    target_build: Build | None,
    declared_build: Build | None,
    panel: PanelIndex | None,
    chain: Chain | None,
    is_hit_list: bool,
) -> Build | None:
    """Lift `variants` to `target_build` if necessary; return the file's build, if it has one.

    Raise InputError if they are on another build without a `chain`, or do not match `panel`.
    """
    positioned_fraction = variants.has_position().mean()
    if not positioned_fraction:
        return None
    try:
        return _validate_or_lift(
            variants, log, target_build, declared_build, panel, chain, is_hit_list=is_hit_list
        )
    except InputError:
        if positioned_fraction >= thresholds.MIN_POSITIONED_FRACTION:
            raise
    # This is a file of rsIDs in which a few ids encode a position, as UK Biobank's indels do.
    has_position = variants.has_position()
    variants["pos"][has_position] = 0
    log.exclude_rows(
        variants, {ExclusionReason.POSITION_MISMATCH: has_position & variants["rsid"].isna()}
    )
    return None


def resolve_credible_set_build(
    sites: pd.DataFrame,
    *,
    target_build: Build,
    declared_build: Build | None,
    panel: PanelIndex | None,
    chain: Chain | None,
) -> Build:
    """Return the build of `sites`, with the checks that `convert_to_build` makes of top hits.

    `sites` has a valid chrom and pos, and a nullable rsid, effect_allele and other_allele.
    """
    alleles = AlleleCodec() if panel is None else panel.alleles
    variants = VariantColumns(
        {
            "chrom": encode_chromosomes(sites["chrom"]),
            "pos": sites["pos"].to_numpy(np.int32, copy=True),
            "rsid": sites["rsid"].array,
            **{name: alleles.encode(sites[f"{name}_allele"]) for name in ALLELE_COLUMNS},
        },
        alleles,
    )
    source_build = _validate_or_lift(
        variants,
        QcLog(min_mac=0),
        target_build,
        declared_build,
        panel,
        chain,
        is_hit_list=True,
        is_credible_sets=True,
    )
    assert source_build
    return source_build


def _validate_or_lift(
    variants: VariantColumns,
    log: QcLog,
    target_build: Build | None,
    declared_build: Build | None,
    panel: PanelIndex | None,
    chain: Chain | None,
    *,
    is_hit_list: bool,
    is_credible_sets: bool = False,
) -> Build | None:
    overlap = _measure_overlap(variants, panel) if panel is not None else None
    if target_build is None or (overlap and overlap.is_same_build):
        return target_build or declared_build
    other_build = next(build for build in Build if build != target_build)
    detected_build = _detect_from_landmarks(variants)
    source_build = detected_build or declared_build
    # A list of hits may have no variant in the panel, if it is short or its variants are rare.
    may_be_disjoint = is_hit_list and (
        source_build or not overlap or overlap.covered_count < thresholds.MIN_SITE_COUNT
    )
    is_mismatch = overlap is not None and (
        overlap.is_same_build is False or not (may_be_disjoint or overlap.shared_count)
    )
    if chain and (source_build == other_build or (is_mismatch and not detected_build)):
        _lift_rows(variants, log, chain)
        log.add_note(
            IngestNoteCode.LIFTED,
            f"Lifted from {other_build} to {target_build} with {chain.path.name}.",
        )
        if panel is None or not len(variants):
            return other_build
        is_same_build = _measure_overlap(variants, panel).is_same_build
        if is_same_build or (is_same_build is None and source_build == other_build):
            return other_build
    elif source_build == other_build:
        evidence = "the positions of known SNPs" if detected_build else "its layout or metadata"
        has_rsids = not (is_credible_sets or variants["rsid"].isna().all())
        alternative = ", or --column pos=none to resolve its rsIDs" if has_rsids else ""
        raise InputError(
            f"it is on {other_build}, according to {evidence}, but --build is {target_build}. Pass "
            f"--chain with a {other_build} to {target_build} chain file{alternative}."
        )
    if overlap and panel is not None and is_mismatch:
        advice = f"It may be on {other_build}: pass --chain, or a panel on that build."
        if overlap.rsid_offset:
            advice = (
                f"Its rsIDs are all {overlap.rsid_offset:+} bp from the panel's: for -1, pass "
                "--zero-based."
            )
        elif overlap.is_same_build is None and is_hit_list:
            advice += f" If it is on {target_build}, pass --study-build {target_build}"
            advice += " (for a --qtl file, --qtl-build)."
        elif overlap.is_same_build is None or detected_build:
            advice = (
                f"Check that both are on {target_build} and cover the same chromosomes and region."
            )
        raise InputError(
            f"it does not match the panel {panel.name}, which has {overlap.shared_count:,} of its "
            f"{overlap.site_count:,} positions. {advice}"
        )
    if source_build is None and not (overlap and overlap.exceeds_chance):
        # Without a panel, summary statistics are only printed or matched by position and alleles.
        if chain or overlap or is_credible_sets:
            panel_evidence = (
                f", and the panel has {overlap.shared_count:,} of its {overlap.site_count:,} "
                "positions"
                if overlap
                else ""
            )
            raise InputError(
                f"its build is unknown: it has no well-known SNP{panel_evidence}. Pass "
                f"--study-build {target_build}, or --study-build {other_build} with --chain. For a "
                "--qtl file, the flag is --qtl-build."
            )
        log.add_note(
            IngestNoteCode.BUILD_ASSUMED,
            f"Its build could not be determined; {target_build} was assumed.",
        )
    return target_build


def _measure_overlap(variants: VariantColumns, panel: PanelIndex) -> _PanelOverlap:
    has_position = variants.has_position()
    chroms = np.sort(pd.unique(variants["chrom"][has_position])).astype(int)
    panel.load_chromosomes(chroms.tolist())
    sample = variants.sample_rows(has_position)
    overlap = _compare_sites(variants, panel, chroms, sample)
    # For most large studies a sample of the rows is conclusive.
    min_shared_count = thresholds.CONCLUSIVE_SAMPLE_OVERLAP_FRACTION * overlap.site_count
    is_conclusive = (
        overlap.is_same_build
        and overlap.shared_count > min_shared_count > thresholds.MIN_SITE_COUNT
    )
    if is_conclusive or len(sample) == np.count_nonzero(has_position):
        return overlap
    return _compare_sites(variants, panel, chroms, np.flatnonzero(has_position))


def _compare_sites(
    variants: VariantColumns, panel: PanelIndex, chroms: Ints, row_indices: Ints
) -> _PanelOverlap:
    """Compare `row_indices` with `panel`, by alleles at shared positions and then by rsID."""
    sites = pack_keys(variants["chrom"][row_indices], variants["pos"][row_indices], 0)
    order = np.argsort(sites, kind="stable")
    sites = sites[order]
    is_distinct = np.diff(sites, prepend=-1) > 0
    row_indices, sites = row_indices[order[is_distinct]], sites[is_distinct]
    if not len(panel):
        return _PanelOverlap(len(row_indices), 0, 0, 0, None)
    panel_indices = np.searchsorted(panel.keys, sites).clip(max=len(panel) - 1)
    is_shared = (panel.keys[panel_indices] ^ sites) < pack_keys(0, 1, 0)
    shared_count = int(is_shared.sum())
    # Either set may be much larger than the other, so overlap is relative to the smaller.
    start, stop = panel.find_ranges(
        chroms, np.zeros_like(chroms), np.full_like(chroms, _MAX_KEY_POSITION)
    )
    max_shared_count = min(len(row_indices), (stop - start).sum())
    coverage_window = pack_keys(0, thresholds.PANEL_COVERAGE_WINDOW_BP, 0)
    covered_count = int((np.abs(panel.keys[panel_indices] - sites) < coverage_window).sum())
    neighbour_counts = np.searchsorted(panel.keys, sites + coverage_window)
    neighbour_counts -= np.searchsorted(panel.keys, sites - coverage_window)
    chance_count = neighbour_counts.sum() / (2 * thresholds.PANEL_COVERAGE_WINDOW_BP)
    build_overlap = partial(
        _PanelOverlap, len(row_indices), shared_count, covered_count, chance_count
    )

    stride = shared_count // _MAX_COMPARED_SITES + 1
    agreement = _compute_allele_agreement(
        variants, panel, row_indices[is_shared][::stride], panel_indices[is_shared][::stride]
    )
    if (
        agreement is not None
        and agreement > thresholds.STRONG_ALLELE_AGREEMENT_FRACTION
        and shared_count > thresholds.STRONG_OVERLAP_FRACTION * max_shared_count
    ):
        return build_overlap(is_same_build=True)

    stride = len(row_indices) // _MAX_COMPARED_SITES + 1
    rsid_rows, rsid_matches = match_rsids(variants, row_indices[::stride], panel)
    if len(rsid_rows) >= thresholds.MIN_RSID_MATCH_COUNT:
        offsets = variants["pos"][rsid_rows] - unpack_positions(panel.keys[rsid_matches])
        min_fraction = thresholds.MIN_CONSTANT_OFFSET_FRACTION
        offset = next((bp for bp in (-1, 1) if (offsets == bp).mean() > min_fraction), None)
        is_same_build = (offsets == 0).mean() > thresholds.MIN_RSID_SAME_POSITION_FRACTION
        return build_overlap(bool(is_same_build), offset)

    expected_count = thresholds.MIN_OVERLAP_FRACTION * max_shared_count
    if (
        expected_count > thresholds.MIN_EXPECTED_OVERLAP_COUNT
        and 0 < shared_count <= expected_count
    ):
        return build_overlap(is_same_build=False)
    if agreement is None:
        return build_overlap(is_same_build=None)
    return build_overlap(agreement > thresholds.MIN_ALLELE_AGREEMENT_FRACTION)


def _compute_allele_agreement(
    variants: VariantColumns, panel: PanelIndex, row_indices: Ints, panel_indices: Ints
) -> float | None:
    """Return the fraction of paired SNPs with equal alleles on either strand; None if too few."""
    effect, other = variants["effect"][row_indices], variants["other"][row_indices]
    panel_effect, panel_other = panel.effect[panel_indices], panel.other[panel_indices]
    is_snp = is_base(effect) & is_base(other) & is_base(panel_effect | panel_other)
    effect, other = effect[is_snp], other[is_snp]
    # One bit per base makes the comparison independent of allele order.
    forward_bits = 1 << effect | 1 << other
    reverse_bits = 1 << complement_bases(effect) | 1 << complement_bases(other)
    panel_bits = 1 << panel_effect[is_snp] | 1 << panel_other[is_snp]
    agrees = (forward_bits == panel_bits) | (reverse_bits == panel_bits)
    is_informative = len(agrees) >= thresholds.MIN_SITE_COUNT or (~agrees).sum() > 1
    return float(agrees.mean()) if is_informative else None


def _detect_from_landmarks(variants: VariantColumns) -> Build | None:
    has_position = variants.has_position()
    sites = {
        "chrom": decode_chromosomes(variants["chrom"][has_position]),
        "pos": variants["pos"][has_position],
        "rsid": variants["rsid"][has_position],
    }
    return detect_build(pd.DataFrame(sites))


def _lift_rows(variants: VariantColumns, log: QcLog, chain: Chain) -> None:
    is_unlifted = variants.has_position()
    row_indices = np.flatnonzero(is_unlifted)
    for batch in np.array_split(row_indices, len(row_indices) // _LIFTOVER_BATCH_ROWS + 1):
        sites = {
            "chrom": decode_chromosomes(variants["chrom"][batch]),
            "pos": variants["pos"][batch],
            "effect_allele": variants.alleles.decode(variants["effect"][batch]),
            "other_allele": variants.alleles.decode(variants["other"][batch]),
        }
        lifted = lift_variants(pd.DataFrame(sites, index=batch), chain)
        lifted_indices = lifted.index.to_numpy()
        is_unlifted[lifted_indices] = False
        variants["chrom"][lifted_indices] = encode_chromosomes(lifted["chrom"])
        variants["pos"][lifted_indices] = lifted["pos"]
        for name in ALLELE_COLUMNS:
            variants[name][lifted_indices] = variants.alleles.encode(lifted[f"{name}_allele"])
    variants["pos"][is_unlifted] = 0  # so that no position on the source build is reported
    log.exclude_rows(variants, {ExclusionReason.LIFTOVER_FAILED: is_unlifted})
