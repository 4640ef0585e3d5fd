"""Compound cells, such as `A/G` and `1.2 (1.1-1.3)`, and typed access to a sample of rows.

A column reference is a column's name, or `NAME[2]` for the second part of each of its cells.
"""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.array_types import Floats
from locusmith.formats.tabular.numbers import InvalidValueError, parse_floats, parse_neg_log10_p
from locusmith.formats.tabular.reader import TableFile

MAX_PART_COUNT = 3
# Heuristic: a column has a type if this fraction of its sampled values have it.
_MIN_MATCHING_FRACTION = 0.8
_MAX_INVALID_CELL_COUNT = 3
_PART_REFERENCE = re.compile(rf"(.+)\[([1-{MAX_PART_COUNT}])\]")
_ALLELE_PAIR = (
    r"""^[\[("' ]*(?P<part1>[A-Za-z*-]+)["']?[/,>|:_ ]["' ]*(?P<part2>[A-Za-z*-]+)[\])"' ]*$"""
)
_NUMBER = r"[-+\x{2212}\x{2013}]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+\x{2212}]?\d+)?"
_SEPARATOR = r"\s*[,;:\x{2013}\x{2014}]\s*|\s+(?:to|-)\s+|-|\s+"
_NUMBERS = (
    rf"^[\[(]?\s*(?P<part1>{_NUMBER})(?:(?:\s*[\[(±]\s*|{_SEPARATOR})(?P<part2>{_NUMBER})"
    rf"(?:(?:{_SEPARATOR})(?P<part3>{_NUMBER}))?)?\s*[\])]?$"
)


def parse_reference(column: str, header: Collection[str]) -> tuple[str, int | None]:
    """Split the reference `column` into a name and a 1-based part, or None for the full cell."""
    match = None if column in header else _PART_REFERENCE.fullmatch(column)
    return (match[1], int(match[2])) if match else (column, None)


def extract_allele(cells: pa.Array, part: int) -> pa.Array:
    """Return allele number `part` of each of `cells`; null where a cell is not a pair."""
    return _extract_part(pc.extract_regex(cells, _ALLELE_PAIR), part)


def extract_number(cells: pa.Array, part: int, decimal: str | None) -> pa.Array:
    """Return number `part` of each of `cells` as text with a decimal point, or else null.

    `decimal` is the file's decimal mark. Inside an interval, a hyphen that directly follows a
    digit is a separator, and any other is a sign.
    """
    if decimal == ",":  # a spreadsheet localises numbers, but keeps the points in a text cell
        has_point = pc.match_substring(cells, ".")
        cells = pc.if_else(has_point, cells, pc.replace_substring_regex(cells, r",(\d)", r".\1"))
    return _extract_part(pc.extract_regex(cells, _NUMBERS), part)


def _extract_part(matches: pa.Array, part: int) -> pa.Array:
    if part > matches.type.num_fields:
        return pa.nulls(len(matches), pa.string())
    text = pc.struct_field(matches, f"part{part}")
    return pc.if_else(pc.equal(text, ""), None, text)


class RowSample:
    """The first rows of `table`, whose values confirm or contradict the names in its header."""

    def __init__(self, table: TableFile) -> None:
        self._cells, self._decimal = table.read_sample(), table.dialect.decimal
        # Only one column of each of these names is sampled.
        self.repeated_names = {name for name, count in Counter(table.names).items() if count > 1}

    @property
    def names(self) -> list[str]:
        """The sampled columns, in file order."""
        return list(self._cells)

    def get_text(self, column: str) -> pa.Array:
        """Return the cells of the reference `column`, with nulls for missing values."""
        name, part = parse_reference(column, self._cells)
        cells = self._cells.get(name, pa.array([], pa.string()))
        if part is None:
            return cells
        return pc.coalesce(extract_allele(cells, part), extract_number(cells, part, self._decimal))

    def get_numbers(self, column: str, *, neg_log10: bool = False) -> Floats | None:
        """Return the values of `column`, or their -log10; None if it is mostly not numeric."""
        name, part = parse_reference(column, self._cells)
        if name not in self._cells:
            return None
        parse, text = parse_neg_log10_p if neg_log10 else parse_floats, self.get_text(column)
        # A typo must not hide a column: the reader reports it, with its line, if it is used.
        for _ in range(_MAX_INVALID_CELL_COUNT + 1):
            try:
                return np.asarray(parse(text, "." if part else self._decimal), float)
            except InvalidValueError as error:
                text = pc.if_else(np.arange(len(text)) == error.row_index, None, text)
                if text.null_count == len(text):
                    break
        return None

    def matches_pattern(self, column: str, pattern: str) -> bool:
        """Return whether `column` has values, and most of them contain `pattern`."""
        fraction = pc.mean(pc.match_substring_regex(self.get_text(column), pattern)).as_py()
        return bool(fraction and fraction >= _MIN_MATCHING_FRACTION)

    def count_parts(self, name: str) -> int:
        """Return the number of parts that most cells of the column `name` have."""
        cells = self._cells[name]
        value_count = len(cells) - cells.null_count
        for part in range(MAX_PART_COUNT, 1, -1):
            if len(self.get_text(f"{name}[{part}]").drop_null()) > value_count / 2:
                return part
        return 1
