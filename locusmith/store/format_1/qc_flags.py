"""QC flag codes for store format 1."""

import re

# Each pattern matches the start of a format 1 flag text.
_PATTERNS = {
    "truncated_file": "the file holds only its strongest rows",
    "excluded_hits": "significant rows of this locus were set aside",
    "near_mhc": "a stronger association in the MHC nearby",
    "proxy_in_other_locus": "as strong a proxy lies in another locus",
    "no_prior_weights": "no variant here has a prior weight",
    "variable_n": "uneven N: ",
    "no_ld": "the panel lacks this locus",
    "off_panel_lead": "the strongest variant is not in the panel",
    "outlier_lead": "the strongest variant is contradicted by its proxies",
    "tags_only": "the panel lacks many of the associated variants",
    "poor_ld": "the panel's LD fits this study poorly",
    "unusable_ld": "the panel's LD does not fit this study",
    "not_in_sample": "the LD does not fit the z scores",
    "ancestry_mismatch": "allele frequencies suggest another ancestry",
    "swapped_alleles_corrected": "alleles look swapped at .*; their signs were reversed",
    "swapped_alleles_uncorrected": "alleles look swapped at .*; they were used as given",
    "outliers_excluded": "proxies contradict the z of .*; their LD was not used",
    "outliers_retained": "proxies contradict the z of .*; they were used as given",
    "low_purity": "the set's variants are not in tight LD",
    "fragile_signal": "this further signal is weak",
    "not_converged": "the fit did not converge",
    "max_signals_reached": "the locus may hold more signals",
    "widened_prior": "the effect is too large for the usual prior",
    "pics_approximation": "PICS uses only the lead's p-value",
    "pics_off_panel_lead": "the panel lacks the lead",
    "pics_merged_hits": "hits nearby were taken for the same signal",
    "pics_missing_ancestry": "the panel names no people of ancestry",
    "imported": "fine-mapped elsewhere",
    "imported_pics": "fine-mapped elsewhere: .*PICS",
    "imported_low_purity": "the source marks the set as impure",
    "imported_incomplete": "the file lists under 90% of the set's posterior",
    "imported_rescaled": "its PIPs added up to more than",
}


def infer_flag_codes(flags: str) -> str:
    """Return the `flag_codes` value for a format 1 `flags` value. Other texts get no code."""
    codes = (
        code
        for text in flags.split(" | ")
        for code, pattern in _PATTERNS.items()
        if re.match(pattern, text)
    )
    return ";".join(dict.fromkeys(codes))
