"""Read the score files and munged feature matrices of pops.py."""

import glob
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.line_lists import read_names
from locusmith.formats.tabular.reader import read_columns, read_header
from locusmith.read_errors import translate_read_errors

_MUNGED_SUFFIX = re.compile(r"\.(rows\.txt|cols\.(\d+)\.txt|mat\.(\d+)\.npy)$")
_SCORE_COLUMNS = {
    "gene": ("ensgid", "gene_id", "gene", "symbol", "gene_name"),
    "score": ("pops_score", "score", "pops"),
    "study_id": ("study_id",),
    "trait": ("trait",),
}


def read_scores(path: Path) -> pd.DataFrame:
    """Return `gene`, `score` and any `study_id` and `trait`, from a .preds file or a table."""
    header, _ = read_header(
        path, expected=[name for names in _SCORE_COLUMNS.values() for name in names]
    )
    header_names = {normalise_column_name(name): name for name in header}
    columns = {
        field: next(
            (
                header_names[name]
                for name in map(normalise_column_name, names)
                if name in header_names
            ),
            "",
        )
        for field, names in _SCORE_COLUMNS.items()
    }
    if not columns["gene"] or not columns["score"]:
        raise InputError(
            f"{path}: the table needs the columns ENSGID (or gene_id) and PoPS_Score (or score)."
        )
    fields_by_column = {name: field for field, name in columns.items() if name}
    types = {
        name: pa.float64() if field == "score" else pa.string()
        for name, field in fields_by_column.items()
    }
    return read_columns(path, types).rename(columns=fields_by_column)


def list_munged_files(path: Path) -> list[Path]:
    """Return the rows file, then each chunk's column file and matrix file.

    `path` is a munged prefix or any of its files. For any other path, the list is empty.
    """
    prefix = _MUNGED_SUFFIX.sub("", str(path))
    rows_path = Path(f"{prefix}.rows.txt")
    if not rows_path.is_file():
        return []
    candidates = rows_path.parent.glob(f"{glob.escape(Path(prefix).name)}.*")
    matches = (_MUNGED_SUFFIX.fullmatch(str(file), len(str(Path(prefix)))) for file in candidates)
    last_chunk_index = max(
        (int(match[2] or match[3] or 0) for match in matches if match), default=0
    )
    suffixes = (
        suffix
        for index in range(last_chunk_index + 1)
        for suffix in (f"cols.{index}.txt", f"mat.{index}.npy")
    )
    return [rows_path, *(Path(f"{prefix}.{suffix}") for suffix in suffixes)]


def read_munged_chunk(names_path: Path, path: Path, n_genes: int) -> tuple[list[str], Floats]:
    """Return the feature names in `names_path` and the memory-mapped matrix in `path`.

    The matrix has shape (`n_genes`, features).
    """
    names = read_names(names_path)
    try:
        with translate_read_errors(path):
            matrix = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path}: not a complete NumPy array: {error}") from None
    if matrix.shape != (n_genes, len(names)) or matrix.dtype.kind not in "fiub":
        raise InputError(
            f"{path}: contains {matrix.dtype} of shape {matrix.shape}; expected "
            f"numbers of shape ({n_genes}, {len(names)})."
        )
    return names, matrix
