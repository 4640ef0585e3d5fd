"""LD clumping across loci, so that long-range LD does not duplicate a signal."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from locusmith.array_types import Floats, Ints
from locusmith.methods.loci.clumping import NEAR_DISTANCE_BP, is_explained_by_lead
from locusmith.reference.panel import Panel
from locusmith.settings.finemap import Method
from locusmith.steps.finemap.qc_flags import FRAGILE_SIGNAL, PROXY_IN_OTHER_LOCUS
from locusmith.steps.finemap.signal import LocusSignal
from locusmith.steps.finemap.thresholds import MAX_CLUMP_DISTANCE_BP, MIN_CLUMP_Z2_DIFFERENCE


def clump_signals_across_loci(
    signals: list[LocusSignal], variants: pd.DataFrame, panel: Panel
) -> tuple[list[LocusSignal], dict[str, str]]:
    """Drop each of `signals` that is explained by LD with a stronger signal in another fit.

    `variants` are the chromosome's. Return the retained signals, and the reason for each dropped
    signal by locus_id.
    """
    signals_by_trait = defaultdict(list)
    for locus_signal in signals:
        signals_by_trait[locus_signal.locus.molecular_trait_id].append(locus_signal)
    positions, panel_rows = (variants[name].to_numpy() for name in ("pos", "panel_row"))
    retained, reasons = [], {}
    for trait_signals in signals_by_trait.values():
        locus_ids = [locus_signal.locus.locus_id for locus_signal in trait_signals]
        if len({locus_signal.fit_id for locus_signal in trait_signals}) < 2:
            retained += trait_signals
            continue
        clump_leads, ambiguous = _assign_clumps(trait_signals, positions, panel_rows, panel)
        for index, locus_signal in enumerate(trait_signals):
            if clump_leads[index] != index:
                reasons[locus_ids[index]] = f"explained by LD with {locus_ids[clump_leads[index]]}"
            elif index in ambiguous:
                flagged_signal = locus_signal.signal.add_flags(PROXY_IN_OTHER_LOCUS)
                retained.append(replace(locus_signal, signal=flagged_signal))
            else:
                retained.append(locus_signal)
    return retained, reasons


def _select_representatives(signals: list[LocusSignal], panel_rows: Ints) -> tuple[Ints, Floats]:
    """Return the index and conditional z of each signal's best panel variant; z is 0 if none."""
    variant_indices, z = np.empty(len(signals), int), np.empty(len(signals))
    for index, locus_signal in enumerate(signals):
        signal, candidates = locus_signal.signal, locus_signal.chromosome_indices
        is_usable = (panel_rows[candidates] >= 0) & np.isfinite(signal.conditional_z)
        best = np.argmax(np.where(is_usable, signal.variant_log_bf, -np.inf))
        variant_indices[index] = candidates[best]
        z[index] = signal.conditional_z[best] * is_usable[best]
    return variant_indices, z


def _assign_clumps(
    signals: list[LocusSignal], positions: Ints, panel_rows: Ints, panel: Panel
) -> tuple[Ints, set[int]]:
    """Return the index of each signal's clump lead, and the leads with an equally strong member."""
    variant_indices, z = _select_representatives(signals, panel_rows)
    clump_leads, ambiguous = np.arange(len(signals)), set[int]()
    order = np.argsort(-np.abs(z), kind="stable")[: np.count_nonzero(z)]
    if len(order) < 2:
        return clump_leads, ambiguous
    z, variant_indices, first_locus = z[order], variant_indices[order], signals[0].locus
    locus_codes = pd.factorize(np.array([signals[index].fit_id for index in order]))[0]
    ld = panel.load_ld(first_locus.chrom, panel_rows[variant_indices])
    signal_positions = positions[variant_indices].astype(np.int64)
    is_retained = np.ones(len(z), bool)
    for rank in range(1, len(z)):
        distance = np.abs(signal_positions - signal_positions[rank])
        is_candidate = (distance < MAX_CLUMP_DISTANCE_BP) & (locus_codes != locus_codes[rank])
        stronger = np.flatnonzero((is_candidate & is_retained)[:rank])
        if not len(stronger):
            continue
        r = ld.between(stronger, np.array([rank]))[:, 0]
        if signals[0].signal.method == Method.PICS:  # its z may be unsigned
            r = np.abs(r) * np.sign(z[stronger] * z[rank])
        # Each stronger signal is tested alone, and then jointly with the others of its locus.
        in_same_locus = locus_codes[stronger, None] == locus_codes[stronger]
        effects = np.vstack([np.eye(len(stronger)), in_same_locus]) * z[stronger]
        norms = np.linalg.norm(effects, axis=1)
        distances = np.tile(distance[stronger], 2)
        is_explained = is_explained_by_lead(
            z[rank], norms, effects @ r / norms, distances, ld.n_samples, first_locus.min_z
        )
        # A locus is fitted without its neighbours' effects, whose LD then produces weak secondary
        # signals. In simulation, one in sixteen of these was real.
        if is_fragile := FRAGILE_SIGNAL in signals[order[rank]].signal.flags:
            is_explained |= distances < NEAR_DISTANCE_BP
        if is_explained.any():
            lead_rank = stronger[is_explained.argmax() % len(stronger)]
            is_retained[rank], clump_leads[order[rank]] = False, order[lead_rank]
            if not is_fragile and z[lead_rank] ** 2 - z[rank] ** 2 < MIN_CLUMP_Z2_DIFFERENCE:
                ambiguous.add(int(order[lead_rank]))
    return clump_leads, ambiguous
