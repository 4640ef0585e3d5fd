"""Read GMT gene sets: one line per set, with its name, an optional description, and its genes."""

from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import split_fields
from locusmith.formats.tabular.line_lists import read_lines


def is_gmt(path: Path) -> bool:
    """Return whether `path` has a .gmt suffix."""
    return ".gmt" in (suffix.lower() for suffix in path.suffixes)


def read_gmt(path: Path) -> pd.DataFrame:
    """Return one row per field after a set name: `set`, `member` and a 0-based `field_index`."""
    lines = [line for line in read_lines(path) if line.strip(' \t,;"') and line[0] != "#"]
    # Spreadsheets save the tabs as commas or semicolons.
    separator = next(
        (
            candidate
            for candidate in "\t;,"
            if 2 * sum(candidate in line for line in lines) > len(lines)
        ),
        " ",
    )
    sets = [split_fields(line, separator) for line in lines]
    if not any(fields[1:] for fields in sets):
        raise InputError(f"{path}: the file has no gene sets. Each line needs a name, then genes.")
    members = pd.DataFrame(
        {"set": [fields[0] for fields in sets], "member": [fields[1:] for fields in sets]}
    )
    members = members.explode("member").astype("str")
    # Enrichr follows each gene with a weight.
    members["member"] = members["member"].str.replace(r",[\d.]+$", "", regex=True)
    return members.assign(field_index=members.groupby(level=0).cumcount()).reset_index(drop=True)
