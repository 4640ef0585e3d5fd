"""Variant consequences as Sequence Ontology terms, as used by Ensembl's VEP."""

from itertools import product

# Ordered by decreasing severity. Any other term is a MODIFIER.
TERMS_BY_IMPACT = {
    "HIGH": (
        "transcript_ablation",
        "splice_acceptor_variant",
        "splice_donor_variant",
        "stop_gained",
        "frameshift_variant",
        "stop_lost",
        "start_lost",
        "transcript_amplification",
        "feature_elongation",
        "feature_truncation",
    ),
    "MODERATE": (
        "inframe_insertion",
        "inframe_deletion",
        "inframe_indel",  # used if the reference allele is unknown
        "missense_variant",
        "protein_altering_variant",
    ),
    "LOW": (
        "splice_donor_5th_base_variant",
        "splice_region_variant",
        "splice_donor_region_variant",
        "splice_polypyrimidine_tract_variant",
        "incomplete_terminal_codon_variant",
        "start_retained_variant",
        "stop_retained_variant",
        "synonymous_variant",
    ),
    "MODIFIER": (
        "coding_sequence_variant",
        "5_prime_UTR_variant",
        "3_prime_UTR_variant",
        "non_coding_transcript_exon_variant",
        "intron_variant",
        "transcript_variant",
        "upstream_gene_variant",
        "downstream_gene_variant",
    ),
}
SEVERITY = {
    term: rank for rank, term in enumerate(t for terms in TERMS_BY_IMPACT.values() for t in terms)
}
IMPACT_BY_TERM = {term: impact for impact, terms in TERMS_BY_IMPACT.items() for term in terms}
# Includes coding variants of unknown effect, which may change the protein.
PROTEIN_CHANGING = (
    *TERMS_BY_IMPACT["HIGH"],
    *TERMS_BY_IMPACT["MODERATE"],
    "coding_sequence_variant",
)

_AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
GENETIC_CODE = dict(zip(map("".join, product("TCAG", repeat=3)), _AMINO_ACIDS, strict=True))
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def classify_substitution(sequence: str, offset: int, alleles: set[str]) -> str:
    """Return the consequence term of a SNP in a coding sequence.

    Args:
        sequence: Coding sequence, starting at a codon boundary.
        offset: Zero-based index of the SNP in `sequence`.
        alleles: Both alleles, on the coding strand. The one that differs from `sequence` is the
            alternative allele.
    """
    phase = offset % 3
    codon = sequence[offset - phase : offset - phase + 3]
    if (
        offset < 0
        or codon not in GENETIC_CODE
        or len(alternatives := alleles - {codon[phase]}) != 1
    ):
        return "coding_sequence_variant"
    reference_residue = GENETIC_CODE[codon]
    new_residue = GENETIC_CODE[codon[:phase] + alternatives.pop() + codon[phase + 1 :]]
    if reference_residue == new_residue:
        return "stop_retained_variant" if reference_residue == "*" else "synonymous_variant"
    if offset < 3 and reference_residue == "M":
        return "start_lost"
    if new_residue == "*":
        return "stop_gained"
    return "stop_lost" if reference_residue == "*" else "missense_variant"
