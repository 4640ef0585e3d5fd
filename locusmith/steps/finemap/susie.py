"""SuSiE and SuSiE-inf at one locus, with refits after QC and checks of the fitted effects."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.methods.credible_sets import MIN_PURITY, credible_set, purity
from locusmith.methods.ld import LD
from locusmith.methods.ld_qc.mismatch import (
    compute_ld_error_variance,
    compute_rare_variant_variance,
)
from locusmith.methods.single_effect import fit_single_effect
from locusmith.methods.susie import SusieFit, susie
from locusmith.methods.susie_inf import susie_inf
from locusmith.settings.finemap import FinemapSettings, Method
from locusmith.steps.finemap import qc_flags, thresholds
from locusmith.steps.finemap.qc.locus_qc import (
    CheckedLocus,
    check_ld_mismatch,
    check_locus,
    screen_variants,
)
from locusmith.steps.finemap.signal import Signal
from locusmith.steps.finemap.single_signal import (
    check_lead_sample_size,
    find_fallback_flag,
    fit_single_signal,
    mark_tag_signals,
    widen_unconverged_signal,
)

type _ModelFitter = Callable[[CheckedLocus, int], SusieFit]  # the int is `max_signals`


def find_susie_signals(
    variants: pd.DataFrame, ld: LD | None, settings: FinemapSettings
) -> list[Signal]:
    """Fine-map the VARIANTS rows of a locus with SuSiE, and return at least one signal.

    `ld` is aligned with the variants that are in the panel, or None if there are none.
    """
    locus = check_locus(variants, ld, settings)
    return _find_signals(locus, settings, Method.SUSIE, _fit_susie)


def find_susie_inf_signals(
    variants: pd.DataFrame, ld: LD | None, settings: FinemapSettings
) -> list[Signal]:
    """Fine-map a locus with SuSiE-inf. The parameters are those of `find_susie_signals`."""
    locus = check_locus(variants, ld, settings)
    return _find_signals(locus, settings, Method.SUSIE_INF, _fit_susie_inf)


def _fit_susie(locus: CheckedLocus, max_signals: int) -> SusieFit:
    assert locus.ld
    return susie(
        locus.z[locus.ld_indices],
        locus.ld,
        max_effects=max_signals,
        mismatch_estimator=locus.mismatch_estimator,
        n_fraction=locus.modelled_n_fraction,
        log_prior=locus.compute_log_prior(locus.ld_indices),
    )


def _fit_susie_inf(locus: CheckedLocus, max_signals: int) -> SusieFit:
    assert locus.ld
    fit = susie_inf(
        locus.n_adjusted_z,
        locus.ld,
        n=float(np.nan_to_num(locus.variants["n"].max(), nan=thresholds.DEFAULT_SAMPLE_SIZE)),
        max_effects=max_signals,
        ld_variance=locus.ld_variance,
        log_prior=locus.compute_log_prior(locus.ld_indices),
    )
    return replace(fit, ld_variance=locus.ld_variance)


def _find_signals(
    locus: CheckedLocus, settings: FinemapSettings, method: Method, fit_model: _ModelFitter
) -> list[Signal]:
    max_signals = settings.max_signals or thresholds.DEFAULT_MAX_SIGNALS
    for refit_count in range(thresholds.MAX_REFITS + 1):
        if fallback_flag := find_fallback_flag(locus):
            return [fit_single_signal(locus, fallback_flag)]
        with np.errstate(all="ignore"):  # the fit diverges if the LD contradicts the z-scores
            fit = fit_model(locus, max_signals)
        if not np.isfinite(fit.pip).all():
            return [fit_single_signal(locus, qc_flags.UNUSABLE_LD)]
        residual, error_scale = _compute_residual(locus, fit)
        leads = np.array([effect.posterior.argmax() for effect in fit.effects], int)
        screened = screen_variants(locus, leads, residual)
        if screened is locus or locus.in_sample:
            locus = screened
            break
        if refit_count == thresholds.MAX_REFITS:
            return [fit_single_signal(screened, qc_flags.UNUSABLE_LD)]
        locus = screened

    flags = check_ld_mismatch(locus, fit.ld_variance, residual, float(error_scale.min()))
    if qc_flags.UNUSABLE_LD in flags:
        return [fit_single_signal(locus, *flags)]
    signals = _select_signals(locus, fit, method)
    at_cap = len(signals) == max_signals
    if at_cap:
        flags += (qc_flags.MAX_SIGNALS_REACHED,)
    if not signals:
        signals = [fit_single_signal(locus, qc_flags.LOW_PURITY)]
    elif len(signals) == 1 and not (locus.in_sample and len(locus.ld_indices) == len(locus.z)):
        # One signal needs no LD, so the refit includes off-panel variants and has no LD error.
        signals = [replace(fit_single_signal(locus), method=method)]
    if not fit.converged:
        signals = [widen_unconverged_signal(locus, signal) for signal in signals]
    return [
        replace(signal, flags=signal.flags + flags, converged=fit.converged, at_cap=at_cap)
        for signal in mark_tag_signals(locus, signals)
    ]


def _compute_residual(
    locus: CheckedLocus, fit: SusieFit, omitted_lead: int | None = None
) -> tuple[Floats, Floats]:
    """Subtract all effects except those led by `omitted_lead` from z at `locus.ld_indices`.

    Return the residual, and the variance added to it per unit of LD error variance.
    """
    assert locus.ld
    means = (effect.mean for effect in fit.effects if effect.posterior.argmax() != omitted_lead)
    total_effect = sum(means, np.zeros(len(locus.ld_indices)))
    fitted_z = locus.ld.multiply(total_effect)
    scale = 1 if locus.modelled_n_fraction is None else np.sqrt(locus.modelled_n_fraction)
    return locus.z[locus.ld_indices] - scale * fitted_z, compute_ld_error_variance(
        total_effect, fitted_z
    )


def _select_signals(locus: CheckedLocus, fit: SusieFit, method: Method) -> list[Signal]:
    """Return the effects that pass the purity and LD error filters, strongest first."""
    assert locus.ld
    signals_by_lead: dict[int, Signal] = {}
    for rank, effect in enumerate(sorted(fit.effects, key=lambda effect: -effect.log_bf)):
        members = credible_set(effect.posterior)
        set_purity = purity(members, locus.ld)
        is_impure = set_purity < MIN_PURITY
        # Two effects with the same lead are one signal.
        if members[0] in signals_by_lead or (is_impure and (rank or locus.in_sample)):
            continue
        conditional_z, error_scale = _compute_residual(locus, fit, int(effect.posterior.argmax()))
        flags = locus.flags
        flags += check_lead_sample_size(conditional_z, locus.n_fraction[locus.ld_indices])
        if is_impure:
            flags += (qc_flags.LOW_PURITY,)
        if rank and fit.ld_variance:
            variance = 1 + fit.ld_variance * error_scale
            other_effects = [other for other in fit.effects if other is not effect]
            variance += compute_rare_variant_variance(other_effects, locus.panel_allele_counts)
            min_log_bf = min(thresholds.MIN_ROBUST_LOG_BF, effect.log_bf / 2)
            if fit_single_effect(conditional_z, variance).log_bf < min_log_bf:
                continue
            inflated_variance = 1 + thresholds.FRAGILE_ERROR_VARIANCE_FACTOR * (variance - 1)
            if (
                fit_single_effect(conditional_z, inflated_variance).log_bf
                < thresholds.MIN_ROBUST_LOG_BF
            ):
                flags += (qc_flags.FRAGILE_SIGNAL,)
        signals_by_lead[members[0]] = Signal(
            method=method,
            variant_indices=locus.ld_indices,
            log_bf=effect.log_bf,
            variant_log_bf=effect.variant_log_bf,
            posterior=effect.posterior,
            pip=fit.pip,
            conditional_z=conditional_z,
            flags=flags,
            purity=set_purity,
        )
    return list(signals_by_lead.values())
