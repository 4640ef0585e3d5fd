"""Settings of `locusmith export`."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from locusmith.settings.fields import setting


class Format(StrEnum):
    TSV = "tsv"
    PARQUET = "parquet"
    XLSX = "xlsx"
    OPEN_TARGETS = "open-targets"
    GENTROPY_4 = "gentropy-4"
    GWAS_SSF = "gwas-ssf"
    MAGMA = "magma"
    POPS = "pops"


@dataclass(frozen=True)
class ExportSettings:
    format: Format | None = setting(None, "Default: inferred from --out, otherwise tsv.")
    out: Path | None = setting(
        None, "A file, a directory, or for magma and pops a prefix. Default: standard output."
    )
    study: tuple[str, ...] = setting((), "Only this study.", metavar="ID")
    trait: tuple[str, ...] = setting(
        (), "Only this trait, such as one of a multi-trait file's.", metavar="NAME"
    )
    sets_overlap: bool = setting(default=False, help="Only colocalisations whose 95% sets overlap.")
    fasta: Path | None = setting(
        None,
        "open-targets, gentropy-4: the genome, to write variant ids as REF_ALT.",
        metavar="FILE",
    )
    keep_incomplete: bool = setting(
        default=False, help="gwas-ssf: keep rows with a missing mandatory field."
    )
