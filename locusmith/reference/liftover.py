"""Liftover of variants and intervals. Rows that cannot be lifted unambiguously are dropped."""

import numpy as np
import pandas as pd

from locusmith.array_types import Ints
from locusmith.formats.annotation.chain import Chain
from locusmith.genome.consequences import COMPLEMENT
from locusmith.genome.variants import decode_chromosomes
from locusmith.reference.coordinates import to_genome_coordinates

_ALLELES = ("effect_allele", "other_allele")
# Heuristic: a larger change of length suggests that the ends map to different copies of a repeat.
_MAX_LENGTH_RATIO = 2


def lift_variants(variants: pd.DataFrame, chain: Chain) -> pd.DataFrame:
    """Return the `variants` that lift, with their original index and new chrom, pos and alleles.

    The effect allele keeps its role, so signs and frequencies stay valid whichever allele is the
    new reference. On an inverted block both alleles are reverse-complemented. A variant is dropped
    if its longer allele is not within one block, since the builds' sequences differ there, or if it
    is an inverted indel, whose new anchor base would require the genome sequence.
    """
    blocks = _ChainBlocks(chain)
    effect_length, other_length = (
        variants[name].str.len().fillna(1).to_numpy(np.int64) for name in _ALLELES
    )
    first = to_genome_coordinates(variants["chrom"], variants["pos"])
    last = first + np.maximum(effect_length, other_length) - 1
    block_indices = blocks.find_blocks(first)
    is_inverted = blocks.step[block_indices] < 0
    is_liftable = (
        (block_indices >= 0)
        & (last <= blocks.end[block_indices])
        & ~(is_inverted & (effect_length != other_length))
    )
    block_indices, is_inverted = block_indices[is_liftable], is_inverted[is_liftable]
    lifted = variants[is_liftable].assign(
        chrom=decode_chromosomes(blocks.to_chrom[block_indices]),
        pos=blocks.map_coordinates(
            block_indices, np.where(is_inverted, last[is_liftable], first[is_liftable])
        ),
    )
    for allele in _ALLELES:
        flipped = lifted.loc[is_inverted, allele].str.translate(COMPLEMENT).str[::-1]
        lifted.loc[is_inverted, allele] = flipped.array
    return lifted.astype({"pos": variants["pos"].dtype})


def lift_intervals(intervals: pd.DataFrame, chain: Chain) -> pd.DataFrame:
    """Return the `intervals` that lift, with their original index. Bounds are 1-based, inclusive.

    An unaligned end moves inwards to the nearest aligned base. Both ends must map to one chromosome
    and strand, at a similar distance. A `strand` column is flipped on inverted blocks.
    """
    blocks = _ChainBlocks(chain)
    old_first = to_genome_coordinates(intervals["chrom"], intervals["start"])
    old_last = to_genome_coordinates(intervals["chrom"], intervals["end"])
    first, last = blocks.find_next_aligned(old_first), blocks.find_previous_aligned(old_last)
    left, right = blocks.find_blocks(first), blocks.find_blocks(last)
    start, end = blocks.map_coordinates(left, first), blocks.map_coordinates(right, last)
    step = blocks.step[left]
    length_ratio = (step * (end - start) + 1) / np.maximum(old_last - old_first + 1, 1)
    is_liftable = (left >= 0) & (right >= 0) & (first <= last) & (step == blocks.step[right])
    is_liftable &= blocks.to_chrom[left] == blocks.to_chrom[right]
    is_liftable &= (length_ratio >= 1 / _MAX_LENGTH_RATIO) & (length_ratio <= _MAX_LENGTH_RATIO)
    lifted = intervals.assign(
        chrom=decode_chromosomes(blocks.to_chrom[left]),
        start=np.minimum(start, end),
        end=np.maximum(start, end),
    )
    if "strand" in lifted:
        flipped = lifted["strand"].replace({"+": "-", "-": "+"})
        lifted["strand"] = lifted["strand"].mask(step < 0, flipped)
    return lifted[is_liftable]


class _ChainBlocks:
    """A chain's alignment blocks in genome-wide coordinates. They may overlap."""

    def __init__(self, chain: Chain) -> None:
        columns = {name: column.to_numpy() for name, column in chain.blocks.items()}
        self.start, self.end = (columns["chrom"] << 32 | columns[end] for end in ("start", "end"))
        self.to_chrom, self.step = columns["to_chrom"], columns["step"]
        self._to_start = columns["to_start"]
        self._cumulative_max_end = np.maximum.accumulate(self.end)

    def find_blocks(self, coordinates: Ints) -> Ints:
        """Return the block that contains each of `coordinates`; -1 if none or several do."""
        started_count = np.searchsorted(self.start, coordinates, "right")
        ended_count = np.searchsorted(np.sort(self.end), coordinates)
        return np.where(
            started_count - ended_count == 1,
            np.searchsorted(self._cumulative_max_end, coordinates),
            -1,
        )

    def find_next_aligned(self, coordinates: Ints) -> Ints:
        starts = self.start.take(
            np.searchsorted(self._cumulative_max_end, coordinates), mode="clip"
        )
        return np.maximum(coordinates, starts)

    def find_previous_aligned(self, coordinates: Ints) -> Ints:
        ends = self._cumulative_max_end.take(
            np.searchsorted(self.start, coordinates, "right") - 1, mode="clip"
        )
        return np.minimum(coordinates, ends)

    def map_coordinates(self, block: Ints, coordinates: Ints) -> Ints:
        return self._to_start[block] + self.step[block] * (coordinates - self.start[block])
