"""Temporary files for inputs that cannot be opened repeatedly: pipes, and one sheet of several."""

import atexit
import re
import shutil
import sys
import tempfile
from pathlib import Path

from locusmith.errors import InputError
from locusmith.formats.tabular.containers import read_sheet_text
from locusmith.read_errors import translate_read_errors

STANDARD_INPUT_NAMES = ("-", "/dev/stdin")
_SHEET_REFERENCE = re.compile(r"(?P<workbook>.+\.xlsx)#(?P<sheet>.+)", re.IGNORECASE)


def copy_standard_input() -> Path:
    """Return a temporary file named stdin with the content of standard input."""
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("-: nothing is piped to standard input.")
    with (copy_path := _create_temporary_path("stdin")).open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return copy_path


def ensure_regular_file(path: Path) -> Path:
    """Return `path`, or a temporary copy if it is a pipe or has the form BOOK.xlsx#SHEET."""
    with translate_read_errors(path):
        is_pipe, exists = path.is_fifo(), path.exists()
    if is_pipe:
        copy_path = _create_temporary_path(path.name)
        with path.open("rb") as pipe, copy_path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        return copy_path
    if not exists and (reference := _SHEET_REFERENCE.fullmatch(path.name)):
        workbook = path.with_name(reference["workbook"])
        with translate_read_errors(workbook):
            text = read_sheet_text(workbook, reference["sheet"])
        copy_path = _create_temporary_path(f"{workbook.stem}_{reference['sheet']}.tsv")
        copy_path.write_bytes(text)
        return copy_path
    return path


def _create_temporary_path(name: str) -> Path:
    """Return the path `name` in a new directory, which is deleted when the process exits."""
    directory = tempfile.mkdtemp(prefix="locusmith-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory, name)
