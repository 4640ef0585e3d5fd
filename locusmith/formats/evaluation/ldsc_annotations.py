"""Read variant annotations for stratified LD score regression: LDSC's .annot files, and BED."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.column_aliases import CHROM_ALIASES, AliasedTable
from locusmith.formats.tabular.reader import TableFile
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes

_ANNOTATION_SUFFIX = re.compile(r"\.(annot|bed)(\.gz)?$", re.IGNORECASE)
_SITE_FIELDS = {"chrom": CHROM_ALIASES, "pos": "bp pos position", "rsid": "snp rsid", "cm": "cm"}


def find_annotation_files(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Expand `paths` (files, directories or prefixes) into the .annot files and the BED files."""
    files = []
    for path in paths:
        directory_entries = path.iterdir() if path.is_dir() else path.parent.glob("*")
        candidates = (
            file for file in directory_entries if path.is_dir() or file.name.startswith(path.name)
        )
        matches = (
            [path]
            if path.is_file()
            else sorted(file for file in candidates if _ANNOTATION_SUFFIX.search(file.name))
        )
        if not matches:
            raise InputError(f"{path}: no .annot or .bed file matches this path.")
        files += matches
    bed_files = [
        file
        for file in files
        if (suffix := _ANNOTATION_SUFFIX.search(file.name)) and suffix[1].lower() == "bed"
    ]
    return [path for path in files if path not in bed_files], bed_files


class AnnotTable:
    """A .annot file, with one row per variant and one numeric column per annotation."""

    def __init__(self, path: Path) -> None:
        self.path, self._aliased_table = path, AliasedTable(path, _SITE_FIELDS)
        self._aliased_table.require_fields("chrom", "pos")
        table, site_columns = self._aliased_table.file, self._aliased_table.columns_by_field
        self.names = tuple(name for name in table.names if name not in site_columns.values())
        chroms = table.read({site_columns["chrom"]: pa.string()})[
            site_columns["chrom"]
        ].drop_duplicates()
        self.chromosomes = set(decode_chromosomes(encode_chromosomes(chroms)).dropna())

    def read(self, chrom: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the sites on `chrom` (`pos`, and any `rsid`) and their annotation values."""
        site_columns = {
            field: name
            for field, name in self._aliased_table.columns_by_field.items()
            if field != "cm"
        }
        types = {
            name: pa.float64() if field == "pos" else pa.string()
            for field, name in site_columns.items()
        }
        parts = []
        for batch in self._aliased_table.file.iter_batches(
            types | dict.fromkeys(self.names, pa.float32())
        ):
            part = batch.to_pandas()
            chroms = decode_chromosomes(encode_chromosomes(part[site_columns["chrom"]]))
            parts.append(part[pd.Series(chroms, part.index) == chrom])
        rows = pd.concat(parts, ignore_index=True)
        values = rows[list(self.names)]
        if not (is_finite := values.abs().lt(np.inf).all()).all():
            raise InputError(f"{self.path}: some variants have no value of {is_finite.idxmin()}.")
        return pd.DataFrame({field: rows[name] for field, name in site_columns.items()}), values


def read_bed(path: Path) -> pd.DataFrame:
    """Return `chrom`, `start` and `end`, converted to 1-based inclusive coordinates."""
    types = {"chrom": pa.string(), "start": pa.int64(), "end": pa.int64()}
    rows = TableFile(path, names=list(types)).read(types).dropna()
    return rows.assign(
        chrom=decode_chromosomes(encode_chromosomes(rows["chrom"])), start=rows["start"] + 1
    )
