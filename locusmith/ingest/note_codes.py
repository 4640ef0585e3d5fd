"""Codes of the notes that harmonisation and the import of credible sets store."""

from enum import StrEnum, auto


class IngestNoteCode(StrEnum):
    """Stored in `notes.code`, so members must not be renamed."""

    COLUMN_MAPPING = auto()
    LIFTED = auto()
    BUILD_ASSUMED = auto()
    POSITIONS_MISSING = auto()
    P_COLUMN_INVALID = auto()
    P_UNDERFLOW = auto()
    P_MISMATCH = auto()
    EFFECTS_ROUNDED = auto()
    P_CORRECTED = auto()
    ALLELE_COUNTS_INVALID = auto()
    EFFECTIVE_N_MISMATCH = auto()
    FREQUENCY_PERCENTAGES = auto()
    FREQUENCY_ALWAYS_MINOR = auto()
    FREQUENCY_INVERTED = auto()
    FREQUENCY_DIFFERS = auto()
    LD_MIXTURE = auto()
    LD_MIXTURE_DIFFERS = auto()
    REVERSE_STRAND = auto()
    MIXED_STRANDS = auto()
    PALINDROMES_FLIPPED = auto()
    INDELS_LEFT_ALIGNED = auto()
    INDELS_AMBIGUOUS = auto()
    N_COLUMN_REPLACED = auto()
    N_MISMATCH = auto()
    KNOWN_HITS_COMPARED = auto()
    SIGNIFICANT_ROWS_EXCLUDED = auto()
    GENES_MAPPED = auto()
    # Imported credible sets only.
    MULTIPLE_TRAITS = auto()
    SETS_WITHOUT_ALLELES = auto()
    SETS_WITHOUT_GENE = auto()
