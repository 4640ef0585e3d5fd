"""Read a square correlation matrix and its variant list, as written by PLINK, LDstore or R."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.formats.genotypes.ld_windows import R_SCALE, is_half_matrix, read_sparse_matrix
from locusmith.formats.genotypes.plink import read_variant_list
from locusmith.formats.tabular.blocks import read_blocks
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile
from locusmith.read_errors import translate_read_errors

MAX_VARIANTS = 25_000
_COLUMNS = {
    "chrom": ("chrom", "chr", "chromosome"),
    "pos": ("pos", "bp", "position", "basepairlocation"),
    "effect_allele": ("effectallele", "countedallele", "ea", "a1", "allele1", "alt"),
    "other_allele": ("otherallele", "nea", "oa", "a2", "allele2", "a0", "allele0", "ref"),
    "rsid": ("rsid", "snp", "id"),
    "eaf": ("eaf", "effectallelefrequency", "a1freq"),
}
_NUMERIC_TYPES = {"pos": pa.int32(), "eaf": pa.float64()}


def is_plink_variant_list(path: Path) -> bool:
    """Return whether `path` is a .bim or .pvar file."""
    return bool({".bim", ".pvar"}.intersection(path.suffixes))


def read_matrix_variants(path: Path) -> pd.DataFrame:
    """Return chrom, pos, effect_allele, other_allele and the nullable rsid and eaf."""
    if is_plink_variant_list(path):
        return read_variant_list(path).assign(eaf=np.nan)
    table = TableFile(path, [name for names in _COLUMNS.values() for name in names])
    header = set(map(normalise_column_name, table.names))
    fields_by_column = {}
    for field, names in _COLUMNS.items():
        if matches := [name for name in names if name in header]:
            fields_by_column[matches[0]] = field
        elif field not in ("rsid", "eaf"):
            raise InputError(f"{path}: expected a header line with a column named {field}.")
    rows = table.read(
        {name: _NUMERIC_TYPES.get(field, pa.string()) for name, field in fields_by_column.items()}
    )
    return (
        rows.rename(columns=fields_by_column)
        .reindex(columns=list(_COLUMNS))
        .astype({"rsid": "str"})
    )


def read_matrix(path: Path, variant_count: int) -> Floats:
    """Return the float32 matrix of shape (`variant_count`, `variant_count`) in `path`.

    Accepts .npy, a sparse .npz, .bin (float32 or float64), or unlabelled text, which may be a
    lower triangle.
    """
    if variant_count > MAX_VARIANTS:
        raise InputError(f"{path}: an LD matrix may have at most {MAX_VARIANTS:,} variants.")
    suffix = path.suffix.lower()
    try:
        with translate_read_errors(path):
            if suffix in (".npz", ".npz2"):
                return _read_npz_matrix(path, variant_count)
            if suffix == ".npy":
                matrix = np.load(path, mmap_mode="r")
            elif suffix == ".bin":
                is_double = path.stat().st_size == 8 * variant_count**2
                matrix = np.memmap(path, "<f8" if is_double else "<f4", "r", shape=None)
                matrix = (
                    matrix.reshape(variant_count, variant_count)
                    if matrix.size == variant_count**2
                    else matrix
                )
            else:
                matrix = _read_text_matrix(path, variant_count)
            if matrix.shape == (variant_count, variant_count):
                return np.array(matrix, np.float32)
    except ValueError as error:
        raise InputError(f"{path}: not a matrix of numbers without labels ({error}).") from None
    raise InputError(
        f"{path}: contains {' by '.join(f'{length:,}' for length in matrix.shape)} numbers, but "
        f"--ld-variants lists {variant_count:,} variants. It must be square, with no labels."
    )


def _read_npz_matrix(path: Path, variant_count: int) -> Floats:
    matrix = read_sparse_matrix(path, variant_count)
    if is_half_matrix(matrix):
        matrix = matrix + matrix.T
    elif not np.tril(matrix, -1).any():
        matrix = matrix.T
    return matrix / np.float32(R_SCALE)


def _read_text_matrix(path: Path, variant_count: int) -> Floats:
    rows = []
    for block in read_blocks(path):
        text = block.data.decode().replace("NA", "nan")
        text = text.replace(",", ".") if ";" in text or "\t" in text else text.replace(",", " ")
        for line in io.StringIO(text.replace(";", " ")):
            if line.strip() and not line.startswith("#"):
                rows.append(np.array(line.split(), np.float32))
        if len(rows) > variant_count:
            raise ValueError(
                f"it has more rows than the {variant_count:,} variants of --ld-variants"
            )
    if [len(row) for row in rows] == list(range(1, variant_count + 1)):
        rows = [np.pad(row, (0, variant_count - len(row))) for row in rows]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("its rows differ in length")
    return np.array(rows)
