"""Genome-wide coordinates, and overlaps and distances between positions and intervals."""

import numpy as np
import pandas as pd

from locusmith.array_types import Ints
from locusmith.genome.intervals import find_points_in_intervals
from locusmith.genome.variants import encode_chromosomes


def to_genome_coordinates(chroms: pd.Series, positions: pd.Series) -> Ints:
    """Return `positions` on a single axis, with the chromosome number in the upper 32 bits."""
    return (encode_chromosomes(chroms).astype(np.int64) << 32) + positions.to_numpy(np.int64)


def find_overlaps(
    intervals: pd.DataFrame, points: pd.DataFrame, flank: int = 0
) -> tuple[Ints, Ints]:
    """Return the (interval, point) row indices of each point within `flank` bp of an interval.

    `intervals` has `chrom`, `start` and `end`, which are inclusive; `points` has `chrom` and `pos`.
    """
    starts = to_genome_coordinates(intervals["chrom"], intervals["start"])
    ends = starts + (intervals["end"].to_numpy(np.int64) - intervals["start"].to_numpy(np.int64))
    coordinates = to_genome_coordinates(points["chrom"], points["pos"])
    return find_points_in_intervals(starts - flank, ends + flank, coordinates)


def get_tss(genes: pd.DataFrame) -> pd.Series:
    """Return each gene's transcription start site, from its `start`, `end` and `strand`."""
    return genes["start"].where(genes["strand"] != "-", genes["end"])


def compute_interval_distance(start: Ints, end: Ints, pos: Ints) -> Ints:
    """Return the distance in bp from `pos` to the nearer of `start` and `end`; 0 between them."""
    return np.maximum(np.maximum(start - pos, pos - end), 0)
