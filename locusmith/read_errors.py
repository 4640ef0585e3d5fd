"""Translation of I/O and parser exceptions into InputError.

Separate from `locusmith.errors`, which must be importable without loading pyarrow.
"""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from isal import isal_zlib

from locusmith.errors import InputError

STREAM_ERRORS = (OSError, EOFError, isal_zlib.error, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Re-raise I/O, decompression, decoding and parse errors as an InputError that names `path`."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except (*STREAM_ERRORS, pa.ArrowInvalid, UnicodeError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
