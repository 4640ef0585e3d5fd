"""Read a text file, compressed or not, as blocks of complete lines."""

import csv
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from locusmith.errors import InputError
from locusmith.formats.tabular.containers import is_compressed, open_text_stream
from locusmith.read_errors import STREAM_ERRORS, translate_read_errors

MAX_LINE_BYTES = 2**22
_READ_SIZE_BYTES = 2**16
# Heuristic ratios of uncompressed text size to file size.
_TEXT_COMPRESSION_RATIO = 4
_PARQUET_COMPRESSION_RATIO = 2
PARQUET_MAGIC = b"PAR1"
# The empty block that ends every bgzip file (SAM specification, section 4.1.2).
_BGZF_EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")

csv.field_size_limit(MAX_LINE_BYTES)


@dataclass(frozen=True)
class Block:
    """Consecutive complete lines of a file."""

    data: bytes  # each line ends with \n
    first_line: int  # 1-based
    line_count: int


def read_magic_bytes(path: Path) -> bytes:
    """Return the first 16 bytes of `path`, which must be a regular file."""
    with translate_read_errors(path):
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path}: not a regular file. Pass one file, not a directory or a device."
            )
        with path.open("rb") as file:
            return file.read(16)


def estimate_text_size(path: Path) -> int:
    """Estimate the size in bytes of the table at `path` as uncompressed text."""
    magic = read_magic_bytes(path)
    compression_ratio = _TEXT_COMPRESSION_RATIO if is_compressed(magic) else 1
    return path.stat().st_size * (
        _PARQUET_COMPRESSION_RATIO if magic.startswith(PARQUET_MAGIC) else compression_ratio
    )


def read_blocks(path: Path) -> Generator[Block]:
    """Yield every line of `path` in blocks, with LF line endings and no byte-order mark.

    The first block is small, so that reading only the header is fast.
    """
    line_number, remainder, read_size = 1, b"", _READ_SIZE_BYTES
    with translate_read_errors(path), open_text_stream(path, read_magic_bytes(path)) as stream:
        while True:
            chunks, read_error = _read_chunks(stream, read_size)
            data = b"".join([remainder, *chunks])
            data = data if remainder or line_number > 1 else data.removeprefix(b"\xef\xbb\xbf")
            if line_number == 1 and b"\0" in data:
                raise InputError(f"{path}: not UTF-8 text. Save it as CSV or tab-separated UTF-8.")
            if b"\r" in data:
                # Its \n may be in the next read.
                trailing_cr = b"\r" if chunks and data.endswith(b"\r") else b""
                data = (
                    data.removesuffix(trailing_cr).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                    + trailing_cr
                )
            if data and not (chunks or read_error or data.endswith(b"\n")):
                data += b"\n"
            line_count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            # No read exceeds the limit, so only a line that began in an earlier read can.
            if (data.find(b"\n") + 1 or len(data)) > MAX_LINE_BYTES:
                raise InputError(
                    f"{path}, line {line_number}: longer than the limit of {MAX_LINE_BYTES:,} "
                    "bytes."
                )
            if read_error:
                raise InputError(
                    f"{path}, near line {line_number + line_count}: the compressed file is "
                    "truncated or "
                    f"corrupt ({read_error}). Download or copy it again."
                )
            block_end = data.rfind(b"\n") + 1
            if block_end:
                yield Block(data[:block_end], line_number, line_count)
            line_number, remainder, read_size = (
                line_number + line_count,
                data[block_end:],
                MAX_LINE_BYTES,
            )
            if not chunks:
                break
        if is_bgzf_eof_missing(path):
            raise InputError(
                f"{path}, line {line_number}: the bgzip file is truncated; it has no EOF marker."
            )


def _read_chunks(stream: BinaryIO, size: int) -> tuple[list[bytes], Exception | None]:
    """Read up to `size` bytes, and return the chunks and any read error.

    Chunks read before an error are kept, so that the caller can report its line number.
    """
    chunks: list[bytes] = []
    try:
        while size > 0 and (chunk := stream.read(min(size, _READ_SIZE_BYTES))):
            chunks.append(chunk)
            size -= len(chunk)
    except STREAM_ERRORS as error:
        return chunks, error
    return chunks, None


def is_bgzf_eof_missing(path: Path) -> bool:
    """Return whether `path` is a bgzip file without the final EOF block."""
    magic = read_magic_bytes(path)
    if magic[:4] != _BGZF_EOF[:4] or magic[12:14] != b"BC":
        return False
    with path.open("rb") as file:
        file.seek(-len(_BGZF_EOF), 2)
        return file.read()[-12:] != _BGZF_EOF[-12:]
