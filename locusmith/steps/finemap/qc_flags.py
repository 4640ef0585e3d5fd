"""The catalogue of QC flags on signals.

Codes are stored in `flag_codes` columns and never change. Texts may be reworded.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from locusmith.array_types import Bools

type Grade = Literal["A", "B", "C", "D"]

CODE_SEPARATOR = ";"
TEXT_SEPARATOR = " | "
_MAX_NAMED_VARIANTS = 3


@dataclass(frozen=True)
class QcFlag:
    """A warning about a signal. `grade` is the best grade that a flagged signal can have."""

    code: str
    grade: Grade
    text: str  # may contain fields for `format_text`

    def format_text(self, **values: str) -> QcFlag:
        """Return a copy with the fields of `text` replaced by `values`."""
        return replace(self, text=self.text.format(**values))


def join_codes(flags: Iterable[QcFlag]) -> str:
    """Return the value of a `flag_codes` column."""
    return CODE_SEPARATOR.join(dict.fromkeys(flag.code for flag in flags))


def join_texts(flags: Iterable[QcFlag]) -> str:
    """Return the value of a `flags` column."""
    return TEXT_SEPARATOR.join(dict.fromkeys(flag.text for flag in flags))


def has_flag(flag_codes: pd.Series[str], flag: QcFlag) -> Bools:
    """Return a mask of the values of a `flag_codes` column that include `flag`."""
    pattern = f"(?:^|{CODE_SEPARATOR}){flag.code}(?:$|{CODE_SEPARATOR})"
    return flag_codes.str.contains(pattern, na=False).to_numpy(bool)


def format_variant_list(variant_ids: Sequence[str]) -> str:
    """Return the first few `variant_ids` and a count of the others, for a flag's text."""
    omitted_count = len(variant_ids) - _MAX_NAMED_VARIANTS
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(variant_ids[:_MAX_NAMED_VARIANTS]) + suffix


# Input and locus

TRUNCATED_FILE = QcFlag(
    "truncated_file",
    "C",
    "the file contains only its most significant rows, so one signal was assumed; "
    "pass the complete file",
)
EXCLUDED_HITS = QcFlag(
    "excluded_hits",
    "C",
    "significant rows of this locus were excluded, so the set may miss the causal variant; "
    "see the lost_hits table",
)
INEXACT_Z = QcFlag(
    "inexact_z",
    "C",
    "p is 0 and the effects are missing or rounded, so z cannot rank the strongest variants; "
    "pass beta and se with more digits, or -log10 p",
)
NEAR_MHC = QcFlag(
    "near_mhc", "C", "a stronger association in the MHC nearby may be the source of this one"
)
PROXY_IN_OTHER_LOCUS = QcFlag(
    "proxy_in_other_locus",
    "C",
    "an equally strong proxy is in another locus; raise --locus-window or --max-locus-width",
)
NO_PRIOR_WEIGHTS = QcFlag(
    "no_prior_weights", "B", "no variant of this locus has a prior weight, so the prior is uniform"
)
VARIABLE_N = QcFlag(
    "variable_n",
    "C",
    "variable sample size: the lead's N differs from its proxies', which can change their order; "
    "confirm it in a cohort that measured them all",
)

# Agreement between the study and the panel

NO_LD = QcFlag(
    "no_ld",
    "C",
    "the panel has no variant of this locus, so one signal was assumed; use a denser panel",
)
OFF_PANEL_LEAD = QcFlag(
    "off_panel_lead",
    "B",
    "the strongest variant is not in the panel, so one signal was assumed; "
    "use a denser panel to detect more",
)
OFF_PANEL_SIGNAL = QcFlag(
    "off_panel_signal",
    "C",
    "the panel has no LD for this signal, but allele frequencies show that no stronger one "
    "explains it; use a denser panel",
)
SPARSE_PANEL = QcFlag(
    "sparse_panel",
    "B",
    "the panel shows one signal but lacks many associated variants; use a denser panel to confirm",
)
UNSEPARATED_SIGNALS = QcFlag(
    "unseparated_signals",
    "C",
    "the panel is too sparse to show that there is only one signal here; use a denser panel",
)
SPARSE_STUDY = QcFlag(
    "sparse_study",
    "C",
    "the study did not test most variants in LD with the lead, so the set may miss the causal "
    "variant; use imputed summary statistics",
)
OUTLIER_LEAD = QcFlag(
    "outlier_lead",
    "D",
    "the strongest variant is contradicted by its proxies, so one signal was assumed; "
    "check its genotyping and alleles before using this set",
)
TAGS_ONLY = QcFlag(
    "tags_only",
    "C",
    "many associated variants are not in the panel, so this set contains tags and has no 95% "
    "coverage; use a denser panel",
)
POOR_LD = QcFlag(
    "poor_ld",
    "B",
    "the panel's LD fits this study poorly, so weaker signals may be missed; "
    "use a panel closer to the study",
)
UNUSABLE_LD = QcFlag(
    "unusable_ld",
    "C",
    "the panel's LD does not fit this study, so one signal was assumed; "
    "check the panel's ancestry and the file's alleles",
)
NOT_IN_SAMPLE = QcFlag(
    "not_in_sample",
    "C",
    "the LD does not fit the z-scores as in-sample LD would, so signals may be false; "
    "run without --in-sample-ld",
)
ANCESTRY_MISMATCH = QcFlag(
    "ancestry_mismatch",
    "C",
    "allele frequencies suggest another ancestry than the panel's; use a panel that matches",
)
MISSING_ANCESTRY = QcFlag(
    "missing_ancestry",
    "C",
    "the mixture of the panel's ancestries does not match the study; use a panel that has them all",
)
SWAPPED_ALLELES_CORRECTED = QcFlag(
    "swapped_alleles_corrected",
    "B",
    "alleles appear swapped at {variants}; their signs were reversed; check them in the file",
)
SWAPPED_ALLELES_UNCORRECTED = QcFlag(
    "swapped_alleles_uncorrected",
    "C",
    "alleles appear swapped at {variants}; they were used unchanged; check them in the file",
)
OUTLIERS_EXCLUDED = QcFlag(
    "outliers_excluded",
    "B",
    "proxies contradict the z of {variants}; their LD was not used; check their quality",
)
OUTLIERS_RETAINED = QcFlag(
    "outliers_retained",
    "C",
    "proxies contradict the z of {variants}; they were used unchanged; check their quality",
)

# Model fit

LOW_PURITY = QcFlag(
    "low_purity",
    "C",
    "the set's variants are not in tight LD; read it as a region, not as a list of candidates",
)
FRAGILE_SIGNAL = QcFlag(
    "fragile_signal",
    "C",
    "this secondary signal is weak relative to the panel's LD error; confirm it with in-sample LD",
)
LIKELY_SIGNAL = QcFlag(
    "likely_signal",
    "B",
    "variants outside the set may explain this signal, with a probability of 5% to 15%",
)
UNCERTAIN_SIGNAL = QcFlag(
    "uncertain_signal",
    "C",
    "variants outside the set may explain this signal, with a probability of over 15%; "
    "confirm it with a larger panel or in-sample LD",
)
NOT_CONVERGED = QcFlag(
    "not_converged",
    "C",
    "the fit did not converge, so the set was widened; check that the panel matches the study",
)
MAX_SIGNALS_REACHED = QcFlag(
    "max_signals_reached", "B", "the locus may contain more signals; raise --max-signals"
)
WIDENED_PRIOR = QcFlag(
    "widened_prior", "A", "the effect is too large for the default prior, which was widened"
)

# PICS

PICS_APPROXIMATION = QcFlag(
    "pics_approximation",
    "C",
    "PICS uses only the lead's p-value and the panel's LD; full statistics are more reliable",
)
PICS_OFF_PANEL_LEAD = QcFlag(
    "pics_off_panel_lead",
    "D",
    "the lead is not in the panel, so the set contains only the file's variants; "
    "use a denser panel",
)
PICS_MERGED_HITS = QcFlag(
    "pics_merged_hits",
    "C",
    "nearby hits were merged into this signal, since the panel has no LD to distinguish them",
)
PICS_MISSING_ANCESTRY = QcFlag(
    "pics_missing_ancestry",
    "D",
    "the panel has no samples of ancestry {missing}; LD is from {used}",
)

# Imported credible sets

IMPORTED = QcFlag("imported", "B", "fine-mapped elsewhere")
IMPORTED_PICS = QcFlag("imported_pics", "C", "the source used PICS, which is approximate")
IMPORTED_LOW_PURITY = QcFlag("imported_low_purity", "C", "the source marks the set as impure")
IMPORTED_INCOMPLETE = QcFlag(
    "imported_incomplete", "C", "the file lists under 90% of the set's posterior"
)
IMPORTED_RESCALED = QcFlag(
    "imported_rescaled", "C", "its PIPs added up to more than 1.1 and were scaled down"
)
