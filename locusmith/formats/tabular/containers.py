"""Open a table's text inside a compressed file, a zip archive or a workbook, by its magic bytes."""

import bz2
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, cast

import pyarrow as pa
from isal import igzip
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from locusmith.errors import InputError

_WORKBOOK_MEMBER = "xl/workbook.xml"
_MAX_LISTED_NAMES = 20
_CELL_SEPARATORS = re.compile(r"[\t\r\n]+")


def open_text_stream(path: Path, magic: bytes) -> BinaryIO:
    """Return the uncompressed bytes of `path`, which starts with `magic`. Suffixes are ignored."""
    open_stream = _find_opener(magic)
    return cast(BinaryIO, open_stream(path) if open_stream else path.open("rb"))


def is_compressed(magic: bytes) -> bool:
    """Return whether a file that starts with `magic` is compressed or an archive."""
    return _find_opener(magic) is not None


def read_sheet_text(path: Path, sheet_name: str | None = None) -> bytes:
    """Return a sheet of the workbook at `path` as TSV. `sheet_name` is needed if it has several."""
    stat = path.stat()
    return _convert_sheet(path, sheet_name, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


@lru_cache(1)  # a table is opened several times to detect its layout
def _convert_sheet(path: Path, sheet_name: str | None, _file_version: object) -> bytes:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet = _select_sheet(workbook, sheet_name, path)
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}).") from None
    rows = sheet.to_python(skip_empty_area=False)  # so that line numbers are row numbers
    # A cell that is merged downwards, such as a locus name, applies to each of its rows.
    for (first_row, column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        for row in rows[first_row : last_row + 1] if column == last_column else ():
            row[column : column + 1] = rows[first_row][column : column + 1]
    first_column = sheet.start[1] if sheet.start else 0
    cells = [list(map(_format_cell, row[first_column:])) for row in rows]
    # A published table may end with footnotes, each in one cell.
    while len(cells) > 1 and len(cells[-1]) > 2 and sum(map(bool, cells[-1])) < 2:
        cells.pop()
    return "".join("\t".join(row) + "\n" for row in cells).encode()


def _select_sheet(workbook: CalamineWorkbook, name: str | None, path: Path) -> CalamineSheet:
    names = workbook.sheet_names
    if name is None:
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
            and workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).height
        ] or names[:1]
        name = names[0] if len(names) == 1 else None
    if name not in names:
        raise InputError(
            f"{path}: its sheets are {', '.join(names[:_MAX_LISTED_NAMES])}. Select one, as in "
            f"'{path.name}#{''.join(names[:1])}'."
        )
    return workbook.get_sheet_by_name(name, load_merged_cells=True)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")  # a workbook stores integers as floats
    text = _CELL_SEPARATORS.sub(" ", str(value))
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _open_zip_archive(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK_MEMBER in archive.namelist():
            return io.BytesIO(read_sheet_text(path))
        names = [
            name
            for name in archive.namelist()
            if not re.search(r"/$|(^|/)(\.|__MACOSX/|readme)", name, re.IGNORECASE)
        ]
        if len(names) != 1:
            raise InputError(
                f"{path}: a zip archive must contain one table, but it has {len(names):,} files "
                f"({', '.join(names[:_MAX_LISTED_NAMES])}). Unzip it, and pass one of them."
            )
        try:
            member = archive.open(names[0])  # it stays readable after the archive is closed
        except (RuntimeError, NotImplementedError) as error:  # encryption, or Deflate64
            raise InputError(f"{path}: cannot be read: {error}. Unzip it first.") from None
    if PurePosixPath(names[0]).suffix.lower() in (".gz", ".bgz"):
        return pa.input_stream(member, "gzip")
    return member


_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": igzip.IGzipFile,
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\x00": lzma.LZMAFile,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda path: pa.input_stream(path, "zstd"),
    rb"\x04\x22\x4d\x18": lambda path: pa.input_stream(path, "lz4"),
    rb"PK\x03\x04": _open_zip_archive,
}


def _find_opener(magic: bytes) -> Callable[[Path], Any] | None:
    return next((opener for pattern, opener in _OPENERS.items() if re.match(pattern, magic)), None)
