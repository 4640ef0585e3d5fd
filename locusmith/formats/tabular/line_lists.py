"""Read non-tabular text files line by line."""

from collections.abc import Iterator
from pathlib import Path

from locusmith.formats.tabular.blocks import read_blocks
from locusmith.read_errors import translate_read_errors


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of `path`, which may be compressed, without line endings."""
    with translate_read_errors(path):
        for block in read_blocks(path):
            yield from block.data.decode().split("\n")[:-1]


def read_names(path: Path) -> list[str]:
    """Return the trimmed, non-blank lines of `path`."""
    return [name for line in read_lines(path) if (name := line.strip())]
