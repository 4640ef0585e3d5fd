"""Variant identity: chromosome, position and the two alleles, never an rsID."""

import re
import zlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from locusmith.array_types import Ints
from locusmith.genome.builds import CHROMOSOMES

_POSITION_BITS = 28
_ALLELE_BITS = 30
MAX_POSITION = 2**_POSITION_BITS - 1

_CHROMOSOME_NUMBERS = {name: number for number, name in enumerate(CHROMOSOMES, 1)}
# PLINK's names for X and for its pseudo-autosomal regions, which have X's positions.
_CHROMOSOME_NUMBERS |= dict.fromkeys(["23", "25", "XY", "PAR1", "PAR2"], 23)
# "chr1", "01", "1.0" and RefSeq's "NC_000001.10" all name chromosome 1.
_CHROMOSOME_AFFIXES = re.compile(r"^(CHR|NC_)?0*|\.\d+$")


def encode_chromosomes(names: pd.Series | pd.api.extensions.ExtensionArray) -> NDArray[np.int8]:
    """Encode chromosome `names` as 1 to 22, 23 for X, and 0 for any other name."""
    codes, distinct = names.factorize()
    numbers = [
        _CHROMOSOME_NUMBERS.get(_CHROMOSOME_AFFIXES.sub("", str(name).strip().upper()), 0)
        for name in distinct
    ]
    return np.array([*numbers, 0], np.int8)[codes]


def decode_chromosomes(numbers: ArrayLike) -> pd.api.extensions.ExtensionArray:
    """Convert chromosome `numbers` from `encode_chromosomes` to names; 0 becomes missing."""
    return pd.array([None, *CHROMOSOMES], "str").take(np.asarray(numbers))


def compute_variant_keys(variants: pd.DataFrame) -> NDArray[np.int64]:
    """Return an int64 key per row of `variants` from chrom, pos, effect_allele and other_allele.

    Keys sort in genome order and are symmetric in the alleles, so that sorting, matching to a
    panel and joining studies are all integer operations.
    """
    alleles = _compute_checksums(variants["effect_allele"]) + _compute_checksums(
        variants["other_allele"]
    )
    return pack_keys(encode_chromosomes(variants["chrom"]), variants["pos"], alleles)


def pack_keys(chrom_numbers: ArrayLike, pos: ArrayLike, checksums: ArrayLike) -> NDArray[np.int64]:
    """Pack `chrom_numbers`, `pos` and `checksums` into variant keys, with broadcasting.

    A checksum is the sum of `compute_allele_checksum` over both alleles. A checksum of 0 produces
    the lowest key at a position.
    """
    chrom_numbers, pos, checksums = map(np.asarray, (chrom_numbers, pos, checksums))
    # In place: for ten million rows, allocation costs more than the arithmetic.
    keys = np.empty(np.broadcast(chrom_numbers, pos, checksums).shape, np.int64)
    keys[...] = chrom_numbers
    keys <<= _POSITION_BITS
    np.bitwise_or(keys, pos, out=keys, dtype=np.int64, casting="unsafe")
    keys <<= _ALLELE_BITS
    keys |= checksums.astype(np.uint32, copy=False) & np.uint32(2**_ALLELE_BITS - 1)
    return keys[()]


def compute_allele_checksum(allele: str) -> int:
    """Return the CRC-32 of `allele`."""
    return zlib.crc32(allele.encode())


def trim_alleles(first: str, second: str) -> tuple[int, str, str]:
    """Trim the common suffix, then the common prefix, of two alleles, keeping an anchor base.

    Returns the position's shift in base pairs and the trimmed `first` and `second`.
    """
    while min(len(first), len(second)) > 1 and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    shift = 0
    while min(len(first), len(second)) > shift + 1 and first[shift] == second[shift]:
        shift += 1
    return shift, first[shift:], second[shift:]


def unpack_chromosomes(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the chromosome number of each of `keys`."""
    return keys >> (_ALLELE_BITS + _POSITION_BITS)


def unpack_positions(keys: Ints) -> NDArray[np.int64]:
    """Return the position of each of `keys`."""
    return keys >> _ALLELE_BITS & MAX_POSITION


def format_variant_ids(variants: pd.DataFrame) -> pd.Series:
    """Return the display id `chrom_pos_other_effect` of each row of `variants`."""
    site = variants["chrom"] + "_" + variants["pos"].astype("str")
    return site + "_" + variants["other_allele"] + "_" + variants["effect_allele"]


def parse_rs_numbers(ids: pd.Series | pd.api.extensions.ExtensionArray) -> Ints:
    """Return the number of each rsID in `ids`, and 0 for any other id."""
    text = pa.array(ids, pa.large_string())
    digits = pc.utf8_slice_codeunits(text, 2, 20)
    is_rsid = pc.and_(pc.starts_with(text, "rs"), pc.ascii_is_decimal(digits))
    return pc.if_else(is_rsid, digits, None).cast(pa.int64()).fill_null(0).to_numpy()


def _compute_checksums(alleles: pd.Series) -> NDArray[np.int64]:
    codes, distinct = pd.factorize(alleles)
    return np.array([*map(compute_allele_checksum, distinct), 0], np.int64)[codes]
