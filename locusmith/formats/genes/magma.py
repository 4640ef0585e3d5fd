"""Read and write MAGMA's gene results: .genes.out, and .genes.raw with gene correlations."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.line_lists import read_lines
from locusmith.formats.tabular.reader import read_columns

_SUFFIX = re.compile(r"\.genes(\.(out|raw)(\.txt)?(\.gz)?)?$")
_COLUMNS = {
    "GENE": "gene",
    "CHR": "chrom",
    "START": "start",
    "STOP": "end",
    "NSNPS": "n_variants",
    "NPARAM": "effective_size",
    "N": "n",
    "ZSTAT": "z",
}
_RAW_NUMERIC_COLUMNS = ["start", "end", "n_variants", "effective_size", "n", "mean_mac", "z"]


def get_magma_prefix(path: Path) -> Path:
    """Return `path` without its .genes.out or .genes.raw suffix, if it has one."""
    return Path(_SUFFIX.sub("", str(path)))


def find_magma_file(prefix: Path, kind: str) -> Path | None:
    """Return the file of `prefix` for `kind` ("out" or "raw"), or None if there is none."""
    paths = (Path(f"{prefix}.genes.{kind}{suffix}") for suffix in ("", ".gz", ".txt", ".txt.gz"))
    return next((path for path in paths if path.is_file()), None)


def read_genes_out(path: Path) -> pd.DataFrame:
    """Return gene, chrom, start, end, n_variants, effective_size, n and z from a .genes.out."""
    types = dict.fromkeys(_COLUMNS, pa.float64()) | dict.fromkeys(("GENE", "CHR"), pa.string())
    return read_columns(path, types).rename(columns=_COLUMNS)


def read_genes_raw(path: Path) -> pd.DataFrame:
    """Return the columns of `read_genes_out`, with `mean_mac` and `correlations`.

    `correlations` is an array of each gene's correlations with the immediately preceding genes.
    """
    rows: list[tuple[object, ...]] = []
    preceding_gene_count, chrom = 0, None
    for line_number, line in enumerate(read_lines(path), 1):
        fields = line.split()
        if fields[:3] == ["#", "COVAR", "="] and fields[3:] != ["NSAMP", "MAC"]:
            raise InputError(
                f"{path}, line {line_number}: only the covariates NSAMP MAC can be read."
            )
        if not fields or line.startswith("#"):
            continue
        try:
            values = np.array(fields[2:], np.float64)
        except ValueError as error:
            raise InputError(f"{path}, line {line_number}: {error}.") from None
        statistics, correlations = (
            values[: len(_RAW_NUMERIC_COLUMNS)],
            values[len(_RAW_NUMERIC_COLUMNS) :],
        )
        if len(statistics) < len(_RAW_NUMERIC_COLUMNS) or not (np.abs(correlations) <= 1).all():
            raise InputError(
                f"{path}, line {line_number}: expected nine fields followed by correlations."
            )
        preceding_gene_count, chrom = (preceding_gene_count + 1) * (fields[1] == chrom), fields[1]
        if len(correlations) > preceding_gene_count:
            raise InputError(
                f"{path}, line {line_number}: {len(correlations)} correlations, after only "
                f"{preceding_gene_count} "
                "genes of this chromosome. Lines cannot be removed from a .genes.raw, or sorted."
            )
        rows.append((*fields[:2], *statistics, correlations.astype(np.float32)))
    return pd.DataFrame(rows, columns=["gene", "chrom", *_RAW_NUMERIC_COLUMNS, "correlations"])


def write_genes_out(genes: pd.DataFrame, output: TextIO) -> None:
    """Write `genes` (the columns of `read_genes_out`, and `neg_log10_p`) as a .genes.out."""
    table = genes[list(_COLUMNS.values())].set_axis(list(_COLUMNS), axis=1)
    table = table.assign(N=table["N"].round().astype("Int64"), P=list(_format_p_values(genes)))
    table.to_csv(output, sep=" ", index=False, na_rep="NA", float_format="%.6g")


def write_genes_raw(genes: pd.DataFrame, output: TextIO) -> None:
    """Write `genes` (the columns of `read_genes_raw`) as a .genes.raw."""
    output.write("# VERSION = 110\n# COVAR = NSAMP MAC\n")
    columns = (genes[name] for name in ["gene", "chrom", *_RAW_NUMERIC_COLUMNS, "correlations"])
    for *fields, n, mean_mac, z, correlations in zip(*columns, strict=True):
        statistics = (f"{value:.6g}" for value in (mean_mac, z, *correlations.tolist()))
        print(*fields, f"{n:.0f}", " ".join(statistics), file=output)


def _format_p_values(genes: pd.DataFrame) -> Iterator[str]:
    """Yield p-values as text, which cannot underflow."""
    for neg_log10_p in genes["neg_log10_p"]:
        exponent = int(np.ceil(neg_log10_p))
        yield f"{10 ** (exponent - neg_log10_p):.5g}e-{exponent:02}"
