"""COJO stepwise selection, then approximate Bayes factors for each signal (as in Open Targets)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.methods.cojo import Cojo, Marginals, compute_marginals
from locusmith.methods.ld import LD, make_column_getter
from locusmith.methods.ld_qc.sample_size import adjust_z_for_variable_n
from locusmith.settings.finemap import FinemapSettings, Method
from locusmith.steps.finemap.abf import AbfModel, build_abf_model, select_frequencies
from locusmith.steps.finemap.loci import Study
from locusmith.steps.finemap.qc.locus_qc import CheckedLocus, check_locus
from locusmith.steps.finemap.qc_flags import MAX_SIGNALS_REACHED
from locusmith.steps.finemap.signal import JointEffect, Signal, combine_pips
from locusmith.steps.finemap.single_signal import find_fallback_flag, mark_tag_signals
from locusmith.steps.finemap.thresholds import COJO_SET_WINDOW_BP


def find_cojo_signals(
    variants: pd.DataFrame,
    ld: LD | None,
    study: Study,
    settings: FinemapSettings,
    min_z: float,
    max_signals: int,
) -> list[Signal]:
    """Return up to `max_signals` signals whose selected variant has a joint |z| above `min_z`.

    `variants` are the VARIANTS rows of one or more loci; `ld` is aligned with those in the panel.
    """
    locus = check_locus(variants, ld, settings)
    model = build_abf_model(locus, study)
    if fallback_flag := find_fallback_flag(locus):
        return [model.fit_locus(Method.ABF, *locus.flags, fallback_flag)]
    assert locus.ld
    statistics = _build_marginal_statistics(locus, model)
    cojo = Cojo(statistics, locus.ld, ld_variance=locus.ld_variance)
    selected = cojo.select(min_z, max_signals)
    at_cap = len(selected) == max_signals
    flags = (*locus.flags, MAX_SIGNALS_REACHED) if at_cap else locus.flags
    positions = variants["pos"].to_numpy(np.int64)[locus.ld_indices]
    joint, signals = cojo.fit_joint(selected), []
    has_se = variants["se"].notna().to_numpy()
    for index, ld_index in enumerate(selected):
        if len(selected) == 1:
            signal = model.fit_locus(Method.COJO, *flags)
        else:
            conditional = cojo.compute_conditional(
                [other for other in selected if other != ld_index]
            )
            conditional_z = _adjust_conditional_z(locus, conditional.z)
            distance = np.abs(positions - positions[ld_index])
            in_window = np.isfinite(conditional_z) & (distance <= COJO_SET_WINDOW_BP)
            noise_sd = np.sqrt(conditional.noise_variance[in_window])
            z, se = conditional_z[in_window] / noise_sd, statistics.se[in_window] * noise_sd
            signal = model.fit_subset(Method.COJO, locus.ld_indices[in_window], z, se, *flags)
            signal = replace(signal, conditional_z=conditional_z[in_window])
        variant_index = int(locus.ld_indices[ld_index])
        effect = JointEffect(variant_index, np.nan, np.nan, joint.z[index])
        if has_se[variant_index]:
            effect = replace(effect, beta=joint.beta[index], se=joint.se[index])
        signals.append(replace(signal, joint=effect, at_cap=at_cap))
    signals = combine_pips(signals, len(variants))
    return mark_tag_signals(locus, signals) if len(signals) > 1 else signals


def _adjust_conditional_z(locus: CheckedLocus, conditional_z: Floats) -> Floats:
    """Redo the sample size adjustment around this signal instead of the locus's strongest."""
    n_fraction = locus.modelled_n_fraction
    if n_fraction is None or locus.ld is None:
        return conditional_z
    other_signals_z = np.sqrt(n_fraction) * (locus.n_adjusted_z - conditional_z)
    residual = locus.z[locus.ld_indices] - other_signals_z
    adjusted_z = adjust_z_for_variable_n(
        np.nan_to_num(residual), n_fraction, make_column_getter(locus.ld)
    )
    return np.where(np.isnan(conditional_z), np.nan, adjusted_z)


def _build_marginal_statistics(locus: CheckedLocus, model: AbfModel) -> Marginals:
    """Use GCTA's model if the LD is in-sample and its inputs are complete; else the adjusted z."""
    variants, indices = locus.variants, locus.ld_indices
    beta, se, n = (variants[name].to_numpy(float)[indices] for name in ("beta", "se", "n"))
    eaf = select_frequencies(variants)[indices]
    if locus.in_sample and np.isfinite(beta * se * n * eaf).all():
        return compute_marginals(beta, se, eaf, n)
    return Marginals(locus.n_adjusted_z, model.se[indices], np.ones(len(se)))
