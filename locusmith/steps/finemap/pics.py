"""PICS at one locus: a credible set for each lead, from the panel variants in LD with it."""

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats, Ints
from locusmith.genome.intervals import find_position_slice
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.methods.loci.clumping import (
    assign_clump_leads,
    get_lead_indices,
    is_explained_by_lead,
)
from locusmith.methods.pics import TAG_WINDOW_BP, pics, pool_correlations
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.reference.panel import Panel
from locusmith.settings.finemap import Method
from locusmith.settings.study import Content
from locusmith.steps.finemap import qc_flags
from locusmith.steps.finemap.loci import Locus
from locusmith.steps.finemap.qc_flags import QcFlag
from locusmith.steps.finemap.signal import Signal, combine_pips


def find_pics_signals(
    variants: pd.DataFrame, tags: pd.DataFrame, locus: Locus, panel: Panel, ancestry: str | None
) -> list[Signal]:
    """Return a signal for each lead of `locus`.

    `variants` and `tags` are the study's and the panel's variants in the locus. A signal's
    `variant_indices` index into their concatenation. `ancestry` is the study's setting.
    """
    z, positions, panel_rows = (variants[name].to_numpy() for name in ("z", "pos", "panel_row"))
    tag_positions, tag_panel_rows = tags["pos"].to_numpy(), tags["panel_row"].to_numpy()
    population_weights, ancestry_flags = _select_populations(panel, ancestry)
    # A tag that is also in the study gets the study variant's index, and so its statistics.
    tag_indices = len(z) + np.arange(len(tags))
    in_panel = np.flatnonzero(panel_rows >= 0)
    tag_indices[np.searchsorted(tag_panel_rows, panel_rows[in_panel])] = in_panel
    all_z = np.concatenate([z, np.full(len(tags), np.nan)])
    is_top_hits = locus.content == Content.TOP_HITS

    def compute_r(variant_index: int, other_panel_rows: Ints) -> Floats:
        requested_rows = np.append(panel_rows[variant_index], other_panel_rows)
        return _compute_pooled_r(panel, locus.chrom, requested_rows, population_weights)

    hit_indices = np.flatnonzero(np.abs(z) > locus.min_z)
    hit_abs_z, hit_positions = np.abs(z[hit_indices]), positions[hit_indices]
    hit_has_ld = panel_rows[hit_indices] >= 0

    def is_same_signal(lead_hit: int, other_hits: Ints) -> Bools:
        is_same = ~(hit_has_ld[other_hits] & hit_has_ld[lead_hit])
        if len(tested := other_hits[~is_same]):
            r = np.abs(compute_r(hit_indices[lead_hit], panel_rows[hit_indices[tested]]))
            distance = np.abs(hit_positions[tested] - hit_positions[lead_hit])
            is_same[~is_same] = is_explained_by_lead(
                hit_abs_z[tested], hit_abs_z[lead_hit], r, distance, panel.n_samples, locus.min_z
            )
        return is_same

    # Top hits are one variant per signal, so LD can separate them. Other files also list proxies.
    lead_hits = assign_clump_leads(
        hit_positions, hit_abs_z, TAG_WINDOW_BP, is_same_signal if is_top_hits else None
    )
    signals = []
    for hit in get_lead_indices(lead_hits):
        lead_index, lead_position = hit_indices[hit], int(hit_positions[hit])
        bounds = lead_position - TAG_WINDOW_BP, lead_position + TAG_WINDOW_BP
        lead_neg_log10_p = float(neg_log10_p_from_z(z[lead_index]))
        r2 = np.zeros(len(all_z))
        if not is_top_hits:
            # Without LD, r2 is imputed from p: PICS expects -log10 p to be proportional to r2.
            window = find_position_slice(positions, *bounds)
            is_weaker = np.abs(z[window]) <= hit_abs_z[hit]
            r2[window] = neg_log10_p_from_z(z[window]) / lead_neg_log10_p * is_weaker
        if hit_has_ld[hit]:
            window = find_position_slice(tag_positions, *bounds)
            r2[tag_indices[window]] = compute_r(lead_index, tag_panel_rows[window]) ** 2
        r2[lead_index] = 1
        posterior = pics(lead_neg_log10_p, r2)
        indices = np.flatnonzero(posterior)
        in_clump = lead_hits == hit
        flags = [qc_flags.PICS_APPROXIMATION]
        if not hit_has_ld[hit]:
            flags.append(qc_flags.PICS_OFF_PANEL_LEAD)
        if is_top_hits and in_clump.sum() > 1 and not hit_has_ld[in_clump].all():
            flags.append(qc_flags.PICS_MERGED_HITS)
        signals.append(
            Signal(
                method=Method.PICS,
                variant_indices=indices,
                log_bf=np.nan,
                variant_log_bf=np.log(posterior[indices]),
                posterior=posterior[indices],
                pip=posterior[indices],
                conditional_z=all_z[indices],
                flags=(*flags, *ancestry_flags),
            )
        )
    return combine_pips(signals, len(all_z))


def _select_populations(
    panel: Panel, ancestry: str | None
) -> tuple[dict[str, float], tuple[QcFlag, ...]]:
    """Return the weights of the ancestries that `panel` has, and a flag if any is missing.

    Empty weights mean that all samples of the panel are used.
    """
    parts = [] if ancestry is None else [part.partition("=") for part in ancestry.split(",")]
    requested = {name.strip().upper(): float(weight or 1) for name, _, weight in parts}
    available = {name: weight for name, weight in requested.items() if name in panel.populations}
    if available == requested or (len(requested) == 1 and not panel.populations):
        return available, ()
    flag = qc_flags.PICS_MISSING_ANCESTRY.format_text(
        missing=", ".join(name for name in requested if name not in available),
        used=", ".join(available) or "all its samples",
    )
    return available, (flag,)


def _compute_pooled_r(
    panel: Panel, chrom: str, panel_rows: Ints, population_weights: dict[str, float]
) -> Floats:
    """Return the correlation of the first of `panel_rows` with each of the others."""
    if population_weights:
        dosages = panel.read_dosages(chrom, panel_rows)
        r = {}
        for name in population_weights:
            ld = GenotypeLD(standardise(dosages[:, panel.populations[name]]))
            r[name] = ld.between(slice(None), slice(1))[:, 0].astype(float)
        # The lead's LD is undefined in a population in which it is monomorphic.
        if polymorphic := [name for name in population_weights if r[name][0] > 0]:
            weights = np.array([population_weights[name] for name in polymorphic])
            return pool_correlations(np.array([r[name][1:] for name in polymorphic]), weights)
    return panel.load_ld(chrom, panel_rows).between(slice(1, None), slice(1))[:, 0].astype(float)
