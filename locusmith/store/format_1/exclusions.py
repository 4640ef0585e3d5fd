"""Exclusion reason codes for the `lost_hits` table of store format 1."""

_CODE_BY_TEXT = {
    "chromosome not 1-22 or X": "unsupported_chromosome",
    "no position": "no_position",
    "unusable alleles": "invalid_alleles",
    "odds ratio not above 0": "invalid_odds_ratio",
    "no effect size": "no_effect_size",
    "no molecular trait": "no_molecular_trait",
    "position on another build or off the panel": "position_mismatch",
    "does not lift": "liftover_failed",
    "rsID not in the panel": "rsid_not_in_panel",
    "an allele is missing": "missing_allele",
    "no direction of effect": "no_effect_direction",
    "palindromic, strand unknown": "ambiguous_strand",
    "conflicting duplicates": "conflicting_duplicates",
}


def infer_reason_code(text: str) -> str | None:
    """Return the code of a format 1 exclusion reason, or None if `text` is not one."""
    return "low_mac" if text.startswith("minor allele count below") else _CODE_BY_TEXT.get(text)
