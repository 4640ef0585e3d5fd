"""Stratified LD scores."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from locusmith.array_types import Floats, Ints

_WINDOWS_PER_REGION = 6  # a region's genotypes are loaded and standardised together
_TARGETS_PER_BLOCK = 256  # a small block computes few products outside the window


def compute_ld_scores(
    load_genotypes: Callable[[slice], Floats],
    positions: Ints,
    annotations: Floats,
    targets: Ints,
    window: int,
) -> Floats:
    """Sum r^2 times each annotation over the variants near each target.

    r^2 is corrected for sampling bias as r^2 - (1 - r^2) / (n - 2) (Bulik-Sullivan et al. 2015).

    Args:
        load_genotypes: Returns a slice of the variants, standardised as by `ld.standardise`.
        positions: (variants,) ascending positions on one chromosome.
        annotations: (variants, annotations) values.
        targets: Ascending indices of the variants to score.
        window: Maximum distance from a target, in base pairs.

    Returns:
        (targets, annotations) LD scores.
    """
    window_starts = positions.searchsorted(positions[targets] - window)
    window_stops = positions.searchsorted(positions[targets] + window, "right")
    scores = np.empty((len(targets), annotations.shape[1]), np.float32)
    regions = positions[targets] // (_WINDOWS_PER_REGION * window)
    region_starts = np.unique(regions, return_index=True)[1]
    for region_start, region_stop in pairwise([*region_starts, len(targets)]):
        offset = window_starts[region_start]
        genotypes = load_genotypes(slice(offset, window_stops[region_stop - 1]))
        bias = np.float32(1 / (genotypes.shape[1] - 2))
        for block_start in range(region_start, region_stop, _TARGETS_PER_BLOCK):
            block = slice(block_start, min(block_start + _TARGETS_PER_BLOCK, region_stop))
            left, right = window_starts[block_start], window_stops[block.stop - 1]
            r2 = genotypes[targets[block] - offset] @ genotypes[left - offset : right - offset].T
            r2 *= r2
            r2 *= 1 + bias
            r2 -= bias
            bounds = window_starts[block] - left, window_stops[block] - left
            for row, start, stop in zip(r2, *bounds, strict=True):
                row[:start] = row[stop:] = 0
            scores[block] = r2 @ annotations[left:right]
    return scores
