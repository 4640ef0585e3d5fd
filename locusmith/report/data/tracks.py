"""Tracks: a signal's per-variant evidence across its locus, as colocalisation compared it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from locusmith.array_types import Floats, Ints
from locusmith.genome.builds import CHROMOSOMES
from locusmith.genome.variants import unpack_positions
from locusmith.methods.pvalues import LN10, neg_log10_p_from_z
from locusmith.report.data.tables import ReportTables
from locusmith.steps.coloc.loaders import load_profiles, load_signal_metadata
from locusmith.steps.coloc.profiles import Profile

_SIGNALS_PER_BATCH = 500


@dataclass(frozen=True)
class Track:
    """The values to plot for one signal."""

    profile: Profile
    is_imported: bool
    has_alleles: bool

    @property
    def measure(self) -> Literal["posterior", "log10_bf", "neg_log10_p"]:
        """The plotted quantity. Imported Bayes factors may have no z-score, and so no p."""
        if self.profile.set_only:
            return "posterior"
        return "log10_bf" if self.is_imported else "neg_log10_p"

    def compute_values(self, keys: Ints) -> Floats:
        """Return the `measure` for each variant in `keys`; NaN if the signal does not cover it."""
        profile = self.profile
        if not self.has_alleles:
            profile, keys = profile.by_position, unpack_positions(keys)
        indices = find_key_indices(profile.keys, keys)
        if self.measure == "neg_log10_p":
            z = profile.beta[indices] / np.nan_to_num(profile.se[indices], nan=1)
            values = neg_log10_p_from_z(z)
        else:
            log_bf = profile.log_bf[indices]
            values = np.exp(log_bf) if profile.set_only else log_bf / LN10
        return np.where(indices >= 0, values, np.nan)


def find_key_indices(sorted_keys: Ints, keys: Ints) -> Ints:
    """Return the index of each of `keys` in `sorted_keys`, or -1 if it is absent."""
    indices = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == keys, indices, -1)


class TrackLoader:
    """Loads the tracks of signals in multi-signal loci and of the partners in plotted pairs."""

    def __init__(self, tables: ReportTables) -> None:
        self._results = tables.store.results
        signals, pairs = tables.signals, tables.pairs[tables.pairs["plotted"]]
        conditioned = signals[signals.duplicated(["study_id", "locus_id"], keep=False)]
        self._conditioned_ids = set(conditioned["signal_id"])
        self._partners = defaultdict[str, list[tuple[str, str]]](list)
        pair_rows = pairs[["signal_id", "other_signal_id", "method"]].to_numpy()
        for signal_id, other_id, method in pair_rows:
            self._partners[signal_id].append((other_id, method))
        study_ids = {*conditioned["study_id"], *pairs["other_study_id"]}
        all_studies = tables.store.manifest.studies
        self._studies = [study for study in all_studies if study.study_id in study_ids]
        self._signal_ids = {*self._conditioned_ids, *pairs["other_signal_id"]}
        self._load_cached_batch = lru_cache(1)(self._load_batch)

    def load_conditional_track(self, signal_id: str) -> Track | None:
        """Return a signal's association conditional on its locus's other signals, if it has any."""
        if signal_id not in self._conditioned_ids:
            return None
        track = self._load_track(signal_id, whole_locus=False)
        return track if track.measure == "neg_log10_p" else None

    def load_partner_tracks(self, signal_id: str) -> dict[tuple[str, str], Track]:
        """Return the tracks of a signal's plotted pairs, by (other signal id, method)."""
        return {
            (other_id, method): self._load_track(other_id, whole_locus=method == "single_signal")
            for other_id, method in self._partners[signal_id]
        }

    def _load_track(self, signal_id: str, *, whole_locus: bool) -> Track:
        tracks = self._load_cached_batch(self._batch_indices[signal_id])
        return tracks.get((signal_id, whole_locus)) or tracks[signal_id, False]

    @cached_property
    def _signals(self) -> pd.DataFrame:
        keys = [
            key
            for study in self._studies
            for key in (study.key, *study.results["finemap"].values())
        ]
        signals = load_signal_metadata(self._results, keys)
        return signals[signals["signal_id"].isin(self._signal_ids)]

    @cached_property
    def _batch_indices(self) -> dict[str, int]:
        """By signal id. A batch contains complete chromosomes; batching bounds memory use."""
        chroms = self._signals["chrom"]
        signal_counts = chroms.value_counts().reindex(CHROMOSOMES, fill_value=0)
        batch_indices = chroms.map(signal_counts.cumsum() // _SIGNALS_PER_BATCH)
        return dict(zip(self._signals["signal_id"], batch_indices, strict=True))

    def _load_batch(self, batch_index: int) -> dict[tuple[str, bool], Track]:
        in_batch = self._signals["signal_id"].map(self._batch_indices) == batch_index
        signals, _ = load_profiles(self._results, self._signals[in_batch])
        columns = ["signal_id", "whole_locus", "profile", "method", "has_alleles"]
        return {
            (signal_id, whole_locus): Track(profile, method == "imported", has_alleles)
            for signal_id, whole_locus, profile, method, has_alleles in signals[columns].to_numpy()
        }
