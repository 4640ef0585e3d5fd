"""Builds the points of a locus's regional plots: association, LD and colocalisation partners."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from locusmith.array_types import Bools, Floats, Ints
from locusmith.genome.intervals import find_position_slice
from locusmith.genome.variants import unpack_positions
from locusmith.methods.ld import LD
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.reference.panel import MissingGenotypesError
from locusmith.report.data.downsampling import downsample_points
from locusmith.report.data.tracks import Track, TrackLoader, find_key_indices
from locusmith.store.packs import Results
from locusmith.store.tables.study import VARIANTS

_CELL_WIDTH_BP = 10_000
# By `Track.measure`. A variant above this value in any of the locus's tracks is always plotted.
_MAX_DOWNSAMPLED_VALUE = {"neg_log10_p": 2.0, "log10_bf": 0.5, "posterior": 0.0}


@dataclass(frozen=True)
class RegionVariants:
    """A study's variants in one region, sorted by key. Every array has shape (variants,)."""

    keys: Ints
    pos: Ints
    abs_z: Floats
    panel_rows: Ints  # negative for a variant that is not in the panel
    rsids: pa.Array

    @classmethod
    def read_chromosome(cls, results: Results, study_key: str, chrom: str) -> RegionVariants:
        """Return all variants on `chrom` of the study with result key `study_key`."""
        columns = ["variant_key", "z", "panel_row", "rsid"]
        table = results.read_arrow(VARIANTS, [study_key], chroms=[chrom], columns=columns)
        keys, z, panel_rows = (table[name].to_numpy() for name in columns[:3])
        rsids = table["rsid"].combine_chunks()
        return cls(keys, unpack_positions(keys), np.abs(z), panel_rows, rsids)

    def select_range(self, start: int, end: int) -> RegionVariants:
        """Return the variants from position `start` to `end`, both inclusive."""
        selection = find_position_slice(self.pos, start, end)
        return RegionVariants(*(column[selection] for column in vars(self).values()))


@dataclass(frozen=True)
class SetMembers:
    """A signal's variants in CREDIBLE_SETS, by decreasing posterior."""

    keys: Ints
    in_95: Bools


def build_region_data(
    variants: RegionVariants,
    members_by_signal: dict[str, SetMembers],
    track_loader: TrackLoader,
    load_ld: Callable[[Ints], LD],
) -> dict[str, object]:
    """Return a locus's downsampled `variants`, and each signal's tracks aligned with them.

    `load_ld` returns the LD of the panel rows that are passed to it.
    """
    neg_log10_p = neg_log10_p_from_z(variants.abs_z)
    is_plotted = neg_log10_p > _MAX_DOWNSAMPLED_VALUE["neg_log10_p"]
    is_plotted[downsample_points(variants.pos, variants.abs_z * ~is_plotted, _CELL_WIDTH_BP)] = True
    values_by_track: dict[int, Floats] = {}
    for signal_id, members in members_by_signal.items():
        is_plotted |= np.isin(variants.keys, members.keys)
        partner_tracks = track_loader.load_partner_tracks(signal_id).values()
        for track in (track_loader.load_conditional_track(signal_id), *partner_tracks):
            if track and id(track) not in values_by_track:
                values_by_track[id(track)] = values = track.compute_values(variants.keys)
                is_plotted |= values > _MAX_DOWNSAMPLED_VALUE[track.measure]
    plotted_indices = np.flatnonzero(is_plotted)
    member_indices = {
        signal_id: find_key_indices(variants.keys[plotted_indices], members.keys)
        for signal_id, members in members_by_signal.items()
    }
    set_indices = [
        member_indices[signal_id][members.in_95] for signal_id, members in members_by_signal.items()
    ]
    lead_lds = _compute_lead_ld(variants.panel_rows[plotted_indices], set_indices, load_ld)

    def get_plotted_values(track: Track | None) -> Floats | None:
        return values_by_track[id(track)][plotted_indices] if track else None

    def list_partners(signal_id: str) -> list[dict[str, object]]:
        return [
            {
                "signal_id": other_id,
                "method": method,
                "measure": track.measure,
                "values": get_plotted_values(track),
            }
            for (other_id, method), track in track_loader.load_partner_tracks(signal_id).items()
        ]

    return {
        "pos": variants.pos[plotted_indices],
        "negLog10P": neg_log10_p[plotted_indices],
        "rsids": variants.rsids.take(plotted_indices),
        "signals": [
            {
                "signal_id": signal_id,
                "memberIndices": member_indices[signal_id],
                "ld": lead_ld,
                "conditional": get_plotted_values(track_loader.load_conditional_track(signal_id)),
                "partners": list_partners(signal_id),
            }
            for signal_id, lead_ld in zip(members_by_signal, lead_lds, strict=True)
        ],
    }


def _compute_lead_ld(
    panel_rows: Ints, set_indices: list[Ints], load_ld: Callable[[Ints], LD]
) -> list[dict[str, object] | None]:
    """Return, for each set, every variant's r² with the set's first member that is in the panel."""
    in_panel_indices = np.flatnonzero(panel_rows >= 0)
    # Each has one element, or none if no member is in the panel.
    leads = [indices[(indices >= 0) & (panel_rows[indices] >= 0)][:1] for indices in set_indices]
    if not any(map(len, leads)):
        return [None] * len(set_indices)
    try:
        ld = load_ld(panel_rows[in_panel_indices])
    except MissingGenotypesError:  # the store was copied without genotypes
        return [None] * len(set_indices)

    def compute_r2(lead: Ints) -> Floats:
        r2 = np.full(len(panel_rows), np.nan)
        r = ld.between(slice(None), in_panel_indices.searchsorted(lead))[:, 0]
        r2[in_panel_indices] = r**2
        return r2

    return [
        {"index": int(lead[0]), "r2": compute_r2(lead)} if len(lead) else None for lead in leads
    ]
