"""Output streams and the result type of exports."""

import io
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from isal import igzip

from locusmith.errors import InputError


@dataclass(frozen=True)
class ExportResult:
    """The files that an export wrote."""

    paths: list[Path]
    notes: list[str] = field(default_factory=list)  # caveats to show to the user


@contextmanager
def open_binary_output(path: Path | None) -> Iterator[BinaryIO]:
    """Open `path` for an atomic write, or standard output if `path` is None."""
    if path is None:
        if sys.stdout.isatty():
            raise InputError("This format is not text. Pass a file name as --out.")
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Pass a file name as --out.")
    temporary_path = path.with_name(f".{secrets.token_hex(8)}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary_path.open("xb") as file:
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def open_text_output(path: Path | None) -> Iterator[TextIO]:
    """Open `path` as `open_binary_output` does, for UTF-8 text. A .gz suffix enables gzip."""
    if path is None:
        yield sys.stdout
        return
    with open_binary_output(path) as file:
        if path.suffix.lower() == ".gz":
            file = cast(BinaryIO, igzip.IGzipFile(path.name, "wb", fileobj=file, mtime=0))
        with io.TextIOWrapper(file, "utf-8", newline="") as text:
            yield text
