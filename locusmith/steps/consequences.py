"""The most severe consequence of each variant for each gene, from VEP output or the GTF."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from locusmith.evidence import GENE_FLANK_BP, IMPACT_SCORES
from locusmith.genome.consequences import (
    COMPLEMENT,
    IMPACT_BY_TERM,
    SEVERITY,
    classify_substitution,
)
from locusmith.reference.coordinates import find_overlaps
from locusmith.store.schema import FrameSchema

VARIANT_CONSEQUENCES = FrameSchema(
    "variant consequences", ("variant", "gene_id", "consequence", "polyphen", "source", "impact")
)

_GENERIC_CODING_TERM = "coding_sequence_variant"
# Heuristic: a coding SNP is missense about as often as it is synonymous.
_GENERIC_CODING_IMPACT = (IMPACT_SCORES["MODERATE"] + IMPACT_SCORES["LOW"]) / 2
# An unclassified coding SNP may be missense, so it outranks a splice region.
_GTF_SEVERITY = {**SEVERITY, _GENERIC_CODING_TERM: SEVERITY["protein_altering_variant"]}
# The Sequence Ontology's definition of splice_region_variant.
_SPLICE_REGION_EXON_BP = 3
_SPLICE_REGION_INTRON_BP = 8
_ALLELE_COLUMNS = ["effect_allele", "other_allele"]
_KEY_COLUMNS = ["variant", "gene_id"]


def annotate_consequences(
    variants: pd.DataFrame,
    genes: pd.DataFrame,
    exons: pd.DataFrame,
    sequences: pd.DataFrame | None = None,
    vep: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return VARIANT_CONSEQUENCES: a row per variant and gene within GENE_FLANK_BP.

    Args:
        variants: chrom, pos, effect_allele and other_allele. Alleles may be in either order or
            missing. The result's `variant` column is a row index into this frame.
        genes: rows of the GENES table.
        exons: rows of the EXONS table.
        sequences: rows of CODING_SEQUENCES, used to classify coding SNPs by codon change.
        vep: rows of the VEP table, which take precedence over consequences from the GTF.
    """
    alleles = variants[_ALLELE_COLUMNS].astype("str")
    lengths = alleles.apply(lambda column: column.str.len().where(column.str.fullmatch("[ACGT]+")))
    variants = variants[["chrom", "pos"]].assign(
        effect_allele=alleles["effect_allele"],
        other_allele=alleles["other_allele"],
        is_snp=(lengths == 1).all(axis=1),
        length_change=(lengths["effect_allele"] - lengths["other_allele"]).fillna(0),
    )
    result = _annotate_from_gtf(variants, genes, exons, sequences)
    if vep is not None and len(vep):
        result = pd.concat([_match_vep(variants, vep), result]).drop_duplicates(_KEY_COLUMNS)
    terms = result["consequence"]
    impact = terms.map(IMPACT_BY_TERM).map(IMPACT_SCORES).fillna(IMPACT_SCORES["MODIFIER"])
    is_generic = (terms == _GENERIC_CODING_TERM) & (result["source"] == "GTF")
    result["impact"] = impact.mask(is_generic, _GENERIC_CODING_IMPACT).astype(float)
    return VARIANT_CONSEQUENCES.validate(result.sort_values(_KEY_COLUMNS, ignore_index=True))


def _select_most_severe(matches: pd.DataFrame, severity: Mapping[str, float]) -> pd.DataFrame:
    ranked = matches.sort_values(
        "consequence", key=lambda terms: terms.map(severity), kind="stable"
    )
    unique = ranked.drop_duplicates(_KEY_COLUMNS)
    return unique[[*_KEY_COLUMNS, "consequence", "polyphen", "source"]]


def _join_overlapping(intervals: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each interval and variant inside it, with the columns of both."""
    interval_indices, variant_indices = find_overlaps(intervals, variants)
    matched_variants = variants.drop(columns="chrom").iloc[variant_indices].reset_index(drop=True)
    matched_intervals = intervals.iloc[interval_indices].reset_index(drop=True)
    return matched_intervals.join(matched_variants).assign(variant=variant_indices)


def _match_vep(variants: pd.DataFrame, vep: pd.DataFrame) -> pd.DataFrame:
    """Match SNPs by allele, indels to VEP's indels, and variants without alleles by position."""
    matches = _join_overlapping(vep, variants)
    has_same_allele = matches[_ALLELE_COLUMNS].eq(matches["allele"], axis=0).any(axis=1)
    has_missing_allele = matches[_ALLELE_COLUMNS].isna().any(axis=1)
    mask = has_same_allele.where(matches["is_snp"], matches["allele"].isna()) | has_missing_allele
    return _select_most_severe(matches[mask].assign(source="VEP"), SEVERITY)


def _annotate_from_gtf(
    variants: pd.DataFrame, genes: pd.DataFrame, exons: pd.DataFrame, sequences: pd.DataFrame | None
) -> pd.DataFrame:
    genes = genes.iloc[np.unique(find_overlaps(genes, variants, GENE_FLANK_BP)[0])]
    exons = exons[exons["gene_id"].isin(genes["gene_id"])].sort_values(["gene_id", "start"])
    # An indel's position is that of the preceding base.
    variants = variants.assign(pos=variants["pos"] + (variants["length_change"] != 0))
    coding = _join_overlapping(_build_coding_exons(exons), variants)
    coding["consequence"] = _classify_coding_variants(coding, sequences)
    noncoding = _join_overlapping(_build_noncoding_regions(genes, exons), variants)
    matches = pd.concat([coding, noncoding], ignore_index=True)
    return _select_most_severe(matches.assign(polyphen=np.nan, source="GTF"), _GTF_SEVERITY)


def _build_noncoding_regions(genes: pd.DataFrame, exons: pd.DataFrame) -> pd.DataFrame:
    """Return each gene's intervals that have a non-coding consequence term. They may overlap."""
    spliced = exons[exons["feature"] == "exon"]
    cds = exons[exons["feature"] == "CDS"].groupby("gene_id").agg({"start": "min", "end": "max"})
    cds = cds.reindex(spliced["gene_id"]).set_axis(spliced.index)
    next_start = spliced.groupby("gene_id")["start"].shift(-1)
    introns = spliced.assign(start=spliced["end"] + 1, end=next_start - 1).query("start <= end")
    regions = []

    def add_region(
        features: pd.DataFrame,
        start: pd.Series | np.ndarray,
        end: pd.Series | np.ndarray,
        term: str,
        reverse_strand_term: str = "",
    ) -> None:
        terms = np.where(features["strand"] == "-", reverse_strand_term or term, term)
        regions.append(
            features[["gene_id", "chrom"]].assign(start=start, end=end, consequence=terms)
        )

    flanks = "upstream_gene_variant", "downstream_gene_variant"
    add_region(genes, genes["start"] - GENE_FLANK_BP, genes["start"] - 1, *flanks)
    add_region(genes, genes["end"] + 1, genes["end"] + GENE_FLANK_BP, *flanks[::-1])
    add_region(genes, genes["start"], genes["end"], "transcript_variant")
    utrs = "5_prime_UTR_variant", "3_prime_UTR_variant"
    add_region(spliced, spliced["start"], np.minimum(spliced["end"], cds["start"] - 1), *utrs)
    add_region(spliced, np.maximum(spliced["start"], cds["end"] + 1), spliced["end"], *utrs[::-1])
    start, end = introns["start"], introns["end"]
    splice_sites = "splice_donor_variant", "splice_acceptor_variant"
    add_region(introns, start, end, "intron_variant")
    add_region(introns, start, start + 1, *splice_sites)
    add_region(introns, end - 1, end, *splice_sites[::-1])
    exon_offset, intron_offset = _SPLICE_REGION_EXON_BP, _SPLICE_REGION_INTRON_BP - 1
    add_region(introns, start - exon_offset, start + intron_offset, "splice_region_variant")
    add_region(introns, end - intron_offset, end + exon_offset, "splice_region_variant")
    return pd.concat(regions).dropna()


def _build_coding_exons(exons: pd.DataFrame) -> pd.DataFrame:
    """Return the CDS rows with `cds_offset`: their offset from the gene's first complete codon."""
    cds = exons[exons["feature"] == "CDS"]
    cds = cds.iloc[np.argsort(cds["start"].where(cds["strand"] != "-", -cds["start"]))]
    length = cds["end"] - cds["start"] + 1
    phase = cds.groupby("gene_id")["frame"].transform("first").fillna(0).astype(int)
    return cds.assign(cds_offset=length.groupby(cds["gene_id"]).cumsum() - length - phase)


def _classify_coding_variants(matches: pd.DataFrame, sequences: pd.DataFrame | None) -> pd.Series:
    """Return the consequence term of each variant-CDS match."""
    terms = pd.Series(_GENERIC_CODING_TERM, matches.index)
    terms[matches["length_change"] != 0] = "inframe_indel"
    terms[matches["length_change"] % 3 != 0] = "frameshift_variant"
    if sequences is None:
        return terms
    matches = matches.assign(
        sequence=matches["gene_id"].map(sequences.set_index("gene_id")["sequence"])
    )
    snps = matches[matches["is_snp"] & matches["sequence"].notna()]
    snp_terms = []
    for snp in snps.to_dict("records"):
        bases, exon_offset = snp["effect_allele"] + snp["other_allele"], snp["pos"] - snp["start"]
        if snp["strand"] == "-":
            bases, exon_offset = bases.translate(COMPLEMENT), snp["end"] - snp["pos"]
        snp_terms.append(
            classify_substitution(snp["sequence"], snp["cds_offset"] + exon_offset, set(bases))
        )
    terms.update(pd.Series(snp_terms, snps.index, "str"))
    return terms
