"""Reasons for which rows of an input file are excluded."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self


class ExclusionReason(StrEnum):
    """The value is the stable code. `text` and `remedy` are for users, and may be reworded."""

    text: str
    remedy: str  # the fix that is suggested when this reason excludes most of a study's rows

    def __new__(cls, code: str, text: str = "", remedy: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.text, member.remedy = code, text, remedy
        return member

    NON_ADDITIVE_TEST = "non_additive_test", "not the additive test"
    FAILED_FILTER = "failed_filter", "failed the file's filter"
    FAILED_TEST = (
        "failed_test",
        "marked as failed or unreliable",
        "If the column does not mean that, pass --column failed=none or --column converged=none.",
    )
    UNSUPPORTED_CHROMOSOME = "unsupported_chromosome", "chromosome not 1-22 or X"
    NO_POSITION = (
        "no_position",
        "no position",
        "Supply chromosomes and positions, or rsIDs that the panel has.",
    )
    INVALID_ALLELES = (
        "invalid_alleles",
        "unusable alleles",
        "Supply alleles in A, C, G and T, not as codes such as 1 and 2.",
    )
    INVALID_ODDS_RATIO = (
        "invalid_odds_ratio",
        "odds ratio not above 0",
        "If they are log odds ratios, pass --column beta=NAME.",
    )
    NO_EFFECT_SIZE = (
        "no_effect_size",
        "no effect size",
        "Supply beta and se, z, or p with a sign, and name them with --column.",
    )
    NO_MOLECULAR_TRAIT = (
        "no_molecular_trait",
        "no molecular trait",
        "Name the column of traits with --column molecular_trait_id=NAME.",
    )
    POSITION_MISMATCH = "position_mismatch", "position on another build or off the panel"
    LIFTOVER_FAILED = "liftover_failed", "does not lift"
    RSID_NOT_IN_PANEL = (
        "rsid_not_in_panel",
        "rsID not in the panel",
        "Supply chromosomes and positions, or a panel that has its rsIDs.",
    )
    MISSING_ALLELE = (
        "missing_allele",
        "an allele is missing",
        "Supply the effect allele and the other allele (--column effect_allele=NAME "
        "--column other_allele=NAME); for PLINK 1.9, join them from the study's .bim. With --ld, "
        "the effect allele is sufficient for variants in the panel.",
    )
    NO_EFFECT_DIRECTION = (
        "no_effect_direction",
        "no direction of effect",
        "Supply a signed beta, odds ratio or z, and name it with --column.",
    )
    AMBIGUOUS_STRAND = "ambiguous_strand", "palindromic, strand unknown"
    LOW_MAC = (
        "low_mac",
        "minor allele count below {min_mac}",
        "Check the file's frequencies and N. If its variants are that rare, confirm the threshold "
        "by passing --min-mac.",
    )
    DUPLICATE = "duplicate", "repeated"
    CONFLICTING_DUPLICATES = (
        "conflicting_duplicates",
        "conflicting duplicates",
        "If the file contains several traits or tissues, split it; pass molecular QTLs as --qtl.",
    )
    # LD panels only.
    NON_ACGT_ALLELES = "non_acgt_alleles", "alleles not of A, C, G and T"
    MONOMORPHIC = "monomorphic", "monomorphic"
    # Imported credible sets only.
    NOT_IN_SET = "not_in_set", "in no set"
    NO_PROBABILITY = "no_probability", "no probability"
    NO_BAYES_FACTOR = "no_bayes_factor", "no Bayes factor"


def format_counts(counts: Mapping[str, int]) -> str:
    """Format the non-zero `counts` as "label: count; label: count"."""
    return "; ".join(f"{label}: {count}" for label, count in counts.items() if count)
