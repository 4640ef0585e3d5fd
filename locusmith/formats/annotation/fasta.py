"""Read FASTA files."""

from collections.abc import Iterator
from pathlib import Path

from locusmith.formats.tabular.blocks import read_blocks


def read_fasta(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and sequence of each record in `path`."""
    name, parts = "", list[bytes]()
    for block in read_blocks(path):
        continuation, *records = (b"\n" + block.data).split(b"\n>")
        parts.append(continuation)
        for record in records:
            if name:
                yield name, b"".join(parts).translate(None, b"\n \t")
            title, _, bases = record.partition(b"\n")
            name, parts = "".join(title.decode(errors="replace").split()[:1]), [bases]
    if name:
        yield name, b"".join(parts).translate(None, b"\n \t")
