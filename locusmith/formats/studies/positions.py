"""Detection of positions that a spreadsheet or a %g format rounded, such as 1.10E+08."""

from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.array_types import Floats, Ints
from locusmith.errors import InputError
from locusmith.formats.tabular.blocks import read_blocks
from locusmith.formats.tabular.reader import TableFile

_SCIENTIFIC = r"^(?P<text>\d[.,]?(?P<decimals>\d*)[eE]\+?(?P<exponent>\d\d?))$"
# By chance 1 in k positions is a multiple of k. Twice that fraction prompts a check of the text.
_ROUNDING_UNITS_BP = (10, 1000)
_MIN_EXCESS_RATIO = 2
_MAX_EXACT_FRACTION = 0.01  # of rows, where a QTL file repeats each position
# A spreadsheet's default column shows a position with 9 digits to the nearest million.
_MIN_WIDE_POSITION, _WIDE_ROUNDING_UNIT_BP = 10**8, 10**6
_MIN_WIDE_POSITION_COUNT = 3


def validate_position_precision(table: TableFile, column: str, positions: Ints | Floats) -> None:
    """Raise InputError if `positions`, the parsed values of `column` in `table`, were rounded."""
    positions = positions[positions > 0]
    if not any(
        np.count_nonzero(positions % unit == 0) * unit > _MIN_EXCESS_RATIO * len(positions)
        for unit in _ROUNDING_UNITS_BP
    ):
        return
    if value := _find_truncated_text(table, column, len(positions)) or _find_rounded_value(
        positions
    ):
        raise InputError(
            f"{table.path}{_locate_value(table, value)}: the position {value} in column {column} "
            "is rounded, as a spreadsheet does to long numbers. Export the table again from its "
            "source, with positions as integers."
        )


def _find_truncated_text(table: TableFile, column: str, row_count: int) -> str | None:
    """Return the first value in scientific notation that has too few digits for its exponent."""
    matches = pd.concat(
        pa.Table.from_struct_array(
            pc.extract_regex(batch[column], _SCIENTIFIC).drop_null()
        ).to_pandas()
        for batch in table.iter_batches({column: pa.string()})
    )
    # Trailing zeros may be omitted, so the longest mantissa shows the writer's precision.
    precision = matches["decimals"].str.len().max()
    truncated = matches.loc[matches["exponent"].astype(int) > precision, "text"]
    # R writes an exact position as 1e+05 where that is shorter, about once in a million rows.
    is_rare = truncated.nunique() < 2 or len(truncated) < _MAX_EXACT_FRACTION * row_count
    is_exact = is_rare and truncated.str.fullmatch(r"\d(\.\d?[1-9])?e\+\d\d").all()
    return None if is_exact else truncated.iloc[0]


def _find_rounded_value(positions: Ints | Floats) -> str | None:
    """Return a wide position if all are round and the others are not, as after a second save."""
    is_wide = positions >= _MIN_WIDE_POSITION
    is_rounded = (
        len(np.unique(positions[is_wide])) >= _MIN_WIDE_POSITION_COUNT
        and not (positions[is_wide] % _WIDE_ROUNDING_UNIT_BP).any()
        and (positions[~is_wide] % _ROUNDING_UNITS_BP[0]).any()
    )
    return str(int(positions[is_wide][0])) if is_rounded else None


def _locate_value(table: TableFile, value: str) -> str:
    """Return ", line N" for the first line that contains `value`, or "" for a Parquet file."""
    if table.preamble:
        with closing(read_blocks(table.path)) as blocks:
            for block in blocks:
                if (offset := block.data.find(value.encode())) >= 0:
                    return f", line {block.first_line + block.data.count(b'\n', 0, offset)}"
    return ""
