"""Alleles as integer codes, so that large studies need no string operations."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from locusmith.array_types import Bools, Ints
from locusmith.errors import InputError
from locusmith.formats.tabular.block_parser import as_array
from locusmith.genome.variants import compute_allele_checksum

type AlleleCodes = NDArray[np.int32]

MAX_ALLELE_LENGTH = 10_000
# A, C, G and T are 0 to 3, so that 3 - code is a base's complement. Longer sequences follow these.
UNKNOWN, INSERTION, DELETION, INVALID = 4, 5, 6, 7
_BASE_OF_BYTE = np.full(256, INVALID, np.int32)
_BASE_OF_BYTE[list(b"ACGT")] = range(UNKNOWN)
_SEQUENCE_PATTERN = re.compile("[ACGT]+")
# Older files write an indel's alleles as I and D. PLINK writes 0 for an unobserved allele.
_SYMBOL_PATTERNS = {
    UNKNOWN: re.compile(r"[N0?]"),
    INSERTION: re.compile(r"I\d*"),
    DELETION: re.compile(r"D\d*"),
}


class AlleleCodec:
    """Assigns an integer code to each distinct allele; `names[code]` is the allele."""

    def __init__(self) -> None:
        self.names = ["A", "C", "G", "T", "N", "I", "D", "?"]
        self._codes = {name: code for code, name in enumerate(self.names[:INVALID])}
        self._cached_values: dict[Callable[[str], int], Ints] = {}

    def get_code(self, allele: str) -> int:
        """Return the code of the upper-case `allele`, registering it if it is a new sequence."""
        if (code := self._codes.get(allele)) is not None:
            return code
        if len(allele) > MAX_ALLELE_LENGTH:
            raise InputError(
                f"the allele {allele[:20]}... exceeds the limit of {MAX_ALLELE_LENGTH:,} bases."
            )
        if not _SEQUENCE_PATTERN.fullmatch(allele):
            return next(
                (
                    candidate
                    for candidate, pattern in _SYMBOL_PATTERNS.items()
                    if pattern.fullmatch(allele)
                ),
                INVALID,
            )
        self._codes[allele] = len(self.names)
        self.names.append(allele)
        return self._codes[allele]

    def encode(self, alleles: pa.Array | pd.Series) -> AlleleCodes:
        """Return the codes of the upper-case `alleles`; a null is UNKNOWN."""
        strings = as_array(pa.chunked_array(pa.array(alleles))).cast(pa.string())
        codes = np.full(len(strings), INVALID, np.int32)
        # About 90% of alleles are one base, whose code is looked up by byte without hashing.
        _, offsets, data = strings.buffers()
        if data and not strings.null_count:
            starts = np.frombuffer(offsets, np.int32)[strings.offset :][: len(strings) + 1]
            first_bytes = np.frombuffer(data, np.uint8).take(starts[:-1], mode="clip")
            np.copyto(codes, _BASE_OF_BYTE.take(first_bytes), where=np.diff(starts) == 1)
        remaining = np.flatnonzero(codes == INVALID)
        encoded = strings.take(remaining).fill_null("N").dictionary_encode()
        dictionary_codes = np.fromiter(map(self.get_code, encoded.dictionary.to_pylist()), np.int32)
        codes[remaining] = dictionary_codes[encoded.indices.to_numpy()]
        return codes

    def decode(self, codes: AlleleCodes) -> pd.api.extensions.ExtensionArray:
        """Return the alleles of `codes` as a pandas string array."""
        return pd.array(pa.array(self.names, pa.large_string()).take(codes), "str")

    def get_names(self, codes: AlleleCodes) -> NDArray[np.object_]:
        """Return the alleles of `codes` as an object array, for comparing a few of them."""
        return np.array(self.names, object)[codes]

    def get_lengths(self, codes: AlleleCodes) -> Ints:
        """Return the number of bases of each of `codes`."""
        return self._map_alleles(len).astype(np.int32)[codes]

    def get_shiftable_mask(self) -> Bools:
        """Return, by code, whether an allele ends with its anchor base and can shift left."""
        return self._map_alleles(_is_shiftable) > 0

    def get_checksums(self, codes: AlleleCodes) -> NDArray[np.uint32]:
        """Return the checksum of each of `codes`, as used in variant keys."""
        return self._map_alleles(compute_allele_checksum).astype(np.uint32)[codes]

    def _map_alleles(self, function: Callable[[str], int]) -> Ints:
        """Return `function` of every allele, by code. Each is computed once for all studies."""
        cached = self._cached_values.get(function, np.empty(0, np.int64))
        if new_names := self.names[len(cached) :]:
            cached = self._cached_values[function] = np.append(cached, [*map(function, new_names)])
        return cached


def _is_shiftable(allele: str) -> bool:
    return len(allele) > 1 and allele[0] == allele[-1]


def is_base(codes: AlleleCodes) -> Bools:
    """Return where `codes` are A, C, G or T."""
    return codes < UNKNOWN


def is_sequence(codes: AlleleCodes) -> Bools:
    """Return where `codes` are sequences of bases, as opposed to symbols or invalid alleles."""
    return (codes < UNKNOWN) | (codes > INVALID)


def is_palindromic(effect: AlleleCodes, other: AlleleCodes) -> Bools:
    """Return where the pair is A/T or C/G, and so is identical on both strands."""
    return effect + other == 3


def complement_bases(codes: AlleleCodes) -> AlleleCodes:
    """Return `codes` with single bases complemented and other alleles unchanged."""
    return np.where(is_base(codes), 3 - codes, codes)
