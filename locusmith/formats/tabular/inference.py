"""Infer the column types of a table whose column names are not known in advance."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import split_fields
from locusmith.formats.tabular.reader import TableFile

_SAMPLE_ROWS = 200
# Permissive, so that malformed numbers raise an error instead of being ignored as text.
_NUMBER = re.compile(r"[-+\u2212(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[-)%]?|[-+]?[Ii]nf")
_METADATA_COLUMN = re.compile(
    r"|unnamed: 0|index|entrez.*|gene.?id|chr|chrom|chromosome|start|end|stop|tss|strand|length"
)


def open_table(path: Path) -> TableFile:
    """Open `path`, allowing for the unnamed row-name column of R's write.table.

    That header has one field fewer than the rows, so dialect detection mistakes the first row for
    it.
    """
    table = TableFile(path)
    lines_above_header = [
        line for line in table.preamble[:-1] if line.strip() and not line.startswith("#")
    ]
    names = (
        split_fields(lines_above_header[-1], table.dialect.separator) if lines_above_header else []
    )
    if len(names) == len(table.names) - 1 > 0 and _is_mostly_numeric(table.names[1:]):
        return TableFile(path, names=["", *names])
    return table


def read_first_rows(table: TableFile) -> pd.DataFrame:
    """Return at least the first 200 rows of `table`, or all if it has fewer, as text."""
    batches: list[pa.Table] = []
    for batch in table.iter_batches(dict.fromkeys(table.names, pa.string())):
        batches.append(batch)
        if sum(map(len, batches)) >= _SAMPLE_ROWS:
            break
    if not sum(map(len, batches)):
        raise InputError(f"{table.path}: the table has no rows.")
    return pa.concat_tables(batches).to_pandas()


def find_numeric_columns(sample_rows: pd.DataFrame) -> list[str]:
    """Return the columns of the text frame `sample_rows` whose values are mostly numeric."""
    values = sample_rows[:_SAMPLE_ROWS].to_numpy(object, na_value="")
    return [
        name
        for name, column in zip(sample_rows.columns, values.T, strict=True)
        if _is_mostly_numeric(column)
    ]


def is_measurement_column(name: str) -> bool:
    """Return False if `name` denotes row numbers, identifiers or coordinates."""
    return not _METADATA_COLUMN.fullmatch(name.lower())


def _is_mostly_numeric(values: Iterable[str]) -> bool:
    nonempty = [value for value in values if value]
    return 2 * sum(map(bool, map(_NUMBER.fullmatch, nonempty))) >= len(nonempty)
