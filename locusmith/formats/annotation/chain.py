"""Read UCSC or Ensembl chain files, which align one genome build to another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.genome.builds import Build, infer_build_from_lengths
from locusmith.genome.variants import encode_chromosomes
from locusmith.read_errors import translate_read_errors

BLOCK_COLUMNS = ("chrom", "start", "end", "to_chrom", "to_start", "step")


@dataclass(frozen=True)
class Chain:
    """Ungapped alignment blocks between chromosomes 1 to X, identified by number.

    In `blocks`, base `start + i` of `chrom`, up to and including `end`, maps to base `to_start +
    step * i` of `to_chrom`. Positions are 1-based, and `step` is -1 in inverted blocks.
    """

    path: Path
    source: Build
    target: Build
    blocks: pd.DataFrame


def read_chain(path: Path) -> Chain:
    """Read the chain file at `path`, and infer its two builds from the chromosome lengths."""
    with translate_read_errors(path), pa.input_stream(path) as stream:
        lines = stream.read().decode("utf-8-sig").splitlines()
    blocks, lengths, to_lengths = [], set(), set()
    start = stop = 0
    for line_number, line in enumerate(lines, 1):
        fields = line.split()
        if not fields or line.startswith("#"):
            continue
        try:
            if fields[0] == "chain" and start == stop:
                chrom, to_chrom, is_inverted = fields[2], fields[7], fields[9] == "-"
                length, start, stop, to_length, to_start = (
                    int(fields[i]) for i in (3, 5, 6, 8, 10)
                )
                lengths.add(length)
                to_lengths.add(to_length)
                continue
            size, gap, to_gap = map(int, fields if len(fields) > 1 else [*fields, "0", "0"])
            if start + size + gap > stop:
                raise ValueError
        except ValueError, IndexError:
            raise InputError(
                f"{path}: line {line_number} does not belong in a chain file."
            ) from None
        # File coordinates are 0-based, and count from the end of an inverted target.
        target_origin = (to_length - to_start, -1) if is_inverted else (to_start + 1, 1)
        blocks.append((chrom, start + 1, start + size, to_chrom, *target_origin))
        start, to_start = start + size + gap, to_start + size + to_gap
    if start != stop:
        raise InputError(f"{path}: the file ends in the middle of a chain.")
    source, target = infer_build_from_lengths(lengths), infer_build_from_lengths(to_lengths)
    if source is None or target is None or source == target:
        raise InputError(f"{path}: not a chain between GRCh37 and GRCh38.")
    table = pd.DataFrame(blocks, columns=list(BLOCK_COLUMNS))
    for name in ("chrom", "to_chrom"):
        table[name] = encode_chromosomes(table[name]).astype(np.int64)
    table = table[(table["chrom"] > 0) & (table["to_chrom"] > 0)]
    table = table.drop_duplicates()  # Ensembl's files list each chain twice
    return Chain(path, source, target, table.sort_values(["chrom", "start"], ignore_index=True))
