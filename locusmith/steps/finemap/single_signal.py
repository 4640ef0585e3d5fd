"""The single-signal fallback and the per-signal checks shared by the multi-signal methods."""

from dataclasses import replace

import numpy as np

from locusmith.array_types import Floats
from locusmith.methods.credible_sets import MIN_PURITY, credible_set, purity
from locusmith.methods.ld import make_column_getter
from locusmith.methods.ld_qc.sample_size import estimate_effects_with_partial_ld
from locusmith.methods.single_effect import fit_single_effect
from locusmith.steps.finemap import qc_flags, thresholds
from locusmith.steps.finemap.qc.locus_qc import CheckedLocus
from locusmith.steps.finemap.qc_flags import QcFlag
from locusmith.steps.finemap.signal import Signal

SINGLE_SIGNAL_METHOD = "single_signal"


def find_fallback_flag(locus: CheckedLocus) -> QcFlag | None:
    """Return the reason why the panel cannot separate the signals of `locus`, or None."""
    if not locus.in_sample and int(np.abs(locus.z).argmax()) in locus.outlier_indices:
        return qc_flags.OUTLIER_LEAD
    if locus.ld is None:
        return qc_flags.NO_LD
    z2_excess = np.max(locus.z**2) - np.max(locus.z[locus.ld_indices] ** 2)
    return qc_flags.OFF_PANEL_LEAD if z2_excess > thresholds.MAX_OFF_PANEL_Z2_EXCESS else None


def fit_single_signal(locus: CheckedLocus, *flags: QcFlag) -> Signal:
    """Fit one signal over all variants of `locus`, including those outside the panel.

    The signal has `flags`, followed by those of its own checks and of the locus.
    """
    variant_indices = np.arange(len(locus.z))
    variance: Floats | float
    estimate, variance = locus.z, 1.0
    if locus.modelled_n_fraction is not None and locus.ld:
        estimate, variance = estimate_effects_with_partial_ld(
            locus.z, locus.n_fraction, locus.ld_indices, make_column_getter(locus.ld)
        )
    effect = fit_single_effect(
        estimate, variance, log_prior=locus.compute_log_prior(variant_indices)
    )
    set_indices = credible_set(effect.posterior)
    # With a uniform prior, only the adjustment for N can keep the strongest z out of the set.
    min_expected_z2 = np.max(locus.z**2) - thresholds.MAX_SET_Z2_DEFICIT
    if locus.log_weight is None and np.max(locus.z[set_indices] ** 2) < min_expected_z2:
        flags += (qc_flags.VARIABLE_N,)
    members = np.flatnonzero(np.isin(locus.ld_indices, set_indices))
    set_purity = purity(members, locus.ld) if locus.ld and len(members) else None
    if set_purity is not None and set_purity < MIN_PURITY and qc_flags.LOW_PURITY not in flags:
        flags += (qc_flags.LOW_PURITY,)
    return Signal(
        method=SINGLE_SIGNAL_METHOD,
        variant_indices=variant_indices,
        log_bf=effect.log_bf,
        variant_log_bf=effect.variant_log_bf,
        posterior=effect.posterior,
        pip=effect.posterior,
        conditional_z=locus.z,
        flags=flags + locus.flags + check_lead_sample_size(locus.z, locus.n_fraction),
        purity=set_purity,
    )


def mark_tag_signals(locus: CheckedLocus, signals: list[Signal]) -> list[Signal]:
    """Set `tags_only` on each of `signals` whose causal variant may be outside the panel.

    If `signals` omit variants, the one most similar to the single-signal fit gets that fit as
    `whole_locus`.
    """
    if len(signals[0].variant_indices) == len(locus.z):
        return signals
    whole_locus = fit_single_signal(locus)
    is_off_panel = locus.is_off_panel
    is_sparse = is_panel_sparse(locus)
    peaks_off_panel = whole_locus.posterior[is_off_panel].sum() > thresholds.MAX_OFF_PANEL_FRACTION
    main_index = np.argmax(
        [
            signal.posterior @ whole_locus.variant_log_bf[signal.variant_indices]
            for signal in signals
        ]
    )
    marked_signals = []
    for index, signal in enumerate(signals):
        if index == main_index:
            signal = replace(signal, whole_locus=whole_locus)
        if is_sparse or (index == main_index and peaks_off_panel):
            signal = mark_as_tags(signal)
        marked_signals.append(signal)
    return marked_signals


def mark_as_tags(signal: Signal) -> Signal:
    """Return a copy of `signal` that claims no coverage."""
    return replace(signal, tags_only=True).add_flags(qc_flags.TAGS_ONLY)


def is_panel_sparse(
    locus: CheckedLocus, max_fraction: float = thresholds.MAX_OFF_PANEL_FRACTION
) -> bool:
    """Return whether over `max_fraction` of the associated variants of `locus` have no LD."""
    is_associated = np.abs(locus.z) >= min(thresholds.ASSOCIATED_ABS_Z, np.abs(locus.z).max())
    has_ld_fraction = is_associated[locus.ld_indices].sum() / is_associated.sum()
    return bool(1 - has_ld_fraction > max_fraction)


def widen_unconverged_signal(locus: CheckedLocus, signal: Signal) -> Signal:
    """Spread part of the posterior over the lead's proxies: the fit cannot rank them reliably."""
    signal = replace(signal, converged=False).add_flags(qc_flags.NOT_CONVERGED)
    has_ld = np.isin(signal.variant_indices, locus.ld_indices)
    if locus.ld is None or not has_ld.any():
        return signal
    members = np.searchsorted(locus.ld_indices, signal.variant_indices[has_ld])
    r = make_column_getter(locus.ld)(int(members[signal.posterior[has_ld].argmax()]))[members]
    weight = np.zeros(len(has_ld))
    weight[has_ld] = r**2 * (np.abs(r) >= MIN_PURITY)
    fraction = thresholds.UNCONVERGED_PROXY_FRACTION
    posterior = (1 - fraction) * signal.posterior + fraction * weight / weight.sum()
    return replace(signal, posterior=posterior, pip=np.minimum(signal.pip, posterior.max()))


def check_lead_sample_size(z: Floats, n_fraction: Floats) -> tuple[QcFlag, ...]:
    """Return VARIABLE_N if the lead's N differs from that of similarly strong variants.

    `z` and `n_fraction` have shape (variants,).
    """
    lead_index = np.abs(z).argmax()
    is_peer = z**2 >= thresholds.MIN_PEER_Z2_FRACTION * z[lead_index] ** 2
    is_peer[lead_index] = False
    if not is_peer.any():
        return ()
    ratio = n_fraction[lead_index] / np.median(n_fraction[is_peer])
    is_variable = max(ratio, 1 / ratio) > thresholds.MAX_SAMPLE_SIZE_RATIO
    return (qc_flags.VARIABLE_N,) if is_variable else ()
