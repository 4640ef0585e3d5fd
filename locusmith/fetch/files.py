"""Checksums and locking of local files."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from locusmith.errors import InputError
from locusmith.formats.tabular.line_lists import read_lines

_CHECKSUM_LINE = re.compile(r"\s*(.*?)\s*\b((?:[0-9a-fA-F]{32}){1,2})\b[\s*]*(.*?)\s*")


def read_checksums(path: Path) -> dict[str, str]:
    """Return checksums by file name, from lines of `CHECKSUM NAME` (md5sum) or `NAME CHECKSUM`."""
    matches = filter(None, map(_CHECKSUM_LINE.fullmatch, read_lines(path)))
    return {Path(match[1] or match[3]).name: match[2].lower() for match in matches}


def compute_checksum(path: Path, algorithm: str = "sha256") -> str:
    """Return the hexadecimal digest of `path` under the hashlib `algorithm`."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest()


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and block until its write lock is acquired.

    An OSError inside the context is raised as an InputError that names the file.
    """
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"):
            yield
    except OSError as error:
        raise InputError(f"{error.filename or directory}: {error.strerror or error}.") from None
