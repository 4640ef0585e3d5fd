"""Selects the pairs of signals to colocalise, and assigns each pair to a job."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Ints
from locusmith.genome.intervals import expand_ranges
from locusmith.genome.variants import MAX_POSITION
from locusmith.reference.coordinates import to_genome_coordinates
from locusmith.settings.study import Kind
from locusmith.store.keys import RESULT_KEY


@dataclass(frozen=True)
class PairingJob:
    """Pairs the signals of `study_id` on `chrom` with those of the results in `result_keys`."""

    study_id: str
    chrom: str
    result_keys: Sequence[str]  # includes the key of the study's signals


@dataclass(frozen=True)
class SignalPairs:
    """Pairs of signals. Every array has shape (pairs,)."""

    left: Ints  # index of the GWAS signal in the signals frame
    right: Ints  # index of the other signal
    job: Ints  # index of the PairingJob

    def __len__(self) -> int:
        return len(self.left)


def assign_pairs_to_jobs(
    signals: pd.DataFrame, jobs: Sequence[PairingJob], window: int
) -> SignalPairs:
    """Return the pairs of SIGNAL_METADATA `signals` within `window` bp that `jobs` cover.

    No two jobs may have the same study_id and chrom.
    """
    key_codes, keys = pd.factorize(signals[RESULT_KEY].to_numpy())
    code_by_key = {key: code for code, key in enumerate(keys)}
    # Index -1 is a sentinel: the last row for signals without a job, the last column for keys
    # without a signal.
    job_has_key = np.zeros((len(jobs) + 1, len(keys) + 1), bool)
    for job_index, job in enumerate(jobs):
        job_has_key[job_index, [code_by_key.get(key, -1) for key in job.result_keys]] = True
    job_ids = pd.MultiIndex.from_tuples([(job.study_id, job.chrom) for job in jobs])
    signal_jobs = job_ids.get_indexer(pd.MultiIndex.from_frame(signals[["study_id", "chrom"]]))
    signal_jobs[~job_has_key[signal_jobs, key_codes]] = -1
    left, right = find_nearby_pairs(signals, signal_jobs >= 0, window)
    left_jobs, right_jobs = signal_jobs[left], signal_jobs[right]
    in_left_job = job_has_key[left_jobs, key_codes[right]]
    in_right_job = job_has_key[right_jobs, key_codes[left]] & (left_jobs != right_jobs)
    return SignalPairs(
        np.concatenate([left[in_left_job], left[in_right_job]]),
        np.concatenate([right[in_left_job], right[in_right_job]]),
        np.concatenate([left_jobs[in_left_job], right_jobs[in_right_job]]),
    )


def find_nearby_pairs(signals: pd.DataFrame, is_query: Bools, window: int) -> tuple[Ints, Ints]:
    """Return the (left, right) indices of the pairs that include a signal with `is_query` set.

    The two signals of a pair have different sources and leads within `window` bp. The left one is
    a GWAS signal; of two, the one with the smaller signal_id, so that the result does not depend on
    the order in which studies were added.
    """
    positions = to_genome_coordinates(signals["chrom"], signals["pos"])
    window = min(window, MAX_POSITION)  # less than the gap between chromosomes
    order, query_indices = np.argsort(positions, kind="stable"), np.flatnonzero(is_query)
    is_gwas = (signals["kind"] == Kind.GWAS).to_numpy()
    rank = signals["signal_id"].rank(method="dense").to_numpy() + len(signals) * ~is_gwas
    # QTL signals are paired only with GWAS signals.
    searches = (
        (query_indices[is_gwas[query_indices]], order),
        (query_indices[~is_gwas[query_indices]], order[is_gwas[order]]),
    )
    matches = []
    for queries, targets in searches:
        starts = np.searchsorted(positions[targets], positions[queries] - window, "left")
        stops = np.searchsorted(positions[targets], positions[queries] + window, "right")
        query_ranks, target_ranks = expand_ranges(starts, stops)
        matches.append((queries[query_ranks], targets[target_ranks]))
    query, target = np.concatenate(matches, axis=1)
    source, is_ordered = signals["source"].to_numpy(), rank[query] < rank[target]
    # Two query signals match each other twice, so only the ordered match is retained.
    is_retained = (source[query] != source[target]) & (is_ordered | ~is_query[target])
    left, right = np.where(is_ordered, query, target), np.where(is_ordered, target, query)
    return left[is_retained], right[is_retained]


def select_paired_loci(
    signals: pd.DataFrame, pairs: SignalPairs
) -> tuple[pd.DataFrame, SignalPairs]:
    """Return the `signals` of the loci that occur in `pairs`, and `pairs` reindexed to them."""
    locus_codes = _encode_loci(signals)
    is_retained = np.isin(locus_codes, locus_codes[np.concatenate([pairs.left, pairs.right])])
    new_indices = np.cumsum(is_retained) - 1
    return signals[is_retained], SignalPairs(
        new_indices[pairs.left], new_indices[pairs.right], pairs.job
    )


def add_whole_locus_pairs(signals: pd.DataFrame, pairs: SignalPairs) -> SignalPairs:
    """Append a copy of each pair with a `panel_only` signal, using its locus's `whole_locus` row.

    `signals` is a PROFILED_SIGNALS frame. Pairs with a `set_only` signal are not copied, since they
    would gain no shared variants.
    """
    is_whole_locus, panel_only, set_only = (
        signals[["whole_locus", "panel_only", "set_only"]].to_numpy(bool).T
    )
    if not is_whole_locus.any():
        return pairs
    locus_codes = _encode_loci(signals)
    whole_locus_indices = np.empty(len(signals), np.int64)
    whole_locus_indices[locus_codes[is_whole_locus]] = np.flatnonzero(is_whole_locus)
    substitutes = np.where(panel_only, whole_locus_indices[locus_codes], np.arange(len(signals)))
    left, right, job = pairs.left, pairs.right, pairs.job
    is_copied = (panel_only[left] | panel_only[right]) & ~set_only[left] & ~set_only[right]
    copies = np.unique(
        [substitutes[left[is_copied]], substitutes[right[is_copied]], job[is_copied]], axis=1
    )
    return SignalPairs(*np.hstack([np.array([left, right, job]), copies]))


def _encode_loci(signals: pd.DataFrame) -> Ints:
    return signals.groupby(["study_id", "locus_id"]).ngroup().to_numpy()
