"""PolyFun's LD windows: a SciPy sparse triangle in NAME.npz, and its variants in NAME.gz."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from locusmith.errors import InputError
from locusmith.genome.builds import CHROMOSOMES
from locusmith.read_errors import translate_read_errors

# r is held as an int16 multiple of 1 / R_SCALE: a window of 20,000 variants then takes 0.8 GB.
R_SCALE = 32_000
MAX_WINDOW_VARIANTS = 60_000
_BLOCK_ENTRIES = 2**20
_MAX_ABS_R = 1.01  # allows for rounding
# PolyFun's windows in regions of long-range LD end in .npz2 and .gz2.
_WINDOW_NAME = re.compile(r"(?P<stem>chr(?P<chrom>\d+|X)_(?P<start>\d+)_\d+)\.npz(?P<tag>2?)")


@dataclass(frozen=True)
class LdWindow:
    """The files of one window, which begins at position `start`."""

    chrom: str
    start: int
    matrix_path: Path
    variants_path: Path


def find_ld_windows(directory: Path) -> list[LdWindow]:
    """Return the windows in `directory`, such as chr1_1_3000001.npz, in genome order."""
    windows = []
    for path in sorted(directory.glob("chr*.npz*")):
        if (match := _WINDOW_NAME.fullmatch(path.name)) and match["chrom"] in CHROMOSOMES:
            variants_path = path.with_name(f"{match['stem']}.gz")
            if match["tag"] and not variants_path.exists():
                variants_path = variants_path.with_suffix(".gz2")
            windows.append(LdWindow(match["chrom"], int(match["start"]), path, variants_path))
    return sorted(windows, key=lambda window: (CHROMOSOMES.index(window.chrom), window.start))


def read_sparse_matrix(path: Path, variant_count: int) -> NDArray[np.int16]:
    """Return the sparse matrix at `path` as a dense one, in units of 1 / R_SCALE.

    `scipy.sparse.load_npz` would hold 12 bytes for each of a window's 200 million entries.
    """
    if variant_count > MAX_WINDOW_VARIANTS:
        raise InputError(f"{path}: an LD window may have at most {MAX_WINDOW_VARIANTS:,} variants.")
    matrix = np.zeros((variant_count, variant_count), np.int16)
    try:
        with translate_read_errors(path), path.open("rb") as file, np.load(file) as archive:
            if (shape := tuple(archive["shape"].tolist())) != matrix.shape:
                raise InputError(
                    f"{path}: its shape is {shape}, but its list has {variant_count:,} variants."
                )
            for rows, columns, values in _iter_entries(archive):
                if not (np.abs(values) <= _MAX_ABS_R).all():
                    raise InputError(f"{path}: it has missing values, or values outside -1 to 1.")
                matrix[rows, columns] = np.rint(values * np.float32(R_SCALE))
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path}: not a matrix from scipy.sparse.save_npz ({error}).") from None
    return matrix


def is_half_matrix(matrix: NDArray[np.int16]) -> bool:
    """Return whether R is `matrix` plus its transpose, as a diagonal of 0.5 indicates."""
    return bool(np.allclose(matrix.diagonal(), R_SCALE / 2, rtol=_MAX_ABS_R - 1))


def _iter_entries(archive: np.lib.npyio.NpzFile) -> Iterator[tuple[NDArray[Any], ...]]:
    """Yield blocks of row indices, column indices and values of a COO, CSR or CSC matrix."""
    assert archive.zip
    values = _iter_array_blocks(archive.zip, "data")
    if "row" in archive:
        rows, columns = (_iter_array_blocks(archive.zip, name) for name in ("row", "col"))
        yield from zip(rows, columns, values, strict=True)
        return
    # Reading CSC as CSR transposes it, which a correlation matrix does not depend on.
    row_offsets, columns = archive["indptr"], _iter_array_blocks(archive.zip, "indices")
    for start, block_columns, block_values in zip(count(0, _BLOCK_ENTRIES), columns, values):
        row_sizes = np.diff(row_offsets.clip(start, start + len(block_values)))
        yield np.repeat(np.arange(len(row_sizes)), row_sizes), block_columns, block_values


def _iter_array_blocks(archive: zipfile.ZipFile, name: str) -> Iterator[NDArray[Any]]:
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        _, _, dtype = np.lib.format.read_array_header_1_0(file)
        while data := file.read(_BLOCK_ENTRIES * dtype.itemsize):
            yield np.frombuffer(data, dtype)
