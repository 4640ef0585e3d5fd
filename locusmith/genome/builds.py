"""Human genome builds: chromosome lengths, the MHC and pseudo-autosomal regions."""

from collections.abc import Iterable
from enum import StrEnum

CHROMOSOMES = (*map(str, range(1, 23)), "X")
GENOME_WIDE_P = 5e-8  # the conventional genome-wide significance threshold


class Build(StrEnum):
    GRCH37 = "GRCh37"
    GRCH38 = "GRCh38"


# The Genome Reference Consortium's bounds of the major histocompatibility complex.
MHC_CHROM = "6"
MHC = {Build.GRCH37: (28_477_797, 33_448_354), Build.GRCH38: (28_510_120, 33_480_577)}

# The pseudo-autosomal regions of X, which are diploid in males too. Bounds are inclusive.
PSEUDO_AUTOSOMAL = {
    Build.GRCH37: ((60_001, 2_699_520), (154_931_044, 155_260_560)),
    Build.GRCH38: ((10_001, 2_781_479), (155_701_383, 156_030_895)),
}

# fmt: off
_LENGTHS = {
    Build.GRCH37: (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560,
    ),
    Build.GRCH38: (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895,
    ),
}
# fmt: on
CHROMOSOME_LENGTHS = {
    build: dict(zip(CHROMOSOMES, sizes, strict=True)) for build, sizes in _LENGTHS.items()
}


def infer_build_from_lengths(lengths: Iterable[int]) -> Build | None:
    """Return the build whose chromosome lengths occur in `lengths`, or None if not exactly one.

    The two builds have no chromosome length in common.
    """
    observed = set(lengths)
    builds = [build for build, expected in _LENGTHS.items() if observed.intersection(expected)]
    return builds[0] if len(builds) == 1 else None
