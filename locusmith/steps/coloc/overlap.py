"""Computes sums over the shared variants of each pair of signals, as blocked matrix products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from locusmith.array_types import Bools, Floats, Ints
from locusmith.methods.coloc import overlap
from locusmith.reference.coordinates import to_genome_coordinates
from locusmith.steps.coloc.pairing import SignalPairs
from locusmith.steps.coloc.profiles import Profile

# These limits keep the matrices of a block within a few hundred megabytes.
_BLOCK_WIDTH_BP = 2_000_000
_BLOCK_LEFT_SIGNALS = 256
_BLOCK_RIGHT_SIGNALS = 512


@dataclass(frozen=True)
class PairStatistics:
    """Arrays of shape (pairs,), or (left signals, right signals) within a block."""

    # The results of `methods.coloc.overlap`.
    log_a: Floats
    log_b: Floats
    log_c: Floats
    clpp: Floats
    left_mass: Floats
    right_mass: Floats
    n_shared: Ints
    sets_overlap: Bools
    # The most probable shared variant among those listed for the left signal, as an index into the
    # members frame; -1 if none has an effect in both signals.
    member_index: Ints
    # The effects at that variant.
    beta: Floats
    se: Floats
    other_beta: Floats
    other_se: Floats


def compute_pair_statistics(signals: pd.DataFrame, pairs: SignalPairs) -> PairStatistics:
    """Return the statistics of one or more `pairs` of the PROFILED_SIGNALS frame `signals`."""
    left, right = pairs.left, pairs.right
    profiles = signals["profile"].to_numpy()
    positions = to_genome_coordinates(signals["chrom"], signals["pos"])
    has_alleles = signals["has_alleles"].to_numpy()
    match_by_position = ~(has_alleles[left] & has_alleles[right])
    left_blocks = positions // _BLOCK_WIDTH_BP * len(signals)
    left_blocks += _rank_by_position(positions, left) // _BLOCK_LEFT_SIGNALS
    right_blocks = _rank_by_position(positions, right) // _BLOCK_RIGHT_SIGNALS
    block_ids = 2 * (left_blocks[left] * len(signals) + right_blocks[right]) + match_by_position
    order = np.argsort(block_ids, kind="stable")
    arrays: dict[str, NDArray[np.generic]] = {}
    for pair_indices in np.split(order, np.flatnonzero(np.diff(block_ids[order])) + 1):
        row_indices, left_signals = pd.factorize(left[pair_indices])
        column_indices, right_signals = pd.factorize(right[pair_indices])
        sides = [list(profiles[left_signals]), list(profiles[right_signals])]
        if match_by_position[pair_indices[0]]:
            sides = [[profile.by_position for profile in side] for side in sides]
        cell_indices = row_indices * len(right_signals) + column_indices
        for name, matrix in vars(_compute_block(*sides)).items():
            array = arrays.setdefault(name, np.empty(len(pairs), matrix.dtype))
            array[pair_indices] = matrix.take(cell_indices)
    return PairStatistics(**arrays)  # type: ignore[arg-type]  # each has its field's dtype


def _rank_by_position(positions: Ints, signal_indices: Ints) -> Ints:
    """Return, for each signal, its rank by position among the distinct `signal_indices`."""
    order = np.argsort(positions, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(np.bincount(signal_indices, minlength=len(order))[order] > 0) - 1
    return ranks


def _compute_block(left: Sequence[Profile], right: Sequence[Profile]) -> PairStatistics:
    distinct_key_arrays = {profile.keys.tobytes(): profile.keys for profile in left}
    keys = np.unique(np.concatenate(list(distinct_key_arrays.values())))
    listed_keys = np.unique(np.concatenate([profile.listed_keys for profile in left]))
    listed_indices = np.minimum(np.searchsorted(keys, listed_keys), len(keys) - 1)
    left_log_bf, left_effects = _build_dense_matrices(left, keys, listed_indices)
    right_log_bf, right_effects = _build_dense_matrices(right, keys, listed_indices)
    log_totals = (np.array([profile.log_total for profile in side]) for side in (left, right))
    sums = overlap(left_log_bf, right_log_bf, *log_totals)
    left_scores, right_scores = (
        np.where(np.abs(effects[0]) > 0, log_bf[:, listed_indices], -np.inf)
        for log_bf, effects in ((left_log_bf, left_effects), (right_log_bf, right_effects))
    )
    best_columns, member_index = np.empty((2, len(left), len(right)), np.int64)
    right_indices = np.arange(len(right))
    for left_index, profile in enumerate(left):
        columns = np.searchsorted(listed_keys, profile.listed_keys)
        scores = right_scores[:, columns] + left_scores[left_index, columns]
        best = scores.argmax(axis=1)
        best_columns[left_index] = columns[best]
        has_effects = scores[right_indices, best] > -np.inf
        member_index[left_index] = np.where(has_effects, profile.first_member_index + best, -1)
    beta, se = left_effects[:, np.arange(len(left))[:, None], best_columns]
    other_beta, other_se = right_effects[:, right_indices, best_columns]
    left_sets, right_sets = (_build_set_matrix(side, listed_keys) for side in (left, right))
    return PairStatistics(
        **vars(sums),
        sets_overlap=left_sets @ right_sets.T > 0,
        member_index=member_index,
        beta=beta,
        se=se,
        other_beta=other_beta,
        other_se=other_se,
    )


def _build_dense_matrices(
    profiles: Sequence[Profile], keys: Ints, listed_indices: Ints
) -> tuple[Floats, Floats]:
    """Return log Bayes factors (profiles, keys), and beta and se (2, profiles, listed_indices)."""
    log_bf = np.full((len(profiles), len(keys)), -np.inf)
    effects = np.empty((2, len(profiles), len(listed_indices)), np.float32)
    for row_index, (profile, key_indices, is_present) in enumerate(_locate_keys(profiles, keys)):
        np.copyto(log_bf[row_index], profile.log_bf.take(key_indices), where=is_present)
        effect_indices = key_indices.take(listed_indices)
        effects[0, row_index] = profile.beta.take(effect_indices)
        effects[1, row_index] = profile.se.take(effect_indices)
    return log_bf, effects


def _locate_keys(profiles: Sequence[Profile], keys: Ints) -> Iterator[tuple[Profile, Ints, Bools]]:
    """Yield each profile, the index of each of `keys` in it, and a mask of those present."""
    # Many profiles have the same keys, so each search is cached.
    cache: dict[tuple[int, int, int], tuple[Ints, Ints, Bools]] = {}
    for profile in profiles:
        profile_keys = profile.keys
        fingerprint = len(profile_keys), profile_keys[0], profile_keys[-1]
        if fingerprint not in cache or not np.array_equal(cache[fingerprint][0], profile_keys):
            indices = np.minimum(np.searchsorted(profile_keys, keys), len(profile_keys) - 1)
            cache[fingerprint] = profile_keys, indices, profile_keys[indices] == keys
        yield profile, *cache[fingerprint][1:]


def _build_set_matrix(profiles: Sequence[Profile], keys: Ints) -> Floats:
    """Return a (profiles, keys) indicator matrix of membership in each profile's 95% set."""
    sets = [profile.listed_keys[profile.in_95] for profile in profiles]
    member_keys = np.concatenate(sets)
    row_indices = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    column_indices = np.minimum(np.searchsorted(keys, member_keys), len(keys) - 1)
    is_present = keys[column_indices] == member_keys
    matrix = np.zeros((len(profiles), len(keys)), np.float32)
    matrix[row_indices[is_present], column_indices[is_present]] = 1
    return matrix
