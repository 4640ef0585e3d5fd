"""Genotypes with realistic LD, by sequential copying (Li and Stephens 2003).

Each new haplotype is a mosaic of earlier ones, switching at a rate that falls as 1/k, and a
mutation arises on the k-th with probability proportional to 1/k. That approximates the coalescent
with recombination: a neutral frequency spectrum, near-perfect proxies and blocks between hotspots.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from locusmith.array_types import Floats, Ints

SEGMENT_LENGTH_BP = 1_000_000
_SCALED_RECOMBINATION_RATE = 400  # 4 N r for a megabase, as in Europeans
_HOTSPOT_COUNT = 15
_HOTSPOT_RECOMBINATION_FRACTION = 0.7
_MIN_MAF = 0.01
# Mutations that arise on later haplotypes almost never attain _MIN_MAF.
_MAX_ORIGIN_INDEX = 300


@dataclass(frozen=True)
class Segment:
    """One megabase of genotypes in two disjoint sample sets. Dosages are (variants, samples)."""

    positions: Ints
    cohort: NDArray[np.int8]
    panel: NDArray[np.int8]


def simulate_segment(
    rng: np.random.Generator, n_variants: int, n_cohort: int, n_panel: int, fst: float = 0.0
) -> Segment:
    """Simulate up to `n_variants` common variants in `n_cohort` and `n_panel` samples.

    If `fst` is positive, the panel is from a sister population with that Fst to the cohort.
    """
    positions = np.sort(rng.choice(SEGMENT_LENGTH_BP, 3 * n_variants, replace=False)) + 1
    hotspots = np.sort(rng.uniform(0, SEGMENT_LENGTH_BP, _HOTSPOT_COUNT))
    genetic_map = (
        _HOTSPOT_RECOMBINATION_FRACTION * np.searchsorted(hotspots, positions) / _HOTSPOT_COUNT
    )
    genetic_map += (1 - _HOTSPOT_RECOMBINATION_FRACTION) * positions / SEGMENT_LENGTH_BP
    weights = 1 / np.arange(1, _MAX_ORIGIN_INDEX)
    origins = rng.choice(len(weights), len(positions), p=weights / weights.sum()) + 1
    ancestor = np.zeros((1, len(positions)), np.int8)
    if fst:
        # Two populations descended from the same k founders diverge by Fst = 1 / (k + 1).
        founders = _extend_haplotypes(rng, ancestor, round(1 / fst) - 1, genetic_map, origins)
        is_cohort_private = rng.random(len(positions)) < 0.5
        cohort = _sample_dosages(rng, founders, n_cohort, genetic_map, origins * is_cohort_private)
        panel = _sample_dosages(rng, founders, n_panel, genetic_map, origins * ~is_cohort_private)
    else:
        dosages = _sample_dosages(rng, ancestor, n_cohort + n_panel, genetic_map, origins)
        cohort, panel = dosages[:n_cohort], dosages[n_cohort:]
    common = np.flatnonzero(np.abs(cohort.mean(axis=0) - 1) <= 1 - 2 * _MIN_MAF)
    selected = np.sort(rng.permutation(common)[:n_variants])
    return Segment(positions[selected], cohort[:, selected].T.copy(), panel[:, selected].T.copy())


def _sample_dosages(
    rng: np.random.Generator, founders: NDArray[np.int8], n: int, genetic_map: Floats, origins: Ints
) -> NDArray[np.int8]:
    """Return (n, variants) dosages of descendants of `founders`."""
    haplotypes = _extend_haplotypes(rng, founders, len(founders) + 2 * n, genetic_map, origins)
    order = len(founders) + rng.permutation(2 * n)
    return haplotypes[order[:n]] + haplotypes[order[n:]]


def _extend_haplotypes(
    rng: np.random.Generator,
    initial: NDArray[np.int8],
    count: int,
    genetic_map: Floats,
    origins: Ints,
) -> NDArray[np.int8]:
    """Extend `initial` to `count` haplotypes. Variant j mutates on haplotype `origins[j]`."""
    haplotypes = np.zeros((count, initial.shape[1]), np.int8)
    haplotypes[: len(initial)] = initial
    for k in range(len(initial), count):
        switches = np.searchsorted(
            genetic_map, np.sort(rng.random(rng.poisson(_SCALED_RECOMBINATION_RATE / k)))
        ).tolist()
        for left, right in zip([0, *switches], [*switches, None], strict=True):
            haplotypes[k, left:right] = haplotypes[int(rng.random() * k), left:right]
        if k < _MAX_ORIGIN_INDEX:
            haplotypes[k, origins == k] = 1
    return haplotypes
