"""Validates and parses the text of lookup queries."""

import re
from dataclasses import dataclass

from locusmith.errors import InputError
from locusmith.genome.builds import CHROMOSOMES

QUERY_KINDS = ("study", "trait", "gene", "variant", "region")
_MAX_QUERY_LENGTH = 2000
_SITE_PATTERN = r"(?:CHR)?(\w{1,2})[:_]([\d,]{1,12})"
_VARIANT_PATTERN = re.compile(rf"{_SITE_PATTERN}(?:[:_]([ACGT]+)[:_/]([ACGT]+))?")
_REGION_PATTERN = re.compile(rf"{_SITE_PATTERN}-([\d,]{{1,12}})")


@dataclass(frozen=True)
class RegionQuery:
    """A 1-based, inclusive interval."""

    chrom: str
    start: int
    end: int


@dataclass(frozen=True)
class VariantQuery:
    site: RegionQuery
    variant_ids: list[str]  # for both allele orders; empty if the query has no alleles


def validate_query(kind: str, text: str) -> None:
    """Raise InputError unless `kind` is one of QUERY_KINDS and `text` has a valid length."""
    if kind not in QUERY_KINDS:
        raise InputError(f"Invalid kind {kind!r}: expected one of {', '.join(QUERY_KINDS)}.")
    if not 0 < len(text) <= _MAX_QUERY_LENGTH:
        raise InputError(f"{kind} has {len(text)} characters; expected 1 to {_MAX_QUERY_LENGTH}.")


def is_rsid(text: str) -> bool:
    """Return whether `text` is an rsID, in any letter case."""
    return re.fullmatch(r"rs\d+", text.lower()) is not None


def parse_variant(text: str) -> VariantQuery:
    """Parse `text` as CHROM:POS or CHROM_POS_ALLELE_ALLELE, or raise InputError."""
    match = _VARIANT_PATTERN.fullmatch(text.upper())
    if not match:
        raise InputError(f"{text!r} is not an rsID, CHROM:POS or CHROM_POS_ALLELE_ALLELE.")
    chrom, position = _parse_chromosome(match[1]), _parse_position(match[2])
    allele_orders = [match.group(3, 4), match.group(4, 3)] if match[3] else []
    variant_ids = [f"{chrom}_{position}_{first}_{second}" for first, second in allele_orders]
    return VariantQuery(RegionQuery(chrom, position, position), variant_ids)


def parse_region(text: str) -> RegionQuery:
    """Parse `text` as CHROM:START-END, or raise InputError."""
    match = _REGION_PATTERN.fullmatch(text.upper().replace(" ", ""))
    if not match or _parse_position(match[2]) > _parse_position(match[3]):
        raise InputError(f"{text!r} is not CHROM:START-END.")
    return RegionQuery(_parse_chromosome(match[1]), *map(_parse_position, match.group(2, 3)))


def _parse_chromosome(name: str) -> str:
    name = {"23": "X"}.get(name, name.lstrip("0"))
    if name not in CHROMOSOMES:
        raise InputError(f"Invalid chromosome {name!r}: expected 1 to 22 or X.")
    return name


def _parse_position(digits: str) -> int:
    return int(digits.replace(",", "") or 0)
