"""Single-signal fine-mapping with Wakefield's approximate Bayes factors (ABF)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from locusmith.array_types import Floats, Ints
from locusmith.methods.abf import (
    CASE_CONTROL_PRIOR_SD,
    QUANTITATIVE_PRIOR_SD,
    estimate_trait_sd,
    log_abf,
)
from locusmith.methods.ld import LD
from locusmith.settings.finemap import FinemapSettings, Method
from locusmith.steps.finemap.loci import Study
from locusmith.steps.finemap.qc.locus_qc import CheckedLocus, check_locus
from locusmith.steps.finemap.qc_flags import WIDENED_PRIOR, QcFlag
from locusmith.steps.finemap.signal import Signal
from locusmith.steps.finemap.thresholds import MAX_EFFECT_PRIOR_SDS


@dataclass(frozen=True)
class AbfModel:
    """The inputs of the Bayes factors. Arrays are aligned with the locus's variants."""

    z: Floats
    se: Floats
    prior_sd: float | None  # None if the scale of the effects is unknown
    log_weight: Floats

    def fit_subset(
        self, method: Method, indices: Ints, z: Floats, se: Floats, *flags: QcFlag
    ) -> Signal:
        """Fit one signal over the variants at `indices`, from their `z` and `se`."""
        lead_index = np.argmax(np.abs(z))
        lead_effect = float(abs(z[lead_index]) * se[lead_index])
        if not self.prior_sd:
            prior_sd = lead_effect
        elif lead_effect <= MAX_EFFECT_PRIOR_SDS * self.prior_sd:
            prior_sd = self.prior_sd
        else:
            prior_sd, flags = lead_effect, (*flags, WIDENED_PRIOR)
        variant_log_bf = log_abf(z, se, prior_sd)
        weighted_log_bf = variant_log_bf + self.log_weight[indices]
        log_total = float(logsumexp(weighted_log_bf))
        posterior = np.exp(weighted_log_bf - log_total)
        log_bf = log_total - float(logsumexp(self.log_weight[indices]))
        return Signal(method, indices, log_bf, variant_log_bf, posterior, posterior, z, flags)

    def fit_locus(self, method: Method, *flags: QcFlag) -> Signal:
        """Fit one signal over all variants, from their marginal statistics."""
        return self.fit_subset(method, np.arange(len(self.z)), self.z, self.se, *flags)


def find_abf_signal(
    variants: pd.DataFrame, ld: LD | None, study: Study, settings: FinemapSettings
) -> Signal:
    """Fit one signal over the VARIANTS rows of a locus.

    `ld` is aligned with the variants that are in the panel, and is used only for QC.
    """
    locus = check_locus(variants, ld, settings)
    return build_abf_model(locus, study).fit_locus(Method.ABF, *locus.flags)


def build_abf_model(locus: CheckedLocus, study: Study) -> AbfModel:
    """Choose the prior for the trait type of `study`, and impute missing standard errors."""
    variants = locus.variants
    z = variants["z"].to_numpy()
    if not locus.in_sample:
        z = locus.z.copy()
        z[locus.ld_indices] = locus.n_adjusted_z
    eaf, se = select_frequencies(variants), variants["se"].to_numpy()
    n: Floats | float
    prior_sd: float | None
    if study.cases is not None and study.controls is not None:
        is_case_control, prior_sd = True, CASE_CONTROL_PRIOR_SD
        n = 1 / (1 / study.cases + 1 / study.controls)
    else:
        is_case_control, prior_sd = False, QUANTITATIVE_PRIOR_SD
        n = variants["n"].to_numpy(float)
    information = 2 * eaf * (1 - eaf) * n
    if np.isnan(se).all():
        se = information**-0.5
    elif not is_case_control:
        is_complete = np.isfinite(se * information)
        prior_sd = None
        if is_complete.any():
            prior_sd = QUANTITATIVE_PRIOR_SD * estimate_trait_sd(
                se[is_complete], information[is_complete]
            )
    if np.isnan(se).all():
        se, prior_sd = np.ones(len(z)), None
    log_weight = np.zeros(len(z)) if locus.log_weight is None else locus.log_weight
    return AbfModel(z, np.nan_to_num(se, nan=np.nanmedian(se)), prior_sd, log_weight)


def select_frequencies(variants: pd.DataFrame) -> Floats:
    """Return each variant's `eaf`, else its `panel_eaf`, else NaN.

    Frequencies of 0 and 1 are skipped, since they imply an infinite standard error.
    """
    frequencies = [variants[name].to_numpy(float) for name in ("eaf", "panel_eaf")]
    return np.select([(eaf > 0) & (eaf < 1) for eaf in frequencies], frequencies, np.nan)
